"""Cases of several nodes: control flow, sequences, local functions and computed shapes."""

from collections.abc import Iterator

import numpy as np
from models import Case, Maker, written

BRANCHES = """(bool c, bool d, float[3] x) => (float[?] y) <float[3] w = {1, 2, 3}> {
  twice = Add(x, x)
  y = If(c) <then_branch = a () => (float[?] r) {
    r = If(d) <then_branch = b () => (float[3] s) { s = Mul(twice, w) },
               else_branch = e () => (float[?] s) { s = Concat<axis = 0>(x, w) }>
  }, else_branch = f () => (float[3] r) { r = Identity(w) }>
}"""

# It stops when it is told to, or when the sum passes a limit. One value grows, and one is stacked.
LOOP = """(int64 n, float[2] x) => (float[2] sum, float[?] grown, float[?, 2] stacked) <bool yes = {1}> {
  sum, grown, stacked = Loop(n, yes, x, x) <body = b (int64 i, bool c, float[2] s, float[?] g)
      => (bool more, float[2] s2, float[?] g2, float[2] item) <float limit = {9}> {
    step = Cast<to = 1>(i)
    item = Add(x, step)
    s2 = Add(s, item)
    g2 = Concat<axis = 0>(g, s2)
    top = ReduceMax<keepdims = 0>(s2)
    more = Less(top, limit)
  }>
}"""

COUNTED_LOOP = """(float[2] x) => (float[2] y, int64[?] trips) <int64 n = {%d}> {
  y, trips = Loop(n, "", x) <body = b (int64 i, bool c, float[2] s) => (bool more, float[2] s2, int64 j) {
    more = Identity(c)
    s2 = Cos(s)
    j = Identity(i)
  }>
}"""

SCAN = """(float[2] s, float[3, 2] a, float[2, 3] b) => (float[2] last, float[?, ?] all) {
  last, all = Scan<num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [%d, %d],
      scan_output_axes = [%d], scan_output_directions = [%d],
      body = f (float[2] old, float[2] p, float[2] q) => (float[2] new, float[2] item) {
    product = Mul(old, p)
    new = Add(product, q)
    item = Neg(new)
  }>(s, a, b)
}"""

BATCHED_SCAN = """(float[2, 2] s, float[2, 3, 2] a) => (float[2, 2] last, float[2, 3, 2] all) {
  last, all = Scan<num_scan_inputs = 1, directions = [1],
      body = f (float[2] old, float[2] p) => (float[2] new, float[2] item) {
    new = Sub(p, old)
    item = Neg(new)
  }>("", s, a)
}"""

SEQUENCES = """(float[2, 5] x, int64 at) => (float[?, ?] item, float[?, ?] joined, int64 count, float[?, ?, ?] pair)
    <int64 two = {2}, int64 first = {0}> {
  parts = SplitToSequence<axis = 1>(x, two)
  item = SequenceAt(parts, at)
  fewer = SequenceErase(parts, first)
  more = SequenceInsert(fewer, x, at)
  same = Identity(more)
  joined = ConcatFromSequence<axis = -1>(same)
  count = SequenceLength(fewer)
  both = SequenceConstruct(item, item)
  pair = ConcatFromSequence<axis = 1, new_axis = 1>(both)
}"""

# As PyTorch exports a list that a loop appends to.
APPENDING_LOOP = """(int64 n, bool c, float[2] x) => (float[?, 2] y) <bool yes = {1}> {
  none = SequenceEmpty<dtype = 1>()
  list = Loop(n, yes, none) <body = b (int64 i, bool go, seq(float[2]) old) => (bool more, seq(float[2]) new) {
    more = Identity(go)
    step = Cast<to = 1>(i)
    item = Mul(x, step)
    new = SequenceInsert(old, item)
  }>
  chosen = If(c) <then_branch = t () => (seq(float[2]) r) { r = SequenceInsert(list, x) },
                  else_branch = e () => (seq(float[2]) r) { r = Identity(list) }>
  y = ConcatFromSequence<axis = 0, new_axis = 1>(chosen)
}"""

FUNCTIONS = """(float[4] x) => (float[4] y, float[4] z) <float top = {0.5}> {
  y = local.Outer<slope = 0.25>(x, top)
  z = local.Inner(x, top)
}
<domain: "local", opset_import: ["": 21, "local": 1]>
Outer <slope> (x, top) => (y) {
  t = local.Inner<alpha: float = @slope>(x, top)
  y = local.Inner<alpha: float = @slope>(t, top)
}
<domain: "local", opset_import: ["": 21]>
Inner <alpha: float = 3.0> (x, top) => (y) {
  t = LeakyRelu<alpha: float = @alpha>(x)
  y = Clip(t, "", top)
}"""

COMPUTED_SIZES = """(float[n, 2, h, w] x) => (float[?, ?, ?, ?] y) {
  shape = Shape(x)
  outer = Constant<value_ints = [0, 1]>()
  inner = Constant<value_ints = [2, 3]>()
  two = Constant<value_int = 2>()
  kept = Gather(shape, outer)
  image = Gather(shape, inner)
  doubled = Mul(image, two)
  sizes = Concat<axis = 0>(kept, doubled)
  y = Resize<mode = "linear">(x, "", "", sizes)
}"""

SHAPES_FROM_VALUES = """(float[6] x) => (float[?] y, int64 count) <float zero = {0}> {
  above = Greater(x, zero)
  kept = Compress(x, above)
  y = Exp(kept)
  count = Size(y)
}"""


def graphs(m: Maker) -> Iterator[Case]:
    for flags in ((True, True), (True, False), (False, True)):
        yield written("If", BRANCHES, [*flags, m.reals(3)])
    for trips in (0, 2, 50):
        yield written("Loop", LOOP, [trips, m.reals(2)])
    # The last is too long to be unrolled.
    for trips in (0, 3, 800):
        yield written("Loop", COUNTED_LOOP % trips, [m.reals(2)])
    for _ in range(3):
        yield written("Scan", SCAN % tuple(m.several(4, 0, 1)), [m.reals(2), m.reals(3, 2), m.reals(2, 3)])
    yield written("Scan", BATCHED_SCAN, [m.reals(2, 2), m.reals(2, 3, 2)], opset=8)
    used = "SplitToSequence SequenceAt SequenceErase SequenceInsert SequenceLength SequenceConstruct"
    for place in (-1, 2):
        yield written(used, SEQUENCES, [m.reals(2, 5), place])
    for flag in (True, False):
        yield written("Loop If SequenceEmpty ConcatFromSequence", APPENDING_LOOP, [3, flag, m.reals(2)])
    yield written("LeakyRelu Clip", FUNCTIONS, [m.reals(4)])
    yield written("Constant Shape Gather Concat Resize", COMPUTED_SIZES, [m.reals(1, 2, *m.several(2, 2, 3))])
    for x in (m.reals(6), np.zeros(6, np.float32)):
        yield written("Compress Size", SHAPES_FROM_VALUES, [x])

"""Cases of quantised operators, and of QDQ graphs. Those named "on-integers" must leave no product to floats."""

from collections.abc import Iterator
from itertools import count, product
from typing import Any

import numpy as np
from models import Case, Fixed, Maker
from onnx import helper, numpy_helper

KINDS = (np.uint8, np.int8)


def levels(m: Maker, kind: Any, *shape: int) -> np.ndarray:
    return m.whole(*shape, low=np.iinfo(kind).min, high=np.iinfo(kind).max, dtype=kind)


def weights(m: Maker, kind: Any, *shape: int) -> np.ndarray:
    """Signed ones have 7 bits, or ONNX Runtime's sums could saturate on a processor without VNNI."""
    return levels(m, kind, *shape) if kind == np.uint8 else m.whole(*shape, low=-63, high=63, dtype=kind)


def middle(m: Maker, kind: Any, *shape: int) -> np.ndarray:
    centre = 128 if kind == np.uint8 else 0
    return m.whole(*shape, low=centre - 20, high=centre + 20, dtype=kind)


def scale(m: Maker, size: float, *shape: int) -> np.ndarray:
    return m.reals(*shape, low=size, high=2 * size)


def scaled(m: Maker, kind: Any, size: float = 0.02) -> tuple[Fixed, Fixed]:
    return Fixed(scale(m, size)), Fixed(middle(m, kind))


def conversions(m: Maker) -> Iterator[Case]:
    for kind, shape in product((*KINDS, np.int16), ((), (3,))):
        given = (Fixed(scale(m, 0.01, *shape)), Fixed(middle(m, kind, *shape)))
        yield m.node("QuantizeLinear", m.reals(2, 3, 5), *given, axis=m.pick(1, -2))
        yield m.node("DequantizeLinear", levels(m, kind, 2, 3, 5), *given)
    ties = np.arange(-8, 9, dtype=np.float32) / 4
    yield m.node("QuantizeLinear", ties, 0.5, Fixed(np.int8(1)))
    yield m.node("QuantizeLinear", ties, np.array(0.5, np.float32))
    blocks = (Fixed(scale(m, 0.01, 2, 3)), Fixed(middle(m, np.int8, 2, 3)))
    yield m.node("QuantizeLinear", m.reals(2, 8), *blocks, block_size=3)
    yield m.node("DequantizeLinear", levels(m, np.int8, 2, 8), *blocks, block_size=3)
    yield m.node("com.microsoft.QuantizeLinear", m.reals(7), *scaled(m, np.uint8))
    yield m.node("com.microsoft.DequantizeLinear", levels(m, np.uint8, 7), *scaled(m, np.uint8))
    for low, high in ((-2, 3), (1, 2), (-2, -1), (0, 0)):
        yield m.node("DynamicQuantizeLinear", m.reals(3, 13, low=low, high=high), outputs=3)


def products(m: Maker) -> Iterator[Case]:
    for kind, weight_kind in ((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)):
        each = m.pick((), (4,))
        zero = np.full(each, middle(m, weight_kind) if weight_kind == np.uint8 else 0, weight_kind)
        scales = (Fixed(scale(m, 0.01, *each)), Fixed(zero))
        bias = Fixed(m.whole(4, low=-3000, high=3000, dtype=np.int32))
        x, w = levels(m, kind, 1, 4, 5, 4), Fixed(weights(m, weight_kind, 4, 2, 3, 2))
        operands = (*scaled(m, kind), w, *scales, *scaled(m, kind, 0.1), m.maybe(bias))
        window = {"group": 2, "pads": m.several(4, 0, 1), "strides": m.several(2, 1, 2)}
        yield m.node("QLinearConv", x, *operands, **window)
        yield m.node("com.microsoft.QLinearConv", x.transpose(0, 2, 3, 1), *operands, channels_last=1, **window)
        x, w = levels(m, kind, 3, 9), Fixed(weights(m, weight_kind, 9, 4))
        yield m.node("QLinearMatMul", x, *scaled(m, kind), w, *scales, *scaled(m, kind, 0.1))
        result = m.pick((), scaled(m, kind, 0.1))
        yield m.node("com.microsoft.QGemm", x, *scaled(m, kind), w, *scales, bias, *result, alpha=m.pick(1.0, 0.5))
        for zero_point in (middle(m, kind), Fixed(middle(m, kind))):
            columns = Fixed(middle(m, weight_kind, *m.pick((), (4,))))
            yield m.node("MatMulInteger", levels(m, kind, 2, 3, 9), m.pick(w, w.array), zero_point, columns)
        real_bias = m.maybe(m.weights(4))
        given = (scale(m, 0.02), scales[0], middle(m, kind), scales[1], real_bias)
        yield m.node("com.microsoft.MatMulIntegerToFloat", x, w, *given)
        yield m.node("com.microsoft.DynamicQuantizeMatMul", m.reals(3, 9), w, *scales, real_bias)
    batches = (levels(m, np.uint8, 2, 3, 5), levels(m, np.uint8, 2, 5, 4))
    yield m.node("QLinearMatMul", *(o for x in batches for o in (x, *scaled(m, np.uint8))), *scaled(m, np.uint8, 0.1))
    yield m.node("MatMulInteger", *batches, middle(m, np.uint8), middle(m, np.uint8))
    for late, groups in product((False, True), (1, 4)):
        zeros = [middle(m, np.uint8) if late else Fixed(middle(m, np.uint8)) for _ in range(2)]
        x, w = levels(m, np.uint8, 1, 4, 4, 5), Fixed(levels(m, np.uint8, 4, 4 // groups, 2, 3))
        yield m.node("ConvInteger", x, w, *zeros, pads=m.several(4, 0, 1), group=groups)


def weightless(m: Maker) -> Iterator[Case]:
    for kind in KINDS:

        def operand(*shape: int, kind: Any = kind) -> tuple[Any, ...]:
            return (levels(m, kind, *shape), *scaled(m, kind))

        image, result = operand(1, 3, 4, 5), scaled(m, kind, 0.03)
        for name in ("Add", "Mul"):
            yield m.node(f"com.microsoft.QLinear{name}", *image, *operand(3, 1, 5), *result)
        yield m.node("com.microsoft.QLinearSigmoid", *image, *scaled(m, kind, 0.005))
        yield m.node("com.microsoft.QLinearLeakyRelu", *image, *result, alpha=0.2)
        yield m.node("com.microsoft.QLinearGlobalAveragePool", *image, *result, channels_last=m.between(0, 1))
        for pads in ([0] * 4, [1, 0, 0, 1]):
            window = {"kernel_shape": [2, 3], "pads": pads, "count_include_pad": m.between(0, 1)}
            yield m.node("com.microsoft.QLinearAveragePool", *image, *result, **window)
        yield m.node("com.microsoft.QLinearConcat", *result, *image, *operand(1, 2, 4, 5), axis=1)
        # ONNX Runtime needs the scales of this one to be constants.
        choices = (m.node("com.microsoft.QLinearWhere", m.flags(4, 5), *image, *operand(5), *result) for _ in count())
        yield next(case for case in choices if len(case.inputs) == 3)
        shares = (1 / 256, Fixed(np.array(np.iinfo(kind).min, kind)))
        case = m.node("com.microsoft.QLinearSoftmax", *operand(2, 6), *shares, axis=-1)
        case.model.graph.node[0].attribute.append(helper.make_attribute("opset", 13))
        yield case


class Qdq:
    """Writes a graph as quantisers do."""

    def __init__(self, m: Maker, kind: Any, *shape: int) -> None:
        self.m, self.kind, self.input = m, kind, m.reals(*shape)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, name: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        self.nodes.append(helper.make_node(name, inputs, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return f"c{len(self.constants) - 1}"

    def rounded(self, x: str, size: float = 0.02, kind: Any = None) -> str:
        given = [self.constant(each) for each in (scale(self.m, size), middle(self.m, kind or self.kind))]
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, *given), *given)

    def weights(self, *shape: int, axis: int = 0) -> str:
        scales = scale(self.m, 0.003, *self.m.pick((), (shape[axis],)))
        return self.op("DequantizeLinear", levels(self.m, np.int8, *shape), scales, axis=axis)

    def case(self, y: str, name: str = "on-integers") -> Case:
        x = helper.make_tensor_value_info("x", 1, self.input.shape)
        graph = helper.make_graph(self.nodes, "g", [x], [helper.make_empty_tensor_value_info(y)], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        return Case(name, model, [self.input])


def graphs(m: Maker) -> Iterator[Case]:
    for kind, other in (KINDS, KINDS[::-1]):
        g = Qdq(m, kind, 1, 3, 6, 6)
        x = g.rounded("x")
        y = g.op("Clip", g.op("Conv", x, g.weights(3, 3, 3, 3), pads=[1] * 4), np.float32(-1), np.float32(2))
        y = g.rounded(g.op("Relu", g.op("Add", x, g.rounded(y, kind=other))))
        y = g.op("Concat", g.op("MaxPool", y, kernel_shape=[1, 1]), g.op("Mul", x, g.op("Sigmoid", x)), axis=1)
        y = g.op("AveragePool", g.rounded(y), kernel_shape=[2, 2], strides=[2, 2])
        y = g.op("ConvTranspose", g.rounded(y), g.weights(6, 2, 2, 2, axis=1), strides=[2, 2])
        yield g.case(g.rounded(y))

        g = Qdq(m, kind, 2, 4, 7)
        y = g.rounded(g.op("Conv", g.rounded("x"), g.weights(4, 1, 3), group=4))
        y = g.rounded(g.op("MatMul", y, g.op("Transpose", y, perm=[0, 2, 1])), 0.05)
        y = g.rounded(g.op("MatMul", y, g.op("Transpose", g.weights(5, 4))))
        y = g.op("Flatten", g.rounded(g.op("ReduceMean", y, np.array([1]))))
        yield g.case(g.op("Gemm", y, g.weights(3, 5), m.reals(3), transB=1))

        # The input of a product is not quantised, and the weights' zero points differ: both stay in floats.
        g = Qdq(m, kind, 3, 4)
        uneven = g.op("DequantizeLinear", levels(m, kind, 5, 3), scale(m, 0.003, 3), middle(m, kind, 3))
        yield g.case(g.rounded(g.op("MatMul", g.rounded(g.op("MatMul", "x", g.weights(4, 5))), uneven)), "QDQ")

    for name, shape, weight_shape, attributes in (
        ("MatMulInteger", (2, 3, 9), (9, 4), {}),
        ("ConvInteger", (1, 2, 4, 4), (4, 2, 3, 3), {"pads": [1] * 4}),
    ):
        g = Qdq(m, np.uint8, *shape)
        g.nodes.append(helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "s", "z"]))
        sums = g.op(name, "q", levels(m, np.uint8, *weight_shape), "z", middle(m, np.uint8), **attributes)
        y = g.op("Mul", g.op("Cast", sums, to=1), g.op("Mul", "s", scale(m, 0.003)))
        yield g.case(g.op("Add", y, m.reals(4, *[1] * (2 * len(attributes)))))

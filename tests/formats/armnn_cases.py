"""The networks of record_armnn.py. A descriptor is a tuple of its fields, in the schema's order."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from armnn_writer import Byte, Format, Network, held

F32, F16, I32, BOOL = map(Format, ["float32", "float16", "int32", "bool"])
U8, I8, I16 = Format("uint8", 0.03, 120), Format("int8", 0.03, -9), Format("int16", 0.001)
NHWC, NCHW = Byte(0), Byte(1)
IMAGE = (1, 4, 6, 4)
SMALL = (2, 3, 4)


class Case(NamedTuple):
    name: str
    network: Network
    outputs: list
    oracle: Callable | None = None  # Gets the outputs from other cases, with a function that runs one on Arm NN.
    reals: list | None = None  # The outputs, by a formula.


def wider(stored):
    """The format of an output that is not on its input's scale."""
    return stored._replace(scale=stored.scale * 1.7, zero=stored.zero and stored.zero + 7)


def single(kind, descriptor, inputs, shape, stored, result=None, tensors=(), versions=(1,), reals=None):
    """One layer. Its inputs are arrays of real values in the format `stored`, or pairs of those and a format."""
    network = Network(versions)
    pairs = [each if isinstance(each, tuple) else (each, stored) for each in inputs]
    sources = [network.input(*pair) for pair in pairs]
    shapes = shape if isinstance(shape, list) else [shape]
    outputs = network.add(kind, sources, [(each, result or stored) for each in shapes], descriptor, *tensors)
    if reals:
        reals = [reals(*(tensor.format.reals(values) for values, tensor in network.inputs.values()))]
    return Case(f"{kind} {descriptor or ''} on {stored.dtype}"[:100], network, outputs, reals=reals)


def constant(reals, stored):
    return held(stored.quantized(reals), stored)


# Those that keep their input's levels: a layer, its descriptor, and the shapes of its input and its outputs.
MOVES = [
    ("BatchToSpaceNd", ([2, 1], [1, 0, 0, 1], NHWC), (2, 2, 3, 2), (1, 3, 2, 2)),
    ("BatchToSpaceNd", ([2, 2], [0, 0, 0, 0], NCHW), (4, 2, 1, 3), (1, 2, 2, 6)),
    ("DepthToSpace", (2, NHWC), (1, 2, 3, 8), (1, 4, 6, 2)),
    ("DepthToSpace", (2, NCHW), (1, 8, 2, 3), (1, 2, 4, 6)),
    ("Pad", ([0, 1, 2, 0, 1, 1], 120.0), SMALL, (3, 5, 6)),
    ("Pad", ([1, 0, 0, 2], 3.0), (2, 3), (3, 5)),
    ("Permute", ([0, 3, 1, 2],), (1, 2, 3, 4), (1, 3, 4, 2)),
    ("Reshape", ([4, -1],), SMALL, (4, 6)),
    ("Slice", ([1, 0, 1], [1, 2, 3]), SMALL, (1, 2, 3)),
    ("SpaceToBatchNd", ([2, 3], [1, 1, 0, 0], NHWC), IMAGE, (6, 3, 2, 4)),
    ("SpaceToBatchNd", ([2, 2], [0, 0, 1, 0], NCHW), (1, 2, 4, 3), (4, 2, 2, 2)),
    ("SpaceToDepth", (2, NHWC), IMAGE, (1, 2, 3, 16)),
    ("SpaceToDepth", (2, NCHW), IMAGE, (1, 16, 3, 2)),
    (
        "Splitter",
        ((1, 2, 3, [([0, 0, 0],), ([0, 1, 0],)]), [([2, 1, 4],), ([2, 2, 4],)]),
        SMALL,
        [(2, 1, 4), (2, 2, 4)],
    ),
    ("StridedSlice", ([0, 3, -5, 0], [1, 0, 6, 0], [1, -2, 2, 1], 0, 8, 0), IMAGE, (1, 2, 3, 4)),
    ("StridedSlice", ([1, 2, 0], [2, 3, 4], [1, 1, 1], 2, 0, 1), SMALL, (3, 4)),
    ("Transpose", ([0, 3, 1, 2],), (1, 2, 3, 4), (1, 4, 2, 3)),
    ("Resize", (7, 4, Byte(0), NHWC), IMAGE, (1, 7, 4, 4)),
    ("Resize", (3, 9, Byte(0), NCHW, False, True), IMAGE, (1, 4, 3, 9)),
    ("Resize", (6, 4, Byte(0), NHWC, True), IMAGE, (1, 6, 4, 4)),
    ("Resize", (5, 4, Byte(1), NHWC, True), IMAGE, (1, 5, 4, 4)),
    ("Resize", (3, 7, Byte(1), NCHW, False, True), IMAGE, (1, 4, 3, 7)),
    ("ResizeBilinear", (4, 5, NHWC), IMAGE, (1, 5, 4, 4)),
    ("Pooling2d", (Byte(0), 1, 0, 0, 1, 3, 2, 2, 1, Byte(0), Byte(0), NHWC), IMAGE, (1, 4, 3, 4)),
    ("Pooling2d", (Byte(0), 0, 0, 0, 0, 3, 3, 2, 2, Byte(1), Byte(1), NCHW), IMAGE, (1, 4, 3, 2)),
    ("Pooling2d", (Byte(1), 1, 1, 1, 1, 3, 3, 2, 2, Byte(1), Byte(0), NHWC), IMAGE, (1, 3, 4, 4)),
    ("Pooling2d", (Byte(1), 1, 1, 1, 1, 3, 3, 2, 2, Byte(1), Byte(1), NHWC), IMAGE, (1, 3, 4, 4)),
    ("Pooling2d", (Byte(1), 0, 2, 0, 2, 2, 2, 2, 2, Byte(0), Byte(0), NHWC), IMAGE, (1, 2, 3, 4)),
    ("Pooling2d", (Byte(1), 0, 0, 0, 0, 6, 4, 0, 0, Byte(0), Byte(0), NHWC), IMAGE, (1, 1, 1, 4)),
    ("Normalization", (Byte(0), Byte(0), 3, 0.3, 0.7, 1.5, NHWC), IMAGE, IMAGE),
    ("Normalization", (Byte(1), Byte(0), 3, 0.2, 0.5, 2.0), IMAGE, IMAGE),
]

# Those whose output has a scale of its own, in the same form.
FORMULAS = [
    *(("Activation", (Byte(kind), 1.5, -0.5), SMALL, SMALL) for kind in range(12) if kind not in (5, 8)),
    ("Abs", None, SMALL, SMALL),
    ("L2Normalization", (), IMAGE, IMAGE),
    ("L2Normalization", (NHWC, 4.0), (5, 3), (5, 3)),
    ("Mean", ([1, 2], True), IMAGE, (1, 1, 1, 4)),
    ("Mean", ([], False), SMALL, (1,)),
    ("Pooling2d", (Byte(1), 0, 0, 0, 0, 2, 2, 2, 2, Byte(0), Byte(0), NHWC), IMAGE, (1, 2, 3, 4)),
    ("Softmax", (0.7,), SMALL, SMALL),
]

ON_POSITIVES = [("Activation", (Byte(8),)), ("Rsqrt", None)]

ON_FLOATS = [
    ("Floor", None, SMALL, SMALL),
    ("InstanceNormalization", (1.5, 0.5, 0.01, NHWC), IMAGE, IMAGE),
    ("InstanceNormalization", (1.5, 0.5, 0.01, NCHW), IMAGE, IMAGE),
    ("LogSoftmax", (2.0, 1), SMALL, SMALL),
    ("LogSoftmax", (), SMALL, SMALL),
]


def plain_cases(normal):
    for (kind, descriptor, shape, result), stored in itertools.product(MOVES, [F32, U8]):
        yield single(kind, descriptor, [normal(shape)], result, stored)
    for (kind, descriptor, shape, result), stored in itertools.product(FORMULAS, [F32, U8]):
        yield single(kind, descriptor, [normal(shape)], result, stored, wider(stored))
    for (kind, descriptor), stored in itertools.product(ON_POSITIVES, [F32, U8]):
        yield single(kind, descriptor, [abs(normal(SMALL)) + 0.2], SMALL, stored, wider(stored))
    for kind, descriptor, shape, result in ON_FLOATS:
        yield single(kind, descriptor, [normal(shape)], result, F32)
    for stored in I8, I16, F16:
        for kind, descriptor, shape, result in (
            MOVES[5],
            MOVES[20],
            MOVES[25],
            FORMULAS[1],
            FORMULAS[4],
            FORMULAS[13],
            MOVES[-2],
        ):
            yield single(kind, descriptor, [normal(shape)], result, stored)
    for stored, lowest in (U8, 0), (I8, -128):
        yield single("Softmax", (1.5,), [normal(SMALL)], SMALL, stored, Format(stored.dtype, 1 / 256, lowest))
    for stored, result in (F32, U8), (F32, I16), (U8, I8), (I8, wider(I8)):
        yield single("Quantize", None, [normal(SMALL)], SMALL, stored, result)
    for stored, result in (U8, F32), (I16, F32), (I8, F16):
        yield single("Dequantize", None, [normal(SMALL)], SMALL, stored, result)
    yield single("ArgMinMax", (Byte(1), -1), [normal(SMALL)], (2, 3), F32, I32)
    yield single("ArgMinMax", (Byte(0), 0), [normal(7)], (1,), U8, I32)
    yield single("Rank", None, [normal(SMALL)], (), F32, I32, reals=np.ndim)
    yield single("Gather", (0,), [normal(SMALL), (np.array([[1, 0], [1, 1]]), I32)], (2, 2, 3, 4), U8)


def paired_cases(normal):
    for kind, stored in itertools.product(
        ["Addition", "Subtraction", "Multiplication", "Division", "Minimum", "Maximum", "Prelu"], [F32, U8, I16]
    ):
        second = (abs(normal((1, 3, 1))) + 0.5, wider(stored))
        yield single(kind, None, [normal(SMALL), second], SMALL, stored, wider(wider(stored)))
    yield single("Maximum", None, [normal(SMALL), normal(SMALL)], SMALL, I8)
    yield single("Division", None, [normal(SMALL) * 50, abs(normal(SMALL)) * 5 + 1], SMALL, I32)
    comparisons = [("Equal", None), ("Greater", None), *(("Comparison", (Byte(kind),)) for kind in range(6))]
    for index, (kind, descriptor) in enumerate(comparisons):
        yield single(
            kind, descriptor, [normal(SMALL).round(), normal((1, 1, 4)).round()], SMALL, [F32, U8][index % 2], BOOL
        )
    for kind, stored in ("Concat", F32), ("Concat", U8), ("Merger", F32):
        origins = (1, 2, 3, [([0, 2, 0],), ([0, 0, 0],)])
        yield single(kind, origins, [normal(SMALL), (normal((2, 2, 4)), wider(stored))], (2, 5, 4), stored)
    for stored in F32, U8:
        yield single("Stack", (1, 2, list(SMALL)), [normal(SMALL), normal(SMALL)], (2, 2, 3, 4), stored)
        for layout in NHWC, NCHW:
            tensors = [constant(abs(normal(4)) + 0.3, stored) for _ in range(4)]
            yield single("BatchNormalization", (0.01, layout), [normal(IMAGE)], IMAGE, stored, wider(stored), tensors)


# A layer, its descriptor, the shapes of its input, its weights and its output, and the weights' axis of outputs.
FILTERS = [
    ("Convolution2d", (1, 0, 2, 1, 2, 1, 1, 1, True, NHWC), IMAGE, (3, 2, 3, 4), (1, 6, 3, 3), 0),
    ("Convolution2d", (0, 1, 0, 0, 1, 2, 2, 1, False), IMAGE, (2, 4, 3, 2), (1, 2, 2, 3), 0),
    ("DepthwiseConvolution2d", (1, 1, 1, 1, 2, 2, 1, 1, True, NHWC), IMAGE, (2, 4, 3, 3), (1, 2, 3, 8), None),
    ("DepthwiseConvolution2d", (0, 0, 0, 0, 1, 1, 1, 2, False, NCHW), IMAGE, (1, 4, 2, 3), (1, 4, 4, 2), None),
    ("TransposeConvolution2d", (1, 0, 0, 1, 2, 2, True, NHWC), (1, 2, 3, 4), (3, 3, 3, 4), (1, 4, 6, 3), 0),
    ("TransposeConvolution2d", (0, 0, 1, 1, 1, 2, False), (1, 4, 3, 2), (2, 4, 4, 2), (1, 2, 6, 3), 0),
    ("FullyConnected", (True, True), (2, 1, 3, 4), (5, 12), (2, 5), None),
    ("FullyConnected", (False, False), (3, 6), (6, 4), (3, 4), None),
]


def bias_format(stored, of_weights):
    if stored.scale == 0:
        return stored
    return Format("int32", np.multiply(stored.scale, of_weights.scale).tolist())


def filter_cases(normal):
    for kind, descriptor, shape, taps, result, axis in FILTERS:
        channels = result[-1 if descriptor[-1] is NHWC else 1]
        forms = [(F32, F32), (U8, Format("uint8", 0.01, 135)), (I8, Format("int8", 0.01))]
        if descriptor is FILTERS[0][1]:
            forms += [(F16, F16), (I16, Format("int16", 0.001))]
        if axis is not None:
            scales = Format("int8", [0.006 + 0.002 * index for index in range(channels)])
            forms += [(I8, scales), (U8, scales)]
        for stored, of_weights in forms:
            tensors = [
                constant(normal(taps) / 4, of_weights),
                constant(normal(channels), bias_format(stored, of_weights)),
            ]
            yield single(kind, descriptor, [normal(shape)], result, stored, wider(stored), tensors)


def mobile_block(random, stored, versions):
    """A convolution, a depthwise one with a residual, a pool, and a classifier, with the weights as `versions` ask."""
    network = Network(versions)
    of_weights = Format(stored.dtype, 0.01, stored.zero and 130) if stored.scale else stored
    activation = Format(stored.dtype, 6 / 255) if stored.scale else stored

    def weighted(kind, descriptor, x, taps, result, result_format):
        weights = random.normal(size=taps) / 3
        if kind == "DepthwiseConvolution2d" and versions[1:2] == (1,):
            weights = weights.transpose(2, 3, 1, 0).reshape(1, *taps[2:], -1)
        pairs = [(weights, of_weights), (random.normal(size=result[-1]), bias_format(x.format, of_weights))]
        if versions[2:] == (1,):
            return network.add(
                kind, [x, *(network.constant(*pair) for pair in pairs)], [(result, result_format)], descriptor
            )
        return network.add(kind, [x], [(result, result_format)], descriptor, *(constant(*pair) for pair in pairs))

    def step(kind, descriptor, inputs, shape, result=activation):
        return network.add(kind, inputs, [(shape, result)], descriptor)

    x = network.input(random.normal(size=(1, 8, 8, 3)), stored)
    [a] = weighted("Convolution2d", (0, 1, 0, 1, 2, 2, 1, 1, True, NHWC), x, (4, 3, 3, 3), (1, 4, 4, 4), activation)
    [a] = step("Activation", (Byte(4), 6.0, 0.0), [a], a.shape)
    same = (1, 1, 1, 1, 1, 1, 1, 1, True, NHWC)
    [b] = weighted("DepthwiseConvolution2d", same, a, (2, 4, 3, 3), (1, 4, 4, 8), activation)
    [b] = step("Activation", (Byte(3),), [b], b.shape)
    [c] = weighted("Convolution2d", (0, 0, 0, 0, 1, 1, 1, 1, True, NHWC), b, (4, 1, 1, 8), a.shape, wider(stored))
    [d] = step("Addition", None, [a, c], a.shape, wider(stored))
    [e] = step("Pooling2d", (Byte(1), 0, 0, 0, 0, 2, 2, 2, 2, Byte(0), Byte(1), NHWC), [d], (1, 2, 2, 4), d.format)
    [f] = weighted("FullyConnected", (True, True), e, (5, 16), (1, 5), wider(wider(stored)))
    [y] = step("Softmax", (0.1,), [f], (1, 5), Format(stored.dtype, 1 / 256) if stored.scale else stored)
    return Case(f"block of versions {versions} on {stored.dtype}", network, [y, f, b])


def version_cases():
    for stored, versions in itertools.product([F32, U8], [(1,), (), (1, 1), (1, 1, 1)]):
        twin = mobile_block(np.random.default_rng(1), stored, versions[:1])
        yield mobile_block(np.random.default_rng(1), stored, versions)._replace(oracle=lambda run, twin=twin: run(twin))


def lstm_tensors(normal, descriptor, features, units, outputs):
    couples, peeps, projects, normalizes = descriptor[3:7]
    shapes = [(units, features)] * 3 + [(units, outputs)] * 3 + [units] * 3
    shapes += [None] * 4 if couples else [(units, features), (units, outputs), units, units]
    shapes += [(outputs, units), outputs] if projects else [None] * 2
    shapes += [units if peeps else None] * 2
    shapes += [None if couples else units, units, units, units] if normalizes else []
    return tuple(shape and constant(normal(shape) / 2, F32) for shape in shapes)


def recurrent_cases(normal):
    for descriptor in [
        (4, 0.0, 0.0, False, False, False, False),
        (6, 0.5, 0.0, True, True, False, False),
        (3, 0.0, 0.4, False, True, True, True),
    ]:
        outputs = 2 if descriptor[5] else 4
        tensors = [lstm_tensors(normal, descriptor, 3, 4, outputs)]
        inputs = [normal((2, 3)), normal((2, outputs)), normal((2, 4))]
        shapes = [(2, 12 if descriptor[3] else 16), (2, outputs), (2, 4), (2, outputs)]
        case = single("Lstm", descriptor, inputs, shapes, F32, tensors=tensors)
        yield case._replace(outputs=case.outputs[1:], oracle=lambda run, whole=case: run(whole)[1:])

    sequence = normal((2, 3, 3))

    def step_by_step(run):
        _, hidden, cell = inputs
        steps = []
        for step in range(3):
            _, hidden, cell, y = run(
                single("Lstm", descriptor, [sequence[:, step], hidden, cell], shapes, F32, None, tensors)
            )
            steps.append(y)
        return [hidden, cell, np.stack(steps, 1)]

    for ends in [(2, 3, 2)], [(2, 2), (2, 4), (2, 3, 2)]:
        case = single("UnidirectionalSequenceLstm", descriptor, [sequence, *inputs[1:]], ends, F32, tensors=tensors)
        yield case._replace(oracle=lambda run, ends=ends: step_by_step(run)[-len(ends) :])


def detection_cases(random):
    # In 20.08 a suppressed box still suppresses others, which Arm NN mended later. So boxes lie in tight clusters.
    anchors = np.hstack([np.repeat(random.permutation(8).reshape(4, 2) / 2, 3, 0), random.uniform(0.35, 0.4, (12, 2))])
    for is_regular, stored in (False, F32), (True, F32), (False, U8):
        descriptor = (6, 1, 3, 0.4, 0.3, 2, is_regular, 10.0, 8.0, 5.0, 4.0)
        # No two scores are equal, on levels either.
        inputs = [random.normal(0, 0.4, (1, 12, 4)), random.permutation(36).reshape(1, 12, 3) * 0.03]
        shapes = [(1, 6, 4), (1, 6), (1, 6), (1,)]
        yield single("DetectionPostProcess", descriptor, inputs, shapes, stored, F32, [constant(anchors, stored)])


def windows(x, taps):
    """As [image][place...][channel][tap...], for channels last."""
    return np.lib.stride_tricks.sliding_window_view(x, taps, range(1, 1 + len(taps)))


def root_mean_squares(x):
    return np.sqrt((windows(x, (2, 3)) ** 2).mean(axis=(-2, -1)))


def scattered(base, indices, updates, join):
    base = np.array(base, float)
    for index, update in zip(indices, updates, strict=True):
        base[tuple(index)] = join(base[tuple(index)], update)
    return base


def later_cases(normal):
    """The layers and the options that the reader of 20.08 lacks or misreads."""
    x = normal(SMALL)
    positive = abs(normal(SMALL)) + 0.3
    binary = [np.add, np.divide, np.maximum, np.minimum, np.multiply, np.subtract, lambda a, b: (a - b) ** 2, np.power]
    for kind, formula in enumerate(binary):
        yield single("ElementwiseBinary", (Byte(kind),), [positive, normal(4)], SMALL, F32, reals=formula)
    unary = {0: np.abs, 1: lambda a: a**-0.5, 2: np.sqrt, 3: np.exp, 4: np.negative, 6: np.log, 7: np.sin, 8: np.ceil}
    for (kind, formula), stored in itertools.product(unary.items(), [F32, I8]):
        yield single("ElementwiseUnary", (Byte(kind),), [positive], SMALL, stored, wider(stored), reals=formula)
    for stored in F32, U8:
        descriptor = (Byte(2), 0, 0, 0, 0, 3, 2, 1, 1, Byte(0), Byte(0), NHWC)
        yield single("Pooling2d", descriptor, [normal(IMAGE)], (1, 3, 4, 4), stored, reals=root_mean_squares)
    yield single("ElementwiseUnary", (Byte(5),), [x > 0], SMALL, BOOL, reals=np.logical_not)
    for kind, formula in enumerate([np.logical_and, np.logical_or]):
        yield single("LogicalBinary", (Byte(kind),), [x > 0, normal(SMALL) > 0], SMALL, BOOL, reals=formula)
    yield single("Fill", (2.5,), [np.array(SMALL)], SMALL, I32, F32, reals=lambda shape: np.full(shape, 2.5))
    for stored in F32, U8:
        yield single("Activation", (Byte(5),), [x], SMALL, stored, reals=lambda a: np.log1p(np.exp(a)))
    erf = np.vectorize(math.erf)
    yield single("Activation", (Byte(12),), [x], SMALL, F32, reals=lambda a: a * (1 + erf(a / 2**0.5)) / 2)
    for (kind, fold), stored in itertools.product(enumerate([np.sum, np.max, np.mean, np.min, np.prod]), [F32, I8]):
        descriptor = (True, [0, 2], Byte(kind))
        yield single(
            "Reduce", descriptor, [x], (1, 3, 1), stored, wider(stored), reals=partial(fold, axis=(0, 2), keepdims=True)
        )
    yield single("Softmax", (1.0, 1), [x], SMALL, F32, reals=lambda a: np.exp(a) / np.exp(a).sum(1, keepdims=True))
    for mode, name in (1, "reflect"), (2, "symmetric"):
        formula = partial(np.pad, pad_width=[(0, 0), (2, 1), (0, 1)], mode=name)
        yield single("Pad", ([0, 0, 2, 1, 0, 1], 0.0, Byte(mode)), [x], (2, 6, 5), U8, reals=formula)
    yield single("Cast", None, [x * 9], SMALL, F32, I32, reals=np.trunc)
    yield single("Cast", None, [x], SMALL, U8, F32, reals=lambda a: (a / U8.scale + U8.zero).round())
    yield single("Cast", None, [x * 9], SMALL, F32, I8, reals=lambda a: (a.round() - I8.zero) * I8.scale)
    yield single("Shape", None, [x], (3,), F32, I32, reals=np.shape)
    yield single("ChannelShuffle", (1, 2), [normal((2, 6, 2))], (2, 6, 2), U8, reals=lambda a: a[:, [0, 3, 1, 4, 2, 5]])
    yield single("Tile", ([1, 2, 2],), [x], (2, 6, 8), U8, reals=lambda a: np.tile(a, (1, 2, 2)))
    yield single("Gather", (-1,), [x, (np.array([3, 1]), I32)], (2, 3, 2), F32, reals=lambda a, at: a[..., at])
    places = (np.array([[1, 2], [0, 1]]), I32)
    yield single("GatherNd", None, [x, places], (2, 4), F32, reals=lambda a, at: a[at[:, 0], at[:, 1]])
    for kind, join in enumerate([lambda _, new: new, np.add, np.subtract, np.maximum, np.minimum]):
        yield single(
            "ScatterNd", (Byte(kind),), [x, places, normal((2, 4))], SMALL, F32, reals=partial(scattered, join=join)
        )
    yield single("BatchMatMul", (True, False), [x, normal((1, 3, 2))], (2, 4, 2), F32, reals=lambda a, b: a.mT @ b)
    yield single(
        "BatchMatMul", (False, True), [x, normal((2, 2, 4))], (2, 3, 2), I8, wider(I8), reals=lambda a, b: a @ b.mT
    )

    network = Network((1, 1, 1))
    outputs = network.add("ReverseV2", [network.input(x, F32), network.constant([-1, 0], I32)], [(SMALL, F32)])
    yield Case("ReverseV2", network, outputs, reals=[x[::-1, :, ::-1]])

    volume = normal((1, 3, 4, 5, 2))

    def convolved(a, weights, bias):
        padded = np.pad(a, [(0, 0), (1, 0), (0, 0), (0, 1), (0, 0)])
        return np.einsum("ndhwcxyz,xyzco->ndhwo", windows(padded, (2, 3, 2))[:, :, :, ::2], weights) + bias

    descriptor = (0, 1, 0, 0, 1, 0, 2, 1, 1, 1, 1, 1, True, Byte(2))
    yield single(
        "Convolution3d", descriptor, [volume, normal((2, 3, 2, 2, 3)), normal(3)], (1, 3, 2, 3, 3), F32, reals=convolved
    )
    for kind, fold in enumerate([np.max, np.mean]):
        descriptor = (Byte(kind), 0, 0, 0, 0, 0, 0, 3, 2, 2, 2, 2, 1, Byte(0), Byte(0), Byte(2))
        reals = [fold(windows(volume, (2, 2, 3))[:, :, ::2, ::2], axis=(-3, -2, -1))]
        yield single("Pooling3d", descriptor, [volume], (1, 2, 2, 2, 2), F32)._replace(reals=reals)

    # Depthwise weights with a scale for each channel, in both layouts.
    of_weights = Format("int8", [0.004, 0.006, 0.008, 0.01], axis=3)
    levels = of_weights.quantized(normal((1, 2, 2, 4)) / 4)

    def depthwise(a):
        return np.einsum("nhwcxy,xyc->nhwc", windows(a.repeat(2, 3), (2, 2)), of_weights.reals(levels)[0])

    planar = held(levels.reshape(2, 2, 2, 2).transpose(3, 2, 0, 1).copy(), of_weights._replace(axis=0))
    for versions, weights in ((1, 1), held(levels, of_weights)), ((1,), planar):
        descriptor = (0, 0, 0, 0, 1, 1, 1, 1, False, NHWC)
        inputs = [normal((1, 3, 4, 2))]
        yield single(
            "DepthwiseConvolution2d", descriptor, inputs, (1, 2, 3, 4), I8, None, [weights], versions, depthwise
        )


def all_cases(random):
    def normal(shape):
        return random.normal(size=shape)

    yield from version_cases()
    yield from plain_cases(normal)
    yield from paired_cases(normal)
    yield from filter_cases(normal)
    yield from recurrent_cases(normal)
    yield from detection_cases(random)
    yield from later_cases(normal)

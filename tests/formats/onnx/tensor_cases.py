"""Cases for the operators that compute on elements, move them or reduce them."""

from collections.abc import Iterator

import numpy as np
from models import Case, Fixed, Maker
from onnx import TensorProto, numpy_helper


def elementwise(m: Maker) -> Iterator[Case]:
    for op in ("Abs", "Asinh", "Atan", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "Neg", "Sign", "Sin", "Sinh"):
        yield m.node(op, m.reals(9))
    for op in ("Acos", "Asin", "Atanh", "Log", "Reciprocal", "Sqrt", "Tan"):
        yield m.node(op, m.reals(9, low=0.1, high=0.9))
    for op in ("Expm1", "Log1p"):
        yield m.node(op, m.reals(9, low=-0.5), opset=29, by_reference=True)
    yield m.node("Acosh", m.reals(9, low=1))
    yield m.node("Round", np.arange(-3, 3, 0.5, np.float32))
    for op in ("Add", "Sub", "Mul", "Div", "Max", "Min"):
        yield m.node(op, m.reals(2, 1, 3), m.reals(2, 1))
        dtype = m.pick(np.int32, np.int64)
        yield m.node(op, m.whole(2, 3, dtype=dtype), m.whole(3, low=1, dtype=dtype))
    for op in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"):
        yield m.node(op, m.whole(3, 4, low=0, high=2), m.whole(4, low=0, high=2))
    for op in ("And", "Or", "Xor"):
        yield m.node(op, m.flags(3, 4), m.flags(4))
        yield m.node("Bitwise" + op, m.whole(4, dtype=np.int32), m.whole(4, dtype=np.int32))
    yield m.node("Not", m.flags(5))
    yield m.node("BitwiseNot", m.whole(4, dtype=np.int8))
    bits = m.whole(2, 4, low=0, high=7, dtype=np.uint8)
    yield m.node("BitShift", bits * 31, bits[0], direction=m.pick("LEFT", "RIGHT"))
    for op in ("Sum", "Mean"):
        yield m.node(op, m.reals(3), m.reals(2, 3), m.reals(2, 1))
    yield m.node("Mod", m.whole(8), m.whole(8, low=1) * m.pick(1, -1), fmod=m.between(0, 1))
    yield m.node("Pow", m.reals(5, low=0.1), m.pick(2.0, 0.5, 3.0, -1.5, 2))
    yield m.node("Pow", m.whole(5), m.whole(5, low=0, high=3))
    special = np.array([1, np.inf, -np.inf, np.nan], np.float32)
    yield m.node("IsNaN", special)
    yield m.node("IsInf", special, detect_positive=m.between(0, 1), detect_negative=m.between(0, 1))
    yield m.node("Where", m.flags(2, 1), m.reals(3), m.reals(2, 3))
    for to in (TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.DOUBLE):
        yield m.node("Cast", m.reals(6) * 3, to=to)
    yield m.node("CastLike", m.whole(4), m.reals(1))
    yield m.node("BitCast", m.reals(4), to=TensorProto.INT32, opset=26)


def activations(m: Maker) -> Iterator[Case]:
    for op in ("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "Mish", "HardSwish", "Selu", "HardSigmoid", "Shrink"):
        yield m.node(op, m.reals(11) * 3)
    for op in ("Celu", "Elu", "LeakyRelu", "Selu", "HardSigmoid", "ThresholdedRelu"):
        yield m.node(op, m.reals(11), alpha=m.pick(0.3, 1.0, 1.5))
    for op, count in (("Swish", 1), ("SwiGLU", 2)):
        yield m.node(op, *m.reals(count, 7), alpha=m.pick(1.0, 1.7), opset=29, by_reference=True)
    yield m.node("Gelu", m.reals(11), approximate=m.pick("none", "tanh"))
    yield m.node("GeGLU", *m.reals(2, 7), approximate=m.pick("none", "tanh"), opset=29, by_reference=True)
    yield m.node("PRelu", m.reals(1, 3, 2, 2), m.weights(3, 1, 1))
    yield m.node("Clip", m.reals(9), min=-0.5, max=1.0, opset=7)
    yield m.node("Clip", m.reals(9), None, 0.5)
    yield m.node("Clip", m.whole(9), -2, m.maybe(3))
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        for opset in (11, 13):
            yield m.node(op, m.reals(2, 3, 2), axis=m.pick(None, 0, 1, -1), opset=opset)


def shapes(m: Maker) -> Iterator[Case]:
    x = m.reals(2, 3, 4)
    yield m.node("Identity", x)
    yield m.node("Dropout", x, opset=m.pick(7, 13))
    yield m.node("OptionalGetElement", x)
    yield m.node("OptionalHasElement", x)
    yield m.node("Shape", x, start=m.between(-4, 4), end=m.pick(None, -1, 2))
    yield m.node("Size", x)
    yield m.node("ConstantOfShape", [2, m.between(0, 3)], value=m.maybe(numpy_helper.from_array(m.whole(1))))
    yield m.node("Range", m.between(-4, 4), m.between(-9, 9), m.pick(1, 3, -2))
    yield m.node("Range", 0.5, 3.0, 0.75)
    yield m.node("EyeLike", x[0], k=m.between(-2, 2))
    yield m.node("Trilu", x, m.maybe(m.between(-2, 2)), upper=m.between(0, 1))
    yield m.node("Reshape", x, m.pick([0, -1], [-1, 0, 2], [4, 6]))
    yield m.node("Flatten", x, axis=m.between(-3, 3))
    yield m.node("Squeeze", m.reals(1, 2, 1), axes=m.maybe([-1]), opset=11)
    yield m.node("Squeeze", m.reals(1, 2, 1), [0])
    yield m.node("Unsqueeze", x[0], [-1, 1])
    yield m.node("Transpose", x, perm=m.maybe(m.rng.permutation(3).tolist()))
    yield m.node("Tile", m.reals(2, 2), m.several(2, 1, 3))
    yield m.node("Expand", m.reals(3, 1), [2, 1, 2])
    yield m.node("Concat", x, m.reals(2, 0, 4), x[:, :1], axis=-2)
    yield m.node("Split", x, axis=2, split=[1, 3], outputs=2, opset=11)
    yield m.node("Split", m.reals(7), num_outputs=3, outputs=3)
    yield m.node("Slice", x, starts=[1, -3], ends=[9, -1], axes=[0, 2], opset=9)
    for _ in range(4):
        ends = [m.pick(m.between(-6, 6), -(2**63), 2**62)]
        yield m.node("Slice", m.reals(2, 4), m.several(1, -6, 6), ends, [-1], [m.pick(1, 2, -1, -3)])
    yield m.node("Pad", x[0], pads=[1, 0, 0, 2], value=1.5, opset=9)
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield m.node("Pad", m.reals(3, 5), m.several(2, -1, 2), m.maybe(7.0), [1], mode=mode)
    yield m.node("CenterCropPad", m.reals(4, 5), m.several(2, 1, 7))
    yield m.node("DepthToSpace", m.reals(1, 8, 1, 2), blocksize=2, mode=m.pick("DCR", "CRD"))
    yield m.node("SpaceToDepth", m.reals(1, 2, 2, 4), blocksize=2)


def indexing(m: Maker) -> Iterator[Case]:
    x = m.reals(3, 4)
    places = m.whole(2, 3, low=-3, high=2)
    yield m.node("Gather", x, places, axis=m.between(-2, 1))
    yield m.node("GatherElements", x, places, axis=m.between(-2, 1))
    yield m.node("GatherND", x, m.whole(3, 1, low=-3, high=2), batch_dims=m.between(0, 1))
    yield m.node("Scatter", x, np.array([[2, 0]]), m.reals(1, 2), axis=1, opset=9)
    for reduction in ("add", "mul", "max", "min", "mean"):
        judged = {"opset": 29, "by_reference": True} if reduction == "mean" else {}
        yield m.node("ScatterElements", x, places, m.reals(2, 3), reduction=reduction, **judged)
    yield m.node("ScatterND", x, [[2], [0]], m.reals(2, 4))
    cache = m.reals(2, 4, 2), m.reals(2, 2, 2), m.whole(2, low=0, high=2)
    yield m.node("TensorScatter", *cache, mode=m.pick("linear", "circular"), opset=24)
    yield m.node("OneHot", m.whole(2, 2, low=-4, high=4), 3, [0.5, 2.0], axis=m.between(-3, 2))
    yield m.node("NonZero", m.flags(2, 3))
    yield m.node("Compress", x, m.flags(3), axis=m.pick(None, 0, -1))
    yield m.node("TopK", x, k=2, outputs=2, opset=9)
    yield m.node("TopK", m.whole(3, 4, low=0, high=3), [2], axis=m.between(0, 1), largest=m.between(0, 1), outputs=2)
    yield m.node("ReverseSequence", x, m.whole(4, low=1, high=3))
    repeats = m.whole(5, 2, low=0, high=1).astype(np.float32)
    yield m.node("Unique", repeats, axis=m.maybe(0), sorted=m.between(0, 1), outputs=4)


def reductions(m: Maker) -> Iterator[Case]:
    for kind in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"):
        x = m.reals(2, 3, 2, low=0.1 if kind == "LogSum" else -2)
        axes = m.pick(None, [1], [0, -1], [-1])
        yield m.node("Reduce" + kind, x, axes, keepdims=m.between(0, 1))
        yield m.node("Reduce" + kind, x, axes=axes, opset=11)
    yield m.node("ReduceSum", m.whole(2, 3), noop_with_empty_axes=1)
    for op in ("ArgMax", "ArgMin"):
        ties = m.whole(3, 4, low=0, high=2).astype(np.float32)
        yield m.node(op, ties, axis=m.between(-2, 1), keepdims=m.between(0, 1), select_last_index=m.between(0, 1))
    for op in ("CumSum", "CumProd"):
        order = {"exclusive": m.between(0, 1), "reverse": m.between(0, 1)}
        yield m.node(op, m.reals(3, 4), m.between(-2, 1), **order, opset=26)
    yield m.node("LogCumSumExp", m.reals(3, 4) * 50, axis=m.between(-2, 1), opset=29, by_reference=True)


def signals(m: Maker) -> Iterator[Case]:
    for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
        yield m.node(op, m.between(2, 9), periodic=m.between(0, 1))
    yield m.node("MelWeightMatrix", m.between(3, 6), 32, 8000, 20.0, 3800.0)
    # A power of two, a product with a matrix, and a chirp.
    for length in (8, 6, 1025):
        x = m.reals(1, length - m.between(0, 1), 1) if length < 9 else m.reals(1, 5, 1)
        yield m.node("DFT", x, length, onesided=m.between(0, 1) if length < 9 else 1, by_reference=length > 9)
    for length in (4, 5):
        yield m.node("DFT", m.reals(length, 2, 2), None, 0, inverse=m.between(0, 1))
        yield m.node("DFT", m.reals(2, 3, 2), length, inverse=1, onesided=1)
        window = Fixed(m.reals(length, low=0, high=1))
        yield m.node("STFT", m.reals(2, 9, 1), 2, m.maybe(window), length, onesided=m.between(0, 1))

"""Models of one operator without weights: elementwise, reducing, rearranging and indexing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema
from peer_models import Array, Levels, Model


def one(name: str, operands: list[Any], like: Any, options: str = "", at: int = 0, **fields: Any) -> Model:
    """Operand `at` is the input. Lists are int32. `like` has the type and the shape of the output, or of each."""
    arrays = [np.asarray(x, np.int32) if isinstance(x, int | list) else np.asarray(x) for x in operands]
    model = Model(arrays[at], None)
    inputs = [0 if index == at else model.constant(x) for index, x in enumerate(arrays)]
    model.outputs = [model.tensor(x.shape, x.dtype, None) for x in (like if isinstance(like, list) else [like])]
    return model.call(name, inputs, model.outputs, options, **fields).only_litert()


def of(dtype: npt.DTypeLike, *shape: int) -> Array:
    return np.zeros(shape, dtype)


def elementwise(rng: np.random.Generator) -> Iterator[Model]:
    x, y = (rng.uniform(-4, 4, shape).astype(np.float32) for shape in ((2, 1, 5), (3, 5)))
    i, j = np.int32([[-7], [7], [6], [0]]), np.int32([2, -2, 3, 6])
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "NEG",
        "SIGN",
        "SIN",
        "SQUARE",
        "LOG_SOFTMAX",
        "ZEROS_LIKE",
    ]:
        yield one(name, [x], x)
    for name in ("LOG", "SQRT", "RSQRT"):
        yield one(name, [np.abs(x)], x)
    yield one("ROUND", [np.arange(-3, 3, 0.5, np.float32)], of(np.float32, 12))
    for approximate in (False, True):
        yield one("GELU", [x], x, "Gelu", approximate=approximate)
    for name in ["DIV", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]:
        yield from (one(name, [x, y], x + y), one(name, [i, j], i + j))
    for name in ("ADD", "SUB", "MUL"):
        yield one(name, [i, j], i + j, name.title(), fusedActivationFunction=3)
        yield one(name, [i.astype(np.int64) << 31, j.astype(np.int64)], of(np.int64, 4, 4), name.title())
    for name in ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]:
        yield one(name, [i, j], i < j)
    yield from (one(name, [i > 0, j > 0], i < j) for name in ("LOGICAL_AND", "LOGICAL_OR"))
    yield from (one(name, [i, np.abs(j)], i + j) for name in ("BITWISE_XOR", "RIGHT_SHIFT", "POW"))
    yield from (one("LOGICAL_NOT", [i > 0], i > 0), one("NEG", [i], i), one("ABS", [i], i))
    yield from (one("POW", [np.abs(x), y], x + y), one("ATAN2", [y, y[::-1]], y), one("ADD_N", [y, y, y[::-1]], y))
    yield one("ATAN2", [y.astype(np.float64) * 0, y.astype(np.float64)], of(np.float64, 3, 5))
    for source, target in (
        (x, np.int32),
        (x, np.bool_),
        (i, np.float32),
        (i, np.uint8),
        (x, np.float16),
        (i > 0, np.int64),
    ):
        yield one("CAST", [source], source.astype(target))
    yield from (one("BITCAST", [i], of(np.int16, 4, 1, 2)), one("BITCAST", [j.astype(np.uint8)], of(np.int32)))
    yield one("FAKE_QUANT", [x], x, "FakeQuant", min=-1.1, max=2.3, numBits=5)
    yield one("BUCKETIZE", [x], of(np.int32, 2, 1, 5), "Bucketize", boundaries=[-1, 0, 2.5])
    yield from (one(name, [i[:, 0] > 0, i * j, i + j], i + j) for name in ("SELECT", "SELECT_V2"))
    z = (y + 1j * y[::-1]).astype(np.complex64)
    yield from (one(name, [z], y) for name in ("REAL", "IMAG", "COMPLEX_ABS"))
    for shape, lengths in (((17, 1, 8), [1, 8]), ((2, 3, 9), [4, 8])):
        signal = rng.uniform(-1, 1, shape).astype(np.float32)
        yield one("RFFT2D", [signal, lengths], of(np.complex64, shape[0], lengths[0], 5))


def reductions(rng: np.random.Generator) -> Iterator[Model]:
    x = rng.uniform(-2, 2, (2, 3, 4)).astype(np.float32)
    i = rng.integers(-9, 9, (2, 3, 4), np.int32)
    for name in ["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"]:
        yield one(name, [x, [0, -1]], x[0, :, 0], "Reducer")
        yield one(name, [i, [1]], i[:, :1], "Reducer", keepDims=True)
    yield from (one(name, [i > 0, [1]], i[:, 0] > 0, "Reducer") for name in ("REDUCE_ANY", "REDUCE_ALL"))
    yield one("ARG_MIN", [x, [-1]], of(np.int64, 2, 3), "ArgMin", outputType=schema.TensorType.INT64)
    yield one("ARG_MAX", [i, [1]], of(np.int32, 2, 4), "ArgMax", outputType=schema.TensorType.INT32)
    for flag in (False, True):
        yield one("CUMSUM", [x, 1], x, "Cumsum", exclusive=flag, reverse=not flag)
    yield one("TOPK_V2", [i // 4, 2], [i[..., :2], i[..., :2]])
    yield one("L2_NORMALIZATION", [x * np.float32([[[0]], [[1]]])], x, "L2Norm")
    image = x[..., None].repeat(2, 3).transpose(0, 3, 1, 2).copy()
    fields: Any = {"radius": 1, "bias": 2, "alpha": 0.5, "beta": 0.75}
    model = one("LOCAL_RESPONSE_NORMALIZATION", [image], image, "LocalResponseNormalization", **fields)
    model.trusts_reference = False  # That kernel leaves out the last channel of each window.
    yield model
    yield one("L2_POOL_2D", [image], image, "Pool2D", strideH=1, strideW=1, filterHeight=2, filterWidth=2)
    yield one("SEGMENT_SUM", [x[0], [0, 0, 1]], x[0])
    for kind in ("SUM", "PROD", "MIN", "MAX"):
        yield one(f"UNSORTED_SEGMENT_{kind}", [x, [[2, -1, 0], [0, 2, 2]], [4]], of(np.float32, 4, 4))


def movements(rng: np.random.Generator) -> Iterator[Model]:
    x = rng.integers(-100, 100, (2, 4, 6), np.int8)
    image = rng.uniform(-1, 1, (1, 2, 4, 4)).astype(np.float32)
    any_shape = of(np.int8, 1)
    for starts, ends, steps, masks in (
        ([0, -3, 5], [2, 9, 0], [1, 2, -2], {}),
        ([1, 1], [0, 3], [-1, 1], {"beginMask": 1, "endMask": 3}),
        ([-1, 0, 2], [0, 0, 5], [1, 1, 1], {"shrinkAxisMask": 1, "newAxisMask": 2}),
        ([0, 1], [0, 5], [1, 3], {"ellipsisMask": 1}),
        ([0, 1, 2], [1, 2, 3], [1, 1, 1], {"offset": True}),
    ):
        yield one("STRIDED_SLICE", [x, starts, ends, steps], any_shape, "StridedSlice", **masks)
    yield one("SLICE", [x, [1, 1, 2], [1, -1, 3]], of(np.int8, 1, 3, 3))
    yield one("TRANSPOSE", [x, [2, 0, 1]], any_shape)
    yield one("TILE", [x[:, :2, :2], [2, 1, 3]], any_shape)
    yield one("EXPAND_DIMS", [x, -1], any_shape)
    yield one("REVERSE_V2", [x, [1, 2]], x)
    yield one("REVERSE_SEQUENCE", [image[0], [3, 2]], image[0], "ReverseSequence", seqDim=1, batchDim=0)
    yield one("BROADCAST_TO", [x[:, :1, :2], [2, 2, 3, 2]], any_shape)
    yield one("BROADCAST_ARGS", [[2, 1, 3], [4, 1]], of(np.int32, 3))
    yield one("SPLIT", [-1, x], [any_shape] * 3, "Split", at=1, numSplits=3)
    yield one("SPLIT_V", [x, [1, -1, 2], 1], [any_shape] * 3, "SplitV", numSplits=3)
    yield one("UNPACK", [x], [any_shape] * 4, "Unpack", num=4, axis=-2)
    yield one("PACK", [x[0], x[1]], any_shape, "Pack", valuesCount=2, axis=-1)
    yield from (one("MIRROR_PAD", [x[0], [[1, 2], [3, 0]]], any_shape, "MirrorPad", mode=mode) for mode in (0, 1))
    yield one("DEPTH_TO_SPACE", [image], image, "DepthToSpace", blockSize=2)
    yield one("SPACE_TO_DEPTH", [image], image, "SpaceToDepth", blockSize=2)
    yield one("SPACE_TO_BATCH_ND", [image, [2, 3], [[0, 0], [1, 1]]], image)
    yield one("SPACE_TO_BATCH_ND", [image[0], [3], [[2, 0]]], image[0])
    yield one("BATCH_TO_SPACE_ND", [image.reshape(4, 2, 2, 2), [2, 2], [[1, 0], [0, 1]]], image)
    yield one("BATCH_TO_SPACE_ND", [image[0], [2], [[1, 2]]], image[0])
    yield one("RESIZE_NEAREST_NEIGHBOR", [image.astype(np.float32), [3, 2]], image, "ResizeNearestNeighbor", at=1)
    yield one("SHAPE", [x], of(np.int64, 3), "Shape", outType=schema.TensorType.INT64)
    yield one("RANK", [x], of(np.int32))
    yield one("FILL", [[2, 3], np.float32(1.5)], image)
    yield from (one("RANGE", [9, 1, -3], of(np.int32, 1)), one("RANGE", list(np.float32([0, 1, 0.3])), image))


def indexing(rng: np.random.Generator) -> Iterator[Model]:
    x = rng.uniform(-1, 1, (2, 3, 4)).astype(np.float32)
    yield one("GATHER", [x, [[2, 0], [1, 1]]], x, "Gather", axis=-2)
    yield one("GATHER", [x, [[3, 0], [1, 1]]], x, "Gather", at=1, axis=2, batchDims=1)
    yield one("GATHER_ND", [x, [[1, 2], [0, 0]]], x)
    yield one("EMBEDDING_LOOKUP", [[1, 0, 1], x], x)
    yield one("SCATTER_ND", [[[1], [3], [1]], x[0], [5, 4]], x)
    yield one("SPARSE_TO_DENSE", [[[0, 1], [2, 0]], [3, 2], [7, 8], -1], of(np.int32, 3, 2), "SparseToDense")
    yield one("ONE_HOT", [[2, -1, 0], 4, np.float32(3), np.float32(-1)], x, "OneHot", axis=0)
    yield one("WHERE", [x > 0], of(np.int64, 1, 3))
    yield one("UNIQUE", [[5, 1, 5, 2, 1]], [of(np.int32, 1)] * 2, "Unique")
    yield one("MATRIX_DIAG", [x[0]], x)
    yield one("MATRIX_SET_DIAG", [x, x[:, 0, :3] + 5], x)
    yield one("MATRIX_SET_DIAG", [x[0].T.copy(), x[0, 0, :3] + 5], x)
    yield one("DYNAMIC_UPDATE_SLICE", [x, x[:, :2, :2] + 5, [1, 1, 9]], x, at=2)
    corners = rng.uniform(0, 1, (12, 2)).astype(np.float32)
    boxes, scores = np.hstack([corners, corners + np.float32(0.7)]), rng.uniform(0, 1, 12).astype(np.float32)
    rule = [boxes, scores, 9, np.float32(0.4), np.float32(0.1)]
    yield one("NON_MAX_SUPPRESSION_V4", rule, [of(np.int32, 9), of(np.int32)])
    yield one("NON_MAX_SUPPRESSION_V5", [*rule, np.float32(0.3)], [of(np.int32, 9), of(np.float32, 9), of(np.int32)])


def quantized(rng: np.random.Generator, dtype: type[np.int8] | type[np.int16]) -> Iterator[Model]:
    """What has a table or a formula, and no kernel."""
    wide, top = dtype == np.int16, np.iinfo(dtype).max + 1

    def levels(reach: float, zero: int | None = None) -> Levels:
        scale = np.float32(reach * 2 ** rng.uniform(-0.5, 0.5) / top)
        return scale, 0 if wide else int(rng.integers(-20, 20)) if zero is None else zero

    def values(*shape: int) -> Array:
        return rng.integers(-top, top, shape).astype(dtype)

    x = values(4, 32)
    unit = np.float32(1 / top)
    for name in ("EXP", "GELU", *(() if wide else ("ELU",))):
        yield (
            Model(x, levels(3))
            .then(name, [0], x.shape, levels(4), *(("Gelu",) if name == "GELU" else ()))
            .only_litert()
        )
    yield Model(x, levels(3, 0)).then("ABS", [0], x.shape, levels(4, 0))
    for name in ("RSQRT", "LOG"):
        yield (
            Model(x | 1 if not wide else np.abs(x // 2) + 200, levels(3, -128))
            .then(name, [0], x.shape, levels(5))
            .only_litert()
        )
    for name in ("SQUARED_DIFFERENCE", *(("ADD", "SUB", "MUL") if wide else ())):
        model = Model(x, levels(3))
        options = "" if name == "SQUARED_DIFFERENCE" else name.title()
        model.then(name, [0, model.constant(values(32), levels(2))], x.shape, levels(8), options)
        yield model.only_micro() if wide and not options else model
    for name in ("SUM", *(("MEAN",) if wide else ())):
        model = Model(values(32, 5), levels(3))
        yield model.then(name, [0, model.integers([1])], (32,), levels(6), "Reducer")
    same = levels(3)
    model = Model(x, same)
    yield model.then("MAXIMUM", [0, model.constant(values(32), same)], x.shape, same)
    if not wide:
        model = Model(x, levels(3))
        yield model.then("LESS", [0, model.constant(x + 1, levels(3))], x.shape, None, dtype=np.bool_)
        yield Model(x.reshape(16, 8), levels(3)).then("L2_NORMALIZATION", [0], (16, 8), (unit, 0), "L2Norm")
        return
    for name in ("LOGISTIC", "TANH"):
        yield from (Model(x, scale).then(name, [0], x.shape, (unit, 0)) for scale in (levels(12), (unit * 8, 0)))
    yield Model(x, levels(3)).then("RELU", [0], x.shape, levels(2))
    yield Model(x, levels(3)).then("LEAKY_RELU", [0], x.shape, levels(2), "LeakyRelu", alpha=0.2)
    yield Model(x.reshape(16, 8), levels(5)).then("SOFTMAX", [0], (16, 8), (unit, 0), "Softmax", beta=1)
    yield Model(x, levels(3)).then("QUANTIZE", [0], x.shape, (np.float32(0.03), 3), dtype=np.int8)
    yield Model(x, levels(3)).then("DEQUANTIZE", [0], x.shape, None, dtype=np.float32)
    image = x.reshape(1, 4, 8, 4)
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield Model(image, same).then(
            name, [0], (1, 2, 4, 4), same, "Pool2D", strideH=2, strideW=2, filterHeight=3, filterWidth=4
        )
    model = Model(image, same)
    yield model.then(
        "RESIZE_NEAREST_NEIGHBOR", [0, model.integers([3, 5])], (1, 3, 5, 4), same, "ResizeNearestNeighbor"
    )


def operator_cases(rng: np.random.Generator) -> Iterator[Model]:
    for family in (elementwise, reductions, movements, indexing):
        yield from family(rng)
    yield from quantized(rng, np.int8)
    yield from quantized(rng, np.int16)

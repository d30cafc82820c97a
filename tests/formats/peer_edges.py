"""Models at the edges of their operators: ties, scalars, bytes with no scale, and options that change a last bit."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from peer_models import Model
from peer_operators import of, one


def unsigned_weights(rng: np.random.Generator) -> Iterator[Model]:
    """Early converters called signed weights uint8. The inputs lie on the grid that LiteRT quantises them to."""
    x = np.float32([[-127, 127, 3, -40], [127, 9, -127, 77]]) / 64
    weights, levels = rng.integers(129, 256, (3, 4), np.uint8), (np.float32(0.01), 0)
    weights[:, ::2] -= 128
    model = Model(np.int32([2, 0]), None).only_litert()
    yield model.then("EMBEDDING_LOOKUP", [0, model.constant(weights, levels)], (2, 4), None, dtype=np.float32)
    model = Model(x.reshape(1, 1, 2, 4), None).only_litert()
    inputs = [0, model.constant(weights.reshape(3, 1, 1, 4), levels), model.constant(np.float32([1, 2, 3]))]
    yield model.then("CONV_2D", inputs, (1, 1, 2, 3), None, "Conv2D", strideH=1, strideW=1)


def grids() -> Iterator[Model]:
    for low, high, bits, first, step in ((-2, 1.5, 3, -2.75, 0.5), (-128, 127, 8, -130.5, 5), (0.3, 2.1, 4, -1, 0.06)):
        x = np.float32(first + step * np.arange(54))
        yield one("FAKE_QUANT", [x], x, "FakeQuant", min=low, max=high, numBits=bits)
    for ends in ((0, 1, 0.02), (0, 0.3, 0.1), (1, -1, -0.04), (0.1, 40, 0.1)):
        yield one("RANGE", list(np.float32(ends)), of(np.float32, 1))
    for ends in ((2**60 + 1, 2**60 + 6, 2), (-(2**62) + 1, -(2**62) - 9, -3)):
        yield one("RANGE", list(np.int64(ends)), of(np.int64, 1))


def scalars() -> Iterator[Model]:
    for name, axes in product(("SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"), ([0], [-1])):
        x = np.float32(-2.5) if axes == [0] else np.int32(7)
        yield one(name, [x, axes], np.asarray(x), "Reducer", keepDims=axes == [0])
    yield one("REDUCE_ANY", [np.True_, [0]], of(np.bool_), "Reducer")


def plain_pools(rng: np.random.Generator) -> Iterator[Model]:
    window: Any = {"padding": 0, "strideH": 2, "strideW": 1, "filterHeight": 2, "filterWidth": 3}
    for name, dtype in product(("MAX_POOL_2D", "AVERAGE_POOL_2D"), (np.int8, np.uint8, np.int16)):
        x = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (1, 4, 5, 2)).astype(dtype)
        yield one(name, [x], of(dtype, 1, 2, 5, 2), "Pool2D", **window)


def int16_options(rng: np.random.Generator) -> Iterator[Model]:
    x = rng.integers(-3000, 3000, (1, 8, 8, 3), np.int16)
    fine, coarse = (np.float32(2**-12), 0), (np.float32(2**-10), 0)
    for name, shifts, order in product(("ADD", "SUB"), (False, True), (1, -1)):
        model = Model(x[0, :2], fine)
        inputs = [0, model.constant(x[0, 2:4], coarse)][::order]
        yield model.then(name, inputs, (2, 8, 3), coarse, name.title(), potScaleInt16=shifts)
    for sums in (schema.TensorType.INT32, schema.TensorType.INT64):
        model = Model(x, (np.float32(1e-4), 0)).only_litert()
        weights = model.constant(rng.integers(-127, 127, (4, 1, 1, 3), np.int8), (np.float32([0.013] * 4), 0))
        inputs = [model.integers([1, 8, 8, 4]), weights, 0]
        fields: Any = {"strideH": 1, "strideW": 1, "quantizedBiasType": sums}
        yield model.then("TRANSPOSE_CONV", inputs, (1, 8, 8, 4), (np.float32(3.1e-5), 0), "TransposeConv", **fields)


def edge_cases(rng: np.random.Generator) -> Iterator[Model]:
    yield from unsigned_weights(rng)
    yield from grids()
    yield from scalars()
    yield from plain_pools(rng)
    yield from int16_options(rng)

"""Weights that are quantised in blocks, and the composites that converters write into language models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from peer_models import Array, Model


def reals(rng: np.random.Generator, *shape: int) -> Array:
    return rng.uniform(-1, 1, shape).astype(np.float32)


def in_blocks(rng: np.random.Generator, model: Model, rows: int, depth: int, block: int) -> int:
    levels = rng.integers(0, 256, rows * depth // 2, np.uint8)
    index = model.stored((rows, depth), "INT4", levels.tobytes())
    scales = model.constant((rng.integers(1, 9, (rows, depth // block)) / 64).astype(np.float16))
    model.tensors[index].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales=scales, zeroPoints=-1, blockSize=block),
    )
    return index


def block_weights(rng: np.random.Generator) -> Iterator[Model]:
    for depth, block, shape in ((64, 32, (1,)), (128, 64, (2, 3))):
        # Runtimes round activations to 8 bits, each in its own way. Zeros and ones lose nothing in any.
        model = Model(rng.integers(0, 2, (*shape, depth)).astype(np.float32), None).only_litert()
        model.trusts_reference = False
        operands = [0, in_blocks(rng, model, 4, depth, block), model.constant(reals(rng, 4))]
        stated = {"keepNumDims": len(shape) > 1, "fusedActivationFunction": len(shape) - 1}
        yield model.then("FULLY_CONNECTED", operands, (*shape, 4), None, "FullyConnected", **stated)
    model = Model(np.int32([2, 0, 2]), None).only_litert()
    yield model.then("EMBEDDING_LOOKUP", [0, in_blocks(rng, model, 3, 64, 32)], (3, 64), None, dtype=np.float32)


class Decomposition(Model):
    """The subgraph of a composite."""

    def __init__(self, *operands: Array) -> None:
        super().__init__(operands[0], None)
        self.operands = operands
        self.inputs += [self.tensor(each.shape, each.dtype, None) for each in operands[1:]]

    def shape(self, index: int) -> tuple[int, ...]:
        return tuple(self.tensors[index].shape)

    def pair(self, name: str, x: int, y: int | float) -> int:
        other = self.constant(np.array(y, np.float32)) if isinstance(y, float) else y
        shape = np.broadcast_shapes(self.shape(x), self.shape(other))
        return self.then(name, [x, other], shape, None, name.title()).last

    def map(self, name: str, x: int, options: str = "", **fields: Any) -> int:
        return self.then(name, [x], self.shape(x), None, options, **fields).last

    def shaped(self, x: int, *shape: int, name: str = "RESHAPE") -> int:
        return self.then(name, [x, self.integers(shape)], shape, None).last

    def transposed(self, x: int, *order: int) -> int:
        return self.then("TRANSPOSE", [x, self.integers(order)], tuple(self.shape(x)[i] for i in order), None).last

    def mean(self, x: int) -> int:
        """As the converter writes one."""
        *outer, length = self.shape(x)
        self.then("SUM", [x, self.integers([len(outer)])], tuple(outer), None, "Reducer")
        return self.pair("MUL", self.last, 1 / length)

    def product(self, x: int, y: int) -> int:
        _, heads, rows, depth = self.shape(x)
        columns = self.shape(y)[3]
        operands = [self.shaped(x, heads, rows, depth), self.shaped(y, heads, depth, columns)]
        self.then("BATCH_MATMUL", operands, (heads, rows, columns), None, "BatchMatMul")
        return self.shaped(self.last, 1, heads, rows, columns)

    def caller(self, name: str, **attributes: Any) -> Model:
        model = Model(self.operands[0], None).only_litert()
        model.callees = [self]
        # Computed from the input, since an operand that is constant would be folded.
        operands = [0, *(model.constant(each) for each in self.operands[1:])]
        if name.endswith("attention"):
            first = model.then("SLICE", [0, model.integers([0] * 4), model.integers([1] * 4)], (1,) * 4, None).last
            for place in (1, 2):
                model.then("ADD", [operands[place], first], self.operands[place].shape, None, "Add")
                operands[place] = model.last
        model.then("STABLEHLO_COMPOSITE", operands, self.shape(self.last), None)
        model.operators[-1].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        model.operators[-1].builtinOptions2 = schema.StableHLOCompositeOptionsT(
            name=name, decompositionSubgraphIndex=1, compositeAttributes=list(flexbuffers.Dumps(attributes))
        )
        return model


def composites(rng: np.random.Generator) -> Iterator[Model]:
    # The second has a factor that no attribute states.
    for factor in (1.0, 0.5):
        part = Decomposition(reals(rng, 1, 3, 12), reals(rng, 12))
        square = part.shaped(part.mean(part.pair("MUL", 0, 0)), 1, 3, 1)
        scaled = part.pair("MUL", part.pair("MUL", 0, part.map("RSQRT", part.pair("ADD", square, 0.01))), 1)
        if factor != 1:
            part.pair("MUL", scaled, factor)
        yield part.caller("odml.rms_norm", epsilon=0.01)

    part = Decomposition(reals(rng, 1, 3, 12), reals(rng, 12), reals(rng, 12))
    centred = part.pair("SUB", 0, part.shaped(part.mean(0), 1, 3, 1))
    variance = part.shaped(part.mean(part.pair("MUL", centred, centred)), 1, 3, 1)
    normal = part.pair("MUL", centred, part.map("RSQRT", part.pair("ADD", variance, 0.01)))
    part.pair("ADD", part.pair("MUL", normal, 1), 2)
    yield part.caller("odml.group_norm", num_groups=1, epsilon=0.01, channel_axis=2)

    for cap in (0.0, 0.5):
        part = Decomposition(reals(rng, 1, 2, 4, 4), reals(rng, 1, 3, 2, 4), reals(rng, 1, 3, 2, 4), reals(rng, 2, 3))
        queries, keys, values = (part.transposed(index, 0, 2, 1, 3) for index in range(3))
        keys, values = (
            part.shaped(part.shaped(part.shaped(x, 1, 2, 1, 3, 4), 1, 2, 2, 3, 4, name="BROADCAST_TO"), 1, 4, 3, 4)
            for x in (keys, values)
        )
        scores = part.product(part.pair("MUL", queries, 0.7), part.transposed(keys, 0, 1, 3, 2))
        if cap:
            scores = part.pair("MUL", part.map("TANH", part.pair("DIV", scores, cap)), cap)
        shares = part.map("SOFTMAX", part.pair("ADD", scores, 3), "Softmax", beta=1.0)
        part.transposed(part.product(shares, values), 0, 2, 1, 3)
        yield part.caller("odml.scaled_dot_product_attention", scale=0.7, **({"logit_cap": cap} if cap else {}))


def transformer_cases(rng: np.random.Generator) -> Iterator[Model]:
    yield from block_weights(rng)
    yield from composites(rng)

"""Writes .armnn files for record_armnn.py. Arm NN itself reads them, which checks the numbers of their fields."""

from typing import NamedTuple

import flatbuffers
import numpy as np

# The schema's union, from 1 on.
LAYERS = """Activation Addition BatchToSpaceNd BatchNormalization Constant Convolution2d DepthwiseConvolution2d
FullyConnected Input Multiplication Output Permute Pooling2d Reshape Softmax SpaceToBatchNd Division Minimum Equal
Maximum Normalization Pad Rsqrt Floor Greater ResizeBilinear Subtraction StridedSlice Gather Mean Merger
L2Normalization Splitter DetectionPostProcess Lstm QuantizedLstm Quantize Dequantize Merge Switch Concat SpaceToDepth
Prelu TransposeConvolution2d Resize Stack Abs ArgMinMax Slice DepthToSpace InstanceNormalization LogSoftmax Comparison
StandIn ElementwiseUnary Transpose QLstm Fill Rank LogicalBinary Reduce Cast Shape UnidirectionalSequenceLstm
ChannelShuffle Convolution3d Pooling3d GatherNd BatchMatMul ElementwiseBinary ReverseV2 Tile ScatterNd"""

DATA_TYPES = {"float16": 0, "float32": 1, "int32": 3, "bool": 4, "uint8": 6, "int16": 7, "int8": 8, "int64": 10}


class Byte(int):
    """A value of an enumeration."""


class Connection(NamedTuple):
    layer: int
    slot: int


class Format(NamedTuple):
    dtype: str
    scale: float | list = 0.0
    zero: int = 0
    axis: int = 0  # Of a list of scales.

    def quantized(self, reals):
        if self.scale == 0:
            return np.asarray(reals).astype(self.dtype)
        limits = np.iinfo(self.dtype)
        steps = np.asarray(reals) / self.steps(np.ndim(reals))
        return np.clip(np.sign(steps) * np.floor(abs(steps) + 0.5) + self.zero, limits.min, limits.max).astype(
            self.dtype
        )

    def reals(self, stored):
        return stored if self.scale == 0 else (stored.astype(float) - self.zero) * self.steps(stored.ndim)

    def steps(self, rank):
        return np.reshape(self.scale, (-1,) + (1,) * (rank - 1 - self.axis)) if np.ndim(self.scale) else self.scale

    def info(self, shape):
        if isinstance(self.scale, list):
            data_type = 9 if self.dtype == "int8" else DATA_TYPES[self.dtype]
            return (list(shape), Byte(data_type), None, None, np.array(self.scale, np.float32), self.axis)
        return (list(shape), Byte(DATA_TYPES[self.dtype]), float(self.scale), self.zero)


class Tensor(NamedTuple):
    source: Connection
    shape: tuple
    format: Format


def held(stored, stored_format):
    """A ConstTensor."""
    return (stored_format.info(stored.shape), Byte(stored.itemsize.bit_length()), (stored.ravel(),))


def write(builder, value):
    """A tuple is a table by field number, with None for a default. A list is a vector of tables or of int32."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value.view(f"i{value.itemsize}"))
    if isinstance(value, list) and not any(isinstance(each, tuple) for each in value):
        return write(builder, np.array(value, np.int32))
    if isinstance(value, list):
        tables = [write(builder, each) for each in value]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    is_inline = (int, float, Connection, type(None))
    objects = {place: write(builder, each) for place, each in enumerate(value) if not isinstance(each, is_inline)}
    builder.StartObject(len(value))
    for place, each in enumerate(value):
        if place in objects:
            builder.PrependUOffsetTRelativeSlot(place, objects[place], 0)
        elif isinstance(each, Connection):
            builder.Prep(4, 8)
            builder.PrependUint32(each.slot)
            builder.PrependUint32(each.layer)
            builder.PrependStructSlot(place, builder.Offset(), 0)
        elif isinstance(each, Byte | bool):
            builder.PrependUint8Slot(place, each, None)
        elif each is not None:
            (builder.PrependFloat32Slot if isinstance(each, float) else builder.PrependInt32Slot)(place, each, None)
    return builder.EndObject()


class Network:
    """Its inputs are x0, x1 and so on, and its outputs y0, y1."""

    def __init__(self, versions=(1,)):
        self.versions = versions
        self.layers = []
        self.inputs = {}

    def add(self, kind, inputs, outputs, *fields, name=None, binding=None):
        """`outputs` are pairs of a shape and a format, and `fields` follow the layer's base."""
        index = len(self.layers)
        slots = [(slot, each.source) for slot, each in enumerate(inputs)]
        infos = [(slot, each.info(shape)) for slot, (shape, each) in enumerate(outputs)]
        base = (index, name or f"{kind.lower()}{index}", None, slots, infos)
        self.layers.append(
            (Byte(LAYERS.split().index(kind) + 1), (base if binding is None else (base, binding), *fields))
        )
        return [Tensor(Connection(index, slot), *each) for slot, each in enumerate(outputs)]

    def input(self, reals, stored_format):
        stored = stored_format.quantized(reals)
        name = f"x{len(self.inputs)}"
        [tensor] = self.add("Input", [], [(stored.shape, stored_format)], name=name, binding=len(self.inputs))
        self.inputs[name] = (stored, tensor)
        return tensor

    def constant(self, reals, stored_format):
        stored = stored_format.quantized(reals)
        return self.add("Constant", [], [(stored.shape, stored_format)], held(stored, stored_format))[0]

    def file(self, outputs):
        body = list(self.layers)
        ends = []
        for binding, tensor in enumerate(outputs):
            ends.append(len(self.layers))
            self.add("Output", [tensor], [], name=f"y{binding}", binding=binding)
        layers, self.layers = self.layers, body
        if self.versions:
            ids = [list(range(len(self.inputs))), list(range(len(outputs)))]
        else:
            ids = [[tensor.source.layer for _, tensor in self.inputs.values()], ends]
        builder = flatbuffers.Builder()
        builder.Finish(write(builder, (layers, *ids, self.versions or None)))
        return bytes(builder.Output())

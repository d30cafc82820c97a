"""A file just past each limit that the documents state."""

import struct
import zlib

from graphs import chain
from writers import (
    FORMATS,
    Node,
    armnn,
    attributes,
    caffe,
    caffe_text,
    constant,
    flatbuffer,
    onnx,
    onnx_graph,
    onnx_input,
    onnx_text,
    tensorflow,
    tflite,
    tosa,
    tosa_json,
)

TRUE = constant("true", "?", [], [True])


def one_node(op, inputs, parts=b"", shape=(1, 1, 4, 4), **named):
    return onnx([Node(op, inputs, "y", attributes(**named))], ["y"], parts, shape)


def nested(depth):
    nodes = [Node("Tanh", ["x"], "y0")]
    for level in range(depth):
        branches = attributes(
            then_branch=onnx_graph(nodes, [f"y{level}"]), else_branch=onnx_graph([Node("Tanh", ["x"], "e")], ["e"])
        )
        nodes = [Node("If", ["choice"], f"y{level + 1}", branches)]
    return onnx(nodes, [f"y{depth}"], onnx_input("choice", [], "?"))


def endless_loop():
    inputs = onnx_input("trip", [], "q") + onnx_input("go", [], "?") + onnx_input("carried", [1])
    body = onnx_graph([Node("Identity", ["go"], "again"), Node("Neg", ["carried"], "next")], ["again", "next"], inputs)
    return one_node("Loop", ["", "true", "x"], TRUE, [1], body=body)


def quantised(code, shape, inputs, options):
    """One int8 operator of TFLite, whose second operand can be the first three axes."""
    levels = {1: 9, 4: {2: [0x3F80_0000]}}  # A scale of 1.0.
    tensors = [{0: shape, **levels}, {0: [1], **levels}, {0: [3], 1: 2, 2: 1}]
    graph = {0: tensors, 1: [0], 2: [1], 3: [{1: inputs, 2: [1], **options}]}
    buffers = [{}, {0: struct.pack("<3i", 0, 1, 2).decode()}]
    return flatbuffer({0: 3, 1: [{0: code, 3: code}], 2: [graph], 4: buffers}, b"TFL3")


def models():
    """Each with a word that its refusal must have."""
    too_many = chain(200_001)
    for write in FORMATS:
        yield f"nodes, {write.__name__}", write(*too_many), "200000"
    for write in armnn, caffe, caffe_text, tflite, onnx, onnx_text, tensorflow, tosa, tosa_json:
        yield f"one tensor, {write.__name__}", write(*chain(1), shape=[1025, 1024, 1024]), "tensor bytes"
        yield f"all tensors, {write.__name__}", write(*chain(1), shape=[513, 1024, 1024]), "tensor bytes"
        yield f"rank, {write.__name__}", write(*chain(1), shape=[1] * 9), "rank"
    shape = constant("shape", "q", [3], [1025, 1024, 1024])
    yield "folded constant", one_node("ConstantOfShape", ["shape"], shape), "tensor bytes"
    yield "extent", onnx([Node("Not", ["b"], "y")], ["y"], onnx_input("b", [1 << 31], "?")), "extent"
    yield "nesting", nested(33), "limit of 32"
    yield "loop trips", endless_loop(), "trips"
    weights = constant("w", "f", [1, 1, 2, 2], [1] * 4)
    yield "stride", one_node("Conv", ["x", "w"], weights, strides=[1, 32_769]), "32768"
    yield "padding", one_node("Conv", ["x", "w"], weights, pads=[0, 0, 0, 32_769]), "32768"
    yield "dilation", one_node("Conv", ["x", "w"], weights, [1, 1, 2, 40_000], dilations=[1, 32_769]), "32768"
    yield "product of strides", one_node("ConvTranspose", ["x", "w"], weights, strides=[257, 256]), "65536"
    image = [1, 2049, 4096, 1]
    yield "quantised mean", quantised(40, image, [0, 2], {}), "terms"
    yield "quantised pooling", quantised(1, image, [0], {3: 5, 4: {0: 1, 1: 1, 2: 1, 3: 4096, 4: 2049}}), "pixels"


def png(side):
    """Its data is only long enough to be believed."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + bytes(100_000)) + chunk(b"IEND")

"""Writes a graph in each model format. Unless ONNX's `parts` say otherwise, every tensor is float, of SHAPE."""

import json
import struct
from typing import NamedTuple

SHAPE = [1, 4, 4, 4]


class Node(NamedTuple):
    op: str  # As ONNX names it.
    inputs: list
    output: str
    attributes: bytes = b""


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    """A protobuf field, repeated for each integer, string or message."""
    parts = []
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        parts += (
            [varint(number << 3), varint(data)]
            if isinstance(data, int)
            else [varint(number << 3 | 2), varint(len(data)), data]
        )
    return b"".join(parts)


def attributes(**values):
    """Of an ONNX node: integers, lists of them, and graphs."""
    kinds = {int: (2, 3), list: (7, 8), bytes: (5, 6)}
    parts = []
    for name, value in values.items():
        kind, number = kinds[type(value)]
        parts.append(field(1, name) + field(20, kind) + field(number, *(value if kind == 7 else [value])))
    return field(5, *parts)


ONNX_TYPES = {"f": 1, "B": 2, "q": 7, "?": 9}


def constant(name, code, shape, values):
    data = struct.pack(f"<{len(values)}{code}", *values)
    return field(5, field(1, *shape) + field(2, ONNX_TYPES[code]) + field(8, name) + field(9, data))


def onnx_input(name, shape, code="f"):
    axes = field(1, *(field(1, extent) for extent in shape))
    return field(11, field(1, name) + field(2, field(1, field(1, ONNX_TYPES[code]) + field(2, axes))))


def onnx_graph(nodes, outputs, parts=b""):
    written = (field(1, *n.inputs) + field(2, n.output) + field(4, n.op) + n.attributes for n in nodes)
    return field(1, *written) + field(12, *(field(1, name) for name in outputs)) + parts


def onnx(nodes, outputs, parts=b"", shape=SHAPE):
    graph = onnx_graph(nodes, outputs, onnx_input("x", shape) + parts)
    return field(1, 10) + field(7, graph) + field(8, field(2, 21))


def named(key, names):
    return "".join(f'{key}: "{name}" ' for name in names)


def onnx_text(nodes, outputs, shape=SHAPE):
    written = "".join(f'node {{ {named("input", n.inputs)}output: "{n.output}" op_type: "{n.op}" }}\n' for n in nodes)
    axes = "".join(f"dim {{ dim_value: {extent} }} " for extent in shape)
    ports = f'input {{ name: "x" type {{ tensor_type {{ elem_type: 1 shape {{ {axes}}} }} }} }}\n'
    ports += "".join(f'output {{ name: "{name}" }}\n' for name in outputs)
    return f"graph {{ {written}{ports}}} opset_import {{ version: 21 }}".encode()


def tensorflow(nodes, _outputs, shape=SHAPE):
    """A GraphDef lists no outputs."""
    values = {"dtype": field(6, 1), "shape": field(7, field(2, *(field(1, extent) for extent in shape)))}
    placeholder = field(1, "x") + field(2, "Placeholder")
    placeholder += field(5, *(field(1, key) + field(2, value) for key, value in values.items()))
    return field(1, placeholder, *(field(1, n.output) + field(2, n.op) + field(3, *n.inputs) for n in nodes))


def tensorflow_text(nodes, _outputs, shape=SHAPE):
    axes = "".join(f"dim {{ size: {extent} }} " for extent in shape)
    placeholder = f'node {{ name: "x" op: "Placeholder" attr {{ key: "shape" value {{ shape {{ {axes}}} }} }} }}\n'
    written = "".join(f'node {{ name: "{n.output}" op: "{n.op}" {named("input", n.inputs)}}}\n' for n in nodes)
    return (placeholder + written).encode()


def caffe2(nodes, outputs):
    written = (field(1, *n.inputs) + field(2, n.output) + field(4, n.op) for n in nodes)
    return field(1, "net") + field(2, *written) + field(7, "x") + field(8, *outputs)


def caffe2_text(nodes, outputs):
    ops = "".join(f'op {{ {named("input", n.inputs)}output: "{n.output}" type: "{n.op}" }}\n' for n in nodes)
    return (ops + named("external_input", "x") + named("external_output", outputs)).encode()


CAFFE_TYPES = {"Add": "Eltwise", "Tanh": "TanH"}


def caffe(nodes, _outputs, shape=SHAPE):
    """The outputs are the blobs that no layer reads."""
    written = (field(2, CAFFE_TYPES[n.op]) + field(3, *n.inputs) + field(4, n.output) for n in nodes)
    return field(3, "x") + field(8, field(1, *shape)) + field(100, *written)


def caffe_text(nodes, _outputs, shape=SHAPE):
    layers = "".join(f'layer {{ type: "{CAFFE_TYPES[n.op]}" bottom: {n.inputs} top: "{n.output}" }}\n' for n in nodes)
    return f'input: "x" input_shape {{ dim: {shape} }}\n{layers}'.encode()


def flatbuffer(root, identifier):
    """A dict is a table by field number, an int has 32 bits, and lists and strings are what they are."""
    file = bytearray(bytes(4) + identifier)
    pending = [(0, root)]
    for pointer, value in pending:
        if isinstance(value, dict):
            places = {key: 4 + 4 * index for index, key in enumerate(value)}
            slots = [places.get(key, 0) for key in range(6)]
            layout = struct.pack(f"<{2 + len(slots)}H", 4 + 2 * len(slots), 4 + 4 * len(value), *slots)
            file += layout
            words = [len(layout), *value.values()]
        else:
            words = [len(value), *([] if isinstance(value, str) else value)]
        struct.pack_into("<I", file, pointer, len(file) - pointer)
        for word in words:
            if not isinstance(word, int):
                pending.append((len(file), word))
            file += struct.pack("<i", word if isinstance(word, int) else 0)
        if isinstance(value, str):
            file += value.encode() + bytes(4 - len(value) % 4)
    return bytes(file)


def tflite(nodes, outputs, shape=SHAPE):
    codes = {"Add": 0, "Tanh": 28}
    ids = {name: index for index, name in enumerate(["x", *sorted(n.output for n in nodes)])}
    operators = [{0: list(codes).index(n.op), 1: [ids[name] for name in n.inputs], 2: [ids[n.output]]} for n in nodes]
    graph = {0: [{0: shape, 3: name} for name in ids], 1: [0], 2: [ids[name] for name in outputs], 3: operators}
    return flatbuffer({0: 3, 1: [{0: code, 3: code} for code in codes.values()], 2: [graph], 4: [{}]}, b"TFL3")


def tosa(nodes, outputs, shape=SHAPE):
    codes = {"Add": 15, "Tanh": 14}
    operators = [{0: codes[n.op], 3: n.inputs, 4: [n.output]} for n in nodes]
    tensors = [{0: name, 1: shape, 2: 7} for name in ["x", *(n.output for n in nodes)]]
    block = {0: "main", 1: operators, 2: tensors, 3: ["x"], 4: outputs}
    return flatbuffer({0: {0: 1, 1: 0, 2: 0, 3: 0}, 1: [{0: "main", 1: [block]}]}, b"TOSA")


def tosa_json(nodes, outputs, shape=SHAPE):
    operators = [{"op": n.op.upper(), "inputs": n.inputs, "outputs": [n.output]} for n in nodes]
    tensors = [{"name": name, "shape": shape, "type": "FP32"} for name in ["x", *(n.output for n in nodes)]]
    block = {"name": "main", "operators": operators, "tensors": tensors, "inputs": ["x"], "outputs": outputs}
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    return json.dumps({"version": version, "regions": [{"name": "main", "blocks": [block]}]}).encode()


def armnn(nodes, outputs, shape=SHAPE):
    """A connection is a struct of two words, which two fields in a row spell."""
    ids = {name: index for index, name in enumerate(["x", *(n.output for n in nodes)])}

    def base(index, name, inputs):
        slots = [{0: slot, 1: ids[source], 5: 0} for slot, source in enumerate(inputs)]
        return {0: index, 1: name, 3: slots, 4: [{1: {0: shape, 1: 1}}]}

    tanh = {0: 1, 1: 0x3F80_0000, 2: 0x3F80_0000}  # With factors of 1.0.
    layers = [{0: 9, 1: {0: {0: base(0, "x", [])}}}]
    layers += (
        {0: {"Add": 2, "Tanh": 1}[n.op], 1: {0: base(ids[n.output], n.output, n.inputs), 1: tanh}} for n in nodes
    )
    ends = list(range(len(ids), len(ids) + len(outputs)))
    layers += ({0: 11, 1: {0: {0: base(end, name, [name])}}} for end, name in zip(ends, outputs, strict=True))
    return flatbuffer({0: layers, 1: [0], 2: ends}, bytes(4))


FORMATS = [
    armnn,
    caffe,
    caffe_text,
    tflite,
    onnx,
    onnx_text,
    tensorflow,
    tensorflow_text,
    tosa,
    tosa_json,
    caffe2,
    caffe2_text,
]

"""Writes the transposed convolutions of deconv_layers.inc as models of one operator."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from ai_edge_litert.schema_py_generated import Padding

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples"))
from tflite_writer import Levels, Subgraph, model_file

TYPES = {"f32": np.float32, "qu8": np.uint8, "int8": np.int8}


@dataclass(frozen=True)
class Layer:
    name: str
    height: int
    width: int
    taps: int
    stride: int
    padding: int
    adjustment: int
    inputs: int
    outputs: int

    @property
    def crop(self) -> int:
        """TFLite states only SAME or VALID, and so crops at the end what the list crops at the start."""
        return self.padding - self.adjustment

    @property
    def input_shape(self) -> list[int]:
        return [1, self.height, self.width, self.inputs]

    @property
    def output_shape(self) -> list[int]:
        extents = [(size - 1) * self.stride + self.taps - self.crop for size in (self.height, self.width)]
        return [1, *extents, self.outputs]

    def weights(self) -> np.ndarray:
        """Seeded, from -1 to 1, as output channel x height x width x input channel."""
        shape = (self.outputs, self.taps, self.taps, self.inputs)
        return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def listed_layers() -> list[Layer]:
    """Each shape once."""
    lines = (Path(__file__).parent.parent / "deconv_layers.inc").read_text().splitlines()
    rows = [json.loads(f"[{line.strip('{},')}]") for line in lines if line.startswith("{")]
    return [Layer(*row) for index, row in enumerate(rows) if row[1:] not in [other[1:] for other in rows[:index]]]


def write_tflite(layer: Layer, kind: str, path: Path) -> None:
    zero_point = 127 if kind == "qu8" else 0

    def levels(scale: float, channels: int = 1) -> Levels:
        return None if kind == "f32" else ([scale] * channels, zero_point)

    values = layer.weights() if kind == "f32" else (np.rint(layer.weights() * 127) + zero_point).astype(TYPES[kind])
    # A sum of n products of such values has a deviation of sqrt(n) / 3. The output spans four of those each way.
    deviation = layer.inputs**0.5 * layer.taps / layer.stride / 3
    graph = Subgraph()
    shape = graph.constant(np.array(layer.output_shape, np.int32), name="output_shape")
    weights = graph.constant(values, levels(1 / 127, layer.outputs if kind == "int8" else 1), name="weights")
    graph.inputs = [graph.tensor(layer.input_shape, TYPES[kind], levels(1 / 127), name="input")]
    graph.outputs = [graph.tensor(layer.output_shape, TYPES[kind], levels(4 * deviation / 127), name="output")]
    window = {
        "padding": Padding.SAME if layer.crop else Padding.VALID,
        "strideW": layer.stride,
        "strideH": layer.stride,
    }
    graph.operator("TRANSPOSE_CONV", [shape, weights, *graph.inputs], graph.outputs, "TransposeConv", **window)
    path.write_bytes(model_file(graph, versions={"TRANSPOSE_CONV": 2 if kind == "int8" else 1}))


def write_onnx(layer: Layer, path: Path) -> None:
    """The float layer with channels first, which is how ONNX Runtime and ncnn take it."""

    def image(name: str, shape: list[int]) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, shape[3], *shape[1:3]])

    before, after = layer.crop // 2, layer.crop - layer.crop // 2
    node = onnx.helper.make_node(
        "ConvTranspose", ["input", "weights"], ["output"], strides=[layer.stride] * 2,
        kernel_shape=[layer.taps] * 2, pads=[before, before, after, after],
    )  # fmt: skip
    weights = onnx.numpy_helper.from_array(np.moveaxis(layer.weights(), 3, 0).copy(), "weights")
    ends = [image("input", layer.input_shape)], [image("output", layer.output_shape)]
    graph = onnx.helper.make_graph([node], layer.name, *ends, [weights])
    onnx.save(onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)]), path)


def write_ncnn(layer: Layer, path: Path) -> None:
    """`path` gets the net, and its .bin beside it the weights. The numbers are ncnn's parameter ids."""
    weights = np.moveaxis(layer.weights(), 3, 1)
    before, after = layer.crop // 2, layer.crop - layer.crop // 2
    parameters = f"0={layer.outputs} 1={layer.taps} 3={layer.stride} 4={before} 15={after} 16={after} 6={weights.size}"
    path.write_text(f"7767517\n2 2\nInput in 0 1 input\nDeconvolution up 1 1 input output {parameters}\n")
    path.with_suffix(".bin").write_bytes(bytes(4) + weights.tobytes())

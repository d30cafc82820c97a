#!/usr/bin/env python3
"""Times Caffe nets against their ONNX twins, and against OpenCV's DNN module, in alternating rounds on one thread.

    benchmarks/caffe/compare.py build/lapwing

Needs: pip install numpy onnx 'opencv-python-headless<5'

The nets are written here, with random weights and unfolded batch normalisation. All three must give the same logits.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
SHAPE = (1, 3, 224, 224)
RUNS = 15


class Image(NamedTuple):
    name: str
    channels: int


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, data: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(data)) + data


class Net:
    """Writes each layer in both formats."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.text = [f'input: "data" input_dim: {list(SHAPE)}']
        self.caffemodel = b""
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def uniform(self, low: float, high: float, *shape: int) -> Floats:
        return self.random.uniform(low, high, shape).astype(np.float32)

    def layer(self, kind: str, bottoms: list[str], top: str, settings: str = "", *blobs: Floats) -> None:
        name = f"layer{len(self.text)}"
        self.text.append(f'layer {{ name: "{name}" type: "{kind}" bottom: {bottoms} top: "{top}" {settings} }}')
        stored = (field(7, field(1, b"".join(map(varint, blob.shape)))) + field(5, blob.tobytes()) for blob in blobs)
        self.caffemodel += field(
            100, field(1, name.encode()) + field(2, kind.encode()) + b"".join(field(7, blob) for blob in stored)
        )

    def node(self, kind: str, inputs: list[str], *constants: Floats, **attributes: int | list[int]) -> str:
        names = [f"w{len(self.constants) + index}" for index in range(len(constants))]
        self.constants += map(numpy_helper.from_array, constants, names)
        name = f"y{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs + names, [name], None, None, None, None, **attributes))
        return name

    def conv(
        self, x: Image, channels: int, taps: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
    ) -> Image:
        bound = (3 / (taps * taps * x.channels // groups)) ** 0.5
        weights = self.uniform(-bound, bound, channels, x.channels // groups, taps, taps)
        gain, variance = self.uniform(0.8, 1.5, 2, channels)
        bias, mean = self.uniform(-0.1, 0.1, 2, channels)
        y = self.node("Conv", [x.name], weights, strides=[stride] * 2, pads=[taps // 2] * 4, group=groups)
        y = self.node("BatchNormalization", [y], gain, bias, mean, variance)
        y = self.node("Relu", [y]) if relu else y
        window = f"kernel_size: {taps} stride: {stride} pad: {taps // 2} group: {groups}"
        settings = f"convolution_param {{ num_output: {channels} {window} bias_term: false }}"
        self.layer("Convolution", [x.name], y, settings, weights)
        self.layer("BatchNorm", [y], y, "", mean, variance, np.ones(1, np.float32))
        self.layer("Scale", [y], y, "scale_param { bias_term: true }", gain, bias)
        if relu:
            self.layer("ReLU", [y], y)
        return Image(y, channels)

    def add(self, first: Image, second: Image) -> Image:
        y = self.node("Add", [first.name, second.name])
        self.layer("Eltwise", [first.name, second.name], y)
        return Image(y, first.channels)

    def save(self, x: Image, folder: Path) -> None:
        """With a classifier at its end."""
        weights, bias = self.uniform(-0.05, 0.05, 1000, x.channels), self.uniform(-1, 1, 1000)
        pooled = self.node("GlobalAveragePool", [x.name])
        y = self.node("Gemm", [self.node("Flatten", [pooled])], weights, bias, transB=1)
        self.layer("Pooling", [x.name], pooled, "pooling_param { pool: AVE global_pooling: true }")
        self.layer("InnerProduct", [pooled], y, "inner_product_param { num_output: 1000 }", weights, bias)
        ends = [[helper.make_tensor_value_info(*end)] for end in [("data", 1, SHAPE), (y, 1, (1, 1000))]]
        graph = helper.make_graph(self.nodes, "net", ends[0], ends[1], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        (folder / "net.onnx").write_bytes(model.SerializeToString())
        (folder / "net.prototxt").write_text("\n".join(self.text))
        (folder / "net.caffemodel").write_bytes(self.caffemodel)


def mobilenet_v1(net: Net) -> Image:
    x = net.conv(Image("data", 3), 32, 3, 2)
    stages = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
    for channels, stride in stages:
        x = net.conv(net.conv(x, x.channels, 3, stride, x.channels), channels)
    return x


def mobilenet_v2(net: Net) -> Image:
    x = net.conv(Image("data", 3), 32, 3, 2)
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for channels, count, stride in stages:
        for index in range(count):
            y = x if channels == 16 else net.conv(x, 6 * x.channels)
            y = net.conv(net.conv(y, y.channels, 3, 1 if index else stride, y.channels), channels, relu=False)
            x = net.add(x, y) if index else y
    return net.conv(x, 1280)


def race(build: Callable[[Net], Image], folder: Path, program: Path, rounds: int) -> None:
    def lapwing(*arguments: str) -> bytes:
        return subprocess.run([program, *arguments, "-i", "x.npy"], cwd=folder, check=True, capture_output=True).stdout

    net = Net()
    net.save(build(net), folder)
    image = net.uniform(-1, 1, *SHAPE)
    np.save(folder / "x.npy", image)
    peer = cv2.dnn.readNetFromCaffe(str(folder / "net.prototxt"), str(folder / "net.caffemodel"))

    def opencv_seconds() -> float:
        start = time.perf_counter()
        peer.setInput(image)
        peer.forward()
        return time.perf_counter() - start

    models = {"Caffe": ["net.prototxt", "--weights", "net.caffemodel"], "ONNX": ["net.onnx"]}
    peer.setInput(image)
    for model in models.values():
        lapwing("run", *model, "--output", "y.npy")
        np.testing.assert_allclose(np.load(folder / "y.npy"), peer.forward(), atol=1e-4)
    times: dict[str, list[float]] = {"Caffe": [], "ONNX": [], "OpenCV": []}
    for _ in range(rounds):
        for name, model in models.items():
            report = json.loads(lapwing("bench", *model, "--iterations", str(RUNS), "--json", "-"))
            times[name].append(report["timing"]["median_ns"] / 1e9)
        times["OpenCV"].append(statistics.median(opencv_seconds() for _ in range(RUNS)))
    medians = ", ".join(f"{name} {1e3 * statistics.median(values):.2f} ms" for name, values in times.items())
    twin, lead = (np.median(np.divide(times[a], times[b])) for a, b in [("Caffe", "ONNX"), ("OpenCV", "Caffe")])
    print(f"{build.__name__}: Caffe / ONNX = {twin:.3f}, OpenCV / Caffe = {lead:.2f}; {medians}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        for build in (mobilenet_v1, mobilenet_v2):
            race(build, Path(folder), args.program.resolve(), args.rounds)


if __name__ == "__main__":
    main()

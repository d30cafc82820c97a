#!/usr/bin/env python3
"""Times Caffe2 nets in NCHW against their NHWC twins, in alternating rounds on one thread.

    benchmarks/layout/compare.py build/lapwing [--caffe2 PYTHON]

The nets are written here, as text with random weights. PYTHON is an interpreter that has Caffe2, such as one with
torch==1.10.0; with it, Caffe2 is timed on the same files in the same rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Argument = int | float | str | list[int]

CAFFE2_TIMER = """
import sys, timeit, numpy
from caffe2.proto import caffe2_pb2
from caffe2.python import workspace
from google.protobuf import text_format
predict, init = (text_format.Parse(open(path).read(), caffe2_pb2.NetDef()) for path in sys.argv[1:3])
workspace.RunNetOnce(init)
workspace.FeedBlob("data", numpy.random.rand(*map(int, sys.argv[3].split(","))).astype("float32"))
workspace.CreateNet(predict)
print(1e9 * numpy.median(timeit.repeat(lambda: workspace.RunNet("net"), number=1, repeat=6)[1:]))
"""


@dataclass
class Image:
    name: str
    channels: int


class Net:
    def __init__(self, order: str) -> None:
        self.order = order
        self.init: list[str] = []
        self.predict: list[str] = []

    def shape(self, first: int, channels: int, side: int) -> list[int]:
        return [first, channels, side, side] if self.order == "NCHW" else [first, side, side, channels]

    def op(self, kind: str, *inputs: str, **arguments: Argument) -> str:
        net = self.predict if inputs else self.init
        name = f"{'y' if inputs else 'w'}{len(net)}"
        fields = [f'input: "{blob}"' for blob in inputs] + [f'output: "{name}"', f'type: "{kind}"']
        if kind == "Concat":
            fields.append(f'output: "{name}_sizes"')
        for key, value in arguments.items():
            field = {int: "i", float: "f", str: "s", list: "ints"}[type(value)]
            fields.append(f'arg {{ name: "{key}" {field}: {json.dumps(value)} }}')
        net.append(f"op {{ {' '.join(fields)} }}")
        return name

    def conv(self, x: Image, channels: int, kernel: int = 1, stride: int = 1, group: int = 1) -> Image:
        """With batch normalisation."""
        weights = self.op("XavierFill", shape=self.shape(channels, x.channels // group, kernel))
        y = self.op(
            "Conv", x.name, weights, kernel=kernel, stride=stride, pad=kernel // 2, group=group, order=self.order
        )
        moments = [self.op("UniformFill", shape=[channels], min=0.5, max=1.5) for _ in range(4)]
        return Image(self.op("SpatialBN", y, *moments, is_test=1, order=self.order), channels)

    def apply(self, kind: str, x: Image, *others: Image, **arguments: Argument) -> Image:
        return Image(self.op(kind, x.name, *(other.name for other in others), **arguments), x.channels)

    def classify(self, x: Image) -> None:
        pooled = self.op("AveragePool", x.name, global_pooling=1, order=self.order)
        weights = self.op("XavierFill", shape=[1000, x.channels])
        self.op("Softmax", self.op("FC", pooled, weights, self.op("ConstantFill", shape=[1000])))


def mobilenet_v2(net: Net) -> None:
    def relu6(x: Image) -> Image:
        return net.apply("Clip", x, min=0.0, max=6.0)

    x = relu6(net.conv(Image("data", 3), 32, 3, 2))
    for channels, count, stride in [
        (16, 1, 1),
        (24, 2, 2),
        (32, 3, 2),
        (64, 4, 2),
        (96, 3, 1),
        (160, 3, 2),
        (320, 1, 1),
    ]:
        for index in range(count):
            y = x if channels == 16 else relu6(net.conv(x, 6 * x.channels))
            y = net.conv(relu6(net.conv(y, y.channels, 3, 1 if index else stride, y.channels)), channels)
            x = net.apply("Sum", x, y) if index else y
    net.classify(relu6(net.conv(x, 1280)))


def shufflenet(net: Net) -> None:
    halve: dict[str, Argument] = {"kernel": 3, "stride": 2, "pad": 1, "order": net.order}
    x = net.apply("MaxPool", net.apply("Relu", net.conv(Image("data", 3), 24, 3, 2)), **halve)
    for channels, count in [(272, 4), (544, 8), (1088, 4)]:
        for index in range(count):
            y = net.apply("Relu", net.conv(x, channels // 4, group=1 if x.channels == 24 else 4))
            y = net.apply("ChannelShuffle", y, group=4, order=net.order)
            y = net.conv(y, y.channels, 3, 1 if index else 2, y.channels)
            if index:
                x = net.apply("Sum", x, net.conv(y, channels, group=4))
            else:
                fresh = net.conv(y, channels - x.channels, group=4)
                x = net.apply("Concat", fresh, net.apply("AveragePool", x, **halve), order=net.order)
            x = net.apply("Relu", Image(x.name, channels))
    net.classify(x)


def output_of(command: list[str]) -> str:
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return subprocess.run(command, check=True, capture_output=True, text=True, env=one_thread).stdout


def race(build: Callable[[Net], None], folder: Path, program: str, caffe2: str | None, rounds: int) -> None:
    times: dict[str, list[float]] = {}
    for _ in range(rounds):
        for order in ("NCHW", "NHWC"):
            net = Net(order)
            build(net)
            predict, init = folder / "predict.pbtxt", folder / "init.pbtxt"
            predict.write_text("\n".join(['name: "net"', *net.predict]))
            init.write_text("\n".join(net.init))
            shape = ",".join(map(str, net.shape(1, 3, 224)))
            flags = ["--init-net", str(init), "--shape", f"data={shape}", "--iterations", "50", "--json", "-"]
            report = json.loads(output_of([program, "bench", str(predict), *flags]))
            times.setdefault(order, []).append(report["timing"]["median_ns"])
            if caffe2:
                nanoseconds = float(output_of([caffe2, "-c", CAFFE2_TIMER, str(predict), str(init), shape]))
                times.setdefault(f"Caffe2 {order}", []).append(nanoseconds)
    ratio = statistics.median(first / second for first, second in zip(times["NCHW"], times["NHWC"], strict=True))
    medians = ", ".join(f"{name} {statistics.median(values) / 1e6:.2f} ms" for name, values in times.items())
    print(f"{build.__name__}: NCHW / NHWC = {ratio:.3f}; {medians}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--caffe2", metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for build in (mobilenet_v2, shufflenet):
            race(build, Path(folder), args.program, args.caffe2, args.rounds)


if __name__ == "__main__":
    main()

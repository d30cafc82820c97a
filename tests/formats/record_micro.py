#!/usr/bin/env python3
"""Runs streams through small models on TFLite Micro, and records them in micro.bin, for the host and for boards.

Needs: pip install numpy ai-edge-litert tflite-micro

Each record is four blobs, each after its length in 4 bytes: a name, the model, all inputs of each run in turn, and all
outputs of each run in turn.
"""

import struct
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_micro.python.tflite_micro import runtime

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/keywords"))
from front_end import gains
from tflite_writer import Array, Levels, Subgraph, model_file

KEYWORDS = Path(__file__).resolve().parents[2] / "examples/keywords/data"
rng = np.random.default_rng(0)
Case = tuple[str, bytes, list[Array]]  # Each input has a first axis of runs.
I8, I16, I32, U32, F32 = np.int8, np.int16, np.int32, np.uint32, np.float32


def noise(dtype: Any, *shape: int) -> Array:
    """Over the type's whole range, or from -1 to 1."""
    if dtype == F32:
        return rng.uniform(-1, 1, shape).astype(F32)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def fading(dtype: Any, *shape: int) -> Array:
    """Of every magnitude."""
    return noise(dtype, *shape) >> rng.integers(8 * np.dtype(dtype).itemsize, size=shape).astype(dtype)


class Graph(Subgraph):
    def __init__(self, *streams: Array, levels: Levels = None) -> None:
        super().__init__()
        self.streams = list(streams)
        for stream in streams:
            self.inputs.append(self.tensor(stream.shape[1:], stream.dtype, levels, name=f"x{len(self.inputs)}"))

    def add(self, name: str, inputs: list[int], output: tuple[Any, ...], options: str = "", **fields: Any) -> int:
        result = self.tensor(*output, name=f"t{len(self.tensors)}")
        self.operator(name, inputs, [result], options, **fields)
        return result

    def giving(self, *outputs: int) -> "Graph":
        self.outputs = list(outputs)
        return self

    def case(self, name: str, *callees: Subgraph) -> Case:
        return name, model_file(self, *callees), self.streams


def signal(name: str, streams: list[Array], outputs: list[Any], constants: Any = (), **options: Any) -> Case:
    graph = Graph(*streams)
    graph.outputs = [graph.tensor(*output) for output in outputs]
    operands = graph.inputs + [graph.constant(constant) for constant in constants]
    graph.operator(f"Signal{name}", operands, graph.outputs.copy(), custom=flexbuffers.Dumps(options))
    if outputs[-1][1] == np.bool_:  # Frames that are not due are left unwritten there.
        frames, due = graph.outputs
        graph.outputs[0] = graph.add(
            "SELECT_V2", [due, frames, graph.constant(np.zeros(outputs[0][0], I16))], outputs[0]
        )
    return graph.case(f"Signal{name} {options}")


def framing() -> Iterator[Case]:
    due = ((), np.bool_)
    for length in (0, 3, 11):
        yield signal("Delay", [noise(I16, 5, 2, 4)], [((2, 4), I16)], delay_length=length)
    for size, step, frames, prefill in ((7, 3, 2, True), (7, 3, 1, False), (8, 2, 2, False), (2, 3, 2, False)):
        options = {"frame_size": size, "frame_step": step, "prefill": prefill}
        yield signal("Framer", [noise(I16, 6, 2, frames * step)], [((2, frames, size), I16), due], **options)
    for left, right, step in ((2, 1, 1), (1, 2, 3), (0, 0, 1)):
        options = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
        yield signal("Stacker", [noise(I16, 10, 3)], [((3 * (left + right + 1),), I16), due], num_channels=3, **options)
    for dtype, kind in ((I16, schema.TensorType.INT16), (F32, schema.TensorType.FLOAT32)):
        yield signal("OverlapAdd", [noise(dtype, 4, 2, 3, 7)], [((2, 6), dtype)], T=kind, frame_step=2)
    yield signal("Window", [noise(I16, 2, 3, 9)], [((3, 9), I16)], [noise(I16, 9)], shift=13)


def transforms() -> Iterator[Case]:
    for dtype, lengths in ((I16, (4, 64, 360, 50)), (I32, (240,)), (F32, (240,))):
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        for length in lengths:
            # Sums of int32 that overflow have no defined result.
            samples, bins = (noise(dtype, 1, 2, size) for size in (length - 1, length + 2))
            samples, bins = (samples // 2, bins // 4) if dtype == I32 else (samples, bins)
            yield signal("Rfft", [samples], [((2, length + 2), dtype)], T=kind, fft_length=length)
            yield signal("Irfft", [bins], [((2, length), dtype)], T=kind, fft_length=length)


def features() -> Iterator[Case]:
    frames = noise(I16, 20, 6) >> np.arange(20, dtype=I16)[:, None] % 16
    frames[16], frames[17, 2], frames[18, 5], frames[19] = 0, -32768, -32768, [9, -32768, -7, 3, -2, 1]
    yield signal("FftAutoScale", [frames], [((6,), I16), ((), I32)])
    yield signal(
        "Energy", [np.vstack([noise(I16, 2, 18), np.full(18, -32768, I16)])], [((9,), U32)], start_index=0, end_index=9
    )
    tables = [noise(I16, 12), noise(I16, 12), *np.array([[1, 2, 5, 5], [0, 2, 6, 7], [2, 4, 0, 5]], I16)]
    yield signal("FilterBank", [noise(U32, 3, 10)], [((3,), np.uint64)], tables, num_channels=3)
    squares = fading(np.uint64, 3, 64)
    squares[0, :9] = [0, 1, 2, 3, 6, 7, 2**32 - 1, 2**32, 2**64 - 1]
    yield signal("FilterBankSquareRoot", [squares, np.array([0, 1, 9], I32)], [((64,), U32)])
    for clamping in (False, True):
        options = {"smoothing": 4090, "one_minus_smoothing": 12294, "min_signal_remaining": 819, "clamping": clamping}
        options |= {"alternate_smoothing": 983, "alternate_one_minus_smoothing": 15401, "num_channels": 9}
        options |= {"smoothing_bits": 10, "spectral_subtraction_bits": 14}
        yield signal("FilterBankSpectralSubtraction", [fading(U32, 8, 9)], [((9,), U32)] * 2, **options)
    for table in (gains(), noise(I16, 125) // 4):
        yield signal("PCAN", [fading(U32, 2, 96), fading(U32, 2, 96)], [((96,), U32)], [table], snr_shift=6)
    every_interval = (np.arange(128, dtype=U32) + 128 << 12) + fading(U32, 128) % 4096
    for bits, scale in ((0, 1600), (3, 64)):
        stream = np.stack([fading(U32, 128), every_interval])
        yield signal("FilterBankLog", [stream], [((128,), I16)], input_correction_bits=bits, output_scale=scale)
    samples = np.frombuffer((KEYWORDS / "yes.wav").read_bytes()[44:], I16)
    windows = np.lib.stride_tricks.sliding_window_view(samples, 480)[::1600]
    yield "front end", (KEYWORDS / "front_end.tflite").read_bytes(), [windows]


def wide_levels() -> Iterator[Case]:
    graph, shape = Graph(noise(I16, 2, 1, 5, 4, 3), levels=(2e-4, 0)), (1, 5, 4, 3)
    window = {"strideH": 2, "strideW": 1, "filterHeight": 3, "filterWidth": 2}
    yield graph.giving(
        graph.add("LEAKY_RELU", [0], (shape, I16, (1.3e-4, 0)), "LeakyRelu", alpha=0.3),
        graph.add("RELU", [0], (shape, I16, (1.5e-4, 0))),
        graph.add("LOGISTIC", [0], (shape, I16, (2**-15, 0))),
        graph.add("TANH", [0], (shape, I16, (2**-15, 0))),
        graph.add("AVERAGE_POOL_2D", [0], ((1, 3, 4, 3), I16, (2e-4, 0)), "Pool2D", **window),
        graph.add("MAX_POOL_2D", [0], ((1, 3, 4, 3), I16, (2e-4, 0)), "Pool2D", fusedActivationFunction=3, **window),
        graph.add("QUANTIZE", [0], (shape, I8, (0.04, 5))),
        graph.add("QUANTIZE", [0], (shape, I16, (3e-4, 0))),
        graph.add("QUANTIZE", [0], (shape, I32, (1e-5, 0))),
        graph.add("DEQUANTIZE", [0], (shape, F32)),
    ).case("int16")
    for dtype, step, zero in ((I16, 2e-4, 0), (I8, 0.03, -9)):
        graph = Graph(noise(I8, 6, 2, 5), levels=(0.01, 7))
        operands = [0, graph.constant(noise(I8, 12, 5), (0.01, 0))]
        operands += [graph.constant(noise(dtype, 12, 4), (0.5 / np.iinfo(dtype).max, 0))]
        operands += [graph.constant(noise(I8, 6).astype(I32), (step * 0.5 / np.iinfo(dtype).max, 0))]
        operands += [graph.tensor((2, 48), dtype, (step, zero))]
        graph.tensors[-1].isVariable = True
        yield graph.giving(graph.add("SVDF", operands, ((2, 6), I8, (0.03, -3)), "SVDF", rank=2)).case("SVDF")


def weights() -> Iterator[Case]:
    def nibbles(graph: Graph, shape: tuple[int, ...], axis: int, scales: int) -> list[int]:
        """With their bias."""
        steps = rng.uniform(0.01, 0.02, scales)
        index = graph.constant(noise(np.uint8, (int(np.prod(shape)) + 1) // 2), (steps, 0), axis)
        graph.tensors[index].shape, graph.tensors[index].type = list(shape), schema.TensorType.INT4
        return [index, graph.constant(noise(I8, shape[axis]).astype(I32), (steps * 0.05, 0))]

    moves = {"strideH": 1, "strideW": 1}
    graph = Graph(noise(I8, 2, 1, 3, 3, 31), levels=(0.05, 3))
    x = graph.add(
        "CONV_2D", [0, *nibbles(graph, (40, 3, 3, 31), 0, 40)], ((1, 3, 3, 40), I8, (0.5, 0)), "Conv2D", **moves
    )
    depthwise = [0, *nibbles(graph, (1, 3, 3, 31), 3, 31)]
    y = graph.add(
        "DEPTHWISE_CONV_2D", depthwise, ((1, 3, 3, 31), I8, (0.1, 0)), "DepthwiseConv2D", depthMultiplier=1, **moves
    )
    z = graph.add("FULLY_CONNECTED", [0, *nibbles(graph, (50, 279), 0, 1)], ((1, 50), I8, (0.5, -2)), "FullyConnected")
    yield graph.giving(x, y, z).case("4 bits")

    graph = Graph(noise(I8, 3, 1, 4, 4, 3), noise(I8, 3, 5, 2, 2, 3), levels=(0.05, 0))
    operands = [0, 1, graph.constant(noise(I8, 5).astype(I32), (0.0025, 0))]
    yield graph.giving(graph.add("CONV_2D", operands, ((1, 4, 4, 5), I8, (0.9, 1)), "Conv2D", **moves)).case(
        "late weights"
    )

    graph = Graph(np.array([[1, 4, 6, 2]] * 2, I32), noise(F32, 2, 1, 2, 3, 2))
    operands = [0, graph.constant(noise(F32, 2, 3, 3, 2)), 1]
    result = graph.add("TRANSPOSE_CONV", operands, ((1, 4, 6, 2), F32), "TransposeConv", strideH=2, strideW=2)
    yield graph.giving(result, graph.add("ZEROS_LIKE", [1], ((1, 2, 3, 2), F32))).case("fixed shape")


def control() -> Iterator[Case]:
    count, vector, flag = ((1,), I32), ((3,), F32), ((1,), np.bool_)

    def part(*ports: tuple[tuple[int, ...], Any]) -> Graph:
        return Graph(*(np.zeros((1, *shape), dtype) for shape, dtype in ports))

    def plus(graph: Graph, x: int, y: int, like: Any) -> int:
        return graph.add("ADD", [x, y], like, "Add")

    def number(graph: Graph, value: int) -> int:
        return graph.constant(np.array([value], I32))

    def variable(graph: Graph) -> int:
        return graph.add("VAR_HANDLE", [], ((), "RESOURCE"), "VarHandle", sharedName="total")

    # While n > 0: (n, a, b) becomes (n - 1, b, f(a)), where f is one of two branches, by whether n > 2.
    condition = part(count, vector, vector)
    condition.giving(condition.add("GREATER", [0, number(condition, 0)], flag))
    body = part(count, vector, vector)
    choice = [body.add("GREATER", [0, number(body, 2)], flag), 1]
    turned = body.add("IF", choice, vector, "If", thenSubgraphIndex=3, elseSubgraphIndex=4)
    body.giving(plus(body, 0, number(body, -1), count), body.add("NEG", [2], vector), turned)
    mixes = part(vector)
    mixes.giving(
        mixes.add(
            "FULLY_CONNECTED", [0, mixes.constant(noise(F32, 3, 3)), -1], vector, "FullyConnected", keepNumDims=True
        )
    )
    totals = part(vector)
    handle = variable(totals)
    total = plus(totals, totals.add("READ_VARIABLE", [handle], vector), 0, vector)
    totals.operator("ASSIGN_VARIABLE", [handle, total], [])
    totals.giving(totals.add("TANH", [total], vector))
    start = part()
    start.operator("ASSIGN_VARIABLE", [variable(start), start.constant(noise(F32, 3))], [])

    graph = Graph(np.array([[0], [1], [5], [4]], I32), noise(F32, 4, 3), noise(F32, 4, 3))
    graph.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=5)
    results = [graph.tensor(*port, name=f"loop{index}") for index, port in enumerate((count, vector, vector))]
    graph.operator("WHILE", [0, 1, 2], results, "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    graph.giving(*results, graph.add("READ_VARIABLE", [variable(graph)], vector))
    yield graph.case("a branch with state in a loop", condition, body, mixes, totals, start)

    condition = part(count, vector)
    condition.giving(condition.add("LESS", [0, number(condition, 100)], flag))
    body = part(count, vector)
    body.giving(plus(body, 0, number(body, 1), count), body.add("SIN", [1], vector))
    graph = Graph(noise(F32, 2, 3))
    results = [graph.tensor(*count, name="trips"), graph.tensor(*vector, name="y")]
    graph.operator("WHILE", [number(graph, 0), 0], results, "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    yield graph.giving(*results).case("a long loop", condition, body)


def blobs() -> Iterator[bytes]:
    for name, file, streams in chain(framing(), transforms(), features(), wide_levels(), weights(), control()):
        interpreter = runtime.Interpreter.from_bytes(file, arena_size=1 << 20)
        ports = schema.Model.GetRootAs(file).Subgraphs(0).OutputsLength()
        inputs = outputs = b""
        for run in zip(*streams, strict=True):
            for port, values in enumerate(run):
                interpreter.set_input(np.array(values), port)
                inputs += values.tobytes()
            interpreter.invoke()
            outputs += b"".join(interpreter.get_output(port).tobytes() for port in range(ports))
        yield from (name.encode(), file, inputs, outputs)


if __name__ == "__main__":
    Path(__file__).with_name("micro.bin").write_bytes(b"".join(struct.pack("<I", len(blob)) + blob for blob in blobs()))

"""An audio front end of TFLite Micro's Signal operators: 30 ms of sound at 16 kHz in, 40 int8 features out."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tflite_writer import Array, Subgraph, model_file

RATE, WINDOW, HOP, TRANSFORM, BANDS = 16000, 480, 320, 512, 40
WEIGHT_BITS, NOISE_BITS, SHARE_BITS, GAIN_BITS = 12, 10, 14, 21
LOST_BITS = 3  # What the transform's division by its length takes, less what the weights' square roots give.


def mel_bands() -> tuple[range, list[Array]]:
    """The bins from 125 to 7500 Hz, and the filter bank's tables for them."""
    mels = np.log1p(np.arange(TRANSFORM // 2 + 1) * RATE / TRANSFORM / 700)
    edges = np.linspace(np.log1p(125 / 700), np.log1p(7500 / 700), BANDS + 2)
    starts = np.searchsorted(mels, edges, side="right")
    bins = range(starts[0], starts[-1])
    rising = np.round((mels[bins] - edges[0]) / (edges[1] - edges[0]) % 1 * (1 << WEIGHT_BITS))
    tables = [(1 << WEIGHT_BITS) - rising, rising, starts[:-1], starts[:-1] - starts[0], np.diff(starts)]
    return bins, [table.astype(np.int16) for table in tables]


def gains() -> Array:
    """(80 + noise) to the power of -0.95, as a parabola through three points for each power of two."""

    def gain(noise: int) -> int:
        return min(round((1 << GAIN_BITS) * math.pow(80 + noise / (1 << NOISE_BITS - LOST_BITS), -0.95)), 32767)

    table = [gain(0), gain(1)]
    for bits in range(1, 32):
        first, middle, last = gain(1 << bits), gain(3 << bits - 1), gain(2 << bits)
        slope = 4 * (middle - first) - (last - first)
        table += [first, slope, last - first - slope, 0]
    return np.array(table[:-1], np.int16)


def front_end() -> bytes:
    graph = Subgraph()

    def signal(name: str, inputs: list[int], *outputs: tuple[list[int], Any], **options: int) -> list[int]:
        results = [graph.tensor(*output, name=f"{name}_{index}") for index, output in enumerate(outputs)]
        graph.operator(f"Signal{name}", inputs, results, custom=flexbuffers.Dumps(options))
        return results

    def builtin(name: str, x: int, dtype: Any, *operands: int) -> int:
        result: int = graph.tensor([BANDS], dtype, name=name.lower())
        graph.operator(name, [x, *(graph.constant(np.array(operand, dtype)) for operand in operands)], [result])
        return result

    bins, tables = mel_bands()
    hann = np.round((1 << WEIGHT_BITS) * np.sin(np.pi * (np.arange(WINDOW) + 0.5) / WINDOW) ** 2).astype(np.int16)
    frame, bands, whole = ([WINDOW], np.int16), ([BANDS], np.uint32), 1 << SHARE_BITS

    graph.inputs = [graph.tensor(*frame, name="samples")]
    (x,) = signal("Window", [*graph.inputs, graph.constant(hann)], frame, shift=WEIGHT_BITS)
    x, shift = signal("FftAutoScale", [x], frame, ([], np.int32))
    (x,) = signal("Rfft", [x], ([TRANSFORM + 2], np.int16), T=graph.tensors[x].type, fft_length=TRANSFORM)
    (x,) = signal("Energy", [x], ([TRANSFORM // 2 + 1], np.uint32), start_index=bins.start, end_index=bins.stop)
    (x,) = signal("FilterBank", [x, *map(graph.constant, tables)], ([BANDS], np.uint64), num_channels=BANDS)
    (x,) = signal("FilterBankSquareRoot", [x, shift], bands)
    shares = {"smoothing": whole // 40, "alternate_smoothing": whole // 16, "min_signal_remaining": whole // 20}
    shares |= {"one_minus_smoothing": whole - whole // 40, "alternate_one_minus_smoothing": whole - whole // 16}
    bits = {"smoothing_bits": NOISE_BITS, "spectral_subtraction_bits": SHARE_BITS}
    x, noise = signal(
        "FilterBankSpectralSubtraction", [x], bands, bands, num_channels=BANDS, clamping=False, **shares, **bits
    )
    (x,) = signal("PCAN", [x, noise, graph.constant(gains())], bands, snr_shift=GAIN_BITS - LOST_BITS - 12)
    (x,) = signal("FilterBankLog", [x], ([BANDS], np.int16), input_correction_bits=LOST_BITS, output_scale=24)
    x = builtin("MINIMUM", builtin("CAST", x, np.int32), np.int32, 255)
    graph.outputs = [builtin("CAST", builtin("ADD", x, np.int32, -128), np.int8)]
    graph.tensors[graph.outputs[0]].name = "features"
    return bytes(model_file(graph))

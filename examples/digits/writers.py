"""The trained network as a .tflite file, and as a C++ header for the typed example."""

import sys
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from network import Array
from quantize import Tensor

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tflite_writer import Subgraph, model_file


def tflite_model(tensors: dict[str, Tensor]) -> bytes:
    graph = Subgraph("main")
    index = {}
    for name, tensor in tensors.items():
        levels = None if tensor.scales is None else (tensor.scales, tensor.zero_point)
        if name.endswith(("_weights", "_bias")):
            index[name] = graph.constant(tensor.values, levels, tensor.axis, name)
        else:
            index[name] = graph.tensor(tensor.values.shape, tensor.values.dtype, levels, name=name)

    relu = {"fusedActivationFunction": schema.ActivationFunctionType.RELU, "padding": schema.Padding.SAME}
    ones, twos = {"strideW": 1, "strideH": 1}, {"strideW": 2, "strideH": 2}
    nodes: list[tuple[str, str, str, dict[str, Any]]] = [
        ("conv", "CONV_2D", "Conv2D", relu | ones),
        ("depthwise", "DEPTHWISE_CONV_2D", "DepthwiseConv2D", relu | twos | {"depthMultiplier": 1}),
        ("pointwise", "CONV_2D", "Conv2D", relu | ones),
        ("pool", "MAX_POOL_2D", "Pool2D", twos | {"filterWidth": 2, "filterHeight": 2}),
        ("dense", "FULLY_CONNECTED", "FullyConnected", {}),
        ("scores", "SOFTMAX", "Softmax", {"beta": 1.0}),
    ]
    source = "image"
    for name, builtin, options, fields in nodes:
        inputs = [index[operand] for operand in (source, f"{name}_weights", f"{name}_bias") if operand in index]
        graph.operator(builtin, inputs, [index[name]], options, **fields)
        source = name
    graph.inputs, graph.outputs = [index["image"]], [index["scores"]]
    return bytes(model_file(graph))


HEADER = """#pragma once
// The int8 digit classifier's constants, and a held-out digit. Written by train.py.

#include <array>
#include <bit>
#include <cstdint>

#include "lapwing/core/tensor.hpp"

namespace digits {

using lapwing::qi8;
using lapwing::Quantization;
using lapwing::TensorView;

template <std::size_t Count>
constexpr std::array<qi8, Count> quantized(const std::int8_t (&levels)[Count]) {
  return std::bit_cast<std::array<qi8, Count>>(levels);
}

// clang-format off
CONSTANTS
// clang-format on

}  // namespace digits
"""


def cpp_list(values: Array) -> str:
    words = ", ".join(f"{value!s}F" if values.dtype.kind == "f" else str(value) for value in values.ravel())
    return (
        "{\n" + textwrap.fill(words, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False) + "}"
    )


def cpp_view(name: str, values: Array, quantization: str) -> list[str]:
    extents = ", ".join(map(str, values.shape))
    if values.dtype == np.int32:
        data = f"std::int32_t {name}_data[] = {cpp_list(values)}"
        return [data, f"TensorView<const std::int32_t, {extents}> {name}{{{name}_data}}"]
    data = f"auto {name}_data = quantized({cpp_list(values)})"
    return [data, f"TensorView<const qi8, {extents}> {name}{{\n    {name}_data.data(), {quantization}}}"]


def cpp_header(tensors: dict[str, Tensor], image: Array, label: int) -> str:
    """The int8 network's constants, and one quantised image."""
    constants = []
    for name, tensor in tensors.items():
        assert tensor.scales is not None
        whole = f"{{{tensor.scales[0]!s}F, {tensor.zero_point}}}"
        if not name.endswith(("_weights", "_bias")):
            constants.append(f"Quantization {name}_levels{whole}")
        elif name.endswith("_weights") and len(tensor.scales) > 1:
            constants.append(f"float {name}_scales[] = {cpp_list(tensor.scales)}")
            constants += cpp_view(name, tensor.values, f"Quantization::per_channel({name}_scales)")
        else:
            constants += cpp_view(name, tensor.values, f"Quantization{whole}")
    constants += [*cpp_view("sample", image, "image_levels"), f"int sample_label = {label}"]
    return HEADER.replace("CONSTANTS", "\n".join(f"inline constexpr {constant};" for constant in constants))

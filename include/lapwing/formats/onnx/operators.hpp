#pragma once
// The table of operators. Each family is an array in a file of its own, and has a line here.

#include <span>
#include <string_view>

#include "lapwing/formats/onnx/operators/activations.hpp"
#include "lapwing/formats/onnx/operators/attention.hpp"
#include "lapwing/formats/onnx/operators/blocks.hpp"
#include "lapwing/formats/onnx/operators/convolutions.hpp"
#include "lapwing/formats/onnx/operators/elementwise.hpp"
#include "lapwing/formats/onnx/operators/indexing.hpp"
#include "lapwing/formats/onnx/operators/matrices.hpp"
#include "lapwing/formats/onnx/operators/microsoft.hpp"
#include "lapwing/formats/onnx/operators/normalization.hpp"
#include "lapwing/formats/onnx/operators/pooling.hpp"
#include "lapwing/formats/onnx/operators/quantized_sums.hpp"
#include "lapwing/formats/onnx/operators/random.hpp"
#include "lapwing/formats/onnx/operators/recurrent.hpp"
#include "lapwing/formats/onnx/operators/reductions.hpp"
#include "lapwing/formats/onnx/operators/resize.hpp"
#include "lapwing/formats/onnx/operators/sampling.hpp"
#include "lapwing/formats/onnx/operators/sequences.hpp"
#include "lapwing/formats/onnx/operators/shapes.hpp"
#include "lapwing/formats/onnx/operators/signals.hpp"

namespace lapwing::detail::onnx {

struct Family {
  std::string_view title;  ///< In the manual's table.
  std::span<const Operator> members;
};

inline constexpr Family families[] = {
    {"Elementwise", elementwise_operators},
    {"Activations", activation_operators},
    {"Shapes", shape_operators},
    {"Indexing", indexing_operators},
    {"Reductions", reduction_operators},
    {"Matrices", matrix_operators},
    {"Convolution", convolution_operators},
    {"Pooling", pooling_operators},
    {"Resizing", resize_operators},
    {"Normalisation", normalization_operators},
    {"Recurrent", recurrent_operators},
    {"Attention", attention_operators},
    {"Sampling and detection", sampling_operators},
    {"Signals", signal_operators},
    {"Sequences", sequence_operators},
    {"Random", random_operators},
    {"Quantised", quantized_operators},
    {"Dynamically quantised", quantized_sum_operators},
    {"Quantised in blocks", block_operators},
    {"ONNX Runtime's own", microsoft_operators},
};

/// Or null. A name outside the default domain starts with its own, as in "com.microsoft.Gelu".
inline const Operator* find_operator(std::string_view name) {
  for (const Family& family : families) {
    for (const Operator& member : family.members) {
      if (member.name == name) return &member;
    }
  }
  return nullptr;
}

}  // namespace lapwing::detail::onnx

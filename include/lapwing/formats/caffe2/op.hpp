#pragma once
// What an operator's function sees of its node, and how the table of operators describes it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/formats/caffe2/net.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/layers.hpp"
#include "lapwing/graph/compose/normalization.hpp"

namespace lapwing::detail::caffe2 {

// Operators are written almost wholly in these functions.
using namespace compose;  // NOLINT(*-using-namespace)

struct Op : OperatorDef {
  Values operands = {};
  /// Of a random fill in the predict net: the variable that is its state. The init net draws only once.
  std::optional<Index> generator = {};

  bool has(Index index) const { return index < std::ssize(operands); }
  ValueId optional(Index index) const { return has(index) ? operands[to_size(index)] : no_value; }
  ValueId operator[](Index index) const {
    require(has(index), "input ", index, " is missing");
    return optional(index);
  }

  /// An argument that a later input can stand for.
  Integers list(const Builder& b, std::string_view key, Index input) const {
    return has(input) ? b.integers(optional(input)) : integers(key);
  }

  /// FBGEMM's operators, which differ here and there from those of QNNPACK.
  bool is_dnnlowp() const { return engine.find("DNNLOWP") != std::string::npos; }
};

/// Returns the outputs. Those that the node lacks are dropped.
using Expansion = Values (*)(Builder&, const Op&);

/// What becomes of inputs that are quantised.
enum class Levels : std::uint8_t { dequantized, kept };

struct Operator {
  std::string_view name;
  Index least_inputs;
  Index most_inputs;
  TypeRule types;  ///< On the default engine.
  Expansion expand;
  Levels levels = Levels::dequantized;
};

inline Op dequantized(Builder& b, Op op) {
  for (ValueId& id : op.operands) id = has_scale(b.spec(id)) ? to_reals(b, id) : id;
  return op;
}

// From the order that an operator states to the one that a layer takes, and back.

inline ValueId to_nhwc(Builder& b, const Op& op, ValueId x) { return op.has_channels_last() ? x : channels_last(b, x); }
inline ValueId from_nhwc(Builder& b, const Op& op, ValueId y) {
  return op.has_channels_last() ? y : channels_first(b, y);
}
inline ValueId to_nchw(Builder& b, const Op& op, ValueId x) {
  return op.has_channels_last() ? channels_first(b, x) : x;
}
inline ValueId from_nchw(Builder& b, const Op& op, ValueId y) {
  return op.has_channels_last() ? channels_last(b, y) : y;
}
inline Index channel_axis(const Op& op) { return op.has_channels_last() ? -1 : 1; }

/// Of real values or of levels.
inline ValueId rectified(Builder& b, ValueId x) {
  const TensorSpec spec = b.spec(x);
  if (!has_scale(spec)) return clamp(b, x, {.low = 0});
  return spec.quantization.view().zero_point == 0 ? x : b.add(ops::Unary{{.clamp = {.low = 0}}}, {x});
}

/// For operators that have a twin such as ConvRelu.
inline ValueId with_fused_relu(Builder& b, const Op& op, ValueId y) {
  return op.type.ends_with("Relu") ? rectified(b, y) : y;
}

inline void require_inference(const Op& op) {
  require_support(op.flag("is_test"), "training is unsupported; set is_test to 1");
}

inline Shape image_shape(const Builder& b, ValueId x) { return shape_of_rank(b, x, 4, "the input"); }

/// The quantisation of an Int8 operator's output.
inline TensorQuantization stated_levels(const OperatorDef& op) {
  return {{op.single("Y_scale", 1)}, {static_cast<std::int32_t>(op.integer("Y_zero_point", 0))}};
}

}  // namespace lapwing::detail::caffe2

#pragma once
// What a layer's function sees of its node, and how the table of layers describes it. The numbers that the functions
// pass are fields of the layer's descriptor.

#include <cstdint>
#include <string_view>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/layers.hpp"

namespace lapwing::detail::armnn {

// Layers are written almost wholly in these functions.
using namespace compose;  // NOLINT(*-using-namespace)

struct Op {
  std::string_view type = {};
  FlatTable descriptor = {};
  Values operands = {};  ///< The inputs, and then the tensors that the layer holds itself.
  Shape stated_input = {};
  Shape stated_output = {};
  Index fixed_choice = -1;
  bool has_planar_depthwise_weights = false;

  ValueId optional(Index index) const { return index < std::ssize(operands) ? operands[to_size(index)] : no_value; }
  ValueId operator[](Index index) const {
    require(optional(index) != no_value, "input ", index, " is missing");
    return optional(index);
  }

  Index integer(int field, std::int32_t fallback = 0) const { return descriptor.scalar(field, fallback); }
  float single(int field, float fallback = 0) const { return descriptor.scalar(field, fallback); }
  double real(int field, float fallback = 0) const { return static_cast<double>(single(field, fallback)); }
  bool flag(int field, bool fallback = false) const { return descriptor.scalar<std::uint8_t>(field, fallback) != 0; }
  Integers integers(int field) const { return descriptor.vector<std::int32_t, Index>(field); }

  Index positive(int field, const char* role) const {
    require(integer(field) > 0, role, " must be positive, not ", integer(field));
    return integer(field);
  }

  /// One of an enumeration's first `count` values. An older layer stands for one choice of a newer one.
  Index choice(int field, Index count, const char* role) const {
    const Index number = field == 0 && fixed_choice >= 0 ? fixed_choice : descriptor.scalar<std::uint8_t>(field);
    require_support(number < count, role, " ", number, " is unsupported");
    return number;
  }

  /// Whether a data layout is NCHW or NCDHW.
  bool is_planar(int field, bool fallback = false) const {
    const auto layout = descriptor.scalar<std::uint8_t>(field, fallback);
    require_support(layout < 4, "data layout ", layout, " is unsupported");
    return layout % 2 == 1;
  }
};

/// Returns the outputs, which are then converted to the types and the levels that the file gives them.
using Expansion = Values (*)(Builder&, const Op&);

/// What becomes of operands that are quantised, or float16.
enum class Levels : std::uint8_t {
  dequantized,  ///< They become float32, as in Arm NN's reference backend.
  kept,         ///< Bytes stay if they are on the output's scale.
  stored,       ///< The layer's function gets them as they are.
};

struct Layer {
  std::string_view name;
  Index least_inputs = 0;
  Index most_inputs = 0;
  TypeRule types = "";  ///< Of its inputs, and then of the tensors that it holds.
  Expansion expand = nullptr;
  Levels levels = Levels::dequantized;
  int tensors = 0;  ///< That it holds itself, after its descriptor.
  Index fixed_choice = -1;
};

inline bool has_format(const Builder& b, ValueId x, const Format& format) {
  return b.type(x) == format.type && b.quantization(x) == format.quantization;
}

/// Plain integers, booleans and absent values stay.
inline ValueId real_values(Builder& b, ValueId x) {
  const bool is_narrow = x != no_value && element_bytes(b.type(x)) <= 2 && b.type(x) != ElementType::boolean;
  return is_narrow ? to_reals(b, x) : x;
}

inline ValueId to_nhwc(Builder& b, ValueId x, bool is_planar) { return is_planar ? channels_last(b, x) : x; }
inline ValueId from_nhwc(Builder& b, ValueId y, bool is_planar) { return is_planar ? channels_first(b, y) : y; }

}  // namespace lapwing::detail::armnn

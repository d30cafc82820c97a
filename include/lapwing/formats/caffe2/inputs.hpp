#pragma once
// A net says nothing of its inputs, so their types and axes are worked out from the operators that read them.

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>

#include "lapwing/formats/caffe2/op.hpp"

namespace lapwing::detail::caffe2 {

/// The first use of a value.
struct Use {
  const OperatorDef* op = nullptr;
  Index operand = 0;
  ValueId output = no_value;
  Shape weights = {};  ///< The shape of the operator's second input, if a fill states it.
};

using Uses = std::map<ValueId, Use>;

inline bool mentions(std::string_view type, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return type.find(word) != std::string_view::npos; });
}

/// An extent that only the user can give is 0.
inline void describe_image(Value& input, Index rank, bool channels_last, Index channels) {
  const Index axis = channels_last ? rank - 1 : 1;
  input.spec.shape = shape_from(Integers(to_size(rank))).with(0, 1).with(axis, channels);
  input.free_axes = (1U << rank) - 1 - (channels > 0 ? 1U << axis : 0);
}

/// Follows an input through the operators that keep its channels, up to the first convolution.
inline void describe_input(Value& input, ValueId id, const Uses& uses) {
  constexpr Index most_steps = 32;
  input.spec.shape = {0};
  input.free_axes = any_axes;
  std::optional<bool> channels_last;
  for (Index step = 0; step < most_steps && uses.contains(id); ++step) {
    const auto& [op, operand, output, weights] = uses.at(id);
    const std::string& type = op->type;
    if (step == 0 && operand == 1 && mentions(type, {"Gather", "Permutation"})) input.spec.type = ElementType::int32;
    if (step == 0 && type.starts_with("Int8") && type != "Int8Quantize" &&
        (operand == 0 || mentions(type, {"Concat", "Sum"}) ||
         (operand == 1 && !mentions(type, {"RoI", "Reshape", "Slice"}))) &&
        op->engine.find("DNNLOWP") == std::string::npos)
      input.spec = {ElementType::uint8, {0}, {{1}, {0}}};
    if (operand != 0) return;
    if (type.starts_with("PackedInt8BGRA")) {
      input.spec.type = ElementType::uint8;
      return describe_image(input, 4, true, 4);
    }
    const bool reorders = mentions(type, {"NCHW2NHWC", "NHWC2NCHW"});
    const bool takes_images = reorders || mentions(type, {"Conv", "Pool", "PadImage", "ResizeNearest", "Upsample"});
    if (takes_images && !channels_last)
      channels_last = reorders ? type == "NHWC2NCHW" : op->has_channels_last() || type == "Int8ResizeNearest";
    if (mentions(type, {"Conv"}) && weights.rank() > 2) {
      const Index per_group = weights[op->has_channels_last() ? weights.rank() - 1 : 1];
      const Index groups = clamped<Index>(op->integer("group", 1), 0, most_window_pixels);
      return describe_image(input, weights.rank(), channels_last == true,
                            type.ends_with("Transpose") ? weights[0] : per_group * groups);
    }
    if (takes_images && input.free_axes == any_axes) {
      const Index listed = clamped<Index>(std::ssize(op->integers("kernels")), 0, 3);
      if (listed > 0 || !op->flag("global_pooling"))
        describe_image(input, 2 + (listed > 0 ? listed : 2), channels_last == true, 0);
    }
    const bool keeps_channels = mentions(type, {"Add", "Affine", "Alias", "Clip", "Copy", "Div", "Mul", "Norm",
                                                "Quantize", "Relu", "Scale", "SpatialBN", "StopGradient", "Sub"});
    if (mentions(type, {"Conv", "MatMul", "FC"}) || (!takes_images && !keeps_channels)) return;
    id = output;
  }
}

/// Whether an input still lacks the extents that `declared` leaves open.
inline bool is_shapeless(const Shape& shape, const Shape& declared) {
  return declared.count() == 0 && shape.count() == 0 && shape.rank() == declared.rank();
}

}  // namespace lapwing::detail::caffe2

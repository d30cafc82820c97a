#pragma once
// The limits of TOSA's level 8K. A graph beyond them is well formed, but its result is unpredictable.

#include <cstddef>
#include <string_view>

#include "lapwing/formats/tosa/images.hpp"

namespace lapwing::detail::tosa {

inline void check_limit(std::string_view what, Index value, Index limit) {
  require(value <= limit, unpredictable, "level 8K limits ", what, " to ", limit, ", and it is ", value);
}

/// The ranks are part of each operator's signature, so one beyond the level is an error.
inline void check_ranks_8k(const Use& use) {
  for (const auto* tensors : {&use.inputs, &use.outputs}) {
    for (const Tensor& tensor : *tensors)
      expect(tensor.rank() <= 6, "level 8K limits ranks to 6, unlike ", tensor.described());
  }
}

/// Requires that the operator's rules hold. `nesting` counts the calls that lead to its block.
inline void check_level_8k(const Use& use, Index nesting) {
  constexpr Index most_pixels = 8192;
  for (const auto* tensors : {&use.inputs, &use.outputs}) {
    check_limit("a list of tensors", std::ssize(*tensors), 64);
    for (const Tensor& tensor : *tensors) {
      const Index width = tensor.type == "INT48" ? 6 : element_bytes(data_type(tensor.type).stored);
      check_limit("a tensor's bytes", tensor.shape.count() * width, INT32_MAX);
    }
  }
  for (const std::string_view attribute : words_of("kernel stride pad out_pad")) {
    for (const Index pixels : use.list(attribute)) check_limit(attribute, pixels, most_pixels);
  }
  if (is_among(use.name, "CONV2D CONV3D DEPTHWISE_CONV2D TRANSPOSE_CONV2D")) {
    const Integers dilation = use.list("dilation");
    for (std::size_t axis = 0; const Index taps : taps_of(use))
      check_limit("the dilated kernel", taps * (axis < dilation.size() ? dilation[axis++] : 1), most_pixels);
  }
  for (Index axis = 1; axis <= 2 && use.name == "RESIZE"; ++axis) {
    const ResizeAxis along{use, axis};
    check_limit("the scale", along.numerator / larger<Index>(1, along.denominator), 256);
  }
  if (is_among(use.name, "COND_IF WHILE_LOOP")) check_limit("nesting", nesting + 1, 6);
}

}  // namespace lapwing::detail::tosa

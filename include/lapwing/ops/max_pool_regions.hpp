#pragma once
// The largest pixel of each bin of a grid that is laid over a region of interest.

#include <cmath>
#include <cstdint>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::ops {

/// The boxes are rows of left, top, right and bottom. Each is rounded to whole pixels, and includes its last. `owners`
/// holds the int32 number of each box's image. A bin that covers no pixel of any image gives 0.
struct MaxPoolRegions {
  enum Input : Index { images, boxes, owners };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "roi_pool", .arity = {3, 3}};

  Extent2d bins = {};

  constexpr Result<Shape> infer(const Specs& node) const {
    const Index count = node.in(owners).shape.count();
    if (node.in(images).shape.rank() != 4 || node.in(boxes).shape != Shape{count, 4})
      return wrong_shape("it needs images, and four sides and an image's number for each box");
    if (bins.height < 0 || bins.width < 0) return wrong_shape("the number of bins cannot be negative");
    return Shape{count, bins.height, bins.width, node.in(images).shape.channels()};
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(boxes).type != ElementType::float32 || node.in(owners).type != ElementType::int32)
      return wrong_operand("the boxes must be float32, and the numbers of their images int32");
    return {};
  }

  /// The pixels along one axis that a bin covers.
  static Range bin_pixels(float low, float high, Index bin, Index bin_count, Index extent) {
    const auto whole = [](float place) -> std::int64_t { return converted<std::int32_t>(place); };
    const auto inside = [&](std::int64_t place) { return static_cast<Index>(clamped<std::int64_t>(place, 0, extent)); };
    const std::int64_t start = whole(std::roundf(low));
    const std::int64_t pixels = larger<std::int64_t>(1, whole(std::roundf(high)) - start + 1);
    const float size = static_cast<float>(pixels) / static_cast<float>(bin_count);
    return {inside(start + whole(std::floor(static_cast<float>(bin) * size))),
            inside(start + whole(std::ceil(static_cast<float>(bin + 1) * size)))};
  }

  struct Plan {
    Shape input;
    Extent2d bins;
    Index box_count;

    void fields(FieldVisitor auto& visit) const { visit(input, bins, box_count); }

    constexpr Work work() const {
      const Index units = box_count * bins.area();
      return {.load = {.units = units, .cost = cost_of(std::int64_t{40} * units * input[3])}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index bin = slice.units.begin; bin < slice.units.end; ++bin) pool_bin(tensors, bin);
    }

    void pool_bin(const Tensors& tensors, Index bin) const {
      const float* box = tensors.input<float>(boxes) + bin / bins.area() * 4;
      const Index owner = tensors.input<std::int32_t>(owners)[bin / bins.area()];
      const Range rows = bin_pixels(box[1], box[3], bin / bins.width % bins.height, bins.height, input[1]);
      const Range columns = bin_pixels(box[0], box[2], bin % bins.width, bins.width, input[2]);
      const bool is_empty = rows.empty() || columns.empty() || owner < 0 || owner >= input[0];
      const Index channels = input[3];
      float* results = tensors.output<float>() + bin * channels;
      for (Index channel = 0; channel < channels; ++channel) results[channel] = is_empty ? 0 : Clamp{}.low;
      for (Index row = rows.begin; !is_empty && row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
          const float* pixel = tensors.input<float>() + ((owner * input[1] + row) * input[2] + column) * channels;
          for (Index channel = 0; channel < channels; ++channel)
            results[channel] = larger(results[channel], pixel[channel]);
        }
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {node.in(images).shape, bins, node.out().shape[0]}; }
};

}  // namespace lapwing::detail::ops

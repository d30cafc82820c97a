#pragma once
// Reads float images, with channels last, at places between their pixels that only a run can tell.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "lapwing/ops/border.hpp"
#include "lapwing/ops/indices.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail {

/// Keys's cubic convolution kernel.
inline double cubic_weight(double distance, double a = -0.75) {
  const double x = std::fabs(distance);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

/// The pixels along one axis that a sample is made of.
struct SampleTaps {
  struct Tap {
    Index pixel;
    float weight;
  };

  Tap all[4] = {};
  Index count = 0;

  const Tap* begin() const { return all; }
  const Tap* end() const { return all + count; }
};

struct Sampling {
  Index taps = 2;        ///< Along each axis: 1 for the nearest, 2 for linear and 4 for cubic.
  bool extends = false;  ///< By `border`. Otherwise there are zeros outside.
  BorderRule border = BorderRule::edge;

  void fields(FieldVisitor auto& visit) const { visit(taps, extends, border); }

  SampleTaps taps_at(float place, Index extent) const {
    place = place > -0x1p30F ? smaller(place, 0x1p30F) : -0x1p30F;
    const auto below = static_cast<Index>(taps == 1 ? std::nearbyint(place) : std::floor(place));
    SampleTaps found;
    for (Index pixel = below - (taps - 1) / 2; pixel <= below + taps / 2; ++pixel) {
      const float distance = std::fabs(place - static_cast<float>(pixel));
      const float weight = taps == 1   ? 1
                           : taps == 2 ? 1 - distance
                                       : static_cast<float>(cubic_weight(static_cast<double>(distance)));
      const bool is_inside = pixel >= 0 && pixel < extent;
      if (is_inside || extends)
        found.all[found.count++] = {is_inside ? pixel : place_within(pixel, extent, border), weight};
    }
    return found;
  }
};

/// Adds a weighted pixel for each way to take one tap from every axis.
inline void add_taps(std::span<const SampleTaps> axes, const Index* strides, const float* image, float weight,
                     std::span<float> sums) {
  for (const auto& [pixel, share] : axes[0]) {
    const float* source = image + pixel * strides[0];
    if (axes.size() > 1) {
      add_taps(axes.subspan(1), strides + 1, source, weight * share, sums);
    } else {
      for (float& sum : sums) sum += weight * share * *source++;
    }
  }
}

/// Each bin of a box is the average of linear samples on a grid, or the largest of their weighted pixels.
struct RegionPooling {
  Pooling pooling = Pooling::average;
  Extent2d bins = {};
  Index samples = 0;     ///< Along each axis of a bin. With 0 there is about one for each pixel.
  float least_size = 1;  ///< Of a box.

  void fields(FieldVisitor auto& visit) const { visit(pooling, bins, samples, least_size); }

  /// The samples of one bin along one axis.
  struct Line {
    float start;
    float size;
    Index count;
    Index extent;

    /// A sample more than a pixel outside is zero, and a nearer one is the edge's.
    SampleTaps taps(Index index) const {
      const float place = start + (static_cast<float>(index) + 0.5F) * size / static_cast<float>(count);
      if (!(place >= -1 && place <= static_cast<float>(extent))) return {{}, 1};
      return Sampling{.extends = true}.taps_at(clamped(place, 0.0F, static_cast<float>(extent - 1)), extent);
    }
  };

  Line line(float low, float high, Index bin, Index parts, Index extent) const {
    const float size = larger(high - low, least_size) / static_cast<float>(parts);
    // The limit is reached only by a bin that is much larger than the image.
    const Index count = samples > 0 ? samples : clamped<Index>(converted<Index>(std::ceil(size)), 0, 2 * extent);
    return {low + static_cast<float>(bin) * size, size, count, extent};
  }

  void pool(const float* image, const Line& down, const Line& across, std::span<float> results) const {
    const Index strides[] = {across.extent * std::ssize(results), std::ssize(results)};
    const Index count = down.count * across.count;
    std::fill(results.begin(), results.end(), pooling == Pooling::maximum && count > 0 ? Clamp{}.low : 0);
    for (Index index = 0; index < count; ++index) {
      const SampleTaps taps[] = {down.taps(index / across.count), across.taps(index % across.count)};
      if (pooling == Pooling::average) {
        add_taps(taps, strides, image, 1 / static_cast<float>(count), results);
        continue;
      }
      for (const SampleTaps::Tap& row : taps[0]) {
        for (const SampleTaps::Tap& column : taps[1]) {
          const float* source = image + row.pixel * strides[0] + column.pixel * strides[1];
          for (float& result : results) result = larger(result, row.weight * column.weight * *source++);
        }
      }
    }
  }
};

namespace ops {

/// The second input is [image][any axes][a coordinate for each axis of the image]. The output has channels for those.
struct Sample {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "sample", .arity = {2, 2}};

  Sampling rule = {};

  static constexpr Result<Shape> infer(const Specs& node) {
    const Shape& images = node.in(0).shape;
    const Shape& grid = node.in(1).shape;
    const Index axes = images.rank() - 2;
    if (axes < 1 || grid.rank() < 2 || grid[0] != images[0] || grid.channels() != axes ||
        images.count({1, axes + 1}) == 0)
      return wrong_shape("the places do not fit the images");
    return grid.with(grid.rank() - 1, images.channels());
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  /// The units are the places.
  struct Plan {
    Sampling rule;
    Shape images;
    Index places_in_image;

    void fields(FieldVisitor auto& visit) const { visit(rule, images, places_in_image); }

    constexpr Work work() const {
      const Index places = images[0] * places_in_image;
      return {.load = {.units = places, .cost = places * (400 + 8 * images.channels())}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index axes = images.rank() - 2;
      Index strides[max_rank] = {};
      for (Index axis = 0; axis <= axes; ++axis) strides[axis] = images.count({axis + 1, images.rank()});
      SampleTaps taps[max_rank];
      for (Index place = slice.units.begin; place < slice.units.end; ++place) {
        for (Index axis = 0; axis < axes; ++axis)
          taps[axis] = rule.taps_at(tensors.input<float>(1)[place * axes + axis], images[axis + 1]);
        const std::span sums{tensors.output<float>() + place * images.channels(), to_size(images.channels())};
        std::fill(sums.begin(), sums.end(), 0.0F);
        const float* image = tensors.input<float>() + place / places_in_image * strides[0];
        add_taps({taps, to_size(axes)}, strides + 1, image, 1, sums);
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    const Shape& grid = node.in(1).shape;
    return {rule, node.in().shape, grid.count({1, grid.rank() - 1})};
  }
};

/// A box is left, top, right, bottom, and has the number of its image. The output is [box][row][column][channel].
struct PoolRegions {
  enum Input : Index { images, boxes, owners };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "pool_regions", .arity = {3, 3}};

  RegionPooling rule = {};

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in(images).shape;
    const Index count = node.in(owners).shape.count();
    if (input.rank() != 4 || input.count() == 0 || node.in(boxes).shape != Shape{count, 4})
      return wrong_shape("the boxes do not fit their indices and the images");
    return Shape{count, rule.bins.height, rule.bins.width, input[3]};
  }

  constexpr Result<> check(const Specs& node) const {
    if (node.in(boxes).type != ElementType::float32) return wrong_operand("the boxes must be float32");
    if (rule.samples > 256) return wrong_operand("a bin has at most 256 samples along an axis");
    return check_index_type(node.in(owners));
  }

  /// The units are the bins of all boxes.
  struct Plan {
    RegionPooling rule;
    Shape input;
    Index regions;
    ElementType index_type;

    void fields(FieldVisitor auto& visit) const { visit(rule, input, regions, index_type); }

    constexpr Work work() const {
      const Index bins = regions * rule.bins.area();
      return {.load = {.units = bins, .cost = 40 * bins * input[3]}};
    }

    Violation check(const Tensors& tensors) const {
      return Indices{tensors.input(owners), index_type}.check(input[0], 0, regions);
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Extent2d bins = rule.bins;
      for (Index bin = slice.units.begin; bin < slice.units.end; ++bin) {
        const Index region = bin / bins.area();
        const Index image = Indices{tensors.input(owners), index_type}.place(region, input[0]);
        const float* box = tensors.input<float>(boxes) + 4 * region;
        rule.pool(tensors.input<float>(images) + image * input.count({1, 4}),
                  rule.line(box[1], box[3], bin / bins.width % bins.height, bins.height, input[1]),
                  rule.line(box[0], box[2], bin % bins.width, bins.width, input[2]),
                  {tensors.output<float>() + bin * input[3], to_size(input[3])});
      }
    }
  };

  constexpr Plan bind(const Specs& node) const {
    return {rule, node.in(images).shape, node.out().shape[0], node.in(owners).type};
  }
};

}  // namespace ops
}  // namespace lapwing::detail

#pragma once
// Reads float images, with channels last, at places between their pixels that only a run can tell.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/procedures.hpp"

namespace lapwing::detail::compose {

/// Keys's cubic convolution kernel.
inline double cubic_weight(double distance, double a = -0.75) {
  const double x = std::fabs(distance);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

/// The pixels along one axis that a sample is made of.
struct Taps {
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
  Index taps = 2;                     ///< Along each axis: 1 for the nearest, 2 for linear and 4 for cubic.
  std::optional<Border> border = {};  ///< Otherwise there are zeros outside.

  Taps taps_at(float place, Index extent) const {
    place = place > -0x1p30F ? smaller(place, 0x1p30F) : -0x1p30F;
    const auto below = static_cast<Index>(taps == 1 ? std::nearbyint(place) : std::floor(place));
    Taps found;
    for (Index pixel = below - (taps - 1) / 2; pixel <= below + taps / 2; ++pixel) {
      const float distance = std::fabs(place - static_cast<float>(pixel));
      const float weight = taps == 1   ? 1
                           : taps == 2 ? 1 - distance
                                       : static_cast<float>(cubic_weight(static_cast<double>(distance)));
      const bool is_inside = pixel >= 0 && pixel < extent;
      if (is_inside || border)
        found.all[found.count++] = {is_inside ? pixel : place_within(pixel, extent, *border), weight};
    }
    return found;
  }
};

/// Adds a weighted pixel for each way to take one tap from every axis.
inline void add_taps(std::span<const Taps> axes, const Index* strides, const float* image, float weight,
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

/// `places` is [image][any axes][a coordinate for each axis of the image], and the result has channels for those.
inline ValueId sample(Builder& b, ValueId images, ValueId places, const Sampling& rule) {
  const Shape input = b.shape(images);
  const Shape grid = b.shape(places);
  const Index axes = input.rank() - 2;
  require(is_float32(b, images) && is_float32(b, places) && axes > 0 && grid.rank() >= 2 && grid[0] == input[0] &&
              grid.channels() == axes && input.count({1, axes + 1}) > 0,
          "places of ", to_string(b.spec(places)), " do not fit images of ", to_string(b.spec(images)));
  Shape strides;
  for (Index axis = 0; axis <= axes; ++axis) strides.push_back(input.count({axis + 1, input.rank()}));
  const auto run = [=, per_image = grid.count({1, grid.rank() - 1})](const Call& call) {
    Taps taps[max_rank];
    for (Index point = call.slice.units.begin; point < call.slice.units.end; ++point) {
      for (Index axis = 0; axis < axes; ++axis)
        taps[axis] = rule.taps_at(call.input<float>(1)[point * axes + axis], input[axis + 1]);
      const std::span sums{call.output<float>() + point * input.channels(), to_size(input.channels())};
      std::ranges::fill(sums, 0.0F);
      add_taps({taps, to_size(axes)}, strides.begin() + 1, call.input<float>() + point / per_image * strides[0], 1,
               sums);
    }
  };
  const Shape output = grid.with(grid.rank() - 1, input.channels());
  const Workload work{.units = grid.pixels(), .cost = grid.pixels() * (400 + 8 * input.channels())};
  return perform(b, {"sample", {{.shape = output}}, run, work}, {images, places})[0];
}

/// Each bin of a box is the average of linear samples on a grid, or the largest of their weighted pixels.
struct RegionPooling {
  Pooling pooling = Pooling::average;
  Extent2d bins = {};
  Index samples = 0;     ///< Along each axis of a bin. With 0 there is about one for each pixel.
  float least_size = 1;  ///< Of a box.

  /// The samples of one bin along one axis.
  struct Line {
    float start;
    float size;
    Index count;
    Index extent;

    /// A sample more than a pixel outside is zero, and a nearer one is the edge's.
    Taps taps(Index index) const {
      const float place = start + (static_cast<float>(index) + 0.5F) * size / static_cast<float>(count);
      if (!(place >= -1 && place <= static_cast<float>(extent))) return {{}, 1};
      return Sampling{2, Border::edge}.taps_at(clamped(place, 0.0F, static_cast<float>(extent - 1)), extent);
    }
  };

  Line line(float low, float high, Index bin, Index parts, Index extent) const {
    const float size = larger(high - low, least_size) / static_cast<float>(parts);
    // The limit is reached only by a bin that is much larger than the image.
    const Index count = samples > 0 ? samples : clamped<Index>(converted<std::int64_t>(std::ceil(size)), 0, 2 * extent);
    return {low + static_cast<float>(bin) * size, size, count, extent};
  }

  void pool(const float* image, const Line& down, const Line& across, std::span<float> results) const {
    const Index strides[] = {across.extent * std::ssize(results), std::ssize(results)};
    const Index count = down.count * across.count;
    std::ranges::fill(results, pooling == Pooling::maximum && count > 0 ? Clamp{}.low : 0);
    for (Index index = 0; index < count; ++index) {
      const Taps taps[] = {down.taps(index / across.count), across.taps(index % across.count)};
      if (pooling == Pooling::average) {
        add_taps(taps, strides, image, 1 / static_cast<float>(count), results);
        continue;
      }
      for (const Taps::Tap& row : taps[0]) {
        for (const Taps::Tap& column : taps[1]) {
          const float* source = image + row.pixel * strides[0] + column.pixel * strides[1];
          for (float& result : results) result = larger(result, row.weight * column.weight * *source++);
        }
      }
    }
  }
};

/// A box is left, top, right, bottom, and `owners` has the image of each. The result is [box][row][column][channel].
inline ValueId pool_regions(Builder& b, ValueId images, ValueId boxes, ValueId owners, const RegionPooling& rule) {
  constexpr Index most_samples = 256;
  const Shape input = b.shape(images);
  const Index count = b.shape(owners).count();
  require(is_float32(b, images) && is_float32(b, boxes) && input.rank() == 4 && input.count() > 0 &&
              b.shape(boxes) == Shape{count, 4},
          "boxes of ", to_string(b.spec(boxes)), " do not fit ", count, " indices and images of ",
          to_string(b.spec(images)));
  require(rule.samples <= most_samples, "a bin has at most ", most_samples, " samples along an axis");
  const TensorSpec output{.shape = {count, rule.bins.height, rule.bins.width, input[3]}};
  check_size(output, b.model().limits);
  const auto run = [rule, input](const Call& call) {
    for (Index bin = call.slice.units.begin; bin < call.slice.units.end; ++bin) {
      const Index region = bin / rule.bins.area();
      const float* box = call.input<float>(1) + 4 * region;
      rule.pool(call.input<float>() + call.input<std::int32_t>(2)[region] * input.count({1, 4}),
                rule.line(box[1], box[3], bin / rule.bins.width % rule.bins.height, rule.bins.height, input[1]),
                rule.line(box[0], box[2], bin % rule.bins.width, rule.bins.width, input[2]),
                {call.output<float>() + bin * input[3], to_size(input[3])});
    }
  };
  owners = checked_places(b, owners, input[0]);
  const Workload work{.units = output.shape.pixels(), .cost = 40 * output.shape.count()};
  return perform(b, {"pool_regions", {output}, run, work}, {images, boxes, owners})[0];
}

}  // namespace lapwing::detail::compose

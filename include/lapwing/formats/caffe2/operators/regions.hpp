#pragma once
// Detectron's operators that read feature maps inside boxes.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lapwing/formats/caffe2/operators/boxes.hpp"
#include "lapwing/graph/compose/sampling.hpp"

namespace lapwing::detail::caffe2 {

struct Regions {
  ValueId boxes;   ///< In pixels of the feature map.
  ValueId owners;  ///< The image of each.
  Extent2d bins;
};

inline Regions regions_of(Builder& b, const Op& op) {
  const Shape shape = roi_shape(b, op[1]);
  const Shape bins = stated_shape(b, {op.integer("pooled_h", 1), op.integer("pooled_w", 1)});
  require(bins.count() > 0, "pooled_h and pooled_w must be positive");
  return {
      with_number(b, Arithmetic::multiply, slice(b, op[1], 1, shape[1] - 4, 4), op.real("spatial_scale", 1)),
      shape[1] == 5 ? cast(b, pick(b, op[1], 1, 0), ElementType::int32) : zeros(b, {ElementType::int32, {shape[0]}}),
      {bins[0], bins[1]}};
}

inline Values roi_align(Builder& b, const Op& op) {
  const Regions regions = regions_of(b, op);
  const bool is_centred = op.flag("aligned");
  const ValueId boxes = is_centred ? with_number(b, Arithmetic::subtract, regions.boxes, 0.5) : regions.boxes;
  const RegionPooling rule{Pooling::average, regions.bins, op.integer("sampling_ratio", -1), is_centred ? 0.0F : 1.0F};
  return {from_nhwc(b, op, pool_regions(b, to_nhwc(b, op, op[0]), boxes, regions.owners, rule))};
}

/// The pixels along one axis that a bin of RoIPool covers. A box is rounded to whole pixels, and includes its last.
inline Range bin_pixels(float low, float high, Index bin, Index bins, Index extent) {
  const auto whole = [](float place) -> Index { return converted<std::int32_t>(static_cast<double>(place)); };
  const Index start = whole(std::round(low));
  const float size =
      static_cast<float>(larger<Index>(1, whole(std::round(high)) - start + 1)) / static_cast<float>(bins);
  return {larger<Index>(0, start + whole(std::floor(static_cast<float>(bin) * size))),
          smaller(extent, start + whole(std::ceil(static_cast<float>(bin + 1) * size)))};
}

/// The second output is for training, and stays empty.
inline Values roi_pool(Builder& b, const Op& op) {
  const Regions regions = regions_of(b, op);
  const ValueId x = to_nhwc(b, op, op[0]);
  const Shape input = image_shape(b, x);
  require(is_float32(b, x) && is_float32(b, regions.boxes), "it takes floats");
  const Extent2d bins = regions.bins;
  const Shape output = stated_shape(b, {b.shape(regions.boxes)[0], bins.height, bins.width, input[3]});
  const auto run = [bins, input](const Call& call) {
    for (Index bin = call.slice.units.begin; bin < call.slice.units.end; ++bin) {
      const float* box = call.input<float>(1) + bin / bins.area() * 4;
      const float* image = call.input<float>() + call.input<std::int32_t>(2)[bin / bins.area()] * input.count({1, 4});
      const Range rows = bin_pixels(box[1], box[3], bin / bins.width % bins.height, bins.height, input[1]);
      const Range columns = bin_pixels(box[0], box[2], bin % bins.width, bins.width, input[2]);
      const std::span results{call.output<float>() + bin * input[3], to_size(input[3])};
      std::ranges::fill(results, rows.empty() || columns.empty() ? 0 : Clamp{}.low);
      for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index column = columns.begin; column < columns.end; ++column) {
          const float* source = image + (row * input[2] + column) * input[3];
          for (float& result : results) result = larger(result, *source++);
        }
      }
    }
  };
  const ValueId owners = checked_places(b, regions.owners, input[0]);
  const Workload work{.units = output.pixels(), .cost = 40 * output.count()};
  const ValueId y = perform(b, {"roi_pool", {{.shape = output}}, run, work}, {x, regions.boxes, owners})[0];
  return {from_nhwc(b, op, y), zeros(b, {ElementType::int32, {0}})};
}

/// The top of the quadric through a heatmap's largest pixel and its eight neighbours: a column, a row and a height.
inline std::array<float, 3> refined_peak(const float* map, Index side, Index peak) {
  const auto at = [&](Index down, Index across) {
    return map[place_within(peak / side + down, side, Border::reflect) * side +
               place_within(peak % side + across, side, Border::reflect)];
  };
  const float slope_x = (at(0, 1) - at(0, -1)) / 2;
  const float slope_y = (at(1, 0) - at(-1, 0)) / 2;
  const float xx = at(0, -1) - 2 * at(0, 0) + at(0, 1);
  const float yy = at(-1, 0) - 2 * at(0, 0) + at(1, 0);
  const float xy = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4;
  const float determinant = xx * yy - xy * xy;
  const bool is_flat = std::fabs(determinant) < 1e-4F;
  float x = is_flat ? 0 : (xy * slope_y - yy * slope_x) / determinant;
  float y = is_flat ? 0 : (xy * slope_x - xx * slope_y) / determinant;
  const float excess = larger(1.0F, larger(std::fabs(x), std::fabs(y)) / 1.5F);
  x /= excess;
  y /= excess;
  const Index row = peak / side;
  return {static_cast<float>(peak % side) + x, static_cast<float>(row) + y,
          at(0, 0) + slope_x * x + slope_y * y + (xx * x * x + 2 * xy * x * y + yy * y * y) / 2};
}

/// For each box: every keypoint's column, then every row, then every score, and then every probability.
inline Values heatmap_max_keypoint(Builder& b, const Op& op) {
  const Shape maps = image_shape(b, op[0]);
  const Shape boxes = b.shape(op[1]);
  require(is_float32(b, op[0]) && is_float32(b, op[1]) && maps[2] == maps[3] && maps[2] > 1 && boxes.rank() == 2 &&
              boxes[0] == maps[0] && boxes[1] >= 4,
          "boxes of ", to_string(b.spec(op[1])), " do not fit square heatmaps of ", to_string(b.spec(op[0])));
  const auto run = [maps, boxes, normalizes = op.flag("should_output_softmax")](const Call& call) {
    const Index side = maps[2];
    for (Index unit = call.slice.units.begin; unit < call.slice.units.end; ++unit) {
      const std::span map{call.input<float>() + unit * side * side, to_size(side * side)};
      const float* box = call.input<float>(1) + unit / maps[1] * boxes[1];
      float* results = call.output<float>() + unit / maps[1] * 4 * maps[1] + unit % maps[1];
      const auto peak = std::ranges::max_element(map);
      const std::array<float, 3> top = refined_peak(map.data(), side, peak - map.begin());
      for (Index axis = 0; axis < 2; ++axis)
        results[axis * maps[1]] = box[axis] + (top[to_size(axis)] + 0.5F) * larger(box[axis + 2] - box[axis], 1.0F) /
                                                  static_cast<float>(side);
      LongSum sum;
      for (const float score : map.first(normalizes ? map.size() : 0)) sum.add(std::exp(score - *peak));
      results[2 * maps[1]] = top[2];
      results[3 * maps[1]] = normalizes ? 1 / sum.value() : 0;
    }
  };
  const Workload work{.units = maps[0] * maps[1], .cost = 20 * maps.count()};
  return perform(b, {"heatmap_max_keypoint", {{.shape = {maps[0], 4, maps[1]}}}, run, work}, {op[0], op[1]});
}

inline constexpr Operator region_operators[] = {
    {"HeatmapMaxKeypoint", 2, 2, "f32", heatmap_max_keypoint},
    {"RoIAlign", 2, 2, "f32", roi_align},
    {"RoIPool", 2, 2, "f32", roi_pool},
};

}  // namespace lapwing::detail::caffe2

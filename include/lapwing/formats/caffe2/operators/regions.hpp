#pragma once
// Detectron's operators that read feature maps inside boxes.

#include "lapwing/formats/caffe2/operators/boxes.hpp"
#include "lapwing/graph/compose/sampling.hpp"
#include "lapwing/ops/heatmap_peaks.hpp"
#include "lapwing/ops/max_pool_regions.hpp"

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

/// The second output is for training, and stays empty.
inline Values roi_pool(Builder& b, const Op& op) {
  const Regions regions = regions_of(b, op);
  const ValueId x = to_nhwc(b, op, op[0]);
  const ValueId owners = checked_places(b, regions.owners, image_shape(b, x)[0]);
  const ValueId y = b.add(ops::MaxPoolRegions{regions.bins}, {x, regions.boxes, owners});
  return {from_nhwc(b, op, y), zeros(b, {ElementType::int32, {0}})};
}

inline Values heatmap_max_keypoint(Builder& b, const Op& op) {
  return {b.add(ops::HeatmapPeaks{op.flag("should_output_softmax")}, {op[0], op[1]})};
}

inline constexpr Operator region_operators[] = {
    {"HeatmapMaxKeypoint", 2, 2, "f32", heatmap_max_keypoint},
    {"RoIAlign", 2, 2, "f32", roi_align},
    {"RoIPool", 2, 2, "f32", roi_pool},
};

}  // namespace lapwing::detail::caffe2

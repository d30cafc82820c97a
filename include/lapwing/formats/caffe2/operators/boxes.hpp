#pragma once
// Detectron's operators on upright boxes.

#include <vector>

#include "lapwing/formats/caffe2/op.hpp"
#include "lapwing/graph/compose/proposals.hpp"

namespace lapwing::detail::caffe2 {

inline BoxRules box_rules(const Op& op) {
  require_support(!op.flag("rotated"), "rotated boxes are unsupported");
  return BoxRules{op.flag("legacy_plus_one", true)};
}

inline Values proposals(Builder& b, const Op& op) {
  return generate_proposals(
      b, {.scores = op[0], .deltas = op[1], .images = op[2], .anchors = op[3]},
      {.boxes = box_rules(op),
       .stride = 1 / op.single("spatial_scale", 1.0F / 16),
       .candidates = op.integer("pre_nms_topN", 6000),
       .least_size = op.single("min_size", 16),
       .suppression = {op.integer("post_nms_topN", 300), Clamp{}.low, op.single("nms_thresh", 0.7F)}});
}

inline Values bbox_transform(Builder& b, const Op& op) {
  const Reals weights = op.states("weights") ? op.argument("weights").reals : Reals(4, 1);
  require(weights.size() == 4, "it needs 4 weights");
  return move_boxes(
      b, op[0], op[1], op[2],
      {.boxes = box_rules(op), .weights = box_at(weights, 0), .scales_back = op.flag("apply_scale", true)});
}

inline Suppression suppression_of(const Op& op, Index most) {
  if (!op.flag("soft_nms_enabled")) return {most, Clamp{}.low, op.single("nms", 0.3F)};
  require_support(op.text("soft_nms_method", "linear") == "gaussian",
                  "soft NMS is supported only with the gaussian method");
  return {0, op.single("soft_nms_min_score_thres", 0.001F), 1, op.single("soft_nms_sigma", 0.5F) / 2};
}

inline Values box_with_nms_limit(Builder& b, const Op& op) {
  const Index most = op.integer("detections_per_im", 100);
  return keep_detections(b, op[0], op[1], op.optional(2),
                         {.boxes = box_rules(op),
                          .is_agnostic = op.flag("cls_agnostic_bbox_reg"),
                          .first_box_class = op.flag("input_boxes_include_bg_cls", true) ? 0 : 1,
                          .first_class = op.flag("output_classes_include_bg_cls", true) ? 0 : 1,
                          .least_score = op.single("score_thresh", 0.05F),
                          .most = most,
                          .suppression = suppression_of(op, most)});
}

/// The inputs are each level's RoIs, and then each level's scores.
inline Values collect(Builder& b, const Op& op) {
  const auto middle = op.operands.begin() + std::ssize(op.operands) / 2;
  return {collect_proposals(b, {op.operands.begin(), middle}, {middle, op.operands.end()},
                            op.integer("rpn_post_nms_topN", 2000))};
}

inline Pyramid pyramid_of(const Op& op) {
  const Index lowest = op.integer("roi_min_level", 2);
  const Index highest = op.integer("roi_max_level", 5);
  require(lowest <= highest && highest - lowest < std::ssize(op.outputs), "levels ", lowest, " to ", highest,
          " do not fit its outputs");
  return {.boxes = box_rules(op),
          .levels = {lowest, highest + 1},
          .canonical_size = op.single("roi_canonical_scale", 224),
          .canonical_level = op.single("roi_canonical_level", 4)};
}

inline Values distribute(Builder& b, const Op& op) { return distribute_proposals(b, op[0], pyramid_of(op)); }

inline Values collect_and_distribute(Builder& b, const Op& op) {
  Values results = collect(b, op);
  for (const ValueId id : distribute_proposals(b, results[0], pyramid_of(op))) results.push_back(id);
  return results;
}

inline constexpr Operator box_operators[] = {
    {"BBoxTransform", 3, 3, "f32", bbox_transform},
    {"BoxWithNMSLimit", 2, 3, "f32", box_with_nms_limit},
    {"CollectAndDistributeFpnRpnProposals", 2, any_number, "f32", collect_and_distribute},
    {"CollectRpnProposals", 2, any_number, "f32", collect},
    {"DistributeFpnProposals", 1, 1, "f32", distribute},
    {"GenerateProposals", 4, 4, "f32", proposals},
    {"GenerateProposalsCPP", 4, 4, "f32", proposals},
};

}  // namespace lapwing::detail::caffe2

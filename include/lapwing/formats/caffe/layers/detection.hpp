#pragma once
// The layers of SSD, and Fast R-CNN's pooling of regions.

#include <cmath>
#include <cstddef>
#include <vector>

#include "lapwing/formats/caffe/op.hpp"
#include "lapwing/graph/compose/detections.hpp"
#include "lapwing/graph/compose/layers.hpp"
#include "lapwing/ops/max_pool_regions.hpp"

namespace lapwing::detail::caffe {

/// The width and the height, in pixels, of each box of a cell.
inline std::vector<float> prior_sizes(const Op& op) {
  constexpr std::size_t most_sizes = 100;
  const std::vector<float> least = op.reals("min_size");
  const std::vector<float> most = op.reals("max_size");
  const std::vector<float> stated_ratios = op.reals("aspect_ratio");
  require(!least.empty() && (most.empty() || most.size() == least.size()),
          "it needs a min_size, and a max_size for each or for none");
  if (larger(least.size(), stated_ratios.size()) > most_sizes)
    fail(ErrorKind::limit, "it has more than the limit of ", most_sizes, " sizes or aspect ratios");
  std::vector<float> ratios{1};
  for (const float ratio : stated_ratios) {
    require(ratio > 0, "an aspect ratio must be positive");
    bool is_new = true;
    for (const float known : ratios) is_new &= std::fabs(ratio - known) >= 1e-6F;
    if (is_new) ratios.push_back(ratio);
    if (is_new && op.flag("flip", true)) ratios.push_back(1 / ratio);
  }
  std::vector<float> sizes;
  for (std::size_t index = 0; index < least.size(); ++index) {
    for (std::size_t kind = 0; kind < ratios.size(); ++kind) {
      sizes.push_back(least[index] * std::sqrt(ratios[kind]));
      sizes.push_back(least[index] / std::sqrt(ratios[kind]));
      if (kind == 0 && !most.empty()) sizes.resize(sizes.size() + 2, std::sqrt(least[index] * most[index]));
    }
  }
  return sizes;
}

/// A constant: the corners of the boxes of each cell, as shares of the image, and then a variance for each corner.
inline Values prior_box_layer(Builder& b, const Op& op) {
  const Dims map = dims_of_rank(b, b.input(), 4, "the first bottom");
  const Index cells[] = {map[3].fixed(), map[2].fixed()};
  const std::vector<float> sizes = prior_sizes(op);
  std::vector<float> variances = op.reals("variance");
  if (variances.size() <= 1) variances.resize(4, variances.empty() ? 0.1F : variances[0]);
  require(variances.size() == 4, "it needs 1 or 4 variances, not ", variances.size());
  float image[2] = {};
  float steps[2] = {};
  for (Index axis = 0; axis < 2; ++axis) {
    Index pixels = op.integer(axis == 0 ? "img_w" : "img_h", op.integer("img_size", 0));
    if (pixels == 0) pixels = dims_of_rank(b, b.input(1), 4, "the second bottom")[3 - axis].fixed();
    require(pixels > 0 && cells[axis] > 0, "the image and its map cannot be empty");
    image[axis] = static_cast<float>(pixels);
    steps[axis] = op.single(axis == 0 ? "step_w" : "step_h", op.single("step", 0));
    if (steps[axis] == 0) steps[axis] = image[axis] / static_cast<float>(cells[axis]);
  }
  const float offset = op.single("offset", 0.5F);
  const Clamp limits = op.flag("clip") ? Clamp{0, 1} : Clamp{};
  const Index per_cell = 2 * std::ssize(sizes);
  const Index count = stated_shape(b, {cells[0], cells[1], per_cell}).count();
  return {b.constant({ElementType::float32, {1, 2, count}}, [&](std::byte* bytes) {
    for (Index index = 0; index < count; ++index) {
      const Index axis = index % 2;
      const Index cell = axis == 0 ? index / per_cell % cells[0] : index / per_cell / cells[0];
      const float half = sizes[to_size(index % per_cell / 4 * 2 + axis)] / 2;
      const float centre = (static_cast<float>(cell) + offset) * steps[axis];
      as<float>(bytes)[index] = limits((index % 4 < 2 ? centre - half : centre + half) / image[axis]);
      as<float>(bytes)[count + index] = variances[to_size(index % 4)];
    }
  })};
}

/// The predicted boxes, as [image][class, or 1 if they share them][prior][corners].
inline ValueId decoded_boxes(Builder& b, const Op& op, Index images, Index kinds, Index priors) {
  enum Code : Index { corner = 1, centre_and_size, corner_and_size };
  const Index code = op.integer("code_type", corner);
  require_support(code >= corner && code <= corner_and_size, "code_type ", code, " is unsupported");
  // Each coordinate gets a row, since those are long.
  const ValueId table = transpose(b, reshape(b, pick(b, b.input(2), 0, 0), {-1, priors, 4}), {0, 2, 1});
  const ValueId corners = pick(b, table, 0, 0);
  const Values ends = split_evenly(b, corners, 0, 2);
  const ValueId sizes = subtract(b, ends[1], ends[0]);
  ValueId codes = transpose(b, reshape(b, b.input(), {images, priors, kinds, 4}), {0, 2, 3, 1});
  if (!op.flag("variance_encoded_in_target")) codes = multiply(b, codes, pick(b, table, 0, 1));
  if (code == corner_and_size) codes = multiply(b, codes, concatenate(b, {sizes, sizes}, 0));
  const Values halves = split_evenly(b, codes, 2, 2);
  const ValueId boxes = code == centre_and_size
                            ? moved_corners(b, halves[0], halves[1], times(b, add(b, ends[0], ends[1]), 0.5), sizes)
                            : add(b, codes, corners);
  return transpose(b, clamp(b, boxes, op.flag("clip") ? Clamp{0, 1} : Clamp{}), {0, 1, 3, 2});
}

/// The results of `suppress_overlaps` for each listed class of one image, whose boxes are [kind][prior][corners].
inline Values suppress_classes(Builder& b, ValueId boxes, ValueId scores, const Integers& classes,
                               const Suppression& rule) {
  if (b.shape(boxes)[0] == 1)
    return suppress_overlaps(b, pick(b, boxes, 0, 0), gather(b, scores, b.list(classes), 0), rule);
  Values parts[3];
  for (const Index kind : classes) {
    const Values kept = suppress_overlaps(b, pick(b, boxes, 0, kind), slice(b, scores, 0, kind, 1), rule);
    for (std::size_t output = 0; output < kept.size(); ++output) parts[output].push_back(kept[output]);
  }
  return {concatenate(b, parts[0], 0), concatenate(b, parts[1], 0), concatenate(b, parts[2], 0)};
}

/// Rows of an image's number, a class, a score and corners. As in OpenCV, there are `keep_top_k` for each image: those
/// that were found, by image and then best first, and then rows of zeros. So no shape depends on the scores.
inline Values detection_output_layer(Builder& b, const Op& op) {
  const Index class_count = op.positive("num_classes");
  const Index kinds = op.flag("share_location", true) ? 1 : class_count;
  const Index images = b.shape(b.input())[b.axis(b.input(), 0)];
  const Index priors = shape_of_rank(b, b.input(2), 3, "the priors")[2] / 4;
  require(images > 0 && priors > 0 &&
              b.shape(b.input()).count() == stated_shape(b, {images, priors, kinds, 4}).count() &&
              b.shape(b.input(1)).count() == stated_shape(b, {images, priors, class_count}).count(),
          "locations of shape ", b.shape(b.input()), " or scores of shape ", b.shape(b.input(1)), " do not fit ",
          priors, " priors and ", class_count, " classes");
  Integers classes = axes_between(0, class_count);
  std::erase(classes, op.integer("background_label_id", 0));
  require(!classes.empty(), "it needs a class besides the background");

  const Message nms = op.message("nms_param");
  require_support(nms.real("eta", 1) == 1, "an adaptive threshold (eta) is unsupported");
  const Index candidates = nms.integer("top_k", -1) < 0 ? priors : smaller(priors, nms.integer("top_k", -1));
  const Index rows = op.integer("keep_top_k", -1) < 0 ? candidates * std::ssize(classes) : op.positive("keep_top_k");
  require(candidates > 0, "top_k cannot be 0");
  const Suppression rule{.most = smaller(candidates, rows),
                         .least_score = std::nextafter(op.single("confidence_threshold", Clamp{}.low), Clamp{}.high),
                         .most_overlap = nms.single("nms_threshold", 0.3F),
                         .candidates = candidates};

  const ValueId boxes = decoded_boxes(b, op, images, kinds, priors);
  const ValueId scores = transpose(b, reshape(b, b.input(1), {images, priors, class_count}), {0, 2, 1});
  Values tables;
  Values uses;
  for (Index image = 0; image < images; ++image) {
    const ValueId own = pick(b, boxes, 0, image);
    const BestDetections best =
        best_detections(b, suppress_classes(b, own, pick(b, scores, 0, image), classes, rule), rows);
    const ValueId labels = gather(b, cast(b, b.list(classes), ElementType::int32), best.classes, 0);
    const ValueId places =
        kinds == 1 ? best.boxes
                   : add(b, best.boxes, with_number(b, Arithmetic::multiply, labels, static_cast<double>(priors)));
    const ValueId number = broadcast_to(b, b.scalar(ElementType::float32, static_cast<double>(image)), b.dims(labels));
    const ValueId facts = stack(b, {number, to_reals(b, labels), best.scores}, 1);
    uses.push_back(best.is_used(b));
    tables.push_back(zero_unused(b, concatenate(b, {facts, gather(b, flatten(b, own, 2), places, 0)}, 1), uses.back()));
  }
  ValueId table = tables[0];
  if (images > 1) {
    const ValueId is_used = to_reals(b, concatenate(b, uses, 0));
    table = gather(b, concatenate(b, tables, 0), top_k(b, is_used, b.shape(is_used)[0], 0)[1], 0);
  }
  const Index missing = stated_shape(b, {images, rows}).count() - b.shape(table)[0];
  return {unsqueeze(b, pad(b, table, {0, 0}, {missing, 0}), {0, 1})};
}

/// The second bottom has rows of an image's number and corners.
inline Values roi_pooling_layer(Builder& b, const Op& op) {
  const Shape shape = shape_of_rank(b, b.input(), 4, "the first bottom");
  const ValueId rois = reshape(b, b.input(1), {-1, 5});
  const ValueId boxes = times(b, slice(b, rois, 1, 1, 4), op.real("spatial_scale", 1));
  const ValueId owners = checked_places(b, cast(b, pick(b, rois, 1, 0), ElementType::int32), shape[0]);
  const ops::MaxPoolRegions pooling{{op.positive("pooled_h"), op.positive("pooled_w")}};
  return {channels_first(b, b.add(pooling, {channels_last(b, b.input()), boxes, owners}))};
}

}  // namespace lapwing::detail::caffe

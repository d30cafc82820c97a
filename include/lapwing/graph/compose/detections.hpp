#pragma once
// The last step of one-stage detectors, for composites to call. No shape here depends on the scores.

#include "lapwing/graph/compose/sampling.hpp"

namespace lapwing::detail::compose {

/// Shifts the centres of boxes by shares of their sizes, and scales them by exponentials. Each operand has a row for
/// each of the two axes, and the result one for each of the four sides.
inline ValueId moved_corners(Builder& b, ValueId shifts, ValueId growths, ValueId centres, ValueId sizes) {
  centres = add(b, multiply(b, shifts, sizes), centres);
  const ValueId halves = multiply(b, unary(b, Function::exp, growths), times(b, sizes, 0.5));
  return concatenate(b, {subtract(b, centres, halves), add(b, centres, halves)}, -2);
}

/// Best first. Only the first `count` entries mean anything.
struct BestDetections {
  ValueId boxes;  ///< Their places among all boxes.
  ValueId classes;
  ValueId scores;
  ValueId count;

  ValueId is_used(Builder& b) const {
    return pairwise(b, Arithmetic::less, progression(b, ElementType::int32, b.shape(boxes)[0]), count);
  }
};

/// At most `most` of those that `suppress_overlaps` kept, where each list is a class.
inline BestDetections best_detections(Builder& b, const Values& kept, Index most) {
  const Shape lists = b.shape(kept[0]);
  most = smaller(most, lists.count());
  const ValueId is_used =
      pairwise(b, Arithmetic::less, progression(b, ElementType::int32, lists[1]), unsqueeze(b, kept[2], {1}));
  const ValueId scores = select(b, is_used, kept[1], b.scalar(ElementType::float32, static_cast<double>(Clamp{}.low)));
  const Values top = top_k(b, flat(b, scores), most, 0);
  const ValueId count = reduce(b, Arithmetic::add, kept[2], {0}, true);
  return {gather(b, flat(b, kept[0]), top[1], 0),
          with_number(b, Arithmetic::divide, top[1], static_cast<double>(lists[1])), top[0],
          with_number(b, Arithmetic::minimum, count, static_cast<double>(most))};
}

/// Of a matrix of floats, with a boolean for each row.
inline ValueId zero_unused(Builder& b, ValueId rows, ValueId is_used) {
  return select(b, unsqueeze(b, is_used, {1}), rows, b.scalar(ElementType::float32, 0));
}

/// Those of TFLite's and Arm NN's DetectionPostProcess.
struct DetectionSettings {
  Index classes = 0;
  Index most = 0;
  Index classes_per_box = 0;
  bool suppresses_each_class = false;  ///< Otherwise a box competes only with the score of its best class.
  Index most_per_class = 0;
  float least_score = 0;
  float most_overlap = 0;
  double scales[4] = {};  ///< That divide the codes: y, x, height and width.
};

/// From codes [1][box][4] and anchors [box][4], both as centres and sizes, to corners. It works on rows of one
/// coordinate, which are long.
inline ValueId decode_anchored_boxes(Builder& b, ValueId codes, ValueId anchors, const double (&scales)[4]) {
  const auto rows = [&](ValueId x) { return slice(b, to_reals(b, transpose(b, x, {1, 0})), 0, 0, 4); };
  const ValueId divisors = b.constant(ElementType::float32, {4, 1}, std::vector<double>(scales, scales + 4));
  const Values moves = split_evenly(b, divide(b, rows(squeeze(b, codes, {0})), divisors), 0, 2);
  const Values bases = split_evenly(b, rows(anchors), 0, 2);
  return transpose(b, moved_corners(b, moves[0], moves[1], bases[0], bases[1]), {1, 0});
}

/// Decodes an SSD's boxes, and keeps the best that do not overlap. Scores are [1][box][class], with any background
/// first. It gives boxes, classes and scores, with zeros after the last; and how many there are.
inline Values detect(Builder& b, ValueId codes, ValueId scores, ValueId anchors, const DetectionSettings& settings) {
  const Shape given = b.shape(scores);
  require(given.rank() == 3 && given[0] == 1 && settings.classes <= given[2], "scores of shape ", given,
          " do not fit one image and ", settings.classes, " classes");
  scores = slice(b, squeeze(b, scores, {0}), 1, given[2] - settings.classes, settings.classes);
  const ValueId boxes = decode_anchored_boxes(b, codes, anchors, settings.scales);
  const auto suppress = [&](ValueId columns, Index most) {
    return suppress_overlaps(b, boxes, to_reals(b, transpose(b, columns, {1, 0})),
                             {most, settings.least_score, settings.most_overlap});
  };

  const Index ranks = settings.classes_per_box;
  const Index each = settings.suppresses_each_class ? 1 : smaller(ranks, settings.classes);
  BestDetections found{};
  if (settings.suppresses_each_class) {
    found = best_detections(b, suppress(scores, smaller(settings.most_per_class, settings.most)), settings.most);
  } else {
    const ValueId best = unsqueeze(b, arg_extreme(b, scores, 1, true, ElementType::int32), {1});
    const Values kept = suppress(gather_elements(b, scores, best, 1), settings.most);
    const ValueId places = squeeze(b, kept[0], {0});
    const Values top = top_k(b, gather(b, scores, places, 0), each, 1);
    found = {places, top[1], top[0], kept[2]};
  }

  const Index most = b.shape(found.boxes)[0];
  const ValueId is_used = found.is_used(b);
  const auto listed = [&](ValueId values) {
    return zero_unused(b, reshape(b, to_reals(b, values), {most, -1}), is_used);
  };
  const auto padded = [&](ValueId rows, Index width) {
    const ValueId wide = pad(b, rows, {0, 0}, {0, settings.suppresses_each_class ? 0 : (ranks - each) * width});
    const ValueId list = reshape(b, wide, {1, -1, width});
    return pad(b, list, {0, 0, 0}, {0, settings.most * ranks - b.shape(list)[1], 0});
  };
  return {padded(tile(b, listed(gather(b, boxes, found.boxes, 0)), {1, each}), 4),
          squeeze(b, padded(listed(found.classes), 1), {2}), squeeze(b, padded(listed(found.scores), 1), {2}),
          to_reals(b, found.count)};
}

}  // namespace lapwing::detail::compose

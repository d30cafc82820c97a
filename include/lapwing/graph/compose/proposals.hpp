#pragma once
// Region proposals and their refinement, on upright boxes, as two-stage detectors use them. How many boxes there are
// depends on the scores, so these are expanded in every run.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/graph/compose/sampling.hpp"

namespace lapwing::detail::compose {

/// Left, top, right, bottom.
using Box = std::array<float, 4>;
using Reals = std::vector<float>;

inline std::span<const float> reals_in(const Builder& b, ValueId x) {
  require(is_float32(b, x), "it takes floats, not ", to_string(b.spec(x)));
  return {as<float>(b.data(x)), to_size(b.shape(x).count())};
}

/// A vector, or rows of `width`.
inline ValueId table_of(Builder& b, const Reals& elements, Index width = 0) {
  const Shape shape = width == 0 ? Shape{std::ssize(elements)} : Shape{std::ssize(elements) / width, width};
  return b.constant({ElementType::float32, shape}, [&](std::byte* to) { std::ranges::copy(elements, as<float>(to)); });
}

inline Box box_at(std::span<const float> elements, Index first, Index step = 1) {
  const float* at = elements.data() + first;
  return {at[0], at[step], at[2 * step], at[3 * step]};
}

/// The places of the `most` highest scores, best first, or of all if that is not positive.
inline Integers best_places(std::span<const float> scores, Index most) {
  Integers places = axes_between(0, std::ssize(scores));
  const auto rank = [&](Index place) {
    return std::pair{std::isnan(scores[to_size(place)]) ? Clamp{}.high : -scores[to_size(place)], place};
  };
  const Index kept = most > 0 ? smaller(most, std::ssize(places)) : std::ssize(places);
  std::ranges::partial_sort(places, places.begin() + kept, {}, rank);
  places.resize(to_size(kept));
  return places;
}

class BoxRules {
 public:
  /// With `includes_last`, the right and bottom sides are the last pixels of a box, and not the first outside it.
  explicit BoxRules(bool includes_last) : one_(includes_last ? 1 : 0) {}

  /// Along axis 0 it is the width.
  float size(const Box& box, std::size_t axis) const { return box[axis + 2] - box[axis] + one_; }

  /// Shifts the centre by shares of the size, scales by exponentials, and cuts off what is outside the image.
  Box moved(const Box& box, const Box& deltas, float width, float height) const {
    constexpr float most_growth = 4.135166556742356F;  // log(1000 / 16)
    Box result{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const float centre = deltas[axis] * size(box, axis) + (box[axis] + 0.5F * size(box, axis));
      const float half = 0.5F * std::exp(smaller(deltas[axis + 2], most_growth)) * size(box, axis);
      const float last = std::trunc(axis == 0 ? width : height) - one_;
      result[axis] = larger(0.0F, smaller(centre - half, last));
      result[axis + 2] = larger(0.0F, smaller(centre + half - one_, last));
    }
    return result;
  }

  struct Pick {
    Index box;
    float score;
  };

  /// Non-maximum suppression, best first. With no positive `rule.most`, any number are kept.
  std::vector<Pick> survivors(const std::vector<Box>& boxes, const Reals& scores, Suppression rule) const {
    Reals corners;
    for (const Box& box : boxes) corners.insert(corners.end(), {box[0], box[1], box[2] + one_, box[3] + one_});
    if (rule.most <= 0) rule.most = std::ssize(boxes);
    std::vector<Suppression::Candidate> heap(boxes.size());
    std::vector<std::int32_t> kept(boxes.size());
    Reals kept_scores(boxes.size());
    std::vector<Pick> picks(to_size(rule.select(corners.data(), scores, heap.data(), kept.data(), kept_scores.data())));
    for (std::size_t index = 0; index < picks.size(); ++index) picks[index] = {kept[index], kept_scores[index]};
    return picks;
  }

 private:
  float one_;
};

/// Each image has a height, a width and the factor that it was scaled by.
inline std::span<const float> image_facts(const Builder& b, ValueId x) {
  require(b.rank(x) == 2 && b.shape(x)[1] == 3, "the facts of the images must have 3 columns, not the shape ",
          b.shape(x));
  return reals_in(b, x);
}

struct ProposalRules {
  BoxRules boxes;
  float stride;      ///< The image's pixels from one cell of the map to the next.
  Index candidates;  ///< So many of the best are decoded.
  float least_size;  ///< Of a side, before the image was scaled.
  Suppression suppression;
};

struct ProposalInputs {
  ValueId scores;  ///< [image][anchor][height][width]
  ValueId deltas;
  ValueId images;  ///< See `image_facts`.
  ValueId anchors;
};

/// Gives rows of an image's index and a box, and their scores.
inline Values generate_proposals(Builder& b, const ProposalInputs& in, const ProposalRules& proposal) {
  const BoxRules& rules = proposal.boxes;
  const Shape map = b.shape(in.scores);
  require(map.rank() == 4, "the scores need 4 axes, not the shape ", map);
  require_support(b.shape(in.anchors).channels() != 5, "rotated boxes are unsupported");
  require(b.shape(in.deltas) == map.with(1, 4 * map[1]) && b.shape(in.images) == Shape{map[0], 3} &&
              b.shape(in.anchors) == Shape{map[1], 4},
          "deltas of shape ", b.shape(in.deltas), ", facts of images of shape ", b.shape(in.images),
          " or anchors of shape ", b.shape(in.anchors), " do not fit scores of shape ", map);
  const Index pixels = map[2] * map[3];
  const std::span<const float> deltas = reals_in(b, in.deltas);
  const std::span<const float> anchors = reals_in(b, in.anchors);
  Reals rois;
  Reals roi_scores;
  for (Index image = 0; image < map[0]; ++image) {
    const std::span<const float> facts = image_facts(b, in.images).subspan(to_size(3 * image));
    const std::span<const float> all =
        reals_in(b, in.scores).subspan(to_size(image * map[1] * pixels), to_size(map[1] * pixels));
    std::vector<Box> boxes;
    Reals scores;
    for (const Index place : best_places(all, proposal.candidates)) {
      const Index kind = place / pixels;
      const Index cell[] = {place % map[3], place % pixels / map[3]};
      Box box = box_at(anchors, 4 * kind);
      for (std::size_t side = 0; side < 4; ++side) box[side] += static_cast<float>(cell[side % 2]) * proposal.stride;
      box = rules.moved(box, box_at(deltas, (image * map[1] + kind) * 4 * pixels + place % pixels, pixels), facts[1],
                        facts[0]);
      const auto is_fit = [&](std::size_t axis) {
        return rules.size(box, axis) >= proposal.least_size * facts[2] &&
               box[axis] + rules.size(box, axis) / 2 < facts[1 - axis];
      };
      if (!is_fit(0) || !is_fit(1)) continue;
      boxes.push_back(box);
      scores.push_back(all[to_size(place)]);
    }
    for (const auto& [index, score] : rules.survivors(boxes, scores, proposal.suppression)) {
      const Box& box = boxes[to_size(index)];
      rois.insert(rois.end(), {static_cast<float>(image), box[0], box[1], box[2], box[3]});
      roi_scores.push_back(score);
    }
  }
  return {table_of(b, rois, 5), table_of(b, roi_scores)};
}

/// Rows of a box, which may follow its image's index.
inline Shape roi_shape(const Builder& b, ValueId rois) {
  const Shape shape = b.shape(rois);
  require(shape.rank() == 2 && (shape[1] == 4 || shape[1] == 5), "RoIs must have 4 or 5 columns, not the shape ",
          shape);
  return shape;
}

struct BoxMoves {
  BoxRules boxes;
  Box weights;       ///< Each delta is divided by its own.
  bool scales_back;  ///< The results are in the pixels of the scaled image.
};

/// Moves each RoI by the deltas of each class. The second output counts the RoIs of each image.
inline Values move_boxes(Builder& b, ValueId regions, ValueId class_deltas, ValueId image_list, const BoxMoves& how) {
  const BoxRules& rules = how.boxes;
  const Shape shape = roi_shape(b, regions);
  const Shape moves = b.shape(class_deltas);
  require(moves.rank() == 2 && moves[0] == shape[0] && moves[1] % 4 == 0, "deltas of shape ", moves,
          " do not fit RoIs of shape ", shape);
  const std::span<const float> rois = reals_in(b, regions);
  const std::span<const float> images = image_facts(b, image_list);
  const std::span<const float> all_deltas = reals_in(b, class_deltas);
  Reals boxes;
  Reals counts(images.size() / 3);
  for (Index row = 0; row < shape[0]; ++row) {
    const float image = shape[1] == 5 ? rois[to_size(5 * row)] : 0;
    require(image >= 0 && image < static_cast<float>(counts.size()), "RoI ", row, " belongs to none of the images");
    const std::span<const float> facts = images.subspan(3 * static_cast<std::size_t>(image));
    ++counts[static_cast<std::size_t>(image)];
    Box box = box_at(rois, (row + 1) * shape[1] - 4);
    for (float& side : box) side /= facts[2];
    for (Index column = 0; column < moves[1]; column += 4) {
      Box deltas = box_at(all_deltas, row * moves[1] + column);
      for (std::size_t side = 0; side < 4; ++side) deltas[side] /= how.weights[side];
      for (const float side : rules.moved(box, deltas, facts[1] / facts[2] + 0.5F, facts[0] / facts[2] + 0.5F))
        boxes.push_back(how.scales_back ? side * facts[2] : side);
    }
  }
  return {reshape(b, table_of(b, boxes), moves), table_of(b, counts)};
}

struct DetectionRules {
  BoxRules boxes;
  bool is_agnostic;       ///< One box serves all classes.
  Index first_box_class;  ///< 1 if the inputs lack the background.
  Index first_class;      ///< That which the outputs call 0.
  float least_score;      ///< A box needs more than this.
  Index most;             ///< For each image.
  Suppression suppression;
};

/// Suppresses each class's overlaps apart, and keeps the best of each image.
class DetectionFilter {
 public:
  DetectionFilter(const Builder& b, ValueId scores, ValueId boxes, const DetectionRules& rules)
      : rules_(rules),
        scores_(reals_in(b, scores)),
        boxes_(reals_in(b, boxes)),
        classes_(b.shape(scores)[b.axis(scores, 1)]),
        box_columns_(b.shape(boxes)[b.axis(boxes, 1)]) {
    const Index rows = b.shape(scores)[0];
    require(classes_ > 0 && std::ssize(scores_) == rows * classes_ && std::ssize(boxes_) == rows * box_columns_ &&
                box_columns_ == 4 * (box_class(classes_ - 1) + 1),
            "boxes of shape ", b.shape(boxes), " do not fit scores of shape ", b.shape(scores));
  }

  struct Detection {
    Index kind;
    Index row;  ///< Within its image.
    float score;
    Box box;
  };

  Index classes() const { return classes_; }

  /// By class, and then best first. Class 0 is the background.
  std::vector<Detection> among(Range rows) const {
    std::vector<Detection> found;
    for (Index kind = 1; kind < classes_; ++kind) add_class(kind, rows, found);
    Reals scores;
    for (const Detection& each : found) scores.push_back(each.score);
    Integers places = best_places(scores, rules_.most);
    std::ranges::sort(places);
    std::vector<Detection> best;
    for (const Index place : places) best.push_back(found[to_size(place)]);
    return best;
  }

 private:
  Index box_class(Index kind) const { return rules_.is_agnostic ? 0 : kind - rules_.first_box_class; }

  void add_class(Index kind, Range rows, std::vector<Detection>& found) const {
    Integers places;
    std::vector<Box> boxes;
    Reals scores;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const float score = scores_[to_size(row * classes_ + kind - rules_.first_box_class)];
      if (!(score > rules_.least_score)) continue;
      places.push_back(row - rows.begin);
      boxes.push_back(box_at(boxes_, row * box_columns_ + 4 * box_class(kind)));
      scores.push_back(score);
    }
    for (const auto& [index, score] : rules_.boxes.survivors(boxes, scores, rules_.suppression))
      found.push_back({kind, places[to_size(index)], score, boxes[to_size(index)]});
  }

  DetectionRules rules_;
  std::span<const float> scores_;
  std::span<const float> boxes_;
  Index classes_;
  Index box_columns_;
};

/// Scores, boxes and classes; then their count for each image, their rows, and their count for each image and class.
/// `image_rows` counts the rows of each image, and is absent if there is one.
inline Values keep_detections(Builder& b, ValueId class_scores, ValueId class_boxes, ValueId image_rows,
                              const DetectionRules& rules) {
  const DetectionFilter filter{b, class_scores, class_boxes, rules};
  const Index total = b.shape(class_scores)[0];
  const Reals whole{static_cast<float>(total)};
  const std::span<const float> splits = image_rows != no_value ? reals_in(b, image_rows) : whole;
  const Shape per_class = stated_shape(b, {std::ssize(splits), filter.classes()});
  Reals scores, boxes, classes, counts, rows;  // NOLINT(*-isolate-declaration): the outputs
  Reals class_counts(to_size(per_class.count()));
  Range own;
  for (const float size : splits) {
    require(size >= 0 && size <= static_cast<float>(total - own.end), "the images have more than the ", total, " rows");
    own = {own.end, smaller(total, own.end + static_cast<Index>(size))};
    const std::vector<DetectionFilter::Detection> found = filter.among(own);
    for (const auto& [kind, row, score, box] : found) {
      scores.push_back(score);
      boxes.insert(boxes.end(), box.begin(), box.end());
      classes.push_back(static_cast<float>(kind - rules.first_class));
      rows.push_back(static_cast<float>(row));
      ++class_counts[to_size(std::ssize(counts) * filter.classes() + kind)];
    }
    counts.push_back(static_cast<float>(found.size()));
  }
  require(own.end == total, "the images have ", own.end, " of the ", total, " rows");
  return {table_of(b, scores),
          table_of(b, boxes, 4),
          table_of(b, classes),
          table_of(b, counts),
          cast(b, table_of(b, rows), ElementType::int32),
          cast(b, table_of(b, class_counts, filter.classes()), ElementType::int32)};
}

/// The `most` best of the proposals of all levels of a feature pyramid.
inline ValueId collect_proposals(Builder& b, const Values& level_rois, const Values& level_scores, Index most) {
  const ValueId rois = concatenate(b, level_rois, 0);
  const ValueId scores = concatenate(b, level_scores, 0);
  require(b.shape(rois) == Shape{b.shape(scores).count(), 5}, "RoIs of shape ", b.shape(rois),
          " do not fit scores of shape ", b.shape(scores));
  return b.add(ops::Gather{}, {rois, b.list(best_places(reals_in(b, scores), most))});
}

struct Pyramid {
  BoxRules boxes;
  Range levels;
  float canonical_size;  ///< A box of this size belongs to the canonical level, and one twice as large to the next.
  float canonical_level;
};

/// The RoIs of each level of a feature pyramid, by their size, and then where each RoI is among those.
inline Values distribute_proposals(Builder& b, ValueId rois, const Pyramid& pyramid) {
  const BoxRules& rules = pyramid.boxes;
  const Shape shape = roi_shape(b, rois);
  const std::span<const float> corners = reals_in(b, rois);
  const Index lowest = pyramid.levels.begin;
  const Index highest = pyramid.levels.end - 1;
  std::vector<Integers> levels(to_size(pyramid.levels.size()));
  for (Index row = 0; row < shape[0]; ++row) {
    const Box box = box_at(corners, (row + 1) * shape[1] - 4);
    const float size = std::sqrt(rules.size(box, 0) * rules.size(box, 1)) / pyramid.canonical_size;
    const float level = std::floor(pyramid.canonical_level + std::log2(size + 1e-6F));
    levels[to_size(clamped<Index>(converted<std::int32_t>(level), lowest, highest) - lowest)].push_back(row);
  }
  Values results;
  Integers places(to_size(shape[0]));
  for (Index place = 0; const Integers& rows : levels) {
    results.push_back(b.add(ops::Gather{}, {rois, b.list(rows)}));
    for (const Index row : rows) places[to_size(row)] = place++;
  }
  results.push_back(cast(b, b.list(places), ElementType::int32));
  return results;
}

}  // namespace lapwing::detail::compose

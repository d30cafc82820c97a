#pragma once
// Non-maximum suppression.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lapwing/graph/compose/procedures.hpp"

namespace lapwing::detail::compose {

struct Suppression {
  Index most = 0;              ///< Boxes to keep from each list.
  float least_score = 0;       ///< A box with this score is a candidate.
  float most_overlap = 1;      ///< Intersection over union. A box with this much survives.
  float sigma = 0;             ///< Above 0, a survivor's score decays with each overlap.
  bool sorts_corners = false;  ///< Otherwise a box whose corners are the wrong way round is empty.

  struct Candidate {
    float score;
    std::int32_t box;
    Index compared;  ///< How many of the kept boxes it has met.

    bool operator<(const Candidate& other) const {
      return score < other.score || (score == other.score && box > other.box);
    }
  };

  float overlap(const float* a, const float* b) const {
    float areas[] = {1, 1};
    float shared = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const auto ends = [&](const float* box) {
        return sorts_corners && box[axis] > box[axis + 2] ? Clamp{box[axis + 2], box[axis]}
                                                          : Clamp{box[axis], box[axis + 2]};
      };
      const Clamp first = ends(a);
      const Clamp second = ends(b);
      areas[0] *= first.high - first.low;
      areas[1] *= second.high - second.low;
      shared *= larger(0.0F, smaller(first.high, second.high) - larger(first.low, second.low));
    }
    return areas[0] > 0 && areas[1] > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
  }

  /// Returns how many it kept. `heap` has room for every box.
  Index select(const float* boxes, std::span<const float> scores, Candidate* heap, std::int32_t* kept,
               float* kept_scores) const {
    Candidate* end = heap;
    for (std::int32_t box = 0; const float score : scores) {
      if (score >= least_score) *end++ = {score, box, 0};
      ++box;
    }
    std::make_heap(heap, end);
    Index count = 0;
    while (count < most && end != heap) {
      std::pop_heap(heap, end--);
      const float before = end->score;
      bool survives = true;
      for (Index other = count - 1; survives && other >= end->compared; --other) {
        const float share = overlap(boxes + 4 * Index{end->box}, boxes + 4 * Index{kept[other]});
        if (sigma > 0) end->score *= std::exp(-0.5F / sigma * share * share);
        survives = share <= most_overlap && end->score >= least_score;
      }
      end->compared = count;
      if (survives && end->score == before) {
        kept[count] = end->box;
        kept_scores[count++] = before;
      } else if (survives) {
        std::push_heap(heap, ++end);
      }
    }
    return count;
  }
};

/// Boxes are [box][two corners], and scores [list][box]. For each list it gives the boxes that are kept, best first, as
/// int32 [list][most]; their scores; and how many there are. The other places hold zeros.
inline Values suppress_overlaps(Builder& b, ValueId boxes, ValueId scores, const Suppression& rule) {
  const Shape shape = b.shape(scores);
  require(b.type(boxes) == ElementType::float32 && b.type(scores) == ElementType::float32 && shape.rank() == 2 &&
              b.shape(boxes) == Shape{shape[1], 4},
          "boxes of ", to_string(b.spec(boxes)), " do not fit scores of ", to_string(b.spec(scores)));
  require(rule.most >= 0, "the number of boxes to keep cannot be negative");
  const auto run = [rule, count = shape[1]](const Call& call) {
    for (Index list = call.slice.units.begin; list < call.slice.units.end; ++list) {
      std::int32_t* kept = call.output<std::int32_t>(0) + list * rule.most;
      float* kept_scores = call.output<float>(1) + list * rule.most;
      std::fill_n(kept, rule.most, 0);
      std::fill_n(kept_scores, rule.most, 0.0F);
      call.output<std::int32_t>(2)[list] = static_cast<std::int32_t>(
          rule.select(call.input<float>(0), {call.input<float>(1) + list * count, to_size(count)},
                      as<Suppression::Candidate>(call.slice.scratch), kept, kept_scores));
    }
  };
  const Shape picks{shape[0], rule.most};
  return perform(
      b,
      {"non_max_suppression",
       {{ElementType::int32, picks}, {ElementType::float32, picks}, {ElementType::int32, {shape[0]}}},
       run,
       {.units = shape[0], .cost = 40 * shape.count(), .scratch_bytes = shape[1] * bytes_of<Suppression::Candidate>}},
      {boxes, scores});
}

}  // namespace lapwing::detail::compose

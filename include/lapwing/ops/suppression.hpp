#pragma once
// Non-maximum suppression.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

struct Suppression {
  Index most = 0;              ///< Boxes to keep from each list.
  float least_score = 0;       ///< A box with this score is a candidate.
  float most_overlap = 1;      ///< Intersection over union. A box with this much survives.
  float sigma = 0;             ///< Above 0, a survivor's score decays with each overlap.
  bool sorts_corners = false;  ///< Otherwise a box whose corners are the wrong way round is empty.
  Index candidates = 0;        ///< Above 0, only so many of the best are looked at.

  void fields(FieldVisitor auto& visit) const {
    visit(most, least_score, most_overlap, sigma, sorts_corners, candidates);
  }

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
    const Candidate* const floor = candidates > 0 && end - heap > candidates ? end - candidates : heap;
    while (count < most && end != floor) {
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

namespace ops {

/// Boxes are [box][two corners], and scores [list][box]. For each list it gives the boxes that are kept, best first, as
/// int32 [list][most]; their scores; and how many there are. The other places hold zeros.
struct SuppressOverlaps {
  enum Input : Index { boxes, scores };
  enum Output : Index { kept, kept_scores, counts };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "non_max_suppression", .arity = {2, 2, 3}, .jumps = true};

  Suppression rule = {};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == kept_scores ? ElementType::float32 : ElementType::int32;
  }

  constexpr Result<Shape> infer(const Specs& node, Index output) const {
    const Shape& lists = node.in(scores).shape;
    if (lists.rank() != 2 || node.in(boxes).shape != Shape{lists[1], 4})
      return wrong_shape("the boxes do not fit the scores");
    if (rule.most < 0) return wrong_operand("the number of boxes to keep cannot be negative");
    return output == counts ? Shape{lists[0]} : Shape{lists[0], rule.most};
  }

  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, ElementType::float32); }

  /// The units are the lists.
  struct Plan {
    Suppression rule;
    Index lists;
    Index length;

    void fields(FieldVisitor auto& visit) const { visit(rule, lists, length); }

    constexpr Work work() const {
      return {.load = {.units = lists,
                       .cost = 40 * lists * length,
                       .scratch_bytes = round_up(length * bytes_of<Suppression::Candidate>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index list = slice.units.begin; list < slice.units.end; ++list) {
        std::int32_t* best = tensors.output<std::int32_t>(kept) + list * rule.most;
        float* best_scores = tensors.output<float>(kept_scores) + list * rule.most;
        std::fill_n(best, rule.most, 0);
        std::fill_n(best_scores, rule.most, 0.0F);
        const std::span own{tensors.input<float>(scores) + list * length, to_size(length)};
        const Index count =
            rule.select(tensors.input<float>(boxes), own, as<Suppression::Candidate>(slice.scratch), best, best_scores);
        tensors.output<std::int32_t>(counts)[list] = static_cast<std::int32_t>(count);
      }
    }
  };

  constexpr Plan bind(const Specs& node) const { return {rule, node.in(scores).shape[0], node.in(scores).shape[1]}; }
};

}  // namespace ops
}  // namespace lapwing::detail

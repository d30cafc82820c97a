#pragma once
// Counts of right and wrong answers: top-k, the confusion of classes, and intersection over union.

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "lapwing/io/preprocessing.hpp"
#include "lapwing/io/values.hpp"

namespace lapwing {

/// The right answer for one sample: a class, or a mask with a class for each pixel. Negative ones do not count.
struct GroundTruth {
  Extent2d size = {1, 1};
  std::vector<std::int32_t> classes = {};
};

struct ClassCounts {
  std::int64_t truths = 0;
  std::int64_t answers = 0;
  std::int64_t correct = 0;

  /// Intersection over union.
  double iou() const { return static_cast<double>(correct) / static_cast<double>(truths + answers - correct); }
};

/// A *position* is a sample, or a pixel of a mask.
struct Score {
  std::int64_t positions = 0;
  std::int64_t correct = 0;
  std::int64_t in_top = 0;  ///< Whose true class is among the best k.
  /// Positions for each pair of a true class and an answer.
  std::map<std::pair<Index, Index>, std::int64_t> confusion = {};

  double accuracy() const { return share(correct); }
  double top_accuracy() const { return share(in_top); }

  /// Of the classes that occur, as a truth or as an answer.
  std::map<Index, ClassCounts> by_class() const {
    std::map<Index, ClassCounts> classes;
    for (const auto& [pair, count] : confusion) {
      classes[pair.first].truths += count;
      classes[pair.second].answers += count;
      if (pair.first == pair.second) classes[pair.first].correct += count;
    }
    return classes;
  }

  double mean_iou() const {
    const std::map<Index, ClassCounts> classes = by_class();
    double sum = 0;
    for (const auto& [number, counts] : classes) sum += counts.iou();
    return classes.empty() ? 0 : sum / static_cast<double>(classes.size());
  }

 private:
  double share(std::int64_t count) const {
    return positions > 0 ? static_cast<double>(count) / static_cast<double>(positions) : 0;
  }
};

namespace detail {

/// A model's output as answers. It holds a score for each class; or one number, which is a class if it is a plain
/// integer, and else the chance of class 1. Of a batch, the first sample counts.
class Answers {
 public:
  Answers(AnyView output, bool is_mask, ImageLayout layout) : output_(output) {
    const TensorSpec& spec = output.spec();
    const Shape& shape = spec.shape;
    require(is_number(spec.type) && shape.count() > 0, "the output ", to_string(spec), " holds no scores");
    if (!is_mask) {
      scores_ = shape.count({shape.rank() > 1 ? 1 : 0, shape.rank()});
      return;
    }
    require(shape.rank() >= 2 && shape.rank() <= 4, "the output ", to_string(spec), " is no mask");
    const bool is_planar = shape.rank() == 4 && layout == ImageLayout::nchw;
    const Index rows = shape.rank() == 2 ? 0 : is_planar ? 2 : 1;
    size_ = {shape[rows], shape[rows + 1]};
    scores_ = shape.rank() < 4 ? 1 : shape[is_planar ? 1 : 3];
    pixel_stride_ = is_planar ? 1 : scores_;
    class_stride_ = is_planar ? size_.area() : 1;
  }

  Extent2d size() const { return size_; }

  /// Unknown for an output that holds class numbers.
  std::optional<Index> classes() const {
    return scores_ > 1 ? std::optional{scores_} : holds_classes() ? std::nullopt : std::optional<Index>{2};
  }

  /// Ties go to the lower class, and NaN loses.
  Index best(Index position) const {
    if (scores_ == 1) {
      const double value = score(position, 0);
      return holds_classes() ? static_cast<Index>(clamped(value, -1.0, 1e9)) : value > 0.5 ? 1 : 0;
    }
    Index best = 0;
    double highest = score(position, 0);
    for (Index other = 1; other < scores_; ++other) {
      const double value = score(position, other);
      if (value <= highest) continue;
      best = other;
      highest = value;
    }
    return best;
  }

  bool is_in_top(Index position, Index truth, Index top) const {
    if (scores_ == 1) return best(position) == truth;
    const double own = score(position, truth);
    Index ahead = 0;
    for (Index other = 0; other < scores_; ++other)
      ahead += score(position, other) > own || (score(position, other) == own && other < truth) ? 1 : 0;
    return ahead < top;
  }

 private:
  bool holds_classes() const { return !is_real(output_.spec().type) && !is_quantized(output_.spec()); }

  double score(Index position, Index number) const {
    const double value = real_value(output_, position * pixel_stride_ + number * class_stride_);
    return std::isnan(value) ? -HUGE_VAL : value;
  }

  AnyView output_;
  Extent2d size_ = {1, 1};
  Index scores_ = 1;
  Index pixel_stride_ = 1;
  Index class_stride_ = 1;
};

/// Counts one sample, and returns the answer for each of its positions. A mask of another size than the truth is read
/// at the pixel under each true pixel's centre.
inline std::vector<Index> count_sample(Score& score, const Answers& answers, const GroundTruth& truth, Index top) {
  std::vector<Index> best;
  for (Index position = 0; position < answers.size().area(); ++position) best.push_back(answers.best(position));
  std::vector<Index> given;
  for (Index place = 0; place < truth.size.area(); ++place) {
    const Index row = (2 * (place / truth.size.width) + 1) * answers.size().height / (2 * truth.size.height);
    const Index column = (2 * (place % truth.size.width) + 1) * answers.size().width / (2 * truth.size.width);
    const Index position = row * answers.size().width + column;
    const Index answer = given.emplace_back(best[to_size(position)]);
    const Index right = truth.classes[to_size(place)];
    if (right < 0) continue;
    require(right < answers.classes().value_or(right + 1), "its class is ", right, ", but the model has ",
            answers.classes().value_or(0), " classes, from 0");
    ++score.positions;
    ++score.confusion[{right, answer}];
    score.correct += answer == right ? 1 : 0;
    score.in_top += answer == right || (top > 1 && answers.is_in_top(position, right, top)) ? 1 : 0;
  }
  return given;
}

}  // namespace detail
}  // namespace lapwing

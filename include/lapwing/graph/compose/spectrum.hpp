#pragma once
// Fourier transforms. A complex number is a last axis of two floats.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "lapwing/graph/compose/procedures.hpp"
#include "lapwing/graph/compose/shapes.hpp"

namespace lapwing::detail::compose {

/// Radix 2, on several rows at a time so that each butterfly is a loop that compilers vectorise.
class FourierPlan {
 public:
  static constexpr Index lanes = 8;

  /// The length is a power of two. Real rows go two to a lane, as the parts of one complex row.
  FourierPlan(Index rows, Index length, bool is_real) : rows_(rows), length_(length), is_real_(is_real) {
    for (Index i = 0, reversed = 0; i < length; ++i) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
      steps_.push_back({reversed, static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
      for (Index bit = length / 2; bit > 0 && ((reversed ^= bit) & bit) == 0;) bit /= 2;
    }
  }

  Index bins() const { return is_real_ ? length_ / 2 + 1 : length_; }

  Workload workload() const {
    return {
        .units = ceil_div(rows_, band()), .cost = 100 * rows_ * length_, .scratch_bytes = length_ * bytes_of<Point>};
  }

  void operator()(const Call& call) const {
    Point* points = as<Point>(call.slice.scratch);
    for (Index first = call.slice.units.begin * band(); first < call.slice.units.end * band(); first += band()) {
      const Index count = smaller(band(), rows_ - first);
      load(call.input<float>() + first * length_ * (is_real_ ? 1 : 2), count, points);
      transform(points);
      store(points, count, call.output<float>() + first * bins() * 2);
    }
  }

 private:
  struct Point {
    float parts[2][lanes];
  };

  struct Place {
    Index reversed;
    float cosine;
    float sine;
  };

  Index band() const { return is_real_ ? 2 * lanes : lanes; }

  void load(const float* input, Index rows, Point* points) const {
    if (rows < band()) std::fill_n(points, length_, Point{});
    for (Index row = 0; row < rows; ++row) {
      for (const Place& place : steps_) {
        points[place.reversed].parts[row / lanes][row % lanes] = *input++;
        if (!is_real_) points[place.reversed].parts[1][row] = *input++;
      }
    }
  }

  void transform(Point* points) const {
    for (Index half = 1, stride = length_ / 2; half < length_; half *= 2, stride /= 2) {
      for (Index start = 0; start < length_; start += 2 * half) {
        for (Index i = 0; i < half; ++i)
          butterfly(points[start + i], points[start + half + i], steps_[to_size(i * stride)]);
      }
    }
  }

  static void butterfly(Point& __restrict even, Point& __restrict odd, Place turn) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const float real = odd.parts[0][lane] * turn.cosine - odd.parts[1][lane] * turn.sine;
      const float imaginary = odd.parts[0][lane] * turn.sine + odd.parts[1][lane] * turn.cosine;
      odd.parts[0][lane] = even.parts[0][lane] - real;
      odd.parts[1][lane] = even.parts[1][lane] - imaginary;
      even.parts[0][lane] += real;
      even.parts[1][lane] += imaginary;
    }
  }

  void store(const Point* points, Index rows, float* output) const {
    for (Index row = 0; row < rows; ++row) {
      const Index lane = row % lanes;
      const Index part = row / lanes;
      const float sign = part == 0 ? 0.5F : -0.5F;
      for (Index bin = 0; bin < bins(); ++bin) {
        const auto& own = points[bin].parts;
        const auto& mirror = points[(length_ - bin) & (length_ - 1)].parts;
        *output++ = is_real_ ? (own[part][lane] + mirror[part][lane]) * 0.5F : own[0][lane];
        *output++ = is_real_ ? (own[1 - part][lane] - mirror[1 - part][lane]) * sign : own[1][lane];
      }
    }
  }

  Index rows_;
  Index length_;
  bool is_real_;
  std::vector<Place> steps_;
};

/// From [..., length] reals to [..., length / 2 + 1, 2], or from [..., length, 2] to the same shape.
inline ValueId fourier(Builder& b, ValueId x, bool is_real) {
  Integers extents = extents_of(b.shape(x));
  require(b.type(x) == ElementType::float32 && std::ssize(extents) > (is_real ? 0 : 1), "it cannot transform ",
          to_string(b.spec(x)));
  if (is_real) extents.push_back(2);
  Index& length = extents[extents.size() - 2];
  require_support(std::has_single_bit(to_size(length)), "a length of ", length, " is no power of two");
  const FourierPlan plan{b.shape(x).count() / length / (is_real ? 1 : 2), length, is_real};
  length = plan.bins();
  return perform(b, {"fourier", {{ElementType::float32, shape_from(extents)}}, plan, plan.workload()}, {x})[0];
}

}  // namespace lapwing::detail::compose

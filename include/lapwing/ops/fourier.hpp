#pragma once
// The Fourier transform. A complex number is a last axis of two floats.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

/// For each place of a row: its bits in reverse, and its root of unity.
struct FourierTable {
  struct Place {
    std::int32_t reversed;
    float cosine;
    float sine;
  };

  /// The table is made from nothing but its length.
  struct Source {
    void fields(FieldVisitor auto& /*visit*/) const {}
  };

  Index length;

  void fields(FieldVisitor auto& visit) const { visit(length); }
  constexpr Index packed_bytes() const { return length * bytes_of<Place>; }

  void pack(Source /*source*/, std::byte* packed) const {
    constexpr double whole_turn = 6.283185307179586;
    for (Index i = 0, reversed = 0; i < length; ++i) {
      const double angle = -whole_turn * static_cast<double>(i) / static_cast<double>(length);
      as<Place>(packed)[i] = {static_cast<std::int32_t>(reversed), static_cast<float>(std::cos(angle)),
                              static_cast<float>(std::sin(angle))};
      for (Index bit = length / 2; bit > 0 && ((reversed ^= bit) & bit) == 0;) bit /= 2;
    }
  }
};

/// Radix 2, on several rows at a time so that each butterfly is a loop that compilers vectorise.
class FourierPlan {
 public:
  /// The length is a power of two. Real rows go two to a lane, as the parts of one complex row.
  constexpr FourierPlan(Index rows, Index length, bool is_real, const void* table)
      : rows_(rows), length_(length), is_real_(is_real), table_(table) {}

  void fields(FieldVisitor auto& visit) const {
    visit(rows_, length_, is_real_, Stored{table_, FourierTable{length_}.packed_bytes()});
  }

  constexpr Work work() const {
    return {.load = {.units = ceil_div(rows_, band()),
                     .cost = 100 * rows_ * length_,
                     .scratch_bytes = length_ * bytes_of<Point>}};
  }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    Point* points = as<Point>(slice.scratch);
    for (Index first = slice.units.begin * band(); first < slice.units.end * band(); first += band()) {
      const Index count = smaller(band(), rows_ - first);
      load(tensors.input<float>() + first * length_ * (is_real_ ? 1 : 2), count, points);
      transform(points);
      store(points, count, tensors.output<float>() + first * bins() * 2);
    }
  }

 private:
  using Place = FourierTable::Place;
  static constexpr Index lanes = 8;

  struct Point {
    float parts[2][lanes];
  };

  constexpr Index bins() const { return is_real_ ? length_ / 2 + 1 : length_; }
  constexpr Index band() const { return is_real_ ? 2 * lanes : lanes; }
  std::span<const Place> places() const { return {as<Place>(table_), to_size(length_)}; }

  void load(const float* input, Index rows, Point* points) const {
    if (rows < band()) std::fill_n(points, length_, Point{});
    for (Index row = 0; row < rows; ++row) {
      for (const Place& place : places()) {
        points[place.reversed].parts[row / lanes][row % lanes] = *input++;
        if (!is_real_) points[place.reversed].parts[1][row] = *input++;
      }
    }
  }

  void transform(Point* points) const {
    for (Index half = 1, stride = length_ / 2; half < length_; half *= 2, stride /= 2) {
      for (Index start = 0; start < length_; start += 2 * half) {
        for (Index i = 0; i < half; ++i)
          butterfly(points[start + i], points[start + half + i], places()[to_size(i * stride)]);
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
  const void* table_;
};

namespace ops {

/// From [..., length] reals to [..., length / 2 + 1, 2], or from [..., length, 2] to the same shape.
struct Fourier {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "fourier"};

  bool is_real = true;

  constexpr Index length_of(const Shape& input) const { return input[input.rank() - (is_real ? 1 : 2)]; }

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape shape = node.in().shape;
    const bool fits = is_real ? shape.rank() > 0 && shape.rank() < max_rank : shape.rank() > 1 && shape.channels() == 2;
    if (!fits) return wrong_shape("it cannot transform a tensor of this shape");
    if (!std::has_single_bit(to_size(length_of(shape)))) return unsupported_operand("the length is no power of two");
    if (!is_real) return shape;
    shape[shape.rank() - 1] = shape.channels() / 2 + 1;
    shape.push_back(2);
    return shape;
  }

  constexpr FourierTable prepare(const Specs& node) const { return {length_of(node.in().shape)}; }
  static constexpr FourierTable::Source weights(const Specs& /*node*/, const FourierTable& /*table*/) { return {}; }
  constexpr bool suits(const Specs& node, const FourierTable& table) const {
    return table.length == length_of(node.in().shape);
  }

  constexpr FourierPlan bind(const Specs& node, const FourierTable& table) const {
    return {node.in().shape.count() / table.length / (is_real ? 1 : 2), table.length, is_real, node.packed};
  }
};

}  // namespace ops
}  // namespace lapwing::detail

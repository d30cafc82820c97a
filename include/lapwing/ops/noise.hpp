#pragma once
// Random tensors.
//
// An element is a hash of a key and its own place. So any thread can draw any part of a tensor, and the numbers are the
// same on every backend and with every standard library.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lapwing/ops/general.hpp"

namespace lapwing::detail {

struct Distribution {
  bool is_normal = false;
  double origin = 0;  ///< The mean, or the lower end.
  double width = 1;   ///< The standard deviation, or the distance to the upper end.

  void fields(FieldVisitor auto& visit) const { visit(is_normal, origin, width); }
};

/// The number at a place of SplitMix64's sequence.
constexpr std::uint64_t split_mix(std::uint64_t key, std::uint64_t place) {
  std::uint64_t bits = key + (place + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Writes a range of a tensor's elements.
inline void draw(const Distribution& distribution, std::uint64_t key, ElementType type, Range elements, std::byte* to) {
  // With more bits than the type has, a fraction could round up to 1.
  const int precision = traits_of(type).digits;
  const double unit = std::ldexp(1.0, -precision);
  const auto standard = [&](std::uint64_t bits) {
    if (!distribution.is_normal) return static_cast<double>(bits >> (64 - precision)) * unit;
    // Box and Muller's method.
    constexpr double whole_turn = 6.283185307179586;
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 32) + 0.5) * 0x1p-32));
    return radius * std::cos(whole_turn * 0x1p-32 * static_cast<double>(bits & UINT32_MAX));
  };
  for_each_chunk(elements, [&](Index first, Index count) {
    double values[wide_chunk];
    for (Index i = 0; i < count; ++i)
      values[i] = distribution.origin + distribution.width * standard(split_mix(key, to_size(first + i)));
    store_wide(values, count, type, to, first);
  });
}

namespace ops {

/// Its input is one int64, which counts the draws so far. The numbers depend on that and on the key.
struct Noise {
  using Types = TypeList<std::int64_t>;
  static constexpr Traits traits{.name = "random"};

  Distribution distribution = {};
  std::uint64_t key = 0;
  ElementType type = ElementType::float32;
  Shape shape = {};

  constexpr ElementType output_type(const Specs& /*node*/) const { return type; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (node.in().shape.count() != 1) return wrong_shape("the count of draws must be one number");
    return shape;
  }

  constexpr Result<> check(const Specs& /*node*/) const {
    if (is_number(type)) return {};
    return unsupported_operand("only numbers can be drawn");
  }

  struct Plan {
    Distribution distribution;
    std::uint64_t key;
    ElementType type;
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(distribution, key, type, elements); }
    constexpr Work work() const { return element_work(elements, distribution.is_normal ? 400 : 40); }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      draw(distribution, split_mix(key, *tensors.input<std::uint64_t>()), type, slice.units, tensors.output());
    }
  };

  constexpr Plan bind(const Specs& /*node*/) const { return {distribution, key, type, shape.count()}; }
};

}  // namespace ops
}  // namespace lapwing::detail

#pragma once
// Random tensors, for composites to call.
//
// An element is a hash of a key and its own place. So any thread can draw any part of a tensor, and the numbers are the
// same on every backend and with every standard library.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/compose/procedures.hpp"

namespace lapwing::detail::compose {

struct Distribution {
  bool is_normal = false;
  double origin = 0;  ///< The mean, or the lower end.
  double width = 1;   ///< The standard deviation, or the distance to the upper end.
};

/// The number at a place of SplitMix64's sequence.
constexpr std::uint64_t split_mix(std::uint64_t key, std::uint64_t place) {
  std::uint64_t bits = key + (place + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

constexpr std::uint64_t key_of(std::string_view name) {
  std::uint64_t key = 0;
  for (const char letter : name) key = split_mix(key, static_cast<unsigned char>(letter));
  return key;
}

/// Writes a range of a tensor's elements.
inline void draw(const Distribution& distribution, std::uint64_t key, ElementType type, Range elements, std::byte* to) {
  // With more bits than the type has, a fraction could round up to 1.
  const int precision = traits_of(type).digits;
  const double unit = std::ldexp(1.0, -precision);
  const auto standard = [&](std::uint64_t bits) {
    if (!distribution.is_normal) return static_cast<double>(bits >> (64 - precision)) * unit;
    // Box and Muller's method.
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 32) + 0.5) * 0x1p-32));
    return radius * std::cos(2 * std::numbers::pi * 0x1p-32 * static_cast<double>(bits & UINT32_MAX));
  };
  for_each_chunk(elements, [&](Index first, Index count) {
    double values[wide_chunk];
    for (Index i = 0; i < count; ++i)
      values[i] = distribution.origin + distribution.width * standard(split_mix(key, to_size(first + i)));
    store_wide(values, count, type, to, first);
  });
}

/// Noise that is drawn once, as weights are. It depends only on `name`.
inline ValueId constant_noise(Builder& b, const TensorSpec& spec, const Distribution& distribution,
                              std::string_view name) {
  require_number(spec.type);
  return b.constant(spec, [&](std::byte* to) {
    draw(distribution, key_of(name), spec.type, {0, spec.shape.count()}, to);
  });
}

/// Adds the state of one random operator to a model's variables, and returns its number. It counts the draws so far.
/// Each operator has its own, so that what it draws does not depend on which others run, or in what order.
inline Index add_generator(std::vector<Value>& variables, const std::string& name) {
  variables.push_back({name + "/draws", {ElementType::int64}});
  return std::ssize(variables) - 1;
}

/// Noise that each execution draws anew. It depends on `name`, the session's seed and the generator's count.
inline ValueId fresh_noise(Builder& b, const TensorSpec& spec, const Distribution& distribution, std::string_view name,
                           Index generator) {
  require_number(spec.type);
  const auto run = [distribution, type = spec.type, key = split_mix(key_of(name), b.model().seed)](const Call& call) {
    draw(distribution, split_mix(key, *call.input<std::uint64_t>()), type, call.slice.units, call.output());
  };
  const ValueId state = b.state(generator);
  const ValueId draws = b.add(nodes::Copy{}, {state});
  const Workload work = element_workload(spec.shape, distribution.is_normal ? 400 : 40);
  const ValueId noise = perform(b, {"random", {spec}, run, work}, {draws})[0];
  b.add_with_outputs(0, nodes::Assign{}, {state, plus(b, draws, 1)});
  return noise;
}

}  // namespace lapwing::detail::compose

#pragma once
// Random tensors, for composites to call.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/ops/noise.hpp"

namespace lapwing::detail::compose {

constexpr std::uint64_t key_of(std::string_view name) {
  std::uint64_t key = 0;
  for (const char letter : name) key = split_mix(key, static_cast<unsigned char>(letter));
  return key;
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
  const ValueId state = b.state(generator);
  const ValueId draws = b.add(ops::Copy{}, {state});
  const std::uint64_t key = split_mix(key_of(name), b.model().seed);
  const ValueId noise = b.add(ops::Noise{distribution, key, spec.type, spec.shape}, {draws}, spec);
  b.add_with_outputs(0, ops::Assign{}, {state, plus(b, draws, 1)});
  return noise;
}

}  // namespace lapwing::detail::compose

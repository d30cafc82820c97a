#pragma once
// Random constants, for composites to call.

#include <cmath>
#include <cstddef>
#include <numbers>
#include <random>
#include <string>

#include "lapwing/graph/builder.hpp"

namespace lapwing::detail::compose {

struct Distribution {
  bool is_normal = false;
  double origin = 0;  ///< The mean, or the lower end.
  double width = 1;   ///< The standard deviation, or the distance to the upper end.
};

/// The numbers depend only on `seed`, with any standard library: its engines are specified, and its distributions not.
inline ValueId noise(Builder& b, const TensorSpec& spec, const Distribution& distribution, const std::string& seed) {
  require_number(spec.type);
  std::seed_seq words(seed.begin(), seed.end());
  std::mt19937 engine{words};
  const auto uniform = [&] { return (static_cast<double>(engine()) + 0.5) * 0x1p-32; };
  return b.constant(spec, [&](std::byte* bytes) {
    for (Index element = 0; element < spec.shape.count(); ++element) {
      double value = uniform();
      if (distribution.is_normal) value = std::sqrt(-2 * std::log(value)) * std::cos(2 * std::numbers::pi * uniform());
      value = distribution.origin + distribution.width * value;
      store_wide(&value, 1, spec.type, bytes, element);
    }
  });
}

}  // namespace lapwing::detail::compose

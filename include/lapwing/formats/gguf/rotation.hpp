#pragma once
// How fast each pair of a head's features turns from one position to the next, by a file's `rope` settings.

#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

#include "lapwing/formats/gguf/architectures.hpp"

namespace lapwing::detail::gguf {

struct Rotation {
  std::vector<float> frequencies = {};  ///< In radians a position.
  double magnitude = 1;                 ///< Of the cosines and sines.
};

inline double base_of(const Settings& settings, const char* name) {
  const double base = settings.amount(name, 10000);
  require(base > 1, "'", settings.key_of(name), "' must be above 1");
  return base;
}

inline Rotation plain_rotation(double base, Index turned) {
  Rotation rotation;
  for (Index feature = 0; feature < turned; feature += 2) {
    const double exponent = -static_cast<double>(feature) / static_cast<double>(turned);
    rotation.frequencies.push_back(static_cast<float>(std::pow(base, exponent)));
  }
  return rotation;
}

/// YaRN leaves the pairs alone that turn often within the context of the training, and slows those that never turn
/// fully by `stretch`. Between the two it blends.
inline void apply_yarn(Rotation& rotation, double base, double stretch, Index trained_context) {
  const auto pairs = static_cast<double>(rotation.frequencies.size());
  const auto pair_with_turns = [&](double turns) {
    return pairs * std::log(static_cast<double>(trained_context) / (2 * std::numbers::pi * turns)) / std::log(base);
  };
  const double first = larger(0.0, std::floor(pair_with_turns(32)));
  const double last = smaller(2 * pairs - 1, std::ceil(pair_with_turns(1)));
  for (double pair = 0; float& frequency : rotation.frequencies) {
    const double slowed = clamped((pair++ - first) / larger(0.001, last - first), 0.0, 1.0);
    frequency *= static_cast<float>(1 - slowed + slowed / stretch);
  }
  if (stretch > 1) rotation.magnitude *= 1 + 0.1 * std::log(stretch);
}

/// Of the layers that see all keys, which a model may stretch to a longer context than it was trained on.
inline Rotation full_rotation(const Settings& settings, const DecoderSizes& sizes) {
  const double base = base_of(settings, "rope.freq_base");
  Rotation rotation = plain_rotation(base, sizes.turned);
  rotation.magnitude = settings.amount("rope.scaling.attn_factor", 1);
  const std::string_view scaling = settings.text("rope.scaling.type", "linear");
  const double stretch = settings.amount("rope.scaling.factor", settings.amount("rope.scale_linear", 0));
  if (scaling == "none" || stretch == 0) return rotation;
  require(stretch > 1e-6, "the rotations cannot be scaled by ", stretch);
  if (scaling == "yarn") {
    apply_yarn(rotation, base, stretch, settings.count("rope.scaling.original_context_length", 1, sizes.context));
  } else {
    for (float& frequency : rotation.frequencies) frequency /= static_cast<float>(stretch);
  }
  return rotation;
}

/// Of the layers with a window.
inline Rotation window_rotation(const Settings& settings, const DecoderSizes& sizes) {
  return plain_rotation(base_of(settings, "rope.freq_base_swa"), sizes.turned);
}

}  // namespace lapwing::detail::gguf

#pragma once
// Sound in memory.

#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing {

/// As many as fill 1 GB.
inline constexpr Index default_audio_samples = Index{1} << 28;

struct Audio {
  Index rate = 0;  ///< Of frames, in hertz.
  Index channels = 1;
  std::vector<float> samples = {};  ///< Frame by frame. Full scale is -1 to 1.

  Index frames() const { return std::ssize(samples) / channels; }

  /// Silence follows the last frame.
  float at(Index frame, Index channel) const {
    return frame < frames() ? samples[detail::to_size(frame * channels + channel)] : 0;
  }

  /// The mean of the channels.
  float mixed_at(Index frame) const {
    float sum = 0;
    for (Index channel = 0; channel < channels; ++channel) sum += at(frame, channel);
    return sum / static_cast<float>(channels);
  }
};

}  // namespace lapwing

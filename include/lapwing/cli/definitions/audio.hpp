#pragma once
// Decoding sound, for the commands. A program that was built without libsndfile's header cannot, and says why.

#include <cstddef>
#include <span>

#include "lapwing/cli/declarations.hpp"

#if __has_include(<sndfile.h>)
#include "lapwing/io/wav.hpp"
#endif

namespace lapwing::detail::cli {

[[gnu::used]] inline HostResult<Audio> decode_wav([[maybe_unused]] std::span<const std::byte> file,
                                                  [[maybe_unused]] Index most_samples) {
#if __has_include(<sndfile.h>)
  return lapwing::decode_wav(file, most_samples);
#else
  return Diagnostics{ErrorKind::invalid,
                     "WAV files cannot be read: this program was built without libsndfile's header"};
#endif
}

}  // namespace lapwing::detail::cli

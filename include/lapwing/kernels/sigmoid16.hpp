#pragma once
// The logistic function and tanh with Q15 results, interpolated in one table as TFLite Micro and CMSIS-NN do.

#include <cstdint>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/isa.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// `65536 * logistic(i / 24)`, rounded.
struct SigmoidSamples {
  std::uint16_t at[256] = {};

  constexpr SigmoidSamples() {
    // Those runtimes raise these samples by one, which centres the error of interpolating between them.
    constexpr std::uint64_t raised[] = {0xC0467BAEFA7BD110, 0x0011009020440005, 0x0000000000000080, 0x8000000000000000};
    constexpr double exp_of_step = 0.9591894571091382;
    double power = 1;
    for (int i = 0; i < 256; ++i, power *= exp_of_step)
      at[i] = static_cast<std::uint16_t>((static_cast<unsigned>(131072 / (1 + power)) + 1) / 2 +
                                         (raised[i / 64] >> i % 64 & 1));
  }

  /// Requires a place below `255 << bits`. The result has `bits` more bits than a sample.
  constexpr std::int32_t between(std::int32_t place, int bits) const {
    const std::int32_t low = at[place >> bits];
    return (low << bits) + (place & ((1 << bits) - 1)) * (at[(place >> bits) + 1] - low);
  }
};

inline constexpr SigmoidSamples sigmoid_samples;

/// Both functions take the real value times this.
inline constexpr std::int32_t sigmoid16_unit = 3 * 4096;

constexpr std::int32_t logistic16(std::int32_t x) {
  const std::int32_t size = x < 0 ? -x : x;
  const std::int32_t upper = size < 255 << 9 ? sigmoid_samples.between(size, 9) : 32767 << 10;
  return ((x < 0 ? (1 << 25) - 1 - upper : upper) + 512) >> 10;
}

constexpr std::int32_t tanh16(std::int32_t x) {
  const std::int32_t size = x < 0 ? -x : x;
  const std::int32_t upper = (size < 255 << 8 ? sigmoid_samples.between(size, 8) : 65535 << 8) - (1 << 23);
  return ((x < 0 ? -1 - upper : upper) + 128) >> 8;
}

}  // namespace lapwing::detail::inline LAPWING_ISA

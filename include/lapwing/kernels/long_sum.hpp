#pragma once
// Sums of many floats. One running float loses more of each term the larger it grows: after a million equal terms it
// is a percent off.

#include <limits>

namespace lapwing::detail {

/// Kahan's summation: what rounding takes from one term is given back with the next, so the error does not grow with
/// their number. It needs no doubles, and gives a board the bits of its host.
class LongSum {
 public:
  constexpr void add(float term) {
    const float corrected = term - excess_;
    const float next = sum_ + corrected;
    // Past an infinity the difference means nothing, and would turn the sum into NaN.
    constexpr float infinity = std::numeric_limits<float>::infinity();
    excess_ = next > -infinity && next < infinity ? (next - sum_) - corrected : 0;
    sum_ = next;
  }
  constexpr float value() const { return sum_; }

 private:
  float sum_ = 0;
  float excess_ = 0;
};

/// What the scalar kernels add float products in. A microcontroller has no room for a long row of weights, and would
/// work out doubles in software.
#if __SIZEOF_POINTER__ >= 8 || defined(__unix__) || defined(_WIN32) || defined(__wasm__)
using ProductSum = double;
#else
using ProductSum = float;
#endif

}  // namespace lapwing::detail

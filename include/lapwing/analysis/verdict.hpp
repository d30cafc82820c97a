#pragma once
// From a ratio of times and its confidence interval to a word that CI can act on.

#include <cstdint>

#include "lapwing/runner/report.hpp"

namespace lapwing {

/// Of the candidate, against the baseline.
enum class Verdict : std::uint8_t { same, faster, slower, too_noisy };

constexpr const char* name_of(Verdict verdict) {
  constexpr const char* names[] = {"same", "faster", "slower", "too noisy"};
  return names[static_cast<int>(verdict)];
}

/// The candidate's time over the baseline's, with its 95% interval.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;
};

namespace detail {

/// Where the whole interval lies on one side of each edge of the tolerance.
constexpr Verdict clear_verdict(const Ratio& ratio, double tolerance) {
  const double edge = 1 + tolerance;
  if (ratio.low > edge) return Verdict::slower;
  if (ratio.high < 1 / edge) return Verdict::faster;
  return ratio.low >= 1 / edge && ratio.high <= edge ? Verdict::same : Verdict::too_noisy;
}

/// An interval that straddles an edge of the tolerance is too noisy, unless it is narrower than the tolerance itself:
/// then the difference really is near the edge, and the ratio decides.
constexpr Verdict judge(const Ratio& ratio, double tolerance) {
  const Verdict clear = clear_verdict(ratio, tolerance);
  if (clear != Verdict::too_noisy || !(ratio.high < ratio.low * (1 + tolerance))) return clear;
  return clear_verdict({ratio.value, ratio.value, ratio.value}, tolerance);
}

/// From two measurements that were taken apart. An unstable median is trusted only to lie between its minimum and p90.
/// Requires positive times.
constexpr Ratio ratio_of(const Timing& baseline, const Timing& candidate) {
  const auto low = [](const Timing& timing) {
    return timing.stable ? timing.median_ci95_ns[0] : smaller(timing.min_ns, timing.median_ci95_ns[0]);
  };
  const auto high = [](const Timing& timing) {
    return timing.stable ? timing.median_ci95_ns[1] : larger(timing.p90_ns, timing.median_ci95_ns[1]);
  };
  return {candidate.median_ns / baseline.median_ns, low(candidate) / high(baseline), high(candidate) / low(baseline)};
}

}  // namespace detail

}  // namespace lapwing

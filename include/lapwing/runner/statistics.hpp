#pragma once
// From durations to a summary, in fixed memory and with no assumption about their distribution.

#include <algorithm>
#include <cstdint>
#include <span>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

/// Whether a median can be trusted, and if not, the first reason found.
enum class Stability : std::uint8_t {
  stable,
  few_samples,    ///< Under 6, the fewest that give a 95% interval.
  drifting,       ///< The medians of the first and the last third differ by more than 10%.
  two_peaks,      ///< The middle 80% fall into two groups, more than 10% apart.
  wide_interval,  ///< The median's interval is wider than 10% of it.
};

/// In the unit of the samples.
struct Statistics {
  Index samples = 0;  ///< How many lie behind the quantiles. The extremes, mean and deviation cover all.
  double lowest = 0;
  double median = 0;
  double mean = 0;
  double p90 = 0;
  double p99 = 0;
  double highest = 0;
  double deviation = 0;
  double median_low = 0;  ///< The median's 95% confidence interval.
  double median_high = 0;
  Stability stability = Stability::few_samples;
};

/// Newton's method, since `std::sqrt` would bring libm and `errno` into firmware.
constexpr double square_root(double value) {
  if (!(value > 0)) return 0;
  double root = larger(value, 1.0);
  while (true) {
    const double next = (root + value / root) / 2;
    if (!(next < root)) return root;
    root = next;
  }
}

/// Interpolates between the two nearest of some sorted samples. Requires at least one.
constexpr double quantile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = sorted[smaller(below + 1, sorted.size() - 1)];
  return sorted[below] + (position - static_cast<double>(below)) * (above - sorted[below]);
}

/// Sorts some samples, and returns their median.
inline double median_of(std::span<double> samples) {
  std::sort(samples.begin(), samples.end());
  return quantile(samples, 0.5);
}

/// How many samples lie outside each end of the median's 95% interval. The number of samples below the true median is
/// binomial whatever their distribution; this is its normal approximation, rounded to the safe side.
constexpr Index outside_median_interval(Index samples) {
  const auto count = static_cast<double>(samples);
  return larger<Index>(0, static_cast<Index>((count + 1 - 1.96 * square_root(count)) / 2) - 1);
}

inline constexpr double stability_tolerance = 0.1;

/// Whether one nearly empty gap makes up most of the spread of the middle 80%.
constexpr bool has_two_peaks(std::span<const double> sorted) {
  const std::size_t tail = sorted.size() / 10 + 1;
  const std::size_t last = sorted.size() - 1 - tail;
  const std::size_t stragglers = sorted.size() / 20 + 1;
  double gap = 0;
  for (std::size_t at = tail; at + stragglers <= last; ++at) gap = larger(gap, sorted[at + stragglers] - sorted[at]);
  return gap > stability_tolerance * quantile(sorted, 0.5) && gap > (sorted[last] - sorted[tail]) / 2;
}

/// Gathers any number of samples in a buffer of at least 2 elements, which the caller owns.
///
/// When the buffer is full, one of each two neighbours is dropped, and from then on half as many are kept. Which one
/// stays is pseudo-random, so what remains spans the whole run evenly and cannot lock onto a periodic workload.
class SampleSet {
 public:
  explicit SampleSet(std::span<double> buffer) : buffer_(buffer.first(buffer.size() / 2 * 2)) {}

  void add(double sample) {
    lowest_ = count_ == 0 ? sample : smaller(lowest_, sample);
    highest_ = count_ == 0 ? sample : larger(highest_, sample);
    const std::uint64_t place = count_++ & (stride_ - 1);
    const double offset = sample - mean_;
    mean_ += offset / static_cast<double>(count_);
    squares_ += offset * (sample - mean_);

    if (place == 0) {
      if (kept_ == buffer_.size()) thin_out();
      chosen_ = random() & (stride_ - 1);
    }
    if (place == chosen_) buffer_[kept_++] = sample;
  }

  /// In the order in which they came, until `summarize`.
  std::span<const double> kept() const { return buffer_.first(kept_); }

  /// Whether the median's 95% interval lies within `precision` of it on both sides. Requires positive samples.
  bool is_precise(double precision) const {
    const auto count_below = [&](double limit) {
      Index below = 0;
      for (const double sample : kept()) below += sample < limit ? 1 : 0;
      return below;
    };
    // Bisection finds the median and leaves the order alone, which the check for drift needs.
    const auto count = static_cast<Index>(kept_);
    double low = lowest_;
    double high = highest_;
    for (int step = 0; step < 40 && high - low > low * precision / 32; ++step) {
      const double middle = (low + high) / 2;
      (2 * count_below(middle) > count ? high : low) = middle;
    }
    const Index outside = outside_median_interval(count);
    return count >= 6 && count_below(high * (1 - precision)) <= outside &&
           count - count_below(low * (1 + precision)) <= outside;
  }

  /// Sorts the buffer, so it comes last.
  Statistics summarize() {
    if (kept_ == 0) return {};
    const std::span<double> kept = buffer_.first(kept_);
    const std::size_t third = larger<std::size_t>(1, kept_ / 3);
    const double early = median_of(kept.first(third));
    const double late = median_of(kept.last(third));
    const double median = median_of(kept);
    const std::size_t outside = to_size(outside_median_interval(static_cast<Index>(kept_)));
    const double low = kept[outside];
    const double high = kept[kept_ - 1 - outside];

    const double tolerance = stability_tolerance * median;
    const Stability stability = kept_ < 6                                        ? Stability::few_samples
                                : larger(early - late, late - early) > tolerance ? Stability::drifting
                                : has_two_peaks(kept)                            ? Stability::two_peaks
                                : high - low > tolerance                         ? Stability::wide_interval
                                                                                 : Stability::stable;
    return {.samples = static_cast<Index>(kept_),
            .lowest = lowest_,
            .median = median,
            .mean = mean_,
            .p90 = quantile(kept, 0.9),
            .p99 = quantile(kept, 0.99),
            .highest = highest_,
            .deviation = count_ > 1 ? square_root(squares_ / static_cast<double>(count_ - 1)) : 0,
            .median_low = low,
            .median_high = high,
            .stability = stability};
  }

 private:
  void thin_out() {
    kept_ /= 2;
    for (std::size_t at = 0; at < kept_; ++at) buffer_[at] = buffer_[2 * at + random() % 2];
    stride_ *= 2;
  }

  std::uint32_t random() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 17;
    state_ ^= state_ << 5;
    return state_;
  }

  std::span<double> buffer_;
  std::size_t kept_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t stride_ = 1;  // One sample is kept of each run of this many.
  std::uint64_t chosen_ = 0;  // Its place in the current run.
  std::uint32_t state_ = 0x9E3779B9U;
  double lowest_ = 0;
  double highest_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // Welford's sum of squared distances from the mean.
};

}  // namespace lapwing::detail

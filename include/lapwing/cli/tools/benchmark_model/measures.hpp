#pragma once
// What benchmark_model measures: times in whole microseconds, and the process's memory.

#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lapwing/analysis/system.hpp"
#include "lapwing/cli/tools/transcript.hpp"
#include "lapwing/io/text_numbers.hpp"

namespace lapwing::detail::benchmark_model {

/// A count of each value that occurred, so that a million runs add nothing to the memory that is reported.
class Microseconds {
 public:
  /// The fraction is carried over to the next sample, which keeps the mean of very short runs true.
  void add(double nanoseconds) {
    carried_ns_ += nanoseconds;
    last_ = static_cast<std::int64_t>(carried_ns_ / 1000);
    carried_ns_ -= static_cast<double>(last_) * 1000;
    if (count_++ == 0) first_ = last_;
    sum_ += last_;
    ++counts_[last_];
  }

  std::int64_t count() const { return count_; }
  std::int64_t sum() const { return sum_; }
  double unrounded_sum() const { return static_cast<double>(sum_) + carried_ns_ / 1000; }
  std::int64_t first() const { return first_; }
  std::int64_t last() const { return last_; }
  std::int64_t lowest() const { return percentile(0); }
  std::int64_t highest() const { return counts_.empty() ? 0 : counts_.rbegin()->first; }

  double mean() const {
    return count_ == 0 ? std::numeric_limits<double>::quiet_NaN()
                       : static_cast<double>(sum_) / static_cast<double>(count_);
  }

  double variance() const {
    double total = 0;
    for (const auto& [value, times] : counts_) {
      total += std::pow(static_cast<double>(value) - mean(), 2) * static_cast<double>(times);
    }
    return total / static_cast<double>(larger<std::int64_t>(count_, 1));
  }

  std::int64_t deviation() const { return static_cast<std::int64_t>(std::sqrt(variance())); }

  /// The sorted sample at `count * percent / 100`.
  std::int64_t percentile(int percent) const {
    std::int64_t left = count_ * percent / 100;
    for (const auto& [value, times] : counts_) {
      if ((left -= times) < 0) return value;
    }
    return 0;
  }

  std::string text(bool with_percentiles) const {
    std::string text = join("count=", count_);
    if (counts_.size() == 1) text += join(" curr=", last_, count_ > 1 ? "(all same)" : "");
    if (counts_.size() > 1) {
      text += join(" first=", first_, " curr=", last_, " min=", lowest(), " max=", highest(), " avg=", streamed(mean()),
                   " std=", deviation());
    }
    return with_percentiles ? join(text, " p5=", percentile(5), " median=", percentile(50), " p95=", percentile(95))
                            : text;
  }

 private:
  std::map<std::int64_t, std::int64_t> counts_;
  std::int64_t count_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  double carried_ns_ = 0;
};

/// The growth of the peak since the tool started, in KiB.
struct Footprint {
  std::int64_t init = 0;
  std::int64_t overall = 0;
  std::optional<ProcessMemory> at_end = {};  ///< If the peak was asked for.
};

struct Measures {
  std::int64_t model_bytes = 0;
  std::int64_t input_bytes = 0;
  std::int64_t init_us = 0;
  Microseconds warmup = {};
  Microseconds inference = {};
  std::optional<Footprint> footprint = {};
};

}  // namespace lapwing::detail::benchmark_model

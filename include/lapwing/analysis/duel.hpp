#pragma once
// Times two contenders in turns, so that whatever else the machine does hits both alike.
//
// Where a model's buffers happen to lie can change its time by a few percent, for as long as it stays there. More runs
// never average that out, and it would pass for a real difference. So each *round* makes both contenders anew, once in
// each order, and the interval is taken over rounds.

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/analysis/verdict.hpp"

namespace lapwing {

/// Makes the work to time, with all its memory. It is called many times, after the last work is destroyed.
using Contender = std::function<std::function<void()>()>;

struct CompareOptions {
  double tolerance = 0.02;  ///< Differences under this share count as the same.
  /// It stops between these two, as soon as the verdict is clear.
  double min_seconds = 1;
  /// By default 4 s, or for slow work, as long as its first runs show that enough rounds take.
  std::optional<double> max_seconds = {};
  Progress progress = {};
};

namespace detail {

template <TickClock Clock>
class Duel {
 public:
  /// The fewest that give a 95% interval.
  static constexpr std::size_t least_rounds = 6;

  Duel(std::array<Contender, 2> contenders, const CompareOptions& options, Clock& clock)
      : contenders_(std::move(contenders)), options_(options), clock_(clock), last_reading_(clock.now()) {}

  void run() {
    calibrate();
    for (double longest = 0;;) {
      const double start = seconds();
      const double first = half_round(0);
      log_ratios_.push_back((first + half_round(1)) / 2);
      const double now = seconds();
      longest = larger(longest, now - start);
      stopped_ = options_.progress && !options_.progress(now / max_seconds_);
      const bool is_clear = log_ratios_.size() >= rounds_to_stop_early && now >= options_.min_seconds &&
                            clear_verdict(ratio(), options_.tolerance) != Verdict::too_noisy;
      const bool has_enough = options_.max_seconds || log_ratios_.size() >= least_rounds;
      const bool is_out_of_time = has_enough && now + longest > max_seconds_;
      if (stopped_ || is_clear || is_out_of_time) break;
    }
    works_ = {};
  }

  Index rounds() const { return std::ssize(log_ratios_); }
  bool was_stopped() const { return stopped_; }
  double max_seconds() const { return max_seconds_; }
  bool remade() const { return remakes_; }

  /// The median of the rounds, and the interval that their ranks give.
  Ratio ratio() const {
    std::vector<double> sorted = log_ratios_;
    const double median = median_of(sorted);
    const std::size_t outside = to_size(outside_median_interval(rounds()));
    return {std::exp(median), std::exp(sorted[outside]), std::exp(sorted[sorted.size() - 1 - outside])};
  }

  /// It comes last.
  OwnedReport report(std::size_t side) {
    Side& own = sides_[side];
    Report timed{.machine = {cpu_name(), compiler_name, build_name}};
    timed.timing = {.first_ns = own.first_ns, .warmup = own.warmup, .iterations = own.calls, .batch = own.batch};
    const std::vector<double> series{own.series.kept().begin(), own.series.kept().end()};
    set_statistics(timed, own.series.summarize());
    if (!is_optimized_build) timed.warnings.add("this build is not optimised");
    OwnedReport report{timed};
    report.details.series_ns = series;
    describe_machine(report);
    return report;
  }

 private:
  static constexpr std::size_t rounds_to_stop_early = 10;
  static constexpr double usual_seconds = 4;
  static constexpr double wanted_rounds = 50;
  /// Long enough to get over the other's use of the caches, and short enough that the machine stays as it is.
  static constexpr double turn_ns = 1e6;

  struct Side {
    std::vector<double> buffer = std::vector<double>(512);
    SampleSet series{buffer};
    double first_ns = 0;
    std::int64_t batch = 1;
    std::int64_t warmup = 0;
    std::int64_t calls = 0;
  };

  /// Since the start. Every reading goes through here, so that a narrow counter may wrap.
  double nanoseconds() {
    const auto reading = clock_.now();
    ticks_ += ticks_between(clock_, last_reading_, reading);
    last_reading_ = reading;
    return to_nanoseconds(clock_, ticks_);
  }
  double seconds() { return nanoseconds() / 1e9; }

  double time_calls(std::size_t side, std::int64_t calls) {
    const double start = nanoseconds();
    for (std::int64_t call = 0; call < calls; ++call) works_[side]();
    return nanoseconds() - start;
  }

  void make(std::size_t first) {
    works_ = {};
    for (const std::size_t side : {first, 1 - first}) works_[side] = contenders_[side]();
    for (const std::size_t side : {first, 1 - first}) {
      const double time = time_calls(side, 1);
      if (sides_[side].warmup++ == 0) sides_[side].first_ns = time;
    }
  }

  /// Sizes the batches, and finds whether there is time to make the contenders for each round.
  void calibrate() {
    const double start = seconds();
    make(0);
    const double making = seconds() - start;
    const double step_ns = to_nanoseconds(clock_, larger<std::uint64_t>(1, clock_step(clock_)));
    double turns_ns = 0;
    for (const std::size_t side : {0U, 1U}) {
      Side& own = sides_[side];
      double time = own.first_ns;
      while (time < 20 * turn_ns) {  // A long call needs no batch, and has no time to spare.
        time = time_calls(side, own.batch);
        own.warmup += own.batch;
        if (time >= 100 * step_ns) break;
        require(own.batch < 1 << 24, "the clock does not move");
        own.batch *= 2;
      }
      turns_ns += larger(time, clamped(3 * time, turn_ns, 5 * turn_ns));
    }
    // A round has two halves, in which each side has a first run and a turn.
    const double needed = seconds() + 4 * turns_ns / 1e9 * (rounds_to_stop_early + 2);
    max_seconds_ = options_.max_seconds.value_or(larger(larger(usual_seconds, options_.min_seconds), needed));
    remakes_ = 2 * (making + turns_ns / 1e9) * rounds_to_stop_early < max_seconds_;
    half_seconds_ = options_.max_seconds.value_or(usual_seconds) / wanted_rounds / 2;
  }

  /// The median time of a call during one turn.
  double turn(std::size_t side) {
    Side& own = sides_[side];
    times_.clear();
    // The first call finds the caches taken and the workers asleep. The median of three leaves it out.
    for (double spent = 0; spent < (times_.size() < 3 ? 5 * turn_ns : turn_ns) && times_.size() < 1000;) {
      const double time = larger(time_calls(side, own.batch), 1e-3);
      times_.push_back(time / static_cast<double>(own.batch));
      own.calls += own.batch;
      spent += time;
    }
    for (const double time : times_) own.series.add(time);
    return median_of(times_);
  }

  /// The median of the logarithms of the ratios of neighbouring turns.
  double half_round(std::size_t first) {
    if (remakes_) make(first);
    std::vector<double> pairs;
    for (const double end = seconds() + half_seconds_; pairs.empty() || seconds() < end;) {
      std::array<double, 2> times{};
      for (const std::size_t side : {first, 1 - first}) times[side] = turn(side);
      pairs.push_back(std::log(times[1] / times[0]));
    }
    return median_of(pairs);
  }

  std::array<Contender, 2> contenders_;
  const CompareOptions& options_;
  Clock& clock_;
  decltype(std::declval<Clock&>().now()) last_reading_;
  std::uint64_t ticks_ = 0;
  std::array<std::function<void()>, 2> works_;
  std::array<Side, 2> sides_;
  std::vector<double> times_;
  std::vector<double> log_ratios_;  // One for each round.
  double max_seconds_ = 0;
  double half_seconds_ = 0;
  bool remakes_ = false;
  bool stopped_ = false;
};

}  // namespace detail
}  // namespace lapwing

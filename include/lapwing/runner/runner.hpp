#pragma once
// Times any callable: one first call, a warm-up, then the steady state. On a host, include runner/host.hpp.

#include <concepts>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "lapwing/core/result.hpp"
#include "lapwing/runner/build_info.hpp"
#include "lapwing/runner/clock.hpp"
#include "lapwing/runner/keep.hpp"
#include "lapwing/runner/listener.hpp"
#include "lapwing/runner/report.hpp"
#include "lapwing/runner/statistics.hpp"

namespace lapwing {

struct RunOptions {
  /// Calls after the first that do not count. A run that is bound by time adds some, if it needs them to size batches.
  std::int64_t warmup = 5;
  /// Exactly this many timed calls. With 0, the bounds below and `precision` decide.
  std::int64_t iterations = 0;
  double min_seconds = 0.5;
  std::int64_t min_samples = 20;
  /// Gives up on `min_samples` and `precision` after this long.
  double max_seconds = 10;
  /// Calls between two readings of the clock. With 0, as many as span 100 of the clock's steps: mostly 1.
  std::int64_t batch = 0;
  /// Above 0, goes on until the median's 95% interval is within this share of it on both sides: 0.01 for 1%.
  double precision = 0;
};

namespace detail {

template <class R>
concept Fallible = requires(const R& result) {
  static_cast<bool>(result);
  result.error();
};

/// Makes one call that the optimiser can neither drop nor merge with the next. False if it returns a failed `Result`.
template <std::invocable Work>
[[gnu::always_inline]] inline bool call_once(Work& work) {
  if constexpr (std::is_object_v<Work>) keep(work);
  if constexpr (std::is_void_v<std::invoke_result_t<Work&>>) {
    work();
  } else {
    const auto& result = work();
    keep(result);
    if constexpr (Fallible<std::invoke_result_t<Work&>>) return static_cast<bool>(result);
  }
  return true;
}

constexpr std::string_view warning_for(Stability stability) {
  constexpr std::string_view warnings[] = {
      "", "unstable: under 6 samples are too few to judge the median",
      "unstable: the times drift by more than 10%; warm up for longer, or check for throttling",
      "unstable: the times fall into two groups; other work may be sharing the CPU",
      "unstable: the median is uncertain by more than 10%; run for longer"};
  return warnings[static_cast<int>(stability)];
}

constexpr void set_statistics(Report& report, const Statistics& steady) {
  Timing& timing = report.timing;
  timing.samples = steady.samples;
  timing.min_ns = steady.lowest;
  timing.median_ns = steady.median;
  timing.mean_ns = steady.mean;
  timing.p90_ns = steady.p90;
  timing.p99_ns = steady.p99;
  timing.max_ns = steady.highest;
  timing.stddev_ns = steady.deviation;
  timing.median_ci95_ns[0] = steady.median_low;
  timing.median_ci95_ns[1] = steady.median_high;
  timing.stable = steady.stability == Stability::stable;
  if (!timing.stable) report.warnings.add(warning_for(steady.stability));
}

}  // namespace detail

/// `Runner{options, clock, listeners...}` refers to a clock or listener that has a name, and owns a temporary one.
template <TickClock Clock, Listener... Listeners>
class Runner {
 public:
  /// How many samples `run(work)` keeps on the stack: 64 unless the clock has a member of this name.
  static constexpr Index inline_samples = [] {
    if constexpr (requires { std::remove_cvref_t<Clock>::inline_samples; }) {
      return std::remove_cvref_t<Clock>::inline_samples;
    } else {
      return Index{64};
    }
  }();

  explicit Runner(RunOptions options = {}, Clock clock = {}, Listeners... listeners)
      : options_(options), clock_(std::forward<Clock>(clock)), listeners_(std::forward<Listeners>(listeners)...) {}

  /// The nanoseconds that one call takes, for steps such as loading.
  template <std::invocable Work>
  double time(Work&& work) {
    const auto start = clock_.now();
    detail::call_once(work);
    return detail::to_nanoseconds(clock_, detail::ticks_between(clock_, start, clock_.now()));
  }

  /// Fails if the clock stands still, if the options make no sense, or if `work` returns a failed `Result`.
  template <std::invocable Work>
  Result<Report> run(Work&& work) {
    double samples[inline_samples];
    return run(work, samples);
  }

  /// With room for samples that the caller owns. When there are more, it keeps some from all over the run.
  template <std::invocable Work>
  Result<Report> run(Work&& work, std::span<double> buffer) {
    if (buffer.size() < 2) return Error{ErrorKind::limit, "the sample buffer is too small", 2 * sizeof(double)};
    if (clock_.ticks_per_second() == 0) return Error{ErrorKind::invalid, "the clock's rate is zero"};
    if (options_.warmup < 0 || options_.iterations < 0 || options_.batch < 0 || !(options_.min_seconds >= 0) ||
        !(options_.max_seconds >= 0) || !(options_.precision >= 0)) {
      return Error{ErrorKind::invalid, "a count or time in the options is negative"};
    }
    const std::uint64_t step = detail::clock_step(clock_);
    state_ = {.step_ns = detail::to_nanoseconds(clock_, detail::larger<std::uint64_t>(step, 1))};

    Report report{.machine = {detail::architecture_name, detail::compiler_name, detail::build_name}};
    report.timing.first_ns = measure(work, Phase::first, 1);
    if (step == 0 && report.timing.first_ns == 0) return stuck_clock;
    report.timing.warmup = warm_up(work);
    report.timing.batch = steady_batch();
    detail::SampleSet samples{buffer};
    if (state_.failure.reason == nullptr) report.timing.iterations = iterate(work, report.timing.batch, samples);
    if (state_.failure.reason != nullptr) return state_.failure;
    finish(report, samples.summarize());
    return report;
  }

 private:
  static constexpr Error stuck_clock{ErrorKind::invalid, "the clock does not move: is its counter enabled?"};
  static constexpr double steps_per_sample = 100;
  static constexpr double largest_batch = 1 << 24;

  struct State {
    double step_ns = 0;
    double fastest_ns = 0;  // Per call, so far. It sizes the batches.
    double elapsed_ns = 0;  // With the listeners' time.
    decltype(std::declval<Clock&>().now()) last_reading = 0;
    std::int64_t next_look = 0;  // The count of samples at which the precision is checked again.
    bool stopped = false;
    Error failure{.reason = nullptr};
  };

  bool is_exact() const { return options_.iterations > 0; }
  bool is_over() const { return state_.stopped || state_.failure.reason != nullptr; }

  /// The nanoseconds per call. Only the calls lie between the two readings.
  template <std::invocable Work>
  double measure(Work& work, Phase phase, std::int64_t calls) {
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::PreparesSamples<L>) listener.before_sample(phase);
    });
    bool succeeded = true;
    const auto start = clock_.now();
    for (std::int64_t left = calls; left > 0 && succeeded; --left) succeeded = detail::call_once(work);
    const auto end = clock_.now();

    if (!succeeded) state_.failure = {ErrorKind::invalid, "the timed call failed"};
    const double total_ns = detail::to_nanoseconds(clock_, detail::ticks_between(clock_, start, end));
    const double bound_ns = detail::larger(total_ns, state_.step_ns) / static_cast<double>(calls);
    state_.fastest_ns = phase == Phase::first ? bound_ns : detail::smaller(state_.fastest_ns, bound_ns);
    state_.elapsed_ns +=
        total_ns + detail::to_nanoseconds(clock_, detail::ticks_between(clock_, state_.last_reading, start));
    state_.last_reading = end;

    const Sample sample{phase, calls, total_ns / static_cast<double>(calls)};
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::TakesSamples<L>) listener.after_sample(sample);
      if constexpr (detail::StopsRuns<L>) state_.stopped = state_.stopped || listener.should_stop();
    });
    return sample.ns_per_call;
  }

  std::int64_t wanted_batch() const {
    if (options_.batch > 0) return options_.batch;
    const double calls = steps_per_sample * state_.step_ns / state_.fastest_ns;
    return calls <= 1 ? 1 : static_cast<std::int64_t>(detail::smaller(calls + 1, largest_batch));
  }

  /// An exact count is not spent on a few large batches.
  std::int64_t steady_batch() const {
    if (!is_exact() || options_.batch > 0) return wanted_batch();
    const std::int64_t most = options_.iterations / detail::larger<std::int64_t>(options_.min_samples, 1);
    return detail::clamped<std::int64_t>(most, 1, wanted_batch());
  }

  template <std::invocable Work>
  std::int64_t warm_up(Work& work) {
    std::int64_t done = 0;
    std::int64_t largest = 1;
    while (!is_over()) {
      const bool sizing = !is_exact() && options_.batch == 0 && wanted_batch() > 2 * largest;
      const std::int64_t calls = sizing ? wanted_batch() : detail::smaller(wanted_batch(), options_.warmup - done);
      if (calls <= 0) break;
      measure(work, Phase::warmup, calls);
      largest = detail::larger(largest, calls);
      done += calls;
    }
    return done;
  }

  /// Takes at least one sample, and returns the number of calls.
  template <std::invocable Work>
  std::int64_t iterate(Work& work, std::int64_t batch, detail::SampleSet& samples) {
    constexpr int suspicious_zeros = 256;
    state_.elapsed_ns = 0;
    state_.last_reading = clock_.now();
    std::int64_t done = 0;
    std::int64_t taken = 0;
    for (int zeros = 0;;) {
      const std::int64_t calls = is_exact() ? detail::smaller(batch, options_.iterations - done) : batch;
      const double sample = measure(work, Phase::steady, calls);
      samples.add(sample);
      done += calls;
      const bool is_last = is_over() || (is_exact() ? done == options_.iterations : is_long_enough(++taken, samples));
      zeros = sample == 0 ? zeros + 1 : 0;
      if (zeros == suspicious_zeros || (is_last && zeros > 0)) {
        if (detail::clock_step(clock_) == 0) state_.failure = stuck_clock;
        zeros = 0;
      }
      if (is_last || is_over()) return done;
    }
  }

  bool is_long_enough(std::int64_t taken, const detail::SampleSet& samples) {
    const double seconds = state_.elapsed_ns / 1e9;
    if (seconds < options_.min_seconds) return false;
    if (seconds >= options_.max_seconds) return true;
    if (taken < detail::larger(options_.min_samples, state_.next_look)) return false;
    // A look walks all samples, so looks grow rarer.
    state_.next_look = taken + taken / 4;
    return options_.precision == 0 || samples.is_precise(options_.precision);
  }

  void finish(Report& report, const detail::Statistics& steady) {
    detail::set_statistics(report, steady);
    Timing& timing = report.timing;
    const bool resolved = steady.median * static_cast<double>(timing.batch) >= 10 * state_.step_ns;
    timing.stable = timing.stable && resolved;

    if (!resolved) report.warnings.add("the samples are too short for the clock; ask for more iterations");
    const double reach = detail::larger(steady.median - steady.median_low, steady.median_high - steady.median);
    if (options_.precision > 0 && !is_exact() && !state_.stopped && reach > options_.precision * steady.median)
      report.warnings.add("the time ran out before the median was as precise as asked");
    if (state_.stopped) report.warnings.add("the run was stopped early");
    if (!detail::is_optimized_build) report.warnings.add("this build is not optimised");
    if constexpr (detail::AmendsReports<Clock>) clock_.on_report(report);
    for_each_listener([&]<Listener L>(L& listener) {
      if constexpr (detail::AmendsReports<L>) listener.on_report(report);
    });
  }

  void for_each_listener(const auto& visit) {
    std::apply([&](auto&... listeners) { (visit(listeners), ...); }, listeners_);
  }

  RunOptions options_;
  Clock clock_;
  std::tuple<Listeners...> listeners_;
  State state_;
};

template <TickClock Clock, Listener... Listeners>
Runner(RunOptions, Clock&&, Listeners&&...) -> Runner<Clock, Listeners...>;

}  // namespace lapwing

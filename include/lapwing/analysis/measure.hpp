#pragma once
// `lapwing bench` as one call: the runner under chosen conditions, and a report with all that a host can tell.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lapwing/analysis/conditions.hpp"
#include "lapwing/analysis/describe.hpp"
#include "lapwing/analysis/roofline.hpp"
#include "lapwing/reports/profile.hpp"

namespace lapwing {

/// Called between runs with the share of the work that is done. False stops it, and what there is gets reported.
using Progress = std::function<bool(double done)>;

struct MeasureOptions {
  RunOptions run = {.precision = 0.01};
  bool cold = false;         ///< Empties the caches before each call.
  double pause_seconds = 0;  ///< Sleeps before each call.
  double rate = 0;           ///< Above 0, starts this many calls a second.
  bool profile = false;      ///< Also times a session's nodes, in a pass of their own.
  /// Whose multiply-adds make the profile's roofline; by default, the session's.
  std::optional<Dispatch> roofline = {};
  std::function<void()> before_call = {};  ///< Outside the timed stretch: to put the next input in.
  Progress progress = {};
};

namespace detail {

/// A listener that sets up each call as the options say.
class Surroundings {
 public:
  Surroundings(const MeasureOptions& options, const AnyBackend& backend)
      : options_(options),
        caches_(backend),
        pacing_(options.pause_seconds, options.rate, {}, [this] { return is_wanted(); }) {}
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;

  Pace pace() const {
    return {options_.cold, options_.pause_seconds * 1e9, options_.rate > 0 ? 1e9 / options_.rate : 0, pacing_.late()};
  }

  void before_sample(Phase phase) {
    if (options_.before_call) options_.before_call();
    if (options_.cold) caches_.before_sample(phase);
    pacing_.before_sample(phase);
  }

  void set_done(double share) { done_ = share; }
  bool is_wanted() const { return !options_.progress || options_.progress(done_); }
  bool should_stop() const { return !is_wanted(); }
  void on_report(Report& report) const { pacing_.on_report(report); }

 private:
  const MeasureOptions& options_;
  ColdCaches caches_;
  Pacing<> pacing_;
  double done_ = 0;
};

/// A listener that keeps a few hundred samples in order, and tells how far the run is.
class Recorder {
 public:
  Recorder(const MeasureOptions& options, Surroundings& surroundings)
      : options_(options), surroundings_(surroundings) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  void after_sample(const Sample& sample) {
    // What empties the caches is no part of the model's memory, and comes after the first call.
    if (sample.phase == Phase::first && options_.cold) memory_ = process_memory();
    if (sample.phase != Phase::steady) return;
    series_.add(sample.ns_per_call);
    if (calls_ == 0) start_ = SteadyClock::now();
    calls_ += sample.calls;
    if (options_.progress) surroundings_.set_done(share_done());
  }

  void add_to(ReportDetails& details) const {
    details.series_ns.assign(series_.kept().begin(), series_.kept().end());
    details.process_peak_bytes = 1024 * (memory_ ? memory_ : process_memory()).value_or(ProcessMemory{}).peak;
  }

 private:
  /// Nobody knows how long the precision will take, so that gets the last fifth.
  double share_done() const {
    const RunOptions& run = options_.run;
    if (run.iterations > 0) return static_cast<double>(calls_) / static_cast<double>(run.iterations);
    const double seconds = static_cast<double>(SteadyClock::now() - start_) / 1e9;
    if (seconds < run.min_seconds) return 0.8 * seconds / run.min_seconds;
    return seconds < run.max_seconds ? 0.8 + 0.2 * seconds / run.max_seconds : 1;
  }

  const MeasureOptions& options_;
  Surroundings& surroundings_;
  std::vector<double> buffer_ = std::vector<double>(512);
  SampleSet series_{buffer_};
  std::optional<ProcessMemory> memory_;
  std::int64_t calls_ = 0;
  std::uint64_t start_ = 0;
};

inline void check_pace(const MeasureOptions& options) {
  require(options.pause_seconds >= 0 && options.pause_seconds < 1e6, "the pause is negative, or longer than days");
  require(options.rate == 0 || options.rate > 1e-6, "the rate is negative, or too low");
}

template <std::invocable Work>
OwnedReport measure_in(Surroundings& surroundings, Work& work, const MeasureOptions& options) {
  constexpr Index most_samples = 1 << 16;
  HeapStorage samples = HeapStorage::uninitialized(most_samples * bytes_of<double>);
  RunOptions run = options.run;
  if (options.before_call || !surroundings.pace().is_plain()) run.batch = 1;
  Recorder recorder{options, surroundings};
  Runner runner{run, SteadyClock{}, recorder, surroundings};
  OwnedReport report{runner.run(work, {as<double>(samples.data()), most_samples}).value()};
  recorder.add_to(report.details);
  report.details.pace = surroundings.pace();
  describe_machine(report);
  return report;
}

/// Steady competition for the processor slows every run alike, so the samples alone would look stable.
inline void flag_waiting(OwnedReport& report, double thread_ns) {
  constexpr double least_ns = 1e8;  // Some systems count a thread's time in ticks of 10 ms.
  const double timed_ns = report.timing.median_ns * static_cast<double>(report.timing.iterations);
  if (timed_ns < least_ns || thread_ns > 0.85 * timed_ns) return;
  report.timing.stable = false;
  report.warn(join("unstable: the runs had a processor for only ", static_cast<int>(100 * thread_ns / timed_ns),
                   "% of their time; other work is sharing it"));
}

/// The least time is the longer of the operations at the core's peak, and the bytes at the bandwidth for their size.
inline void add_roofline(OwnedReport& report, const Session& session, const Dispatch& kernels) {
  Roofline roofline{kernels};
  report.details.float_peak = roofline.peak(false);
  report.details.integer_peak = roofline.peak(true);
  for (std::size_t index = 0; const StepInfo* layer : layers_of(session.steps())) {
    const StepInfo& step = *layer;
    NodeDetails& node = report.details.nodes[index];
    const double seconds = report.nodes[index++].median_ns * 1e-9;
    if ((step.bytes == 0 && step.operations == 0) || seconds == 0 || !step.device.empty()) continue;
    const double compute = static_cast<double>(step.operations) / roofline.peak(step.multiplies_integers);
    const double memory = static_cast<double>(step.bytes) / roofline.bandwidth(step.bytes / step.threads);
    node.roofline = larger(compute, memory) / static_cast<double>(step.threads) / seconds;
    node.bound = compute >= memory ? "compute" : "memory";
  }
}

/// So many runs, within bounds, and in the surroundings of those that were timed.
inline void add_profile(OwnedReport& report, Session& session, Surroundings& surroundings,
                        const MeasureOptions& options, std::int64_t wanted_runs) {
  const std::int64_t runs = smaller<std::int64_t>(wanted_runs, 1000);
  const std::uint64_t end = SteadyClock::now() + 3'000'000'000;
  StepTimer timer{session};
  for (std::int64_t run = 1; run <= runs; ++run) {
    surroundings.before_sample(Phase::warmup);
    timer.run();
    surroundings.set_done(static_cast<double>(run) / static_cast<double>(runs));
    if (surroundings.should_stop() || (run >= 5 && SteadyClock::now() > end)) break;
  }
  describe_nodes(report, session, timer.medians());
  report.details.timeline = timer.timeline();
  add_roofline(report, session, options.roofline.value_or(session.backend()));
}

/// Times work that runs a session.
template <std::invocable Work>
OwnedReport measure_session(Session& session, Surroundings& surroundings, Work work, const MeasureOptions& options) {
  const std::optional<double> start_ns = thread_time_ns();
  OwnedReport report = measure_in(surroundings, work, options);
  // A thread that waits for a device needs no processor.
  const auto is_on_device = [](const StepInfo& step) { return !step.device.empty(); };
  if (start_ns && std::ranges::none_of(session.steps(), is_on_device))
    flag_waiting(report, thread_time_ns().value_or(0) - *start_ns);
  describe_session(report, session);
  return report;
}

}  // namespace detail

/// Times any callable. One that returns a failed `Result` ends the measurement with an error.
template <std::invocable Work>
HostResult<OwnedReport> measure(Work&& work, const MeasureOptions& options = {}) {
  return detail::guarded([&] {
    detail::check_pace(options);
    detail::Surroundings surroundings{options, {}};
    return detail::measure_in(surroundings, work, options);
  });
}

/// Times a session on the inputs that it holds. The model's name and format are the caller's to fill in.
inline HostResult<OwnedReport> measure(Session& session, const MeasureOptions& options = {}) {
  return detail::guarded([&] {
    detail::check_pace(options);
    detail::Surroundings surroundings{options, session.backend()};
    OwnedReport report = detail::measure_session(session, surroundings, detail::RepeatedRun{session}, options);
    if (options.profile) detail::add_profile(report, session, surroundings, options, report.timing.iterations);
    return report;
  });
}

}  // namespace lapwing

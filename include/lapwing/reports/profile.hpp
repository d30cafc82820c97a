#pragma once
// The time of each step of a session, for a report's nodes.

#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/reports/details.hpp"
#include "lapwing/runner/host.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing {
namespace detail {

/// Only notes the time while the session runs; the bookkeeping comes between runs.
class StepTimer final : public StepListener {
 public:
  explicit StepTimer(Session& session)
      : session_(session), readings_(2 * session.steps().size()), buffers_(session.steps().size() * samples_per_step) {
    for (std::size_t step = 0; step < session.steps().size(); ++step) {
      samples_.emplace_back(std::span{buffers_}.subspan(step * samples_per_step, samples_per_step));
    }
  }
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;

  void before(Index step) override { readings_[2 * to_size(step)] = SteadyClock::now(); }
  void after(Index step) override { readings_[2 * to_size(step) + 1] = SteadyClock::now(); }

  void run() {
    session_.run(*this).value();
    if (runs_ == 0 && !readings_.empty()) origin_ = readings_.front();
    for (std::size_t step = 0; step < samples_.size(); ++step) {
      const auto start = static_cast<double>(readings_[2 * step] - origin_);
      const auto end = static_cast<double>(readings_[2 * step + 1] - origin_);
      samples_[step].add(end - start);
      if (runs_ < traced_runs) timeline_.push_back({runs_, static_cast<Index>(step), start, end});
    }
    ++runs_;
  }

  const std::vector<TimelineEvent>& timeline() const { return timeline_; }

  /// It comes last. The names are the session's.
  std::vector<NodeTiming> medians() {
    std::vector<NodeTiming> nodes;
    for (const StepInfo& step : session_.steps())
      nodes.push_back({step.name, step.op, step.kernel, step.macs, samples_[nodes.size()].summarize().median});
    return nodes;
  }

 private:
  static constexpr std::size_t samples_per_step = 256;
  static constexpr Index traced_runs = 10;

  Session& session_;
  std::vector<std::uint64_t> readings_;
  std::vector<double> buffers_;
  std::vector<SampleSet> samples_;
  std::vector<TimelineEvent> timeline_;
  std::uint64_t origin_ = 0;
  Index runs_ = 0;
};

}  // namespace detail

/// Each step's median over `runs` more runs. A time includes one reading of the clock, and the names are the session's.
inline HostResult<std::vector<NodeTiming>> profile(Session& session, std::int64_t runs) {
  return detail::guarded([&] {
    detail::StepTimer timer{session};
    for (std::int64_t run = 0; run < runs; ++run) timer.run();
    return timer.medians();
  });
}

}  // namespace lapwing

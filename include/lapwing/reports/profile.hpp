#pragma once
// The time of each layer of a session, for a report's nodes.

#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/reports/details.hpp"
#include "lapwing/reports/layer_clock.hpp"
#include "lapwing/session/repeated_run.hpp"

namespace lapwing {
namespace detail {

class StepTimer {
 public:
  explicit StepTimer(Session& session)
      : session_(session),
        clock_(session),
        layers_(layers_of(session.steps())),
        buffers_(layers_.size() * samples_per_layer) {
    for (std::size_t layer = 0; layer < layers_.size(); ++layer)
      samples_.emplace_back(std::span{buffers_}.subspan(layer * samples_per_layer, samples_per_layer));
  }
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;

  void run() {
    RepeatedRun{session_}(&clock_);
    for (Index layer = 0; const LayerSpan& span : clock_.last_run()) {
      if (runs_ == 0 && layer == 0) origin_ns_ = span.start_ns;
      const double start = span.start_ns - origin_ns_;
      samples_[to_size(layer)].add(span.nanoseconds);
      if (runs_ < traced_runs) timeline_.push_back({runs_, layer, start, start + span.nanoseconds});
      ++layer;
    }
    ++runs_;
  }

  const std::vector<TimelineEvent>& timeline() const { return timeline_; }

  /// It comes last. The names are the session's.
  std::vector<NodeTiming> medians() {
    std::vector<NodeTiming> nodes;
    for (const StepInfo* layer : layers_)
      nodes.push_back({layer->name, layer->op, layer->kernel, layer->macs, samples_[nodes.size()].summarize().median});
    return nodes;
  }

 private:
  static constexpr std::size_t samples_per_layer = 256;
  static constexpr Index traced_runs = 10;

  Session& session_;
  LayerClock clock_;
  std::vector<const StepInfo*> layers_;
  std::vector<double> buffers_;
  std::vector<SampleSet> samples_;
  std::vector<TimelineEvent> timeline_;
  double origin_ns_ = 0;
  Index runs_ = 0;
};

}  // namespace detail

/// Each layer's median over `runs` more runs. A time includes one reading of the clock, and the names are the
/// session's.
inline HostResult<std::vector<NodeTiming>> profile(Session& session, std::int64_t runs) {
  return detail::guarded([&] {
    detail::StepTimer timer{session};
    for (std::int64_t run = 0; run < runs; ++run) timer.run();
    return timer.medians();
  });
}

}  // namespace lapwing

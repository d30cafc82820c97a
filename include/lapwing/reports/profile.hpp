#pragma once
// The time of each layer of a session, for a report's nodes.

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "lapwing/reports/details.hpp"
#include "lapwing/runner/host.hpp"
#include "lapwing/session/probes.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing {
namespace detail {

inline std::span<const StepInfo> layers_of(const StepInfo& step) {
  return step.layers.empty() ? std::span{&step, 1} : std::span{step.layers};
}

/// The steps, with each chain taken apart.
inline std::vector<const StepInfo*> layers_of(std::span<const StepInfo> steps) {
  std::vector<const StepInfo*> layers;
  for (const StepInfo& step : steps) {
    for (const StepInfo& layer : layers_of(step)) layers.push_back(&layer);
  }
  return layers;
}

/// Only notes the time while the session runs; the bookkeeping comes between runs. A chain's layers take turns on every
/// worker, so its time is divided among them as the workers' time was.
class StepTimer final : public StepListener {
 public:
  explicit StepTimer(Session& session)
      : session_(session),
        layers_(layers_of(session.steps())),
        readings_(2 * session.steps().size()),
        times_{std::vector<std::atomic<std::int64_t>>(layers_.size())},
        spent_(layers_.size(), 1),
        buffers_(layers_.size() * samples_per_layer) {
    for (std::size_t layer = 0; layer < layers_.size(); ++layer)
      samples_.emplace_back(std::span{buffers_}.subspan(layer * samples_per_layer, samples_per_layer));
    for (const StepInfo& step : session.steps()) starts_.push_back(starts_.back() + layers_of(step).size());
  }
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;

  LayerTimes* layer_times() override { return &times_; }
  void before(Index step) override { readings_[2 * to_size(step)] = SteadyClock::now(); }

  void after(Index step) override {
    readings_[2 * to_size(step) + 1] = SteadyClock::now();
    const std::span<double> spent = spent_in(to_size(step));
    if (spent.size() == 1) return;
    for (std::size_t layer = 0; layer < spent.size(); ++layer)
      spent[layer] = static_cast<double>(larger<std::int64_t>(1, times_.spent[layer].exchange(0)));
  }

  void run() {
    session_.run(*this).value();
    if (runs_ == 0 && !readings_.empty()) origin_ = readings_.front();
    for (std::size_t step = 0; step + 1 < starts_.size(); ++step) {
      auto start = static_cast<double>(readings_[2 * step] - origin_);
      const auto elapsed = static_cast<double>(readings_[2 * step + 1] - readings_[2 * step]);
      const std::span<const double> spent = spent_in(step);
      const double total = std::accumulate(spent.begin(), spent.end(), 0.0);
      for (std::size_t layer = starts_[step]; layer < starts_[step + 1]; ++layer) {
        const double share = elapsed * spent_[layer] / total;
        samples_[layer].add(share);
        if (runs_ < traced_runs) timeline_.push_back({runs_, static_cast<Index>(layer), start, start + share});
        start += share;
      }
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

  std::span<double> spent_in(std::size_t step) {
    return std::span{spent_}.subspan(starts_[step], starts_[step + 1] - starts_[step]);
  }

  Session& session_;
  std::vector<const StepInfo*> layers_;
  std::vector<std::size_t> starts_{0};  ///< Each step's first layer, and then their number.
  std::vector<std::uint64_t> readings_;
  LayerTimes times_;
  std::vector<double> spent_;
  std::vector<double> buffers_;
  std::vector<SampleSet> samples_;
  std::vector<TimelineEvent> timeline_;
  std::uint64_t origin_ = 0;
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

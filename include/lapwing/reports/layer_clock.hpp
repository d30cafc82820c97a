#pragma once
// When each layer of a session ran, in one run.

#include <atomic>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "lapwing/plan/probes.hpp"
#include "lapwing/runner/host.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

inline std::span<const StepInfo> layers_of(const StepInfo& step) {
  return step.layers.empty() ? std::span{&step, 1} : std::span{step.layers};
}

/// The steps, with each chain and region taken apart.
inline std::vector<const StepInfo*> layers_of(std::span<const StepInfo> steps) {
  std::vector<const StepInfo*> layers;
  for (const StepInfo& step : steps) {
    for (const StepInfo& layer : layers_of(step)) layers.push_back(&layer);
  }
  return layers;
}

struct LayerSpan {
  double start_ns = 0;  ///< From when the clock was made.
  double nanoseconds = 0;
};

/// Only notes the time while the session runs; the bookkeeping comes between runs. A chain's layers take turns on every
/// worker, so its time is divided among them as the workers' time was.
class LayerClock final : public StepListener {
 public:
  explicit LayerClock(const Session& session)
      : readings_(2 * session.steps().size()),
        spent_(layers_of(session.steps()).size(), 1),
        times_{std::vector<std::atomic<std::int64_t>>(spent_.size())} {
    for (const StepInfo& step : session.steps()) starts_.push_back(starts_.back() + layers_of(step).size());
  }

  LayerTimes* layer_times() override { return &times_; }
  void before(Index step) override { readings_[2 * to_size(step)] = SteadyClock::now(); }

  void after(Index step) override {
    readings_[2 * to_size(step) + 1] = SteadyClock::now();
    const std::span<double> spent = spent_in(to_size(step));
    if (spent.size() == 1) return;
    for (std::size_t layer = 0; layer < spent.size(); ++layer)
      spent[layer] = static_cast<double>(larger<std::int64_t>(1, times_.spent[layer].exchange(0)));
  }

  /// One for each of `layers_of(session.steps())`.
  std::vector<LayerSpan> last_run() {
    std::vector<LayerSpan> spans;
    for (std::size_t step = 0; step + 1 < starts_.size(); ++step) {
      auto start = static_cast<double>(readings_[2 * step] - origin_);
      const auto elapsed = static_cast<double>(readings_[2 * step + 1] - readings_[2 * step]);
      const std::span<const double> spent = spent_in(step);
      const double total = std::accumulate(spent.begin(), spent.end(), 0.0);
      for (const double own : spent) {
        spans.push_back({start, elapsed * own / total});
        start += spans.back().nanoseconds;
      }
    }
    return spans;
  }

 private:
  std::span<double> spent_in(std::size_t step) {
    return std::span{spent_}.subspan(starts_[step], starts_[step + 1] - starts_[step]);
  }

  std::vector<std::size_t> starts_{0};  ///< Each step's first layer, and then their number.
  std::vector<std::uint64_t> readings_;
  std::vector<double> spent_;
  LayerTimes times_;
  std::uint64_t origin_ = SteadyClock::now();
};

}  // namespace lapwing::detail

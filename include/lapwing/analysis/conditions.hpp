#pragma once
// Listeners that give each timed call the surroundings that it has in an application: cold caches, and idle time.
// Use them with `.batch = 1`, so that they come before every call.

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <thread>
#include <utility>

#include "lapwing/analysis/system.hpp"
#include "lapwing/backends/any_backend.hpp"
#include "lapwing/runner/host.hpp"

namespace lapwing {

/// Empties the data caches before each call, by reading twice as much memory as the last level holds.
class ColdCaches {
 public:
  /// The backend's threads share the reading, which empties their own caches too.
  explicit ColdCaches(const AnyBackend& backend = {}) : backend_(backend) {}

  void before_sample(Phase phase) {
    if (phase == Phase::first) return;
    if (filler_.size() == 0) {
      filler_ = HeapStorage::uninitialized(detail::clamped<Index>(2 * detail::last_cache_bytes(), 64 << 20, 512 << 20));
      std::memset(filler_.data(), 1, detail::to_size(filler_.size()));
    }
    const Index threads = backend_.threads();
    backend_.parallel_for(threads, threads, [&](Index task, Index /*worker*/) {
      const Range share = detail::share_of(filler_.size(), task, threads);
      keep(std::memchr(filler_.data() + share.begin, 0, detail::to_size(share.size())));
    });
  }

 private:
  AnyBackend backend_;
  HeapStorage filler_;
};

namespace detail {

/// The host's clock, with a way to wait.
struct SleepingClock : SteadyClock {
  static void sleep(std::uint64_t nanoseconds) { std::this_thread::sleep_for(std::chrono::nanoseconds{nanoseconds}); }
};

}  // namespace detail

/// Sleeps before each call, so that cores slow down and workers doze as they do between a camera's frames.
/// `Clock` counts nanoseconds, and has a `sleep(nanoseconds)`.
template <TickClock Clock = detail::SleepingClock>
class Pacing {
 public:
  /// Each call waits for `pause_seconds`, and at a `rate` above 0, for its turn among so many a second. A call that
  /// is late starts at once, and the turns count on from there. `is_wanted` is asked during long waits.
  Pacing(double pause_seconds, double rate, Clock clock = {}, std::function<bool()> is_wanted = {})
      : pause_ns_(static_cast<std::uint64_t>(pause_seconds * 1e9)),
        period_ns_(rate > 0 ? static_cast<std::uint64_t>(1e9 / rate) : 0),
        clock_(std::forward<Clock>(clock)),
        is_wanted_(std::move(is_wanted)) {}

  void before_sample(Phase phase) {
    if (pause_ns_ == 0 && period_ns_ == 0) return;
    const std::uint64_t now = clock_.now();
    if (phase == Phase::first) {
      start_ = now;
      return;
    }
    const std::uint64_t turn = start_ + period_ns_;
    start_ = detail::larger(now + pause_ns_, turn);
    if (period_ns_ > 0 && start_ > turn && phase == Phase::steady) ++late_;
    for (std::uint64_t time = now; time < start_ && (!is_wanted_ || is_wanted_()); time = clock_.now())
      clock_.sleep(detail::smaller(start_ - time, longest_sleep_ns));
  }

  /// How many calls of the steady state missed their turn.
  std::int64_t late() const { return late_; }

  void on_report(Report& report) const {
    if (late_ > 0) report.warnings.add("some runs started late: the rate is more than this machine keeps up");
  }

 private:
  static constexpr std::uint64_t longest_sleep_ns = 200'000'000;

  std::uint64_t pause_ns_;
  std::uint64_t period_ns_;
  Clock clock_;
  std::function<bool()> is_wanted_;
  std::uint64_t start_ = 0;  // When the last call was due.
  std::int64_t late_ = 0;
};

}  // namespace lapwing

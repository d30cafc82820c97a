#pragma once
// The time of each step in one run, for tools that print every sample.

#include <cstdint>
#include <vector>

#include "lapwing/runner/host.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

class StepClock final : public StepListener {
 public:
  explicit StepClock(const Session& session) : elapsed_(session.steps().size()) {}

  void before(Index step) override { elapsed_[to_size(step)] -= SteadyClock::now(); }
  void after(Index step) override { elapsed_[to_size(step)] += SteadyClock::now(); }

  const std::vector<std::uint64_t>& nanoseconds() const { return elapsed_; }

 private:
  std::vector<std::uint64_t> elapsed_;
};

}  // namespace lapwing::detail

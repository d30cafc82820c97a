#pragma once
// What the runner asks of a clock, and the clock that firmware makes from a tick counter.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {

/// `now()` counts upwards and wraps at the width of its type, or after `bits()` bits where the clock has that member.
/// A wrap between two readings is harmless; a call longer than the counter's whole period cannot be timed.
template <class C>
concept TickClock = requires(C& clock) {
  { clock.now() } -> std::unsigned_integral;
  { clock.ticks_per_second() } -> std::convertible_to<std::uint64_t>;
};

/// A clock from a function that reads a counter: `TickCounter{[] { return TIM2->CNT; }, 84'000'000}`.
/// For a counter that runs downwards, return the complement of its value.
template <std::invocable Read>
class TickCounter {
 public:
  constexpr TickCounter(Read read, std::uint64_t ticks_per_second, int bits = 64)
      : read_(read), ticks_per_second_(ticks_per_second), bits_(bits) {}

  auto now() const { return read_(); }
  constexpr std::uint64_t ticks_per_second() const { return ticks_per_second_; }
  constexpr int bits() const { return bits_; }

 private:
  Read read_;
  std::uint64_t ticks_per_second_;
  int bits_;
};

namespace detail {

/// The ticks from one reading of `clock` to a later one.
template <TickClock Clock, std::unsigned_integral Reading>
constexpr std::uint64_t ticks_between(Clock& clock, Reading start, Reading end) {
  const std::uint64_t ticks = static_cast<Reading>(end - start);
  if constexpr (requires { clock.bits(); }) {
    if (clock.bits() < 64) return ticks & ((std::uint64_t{1} << clock.bits()) - 1);
  }
  return ticks;
}

template <TickClock Clock>
constexpr double to_nanoseconds(Clock& clock, std::uint64_t ticks) {
  return static_cast<double>(ticks) * (1e9 / static_cast<double>(clock.ticks_per_second()));
}

/// The shortest interval that `clock` tells apart, which is its resolution or the cost of reading it; 0 if it stands
/// still.
template <TickClock Clock>
std::uint64_t clock_step(Clock& clock) {
  // No reading takes under half a nanosecond, so this many span a tick of even a slow clock.
  const std::uint64_t patience = larger<std::uint64_t>(1U << 20, 2'000'000'000U / clock.ticks_per_second());
  std::uint64_t shortest = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto start = clock.now();
    std::uint64_t step = 0;
    for (std::uint64_t reads = 0; step == 0 && reads < patience; ++reads)
      step = ticks_between(clock, start, clock.now());
    if (step == 0) return 0;
    shortest = attempt == 0 ? step : smaller(shortest, step);
  }
  return shortest;
}

}  // namespace detail
}  // namespace lapwing

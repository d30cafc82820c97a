// What the runner adds to a call that it times alone, beyond the two readings of the clock.

#include <cstdint>
#include <cstdio>

#include "lapwing/runner/host.hpp"

int main() {
  using lapwing::SteadyClock;
  constexpr std::int64_t calls = 1'000'000;
  const auto nothing = [] {};
  double reading_ns = 1e9;
  double inside_ns = 1e9;
  double whole_ns = 1e9;
  for (int round = 0; round < 9; ++round) {
    const auto least = [](double& best, double time) { best = time < best ? time : best; };
    least(reading_ns, lapwing::Runner{}.time([] {
      for (std::int64_t call = 0; call < calls; ++call) lapwing::keep(SteadyClock::now());
    }) / calls);
    least(whole_ns, lapwing::Runner{}.time([&] {
      least(inside_ns, lapwing::Runner{{.iterations = calls, .batch = 1}}.run(nothing)->timing.mean_ns);
    }) / calls);
  }
  std::printf("a reading of the clock    %5.1f ns\n", reading_ns);
  std::printf("an empty call's sample    %5.1f ns, which is one reading and %.1f ns\n", inside_ns,
              inside_ns - reading_ns);
  std::printf("from one call to the next %5.1f ns, which is two readings and %.1f ns\n", whole_ns,
              whole_ns - 2 * reading_ns);
  return whole_ns - 2 * reading_ns <= 20 ? 0 : 1;
}

// The runner's counts, phases, bounds and errors, on clocks that the tests move.

#include "lapwing/runner/runner.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

using namespace lapwing;

namespace {

struct FakeClock {
  std::uint64_t time = 0;
  std::uint64_t read_cost = 0;
  std::uint64_t resolution = 1;
  int reads = 0;

  std::uint64_t now() {
    ++reads;
    time += read_cost;
    return time / resolution * resolution;
  }
  static std::uint64_t ticks_per_second() { return 1'000'000'000; }
};

struct Recorder {
  std::vector<Sample> samples;
  void after_sample(const Sample& sample) { samples.push_back(sample); }
};

bool warns(const Report& report, std::string_view words) {
  return std::ranges::any_of(report.warnings,
                             [&](std::string_view warning) { return warning.find(words) != std::string_view::npos; });
}

}  // namespace

TEST_CASE("the first call, the warm-up and the steady state are counted exactly and timed apart") {
  FakeClock clock;
  int calls = 0;
  const Report report = *Runner{{.warmup = 3, .iterations = 40}, clock}.run([&] {
    ++calls;
    clock.time += calls == 1 ? 900'000 : calls <= 4 ? 50'000 : 1000;
  });
  CHECK(calls == 44);
  CHECK(report.timing.first_ns == 900'000);
  CHECK(report.timing.warmup == 3);
  CHECK(report.timing.iterations == 40);
  CHECK(report.timing.min_ns == 1000);
  CHECK(report.timing.max_ns == 1000);
  CHECK(report.timing.stable);
}

TEST_CASE("an unbatched sample costs two readings, of which one falls inside it, and none of a listener's time") {
  struct Slow {
    FakeClock& clock;
    void before_sample(Phase /*phase*/) { clock.time += 70'000; }
    void after_sample(const Sample& /*sample*/) { clock.time += 70'000; }
  };
  const auto reads_for = [](std::int64_t iterations) {
    FakeClock clock{.read_cost = 20};
    const Report report = *Runner{{.iterations = iterations}, clock, Slow{clock}}.run([&] { clock.time += 5000; });
    CHECK(report.timing.batch == 1);
    CHECK(report.timing.max_ns == 5020);
    return clock.reads;
  };
  CHECK(reads_for(130) - reads_for(30) == 200);
}

TEST_CASE("time bounds") {
  FakeClock clock;
  const auto iterations = [&](RunOptions options) {
    return Runner{options, clock}.run([&] { clock.time += 1'000'000; })->timing.iterations;
  };
  CHECK(iterations({.min_seconds = 0.1}) == 100);
  CHECK(iterations({.min_seconds = 0.001, .min_samples = 30}) == 30);
  CHECK(iterations({.min_seconds = 0.001, .min_samples = 30, .max_seconds = 0.012}) == 12);
  CHECK(iterations({.min_seconds = 0.05, .max_seconds = 0.01}) == 50);
  CHECK(iterations({.iterations = 7, .min_seconds = 5}) == 7);
}

TEST_CASE("a run goes on until the median is precise enough, or the time is up") {
  const auto run = [](std::uint64_t spread, double max_seconds) {
    FakeClock clock{.read_cost = 1};
    std::mt19937 random{1};
    const RunOptions options{.min_seconds = 0.02, .max_seconds = max_seconds, .precision = 0.01};
    std::vector<double> room(4096);
    return *Runner{options, clock}.run([&] { clock.time += 1'000'000 - spread + random() % (2 * spread); }, room);
  };
  CHECK(run(1000, 10).timing.iterations <= 21);

  // The median of n samples that are uniform within 10% is known to within 1.96 * 10% / sqrt(n): 384 give 1%.
  const Timing noisy = run(100'000, 10).timing;
  CHECK(noisy.iterations > 200);
  CHECK(noisy.iterations < 1000);
  CHECK(noisy.median_ci95_ns[0] >= 0.99 * noisy.median_ns);
  CHECK(noisy.median_ci95_ns[1] <= 1.01 * noisy.median_ns);
  CHECK_FALSE(warns(run(100'000, 10), "ran out"));

  const Report cut_short = run(100'000, 0.05);
  CHECK(cut_short.timing.iterations < 55);
  CHECK(warns(cut_short, "ran out"));
}

TEST_CASE("calls too short for the clock are batched") {
  for (FakeClock clock : {FakeClock{.read_cost = 30}, FakeClock{.read_cost = 1, .resolution = 500}}) {
    const Report report = *Runner{{.min_seconds = 0.002}, clock}.run([&] { clock.time += 3; });
    CHECK(report.timing.batch > 100);
    CHECK(report.timing.median_ns == doctest::Approx(3).epsilon(0.02));
    CHECK(report.timing.stable);
  }
}

TEST_CASE("an exact count stays exact in batches") {
  FakeClock clock{.read_cost = 30};
  Recorder recorder;
  std::int64_t calls = 0;
  const Report report = *Runner{{.warmup = 500, .iterations = 10'007}, clock, recorder}.run([&] {
    ++calls;
    clock.time += 3;
  });
  CHECK(calls == 1 + 500 + 10'007);
  CHECK(report.timing.batch > 1);
  CHECK(report.timing.samples >= 20);
  std::int64_t told = 0;
  for (const Sample& sample : recorder.samples) told += sample.phase == Phase::steady ? sample.calls : 0;
  CHECK(told == 10'007);
  CHECK(recorder.samples.front().phase == Phase::first);
}

TEST_CASE("samples that the clock cannot resolve are flagged") {
  FakeClock clock{.read_cost = 30};
  const Report report = *Runner{{.iterations = 20}, clock}.run([&] { clock.time += 3; });
  CHECK_FALSE(report.timing.stable);
  CHECK(warns(report, "too short for the clock"));
}

TEST_CASE("a counter that wraps gives the right durations") {
  std::uint64_t ticks = 0xFFFF'0000;
  const auto work = [&] { ticks += 25'000; };
  const TickCounter wide{[&] { return static_cast<std::uint32_t>(ticks); }, 25'000'000};
  const TickCounter systick{[&] { return static_cast<std::uint32_t>(ticks & 0xFF'FFFF); }, 25'000'000, 24};
  const Timing timings[] = {Runner{{.iterations = 100}, wide}.run(work)->timing,
                            Runner{{.min_seconds = 2}, systick}.run(work)->timing};
  for (const Timing& timing : timings) {
    CHECK(timing.min_ns == 1e6);
    CHECK(timing.max_ns == 1e6);
  }
  CHECK(timings[1].iterations == 2000);
}

TEST_CASE("a counter that does not move is an error, also when it stops during the run") {
  for (const int moving_calls : {0, 10}) {
    for (const std::int64_t iterations : {0, 50}) {
      FakeClock clock;
      int calls = 0;
      const auto result =
          Runner{{.iterations = iterations}, clock}.run([&] { clock.time += calls++ < moving_calls ? 1000 : 0; });
      REQUIRE_FALSE(result);
      CHECK(std::string_view{result.error().message()}.starts_with("the clock does not move"));
    }
  }
}

TEST_CASE("a call that fails ends the run") {
  FakeClock clock{.read_cost = 1};
  int calls = 0;
  const auto result = Runner{{.iterations = 100}, clock}.run([&]() -> Result<> {
    clock.time += 1000;
    if (++calls == 9) return Error{};
    return {};
  });
  CHECK_FALSE(result);
  CHECK(calls == 9);
}

TEST_CASE("bad options are refused before any call") {
  FakeClock clock{.read_cost = 1};
  const auto never = [] { FAIL("called"); };
  double one[1];
  CHECK_FALSE(Runner{{.warmup = -1}, clock}.run(never));
  CHECK_FALSE(Runner{{.min_seconds = -1}, clock}.run(never));
  CHECK(Runner{{}, clock}.run(never, one).error().required_bytes == 16);
  CHECK_FALSE(Runner{{}, TickCounter{[] { return 1U; }, 0}}.run(never));
}

TEST_CASE("a listener can stop the run and amend the report") {
  struct Impatient {
    int steady = 0;
    void after_sample(const Sample& sample) { steady += sample.phase == Phase::steady ? 1 : 0; }
    bool should_stop() const { return steady == 12; }
    static void on_report(Report& report) { report.model.name = "named"; }
  };
  FakeClock clock{.read_cost = 1};
  const Report report = *Runner{{.iterations = 100}, clock, Impatient{}}.run([&] { clock.time += 1000; });
  CHECK(report.timing.iterations == 12);
  CHECK(report.model.name == "named");
  CHECK(warns(report, "stopped early"));
}

TEST_CASE("drifting and two-peaked times are unstable") {
  const auto run = [](auto cost_of) {
    FakeClock clock{.read_cost = 1};
    std::uint64_t call = 0;
    return *Runner{{.iterations = 1000}, clock}.run([&] { clock.time += cost_of(call++); });
  };
  const Report drifting = run([](std::uint64_t call) { return 10'000 + 3 * call; });
  CHECK_FALSE(drifting.timing.stable);
  CHECK(warns(drifting, "drift"));
  const Report two_peaks = run([](std::uint64_t call) { return call % 4 == 0 ? 14'000U : 10'000U; });
  CHECK_FALSE(two_peaks.timing.stable);
  CHECK(warns(two_peaks, "two groups"));
  CHECK(run([](std::uint64_t call) { return call % 50 == 0 ? 90'000 : 10'000 + call % 7 * 50; }).timing.stable);
}

// What a new length costs a text model: the time of `resize`, and that of a run afterwards, beside a session that was
// loaded at that length. All the model's inputs must be [batch][length].
//
//     bench_resize MODEL

#include <algorithm>
#include <cstdio>
#include <vector>

#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/runner/host.hpp"

namespace {

using namespace lapwing;

std::vector<InputShape> shapes_for(const Session& session, Index length) {
  std::vector<InputShape> shapes;
  for (const Port& port : session.inputs()) shapes.push_back({port.name, {1, length}});
  return shapes;
}

double median_of(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double time_of_run(Session& session) {
  return Runner{}.time([&] { session.run().value(); });
}

/// With a run after each, so that a resize finds the caches as it would in use.
double time_of_resizes(Session& session, Index first, Index last) {
  std::vector<double> times;
  for (Index length = first; length <= last; ++length) {
    const std::vector<InputShape> shapes = shapes_for(session, length);
    times.push_back(Runner{}.time([&] { session.resize(shapes).value(); }));
    session.run().value();
  }
  return median_of(times);
}

/// Returns the time of the loaded session. The two take turns.
double compare_at(const char* path, Session& resized, Index length) {
  const std::vector<InputShape> shapes = shapes_for(resized, length);
  resized.resize(shapes).value();
  Session loaded = linked::load(path, *runtime_simd(), {.shapes = shapes}).value();
  std::vector<double> times;
  std::vector<double> ratios;
  for (int round = 0; round < 41; ++round) {
    times.push_back(time_of_run(loaded));
    ratios.push_back(time_of_run(resized) / times.back());
  }
  std::printf("%4td tokens: %8.3f ms when loaded so, and %.3f times that when resized\n", length,
              median_of(times) / 1e6, median_of(ratios));
  return median_of(times);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) {
    std::fputs("usage: bench_resize MODEL\n", stderr);
    return 2;
  }
  Session session = linked::load(arguments[1], *runtime_simd()).value();
  const double new_length = time_of_resizes(session, 2, 64);
  const double seen_length = time_of_resizes(session, 2, 64);
  compare_at(arguments[1], session, 128);
  const double run = compare_at(arguments[1], session, 32);
  compare_at(arguments[1], session, 8);
  compare_at(arguments[1], session, 1);
  std::printf("resize to a new length:  %6.1f us, %.1f%% of a run of 32 tokens\n", new_length / 1e3,
              100 * new_length / run);
  std::printf("resize to a seen length: %6.1f us\n", seen_length / 1e3);
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_resize: %s\n", error.what());
  return 2;
}

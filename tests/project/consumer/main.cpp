// A trained network of typed operators, and the runner.

#include <algorithm>

#include "../../../examples/digits/network.hpp"
#include "lapwing/backends/simd.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/runner/host.hpp"

bool has_iterations(const lapwing::Report& report, int count);

int main() {
  using namespace lapwing;
  const ThreadPool<Simd> backend{2};
  const auto network = digits::make_network(backend);
  auto scores = network(digits::sample);
  const Report report = Runner{{.iterations = 10}}.run([&] { return network(digits::sample, scores); }).value();
  const bool is_right = std::ranges::max_element(scores) - scores.begin() == digits::sample_label;
  return is_right && has_iterations(report, 10) ? 0 : 1;
}

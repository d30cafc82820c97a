// Times a function of your own, with no model. It needs nothing but Lapwing's headers.

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include "lapwing/reports/table.hpp"
#include "lapwing/runner/host.hpp"

using namespace lapwing;

/// Shuffles before each sample, outside the timed stretch.
struct Shuffler {
  std::vector<unsigned>& numbers;
  std::mt19937 random{1};

  void before_sample(Phase /*phase*/) { std::ranges::generate(numbers, std::ref(random)); }
};

int main() {
  std::vector<unsigned> numbers(10'000);
  Shuffler shuffler{numbers};

  // One call a sample, since a second would find the numbers sorted.
  Runner runner{{.min_seconds = 0.3, .batch = 1}, SteadyClock{}, shuffler};
  Report report = runner.run([&] { std::ranges::sort(numbers); }).value();
  report.model.name = "sort 10,000 numbers";

  std::puts(to_table(report).c_str());
  write_json(FileSink{stdout}, report);
  std::puts("");
}

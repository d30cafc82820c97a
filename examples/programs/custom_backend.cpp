// A backend that takes some jobs, as the driver of an accelerator would, and leaves the rest to the vector kernels.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iostream>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/jobs.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;

struct Accelerator : Dispatch {
  std::atomic<int>* jobs_taken;  // A pool calls `run` from several threads at once.

  static const char* name() { return "accelerator"; }

  using Dispatch::run;  // Every kind of job that is not named below.

  /// Float softmax, along each of some runs of elements.
  void run(const jobs::Normalize<float>& job) const {
    const auto& runs = job.runs;
    if (runs.length > 1024) return Dispatch::run(job);  // Single jobs can be declined too.
    ++*jobs_taken;
    for (Index index = 0; index < runs.count; ++index) {
      const float* x = runs.input + index * runs.input_stride;
      float* y = runs.output + index * runs.output_stride;
      const float largest = *std::max_element(x, x + runs.length);
      float sum = 0;
      for (Index at = 0; at < runs.length; ++at) sum += y[at] = std::exp(job.beta * (x[at] - largest));
      for (Index at = 0; at < runs.length; ++at) y[at] /= sum;
    }
  }
};

Session run_once(const char* path, const AnyBackend& backend) {
  Session session = *linked::load(path, backend);
  fill_random(session.input(), 1);
  session.run().value();
  return session;
}

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument{"usage: custom_backend MODEL"};
  std::atomic<int> jobs_taken = 0;
  const Dispatch usual = *runtime_simd();
  const ThreadPool<Accelerator> backend{2, {usual, &jobs_taken}};

  Session ours = run_once(arguments[1], backend);
  Session theirs = run_once(arguments[1], usual);
  double difference = 0;
  for (Index at = 0; at < ours.output().spec().shape.count(); ++at)
    difference = std::max(difference, std::abs(real_value(ours.output(), at) - real_value(theirs.output(), at)));
  std::cout << "jobs taken: " << jobs_taken << "; largest difference: " << std::fixed << difference << "\n\n";

  std::cout << to_table(*measure(ours)) << '\n' << to_table(*measure(theirs));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

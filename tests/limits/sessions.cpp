// Sessions of one graph, made and run on separate threads. .ci/limits builds it with TSan.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <span>
#include <thread>
#include <vector>

#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/load.hpp"

using namespace lapwing;  // NOLINT(google-global-names-in-headers): only the linter includes this file

namespace {

/// Of a new session, so that planning and packing race too.
std::vector<std::byte> first_output(const Graph& graph, const AnyBackend& backend) {
  Session session = make_session(graph, backend).value();
  for (Index index = 0; index < std::ssize(session.inputs()); ++index) fill_random(session.input(index), 1);
  for (int run = 0; run < 2; ++run) session.run().value();
  const std::span<const std::byte> bytes = session.output().bytes();
  return {bytes.begin(), bytes.end()};
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): any exception is a failure
  const ThreadPool<Scalar> pool{2};
  int wrong = 0;
  for (const char* path : std::span{arguments + 1, arguments + count}) {
    const Graph shared = read_model(path).value();
    std::vector<std::vector<std::byte>> outputs(6);
    std::vector<std::thread> threads;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      threads.emplace_back([&, index] {
        const AnyBackend backend = index % 2 == 0 ? AnyBackend{} : AnyBackend{pool};
        outputs[index] = first_output(index < 4 ? shared : read_model(path).value(), backend);
      });
    }
    for (std::thread& thread : threads) thread.join();
    const bool agree = std::ranges::count(outputs, first_output(shared, {})) == std::ssize(outputs);
    std::printf("%s sessions %s\n", agree ? "ok    " : "FAILED", path);
    wrong += agree ? 0 : 1;
  }
  return count > 1 && wrong == 0 ? 0 : 1;
}

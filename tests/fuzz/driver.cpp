// What libFuzzer calls. Time is counted in CPU seconds, so that a busy machine neither cuts a run short nor makes an
// input look like a hang.

#include <sys/time.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "fuzz/target.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  std::signal(SIGPROF, [](int) { std::abort(); });
  // At `ulimit -St`, libFuzzer is asked to finish.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const itimerval longest_input{.it_interval = {}, .it_value = {.tv_sec = 10, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &longest_input, nullptr);
  test::fuzz(std::as_bytes(std::span{data, size}));
  return 0;
}

// NOLINTEND(readability-identifier-naming)

// Prints the name of the instruction set that Lapwing chooses on this processor.

#include <cstdio>

#include "lapwing/backends/cpu.hpp"

int main() {
  const char* best = lapwing::detail::better_isa_than("");
  return best != nullptr && std::fputs(best, stdout) < 0 ? 1 : 0;
}

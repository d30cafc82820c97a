// Chooses between two builds of layers.cpp, as a program for many processors does.

#include <cstdio>

#include "lapwing/core/tensor.hpp"

using Image = lapwing::Tensor<float, lapwing::any_shape>;

bool run_plain(const Image& ones);
bool run_wide(const Image& ones);

int main() {
  Image ones{{1, 9, 9, 16}};
  for (float& one : ones) one = 1;
  const bool is_wide = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  std::puts(is_wide ? "wide" : "plain");
  return run_plain(ones) && (!is_wide || run_wide(ones)) ? 0 : 1;
}

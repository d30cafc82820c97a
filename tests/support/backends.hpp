#pragma once
// The kernels of every instruction set, so that a test is compiled once and runs on each.

#include <vector>

#include "lapwing/backends/runtime_isa.hpp"

namespace test {

/// The scalar kernels, then the vector kernels of each instruction set that this processor has.
inline std::vector<lapwing::Dispatch> all_kernels() {
  std::vector<lapwing::Dispatch> kernels(1);
  for (const lapwing::InstructionSet& set : lapwing::instruction_sets()) {
    if (set.supported()) kernels.push_back(lapwing::runtime_simd(set.name).value());
  }
  return kernels;
}

/// `EigenBackend`, which eigen.cpp compiles once.
lapwing::Dispatch eigen_kernels();

}  // namespace test

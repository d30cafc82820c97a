#pragma once
// The program's vector kernels: those that `lapwing_runtime_isa` links, or else those of the compiler's flags.

#include <string_view>

#include "lapwing/cli/declarations.hpp"

#ifdef LAPWING_RUNTIME_ISA
#include "lapwing/backends/runtime_isa.hpp"
#else
#include "lapwing/backends/simd.hpp"
#endif

namespace lapwing::detail::cli {

[[gnu::used]] inline Result<Dispatch> simd_kernels(std::string_view isa) {
#ifdef LAPWING_RUNTIME_ISA
  return runtime_simd(isa);
#else
  if (isa.empty() || isa == Simd::isa()) return Dispatch::of<Simd>();
  return Error{ErrorKind::invalid, "this program has only the instruction set of its compiler flags"};
#endif
}

}  // namespace lapwing::detail::cli

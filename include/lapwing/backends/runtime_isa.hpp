#pragma once
// The vector backend with its instruction set chosen at run time. A program that includes this header links the
// kernels for each set through the CMake call `lapwing_runtime_isa(target)`.

#include <span>
#include <string_view>

#include "lapwing/backends/cpu.hpp"
#include "lapwing/backends/dispatch.hpp"
#include "lapwing/core/result.hpp"
#include "lapwing/kernels/table.hpp"

namespace lapwing {
namespace detail {

// Each is defined by cmake/isa_unit.cpp, compiled with that set's flags. The order is that of `instruction_sets()`.
// A set that the build leaves out has no name.
#if defined(__x86_64__) || defined(__aarch64__)
#define LAPWING_DECLARED(id, name, base, flags) extern const KernelSet id##_kernels;
#define LAPWING_LISTED(id, name, base, flags) &id##_kernels,
LAPWING_ISA_LIST(LAPWING_DECLARED)
inline constexpr const KernelSet* linked_kernels[] = {LAPWING_ISA_LIST(LAPWING_LISTED)};
#undef LAPWING_DECLARED
#undef LAPWING_LISTED
#else
inline constexpr std::span<const KernelSet* const> linked_kernels;
#endif

}  // namespace detail

/// The vector kernels for the named instruction set, or by default the best that this processor runs. On an
/// architecture that has none, the default is the scalar kernels.
inline Result<Dispatch> runtime_simd(std::string_view isa = {}) {
  const std::span<const InstructionSet> sets = instruction_sets();
  for (std::size_t index = sets.size(); index-- > 0;) {
    const InstructionSet& set = sets[index];
    const detail::KernelSet& kernels = *detail::linked_kernels[index];
    const bool is_built = kernels.name != nullptr;
    if (isa.empty() ? !is_built || !set.supported() : isa != set.name) continue;
    if (!set.supported()) return Error{ErrorKind::invalid, "this processor lacks that instruction set"};
    if (!is_built)
      return Error{ErrorKind::invalid, "this build leaves out that instruction set; build with -DLAPWING_ISA=all"};
    return Dispatch{kernels};
  }
  if (sets.empty() && isa.empty()) return Dispatch{};
  if (isa.empty())
    return Error{ErrorKind::invalid,
                 "this build has vector kernels only for another processor; build with -DLAPWING_ISA=all"};
  return Error{ErrorKind::invalid, "no instruction set has that name"};
}

}  // namespace lapwing

#pragma once
// Which of Lapwing's instruction sets this processor can run.

#include <span>
#include <string_view>

#include "lapwing/core/isa.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace lapwing {

namespace detail {

#if defined(__x86_64__) || defined(__aarch64__)
/// Whether the processor runs each instruction set.
struct CpuFeatures {
#define LAPWING_FEATURE(id, name, base, flags) bool id = false;
  LAPWING_ISA_LIST(LAPWING_FEATURE)
#undef LAPWING_FEATURE
};

#if defined(__x86_64__)
/// Asks the processor itself, since GCC 12's `__builtin_cpu_supports` finds no feature unless Intel or AMD made it.
inline CpuFeatures read_cpu_features() {
  struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    explicit Leaf(unsigned number, unsigned part = 0) { __get_cpuid_count(number, part, &eax, &ebx, &ecx, &edx); }
  };
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  const Leaf basic{1};
  const Leaf extended{7};
  // Wide registers are of use only if the operating system saves them.
  constexpr unsigned avx_state = 0x06;
  constexpr unsigned avx512_state = 0xE6;
  unsigned saved_state = 0;
  if (has(basic.ecx, bit_OSXSAVE)) asm volatile("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");

  CpuFeatures features;
  features.sse2 = true;
  features.sse4_1 = has(basic.ecx, bit_SSE4_1);
  features.avx2 = has(saved_state, avx_state) && has(basic.ecx, bit_AVX | bit_FMA) && has(extended.ebx, bit_AVX2);
  features.avxvnni = features.avx2 && extended.eax >= 1 && has(Leaf{7, 1}.eax, bit_AVXVNNI);
  features.avx512 = features.avx2 && has(saved_state, avx512_state) &&
                    has(extended.ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
  features.avx512vnni = features.avx512 && has(extended.ecx, bit_AVX512VNNI);
  return features;
}
#else
inline CpuFeatures read_cpu_features() {
  CpuFeatures features;
  features.neon = true;
#if defined(__linux__)
  features.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__APPLE__)
  features.neon_dot = true;
#endif
  return features;
}
#endif

inline const CpuFeatures& cpu_features() {
  static const CpuFeatures features = read_cpu_features();
  return features;
}
#endif

}  // namespace detail

struct InstructionSet {
  const char* name;
  bool (*supported)();
};

/// The instruction sets of this architecture, each better than those before it.
inline std::span<const InstructionSet> instruction_sets() {
#if defined(__x86_64__) || defined(__aarch64__)
#define LAPWING_SET(id, name, base, flags) {name, [] { return detail::cpu_features().id; }},
  static constexpr InstructionSet sets[] = {LAPWING_ISA_LIST(LAPWING_SET)};
#undef LAPWING_SET
  return sets;
#else
  return {};
#endif
}

namespace detail {

/// The instruction set that Lapwing would choose on this processor, if it is better than `isa`; else null.
inline const char* better_isa_than(std::string_view isa) {
  const char* better = nullptr;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.supported()) better = set.name;
    if (isa == set.name) better = nullptr;
  }
  return better;
}

}  // namespace detail
}  // namespace lapwing

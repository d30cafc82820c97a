#pragma once
// Which of Lapwing's instruction sets this processor can run.

#include <span>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace lapwing {

#if defined(__x86_64__)
namespace detail {

struct X86Features {
  bool sse4_1 = false;
  bool avx2 = false;
  bool avxvnni = false;
  bool avx512 = false;
  bool avx512vnni = false;
};

/// Asks the processor itself, since GCC 12's `__builtin_cpu_supports` finds no feature unless Intel or AMD made it.
inline X86Features read_x86_features() {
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

  X86Features features;
  features.sse4_1 = has(basic.ecx, bit_SSE4_1);
  features.avx2 = has(saved_state, avx_state) && has(basic.ecx, bit_AVX | bit_FMA) && has(extended.ebx, bit_AVX2);
  features.avxvnni = features.avx2 && extended.eax >= 1 && has(Leaf{7, 1}.eax, bit_AVXVNNI);
  features.avx512 = features.avx2 && has(saved_state, avx512_state) &&
                    has(extended.ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
  features.avx512vnni = features.avx512 && has(extended.ecx, bit_AVX512VNNI);
  return features;
}

inline const X86Features& x86_features() {
  static const X86Features features = read_x86_features();
  return features;
}

}  // namespace detail
#endif

struct InstructionSet {
  const char* name;
  bool (*supported)();
};

/// The instruction sets of this architecture, each better than those before it.
inline std::span<const InstructionSet> instruction_sets() {
#if defined(__x86_64__)
  static constexpr InstructionSet sets[] = {
      {"sse2", [] { return true; }},
      {"sse4.1", [] { return detail::x86_features().sse4_1; }},
      {"avx2", [] { return detail::x86_features().avx2; }},
      {"avxvnni", [] { return detail::x86_features().avxvnni; }},
      {"avx512", [] { return detail::x86_features().avx512; }},
      {"avx512vnni", [] { return detail::x86_features().avx512vnni; }},
  };
  return sets;
#elif defined(__aarch64__)
  static constexpr InstructionSet sets[] = {
    {"neon", [] { return true; }},
#if defined(__linux__)
    {"neon-dot", [] { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }},
#elif defined(__APPLE__)
    {"neon-dot", [] { return true; }},
#endif
  };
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

#pragma once
// Which of Lapwing's instruction sets this processor can run.

#include <span>
#include <string_view>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace lapwing {

struct InstructionSet {
  const char* name;
  bool (*supported)();
};

/// The instruction sets of this architecture, each better than those before it.
inline std::span<const InstructionSet> instruction_sets() {
#if defined(__x86_64__)
  static constexpr auto has_avx512 = [] {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  };
  static constexpr InstructionSet sets[] = {
      {"sse2", [] { return true; }},
      {"sse4.1", []() -> bool { return __builtin_cpu_supports("sse4.1"); }},
      {"avx2", [] { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }},
      {"avx512", has_avx512},
      {"avx512vnni", [] { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }},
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

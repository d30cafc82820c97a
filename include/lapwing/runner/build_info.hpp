#pragma once
// What the compiler says of itself and its target, for reports.

#include <string_view>

namespace lapwing::detail {

#if defined(__clang__)
inline constexpr std::string_view compiler_name = "clang " __clang_version__;
#else
inline constexpr std::string_view compiler_name = "gcc " __VERSION__;
#endif

#if defined(__x86_64__)
inline constexpr std::string_view architecture_name = "x86-64";
#elif defined(__aarch64__)
inline constexpr std::string_view architecture_name = "aarch64";
#elif defined(__ARM_FEATURE_MVE)
inline constexpr std::string_view architecture_name = "armv8.1-m";
#elif defined(__ARM_ARCH_8M_MAIN__) || defined(__ARM_ARCH_8M_BASE__)
inline constexpr std::string_view architecture_name = "armv8-m";
#elif defined(__ARM_ARCH_7EM__)
inline constexpr std::string_view architecture_name = "armv7e-m";
#elif defined(__ARM_ARCH_7M__)
inline constexpr std::string_view architecture_name = "armv7-m";
#elif defined(__ARM_ARCH_6M__)
inline constexpr std::string_view architecture_name = "armv6-m";
#elif defined(__riscv)
inline constexpr std::string_view architecture_name = "risc-v";
#else
inline constexpr std::string_view architecture_name = "unknown";
#endif

// Not `inline`: each translation unit answers for its own flags.
#if defined(__OPTIMIZE__)
constexpr bool is_optimized_build = true;
#else
constexpr bool is_optimized_build = false;
#endif
constexpr std::string_view build_name = is_optimized_build ? "optimised" : "unoptimised";

}  // namespace lapwing::detail

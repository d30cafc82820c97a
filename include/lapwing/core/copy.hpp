#pragma once
// Copies bytes at a microcontroller's best pace. The C library of a small build goes byte by byte.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

// `copy_forwards` is `memmove` where the two ranges are apart, or where `to` is the lower.

#if defined(__ARM_FEATURE_MVE)

[[gnu::always_inline]] inline void copy_forwards(void* to, const void* from, Index bytes) {
  asm volatile(R"(
        wlstp.8 lr, %[bytes], 2f
    1:  vldrb.u8 q0, [%[from]], #16
        vstrb.8 q0, [%[to]], #16
        letp lr, 1b
    2:)"
               : [to] "+r"(to), [from] "+r"(from)
               : [bytes] "r"(bytes)
               : "lr", "q0", "memory");
}

#elif defined(__ARM_FEATURE_DSP) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

[[gnu::naked, gnu::noinline]] inline void copy_forwards(void* /*to: r0*/, const void* /*from: r1*/,
                                                        Index /*bytes: r2*/) {
  asm volatile(R"(
        cmp r2, #16
        blt 2f
        orr r3, r0, r1
        lsls r3, r3, #30
        bne 2f                      @ only single words may lie at any address
        push {r4, r5}
        subs r2, #16
        lsls r3, r2, #27
        bpl 5f                      @ an odd number of sixteen bytes starts half way
        subs r2, #16
    1:  ldmia r1!, {r3-r5, r12}
        stmia r0!, {r3-r5, r12}
    5:  ldmia r1!, {r3-r5, r12}
        stmia r0!, {r3-r5, r12}
        subs r2, #32
        bpl 1b
        pop {r4, r5}
        adds r2, #32
    2:  subs r2, #4
        bmi 4f
    3:  ldr r3, [r1], #4
        str r3, [r0], #4
        subs r2, #4
        bpl 3b
    4:  lsls r2, r2, #31            @ the last two bits go to the carry and the sign
        itt cs
        ldrhcs r3, [r1], #2
        strhcs r3, [r0], #2
        itt mi
        ldrbmi r3, [r1]
        strbmi r3, [r0]
        bx lr)");
}

#elif __SIZEOF_POINTER__ >= 8 || defined(__unix__) || defined(_WIN32) || defined(__wasm__)

[[gnu::always_inline]] inline void copy_forwards(void* to, const void* from, Index bytes) {
  std::memmove(to, from, to_size(bytes));
}

#else

[[gnu::noinline]] inline void copy_forwards(void* to, const void* from, Index bytes) {
  using Word [[gnu::may_alias]] = std::uint32_t;
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  const std::byte* end = source + bytes;
  // The stores are volatile, or the compiler would call the C library after all.
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % 4 == 0) {
    for (const std::byte* last = end - (bytes & 3); source != last; source += 4, target += 4)
      *reinterpret_cast<volatile Word*>(target) = *reinterpret_cast<const Word*>(source);
  }
  while (source != end) *static_cast<volatile std::byte*>(target++) = *source++;
}

#endif

}  // namespace lapwing::detail

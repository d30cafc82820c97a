#pragma once
// The instruction sets that have vector kernels, and the one that the compiler's flags select.

// NOLINTBEGIN(*-macro-usage)

// Each is better than those before it. A line has its identifier, which is also its member of `CpuFeatures`, its name,
// the set that it extends, and the flags that it adds to that one's. cmake/LapwingIsa.cmake reads these lines too.
// clang-format off
#if defined(__x86_64__) || defined(__SSE2__)
#define LAPWING_ISA_LIST(SET) \
  SET(sse2, "sse2", sse2, "-march=x86-64") \
  SET(sse4_1, "sse4.1", sse2, "-msse4.1") \
  SET(avx2, "avx2", sse2, "-mavx2 -mfma") \
  SET(avxvnni, "avxvnni", avx2, "-mavxvnni") \
  SET(avx512, "avx512", avx2, "-mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl") \
  SET(avx512vnni, "avx512vnni", avx512, "-mavx512vnni")
#elif defined(__aarch64__)
#define LAPWING_ISA_LIST(SET) \
  SET(neon, "neon", neon, "-march=armv8-a") \
  SET(neon_dot, "neon-dot", neon, "-march=armv8.2-a+dotprod")
#endif
// clang-format on

// Kernels, packers and plans live in an inline namespace named LAPWING_ISA, so that the linker cannot hand an older
// processor the copy of a unit that was built for a newer one. LAPWING_VECTOR_BITS is undefined without vector kernels.
#if defined(__AVX512F__) && defined(__AVX512CD__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && \
    defined(__AVX512VL__)
#define LAPWING_VECTOR_BITS 512
#if defined(__AVX512VNNI__)
#define LAPWING_ISA avx512vnni
#else
#define LAPWING_ISA avx512
#endif
#elif defined(__AVX2__) && defined(__FMA__) && defined(__AVXVNNI__)
#define LAPWING_VECTOR_BITS 256
#define LAPWING_ISA avxvnni
#elif defined(__AVX2__) && defined(__FMA__)
#define LAPWING_VECTOR_BITS 256
#define LAPWING_ISA avx2
#elif defined(__SSE4_1__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA sse4_1
#elif defined(__SSE2__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA sse2
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA neon_dot
#elif defined(__aarch64__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA neon
#else
#define LAPWING_ISA generic
#endif

/// For a member function of a type that such units pass to each other, and which therefore has one name.
#define LAPWING_ISA_TAG [[gnu::abi_tag(LAPWING_ISA_QUOTE(LAPWING_ISA))]]
#define LAPWING_ISA_QUOTE(macro) LAPWING_ISA_QUOTE_WORD(macro)
#define LAPWING_ISA_QUOTE_WORD(word) #word
// NOLINTEND(*-macro-usage)

#pragma once
// Names the instruction set of the compiler's flags. Kernels, packers and plans live in an inline namespace of that
// name, so that the linker cannot hand an older processor the copy of a unit that was built for a newer one.
// LAPWING_VECTOR_BITS is undefined where there are no vector kernels.

// NOLINTBEGIN(*-macro-usage)
#if defined(__AVX512F__) && defined(__AVX512CD__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && \
    defined(__AVX512VL__)
#define LAPWING_VECTOR_BITS 512
#if defined(__AVX512VNNI__)
#define LAPWING_ISA avx512vnni
#define LAPWING_ISA_NAME "avx512vnni"
#else
#define LAPWING_ISA avx512
#define LAPWING_ISA_NAME "avx512"
#endif
#elif defined(__AVX2__) && defined(__FMA__) && defined(__AVXVNNI__)
#define LAPWING_VECTOR_BITS 256
#define LAPWING_ISA avxvnni
#define LAPWING_ISA_NAME "avxvnni"
#elif defined(__AVX2__) && defined(__FMA__)
#define LAPWING_VECTOR_BITS 256
#define LAPWING_ISA avx2
#define LAPWING_ISA_NAME "avx2"
#elif defined(__SSE4_1__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA sse4_1
#define LAPWING_ISA_NAME "sse4.1"
#elif defined(__SSE2__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA sse2
#define LAPWING_ISA_NAME "sse2"
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA neon_dot
#define LAPWING_ISA_NAME "neon-dot"
#elif defined(__aarch64__)
#define LAPWING_VECTOR_BITS 128
#define LAPWING_ISA neon
#define LAPWING_ISA_NAME "neon"
#else
#define LAPWING_ISA generic
#endif

/// For a member function of a type that such units pass to each other, and which therefore has one name.
#define LAPWING_ISA_TAG [[gnu::abi_tag(LAPWING_ISA_QUOTE(LAPWING_ISA))]]
#define LAPWING_ISA_QUOTE(macro) LAPWING_ISA_QUOTE_WORD(macro)
#define LAPWING_ISA_QUOTE_WORD(word) #word
// NOLINTEND(*-macro-usage)

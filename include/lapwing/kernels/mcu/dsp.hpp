#pragma once
// The integer loops for the DSP extension (Cortex-M4, M7, M33), whose `smlad` adds two products of 16-bit values.
//
// A word of byte weights holds two depths of two columns. Read as it is, each half is 256 times the second column's
// weight plus the first one's, which is stored unsigned for that. So one instruction that widens the first column
// serves both: the second one's sum is the difference of the two, over 256.
//
// The loops that need every register are whole functions in assembly, so that they build at any optimisation level.

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lapwing/kernels/mcu/portable.hpp"

namespace lapwing::detail::mcu {

#if defined(__ARM_FEATURE_DSP) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

struct Dsp : Portable<dsp_target> {
  static constexpr const char* isa = "dsp";

  template <Element T>
  [[gnu::always_inline]] static void fill_words(T* to, T value, Index count) {
    std::uint32_t word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    word *= sizeof value == 1 ? 0x01010101U : sizeof value == 2 ? 0x00010001U : 1U;
    Index bytes = count * bytes_of<T>;
    asm volatile("1: str %2, [%0], #4; subs %1, #4; bgt 1b" : "+r"(to), "+r"(bytes) : "r"(word) : "cc", "memory");
  }

  // Floats take the plain loops.
  static void stage(Tile<float>& /*tile*/, Index /*slot*/) {}

  template <Index Pixels>
  static void multiply(const Tile<float>& tile) {
    Portable::multiply<Pixels>(tile);
  }

  static void sum_taps(const Block<float>& block, const Taps<float>* taps, Index count, const float* weights) {
    Portable::sum_taps(block, taps, count, weights);
  }

  /// Puts a patch into its place among the tile's, whose words alternate. Four bytes become two words, of the even and
  /// of the odd ones.
  template <AnyQuantized T>
  [[gnu::noinline]] static void stage(Tile<T>& tile, Index slot) {
    const T* patch = tile.patches[slot];
    std::int32_t* staged = tile.staged + slot;
    Index depth = tile.stride;
    auto sum = static_cast<std::uint32_t>(std::same_as<T, qi8> ? -128 * depth : 0);
    std::uint32_t even = 0;
    std::uint32_t odd = 0;
    asm volatile(R"(
    1:.rept 2
      .if %c[bytes] == 2
        ldr %[even], [%[patch]], #4
        ldr %[odd], [%[patch]], #4
      .elseif %c[is_signed]
        ldr %[odd], [%[patch]], #4
        eor %[even], %[odd], #0x80808080
        usada8 %[sum], %[even], %[zero], %[sum]
        sxtb16 %[even], %[odd]
        sxtb16 %[odd], %[odd], ror #8
      .else
        ldr %[odd], [%[patch]], #4
        usada8 %[sum], %[odd], %[zero], %[sum]
        uxtb16 %[even], %[odd]
        uxtb16 %[odd], %[odd], ror #8
      .endif
        str %[odd], [%[staged], #12]
        str %[even], [%[staged]], #24
      .endr
        subs %[depth], #8
        bne 1b)"
                 : [patch] "+r"(patch), [depth] "+r"(depth), [staged] "+r"(staged), [sum] "+&r"(sum),
                   [even] "=&r"(even), [odd] "=&r"(odd)
                 : [zero] "r"(0), [bytes] "i"(sizeof(T)), [is_signed] "i"(std::same_as<T, qi8>)
                 : "cc", "memory");
    tile.level_sums[slot] = sum;
  }

  template <Multiplicand T>
  [[gnu::always_inline]] static void stage_single([[maybe_unused]] Tile<T>& tile) {
    if constexpr (Quantized<T>) {
      const T* patch = tile.patches[0];
      auto sum = static_cast<std::uint32_t>(std::same_as<T, qi8> ? -128 * tile.stride : 0);
      constexpr std::uint32_t signs = std::same_as<T, qi8> ? 0x80808080 : 0;
      for (const T* end = patch + tile.stride; patch != end; patch += 8) {
        asm("usada8 %0, %1, %3, %0; usada8 %0, %2, %3, %0"
            : "+&r"(sum)
            : "r"(word_at(patch) ^ signs), "r"(word_at(patch + 4) ^ signs), "r"(0));
      }
      tile.level_sums[0] = sum;
    }
  }

  template <Index Pixels, AnyQuantized T>
  [[gnu::always_inline]] static void multiply(const Tile<T>& tile) {
    // The difference of two sums keeps 24 bits of the second column's, so a deep one is added up in stretches.
    constexpr Index deepest = std::same_as<T, qu8> ? 256 : Quantized<T> ? 504 : PTRDIFF_MAX / 2;
    Pass pass;
    pass.sums = tile.sums;
    pass.sums_end = tile.sums + (tile.columns & -2);
    for (Index first = tile.depth.begin; pass.sums != pass.sums_end && first < tile.depth.end; first += deepest) {
      const Index end = smaller(first + deepest, tile.depth.end);
      // The first column of a pair is 128 too high at each depth, and its sum starts that much lower.
      const auto start = [&](Index pixel) { return Quantized<T> && first == 0 ? -128U * tile.level_sums[pixel] : 0; };
      pass.weights = tile.weights + 2 * first;
      if constexpr (Pixels == 1) {
        pass.input = tile.patches[0] + first;
        pass.input_end = tile.patches[0] + end;
        pass.gap = 2 * tile.stride;
        multiply_single<T>(pass, start(0), first != tile.depth.begin);
      } else {
        pass.input = tile.staged + (first >> 1) * 3;
        pass.input_end = tile.staged + (end >> 1) * 3;
        pass.gap = 4 * (tile.stride - (end - first)) + (first != tile.depth.begin ? 1 : 0);
        multiply_tile<T>(pass, start(0), start(1), start(2));
      }
    }
    if (tile.columns % 2 != 0) multiply_last(tile, Pixels);
  }

  template <AnyQuantized T>
  [[gnu::always_inline]] static void sum_taps(const Block<T>& block, const Taps<T>* taps, Index count,
                                              const std::int16_t* weights) {
    for (Index pixel = 0; pixel < block.pixels; ++pixel) {
      const Index offset = (taps[pixel].offset + block.first) * bytes_of<T>;
      sum_level_taps<T>(taps[pixel].list, count, weights, offset, offset + block.columns * bytes_of<T>,
                        block.sums + pixel * tiling<T>.chunk);
    }
  }

  template <Rounds How, AnyQuantized T>
  [[gnu::noinline]] static void finish(const PackedFilter& filter, const Block<T>& block, T* const* outputs) {
    const OutputLevels& levels = filter.header().output;
    scale_and_store<How>(block, words_of(filter) + 3 * block.first, outputs, levels.zero_point);
    // Converters fit the levels to the activation, so saturating is nearly always all the clamping there is.
    if (levels.high - levels.low == highest_level<T> - lowest_level<T>) return;
    for (Index pixel = 0; pixel < block.pixels; ++pixel) clamp(outputs[pixel] + block.first, block.columns, levels);
  }

  template <Quantized T>
  static void add(const Addition& addition, const T* a, const T* b, T* output, Index count) {
    add_and_saturate(addition, a, b, output, count);
    if (addition.output.high - addition.output.low != 255) clamp(output, count, addition.output);
  }

  /// Raises each of `largest` to the level at the same place in `levels`.
  template <Quantized T>
  static void keep_larger(T* largest, const T* levels, Index count) {
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      std::uint32_t kept = 0;
      std::uint32_t other = 0;
      std::uint32_t difference = 0;
      __builtin_memcpy(&kept, largest + i, 4);
      __builtin_memcpy(&other, levels + i, 4);
      asm(".if %c3; ssub8 %1, %0, %2; .else; usub8 %1, %0, %2; .endif; sel %0, %0, %2"
          : "+r"(kept), "=&r"(difference)
          : "r"(other), "i"(std::same_as<T, qi8>)
          : "cc");
      __builtin_memcpy(largest + i, &kept, 4);
    }
    for (; i < count; ++i) largest[i] = larger(largest[i], levels[i]);
  }

 private:
  /// Whole pairs of columns. The assembly loads these in order.
  struct Pass {
    const void* input;
    const std::int8_t* weights;
    std::int32_t* sums;
    std::int32_t* sums_end;
    /// For one pixel, the bytes from a pair's weights to the next. For a tile, twice those that lie between them, and
    /// 1 more to add the sums to what is there.
    Index gap;
    const void* input_end;
  };

  [[gnu::always_inline]] static std::uint32_t word_at(const void* bytes) {
    std::uint32_t word = 0;
    __builtin_memcpy(&word, bytes, 4);
    return word;
  }

  /// Three staged patches, whose sums start at the given values.
  template <AnyQuantized T>
  [[gnu::naked]] static void multiply_tile(const Pass& /*r0*/, std::uint32_t /*r1*/, std::uint32_t /*r2*/,
                                           std::uint32_t /*r3*/) {
    asm volatile(R"(
      .macro three pair, first, second, third
        smlad \first, r8, \pair, \first
        smlad \second, r9, \pair, \second
        smlad \third, r10, \pair, \third
      .endm
      .macro eight_depths
      .if %c0
      .rept 2
        ldrd r11, r12, [r1], #8
      .irp pair, r11, r12
        ldmia r0!, {r8-r10}
        three \pair, r3, r5, r7
        uxtb16 \pair, \pair
        three \pair, r2, r4, r6
      .endr
      .endr
      .else
      .rept 4
        ldr r12, [r1], #4
        ldmia r0!, {r8-r10}
        sxtb16 r11, r12
        sxtb16 r12, r12, ror #8
        three r11, r2, r4, r6
        three r12, r3, r5, r7
      .endr
      .endif
      .endm
      .macro add_to first, second, offset
        ldrd r11, r12, [r8, #\offset]
        add \first, r11
        add \second, r12
      .endm
        push {r4-r11, lr}
        mov r6, r3                  @ r2 to r7: the sums of each pixel's two columns
        mov r7, r3
        mov r4, r2
        mov r5, r2
        mov r2, r1
        mov r3, r1
        ldm r0, {r0, r1, r8-r10, lr}
        sub r11, lr, r0
        .balign 4                   @ which `adr` counts on
        adr.w r12, 1f + 1           @ r12: where the loop is entered
        tst r11, #16                @ eight depths take 48 bytes, and an odd number of them starts half way
        it ne
        addne r12, r12, #(5f - 1f)
        push {r0, r2-r7, r12}
        push {r8-r10}
        bx r12
    1:  eight_depths
    5:  eight_depths
        cmp r0, lr
        bne 1b
      .if %c0
        subs r3, r3, r2
        subs r5, r5, r4
        subs r7, r7, r6
        asrs r3, r3, #8
        asrs r5, r5, #8
        asrs r7, r7, #8
      .endif
        pop {r8-r10}
        cmp r10, #0
        bne 3f
    2:  strd r4, r5, [r8, #128]
        strd r6, r7, [r8, #256]
        strd r2, r3, [r8], #8
        ldm sp, {r0, r2-r7, r12}
        push {r8-r10}
        cmp r8, r9
        it ne
        bxne r12
        add sp, #44
        pop {r4-r11, pc}
    3:  lsrs r11, r10, #1
        add r1, r11
        bcc 2b
        add_to r2, r3, 0
        add_to r4, r5, 128
        add_to r6, r7, 256
        b 2b
      .purgem three; .purgem eight_depths; .purgem add_to)" ::"i"(Quantized<T>));
  }

  /// One patch as it lies, times two pairs of columns at a time. A last pair alone is multiplied, and stored, twice.
  template <AnyQuantized T>
  [[gnu::naked]] static void multiply_single(const Pass& /*r0*/, std::uint32_t /*start: r1*/, bool /*adds: r2*/) {
    asm volatile(R"(
      .macro pair weights, first, second
      .if %c0
        ldrd r10, r11, [\weights], #8
        smlad \second, r8, r10, \second
        smlad \second, r9, r11, \second
        uxtb16 r10, r10
        uxtb16 r11, r11
        smlad \first, r8, r10, \first
        smlad \first, r9, r11, \first
      .else
      .irp levels, r8, r9
        ldr r11, [\weights], #4
        sxtb16 r10, r11
        sxtb16 r11, r11, ror #8
        smlad \first, \levels, r10, \first
        smlad \second, \levels, r11, \second
      .endr
      .endif
      .endm
      .macro eight_depths
      .rept 2
      .if %c0
        ldr r9, [r0], #4
        .if %c1; sxtb16 r8, r9; sxtb16 r9, r9, ror #8; .else; uxtb16 r8, r9; uxtb16 r9, r9, ror #8; .endif
      .else
        ldr r8, [r0], #4
        ldr r9, [r0], #4
      .endif
        pair r1, r4, r5
        pair r2, r6, r7
      .endr
      .endm
        push {r4-r11, lr}
        mov r12, r2
        mov r4, r1                  @ r4 to r7: a sum for each column
        mov r5, r1
        mov r6, r1
        mov r7, r1
        ldm r0, {r0, r1, r3, r8, r10, lr}
        sub r2, lr, r0
        .balign 4                   @ which `adr` counts on
        adr.w r11, 1f + 1           @ r11: where the loop is entered
        tst r2, #(16 - 8 * %c0)     @ an odd number of eight depths starts half way
        it ne
        addne r11, r11, #(2f - 1f)
        sub r9, r10, r2, lsr #(1 - %c0)
        sub r9, r9, r2, lsr #(1 - %c0)
        add r9, r10                 @ from where the loop leaves a pair's weights to the next but one
        sub r1, r9
        push {r0, r4-r11}
        b 4f
    1:  eight_depths
    2:  eight_depths
        cmp r0, lr
        bne 1b
      .if %c0
        subs r5, r5, r4
        subs r7, r7, r6
        asrs r5, r5, #8
        asrs r7, r7, #8
      .endif
        cmp r12, #0
        beq 3f
        ldm r3, {r8-r11}
        add r4, r8
        add r5, r9
        add r6, r10
        add r7, r11
    3:  stmia r3!, {r4-r7}
    4:  ldm sp, {r0, r4-r11}
        add r1, r9
        add r2, r1, r10
        subs r8, r8, r3
        cmp r8, #8
        it gt
        bxgt r11
        itt eq
        moveq r2, r1
        bxeq r11
        add sp, #36
        pop {r4-r11, pc}
      .purgem pair; .purgem eight_depths)" ::"i"(Quantized<T>),
                 "i"(std::same_as<T, qi8>));
  }

  /// The column that is in no pair.
  template <AnyQuantized T>
  [[gnu::noinline]] static void multiply_last(const Tile<T>& tile, Index pixels) {
    const Index column = tile.columns - 1;
    if constexpr (!Quantized<T>) return multiply_singly<false>(tile, pixels, column);
    const std::int8_t* weights = tile.weights + column * tile.stride;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      std::int32_t sum = 0;
      for (Index depth = tile.depth.begin; depth != tile.depth.end; depth += 4) {
        std::uint32_t levels = word_at(tile.patches[pixel] + depth);
        std::uint32_t own = word_at(weights + depth);
        std::uint32_t even_levels = 0;
        std::uint32_t even_own = 0;
        asm(R"(
          .if %c5; sxtb16 %3, %1; sxtb16 %1, %1, ror #8; .else; uxtb16 %3, %1; uxtb16 %1, %1, ror #8; .endif
          sxtb16 %4, %2
          sxtb16 %2, %2, ror #8
          smlad %0, %3, %4, %0
          smlad %0, %1, %2, %0)"
            : "+r"(sum), "+r"(levels), "+r"(own), "=&r"(even_levels), "=&r"(even_own)
            : "i"(std::same_as<T, qi8>));
      }
      tile.sums[pixel * tiling<T>.chunk + column] = sum;
    }
  }

  /// The offsets are in bytes, from each tap's pixel to the first channel and past the last.
  template <AnyQuantized T>
  [[gnu::naked]] static void sum_level_taps(const T* const* /*taps: r0*/, Index /*count: r1*/,
                                            const std::int16_t* /*weights: r2*/, Index /*offset: r3*/, Index /*end*/,
                                            std::int32_t* /*sums*/) {
    asm volatile(R"(
      .macro bytes s, levels, first, second
        ldrd r11, r12, [r2], #8
        \s\()xtb16 r9, \levels
        \s\()xtb16 \levels, \levels, ror #8
        smlad \first, r9, r11, \first
        smlad \second, \levels, r12, \second
      .endm
      .macro halves first, second
        pkhbt r10, r11, r12, lsl #16
        pkhtb r12, r12, r11, asr #16
        ldr r11, [r2], #4
        smlad \first, r10, r11, \first
        ldr r11, [r2], #4
        smlad \second, r12, r11, \second
      .endm
        push {r0, r1, r4-r11, lr}
        add r1, r0, r1, lsl #2      @ the end of the taps
        ldr lr, [sp, #48]
        ldr r9, [sp, #4]
    1:  lsrs r9, r9, #1
        bcc 4f
        ldr r8, [r0], #4            @ of an odd count, the first tap is alone
        ldrd r11, r12, [r2], #8
      .if %c0 == 1
        ldr r9, [r8, r3]
        .if %c1; sxtb16 r8, r9; sxtb16 r9, r9, ror #8; .else; uxtb16 r8, r9; uxtb16 r9, r9, ror #8; .endif
        smulbt r5, r9, r11
        smultb r6, r8, r12
      .else
        add.w r9, r8, r3
        ldr r8, [r9]
        ldr r9, [r9, #4]
        smultt r5, r8, r11
        smulbb r6, r9, r12
      .endif
        smulbb r4, r8, r11          @ r4 to r7: a sum for each channel
        smultt r7, r9, r12
        beq 3f
    2:  ldrd r8, r9, [r0], #8
      .if %c0 == 1
        ldr r8, [r8, r3]
        ldr r9, [r9, r3]
        pkhbt r10, r8, r9, lsl #16  @ channels 0 and 1 of both taps
        pkhtb r8, r9, r8, asr #16   @ channels 2 and 3
        .if %c1; bytes s, r10, r4, r5; bytes s, r8, r6, r7; .else; bytes u, r10, r4, r5; bytes u, r8, r6, r7; .endif
      .else
        add r8, r3
        add r9, r3
        ldr r11, [r8]
        ldr r12, [r9]
        halves r4, r5
        ldr r11, [r8, #4]
        ldr r12, [r9, #4]
        halves r6, r7
      .endif
        cmp r0, r1
        bne 2b
    3:  stmia lr!, {r4-r7}
        ldrd r0, r9, [sp]
        ldr r8, [sp, #44]
        adds r3, #(4 * %c0)
        cmp r3, r8
        bne 1b
        pop {r0, r1, r4-r11, pc}
    4:  movs r4, #0
        movs r5, #0
        movs r6, #0
        movs r7, #0
        b 2b
      .purgem bytes; .purgem halves)" ::"i"(sizeof(T)),
                 "i"(std::same_as<T, qi8>));
  }

  // These two scale a value in four steps. The doubled mantissa has wrapped to a negative word, which adding the value
  // to the product's high word makes up for. A negative result steps down, so that ties go away from zero. The shift
  // leaves its half in the carry.

  /// Three pixels share each load of a column's words. Fewer go one by one.
  template <Rounds How, AnyQuantized T>
  [[gnu::naked]] static void scale_and_store(const Block<T>& /*r0*/, const std::int32_t* /*words: r1*/,
                                             T* const* /*outputs: r2*/, std::int32_t /*zero point: r3*/) {
    asm volatile(R"(
      .macro one_level output, address:vararg
        ldr r4, \address
        add r4, r5
        .if %c0; smmla r4, r4, r6, r4; .else; smmlar r4, r4, r6, r4; .endif
        .if %c1; add r4, r4, r4, asr #31; .endif
        asrs r4, r7
        adcs r4, r3
        .if %c2; usat r4, #8, r4; .else; ssat r4, #(8 * %c3), r4; .endif
        .if %c3 == 1; strb r4, [\output], #1; .else; strh r4, [\output], #2; .endif
      .endm
        push {r4-r11, lr}
        ldm r0, {r0, r10-r12}       @ the sums, and the block's first column, columns and pixels
        add lr, r0, r11, lsl #2
        cmp r12, #3
        bne 2f
        ldm r2, {r2, r8, r9}
      .irp output, r2, r8, r9
        add \output, \output, r10, lsl #(%c3 - 1)
      .endr
    1:  ldmia r1!, {r5-r7}
        one_level r8, [r0, #128]
        one_level r9, [r0, #256]
        one_level r2, [r0], #4
        cmp r0, lr
        bne 1b
        pop {r4-r11, pc}
    2:  ldr r8, [r2], #4
        add r8, r8, r10, lsl #(%c3 - 1)
        mov r9, r1
    3:  ldmia r9!, {r5-r7}
        one_level r8, [r0], #4
        cmp r0, lr
        bne 3b
        add lr, lr, #128
        sub r0, lr, r11, lsl #2
        subs r12, r12, #1
        bne 2b
        pop {r4-r11, pc}
      .purgem one_level)" ::"i"(How == Rounds::once),
                 "i"(How == Rounds::twice), "i"(std::same_as<T, qu8>), "i"(sizeof(T)));
  }

  template <Quantized T>
  [[gnu::naked]] static void add_and_saturate(const Addition& /*r0*/, const T* /*a: r1*/, const T* /*b: r2*/,
                                              T* /*output: r3*/, Index /*count*/) {
    asm volatile(R"(
      .macro scale value, mantissa, shift, offset
        smmlar \value, \value, \mantissa, \value
        add \value, \value, \value, asr #31
        asrs \value, \value, \shift
        adc \value, \value, \offset
      .endm
        push {r4-r11, lr}
        ldr lr, [sp, #36]
        add lr, r3
    1:  ldm r0, {r6-r12}            @ both operands' lifts, offsets and scales, but for the last word
        .if %c0; ldrsb r4, [r1], #1; ldrsb r5, [r2], #1; .else; ldrb r4, [r1], #1; ldrb r5, [r2], #1; .endif
        mla r4, r4, r6, r7
        mla r5, r5, r10, r11
        scale r4, r8, r9, #0
        ldrd r6, r7, [r0, #28]
        ldrd r8, r9, [r0, #36]
        scale r5, r12, r6, r4
        scale r5, r7, r8, r9
        .if %c0; ssat r5, #8, r5; .else; usat r5, #8, r5; .endif
        strb r5, [r3], #1
        cmp r3, lr
        bne 1b
        pop {r4-r11, pc}
      .purgem scale)" ::"i"(std::same_as<T, qi8>));
  }

  template <AnyQuantized T>
  [[gnu::noinline]] static void clamp(T* levels, Index count, const OutputLevels& limits) {
    const std::int32_t low = limits.low;
    const std::int32_t high = limits.high;
    for (Index i = 0; i < count; ++i) levels[i] = static_cast<T>(clamped(level_of(levels[i]), low, high));
  }
};

#else

using Dsp = Portable<dsp_target>;

#endif

}  // namespace lapwing::detail::mcu

#pragma once
// The inner loops for Helium (Cortex-M55, M85), whose `vmladava` adds sixteen byte products onto a register.
//
// They are assembly because GCC does not turn intrinsics into the hardware's loops, which switch off the lanes past
// the end of a buffer. Those that need every register are whole functions, so that they build at any optimisation
// level.

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lapwing/kernels/mcu/portable.hpp"

namespace lapwing::detail::mcu {

#if defined(__ARM_FEATURE_MVE)

// The assembly loads these by their offsets.
static_assert(sizeof(Block<qi8>) == 16 && sizeof(Tile<qi8>) == 64 && offsetof(FilterHeader, output) == 8);
static_assert(offsetof(Addition, result) == 32 && offsetof(Addition, output.low) == 44);

struct Helium : Portable<helium_target> {
  static constexpr const char* isa = "helium";

  template <Element T>
  [[gnu::always_inline]] static void fill_words(T* to, T value, Index count) {
    std::uint32_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    asm volatile(R"(
        vdup.%c[width] q0, %[bits]
        dlstp.8 lr, %[bytes]
    1:  vstrb.8 q0, [%[to]], #16
        letp lr, 1b)"
                 : [to] "+&r"(to)
                 : [bits] "r"(bits), [bytes] "r"(count * bytes_of<T>), [width] "i"(8 * sizeof(T))
                 : "lr", "q0", "memory");
  }

  template <Index Pixels, AnyQuantized T>
  [[gnu::always_inline]] static void multiply(const Tile<T>& tile) {
    const Index whole = tile.columns & (Pixels == 1 ? -4 : -2);
    if (whole > 0) multiply_levels<Pixels>(tile, whole);
    if (whole < tile.columns) multiply_last(tile, Pixels, whole);
  }

  template <AnyQuantized T>
  [[gnu::always_inline]] static void sum_taps(const Block<T>& block, const Taps<T>* taps, Index count,
                                              const std::int16_t* weights) {
    sum_level_taps<T>(block, taps, count, weights);
  }

  template <Rounds How, AnyQuantized T>
  [[gnu::always_inline]] static void finish(const PackedFilter& filter, const Block<T>& block, T* const* outputs) {
    scale_and_store<How>(block, filter.header(), outputs, filter.layout->padded_columns);
  }

  template <Quantized T>
  [[gnu::naked]] static void add(const Addition& /*r0*/, const T* /*a: r1*/, const T* /*b: r2*/, T* /*output: r3*/,
                                 Index /*count*/) {
    asm volatile(R"(
      .macro scale lanes, mantissa, exponent
        vqrdmulh.s32 \lanes, \lanes, \mantissa
        vshr.s32 q2, \lanes, #31
        vadd.i32 \lanes, \lanes, q2
        vrshl.s32 \lanes, \exponent
      .endm
      .macro body s
        push {r4-r11, lr}
        vpush {d8-d13}
        ldrd r4, r5, [r0, #44]
        vdup.32 q3, r4              @ the lowest level
        vdup.32 q4, r5              @ the highest
        ldmia r0!, {r4-r7}          @ the first operand's lift, offset and scale
        vdup.32 q5, r5
        ldmia r0!, {r8-r11}         @ the second's
        vdup.32 q6, r9
        ldm r0, {r5, r9, r12}       @ the sum's scale and zero point
        ldr r0, [sp, #84]
        dlstp.32 lr, r0
    1:  vldrb.\s\()32 q0, [r1], #4
        vmul.i32 q0, q0, r4
        vadd.i32 q0, q0, q5
        scale q0, r6, r7
        vldrb.\s\()32 q1, [r2], #4
        vmul.i32 q1, q1, r8
        vadd.i32 q1, q1, q6
        scale q1, r10, r11
        vadd.i32 q0, q0, q1
        scale q0, r5, r9
        vadd.i32 q0, q0, r12
        vmax.s32 q0, q0, q3
        vmin.s32 q0, q0, q4
        vstrb.32 q0, [r3], #4
        letp lr, 1b
        vpop {d8-d13}
        pop {r4-r11, pc}
      .endm
      .if %c0; body s; .else; body u; .endif; .purgem body; .purgem scale)" ::"i"(std::same_as<T, qi8>));
  }

  /// Raises each of `largest` to the level at the same place in `levels`.
  template <Quantized T>
  static void keep_larger(T* largest, const T* levels, Index count) {
    asm volatile(R"(
        dlstp.8 lr, %[count]
    1:  vldrb.u8 q0, [%[largest]]
        vldrb.u8 q1, [%[levels]], #16
        .if %c[is_signed]; vmax.s8 q0, q0, q1; .else; vmax.u8 q0, q0, q1; .endif
        vstrb.8 q0, [%[largest]], #16
        letp lr, 1b)"
                 : [largest] "+r"(largest), [levels] "+r"(levels)
                 : [count] "r"(count), [is_signed] "i"(std::same_as<T, qi8>)
                 : "lr", "q0", "q1", "memory");
  }

  /// Adds levels onto sums.
  template <Quantized T>
  static void accumulate(std::int32_t* sums, const T* levels, Index count) {
    asm volatile(R"(
        dlstp.32 lr, %[count]
    1:  vldrw.u32 q0, [%[sums]]
        .if %c[is_signed]; vldrb.s32 q1, [%[levels]], #4; .else; vldrb.u32 q1, [%[levels]], #4; .endif
        vadd.i32 q0, q0, q1
        vstrw.32 q0, [%[sums]], #16
        letp lr, 1b)"
                 : [sums] "+r"(sums), [levels] "+l"(levels)
                 : [count] "r"(count), [is_signed] "i"(std::same_as<T, qi8>)
                 : "lr", "q0", "q1", "memory");
  }

#if __ARM_FEATURE_MVE & 2

  template <Index Pixels>
  [[gnu::noinline]] static void multiply(const Tile<float>& tile) {
    for (Index column = 0; column < tile.columns; column += 8) {
      multiply_floats<Pixels>(tile.patches, tile.weights + column * tile.stride, tile.stride, tile.sums + column,
                              4 * smaller<Index>(8, tile.columns - column));
    }
  }

  [[gnu::always_inline]] static void sum_taps(const Block<float>& block, const Taps<float>* taps, Index count,
                                              const float* weights) {
    for (Index pixel = 0; pixel < block.pixels; ++pixel) {
      sum_float_taps(taps[pixel], count, weights, {block.first, block.first + block.columns},
                     block.sums + pixel * tiling<float>.chunk);
    }
  }

  [[gnu::always_inline]] static void sum_float_taps(const Taps<float> taps, Index count, const float* weights,
                                                    Range channels, float* sums) {
    for (Index channel = channels.begin; channel < channels.end; channel += 8) {
      const float* const* tap = taps.list;
      const float* pixel = nullptr;
      asm volatile(R"(
          vmov.i32 q0, #0
          vmov.i32 q1, #0
          dls lr, %[count]
      1:  ldr %[pixel], [%[tap]], #4
          vldrw.u32 q2, [%[weights]], #16
          add %[pixel], %[offset]
          vldrw.u32 q3, [%[pixel]]
          vfma.f32 q0, q2, q3
          vldrw.u32 q2, [%[weights]], #16
          vldrw.u32 q3, [%[pixel], #16]
          vfma.f32 q1, q2, q3
          le lr, 1b
          vstrw.32 q0, [%[sums]], #16
          vstrw.32 q1, [%[sums]], #16)"
                   : [tap] "+&r"(tap), [pixel] "=&r"(pixel), [weights] "+&r"(weights), [sums] "+&r"(sums)
                   : [count] "r"(count), [offset] "r"(4 * (taps.offset + channel))
                   : "lr", "q0", "q1", "q2", "q3", "memory");
    }
  }

  /// Comparisons keep a NaN, which the instructions for the larger and the smaller would drop.
  [[gnu::always_inline]] static void add_and_clamp(const float* a, const float* b, Clamp clamp, float* output,
                                                   Index count) {
    asm volatile(R"(
        vdup.32 q2, %[low]
        dlstp.32 lr, %[count]
    1:  vldrw.u32 q0, [%[a]], #16
        vldrw.u32 q1, [%[b]], #16
        vadd.f32 q0, q0, q1
        vpt.f32 gt, q2, q0
        vdupt.32 q0, %[low]
        vpt.f32 gt, q0, %[high]
        vdupt.32 q0, %[high]
        vstrw.32 q0, [%[output]], #16
        letp lr, 1b)"
                 : [a] "+&r"(a), [b] "+&r"(b), [output] "+&r"(output)
                 : [count] "r"(count), [low] "r"(clamp.low), [high] "r"(clamp.high)
                 : "lr", "q0", "q1", "q2", "memory");
  }

#else

  // This Helium has no floats.
  template <Index Pixels>
  static void multiply(const Tile<float>& tile) {
    Portable::multiply<Pixels>(tile);
  }

  static void sum_taps(const Block<float>& block, const Taps<float>* taps, Index count, const float* weights) {
    Portable::sum_taps(block, taps, count, weights);
  }

#endif

 private:
  /// Three pixels times two columns at a time, or one times four. One load starts the sums, the patches and the count.
  template <Index Pixels, AnyQuantized T>
  [[gnu::naked]] static void multiply_levels(const Tile<T>& /*r0*/, Index /*columns: r1*/) {
    asm volatile(R"(
      .macro levels lanes, from
        .if %c1 == 1; vldrb.u8 \lanes, [\from], #16; .else; vldrh.u16 \lanes, [\from], #16; .endif
      .endm
      .macro weights lanes, from
        .if %c1 == 1; vldrb.u8 \lanes, [\from], #16; .else; vldrb.s16 \lanes, [\from], #8; .endif
      .endm
      .macro add_to sum, a, b
        .if %c2; vmladava.u8 \sum, \a, \b; .else; vmladava.s%c3 \sum, \a, \b; .endif
      .endm
        push {r4-r11, lr}
        ldr r11, [r0], #16          @ the sums
        add r8, r11, r1, lsl #2     @ their end
        ldrd r5, r7, [r0, #16]      @ the weights, and the step from one column's to the next
        ldrd r4, lr, [r0, #24]      @ the stretch of the depth
        add r5, r4
        sub lr, lr, r4
        add r12, lr, #(16 / %c1 - 1)
        bic r12, r12, #(16 / %c1 - 1)
        ldm r0, {r1, r3, r9}
      .if %c0 == 3
        rsb r12, r12, r7, lsl #1    @ from where the loop leaves a column's weights to the next but one
        add r7, r5
      .if %c1 == 2
        add r1, r1, r4, lsl #1
        add r3, r3, r4, lsl #1
        add r9, r9, r4, lsl #1
      .endif
        push {r8}
      .irp sum, r0, r2, r4, r6, r8, r10
        mov \sum, #0
      .endr
        push {r0-r4, r6, r8-r10, lr}
    1:  dlstp.%c3 lr, lr
    2:  weights q0, r5
        levels q2, r1
        add_to r0, q0, q2
        weights q1, r7
        add_to r2, q1, q2
        levels q3, r3
        add_to r4, q0, q3
        add_to r6, q1, q3
        levels q2, r9
        add_to r8, q0, q2
        add_to r10, q1, q2
        letp lr, 2b
        strd r4, r6, [r11, #256]
        strd r8, r10, [r11, #512]
        strd r0, r2, [r11], #8
        add r5, r12
        add r7, r12
        ldr r0, [sp, #40]
        cmp r11, r0
        ldm sp, {r0-r4, r6, r8-r10, lr}
        bne 1b
        add sp, #44
      .else
        rsb r12, r12, r7, lsl #2
        add r9, r1, r4, lsl #(%c1 - 1)
        mov r0, r8
        add r1, r5, r7
        add r3, r1, r7
        add r7, r3
      .irp sum, r4, r6, r8, r10
        mov \sum, #0
      .endr
        push {r4, r6, r8-r10, lr}
    1:  dlstp.%c3 lr, lr
    2:  levels q0, r9
        weights q1, r5
        add_to r4, q0, q1
        weights q2, r1
        add_to r6, q0, q2
        weights q1, r3
        add_to r8, q0, q1
        weights q2, r7
        add_to r10, q0, q2
        letp lr, 2b
        stmia r11!, {r4, r6, r8, r10}
      .irp column, r5, r1, r3, r7
        add \column, r12
      .endr
        ldm sp, {r4, r6, r8-r10, lr}
        cmp r11, r0
        bne 1b
        add sp, #24
      .endif
        pop {r4-r11, pc}
      .purgem levels; .purgem weights; .purgem add_to)" ::"i"(Pixels),
                 "i"(sizeof(T)), "i"(std::same_as<T, qu8>), "i"(8 * sizeof(T)));
  }

  /// The columns from `first` on, one sum at a time.
  template <AnyQuantized T>
  [[gnu::noinline]] static void multiply_last(const Tile<T>& tile, Index pixels, Index first) {
    for (Index column = first; column < tile.columns; ++column) {
      for (Index pixel = 0; pixel < pixels; ++pixel) {
        const T* levels = tile.patches[pixel] + tile.depth.begin;
        const std::int8_t* weights = tile.weights + column * tile.stride + tile.depth.begin;
        asm volatile(R"(
            movs r4, #0
            dlstp.%c[width] lr, %[depth]
        1:.if %c[width] == 8
            vldrb.u8 q0, [%[levels]], #16
            vldrb.u8 q1, [%[weights]], #16
          .else
            vldrh.u16 q0, [%[levels]], #16
            vldrb.s16 q1, [%[weights]], #8
          .endif
            .if %c[is_unsigned]; vmladava.u8 r4, q0, q1; .else; vmladava.s%c[width] r4, q0, q1; .endif
            letp lr, 1b
            str r4, [%[sum]])"
                     : [levels] "+&r"(levels), [weights] "+&l"(weights)
                     : [depth] "r"(tile.depth.size()), [sum] "r"(tile.sums + pixel * tiling<T>.chunk + column),
                       [width] "i"(8 * sizeof(T)), [is_unsigned] "i"(std::same_as<T, qu8>)
                     : "r4", "lr", "q0", "q1", "cc", "memory");
      }
    }
  }

  /// One panel, whose weights of one depth are `step` bytes. The lanes past a narrow one give sums that mean nothing.
  template <Index Pixels>
  [[gnu::naked]] static void multiply_floats(const float* const* /*patches: r0*/, const float* /*weights: r1*/,
                                             Index /*depth: r2*/, float* /*sums: r3*/, Index /*step*/) {
    asm volatile(R"(
      .macro one_depth first, second, third
        vldrw.u32 q6, [r1]
        vfma.f32 q0, q6, \first
        vldrw.u32 q7, [r1, #16]
        vfma.f32 q1, q7, \first
        add r1, r12
      .if %c0 == 3
        vfma.f32 q2, q6, \second
        vfma.f32 q3, q7, \second
        vfma.f32 q4, q6, \third
        vfma.f32 q5, q7, \third
      .endif
      .endm
        push {r4-r11, lr}
        ldr r12, [sp, #36]
        vpush {d8-d15}
        ldm r0, {r0, r4, r5}
        vmov.i32 q0, #0
        vmov.i32 q1, #0
        .if %c0 == 3; vmov q2, q0; vmov q3, q0; vmov q4, q0; vmov q5, q0; .endif
        lsrs r2, r2, #1
        bcc 1f
        ldr r6, [r0], #4
        .if %c0 == 3; ldr r8, [r4], #4; ldr r10, [r5], #4; .endif
        one_depth r6, r8, r10
    1:  wls lr, r2, 3f
    2:  ldrd r6, r7, [r0], #8
        .if %c0 == 3; ldrd r8, r9, [r4], #8; ldrd r10, r11, [r5], #8; .endif
        one_depth r6, r8, r10
        one_depth r7, r9, r11
        le lr, 2b
    3:  vstrw.32 q0, [r3]
        vstrw.32 q1, [r3, #16]
      .if %c0 == 3
        vstrw.32 q2, [r3, #256]!
        vstrw.32 q3, [r3, #16]
        vstrw.32 q4, [r3, #256]!
        vstrw.32 q5, [r3, #16]
      .endif
        vpop {d8-d15}
        pop {r4-r11, pc}
      .purgem one_depth)" ::"i"(Pixels));
  }

  /// For each pixel, two panels at a time, and then perhaps one.
  template <AnyQuantized T>
  [[gnu::naked]] static void sum_level_taps(const Block<T>& /*r0*/, const Taps<T>* /*r1*/, Index /*count: r2*/,
                                            const std::int16_t* /*weights: r3*/) {
    asm volatile(R"(
      .macro panel weights, place, even, odd, starts
        vldrh.u16 q4, [\weights], #16
      .if %c0 == 2
        vldrh.u16 q5, [r5, #(16 * \place)]
      .elseif %c1
        vldrb.u16 q5, [r5, #(8 * \place)]
      .else
        vldrb.s16 q5, [r5, #(8 * \place)]
      .endif
      .if \starts
        vmullb.s16 \even, q4, q5
        vmullt.s16 \odd, q4, q5
      .else
        vmullb.s16 q6, q4, q5
        vadd.i32 \even, \even, q6
        vmullt.s16 q6, q4, q5
        vadd.i32 \odd, \odd, q6
      .endif
      .endm
      .macro tap count, starts
        .if \starts; ldr r5, [r0]; mov r4, r0; .else; ldr r5, [r4, #4]!; .endif
        add r5, r6
        panel r3, 0, q0, q1, \starts
        .if \count == 2; panel r12, 1, q2, q3, \starts; .endif
      .endm
      .macro panels count
        .if \count == 2; add r12, r3, r2, lsl #4; adds r12, r12, #16; .endif
        tap \count, 1
        wls lr, r2, 8f
    9:  tap \count, 0
        le lr, 9b
    8:  vst20.32 {q0, q1}, [r7]
        vst21.32 {q0, q1}, [r7]!
      .endm
        push {r4-r11, lr}
        vpush {d8-d13}
        ldm r0, {r8-r11}            @ the sums, and the block's first column, columns and pixels
        push {r3, r10}
        subs r2, #1
    1:  ldrd r0, r6, [r1], #8
        add r6, r9
        .if %c0 == 2; add r6, r6; .endif
        mov r7, r8
        ldrd r3, r10, [sp]
        subs r10, #16
        bmi 3f
    2:  panels 2
        vst20.32 {q2, q3}, [r7]
        vst21.32 {q2, q3}, [r7]!
        mov r3, r12
        adds r6, #(16 * %c0)
        subs r10, #16
        bpl 2b
        lsls r10, r10, #28
        beq 4f
    3:  panels 1
    4:  add r8, #256
        subs r11, #1
        bne 1b
        add sp, #8
        vpop {d8-d13}
        pop {r4-r11, pc}
      .purgem panel; .purgem tap; .purgem panels)" ::"i"(sizeof(T)),
                 "i"(std::same_as<T, qu8>));
  }

  /// Three pixels share each load of the columns' words, and fewer go one by one. The shift rounds ties upwards, so to
  /// round them away from zero, negative values first step down by one.
  template <Rounds How, AnyQuantized T>
  [[gnu::naked]] static void scale_and_store(const Block<T>& /*r0*/, const FilterHeader& /*r1*/,
                                             T* const* /*outputs: r2*/, Index /*table length: r3*/) {
    asm volatile(R"(
      .macro columns
        dlstp.32 lr, r11
    9:  vldrw.u32 q1, [r1], #16
        vldrw.u32 q2, [r8], #16
        vldrw.u32 q3, [r9], #16
      .endm
      .macro one_pixel output, address:vararg
        vldrw.u32 q0, \address
        vadd.i32 q0, q0, q1
        .if %c0; vqdmulh.s32 q0, q0, q2; .else; vqrdmulh.s32 q0, q0, q2; .endif
        .if %c1; vshr.s32 q6, q0, #31; vadd.i32 q0, q0, q6; .endif
        vrshl.s32 q0, q0, q3
        vadd.i32 q0, q0, r7
        vmax.s32 q0, q0, q4
        vmin.s32 q0, q0, q5
        .if %c2 == 1; vstrb.32 q0, [\output], #4; .else; vstrh.32 q0, [\output], #8; .endif
      .endm
        push {r4-r11, lr}
        vpush {d8-d13}
        ldm r1, {r5-r9}             @ r7: the zero point
        vdup.32 q4, r8              @ the lowest level
        vdup.32 q5, r9              @ the highest
        ldm r0, {r0, r10-r12}       @ the sums, and the block's first column, columns and pixels
        adds r1, #32
        add r1, r1, r10, lsl #2     @ the biases
        add r8, r1, r3, lsl #2      @ the mantissas
        add r9, r8, r3, lsl #2      @ the exponents
        cmp r12, #3
        bne 1f
        ldm r2, {r4-r6}
      .irp output, r4, r5, r6
        add \output, \output, r10, lsl #(%c2 - 1)
      .endr
        add r0, r0, #256
        columns
        one_pixel r4, [r0, #-256]
        one_pixel r6, [r0, #256]
        one_pixel r5, [r0], #16
        letp lr, 9b
        b 2f
    1:  push {r0, r1, r8, r9}
        ldr r4, [r2], #4
        add r4, r4, r10, lsl #(%c2 - 1)
        columns
        one_pixel r4, [r0], #16
        letp lr, 9b
        pop {r0, r1, r8, r9}
        add r0, r0, #256
        subs r12, r12, #1
        bne 1b
    2:  vpop {d8-d13}
        pop {r4-r11, pc}
      .purgem columns; .purgem one_pixel)" ::"i"(How == Rounds::once),
                 "i"(How == Rounds::twice), "i"(sizeof(T)));
  }
};

#else

using Helium = Portable<helium_target>;

#endif

}  // namespace lapwing::detail::mcu

#pragma once
// The one loop of the generic core that RV32 has in assembly. Its tile leaves no register spare, and compilers then
// spend a tenth of the loop on moving sums about.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/mcu/portable.hpp"

namespace lapwing::detail::mcu {

#if defined(__riscv_mul) && __riscv_xlen == 32 && !defined(__riscv_32e)

struct Generic : Portable<generic_target> {
  template <Index Pixels, Multiplicand T>
  static void multiply(const Tile<T>& tile) {
    if constexpr (Pixels == 1 || !AnyQuantized<T>) {
      Portable::multiply<Pixels>(tile);
    } else {
      const Index whole = tile.columns & -4;
      if (whole > 0) {
        multiply_tile<T>(as<T>(tile.staged) + 4 * tile.depth.begin, tile.weights + 4 * tile.depth.begin,
                         4 * tile.depth.size(), tile.sums, whole, 4 * (tile.stride - tile.depth.size()));
      }
      if (whole < tile.columns) multiply_singly<true>(tile, Pixels, whole);
    }
  }

 private:
  /// Four staged patches times whole panels, of which `length` bytes are multiplied and the next `gap` are not.
  template <AnyQuantized T>
  [[gnu::naked]] static void multiply_tile(const T* /*staged: a0*/, const std::int8_t* /*weights: a1*/,
                                           Index /*length: a2*/, std::int32_t* /*sums: a3*/, Index /*columns: a4*/,
                                           Index /*gap: a5*/) {
    asm volatile(R"(
      .macro saved_registers move
        .set place, 16
      .irp register, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
        \move \register, place(sp)
        .set place, place + 4
      .endr
      .endm
      .macro each_pixel action, step
        \action \step, 0, s0, s1, s2, s3
        \action \step, 1, s4, s5, s6, s7
        \action \step, 2, s8, s9, s10, s11
        \action \step, 3, t3, t4, t5, t6
      .endm
      .macro clear step, pixel, first, second, third, fourth
        li \first, 0; li \second, 0; li \third, 0; li \fourth, 0
      .endm
      .macro add_products step, pixel, first, second, third, fourth
      .if %0 == 2
        lh t0, 8 * \pixel + 2 * \step(a0)
      .elseif %1
        lbu t0, 4 * \pixel + \step(a0)
      .else
        lb t0, 4 * \pixel + \step(a0)
      .endif
        mul t1, t0, a4; mul t2, t0, a5; add \first, \first, t1; add \second, \second, t2
        mul t1, t0, a6; mul t2, t0, a7; add \third, \third, t1; add \fourth, \fourth, t2
      .endm
      .macro store step, pixel, first, second, third, fourth
        sw \first, 128 * \pixel(a3); sw \second, 128 * \pixel + 4(a3)
        sw \third, 128 * \pixel + 8(a3); sw \fourth, 128 * \pixel + 12(a3)
      .endm
        addi sp, sp, -80
        saved_registers sw
        sw a0, 0(sp)
        sw a2, 4(sp)
        sw a5, 8(sp)
        mv ra, a4
    1:  each_pixel clear, 0
        add a2, a2, a1              # the end of this panel's weights
    2:.irp step, 0, 1, 2, 3
        lb a4, 4 * \step(a1); lb a5, 4 * \step + 1(a1); lb a6, 4 * \step + 2(a1); lb a7, 4 * \step + 3(a1)
        each_pixel add_products, \step
      .endr
        addi a0, a0, 16 * %0
        addi a1, a1, 16
        bne a1, a2, 2b
        each_pixel store, 0
        lw a0, 0(sp)
        lw a2, 4(sp)
        lw t0, 8(sp)
        add a1, a1, t0
        addi a3, a3, 16
        addi ra, ra, -4
        bnez ra, 1b
        saved_registers lw
        addi sp, sp, 80
        ret
      .purgem saved_registers; .purgem each_pixel; .purgem clear; .purgem add_products; .purgem store)" ::"i"(
                     sizeof(T)),
                 "i"(std::same_as<T, qu8> ? 1 : 0));
  }
};

#else

using Generic = Portable<generic_target>;

#endif

}  // namespace lapwing::detail::mcu

#pragma once
// Rounded inputs times levels. The products of a step are summed as integers, exactly, and then scaled. A single row
// unpacks the levels in registers; for many, two panels are unpacked once. Both run the same `sum_levels`, and so give
// a row the same bits.

#include <concepts>

#include "lapwing/kernels/blocks/simd/floats.hpp"
#include "lapwing/kernels/blocks/simd/round.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr int level_tile_rows = vector_unit.registers >= 32 ? 6 : 4;
inline constexpr int level_tile_panels = 2;

/// How this instruction set multiplies levels of some width. It takes a block's levels as *slices*: the 8 quads, or
/// else their low nibbles and then their high ones.
template <Index Bits>
struct LevelProducts {
  static constexpr int steps = Bits == 6 ? 2 : 1;
  static constexpr int slices = Bits == 8 && !has_byte_dot ? 16 : 8;
  /// So many are summed at once. Without a dot product of bytes, that is as many as int16 can hold.
  static constexpr int run = has_byte_dot ? 8 / steps : Bits == 5 ? 4 : Bits == 6 ? 2 : 8;
  /// A signed dot product takes this much off each level.
  static constexpr std::int32_t lowered = Bits == 8 && vector_unit.dot == IntegerDot::signed_quads ? 128 : 0;
  /// The width whose code serves as well, once the levels are slices.
  static constexpr Index like = has_byte_dot && steps == 1 ? 8 : Bits;

  [[gnu::always_inline]] static Ints slice(const Byte* block, int index) {
    const Ints quad = unpack_quad<Bits>(block, index % 8);
    if constexpr (slices == 16) return (index < 8 ? quad : quad >> 4) & repeated_byte(15);
    return lowered != 0 ? quad ^ repeated_byte(128) : quad;
  }

  [[gnu::always_inline]] static Ints add(Ints levels, Ints inputs, Ints sums) {
    return has_byte_dot ? add_products(levels, inputs, sums) : add_short_products(levels, inputs, sums);
  }
};

/// Writes [Rows][Panels] vectors. `numbers` are [Panels][steps], and `slice_of(block, index, panel)` gives the levels.
template <Index Bits, int Rows, int Panels, std::invocable<Index, int, int> Slices>
[[gnu::always_inline]] inline void sum_levels(const BlockFormat& format, const RoundedBlock* rows,
                                              const StepNumbers* numbers, const Slices& slice_of, float* results) {
  using Products = LevelProducts<Bits>;
  constexpr int step_slices = Products::slices / Products::steps;
  const Index blocks = format.blocks;
  const Index panel_steps = blocks * Products::steps;
  Floats totals[Rows][Panels];
#pragma GCC unroll 32
  for (int at = 0; at < Rows * Panels; ++at) totals[at / Panels][at % Panels] = Floats(0.0F);

  for (Index block = 0; block < blocks; ++block) {
#pragma GCC unroll 2
    for (int step = 0; step < Products::steps; ++step) {
      Ints sums[Rows][Panels];
#pragma GCC unroll 32
      for (int at = 0; at < Rows * Panels; ++at)
        sums[at / Panels][at % Panels] = Ints(rows[at / Panels * blocks + block].starts[step]);
#pragma GCC unroll 2
      for (int first = step * step_slices; first < (step + 1) * step_slices; first += Products::run) {
        Ints partial[Rows][Panels];
        // Otherwise the compiler keeps the inputs of the low nibbles for the high ones, and spills the sums.
        if constexpr (Products::slices == 16) asm volatile("" : "+r"(rows));
#pragma GCC unroll 32
        for (int at = 0; at < Rows * Panels; ++at)
          partial[at / Panels][at % Panels] = has_byte_dot ? sums[at / Panels][at % Panels] : Ints(0);
#pragma GCC unroll 8
        for (int index = first; index < first + Products::run; ++index) {
          Ints levels[Panels];
#pragma GCC unroll 4
          for (int panel = 0; panel < Panels; ++panel) levels[panel] = slice_of(block, index, panel);
#pragma GCC unroll 8
          for (int row = 0; row < Rows; ++row) {
            const Ints inputs = as_ints(repeat(rows[row * blocks + block].levels + index % 8 * 4));
#pragma GCC unroll 4
            for (int panel = 0; panel < Panels; ++panel)
              partial[row][panel] = Products::add(levels[panel], inputs, partial[row][panel]);
          }
        }
#pragma GCC unroll 32
        for (int at = 0; at < Rows * Panels; ++at) {
          Ints& sum = sums[at / Panels][at % Panels];
          const Ints own = partial[at / Panels][at % Panels];
          sum = has_byte_dot ? own : sum + fold_shorts(own, first < 8 ? 1 : 16);
        }
      }
#pragma GCC unroll 32
      for (int at = 0; at < Rows * Panels; ++at) {
        const Floats scale = numbers[at % Panels * panel_steps + block * Products::steps + step].scale *
                             Floats(rows[at / Panels * blocks + block].scale);
        Floats& total = totals[at / Panels][at % Panels];
        total = multiply_add(to_floats(sums[at / Panels][at % Panels]), scale, total);
      }
    }
  }

  for (Index block = 0; Products::steps == 1 && format.shift != BlockShift::none && block < blocks; ++block) {
#pragma GCC unroll 32
    for (int at = 0; at < Rows * Panels; ++at) {
      Floats& total = totals[at / Panels][at % Panels];
      total = multiply_add(numbers[at % Panels * blocks + block].shift, Floats(rows[at / Panels * blocks + block].sum),
                           total);
    }
  }
#pragma GCC unroll 32
  for (int at = 0; at < Rows * Panels; ++at) store_all(results + at * lanes, totals[at / Panels][at % Panels]);
}

/// `slices` are [block][slice][panel].
template <Index Bits>
[[gnu::noinline]] void sum_level_tile(const BlockFormat& format, const RoundedBlock* rows, const StepNumbers* numbers,
                                      const Ints* slices, float* results) {
  const auto slice_of = [&](Index block, int index, int panel) __attribute__((always_inline)) {
    return slices[(block * LevelProducts<Bits>::slices + index) * level_tile_panels + panel];
  };
  sum_levels<Bits, level_tile_rows, level_tile_panels>(format, rows, numbers, slice_of, results);
}

/// This is bound by memory, so it asks for the bytes well ahead, and at the rate that the whole panel takes.
template <Index Bits>
[[gnu::noinline]] void sum_row(const BlockFormat& format, const RoundedBlock* row, const StepNumbers* numbers,
                               const Byte* panel, Index block_share, float* results) {
  const Byte* words = panel + format.levels;
  const auto slice_of = [&](Index block, int index, int /*panel*/) __attribute__((always_inline)) {
    if (index == 0) fetch_ahead<(Bits + 1) * vector_bytes>(panel + block * block_share);
    return LevelProducts<Bits>::slice(words + block * Bits * vector_bytes, index);
  };
  sum_levels<Bits, 1, 1>(format, row, numbers, slice_of, results);
}

template <Index Bits>
void multiply_levels(const MultiplyBlocks& job, RoundedBlock* rounded, std::byte* room) {
  using Products = LevelProducts<Bits>;
  constexpr Index width = level_tile_panels * lanes;
  const BlockFormat& format = *job.format;
  const Index blocks = format.blocks;
  const Index steps = blocks * Products::steps;
  const Index tiled_rows = job.rows / level_tile_rows * level_tile_rows;
  const Index block_share = format.panel_bytes / blocks;
  auto* numbers = reinterpret_cast<StepNumbers*>(room);
  auto* slices = reinterpret_cast<Ints*>(numbers + level_tile_panels * steps);
  for (Index row = 0; row < job.rows; ++row)
    round_row(format, job.input + row * format.depth, format.zero - Products::lowered, rounded + row * blocks);

  for (Index column = job.columns.begin; column < job.columns.end; column += width) {
    alignas(vector_bytes) float sums[level_tile_rows * width];
    for (Index index = 0; index < level_tile_panels; ++index) {
      const Byte* panel = panel_at(job, column + index * lanes);
      widen_steps(format, panel, {0, steps}, true, numbers + index * steps);
      for (Index row = tiled_rows; row < job.rows; ++row) {
        sum_row<Bits>(format, rounded + row * blocks, numbers + index * steps, panel, block_share,
                      sums + (row - tiled_rows) * width + index * lanes);
      }
      for (Index block = 0; block < blocks && tiled_rows > 0; ++block) {
        const Byte* words = panel + format.levels + block * Bits * vector_bytes;
        Ints* to = slices + block * Products::slices * level_tile_panels + index;
#pragma GCC unroll 16
        for (int slice = 0; slice < Products::slices; ++slice)
          to[slice * level_tile_panels] = Products::slice(words, slice);
      }
    }
    if (tiled_rows < job.rows) finish_sums(job, {tiled_rows, job.rows}, column, sums, width);
    if (tiled_rows == 0) continue;
    NextPanels next{job, column + width, width, tiled_rows / level_tile_rows};
    for (Index row = 0; row < tiled_rows; row += level_tile_rows) {
      next.advance();
      sum_level_tile<Products::like>(format, rounded + row * blocks, numbers, slices, sums);
      finish_sums(job, {row, row + level_tile_rows}, column, sums, width);
    }
  }
}

inline void multiply_blocks(const MultiplyBlocks& job) {
  const BlockFormat& format = *job.format;
  std::byte* scratch = job.scratch + -reinterpret_cast<std::uintptr_t>(job.scratch) % buffer_alignment;
  if (!job.rounds_input) return multiply_floats(job, reinterpret_cast<Floats*>(scratch));
  auto* rounded = reinterpret_cast<RoundedBlock*>(scratch);
  std::byte* room = scratch + rounded_bytes(format, job.rows);
  switch (format.bits) {
    case 4: multiply_levels<4>(job, rounded, room); break;
    case 5: multiply_levels<5>(job, rounded, room); break;
    case 6: multiply_levels<6>(job, rounded, room); break;
    default: multiply_levels<8>(job, rounded, room);
  }
  for (Index row = 0; row < job.rows; ++row) {
    if (!were_finite(rounded + row * format.blocks, format.blocks)) multiply_floats_singly(job, {row, row + 1});
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

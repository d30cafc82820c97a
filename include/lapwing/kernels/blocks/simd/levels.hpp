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
inline constexpr int level_streams = prefers_one_stream ? 1 : 4;

/// How this instruction set multiplies levels of some width. It takes a block's levels as *slices*: the 8 quads, or
/// else their low nibbles and then their high ones.
template <Index Bits>
struct LevelProducts {
  static constexpr int steps = Bits == 6 ? 2 : 1;
  static constexpr int slices = Bits == 8 && !has_byte_dot ? 16 : 8;
  /// So many are summed at once. Without a dot product of bytes, that is as many as int16 can hold.
  static constexpr int run = has_byte_dot ? 8 / steps : Bits == 5 ? 4 : Bits == 6 ? 2 : 8;
  /// A signed dot product takes 128 off each level.
  static constexpr bool is_lowered = Bits == 8 && vector_unit.dot == IntegerDot::signed_quads;
  /// The width whose code serves as well, once the levels are slices.
  static constexpr Index like = has_byte_dot && steps == 1 && !is_lowered ? 4 : Bits;

  [[gnu::always_inline]] static Ints slice(const Byte* block, int index) {
    const Ints quad = unpack_quad<Bits>(block, index % 8);
    if constexpr (slices == 16) return (index < 8 ? quad : quad >> 4) & repeated_byte(15);
    return is_lowered ? quad ^ repeated_byte(128) : quad;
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
        sums[at / Panels][at % Panels] =
            Ints(rows[at / Panels * blocks + block].starts[Products::is_lowered ? 1 : step]);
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

/// `room` is for the panels' numbers.
template <Index Bits>
[[gnu::noinline]] void multiply_levels_singly(const MultiplyBlocks& job, StepNumbers* room) {
  const BlockFormat& format = *job.format;
  const Index steps = format.blocks * LevelProducts<Bits>::steps;
  const Index block_share = format.panel_bytes / format.blocks;
  const auto sum_row = [&](Index row, const Index* columns, float* sums) __attribute__((always_inline)) {
    const Byte* words[level_streams];
#pragma GCC unroll 4
    for (int stream = 0; stream < level_streams; ++stream) {
      const Byte* panel = panel_at(job, columns[stream]);
      widen_steps(format, panel, {0, steps}, true, room + stream * steps);
      words[stream] = panel + format.levels;
    }
    const auto slice_of = [&](Index block, int index, int stream) __attribute__((always_inline)) {
      // At the rate that the whole panel takes.
      if (prefers_one_stream && index == 0) fetch_ahead<(Bits + 1) * vector_bytes>(words[0] + block * block_share);
      return LevelProducts<Bits>::slice(words[stream] + block * Bits * vector_bytes, index);
    };
    sum_levels<Bits, 1, level_streams>(format, job.rounded + row * format.blocks, room, slice_of, sums);
  };
  multiply_in_streams<level_streams, lanes>(job, {0, job.rows}, sum_row);
}

/// `sum(row, sums)` writes a tile. The last one steps back, so that it is whole. Several share the cost of an epilogue.
template <Index Rows, Index Width, std::invocable<Index, float*> Sum>
[[gnu::always_inline]] inline void multiply_in_tiles(const MultiplyBlocks& job, Index column, const Sum& sum) {
  constexpr Index together = block_row_granule;
  alignas(vector_bytes) float sums[(Rows + together) * Width];
  for (Index first = 0; first < job.rows; first += together) {
    const Range rows{first, smaller(job.rows, first + together)};
    fetch_outputs(job, rows, column, Width);
    for (Index row = first; row < rows.end; row += Rows) {
      const Index start = smaller(row, job.rows - Rows);
      sum(start, sums + (Rows + start - first) * Width);
    }
    finish_sums(job, rows, column, sums + Rows * Width, Width);
  }
}

template <Index Bits>
void multiply_levels(const MultiplyBlocks& job, std::byte* room) {
  using Products = LevelProducts<Bits>;
  constexpr Index width = level_tile_panels * lanes;
  const BlockFormat& format = *job.format;
  const Index blocks = format.blocks;
  const Index steps = blocks * Products::steps;
  auto* numbers = reinterpret_cast<StepNumbers*>(room);
  if (job.rows < level_tile_rows) return multiply_levels_singly<Bits>(job, numbers);

  auto* slices = reinterpret_cast<Ints*>(numbers + level_tile_panels * steps);
  for (Index column = job.columns.begin; column < job.columns.end; column += width) {
    for (Index index = 0; index < level_tile_panels; ++index) {
      const Byte* panel = panel_at(job, column + index * lanes);
      widen_steps(format, panel, {0, steps}, true, numbers + index * steps);
      for (Index block = 0; block < blocks; ++block) {
        const Byte* words = panel + format.levels + block * Bits * vector_bytes;
        Ints* to = slices + block * Products::slices * level_tile_panels + index;
#pragma GCC unroll 16
        for (int slice = 0; slice < Products::slices; ++slice)
          to[slice * level_tile_panels] = Products::slice(words, slice);
      }
    }
    NextPanels next{job, column + width, width, ceil_div(job.rows, level_tile_rows)};
    multiply_in_tiles<level_tile_rows, width>(
        job, column, [&](Index row, float* sums) __attribute__((always_inline)) {
          next.advance();
          sum_level_tile<Products::like>(format, job.rounded + row * blocks, numbers, slices, sums);
        });
  }
}

inline void multiply_blocks(const MultiplyBlocks& job) {
  const BlockFormat& format = *job.format;
  if (job.columns.empty()) return;
  std::byte* scratch = job.scratch + -reinterpret_cast<std::uintptr_t>(job.scratch) % buffer_alignment;
  if (job.rounded == nullptr) return multiply_floats(job, reinterpret_cast<Floats*>(scratch));
  switch (format.bits) {
    case 4: multiply_levels<4>(job, scratch); break;
    case 5: multiply_levels<5>(job, scratch); break;
    case 6: multiply_levels<6>(job, scratch); break;
    default: multiply_levels<8>(job, scratch);
  }
  for (Index row = 0; row < job.rows; ++row) {
    if (!were_finite(job.rounded + row * format.blocks, format.blocks))
      multiply_floats_singly(job, {row, row + 1}, reinterpret_cast<float*>(scratch));
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

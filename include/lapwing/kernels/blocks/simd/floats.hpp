#pragma once
// Float inputs times small weights. For many rows, part of a strip of columns is widened to floats once. A single row
// widens the weights in registers. Each sum takes its products in the order of the depth, and so has the same bits
// either way.

#include <concepts>

#include "lapwing/kernels/blocks/simd/panel.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr int float_tile_rows = 6;
inline constexpr int float_tile_vectors = vector_unit.registers >= 32 ? 4 : 2;

// The `visit_` functions call `visit(k, vector, weights)` for part of the depth, and for `Vectors` vectors of columns
// from `column` on. If the weights are `Streamed`, they are fetched ahead.

template <ElementType Type, int Vectors, bool Streamed, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_floats(const MultiplyBlocks& job, Index column, Range part,
                                                const Visit& visit) {
  constexpr Index each = bytes_for(Type, lanes);
  const Byte* first = panel_at(job, column, strip_vectors * lanes) + column / lanes % strip_vectors * each;
  for (Index k = part.begin; k < part.end; ++k) {
    const Byte* from = first + k * strip_vectors * each;
    if constexpr (Streamed) fetch_ahead<strip_vectors * each>(from);
#pragma GCC unroll 4
    for (int vector = 0; vector < Vectors; ++vector) {
      if constexpr (Type == ElementType::float16) visit(k, vector, widen_halves(from + vector * each));
      if constexpr (Type == ElementType::bfloat16)
        visit(k, vector, as_floats(widen_shorts(from + vector * each) << 16));
      if constexpr (Type == ElementType::float32) visit(k, vector, load_all(from + vector * each));
    }
  }
}

/// Some blocks of a panel, whose levels can be read by a shift and a mask.
struct OpenBlocks {
  static constexpr Index most = 8;

  const Byte* words;  ///< Those of 4 or 8 bits where they lie, and others in `unpacked`.
  StepNumbers steps[2 * most];
  Ints unpacked[8 * most];
};

template <Index Bits>
[[gnu::always_inline]] inline void unpack_blocks(Index count, OpenBlocks& to) {
  for (Index block = 0; block < count; ++block) {
#pragma GCC unroll 8
    for (int quad = 0; quad < 8; ++quad)
      to.unpacked[8 * block + quad] = unpack_quad<Bits>(to.words + block * Bits * vector_bytes, quad);
  }
  to.words = reinterpret_cast<const Byte*>(to.unpacked);
}

[[gnu::noinline]] inline void open_blocks(const BlockFormat& format, const Byte* panel, Range blocks, OpenBlocks& to) {
  const Index steps = format.step == block_length ? 1 : 2;
  widen_steps(format, panel, {blocks.begin * steps, blocks.end * steps}, false, to.steps);
  to.words = panel + format.levels + blocks.begin * format.bits * vector_bytes;
  if (format.bits == 5) unpack_blocks<5>(blocks.size(), to);
  if (format.bits == 6) unpack_blocks<6>(blocks.size(), to);
}

/// Requires a part that starts on a block. `weight_of(bits, numbers)` finds a level in the low bits of each lane.
template <int Vectors, bool Streamed, std::invocable<Ints, StepNumbers> Weight,
          std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_levels(const MultiplyBlocks& job, Index column, Range part,
                                                const Weight& weight_of, const Visit& visit) {
  const BlockFormat& format = *job.format;
  const Index step_quads = format.step / 4;
  const bool has_nibbles = format.bits == 4;
  // The next strip arrives at the rate that this one is used.
  const Byte* next = panel_at(job, column + Vectors * lanes);
  const Index quad_share = ceil_div(Vectors * format.panel_bytes, 8 * format.blocks);
  for (Index k = part.begin; k < part.end;) {
    const Index end = smaller(part.end, k + OpenBlocks::most * block_length);
    OpenBlocks open[Vectors];
    for (int vector = 0; vector < Vectors; ++vector)
      open_blocks(format, panel_at(job, column + vector * lanes), {k / block_length, ceil_div(end, block_length)},
                  open[vector]);
    for (Index step = 0, quad = 0; k < end; ++step) {
      for (const Index last = quad + step_quads; quad < last && k < end; ++quad) {
        if constexpr (Streamed) fetch_ahead<Vectors * vector_bytes>(next, (k >> 2) * quad_share);
        const Index word = has_nibbles ? (quad >> 3 << 2) + (quad & 3) : quad;
        const auto shift = static_cast<std::int32_t>(has_nibbles ? quad & 4 : 0);
        Ints quads[Vectors];
#pragma GCC unroll 4
        for (int vector = 0; vector < Vectors; ++vector)
          quads[vector] = load_all<Ints>(open[vector].words + word * vector_bytes) >> shift;
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; ++byte) {
          if (k == end) break;
          // With few registers the scales must stay in memory, or the compiler spills a sum for them.
          if constexpr (vector_unit.registers < 32) asm volatile("" : "+r"(step));
#pragma GCC unroll 4
          for (int vector = 0; vector < Vectors; ++vector)
            visit(k, vector, weight_of(quads[vector] >> 8 * byte, open[vector].steps[step]));
          ++k;
        }
      }
    }
  }
}

template <int Vectors, bool Streamed, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_weights(const MultiplyBlocks& job, Index column, Range part,
                                                 const Visit& visit) {
  const BlockFormat& format = *job.format;
  switch (format.type) {
    case ElementType::float16: return visit_floats<ElementType::float16, Vectors, Streamed>(job, column, part, visit);
    case ElementType::bfloat16: return visit_floats<ElementType::bfloat16, Vectors, Streamed>(job, column, part, visit);
    case ElementType::float32: return visit_floats<ElementType::float32, Vectors, Streamed>(job, column, part, visit);
    default: break;
  }
  // Where a vector holds a whole table, one lookup masks, converts and centres a level of 4 bits.
  const bool looks_up =
      format.has_table || (lanes == table_entries && format.bits == 4 && format.shift != BlockShift::zero_point);
  float table[table_entries];
  for (Index level = 0; level < table_entries; ++level)
    table[level] = format.has_table ? word_at(job.packed + 4 * level) : static_cast<float>(level - format.zero);
  const auto from_table = [&](Ints bits, const StepNumbers& own) __attribute__((always_inline)) {
    return multiply_add(entries_of(table, bits), own.scale, own.shift);
  };
  const Floats zero(static_cast<float>(format.zero));
  const Ints mask(format.bits == 4 ? 15 : 255);
  const auto with_zero_point = [&](Ints bits, const StepNumbers& own) __attribute__((always_inline)) {
    return (to_floats(bits & mask) - zero - own.shift) * own.scale;
  };
  const auto with_minimum = [&](Ints bits, const StepNumbers& own) __attribute__((always_inline)) {
    return multiply_add(to_floats(bits & mask) - zero, own.scale, own.shift);
  };
  if (looks_up) return visit_levels<Vectors, Streamed>(job, column, part, from_table, visit);
  if (format.shift == BlockShift::zero_point)
    return visit_levels<Vectors, Streamed>(job, column, part, with_zero_point, visit);
  visit_levels<Vectors, Streamed>(job, column, part, with_minimum, visit);
}

/// Each row on its own, for so few that reading the weights is the cost.
[[gnu::noinline]] inline void multiply_floats_singly(const MultiplyBlocks& job, Range rows) {
  constexpr Index width = strip_vectors * lanes;
  const Index depth = job.format->depth;
  for (Index column = job.columns.begin; column < job.columns.end; column += width) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const float* input = job.input + row * depth;
      Floats sums[strip_vectors];
#pragma GCC unroll 4
      for (Floats& sum : sums) sum = Floats(0.0F);
      visit_weights<strip_vectors, true>(
          job, column, {0, depth}, [&](Index k, int vector, Floats weights) __attribute__((always_inline)) {
            sums[vector] = multiply_add(repeat(input + k), weights, sums[vector]);
          });
      alignas(vector_bytes) float results[width];
#pragma GCC unroll 4
      for (int vector = 0; vector < strip_vectors; ++vector) store_all(results + vector * lanes, sums[vector]);
      finish_sums(job, {row, row + 1}, column, results, width);
    }
  }
}

/// Writes [depth][vector].
[[gnu::noinline]] inline void widen_strip(const MultiplyBlocks& job, Index column, Range part, Floats* to) {
  visit_weights<float_tile_vectors, false>(
      job, column, part, [&](Index k, int vector, Floats weights) __attribute__((always_inline)) {
        to[(k - part.begin) * float_tile_vectors + vector] = weights;
      });
}

/// The sums, [row][vector], start at `from` or else at zero.
[[gnu::noinline]] inline void sum_float_tile(const float* const* rows, const Floats* weights, Index depth,
                                             const float* from, float* to) {
  constexpr int count = float_tile_rows * float_tile_vectors;
  Floats sums[count];
#pragma GCC unroll 32
  for (int at = 0; at < count; ++at) sums[at] = from == nullptr ? Floats(0.0F) : load_all(from + at * lanes);
#pragma GCC unroll 4
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 32
    for (int at = 0; at < count; ++at) {
      sums[at] = multiply_add(repeat(rows[at / float_tile_vectors] + k),
                              weights[k * float_tile_vectors + at % float_tile_vectors], sums[at]);
    }
  }
#pragma GCC unroll 32
  for (int at = 0; at < count; ++at) store_all(to + at * lanes, sums[at]);
}

/// `room` has the widened weights, and then the sums of each tile, which wait there between the parts of the depth.
inline void multiply_floats_in_tiles(const MultiplyBlocks& job, Floats* room) {
  constexpr Index width = float_tile_vectors * lanes;
  const BlockFormat& format = *job.format;
  const Index parts = ceil_div(format.depth, widened_depth);
  auto* waiting = reinterpret_cast<float*>(room + strip_vectors * widened_depth);
  for (Index column = job.columns.begin; column < job.columns.end; column += width) {
    NextPanels next{job, column + width, width, parts * ceil_div(job.rows, float_tile_rows)};
    for (Index index = 0; index < parts; ++index) {
      const Range part = share_of(format.depth, index, parts, block_length);
      widen_strip(job, column, part, room);
      for (Index first = 0; first < job.rows; first += float_tile_rows) {
        const float* inputs[float_tile_rows];
        for (Index row = 0; row < float_tile_rows; ++row)
          inputs[row] = job.input + smaller(first + row, job.rows - 1) * format.depth + part.begin;
        float* sums = waiting + (parts > 1 ? first * width : 0);
        next.advance();
        sum_float_tile(inputs, room, part.size(), index > 0 ? sums : nullptr, sums);
        if (index + 1 == parts)
          finish_sums(job, {first, smaller(job.rows, first + float_tile_rows)}, column, sums, width);
      }
    }
  }
}

inline void multiply_floats(const MultiplyBlocks& job, Floats* room) {
  if (job.rows <= 2) return multiply_floats_singly(job, {0, job.rows});
  multiply_floats_in_tiles(job, room);
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

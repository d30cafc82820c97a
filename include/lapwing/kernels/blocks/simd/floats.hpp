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

/// One block of a panel, with a byte for each level.
struct UnpackedBlock {
  Ints quads[8];
};

template <Index Bits>
[[gnu::always_inline]] inline void unpack_blocks(const Byte* words, Index count, Index ahead, UnpackedBlock* to) {
  for (Index block = 0; block < count; ++block, words += Bits * vector_bytes) {
    fetch_ahead<(Bits + 1) * vector_bytes>(words, ahead);
#pragma GCC unroll 8
    for (int quad = 0; quad < 8; ++quad) to[block].quads[quad] = unpack_quad<Bits>(words, quad);
  }
}

/// So many blocks of a panel are unpacked at a time.
inline constexpr Index unpacked_blocks = 4;

struct UnpackedPanel {
  UnpackedBlock blocks[unpacked_blocks];
  StepNumbers steps[2 * unpacked_blocks];
};

[[gnu::noinline]] inline void unpack_panel(const BlockFormat& format, const Byte* panel, Range blocks,
                                           UnpackedPanel& to) {
  const Index steps = format.step == block_length ? 1 : 2;
  widen_steps(format, panel, {blocks.begin * steps, blocks.end * steps}, false, to.steps);
  const Byte* words = panel + format.levels + blocks.begin * format.bits * vector_bytes;
  // The same place in the next strip.
  const Index ahead = strip_vectors * format.panel_bytes;
  for (Index line = 0; blocks.begin == 0 && line < format.levels; line += cache_line)
    fetch_ahead<1>(panel, ahead + line);
  switch (format.bits) {
    case 4: return unpack_blocks<4>(words, blocks.size(), ahead, to.blocks);
    case 5: return unpack_blocks<5>(words, blocks.size(), ahead, to.blocks);
    case 6: return unpack_blocks<6>(words, blocks.size(), ahead, to.blocks);
    default: return unpack_blocks<8>(words, blocks.size(), ahead, to.blocks);
  }
}

/// Requires a part that starts on a block. `weight_of(level, numbers)` takes a level in the low byte of each lane.
template <int Vectors, std::invocable<Ints, StepNumbers> Weight, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_levels(const MultiplyBlocks& job, Index column, Range part,
                                                const Weight& weight_of, const Visit& visit) {
  const BlockFormat& format = *job.format;
  const Index step_quads = format.step / 4;
  for (Index k = part.begin; k < part.end;) {
    const Index end = smaller(part.end, k + unpacked_blocks * block_length);
    UnpackedPanel panels[Vectors];
    for (int vector = 0; vector < Vectors; ++vector)
      unpack_panel(format, panel_at(job, column + vector * lanes), {k / block_length, ceil_div(end, block_length)},
                   panels[vector]);
    for (Index step = 0, quad = 0; k < end; ++step) {
      for (const Index last = quad + step_quads; quad < last && k < end; ++quad) {
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; ++byte) {
          if (k == end) break;
#pragma GCC unroll 4
          for (int vector = 0; vector < Vectors; ++vector) {
            const Ints levels = panels[vector].blocks[to_size(quad) / 8].quads[to_size(quad) % 8];
            visit(k, vector, weight_of((levels >> 8 * byte) & Ints(255), panels[vector].steps[step]));
          }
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
  const auto* table = reinterpret_cast<const float*>(job.packed);
  const auto from_table = [&](Ints level, const StepNumbers& own) __attribute__((always_inline)) {
    return entries_of(table, level) * own.scale;
  };
  // A level in the low bits of 2^23 is already a float.
  const Floats zero(static_cast<float>((1 << 23) + format.zero));
  const auto with_zero_point = [&](Ints level, const StepNumbers& own) __attribute__((always_inline)) {
    return (as_floats(level | Ints(0x4B000000)) - zero - own.shift) * own.scale;
  };
  const auto with_minimum = [&](Ints level, const StepNumbers& own) __attribute__((always_inline)) {
    return multiply_add(as_floats(level | Ints(0x4B000000)) - zero, own.scale, own.shift);
  };
  if (format.has_table) return visit_levels<Vectors>(job, column, part, from_table, visit);
  if (format.shift == BlockShift::zero_point) return visit_levels<Vectors>(job, column, part, with_zero_point, visit);
  visit_levels<Vectors>(job, column, part, with_minimum, visit);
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

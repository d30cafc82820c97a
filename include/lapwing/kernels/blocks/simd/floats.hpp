#pragma once
// Float inputs times small weights. For many rows, part of a strip of columns is widened to floats once. A single row
// widens the weights in registers. Each sum takes its products in the order of the depth, and so has the same bits
// either way.

#include <concepts>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/blocks/simd/panel.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

inline constexpr int float_tile_rows = 6;
inline constexpr int float_tile_vectors = vector_unit.registers >= 32 ? 4 : 2;
inline constexpr int float_streams = prefers_one_stream ? 1 : 3;

// The `visit_` functions call `visit(k, vector, weights)` for part of the depth, and for `Vectors` vectors of columns
// from `column` on. If the weights are `Streamed`, they may be fetched ahead.

/// Each four vectors have a column of their own.
template <ElementType Type, int Vectors, bool Streamed, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_floats_as(const MultiplyBlocks& job, const Index* columns, Range part,
                                                   const Visit& visit) {
  constexpr Index each = bytes_for(Type, lanes);
  constexpr Index strips = ceil_div(Vectors, strip_vectors);
  const Byte* firsts[strips];
#pragma GCC unroll 4
  for (Index strip = 0; strip < strips; ++strip)
    firsts[strip] =
        panel_at(job, columns[strip], strip_vectors * lanes) + columns[strip] / lanes % strip_vectors * each;
  for (Index k = part.begin; k < part.end; ++k) {
    if constexpr (Streamed && prefers_one_stream)
      fetch_ahead<strip_vectors * each>(firsts[0] + k * strip_vectors * each);
#pragma GCC unroll 16
    for (int vector = 0; vector < Vectors; ++vector) {
      const Byte* from = firsts[vector / strip_vectors] + (k * strip_vectors + vector % strip_vectors) * each;
      if constexpr (Type == ElementType::float16) visit(k, vector, widen_halves(from));
      if constexpr (Type == ElementType::bfloat16) visit(k, vector, as_floats(widen_shorts(from) << 16));
      if constexpr (Type == ElementType::float32) visit(k, vector, load_all(from));
    }
  }
}

template <int Vectors, bool Streamed, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_floats(const MultiplyBlocks& job, const Index* columns, Range part,
                                                const Visit& visit) {
  using enum ElementType;
  switch (job.format->type) {
    case float16: return visit_floats_as<float16, Vectors, Streamed>(job, columns, part, visit);
    case bfloat16: return visit_floats_as<bfloat16, Vectors, Streamed>(job, columns, part, visit);
    default: return visit_floats_as<float32, Vectors, Streamed>(job, columns, part, visit);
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

/// How a level becomes a weight. Each way rounds only once, and so gives the same.
enum class Widening : std::uint8_t {
  from_table,  ///< `table[level] * scale + shift`
  linear,      ///< `level * scale + shift`, where the shift stands for the format's `zero` too.
  centred,     ///< `(level - shift) * scale`, likewise.
};

inline Widening widening_of(const BlockFormat& format) {
  if (format.shift == BlockShift::zero_point) return Widening::centred;
  // Where a vector holds a whole table, one lookup converts and centres a level of 4 bits.
  if (format.has_table || (lanes == table_entries && format.bits == 4)) return Widening::from_table;
  // A scale times a power of two is exact.
  const bool is_exact = format.zero >= 0 && (format.zero & (format.zero - 1)) == 0;
  return is_exact || format.shift == BlockShift::minimum ? Widening::linear : Widening::centred;
}

[[gnu::noinline]] inline void open_blocks(const BlockFormat& format, Widening widening, const Byte* panel, Range blocks,
                                          OpenBlocks& to) {
  const Index steps = format.step == block_length ? 1 : 2;
  widen_steps(format, panel, {blocks.begin * steps, blocks.end * steps}, false, to.steps);
  const Floats zero(static_cast<float>(widening == Widening::from_table ? 0 : format.zero));
  const bool has_shift = format.shift != BlockShift::none;
  for (StepNumbers *step = to.steps, *end = step + blocks.size() * steps; step < end; ++step) {
    const Floats shift = has_shift ? step->shift : Floats(0.0F);
    step->shift = widening == Widening::centred ? shift + zero : multiply_add(-zero, step->scale, shift);
  }
  to.words = panel + format.levels + blocks.begin * format.bits * vector_bytes;
  if (format.bits == 5) unpack_blocks<5>(blocks.size(), to);
  if (format.bits == 6) unpack_blocks<6>(blocks.size(), to);
}

/// Requires a part that starts on a block, and visits the rest of its last quad too.
template <int Vectors, bool Streamed, std::invocable<Ints, int, StepNumbers> Weight,
          std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_levels_as(const MultiplyBlocks& job, Widening widening, Index column,
                                                   Range part, const Weight& weight_of, const Visit& visit) {
  const BlockFormat& format = *job.format;
  const int step_bits = format.step == block_length ? 3 : 2;
  const bool has_nibbles = format.bits == 4;
  const Ints mask = repeated_byte(has_nibbles ? 15 : 255);
  // The next strip arrives at the rate that this one is used.
  const Byte* next = panel_at(job, column + Vectors * lanes);
  const Index quad_share = ceil_div(Vectors * format.panel_bytes, 8 * format.blocks);
  for (Index k = part.begin; k < part.end;) {
    const Index end = smaller(part.end, k + OpenBlocks::most * block_length);
    OpenBlocks open[Vectors];
    for (int vector = 0; vector < Vectors; ++vector)
      open_blocks(format, widening, panel_at(job, column + vector * lanes),
                  {k / block_length, ceil_div(end, block_length)}, open[vector]);
    for (Index quad = 0; k < end; ++quad, k += 4) {
      if constexpr (Streamed) fetch_ahead<Vectors * vector_bytes>(next, (k >> 2) * quad_share);
      const Index word = has_nibbles ? (quad >> 3 << 2) + (quad & 3) : quad;
      const auto shift = static_cast<std::int32_t>(has_nibbles ? quad & 4 : 0);
      Index step = quad >> step_bits;
      Ints levels[Vectors];
#pragma GCC unroll 4
      for (int vector = 0; vector < Vectors; ++vector)
        levels[vector] = (load_all<Ints>(open[vector].words + word * vector_bytes) >> shift) & mask;
#pragma GCC unroll 4
      for (int byte = 0; byte < 4; ++byte) {
        // With few registers the scales must stay in memory, or the compiler spills a sum for them.
        if constexpr (vector_unit.registers < 32) asm volatile("" : "+r"(step));
#pragma GCC unroll 4
        for (int vector = 0; vector < Vectors; ++vector)
          visit(k + byte, vector, weight_of(levels[vector], byte, open[vector].steps[step]));
      }
    }
  }
}

template <int Vectors, bool Streamed, std::invocable<Index, int, Floats> Visit>
[[gnu::always_inline]] inline void visit_levels(const MultiplyBlocks& job, Index column, Range part,
                                                const Visit& visit) {
  const BlockFormat& format = *job.format;
  const Widening widening = widening_of(format);
  const auto visit_as = [&](const auto& weight_of) __attribute__((always_inline)) {
    visit_levels_as<Vectors, Streamed>(job, widening, column, part, weight_of, visit);
  };
  if (widening == Widening::linear) {
    return visit_as([](Ints levels, int byte, const StepNumbers& own) __attribute__((always_inline)) {
      return multiply_add(to_floats(byte_of(levels, byte)), own.scale, own.shift);
    });
  }
  if (widening == Widening::centred) {
    return visit_as([](Ints levels, int byte, const StepNumbers& own) __attribute__((always_inline)) {
      return (to_floats(byte_of(levels, byte)) - own.shift) * own.scale;
    });
  }
  float table[table_entries];
  for (Index level = 0; level < table_entries; ++level)
    table[level] = format.has_table ? word_at(job.packed + 4 * level) : static_cast<float>(level - format.zero);
  visit_as([&](Ints levels, int byte, const StepNumbers& own) __attribute__((always_inline)) {
    return multiply_add(entries_of(table, levels >> 8 * byte), own.scale, own.shift);
  });
}

/// `visit_weights(visit)` gives the weights of `Vectors` vectors of columns.
template <int Vectors, class Weights>
[[gnu::always_inline]] inline void sum_float_row(const float* input, const Weights& visit_weights, float* results) {
  Floats sums[Vectors];
#pragma GCC unroll 16
  for (Floats& sum : sums) sum = Floats(0.0F);
  visit_weights([&](Index k, int vector, Floats weights) __attribute__((always_inline)) {
    sums[vector] = multiply_add(repeat(input + k), weights, sums[vector]);
  });
#pragma GCC unroll 16
  for (int vector = 0; vector < Vectors; ++vector) store_all(results + vector * lanes, sums[vector]);
}

/// Each row on its own. `room` is for one, if it has to be padded to whole quads.
[[gnu::noinline]] inline void multiply_floats_singly(const MultiplyBlocks& job, Range rows, float* room) {
  constexpr Index width = strip_vectors * lanes;
  const Index depth = job.format->depth;
  if (job.format->bits == 0) {
    return multiply_in_streams<float_streams, width>(job, rows, [&](Index row, const Index* columns, float* sums) {
      constexpr int vectors = float_streams * strip_vectors;
      const auto weights = [&](const auto& visit) __attribute__((always_inline)) {
        visit_floats<vectors, true>(job, columns, {0, depth}, visit);
      };
      sum_float_row<vectors>(job.input + row * depth, weights, sums);
    });
  }
  // Widening levels takes longer than reading them.
  multiply_in_streams<1, width>(job, rows, [&](Index row, const Index* column, float* sums) {
    const float* input = job.input + row * depth;
    if (depth % 4 != 0) {
      std::memset(room + depth / 4 * 4, 0, 4 * sizeof(float));
      input = static_cast<const float*>(std::memcpy(room, input, to_size(depth) * sizeof(float)));
    }
    const auto weights = [&](const auto& visit) __attribute__((always_inline)) {
      visit_levels<strip_vectors, true>(job, *column, {0, depth}, visit);
    };
    sum_float_row<strip_vectors>(input, weights, sums);
  });
}

/// Writes [depth][vector].
[[gnu::noinline]] inline void widen_strip(const MultiplyBlocks& job, Index column, Range part, Floats* to) {
  const auto store = [&](Index k, int vector, Floats weights) __attribute__((always_inline)) {
    to[(k - part.begin) * float_tile_vectors + vector] = weights;
  };
  if (job.format->bits == 0) return visit_floats<float_tile_vectors, false>(job, &column, part, store);
  visit_levels<float_tile_vectors, false>(job, column, part, store);
}

/// The sums, [row][vector], start at `from` or else at zero.
[[gnu::noinline]] inline void sum_float_tile(const float* const* rows, const Floats* weights, Index depth,
                                             const float* from, float* to) {
  constexpr int count = float_tile_rows * float_tile_vectors;
  Floats sums[count];
#pragma GCC unroll 32
  for (int at = 0; at < count; ++at) sums[at] = from == nullptr ? Floats(0.0F) : load_all(from + at * lanes);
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
        const Range rows{first, smaller(job.rows, first + float_tile_rows)};
        if (index + 1 == parts) fetch_outputs(job, rows, column, width);
        next.advance();
        sum_float_tile(inputs, room, part.size(), index > 0 ? sums : nullptr, sums);
        if (index + 1 == parts) finish_sums(job, rows, column, sums, width);
      }
    }
  }
}

inline void multiply_floats(const MultiplyBlocks& job, Floats* room) {
  if (job.rows <= 2) return multiply_floats_singly(job, {0, job.rows}, reinterpret_cast<float*>(room));
  multiply_floats_in_tiles(job, room);
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

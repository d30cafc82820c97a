#pragma once
// Reads a panel of small weights as vectors, and writes a tile of results. ../format.hpp has the order.

#include <concepts>

#include "lapwing/kernels/blocks/format.hpp"
#include "lapwing/kernels/blocks/simd/instructions.hpp"
#include "lapwing/kernels/reals/simd.hpp"
#include "lapwing/kernels/simd/halves.hpp"
#include "lapwing/kernels/simd/prefetch.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// How one row best reads its weights. The cores with AVX-512 were quickest on one stream, fetched well ahead. Zen 3
/// foresees streams by itself, is slowed by such requests, and reads several distant ones half as quickly again.
inline constexpr bool prefers_one_stream = LAPWING_VECTOR_BITS == 512;

/// The panel of a column. Past the last column it is the last panel again, whose results are then not stored.
[[gnu::always_inline]] inline const Byte* panel_at(const MultiplyBlocks& job, Index column, Index width = lanes) {
  const BlockFormat& format = *job.format;
  return reinterpret_cast<const Byte*>(job.packed) + format.first_panel +
         smaller(column, format.columns - 1) / width * format.panel_bytes;
}

/// Quad `quad` of a block, with one level in each byte.
template <Index Bits>
[[gnu::always_inline]] inline Ints unpack_quad(const Byte* block, int quad) {
  const auto word = [&](int index) __attribute__((always_inline)) {
    return load_all<Ints>(block + index * vector_bytes);
  };
  if constexpr (Bits == 8) return word(quad);
  const Ints low = (quad < 4 ? word(quad) : word(quad - 4) >> 4) & repeated_byte(15);
  if constexpr (Bits == 4) return low;
  const Ints tops = word(Bits == 5 ? 4 : 4 + quad / 4);
  const int place = Bits == 5 ? quad : quad % 4 * 2;
  return low | ((place <= 4 ? tops << (4 - place) : tops >> (place - 4)) & repeated_byte(Bits == 5 ? 0x10 : 0x30));
}

/// What turns one step's levels into weights.
struct StepNumbers {
  Floats scale;
  Floats shift;  ///< Only if the format has one.
};

[[gnu::always_inline]] inline Floats widen_numbers(ElementType type, const Byte* from, Index vector) {
  if (type == ElementType::float16) return widen_halves(from + 2 * lanes * vector);
  if (type == ElementType::float32) return load_all(from + 4 * lanes * vector);
  return to_floats((widen_bytes(from + lanes * vector) << 24) >> 24);
}

/// With `as_minimum`, a zero point becomes the minimum that stands for it.
inline void widen_steps(const BlockFormat& format, const Byte* panel, Range steps, bool as_minimum, StepNumbers* to) {
  const Floats zero(0.0F);
  const ElementType scale_type = format.scale_type;
  const Index group_steps = format.group_steps;
  const bool has_shift = format.shift != BlockShift::none;
  if (group_steps == 1 && !has_shift && scale_type == ElementType::float16) {
#pragma GCC unroll 2
    for (Index step = steps.begin; step < steps.end; ++step) (to++)->scale = widen_halves(panel + 2 * lanes * step);
    return;
  }
  if (group_steps == 1 && !has_shift) {
#pragma GCC unroll 2
    for (Index step = steps.begin; step < steps.end; ++step) (to++)->scale = load_all(panel + 4 * lanes * step);
    return;
  }
  const bool has_factors = format.has_factors;
  for (Index step = steps.begin, group = step == 0 ? 0 : step / group_steps; step < steps.end; ++group) {
    const Floats scale = widen_numbers(scale_type, panel, group);
    Floats shift = has_shift ? widen_numbers(format.shift_type, panel + format.shifts, group) : zero;
    if (as_minimum && format.shift == BlockShift::zero_point) shift = -(shift * scale);
    for (const Index end = smaller(steps.end, (group + 1) * group_steps); step < end; ++step) {
      StepNumbers own{scale, shift};
      if (has_factors) own.scale *= widen_numbers(ElementType::int8, panel + format.scale_factors, step);
      if (has_factors && has_shift) own.shift *= widen_numbers(ElementType::int8, panel + format.shift_factors, step);
      *to++ = own;
    }
  }
}

/// Applies the job's epilogue to `sums`, which are [rows][width], and stores the columns that exist.
[[gnu::noinline]] inline void finish_sums(const MultiplyBlocks& job, Range rows, Index column, float* sums,
                                          Index width) {
  const Index stride = job.format->columns;
  const Index count = smaller(width, job.columns.end - column);
  const auto for_each_vector = [&](const auto& visit) __attribute__((always_inline)) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for_each_step<lanes>(
          count, [&](Index at, Index some) __attribute__((always_inline)) {
            visit(sums + (row - rows.begin) * width + at, row * stride + column + at, column + at, some);
          });
    }
  };
  const float* const bias = job.bias;
  const float* const addend = job.addend;
  if (bias != nullptr || addend != nullptr) {
    for_each_vector([&](float* sum, Index place, Index own, Index some) __attribute__((always_inline)) {
      Floats value = load_all(sum);
      if (bias != nullptr) value += load_some(bias + own, some);
      if (addend != nullptr) value += load_some(addend + place, some);
      store_all(sum, value);
    });
  }
  if (job.function != Function::identity) map_reals({{sums, sums, 1, rows.size() * width, 0, 0}, job.function});
  const float* const multiplier = job.multiplier;
  float* const output = job.output;
  const Floats low(job.clamp.low);
  const Floats high(job.clamp.high);
  for_each_vector([&](const float* sum, Index place, Index /*own*/, Index some) __attribute__((always_inline)) {
    Floats value = load_all(sum);
    if (multiplier != nullptr) value *= load_some(multiplier + place, some);
    store_some(output + place, at_most(at_least(value, low), high), some);
  });
}

/// Asks for what `finish_sums` will read and write. Rows lie too far apart for a core to foresee that.
[[gnu::always_inline]] inline void fetch_outputs(const MultiplyBlocks& job, Range rows, Index column, Index width) {
  const float* operand = job.multiplier != nullptr ? job.multiplier : job.addend;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Index offset = (row * job.format->columns + column) * bytes_of<float>;
    for (Index line = 0; line < width * bytes_of<float>; line += cache_line) {
      prefetch_for_writing(bytes_at(job.output), offset + line);
      if (operand != nullptr) prefetch<3>(bytes_at(operand), offset + line);
    }
  }
}

/// For so few rows that reading the weights is the cost. It cuts the columns into `Streams` long runs, and goes through
/// them side by side: `sum(row, columns, sums)` writes `Width` sums from each of the `columns` on.
template <int Streams, Index Width, std::invocable<Index, const Index*, float*> Sum>
[[gnu::always_inline]] inline void multiply_in_streams(const MultiplyBlocks& job, Range rows, const Sum& sum) {
  constexpr Index together = 64;  // So many columns of a stream share the cost of an epilogue.
  const Index length = round_up(ceil_div(job.columns.size(), Streams), Width);
  const Index last = (job.columns.end - 1) / Width * Width;
  for (Index first = 0; first < length; first += together) {
    const Index count = smaller(together, length - first);
    const auto start_of = [&](int stream) { return job.columns.begin + stream * length + first; };
    for (Index row = rows.begin; row < rows.end; ++row) {
      alignas(vector_bytes) float waiting[Streams][together];
      for (Index at = 0; at < count; at += Width) {
        Index columns[Streams];
        alignas(vector_bytes) float sums[Streams][Width];
#pragma GCC unroll 4
        for (int stream = 0; stream < Streams; ++stream) columns[stream] = smaller(start_of(stream) + at, last);
        sum(row, columns, &sums[0][0]);
#pragma GCC unroll 16
        for (Index place = 0; place < Streams * Width; place += lanes)
          store_all(waiting[place / Width] + at + place % Width, load_all(sums[place / Width] + place % Width));
      }
      for (int stream = 0; stream < Streams && start_of(stream) < job.columns.end; ++stream)
        finish_sums(job, {row, row + 1}, start_of(stream), waiting[stream], count);
    }
  }
}

/// Spreads the reading of the next panels over the tiles of the present ones, which need no memory meanwhile.
class NextPanels {
 public:
  NextPanels(const MultiplyBlocks& job, Index column, Index width, Index tiles)
      : next_(panel_at(job, column, job.format->panel)),
        lines_(column >= job.columns.end || column % job.format->panel != 0
                   ? 0
                   : ceil_div(ceil_div(width, job.format->panel) * job.format->panel_bytes, cache_line * tiles)) {}

  [[gnu::always_inline]] void advance() {
    for (Index line = 0; line < lines_; ++line, done_ += cache_line) prefetch<2>(next_, done_);
  }

 private:
  const Byte* next_;
  Index lines_;
  Index done_ = 0;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

#pragma once
// The end of every filter kernel: from a tile of sums in registers to output elements.
//
// A tile that hangs over the end of its pixels repeats the last one. Rows are stored from the last to the first,
// so the right one is stored last, and no store needs a branch.

#include <bit>
#include <cstdint>

#include "lapwing/kernels/filter.hpp"
#include "lapwing/kernels/simd/avx512.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The pixels of a tile, as column 0 of the first and the distance in bytes of each from there.
template <Element T>
struct TilePixels {
  T* first = nullptr;
  const Index* offsets = nullptr;

  [[gnu::always_inline]] T* operator[](Index row) const { return first + offsets[row]; }

  [[gnu::always_inline]] TilePixels from(Index byte) const {
    TilePixels moved{first + byte, offsets};
    keep_in_register(moved.first);
    keep_in_register(moved.offsets);
    return moved;
  }
};

/// Where the rows of a tile go, and what is added to them.
struct Destinations {
  TilePixels<Byte> output = {};
  TilePixels<const Byte> residual = {};
};

class FloatFinish {
 public:
  using Sums = Floats;

  FloatFinish(const PackedFilter& filter, Index residual_columns)
      : bias_(filter.table<float>(0)),
        slopes_(filter.layout->shape.has_slopes ? filter.table<float>(1) : nullptr),
        residual_columns_(residual_columns),
        clamp_(filter.header().clamp),
        has_low_(clamp_.low > Clamp{}.low),
        has_high_(clamp_.high < Clamp{}.high) {}

  /// Adds `bias`, and does nothing else.
  explicit FloatFinish(const float* bias) : bias_(bias) {}

  [[gnu::always_inline]] Floats start(Index column) const { return load_all(bias_ + column); }

  /// Stores `count` columns from `column` on.
  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(Floats (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index count) const {
    if (column < residual_columns_) add_residual(sums, to, column);
    activate(sums, column);
    store_tile(sums, to, column, count);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void activate(Floats (&sums)[Rows][Vectors], Index column) const {
    if (has_low_) apply(sums, [low = Floats(clamp_.low)](Floats sum, Index) { return at_least(sum, low); });
    if (has_high_) apply(sums, [high = Floats(clamp_.high)](Floats sum, Index) { return at_most(sum, high); });
    if (slopes_ != nullptr) {
      apply(sums, [slopes = slopes_ + column](Floats sum, Index vector) {
        return xsimd::select(sum < Floats(0.0F), sum * load_all(slopes + vector * lanes), sum);
      });
    }
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] static void store_tile(const Floats (&sums)[Rows][Vectors], const Destinations& to,
                                                Index column, Index count) {
    const auto pixels = to.output.from(4 * column);
    if (count >= Vectors * lanes) {
#pragma GCC unroll 8
      for (Index row = Rows - 1; row >= 0; --row) {
        auto* output = as<float>(pixels[row]);
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) store_all(output + vector * lanes, sums[row][vector]);
      }
      return;
    }
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      const Index rest = count - vector * lanes;
      if (rest <= 0) break;
      const auto store_rows = [&](Index some) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (Index row = Rows - 1; row >= 0; --row)
          store_some(as<float>(pixels[row]) + vector * lanes, sums[row][vector], some);
      };
      // The commonest counts get code without branches.
      if (rest >= lanes) {
        store_rows(lanes);
      } else if (rest == lanes / 2 && lanes > 4) {
        store_rows(lanes / 2);
      } else {
        store_rows(rest);
      }
    }
  }

 private:
  template <Index Rows, Index Vectors, std::invocable<Floats, Index> Function>
  [[gnu::always_inline]] static void apply(Floats (&sums)[Rows][Vectors], const Function& function) {
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) sums[i % Rows][i / Rows] = function(sums[i % Rows][i / Rows], i / Rows);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void add_residual(Floats (&sums)[Rows][Vectors], const Destinations& to, Index column) const {
    const auto pixels = to.residual.from(4 * column);
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      const Index count = residual_columns_ - column - vector * lanes;
      if (count >= lanes) {
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row) sums[row][vector] += load_all(as<float>(pixels[row]) + vector * lanes);
      } else if (count > 0) {
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row)
          sums[row][vector] += load_first(as<float>(pixels[row]) + vector * lanes, count);
      }
    }
  }

  const float* bias_ = nullptr;
  const float* slopes_ = nullptr;
  Index residual_columns_ = 0;
  Clamp clamp_ = {};
  bool has_low_ = false;
  bool has_high_ = false;
};

/// Stores sums as they are, in whole vectors.
template <Vector V>
struct SumFinish {
  using Sums = V;

  [[gnu::always_inline]] static V start(Index /*column*/) { return V(0); }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(V (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index /*count*/) const {
    const auto pixels = to.output.from(4 * column);
#pragma GCC unroll 32
    for (Index i = Rows * Vectors - 1; i >= 0; --i)
      store_all(pixels[i / Vectors] + i % Vectors * vector_bytes, sums[i / Vectors][i % Vectors]);
  }
};

class ByteFinish {
 public:
  using Sums = Ints;

  ByteFinish(const PackedFilter& filter, std::int32_t flip)
      : bias_(filter.table<std::int32_t>(0)),
        first_(filter.table<std::int32_t>(1)),
        second_(filter.table<std::int32_t>(2)),
        mode_(mode_of(filter.header())),
        nudge_bits_(filter.header().scaling == Scaling::fixed_point ? 0x7F80'0000 : 0),
        narrow_(narrowing_to(filter.header().output, flip, gives_halves(mode_))) {}

  [[gnu::always_inline]] Ints start(Index column) const { return load_all<Ints>(bias_ + column); }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(Ints (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index count) const {
    constexpr Index all = Rows * Vectors;
    alignas(vector_bytes) Byte bytes[(all + 3) / 4 * vector_bytes];
    const auto scale_all = [&](bool halves, const auto& scale) __attribute__((always_inline)) {
      const auto scaled = [&](Index i) __attribute__((always_inline)) {
        return i < all ? scale(sums[i / Vectors][i % Vectors], column + i % Vectors * lanes) : Ints(0);
      };
      if constexpr (is_avx512) {
        store_masked<Rows, Vectors>(scaled, halves, to.output.from(column), count);
      } else {
#pragma GCC unroll 8
        for (Index i = 0; i < all; i += 4)
          store_all(bytes + i * lanes, narrow_(scaled(i), scaled(i + 1), scaled(i + 2), scaled(i + 3), halves));
      }
    };
    if (mode_ == Mode::float32) {
      scale_all(false, [&](Ints sum, Index at) { return to_nearest(to_floats(sum) * load_all(first_ + at)); });
    } else if (is_avx512 && mode_ == Mode::split_halves) {
      if constexpr (is_avx512) {
        scale_all(true, [&](Ints sum, Index at) {
          const Floats high = load_all(first_ + at);
          const Ints nudge = (sum & Ints(INT32_MIN)) | (as_ints(high) & Ints(nudge_bits_));
          return scale_split(to_floats(sum), high, load_all(second_ + at), as_floats(nudge));
        });
      }
    } else if (!is_avx512 && mode_ == Mode::positive_halves) {
      scale_all(true, [&](Ints sum, Index at) {
        return shifted_right(multiply_q31(sum, load_all<Ints>(first_ + at)), shifts_to_halves(at));
      });
    } else if (mode_ == Mode::halves) {
      scale_all(true, [&](Ints sum, Index at) {
        const Ints product = multiply_q31(sum, load_all<Ints>(first_ + at));
        return shifted_right(product + (product >> 31), shifts_to_halves(at));
      });
    } else {
      Ints spilled[all];
#pragma GCC unroll 32
      for (Index i = 0; i < all; ++i) spilled[i] = sums[i / Vectors][i % Vectors];
      if (mode_ == Mode::sums) return store_sums(spilled, Rows, Vectors, to.output.from(4 * column), count);
      scale_slowly(spilled, all, Vectors, column, bytes);
      if constexpr (is_avx512) copy_out<Rows, Vectors>(bytes, to.output.from(column), count);
    }
    if constexpr (!is_avx512) copy_out<Rows, Vectors>(bytes, to.output.from(column), count);
  }

 private:
  /// A right shift that rounds is a shift by one bit less, giving *halves*, and a last step that narrowing does on
  /// twice as many lanes. Ties below zero only matter if the activation lets such results through.
  enum class Mode : std::uint8_t {
    float32,
    split_halves,
    positive_halves,
    halves,
    any_float32,
    any_shift,
    once,
    float64,
    sums
  };

  static Mode mode_of(const FilterHeader& header) {
    if (header.splits_scales) return Mode::split_halves;
    if (header.scaling == Scaling::none) return Mode::sums;
    if (header.scaling == Scaling::float64) return Mode::float64;
    if (header.scaling == Scaling::rounded_once) return Mode::once;
    if (header.scaling == Scaling::float32) return header.shifts_right ? Mode::float32 : Mode::any_float32;
    if (!header.shifts_right) return Mode::any_shift;
    return !is_avx512 && header.output.low >= header.output.zero_point ? Mode::positive_halves : Mode::halves;
  }

  static bool gives_halves(Mode mode) {
    return mode == Mode::split_halves || mode == Mode::positive_halves || mode == Mode::halves;
  }

  [[gnu::always_inline]] Ints shifts_to_halves(Index column) const { return ~load_all<Ints>(second_ + column); }

  /// Straight from the registers. Narrowing takes four vectors, which are one, two or four rows.
  template <Index Rows, Index Vectors, std::invocable<Index> Scaled>
  [[gnu::always_inline]] void store_masked(const Scaled& scaled, bool halves, TilePixels<Byte> pixels,
                                           Index count) const {
    constexpr Index together = 4 / Vectors;
    // A copy, which no store can alias.
    const Narrowing narrow = narrow_;
    Ints bytes[(Rows + together - 1) / together];
#pragma GCC unroll 8
    for (Index row = 0; row < Rows; row += together) {
      const Index i = row * Vectors;
      const Ints third = scaled(i + 2);
      bytes[row / together] = narrow(scaled(i), scaled(i + 1), third, Vectors == 3 ? third : scaled(i + 3), halves);
    }
#pragma GCC unroll 8
    for (Index row = Rows - 1; row >= 0; --row)
      store_part<together>(pixels[row], bytes[row / together], row % together, count);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] static void copy_out(const Byte* bytes, TilePixels<Byte> pixels, Index count) {
    constexpr Index width = Vectors * lanes;
    if (count >= width) {
      // No piece straddles two of the vectors just stored, which would stall the load.
      constexpr Index piece = Vectors == 3 ? lanes : width;
#pragma GCC unroll 32
      for (Index at = Rows * width - piece; at >= 0; at -= piece) {
        std::memcpy(pixels[at / width] + at % width, bytes + at, piece);
        if constexpr (Vectors == 3) keep_in_register(bytes);
      }
    } else {
      for (Index row = Rows - 1; row >= 0; --row)
        copy_few<static_cast<Index>(std::bit_ceil(to_size(width)))>(pixels[row], bytes + row * width, count);
    }
  }

  [[gnu::noinline]] static void store_sums(const Ints* sums, Index rows, Index vectors, TilePixels<Byte> pixels,
                                           Index count) {
    for (Index row = rows - 1; row >= 0; --row) {
      for (Index vector = 0; vector < vectors && vector * lanes < count; ++vector)
        store_some(as<float>(pixels[row]) + vector * lanes, as_floats(sums[row * vectors + vector]),
                   count - vector * lanes);
    }
  }

  /// The rare modes, kept out of every tile's code.
  [[gnu::noinline]] void scale_slowly(Ints* sums, Index all, Index vectors, Index column, Byte* bytes) const {
    for (Index vector = 0; vector < vectors; ++vector) {
      const Index at = column + vector * lanes;
      if (mode_ == Mode::any_shift) {
        const Multipliers multipliers{load_all<Ints>(first_ + at), load_all<Ints>(second_ + at)};
        for (Index i = vector; i < all; i += vectors) sums[i] = multipliers(sums[i]);
      } else if (mode_ == Mode::once) {
        const Multipliers multipliers{load_all<Ints>(first_ + at), load_all<Ints>(second_ + at)};
        for (Index i = vector; i < all; i += vectors) sums[i] = multipliers.rounding_once(sums[i]);
      } else if (mode_ == Mode::any_float32) {
        for (Index i = vector; i < all; i += vectors)
          sums[i] = to_nearest(at_most(to_floats(sums[i]) * load_all(first_ + at), Floats(rounding_limit)));
      } else {
        for (Index i = vector; i < all; i += vectors) sums[i] = scale_in_doubles(sums[i], at);
      }
    }
    const auto sum = [&](Index i) { return sums[i < all ? i : 0]; };
    for (Index i = 0; i < all; i += 4)
      store_all(bytes + i * lanes, narrow_(sums[i], sum(i + 1), sum(i + 2), sum(i + 3)));
  }

  Ints scale_in_doubles(Ints sums, Index column) const {
    std::int32_t values[lanes];
    store_all(values, sums);
    for (Index lane = 0; lane < lanes; ++lane)
      values[lane] = round_half_away(values[lane] * double_from_words(first_[column + lane], second_[column + lane]));
    return load_all<Ints>(values);
  }

  const std::int32_t* bias_;
  const std::int32_t* first_;
  const std::int32_t* second_;
  Mode mode_;
  std::int32_t nudge_bits_;  ///< Those of a `SplitScale::high` that give what the first of two roundings adds.
  Narrowing narrow_;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

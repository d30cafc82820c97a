#pragma once
// The end of every filter kernel: from a tile of sums in registers to output elements.
//
// A tile that hangs over the end of its pixels repeats the last one. Rows are stored from the last to the first,
// so the right one is stored last, and no store needs a branch.

#include <bit>
#include <cstdint>

#include "lapwing/kernels/filter.hpp"
#include "lapwing/kernels/simd/avx2.hpp"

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

/// On AVX2, a filter that splits its scales requires a `RoundingDown`.
class ByteFinish {
 public:
  using Sums = Ints;

  ByteFinish(const PackedFilter& filter, std::int32_t flip)
      : bias_(filter.table<std::int32_t>(0)),
        first_(filter.table<std::int32_t>(1)),
        second_(filter.table<std::int32_t>(2)),
        mode_(mode_of(filter.header())),
        nudge_bits_(filter.header().scaling == Scaling::fixed_point ? 0x7F80'0000 : 0),
        narrow_(narrowing_to(filter.header().output, flip, gives_halves())) {}

  [[gnu::always_inline]] Ints start(Index column) const { return load_all<Ints>(bias_ + column); }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void operator()(Ints (&sums)[Rows][Vectors], const Destinations& to, Index column,
                                         Index count) const {
    if (mode_ == Mode::float32) {
      scale_tile<Mode::float32>(sums, column);
    } else if (mode_ == Mode::positive) {
      scale_tile<Mode::positive>(sums, column);
    } else if (lanes >= 8 && mode_ == Mode::split) {
      scale_tile<Mode::split>(sums, column);
    } else if (mode_ == Mode::integers) {
      scale_tile<Mode::integers>(sums, column);
    } else {
      constexpr Index all = Rows * Vectors;
      Ints spilled[all];
#pragma GCC unroll 32
      for (Index i = 0; i < all; ++i) spilled[i] = sums[i / Vectors][i % Vectors];
      if (mode_ == Mode::sums) return store_sums(spilled, Rows, Vectors, to.output.from(4 * column), count);
      scale_slowly(spilled, all, Vectors, column);
#pragma GCC unroll 32
      for (Index i = 0; i < all; ++i) sums[i / Vectors][i % Vectors] = spilled[i];
    }
    if constexpr (is_avx512) {
      store_masked(sums, to.output.from(column), count);
    } else {
      store_narrowed(sums, to.output.from(column), count);
    }
  }

 private:
  /// `positive` is the usual one of `split` and `integers`, without their care for ties below zero, which the
  /// activation would cut off.
  enum class Mode : std::uint8_t {
    float32,
    positive,
    split,
    integers,
    any_float32,
    any_shift,
    once,
    float64,
    any_float64,
    sums
  };

  static Mode mode_of(const FilterHeader& header) {
    const bool is_positive = header.output.low >= header.output.zero_point;
    if (header.splits_scales) return is_positive ? Mode::positive : Mode::split;
    if (header.scaling == Scaling::none) return Mode::sums;
    if (header.scaling == Scaling::float64) return header.shifts_right ? Mode::float64 : Mode::any_float64;
    if (header.scaling == Scaling::rounded_once) return Mode::once;
    if (header.scaling == Scaling::float32) return header.shifts_right ? Mode::float32 : Mode::any_float32;
    if (!header.shifts_right) return Mode::any_shift;
    return lanes < 8 && is_positive ? Mode::positive : Mode::integers;
  }

  /// A right shift that rounds is a shift by one bit less, giving *halves*, and a last step. Where integers are the
  /// usual way to scale, narrowing takes that step, on twice as many lanes.
  bool gives_halves() const { return lanes < 8 && (mode_ == Mode::positive || mode_ == Mode::integers); }

  [[gnu::always_inline]] static Ints whole_from(Ints halves) { return halves - (halves >> 1); }

  template <Mode Usual, Index Rows, Index Vectors>
  [[gnu::always_inline]] void scale_tile(Ints (&sums)[Rows][Vectors], Index column) const {
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) {
      const Ints first = load_all<Ints>(first_ + column + vector * lanes);
      const Ints second = load_all<Ints>(second_ + column + vector * lanes);
#pragma GCC unroll 8
      for (Index row = Rows - 1; row >= 0; --row) sums[row][vector] = scaled<Usual>(sums[row][vector], first, second);
    }
  }

  /// `first` and `second` are the two words of the scales.
  template <Mode Usual, Vector V>
  [[gnu::always_inline]] V scaled(V sum, V first, V second) const {
    if constexpr (Usual == Mode::float32) {
      return to_nearest(to_floats(sum) * as_floats(first));
    } else if constexpr (lanes >= 8 && Usual != Mode::integers) {
      const Floats nudge = as_floats(first & Ints(nudge_bits_));
      Floats offset = Floats(0.5F) + nudge;
      if constexpr (Usual == Mode::split) offset = choose_by_sign(sum, offset, Floats(0.5F) - nudge);
      return scale_split(to_floats(sum), as_floats(first), as_floats(second), offset);
    } else {
      const Ints product = multiply_q31(sum, first);
      const Ints halves = shifted_right(Usual == Mode::positive ? product : product + (product >> 31), ~second);
      return lanes < 8 ? halves : whole_from(halves);
    }
  }

  /// Straight from the registers. Narrowing takes four vectors, which are one, two or four rows.
  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void store_masked(const Ints (&levels)[Rows][Vectors], TilePixels<Byte> pixels,
                                           Index count) const {
    constexpr Index together = 4 / Vectors;
    Ints bytes[(Rows + together - 1) / together];
#pragma GCC unroll 8
    for (Index row = 0; row < Rows; row += together) {
      const Index i = row * Vectors;
      bytes[row / together] =
          narrow_(nth(levels, i), nth(levels, i + 1), nth(levels, i + 2), nth(levels, Vectors == 3 ? i + 2 : i + 3));
    }
#pragma GCC unroll 8
    for (Index row = Rows - 1; row >= 0; --row)
      store_part<together>(pixels[row], bytes[row / together], row % together, count);
  }

  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] void store_narrowed(const Ints (&levels)[Rows][Vectors], TilePixels<Byte> pixels,
                                             Index count) const {
    constexpr Index all = Rows * Vectors;
    constexpr Index width = Vectors * lanes;
    SixteenBytes pieces[(all + 3) / 4][lanes / 4];
    const auto narrow_all = [&](bool halves) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (Index i = (all - 1) / 4 * 4; i >= 0; i -= 4) {
        narrow_.in_pieces(nth(levels, i), nth(levels, i + 1), nth(levels, i + 2), nth(levels, i + 3), halves,
                          pieces[i / 4]);
      }
    };
    if (gives_halves()) {
      narrow_all(true);
    } else {
      narrow_all(false);
    }
    if (count >= width) {
      constexpr Index step = Vectors == 3 ? lanes : smaller<Index>(16, width);
#pragma GCC unroll 32
      for (Index at = Rows * width - step; at >= 0; at -= step)
        store_piece<step>(pixels[at / width] + at % width, pieces[at / vector_bytes][at % vector_bytes / 16], at % 16);
      return;
    }
    Byte bytes[sizeof pieces];
#pragma GCC unroll 8
    for (Index at = 0; at < Rows * width; at += 16)
      store_piece<16>(bytes + at, pieces[at / vector_bytes][at % vector_bytes / 16], 0);
    copy_rows<static_cast<Index>(std::bit_ceil(to_size(width))) / 2, Rows, width>(pixels, bytes, count);
  }

  /// The first `count` bytes of each row, which are fewer than twice `Move`, as two moves that may overlap.
  template <Index Move, Index Rows, Index Width>
  [[gnu::always_inline]] static void copy_rows(TilePixels<Byte> pixels, const Byte* bytes, Index count) {
    if constexpr (Move > 1) {
      if (count < Move) return copy_rows<Move / 2, Rows, Width>(pixels, bytes, count);
    }
    for (Index row = Rows - 1; row >= 0; --row) {
      Byte* to = pixels[row];
      std::memcpy(to, bytes + row * Width, Move);
      std::memcpy(to + count - Move, bytes + row * Width + count - Move, Move);
    }
  }

  /// In the order of the output. Past the last, any will do.
  template <Index Rows, Index Vectors>
  [[gnu::always_inline]] static Ints nth(const Ints (&tile)[Rows][Vectors], Index index) {
    return index < Rows * Vectors ? tile[index / Vectors][index % Vectors] : tile[Rows - 1][Vectors - 1];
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
  [[gnu::noinline]] void scale_slowly(Ints* sums, Index all, Index vectors, Index column) const {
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
      } else if (mode_ == Mode::float64) {
        for (Index i = vector; i < all; i += vectors) sums[i] = scale_down_in_doubles(sums[i], at);
      } else {
        for (Index i = vector; i < all; i += vectors) sums[i] = scale_in_doubles(sums[i], at);
      }
    }
  }

  /// For scales below one half, whose doubled products fit an integer. Ties go away from zero.
  [[gnu::always_inline]] Ints scale_down_in_doubles(Ints sums, Index column) const {
    using Signed [[gnu::vector_size(vector_bytes)]] = std::int32_t;
    using Words [[gnu::vector_size(vector_bytes)]] = std::uint32_t;
    using Longs [[gnu::vector_size(2 * vector_bytes)]] = std::uint64_t;
    using Doubles [[gnu::vector_size(2 * vector_bytes)]] = double;
    const auto low = reinterpret_cast<Words>(load_all<Ints>(first_ + column).data);
    const auto high = reinterpret_cast<Words>(load_all<Ints>(second_ + column).data);
    const Longs scales = __builtin_convertvector(high, Longs) << 32 | __builtin_convertvector(low, Longs);
    const Doubles products =
        __builtin_convertvector(reinterpret_cast<Signed>(sums.data), Doubles) * reinterpret_cast<Doubles>(scales);
    const Ints halves = reinterpret_cast<Ints::register_type>(__builtin_convertvector(products * 2, Signed));
    return whole_from(halves + (halves >> 31));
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

#pragma once
// Int16 inputs times int8 weights, with lanes across columns. The lanes hold 32 bits, so their sums move on into 64
// bits before they could overflow.

#include <cstdint>
#include <cstring>

#include "lapwing/kernels/product/int16_format.hpp"
#include "lapwing/kernels/simd/vectors.hpp"
#include "lapwing/kernels/spatial/taps.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// A lane holds so many terms of up to 2^16 * 255: a pair of products, or one whose input is less its zero point.
inline constexpr Index int16_terms = 128;

/// The sums of one vector of columns.
class WideSums {
 public:
  [[gnu::always_inline]] void add(Ints part, bool is_first) {
    std::int32_t terms[lanes];
    store_all(terms, part);
    if (is_first) {
      for (Index lane = 0; lane < lanes; ++lane) sums_[lane] = terms[lane];
    } else {
      for (Index lane = 0; lane < lanes; ++lane) sums_[lane] += terms[lane];
    }
  }

  void shift(std::int64_t amount) {
    for (std::int64_t& sum : sums_) sum += amount;
  }

  /// Stores the levels of the columns from `column` on, but none from `end` on.
  [[gnu::noinline]] void store(const Int16Finish& finish, Index column, Index end, qi16* pixel) const {
    qi16 levels[lanes];
    finish.scale<lanes>(sums_, column, levels);
    if (column + lanes <= end) {
      std::memcpy(pixel + column, levels, sizeof levels);
    } else {
      copy_few<2 * lanes>(bytes_at(pixel + column), bytes_at(levels), 2 * (end - column));
    }
  }

 private:
  alignas(vector_bytes) std::int64_t sums_[lanes];
};

class Int16Product {
 public:
  static constexpr Index rows = vector_unit.registers >= 32 ? Int16Format::most_rows : 5;
  static constexpr Index vectors = vector_unit.registers >= 32 ? 4 : 2;

  explicit Int16Product(const Convolve<qi16>& job)
      : job_(job), layout_(*job.filter.layout), finish_(job.filter), words_(layout_.segment_words) {}

  void run() {
    // Every tile of pixels passes over a block of weights, which should therefore stay in the second cache.
    constexpr Index widest = 8 * lanes;
    const Index block = larger<Index>(1, (192 << 10) / (widest * layout_.column_bytes)) * widest;
    for (Index column = job_.columns.begin; column < job_.columns.end; column += block)
      run_block({column, smaller(job_.columns.end, column + block)});
  }

 private:
  void run_block(Range columns) {
    const Index width = job_.placement.output.width;
    Index y = job_.rows.begin;
    Index x = 0;
    for (Index left = job_.rows.size() * width; left > 0;) {
      // A tile that hangs over the end repeats its last pixel, unless most of its work would be wasted.
      const Index count = left < 3 ? 1 : smaller(rows, left);
      for (Index row = 0; row < count; ++row) {
        windows_[row] = window_at(y, x, as<qi16>(job_.scratch) + row * 2 * words_);
        outputs_[row] = job_.output.at(y, x);
        corrections_[row] = correction(windows_[row]);
        if (++x < width) continue;
        x = 0;
        ++y;
      }
      for (Index row = count; row < rows; ++row) windows_[row] = windows_[count - 1];
      if (count == 1) {
        cover<1, 8>(columns, count);
      } else {
        cover<rows, vectors>(columns, count);
      }
      left -= count;
    }
  }

  /// The input under an output pixel as one run of pairs: where it lies, or else gathered into `buffer`.
  const qi16* window_at(Index y, Index x, qi16* buffer) const {
    const SlidingWindow& window = layout_.shape.window;
    const Placement& placement = job_.placement;
    const Index channels = layout_.shape.channels;
    const Index top = y * window.stride.height - placement.top;
    const Index left = x * window.stride.width - placement.left;
    const Range tap_rows = taps_inside(top, window.taps.height, window.dilation.height, placement.input.height);
    const Range taps = taps_inside(left, window.taps.width, window.dilation.width, placement.input.width);
    const bool is_inside = tap_rows.size() * taps.size() == window.taps.area();
    if (is_inside && window.taps.area() == 1 && channels % 2 == 0) return job_.input.at(top, left);

    const auto zero = static_cast<qi16>(job_.filter.header().input_zero_point);
    for (Index at = is_inside ? 2 * words_ - 1 : 0; at < 2 * words_; ++at) buffer[at] = zero;
    const Index run = window.dilation.width * job_.input.pixel_stride == channels ? taps.size() : 1;
    for (Index row = tap_rows.begin; row < tap_rows.end; ++row) {
      for (Index tap = taps.begin; tap < taps.end; tap += run) {
        std::memcpy(buffer + (row * window.taps.width + tap) * channels,
                    job_.input.at(top + row * window.dilation.height, left + tap * window.dilation.width),
                    to_size(run * channels) * sizeof(qi16));
      }
    }
    return buffer;
  }

  /// What the weights' zero point adds to each of a pixel's sums.
  std::int64_t correction(const qi16* window) const {
    const std::int64_t zero = job_.filter.header().weight_zero_point;
    if (zero == 0) return 0;
    std::int64_t sum = 0;
    for (Index at = 0; at < layout_.segment_length; ++at) sum += level_of(window[at]);
    return -zero * sum;
  }

  /// With tiles of `Vectors`, and what they leave with narrower ones.
  template <Index Rows, Index Vectors>
  void cover(Range columns, Index count) const {
    for (; columns.size() > (Vectors - 1) * lanes; columns.begin += Vectors * lanes)
      multiply<Rows, Vectors>(columns, count);
    if constexpr (Vectors > 1) cover<Rows, Vectors / 2>(columns, count);
  }

  /// The first tile of `columns`, of whose rows `count` are stored.
  template <Index Rows, Index Vectors>
  [[gnu::noinline]] void multiply(Range columns, Index count) const {
    const Index panel_bytes = lanes * layout_.column_bytes;
    const Byte* weights = as<Byte>(job_.filter.weights()) + columns.begin * layout_.column_bytes;
    WideSums totals[Rows][Vectors];
    for (Index first = 0; first < words_; first += int16_terms) {
      Ints sums[Rows][Vectors];
#pragma GCC unroll 32
      for (Index i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = Ints(0);
      for (Index word = first, end = smaller(words_, first + int16_terms); word < end; ++word) {
        Ints pairs[Vectors];
#pragma GCC unroll 8
        for (Index vector = 0; vector < Vectors; ++vector)
          pairs[vector] = for_pairs(widen_pairs<true>(weights + vector * panel_bytes + word * 2 * lanes));
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row) {
          const Ints input = as_ints(repeat(windows_[row] + 2 * word));
#pragma GCC unroll 8
          for (Index vector = 0; vector < Vectors; ++vector)
            sums[row][vector] = add_pair_products(input, pairs[vector], sums[row][vector]);
        }
      }
#pragma GCC unroll 32
      for (Index i = 0; i < Rows * Vectors; ++i)
        totals[i / Vectors][i % Vectors].add(sums[i / Vectors][i % Vectors], first == 0);
    }
    for (Index row = 0; row < count; ++row) {
      for (Index vector = 0; vector < Vectors; ++vector) {
        if (corrections_[row] != 0) totals[row][vector].shift(corrections_[row]);
        totals[row][vector].store(finish_, columns.begin + vector * lanes, columns.end, outputs_[row]);
      }
    }
  }

  const Convolve<qi16>& job_;
  const FilterLayout& layout_;
  Int16Finish finish_;
  Index words_;
  const qi16* windows_[rows] = {};
  qi16* outputs_[rows] = {};
  std::int64_t corrections_[rows] = {};
};

struct Int16Kernel {
  static constexpr ProductKernel kernel = named({.types = int16_product,
                                                 .rows = Int16Product::rows,
                                                 .columns = Int16Product::vectors * lanes,
                                                 .format = {.kind = Int16Format::kind, .panel = lanes, .group = 2}},
                                                "", isa_name);

  static void run(const Convolve<qi16>& job) { Int16Product{job}.run(); }
};

class Int16Depthwise {
 public:
  explicit Int16Depthwise(const ConvolveDepthwise<qi16>& job)
      : job_(job), shape_(job.filter.layout->shape), finish_(job.filter) {}

  void run() {
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      for (Index x = 0; x < job_.placement.output.width; ++x) {
        tap_count_ = 0;
        scalar::for_each_tap(shape_.window, job_.placement, job_.input, y, x, [&](const qi16* pixel, Index tap) {
          taps_[tap_count_++] = {pixel, tap * lanes};
        });
        Index column = 0;
        for (; column + lanes <= shape_.columns; column += lanes) sum_channels(column, lanes, job_.output.at(y, x));
        if (column < shape_.columns) sum_channels(column, shape_.columns - column, job_.output.at(y, x));
      }
    }
  }

 private:
  struct Tap {
    const qi16* pixel;
    Index weights;  ///< Their offset in a panel.
  };

  /// The lanes past `count` are 0.
  [[gnu::always_inline]] static Ints widened(const qi16* from, Index count) {
    if (count == lanes) return widen_shorts(from);
    qi16 few[lanes] = {};
    copy_few<2 * lanes>(bytes_at(few), bytes_at(from), 2 * count);
    return widen_shorts(few);
  }

  [[gnu::always_inline]] void sum_channels(Index column, Index count, qi16* output) const {
    const Byte* weights = as<Byte>(job_.filter.weights()) + column * shape_.depth();
    const Ints zero(job_.filter.header().input_zero_point);
    const Ints weight_zero(job_.filter.header().weight_zero_point + 128);
    WideSums totals;
    for (Index first = 0; first == 0 || first < tap_count_; first += int16_terms) {
      Ints sums(0);
      for (Index index = first, end = smaller(tap_count_, first + int16_terms); index < end; ++index) {
        const Tap& tap = taps_[index];
        const Ints weight = (widen_some(weights + tap.weights, lanes) ^ Ints(128)) - weight_zero;
        sums += wrapping_product(widened(tap.pixel + column, count) - zero, weight);
      }
      totals.add(sums, first == 0);
    }
    totals.store(finish_, column, shape_.columns, output);
  }

  const ConvolveDepthwise<qi16>& job_;
  const FilterShape& shape_;
  Int16Finish finish_;
  Tap taps_[most_depthwise_taps];  ///< Those of one window that fall inside the input.
  Index tap_count_ = 0;
};

struct Int16DepthwiseKernel {
  static constexpr ProductKernel kernel = named({.types = int16_product,
                                                 .depthwise = true,
                                                 .columns = lanes,
                                                 .format = {.kind = Int16Format::kind, .panel = lanes}},
                                                "depthwise", isa_name);

  static void run(const ConvolveDepthwise<qi16>& job) { Int16Depthwise{job}.run(); }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

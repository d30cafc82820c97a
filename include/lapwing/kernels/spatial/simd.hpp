#pragma once
// Spatial kernels without weights: pooling and bilinear resizing, with lanes across channels.

#include <cstdint>

#include "lapwing/kernels/reduce/simd.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The taps of one window that lie inside the image.
template <Numeric T>
struct PoolWindow {
  const T* first;
  Index rows;
  Index columns;
  Index row_stride;
  Index pixel_stride;

  template <Index Vectors, std::invocable<ValuesOf<T>, ValuesOf<T>> Fold>
  [[gnu::always_inline]] void fold(ValuesOf<T> (&results)[Vectors], Index channel, Index count,
                                   const Fold& with) const {
    const T* row = first + channel;
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) results[vector] = load_values(row + vector * lanes, count);
    for (Index y = 0, x = 1; y < rows; ++y, x = 0) {
      for (; x < columns; ++x) {
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) {
          results[vector] =
              with(results[vector], load_values(row + y * row_stride + x * pixel_stride + vector * lanes, count));
        }
      }
    }
  }

  /// The sums of a large window of floats, from those of short pieces of its rows.
  template <Index Vectors>
  [[gnu::always_inline]] void add_in_blocks(Floats (&results)[Vectors], Index channel, Index count) const {
    LongSums totals[Vectors];
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; x += block_terms) {
        const PoolWindow piece{first + y * row_stride + x * pixel_stride, 1, smaller(block_terms, columns - x), 0,
                               pixel_stride};
        piece.fold(results, channel, count, [](Floats a, Floats b) { return a + b; });
#pragma GCC unroll 4
        for (Index vector = 0; vector < Vectors; ++vector) totals[vector].add(results[vector]);
      }
    }
#pragma GCC unroll 4
    for (Index vector = 0; vector < Vectors; ++vector) results[vector] = totals[vector].value();
  }
};

/// Ties away from zero.
[[gnu::always_inline]] inline Ints divide_rounding(Ints sums, std::int32_t divisor) {
  const Ints signs = sums >> 31;
  const Ints pushed = sums + ((Ints(divisor / 2) ^ signs) - signs);
  // While the sums are exact as floats, the float quotient is never rounded across a whole number.
  if (divisor < 1 << 15) return truncated(quotient(to_floats(pushed), Floats(static_cast<float>(divisor))));
  std::int32_t values[lanes];
  store_all(values, pushed);
  for (std::int32_t& value : values) value /= divisor;
  return load_all<Ints>(values);
}

/// `InBlocks` is for averages of many floats.
template <Numeric T, bool InBlocks = false>
class Pooler {
 public:
  explicit Pooler(const Pool<T>& job) : job_(job) {}

  void run() const {
    const SlidingWindow& window = job_.window;
    const Placement& placement = job_.placement;
    const Index channels = job_.channels;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Range rows = rows_under(window, placement, {y, y + 1});
      for (Index x = 0; x < placement.output.width; ++x) {
        const Index left = x * window.stride.width - placement.left;
        const Range columns = intersection({left, left + window.taps.width}, {0, placement.input.width});
        const PoolWindow<T> taps{job_.input.at(rows.begin, columns.begin), rows.size(), columns.size(),
                                 job_.input.row_stride, job_.input.pixel_stride};
        T* output = job_.output.at(y, x);
        Index channel = 0;
        for (; channel + 4 * lanes <= channels; channel += 4 * lanes) pool<4>(taps, output, channel, lanes);
        for (; channel < channels; channel += lanes)
          pool<1>(taps, output, stepped_back(channel, channels), smaller(lanes, channels));
      }
    }
  }

 private:
  using Values = ValuesOf<T>;

  template <Index Vectors>
  [[gnu::always_inline]] void pool(const PoolWindow<T>& taps, T* output, Index channel, Index count) const {
    Values results[Vectors];
    if (!InBlocks && job_.pooling == Pooling::maximum) {
      taps.fold(results, channel, count, [](Values a, Values b) { return (xsimd::max)(a, b); });
    } else {
      if constexpr (InBlocks) {
        taps.add_in_blocks(results, channel, count);
      } else {
        taps.fold(results, channel, count, [](Values a, Values b) { return a + b; });
      }
#pragma GCC unroll 4
      for (Values& sum : results) {
        if constexpr (Quantized<T>) {
          sum = divide_rounding(sum, static_cast<std::int32_t>(taps.rows * taps.columns));
        } else {
          sum = quotient(sum, Floats(static_cast<float>(taps.rows * taps.columns)));
        }
      }
    }
    const Clamp clamp = job_.clamp;
    if constexpr (Quantized<T>) {
      const Narrowing narrow =
          narrowing_to({0, static_cast<std::int32_t>(clamp.low), static_cast<std::int32_t>(clamp.high)}, flip_of<T>);
      store_bytes(bytes_at(output + channel),
                  narrow(results[0], results[1 % Vectors], results[2 % Vectors], results[3 % Vectors]),
                  Vectors * count);
    } else {
#pragma GCC unroll 4
      for (Index vector = 0; vector < Vectors; ++vector) {
        store_some(output + channel + vector * lanes,
                   at_most(at_least(results[vector], Floats(clamp.low)), Floats(clamp.high)), count);
      }
    }
  }

  const Pool<T> job_;
};

template <Numeric T>
void pool(const Pool<T>& job) {
  if constexpr (!Quantized<T>) {
    if (job.pooling == Pooling::average && job.window.taps.area() > 8 * block_terms) return Pooler<T, true>{job}.run();
  }
  Pooler<T>{job}.run();
}

inline void interpolate(const Interpolate<float> job) {
  const float down = job.lower_weight;
  for (Index x = 0; x < job.width; ++x) {
    const Blend blend = job.columns[x];
    const Index left = blend.first * job.input_stride;
    const Index right = blend.second * job.input_stride;
    const Floats weights[] = {Floats((1 - down) * (1 - blend.weight)), Floats(down * (1 - blend.weight)),
                              Floats((1 - down) * blend.weight), Floats(down * blend.weight)};
    for_each_step<lanes>(
        job.channels, [&](Index at, Index count) __attribute__((always_inline)) {
          Floats sum = load_some(job.upper + left + at, count) * weights[0];
          sum = multiply_add(load_some(job.lower + left + at, count), weights[1], sum);
          sum = multiply_add(load_some(job.upper + right + at, count), weights[2], sum);
          store_some(job.output + x * job.output_stride + at,
                     multiply_add(load_some(job.lower + right + at, count), weights[3], sum), count);
        });
  }
}

/// The four neighbours of a sample, already weighted by their row. When enlarging, many samples share them.
template <Quantized T>
class Neighbours {
 public:
  [[gnu::always_inline]] void fetch(const Interpolate<T>& job, Blend blend, Index channel, Index count) {
    if (blend.first == first_ && blend.second == second_) return;
    first_ = blend.first;
    second_ = blend.second;
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      const Ints levels = load_values(
          (i % 2 == 0 ? job.upper : job.lower) + (i < 2 ? first_ : second_) * job.input_stride + channel, count);
      corners_[i] = to_floats(levels) * Floats(i % 2 == 0 ? 1 - job.lower_weight : job.lower_weight);
    }
  }

  /// As the scalar kernel defines it.
  [[gnu::always_inline]] Ints blend(float weight) const {
    const Floats right(weight);
    const Floats left = Floats(1.0F) - right;
    if constexpr (std::same_as<T, qi8>) {
      // Levels times 1024ths are exact in floats, but the products of two weights are not.
      const auto in_1024ths = [](Floats value) { return truncated(value * Floats(1024.0F)); };
      const Ints sum = in_1024ths(corners_[0] + corners_[1]) * in_1024ths(left) +
                       in_1024ths(corners_[2] + corners_[3]) * in_1024ths(right);
      return (sum + (sum >> 31) + Ints(1 << 19)) >> 20;
    } else {
      return truncated(unfused(corners_[0] * left) + unfused(corners_[1] * left) + unfused(corners_[2] * right) +
                       unfused(corners_[3] * right) + Floats(0.5F));
    }
  }

 private:
  std::int32_t first_ = -1;
  std::int32_t second_ = -1;
  Floats corners_[4] = {};
};

template <Quantized T>
void interpolate(const Interpolate<T> job) {
  const Narrowing narrow = narrowing_to({0, lowest_level<T>, highest_level<T>}, flip_of<T>);
  const Index count = smaller(lanes, job.channels);
  for (Index index = 0; index < job.channels; index += lanes) {
    const Index channel = stepped_back(index, job.channels);
    Neighbours<T> neighbours;
    for (Index x = 0; x < job.width; x += 4) {
      Ints samples[4];
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        const Blend blend = job.columns[smaller(x + i, job.width - 1)];
        neighbours.fetch(job, blend, channel, count);
        samples[i] = neighbours.blend(blend.weight);
      }
      Byte bytes[vector_bytes];
      store_all(bytes, narrow(samples[0], samples[1], samples[2], samples[3]));
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) {
        Byte* output = bytes_at(job.output + smaller(x + i, job.width - 1) * job.output_stride + channel);
        count == lanes ? (void)std::memcpy(output, bytes + i * lanes, lanes)
                       : copy_few<lanes>(output, bytes + i * lanes, count);
      }
    }
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

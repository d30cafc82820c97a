#pragma once
// One step of a small typed layer, whose sizes are constants. A job would cost such a step more than its arithmetic.
//
// A matrix is [depth][column], with its columns padded to whole vectors. ops/stream_weights.hpp packs it.

#include <cstddef>

#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

class Streams {
 public:
  /// `weights` has the bias, the input's rows and the hidden state's, each [gate][unit] in the order of `LstmGates{}`.
  template <Index Inputs, Index Units>
  static void lstm(const float* weights, Clamp cell_clip, const float* x, float* hidden, float* cells) {
    constexpr Index gate = vectors_for(Units);
    Floats sums[4 * gate];
    weights = add_products<Inputs>(sums, x, load(sums, weights));
    add_products<Units>(sums, hidden, weights);
#pragma GCC unroll 4
    for (Index part = 0; part < gate; ++part) {
      const Floats fresh = logistic(sums[part]) * tanh(sums[2 * gate + part]);
      const Floats kept = load_some(cells + part * lanes, Units - part * lanes);
      sums[part] = limited(multiply_add(logistic(sums[gate + part]), kept, fresh), cell_clip);
      store_some(cells + part * lanes, sums[part], Units - part * lanes);
    }
#pragma GCC unroll 4
    for (Index part = 0; part < gate; ++part)
      store_some(hidden + part * lanes, logistic(sums[3 * gate + part]) * tanh(sums[part]), Units - part * lanes);
  }

  /// `weights` has the input's bias and rows, and then the hidden state's, each in the order of `GruGates{}`.
  template <Index Inputs, Index Units>
  static void gru(const float* weights, const float* x, float* hidden) {
    constexpr Index gate = vectors_for(Units);
    Floats given[3 * gate];
    Floats recalled[3 * gate];
    weights = add_products<Inputs>(given, x, load(given, weights));
    add_products<Units>(recalled, hidden, load(recalled, weights));
#pragma GCC unroll 4
    for (Index part = 0; part < gate; ++part) {
      const Floats update = logistic(given[part] + recalled[part]);
      const Floats reset = logistic(given[gate + part] + recalled[gate + part]);
      const Floats candidate = tanh(multiply_add(reset, recalled[2 * gate + part], given[2 * gate + part]));
      const Floats change = load_some(hidden + part * lanes, Units - part * lanes) - candidate;
      store_some(hidden + part * lanes, multiply_add(update, change, candidate), Units - part * lanes);
    }
  }

  /// `weights` has the bias, and then the rows of each tap. The taps' inputs lie `tap_step` apart.
  template <Index Taps, Index Inputs, Index Outputs>
  static void filter(const float* weights, Clamp clamp, const float* x, Index tap_step, float* y) {
    constexpr Index vectors = vectors_for(Outputs);
    Floats sums[vectors];
    weights = load(sums, weights);
#pragma GCC unroll 4
    for (Index tap = 0; tap < Taps; ++tap) {
      // Each tap starts anew, so that the older ones need not wait for the newest input.
      Floats own[vectors];
#pragma GCC unroll 16
      for (Floats& sum : own) sum = Floats(0.0F);
      weights = add_products<Inputs>(own, x + tap * tap_step, weights);
#pragma GCC unroll 16
      for (Index part = 0; part < vectors; ++part) sums[part] += own[part];
    }
#pragma GCC unroll 16
    for (Index part = 0; part < vectors; ++part)
      store_some(y + part * lanes, limited(sums[part], clamp), Outputs - part * lanes);
  }

  /// One vector times a filter of one panel in `DotFormat`. It adds in the order of that format's kernels.
  template <Index Inputs, Index Outputs>
  static void dots(const float* biases, const float* weights, Clamp clamp, const float* x, float* y) {
    Floats sums[Outputs];
#pragma GCC unroll 4
    for (Floats& sum : sums) sum = Floats(0.0F);
#pragma GCC unroll 8
    for (Index at = 0; at < Inputs; at += lanes) {
      const Floats part = load_some(x + at, Inputs - at);
#pragma GCC unroll 4
      for (Index column = 0; column < Outputs; ++column, weights += lanes)
        sums[column] = multiply_add(part, load_all(weights), sums[column]);
    }
    const Floats all = load_all(biases) + sum_four(sums[0], sums[1 % Outputs], sums[2 % Outputs], sums[3 % Outputs]);
    const Floats results = limited(all, clamp);
    __builtin_memcpy(y, &results.data, Outputs * sizeof(float));
  }

 private:
  static constexpr Index vectors_for(Index count) { return (count + lanes - 1) / lanes; }

  [[gnu::always_inline]] static Floats limited(Floats value, Clamp clamp) {
    return at_most(at_least(value, Floats(clamp.low)), Floats(clamp.high));
  }

  // These two return what follows the rows that they have read.

  template <std::size_t Vectors>
  [[gnu::always_inline]] static const float* load(Floats (&sums)[Vectors], const float* row) {
#pragma GCC unroll 16
    for (std::size_t part = 0; part < Vectors; ++part) sums[part] = load_all(row + part * lanes);
    return row + Vectors * lanes;
  }

  template <Index Depth, std::size_t Vectors>
  [[gnu::always_inline]] static const float* add_products(Floats (&sums)[Vectors], const float* x, const float* rows) {
    constexpr Index width = Vectors * lanes;
    constexpr std::size_t passes = (Vectors + 11) / 12;
    constexpr std::size_t held = (Vectors + passes - 1) / passes;
    // Too few sums would each wait for their last addition, so alternate depths then go to a second set.
    constexpr Index sets = held <= 4 && Depth >= 8 ? 2 : 1;
#pragma GCC unroll 4
    for (std::size_t first = 0; first < Vectors; first += held) {
      Floats own[sets][held];
#pragma GCC unroll 12
      for (std::size_t part = 0; part < held; ++part) {
        own[sets - 1][part] = Floats(0.0F);
        own[0][part] = sums[first + part < Vectors ? first + part : first];
      }
#pragma GCC unroll 16
      for (Index depth = 0; depth < Depth; ++depth) {
        const Floats element(x[depth]);
#pragma GCC unroll 12
        for (std::size_t part = 0; part < held; ++part) {
          if (first + part >= Vectors) continue;
          Floats& sum = own[depth % sets][part];
          sum = multiply_add(element, load_all(rows + depth * width + (first + part) * lanes), sum);
        }
      }
#pragma GCC unroll 12
      for (std::size_t part = 0; part < held; ++part) {
        if (first + part < Vectors) sums[first + part] = sets == 1 ? own[0][part] : own[0][part] + own[sets - 1][part];
      }
    }
    return rows + Depth * width;
  }

  /// Within 4e-7. A step waits for two of these in a row, and this ratio of polynomials has a third of the latency of
  /// an exponential. It has the least relative error up to 9, where tanh rounds to 1.
  [[gnu::always_inline]] static Floats tanh(Floats x) {
    x = limited(x, {-9, 9});
    const Floats square = x * x;
    const Floats fourth = square * square;
    const auto polynomial = [&](float a, float b, float c, float d) __attribute__((always_inline)) {
      const Floats upper = multiply_add(fourth, Floats(d), multiply_add(square, Floats(c), Floats(b)));
      return multiply_add(fourth, upper, multiply_add(square, Floats(a), Floats(1.0F)));
    };
    return limited(quotient(x * polynomial(0.133839667F, 3.49898078e-3F, 2.06610093e-5F, 1.34194664e-8F),
                            polynomial(0.467172891F, 2.58901492e-2F, 3.29101342e-4F, 7.80458492e-7F)),
                   {-1, 1});
  }

  [[gnu::always_inline]] static Floats logistic(Floats x) {
    return multiply_add(tanh(x * Floats(0.5F)), Floats(0.5F), Floats(0.5F));
  }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

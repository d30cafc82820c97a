#pragma once
// The jobs of real_jobs.hpp on vectors.

#include "lapwing/kernels/elementwise/simd.hpp"
#include "lapwing/kernels/simd/long_sum.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// From the least subnormal to infinity.
[[gnu::always_inline]] inline Floats exp_of(Floats x) {
  // Products that underflow are slow, so a result that is surely zero is not worked out.
  const auto vanishes = x < Floats(-104.0F);
  const Exponential parts{xsimd::select(vanishes, Floats(0.0F), at_most(x, Floats(89.0F)))};
  // The power is applied in two halves, since no normal float holds those at the ends of the range.
  const Ints exponents = (as_ints(parts.biased_power) & Ints(0x7FFFFF)) - Ints(0x400000 - 127);
  const Ints half = exponents >> 1;
  return xsimd::select(vanishes, Floats(0.0F),
                       parts.fraction * as_floats(half << 23) * as_floats((exponents - half) << 23));
}

[[gnu::always_inline]] inline Floats elu_of(Floats x) {
  // Near zero exp(x) - 1 cancels, and the series is short.
  Floats series(1.0F / 120);
#pragma GCC unroll 4
  for (const float coefficient : {1.0F / 24, 1.0F / 6, 0.5F, 1.0F})
    series = multiply_add(series, x, Floats(coefficient));
  return xsimd::select(x < Floats(-0.125F), exp_of_negative(x | Floats(-0.0F)) - Floats(1.0F),
                       xsimd::select(x < Floats(0.0F), x * series, x));
}

/// 1 - erf(|x|), within 2e-7: formula 7.1.26 of Abramowitz and Stegun.
[[gnu::always_inline]] inline Floats error_tail(Floats x) {
  const Floats t = quotient(Floats(1.0F), multiply_add((xsimd::abs)(x), Floats(0.3275911F), Floats(1.0F)));
  Floats series(1.061405429F);
#pragma GCC unroll 4
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    series = multiply_add(series, t, Floats(coefficient));
  return series * t * exp_of_negative(-(x * x));
}

[[gnu::always_inline]] inline Floats erf_of(Floats x) {
  // Near zero the difference cancels, and the series is short.
  Floats series(-0.0268661706F);
#pragma GCC unroll 4
  for (const float coefficient : {0.112837917F, -0.376126389F, 1.12837917F})
    series = multiply_add(series, x * x, Floats(coefficient));
  return xsimd::select((xsimd::abs)(x) < Floats(0.25F), x * series,
                       (Floats(1.0F) - error_tail(x)) | (x & Floats(-0.0F)));
}

[[gnu::always_inline]] inline Floats gelu_of(Floats x) {
  const Floats tail = Floats(0.5F) * error_tail(x * Floats(0.707106781F));
  return x * xsimd::select(x < Floats(0.0F), tail, Floats(1.0F) - tail);
}

/// With x = m * 2^k and m within a factor of sqrt(2) from 1, log(m) is a short series in (m - 1) / (m + 1). Without
/// optimisation, GCC cannot compile the logarithm of xsimd 8 for AVX-512.
[[gnu::always_inline]] inline Floats log_of(Floats x) {
  const Floats zero(0.0F);
  const Floats one(1.0F);
  const auto is_subnormal = x < Floats(0x1p-126F);
  const Ints bits = as_ints(xsimd::select(is_subnormal, x * Floats(0x1p23F), x)) & Ints(0x7FFFFFFF);
  const Ints root_of_half = as_ints(Floats(0.707106781F));
  const Ints shifted = bits - root_of_half;
  const Floats k = to_floats(shifted >> 23) - xsimd::select(is_subnormal, Floats(23.0F), zero);
  const Floats m = as_floats((shifted & Ints(0x7FFFFF)) + root_of_half);
  const Floats ratio = quotient(m - one, m + one);
  Floats series(2.0F / 9);
#pragma GCC unroll 4
  for (const float coefficient : {2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F})
    series = multiply_add(series, ratio * ratio, Floats(coefficient));
  const Floats infinity(__builtin_inff());
  const Floats of_positive = xsimd::select(x == infinity, x, multiply_add(k, Floats(0.693147181F), ratio * series));
  return xsimd::select(x > zero, of_positive, xsimd::select(x == zero, -infinity, Floats(__builtin_nanf(""))));
}

/// The sine of `x + quarters * pi / 2`, for 0 or 1 `quarters`.
[[gnu::always_inline]] inline Floats sine_of(Floats x, float quarters) {
  // Adding this rounds to a whole number, and leaves it in the low bits.
  const Floats rounder(0x1.8p23F);
  const Floats rounded = unfused(multiply_add(x, Floats(0.318309886F), Floats(quarters / 2)) + rounder);
  const Floats half_turns = rounded - rounder - Floats(quarters / 2);
  // Pi in four parts, of which the first three are short enough for exact products.
  Floats rest = x;
#pragma GCC unroll 4
  for (const float part : {0x1.92p1F, 0x1.fbp-11F, 0x1.51p-21F, 0x1.0b4612p-33F})
    rest = multiply_add(half_turns, Floats(-part), rest);
  Floats series(1.0F / 6227020800.0F);
#pragma GCC unroll 6
  for (const float coefficient : {-1.0F / 39916800, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F})
    series = multiply_add(series, rest * rest, Floats(coefficient));
  const Floats sine = (rest * series) ^ as_floats(as_ints(rounded) << 31);

  constexpr float farthest = 0x1p14F;
  if (!xsimd::any((xsimd::abs)(x) > Floats(farthest))) return sine;
  float angles[lanes];
  float sines[lanes];
  store_all(angles, x);
  store_all(sines, sine);
  for (Index lane = 0; lane < lanes; ++lane) {
    if (__builtin_fabsf(angles[lane]) > farthest)
      sines[lane] = quarters == 0 ? __builtin_sinf(angles[lane]) : __builtin_cosf(angles[lane]);
  }
  return load_all(sines);
}

/// Flattened, so that no function of xsimd is left for two instruction sets to share.
[[gnu::flatten]] inline void map_reals(const MapReals& job) {
  const auto map = [&](const auto& function) { transform(job.runs, Clamp{}, function); };
  const Floats one(1.0F);
  switch (job.function) {
    case Function::absolute: return map([](Floats x) { return (xsimd::abs)(x); });
    case Function::sqrt: return map([](Floats x) { return square_root(x); });
    case Function::rsqrt: return map([&](Floats x) { return quotient(one, square_root(x)); });
    case Function::exp: return map([](Floats x) { return exp_of(x); });
    case Function::log: return map([](Floats x) { return log_of(x); });
    case Function::sin:
    case Function::cos:
      return map([quarters = job.function == Function::cos ? 1.0F : 0.0F](Floats x) { return sine_of(x, quarters); });
    case Function::erf: return map([](Floats x) { return erf_of(x); });
    case Function::gelu: return map([](Floats x) { return gelu_of(x); });
    case Function::gelu_tanh:
      return map([](Floats x) {
        return x * logistic_of(x * multiply_add(x * x, Floats(0.0713548163F), Floats(1.59576912F)));
      });
    case Function::swish: return map([](Floats x) { return x * logistic_of(x); });
    case Function::elu: return map([](Floats x) { return elu_of(x); });
    default: return;
  }
}

inline void standardize(const Standardize job) {
  const auto& runs = job.runs;
  const auto length = static_cast<float>(runs.length);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    const auto average = [&](const float* values, const auto& term) __attribute__((always_inline)) {
      const auto sum_of = [&](Index first, Index some) __attribute__((always_inline)) {
        const float* block = values + first;
        Floats sums[2] = {Floats(0.0F), Floats(0.0F)};
        for_each_step<2 * lanes>(
            some, [&](Index at, Index count) __attribute__((always_inline)) {
              sums[0] += term(load_some(block + at, count));
              if (count > lanes) sums[1] += term(load_some(block + at + lanes, count - lanes));
            });
        return sums[0] + sums[1];
      };
      return sum_lanes(sum_in_blocks<2 * block_terms * lanes>(runs.length, sum_of)) / length;
    };
    const Floats mean(job.centres ? average(input, [](Floats x) { return x; }) : 0.0F);
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at, load_some(input + at, count) - mean, count);
        });
    const Floats square(average(output, [](Floats x) { return x * x; }) + job.epsilon);
    const Floats factor = quotient(Floats(1.0F), square_root(square));
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          Floats value = load_some(output + at, count) * factor;
          if (job.scales != nullptr) value *= load_some(job.scales + at, count);
          if (job.shifts != nullptr) value += load_some(job.shifts + at, count);
          store_some(output + at, value, count);
        });
  }
}

inline void find_range(const FindRange job) {
  Floats low(job.range->low);
  Floats high(job.range->high);
  const auto take = [&](Floats values) __attribute__((always_inline)) {
    low = at_most(values, low);
    high = at_least(values, high);
  };
  if (job.length < lanes) {
    for (Index at = 0; at < job.length; ++at) take(repeat(job.input + at));
  } else {
    for (Index at = 0; at < job.length; at += lanes) take(load_all(job.input + stepped_back(at, job.length)));
  }
  *job.range = {first_lane(fold_four(low, low, low, low, [](Floats a, Floats b) { return at_most(a, b); })),
                first_lane(fold_four(high, high, high, high, [](Floats a, Floats b) { return at_least(a, b); }))};
}

/// Four rows at a time. Past the last row it repeats that one.
inline void multiply_rows(const MultiplyVector job, Index stride) {
  for (Index first = 0; first < job.outputs; first += 4) {
    const Index count = smaller<Index>(4, job.outputs - first);
    const float* rows[4];
    Floats sums[4];
#pragma GCC unroll 4
    for (Index row = 0; row < 4; ++row) {
      rows[row] = job.matrix + (first + smaller(row, count - 1)) * stride;
      sums[row] = Floats(0.0F);
    }
    for_each_step<lanes>(
        job.depth, [&](Index at, Index length) __attribute__((always_inline)) {
          const Floats values = load_some(job.vector + at, length);
#pragma GCC unroll 4
          for (Index row = 0; row < 4; ++row)
            sums[row] = multiply_add(values, load_some(rows[row] + at, length), sums[row]);
        });
    store_some(job.output + first, sum_four(sums[0], sums[1], sums[2], sums[3]) * Floats(job.factor), count);
  }
}

inline void multiply_columns(const MultiplyVector job, Index stride) {
  const auto strip = [&]<Index Vectors>(Index first, Index length) __attribute__((always_inline)) {
    Floats sums[Vectors];
#pragma GCC unroll 8
    for (Index vector = 0; vector < Vectors; ++vector) sums[vector] = Floats(0.0F);
    for (Index i = 0; i < job.depth; ++i) {
      const float* row = job.matrix + i * stride + first;
#pragma GCC unroll 8
      for (Index vector = 0; vector < Vectors; ++vector)
        sums[vector] = multiply_add(repeat(job.vector + i), load_some(row + vector * lanes, length), sums[vector]);
    }
#pragma GCC unroll 8
    for (Index vector = 0; vector < Vectors; ++vector)
      store_some(job.output + first + vector * lanes, sums[vector] * Floats(job.factor), length);
  };
  Index first = 0;
  for (; first + 8 * lanes <= job.outputs; first += 8 * lanes) strip.operator()<8>(first, lanes);
  for (; first < job.outputs; first += lanes) strip.operator()<1>(first, job.outputs - first);
}

/// `stride` is from one row of the matrix to the next.
inline void multiply_vector(const MultiplyVector& job, Index stride) {
  if (job.by_rows) return multiply_rows(job, stride);
  multiply_columns(job, stride);
}

inline void multiply_vector(const MultiplyVector& job) {
  const Index stride = job.by_rows ? job.depth : job.outputs;
  if (job.depth <= longest_whole_product) return multiply_vector(job, stride);
  constexpr Index vectors = 8;
  for (Index output = 0; output < job.outputs; output += vectors * lanes) {
    const Index count = smaller(vectors * lanes, job.outputs - output);
    float sums[vectors * lanes] = {};
    LongSums totals[vectors];
    for (Index first = 0; first < job.depth; first += piece_terms) {
      const float* matrix = job.matrix + (job.by_rows ? output * stride + first : first * stride + output);
      multiply_vector(
          {job.vector + first, matrix, smaller(piece_terms, job.depth - first), count, job.by_rows, 1, sums}, stride);
      for (Index at = 0; at < count; at += lanes) totals[at / lanes].add(load_all(sums + at));
    }
    for (Index at = 0; at < count; at += lanes)
      store_some(job.output + output + at, totals[at / lanes].value() * Floats(job.factor), count - at);
  }
}

inline void scale_sums(const ScaleSums job) {
  for_each_step<lanes>(
      job.length, [&](Index at, Index count) __attribute__((always_inline)) {
        const auto words = [&](const void* from) __attribute__((always_inline)) {
          return load_some(static_cast<const float*>(from) + at, count);
        };
        const Ints sums =
            as_ints(words(job.sums)) - wrapping_product(Ints(job.zero_point), as_ints(words(job.weight_sums)));
        // A model rounds this product too, and the next quantisation would magnify the difference.
        const Floats reals =
            unfused(to_floats(sums) * (Floats(job.scale) * words(job.weight_scales))) + words(job.bias);
        store_some(job.output + at, at_most(at_least(reals, Floats(job.clamp.low)), Floats(job.clamp.high)), count);
      });
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

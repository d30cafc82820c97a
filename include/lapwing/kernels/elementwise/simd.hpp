#pragma once
// Kernels that compute each element from the elements at the same place. Output and input may be the same memory.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Calls `visit(at, count)` for each `Step` elements of a run. All but the last have a constant count.
template <Index Step, std::invocable<Index, Index> Visit>
[[gnu::always_inline]] inline void for_each_step(Index length, const Visit& visit) {
  Index at = 0;
  for (; at + Step <= length; at += Step) visit(at, Step);
  if (at < length) visit(at, length - at);
}

/// Writes a run of bytes from `levels(at, count)`, which gives one vector of distances from the zero point.
template <std::invocable<Index, Index> Levels>
[[gnu::always_inline]] inline void write_bytes(Byte* output, Index length, const Narrowing& narrow,
                                               const Levels& levels) {
  Index at = 0;
  for (; at + vector_bytes <= length; at += vector_bytes) {
    Ints parts[4];
#pragma GCC unroll 4
    for (Index part = 0; part < 4; ++part) parts[part] = levels(at + part * lanes, lanes);
    store_all(output + at, narrow(parts[0], parts[1], parts[2], parts[3]));
  }
  for (; at < length; at += lanes) {
    const Ints part = levels(at, length - at);
    store_bytes(output + at, narrow(part, part, part, part), smaller(lanes, length - at));
  }
}

template <std::invocable<Floats> Function>
void transform(const Runs<float, float> runs, Clamp clamp, const Function& function) {
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    float* output = runs.output + run * runs.output_stride;
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at,
                     at_most(at_least(function(load_some(input + at, count)), Floats(clamp.low)), Floats(clamp.high)),
                     count);
        });
  }
}

/// exp(x) as `fraction * 2^power`, within 3 units in the last place.
struct Exponential {
  /// Adding this rounds to a whole number, and leaves it in the low bits with the bias of an exponent.
  static constexpr float rounder = 0x1.8p23F + 127;

  [[gnu::always_inline]] explicit Exponential(Floats x)
      : biased_power(unfused(multiply_add(x, Floats(1.44269504F), Floats(rounder)))) {
    const Floats power = biased_power - Floats(rounder);
    // ln 2 in two parts, the first short enough for an exact product.
    const Floats rest = multiply_add(power, Floats(2.12194440e-4F), multiply_add(power, Floats(-0.693359375F), x));
    // The polynomial with the least relative error for |rest| <= ln(2) / 2.
#pragma GCC unroll 8
    for (const float coefficient : {0.041897976F, 0.166676366F, 0.499991492F, 0.999999707F, 1.0F})
      fraction = multiply_add(fraction, rest, Floats(coefficient));
  }

  Floats biased_power;
  Floats fraction = Floats(0.00829030623F);
};

/// For x <= 0. It gives 0 below the normal floats.
[[gnu::always_inline]] inline Floats exp_of_negative(Floats x) {
  const Exponential parts{x};
  return xsimd::select(x < Floats(-87.33654F), Floats(0.0F),
                       parts.fraction * as_floats(as_ints(parts.biased_power) << 23));
}

[[gnu::always_inline]] inline Floats logistic_of(Floats x) {
  const Floats decay = exp_of_negative(x | Floats(-0.0F));
  return quotient(xsimd::select(x < Floats(0.0F), decay, Floats(1.0F)), Floats(1.0F) + decay);
}

[[gnu::always_inline]] inline Floats tanh_of(Floats x) {
  const Floats size = (xsimd::abs)(x);
  const Floats decay = exp_of_negative(Floats(-2.0F) * size);
  const Floats outer = quotient(Floats(1.0F) - decay, Floats(1.0F) + decay) | (x & Floats(-0.0F));
  // Near zero that difference cancels, and the series is short.
  Floats series(62.0F / 2835);
#pragma GCC unroll 4
  for (const float coefficient : {-17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F})
    series = multiply_add(series, x * x, Floats(coefficient));
  return xsimd::select(size < Floats(0.25F), x * series, outer);
}

inline void activate(const ApplyActivation& job) {
  const Clamp clamp = job.activation.clamp;
  const Floats slope(job.activation.slope);
  switch (job.activation.function) {
    case Function::leaky_relu:
      return transform(job.runs, clamp, [&](Floats x) { return xsimd::select(x < Floats(0.0F), x * slope, x); });
    case Function::logistic:
      return transform(
          job.runs, clamp, [](Floats x) __attribute__((always_inline)) { return logistic_of(x); });
    case Function::tanh:
      return transform(
          job.runs, clamp, [](Floats x) __attribute__((always_inline)) { return tanh_of(x); });
    case Function::hard_swish:
      return transform(job.runs, clamp, [](Floats x) {
        return x * (at_most(at_least(x + Floats(3.0F), Floats(0.0F)), Floats(6.0F)) * Floats(1.0F / 6));
      });
    default: return transform(job.runs, clamp, [](Floats x) { return x; });
  }
}

inline void look_up(const Lookup job) {
  const auto& runs = job.runs;
  const ByteLookup table{job.table};
  const Ints flips(static_cast<std::int32_t>(static_cast<std::uint32_t>(job.flipped_bits) * 0x01010101U));
  for (Index run = 0; run < runs.count; ++run) {
    const Byte* input = runs.input + run * runs.input_stride;
    Byte* output = runs.output + run * runs.output_stride;
    Index at = 0;
    if (job.flipped_bits >= 0) {
      for (; at + vector_bytes <= runs.length; at += vector_bytes)
        store_all(output + at, load_all<Ints>(input + at) ^ flips);
    } else if constexpr (ByteLookup::is_vectorised) {
      for (; at + vector_bytes <= runs.length; at += vector_bytes)
        store_all(output + at, table(load_all<Ints>(input + at)));
    }
#pragma GCC unroll 4
    for (; at < runs.length; ++at) output[at] = job.table[input[at]];
  }
}

/// NaN gives the lower limit.
[[gnu::always_inline]] inline Floats within_rounding_limit(Floats x) {
  const Floats limit(rounding_limit);
  return xsimd::select(x > -limit, at_most(x, limit), -limit);
}

template <Quantized T>
void quantize_reals(const QuantizeReals<T> job) {
  const auto& runs = job.runs;
  const Narrowing narrow = narrowing_to({job.quantization.zero_point, lowest_level<T>, highest_level<T>}, flip_of<T>);
  for (Index run = 0; run < runs.count; ++run) {
    const float* input = runs.input + run * runs.input_stride;
    write_bytes(
        bytes_at(runs.output + run * runs.output_stride), runs.length,
        narrow, [&](Index at, Index count) __attribute__((always_inline)) {
          const Floats bounded =
              within_rounding_limit(quotient(load_some(input + at, count), Floats(job.quantization.scale)));
          if (job.ties_to_even) return to_nearest(bounded);
          // The float just below one half: adding a half itself would carry that very float up to 1.
          return truncated(bounded + (Floats(0x1.fffffep-2F) | (bounded & Floats(-0.0F))));
        });
  }
}

template <Quantized T>
void dequantize_levels(const DequantizeLevels<T> job) {
  const auto& runs = job.runs;
  const Centring centre{job.quantization.zero_point, flip_of<T>};
  for (Index run = 0; run < runs.count; ++run) {
    const Byte* input = bytes_at(runs.input + run * runs.input_stride);
    float* output = runs.output + run * runs.output_stride;
    for_each_step<lanes>(
        runs.length, [&](Index at, Index count) __attribute__((always_inline)) {
          store_some(output + at, centre(widen_some(input + at, count)) * Floats(job.quantization.scale), count);
        });
  }
}

template <std::invocable<Floats, Floats> Function>
void combine_floats(const Combine<float> job, const Function& function) {
  for (Index run = 0; run < job.count; ++run) {
    const float* a = job.a.data + run * job.a.stride;
    const float* b = job.b.data + run * job.b.stride;
    float* output = job.output + run * job.output_stride;
    for_each_step<lanes>(
        job.length, [&](Index at, Index count) __attribute__((always_inline)) {
          const Floats result = function(job.a.step == 0 ? repeat(a) : load_some(a + at, count),
                                         job.b.step == 0 ? repeat(b) : load_some(b + at, count));
          store_some(output + at, at_most(at_least(result, Floats(job.clamp.low)), Floats(job.clamp.high)), count);
        });
  }
}

inline void combine_floats(const Combine<float>& job) {
  switch (job.arithmetic) {
    case Arithmetic::add: return combine_floats(job, [](Floats a, Floats b) { return a + b; });
    case Arithmetic::subtract: return combine_floats(job, [](Floats a, Floats b) { return a - b; });
    case Arithmetic::multiply: return combine_floats(job, [](Floats a, Floats b) { return a * b; });
    case Arithmetic::prelu:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(a < Floats(0.0F), a * b, a); });
    case Arithmetic::divide: return combine_floats(job, [](Floats a, Floats b) { return quotient(a, b); });
    // NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
    case Arithmetic::minimum:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(b == b, at_most(a, b), b); });
    case Arithmetic::maximum:
      return combine_floats(job, [](Floats a, Floats b) { return xsimd::select(b == b, at_least(a, b), b); });
    // NOLINTEND(misc-redundant-expression)
    case Arithmetic::squared_difference:
      return combine_floats(job, [](Floats a, Floats b) { return (a - b) * (a - b); });
    default: return;
  }
}

/// `function` maps the operands' distances from their zero points to the result's.
template <std::invocable<Ints, Ints> Function>
void combine_bytes(const Combine<qu8> job, std::int32_t flip, const Function function) {
  const Narrowing narrow = narrowing_to(job.scales->output, flip);
  const Ints zeros[] = {Ints(job.scales->zero_points[0] + flip), Ints(job.scales->zero_points[1] + flip)};
  for (Index run = 0; run < job.count; ++run) {
    const Byte* a = bytes_at(job.a.data + run * job.a.stride);
    const Byte* b = bytes_at(job.b.data + run * job.b.stride);
    write_bytes(
        bytes_at(job.output + run * job.output_stride), job.length,
        narrow, [&](Index at, Index count) __attribute__((always_inline)) {
          const Ints first = job.a.step == 0 ? Ints(*a) : widen_some(a + at, count);
          const Ints second = job.b.step == 0 ? Ints(*b) : widen_some(b + at, count);
          return function((first ^ Ints(flip)) - zeros[0], (second ^ Ints(flip)) - zeros[1]);
        });
  }
}

inline void combine_bytes_in_floats(const Combine<qu8>& job, std::int32_t flip) {
  const float* scales = job.scales->reals;
  const Floats first(scales[0]);
  const Floats second(job.arithmetic == Arithmetic::subtract ? -scales[1] : scales[1]);
  const Floats result(scales[2]);
  combine_bytes(job, flip, [=, multiplies = job.arithmetic == Arithmetic::multiply](Ints a, Ints b) {
    const Floats x = unfused(to_floats(a) * first);
    const Floats y = unfused(to_floats(b) * second);
    return to_nearest(within_rounding_limit(quotient(multiplies ? x * y : x + y, result)));
  });
}

/// A sum or difference in fixed point, as the scalar kernel rounds it.
class FixedSum {
 public:
  explicit FixedSum(const Combine<qu8>& job)
      : first_(job.scales->operands[0]),
        second_(job.scales->operands[1]),
        result_(job.scales->result),
        negate_(job.arithmetic == Arithmetic::subtract ? -1 : 0),
        rounds_once_(job.scales->rounds_once) {}

  [[gnu::noinline]] Ints operator()(Ints a, Ints b) const {
    const auto scaled = [&](const Multipliers& by, Ints value) __attribute__((always_inline)) {
      return rounds_once_ ? by.rounding_once(value) : by(value);
    };
    constexpr int headroom = ArithmeticScales::headroom;
    return scaled(result_, scaled(first_, a << headroom) + (scaled(second_, b << headroom) ^ negate_) - negate_);
  }

 private:
  Multipliers first_;
  Multipliers second_;
  Multipliers result_;
  Ints negate_;
  bool rounds_once_;
};

/// Floats give the same result in a third of the time, unless it lies so near a tie that their error, or that of the
/// fixed-point steps, could decide it. Only a vector with such a lane is worked out in fixed point.
inline void add_bytes(const Combine<qu8>& job, std::int32_t flip) {
  const auto real = [](FixedMultiplier factor) { return __builtin_ldexp(factor.mantissa, factor.exponent - 31); };
  const double result = real(job.scales->result);
  const double first = real(job.scales->operands[0]) * result * (1 << ArithmeticScales::headroom);
  const double second = real(job.scales->operands[1]) * result * (1 << ArithmeticScales::headroom);
  // The fixed-point steps are within 3 units of their sum, and each of 4 float roundings within 255 / 2^24 of a factor.
  const double error = 4 * result + (first + second) / (1 << 14);
  const FixedSum exact{job};
  // Ties are then all that there is, and the floats might not fit an integer.
  if (error > 0.25) return combine_bytes(job, flip, [&](Ints a, Ints b) { return exact(a, b); });
  const Floats factors[] = {Floats(static_cast<float>(first)),
                            Floats(static_cast<float>(job.arithmetic == Arithmetic::subtract ? -second : second))};
  combine_bytes(
      job, flip,
      [&exact, factors, margin = Floats(static_cast<float>(error)) ](Ints a, Ints b) __attribute__((always_inline)) {
        const Floats sum = multiply_add(to_floats(a), factors[0], to_floats(b) * factors[1]);
        const Ints nearest = to_nearest(sum - margin);
        if (xsimd::any(nearest != to_nearest(sum + margin))) [[unlikely]]
          return exact(a, b);
        return nearest;
      });
}

inline void combine_bytes(const Combine<qu8>& job, std::int32_t flip) {
  const ArithmeticScales& scales = *job.scales;
  if (scales.is_in_floats()) return combine_bytes_in_floats(job, flip);
  if (job.arithmetic != Arithmetic::multiply && job.arithmetic != Arithmetic::prelu) return add_bytes(job, flip);
  const Multipliers result{scales.result};
  if (job.arithmetic == Arithmetic::multiply)
    return combine_bytes(job, flip, [=](Ints a, Ints b) { return result(a * b); });
  combine_bytes(job, flip, [=, first = Multipliers{scales.operands[0]}](Ints a, Ints b) {
    const Ints is_negative = a >> 31;  // xsimd 8 cannot select integers on AVX-512 without optimisation.
    return (is_negative & result(a * b)) | (~is_negative & first(a));
  });
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

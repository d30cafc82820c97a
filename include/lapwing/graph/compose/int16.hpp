#pragma once
// Operators on int16 activations, in the arithmetic of the microcontroller runtimes.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "lapwing/graph/compose/levels.hpp"
#include "lapwing/graph/compose/pooling.hpp"
#include "lapwing/ops/int16.hpp"

namespace lapwing::detail::compose {

/// What one step of a product of two tensors is worth in a third.
inline double product_factor(const Format& first, const Format& second, const Format& result) {
  return Scale{first}.step * Scale{second}.step / Scale{result}.step;
}

/// As `matrix_product`, for int16 times int8 or int16. The sums have 48 bits.
inline ValueId int16_matrix_product(Builder& b, ValueId x, ValueId y, bool transposed, const Format& format) {
  const auto centred = [&](ValueId levels) {
    const auto zero = static_cast<double>(Scale{b.element_spec(levels)}.zero);
    return with_number(b, Arithmetic::subtract, cast(b, levels, ElementType::int64), zero);
  };
  const ValueId left = centred(x);
  const ValueId sums = matrix_product(b, left, centred(y), transposed);
  const auto multiplier = FixedMultiplier::from(product_factor(b.element_spec(x), b.element_spec(y), format));
  return b.add(ops::RequantizeSums{.multiplier = multiplier, .is_wide = true}, {sums}, format);
}

/// A fully connected layer from bytes to int16.
inline ValueId widening_fully_connected(Builder& b, const Values& operands, ops::FullyConnected layer,
                                        const Format& format) {
  const Clamp limits = std::exchange(layer.clamp, {});
  const ValueId sums = b.add(layer, operands, ElementType::int32);
  const double factor = product_factor(b.element_spec(operands[0]), b.element_spec(operands[1]), format);
  return requantize_sums(b, sums, factor, format, limits);
}

inline ValueId int16_pool(Builder& b, ValueId x, const ops::Pool2d& pool, const Format& format) {
  return b.add(ops::Int16Pool{pool}, {x}, format);
}

/// As a table of all its results, unless that is too large. `samples` is a constant, if the formula takes any.
inline ValueId apply_formula(Builder& b, const char* name, ValueId x, const Format& format, const Int16Formula& formula,
                             ValueId samples = no_value) {
  const bool has_samples = samples != no_value;
  if (b.model().spares_flash && format.type == ElementType::int16)
    return b.add(ops::Int16Function{name, formula}, has_samples ? Values{x, samples} : Values{x}, format);
  const auto* table = has_samples ? as<std::int16_t>(b.data(samples)) : nullptr;
  return tabulate(b, name, x, format, [&](std::int32_t level) { return formula(level, table); });
}

/// The identity from zero on, and `slope` times it below.
inline ValueId int16_lines(Builder& b, const char* name, ValueId x, const Format& format, float slope,
                           Clamp limits = {}) {
  const Scale input{b.spec(x)};
  const Scale output{format};
  const double steepness = std::fabs(static_cast<double>(slope));
  return apply_formula(b, name, x, format,
                       {.input_zero = wrapped(input.zero),
                        .slopes = {FixedMultiplier::from(input.step / output.step),
                                   FixedMultiplier::from(input.step * steepness / output.step)},
                        .falls_below = slope < 0,
                        .output = OutputLevels::of<qi16>(format.quantization.view(), limits)});
}

/// A function of int16 levels, interpolated between 513 samples. Each sample is moved by half the error at the middle
/// of its interval.
class SampledFunction {
 public:
  /// The input's levels span `[low, high]`, and the output's a range of `output_span`.
  template <std::floating_point T>
  SampledFunction(const std::function<double(double)>& function, T low, T high, T output_span) {
    const T step = (high - low) / 512;
    const auto at = [&](T x) {
      return unfused(static_cast<T>(function(static_cast<double>(x))) * (65536 / output_span));
    };
    const auto whole = [](T x) { return (std::round)(x); };
    for (std::size_t i = 0; i < 512; ++i) {
      const T x = low + unfused(static_cast<T>(i) * step);
      const T sample = whole(at(x));
      const T error = whole((at(low + unfused(static_cast<T>(i + 1) * step)) + sample) / 2) - whole(at(x + step / 2));
      samples_[i] = converted<std::int16_t>(sample - whole(error / 2));
    }
    samples_[512] = converted<std::int16_t>(whole(at(high)));
  }

  ValueId as_constant(Builder& b) const {
    return b.constant({ElementType::int16, {int16_samples}},
                      [&](std::byte* to) { std::ranges::copy(samples_, as<std::int16_t>(to)); });
  }

 private:
  std::array<std::int16_t, int16_samples> samples_ = {};
};

inline ValueId interpolate_levels(Builder& b, ValueId x, const Format& format, const char* name,
                                  const std::function<double(double)>& function) {
  const auto real = [](const Format& of, std::int64_t level) { return static_cast<float>(Scale{of}.real(level)); };
  const SampledFunction sampled{function, real(b.spec(x), INT16_MIN), real(b.spec(x), INT16_MAX),
                                real(format, INT16_MAX) - real(format, INT16_MIN)};
  return apply_formula(b, name, x, format, {Int16Formula::Kind::sampled}, sampled.as_constant(b));
}

/// The result is in steps of 2^-15.
inline ValueId int16_sigmoid(Builder& b, ValueId x, const Format& format, bool is_tanh) {
  double factor = smaller(Scale{b.spec(x)}.step * sigmoid16_unit, 32767.0);
  int shift = 0;
  for (; factor <= 32767.0 / 2 && shift <= 30; factor *= 2) ++shift;
  return apply_formula(b, is_tanh ? "tanh" : "logistic", x, format,
                       {.kind = is_tanh ? Int16Formula::Kind::tanh : Int16Formula::Kind::logistic,
                        .factor = static_cast<std::int32_t>(factor),
                        .shift = shift});
}

inline ValueId int16_activation(Builder& b, ValueId x, const Format& format, const Activation& activation) {
  if (activation.function == Function::logistic || activation.function == Function::tanh)
    return int16_sigmoid(b, x, format, activation.function == Function::tanh);
  const char* name = name_of(activation.function);
  if (activation.function == Function::hard_swish)
    return map_levels(b, x, format, name, [](double real) { return real * clamped(real + 3, 0.0, 6.0) / 6; });
  const float slope = activation.function == Function::identity ? 1 : activation.slope;
  return int16_lines(b, name, x, format, slope, activation.clamp);
}

/// Along the last axis. The result is in steps of 2^-15.
inline ValueId int16_softmax(Builder& b, ValueId x, const Format& format, float beta) {
  require(beta >= 0 && beta < Clamp{}.high, "beta must be finite and not negative, not ", beta);
  const SampledFunction exponential{[](double real) { return std::exp(real); }, -10.0, 0.0, 2.0};
  const SampledFunction reciprocal{[](double real) { return 1 / (1 + real); }, 0.0, 1.0, 2.0};
  const auto step = static_cast<double>(static_cast<float>(Scale{b.spec(x)}.step) * beta);
  const auto to_place = FixedMultiplier::from(smaller(step / (10.0 / 65535), 16384.0));
  const Values operands{x, exponential.as_constant(b), reciprocal.as_constant(b)};
  if (format.type == ElementType::int16) return b.add(ops::SampledSoftmax{to_place}, operands, format);
  const auto same = [](std::int32_t level) { return level; };
  return tabulate(b, "saturate", b.add(ops::SampledSoftmax{to_place}, operands, ElementType::int16), format, same);
}

}  // namespace lapwing::detail::compose

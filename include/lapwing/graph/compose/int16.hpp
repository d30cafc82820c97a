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
#include "lapwing/kernels/sigmoid16.hpp"
#include "lapwing/ops/sampled_softmax.hpp"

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
  check_window_size(pool.window, pool.padding).value();
  const Shape input = b.shape(x);
  place_pool(input, pool.window, pool.padding).value();
  const Padding padding = resolved(pool.padding, pool.window, {input[1], input[2]});
  const PoolAxis axes[] = {{pool.window.taps.height, {pool.window.stride.height, 1, padding.top, padding.bottom}},
                           {pool.window.taps.width, {pool.window.stride.width, 1, padding.left, padding.right}}};
  const bool averages = pool.pooling == Pooling::average;
  const auto folded = [&](ValueId terms) {
    return fold_windows(b, averages ? Arithmetic::add : Arithmetic::maximum, terms, axes);
  };
  ValueId levels = folded(cast(b, x, ElementType::int64));
  if (averages) {
    const ValueId ones = broadcast_to(b, b.scalar(ElementType::int64, 1), {1, input[1], input[2], 1});
    levels = pairwise(b, Arithmetic::rounding_divide, levels, folded(ones));
  }
  return b.add(ops::RequantizeSums{.offset = Scale{format}.zero, .clamp = pool.clamp}, {levels}, format);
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

  std::int32_t operator()(std::int64_t level) const { return interpolate_samples(samples_.data(), level); }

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
  return tabulate(b, name, x, format, sampled);
}

/// The result is in steps of 2^-15.
inline ValueId int16_sigmoid(Builder& b, ValueId x, const Format& format, bool is_tanh) {
  double factor = smaller(Scale{b.spec(x)}.step * sigmoid16_unit, 32767.0);
  int shift = 0;
  for (; factor <= 32767.0 / 2 && shift <= 30; factor *= 2) ++shift;
  const auto level_of = [&](std::int32_t level) {
    const auto place = wrapped((level * static_cast<std::int64_t>(factor) + (std::int64_t{1} << shift) / 2) >> shift);
    return is_tanh ? tanh16(place) : logistic16(place);
  };
  return tabulate(b, is_tanh ? "tanh" : "logistic", x, format, level_of);
}

inline ValueId int16_activation(Builder& b, ValueId x, const Format& format, const Activation& activation) {
  if (activation.function == Function::logistic || activation.function == Function::tanh)
    return int16_sigmoid(b, x, format, activation.function == Function::tanh);
  const char* name = name_of(activation.function);
  if (activation.function == Function::hard_swish)
    return map_levels(b, x, format, name, [](double real) { return real * clamped(real + 3, 0.0, 6.0) / 6; });
  const Scale input{b.spec(x)};
  const LevelLimits finish = limits_of(format, activation.clamp);
  const Requantization scales{{static_cast<float>(input.step)}, format.quantization.view()};
  const float slope = activation.function == Function::identity ? 1 : activation.slope;
  const auto level_of = [&](std::int32_t level) {
    return finish(leaky_relu_level(input.centred(level), slope, scales));
  };
  return tabulate(b, name, x, format, level_of);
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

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
#include "lapwing/graph/compose/products.hpp"
#include "lapwing/kernels/sigmoid16.hpp"
#include "lapwing/ops/sampled_softmax.hpp"

namespace lapwing::detail::compose {

/// The high and the low bytes as int8 tensors. Less their zero points, `256 * high + low` is `x` less its own.
inline Values split_bytes(Builder& b, ValueId x) {
  const Shape shape = b.shape(x);
  const auto zero = static_cast<std::int32_t>(Scale{b.spec(x)}.zero);
  const auto run = [](const Call& call) {
    const std::int16_t* levels = call.input<std::int16_t>();
    auto* high = call.output<std::int8_t>(0);
    auto* low = call.output<std::int8_t>(1);
    for (Index i = call.slice.units.begin, end = call.slice.units.end; i < end; ++i) {
      const std::int32_t level = levels[i];
      high[i] = static_cast<std::int8_t>(level >> 8);
      low[i] = static_cast<std::int8_t>((level & 255) - 128);
    }
  };
  const std::vector<TensorSpec> halves = {{ElementType::int8, shape, {{1}, {zero >> 8}}},
                                          {ElementType::int8, shape, {{1}, {(zero & 255) - 128}}}};
  return perform(b, {"split_bytes", halves, run, element_work(shape.count(), 4).load}, {x});
}

/// How the sum of one output channel becomes a level.
struct Int16Channel {
  enum class Scaling : std::uint8_t {
    q31,   ///< As for bytes: the sum has 32 bits.
    q15,   ///< A sum of 48 bits times a multiplier of 16.
    real,  ///< In doubles.
  };

  std::int64_t bias = 0;
  double factor = 1;
  FixedMultiplier multiplier = FixedMultiplier::from(factor);

  std::int64_t operator()(std::int64_t sum, Scaling scaling) const {
    sum += bias;
    if (scaling == Scaling::q31) return multiplier(wrapped(sum));
    if (scaling == Scaling::real) return round_half_away(static_cast<double>(sum) * factor);
    const std::int64_t reduced =
        smaller<std::int64_t>((std::int64_t{multiplier.mantissa} + (1 << 15)) >> 16, INT16_MAX);
    const int shift = larger(1, 15 - multiplier.exponent);
    return (sum * reduced + (std::int64_t{1} << (shift - 1))) >> shift;
  }
};

/// A filter with int8 weights, on the int8 kernels: `sums` is called for each half of the input's levels, and gives the
/// filter's int32 sums for it, with no bias.
inline ValueId int16_filter(Builder& b, ValueId x, ValueId weights, ValueId bias, const Format& format, Clamp clamp,
                            Int16Channel::Scaling scaling, const std::function<ValueId(ValueId)>& sums) {
  require_support(b.type(weights) == ElementType::int8 && format.type == ElementType::int16,
                  "16-bit activations need int8 weights and a 16-bit output");
  const Values halves = split_bytes(b, x);
  const Values parts = {sums(halves[0]), sums(halves[1])};
  const Shape shape = b.shape(parts[0]);
  const TensorQuantization levels = b.spec(weights).quantization;
  require(!levels.empty(), "the weights have no scale");
  const std::vector<std::int64_t> shifts =
      bias == no_value ? std::vector<std::int64_t>(to_size(shape.channels())) : b.elements<std::int64_t>(bias);
  require(std::ssize(shifts) == shape.channels(), "the bias has ", shifts.size(), " elements for ", shape.channels(),
          " output channels");
  std::vector<Int16Channel> channels;
  for (constexpr std::int64_t limit = std::int64_t{1} << 47; const std::int64_t shift : shifts) {
    const auto weight = static_cast<double>(levels.view().scale_of(std::ssize(channels)));
    channels.push_back({clamped(shift, -limit, limit), Scale{b.spec(x)}.step * weight / Scale{format}.step});
  }
  const auto run = [channels, scaling, finish = limits_of(format, clamp)](const Call& call) {
    const Index first = call.slice.units.begin * std::ssize(channels);
    const std::int32_t* high = call.input<std::int32_t>(0) + first;
    const std::int32_t* low = call.input<std::int32_t>(1) + first;
    std::int16_t* output = call.output<std::int16_t>() + first;
    for (Index pixel = 0; pixel < call.slice.units.size(); ++pixel) {
      for (const Int16Channel& channel : channels) {
        const std::int64_t level = finish(channel(std::int64_t{*high++} * 256 + *low++, scaling));
        *output++ = static_cast<std::int16_t>(clamped<std::int64_t>(level, INT16_MIN, INT16_MAX));
      }
    }
  };
  return perform(b, {"requantize", {{format.type, shape, format.quantization}}, run, pixel_workload(shape, 30)},
                 parts)[0];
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

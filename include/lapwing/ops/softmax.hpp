#pragma once
// Softmax along the last axis.

#include <concepts>
#include <cstdint>
#include <span>

#include "lapwing/kernels/fixed_point.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing {
namespace detail {

/// Probabilities always come in steps of 1/256 from the lowest level.
template <Quantized T>
inline constexpr Quantization probability_levels{1.0F / 256, lowest_level<T>};

template <Numeric T>
class SoftmaxPlan {
 public:
  /// `beta` multiplies the input. For quantised inputs it must not be negative.
  constexpr SoftmaxPlan(float beta, [[maybe_unused]] const Quantization& input) : beta_(beta) {
    if constexpr (Quantized<T>) {
      const auto to_q5 = FixedMultiplier::from(
          smaller(static_cast<double>(beta) * static_cast<double>(input.scale) * (1 << 26), double{INT32_MAX}));
      for (std::int32_t below = 0; below < 256 && below <= input_radius(5, to_q5); ++below) {
        exponentials_[below] = exp_of_negative(to_q5(-below), 5);
      }
    }
  }

  template <Backend B>
  void run(const B& backend, const Pixels<const T>& input, const Pixels<T>& output, Range pixels,
           Index channels) const {
    if (channels > 0) backend.run(Normalize<T>{pixel_runs(input, output, pixels, channels), beta_, exponentials_});
  }

  constexpr std::span<const std::int32_t> exponentials() const { return exponentials_; }

 private:
  float beta_;
  std::int32_t exponentials_[Quantized<T> ? 256 : 1] = {};
};

}  // namespace detail

/// `Softmax layer{backend}` for float, and `Softmax layer{backend, Levels<qi8>{...}}` with the input's levels.
/// Quantised probabilities have a scale of 1/256, and zero at the lowest level.
template <Numeric T, Backend B>
class Softmax : public detail::BackendLayer<Softmax<T, B>, B> {
 public:
  constexpr explicit Softmax(const detail::HeldBackend<B>& backend, float beta = 1) requires std::same_as<T, float>
      : Softmax::BackendLayer(backend), plan_(beta, {}) {}

  template <std::same_as<T> U>
  constexpr Softmax(const detail::HeldBackend<B>& backend, Levels<U> input, float beta = 1)
      : Softmax::BackendLayer(backend), input_(input.quantization), plan_(beta, input_) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    if constexpr (Quantized<T>) return detail::probability_levels<T>;
    return input;
  }

  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    if (const Result<> checked = detail::check_input(x, input_); !checked) return checked;
    detail::share_out(this->backend(), detail::pixel_workload(x.shape(), 40), {}, [&](const detail::Slice& slice) {
      plan_.run(this->backend(), detail::pixels_of(x), detail::pixels_of(y), slice.units, x.shape().channels());
    });
    return {};
  }

 private:
  Quantization input_ = {};
  detail::SoftmaxPlan<T> plan_;
};

template <Backend B>
Softmax(const B&, float = 1) -> Softmax<float, B>;

template <Backend B, Quantized T>
Softmax(const B&, Levels<T>, float = 1) -> Softmax<T, B>;

}  // namespace lapwing

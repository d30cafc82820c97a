#pragma once
// Between float and quantised tensors, and from one quantisation to another.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/byte_table.hpp"

namespace lapwing {
namespace detail {

template <Quantized In, Quantized Out>
constexpr ByteTable requantization_table(const Quantization& from, const Quantization& to) {
  const auto multiplier = FixedMultiplier::from(static_cast<double>(from.scale) / static_cast<double>(to.scale));
  const OutputLevels output = OutputLevels::of<Out>(to);
  return ByteTable::of<In, Out>([&](std::int32_t level) { return output(multiplier(level - from.zero_point)); });
}

/// The same through floats, which is how a concatenation brings its inputs to one scale.
template <Quantized In, Quantized Out>
ByteTable float_requantization_table(const Quantization& from, const Quantization& to) {
  const float scale = from.scale * (1 / to.scale);
  const float offset = unfused(static_cast<float>(-from.zero_point) * scale);
  return ByteTable::of<In, Out>([&](std::int32_t level) {
    return round_half_away(unfused(static_cast<float>(level) * scale) + offset) + to.zero_point;
  });
}

}  // namespace detail

/// `Quantize layer{backend, Levels<qi8>{scale, zero_point}}`: to the nearest level, ties away from zero.
template <Quantized T, Backend B>
class Quantize : public detail::BackendLayer<Quantize<T, B>, B> {
 public:
  constexpr Quantize(const detail::HeldBackend<B>& backend, Levels<T> output)
      : Quantize::BackendLayer(backend), output_(output.quantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;
  template <Element In>
  using OutputOf = T;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

  Result<> apply(const detail::InputView<float>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    detail::share_out(this->backend(), detail::pixel_workload(x.shape(), 12), {}, [&](const detail::Slice& slice) {
      this->backend().run(detail::QuantizeReals<T>{
          detail::longest_runs(detail::pixels_of(x), detail::pixels_of(y), slice.units, x.shape().channels()),
          output_});
    });
    return {};
  }

 private:
  Quantization output_;
};

template <Backend B>
class Dequantize : public detail::BackendLayer<Dequantize<B>, B> {
 public:
  constexpr explicit Dequantize(const detail::HeldBackend<B>& backend) : Dequantize::BackendLayer(backend) {}

  template <Element In>
  static constexpr bool accepts = Quantized<In>;
  template <Element In>
  using OutputOf = float;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }

  template <Quantized T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<float>& y, Scratch /*scratch*/) const {
    detail::share_out(this->backend(), detail::pixel_workload(x.shape(), 4), {}, [&](const detail::Slice& slice) {
      this->backend().run(detail::DequantizeLevels<T>{
          detail::longest_runs(detail::pixels_of(x), detail::pixels_of(y), slice.units, x.shape().channels()),
          x.quantization()});
    });
    return {};
  }
};

/// `Requantize layer{backend, Levels<qu8>{...}, Levels<qi8>{...}}`, from the first to the second.
template <Quantized In, Quantized Out, Backend B>
class Requantize : public detail::TableLayer<Requantize<In, Out, B>, B, In, Out> {
 public:
  constexpr Requantize(const detail::HeldBackend<B>& backend, Levels<In> from, Levels<Out> to)
      : Requantize::TableLayer(backend, detail::requantization_table<In, Out>(from.quantization, to.quantization),
                               {from.quantization, to.quantization}) {}
};

template <Backend B, Quantized T>
Quantize(const B&, Levels<T>) -> Quantize<T, B>;
template <Backend B>
Dequantize(const B&) -> Dequantize<B>;
template <Backend B, Quantized In, Quantized Out>
Requantize(const B&, Levels<In>, Levels<Out>) -> Requantize<In, Out, B>;

}  // namespace lapwing

#pragma once
// Between float and quantised tensors, and from one quantisation to another.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/byte_table.hpp"
#include "lapwing/ops/convert_any.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/view.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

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

template <Quantized T>
struct QuantizePlan {
  Index pixels;
  Index channels;
  Quantization levels;
  bool ties_to_even;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, levels, ties_to_even); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 12); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<QuantizeReals<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(QuantizeReals<T>{longest_runs(tensors.in<float>(), tensors.out<T>(), slice.units, channels), levels,
                                 ties_to_even});
  }
};

template <Quantized T>
struct DequantizePlan {
  Index pixels;
  Index channels;
  Quantization levels;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, levels); }
  constexpr Work work() const { return pixelwise_work(pixels, channels, 4); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<DequantizeLevels<T>>(backend); }

  [[gnu::always_inline]] void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(
        DequantizeLevels<T>{longest_runs(tensors.in<T>(), tensors.out<float>(), slice.units, channels), levels});
  }
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// The same real values in another type or quantisation; the operands' types tell which. Integers of up to 32 bits are
/// levels, with one scale, or with several along an axis or in blocks.
struct Convert {
  /// Floats, or bytes with one scale: what the kernels take.
  static constexpr bool is_common(const Spec& spec) {
    return spec.type == ElementType::float32 || (is_byte(spec.type) && !spec.is_per_channel());
  }

  struct Unchanged {
    static constexpr bool fits(const Specs& node) {
      return is_real(node.in().type) && node.in().type == node.out().type;
    }
  };
  template <Element In, Element Out>
  struct Wider : FromTo<In, Out> {
    using Plan = WideLevelsPlan<In, Out>;

    static constexpr bool fits(const Convert& op, const Specs& node) {
      return FromTo<In, Out>::fits(node) && !op.through_float && !node.in().is_per_channel() &&
             !node.out().is_per_channel();
    }
  };
  struct Uncommon {
    static constexpr bool fits(const Specs& node) { return !is_common(node.in()) || !is_common(node.out()); }
  };
  struct ByTable : AnyType {};

  using Types = TypeList<Unchanged, Wider<float, qi16>, Wider<qi16, float>, Wider<qi16, qi16>, Wider<qi16, qi8>,
                         Wider<qi8, qi16>, Wider<qi16, std::int32_t>, Uncommon, FromTo<float, qi8>, FromTo<float, qu8>,
                         FromTo<qi8, float>, FromTo<qu8, float>, ByTable>;
  static constexpr Traits traits{.name = "convert", .is_elementwise = true, .works_in_place = true};

  bool through_float = false;  ///< From one quantisation to another in floats, not in fixed point.
  bool ties_to_even = false;   ///< When floats are quantised. Otherwise ties go away from zero.
  /// The format means the float operators between two such conversions to run on the levels.
  bool is_fusible = false;

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (const Result<> checked = check_side(node.in()); !checked) return checked;
    return check_side(node.out());
  }

  template <std::same_as<ByTable> Case>
  ByteTable prepare(const Specs& node) const {
    const bool gives_int8 = node.out().type == ElementType::int8;
    if (node.in().type == ElementType::int8) return gives_int8 ? table<qi8, qi8>(node) : table<qi8, qu8>(node);
    return gives_int8 ? table<qu8, qi8>(node) : table<qu8, qu8>(node);
  }

  static constexpr LookupPlan bind(const Specs& node, const ByteTable& table) {
    return {node.in().shape.pixels(), node.in().shape.channels(), table.results, table.flipped_bits};
  }

  template <class Case>
  constexpr auto bind(const Specs& node) const {
    const Shape& shape = node.in().shape;
    if constexpr (std::same_as<Case, Unchanged>) {
      return ViewPlan{node.in().bytes()};
    } else if constexpr (std::same_as<Case, Uncommon>) {
      return AnyConversionPlan{ScaledTensor::of(node.in()), ScaledTensor::of(node.out()), through_float, ties_to_even};
    } else if constexpr (requires { typename Case::Plan; }) {
      return Case::Plan::of(node, ties_to_even);
    } else if constexpr (Quantized<typename Case::Output>) {
      return QuantizePlan<typename Case::Output>{shape.pixels(), shape.channels(), node.out().quantization,
                                                 ties_to_even};
    } else {
      return DequantizePlan<typename Case::Input>{shape.pixels(), shape.channels(), node.in().quantization};
    }
  }

 private:
  static constexpr Result<> check_side(const Spec& spec) {
    if (is_real(spec.type)) return {};
    if (!is_integer(spec.type) || bits_of(spec.type) > 32)
      return unsupported_operand("converting is unsupported but between reals and integers of up to 32 bits");
    if (!spec.is_per_channel()) return check_one_scale(spec);
    const Index axis = spec.scale_axis;
    if (axis < 0 || axis >= spec.shape.rank() || spec.scale_block < 0)
      return wrong_operand("the scales have no such axis");
    const Index needed = spec.scale_block == 0
                             ? spec.shape[axis]
                             : spec.shape.with(axis, floor_div(spec.shape[axis] - 1, spec.scale_block) + 1).count();
    if (to_size(needed) != spec.quantization.channel_scales.size())
      return wrong_operand("the scales do not fit their axis");
    return {};
  }

  template <Quantized In, Quantized Out>
  ByteTable table(const Specs& node) const {
    const Quantization& from = node.in().quantization;
    const Quantization& to = node.out().quantization;
    return through_float ? float_requantization_table<In, Out>(from, to) : requantization_table<In, Out>(from, to);
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

/// `Quantize layer{backend, Levels<qi8>{scale, zero_point}}`: to the nearest level, ties away from zero.
template <Quantized T, Backend B>
class Quantize : public detail::OperatorLayer<Quantize<T, B>, detail::ops::Convert, B> {
 public:
  constexpr Quantize(const detail::HeldBackend<B>& backend, Levels<T> output)
      : Quantize::OperatorLayer(backend, {}), output_(output.quantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, float>;
  template <Element In>
  using OutputOf = T;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B>
class Dequantize : public detail::OperatorLayer<Dequantize<B>, detail::ops::Convert, B> {
 public:
  constexpr explicit Dequantize(const detail::HeldBackend<B>& backend) : Dequantize::OperatorLayer(backend, {}) {}

  template <Element In>
  static constexpr bool accepts = Quantized<In>;
  template <Element In>
  using OutputOf = float;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return {};
  }
};

/// `Requantize layer{backend, Levels<qu8>{...}, Levels<qi8>{...}}`, from the first to the second.
template <Quantized In, Quantized Out, Backend B>
class Requantize : public detail::OperatorLayer<Requantize<In, Out, B>, detail::ops::Convert, B> {
 public:
  constexpr Requantize(const detail::HeldBackend<B>& backend, Levels<In> from, Levels<Out> to)
      : Requantize::OperatorLayer(backend, {}),
        from_(from.quantization),
        to_(to.quantization),
        table_(detail::requantization_table<In, Out>(from_, to_)) {}

  template <Element T>
  static constexpr bool accepts = std::same_as<T, In>;
  template <Element T>
  using OutputOf = Out;

  template <Element T>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return to_;
  }

  constexpr Result<> check(const detail::InputView<In>& x) const { return detail::check_input(x, from_); }

  template <class Case>
  constexpr const detail::ByteTable& prepared(const detail::Specs& /*node*/) const {
    return table_;
  }

 private:
  Quantization from_;
  Quantization to_;
  detail::ByteTable table_;
};

template <Backend B, Quantized T>
Quantize(const B&, Levels<T>) -> Quantize<T, B>;
template <Backend B>
Dequantize(const B&) -> Dequantize<B>;
template <Backend B, Quantized In, Quantized Out>
Requantize(const B&, Levels<In>, Levels<Out>) -> Requantize<In, Out, B>;

}  // namespace lapwing

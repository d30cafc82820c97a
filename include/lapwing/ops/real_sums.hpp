#pragma once
// The two ends of a product of bytes whose scales only a run can tell, or whose result is not quantised.

#include <cstdint>

#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/pixel_runs.hpp"

namespace lapwing::detail::ops {

/// The scale and the zero point with which uint8 spans some floats, and zero too.
struct LevelsOfRange {
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "range", .arity = {1, 1, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/, Index output) {
    return output == 0 ? ElementType::float32 : ElementType::uint8;
  }

  static constexpr Result<Shape> infer(const Specs& /*node*/) { return Shape{}; }

  struct Plan {
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(elements); }
    constexpr Work work() const { return {.load = {.cost = 2 * elements}}; }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<FindRange>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& /*slice*/) const {
      Clamp range{0, 0};
      backend.run(FindRange{tensors.input<float>(), elements, &range});
      const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
      *tensors.output<float>(0) = scale;
      *tensors.output<std::uint8_t>(1) =
          static_cast<std::uint8_t>(clamped<std::int32_t>(round_half_even(-range.low / scale), 0, 255));
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// Quantises floats to uint8, with a scale and a zero point that are inputs. Ties go to even levels.
struct QuantizeOverRange {
  enum Input : Index { reals, scale, zero_point };
  using Types = TypeList<float>;
  static constexpr Traits traits{.name = "dynamic_quantize", .arity = {3, 3}, .is_pixelwise = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::uint8; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(scale).type != ElementType::float32 || node.in(zero_point).type != ElementType::uint8 ||
        node.in(scale).shape.count() != 1 || node.in(zero_point).shape.count() != 1)
      return wrong_operand("it needs one float32 scale and one uint8 zero point");
    return {};
  }

  struct Plan {
    Index elements;

    void fields(FieldVisitor auto& visit) const { visit(elements); }
    constexpr Work work() const {
      return {.load = {.units = elements, .granule = buffer_alignment, .cost = 8 * elements}};
    }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<QuantizeReals<qu8>>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Index first = slice.units.begin;
      backend.run(QuantizeReals<qu8>{
          .runs = {tensors.input<float>() + first, tensors.output<qu8>() + first, 1, slice.units.size(), 0, 0},
          .quantization = {*tensors.input<float>(scale), *tensors.input<std::uint8_t>(zero_point)},
          .ties_to_even = true});
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.count()}; }
};

/// `(sums - zero_point * offsets) * (scale * scales) + bias`, from int32 to floats. The offsets, the scales and the
/// bias have one element for each channel. The other two are single numbers, and count as 1 if they are absent.
struct RealSums {
  enum Input : Index { sums, offsets, scales, bias, zero_point, scale };
  using Types = TypeList<std::int32_t>;
  static constexpr Traits traits{.name = "scale_sums", .arity = {4, 6}, .is_pixelwise = true, .pins_last_axis = true};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::float32; }

  static constexpr Result<Shape> infer(const Specs& node) {
    for (const Input vector : {offsets, scales, bias}) {
      if (node.in(vector).shape.count() != node.in().shape.channels())
        return wrong_shape("the offsets, the scales and the bias need one element for each channel");
    }
    return node.in().shape;
  }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(offsets).type != ElementType::int32 || node.in(scales).type != ElementType::float32 ||
        node.in(bias).type != ElementType::float32)
      return wrong_operand("the offsets must be int32, and the scales and the bias float32");
    const auto is_absent_or_one = [&](Input input, ElementType type) {
      return !node.has(input) || (node.in(input).type == type && node.in(input).shape.count() == 1);
    };
    if (!is_absent_or_one(zero_point, ElementType::uint8) || !is_absent_or_one(scale, ElementType::float32))
      return wrong_operand("it takes one uint8 zero point and one float32 scale");
    return {};
  }

  struct Plan {
    Index pixels;
    Index channels;

    void fields(FieldVisitor auto& visit) const { visit(pixels, channels); }
    constexpr Work work() const { return pixelwise_work(pixels, channels, 4); }
    static KernelName kernel(const Backend auto& backend) { return kernel_for<ScaleSums>(backend); }

    void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
      const Pixels<const std::int32_t> x = tensors.in<std::int32_t>();
      const Pixels<float> y = tensors.out<float>();
      const auto* zero = tensors.input<std::uint8_t>(zero_point);
      const auto* factor = tensors.input<float>(scale);
      for (Index pixel = slice.units.begin; pixel < slice.units.end; ++pixel) {
        backend.run(ScaleSums{.sums = x.at(pixel),
                              .length = channels,
                              .zero_point = zero != nullptr ? *zero : 1,
                              .scale = factor != nullptr ? *factor : 1,
                              .weight_sums = tensors.input<std::int32_t>(offsets),
                              .weight_scales = tensors.input<float>(scales),
                              .bias = tensors.input<float>(bias),
                              .clamp = {},
                              .output = y.at(pixel)});
      }
    }
  };

  static constexpr Plan bind(const Specs& node) { return {node.in().shape.pixels(), node.in().shape.channels()}; }
};

}  // namespace lapwing::detail::ops

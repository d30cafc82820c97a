#pragma once
// The same real values in another element type or quantisation.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lapwing/graph/nodes/copy.hpp"
#include "lapwing/graph/nodes/pixelwise.hpp"
#include "lapwing/ops/convert.hpp"

namespace lapwing::detail::nodes {

/// The operands' types tell which conversion it is. Integers of up to 32 bits are levels, with one scale, or with
/// several along an axis or in blocks.
struct Convert {
  static constexpr Arity arity{};

  bool through_float = false;  ///< From one quantisation to another in floats, not in fixed point.
  bool ties_to_even = false;   ///< When floats are quantised. Otherwise ties go away from zero.
  /// The format means the float operators between two such conversions to run on the levels.
  bool is_fusible = false;

  static const char* name() { return "convert"; }

  /// Floats, or bytes with one scale: what the kernels take.
  static bool is_common(const TensorSpec& spec) {
    return spec.type == ElementType::float32 || (is_byte(spec.type) && !spec.quantization.is_per_channel());
  }

  static void infer(Operands& node) {
    node.out().shape = node.in().shape;
    for (const TensorSpec* spec : {&node.in(), &std::as_const(node.out())}) {
      require_support(is_real(spec->type) || (is_integer(spec->type) && element_bytes(spec->type) <= 4), "converting ",
                      node.in().type, " to ", node.out().type, " is unsupported");
      const TensorQuantization& levels = spec->quantization;
      if (is_real(spec->type)) continue;
      if (!levels.is_per_channel()) Operands::levels(*spec);
      require(!levels.is_per_channel() || (levels.axis >= 0 && levels.axis < spec->shape.rank() && levels.block >= 0 &&
                                           levels.scales_for(spec->shape) == std::ssize(levels.scales)),
              levels.scales.size(), " scales do not fit axis ", levels.axis, " of ", spec->shape);
    }
  }

  ByteTable byte_table(const Preparation& node) const {
    const Requantization scales = node.requantization();
    return Operands::with_quantized(node.in(), [&]<Quantized In>(Type<In>) {
      return Operands::with_quantized(node.out(), [&]<Quantized Out>(Type<Out>) {
        return through_float ? float_requantization_table<In, Out>(scales.input, scales.output)
                             : requantization_table<In, Out>(scales.input, scales.output);
      });
    });
  }

  Step prepare(Preparation& node) const {
    if (is_real(node.in().type) && is_real(node.out().type))
      return node.in().type == node.out().type ? view_step(node) : general(node);
    if (!is_common(node.in()) || !is_common(node.out())) return general(node);
    if (node.in().type == ElementType::float32)
      return Operands::with_quantized(node.out(), [&]<Quantized T>(Type<T>) { return quantize<T>(node); });
    if (node.out().type == ElementType::float32)
      return Operands::with_quantized(node.in(), [&]<Quantized T>(Type<T>) { return dequantize<T>(node); });
    return table_step(node, byte_table(node));
  }

  Operator describe(const Preparation& node) const {
    if (is_real(node.in().type) && is_real(node.out().type))
      return node.in().type == node.out().type ? Operator{op::Reshape{}} : Operator{};
    if (!is_common(node.in()) || !is_common(node.out())) return {};
    if (node.in().type == ElementType::float32) return op::Quantize{ties_to_even};
    if (node.out().type == ElementType::float32) return op::Dequantize{};
    return describe_table(byte_table(node));
  }

 private:
  template <Quantized T>
  Step quantize(const Preparation& node) const {
    return pixelwise_step<float, T>(
        node, 12, node.kernel<QuantizeReals<T>>(),
        [levels = node.out().quantization.view(), even = ties_to_even](const AnyBackend& backend, Pixels<const float> x,
                                                                       Pixels<T> y, Range pixels, Index channels) {
          backend.run(QuantizeReals<T>{longest_runs(x, y, pixels, channels), levels, even});
        });
  }

  template <Quantized T>
  static Step dequantize(const Preparation& node) {
    return pixelwise_step<T, float>(
        node, 4, node.kernel<DequantizeLevels<T>>(),
        [levels = node.in().quantization.view()](const AnyBackend& backend, Pixels<const T> x, Pixels<float> y,
                                                 Range pixels, Index channels) {
          backend.run(DequantizeLevels<T>{longest_runs(x, y, pixels, channels), levels});
        });
  }

  /// Neighbouring elements that share a scale, or whose scales are neighbours too.
  struct ScaleRun {
    Index length;
    std::size_t step;
  };

  static ScaleRun scale_run(const TensorSpec& spec, Index first) {
    const TensorQuantization& levels = spec.quantization;
    if (!levels.is_per_channel()) return {spec.shape.count(), 0};
    const Index inner = spec.shape.count({levels.axis + 1, spec.shape.rank()});
    if (inner > 1) return {inner - first % inner, levels.is_blocked() ? 1U : 0U};
    const Index place = first % spec.shape[levels.axis];
    const Index rest = spec.shape[levels.axis] - place;
    if (!levels.is_blocked()) return {rest, 1};
    return {smaller(rest, levels.block - place % levels.block), 0};
  }

  /// Calls `visit(i, scale, zero point)` for some elements from `first` on.
  template <std::invocable<Index, float, std::int32_t> Visit>
  static void with_levels(const TensorSpec& spec, Index first, Index count, const Visit& visit) {
    const TensorQuantization& levels = spec.quantization;
    for (Index done = 0; done < count;) {
      const ScaleRun run = scale_run(spec, first + done);
      std::size_t index = levels.scale_index(spec.shape, first + done);
      for (const Index end = smaller(count, done + run.length); done < end; ++done, index += run.step)
        visit(done, levels.scales[index], levels.zero_points[index]);
    }
  }

  void convert(const TensorSpec& from, const TensorSpec& to, Index first, Index count, double* values) const {
    if (is_integer(from.type) && is_integer(to.type) && !through_float && !from.quantization.is_per_channel() &&
        !to.quantization.is_per_channel()) {
      const Quantization in = from.quantization.view();
      const Quantization out = to.quantization.view();
      const auto multiplier = FixedMultiplier::from(static_cast<double>(in.scale) / static_cast<double>(out.scale));
      for (Index i = 0; i < count; ++i)
        values[i] =
            static_cast<double>(multiplier(converted<std::int32_t>(values[i] - in.zero_point))) + out.zero_point;
      return;
    }
    if (is_integer(from.type)) {
      with_levels(from, first, count, [&](Index i, float scale, std::int32_t zero) {
        values[i] = static_cast<double>(scale * static_cast<float>(values[i] - zero));
      });
    }
    if (is_integer(to.type)) {
      with_levels(to, first, count, [&](Index i, float scale, std::int32_t zero) {
        const float ratio = static_cast<float>(values[i]) / scale;
        values[i] = static_cast<double>(ties_to_even ? std::nearbyint(ratio) : std::roundf(ratio)) + zero;
      });
    }
  }

  Step general(const Preparation& node) const {
    return {.work = element_work(node.in().shape.count(), 24).load,
            .run =
                [self = *this, from = node.in(), to = node.out()](const Call& call) {
                  for_each_chunk(call.slice.units, [&](Index first, Index count) {
                    double values[wide_chunk];
                    load_wide({from.type, call.input(), first}, count, values);
                    self.convert(from, to, first, count, values);
                    store_wide(values, count, to.type, call.output(), first);
                  });
                },
            .kernel = "scalar"};
  }
};

}  // namespace lapwing::detail::nodes

#pragma once
// The conversions that no kernel has: between any reals and levels, with scales along an axis or in blocks.

#include <cmath>
#include <concepts>
#include <cstdint>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Neighbouring elements that share a scale, or whose scales are neighbours too.
struct ScaleRun {
  Index length;
  Index first;
  Index step;
};

/// One side of a conversion.
struct ScaledTensor {
  ElementType type;
  Shape shape;
  Quantization quantization;
  Index scale_axis;
  Index scale_block;
  const void* zero_points;  ///< If it has several scales: an int32 for each.

  static constexpr ScaledTensor of(const Spec& spec) {
    return {.type = spec.type,
            .shape = spec.shape,
            .quantization = spec.quantization,
            .scale_axis = spec.scale_axis,
            .scale_block = spec.scale_block,
            .zero_points = spec.is_per_channel() ? spec.zero_points.data() : nullptr};
  }

  void fields(FieldVisitor auto& visit) const {
    const Stored stored{zero_points, std::ssize(quantization.channel_scales) * bytes_of<std::int32_t>};
    visit(type, shape, quantization, scale_axis, scale_block, stored);
  }

  constexpr bool is_per_channel() const { return !quantization.channel_scales.empty(); }

  /// The run that starts at an element.
  constexpr ScaleRun run_at(Index element) const {
    if (!is_per_channel()) return {shape.count(), 0, 0};
    const Index extent = shape[scale_axis];
    const Index inner = shape.count({scale_axis + 1, shape.rank()});
    const Index line = element / inner;
    const Index place = line % extent;
    const Index block = scale_block;
    if (block == 0) return inner > 1 ? ScaleRun{inner - element % inner, place, 0} : ScaleRun{extent - place, place, 1};
    const Index run = line / extent * ((extent - 1) / block + 1) + place / block;
    if (inner > 1) return {inner - element % inner, run * inner + element % inner, 1};
    return {smaller(extent - place, block - place % block), run, 0};
  }
};

/// Between tensors with one scale each, of which one has levels of 16 or 32 bits. The units are elements.
template <Element In, Element Out>
struct WideLevelsPlan {
  Index elements;
  Quantization from;
  Quantization to;
  FixedMultiplier multiplier;
  bool ties_to_even;

  static constexpr WideLevelsPlan of(const Specs& node, bool ties_to_even) {
    const Quantization& in = node.in().quantization;
    const Quantization& out = node.out().quantization;
    const auto multiplier = FixedMultiplier::from(static_cast<double>(in.scale) / static_cast<double>(out.scale));
    return {node.in().shape.count(), in, out, multiplier, ties_to_even};
  }

  void fields(FieldVisitor auto& visit) const { visit(elements, from, to, multiplier, ties_to_even); }
  constexpr Work work() const { return element_work(elements, 12); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    const In* x = tensors.input<In>();
    Out* y = tensors.output<Out>();
    for (Index i = slice.units.begin; i < slice.units.end; ++i) y[i] = result_of(x[i]);
  }

 private:
  Out result_of(In x) const {
    if constexpr (std::same_as<Out, float>) {
      return dequantize(x, from);
    } else if constexpr (std::same_as<In, float>) {
      const float ratio = x / to.scale;
      if (std::isnan(ratio)) return {};
      return saturate<Out>((ties_to_even ? round_half_even(ratio) : round_half_away(ratio)) + to.zero_point);
    } else {
      const std::int64_t level = std::int64_t{multiplier(level_of(x) - from.zero_point)} + to.zero_point;
      return static_cast<Out>(LevelRange{element_type_of<Out>}.saturate(level));
    }
  }
};

/// The units are elements.
struct AnyConversionPlan {
  ScaledTensor from;
  ScaledTensor to;
  bool through_float;
  bool ties_to_even;

  void fields(FieldVisitor auto& visit) const { visit(from, to, through_float, ties_to_even); }
  constexpr Work work() const { return element_work(from.shape.count(), 24); }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      double values[wide_chunk];
      load_wide({from.type, tensors.input(), first}, count, values);
      convert(first, count, values);
      store_wide(values, count, to.type, tensors.output(), first);
    });
  }

 private:
  /// Calls `visit(i, scale, zero point)` for some elements from `first` on.
  template <std::invocable<Index, float, std::int32_t> Visit>
  static void with_levels(const ScaledTensor& side, Index first, Index count, const Visit& visit) {
    const Quantization& levels = side.quantization;
    const float* scales = side.is_per_channel() ? levels.channel_scales.data() : &levels.scale;
    const std::int32_t* zero_points = side.is_per_channel() ? as<std::int32_t>(side.zero_points) : &levels.zero_point;
    for (Index done = 0; done < count;) {
      const ScaleRun run = side.run_at(first + done);
      for (Index index = run.first, end = smaller(count, done + run.length); done < end; ++done, index += run.step)
        visit(done, scales[index], zero_points[index]);
    }
  }

  void convert(Index first, Index count, double* values) const {
    if (is_integer(from.type) && is_integer(to.type) && !through_float && !from.is_per_channel() &&
        !to.is_per_channel()) {
      const Quantization& in = from.quantization;
      const Quantization& out = to.quantization;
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
        values[i] = static_cast<double>(ties_to_even ? std::nearbyint(ratio) : std::round(ratio)) + zero;
      });
    }
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA

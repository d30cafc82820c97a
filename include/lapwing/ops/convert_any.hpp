#pragma once
// The conversions that no kernel has: between any reals and levels, with scales along an axis or in blocks.

#include <cmath>
#include <concepts>
#include <cstdint>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/operator.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail {

/// Neighbouring elements that share a scale, or whose scales are neighbours too.
struct ScaleRun {
  Index length;
  Index first;
  Index step;
};

/// The run that starts at an element.
constexpr ScaleRun scale_run(const Spec& spec, Index element) {
  if (!spec.is_per_channel()) return {spec.shape.count(), 0, 0};
  const Index extent = spec.shape[spec.scale_axis];
  const Index inner = spec.shape.count({spec.scale_axis + 1, spec.shape.rank()});
  const Index line = element / inner;
  const Index place = line % extent;
  const Index block = spec.scale_block;
  if (block == 0) return inner > 1 ? ScaleRun{inner - element % inner, place, 0} : ScaleRun{extent - place, place, 1};
  const Index run = line / extent * ((extent - 1) / block + 1) + place / block;
  if (inner > 1) return {inner - element % inner, run * inner + element % inner, 1};
  return {smaller(extent - place, block - place % block), run, 0};
}

/// It borrows its scales, so it is not exported. The units are elements.
struct AnyConversionPlan {
  Spec from;
  Spec to;
  bool through_float;
  bool ties_to_even;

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
  static void with_levels(const Spec& spec, Index first, Index count, const Visit& visit) {
    const float* scales = spec.is_per_channel() ? spec.quantization.channel_scales.data() : &spec.quantization.scale;
    const std::int32_t* zero_points = spec.zero_points.data();
    for (Index done = 0; done < count;) {
      const ScaleRun run = scale_run(spec, first + done);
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

}  // namespace lapwing::detail

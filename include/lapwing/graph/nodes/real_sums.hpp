#pragma once
// The two ends of a product of bytes whose scales only a run can tell, or whose result is not quantised.

#include <cstdint>

#include "lapwing/graph/nodes/pixelwise.hpp"

namespace lapwing::detail::nodes {

/// Quantises floats to uint8 over their own range, widened to hold zero. Ties go to even levels. The outputs are the
/// levels, the scale and the zero point.
struct QuantizeOverRange {
  static constexpr Arity arity{1, 1, 3};

  static const char* name() { return "dynamic_quantize"; }

  static void infer(Operands& node) {
    node.require_type(node.in(), ElementType::float32, "the input");
    node.give(ElementType::uint8, node.in().shape);
    node.give(ElementType::float32, {}, 1);
    node.give(ElementType::uint8, {}, 2);
  }

  static Step prepare(Preparation& node) {
    const Index count = node.in().shape.count();
    return {.work = {.units = count, .granule = buffer_alignment, .cost = 8 * count},
            .run =
                [](const Call& call) {
                  const Range own = call.slice.units;
                  call.backend.run(QuantizeReals<qu8>{
                      {call.input<float>() + own.begin, call.output<qu8>() + own.begin, 1, own.size(), 0, 0},
                      {*call.output<float>(1), *call.output<std::uint8_t>(2)},
                      true});
                },
            .kernel = node.kernel<QuantizeReals<qu8>>(),
            .begin =
                [count](const Call& call) {
                  Clamp range{0, 0};
                  call.backend.run(FindRange{call.input<float>(), count, &range});
                  const float scale = range.high > range.low ? (range.high - range.low) / 255 : 1;
                  *call.output<float>(1) = scale;
                  *call.output<std::uint8_t>(2) =
                      static_cast<std::uint8_t>(clamped(round_half_even(-range.low / scale), 0, 255));
                }};
  }
};

/// `(sums - offsets) * scales + bias`, from int32 to floats. All but the sums have one element for each channel.
struct RealSums {
  static constexpr Arity arity{4, 4};
  enum Input : Index { sums, offsets, scales, bias };

  static const char* name() { return "scale_sums"; }

  static void infer(Operands& node) {
    for (const Index input : {sums, offsets, scales, bias}) {
      node.require_type(node.in(input), input <= offsets ? ElementType::int32 : ElementType::float32, "an input");
      require(input == sums || node.in(input).shape.count() == node.in().shape.channels(), "an operand of shape ",
              node.in(input).shape, " does not fit sums of shape ", node.in().shape);
    }
    node.give(ElementType::float32, node.in().shape);
  }

  static Step prepare(Preparation& node) {
    return {.work = pixel_workload(node.in().shape, 4),
            .run =
                [channels = node.in().shape.channels()](const Call& call) {
                  const Pixels<const std::int32_t> x = call.in<std::int32_t>();
                  const Pixels<float> y = call.out<float>();
                  for (Index pixel = call.slice.units.begin; pixel < call.slice.units.end; ++pixel) {
                    call.backend.run(ScaleSums{x.at(pixel),
                                               channels,
                                               1,
                                               1,
                                               call.input<std::int32_t>(offsets),
                                               call.input<float>(scales),
                                               call.input<float>(bias),
                                               {},
                                               y.at(pixel)});
                  }
                },
            .kernel = node.kernel<ScaleSums>(),
            .pixels_per_unit = 1,
            .pixelwise_inputs = 1};
  }
};

}  // namespace lapwing::detail::nodes

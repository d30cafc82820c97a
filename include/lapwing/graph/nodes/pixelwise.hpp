#pragma once
// Steps that compute each pixel from the same pixel of their input.

#include <concepts>
#include <string>
#include <utility>

#include "lapwing/graph/operands.hpp"
#include "lapwing/ops/byte_table.hpp"

namespace lapwing::detail::nodes {

/// `run(backend, input, output, pixels, channels)` computes a range of pixels.
template <Element In, Element Out, std::invocable<const AnyBackend&, Pixels<const In>, Pixels<Out>, Range, Index> Run>
Step pixelwise_step(const Preparation& node, Index cost_per_element, std::string kernel, Run run) {
  return {
      .work = pixel_workload(node.in().shape, cost_per_element),
      .run = [run = std::move(run), channels = node.in().shape.channels()](
                 const Call& call) { run(call.backend, call.in<In>(), call.out<Out>(), call.slice.units, channels); },
      .kernel = std::move(kernel),
      .pixels_per_unit = 1,
      .pixelwise_inputs = 1};
}

inline Step table_step(const Preparation& node, const ByteTable& table) {
  Step step =
      pixelwise_step<qu8, qu8>(node, table.flipped_bits < 0 ? 16 : 1, node.kernel<Lookup>("table"),
                               [table](const AnyBackend& backend, Pixels<const qu8> x, Pixels<qu8> y, Range pixels,
                                       Index channels) { table.run(backend, x, y, pixels, channels); });
  step.is_view = table.flipped_bits == 0;
  return step;
}

inline Operator describe_table(const ByteTable& table) {
  if (table.flipped_bits == 0) return op::Reshape{};
  return op::Lookup{std::to_array(table.results)};
}

}  // namespace lapwing::detail::nodes

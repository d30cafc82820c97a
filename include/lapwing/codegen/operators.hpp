#pragma once
// Each operator as source text: the constant that holds its plan, and the call that runs it. To make an operator
// exportable, write its `translate` and add it to `translate_any`.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "lapwing/codegen/exact.hpp"
#include "lapwing/codegen/filters.hpp"
#include "lapwing/firmware/steps.hpp"
#include "lapwing/graph/nodes/activation.hpp"
#include "lapwing/graph/nodes/convert.hpp"
#include "lapwing/graph/nodes/lstm.hpp"
#include "lapwing/graph/nodes/movement.hpp"
#include "lapwing/graph/nodes/reduce.hpp"
#include "lapwing/graph/nodes/spatial.hpp"
#include "lapwing/graph/nodes/strided.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/unary.hpp"

namespace lapwing::detail::codegen {

template <Numeric T, template <class> class Plan>
Translation translate_image(const Site& site, const char* header, const char* plan_name, const Plan<T>& plan,
                            const std::string& fields) {
  return {
      .header = header,
      .definition = site.constant(join("ImageStep<", site.type(), ", ", plan_name, ">"), join("\n    {", fields, "}")),
      .call = site.name + ".run(backend, $0, $y, $n);",
      .reads = [step = ImageStep<T, Plan>{plan}](Range pixels) { return step.reads(pixels); }};
}

inline Translation translate(const nodes::Pool2d& pool, const Site& site) {
  return Operands::with_numeric(site.node.in(), [&]<Numeric T>(Type<T>) {
    const Shape& input = site.node.in().shape;
    const PoolPlan<T> plan{pool.pooling, pool.window, *place_pool(input, pool.window, pool.padding), input.channels(),
                           pool_clamp<T>(pool.clamp, site.node.out().quantization.view())};
    return translate_image(
        site, "ops/pool2d.hpp", "PoolPlan", plan,
        join(pool.pooling == Pooling::maximum ? "Pooling::maximum, " : "Pooling::average, ", literal(plan.window), ", ",
             literal(plan.placement), ", ", plan.channels, ", ", literal(plan.clamp)));
  });
}

inline Translation translate(const nodes::Resize& resize, const Site& site) {
  constexpr const char* alignments[] = {"origin", "corners", "half_pixel"};
  return Operands::with_numeric(site.node.in(), [&]<Numeric T>(Type<T>) {
    const Shape& output = site.node.out().shape;
    const ResizePlan<T> plan{resize.interpolation, resize.alignment,
                             *place_resize(site.node.in().shape, {output[1], output[2]}), output.channels()};
    return translate_image(
        site, "ops/resize.hpp", "ResizePlan", plan,
        join("Interpolation::", plan.interpolation == Interpolation::nearest ? "nearest" : "bilinear", ", Alignment::",
             alignments[static_cast<int>(plan.alignment)], ", ", literal(plan.placement), ", ", plan.channels));
  });
}

/// A function of one byte.
inline Translation translate_table(const Site& site, const ByteTable& table) {
  Translation code{.header = "ops/byte_table.hpp", .works_in_place = true};
  code.call =
      join("backend.run(Lookup{longest_runs(as_bytes($0), as_bytes($y), $n, ", site.channels(), "), as<std::uint8_t>(",
           site.store(code, "table", table.results, sizeof table.results), "), ", table.flipped_bits, "});");
  return code;
}

/// A job whose first member is its runs.
inline Translation translate_job(const Site& site, const std::string& job, const std::string& rest) {
  return {.header = "ops/pixel_runs.hpp",
          .call = join("backend.run(", job, "{longest_runs($0, $y, $n, ", site.channels(), "), ", rest, "});"),
          .works_in_place = true};
}

inline Translation translate(const nodes::Convert& convert, const Site& site) {
  const Preparation& node = site.node;
  require_support(
      nodes::Convert::is_common(node.in()) && nodes::Convert::is_common(node.out()),
      "only float32 and 8-bit tensors with one scale can be converted on a board; convert the model to those");
  const Requantization scales = node.requantization();
  if (!has_levels(node.in()))
    return translate_job(site, join("QuantizeReals<", type_of(node.out()), ">"),
                         join(literal(scales.output), convert.ties_to_even ? ", true" : ""));
  if (node.out().type == ElementType::float32)
    return translate_job(site, join("DequantizeLevels<", site.type(), ">"), literal(scales.input));
  return translate_table(site, convert.byte_table(node));
}

inline Translation translate(const nodes::Softmax& softmax, const Site& site) {
  return {.header = "ops/softmax.hpp",
          .definition = site.constant(join("SoftmaxPlan<", site.type(), ">"),
                                      join(literal(softmax.beta), ", ", literal(site.node.in().quantization.view()))),
          .call = join(site.name, ".run(backend, $0, $y, $n, ", site.channels(), ");"),
          .works_in_place = true,
          .table_bytes = has_levels(site.node.in()) ? bytes_of<std::int32_t> * 256 : 0};
}

inline Translation translate(const nodes::Mean& mean, const Site& site) {
  const Preparation& node = site.node;
  return {.header = "ops/mean.hpp",
          .definition = site.constant(join("MeanPlan<", site.type(), ">"),
                                      join(literal(node.in().shape), ", ", site.channels(), ", ",
                                           nodes::Mean::reduced(node), ", ", literal(node.requantization()),
                                           mean.divides ? ", true" : ", false", mean.scales_in_floats ? ", true" : "")),
          .call = join(site.name, ".run(backend, $0.data, $y, ", node.out().shape.channels(), ", $n);")};
}

inline Translation translate(const nodes::ArgMax& /*arg_max*/, const Site& site) {
  return {.header = "ops/arg_max.hpp",
          .definition = site.constant(join("ArgMaxPlan<", site.type(), ">"),
                                      join(literal(site.node.in().shape), ", ", nodes::ArgMax::axis(site.node))),
          .call = site.name + ".run(backend, $0, $y.data, $n);"};
}

inline Translation translate(const nodes::Pad& /*pad*/, const Site& site) {
  const Preparation& node = site.node;
  const Index size = element_bytes(node.in().type);
  const std::int64_t zero = node.out().quantization.view().zero_point;
  const void* filler =
      node.has(nodes::Pad::filler_input) ? static_cast<const void*>(node.contents(nodes::Pad::filler_input)) : &zero;
  Translation code{.header = "ops/pad.hpp"};
  code.call = join("PadPlan{", literal(node.in().shape), ", ", literal(nodes::Pad::amounts(node).first), ", ",
                   literal(node.out().shape), ", ", site.store(code, "filler", filler, size), ", ", size,
                   "}.run(as_bytes($0), as_bytes($y), $n);");
  return code;
}

inline Translation translate(const nodes::Concatenate& concatenate, const Site& site) {
  const TensorSpec& output = site.node.out();
  const Index axis = *resolved_axis(concatenate.axis, output.shape.rank());
  Translation code{.header = "ops/concatenate.hpp"};
  for (Index index = 0, start = 0; index < site.node.input_count(); start += site.node.in(index++).shape[axis]) {
    code.call += join(index > 0 ? "\n" : "", "copy_part(as_bytes($", index, "), ", literal(site.node.in(index).shape),
                      ", as_bytes($y), ", literal(output.shape), ", ", axis, ", ", start, ", ",
                      element_bytes(output.type), ", $n);");
  }
  return code;
}

template <Definition D>
requires requires(const D& copy) { copy.strides(Shape{}); }
Translation translate(const D& copy, const Site& site) {
  const Strides strides = copy.strides(site.node.in().shape);
  return {
      .header = "ops/strided_copy.hpp",
      .definition = site.constant("StridedCopy", join(literal(site.node.out().shape), ", {", literal(strides.steps),
                                                      ", ", strides.first, "}, ", element_bytes(site.node.in().type))),
      .call = site.name + ".run(as<std::byte>($0.data), as<std::byte>($y.data), $n);"};
}

/// To or from state.
inline Translation translate_copy(const Site& site) {
  return {.header = "core/image.hpp", .call = join("std::memmove($y.data, $0.data, ", site.node.in().bytes(), ");")};
}

inline Translation translate(const nodes::QuantizedLstm& lstm, const Site& site) {
  using enum nodes::QuantizedLstm::Input;
  const LstmSizes sizes = lstm.sizes(site.node);
  const LstmScales scales = lstm.scales(site.node);
  std::string gates[2];
  for (const FixedMultiplier scale : scales.from_input) add_item(gates[0], literal(scale));
  for (const FixedMultiplier scale : scales.from_hidden) add_item(gates[1], literal(scale));
  Translation code{
      .header = "ops/lstm.hpp",
      .needs = {.depthwise = false, .spare_channels = false, .any_scaling = true, .weight_zero_points = false}};
  code.definition = site.constant(
      "LstmPlan",
      join("\n    target, {", sizes.steps, ", ", sizes.batch, ", ", sizes.inputs, ", ", sizes.units,
           sizes.time_major ? ", true" : "", "},\n    {{", gates[0], "},\n     {", gates[1], "},\n     ",
           literal(scales.to_cell), ", ", literal(scales.to_hidden), ", ", scales.cell_exponent, ", ", scales.cell_low,
           ", ", scales.cell_high, ", ", scales.input_zero_point, ", ", scales.hidden_zero_point, "}"));
  const std::string packed = site.name + "_packed";
  if (site.is_host) {
    code.definition +=
        join("alignas(buffer_alignment) inline std::byte ", packed, "[", site.name, ".packed_bytes()];\n");
    code.packing = join(site.name, ".pack(", site.store_input(code, "input_weights", input_weights), ", ");
    code.packing += site.store_input(code, "hidden_weights", hidden_weights) + ", ";
    code.packing += join(site.store_input(code, "bias", bias), ", ", packed, ");");
  } else {
    site.store(code, "packed", site.step.packed, site.step.packed_bytes);
  }
  code.call = join(site.name, ".run(backend, as<std::byte>(", packed, "), $0.data, $w", Index{hidden}, ".data, $w",
                   Index{cells}, ".data, $y.data, $s);");
  return code;
}

template <Definition... Definitions>
Translation translate_one_of(const Operation& operation, const Site& site) {
  std::optional<Translation> code;
  (void)((operation.as<Definitions>() != nullptr && (code = translate(*operation.as<Definitions>(), site))) || ...);
  require_support(code.has_value(),
                  "this operator runs on the host only; cut it from the model, and do its work in the firmware");
  return *code;
}

/// Nodes that only give their input another shape need no code, and never get here.
inline Translation translate_any(const Operation& operation, const Site& site) {
  return translate_one_of<nodes::ArgMax, nodes::Broadcast, nodes::Concatenate, nodes::Convert, nodes::Convolution,
                          nodes::Deconvolution, nodes::FullyConnected, nodes::InterpolatedTable, nodes::Mean,
                          nodes::Pad, nodes::Pool2d, nodes::QuantizedLstm, nodes::Rescale, nodes::Resize, nodes::Slice,
                          nodes::Softmax, nodes::Transpose>(operation, site);
}

}  // namespace lapwing::detail::codegen

#pragma once
// Each operator as source text: the constant that holds its plan, and the call that runs it. To make an operator
// exportable, write its `translate` and add it to `translate_any`.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "lapwing/codegen/site.hpp"
#include "lapwing/graph/nodes/lstm.hpp"

namespace lapwing::detail::codegen {

inline std::string literal(FixedMultiplier factor) { return join("{", factor.mantissa, ", ", factor.exponent, "}"); }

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
  return translate_one_of<nodes::QuantizedLstm>(operation, site);
}

}  // namespace lapwing::detail::codegen

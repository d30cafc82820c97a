#pragma once
// Exact integer steps as source text. A board does not ask whether they have a result; where they have none, it gets
// some value.

#include <charconv>
#include <string>

#include "lapwing/codegen/site.hpp"
#include "lapwing/graph/nodes/exact.hpp"
#include "lapwing/graph/nodes/filter.hpp"

namespace lapwing::detail::codegen {

inline std::string literal(Scaling scaling) {
  constexpr const char* names[] = {"fixed_point", "float32", "float64", "none", "rounded_once"};
  return join("Scaling::", names[static_cast<int>(scaling)]);
}

inline std::string literal(FixedMultiplier factor) { return join("{", factor.mantissa, ", ", factor.exponent, "}"); }

/// The last fields of a `FilterValues`.
inline std::string stated_fields(const Site& site, Translation& code, const nodes::StatedScales& stated) {
  std::string list;
  for (const double scale : stated.scales) {
    char digits[32];
    add_item(list, {digits, std::to_chars(digits, digits + sizeof digits, scale, std::chars_format::scientific).ptr});
  }
  code.definition += join("inline constexpr double ", site.name, "_factors[] = {", list, "};\n");
  return join(".stated_scales = ", site.name, "_factors, .stated_scaling = ", literal(stated.scaling));
}

/// `operands` go before the output, and the range of all its elements follows.
inline std::string call_on_all(const Site& site, const std::string& function, const std::string& operands) {
  return join(function, "(", operands, ", $y.data, {0, ", site.node.out().shape.count(), "});");
}

inline Translation translate(const nodes::Rescale& rescale, const Site& site) {
  const RescalePlan& plan = rescale.plan;
  std::string list;
  for (const ScaleAndShift factor : rescale.factors)
    add_item(list, join("{", factor.multiplier, ", ", factor.shift, "}"));
  return {.header = "ops/exact.hpp",
          .definition = join("inline constexpr ScaleAndShift ", site.name, "_factors[] = {", list, "};\n") +
                        site.constant("RescalePlan",
                                      join("ElementType::", plan.from, ", ElementType::", plan.to, ", ",
                                           plan.input_zero, ", ", plan.output_zero, ", ", literal(plan.scaling), ", ",
                                           truth(plan.bounds_input), ", ", plan.factor_count, ", ", plan.run_length)),
          .call = call_on_all(site, site.name + ".run", site.name + "_factors, $0.data"),
          .table_bytes = std::ssize(rescale.factors) * bytes_of<ScaleAndShift>};
}

inline Translation translate(const nodes::InterpolatedTable& /*table*/, const Site& site) {
  return {.header = "ops/exact.hpp", .call = call_on_all(site, "interpolate_table", "$1.data, $0.data")};
}

}  // namespace lapwing::detail::codegen

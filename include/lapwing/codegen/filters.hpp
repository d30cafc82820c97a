#pragma once
// Convolutions and fully connected layers as source text, with their weights.

#include <cstddef>
#include <string>
#include <vector>

#include "lapwing/codegen/exact.hpp"
#include "lapwing/firmware/steps.hpp"
#include "lapwing/graph/nodes/convolution.hpp"
#include "lapwing/graph/nodes/deconvolution.hpp"

namespace lapwing::detail::codegen {

/// The arguments from which the host packs a filter.
inline std::string filter_values(const Site& site, Translation& code, Clamp clamp, const std::vector<float>& factors,
                                 const nodes::StatedScales& stated, bool fully_connected) {
  std::string fields = ".weights = " + site.store_input(code, "weights", nodes::weights_input);
  add_item(fields, ".bias = " + site.store_input(code, "bias", nodes::bias_input));
  if (has_levels(site.node.in())) {
    const Quantization levels = site.node.in(nodes::weights_input).quantization.view();
    const Index count = std::ssize(levels.channel_scales);
    const std::string scales = count == 0 ? "" : site.store(code, "scales", levels.channel_scales.data(), 4 * count);
    add_item(fields, ".weight_quantization = " + (count == 0 ? literal(levels)
                                                             : join("Quantization::per_channel({as<float>(", scales,
                                                                    "), ", count, "}, ", levels.zero_point, ")")));
    add_item(fields, ".requantization = " + literal(site.node.requantization()));
  }
  add_item(fields, ".clamp = " + literal(clamp));
  add_item(fields, ".slopes = " + site.store_input(code, "slopes", nodes::slopes_input));
  add_item(fields, join(".fully_connected = ", truth(fully_connected)));
  if (!factors.empty())
    add_item(fields,
             join(".factors = as<float>(", site.store(code, "factors", factors.data(), 4 * std::ssize(factors)), ")"));
  if (!stated.scales.empty()) add_item(fields, stated_fields(site, code, stated));
  return join("{", fields, "}");
}

template <Quantized T, class Plan>
cortex_m::Needs needs_of(const Plan& plan, const Preparation& node, const nodes::StatedScales& stated,
                         bool fully_connected) {
  const FilterValues<T> values =
      stated.added_to<T>({.weight_quantization = node.in(nodes::weights_input).quantization.view(),
                          .requantization = node.requantization(),
                          .fully_connected = fully_connected});
  cortex_m::Needs needs{.depthwise = false,
                        .spare_channels = false,
                        .any_scaling = values.scaling() != Scaling::fixed_point,
                        .weight_zero_points = values.header().weight_zero_point != 0};
  for (Index channel = 0; channel < plan.geometry().output_channels; ++channel) {
    const FixedMultiplier scale = FixedMultiplier::from(values.scale_of(channel));
    needs.any_scaling = needs.any_scaling || (scale.mantissa != 0 && scale.exponent >= 0);
  }
  if constexpr (requires { plan.layout(); }) {
    needs.depthwise = plan.layout().shape.depthwise;
    needs.spare_channels = needs.depthwise && plan.layout().shape.columns % plan.layout().panel != 0;
  }
  return needs;
}

/// `sizes` are the last arguments of the plan's constructor.
template <template <class> class Plan>
Translation translate_filter(const Site& site, Translation code, const char* plan_name, const BatchPlacement& placement,
                             const std::string& sizes, Clamp clamp, const std::vector<float>& factors,
                             const nodes::StatedScales& stated, bool fully_connected = false) {
  require_support(!site.step.has_begin(),
                  "its weights are computed at run time; convert the model with constant weights");
  require_support(!nodes::gives_sums(site.node),
                  "its int32 sums leave the kernels only on the host; rescale them to int8 at once, by factors that no "
                  "sum can overflow");
  require_support(site.node.out().type == site.node.in().type,
                  "16-bit activations run on the host only; convert the model to int8");
  const std::string plan = site.name + "_plan";
  std::string packed = site.name + "_packed";
  Operands::with_numeric(site.node.in(), [&]<Numeric T>(Type<T>) {
    const auto* filter = static_cast<const nodes::PreparedFilter<Plan<T>>*>(site.step.packed);
    code.definition = join("inline constexpr ", plan_name, "<", site.type(), "> ", plan, "{\n    target, ",
                           literal(filter->plan.geometry()), ", ", sizes, "};\n");
    if (site.is_host) {
      code.definition += join("alignas(buffer_alignment) inline std::byte ", packed, "[", plan, ".packed_bytes()];\n");
      code.packing =
          join(plan, ".pack(", filter_values(site, code, clamp, factors, stated, fully_connected), ", ", packed, ");");
    } else {
      packed = site.store(code, "weights", filter->packed.data(), filter->plan.packed_bytes());
      code.definition += join("static_assert(", plan, ".packed_bytes() == sizeof ", packed, ");\n");
    }
    if constexpr (Quantized<T>) code.needs = needs_of<T>(filter->plan, site.node, stated, fully_connected);
    code.reads = [step = FilterStep<T, Plan>{filter->plan, placement, nullptr}](Range pixels) {
      return step.reads(pixels);
    };
  });
  code.definition += site.constant(join("FilterStep<", site.type(), ", ", plan_name, ">"),
                                   join("\n    ", plan, ", ", literal(placement), ", ", packed));
  if (code.call.empty()) code.call = site.name + ".run(backend, $0, $y, $n, $s);";
  return code;
}

inline Translation translate(const nodes::Convolution& convolution, const Site& site) {
  const Preparation& node = site.node;
  const bool is_pointwise = (site.step.pixelwise_inputs & 1U) != 0;
  const BatchPlacement placement =
      is_pointwise ? place_vectors(node.in().shape.pixels())
                   : *place_convolution(node.in().shape, convolution.geometry(node), convolution.options.padding);
  Translation code{.header = "ops/conv2d.hpp"};
  if (node.has(nodes::addend_input)) {
    code.call = join(site.name, ".run(backend, $0, $y, $n, $s, Addend<float>{$", nodes::addend_input, ".rows_of(",
                     placement.output.width, "), ", node.in(nodes::addend_input).shape.channels(), "});");
  }
  return translate_filter<ConvolutionPlan>(site, code, "ConvolutionPlan", placement, literal(placement.output),
                                           convolution.clamp, convolution.factors, convolution.stated);
}

inline Translation translate(const nodes::FullyConnected& layer, const Site& site) {
  const BatchPlacement placement = place_vectors(site.node.out().shape.pixels());
  Translation code =
      translate_filter<ConvolutionPlan>(site, {.header = "ops/conv2d.hpp"}, "ConvolutionPlan", placement,
                                        literal(placement.output), layer.clamp, layer.factors, layer.stated, true);
  // Its vectors need not be the input's pixels.
  code.reads = {};
  return code;
}

inline Translation translate(const nodes::Deconvolution& deconvolution, const Site& site) {
  const BatchPlacement placement =
      deconvolution.place(site.node, *filter_geometry(site.node.in(nodes::weights_input).shape, deconvolution.options));
  return translate_filter<DeconvolutionPlan>(
      site, {.header = "ops/deconv2d.hpp"}, "DeconvolutionPlan", placement,
      join(literal(Extent2d{placement.top, placement.left}), ", ", literal(placement.input)), deconvolution.clamp,
      deconvolution.factors, deconvolution.stated);
}

}  // namespace lapwing::detail::codegen

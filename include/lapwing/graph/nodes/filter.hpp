#pragma once
// What the nodes with weights share. Their operands are the input, the weights and an optional bias, then their own.

#include <algorithm>
#include <concepts>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "lapwing/graph/specs_of.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/host/mapped_file.hpp"
#include "lapwing/ops/convolution.hpp"

namespace lapwing::detail::nodes {

using detail::bias_input;
using detail::weights_input;

using detail::addend_input;
using detail::most_window_pixels;
using detail::slopes_input;

/// Whether a node on bytes gives its int32 sums as they are. Only the zero points then matter, and 0 is assumed.
inline bool gives_sums(const Operands& node) {
  return node.out().type == ElementType::int32 && element_bytes(node.in().type) == 1;
}

/// A plan with its packed weights.
template <class Plan>
struct PreparedFilter {
  Plan plan;
  Target target;
  std::shared_ptr<const std::byte> weights;
  std::vector<double> recipe;  ///< All else that went into the packed bytes.
  HeapStorage packed = {};
};

template <Numeric T>
std::vector<double> recipe_of(const FilterValues<T>& values, Index channels) {
  const FilterHeader header = values.header();
  std::vector<double> recipe;
  for (const std::int32_t part : {header.input_zero_point, header.weight_zero_point, header.output.zero_point,
                                  header.output.low, header.output.high, static_cast<std::int32_t>(header.scaling)})
    recipe.push_back(part);
  recipe.insert(recipe.end(), {static_cast<double>(header.clamp.low), static_cast<double>(header.clamp.high)});
  for (Index channel = 0; channel < channels; ++channel) {
    const FilterColumn<T> column = values.completed({}, channel);
    recipe.insert(recipe.end(), {static_cast<double>(column.bias), column.scale, static_cast<double>(column.factor)});
  }
  return recipe;
}

/// Returns what has been packed from the same values for a plan that `fits`, and otherwise packs for `make_plan()`.
/// Weights that are not constant are packed by the step, at the start of each run.
template <Numeric T, std::invocable MakePlan, class Plan = std::invoke_result_t<MakePlan>,
          std::predicate<const Plan&> Fits>
std::shared_ptr<const PreparedFilter<Plan>> prepare_filter(Preparation& node, const FilterGeometry& /*geometry*/,
                                                           FilterValues<T> values, const MakePlan& make_plan,
                                                           const Fits& /*fits*/, Step& step, bool packs_bias = true) {
  using Filter = PreparedFilter<Plan>;
  const bool has_bias = packs_bias && node.has(bias_input);
  values.weights = node.constant<T>(weights_input);
  values.bias = has_bias ? node.constant<Accumulator<T>>(bias_input) : nullptr;
  values.weight_quantization = node.in(weights_input).quantization.view();
  values.requantization = node.requantization();
  const auto make = [&](std::vector<double> recipe) {
    auto made = std::make_shared<Filter>(
        Filter{make_plan(), node.target(), node.shared_constant(weights_input), std::move(recipe)});
    node.budget().charge(made->plan.packed_bytes());
    made->packed = large_storage(made->plan.packed_bytes());
    return made;
  };

  std::shared_ptr<const Filter> filter;
  if (values.weights != nullptr && (values.bias != nullptr || !has_bias)) {
    const std::shared_ptr<Filter> made = make({});
    made->plan.pack(values, made->packed.data());
    filter = made;
  } else {
    const std::shared_ptr<Filter> own = make({});
    step.begin = [own, values](const Call& call) mutable {
      values.weights = call.input<T>(weights_input);
      values.bias = call.input<Accumulator<T>>(bias_input);
      own->plan.pack(values, own->packed.data());
    };
    filter = own;
  }
  step.packed = filter.get();
  step.packed_bytes = filter->plan.packed_bytes();
  return filter;
}

}  // namespace lapwing::detail::nodes

#pragma once
// The free dimensions that nothing has set. A model is then timed at an extent of 1, which is rarely what it is used
// at.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/open_model.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

/// `open_axes` has a mask for each input, of the free axes that no flag or file has set. Requires a prepared model.
inline std::optional<std::string> free_dimension_warning(OpenModel& model, std::vector<unsigned> open_axes,
                                                         std::string_view advice) {
  const Subgraph& graph = model.subgraph();
  const auto open_axes_of = [&](const InputAxis& each) -> unsigned& {
    return open_axes.at(to_size(std::ranges::find(graph.inputs, each.input) - graph.inputs.begin()));
  };
  for (const std::vector<InputAxis>& shared : graph.shared_axes) {
    const auto is_set = [&](const InputAxis& each) { return (open_axes_of(each) >> each.axis & 1U) == 0; };
    if (std::ranges::none_of(shared, is_set)) continue;
    for (const InputAxis& each : shared) open_axes_of(each) &= ~(1U << each.axis);
  }

  // These files state the batch that they are meant for, even where they allow others.
  const bool states_batch = model.graph().format == "tflite" || model.graph().format == "caffe";
  std::vector<std::string> inputs;
  for (Index port = 0; port < std::ssize(open_axes); ++port) {
    const Shape& shape = model.session().input(port).spec().shape;
    const Index first = states_batch && shape.rank() > 1 ? 1 : 0;
    bool is_guessed = false;
    for (Index axis = first; axis < shape.rank(); ++axis)
      is_guessed = is_guessed || ((open_axes[to_size(port)] >> axis & 1U) != 0 && shape[axis] == 1);
    if (is_guessed) inputs.push_back(join(described(model.declared_input(port)), " is ", shape));
  }
  if (inputs.empty()) return {};
  constexpr std::size_t most_listed = 3;
  const std::size_t listed = smaller(inputs.size(), most_listed);
  return join("free dimensions were set to 1: ", joined(std::span{inputs}.first(listed), ", "),
              listed < inputs.size() ? join(", and ", inputs.size() - listed, " more") : "", "; ", advice);
}

/// For the replaced tools, whose inputs are given whole shapes, or none.
inline std::optional<std::string> free_dimension_warning(OpenModel& model) {
  std::vector<unsigned> open_axes;
  for (Index port = 0; port < std::ssize(model.input_ports()); ++port)
    open_axes.push_back(model.declared_input(port).free_axes);
  for (const InputShape& given : model.options().shapes) open_axes[to_size(model.find_input(given.name))] = 0;
  return free_dimension_warning(model, open_axes, "give the inputs their real shapes");
}

}  // namespace lapwing::detail

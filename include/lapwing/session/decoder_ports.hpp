#pragma once
// Pairs the past and present tensors of a decoder by the names that exporters give them.

#include <optional>
#include <string_view>
#include <vector>

#include "lapwing/session/session.hpp"

namespace lapwing {
namespace detail {

/// ".0.key", from "past_key_values.0.key" and "past", or from "present.0.key" and "present".
inline std::optional<std::string_view> name_after_tense(std::string_view name, std::string_view tense) {
  constexpr std::string_view filler = "_key_values";
  if (!name.starts_with(tense)) return {};
  name.remove_prefix(tense.size());
  if (name.starts_with(filler)) name.remove_prefix(filler.size());
  return name;
}

/// The last axis that the model leaves free, unless that is the batch.
inline std::optional<Index> axis_of_places(const Value& past) {
  for (Index axis = past.spec.shape.rank() - 1; axis > 0; --axis) {
    if ((past.free_axes >> axis & 1U) != 0) return axis;
  }
  return {};
}

}  // namespace detail

/// For `SessionOptions::feedback`: each output "present..." with the input "past..." whose name goes on alike. Keys and
/// values of an encoder, which do not grow, are left out.
inline std::vector<Feedback> find_feedback(const Graph& model) {
  std::vector<Feedback> pairs;
  if (model.subgraphs.empty()) return pairs;
  const detail::Subgraph& graph = model.subgraphs[0];
  for (const detail::ValueId input : graph.inputs) {
    const detail::Value& past = graph.value(input);
    const std::optional<std::string_view> rest = detail::name_after_tense(past.name, "past");
    if (!rest || rest->find("encoder") != std::string_view::npos) continue;
    for (const detail::ValueId output : graph.outputs) {
      const std::string& present = graph.value(output).name;
      if (detail::name_after_tense(present, "present") == rest)
        pairs.push_back({present, past.name, detail::axis_of_places(past)});
    }
  }
  return pairs;
}

}  // namespace lapwing

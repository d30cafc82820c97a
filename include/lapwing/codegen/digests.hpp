#pragma once
// What each node computes on the host from the self-test's input, for a board to compare with.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "lapwing/codegen/exported_graph.hpp"
#include "lapwing/codegen/literals.hpp"
#include "lapwing/firmware/digest.hpp"

namespace lapwing::detail::codegen {

/// How far the host's contents of a tensor are the board's.
enum class Certainty : std::uint8_t { exact, rounded, unknown };

inline Digest digest_of(const TensorSpec& spec, const std::byte* data, Certainty certainty) {
  constexpr Digest unknown{0, 0, Clamp{}.high};
  if (certainty == Certainty::exact) return {checksum_of(data, spec.bytes())};
  const bool is_float = spec.type == ElementType::float32;
  const bool is_whole = spec.type == ElementType::boolean || is_integer(spec.type);
  if (certainty == Certainty::unknown || (!is_float && !is_whole)) return unknown;
  const Index count = spec.shape.count();
  const float projection = projection_of(data, count, spec.type);
  // Levels that come from floats can be one off here and there.
  if (!is_float) return {0, projection, 2 + 2 * std::sqrt(static_cast<float>(count))};
  double squares = 0;
  for (const float element : std::span{as<float>(data), to_size(count)})
    squares += static_cast<double>(element) * static_cast<double>(element);
  if (!std::isfinite(projection) || !(squares < 1e70)) return unknown;
  return {0, projection, static_cast<float>(1e-3 * std::sqrt(squares) + 1e-30)};
}

inline void start_self_test(HostRun& host, const ExportedGraph& model, Budget& budget) {
  for (std::uint32_t seed = 0; const ValueId id : model.inputs) {
    const TensorSpec& spec = model.graph.value(id).spec;
    const ElementType type = is_short_real(spec.type) ? ElementType::uint16 : spec.type;
    fill_for_self_test({host.allocate(id, budget), to_size(spec.bytes())}, type, has_levels(spec), ++seed);
  }
  for (const Contents* values : {&model.state, &model.fixed_inputs}) {
    for (const auto& [id, contents] : *values) std::ranges::copy(contents, host.allocate(id, budget));
  }
}

/// Of each node's first output. A node can fail on this input, as a division by zero does, or be the firmware's own.
/// Then nothing is known of what depends on it.
inline std::map<const Node*, Digest> digests_of(const ExportedGraph& model, Rounding rounding, const Limits& limits) {
  const Subgraph& graph = model.graph;
  Budget budget{limits};
  HostRun host{graph, rounding, budget};
  start_self_test(host, model, budget);
  PerValue<Certainty> certainties{graph, Certainty::exact};
  std::map<const Node*, Digest> digests;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto has_reals = [&](ValueId id) {
      return id != no_value &&
             (is_real(graph.value(id).spec.type) || graph.value(id).spec.type == ElementType::complex64);
    };
    const bool hides_reals = node.operation.host() != nullptr && std::ranges::any_of(node.inputs, has_reals);
    Certainty certainty =
        hides_reals || std::ranges::any_of(node.outputs, has_reals) ? Certainty::rounded : Certainty::exact;
    for (const ValueId id : node.inputs) certainty = id == no_value ? certainty : larger(certainty, certainties[id]);
    if (certainty != Certainty::unknown && !guarded([&] { host.run_node(index); })) certainty = Certainty::unknown;
    for (const ValueId id : node.outputs) certainties[id] = certainty;
    for (const ValueId id : node.inputs) {
      if (id != no_value && graph.value(id).is_state()) certainties[id] = certainty;
    }
    digests[&node] = digest_of(graph.value(node.outputs[0]).spec, host.slot(node.outputs[0]), certainty);
  }
  return digests;
}

}  // namespace lapwing::detail::codegen

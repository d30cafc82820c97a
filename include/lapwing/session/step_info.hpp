#pragma once
// What a session tells of each stage, for `inspect` and for profiles.

#include <span>
#include <string>
#include <string_view>

#include "lapwing/plan/schedule.hpp"
#include "lapwing/session/device_step.hpp"
#include "lapwing/session/environment.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

inline std::string fallback_reason(const Link& link, const Subgraph& graph, const AnyBackend& backend) {
  if (link.node->is_deferred) return "its shapes or its path depend on values, so it is planned during the run";
  if (std::string_view{backend.name()} == Scalar::name()) return {};
  if (!text_of(link.step.kernel).starts_with("scalar") || link.node->inputs.empty() || link.node->inputs[0] == no_value)
    return {};
  return join(link.node->operation.name(), " has no vector kernel for ", graph.value(link.node->inputs[0]).spec.type,
              " elements");
}

inline bool reads_cache(const Node& node) {
  return is_one_of<ops::Attention>(node) && std::ssize(node.inputs) > filled_input &&
         node.inputs[filled_input] != no_value;
}

/// Of attention that reads a cache, in a run that starts from a context of `length`.
inline Effort effort_over_cache(const Node& node, const Subgraph& graph, Index length) {
  const auto spec = [&](Index input) -> const TensorSpec& { return graph.value(node.inputs[to_size(input)]).spec; };
  const CacheLayout cache = CacheLayout::of(spec(keys_input).shape, spec(values_input).shape, spec(keys_input).type);
  Index places = length;
  for (const Node* other = &node; other >= graph.nodes.data(); --other) {
    const auto* append = other->operation.as<ops::AppendToCache>();
    if (append == nullptr || other->outputs[0] != node.inputs[filled_input]) continue;
    places += graph.value(other->inputs[0]).spec.shape[append->row_axis()];
    break;
  }
  const TensorSpec& output = graph.value(node.outputs[0]).spec;
  const Index queries = output.shape[1];
  const AttentionWindow& window = node.operation.as<ops::Attention>()->rule.window;
  const std::int64_t macs =
      window.pairs(queries, places) * output.shape[0] * output.shape[2] * (cache.depth + cache.width);
  const Range seen = hull(window.seen_by(0, queries, places), window.seen_by(queries - 1, queries, places));
  return {macs, 2 * macs, spec(queries_input).bytes() + output.bytes() + seen.size() * cache.place_bytes()};
}

/// Nothing for a deferred node, whose runs tell.
inline Effort effort_of(const Link& link, const Subgraph& graph, const Schedule& schedule) {
  if (link.node->is_deferred || !link.step.has_run()) return {};
  if (is_one_of<ops::AppendToCache>(*link.node)) {
    const auto bytes = [&](std::size_t input) { return graph.value(link.node->inputs[input]).spec.bytes(); };
    return {.bytes = 2 * (bytes(ops::AppendToCache::new_keys) + bytes(ops::AppendToCache::new_values))};
  }
  Effort effort{.macs = link.step.macs, .operations = 2 * link.step.macs};
  const auto traffic = [&](ValueId id) {
    return id == no_value || schedule.is_in_band(id) ? 0 : graph.value(id).spec.bytes();
  };
  Index written = 0;
  for (const ValueId id : link.node->outputs) {
    written += traffic(id);
    if (link.step.macs == 0) effort.operations += graph.value(id).spec.shape.count();
  }
  effort.bytes += written;
  for (const ValueId id : link.node->inputs) {
    // A node that only picks from a constant, as an embedding does, reads no more than it writes.
    const bool is_table = id != no_value && graph.value(id).constant && link.step.macs == 0;
    effort.bytes += is_table ? smaller(traffic(id), written) : traffic(id);
    if (link.step.macs > 0 && id != no_value && element_bytes(graph.value(id).spec.type) == 1)
      effort.multiplies_integers = true;
  }
  if (const auto* product = link.node->operation.as<ops::BlockProduct>(); product != nullptr && !product->rounds_input)
    effort.multiplies_integers = false;
  return effort;
}

inline void set_effort(StepInfo& info, const Effort& effort) {
  info.macs = effort.macs;
  info.operations = effort.operations;
  info.bytes = effort.bytes;
  info.multiplies_integers = effort.multiplies_integers;
}

inline void describe_late(StepInfo& info, const Effort& effort, const std::vector<StepInfo>& layers) {
  set_effort(info, effort);
  info.layers = layers;
}

/// Some links of a stage, as one step.
inline StepInfo describe_links(std::span<const Link> links, const Subgraph& graph, const Schedule& schedule,
                               const AnyBackend& backend) {
  constexpr Index least_slow_cost = 100'000;  // Less work is not worth a warning, however it runs.
  StepInfo info{links.front().node->name, "", ""};
  Effort effort;
  for (const Link& link : links) {
    const char* separator = info.sources.empty() ? "" : "+";
    info.op += separator + link.node->operation.name();
    info.kernel += separator + text_of(link.step.kernel);
    info.adds_up = info.adds_up || link.node->operation.traits().adds_up();
    info.sources.push_back(link.node->name);
    info.sources.insert(info.sources.end(), link.node->absorbed.begin(), link.node->absorbed.end());
    effort += effort_of(link, graph, schedule);

    const std::string reason = fallback_reason(link, graph, backend);
    const bool is_costly = backend.target().is_vector() && link.step.work.cost >= least_slow_cost;
    if (info.fallback.empty()) info.fallback = reason;
    if (info.slow_reason.empty() && (is_costly || link.node->is_deferred)) info.slow_reason = reason;
  }
  set_effort(info, effort);
  return info;
}

inline StepInfo describe_stage(const Stage& stage, const Subgraph& graph, const Schedule& schedule,
                               const AnyBackend& backend) {
  const std::span<const Link> links = stage.links();
  if (const auto* region = links.front().node->operation.as<nodes::OnDevice>()) return region->step->info();
  StepInfo info = describe_links(links, graph, schedule, backend);
  // A deferred node's workload is not known yet, so it may take every thread.
  info.threads = links.front().node->is_deferred ? backend.threads() : workers_for(stage.work(), backend.threads());
  info.is_planned_late = links.front().node->is_deferred;
  if (links.size() == 1) return info;
  for (const Link& link : links) {
    info.layers.push_back(describe_links({&link, 1}, graph, schedule, backend));
    info.layers.back().threads = info.threads;
  }
  return info;
}

}  // namespace lapwing::detail

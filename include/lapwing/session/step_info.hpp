#pragma once
// What a session tells of each stage, for `inspect` and for profiles.

#include <string>
#include <string_view>

#include "lapwing/session/schedule.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

inline std::string fallback_reason(const Link& link, const Subgraph& graph, const AnyBackend& backend) {
  if (link.node->is_deferred) return "its shapes or its path depend on values, so it is planned during the run";
  if (std::string_view{backend.name()} == Scalar::name()) return {};
  if (!link.step.kernel.starts_with("scalar") || link.node->inputs.empty() || link.node->inputs[0] == no_value)
    return {};
  return join(link.node->operation.name(), " has no vector kernel for ", graph.value(link.node->inputs[0]).spec.type,
              " elements");
}

inline void add_work(StepInfo& info, const Link& link, const Subgraph& graph, const Schedule& schedule) {
  if (link.node->is_deferred || !link.step.run) return;
  const auto traffic = [&](ValueId id) {
    return id == no_value || schedule.is_in_band(id) ? 0 : graph.value(id).spec.bytes();
  };
  Index written = 0;
  for (const ValueId id : link.node->outputs) {
    written += traffic(id);
    if (link.step.macs == 0) info.operations += graph.value(id).spec.shape.count();
  }
  info.bytes += written;
  for (const ValueId id : link.node->inputs) {
    // A node that only picks from a constant, as an embedding does, reads no more than it writes.
    const bool is_table = id != no_value && graph.value(id).constant && link.step.macs == 0;
    info.bytes += is_table ? smaller(traffic(id), written) : traffic(id);
    if (link.step.macs > 0 && id != no_value && element_bytes(graph.value(id).spec.type) == 1)
      info.multiplies_integers = true;
  }
  info.macs += link.step.macs;
  info.operations += 2 * link.step.macs;
}

inline StepInfo describe_stage(const Stage& stage, const Subgraph& graph, const Schedule& schedule,
                               const AnyBackend& backend) {
  constexpr Index least_slow_cost = 100'000;  // Less work is not worth a warning, however it runs.
  StepInfo info{stage.links().front().node->name, "", ""};
  for (const Link& link : stage.links()) {
    const char* separator = info.sources.empty() ? "" : "+";
    info.op += separator + link.node->operation.name();
    info.kernel += separator + link.step.kernel;
    info.sources.push_back(link.node->name);
    info.sources.insert(info.sources.end(), link.node->absorbed.begin(), link.node->absorbed.end());
    add_work(info, link, graph, schedule);

    const std::string reason = fallback_reason(link, graph, backend);
    const bool is_costly = backend.target().family == KernelFamily::simd && link.step.work.cost >= least_slow_cost;
    if (info.fallback.empty()) info.fallback = reason;
    if (info.slow_reason.empty() && (is_costly || link.node->is_deferred)) info.slow_reason = reason;
  }
  // A deferred node's workload is not known yet, so it may take every thread.
  info.threads =
      stage.links().front().node->is_deferred ? backend.threads() : workers_for(stage.work(), backend.threads());
  return info;
}

}  // namespace lapwing::detail

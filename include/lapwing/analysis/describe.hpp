#pragma once
// What a report says of the machine and of a session, apart from times.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "lapwing/analysis/system.hpp"
#include "lapwing/backends/any_backend.hpp"
#include "lapwing/backends/cpu.hpp"
#include "lapwing/reports/owned_report.hpp"
#include "lapwing/reports/profile.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

inline Index processor_count() {
  const Index allowed = std::ssize(allowed_processors());
  return allowed > 0 ? allowed : static_cast<Index>(std::thread::hardware_concurrency());
}

inline void describe_machine(OwnedReport& report) {
  const std::vector<Index> processors = allowed_processors();
  report.details.affinity = processors_text(processors);
  if (!processors.empty()) report.details.governor = governor_of(processors.front());
}

inline void describe_session(OwnedReport& report, const Session& session) {
  const MemoryUse memory = session.memory();
  const BackendInfo backend = describe(session.backend(), name_of(session.rounding()));
  report.model.macs = session.macs();
  report.backend = {report.store(backend.name), report.store(backend.isa), backend.threads, backend.rounding,
                    name_of(session.arithmetic())};
  report.memory = {memory.weights_bytes, memory.packed_bytes, memory.arena_bytes + memory.late_bytes};
  report.details.activation_bytes = report.memory.arena_bytes - memory.scratch_bytes;
  report.details.late_bytes = memory.late_bytes;
  report.details.state_bytes = memory.state_bytes;
  report.details.released_bytes = memory.released_bytes;
  report.details.scratch_bytes = memory.scratch_bytes;
  Index& used = report.details.threads_used = 1;
  for (const StepInfo& step : session.steps()) used = larger(used, step.threads);

  report.details.devices = session.device_use();
  for (const DeviceUse& device : report.details.devices) {
    if (device.nodes == 0)
      report.warn(join("no node ran on the device '", device.name, "', so this is the CPU's time"));
  }
  const auto is_used = [](const DeviceUse& device) { return device.nodes > 0; };
  if (const auto device = std::ranges::find_if(report.details.devices, is_used);
      device != report.details.devices.end()) {
    report.backend.name = report.store(device->name);
    report.backend.isa = {};
  }

  const char* better = better_isa_than(backend.isa);
  if (better != nullptr && backend.name != "scalar")
    report.warn(join("these kernels use ", backend.isa, ", but this CPU has ", better));
  if (used < backend.threads)
    report.warn(join("only ", used, " of the ", backend.threads, " threads ran: the nodes are too small for more"));
  if (const Index processors = processor_count(); processors > 0 && used > processors)
    report.warn(join(used, " threads share ", processors, processors == 1 ? " processor" : " processors"));
}

/// Steps know their sources by name. Nodes that share a name take its steps in order, and the last takes the rest.
inline std::vector<SourcePlace> place_sources(const Session& session) {
  struct Uses {
    std::vector<Index> steps;
    std::size_t taken = 0;
    Index nodes_left = 0;
  };
  std::map<std::string_view, Uses> by_name;
  for (Index index = 0; const StepInfo* layer : layers_of(session.steps())) {
    for (const std::string& name : layer->sources) by_name[name].steps.push_back(index);
    ++index;
  }
  for (const SourceNode& node : session.source_nodes()) ++by_name[node.name].nodes_left;

  std::vector<SourcePlace> places;
  for (const SourceNode& node : session.source_nodes()) {
    Uses& uses = by_name[node.name];
    const std::size_t end = --uses.nodes_left == 0 ? uses.steps.size() : smaller(uses.taken + 1, uses.steps.size());
    std::vector<Index>& steps = places.emplace_back(SourcePlace{node.name, node.op}).nodes;
    for (; uses.taken < end; ++uses.taken) {
      if (steps.empty() || steps.back() != uses.steps[uses.taken]) steps.push_back(uses.steps[uses.taken]);
    }
  }
  return places;
}

/// Gives the report its nodes, with all that the session knows of them.
inline void describe_nodes(OwnedReport& report, const Session& session, std::vector<NodeTiming> timings) {
  report.set_nodes(std::move(timings));
  std::vector<NodeDetails>& nodes = report.details.nodes;
  std::vector<Index> first_nodes;  // Of each step.
  for (const StepInfo& step : session.steps()) {
    first_nodes.push_back(std::ssize(nodes));
    for (const StepInfo& layer : layers_of(step)) {
      nodes.push_back({.sources = layer.sources,
                       .fallback = layer.fallback,
                       .operations = layer.operations,
                       .bytes = layer.bytes,
                       .threads = layer.threads,
                       .is_chained = std::ssize(nodes) > first_nodes.back()});
    }
  }
  const auto node_at = [&](Index step) {
    return step < std::ssize(first_nodes) ? first_nodes[to_size(step)] : larger(step, std::ssize(nodes));
  };
  report.details.source_nodes = place_sources(session);
  report.details.plan = session.memory_plan();
  for (ArenaBlock& block : report.details.plan) block.steps = {node_at(block.steps.begin), node_at(block.steps.end)};
}

}  // namespace lapwing::detail

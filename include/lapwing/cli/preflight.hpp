#pragma once
// What stands between a model and a fast run: all of its blockers, and the slow nodes among the rest.

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "lapwing/cli/open_model.hpp"

namespace lapwing::detail {

/// Takes out the nodes that the problems name. What they wrote becomes an input, of the shape that the file claims, and
/// what they read an output. False if there are none.
inline bool cut_out_blockers(Subgraph& graph, const Diagnostics& problems, const std::string& model_name) {
  std::unordered_set<std::string_view> labels;
  for (const Diagnostic& problem : problems.items()) {
    std::string_view text = problem.message;
    if (text.starts_with(model_name + ": ")) text.remove_prefix(model_name.size() + 2);
    for (std::size_t end = text.find("': "); end != std::string_view::npos; end = text.find("': ", end + 1)) {
      labels.insert(text.substr(0, end + 1));
    }
  }
  std::vector<ValueId> ends = graph.outputs;
  const auto cut = std::erase_if(graph.nodes, [&](const Node& node) {
    if (!labels.contains(label_of(node))) return false;
    graph.inputs.insert(graph.inputs.end(), node.outputs.begin(), node.outputs.end());
    ends.insert(ends.end(), node.inputs.begin(), node.inputs.end());
    return true;
  });
  const std::unordered_set<ValueId> wanted{ends.begin(), ends.end()};
  graph.outputs.clear();
  for (const Node& node : graph.nodes) {
    std::ranges::copy_if(node.outputs, std::back_inserter(graph.outputs),
                         [&](ValueId id) { return wanted.contains(id); });
  }
  return cut > 0;
}

struct Preflight {
  Diagnostics blockers;
  std::vector<StepInfo> steps;  ///< With blockers, those of the part that could run.
};

/// Prepares the model if it can. One blocker can hide another that only a later stage finds, so the rest of a blocked
/// model is tried again until it prepares. A model that is damaged is an error.
inline Preflight preflight(OpenModel& model) {
  const HostResult<> prepared = guarded([&] { model.prepare(); });
  if (prepared) return {{}, {model.session().steps().begin(), model.session().steps().end()}};
  if (prepared.error().kind() != ErrorKind::unsupported) throw Failure{prepared.error()};

  Preflight found{prepared.error(), {}};
  Graph rest = model.graph();
  SessionOptions options = model.options();
  options.feedback.clear();
  options.allocate_arena = false;
  Diagnostics latest = found.blockers;
  std::unordered_set<std::string> known;
  for (const Diagnostic& blocker : latest.items()) known.insert(blocker.message);
  while (cut_out_blockers(rest.subgraphs[to_size(model.subgraph_index())], latest, rest.name)) {
    const HostResult<Session> session = model.session_for(rest, options);
    if (session) found.steps.assign(session->steps().begin(), session->steps().end());
    if (session) break;
    latest = session.error();  // A node may also object to a claimed shape, which is no blocker.
    for (const Diagnostic& problem : latest.items()) {
      if (problem.kind == ErrorKind::unsupported && known.insert(problem.message).second)
        found.blockers.add(problem.kind, problem.message);
    }
  }
  return found;
}

}  // namespace lapwing::detail

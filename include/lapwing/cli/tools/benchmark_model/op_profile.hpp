#pragma once
// The time of each operator, under the names that benchmark_model gives it.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/tools/benchmark_model/measures.hpp"
#include "lapwing/cli/tools/model.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/layer_clock.hpp"
#include "lapwing/session/repeated_run.hpp"

namespace lapwing::detail::benchmark_model {

struct OpTimes {
  std::string type;
  std::string name;
  Microseconds times = {};
};

struct OpProfile {
  std::string graph_name = {};
  std::vector<OpTimes> operators = {};
  Microseconds totals = {};  ///< Of all operators, in each run.
};

/// TFLite's name for one of Lapwing's operators. Most differ only in their case.
inline std::string builtin_type(std::string op) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"and", "logical_and"},
      {"concatenate", "concatenation"},
      {"deconv2d", "transpose_conv"},
      {"divide", "div"},
      {"floor_divide", "floor_div"},
      {"gelu_tanh", "gelu"},
      {"matmul", "batch_matmul"},
      {"modulo", "floor_mod"},
      {"multiply", "mul"},
      {"negate", "neg"},
      {"not", "logical_not"},
      {"or", "logical_or"},
      {"power", "pow"},
      {"resize_nearest", "resize_nearest_neighbor"},
      {"subtract", "sub"},
      {"top_k", "topk_v2"},
  };
  for (const auto& [ours, theirs] : renamed) {
    if (op == ours) op = theirs;
  }
  replace_all(op, "2d", "_2d");
  for (char& letter : op) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return op;
}

/// Each row is named `[outputs]:index`, by the node's place in the file.
inline std::vector<OpTimes> rows_for(std::span<const StepInfo> steps, const Subgraph& graph) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t place = 0; place < graph.nodes.size(); ++place) places.emplace(graph.nodes[place].name, place);
  std::vector<OpTimes> rows;
  for (const StepInfo* layer : layers_of(steps)) {
    const StepInfo& step = *layer;
    const auto found = step.name.empty() ? places.end() : places.find(step.name);
    if (found == places.end()) {
      rows.push_back({builtin_type(step.op), join("[", step.name, "]:", rows.size())});
      continue;
    }
    const Node& node = graph.nodes[found->second];
    std::vector<std::string> outputs;
    for (const ValueId id : node.outputs) outputs.push_back(graph.value(id).name);
    std::string op = step.op;
    if (op == "convert") op = is_quantized(graph.value(node.outputs[0]).spec) ? "quantize" : "dequantize";
    rows.push_back({builtin_type(op), join("[", joined(outputs, ", "), "]:", found->second)});
  }
  return rows;
}

/// Requires a model that was prepared without fusion, and whose inputs are filled.
inline OpProfile profile_operators(OpenModel& model, std::int64_t runs) {
  Session& session = model.session();
  OpProfile profile{model.subgraph().name, rows_for(session.steps(), model.subgraph())};
  const RepeatedRun repeat{session};
  repeat();
  for (std::int64_t run = 0; run < runs; ++run) {
    LayerClock clock{session};
    repeat(&clock);
    double total_ns = 0;
    for (std::size_t row = 0; const LayerSpan& layer : clock.last_run()) {
      profile.operators[row++].times.add(layer.nanoseconds);
      total_ns += layer.nanoseconds;
    }
    profile.totals.add(total_ns);
  }
  return profile;
}

inline OpProfile profile_initialization(const OpenModel& model) {
  OpProfile profile{.operators = {{"ReadModel", "ReadModel/0"}, {"AllocateTensors", "AllocateTensors/0"}}};
  profile.operators[0].times.add(model.load_ns());
  profile.operators[1].times.add(model.prepare_ns());
  profile.totals.add(model.load_ns() + model.prepare_ns());
  return profile;
}

}  // namespace lapwing::detail::benchmark_model

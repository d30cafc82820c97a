#pragma once
// The runs of --run_individual, which time each of the net's operators.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lapwing/cli/tools/convert_and_benchmark/feeds.hpp"
#include "lapwing/host/order.hpp"

namespace lapwing::detail::convert_and_benchmark {

/// It has a session of its own, in which nothing is fused, so that every step belongs to one operator. The
/// transpositions that bring an operator's data into its kernel's layout do not count: in an ordinary run they cancel.
class OperatorRuns final : public StepListener {
 public:
  /// `net` is the model's predict net, if it is a Caffe2 model.
  OperatorRuns(OpenModel& model, const std::optional<caffe2::NetDef>& net, const Feeds& feeds, Index runs)
      : feeds_(feeds), session_(unfused(model)) {
    const std::vector<Node>& nodes = model.subgraph().nodes;
    if (net) {
      for (Index index = 0; const caffe2::OperatorDef& op : net->operators) {
        const std::string name = !op.name.empty() ? op.name : op.outputs.empty() ? "NO_OUTPUT" : op.outputs[0];
        rows_.push_back({join("ID_", index++, "_", op.type, "_", name), arguments_of(op)});
      }
      // The predict net's nodes are the last ones. A fill has none if it stood in for an input.
      auto node = nodes.rbegin();
      for (std::size_t index = rows_.size(); index-- > 0 && node != nodes.rend();) {
        if (net->operators[index].computes() && net->operators[index].type == node->operation.name())
          rows_[index].node = &*node++;
      }
    } else {
      for (const Node& node : nodes)
        rows_.push_back({join("ID_", rows_.size(), "_", node.operation.name(), "_", node.name), "", &node});
    }
    sort_stably(rows_, [](const Row& a, const Row& b) { return a.type < b.type; });
    note_shapes(model, smaller(runs, feeds.count()));
  }

  void run(Index number) {
    feeds_.load(session_, number);
    spent_.assign(session_.steps().size(), {});
    session_.run(*this).value();
    std::map<std::string, Total> totals;
    std::set<std::string> computing;
    for (const StepInfo& step : session_.steps()) {
      if (step.op != "transpose" && step.op != "reshape" && step.op != "copy") computing.insert(step.name);
    }
    for (std::size_t index = 0; const StepInfo& step : session_.steps()) {
      const Spent& spent = spent_[index++];
      if (step.op == "transpose" && computing.contains(step.name)) continue;
      Total& total = totals[step.name];
      total.spent.wall += spent.wall;
      total.spent.processor += spent.processor;
      total.flops += 2 * step.macs;
    }
    for (const Row& row : rows_) {
      const Total total = row.node == nullptr ? Total{} : std::exchange(totals[row.node->name], {});
      observe_time(row.type, row.type, total.spent);
      if (total.flops > 0) observe(row.type, "flops", "flop", std::to_string(total.flops));
      if (!row.shapes.empty()) observe(row.type, "tensor_shapes", "", row.shapes[to_size(number) % row.shapes.size()]);
      if (!row.arguments.empty()) observe(row.type, "op_args", "", row.arguments);
    }
  }

  void before(Index step) override {
    spent_[to_size(step)].processor = processor_ns();
    started_ = SteadyClock::now();
  }

  void after(Index step) override {
    Spent& spent = spent_[to_size(step)];
    spent.wall = static_cast<double>(SteadyClock::now() - started_);
    spent.processor = processor_ns() - spent.processor;
  }

 private:
  struct Row {
    std::string type;
    std::string arguments;
    const Node* node = nullptr;
    std::vector<std::string> shapes = {};  ///< Of its inputs, for each batch.
  };

  struct Total {
    Spent spent = {};
    std::int64_t flops = 0;
  };

  static SessionOptions unfused_options(OpenModel& model) {
    SessionOptions options = model.options();
    options.fuse = false;
    return options;
  }

  static Session unfused(OpenModel& model) { return model.session_for(model.graph(), unfused_options(model)).value(); }

  /// A list shows as None, as in Caffe2's tool.
  static std::string arguments_of(const caffe2::OperatorDef& op) {
    std::string text;
    for (const caffe2::Argument& argument : op.arguments) {
      std::string value = "None";
      if (argument.is_single && !argument.reals.empty()) value = streamed(static_cast<double>(argument.reals[0]));
      if (argument.is_single && !argument.strings.empty()) value = argument.strings[0].substr(0, 200);
      if (argument.is_single && !argument.integers.empty()) value = std::to_string(argument.integers[0]);
      text += join("{", argument.name, ": ", value, "}, ");
    }
    return text.empty() ? text : join("[", text, "]");
  }

  /// From a session whose outputs are all the operands. There is none if an operator that nothing needs is unsupported.
  void note_shapes(OpenModel& model, Index batches) {
    Graph graph = model.graph();
    std::vector<ValueId>& outputs = graph.subgraphs[to_size(model.subgraph_index())].outputs;
    std::map<ValueId, Index> ports;
    for (const Row& row : rows_) {
      for (const ValueId id : operands_of(row)) {
        if (ports.try_emplace(id, std::ssize(outputs)).second) outputs.push_back(id);
      }
    }
    HostResult<Session> all = model.session_for(graph, unfused_options(model));
    for (Index batch = 0; all && batch < batches; ++batch) {
      feeds_.load(*all, batch);
      all->run().value();
      for (Row& row : rows_) {
        std::string text;
        for (const ValueId id : operands_of(row)) text += shape_text(all->output(ports[id]).spec().shape);
        if (!text.empty()) row.shapes.push_back(join("[", text, "]"));
      }
    }
  }

  static std::vector<ValueId> operands_of(const Row& row) {
    std::vector<ValueId> ids = row.node == nullptr ? std::vector<ValueId>{} : row.node->inputs;
    std::erase(ids, no_value);
    return ids;
  }

  static std::string shape_text(const Shape& shape) {
    std::string text = "[";
    for (const Index extent : shape) text += join(extent, ", ");
    return text + "], ";
  }

  const Feeds& feeds_;
  Session session_;
  std::vector<Row> rows_;
  std::vector<Spent> spent_;
  std::uint64_t started_ = 0;
};

}  // namespace lapwing::detail::convert_and_benchmark

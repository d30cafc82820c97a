#pragma once
// Translates an ONNX graph, node by node, with the table of operators.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/onnx/control.hpp"
#include "lapwing/formats/onnx/operators.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"

namespace lapwing::detail::onnx {

inline constexpr std::int64_t oldest_opset = 7;
/// These meant something else in earlier opsets. The others are taken from those too.
inline constexpr std::string_view changed_by_oldest_opset =
    " Add And BatchNormalization Cast Concat Div Dropout Equal GRU Gemm GlobalLpPool Greater LSTM Less LpPool Mul Or "
    "PRelu Pad Pow RNN Reshape Selu Split Sub Tile Upsample Xor ";

/// Refuses the attributes, and the values of them, that an entry of the table does not list.
inline void check_attributes(const Attributes& attributes, std::string_view listed) {
  const std::string all = join(" ", listed, " ");
  for (const auto& [name, attribute] : attributes) {
    // Tools leave notes of their own under such names.
    if (name.starts_with("__") || all.find(join(" ", name, " ")) != std::string::npos) continue;
    const std::size_t found = all.find(join(" ", name, "="));
    require_support(found != std::string::npos, "the attribute '", name, "' is unsupported");
    const std::size_t first = found + name.size() + 2;
    const std::string choices = join("|", all.substr(first, all.find(' ', first) - first), "|");
    std::vector<std::string> values = attribute->strings;
    for (const std::int64_t value : attribute->integers)
      choices == "|TYPE|" ? (void)element_type(value) : values.push_back(join(value));
    for (const std::string& value : values) {
      require_support(value.find('|') == std::string::npos && choices.find(join("|", value, "|")) != std::string::npos,
                      name, " '", value, "' is unsupported");
    }
  }
}

class Translator {
 public:
  /// `owner` is that of the file's bytes.
  Translator(std::shared_ptr<const void> owner, Budget& budget) : owner_(std::move(owner)), budget_(budget) {}

  Graph translate(const GraphProto& main) {
    Scope scope;
    subgraphs_.emplace_back();
    fill(scope, main, true);
    for (const auto& [name, axes] : named_axes_) scope.graph.shared_axes.push_back(axes);
    subgraphs_[0] = std::move(scope.graph);
    return {.format = "onnx",
            .rounding = Rounding::fp32,
            .subgraphs = std::move(subgraphs_),
            .variables = std::move(variables_)};
  }

 private:
  /// Returns what is unsupported, if anything. Any other problem is thrown, after `context`.
  static std::string attempt(const std::function<void()>& step, const std::string& context) {
    const HostResult<> done = guarded(step);
    if (done) return {};
    if (done.error().kind() != ErrorKind::unsupported) fail(done.error().kind(), context, ": ", done.error().message());
    return done.error().message();
  }

  void fill(Scope& scope, const GraphProto& source, bool is_main) {
    scope.graph.name = source.name;
    // The model's inputs that have an initializer are optional. A body's are always given.
    for (const ValueInfo& input : is_main ? std::vector<ValueInfo>{} : source.inputs)
      scope.graph.inputs.push_back(scope.define({input.name}));
    for (const TensorProto& tensor : source.initializers) {
      if (!scope.defines(tensor.name)) add_constant(scope, tensor);
    }
    for (const ValueInfo& input : is_main ? source.inputs : std::vector<ValueInfo>{}) {
      if (scope.defines(input.name) && scope.graph.value(scope.find(input.name)).constant) {
        add_optional_input(scope, input);
      } else {
        add_input(scope, input);
      }
    }
    // All outputs come first, since nodes may be in any order.
    std::vector<Values> outputs;
    for (const NodeProto& node : source.nodes) {
      outputs.emplace_back();
      for (const std::string& name : node.outputs)
        outputs.back().push_back(scope.define({.name = name, .is_typed = false}));
    }
    for (std::size_t index = 0; index < outputs.size(); ++index)
      add_node(scope, source.nodes[index], std::move(outputs[index]));
    for (const ValueInfo& output : source.outputs) add_output(scope, output, is_main);
  }

  void add_constant(Scope& scope, const TensorProto& tensor) {
    // The stand-in keeps the graph whole until its blockers are listed.
    Value value{tensor.name, {.shape = {0}}, allocate_constant(0)};
    std::string obstacle =
        attempt([&] { value = constant_of(tensor, owner_, budget_); }, "tensor '" + tensor.name + "'");
    const ValueId id = scope.define(std::move(value));
    if (!obstacle.empty()) scope.obstruct(id, std::move(obstacle));
  }

  /// A free extent is given as `free`.
  TensorSpec claimed_spec(const ValueInfo& info, std::int64_t free) const {
    if (info.other_kind != nullptr) fail(ErrorKind::unsupported, info.other_kind, " are unsupported");
    std::vector<std::int64_t> extents = info.extents.value_or(std::vector<std::int64_t>{});
    std::ranges::replace_if(
        extents, [](std::int64_t extent) { return extent < 0; }, free);
    return spec_of(info.type, extents, budget_.limits());
  }

  /// With no output, this node is never pruned.
  static void refuse_port(Scope& scope, const std::string& name, const std::string& obstacle) {
    if (!obstacle.empty()) scope.graph.nodes.push_back({name, nodes::Unsupported{"tensor", obstacle}});
  }

  void add_input(Scope& scope, const ValueInfo& info) {
    require(!info.name.empty(), "an input has no name");
    Value value{.name = info.name, .free_axes = info.extents ? 0 : any_axes};
    const std::string obstacle = attempt([&] { value.spec = claimed_spec(info, 1); }, "input '" + info.name + "'");
    for (Index axis = 0; info.extents && axis < value.spec.shape.rank(); ++axis) {
      // Some exporters write 0 for a free extent, though it also is the true extent of an empty input.
      if ((*info.extents)[to_size(axis)] > 0) continue;
      value.free_axes |= 1U << axis;
      if (const std::string_view name = info.axis_names[to_size(axis)]; !name.empty())
        named_axes_[name].push_back({std::ssize(scope.graph.values), axis});
    }
    scope.graph.inputs.push_back(scope.define(std::move(value)));
    if (!obstacle.empty()) scope.obstruct(scope.graph.inputs.back(), obstacle);
    refuse_port(scope, info.name, obstacle);
  }

  /// It has the type and the shape of its default, and the free axes that the file declares.
  static void add_optional_input(Scope& scope, const ValueInfo& info) {
    const ValueId id = scope.find(info.name);
    if (!scope.obstacle(id).empty()) return;
    Value& value = scope.graph.value(id);
    const bool has_rank = info.extents && std::ssize(*info.extents) == value.spec.shape.rank();
    value.free_axes = has_rank ? 0 : any_axes;
    for (Index axis = 0; has_rank && axis < value.spec.shape.rank(); ++axis) {
      if ((*info.extents)[to_size(axis)] <= 0) value.free_axes |= 1U << axis;
    }
    scope.graph.optional_inputs.insert(id);
  }

  void add_output(Scope& scope, const ValueInfo& info, bool is_main) {
    require(!info.name.empty(), "an output has no name");
    const ValueId id = scope.find(info.name);
    scope.graph.outputs.push_back(id);
    refuse_port(scope, info.name, scope.obstacle(id));
    // Inference has the last word. The claim serves until a first run, and for a loop with no trip.
    const HostResult<TensorSpec> claim = guarded([&] { return claimed_spec(info, is_main ? 1 : 0); });
    if (claim && !scope.graph.value(id).is_typed) scope.graph.value(id).spec = *claim;
    if (is_main && !claim && claim.error().kind() == ErrorKind::unsupported)
      refuse_port(scope, info.name, claim.error().message());
  }

  void add_node(Scope& scope, const NodeProto& source, Values outputs) {
    Node node{.name = source.label(), .outputs = std::move(outputs), .file_operator = std::string{source.type}};
    const std::string obstacle = attempt(
        [&] {
          for (const std::string& name : source.inputs) node.inputs.push_back(scope.find(name));
          const bool is_control = source.type == "If" || source.type == "Loop" || source.type == "Scan";
          const Operator* definition = find_operator(source.type);
          require_support(is_control || definition != nullptr, nodes::Unsupported{}.reason);
          check_opset(source);
          for (const ValueId id : node.inputs) require_support(scope.obstacle(id).empty(), scope.obstacle(id));
          is_control ? add_control(scope, source, node) : add_composite(scope, source, *definition, node);
        },
        join(source.type, " '", node.name, "'"));
    if (obstacle.empty()) return;
    node.operation = nodes::Unsupported{source.type, obstacle};
    scope.graph.nodes.push_back(std::move(node));
  }

  static void check_opset(const NodeProto& source) {
    if (source.type.find('.') != std::string::npos) return;
    require(source.opset > 0, "the model imports no opset of the default domain");
    const bool has_changed = changed_by_oldest_opset.find(join(" ", source.type, " ")) != std::string_view::npos;
    require_support(source.opset >= oldest_opset || !has_changed, "opset ", source.opset,
                    " is unsupported; raise it to ", oldest_opset, " or later with onnx.version_converter");
  }

  void add_composite(Scope& scope, const NodeProto& source, const Operator& definition, Node node) {
    check_attributes(source.attributes, definition.attributes);
    while (!node.inputs.empty() && node.inputs.back() == no_value) node.inputs.pop_back();
    while (!node.outputs.empty() && scope.graph.value(node.outputs.back()).name.empty()) node.outputs.pop_back();
    require(std::ssize(node.inputs) >= definition.least_inputs, "needs ", definition.least_inputs, " inputs but has ",
            node.inputs.size());
    require(std::ssize(node.inputs) <= definition.most_inputs, "takes at most ", definition.most_inputs,
            " inputs but has ", node.inputs.size());
    if (node.outputs.empty()) return;
    for (const auto& [name, attribute] : source.attributes) {
      if (attribute->tensor && name == "value")
        node.inputs.push_back(scope.graph.add(constant_of(*attribute->tensor, owner_, budget_)));
    }
    Op op{source.attributes, source.opset, {}, std::ssize(node.outputs)};
    if (std::ranges::count(random_operators, definition.name, &Operator::name) > 0)
      op.generator = add_generator(variables_, node.name);
    node.operation = nodes::Composite{source.type, [&definition, op](Builder& b) { expand(b, definition, op); }};
    scope.graph.nodes.push_back(std::move(node));
  }

  Scope body_of(Scope& outer, const NodeProto& source, const char* name) {
    const Nesting nesting{depth_, budget_.limits()};
    const Attribute* attribute = source.attribute(name);
    require(attribute != nullptr && attribute->graph, "the graph '", name, "' is missing");
    Scope body{&outer};
    fill(body, *attribute->graph, false);
    return body;
  }

  void add_control(Scope& scope, const NodeProto& source, Node node) {
    if (source.type == "If") {
      require(node.inputs.size() == 1, "needs 1 input but has ", node.inputs.size());
      Scope if_true = body_of(scope, source, "then_branch");
      Scope if_false = body_of(scope, source, "else_branch");
      return add_if({subgraphs_, scope, std::move(node)}, if_true, if_false);
    }
    if (source.type == "Scan" && source.opset < 9) {
      const NodeProto later = without_batch(source);
      node.inputs.erase(node.inputs.begin());
      return add_control(scope, later, std::move(node));
    }
    Scope body = body_of(scope, source, "body");
    ControlSite site{subgraphs_, scope, std::move(node)};
    source.type == "Loop" ? add_loop(std::move(site), body) : add_scan(std::move(site), {source.attributes}, body);
  }

  std::shared_ptr<const void> owner_;
  Budget& budget_;
  std::vector<Subgraph> subgraphs_;
  std::vector<Value> variables_;
  std::map<std::string_view, std::vector<InputAxis>> named_axes_;  ///< Of the model's inputs.
  Index depth_ = 0;
};

}  // namespace lapwing::detail::onnx

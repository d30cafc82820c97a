#pragma once
// Reads a TOSA graph, checks it against the specification, and makes each operator a composite.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/read_options.hpp"
#include "lapwing/formats/tosa/bounds.hpp"
#include "lapwing/formats/tosa/control.hpp"
#include "lapwing/formats/tosa/level_8k.hpp"
#include "lapwing/formats/tosa/operand_check.hpp"
#include "lapwing/formats/tosa/options.hpp"
#include "lapwing/formats/tosa/read.hpp"
#include "lapwing/formats/tosa/unsigned_ports.hpp"
#include "lapwing/formats/tosa/upgrade.hpp"
#include "lapwing/graph/nodes/control.hpp"
#include "lapwing/graph/nodes/custom.hpp"
#include "lapwing/graph/nodes/unsupported.hpp"
#include "lapwing/graph/validate.hpp"

namespace lapwing {
namespace detail::tosa {

/// The rule is applied again, since the user may have chosen the inputs' extents.
inline ValueId expand(Builder& b, std::shared_ptr<const Use> stated, const Builtin* builtin) {
  Use use = *stated;
  for (Index index = 0; Tensor & input : use.inputs) {
    const Shape shape = b.shape(b.input(index++));
    expect(shape.rank() == input.rank(), input.described(), " cannot take the shape ", shape);
    input.shape = shape;
    expect(input.type == "SHAPE" || shape.count() > 0, input.described(), " has no elements");
  }
  const Shape shape = builtin->rule(use);
  expect(std::ranges::all_of(shape, [](Index extent) { return extent > 0; }), "its output would have the shape ",
         shape);
  check_size({use.out().stored, shape}, b.model().limits);
  use.outputs[0].shape = shape;
  return use.precision >= Precision::compliance ? lower_for_compliance(b, use, *builtin) : builtin->lower(b, use);
}

class Importer {
 public:
  Importer(Document document, const Limits& limits, const Options& options)
      : document_(std::move(document)), limits_(limits), options_(options), names_(document_.blocks.size()) {}

  /// Only the blocks that the first may come to call are looked at, each at the least depth at which it is called.
  Graph read() {
    graph_.subgraphs.resize(document_.blocks.size());
    reach(0, 0);
    has_free_inputs_ = !std::ranges::all_of(ports(0).inputs, &Tensor::is_static);
    for (; current_ < reached_.size(); ++current_) read_block();
    if (!errors_.empty()) throw Failure{errors_};
    if (!beyond_level_.empty()) throw Failure{beyond_level_};
    return std::move(graph_);
  }

 private:
  struct Reached {
    std::size_t block;
    Index nesting;
  };

  Block& block() { return document_.blocks[reached_[current_].block]; }
  Subgraph& subgraph() { return graph_.subgraphs[reached_[current_].block]; }

  /// Readies a block's tensors for its callers to look at.
  void reach(std::size_t index, Index nesting) {
    if (!names_[index].empty() || std::ranges::count(reached_, index, &Reached::block) > 0) return;
    reached_.push_back({index, nesting});
    Block& reached = document_.blocks[index];
    if (document_.version == Version::v0_80) Upgrade{reached}.run();
    for (ValueId id = 0; Tensor & tensor : reached.tensors) {
      // Arm's serializer repeats a tensor that a block both takes and returns.
      names_[index].emplace(tensor.name, id++);
      if (options_.precision != Precision::stated && is_real(tensor.stored)) widen(tensor);
    }
  }

  static void widen(Tensor& tensor) {
    if (tensor.elements) {
      std::vector<double> numbers(to_size(tensor.shape.count()));
      load_wide({tensor.stored, tensor.elements.get()}, std::ssize(numbers), numbers.data());
      tensor.elements = elements_from(numbers, ElementType::float64);
    }
    tensor.stored = ElementType::float64;
  }

  Values find(std::size_t index, const std::vector<std::string>& names) const {
    Values ids;
    for (const std::string& name : names) {
      expect(names_[index].contains(name), "block '", document_.blocks[index].name, "' has no tensor '", name, "'");
      ids.push_back(names_[index].at(name));
    }
    return ids;
  }

  std::vector<Tensor> tensors(std::size_t index, const std::vector<std::string>& names) const {
    std::vector<Tensor> found;
    for (const ValueId id : find(index, names)) found.push_back(document_.blocks[index].tensors[to_size(id)]);
    return found;
  }

  /// Notes what `check` throws.
  template <std::invocable Check>
  static void note(Diagnostics& problems, const std::string& context, const Check& check) {
    if (const HostResult<> checked = guarded(check, context); !checked) problems.add(checked.error());
  }

  void read_block() {
    const std::size_t index = reached_[current_].block;
    Subgraph& graph = subgraph();
    graph = {.name = block().name, .inputs = find(index, block().inputs), .outputs = find(index, block().outputs)};
    for (const Operator& op : block().operators) {
      if (!op.name.starts_with("CONST") || op.outputs.size() != 1 || !names_[index].contains(op.outputs[0])) continue;
      Tensor& tensor = block().tensors[to_size(names_[index].at(op.outputs[0]))];
      tensor.is_constant = tensor.elements && !tensor.is_variable;
    }
    for (const Tensor& tensor : block().tensors) graph.add(value_of(tensor));
    const std::set<std::string_view> unsigned_names = unsigned_tensors(block());
    for (const Values* ports : {&graph.inputs, &graph.outputs}) {
      for (const ValueId id : *ports) {
        graph.value(id).is_typed = true;
        graph.value(id).holds_unsigned = unsigned_names.contains(graph.value(id).name);
      }
    }
    for (const Operator& op : block().operators) {
      const std::string name = op.outputs.empty() ? op.name : op.outputs[0];
      note(errors_, join(op.name, " '", name, "'"), [&] { read_operator(op, name); });
    }
    if (!errors_.empty()) return;
    const HostResult<> sorted = guarded([&] { validate_and_sort(graph, limits_); });
    if (!sorted) errors_.add(sorted.error().kind(), join(erroneous, sorted.error().message()));
  }

  /// The types of results are left to the lowerings, which give bytes a zero point.
  Value value_of(const Tensor& tensor) {
    Value value{tensor.name, {tensor.stored, tensor.shape}, tensor.is_constant ? tensor.elements : nullptr};
    value.is_typed = tensor.is_constant;
    for (Index axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.shape[axis] == -1) value.free_axes |= 1U << axis;
      if (tensor.shape[axis] < 0) value.spec.shape[axis] = 1;
    }
    if (!tensor.is_variable) return value;
    // Blocks share a variable by its name.
    const auto [known, is_new] = variables_.emplace(tensor.name, std::ssize(graph_.variables));
    if (is_new) graph_.variables.push_back({tensor.name, value.spec});
    Value& variable = graph_.variables[to_size(value.variable = known->second)];
    expect(variable.spec == value.spec, "variable ", tensor.described(), " is also declared as ",
           to_string(variable.spec));
    if (!variable.constant) variable.constant = tensor.elements;
    return value;
  }

  void read_operator(const Operator& op, const std::string& name) {
    const std::size_t index = reached_[current_].block;
    const auto use =
        std::make_shared<const Use>(Use{op.attributes, op.name, tensors(index, op.inputs), tensors(index, op.outputs),
                                        document_.version, options_.precision});
    Node node{name, {}, find(index, op.inputs), find(index, op.outputs)};
    const HostResult<Operation> operation = guarded([&] { return translate(use); });
    if (!operation && operation.error().kind() != ErrorKind::unsupported) throw Failure{operation.error()};
    node.operation = operation ? *operation : nodes::Unsupported{op.name, operation.error().message()};
    if (operation && options_.is_level_8k)
      note(beyond_level_, join(op.name, " '", name, "'"), [&] { check_level_8k(*use, reached_[current_].nesting); });
    for (const ValueId id : node.outputs) {
      Value& output = subgraph().value(id);
      if (!operation) output.constant = nullptr;
      // Only the file can tell what these give.
      if (!operation || op.name == "CUSTOM") output.is_typed = true;
    }
    if (node.operation) add_node(std::move(node));
  }

  /// A variable is read before the node, and written after it.
  void add_node(Node node) {
    Subgraph& graph = subgraph();
    const auto stand_in = [&](ValueId id) {
      return graph.add({graph.value(id).name + "/value", graph.value(id).spec});
    };
    for (ValueId& id : node.inputs) {
      if (!graph.value(id).is_state()) continue;
      const ValueId variable = std::exchange(id, stand_in(id));
      graph.nodes.push_back({node.name, ops::Copy{}, {variable}, {id}});
    }
    std::vector<Node> writes;
    for (ValueId& id : node.outputs) {
      if (!graph.value(id).is_state()) continue;
      const ValueId variable = std::exchange(id, stand_in(id));
      writes.push_back({node.name, ops::Assign{}, {variable, id}});
    }
    graph.nodes.push_back(std::move(node));
    graph.nodes.insert(graph.nodes.end(), writes.begin(), writes.end());
  }

  /// A constant needs no operation.
  Operation translate(const std::shared_ptr<const Use>& shared) {
    const Use& use = *shared;
    for (const auto* operands : {&use.inputs, &use.outputs}) {
      for (const Tensor& tensor : *operands) {
        const auto is_extent = [&](Index extent) {
          return extent > 0 || (extent == -1 && has_free_inputs_) || tensor.type == "SHAPE";
        };
        expect(std::ranges::all_of(tensor.shape, is_extent), "the extents of ", tensor.described(),
               " must be positive");
      }
    }
    if (options_.is_level_8k) check_ranks_8k(use);
    const auto builtin = std::ranges::find(builtins(), use.name, &Builtin::name);
    if (builtin == builtins().end()) return translate_other(use);
    OperandCheck{use, builtin->operands, builtin->modes}.check();
    if (builtin->rule == nullptr) {
      expect(use.out().elements != nullptr, "the file lacks some of the elements of ", use.out().described());
      return {};
    }
    if (std::ranges::all_of(use.inputs, &Tensor::is_static)) {
      const Shape shape = builtin->rule(use);
      const auto agrees = [](Index found, Index stated) { return found == stated || stated == -1; };
      expect(std::ranges::equal(shape, use.out().shape, agrees), "the output must have the shape ", shape, ", not ",
             use.out().shape);
    }
    return nodes::composite(use.name, expand, shared, &*builtin);
  }

  Operation translate_other(const Use& use) {
    expect(!is_among(use.name, "UNKNOWN RESERVED"), "there is no such operator");
    expect(!use.name.starts_with("VARIABLE"), "a file marks a tensor as a variable, and IDENTITY reads and writes it");
    require_support(!use.name.ends_with("FFT2D"), "the fft extension is unsupported");
    require_support(is_among(use.name, "COND_IF WHILE_LOOP CUSTOM"), "only the operators of TOSA 1.0 are supported");
    if (use.name == "CUSTOM") {
      const std::string options = use.text("implementation_attrs");
      const auto* first = as<std::byte>(options.data());
      return nodes::custom(use.text("operator_name"), {first, first + options.size()});
    }
    const bool is_branch = use.name == "COND_IF";
    const std::size_t first = callee(use.text(is_branch ? "then_graph" : "cond_graph"));
    const std::size_t second = callee(use.text(is_branch ? "else_graph" : "body_graph"));
    (is_branch ? check_branch : check_loop)(use, ports(first), ports(second));
    for (const Tensor& tensor : use.outputs) OperandCheck::check_support(tensor);
    return (is_branch ? nodes::branch : nodes::loop)(static_cast<Index>(first), static_cast<Index>(second));
  }

  /// By the name of a block, or else of its region.
  std::size_t callee(const std::string& name) {
    auto found = std::ranges::find(document_.blocks, name, &Block::name);
    if (found == document_.blocks.end()) found = std::ranges::find(document_.blocks, name, &Block::region);
    expect(found != document_.blocks.end(), "there is no block '", name, "'");
    const auto index = to_size(found - document_.blocks.begin());
    reach(index, reached_[current_].nesting + 1);
    return index;
  }

  Ports ports(std::size_t index) const {
    return {tensors(index, document_.blocks[index].inputs), tensors(index, document_.blocks[index].outputs)};
  }

  Document document_;
  Limits limits_;
  Options options_;
  std::vector<std::map<std::string, ValueId>> names_;  ///< For each block.
  std::vector<Reached> reached_;
  std::size_t current_ = 0;
  bool has_free_inputs_ = false;
  std::map<std::string, Index> variables_;
  Graph graph_{.format = "tosa", .rounding = Rounding::stated};
  Diagnostics errors_;
  Diagnostics beyond_level_;
};

/// As `read_tosa`, for a checker of graphs.
inline HostResult<Graph> read_checked(std::span<const std::byte> bytes, const Limits& limits, const Options& options,
                                      std::shared_ptr<const void> owner = {}) {
  return guarded([&] {
    require(is_model(bytes), "this is not a TOSA graph: the identifier TOSA is missing");
    return Importer{Reader{bytes, std::move(owner), limits}.read(), limits, options}.read();
  });
}

}  // namespace detail::tosa

/// The graph's constants may point into `bytes`, and keep `owner` alive. With no owner, `bytes` must outlive the graph
/// and its sessions.
inline HostResult<Graph> read_tosa(std::span<const std::byte> bytes, const ReadOptions& options = {},
                                   std::shared_ptr<const void> owner = {}) {
  return detail::tosa::read_checked(bytes, options.limits, {}, std::move(owner));
}

}  // namespace lapwing

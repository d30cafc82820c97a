#pragma once
// Adds nodes to a graph while its shapes are inferred: for composite operators, and for the passes that rewrite it.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/model_context.hpp"
#include "lapwing/graph/operands.hpp"

namespace lapwing::detail {

/// The inference that a builder adds nodes to.
class Assembler {
 public:
  virtual ~Assembler() = default;
  virtual Subgraph& graph() = 0;
  virtual const ModelContext& model() const = 0;
  virtual Budget& budget() = 0;
  virtual ValueId add_value(Value value) = 0;
  virtual bool is_deferred(ValueId id) const = 0;
  virtual bool folds_late(ValueId id) const = 0;
  /// Infers the node, and folds it if it can. Throws if only a run can tell its shapes, unless it `may_defer`.
  virtual void add_node(Node node, bool may_defer) = 0;
  virtual Index nodes_visited() const = 0;
};

/// An element type with its quantisation.
struct Format {
  Format(ElementType stored, TensorQuantization levels = {})  // NOLINT(*-explicit-*): most types are not quantised
      : type(stored), quantization(std::move(levels)) {}
  Format(const TensorSpec& spec) : Format(spec.type, spec.quantization) {}  // NOLINT(*-explicit-*): as that tensor

  ElementType type;
  TensorQuantization quantization;
};

using Values = std::vector<ValueId>;

/// What a composite's function works with. It returns everything by value, since each new value can move the others.
class Builder {
 public:
  Builder(Assembler& assembler, const Node& node)
      : assembler_(assembler), node_(node), results_(node.outputs.size(), no_value) {}

  const ModelContext& model() const { return assembler_.model(); }

  // The composite's own operands.

  const Values& inputs() const { return node_.inputs; }
  bool has(Index index) const { return optional(index) != no_value; }
  ValueId optional(Index index) const { return index < std::ssize(inputs()) ? inputs()[to_size(index)] : no_value; }
  ValueId input(Index index = 0) const {
    require(has(index), "input ", index, " is missing");
    return optional(index);
  }

  Index output_count() const { return std::ssize(results_); }
  /// An output as the file describes it, if it does.
  TensorSpec declared(Index index = 0) const {
    require(index < output_count(), "needs ", index + 1, " outputs but has ", output_count());
    return value(node_.outputs[to_size(index)]).spec;
  }

  /// Gives the results in order. Those past the node's outputs are dropped.
  void finish(const Values& results) {
    require(results.size() >= results_.size(), "has at most ", results.size(), " outputs, not ", results_.size());
    std::copy_n(results.begin(), results_.size(), results_.begin());
  }
  void finish(ValueId result) { finish(Values{result}); }
  const Values& results() const { return results_; }

  // Any value.

  /// The extents as formulas. A composite that asks only for these is expanded once for all shapes.
  Dims dims(ValueId id) const { return known(id).dims ? *value(id).dims : Dims{value(id).spec.shape}; }
  /// For the questions that formulas alone do not settle.
  Symbols& symbols() const { return assembler_.graph().symbols; }

  /// These two fix the symbols in the shape, so the graph is compiled again when one of those changes.
  Shape shape(ValueId id) const { return fixed(id).spec.shape; }
  TensorSpec spec(ValueId id) const { return fixed(id).spec; }

  Index rank(ValueId id) const { return known(id).spec.shape.rank(); }
  /// No extent that is a formula is ever 0, but for that of an input which grows. That never counts as empty.
  bool is_empty(ValueId id) const { return known(id).spec.shape.count() == 0 && !assembler_.graph().is_growing(id); }
  /// That of a scalar with its type and quantisation.
  TensorSpec element_spec(ValueId id) const { return {type(id), {}, quantization(id)}; }
  TensorQuantization quantization(ValueId id) const { return known(id).spec.quantization; }
  ElementType type(ValueId id) const { return known(id).spec.type; }
  bool holds_formulas(ValueId id) const { return value(id).extents != nullptr; }
  bool is_constant(ValueId id) const { return value(id).constant != nullptr; }
  /// Also for dequantised weights, which become constants only once the integer operators have been found.
  bool will_be_constant(ValueId id) const { return is_constant(id) || assembler_.folds_late(id); }

  /// Counts a negative axis from the end.
  Index axis(ValueId id, std::int64_t axis) const {
    require(axis >= -rank(id) && axis < rank(id), "a tensor of shape ", value(id).spec.shape, " has no axis ", axis);
    return static_cast<Index>(axis < 0 ? axis + rank(id) : axis);
  }

  /// The elements of a value that shapes or attributes depend on. If only a run can tell them, the composite is
  /// expanded during the run instead, and again whenever they change.
  const std::byte* contents(ValueId id) const {
    if (!value(id).has_contents()) throw NeedsRunTimeValue{id};
    return data(id);
  }

  /// `contents`, for a composite that works its results out itself. It is then expanded in every run.
  const std::byte* data(ValueId id) const {
    if (value(id).extents) throw NeedsFixedExtent{value(id).extents->symbols()};
    if (!is_constant(id)) throw NeedsRunTimeValue{};
    align_constant(assembler_.graph().value(id), assembler_.budget());
    return value(id).constant.get();
  }

  /// `contents`, widened.
  template <Wide T>
  std::vector<T> elements(ValueId id) const {
    require_number(type(id));
    const std::byte* stored = contents(id);
    std::vector<T> wide(to_size(shape(id).count()));
    load_wide({type(id), stored}, std::ssize(wide), wide.data());
    return wide;
  }

  /// Extents, axes or places. Those beyond 2^60, which stand for "the end", are brought back to it.
  std::vector<Index> integers(ValueId id) const {
    require(is_integer(type(id)), "'", value(id).name, "' must hold integers, not ", type(id));
    std::vector<Index> list;
    for (const std::int64_t element : elements<std::int64_t>(id))
      list.push_back(static_cast<Index>(clamped<std::int64_t>(element, -farthest, farthest)));
    return list;
  }

  /// `integers`, as formulas.
  std::vector<Dim> extents(ValueId id) const {
    if (!value(id).extents) {
      const std::vector<Index> numbers = integers(id);
      return {numbers.begin(), numbers.end()};
    }
    std::vector<Dim> list = value(id).extents->elements();
    for (Dim& element : list) element = element.is_fixed() ? clamped(element.fixed(), -farthest, farthest) : element;
    return list;
  }

  Index integer(ValueId id) const { return integers(single(id))[0]; }
  double real(ValueId id) const { return elements<double>(single(id))[0]; }

  // New values.

  /// The result has the `format`, or else the one that the operator gives it: usually its first input's.
  ValueId add(Operation operation, Values inputs, const std::optional<Format>& format = {}) {
    const ValueId output = fresh(format);
    assembler_.add_node({node_.name, std::move(operation), std::move(inputs), {output}}, false);
    return output;
  }

  /// For an operator with several outputs, or none.
  Values add_with_outputs(Index count, Operation operation, Values inputs) {
    Values outputs;
    while (std::ssize(outputs) < count) outputs.push_back(fresh({}));
    assembler_.add_node({node_.name, std::move(operation), std::move(inputs), outputs}, false);
    return outputs;
  }

  /// With the outputs that the composite declares.
  Values add_as_declared(Operation operation, Values inputs) {
    Values outputs;
    for (const ValueId id : node_.outputs) outputs.push_back(assembler_.add_value(Value{value(id)}));
    assembler_.add_node({node_.name, std::move(operation), std::move(inputs), outputs}, false);
    return outputs;
  }

  /// A constant whose elements `fill(bytes)` writes.
  template <std::invocable<std::byte*> Fill>
  ValueId constant(const TensorSpec& spec, const Fill& fill) {
    check_size(spec, model().limits);
    assembler_.budget().charge(spec.bytes());
    const std::shared_ptr<std::byte> bytes = allocate_constant(spec.bytes());
    fill(bytes.get());
    return assembler_.add_value({node_.name + "/constant", spec, bytes});
  }

  /// Requires an element for each of the shape's.
  template <Wide T>
  ValueId constant(ElementType type, const Shape& shape, const std::vector<T>& elements) {
    require_number(type);
    return constant({type, shape}, [&](std::byte* to) { store_wide(elements.data(), shape.count(), type, to); });
  }

  /// A constant that exists already, and whose elements are not copied.
  ValueId share(const Value& constant) { return assembler_.add_value(constant); }

  ValueId scalar(ElementType type, double element) { return constant(type, {}, std::vector{element}); }

  /// A vector of int64.
  ValueId list(const Shape& shape) { return list(std::span<const Index>{shape}); }
  ValueId list(std::span<const Index> integers) {
    return constant(ElementType::int64, {std::ssize(integers)},
                    std::vector<std::int64_t>(integers.begin(), integers.end()));
  }

  ValueId list(const Dims& dims) { return extents(ElementType::int64, {dims.rank()}, {dims.begin(), dims.end()}); }

  /// A tensor of int32 or int64. It is a constant unless some element depends on a symbol.
  ValueId extents(ElementType type, const Shape& shape, std::vector<Dim> elements) {
    Value made{node_.name + "/extents", {type, shape}};
    set_extents(made, std::move(elements), symbols());
    return assembler_.add_value(std::move(made));
  }

  /// One of the model's variables, to read or to assign to.
  ValueId state(Index variable) {
    require(variable >= 0 && variable < std::ssize(model().variables), "variable ", variable, " does not exist");
    const Value& declared = model().variables[to_size(variable)];
    return assembler_.add_value({.name = declared.name, .spec = declared.spec, .variable = variable});
  }

  /// Puts the nodes of one of the composite's callees here, and returns its outputs.
  Values call(Index subgraph, const Values& arguments) {
    const Subgraph& callee = model().subgraphs[to_size(subgraph)];
    require(arguments.size() == callee.inputs.size(), "subgraph ", subgraph, " takes ", callee.inputs.size(),
            " inputs, not ", arguments.size());
    Values copies(callee.values.size(), no_value);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      require(arguments[index] != no_value, "input ", index, " of subgraph ", subgraph, " is missing");
      copies[to_size(callee.inputs[index])] = arguments[index];
    }
    const auto copied = [&](Values ids) {
      for (ValueId& id : ids) {
        if (id == no_value) continue;
        if (copies[to_size(id)] == no_value) copies[to_size(id)] = assembler_.add_value(callee.value(id));
        id = copies[to_size(id)];
      }
      return ids;
    };
    for (const Node& node : callee.nodes)
      assembler_.add_node({node.name, node.operation, copied(node.inputs), copied(node.outputs)}, true);
    return copied(callee.outputs);
  }

  /// By the whole inference so far, folded ones included.
  Index nodes_visited() const { return assembler_.nodes_visited(); }

 private:
  static constexpr Index farthest = PTRDIFF_MAX / 8;

  const Value& value(ValueId id) const {
    require(id != no_value, "an input is missing");
    return assembler_.graph().value(id);
  }

  const Value& known(ValueId id) const {
    if (id != no_value && assembler_.is_deferred(id)) throw NeedsRunTimeValue{};
    return value(id);
  }

  const Value& fixed(ValueId id) const {
    if (known(id).dims) throw NeedsFixedExtent{value(id).dims->symbols()};
    return value(id);
  }

  ValueId single(ValueId id) const {
    require(shape(id).count() == 1, "'", value(id).name, "' must be one element, not ", shape(id));
    return id;
  }

  ValueId fresh(const std::optional<Format>& format) {
    Value made{.name = join(node_.name, "/", made_++), .is_typed = format.has_value()};
    if (format) made.spec = {format->type, {}, format->quantization};
    return assembler_.add_value(std::move(made));
  }

  Assembler& assembler_;
  const Node& node_;
  Values results_;
  Index made_ = 0;
};

}  // namespace lapwing::detail

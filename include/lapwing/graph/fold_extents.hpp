#pragma once
// Folds the arithmetic that models do on shapes, as constant folding does, but on formulas.

#include <optional>
#include <utility>
#include <vector>

#include "lapwing/graph/constants.hpp"
#include "lapwing/graph/evaluate.hpp"
#include "lapwing/graph/extent_rules.hpp"

namespace lapwing::detail {

class ExtentFolder {
 public:
  ExtentFolder(Subgraph& graph, const Node& node, Budget& budget) : graph_(graph), node_(node), budget_(budget) {}

  /// Gives the node's output its elements, if it can. Requires an output that has its shape.
  bool fold() {
    if (node_.outputs.size() != 1 || !is_short(graph_.value(node_.outputs[0]))) return false;
    for (const ValueId id : node_.inputs) {
      if (id != no_value && (!graph_.value(id).has_contents() || !is_short(graph_.value(id)))) return false;
    }
    const ElementType type = graph_.value(node_.outputs[0]).spec.type;
    if (const auto* binary = node_.operation.as<ops::Binary>())
      return binary->integers == IntegerRule::wrapping && holds_extents(input(0).spec.type) &&
             combine(binary->arithmetic);
    if (is_one_of<ops::Cast>(node_)) return cast(type);
    const InputSet moved = is_one_of<ops::Select>(node_) ? input_set(1, 2) : node_.operation.traits().moves;
    return holds_extents(type) && moved != 0 && move(moved);
  }

 private:
  static constexpr Index most_elements = 4 * max_rank;

  static bool holds_extents(ElementType type) { return type == ElementType::int32 || type == ElementType::int64; }
  static bool is_short(const Value& value) { return value.spec.shape.count() <= most_elements; }
  const Value& input(Index index) const { return graph_.value(node_.inputs[to_size(index)]); }

  bool give(std::vector<Dim> elements) {
    Value& output = graph_.value(node_.outputs[0]);
    if (holds_extents(output.spec.type)) {
      set_extents(output, std::move(elements), graph_.symbols);
      return true;
    }
    const std::shared_ptr<std::byte> bytes = allocate_constant(output.spec.bytes());
    for (Index i = 0; i < std::ssize(elements); ++i) {
      const std::int64_t number = elements[to_size(i)].fixed();
      store_wide(&number, 1, output.spec.type, bytes.get(), i);
    }
    output.constant = bytes;
    return true;
  }

  bool cast(ElementType type) { return holds_extents(type) && give(extents_in(input(0))); }

  /// An operator that only moves elements is run on their numbers in a list.
  bool move(InputSet moved) {
    Subgraph numbered;
    Node copy{node_.name, node_.operation};
    std::vector<Dim> pool{0};  // Padding is 0.
    for (Index index = 0; index < std::ssize(node_.inputs); ++index) {
      if (node_.inputs[to_size(index)] == no_value) return false;
      Value value = input(index);
      if (!includes(moved, index) && value.extents) return false;
      if (includes(moved, index)) {
        std::vector<Dim> numbers;
        for (const Dim& element : extents_in(value)) {
          numbers.emplace_back(std::ssize(pool));
          pool.push_back(element);
        }
        value.extents = nullptr;
        set_extents(value, std::move(numbers), {});
      } else if (includes(node_.operation.traits().constants, index)) {
        return false;  // Such as an element to pad with, which would be taken for a number in the list.
      }
      copy.inputs.push_back(numbered.add(std::move(value)));
    }
    copy.outputs = {numbered.add(graph_.value(node_.outputs[0]))};
    evaluate(numbered, copy, Rounding::tflm, budget_);
    std::vector<Dim> elements = extents_in(numbered.value(copy.outputs[0]));
    for (Dim& element : elements) element = pool[to_size(element.fixed())];
    return give(std::move(elements));
  }

  bool combine(Arithmetic arithmetic) {
    const std::vector<Dim> left = extents_in(input(0));
    const std::vector<Dim> right = extents_in(input(1));
    const std::size_t count = to_size(graph_.value(node_.outputs[0]).spec.shape.count());
    if ((left.size() != 1 && left.size() != count) || (right.size() != 1 && right.size() != count)) return false;
    std::vector<Dim> results;
    for (std::size_t i = 0; i < count; ++i) {
      const std::optional<Dim> result = combined(arithmetic, left[i % left.size()], right[i % right.size()]);
      if (!result) throw NeedsFixedExtent{symbols_read(graph_, node_)};
      results.push_back(*result);
    }
    return give(std::move(results));
  }

  std::optional<Dim> combined(Arithmetic arithmetic, const Dim& a, const Dim& b) {
    Symbols& symbols = graph_.symbols;
    const auto truth = [](bool holds) { return Dim{holds ? 1 : 0}; };
    switch (arithmetic) {
      case Arithmetic::add: return a + b;
      case Arithmetic::subtract: return a - b;
      case Arithmetic::multiply: return a * b;
      case Arithmetic::divide:
      case Arithmetic::floor_divide: return a.divided_by(b);
      case Arithmetic::minimum: return symbols.smaller(a, b);
      case Arithmetic::maximum: return symbols.larger(a, b);
      case Arithmetic::equal: return truth(symbols.is_equal(a, b));
      case Arithmetic::not_equal: return truth(!symbols.is_equal(a, b));
      case Arithmetic::less: return truth(symbols.is_less(a, b));
      case Arithmetic::less_equal: return truth(symbols.is_at_most(a, b));
      case Arithmetic::greater: return truth(symbols.is_less(b, a));
      case Arithmetic::greater_equal: return truth(symbols.is_at_most(b, a));
      default: return {};
    }
  }

  Subgraph& graph_;
  const Node& node_;
  Budget& budget_;
};

}  // namespace lapwing::detail

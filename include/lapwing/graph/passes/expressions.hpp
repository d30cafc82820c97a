#pragma once
// Reads float arithmetic back from the nodes that spell it out, whichever way round its operands are.

#include <cmath>
#include <optional>
#include <utility>

#include "lapwing/graph/passes/rewriter.hpp"

namespace lapwing::detail {

class Expressions {
 public:
  Expressions(const Rewriter& graph, const Builder& b) : graph_(graph), b_(b) {}

  /// `factor * value + term`.
  struct Line {
    ValueId value = no_value;
    double factor = 1;
    double term = 0;
  };

  /// Files round their constants.
  static constexpr double single_precision = 2e-5;
  static bool is_near(double stated, double exact, double precision = single_precision) {
    return std::fabs(stated - exact) <= precision * std::fabs(exact);
  }

  /// A constant of one element.
  std::optional<double> number(ValueId id) const {
    return b_.is_constant(id) && b_.dims(id).count() == 1 ? std::optional{b_.real(id)} : std::nullopt;
  }

  /// Whether a value is the result of this float arithmetic, with no activation.
  bool is(Arithmetic arithmetic, ValueId id) const {
    const auto* binary = graph_.made_by<ops::Binary>(id);
    return binary != nullptr && binary->arithmetic == arithmetic && binary->clamp == Clamp{} &&
           compose::is_float32(b_, id);
  }

  bool is(Function function, ValueId id) const {
    const auto* unary = graph_.made_by<ops::Unary>(id);
    return unary != nullptr && unary->activation.function == function && unary->activation.clamp == Clamp{} &&
           compose::is_float32(b_, id);
  }

  /// Requires a producer with two inputs.
  std::pair<ValueId, ValueId> sides(ValueId id) const { return {graph_.operand(id, 0), graph_.operand(id, 1)}; }

  /// The operands of an addition or a multiplication, both ways round; nothing for any other value.
  std::vector<std::pair<ValueId, ValueId>> either_way(Arithmetic arithmetic, ValueId id) const {
    if (!is(arithmetic, id)) return {};
    const auto [first, second] = sides(id);
    return {{first, second}, {second, first}};
  }

  /// One node of arithmetic with a number, before any activation that it has.
  std::optional<Line> step_of(ValueId id) const {
    const auto* binary = graph_.made_by<ops::Binary>(id);
    if (binary == nullptr || !compose::is_float32(b_, id)) return {};
    const auto [left, right] = sides(id);
    const bool is_last = number(right).has_value();
    const ValueId value = is_last ? left : right;
    const std::optional<double> stated = number(is_last ? right : left);
    if (!stated || b_.dims(value) != b_.dims(id)) return {};
    switch (binary->arithmetic) {
      case Arithmetic::add: return Line{value, 1, *stated};
      case Arithmetic::subtract: return is_last ? Line{value, 1, -*stated} : Line{value, -1, *stated};
      case Arithmetic::multiply: return Line{value, *stated};
      case Arithmetic::divide: return is_last && *stated != 0 ? std::optional{Line{value, 1 / *stated}} : std::nullopt;
      default: return {};
    }
  }

  /// Looks through arithmetic with numbers, as far as a value that something else reads too.
  Line line_of(Line line) const {
    for (Index steps = 0; steps < most_steps && graph_.is_private(line.value); ++steps) {
      const std::optional<Line> step = step_of(line.value);
      if (!step || graph_.made_by<ops::Binary>(line.value)->clamp != Clamp{}) break;
      line = {step->value, line.factor * step->factor, line.factor * step->term + line.term};
    }
    return line;
  }

  ValueId without_reshapes(ValueId id) const {
    for (Index steps = 0; steps < most_steps && graph_.made_by<ops::Reshape>(id) != nullptr; ++steps)
      id = graph_.operand(id);
    return id;
  }

 protected:
  /// Bounds the work for a node, however long the chain before it is.
  static constexpr Index most_steps = 6;

  const Rewriter& graph() const { return graph_; }
  const Builder& values() const { return b_; }

 private:
  const Rewriter& graph_;
  const Builder& b_;
};

}  // namespace lapwing::detail

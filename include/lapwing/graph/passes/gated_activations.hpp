#pragma once
// Finds the activations that exporters spell out as x times a gate: SiLU, hard-swish and both forms of GELU.

#include <algorithm>
#include <array>
#include <numbers>
#include <optional>
#include <vector>

#include "lapwing/graph/passes/expressions.hpp"

namespace lapwing::detail {

class GatedActivations : Expressions {
 public:
  /// A rule for `Rewriter`. A graph that `computes_in_halves` has rounded its constants to those.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node, bool computes_in_halves) {
    const GatedActivations reader{graph, b, computes_in_halves ? 0x1p-10 : single_precision};
    const ValueId output = node.outputs[0];
    if (!reader.is(Arithmetic::multiply, output) && !reader.is(Arithmetic::divide, output)) return no_value;
    std::vector<Line> factors;
    const double factor = reader.collect_factors(output, factors, 0);
    for (std::size_t side = 0; side < 2 && factors.size() == 2; ++side) {
      const Line& x = factors[side];
      const Line& gate = factors[1 - side];
      if (x.term != 0 || b.dims(x.value) != b.dims(output)) continue;
      const double weight = factor * x.factor;
      if (const Operation found = reader.activation_of(x.value, {gate.value, weight * gate.factor, weight * gate.term}))
        return b.add(found, {x.value});
    }
    return no_value;
  }

 private:
  /// From the constant term up.
  using Cubic = std::array<double, 4>;

  GatedActivations(const Rewriter& graph, const Builder& b, double precision)
      : Expressions(graph, b), precision_(precision) {}

  bool matches(double stated, double exact) const { return is_near(stated, exact, precision_); }
  bool matches(const Cubic& stated, const Cubic& exact) const {
    return std::ranges::equal(stated, exact, [&](double a, double b) { return matches(a, b); });
  }

  /// Returns the product of the numbers among them.
  double collect_factors(ValueId id, std::vector<Line>& factors, Index depth) const {
    if (depth < most_steps && (depth == 0 || graph().is_private(id))) {
      const std::optional<Line> step = step_of(id);
      if (step && (is(Arithmetic::multiply, id) || is(Arithmetic::divide, id)))
        return step->factor * collect_factors(step->value, factors, depth + 1);
      if (is(Arithmetic::multiply, id)) {
        const double first = collect_factors(graph().operand(id, 0), factors, depth + 1);
        return first * collect_factors(graph().operand(id, 1), factors, depth + 1);
      }
    }
    factors.push_back(line_of({id}));
    return 1;
  }

  static std::optional<Cubic> product_of(const Cubic& a, const Cubic& b) {
    Cubic product = {};
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        if (a[i] * b[j] == 0) continue;
        if (i + j >= product.size()) return {};
        product[i + j] += a[i] * b[j];
      }
    }
    return product;
  }

  /// The value as a polynomial in `x`. With `unclamped`, what it is before its node's activation.
  std::optional<Cubic> cubic_of(ValueId id, ValueId x, Index depth = 0, bool unclamped = false) const {
    if (id == x) return Cubic{0, 1};
    if (const std::optional<double> stated = number(id)) return Cubic{*stated};
    const auto* binary = graph().made_by<ops::Binary>(id);
    if (binary == nullptr || depth > most_steps || (binary->clamp != Clamp{} && !unclamped)) return {};
    const std::optional<Line> step = step_of(id);
    std::optional<Cubic> left = cubic_of(step ? step->value : graph().operand(id, 0), x, depth + 1);
    if (!left) return {};
    if (step) {
      for (double& coefficient : *left) coefficient *= step->factor;
      (*left)[0] += step->term;
      return left;
    }
    const std::optional<Cubic> right = cubic_of(graph().operand(id, 1), x, depth + 1);
    if (right && binary->arithmetic == Arithmetic::multiply) return product_of(*left, *right);
    if (!right || binary->arithmetic != Arithmetic::add) return {};
    std::ranges::transform(*left, *right, left->begin(), std::plus{});
    return left;
  }

  /// Nothing unless x times this gate is an activation that has a kernel.
  Operation activation_of(ValueId x, const Line& gate) const {
    const auto has_form = [&](Function function, double factor, double term, const Cubic& argument) {
      if (!is(function, gate.value) || !matches(gate.factor, factor) || !matches(gate.term, term)) return false;
      const std::optional<Cubic> found = cubic_of(graph().operand(gate.value), x);
      return found && matches(*found, argument);
    };
    constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (has_form(Function::logistic, 1, 0, {0, 1})) return ops::Unary{{Function::swish}};
    if (has_form(Function::erf, 0.5, 0.5, {0, 1 / std::numbers::sqrt2})) return ops::Unary{{Function::gelu}};
    if (has_form(Function::tanh, 0.5, 0.5, {0, slope, 0, 0.044715 * slope})) return ops::Unary{{Function::gelu_tanh}};
    return is_hard_sigmoid(x, gate) ? ops::Unary{{Function::hard_swish}} : Operation{};
  }

  bool is_hard_sigmoid(ValueId x, const Line& gate) const {
    const auto* activate = graph().made_by<ops::Unary>(gate.value);
    const auto* binary = graph().made_by<ops::Binary>(gate.value);
    if (binary == nullptr && (activate == nullptr || activate->activation.function != Function::identity)) return false;
    const Clamp limits = binary != nullptr ? binary->clamp : activate->activation.clamp;
    const auto line = binary != nullptr ? cubic_of(gate.value, x, 0, true) : cubic_of(graph().operand(gate.value), x);
    const auto top = static_cast<double>(limits.high);
    return line && limits.low == 0 && gate.term == 0 && matches(gate.factor * top, 1) &&
           matches(*line, Cubic{top / 2, top / 6});
  }

  double precision_;
};

}  // namespace lapwing::detail

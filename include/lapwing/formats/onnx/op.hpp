#pragma once
// What an operator's function sees of its node, and how the table of operators describes it.

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/expansion.hpp"
#include "lapwing/formats/onnx/model.hpp"
#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/activations.hpp"
#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/layers.hpp"
#include "lapwing/graph/compose/normalization.hpp"

namespace lapwing::detail::onnx {

// Operators are written almost wholly in these functions.
using namespace compose;  // NOLINT(*-using-namespace)

/// A node's operands and attributes. An operator that extends another can hand that one a changed copy.
struct Op {
  Attributes attributes = {};
  std::int64_t opset = 0;
  Values inputs = {};
  Index outputs = 1;
  Index generator = -1;  ///< Of a random operator: the variable that is its state.

  ValueId optional(Index index) const { return index < std::ssize(inputs) ? inputs[to_size(index)] : no_value; }
  bool has(Index index) const { return optional(index) != no_value; }
  ValueId operator[](Index index) const {
    require(has(index), "input ", index, " is missing");
    return optional(index);
  }

  Op on(Values others) const { return {attributes, opset, std::move(others), outputs, generator}; }

  bool states(std::string_view name) const { return attributes.contains(name); }

  /// Empty if the attribute is absent. Those beyond 2^60, which stand for "the end", are brought back to it.
  Integers integers(std::string_view name) const {
    constexpr std::int64_t bound = PTRDIFF_MAX / 8;
    require(find(name).reals.empty() && find(name).strings.empty(), "the attribute '", name, "' must hold integers");
    Integers list;
    for (const std::int64_t each : find(name).integers)
      list.push_back(static_cast<Index>(clamped(each, -bound, bound)));
    return list;
  }
  const std::vector<float>& reals(std::string_view name) const { return find(name).reals; }
  const std::vector<std::string>& strings(std::string_view name) const { return find(name).strings; }

  Index integer(std::string_view name) const {
    require(states(name), "the attribute '", name, "' is missing");
    require(find(name).integers.size() == 1, "the attribute '", name, "' must be an integer");
    return integers(name)[0];
  }
  Index integer(std::string_view name, Index fallback) const { return states(name) ? integer(name) : fallback; }
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }

  double real(std::string_view name, double fallback) const {
    require(!states(name) || reals(name).size() == 1, "the attribute '", name, "' must be a float");
    return states(name) ? static_cast<double>(reals(name)[0]) : fallback;
  }

  std::string text(std::string_view name, const char* fallback = "") const {
    require(!states(name) || strings(name).size() == 1, "the attribute '", name, "' must be a string");
    return states(name) ? strings(name)[0] : fallback;
  }

  ElementType type(std::string_view name, ElementType fallback) const {
    return states(name) ? element_type(integer(name)) : fallback;
  }

  /// A list that early opsets have as an attribute, and later ones as an input. Empty if it is neither.
  Integers list(const Builder& b, std::string_view name, Index input) const {
    return has(input) ? b.integers(optional(input)) : integers(name);
  }

  /// The same, as formulas.
  std::vector<Dim> extents(const Builder& b, std::string_view name, Index input) const {
    if (has(input)) return b.extents(optional(input));
    const Integers numbers = integers(name);
    return {numbers.begin(), numbers.end()};
  }

 private:
  const Attribute& find(std::string_view name) const {
    static const Attribute absent;
    const auto found = attributes.find(name);
    return found == attributes.end() ? absent : *found->second;
  }
};

struct Operator {
  std::string_view name;
  Index least_inputs;
  Index most_inputs;
  TypeRule types;  ///< What any opset allows.
  Results (*expand)(Builder&, const Op&);
  /// Every attribute that it takes, between spaces. "mode=a|b" names the values too, and "to=TYPE" is a data type.
  /// A node with any other is unsupported. A tensor attribute is handed over as a last input.
  std::string_view attributes = {};
  Precision precision = Precision::stored;
  bool has_weights = false;  ///< Its second input is not converted if it is a constant of 16 bits.
};

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline void expand(Builder& b, const Operator& definition, Op op) {
  definition.types.check(input_types(b));
  op.inputs = b.inputs();
  const Widening widening{b, op.inputs, definition.precision, definition.has_weights};
  b.finish(widening.undone(definition.expand(b, op).values, op.outputs));
}

}  // namespace lapwing::detail::onnx

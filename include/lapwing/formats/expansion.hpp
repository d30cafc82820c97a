#pragma once
// What happens around an operator's function in formats whose operators take reals of any width.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "lapwing/formats/type_rule.hpp"
#include "lapwing/graph/compose/arithmetic.hpp"

namespace lapwing::detail {

/// An operator's outputs. Those that the node lacks are dropped.
struct Results {
  Results(ValueId only) : values{only} {}          // NOLINT(*-explicit-*): most operators have one
  Results(Values all) : values(std::move(all)) {}  // NOLINT(*-explicit-*)
  Results(std::initializer_list<ValueId> all) : values(all) {}

  Values values;
};

/// What real inputs are converted to. Real results then get the type of the first of them.
enum class Precision : std::uint8_t {
  stored,   ///< Nothing is converted.
  widened,  ///< float16 and bfloat16 become float32.
  single,   ///< float64 does too.
};

/// A result in the type that it has in the model. A next operator that widens it gets it unrounded.
inline ValueId stored_as(Builder& b, ValueId x, ElementType type) {
  return b.type(x) == type ? x : b.add(ops::Cast{.is_implied = is_short_real(type)}, {x}, type);
}

/// An empty tensor counts as absent: what a loop stacks from no trip may not know its type.
inline OperandTypes input_types(const Builder& b) {
  OperandTypes types;
  for (const ValueId id : b.inputs())
    types.push_back(id == no_value || b.is_empty(id) ? std::nullopt : std::optional{b.type(id)});
  return types;
}

class Widening {
 public:
  /// Converts `inputs`. With `has_weights`, the second stays as it is if it is a constant of 16 bits.
  Widening(Builder& b, Values& inputs, Precision precision, bool has_weights) : b_(b) {
    for (Index place = 0; ValueId & id : inputs) {
      const bool is_weights = place++ == 1 && has_weights;
      if (precision == Precision::stored || id == no_value || !is_real(b.type(id))) continue;
      if (is_weights && b.is_constant(id) && !b.is_empty(id) && is_short_real(b.type(id))) continue;
      if (!stored_) stored_ = b.type(id);
      if (precision == Precision::single || is_short_real(b.type(id))) id = compose::to_reals(b, id);
      if (!working_) working_ = b.type(id);
    }
  }

  /// The first `count` results, in the type that the inputs had.
  Values undone(Values results, Index count) const {
    results.resize(smaller(results.size(), to_size(count)));
    for (ValueId& id : results) {
      if (stored_ && stored_ != working_ && b_.type(id) == working_) id = stored_as(b_, id, *stored_);
    }
    return results;
  }

 private:
  Builder& b_;
  std::optional<ElementType> stored_;
  std::optional<ElementType> working_;
};

}  // namespace lapwing::detail

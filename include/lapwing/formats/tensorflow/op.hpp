#pragma once
// What an operator's function sees of its node, and how the table of operators describes it.

#include <memory>
#include <string>
#include <string_view>

#include "lapwing/formats/expansion.hpp"
#include "lapwing/formats/tensorflow/tensor.hpp"
#include "lapwing/graph/compose/checks.hpp"
#include "lapwing/graph/compose/layers.hpp"

namespace lapwing::detail::tensorflow {

// Operators are written almost wholly in these functions.
using namespace compose;  // NOLINT(*-using-namespace)

struct Op;

struct Operator {
  std::string_view name;
  Index least_inputs;
  Index most_inputs;
  TypeRule types;
  Results (*expand)(Builder&, const Op&);
  Precision precision = Precision::stored;
  // For the functions that serve several operators.
  Function function = Function::identity;
  Arithmetic arithmetic = Arithmetic::add;
};

struct Op : Attributes {
  const Operator* definition = nullptr;
  std::string name = {};
  std::shared_ptr<const void> owner = {};  ///< Of the attributes.
  Index generator = -1;                    ///< Of a random operator: the variable that is its state.
  Values inputs = {};

  std::string_view type() const { return definition->name; }
  bool has(Index index) const { return index < std::ssize(inputs); }
  ValueId operator[](Index index) const {
    require(has(index), "input ", index, " is missing");
    return inputs[to_size(index)];
  }

  ElementType element(std::string_view key, Index fallback = 0) const { return element_type(integer(key, fallback)); }

  bool has_channels_first() const {
    const std::string_view format = text("data_format", "NHWC");
    const bool is_first = format == "NCHW" || format == "NCDHW";
    require_support(is_first || format == "NHWC" || format == "NDHWC", "the data format '", format, "' is unsupported");
    return is_first;
  }
};

// From the order that an operator states to the one that a layer takes, and back.

inline ValueId to_nhwc(Builder& b, const Op& op, ValueId x) {
  return op.has_channels_first() ? channels_last(b, x) : x;
}
inline ValueId from_nhwc(Builder& b, const Op& op, ValueId y) {
  return op.has_channels_first() ? channels_first(b, y) : y;
}

/// For arithmetic that formulas cannot follow. On the extents of a shape it would make a shape depend on a run, so the
/// graph is compiled for their present values instead.
inline ValueId without_formulas(const Builder& b, ValueId x) {
  if (b.holds_formulas(x)) b.data(x);
  return x;
}

inline void expand(Builder& b, Op op) {
  const Operator& definition = *op.definition;
  definition.types.check(input_types(b));
  op.inputs = b.inputs();
  const Widening widening{b, op.inputs, definition.precision, false};
  b.finish(widening.undone(definition.expand(b, op).values, b.output_count()));
}

}  // namespace lapwing::detail::tensorflow

#pragma once
// The operators that make tensors, of which init nets consist.

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/formats/caffe2/op.hpp"
#include "lapwing/graph/compose/noise.hpp"

namespace lapwing::detail::caffe2 {

/// The constant that an operator spells out. It takes floats over from the operator, rather than copy them.
inline Value given_value(OperatorDef& op, Budget& budget) {
  const ElementType type = op.type == "GivenTensorFill" ? element_type(op.integer("dtype", 1))
                                                        : op.given_type().value_or(ElementType::float32);
  require_support(type != ElementType::string, "strings are unsupported");
  Value value{.spec = {type, bounded_shape(op.integers("shape"), budget.limits())}};
  if (op.type.starts_with("Int8")) value.spec.quantization = stated_levels(op);
  const auto found = std::ranges::find(op.arguments, "values", &Argument::name);
  const auto values = std::make_shared<const Argument>(found == op.arguments.end() ? Argument{} : std::move(*found));
  const bool is_string = type == ElementType::uint8 && values->strings.size() == 1;
  const std::size_t count = is_string       ? values->strings[0].size()
                            : is_real(type) ? values->reals.size()
                                            : values->integers.size();
  require(count == to_size(value.spec.shape.count()), "it has ", count, " values, but ", to_string(value.spec),
          " takes ", value.spec.shape.count());
  if (count > 0 && (is_string || type == ElementType::float32)) {
    value.constant = {values,
                      is_string ? as<std::byte>(values->strings[0].data()) : as<std::byte>(values->reals.data())};
    return value;
  }
  budget.charge(value.spec.bytes());
  const std::shared_ptr<std::byte> bytes = allocate_constant(value.spec.bytes());
  if (is_real(type)) {
    store_wide(std::vector<double>(values->reals.begin(), values->reals.end()).data(), value.spec.shape.count(), type,
               bytes.get());
  } else {
    store_wide(values->integers.data(), value.spec.shape.count(), type, bytes.get());
  }
  value.constant = bytes;
  return value;
}

inline Shape filled_shape(const Builder& b, const Op& op) {
  Integers extents = !op.has(0)                  ? op.integers("shape")
                     : op.flag("input_as_shape") ? b.integers(op[0])
                                                 : extents_of(b.shape(op[0]));
  for (const Index extent : op.integers("extra_shape")) extents.push_back(extent);
  return stated_shape(b, extents);
}

inline Values constant_fill(Builder& b, const Op& op) {
  const bool is_whole = !op.argument("value").integers.empty();
  const ElementType type = op.states("dtype") ? element_type(op.integer("dtype", 1))
                           : is_whole         ? ElementType::int64
                                              : ElementType::float32;
  const ValueId element =
      is_whole ? b.constant(type, {}, op.argument("value").integers) : b.scalar(type, op.real("value", 0));
  return {broadcast_to(b, element, filled_shape(b, op))};
}

/// Each blob has its own numbers.
inline ValueId drawn(Builder& b, const Op& op, const Shape& shape, const Distribution& distribution) {
  const TensorSpec spec{ElementType::float32, shape};
  if (op.generator) return fresh_noise(b, spec, distribution, join(op.outputs[0], " ", *op.generator), *op.generator);
  return constant_noise(b, spec, distribution, op.outputs[0]);
}

inline Values uniform_fill(Builder& b, const Op& op) {
  const double low = op.real("min", 0);
  return {drawn(b, op, filled_shape(b, op), {false, low, op.real("max", 1) - low})};
}

inline Values gaussian_fill(Builder& b, const Op& op) {
  return {drawn(b, op, filled_shape(b, op), {true, op.real("mean", 0), op.real("std", 1)})};
}

/// The elements for each index of an axis.
inline double fan(const Shape& shape, Index axis) {
  require(axis < shape.rank(), "weights of shape ", shape, " have too few axes");
  return static_cast<double>(larger<Index>(1, shape.with(axis, 1).count()));
}

inline Values xavier_fill(Builder& b, const Op& op) {
  const Shape shape = filled_shape(b, op);
  const double bound = std::sqrt(3 / fan(shape, 0));
  return {drawn(b, op, shape, {false, -bound, 2 * bound})};
}

inline Values msra_fill(Builder& b, const Op& op) {
  const Shape shape = filled_shape(b, op);
  return {drawn(b, op, shape, {true, 0, std::sqrt(2 / fan(shape, 1))})};
}

inline constexpr Operator fill_operators[] = {
    {"ConstantFill", 0, 1, "any", constant_fill}, {"GaussianFill", 0, 1, "any", gaussian_fill},
    {"MSRAFill", 0, 1, "any", msra_fill},         {"UniformFill", 0, 1, "any", uniform_fill},
    {"XavierFill", 0, 1, "any", xavier_fill},
};

}  // namespace lapwing::detail::caffe2

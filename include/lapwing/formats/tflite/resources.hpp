#pragma once
// TFLite's resource variables and hash tables. A handle is a constant number, so it can pass through loops and calls.

#include <cstdint>
#include <string>
#include <utility>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/compose/tables.hpp"

namespace lapwing::detail::tflite {

/// The operator leaves no node behind.
inline Operation make_handle(Source& op, Index number) {
  require(op.output().spec.type == ElementType::int32, "its output must be a resource");
  const auto handle = static_cast<std::int32_t>(number);
  op.output() = {op.output().name, {ElementType::int32}, copy_as_constant(&handle, sizeof handle)};
  return {};
}

inline Operation variable_handle(Source& op) {
  const std::string name = op.options.string(0) + "/" + op.options.string(1);
  const auto [entry, is_new] = op.resources.variable_names.emplace(name, std::ssize(op.resources.variables));
  if (is_new) op.resources.variables.push_back({.name = op.options.string(1), .is_typed = false});
  return make_handle(op, entry->second);
}

/// A variable has the type and the shape of what is first read from it or assigned to it.
inline void describe_variable(Source& op, const TensorSpec& spec) {
  const Value& handle = op.input();
  if (!handle.constant || handle.spec != TensorSpec{ElementType::int32}) return;
  const Index number = *as<std::int32_t>(handle.constant.get());
  require(number >= 0 && number < std::ssize(op.resources.variables), "variable ", number, " does not exist");
  if (Value& variable = op.resources.variables[to_size(number)]; !std::exchange(variable.is_typed, true))
    variable.spec = spec;
}

inline Operation read_variable(Source& op) {
  describe_variable(op, op.output().spec);
  return op.as(+[](Builder& b) { return b.add(ops::Copy{}, {b.state(b.integer(b.input()))}, b.declared()); });
}

inline Operation assign_variable(Source& op) {
  describe_variable(op, op.input(1).spec);
  return op.as(+[](Builder& b) { b.add_with_outputs(0, ops::Assign{}, {b.state(b.integer(b.input())), b.input(1)}); });
}

inline ValueId find_in_table(Builder& b) { return look_up(b, table_of(b, b.input()), b.input(1), b.input(2)); }
inline ValueId table_size(Builder& b) { return b.list(Integers{table_of(b, b.input()).keys.spec.shape.count()}); }

inline Operation call_once(Source& op) {
  op.resources.initializers.insert(op.integer(0));
  return {};
}

}  // namespace lapwing::detail::tflite

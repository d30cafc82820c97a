#pragma once
// TFLite's resource variables and hash tables. A handle is a constant number, so it can pass through loops and calls.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <unordered_map>

#include "lapwing/formats/tflite/layers.hpp"
#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/validate.hpp"

namespace lapwing::detail::tflite {

using Tables = std::shared_ptr<std::map<Index, Resources::Table>>;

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
  return op.as(+[](Builder& b) { return b.add(nodes::Copy{}, {b.state(b.integer(b.input()))}, b.declared()); });
}

inline Operation assign_variable(Source& op) {
  describe_variable(op, op.input(1).spec);
  return op.as(+[](Builder& b) {
    b.add_with_outputs(0, nodes::Assign{}, {b.state(b.integer(b.input())), b.input(1)});
  });
}

/// Stands for a table's contents until the initialiser has been read.
struct FillTable {
  static constexpr Arity arity{3, 3, 0};

  static const char* name() { return "hashtable_import"; }
  static void infer(Operands& node) {
    require(node.in(1).shape.count() == node.in(2).shape.count(), "it needs a value for each key");
  }
  [[noreturn]] static Closure prepare(Preparation& /*node*/) {
    fail(ErrorKind::unsupported, "a table can be filled only with constants, before the first run");
  }
};

inline const Resources::Table& table_of(Builder& b, const Tables& tables) {
  const auto found = tables->find(b.integer(b.input()));
  require_support(found != tables->end(), "a table must be filled by the model's initialiser");
  return found->second;
}

inline std::string_view key_at(ElementType type, const std::byte* keys, Index index) {
  if (type == ElementType::string) return as<std::string_view>(keys)[index];
  return {as<char>(keys) + index * element_bytes(type), to_size(element_bytes(type))};
}

inline ValueId find_in_table(Builder& b, Tables tables) {
  const Resources::Table table = table_of(b, tables);
  const ElementType type = table.keys.spec.type;
  require(
      b.type(b.input(1)) == type && b.type(b.input(2)) == table.values.spec.type && b.shape(b.input(2)).count() == 1,
      "it needs keys of type ", type, " and one default of type ", table.values.spec.type);
  const auto places = std::make_shared<std::unordered_map<std::string_view, Index>>();
  for (Index i = 0; i < table.keys.spec.shape.count(); ++i)
    places->emplace(key_at(type, table.keys.constant.get(), i), i);
  const TensorSpec result{table.values.spec.type, b.shape(b.input(1))};
  const auto run = [=, size = element_bytes(result.type)](const Call& call) {
    for (Index i = 0; i < result.shape.count(); ++i) {
      const auto found = places->find(key_at(type, call.input(0), i));
      const std::byte* value =
          found == places->end() ? call.input(1) : table.values.constant.get() + found->second * size;
      std::copy_n(value, size, call.output() + i * size);
    }
  };
  return perform(b, {"hashtable_find", {result}, run}, {b.input(1), b.input(2)})[0];
}

inline ValueId table_size(Builder& b, Tables tables) {
  return b.list(Integers{table_of(b, tables).keys.spec.shape.count()});
}

inline Operation call_once(Source& op) {
  op.resources.initializers.insert(op.integer(0));
  return {};
}

/// Runs a CALL_ONCE subgraph now: what it assigns becomes the state that sessions start from, and return to on a reset.
inline void initialize(Subgraph graph, Resources& resources, Budget& budget) {
  validate_and_sort(graph, budget.limits());
  const ModelContext model{.limits = budget.limits(), .variables = resources.variables};
  Inference{graph, model, budget}.infer_all();
  for (const Node& node : graph.nodes) {
    const auto input = [&](std::size_t index) -> const Value& { return graph.value(node.inputs[index]); };
    if (node.operation.as<nodes::Assign>() != nullptr && input(1).constant) {
      resources.variables[to_size(input(0).variable)].constant = input(1).constant;
    } else if (node.operation.as<FillTable>() != nullptr && input(0).constant && input(1).constant &&
               input(2).constant) {
      require(input(0).spec == TensorSpec{ElementType::int32}, "the table's handle must be a resource");
      resources.tables->emplace(*as<std::int32_t>(input(0).constant.get()), Resources::Table{input(1), input(2)});
    } else {
      fail(ErrorKind::unsupported, label_of(node), ": an initialiser can only store constants");
    }
  }
}

}  // namespace lapwing::detail::tflite

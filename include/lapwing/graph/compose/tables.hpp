#pragma once
// Tables of keys and values, which a model's initialiser fills once.

#include <algorithm>
#include <cstdint>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/compose/indexing.hpp"
#include "lapwing/ops/find_keys.hpp"

namespace lapwing::detail {
namespace nodes {

/// Takes a table's int32 number, its keys and its values. It never runs: `run_initializers` takes its operands.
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

}  // namespace nodes

namespace compose {

inline const LookupTable& table_of(const Builder& b, ValueId number) {
  const auto found = b.model().tables.find(b.integer(number));
  require_support(found != b.model().tables.end(), "a table must be filled by the model's initialiser");
  return found->second;
}

/// The value of each key, or `fallback` where the table has none.
inline ValueId look_up(Builder& b, const LookupTable& table, ValueId keys, ValueId fallback) {
  require(b.type(keys) == table.keys.spec.type && b.type(fallback) == table.values.spec.type &&
              b.shape(fallback).count() == 1,
          "it needs keys of type ", table.keys.spec.type, " and one default of type ", table.values.spec.type);
  fallback = reshape(b, fallback, {});
  if (table.keys.spec.shape.count() == 0) return broadcast_to(b, fallback, b.shape(keys));
  const ValueId places = b.add(ops::FindKeys{}, {keys, b.share(table.keys)});
  const ValueId found = gather(b, b.share(table.values), with_number(b, Arithmetic::maximum, places, 0), 0);
  return select(b, with_number(b, Arithmetic::less, places, 0), fallback, found);
}

}  // namespace compose
}  // namespace lapwing::detail

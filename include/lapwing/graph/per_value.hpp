#pragma once
// Tables with an entry for each value of a subgraph.

#include <concepts>
#include <vector>

#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

template <std::copyable T>
class PerValue {
 public:
  explicit PerValue(const Subgraph& graph, const T& initial = {}) : entries_(graph.values.size(), Entry{initial}) {}
  T& operator[](ValueId id) { return entries_[to_size(id)].value; }
  const T& operator[](ValueId id) const { return entries_[to_size(id)].value; }

 private:
  /// A `std::vector<bool>` could give no reference.
  struct Entry {
    T value;
  };
  std::vector<Entry> entries_;
};

/// How many operands read each value. Being an output of the graph counts as one.
inline PerValue<Index> count_readers(const Subgraph& graph) {
  PerValue<Index> readers{graph};
  for (const ValueId id : graph.outputs) ++readers[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != no_value) ++readers[id];
    }
  }
  return readers;
}

}  // namespace lapwing::detail

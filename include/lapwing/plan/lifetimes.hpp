#pragma once
// When each tensor is needed, for hosts and for boards. Time counts whatever the planner runs in turn.

#include <vector>

#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// Tensors that share their memory have one *home*, which stands for them all.
class Lifetimes {
 public:
  explicit Lifetimes(const Subgraph& graph) : entries_(graph.values.size()) {}

  /// Forgets everything, and allocates nothing.
  void clear() {
    for (Entry& entry : entries_) entry = {};
  }

  /// Call it before any use of `id`, or of a tensor that shares with it, is noted.
  void share(ValueId id, ValueId owner) { entries_[to_size(id)].home = home_of(owner); }

  void keep(ValueId id, Range during) {
    Range& life = entries_[to_size(home_of(id))].life;
    life = hull(life, during);
  }

  void add_run(const Node& node, Index time) {
    for (const ValueId id : node.inputs) {
      if (id == no_value) continue;
      keep(id, {time, time + 1});
      ++entries_[to_size(home_of(id))].reads;
    }
    for (const ValueId id : node.outputs) keep(id, {time, time + 1});
  }

  ValueId home_of(ValueId id) const { return entries_[to_size(id)].home == no_value ? id : entries_[to_size(id)].home; }
  bool is_home(ValueId id) const { return entries_[to_size(id)].home == no_value; }

  /// These count all tensors of the home.
  Range life_of(ValueId id) const { return entries_[to_size(home_of(id))].life; }
  Index last_use_of(ValueId id) const { return life_of(id).end - 1; }
  Index reads_of(ValueId id) const { return entries_[to_size(home_of(id))].reads; }

 private:
  struct Entry {
    ValueId home = no_value;
    Range life = {};
    Index reads = 0;
  };

  std::vector<Entry> entries_;
};

}  // namespace lapwing::detail

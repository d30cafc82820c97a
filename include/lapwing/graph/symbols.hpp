#pragma once
// The symbols of a graph: the values that they have now, and all that compiling has assumed of them.
//
// A question that the formulas alone do not settle is answered from the present values, and the answer is noted as a
// condition. The compiled graph is then right for all values that meet its conditions.

#include <algorithm>
#include <span>
#include <vector>

#include "lapwing/graph/dim.hpp"

namespace lapwing::detail {

class Symbols {
 public:
  Index count() const { return std::ssize(values_); }
  std::span<const Index> values() const { return values_; }
  Index value_of(const Dim& dim) const { return dim.at(values_); }

  /// Requires a positive value, and fewer than `most_symbols` so far.
  Dim add(Index value) {
    values_.push_back(value);
    return Dim::symbol(count() - 1);
  }

  bool is_at_most(const Dim& a, const Dim& b) {
    if (a.is_fixed() && b.is_fixed()) return a.fixed() <= b.fixed();
    const bool holds = value_of(a) <= value_of(b);
    const Dim margin = holds ? b - a : a - b - 1;
    if (!margin.is_never_negative() && std::find(margins_.begin(), margins_.end(), margin) == margins_.end())
      margins_.push_back(margin);
    return holds;
  }

  bool is_less(const Dim& a, const Dim& b) { return !is_at_most(b, a); }
  bool is_equal(const Dim& a, const Dim& b) { return a == b || (is_at_most(a, b) && is_at_most(b, a)); }
  Dim smaller(const Dim& a, const Dim& b) { return is_at_most(a, b) ? a : b; }
  Dim larger(const Dim& a, const Dim& b) { return is_at_most(b, a) ? a : b; }

  /// One formula for two extents that an operator needs to be equal.
  Dim joined(const Dim& a, const Dim& b) {
    if (a == b) return a;
    // A symbol that has to be some number is no symbol.
    if (a.is_fixed() || b.is_fixed() || !is_equal(a, b)) throw NeedsFixedExtent{a.symbols() | b.symbols()};
    return a;
  }

  /// Requires shapes that broadcast at the present values.
  Dims broadcast(const Dims& a, const Dims& b) {
    Dims result = a.extended_to(b.rank());
    const Dims other = b.extended_to(a.rank());
    for (Index axis = 0; axis < result.rank(); ++axis) {
      if (result[axis] == 1) {
        result[axis] = other[axis];
      } else if (other[axis] != 1) {
        result[axis] = joined(result[axis], other[axis]);
      }
    }
    return result;
  }

  bool allows(std::span<const Index> values) const {
    for (const Dim& margin : margins_) {
      if (margin.at(values) < 0) return false;
    }
    return true;
  }

  /// Requires one for each symbol.
  void set_values(std::span<const Index> values) { std::copy(values.begin(), values.end(), values_.begin()); }

 private:
  std::vector<Index> values_;
  std::vector<Dim> margins_;  ///< The conditions: none of these is negative.
};

}  // namespace lapwing::detail

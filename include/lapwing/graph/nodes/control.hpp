#pragma once
// Nodes that call subgraphs. Where the path through them is constant, they become part of their caller.

#include "lapwing/graph/builder.hpp"

namespace lapwing::detail::nodes {

inline Operation call(Index subgraph) {
  return Composite{"call", [=](Builder& b) { b.finish(b.call(subgraph, b.inputs())); }, {subgraph}};
}

/// Calls one of two subgraphs on the inputs after the first, which is the condition.
inline Operation branch(Index if_true, Index if_false) {
  return Composite{"if",
                   [=](Builder& b) {
                     const Index taken = b.real(b.input()) != 0 ? if_true : if_false;
                     b.finish(b.call(taken, {b.inputs().begin() + 1, b.inputs().end()}));
                   },
                   {if_true, if_false}};
}

/// Gives up, and leaves the loop to the session, if its condition is not constant or it grows too long.
inline void unroll(Builder& b, Index condition, Index body) {
  constexpr Index most_nodes = 4096;
  require(b.output_count() == std::ssize(b.inputs()), "a loop needs an output for each input");
  const Index last = smaller(b.nodes_visited() + most_nodes, b.model().limits.nodes / 2);
  Values carried = b.inputs();
  for (Index trip = 0; trip < most_nodes && b.nodes_visited() < last; ++trip) {
    const Values verdict = b.call(condition, carried);
    require(verdict.size() == 1, "a loop's condition needs one output, not ", verdict.size());
    if (b.real(verdict[0]) == 0) return b.finish(carried);
    carried = b.call(body, carried);
    require(carried.size() == b.inputs().size(), "a loop's body needs an output for each input");
  }
  throw NeedsRunTimeValue{};
}

/// Passes its operands through `body` for as long as `condition` holds for them.
inline Operation loop(Index condition, Index body) {
  return Composite{"while", [=](Builder& b) { unroll(b, condition, body); }, {condition, body}, true};
}

}  // namespace lapwing::detail::nodes

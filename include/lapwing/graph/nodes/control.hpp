#pragma once
// Nodes that call subgraphs. Where the path through them is constant, they become part of their caller.

#include <vector>

#include "lapwing/graph/compose/shapes.hpp"
#include "lapwing/graph/nodes/composite.hpp"

namespace lapwing::detail::nodes {

inline Operation call(Index subgraph) {
  return Composite{"call", [=](Builder& b) { b.finish(b.call(subgraph, b.inputs())); }, {subgraph}};
}

/// Calls one of two subgraphs on the inputs after the first, which is the condition.
inline Operation branch(Index if_true, Index if_false) {
  return Composite{"if",
                   [=](Builder& b) {
                     require(b.type(b.input()) == ElementType::boolean, "the condition must be bool, not ",
                             b.type(b.input()));
                     const Index taken = b.real(b.input()) != 0 ? if_true : if_false;
                     b.finish(b.call(taken, {b.inputs().begin() + 1, b.inputs().end()}));
                   },
                   {if_true, if_false}};
}

/// What a loop stacks from one of its body's outputs when it makes no trip. The file's claim is all that is known.
inline TensorSpec empty_stack(const Subgraph& body, std::size_t output) {
  TensorSpec spec = body.value(body.outputs[output]).spec;
  compose::Integers extents = compose::extents_of(spec.shape);
  extents.insert(extents.begin(), 0);
  spec.shape = shape_from(extents);
  return spec;
}

/// Gives up, and leaves the loop to the session, if its condition is not constant or it grows too long.
inline void unroll(Builder& b, Index condition, Index body) {
  constexpr Index most_nodes = 4096;
  const Subgraph& callee = b.model().subgraphs[to_size(body)];
  require(b.output_count() >= std::ssize(b.inputs()) && b.output_count() == std::ssize(callee.outputs),
          "a loop and its body need an output for each input");
  std::vector<Values> stacks(callee.outputs.size() - b.inputs().size());
  const Index last = smaller(b.nodes_visited() + most_nodes, b.model().limits.nodes / 2);
  Values carried = b.inputs();
  for (Index trip = 0; trip < most_nodes && b.nodes_visited() < last; ++trip) {
    const Values verdict = b.call(condition, carried);
    require(verdict.size() == 1, "a loop's condition needs one output, not ", verdict.size());
    if (b.real(verdict[0]) == 0) {
      for (const Values& items : stacks)
        carried.push_back(trip == 0 ? compose::zeros(b, empty_stack(callee, carried.size()))
                                    : compose::stack(b, items, 0));
      return b.finish(carried);
    }
    carried = b.call(body, carried);
    for (std::size_t index = 0; index < stacks.size(); ++index)
      stacks[index].push_back(carried[b.inputs().size() + index]);
    carried.resize(b.inputs().size());
  }
  throw NeedsRunTimeValue{};
}

/// Passes its operands through `body` for as long as `condition` holds for them. Any further outputs of the body are
/// stacked, along a new first axis.
inline Operation loop(Index condition, Index body) {
  return Composite{"while", [=](Builder& b) { unroll(b, condition, body); }, {condition, body}, true};
}

}  // namespace lapwing::detail::nodes

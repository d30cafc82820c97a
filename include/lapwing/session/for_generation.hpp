#pragma once
// What `SessionOptions::for_generation` does to a language model before it is compiled.

#include <string>
#include <utility>

#include "lapwing/graph/compose/arithmetic.hpp"
#include "lapwing/graph/nodes/composite.hpp"
#include "lapwing/session/decoder_ports.hpp"
#include "lapwing/session/entry_point.hpp"
#include "lapwing/session/token_ports.hpp"

namespace lapwing::detail {

inline ValueId expand_last_logits(Builder& b) {
  const Dims dims = b.dims(b.input());
  require(dims.rank() == 3, "logits need an axis each for the batch, the tokens and the vocabulary");
  return compose::to_reals(b, compose::slice(b, b.input(), 1, dims[1] - 1, 1));
}

inline void check_token_inputs(const Subgraph& graph, const SessionOptions& options) {
  bool has_tokens = false;
  Diagnostics problems;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.value(id);
    const TokenInput kind = token_input_of(input.name);
    has_tokens = has_tokens || kind == TokenInput::tokens;
    bool is_filled = kind != TokenInput::other && is_number(input.spec.type) &&
                     (kind == TokenInput::has_past || input.spec.shape.rank() == 2);
    for (const Feedback& link : options.feedback) is_filled = is_filled || link.input == input.name;
    if (!is_filled) problems.add(ErrorKind::unsupported, join("generation cannot fill the input '", input.name, "'"));
  }
  require(has_tokens, "this is no language model: it has no input 'tokens' or 'input_ids'");
  if (!problems.empty()) throw Failure{problems};
}

inline void keep_last_logits(Subgraph& graph) {
  for (ValueId& output : graph.outputs) {
    if (graph.value(output).name != logits_name) continue;
    const ValueId all = output;
    graph.value(all).name = "all logits";
    output = graph.add({.name = std::string{logits_name}, .is_typed = false});
    graph.nodes.push_back({"last logits", nodes::composite("slice", expand_last_logits), {all}, {output}});
    return;
  }
  fail(ErrorKind::invalid, "this is no language model: it has no output '", logits_name, "'");
}

inline void adapt_for_generation(Graph& model, SessionOptions& options) {
  Subgraph& graph = model.subgraphs[to_size(entry_point(model, options).subgraph)];
  if (options.feedback.empty()) options.feedback = find_feedback(model);
  check_token_inputs(graph, options);
  require_support(!options.feedback.empty() || model.context.length >= 0,
                  "the model takes no past keys and values, so it cannot go on from a context; export it with them");
  keep_last_logits(graph);
}

}  // namespace lapwing::detail

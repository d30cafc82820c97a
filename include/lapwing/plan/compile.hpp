#pragma once
// The one pipeline from a model's subgraph to the graph that runs, for sessions and for exports.
//
// The free axes of the inputs become symbols, so that the result serves other shapes too. Where some operator or pass
// needs a symbol's value, the pipeline starts again with that axis fixed.

#include <cstdint>
#include <utility>
#include <vector>

#include "lapwing/graph/inference.hpp"
#include "lapwing/graph/passes/blocks.hpp"
#include "lapwing/graph/passes/caches.hpp"
#include "lapwing/graph/passes/integer_operators.hpp"
#include "lapwing/graph/passes/joined_products.hpp"
#include "lapwing/graph/passes/optimize.hpp"
#include "lapwing/graph/passes/recurrent_inputs.hpp"
#include "lapwing/graph/passes/small_weights.hpp"
#include "lapwing/graph/passes/stored_weights.hpp"
#include "lapwing/plan/late_regions.hpp"

namespace lapwing::detail {

/// What becomes of the nodes whose shapes only a run can tell.
enum class LateNodes : std::uint8_t {
  joined,  ///< See late_regions.hpp.
  alone,   ///< Each is a region.
  marked,  ///< They stay in the graph, for the caller to refuse.
};

struct CompileOptions {
  bool fuse = true;
  bool has_sums = true;        ///< False for boards, on which a filter whose output is not quantised stays float.
  bool spares_memory = false;  ///< For boards: no pass may spend memory to gain time.
  bool keeps_halves = false;   ///< For vector kernels, which widen weights of 16 bits at no cost as they multiply.
  LateNodes late_nodes = LateNodes::joined;
  bool may_defer = true;  ///< False for a graph of one node, during a run: see `Inference::infer_now`.
};

/// The input axes that one symbol stands for.
using SymbolAxes = std::vector<InputAxis>;

inline Index extent_at(const Subgraph& graph, InputAxis place) {
  return graph.value(place.input).spec.shape[place.axis];
}

inline bool is_among(const std::vector<InputAxis>& axes, InputAxis place) {
  for (const InputAxis& other : axes) {
    if (other.input == place.input && other.axis == place.axis) return true;
  }
  return false;
}

inline bool grows_along(const Subgraph& graph, InputAxis place) {
  return graph.growing_axis(place.input) == place.axis;
}

/// Axes that grow count as having a name of their own.
inline bool share_a_name(const Subgraph& graph, InputAxis first, InputAxis second) {
  if (grows_along(graph, first) || grows_along(graph, second))
    return grows_along(graph, first) && grows_along(graph, second);
  for (const std::vector<InputAxis>& named : graph.shared_axes) {
    if (is_among(named, first) && is_among(named, second)) return true;
  }
  return false;
}

/// Axes share a symbol if they have one extent and one name. A subgraph that is compiled during a run has no names
/// for its axes, and few hints of which will change: there equal extents are enough, and an extent of 1 is fixed.
inline std::vector<SymbolAxes> find_symbols(const Subgraph& graph, bool has_names) {
  std::vector<SymbolAxes> symbols;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.value(id);
    for (Index axis = 0; axis < input.spec.shape.rank() && !input.constant; ++axis) {
      const Index extent = input.spec.shape[axis];
      if ((input.free_axes >> axis & 1U) == 0) continue;
      if (extent < (has_names ? 1 : 2) && !grows_along(graph, {id, axis})) continue;
      std::size_t symbol = 0;
      while (symbol < symbols.size() && (extent_at(graph, symbols[symbol][0]) != extent ||
                                         (has_names && !share_a_name(graph, symbols[symbol][0], {id, axis}))))
        ++symbol;
      if (symbol == symbols.size() && std::ssize(symbols) < most_symbols) symbols.emplace_back();
      if (symbol < symbols.size()) symbols[symbol].push_back({id, axis});
    }
  }
  return symbols;
}

inline void run_passes(Subgraph& graph, const ModelContext& model, Budget& budget, const CompileOptions& options) {
  Inference inference{graph, model, budget};
  if (options.may_defer) {
    inference.infer_all();
  } else {
    inference.infer_now();
  }
  if (inference.has_deferred() && options.late_nodes != LateNodes::marked)
    LateRegions{graph}.run(options.late_nodes != LateNodes::alone);
  if (!options.spares_memory) hoist_recurrent_inputs(graph, model, budget);
  find_block_readers(graph, model, budget);
  find_integer_operators(graph, model, budget, options.has_sums);
  StoredWeights::find(graph, model, budget, options.keeps_halves && model.keeps_weights_narrow);
  fold_late_constants(graph, model.rounding, budget);
  if (options.fuse) optimize(graph, model, budget);
  keep_weights_small(graph, model, budget, options.keeps_halves);
  if (options.fuse) BlockEpilogues::fuse_all(graph, model, budget);
  if (options.fuse && !options.spares_memory) JoinedProducts{graph, model, budget}.run();
  if (options.fuse && !graph.growing.empty()) CacheFinder{graph, model, budget}.run();
}

/// Requires sorted nodes, and inputs that have their shapes.
inline Subgraph compile(const Subgraph& source, std::vector<SymbolAxes> symbols, const ModelContext& model,
                        Budget& budget, const CompileOptions& options) {
  constexpr Index most_attempts = 4;
  for (Index attempt = 1;; ++attempt) {
    Subgraph graph = source;
    for (const SymbolAxes& axes : symbols) {
      // A symbol is at least 1, and an input that grows starts empty.
      const Index offset = grows_along(graph, axes[0]) ? 1 : 0;
      const Dim symbol = graph.symbols.add(extent_at(graph, axes[0]) + offset) - offset;
      for (const InputAxis& place : axes) graph.set_dims(place.input, graph.dims(place.input).with(place.axis, symbol));
    }
    SymbolSet fixed = ~SymbolSet{0};
    try {
      Budget spent = budget;
      run_passes(graph, model, spent, options);
      budget = spent;
      return graph;
    } catch (const NeedsFixedExtent& needed) {
      require(!symbols.empty(), "an extent is too complex");
      if (attempt < most_attempts) fixed = needed.symbols;
    } catch (const std::exception&) {
      // Formulas that differ may still be equal here, so only numbers can show that the model is wrong.
      if (symbols.empty()) throw;
    }
    for (Index symbol = std::ssize(symbols) - 1; symbol >= 0; --symbol) {
      if ((fixed >> symbol & 1U) != 0) symbols.erase(symbols.begin() + symbol);
    }
  }
}

}  // namespace lapwing::detail

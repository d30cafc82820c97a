#pragma once
// What all subgraphs of a model share while they are planned.

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "lapwing/graph/custom_operator.hpp"
#include "lapwing/graph/float_arithmetic.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// Two constant vectors. The keys ascend as `ops::FindKeys` needs them.
struct LookupTable {
  Value keys;
  Value values;
};

struct ModelContext {
  std::vector<Subgraph> subgraphs = {};  ///< Those that nodes may call, validated and sorted.
  Rounding rounding = Rounding::tflm;
  Limits limits = {};
  std::vector<CustomOperator> operators = {};
  std::shared_ptr<WeightStore> weight_store = std::make_shared<WeightStore>();
  std::vector<Value> variables = {};
  Context context = {};
  std::map<Index, LookupTable> tables = {};  ///< By their numbers.
  FloatArithmetic arithmetic = FloatArithmetic::model;
  /// Layers then take weights of 16 or 4 bits as they are stored. A device needs them widened.
  bool keeps_weights_narrow = false;
  bool spares_flash = false;  ///< For a board: no table of 65,536 results where a formula will do.
  std::uint64_t seed = 0;     ///< Of the random operators.
};

}  // namespace lapwing::detail

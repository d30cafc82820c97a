#pragma once
// What all subgraphs of a model share while they are planned.

#include <cstdint>
#include <memory>
#include <vector>

#include "lapwing/graph/custom_operator.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

struct ModelContext {
  std::vector<Subgraph> subgraphs = {};  ///< Those that nodes may call, validated and sorted.
  Rounding rounding = Rounding::tflm;
  Limits limits = {};
  std::vector<CustomOperator> operators = {};
  std::shared_ptr<WeightStore> weight_store = std::make_shared<WeightStore>();
  std::vector<Value> variables = {};
  std::uint64_t seed = 0;  ///< Of the random operators.
};

}  // namespace lapwing::detail

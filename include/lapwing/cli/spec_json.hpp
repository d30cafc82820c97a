#pragma once
// A tensor's type, shape and quantisation, as `inspect` and `run --dump` write them.

#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/reports/json_text.hpp"

namespace lapwing::detail {

inline Document spec_json(const TensorSpec& spec) {
  Document json;
  json["type"] = name_of(spec.type);
  json["shape"] = std::vector<Index>(spec.shape.begin(), spec.shape.end());
  if (!spec.quantization.empty()) {
    json["quantization"] = {{"scales", spec.quantization.scales.to_vector()},
                            {"zero_points", spec.quantization.zero_points.to_vector()},
                            {"axis", spec.quantization.axis}};
    if (spec.quantization.is_blocked()) json["quantization"]["block"] = spec.quantization.block;
  }
  return json;
}

}  // namespace lapwing::detail

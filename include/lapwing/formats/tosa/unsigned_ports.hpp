#pragma once
// TOSA 1.0 has no unsigned types. A converted uint8 model has int8 tensors, which a RESCALE reads or writes as
// unsigned.

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/document.hpp"
#include "lapwing/formats/tosa/schema.hpp"

namespace lapwing::detail::tosa {

/// The names of those tensors, and of all that only hold the same elements in another order.
inline std::set<std::string_view> unsigned_tensors(const Block& block) {
  std::vector<std::string_view> pending;
  std::multimap<std::string_view, std::string_view> alike;
  for (const Operator& op : block.operators) {
    if (op.inputs.empty() || op.outputs.empty()) continue;
    if (op.name == "RESCALE" && op.attributes.flag("input_unsigned")) pending.push_back(op.inputs[0]);
    if (op.name == "RESCALE" && op.attributes.flag("output_unsigned")) pending.push_back(op.outputs[0]);
    if (is_among(op.name, "IDENTITY RESHAPE TRANSPOSE REVERSE SLICE TILE")) {
      alike.emplace(op.inputs[0], op.outputs[0]);
      alike.emplace(op.outputs[0], op.inputs[0]);
    }
  }
  std::set<std::string_view> names;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!names.insert(name).second) continue;
    for (auto [each, end] = alike.equal_range(name); each != end; ++each) pending.push_back(each->second);
  }
  return names;
}

}  // namespace lapwing::detail::tosa

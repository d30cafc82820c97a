#pragma once
// The JSON documents that Lapwing writes keep the order of their keys.

#include <nlohmann/json.hpp>
#include <string>

namespace lapwing::detail {

using Document = nlohmann::ordered_json;

/// Invalid UTF-8 in a name is replaced.
inline std::string json_text(const Document& document) {
  return document.dump(2, ' ', false, Document::error_handler_t::replace) + "\n";
}

}  // namespace lapwing::detail

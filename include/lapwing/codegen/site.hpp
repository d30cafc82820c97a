#pragma once
// What an operator's translation to source text works from.

#include <string>

#include "lapwing/codegen/literals.hpp"
#include "lapwing/codegen/task.hpp"
#include "lapwing/graph/operands.hpp"

namespace lapwing::detail::codegen {

/// A node that has been prepared for the target.
struct Site {
  Preparation& node;
  const Step& step;
  std::string name;
  bool is_host;

  std::string type() const { return type_of(node.in()); }
  std::string channels() const { return join(node.in().shape.channels()); }

  std::string constant(const std::string& type, const std::string& arguments) const {
    return join("inline constexpr ", type, " ", name, "{", arguments, "};\n");
  }

  /// Adds an array to `code`, and returns its name.
  std::string store(Translation& code, const char* role, const void* data, Index bytes) const {
    return code.weights.emplace_back(make_blob(join(name, "_", role), data, bytes)).name;
  }

  /// Adds a constant input to `code`, and returns the text of a pointer to its elements: null if the node lacks it.
  std::string store_input(Translation& code, const char* role, Index input) const {
    if (!node.has(input)) return "nullptr";
    const TensorSpec& spec = node.in(input);
    return join("as<", type_of(spec), ">(", store(code, role, node.contents(input), spec.bytes()), ")");
  }
};

}  // namespace lapwing::detail::codegen

#pragma once
// The code generator, for `lapwing export`.

#include "lapwing/cli/declarations.hpp"
#include "lapwing/codegen/export.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline HostResult<ExportedCode> export_model(const Graph& graph, const ExportOptions& options) {
  return detail::export_model(graph, options);
}

}  // namespace lapwing::detail::cli

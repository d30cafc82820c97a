#pragma once
// The code generator, for `lapwing export`, with the text of the drop-in that it copies from.

#include "lapwing/cli/declarations.hpp"
#include "lapwing/codegen/export.hpp"

namespace lapwing::detail::cli {

[[gnu::used]] inline HostResult<ExportedCode> export_model(const Graph& graph, ExportOptions options) {
  options.drop_in =
#include "lapwing/cli/embedded/drop_in.inc"
      ;
  return detail::export_model(graph, options);
}

}  // namespace lapwing::detail::cli

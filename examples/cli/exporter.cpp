// The code generator, and the text of the drop-in that it copies from.

#include "lapwing/codegen/export.hpp"
#include "parts.hpp"

void program::add_exporter(lapwing::detail::cli::Environment& environment) {
  environment.export_model = lapwing::detail::export_model;
  environment.drop_in = drop_in();
  environment.host_drop_in = host_drop_in();
}

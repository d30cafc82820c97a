#pragma once
// `lapwing export`: writes a model as source code for firmware.

#include <filesystem>
#include <string>

#include "lapwing/cli/inputs.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/io/output_file.hpp"

namespace lapwing::detail {

/// Says what is over, and returns whether nothing is.
inline bool is_within_budgets(const ExportedCode& code, const cli::ExportRequest& request) {
  const bool ram = code.arena_bytes <= request.ram_budget.value_or(code.arena_bytes);
  const bool flash = code.weights_bytes <= request.flash_budget.value_or(code.weights_bytes);
  if (!ram) {
    print_message(join("lapwing: the arena needs ", code.arena_bytes, " bytes, over the RAM budget of ",
                       *request.ram_budget, code.nodes > 0 ? "; the peak is at " : "", code.arena_peak,
                       request.overwrite_input ? "" : "; --overwrite-input may lower it"));
  }
  if (!flash) {
    print_message(join("lapwing: the weights need ", code.weights_bytes, " bytes, over the flash budget of ",
                       *request.flash_budget, "; the largest are those of ", code.largest_weights, ", at ",
                       code.largest_weights_bytes, " bytes"));
  }
  return ram && flash;
}

inline cli::Exit export_command(const cli::Request& request) {
  const cli::ExportRequest& wanted = request.exported;
  const FilePath header = wanted.path;
  const std::filesystem::path source = std::filesystem::path{header}.replace_extension(".cpp");
  require(!header.empty(), "export needs a file to write: -o model.hpp");
  require(!wanted.c_api || header.extension() == ".h", "with --c-api, -o names the C header, as in model.h");
  if (wanted.c_api) reserve_output(source);

  const bool is_host = wanted.target == "host";
  OpenModel model{request.model};
  ExportOptions options{.target = wanted.target,
                        .name_space = wanted.name_space,
                        .section = wanted.section,
                        .overwrite_input = wanted.overwrite_input,
                        .c_header = wanted.c_api ? header.filename().string() : "",
                        .session = model.options()};
  options.session.fuse = !wanted.no_fusion;
  for (const InputShape& shape : Inputs{request, model}.shapes()) options.session.shapes.push_back(shape);
  const ExportedCode code = cli::export_model(model.graph(), options).value();
  if (!is_within_budgets(code, wanted)) return cli::Exit::check_failed;

  OutputFiles files;
  files.add(header, {code.header}).value();
  if (wanted.c_api) files.add(source, {code.source}).value();
  files.commit().value();
  Notes{request.quiet}(model.name(), " for ", wanted.target, ", ",
                       name_of(options.session.rounding.value_or(model.graph().rounding)), " rounding: wrote ",
                       header.string(), wanted.c_api ? " and " + source.string() : "");
  print_summary(join("arena: ", code.arena_bytes, is_host ? " bytes and scratch" : " bytes",
                     code.nodes > 0 ? ", at its peak in " : "", printable(code.arena_peak),
                     "\nweights: ", code.weights_bytes, " bytes\n"),
                request.quiet);
  return cli::Exit::done;
}

}  // namespace lapwing::detail

#pragma once
// `lapwing export`: writes a model as source code for firmware.

#include <filesystem>
#include <string>
#include <vector>

#include "lapwing/cli/inputs.hpp"
#include "lapwing/codegen/options.hpp"
#include "lapwing/io/output_file.hpp"

namespace lapwing::detail {

/// A sentence for each budget that is exceeded.
inline std::vector<std::string> excesses_of(const ExportedCode& code, const cli::ExportRequest& request) {
  std::vector<std::string> excesses;
  if (code.arena_bytes > request.ram_budget.value_or(code.arena_bytes)) {
    excesses.push_back(join("the arena needs ", code.arena_bytes, " bytes, over the RAM budget of ",
                            *request.ram_budget, code.nodes > 0 ? "; the peak is at " : "", code.arena_peak,
                            request.overwrite_input ? "" : "; --overwrite-input may lower it"));
  }
  if (code.weights_bytes > request.flash_budget.value_or(code.weights_bytes)) {
    excesses.push_back(join("the weights need ", code.weights_bytes, " bytes, over the flash budget of ",
                            *request.flash_budget, "; the largest are those of ", code.largest_weights, ", at ",
                            code.largest_weights_bytes, " bytes"));
  }
  return excesses;
}

/// With the shapes that the input files set, and the contents of those that are short enough to be fixed.
inline ExportOptions export_options(const cli::Request& request, OpenModel& model) {
  const cli::ExportRequest& wanted = request.exported;
  Inputs inputs{request, model};
  ExportOptions options{.name_space = wanted.name_space,
                        .section = wanted.section,
                        .overwrite_input = wanted.overwrite_input,
                        .custom_operators = wanted.custom_operators,
                        .mlperf_tiny = wanted.mlperf_tiny,
                        .session = model.options()};
  if (!wanted.target.empty()) options.target = wanted.target;
  options.session.fuse = !wanted.no_fusion;
  for (const InputShape& shape : inputs.shapes()) options.session.shapes.push_back(shape);
  for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
    InputSource* source = inputs.source(port);
    if (source == nullptr || source->shape().count() > longest_fixed_input) continue;
    const Value& input = model.declared_input(port);
    AnyTensor first{{input.spec.type, source->shape(), input.spec.quantization}};
    source->load(0, first.view());
    options.given_inputs.push_back({port, {first.bytes().begin(), first.bytes().end()}});
  }
  return options;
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
  ExportOptions options = export_options(request, model);
  if (wanted.c_api) options.c_header = header.filename().string();
  const ExportedCode code = cli::export_model(model.graph(), options).value();
  const std::vector<std::string> excesses = excesses_of(code, wanted);
  for (const std::string& excess : excesses) print_message("lapwing: " + excess);
  if (!excesses.empty()) return cli::Exit::check_failed;

  OutputFiles files;
  files.add(header, {code.header}).value();
  if (wanted.c_api) files.add(source, {code.source}).value();
  files.commit().value();
  const Notes note{request.quiet};
  for (const std::string& duty : code.duties) note(duty);
  note(model.name(), " for ", options.target, ", ", name_of(options.session.rounding.value_or(model.graph().rounding)),
       " rounding: wrote ", header.string(), wanted.c_api ? " and " + source.string() : "");
  print_summary(join("arena: ", code.arena_bytes, is_host ? " bytes and scratch" : " bytes",
                     code.nodes > 0 ? ", at its peak in " : "", printable(code.arena_peak),
                     "\nweights: ", code.weights_bytes, " bytes\n"),
                request.quiet);
  return cli::Exit::done;
}

}  // namespace lapwing::detail

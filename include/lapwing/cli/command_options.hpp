#pragma once
// The flags of run, inspect, export and convert.

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/data_options.hpp"
#include "lapwing/cli/model_options.hpp"

namespace lapwing::detail {

inline void add_run(CLI::App& program, cli::Request& request) {
  CLI::App& run = add_command(program, "run", "Run a model, and print or save its outputs", request);
  add_input_options(run, request);
  add_output_options(run, request.outputs);
  run.footer(R"(Examples:
  lapwing run builtin:int8
  lapwing run mobilenet.tflite --input parrot.jpg --labels labels.txt
  lapwing run model.tflite --input x=x.npy --output y.npy --output conv1/Relu=conv1.npy
  lapwing run resnet.tflite --input photos/ --preset torchvision --output scores.csv)");
  run.callback([&request] { request.command = cli::Command::run; });
}

/// What decides the memory of an exported model, and whether it can be exported.
inline void add_board_options(CLI::App& command, cli::Request& request, const char* target_help) {
  cli::ExportRequest& options = request.exported;
  const auto in_group = [](CLI::Option* option) { option->group("Firmware"); };
  in_group(command.add_option("--target", options.target, target_help)->option_text("NAME"));
  in_group(
      command.add_flag("--overwrite-input", options.overwrite_input, "Let a run use its inputs' memory, to save RAM"));
  in_group(command.add_flag("--no-fusion", options.no_fusion, "Keep the nodes apart, to test and time each"));
  in_group(
      add_repeatable(command, "--custom-operator", options.custom_operators, "NAME", "One that the firmware defines"));
  in_group(add_budget(command, "--ram-budget", options.ram_budget, "Exit with 1 if the arena is larger"));
  in_group(add_budget(command, "--flash-budget", options.flash_budget, "Exit with 1 if the weights are larger"));
  in_group(add_repeatable(command, "-i,--input", request.inputs.files, "[NAME=]FILE",
                          "An input that sets free dimensions, or whose values shapes depend on"));
  add_conversion_options(command, request.inputs);
  add_state_option(command, request.model);
}

inline void add_inspect(CLI::App& program, cli::Request& request) {
  CLI::App& inspect =
      add_command(program, "inspect", "Show a model's inputs, nodes, memory, blockers and slow paths", request);
  add_json_option(inspect, request.json);
  add_board_options(inspect, request, "Say whether it exports for this core, and with what RAM and flash");
  inspect.footer(R"(Examples:
  lapwing inspect model.tflite
  lapwing inspect model.tflite --target cortex-m4 --ram-budget 64K
  lapwing inspect model.tflite --shape image=1,320,320,3 --json -)");
  inspect.callback([&request] { request.command = cli::Command::inspect; });
}

inline void add_export(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_command(program, "export", "Write a model as one header for firmware", request);
  cli::ExportRequest& options = request.exported;
  command.add_option("-o,--output", options.path, "The header to write")->option_text("FILE");
  command.add_option("--namespace", options.name_space, "For the model's names (default: model)")->option_text("NAME");
  command.add_option("--section", options.section, "The linker section of the weights")->option_text("NAME");
  command.add_flag("--c-api", options.c_api, "Write a C99 header, and a C++ source file beside it");
  command
      .add_option("--mlperf-tiny", options.mlperf_tiny,
                  "Answer its runner, as kws01, ic01, vww01, ad01 or another name")
      ->option_text("BENCHMARK");
  add_board_options(command, request, "generic (default), host, rv32, or a core such as cortex-m4");
  command.footer(R"(Examples:
  lapwing export model.tflite --target cortex-m4 -o model.hpp
  lapwing export model_data.cc --target cortex-m55 --namespace kws --ram-budget 32K -o kws.hpp
  lapwing export model.tflite --target cortex-m7 --c-api -o model.h)");
  command.callback([&request] { request.command = cli::Command::export_code; });
}

inline void add_convert(CLI::App& program, cli::Request& request) {
  CLI::App& command = *program.add_subcommand("convert", "Turn images, text or npy into a model's input");
  cli::ConvertRequest& options = request.convert;
  command.add_option("FILE", options.files, "Files of any kind that run takes, or a list or a folder")
      ->type_name("")
      ->take_all();
  add_quiet_option(command, request.quiet);
  command.add_option("-o,--output", options.output, "The file to write: npy, raw, bin, txt, csv, tsv or png")
      ->option_text("FILE");
  command.add_option("--model", request.model.path, "Make what this model would be fed")->option_text("MODEL");
  command.add_option("--for", options.input, "Which of its inputs (default: the first)")->option_text("NAME");
  command.add_option("--signature", request.model.signature, "Which of its signatures")->option_text("KEY");
  add_conversion_options(command, request.inputs);
  command.add_option("--size", options.size, "Or else an image's size (default: its own)")->option_text("WIDTHxHEIGHT");
  add_repeatable(command, "--shape", request.model.shapes, "[NAME=]1,64",
                 "The shape of text or raw data, or of the model's input");
  std::vector<std::string> types;
  for (const ElementTraits& known : element_types) types.emplace_back(known.name);
  add_choice(command, "--type", options.type, types, "The element type (default: an npy's own, or float32)")
      ->option_text("TYPE");
  add_numbers(command, "--quantization", options.quantization, "SCALE,ZERO", "Quantise real values so");
  add_image_options(command, request.inputs.images);
  add_count(command, "--max-tensor-bytes", request.model.max_tensor_bytes, 1, "The most bytes to write (default: 2^32)")
      ->group("Limits");
  command.footer(R"(Examples:
  lapwing convert parrot.jpg --preset torchvision --layout nchw -o parrot.npy
  lapwing convert photos/ --model mobilenet.tflite -o photos.bin
  lapwing convert street.jpg --size 640x640 --fit letterbox --pad 114 -o preview.png)");
  command.callback([&request] { request.command = cli::Command::convert; });
}

}  // namespace lapwing::detail

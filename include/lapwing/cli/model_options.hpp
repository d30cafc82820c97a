#pragma once
// The flags of every command that takes a model.

#include <string>

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/option_kinds.hpp"
#include "lapwing/cli/request.hpp"

namespace lapwing::detail {

inline void add_model_options(CLI::App& command, cli::ModelRequest& model) {
  const char* group = "Model and backend";
  add_choice(command, "--backend", model.backend, {"scalar", "simd", "eigen", "gpu"}, "The kernels (default: simd)")
      ->group(group);
  command.add_option("--device", model.device, "Which GPU, as `lapwing devices` lists them (default: the best)")
      ->option_text("INDEX|NAME")
      ->group(group);
  command.add_option("--isa", model.isa, "The instruction set of simd, such as avx2 (default: the CPU's best)")
      ->option_text("NAME")
      ->group(group);
  add_count(command, "--threads", model.threads, 1, "Threads to run on (default: 1)", 1024)->group(group);
  add_choice(command, "--rounding", model.rounding, {"tflm", "litert", "fp32"},
             "Whose integer results to match (default: by format)")
      ->group(group);
  add_choice(command, "--arithmetic", model.arithmetic, {"model", "f32"},
             "Whether float inputs may be rounded for quantised weights (default: model)")
      ->group(group);
  add_repeatable(command, "--shape", model.shapes, "NAME=1,224,224,3", "An input's shape")->group(group);
  command.add_option("--weights,--init-net", model.weights, "The weights of a Caffe or Caffe2 net")
      ->option_text("FILE")
      ->group(group);
  command.add_flag("--map-files", model.map_files, "Load large files sooner; they must not be overwritten meanwhile")
      ->group(group);
  add_repeatable(command, "--fetch", model.fetches, "NAME",
                 "An output of a TensorFlow graph (default: all that it has)")
      ->group(group);
  command.add_option("--signature", model.signature, "The signature to run")->option_text("KEY")->group(group);
  add_count(command, "--context", model.context, 1, "The tokens that a language model's cache has room for", INT32_MAX)
      ->group(group);
  command.add_flag("--flush-denormals", model.flush_denormals, "Treat denormal floats as zero")->group(group);
  add_count(command, "--max-nodes", model.max_nodes, 1, "The most nodes in a model (default: 200000)")->group("Limits");
  add_count(command, "--max-tensor-bytes", model.max_tensor_bytes, 1,
            "The most bytes in a model's tensors (default: 2^32)")
      ->group("Limits");
  add_count(command, "--max-nesting", model.max_nesting, 1, "The most subgraphs inside one another (default: 32)", 256)
      ->group("Limits");
  add_count(command, "--max-loop-trips", model.max_loop_trips, 1,
            "The most trips of a loop in a run (default: 1000000)")
      ->group("Limits");
}

inline void add_quiet_option(CLI::App& command, bool& quiet) {
  command.add_flag("-q,--quiet", quiet, "Say nothing on stderr but errors");
}

inline CLI::App& add_command(CLI::App& program, const char* name, const char* purpose, cli::Request& request) {
  CLI::App& command = *program.add_subcommand(name, purpose);
  command.add_option("MODEL", request.model.path, "A model file, or the digit classifier: builtin:int8, builtin:f32")
      ->type_name("")
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  add_quiet_option(command, request.quiet);
  add_model_options(command, request.model);
  return command;
}

inline void add_json_option(CLI::App& command, std::string& json) {
  command.add_option("--json", json, "Write JSON to a file, or alone to stdout")->option_text("FILE|-");
}

}  // namespace lapwing::detail

#pragma once
// The tools that Lapwing replaces. The build reads the names here, and makes a link to the program for each.

#include "lapwing/cli/tools/benchmark_model/command.hpp"
#include "lapwing/cli/tools/convert_and_benchmark/command.hpp"
#include "lapwing/cli/tools/execute_network/command.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/cli/tools/tosa_reference_model/command.hpp"

namespace lapwing::detail {

[[gnu::used]] inline std::span<const Tool> replaced_tools() {
  static constexpr Tool tools[] = {
      {"benchmark_model", "Time a model, with the flags and the log of TFLite's tool", benchmark_model::run},
      {"ExecuteNetwork", "Run a model, with the flags and the files of Arm NN's tool", execute_network::run},
      {"tosa_reference_model", "Check and run a TOSA graph, with the flags and the files of Arm's tool",
       tosa_reference_model::run},
      {"convert_and_benchmark", "Convert images and time a net, with the flags and the lines of Caffe2's tool",
       convert_and_benchmark::run},
      {"caffe2_benchmark", "The same, with the mean time that Caffe2's other tool prints",
       convert_and_benchmark::run_caffe2_benchmark},
  };
  return tools;
}

}  // namespace lapwing::detail

#pragma once
// The part of a header by which a board answers MLPerf Tiny's runner.

#include <string>

#include "lapwing/codegen/lowering.hpp"

namespace lapwing::detail::codegen {

/// The name of the `MlperfTinyData` for a benchmark. Refuses a model that cannot take that.
inline const char* mlperf_tiny_data(const Lowering& model, const std::string& benchmark) {
  const Values& inputs = model.exported.inputs;
  require(inputs.size() == 1, "MLPerf Tiny's runner gives a model one input, and this has ", inputs.size());
  const TensorSpec& input = model.value(inputs[0]).spec;
  const TensorSpec& output = model.value(model.exported.graph.outputs[0]).spec;
  require(!is_short_real(output.type), "MLPerf Tiny's results cannot be ", output.type);
  const auto require_input = [&](bool fits, const char* wanted) {
    require(fits, benchmark, " needs ", wanted, ", and the model takes ", to_string(input));
  };
  if (benchmark == "ic01" || benchmark == "vww01") {
    require_input(has_levels(input), "an input of quantised bytes");
    return "unsigned_pixels";
  }
  if (benchmark == "ad01") {
    require_input(has_levels(input) || input.type == ElementType::float32, "an input of floats or quantised bytes");
    require_input(input.shape.count() == output.shape.count(), "an input as large as the output");
    return "spectrogram";
  }
  if (benchmark == "kws01") require_input(input.type == ElementType::int8, "an input of int8");
  return "input_bytes";
}

inline std::string mlperf_tiny_function(const Lowering& model, const ExportOptions& options) {
  return join(R"(
/// Answers MLPerf Tiny's runner: call `start()` once, and then `receive` with each character of the serial port.
/// `timer` is a clock, or for energy a function that pulses the timestamp pin.
template <class Net, class Timer, lapwing::TextSink Sink>
auto mlperf_tiny(Net& network, Timer timer, Sink print, std::string_view vendor = "unspecified") {
  return lapwing::MlperfTiny<lapwing::MlperfTinyData::)",
              mlperf_tiny_data(model, options.mlperf_tiny), ", Net, Timer, Sink>{\n      network, std::move(timer), ",
              "std::move(print), ", string_literal(options.mlperf_tiny), ", vendor};\n}\n");
}

}  // namespace lapwing::detail::codegen

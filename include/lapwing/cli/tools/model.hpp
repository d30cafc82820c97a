#pragma once
// From a replaced tool's flags to a model, with errors that show what the model takes.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/open_model.hpp"
#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

/// For an `OpenModel`, with what `lapwing_flags` ask for.
inline cli::ModelRequest model_request(const Flags& flags, std::string path, std::string backend, Index threads = 1) {
  cli::ModelRequest request;
  request.path = std::move(path);
  request.backend = std::move(backend);
  request.threads = threads;
  request.weights = flags.text("init-net");
  if (request.backend == "simd" || request.backend == "gpu") request.isa = flags.text("isa");
  request.rounding = flags.text("rounding");
  require(request.rounding.empty() || session_options(request).rounding.has_value(),
          "--rounding takes tflm|litert|fp32, not '", request.rounding, "'");
  return request;
}

/// A CPU's time must never be reported under another device's name.
inline void refuse_hardware(std::string_view asked) {
  require(asked.empty(), asked, ": Lapwing has no such device, and will not report another's time under its name");
}

/// As in "on the CPU: simd, avx2, 1 thread".
inline std::string where_it_runs(const OpenModel& model) {
  return join("on the ", model.backend().name == "gpu" ? "GPU: " : "CPU: ", backend_text(model.backend()));
}

/// As in "the model takes input 'image' int8[1x8x8x1]".
inline std::string what_it_takes(const OpenModel& model) {
  std::vector<std::string> inputs;
  for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
    inputs.push_back(described(model.declared_input(port)));
  }
  return "the model takes " + (inputs.empty() ? "no input" : joined(inputs, ", "));
}

/// From "1,224,224,3", given with `flag`.
inline Shape shape_in(std::string_view text, std::string_view flag) {
  Shape shape;
  for (const std::string& word : items_of(text, ", :")) {
    const Index extent = parse_whole<Index>(word).value_or(-1);
    require(extent >= 0, flag, ": '", word, "' is not an extent; give every size, as in 1,224,224,3");
    require(shape.rank() < max_rank, flag, ": a shape has at most ", max_rank, " extents");
    shape.push_back(extent);
  }
  return shape;
}

/// Refuses a shape of another rank than the input's, which would otherwise fail deep in some operator.
inline InputShape checked_shape(const OpenModel& model, Index port, const Shape& shape, std::string_view flag) {
  const Value& input = model.declared_input(port);
  const Index rank = input.spec.shape.rank();
  require(shape.rank() == rank || input.free_axes == any_axes, flag, " gives '", input.name, "' ", shape.rank(),
          " dimensions, but it should have ", rank, ": ", what_it_takes(model), "; did you mean ",
          with_commas(shape.rank() < rank ? shape.extended_to(rank) : input.spec.shape), "?");
  return {input.name, shape};
}

}  // namespace lapwing::detail

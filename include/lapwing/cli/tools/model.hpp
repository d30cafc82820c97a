#pragma once
// From a replaced tool's flags to a model, with errors that show what the model takes.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/cli/inputs.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/cli/tools/flags.hpp"

namespace lapwing::detail {

/// For an `OpenModel`, with what `lapwing_flags` ask for.
inline cli::ModelRequest model_request(const Flags& flags, std::string path, std::string backend, Index threads = 1) {
  cli::ModelRequest request;
  request.path = std::move(path);
  request.backend = std::move(backend);
  request.threads = threads;
  if (request.backend == "simd") request.isa = flags.text("isa");
  request.rounding = flags.text("rounding");
  require(request.rounding.empty() || session_options(request).rounding.has_value(),
          "--rounding takes tflm|litert|fp32, not '", request.rounding, "'");
  return request;
}

/// A CPU's time must never be reported under another device's name.
inline void refuse_hardware(std::string_view asked) {
  require(asked.empty(), asked, ": Lapwing runs on the CPU only, and will not report its time as another device's");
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
  std::vector<std::string> extents;
  for (const Index extent : shape.rank() < rank ? shape.extended_to(rank) : input.spec.shape) {
    extents.push_back(join(extent));
  }
  require(shape.rank() == rank, flag, " gives '", input.name, "' ", shape.rank(), " dimensions, but it should have ",
          rank, ": ", what_it_takes(model), "; did you mean ", joined(extents, ","), "?");
  return {input.name, shape};
}

/// `OpenModel::prepare`, which on failure also says which flag changed the inputs' shapes, and from what.
inline void prepare_with_shapes(OpenModel& model, std::span<const InputShape> shapes, std::string_view flag,
                                std::vector<std::string> keep = {}) {
  const HostResult<> prepared = guarded([&] { model.prepare(shapes, std::move(keep)); });
  if (prepared) return;
  Diagnostics problems = prepared.error();
  if (!shapes.empty() && problems.kind() != ErrorKind::unsupported) {
    problems.add(ErrorKind::invalid, join("without ", flag, ", ", what_it_takes(model)));
  }
  throw Failure{problems};
}

/// The nodes and tensors of the subgraph that the model runs, as the file has them.
inline const Subgraph& subgraph_of(OpenModel& model) {
  const SessionOptions& options = model.options();
  const Signature signature = find_signature(model.graph(), options.signature, options.subgraph.value_or(0));
  return model.graph().subgraphs[to_size(signature.subgraph)];
}

}  // namespace lapwing::detail

#pragma once
// Other inputs for a plain `verify`, where a model cannot run on the usual ones. Any inputs will do to check its
// kernels.

#include <string>
#include <vector>

#include "lapwing/cli/open_model.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

struct TrialInputs {
  cli::Request request;
  bool counts = false;
  std::string description = {};
};

/// Whether the user has said nothing about the inputs, and the reference is the same model, which can take any.
inline bool leaves_inputs_open(const cli::Request& request) {
  const cli::VerifyRequest& verify = request.verify;
  return request.inputs.files.empty() && request.inputs.ranges.empty() && !request.inputs.batch &&
         request.model.shapes.empty() && verify.expected.empty() && verify.log.empty() &&
         verify.reference.flags.empty() && verify.reference.model.path == request.model.path;
}

/// 0, 1, 2 and so on along the last axis, as indices that must all differ.
inline void count_in_integer_inputs(Session& session) {
  for (Index port = 0; port < std::ssize(session.inputs()); ++port) {
    const AnyView input = session.input(port);
    if (!is_integer(input.spec().type) || element_bytes(input.spec().type) < 4 || is_quantized(input.spec())) continue;
    const Shape& shape = input.spec().shape;
    for (Index offset = 0, count = shape.count(); offset < count; ++offset)
      set_stored_value(input, offset, static_cast<double>(offset % shape.channels()));
  }
}

/// Free axes of 1 are too short for a window. Those that one slides along are the last, or in an image the middle two
/// too.
inline std::vector<std::string> roomy_shapes(const OpenModel& model) {
  constexpr Index roomy_extent = 256;
  std::vector<std::string> shapes;
  for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
    const Value& input = model.declared_input(port);
    if (input.free_axes == any_axes) continue;
    Shape shape = input.spec.shape;
    for (Index axis = shape.rank() == 4 ? 1 : larger<Index>(0, shape.rank() - 1); axis < shape.rank(); ++axis) {
      if ((input.free_axes >> axis & 1U) != 0) shape[axis] = roomy_extent;
    }
    if (shape != input.spec.shape) shapes.push_back(join(input.name, "=", with_commas(shape)));
  }
  return shapes;
}

inline std::vector<TrialInputs> trial_inputs(cli::Request request) {
  request.quiet = true;
  std::vector<TrialInputs> trials;
  const HostResult<std::vector<std::string>> shapes = guarded([&] { return roomy_shapes(OpenModel{request.model}); });
  if (!shapes) return trials;
  if (!shapes->empty()) {
    TrialInputs& roomy = trials.emplace_back(TrialInputs{request, false, "--shape " + joined(*shapes, " --shape ")});
    roomy.request.model.shapes = roomy.request.verify.reference.model.shapes = *shapes;
  }
  trials.push_back({request, true, "integers that count up"});
  return trials;
}

}  // namespace lapwing::detail

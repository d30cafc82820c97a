#pragma once
// A model that is prepared, with its inputs filled in.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/compare.hpp"
#include "lapwing/analysis/traced_session.hpp"
#include "lapwing/cli/describe_model.hpp"
#include "lapwing/cli/free_dimensions.hpp"
#include "lapwing/cli/inputs.hpp"

namespace lapwing::detail {

/// Its parts refer to each other, so it stays where it is.
struct FedModel {
  FedModel(cli::Request given, std::vector<std::string> keep = {})
      : request(std::move(given)), model(request.model), inputs(request, model) {
    model.prepare(inputs.shapes(), std::move(keep));
    inputs.fill();
  }
  FedModel(const FedModel&) = delete;
  FedModel& operator=(const FedModel&) = delete;

  /// More sessions like its own, each with its own packed weights.
  SessionMaker session_maker() {
    return [this] {
      return guarded([&] {
        Graph graph = model.graph();
        graph.weight_store = std::make_shared<WeightStore>();
        Session session = model.session_for(graph, model.options()).value();
        copy_inputs(model.session(), session);
        return session;
      });
    };
  }

  /// For the commands that time it.
  std::optional<std::string> shape_warning() {
    std::vector<unsigned> open_axes;
    for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
      const unsigned batch_axis = request.inputs.batch ? 1 : 0;
      open_axes.push_back(inputs.source(port) != nullptr ? 0 : model.declared_input(port).free_axes & ~batch_axis);
    }
    return free_dimension_warning(model, open_axes, "give the real sizes with --shape or --input");
  }

  cli::Request request;
  OpenModel model;
  Inputs inputs;
};

/// Two models can only be given the same data as real values, which each quantises for itself.
inline void take_real_values(cli::InputRequest& inputs) {
  inputs.quantize = true;
  inputs.images.as_reals = true;
}

inline cli::Request request_for(const cli::Request& request, const cli::Side& side) {
  cli::Request own = request;
  own.model = side.model;
  own.inputs = side.inputs;
  return own;
}

}  // namespace lapwing::detail

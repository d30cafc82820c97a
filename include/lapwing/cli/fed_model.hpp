#pragma once
// A model that is prepared, with its inputs filled in.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/generation.hpp"
#include "lapwing/analysis/traced_session.hpp"
#include "lapwing/cli/describe_model.hpp"
#include "lapwing/cli/free_dimensions.hpp"
#include "lapwing/cli/inputs.hpp"
#include "lapwing/cli/language_model.hpp"

namespace lapwing::detail {

/// Its parts refer to each other, so it stays where it is.
struct FedModel {
  explicit FedModel(cli::Request given, std::vector<std::string> keep = {})
      : request(std::move(given)), model(fed_request(request.model, request.inputs)) {
    if (request.command != cli::Command::verify && wants_generation(request, model)) {
      generation.new_tokens = request.generation.new_tokens.value_or(usual_new_tokens);
      PromptedModel prompted{request, model, generation.new_tokens};
      generation.prompt = std::move(prompted.prompt);
      generator = std::move(prompted.generator);
      return;
    }
    inputs = std::make_unique<Inputs>(request, model);
    model.prepare(inputs->shapes(), std::move(keep));
    inputs->fill();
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
        if (inputs) copy_inputs(model.session(), session);
        return session;
      });
    };
  }

  std::vector<std::string> input_warnings() const { return inputs ? inputs->warnings() : std::vector<std::string>{}; }

  /// For the commands that time it.
  std::optional<std::string> shape_warning() {
    if (!inputs) return {};
    std::vector<unsigned> open_axes;
    for (Index port = 0; port < std::ssize(model.input_ports()); ++port) {
      const unsigned batch_axis = request.inputs.batch ? 1 : 0;
      open_axes.push_back(inputs->source(port) != nullptr ? 0 : model.declared_input(port).free_axes & ~batch_axis);
    }
    return free_dimension_warning(model, open_axes, "give the real sizes with --shape or --input");
  }

  cli::Request request;
  OpenModel model;
  std::unique_ptr<Inputs> inputs;  ///< Null for a language model that is timed token by token, which has these instead.
  std::optional<Generator> generator;
  GenerationRequest generation;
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

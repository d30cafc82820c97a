#pragma once
// `lapwing inspect`: a model's inputs, outputs, nodes and memory as they would run, and what blocks or slows it.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/export.hpp"
#include "lapwing/cli/preflight.hpp"
#include "lapwing/cli/spec_json.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/profile.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

inline std::string quantization_text(const TensorQuantization& quantization) {
  if (quantization.empty()) return "";
  if (quantization.is_blocked())
    return join(quantization.scales.size(), " scales in blocks of ", quantization.block, " along axis ",
                quantization.axis);
  if (quantization.is_per_channel()) return join(quantization.scales.size(), " scales along axis ", quantization.axis);
  return join("scale ", float_text(quantization.scales[0]), ", zero point ", quantization.zero_points[0]);
}

/// What `export` would make of the model.
struct BoardFit {
  std::string target;
  HostResult<ExportedCode> code;
  std::vector<std::string> excesses = {};

  /// Gives the model the shapes of the input files too.
  static BoardFit of(const cli::Request& request, OpenModel& model) {
    const ExportOptions options = export_options(request, model);
    model.options().shapes = options.session.shapes;
    BoardFit fit{options.target, cli::export_model(model.graph(), options)};
    if (!fit.code && fit.code.error().kind() != ErrorKind::unsupported) throw Failure{fit.code.error()};
    if (fit.code) fit.excesses = excesses_of(*fit.code, request.exported);
    return fit;
  }
};

/// What both the table and the JSON show.
class Inspection {
 public:
  Inspection(OpenModel& model, std::optional<BoardFit> fit)
      : model_(model), fit_(std::move(fit)), found_(preflight(model)) {}

  /// With a target, those of the export.
  Diagnostics blockers() const {
    if (!fit_) return found_.blockers;
    return fit_->code ? Diagnostics{} : fit_->code.error();
  }

  bool is_within_budgets() const { return !fit_ || fit_->excesses.empty(); }

  std::string table() const {
    TextTable facts{"lw"};
    facts.add({"model", listed({model_.name(), model_.graph().format,
                                runs() ? count_text(static_cast<double>(macs())) + " MACs" : ""})});
    facts.add({"backend", backend_text(model_.backend())});
    if (runs()) {
      const MemoryUse memory = model_.session().memory();
      facts.add({"memory", join("weights ", bytes_text(memory.weights_bytes), ", packed ",
                                bytes_text(memory.packed_bytes), ", arena ", bytes_text(memory.arena_bytes))});
    }
    if (fit_) add_fit(facts);
    const auto is_late = [](const StepInfo& step) { return step.is_planned_late; };
    if (const Index late = std::ranges::count_if(found_.steps, is_late); late > 0)
      facts.add(
          {"note", join("these leave out ", counted(late, "node"), " planned during the run, which bench counts")});
    for (const auto& signature : model_.graph().signatures) facts.add({"signature", signature.key});
    for (const bool inputs : {true, false}) {
      for (Index index = 0; const Port& port : inputs ? model_.input_ports() : model_.output_ports()) {
        const TensorSpec& spec = spec_of(inputs, index++);
        std::string names = port.name;
        for (const std::string& alias : port.aliases) names += " or " + alias;
        facts.add({inputs ? "input" : "output",
                   names + ": " + listed({to_string(spec), quantization_text(spec.quantization)})});
      }
    }
    return facts.text() + (found_.steps.empty() ? "" : "\n" + node_table()) + "\n" + verdict();
  }

  Document json() const {
    const BackendInfo backend = model_.backend();
    Document json;
    json["schema"] = "lapwing.inspect/1";
    json["model"] = {{"name", model_.name()}, {"format", model_.graph().format}, {"macs", macs()}};
    json["backend"] = {{"name", backend.name},
                       {"isa", backend.isa},
                       {"threads", backend.threads},
                       {"rounding", backend.rounding},
                       {"arithmetic", backend.arithmetic}};
    if (runs()) {
      const MemoryUse memory = model_.session().memory();
      json["memory"] = {{"weights_bytes", memory.weights_bytes},
                        {"packed_bytes", memory.packed_bytes},
                        {"arena_bytes", memory.arena_bytes}};
    }
    if (fit_) json["target"] = fit_json();
    for (const char* list : {"signatures", "inputs", "outputs", "nodes", "blockers"}) json[list] = Document::array();
    for (const auto& signature : model_.graph().signatures) json["signatures"].push_back(signature.key);
    for (const bool inputs : {true, false}) {
      for (Index index = 0; const Port& port : inputs ? model_.input_ports() : model_.output_ports()) {
        Document entry{{"name", port.name}, {"aliases", port.aliases}};
        entry.update(spec_json(spec_of(inputs, index++)));
        json[inputs ? "inputs" : "outputs"].push_back(std::move(entry));
      }
    }
    for (const StepInfo& step : found_.steps) {
      json["nodes"].push_back({{"name", step.name},
                               {"op", step.op},
                               {"kernel", step.kernel},
                               {"macs", step.macs},
                               {"sources", step.sources}});
      if (!step.slow_reason.empty()) json["nodes"].back()["slow_reason"] = step.slow_reason;
    }
    const Diagnostics problems = blockers();
    for (const Diagnostic& blocker : problems.items()) json["blockers"].push_back(without_model(blocker.message));
    return json;
  }

 private:
  bool runs() const { return found_.blockers.empty(); }

  void add_fit(TextTable& facts) const {
    const char* answer = !fit_->code ? "it does not export" : is_within_budgets() ? "it exports" : "it does not fit";
    facts.add({"target", join(fit_->target, ": ", answer)});
    if (!fit_->code) return;
    const ExportedCode& code = *fit_->code;
    facts.add({"RAM", join(code.arena_bytes, " bytes of arena",
                           code.state_bytes > 0 ? join(", of which ", code.state_bytes, " are state") : "",
                           ", and the stack", code.nodes > 0 ? "; the peak is at " : "", code.arena_peak)});
    facts.add({"flash", join(code.weights_bytes, " bytes of weights, and the code",
                             code.largest_weights.empty() ? "" : "; the largest are those of ", code.largest_weights)});
    for (const std::string& duty : code.duties) facts.add({"note", duty});
  }

  Document fit_json() const {
    Document json{{"name", fit_->target}, {"exports", static_cast<bool>(fit_->code)}};
    json["fits"] = fit_->code && is_within_budgets();
    if (!fit_->code) return json;
    json["arena_bytes"] = fit_->code->arena_bytes;
    json["state_bytes"] = fit_->code->state_bytes;
    json["weights_bytes"] = fit_->code->weights_bytes;
    json["notes"] = fit_->code->duties;
    json["excesses"] = fit_->excesses;
    return json;
  }

  std::int64_t macs() const {
    std::int64_t total = 0;
    for (const StepInfo& step : found_.steps) total += step.macs;
    return total;
  }

  /// A model that cannot be prepared has only what its file claims.
  const TensorSpec& spec_of(bool input, Index index) const {
    if (runs()) return (input ? model_.session().input(index) : model_.session().output(index)).spec();
    return input ? model_.declared_input(index).spec
                 : model_.subgraph().value(model_.subgraph().outputs[to_size(index)]).spec;
  }

  std::string without_model(const std::string& message) const {
    const std::string prefix = model_.graph().name + ": ";
    return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
  }

  std::string node_table() const {
    TextTable nodes{"rnnrn"};
    nodes.add({"#", "op", "kernel", "MACs", "name"});
    for (Index index = 0; const StepInfo& step : found_.steps) {
      for (const StepInfo& layer : layers_of(step)) {
        const bool is_first = &layer == layers_of(step).data();
        nodes.add({is_first ? join(index++) : "", (is_first ? "" : "+") + layer.op, layer.kernel, macs_text(layer.macs),
                   layer.name});
      }
    }
    return nodes.text();
  }

  std::string verdict() const {
    TextTable findings{"lw"};
    Index slow = 0;
    const Diagnostics problems = blockers();
    for (const Diagnostic& blocker : problems.items()) findings.add({"blocker", without_model(blocker.message)});
    if (fit_) {
      for (const std::string& excess : fit_->excesses) findings.add({"too large", excess});
    }
    for (const StepInfo& step : found_.steps) {
      if (step.slow_reason.empty()) continue;
      findings.add({"slow", join(step.op, " '", short_name(step.name, 50), "': ", step.slow_reason)});
      ++slow;
    }
    return join(findings.text(), counted(std::ssize(problems.items()), "blocker"), ", ", counted(slow, "node"),
                " on a slow path\n");
  }

  OpenModel& model_;
  std::optional<BoardFit> fit_;
  Preflight found_;
};

inline cli::Exit inspect_command(const cli::Request& request) {
  const cli::ExportRequest& board = request.exported;
  const bool has_board_flags = board.ram_budget || board.flash_budget || board.overwrite_input || board.no_fusion ||
                               !board.custom_operators.empty() || !request.inputs.files.empty();
  require(!has_board_flags || !board.target.empty(), "the flags for firmware need a --target, such as cortex-m4");
  OpenModel model{request.model};
  const Inspection inspection{model, board.target.empty() ? std::nullopt : std::optional{BoardFit::of(request, model)}};
  Answer answer{.table = inspection.table(), .document = inspection.json()};
  answer.add_document_as(request.json);
  answer.deliver();
  if (!inspection.blockers().empty()) throw Failure{inspection.blockers()};
  return exit_if_failed(inspection.is_within_budgets());
}

}  // namespace lapwing::detail

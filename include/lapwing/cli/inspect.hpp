#pragma once
// `lapwing inspect`: a model's inputs, outputs, nodes and memory as they would run, and what blocks or slows it.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/answer.hpp"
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

/// What both the table and the JSON show.
class Inspection {
 public:
  explicit Inspection(OpenModel& model) : model_(model), found_(preflight(model)) {}

  const Diagnostics& blockers() const { return found_.blockers; }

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
    for (const Diagnostic& blocker : blockers().items()) json["blockers"].push_back(without_model(blocker.message));
    return json;
  }

 private:
  bool runs() const { return blockers().empty(); }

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
    for (const Diagnostic& blocker : blockers().items()) findings.add({"blocker", without_model(blocker.message)});
    for (const StepInfo& step : found_.steps) {
      if (step.slow_reason.empty()) continue;
      findings.add({"slow", join(step.op, " '", short_name(step.name, 50), "': ", step.slow_reason)});
      ++slow;
    }
    return join(findings.text(), counted(std::ssize(blockers().items()), "blocker"), ", ", counted(slow, "node"),
                " on a slow path\n");
  }

  OpenModel& model_;
  Preflight found_;
};

inline void inspect_command(const cli::Request& request) {
  OpenModel model{request.model};
  const Inspection inspection{model};
  Answer answer{.table = inspection.table(), .document = inspection.json()};
  answer.add_document_as(request.json);
  answer.deliver();
  if (!inspection.blockers().empty()) throw Failure{inspection.blockers()};
}

}  // namespace lapwing::detail

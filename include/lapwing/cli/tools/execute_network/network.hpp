#pragma once
// A model on one device, with its inputs and outputs in the order that ExecuteNetwork's flags give them.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/computed_tensors.hpp"
#include "lapwing/cli/tools/execute_network/flags.hpp"
#include "lapwing/io/file_kind.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/layer_clock.hpp"
#include "lapwing/session/repeated_run.hpp"

namespace lapwing::detail::execute_network {

/// A tensor that the flags name, and its port in the session.
struct Binding {
  std::string name;
  Index port = 0;
};

struct Inference {
  double nanoseconds = 0;
  std::vector<LayerSpan> events = {};  ///< With -e.
  std::vector<AnyTensor> outputs = {};
  std::vector<AnyTensor> layers = {};
};

inline cli::ModelRequest request_for(const Settings& settings, const std::string& device) {
  const Index threads = larger<Index>(settings.integer("number-of-threads", 0, 64), 1);
  const std::string path = settings.text("model-path");
  cli::ModelRequest request = device == "CpuRef"
                                  ? model_request(settings, path, "scalar")
                                  : model_request(settings, path, device == "CpuAcc" ? "simd" : "gpu", threads);
  request.named_inputs = settings.items("input-name");
  request.named_outputs = settings.items("output-name");
  request.subgraph = settings.integer("subgraph-number");
  return request;
}

class Network {
 public:
  Network(const Settings& settings, const cli::ModelRequest& request) : settings_(settings), model_(request) {
    bind_inputs();
    const std::vector<std::string> named = settings.items("output-name");
    std::vector<std::string> keep = settings.is_2019() ? named : std::vector<std::string>{};
    if (settings.enabled("print-intermediate-layers") || settings.enabled("print-intermediate-layers-to-file")) {
      for (const ComputedTensor& tensor : computed_tensors(model_.graph(), model_.options()))
        layers_.push_back({tensor.name});
    }
    for (const Binding& layer : layers_) keep.push_back(layer.name);
    model_.prepare(shapes(), keep);
    for (Binding& layer : layers_) layer.port = model_.session().find_output(layer.name).value();
    bind_outputs(named);
  }

  OpenModel& model() { return model_; }
  const std::vector<Binding>& inputs() const { return inputs_; }
  const std::vector<Binding>& outputs() const { return outputs_; }
  const std::vector<Binding>& layers() const { return layers_; }
  /// What the flags asked for and did not get.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const TensorSpec& input_spec(const Binding& input) { return model_.session().input(input.port).spec(); }
  const TensorSpec& output_spec(const Binding& output) { return model_.session().output(output.port).spec(); }

  /// `values` has a tensor for each of `inputs()`.
  Inference run(std::span<const AnyTensor> values) {
    Session& session = model_.session();
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      std::ranges::copy(values[index].bytes(), session.input(inputs_[index].port).bytes().begin());
    }
    LayerClock clock{session};
    const bool profiled = settings_.enabled("event-based-profiling");
    Inference inference{Runner{}.time([&] { RepeatedRun{session}(profiled ? &clock : nullptr); })};
    if (profiled) inference.events = clock.last_run();
    for (const Binding& output : outputs_) inference.outputs.push_back(copy_of(session.output(output.port)));
    for (const Binding& layer : layers_) inference.layers.push_back(copy_of(session.output(layer.port)));
    return inference;
  }

 private:
  Index find_input(const std::string& name) const {
    const HostResult<Index> port = guarded([&] { return find_port(model_.input_ports(), name, "input"); });
    if (port) return *port;
    std::error_code unknown;
    const std::string extension = extension_of(name);
    const bool is_like_a_file =
        std::filesystem::exists(FilePath{name}, unknown) || extension.size() == 4 || extension == ".jpeg";
    std::vector<std::string> names;
    for (const Port& input : model_.input_ports()) names.push_back(input.name);
    fail(ErrorKind::invalid, "-i, --input-name: no input is named '", name, "': ", what_it_takes(model_),
         is_like_a_file ? "; did you mean -d (--input-tensor-data), which takes a file of values?"
                        : did_you_mean(name, names));
  }

  void bind_inputs() {
    const std::span<const Port> ports = model_.input_ports();
    for (const std::string& name : settings_.items("input-name")) {
      const Index port = find_input(name);
      require(std::ranges::count(inputs_, port, &Binding::port) == 0, "-i, --input-name has '", name, "' twice");
      inputs_.push_back({name, port});
    }
    require(inputs_.empty() || inputs_.size() == ports.size(),
            "Number of input names does not match number of inputs: ", what_it_takes(model_));
    for (std::size_t port = inputs_.size(); port < ports.size(); ++port) {
      inputs_.push_back({ports[port].name, static_cast<Index>(port)});
    }
  }

  /// In 2019 a colon could stand between extents, but nobody mixes it with commas for that.
  std::vector<InputShape> shapes() const {
    const std::string text = settings_.text("input-tensor-shape");
    const bool colon_parts_tensors = !settings_.is_2019() || text.find(',') != std::string::npos;
    const std::vector<std::string> given = items_of(text, colon_parts_tensors ? ";:" : ";");
    require(given.empty() || given.size() == inputs_.size(), "-s, --input-tensor-shape has ", given.size(),
            " shapes, but ", what_it_takes(model_));
    std::vector<InputShape> shapes;
    for (std::size_t index = 0; index < given.size(); ++index) {
      const Shape shape = shape_in(given[index], "-s");
      const Index port = inputs_[index].port;
      if (settings_.enabled("allow-expanded-dims") &&
          without_ones(shape) == without_ones(model_.declared_input(port).spec.shape)) {
        continue;
      }
      shapes.push_back(checked_shape(model_, port, shape, "-s"));
    }
    return shapes;
  }

  static Shape without_ones(const Shape& shape) {
    Shape rest;
    for (const Index extent : shape) {
      if (extent != 1) rest.push_back(extent);
    }
    return rest;
  }

  /// In 2024 the names only give an order, so they count only if they are those of all the outputs.
  void bind_outputs(const std::vector<std::string>& named) {
    const Session& session = model_.session();
    const Index count = std::ssize(model_.output_ports());
    std::set<Index> distinct;
    for (const std::string& name : named) {
      const HostResult<Index> port = session.find_output(name);
      if (port) outputs_.push_back({name, *port});
      if (port && *port < count) distinct.insert(*port);
    }
    if (!named.empty() && (settings_.is_2019() || (std::ssize(distinct) == count && std::ssize(named) == count)))
      return;
    if (!named.empty())
      warnings_.emplace_back("-o, --output-name is not used, since it does not list the model's outputs.");
    outputs_.clear();
    for (Index port = 0; port < count; ++port) outputs_.push_back({session.outputs()[to_size(port)].name, port});
  }

  const Settings& settings_;
  OpenModel model_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  std::vector<Binding> layers_;
  std::vector<std::string> warnings_;
};

}  // namespace lapwing::detail::execute_network

#pragma once
// Reads and prepares the model of a command.

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/backends/cpu.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/host/file_ledger.hpp"
#include "lapwing/session/entry_point.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing::detail {

[[gnu::used]] inline Dispatch choose_kernels(const cli::ModelRequest& request) {
  // What a GPU does not take runs on the vector kernels.
  if (request.backend != "simd" && request.backend != "gpu") {
    require(request.isa.empty(), "--isa applies to --backend simd, not to ", request.backend);
    return request.backend == "eigen" ? cli::eigen_kernels().value() : Dispatch{};
  }
  const Result<Dispatch> kernels = cli::simd_kernels(request.isa);
  if (kernels) return *kernels;
  require(!request.isa.empty(), kernels.error().message());
  std::string usable;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.supported()) usable += join(usable.empty() ? "" : ", ", set.name);
  }
  fail(ErrorKind::invalid, "--isa ", request.isa, ": ", kernels.error().message(), "; this processor runs ", usable);
}

[[gnu::used]] inline SessionOptions session_options(const cli::ModelRequest& request) {
  SessionOptions options;
  for (const Rounding rounding : {Rounding::tflm, Rounding::litert, Rounding::fp32}) {
    if (request.rounding == name_of(rounding)) options.rounding = rounding;
  }
  if (request.arithmetic == name_of(FloatArithmetic::f32)) options.arithmetic = FloatArithmetic::f32;
  options.signature = request.signature;
  options.subgraph = request.subgraph;
  for (const NamedValue& shape : split_names("--shape", request.shapes)) options.shapes.push_back(parse_shape(shape));
  for (const NamedValue& link : split_names("--state", request.states)) {
    require(!link.name.empty(), "--state takes OUT=IN, the names of an output and an input, not '", link.value, "'");
    options.feedback.push_back({link.name, link.value});
  }
  options.context_capacity = request.context.value_or(0);
  options.flush_denormals = request.flush_denormals;
  options.fuse = !request.no_fusion;
  if (request.max_nodes) options.limits.nodes = *request.max_nodes;
  if (request.max_tensor_bytes) options.limits.tensor_bytes = *request.max_tensor_bytes;
  if (request.max_nesting) options.limits.nesting = *request.max_nesting;
  if (request.max_loop_trips) options.limits.loop_trips = *request.max_loop_trips;
  return options;
}

[[gnu::used]] inline void OpenModel::read(const cli::ModelRequest& request) {
  options_.operators.assign(added_operators.begin(), added_operators.end());
  require(request.device.empty() || request.backend == "gpu", "--device applies to --backend gpu, not to ",
          request.backend);
  if (request.backend == "gpu") opening_ns_ = Runner{}.time([&] { open_gpu(request); });
  load_ns_ = Runner{}.time([&] { graph_ = read_graph(request).value(); });
  if (graph_.rounding == Rounding::stated) options_.rounding.reset();
  guarded([&] { declare_inputs(); }, path_).value();
  for (const std::string& name : request.fetches) {
    require(static_cast<bool>(guarded([&] { find_port(output_ports_, name, "output"); })), path_,
            ": --fetch cuts only a TensorFlow graph, and this model has no output '", name, "'");
  }
}

[[gnu::used]] inline void OpenModel::follow(const cli::InputRequest& inputs) {
  options_.seed = inputs.seed;
  bool has_new_input = false;
  for (const NamedValue& file : split_names("--input", inputs.files))
    has_new_input |= take_optional_input(subgraph(), file.name);
  for (const NamedValue& range : split_names("--range", inputs.ranges))
    has_new_input |= take_optional_input(subgraph(), range.name);
  if (has_new_input) declare_inputs();
}

[[gnu::used]] inline Index OpenModel::find_input(const std::string& name) const {
  const HostResult<Index> port = guarded([&] { return find_port(ports_, name, "input"); });
  if (port) return *port;
  std::vector<std::string> names;
  for (const Port& each : ports_) {
    names.push_back(each.name);
    names.insert(names.end(), each.aliases.begin(), each.aliases.end());
  }
  std::error_code unknown;
  const bool is_file = std::filesystem::exists(FilePath{name}, unknown);
  fail(ErrorKind::invalid, "no input is named '", name, "'; the model has ", described(declared_),
       is_file ? "; a name comes before its file, as in --input NAME=" + name : did_you_mean(name, names));
}

[[gnu::used]] inline void OpenModel::prepare(std::span<const InputShape> shapes, std::vector<std::string> keep) {
  options_.shapes.insert(options_.shapes.end(), shapes.begin(), shapes.end());
  options_.keep = std::move(keep);
  prepare_ns_ = Runner{}.time([&] {
    HostResult<Session> made = session_for(graph_, options_);
    if (!made) throw Failure{with_shape_advice(made.error())};
    session_.emplace(std::move(*made));
  });
}

[[gnu::used]] inline HostResult<Session> OpenModel::session_for(const Graph& graph, const SessionOptions& options) {
  return linked::make_session(graph, backend_, options);
}

[[gnu::used]] inline BackendInfo OpenModel::backend() const {
  BackendInfo info = describe(backend_, name_of(options_.rounding.value_or(graph_.rounding)));
  info.arithmetic = name_of(options_.arithmetic);
  if (!device_.empty()) {
    info.name = "gpu";
    info.isa = device_;
  }
  return info;
}

inline void OpenModel::open_gpu(const cli::ModelRequest& request) {
  options_.devices = {cli::open_gpu({.device = request.device}).value()};
  device_ = options_.devices.front()->description();
}

inline HostResult<Graph> OpenModel::read_graph(const cli::ModelRequest& request) const {
  ReadOptions options{limits()};
  options.weights = options.init_net = FilePath{request.weights};
  options.map_files = request.map_files;
  options.feeds = request.named_inputs;
  options.fetches = request.fetches;
  for (const std::string& name : request.named_outputs) options.fetches.push_back(name);
  for (const InputShape& given : options_.shapes) {
    if (!given.name.empty()) options.feeds.push_back(given.name);
  }
  for (const Feedback& link : options_.feedback) {
    options.feeds.push_back(link.input);
    if (!options.fetches.empty()) options.fetches.push_back(link.output);
  }
  count_as_input(request.weights);  // Only a Caffe or Caffe2 net reads it.
  if (request.tosa && !is_builtin()) return cli::read_checked_tosa(path_, options, *request.tosa);
  if (!request.bytes.empty()) return linked::read_model(request.bytes, path_, options);
  if (!is_builtin()) return linked::read_model(FilePath{path_}, options);
  const bool is_float = path_ == "builtin:f32";
  require(is_float || path_ == "builtin:int8", path_, ": the built-in models are builtin:int8 and builtin:f32");
  return linked::read_model(is_float ? builtin::f32_model() : builtin::int8_model(), path_, {limits()});
}

inline void OpenModel::declare_inputs() {
  Graph copy = graph_;
  const EntryPoint entry = entry_point(copy, options_);
  // --shape and --state can name optional inputs too.
  bool has_new_input = false;
  Subgraph& chosen = graph_.subgraphs[to_size(entry.subgraph)];
  for (const InputShape& given : options_.shapes) has_new_input |= take_optional_input(chosen, given.name);
  for (const Feedback& link : options_.feedback) has_new_input |= take_optional_input(chosen, link.input);
  if (has_new_input) return declare_inputs();
  ports_ = entry.inputs;
  declared_.clear();
  for (const ValueId id : entry.graph.inputs) declared_.push_back(entry.graph.value(id));
  output_ports_ = entry.outputs;
  subgraph_ = entry.subgraph;
  for (InputShape& given : options_.shapes) {
    require(!given.name.empty() || ports_.size() == 1, "--shape takes NAME=", with_commas(given.shape),
            "; the model has ", described(declared_));
    if (given.name.empty()) given.name = ports_[0].name;
    Value& input = declared_[to_size(find_input(given.name))];
    input.spec.shape = given.shape;
    input.free_axes = 0;
  }
}

inline Diagnostics OpenModel::with_shape_advice(Diagnostics problems) {
  if (problems.kind() != ErrorKind::invalid) return problems;
  Subgraph taken = subgraph();
  if (!guarded([&] { set_input_shapes(taken, ports_, options_.shapes, limits()); })) return problems;
  for (std::size_t port = 0; const Value& input : declared_) {
    const Shape& shape = taken.value(taken.inputs[port++]).spec.shape;
    const auto names_it = [&](const InputShape& given) { return given.name == input.name; };
    if (input.free_axes != 0 && std::ranges::none_of(options_.shapes, names_it))
      problems.add(ErrorKind::invalid,
                   join(described(input), " was taken as ", shape, "; --shape or --input sets its free dimensions"));
  }
  for (const InputShape& given : options_.shapes) {
    const HostResult<Index> port = guarded([&] { return find_port(ports_, given.name, "input"); });
    if (!port) continue;
    const Value& input = subgraph().value(subgraph().inputs[to_size(*port)]);
    const Index rank = input.spec.shape.rank();
    if (given.shape.rank() == rank && can_take(input, given.shape)) continue;
    problems.add(ErrorKind::invalid,
                 join("the model has ", described(input), ", which was given the shape ", given.shape,
                      given.shape.rank() < rank ? join("; did you mean --shape ", given.name, "=",
                                                       with_commas(given.shape.extended_to(rank)), "?")
                                                : ""));
  }
  return problems;
}

}  // namespace lapwing::detail

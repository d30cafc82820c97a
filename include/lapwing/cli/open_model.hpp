#pragma once
// From the options that all commands share to a session on a backend. definitions/open_model.hpp has the bodies.

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/cli/embedded/builtin.hpp"
#include "lapwing/cli/ports.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/host/file_path.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/runner/host.hpp"

namespace lapwing::detail {

/// Those that `cli::main` was given. Every session gets them.
inline std::span<const CustomOperator> added_operators;

Dispatch choose_kernels(const cli::ModelRequest& request);

SessionOptions session_options(const cli::ModelRequest& request);

/// A GraphDef is cut at the tensors that are given a file or a range, so its reader has to know of them.
inline cli::ModelRequest fed_request(cli::ModelRequest model, const cli::InputRequest& inputs) {
  for (const auto& [flag, given] : {std::pair{"--input", &inputs.files}, {"--range", &inputs.ranges}}) {
    for (const NamedValue& argument : split_names(flag, *given)) {
      if (!argument.name.empty()) model.named_inputs.push_back(argument.name);
    }
  }
  return model;
}

/// A model in two steps: it is read, which tells what inputs it takes, and then prepared for their shapes.
class OpenModel {
 public:
  explicit OpenModel(const cli::ModelRequest& request)
      : path_(request.path.empty() ? "builtin:int8" : request.path),
        options_(session_options(request)),
        backend_(request.threads, choose_kernels(request)) {
    read(request);
  }

  bool is_builtin() const { return path_.starts_with("builtin:"); }
  std::string name() const { return is_builtin() ? path_ : FilePath{path_}.filename().string(); }
  const Graph& graph() const { return graph_; }
  Graph& graph() { return graph_; }
  const Limits& limits() const { return options_.limits; }
  /// What `prepare` makes the session with.
  SessionOptions& options() { return options_; }
  std::span<const Port> input_ports() const { return ports_; }
  std::span<const Port> output_ports() const { return output_ports_; }
  /// The subgraph that runs.
  Index subgraph_index() const { return subgraph_; }
  Subgraph& subgraph() { return graph_.subgraphs[to_size(subgraph_)]; }
  /// With the shape that --shape gives it, which leaves no axis free.
  const Value& declared_input(Index port) const { return declared_[to_size(port)]; }

  /// Whether the input has a default, and is only there because a flag names it.
  bool is_optional(Index port) { return subgraph().optional_inputs.contains(subgraph().inputs[to_size(port)]); }

  /// Takes the seed, and adds the optional inputs that are given a file or a range.
  void follow(const cli::InputRequest& inputs);

  /// An error shows the inputs that there are.
  Index find_input(const std::string& name) const;

  /// `keep` names tensors that must be readable after a run.
  void prepare(std::span<const InputShape> shapes = {}, std::vector<std::string> keep = {});

  /// Another session on the same backend.
  HostResult<Session> session_for(const Graph& graph, const SessionOptions& options);

  /// Requires `prepare`.
  Session& session() { return *session_; }
  AnyBackend executor() const { return backend_; }

  BackendInfo backend() const;

  double load_ns() const { return load_ns_; }
  double prepare_ns() const { return opening_ns_ + prepare_ns_; }

 private:
  void read(const cli::ModelRequest& request);
  void open_gpu(const cli::ModelRequest& request);

  HostResult<Graph> read_graph(const cli::ModelRequest& request) const;

  void declare_inputs();

  /// A node objects far from the cause if an input was given a shape that the model was not made for.
  Diagnostics with_shape_advice(Diagnostics problems);

  std::string path_;
  SessionOptions options_;
  ThreadPool<Dispatch> backend_;
  Graph graph_;
  std::vector<Port> ports_;
  std::vector<Port> output_ports_;
  Index subgraph_ = 0;
  std::vector<Value> declared_;
  std::optional<Session> session_;
  std::string device_;  ///< The GPU's description, if there is one.
  double opening_ns_ = 0;
  double load_ns_ = 0;
  double prepare_ns_ = 0;
};

}  // namespace lapwing::detail

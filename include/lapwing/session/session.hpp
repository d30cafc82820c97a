#pragma once
// A model that is ready to run. `make_session` or `load` gives one; this header alone is light to compile.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/graph/custom_operator.hpp"
#include "lapwing/graph/float_arithmetic.hpp"
#include "lapwing/graph/graph.hpp"
#include "lapwing/host/suggestion.hpp"

namespace lapwing {
namespace detail {

struct LayerTimes;
class TensorWatcher;

}  // namespace detail

class Device;

/// The name is the tensor's, or its name in the signature.
struct InputShape {
  std::string name;
  Shape shape;
};

/// For a streaming model that takes its state as an input, and returns the next state as an output.
struct Feedback {
  std::string output;
  std::string input;
  /// Along which the input grows. By default, a free axis along which the output is found to be longer, if there is
  /// one.
  std::optional<Index> axis = {};
};

struct SessionOptions {
  std::optional<Rounding> rounding = {};  ///< By default, that of the model's format.
  std::string signature = {};             ///< By default, the model's first subgraph.
  /// An input that is never given a shape follows the others along the free axes that the model names alike.
  std::vector<InputShape> shapes = {};
  /// Tensors to read after a run. Those that are not outputs of the model are appended to `Session::outputs()`.
  std::vector<std::string> keep = {};
  /// Treats subnormal floats as zero during a run, which some processors compute far faster.
  bool flush_denormals = false;
  /// False runs every node alone, for a profile of each.
  bool fuse = true;
  /// False leaves the arena to `Session::use_arena`.
  bool allocate_arena = true;
  Limits limits = {};
  /// Runs this subgraph, by its number, in place of a signature's.
  std::optional<Index> subgraph = {};
  /// After each run, these outputs become these inputs. At first, and after `reset`, the inputs are zero, or empty if
  /// they grow.
  std::vector<Feedback> feedback = {};
  std::vector<CustomOperator> operators = {};
  /// Inputs that have a default in the model, and that the caller will fill. They are appended to `Session::inputs()`.
  std::vector<std::string> optional_inputs = {};
  /// Of the model's random operators. One seed gives the same numbers on any backend and number of threads.
  std::uint64_t seed = 0;
  /// Each node runs on the first of these that takes it, and otherwise on the backend. See devices/device.hpp.
  std::vector<std::shared_ptr<Device>> devices = {};
  FloatArithmetic arithmetic = FloatArithmetic::model;
  /// How many tokens the context of a language model can hold. 0 means what the model is made for, up to 8,192.
  Index context_capacity = 0;
  /// Readies a language model for a `Generator`: its past and present tensors are paired, and it computes `logits` for
  /// the last token alone.
  bool for_generation = false;
};

/// An input or an output.
struct Port {
  std::string name;                       ///< The tensor's.
  std::vector<std::string> aliases = {};  ///< Its names in the signature.
};

/// What runs between two calls of a `StepListener`: one node, a chain of them, or a region on a device.
struct StepInfo {
  std::string name;
  std::string op;  ///< Chained operators are joined by "+", and so are their kernels.
  std::string kernel;
  std::int64_t macs = 0;
  std::vector<std::string> sources = {};  ///< The model's nodes that it computes.
  std::string slow_reason = {};           ///< Why it runs as a plain loop, where a vector kernel might be expected.
  std::string fallback = {};              ///< The same, however little work the step is.
  std::int64_t operations = 0;  ///< Two for each multiply-accumulate, and one for each output element of other nodes.
  std::int64_t bytes = 0;       ///< Read and written, without the tensors inside a chain.
  bool multiplies_integers = false;
  Index threads = 1;             ///< That share its work.
  bool is_planned_late = false;  ///< Its shapes or its path depend on values, so its figures are those of the last run.
  /// Of a chain, each as a step of its own. A region that can be timed has its upload, its nodes and its download.
  std::vector<StepInfo> layers = {};
  std::string device = {};  ///< The name of the device that runs it. Empty for the backend.
  bool adds_up = false;     ///< Its results are sums of many terms, which can cancel.
};

/// What one of `SessionOptions::devices` does in each run.
struct DeviceUse {
  std::string name = {};
  std::string description = {};
  Index nodes = 0;
  Index other_nodes = 0;  ///< Those that run elsewhere.
  Index regions = 0;      ///< Each has one upload and one download.
  std::int64_t macs = 0;
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;
  std::int64_t memory_bytes = 0;
};

/// A node as the model's file has it.
struct SourceNode {
  std::string name;
  std::string op;
};

/// A tensor's place in the arena, or the scratch memory's.
struct ArenaBlock {
  std::string name;
  Index offset = 0;
  Index bytes = 0;
  Range steps = {};  ///< During which it is kept.
};

struct MemoryUse {
  Index weights_bytes = 0;  ///< The constants that the nodes read.
  Index packed_bytes = 0;   ///< Their copies in the kernels' layouts.
  Index arena_bytes = 0;    ///< Inputs, outputs, intermediate tensors and scratch.
  Index scratch_bytes = 0;  ///< That part of the arena, for all threads.
  /// Beside the arena: the tensors and scratch of steps that are planned during a run, as of the runs so far.
  Index late_bytes = 0;
  /// Beside the arena: variables and inputs that grow. A cache counts as far as it has ever been filled.
  Index state_bytes = 0;
  /// The part of the weights that is not resident: it lies in a mapped file, and runs read a packed copy, or pick rows.
  Index released_bytes = 0;
};

/// Called on the running thread around each of `Session::steps()`.
class StepListener {
 public:
  virtual ~StepListener() = default;
  virtual void before(Index step) = 0;
  virtual void after(Index step) = 0;

  // Not public: the probes of a profile and of a verification, which are asked for once in each run.
  virtual detail::LayerTimes* layer_times() { return nullptr; }
  virtual detail::TensorWatcher* tensor_watcher() { return nullptr; }
};

namespace detail {

/// What a session forwards to. Its members throw `Failure`.
class EngineInterface {
 public:
  virtual ~EngineInterface() = default;
  virtual std::span<const Port> ports(bool inputs) const = 0;
  virtual AnyView view(bool input, Index index) = 0;
  virtual void bind(bool input, Index index, std::span<std::byte> memory) = 0;
  virtual void use_arena(std::span<std::byte> arena) = 0;
  virtual void resize(std::span<const InputShape> shapes) = 0;
  virtual void run(StepListener* listener) = 0;
  virtual void reset() = 0;
  virtual void rewind(Index length) = 0;
  virtual Index context_length() const = 0;
  virtual Index context_capacity() const = 0;
  virtual std::span<const StepInfo> steps() const = 0;
  virtual std::span<const SourceNode> source_nodes() const = 0;
  virtual MemoryUse memory() const = 0;
  virtual std::vector<ArenaBlock> memory_plan() const = 0;
  virtual std::vector<DeviceUse> device_use() const = 0;
  virtual const AnyBackend& backend() const = 0;
  virtual Rounding rounding() const = 0;
  virtual FloatArithmetic arithmetic() const = 0;
};

/// A tensor's own name counts before any alias.
inline Index find_port(std::span<const Port> ports, std::string_view name, const char* role) {
  for (const Port& port : ports) {
    if (port.name == name) return &port - ports.data();
  }
  for (const Port& port : ports) {
    for (const std::string& alias : port.aliases) {
      if (alias == name) return &port - ports.data();
    }
  }
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(port.name);
  for (const Port& port : ports) names.insert(names.end(), port.aliases.begin(), port.aliases.end());
  const std::string listed = quoted_list(std::span{names}.first(ports.size()));
  fail(ErrorKind::invalid, "no ", role, " is named '", name, "' (the model has ", listed, ")",
       did_you_mean(name, names));
}

}  // namespace detail

/// One thread at a time may use a session. While shapes stay the same, a run allocates nothing and leaves its inputs
/// as they were.
class Session {
 public:
  /// Not public: `make_session` and `load` give sessions.
  explicit Session(std::unique_ptr<detail::EngineInterface> engine) : engine_(std::move(engine)) {}

  std::span<const Port> inputs() const { return engine_->ports(true); }
  std::span<const Port> outputs() const { return engine_->ports(false); }

  HostResult<Index> find_input(std::string_view name) const {
    return detail::guarded([&] { return detail::find_port(inputs(), name, "input"); });
  }
  HostResult<Index> find_output(std::string_view name) const {
    return detail::guarded([&] { return detail::find_port(outputs(), name, "output"); });
  }

  /// Valid until the next `resize`, `use_arena` or `bind_input`. An index that is not among `inputs()` is thrown as
  /// `BadResult<Diagnostics>`.
  AnyView input(Index index = 0) { return view(true, index); }
  /// As `input`. Where a shape depends on values, it is empty at first and valid from one run until the next.
  AnyView output(Index index = 0) { return view(false, index); }

  /// Reads an input from the caller's memory, of exactly its size, until the next `resize` or `use_arena`.
  HostResult<> bind_input(Index index, std::span<std::byte> memory) {
    return detail::guarded([&] { engine_->bind(true, index, memory); });
  }
  HostResult<> bind_output(Index index, std::span<std::byte> memory) {
    return detail::guarded([&] { engine_->bind(false, index, memory); });
  }

  /// Moves into the caller's memory: at least `memory().arena_bytes`, aligned to 16 and best to 64. Fill the inputs
  /// afterwards.
  HostResult<> use_arena(std::span<std::byte> arena) {
    return detail::guarded([&] { engine_->use_arena(arena); });
  }

  /// Binds the model to new input shapes, with the kernels that it would have been loaded with for them. Fill the
  /// inputs afterwards. A failure changes nothing.
  HostResult<> resize(std::span<const InputShape> shapes) {
    return detail::guarded([&] { engine_->resize(shapes); });
  }

  HostResult<> run() {
    return detail::guarded([&] { engine_->run(nullptr); });
  }
  HostResult<> run(StepListener& listener) {
    return detail::guarded([&] { engine_->run(&listener); });
  }

  /// Returns state tensors, random operators, the context and inputs that are fed back to what they were before the
  /// first run.
  void reset() { engine_->reset(); }

  /// How many tokens a language model has read. A run adds its own, or fails if they would exceed the capacity. Both
  /// are 0 for a model that has no cache and no input that grows.
  Index context_length() const { return engine_->context_length(); }
  Index context_capacity() const { return engine_->context_capacity(); }
  /// Forgets all but the first `length` tokens. Other state, and the inputs, stay as they are.
  HostResult<> rewind(Index length) {
    return detail::guarded([&] { engine_->rewind(length); });
  }

  std::span<const StepInfo> steps() const { return engine_->steps(); }
  /// All nodes of the subgraph that runs, in the file's order: also those that are fused, folded or not needed.
  std::span<const SourceNode> source_nodes() const { return engine_->source_nodes(); }
  MemoryUse memory() const { return engine_->memory(); }
  std::vector<ArenaBlock> memory_plan() const { return engine_->memory_plan(); }
  std::vector<DeviceUse> device_use() const { return engine_->device_use(); }
  const AnyBackend& backend() const { return engine_->backend(); }
  Rounding rounding() const { return engine_->rounding(); }
  FloatArithmetic arithmetic() const { return engine_->arithmetic(); }

  /// The multiply-accumulates of one run. Steps that are planned during a run count with those of the last,
  /// and attention counts as it would from the present context.
  std::int64_t macs() const {
    std::int64_t total = 0;
    for (const StepInfo& step : steps()) total += step.macs;
    return total;
  }

 private:
  AnyView view(bool input, Index index) {
    const Index count = std::ssize(engine_->ports(input));
    if (!detail::is_below(index, count)) {
      detail::raise(Diagnostics{ErrorKind::invalid, detail::join("there is no ", input ? "input " : "output ", index,
                                                                 " (the model has ", count, ")")});
    }
    return engine_->view(input, index);
  }

  std::unique_ptr<detail::EngineInterface> engine_;
};

}  // namespace lapwing

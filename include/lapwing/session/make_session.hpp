#pragma once
// The engine behind a session. It is no template: every backend reaches it as an `AnyBackend`.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "lapwing/backends/float_mode.hpp"
#include "lapwing/graph/variables.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/session/deferred.hpp"
#include "lapwing/session/folded_entry.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing {
namespace detail {

class Engine final : public EngineInterface {
 public:
  Engine(const Graph& model, const AnyBackend& backend, SessionOptions options)
      : options_(std::move(options)),
        budget_(options_.limits),
        entry_(folded_entry_point(model, options_, budget_)),
        environment_{std::move(entry_.model), backend, options_.fuse, defer, options_.devices},
        shapes_(entry_.graph),
        next_shapes_(shapes_),
        arguments_(entry_.graph.inputs.size()),
        programs_(std::move(entry_.graph), environment_, Program::Role::entry),
        owns_arena_(options_.allocate_arena) {
    require(std::ranges::count(options_.devices, nullptr) == 0, "a device is null");
    for (const Value& variable : model.variables) {
      check_size(variable.spec, options_.limits);
      budget_.charge(variable.spec.bytes());
      environment_.variables.emplace_back(variable.spec.bytes());
    }
    for (const Feedback& link : options_.feedback) {
      feedback_.emplace_back(port_value(false, find_port(entry_.outputs, link.output, "output")),
                             port_value(true, find_port(entry_.inputs, link.input, "input")));
    }
    for (const Node& node : model.subgraphs[to_size(entry_.subgraph)].nodes)
      source_nodes_.push_back({node.name, node.operation.name()});
    resize(options_.shapes);
    if (owns_arena_) std::memset(own_arena_.data(), 0, to_size(own_arena_.size()));
    reset();
  }

  std::span<const Port> ports(bool inputs) const override { return inputs ? entry_.inputs : entry_.outputs; }
  AnyView view(bool input, Index index) override { return program_->view(port_value(input, index)); }
  std::span<const StepInfo> steps() const override { return program_->steps(); }
  std::span<const SourceNode> source_nodes() const override { return source_nodes_; }
  std::vector<ArenaBlock> memory_plan() const override { return program_->memory_plan(); }
  std::vector<DeviceUse> device_use() const override { return use_of(options_.devices, program_->graph()); }
  const AnyBackend& backend() const override { return environment_.backend; }
  Rounding rounding() const override { return environment_.model.rounding; }

  MemoryUse memory() const override {
    MemoryTally tally{{.arena_bytes = program_->arena_bytes(), .scratch_bytes = program_->scratch_bytes()}};
    program_->add_memory(tally);
    // Programs for earlier shapes have the same weights, but may have packed them otherwise.
    const Index weights_bytes = tally.use.weights_bytes;
    for (const std::unique_ptr<Program>& earlier : programs_.programs().subspan(1)) earlier->add_memory(tally);
    tally.use.weights_bytes = weights_bytes;
    return tally.use;
  }

  void bind(bool input, Index index, std::span<std::byte> memory) override {
    require(index >= 0 && index < std::ssize(ports(input)), "there is no ", input ? "input " : "output ", index);
    const ValueId id = port_value(input, index);
    const Value& value = program_->graph().value(id);
    require(!program_->is_deferred(id) && !value.has_contents() && !value.is_state(), "'", value.name,
            "' cannot be bound: it is a constant, is state, or has a shape that depends on values");
    require(std::ssize(memory) == value.spec.bytes(), "'", value.name, "' is ", to_string(value.spec), ", of ",
            value.spec.bytes(), " bytes, not ", memory.size());
    require(is_aligned(memory.data(), element_bytes(value.spec.type)), "the memory for '", value.name,
            "' is not aligned for ", value.spec.type);
    require(has_arena(), "the session has no arena yet");
    program_->point(id, memory.data());
  }

  void use_arena(std::span<std::byte> arena) override {
    require(is_aligned(arena.data(), 16), "the arena must be aligned to 16 bytes");
    check_room(arena, *program_);
    arena_ = arena;
    own_arena_ = {};
    owns_arena_ = false;
    program_->place(arena_.data(), owns_arena_);
    clear_feedback();
  }

  void resize(std::span<const InputShape> shapes) override {
    next_shapes_ = shapes_;
    next_shapes_.set(programs_.source(), entry_.inputs, shapes, options_.limits);
    try {
      Program& program = programs_.bind(arguments_for(next_shapes_), budget_);
      for (const auto& [output, input] : feedback_) {
        if (!program.is_deferred(output)) check_feedback(program.graph(), output, input);
      }
      make_room(program);
      program_ = &program;
    } catch (const std::exception&) {
      if (program_ != nullptr) restore();
      throw;
    }
    shapes_ = next_shapes_;
    // What a device has compiled holds that device's memory.
    programs_.keep_at_most(options_.devices.empty() ? ProgramCache::most_programs : 1);
    if (!has_arena()) return;
    program_->place(arena_.data(), owns_arena_);
    if (owns_arena_) clear_inputs();
    clear_feedback();
  }

  void run(StepListener* listener) override {
    require(has_arena(), "the session has no arena yet");
    const ScopedFlushMode mode{options_.flush_denormals ? flush_bits : current_flush_mode()};
    if (listener == nullptr) {
      program_->run();
    } else {
      program_->run({listener, listener->tensor_watcher(), listener->layer_times()});
    }
    for (const auto& [output, input] : feedback_) {
      check_feedback(program_->graph(), output, input);
      std::ranges::copy(program_->view(output).bytes(), program_->view(input).bytes().data());
    }
  }

  void reset() override {
    for (std::size_t index = 0; const Value& variable : environment_.model.variables)
      start_variable(variable, environment_.variables[index++].data());
    if (has_arena()) clear_feedback();
  }

 private:
  static void check_room(std::span<std::byte> arena, const Program& program) {
    if (std::ssize(arena) < program.arena_bytes())
      fail(ErrorKind::limit, "the arena has ", arena.size(), " bytes, and the model needs ", program.arena_bytes());
  }

  bool has_arena() const { return arena_.data() != nullptr; }
  ValueId port_value(bool input, Index index) const {
    return (input ? programs_.source().inputs : programs_.source().outputs)[to_size(index)];
  }

  std::span<const Argument> arguments_for(const InputShapes& shapes) {
    for (std::size_t index = 0; index < arguments_.size(); ++index) arguments_[index].spec = &shapes[index];
    return arguments_;
  }

  void make_room(const Program& program) {
    if (!owns_arena_) {
      if (has_arena()) check_room(arena_, program);
    } else if (!has_arena() || own_arena_.size() < program.arena_bytes()) {
      own_arena_ = large_storage(grown_size(own_arena_, program.arena_bytes()));
      arena_ = {own_arena_.data(), to_size(own_arena_.size())};
    }
  }

  /// After a resize that has failed.
  void restore() {
    programs_.prefer(*program_).bind(arguments_for(shapes_));
    programs_.keep_at_most(options_.devices.empty() ? ProgramCache::most_programs : 1);
    program_->keep_places(arena_.data());
  }

  /// So that an input which the caller leaves alone, such as a list of indices, is valid.
  void clear_inputs() {
    for (const ValueId id : programs_.source().inputs) {
      const std::span<std::byte> bytes = program_->view(id).bytes();
      std::memset(bytes.data(), 0, bytes.size());
    }
  }

  static void check_feedback(const Subgraph& graph, ValueId output, ValueId input) {
    const TensorSpec& from = graph.value(output).spec;
    const TensorSpec& to = graph.value(input).spec;
    if (from.type == to.type && from.shape.count() == to.shape.count()) return;
    fail(ErrorKind::invalid, "output '", graph.value(output).name, "' is ", to_string(from),
         ", and cannot be fed back into input '", graph.value(input).name, "', which is ", to_string(to));
  }

  void clear_feedback() {
    for (const auto& [output, input] : feedback_)
      fill_with_zero(program_->view(input).spec(), program_->view(input).bytes().data());
  }

  SessionOptions options_;
  Budget budget_;
  EntryPoint entry_;
  Environment environment_;
  std::vector<SourceNode> source_nodes_;
  std::vector<std::pair<ValueId, ValueId>> feedback_;  ///< From an output to an input.
  InputShapes shapes_;
  InputShapes next_shapes_;  ///< During a resize.
  std::vector<Argument> arguments_;
  ProgramCache programs_;
  Program* program_ = nullptr;
  bool owns_arena_;
  HeapStorage own_arena_;
  std::span<std::byte> arena_;
};

}  // namespace detail

/// Validates, optimises and plans a graph.
inline HostResult<Session> make_session(Graph graph, const AnyBackend& backend, SessionOptions options = {}) {
  const std::string name = graph.name;
  return detail::guarded([&] { return Session{std::make_unique<detail::Engine>(graph, backend, std::move(options))}; },
                         name);
}

}  // namespace lapwing

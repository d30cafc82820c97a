#pragma once
// The engine behind a session. It is no template: every backend reaches it as an `AnyBackend`.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "lapwing/backends/float_mode.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/session/deferred.hpp"
#include "lapwing/session/feedback.hpp"
#include "lapwing/session/folded_entry.hpp"
#include "lapwing/session/for_generation.hpp"
#include "lapwing/session/growing_inputs.hpp"
#include "lapwing/session/input_shapes.hpp"

namespace lapwing {
namespace detail {

class Engine final : public EngineInterface {
 public:
  Engine(const Graph& model, const AnyBackend& backend, SessionOptions options)
      : options_(std::move(options)),
        budget_(options_.limits),
        entry_(entry_with_feedback(model, options_, budget_)),
        environment_{std::move(entry_.model), backend, options_.fuse, defer, options_.devices},
        state_(environment_, options_.context_capacity, !entry_.graph.growing.empty(), budget_),
        feedback_(entry_.graph, entry_, options_.feedback),
        shapes_(entry_.graph),
        next_shapes_(shapes_),
        arguments_(entry_.graph.inputs.size()),
        held_inputs_(entry_.inputs.size()),
        bound_outputs_(entry_.outputs.size()),
        programs_(std::move(entry_.graph), environment_, Program::Role::entry),
        owns_arena_(options_.allocate_arena) {
    require(std::ranges::count(options_.devices, nullptr) == 0, "a device is null");
    for (const Node& node : model.subgraphs[to_size(entry_.subgraph)].nodes)
      source_nodes_.push_back({node.name, node.operation.name()});
    resize(options_.shapes);
    if (owns_arena_) std::memset(own_arena_.data(), 0, to_size(own_arena_.size()));
    reset();
  }

  std::span<const Port> ports(bool inputs) const override { return inputs ? entry_.inputs : entry_.outputs; }
  std::span<const StepInfo> steps() const override { return program_->steps(); }
  std::span<const SourceNode> source_nodes() const override { return source_nodes_; }
  std::vector<ArenaBlock> memory_plan() const override { return program_->memory_plan(); }
  std::vector<DeviceUse> device_use() const override { return use_of(options_.devices, program_->graph()); }
  const AnyBackend& backend() const override { return environment_.backend; }
  Rounding rounding() const override { return environment_.model.rounding; }
  FloatArithmetic arithmetic() const override { return environment_.model.arithmetic; }

  Index context_length() const override { return state_.length(); }
  Index context_capacity() const override { return state_.capacity(); }

  AnyView view(bool input, Index index) override {
    const ValueId id = port_value(input, index);
    if (!feedback_.grows()) return program_->view(id);
    if (const std::optional<AnyView> own = feedback_.view(id, input)) return *own;
    return input ? AnyView{shapes_[to_size(index)], held_inputs_[to_size(index)].memory.data()} : program_->view(id);
  }

  MemoryUse memory() const override {
    MemoryTally tally{{.arena_bytes = program_->arena_bytes(), .scratch_bytes = program_->scratch_bytes()}};
    program_->add_memory(tally);
    // Programs for earlier shapes have the same weights, but may have packed them otherwise.
    const MemoryUse own = tally.use;
    for (const std::unique_ptr<Program>& earlier : programs_.programs().subspan(1)) earlier->add_memory(tally);
    tally.use.weights_bytes = own.weights_bytes;
    tally.use.released_bytes = own.released_bytes;
    tally.use.state_bytes = state_.bytes() + feedback_.bytes();
    for (const HeldInput& held : held_inputs_) tally.use.state_bytes += held.own.size();
    return tally.use;
  }

  void bind(bool input, Index index, std::span<std::byte> memory) override {
    require(index >= 0 && index < std::ssize(ports(input)), "there is no ", input ? "input " : "output ", index);
    const ValueId id = port_value(input, index);
    const Value& value = program_->graph().value(id);
    require(
        !program_->is_deferred(id) && !value.has_contents() && !value.is_state() && !program_->graph().is_growing(id),
        "'", value.name, "' cannot be bound: it is a constant, is state, or has a shape that depends on values");
    require(std::ssize(memory) == value.spec.bytes(), "'", value.name, "' is ", to_string(value.spec), ", of ",
            value.spec.bytes(), " bytes, not ", memory.size());
    require(is_aligned(memory.data(), element_bytes(value.spec.type)), "the memory for '", value.name,
            "' is not aligned for ", value.spec.type);
    require(has_arena(), "the session has no arena yet");
    program_->point(id, memory.data());
    (input ? held_inputs_[to_size(index)].memory : bound_outputs_[to_size(index)]) = memory;
  }

  void use_arena(std::span<std::byte> arena) override {
    require(is_aligned(arena.data(), 16), "the arena must be aligned to 16 bytes");
    check_room(arena, *program_);
    arena_ = arena;
    own_arena_ = {};
    owns_arena_ = false;
    place_afresh();
  }

  void resize(std::span<const InputShape> shapes) override {
    next_shapes_ = shapes_;
    next_shapes_.set(programs_.source(), entry_.inputs, shapes, options_.limits);
    bind_next_shapes();
    if (has_arena()) place_afresh();
  }

  void run(StepListener* listener) override {
    require(has_arena(), "the session has no arena yet");
    if (has_grown_) follow_growth();
    const InputAxis tokens = environment_.model.context.tokens;
    const Index added = tokens.input == no_value ? 0 : extent_at(program_->graph(), tokens);
    state_.require_room(state_.length() + added);
    feedback_.require_room(*program_, state_);

    const ScopedFlushMode mode{options_.flush_denormals ? flush_bits : current_flush_mode()};
    if (listener == nullptr) {
      program_->run();
    } else {
      program_->run({listener, listener->tensor_watcher(), listener->layer_times()});
    }
    feedback_.carry(*program_, state_);
    has_grown_ = feedback_.grows();
    state_.set_length(has_grown_ && tokens.input == no_value ? feedback_.length() : state_.length() + added);
  }

  void reset() override {
    state_.reset();
    feedback_.restart(state_);
    has_grown_ = feedback_.grows();
    if (has_arena()) feedback_.clear_fixed(*program_);
  }

  void rewind(Index length) override {
    require(length >= 0 && length <= state_.length(), "a context of ", state_.length(), " tokens cannot be rewound to ",
            length);
    feedback_.shorten(length);
    state_.set_length(length);
    has_grown_ = feedback_.grows();
  }

 private:
  /// Where inputs grow, a run may bind the program again. The others then lie outside the arena, so that they stay.
  struct HeldInput {
    HeapStorage own = {};
    std::span<std::byte> memory = {};  ///< Its own, or the caller's.
  };

  static EntryPoint entry_with_feedback(const Graph& model, const SessionOptions& options, Budget& budget) {
    EntryPoint entry = folded_entry_point(model, options, budget);
    GrowingInputs{entry, options, budget}.run();
    return entry;
  }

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

  /// A failure changes nothing. After a success, the program has to be placed.
  void bind_next_shapes() {
    feedback_.set_extents(next_shapes_);
    try {
      Program& program = programs_.bind(arguments_for(next_shapes_), budget_);
      feedback_.check(program);
      make_room(program);
      program_ = &program;
    } catch (const std::exception&) {
      if (program_ != nullptr) restore();
      throw;
    }
    shapes_ = next_shapes_;
    feedback_.adopt(*program_, shapes_, state_);
    has_grown_ = false;
    // What a device has compiled holds that device's memory.
    programs_.keep_at_most(options_.devices.empty() ? ProgramCache::most_programs : 1);
  }

  /// Forgets the caller's memory. Inputs become zero, so that one which the caller leaves alone, such as a list of
  /// indices, is valid.
  void place_afresh() {
    if (!feedback_.grows()) {
      program_->place(arena_.data(), owns_arena_);
      if (owns_arena_) clear_inputs();
      return feedback_.clear_fixed(*program_);
    }
    for (Index port = 0; port < std::ssize(held_inputs_); ++port) hold_input(port);
    std::fill(bound_outputs_.begin(), bound_outputs_.end(), std::span<std::byte>{});
    place_around_ports();
  }

  void hold_input(Index port) {
    const ValueId id = port_value(true, port);
    if (programs_.source().is_growing(id)) return;
    const TensorSpec& spec = shapes_[to_size(port)];
    HeldInput& held = held_inputs_[to_size(port)];
    // A decoder is resized for each token, which must not cost it the rest of its state.
    if (feedback_.feeds_fixed(id) && held.own.size() > 0 && std::ssize(held.memory) == spec.bytes()) return;
    // With room for a mask to grow through the whole context.
    const Index spare = smaller(state_.capacity(), State::default_capacity) * element_bytes(spec.type);
    if (held.own.size() <= spec.bytes()) held.own = HeapStorage::uninitialized(spec.bytes() + spare);
    held.memory = {held.own.data(), to_size(spec.bytes())};
    fill_with_zero(spec, held.own.data());
  }

  void place_around_ports() {
    program_->place(arena_.data(), owns_arena_);
    feedback_.point_inputs(*program_);
    for (Index port = 0; port < std::ssize(held_inputs_); ++port) {
      if (std::byte* memory = held_inputs_[to_size(port)].memory.data())
        program_->point(port_value(true, port), memory);
    }
    for (Index port = 0; port < std::ssize(bound_outputs_); ++port) {
      const std::span<std::byte> memory = bound_outputs_[to_size(port)];
      if (memory.empty()) continue;
      const Value& output = program_->graph().value(port_value(false, port));
      require(std::ssize(memory) == output.spec.bytes(), "'", output.name, "' has grown to ", to_string(output.spec),
              ", and no longer fits the memory that it is bound to");
      program_->point(port_value(false, port), memory.data());
    }
  }

  /// Binds the program to what its inputs have grown to, unless a `resize` has done so.
  void follow_growth() {
    next_shapes_ = shapes_;
    bind_next_shapes();
    has_grown_ = true;
    place_around_ports();
    has_grown_ = false;
  }

  /// After a resize that has failed.
  void restore() {
    programs_.prefer(*program_).bind(arguments_for(shapes_));
    programs_.keep_at_most(options_.devices.empty() ? ProgramCache::most_programs : 1);
    program_->keep_places(arena_.data());
  }

  void clear_inputs() {
    for (const ValueId id : programs_.source().inputs) {
      const std::span<std::byte> bytes = program_->view(id).bytes();
      std::memset(bytes.data(), 0, bytes.size());
    }
  }

  SessionOptions options_;
  Budget budget_;
  EntryPoint entry_;
  Environment environment_;
  std::vector<SourceNode> source_nodes_;
  State state_;
  FeedbackLinks feedback_;
  InputShapes shapes_;
  InputShapes next_shapes_;  ///< During a resize.
  std::vector<Argument> arguments_;
  std::vector<HeldInput> held_inputs_;
  std::vector<std::span<std::byte>> bound_outputs_;
  ProgramCache programs_;
  Program* program_ = nullptr;
  bool has_grown_ = false;  ///< Since the program was bound.
  bool owns_arena_;
  HeapStorage own_arena_;
  std::span<std::byte> arena_;
};

}  // namespace detail

/// Validates, optimises and plans a graph.
inline HostResult<Session> make_session(Graph graph, const AnyBackend& backend, SessionOptions options = {}) {
  const std::string name = graph.name;
  const auto make = [&] {
    if (options.for_generation) detail::adapt_for_generation(graph, options);
    return Session{std::make_unique<detail::Engine>(graph, backend, std::move(options))};
  };
  return detail::guarded(make, name);
}

}  // namespace lapwing

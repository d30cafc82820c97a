#pragma once
// A subgraph that is compiled during a run, for the operands that it is called with, and its arena.

#include <span>
#include <utility>

#include "lapwing/host/large_storage.hpp"
#include "lapwing/session/program_cache.hpp"

namespace lapwing::detail {

/// The size for an arena that has to grow. With room to spare, a tensor that grows a little at a time seldom moves.
inline Index grown_size(const HeapStorage& arena, Index needed) {
  return larger(larger<Index>(1, needed), arena.size() + arena.size() / 4);
}

class Routine {
 public:
  Routine(Subgraph graph, Environment& environment, Program::Role role) : cache_(std::move(graph), environment, role) {}

  /// The result is ready to run, and its outputs last until the next call.
  Program& bind(std::span<const Argument> arguments, const Budget& budget) {
    const Program* before = last_program();
    Program& program = cache_.bind(arguments, budget);
    cache_.keep_at_most();
    if (arena_.size() < larger<Index>(1, program.arena_bytes())) {
      const Index size = grown_size(arena_, program.arena_bytes());
      arena_ = {};
      before = nullptr;
      arena_ = large_storage(size);
    }
    if (&program != before || !program.lies_in(arena_.data())) program.place(arena_.data(), true);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const ValueId id = program.graph().inputs[index];
      if (!program.graph().value(id).constant) program.point(id, arguments[index].data);
    }
    return program;
  }

  /// Null before the first call.
  const Program* last_program() const { return cache_.programs().empty() ? nullptr : cache_.programs()[0].get(); }

  void add_memory(MemoryTally& tally) const {
    tally.use.late_bytes += arena_.size();
    for (const std::unique_ptr<Program>& program : cache_.programs()) {
      const Subgraph& graph = program->graph();
      // Operands that compiling had to see, and results that it folded, are no weights.
      for (const std::vector<ValueId>* ports : {&graph.inputs, &graph.outputs}) {
        for (const ValueId id : *ports) {
          const Value& value = graph.value(id);
          if (value.constant && tally.is_new(value.constant.get())) tally.use.late_bytes += value.spec.bytes();
        }
      }
      program->add_memory(tally);
    }
  }

 private:
  ProgramCache cache_;
  HeapStorage arena_;  ///< For all the programs. It only grows.
};

}  // namespace lapwing::detail

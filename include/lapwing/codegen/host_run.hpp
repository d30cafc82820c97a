#pragma once
// Runs a compiled graph on the scalar kernels, one whole node at a time, with memory of its own for each tensor. So it
// shares neither a target's kernels nor its memory plan.

#include <vector>

#include "lapwing/graph/adapter.hpp"
#include "lapwing/plan/link.hpp"

namespace lapwing::detail::codegen {

class HostRun {
 public:
  /// The caller points the graph's inputs and state at their memory.
  HostRun(Subgraph graph, Rounding rounding, Budget& budget) : graph_(std::move(graph)), slots_(graph_.values.size()) {
    // Steps only read their inputs.
    for (ValueId id = 0; id < std::ssize(slots_); ++id)
      slot(id) = const_cast<std::byte*>(graph_.value(id).constant.get());
    Index scratch_bytes = 0;
    WeightStore packed;
    for (const Node& node : graph_.nodes) {
      Preparation preparation{{graph_, node}, backend_, rounding, budget, packed};
      Link& link = links_.emplace_back(Link{&node, prepare_step(node, preparation)});
      scratch_bytes = larger(scratch_bytes, link.step.work.scratch_bytes);
      for (const ValueId id : node.inputs) link.bindings.push_back(binding_of(id));
      for (const ValueId id : node.outputs) {
        link.bindings.push_back(binding_of(id));
        if (!graph_.value(id).is_state()) allocate(id, budget);
      }
    }
    scratch_ = HeapStorage{scratch_bytes};
  }
  HostRun(const HostRun&) = delete;
  HostRun& operator=(const HostRun&) = delete;

  const Subgraph& graph() const { return graph_; }
  std::byte*& slot(ValueId id) { return slots_[to_size(id)]; }

  std::byte* allocate(ValueId id, Budget& budget) {
    budget.charge(graph_.value(id).spec.bytes());
    return slot(id) = memory_.emplace_back(graph_.value(id).spec.bytes() + 1).data();
  }

  void run_node(std::size_t index) {
    const Link& link = links_[index];
    Call call = link.call(backend_);
    call.slice = {{0, link.step.work.units}, scratch_.data()};
    link.step.begin(call);
    if (link.step.has_run()) link.step.run(call);
  }

  void run() {
    for (std::size_t index = 0; index < links_.size(); ++index) run_node(index);
  }

 private:
  Binding binding_of(ValueId id) {
    return id == no_value ? Binding{&absent_} : Binding{&slot(id), 0, graph_.value(id).spec.pixel_bytes()};
  }

  Subgraph graph_;
  AnyBackend backend_;
  std::vector<std::byte*> slots_;
  std::byte* absent_ = nullptr;
  std::vector<Link> links_;
  std::vector<HeapStorage> memory_;
  HeapStorage scratch_;
};

}  // namespace lapwing::detail::codegen

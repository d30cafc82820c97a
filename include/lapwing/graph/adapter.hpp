#pragma once
// Puts any operator in a graph: it infers a node's outputs, prepares its step once, and binds that to each shape.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/methods.hpp"
#include "lapwing/graph/specs_of.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/host/mapped_file.hpp"
#include "lapwing/ops/widen.hpp"

namespace lapwing::detail {

/// What the traits ask of the operands.
inline void check_traits(const Traits& traits, const Operands& node) {
  if (traits.activations > 0) node.require_numeric();
  for (Index input = 1; input < traits.activations; ++input) {
    node.require_type(node.in(input), node.in().type, input == 1 ? "the second operand" : "each operand");
    if (node.in().type != ElementType::float32) Operands::levels(node.in(input));
  }
  if ((traits.lists | traits.constants | traits.state) == 0) return;
  for (Index input = 0; input < node.input_count(); ++input) {
    if (!node.has(input)) continue;
    if (includes(traits.lists, input)) node.require_list(input);
    if (includes(traits.constants, input)) node.contents(input);
    if (includes(traits.state, input)) require(node.is_state(input), "input ", input, " must be a variable");
  }
}

/// As in "int8[1x8] (scale 0.5, zero point 3)", or the contents of a list.
inline std::string operand_text(const Spec& spec, bool is_list, bool with_levels) {
  if (is_list) {
    std::string items;
    for (const Index item : IntegerList{spec}) items += join(items.empty() ? "" : ", ", item);
    return "{" + items + "}";
  }
  const std::string text = join(spec.type, "[", spec.shape, "]");
  if (!with_levels || !spec.has_scale) return text;
  if (spec.is_per_channel())
    return join(text, " with ", spec.quantization.channel_scales.size(), " scales along axis ", spec.scale_axis);
  return join(text, " with scale ", spec.quantization.scale, " and zero point ", spec.quantization.zero_point);
}

/// An operator's reason holds no numbers, so the operands follow it. Past the shape rule, that is with their levels.
[[noreturn]] inline void refuse_node(const Error& error, const Traits& traits, const Specs& node, bool has_outputs) {
  std::string operands;
  for (Index input = 0; input < node.input_count(); ++input) {
    if (!node.has(input)) continue;
    operands +=
        (operands.empty() ? "" : ", ") + operand_text(node.in(input), includes(traits.lists, input), has_outputs);
  }
  if (has_outputs && node.output_count() > 0) operands += "; output: " + operand_text(node.out(), false, true);
  fail(error.kind, error.message(), " (inputs: ", operands, ")");
}

inline const PlanMethods& case_for(const OperatorMethods& methods, const void* op, const Specs& node) {
  for (const PlanMethods& candidate : methods.cases) {
    if (candidate.fits(op, node)) return candidate;
  }
  fail(ErrorKind::unsupported, node.in().type, " tensors are unsupported in this operator");
}

/// Checks a node's operands, and sets its outputs' types and shapes. For an operator, success allocates nothing.
inline void infer_outputs(const Operation& operation, Operands& node) {
  const void* op = operation.held().get();
  if (operation.host() != nullptr) return operation.host()->infer(op, node);
  const OperatorMethods& methods = methods_of(operation);
  check_traits(operation.traits(), node);
  const Specs specs = specs_of(node);
  case_for(methods, op, specs);
  for (Index output = 0; output < node.output_count(); ++output) {
    const Result<Shape> shape = methods.infer(op, specs, output);
    if (!shape) refuse_node(shape.error(), operation.traits(), specs, false);
    node.give(methods.output_type(op, specs, output), *shape, output);
    operand_room()[to_size(node.input_count() + output)] = spec_of(node.out(output));
  }
  if (const Result<> checked = methods.check(op, specs); !checked)
    refuse_node(checked.error(), operation.traits(), specs, true);
}

/// All but the `sources` that goes into a node's packed weights.
inline std::vector<std::byte> recipe_of(const FieldList& list, const PackedSource (&sources)[2]) {
  std::vector<std::byte> recipe;
  const auto append = [&](const void* data, Index bytes) {
    recipe.insert(recipe.end(), as<std::byte>(data), as<std::byte>(data) + bytes);
  };
  for (const Field& field : list.fields()) {
    if (field.kind == Field::Kind::tuning) continue;
    append(&field.integer, sizeof field.integer);
    append(&field.real, sizeof field.real);
    if (field.data == nullptr) continue;
    const char role = field.data == sources[0].data.get() ? '0' : field.data == sources[1].data.get() ? '1' : '-';
    append(&role, 1);
    if (role == '-') append(field.data, static_cast<Index>(field.integer));
  }
  return recipe;
}

/// Large weights go in parts if they can, so that few of their file's pages are in memory beside the packed bytes.
inline void pack_and_release(const StepCode& code, const Specs& specs, const PackedSource (&sources)[2],
                             PreparedOperator& into) {
  constexpr Index part_bytes = 4 << 20;
  const PlanMethods& methods = *code.methods;
  const Index parts = methods.pack_part == nullptr ? 1 : 1 + sources[0].bytes / part_bytes;
  for (Index part = 0; part < parts; ++part) {
    if (parts == 1) {
      methods.pack(code.op.get(), specs, into.prepared.data(), into.packed.get());
    } else {
      methods.pack_part(code.op.get(), specs, into.prepared.data(), into.packed.get(), part, parts);
    }
    for (const PackedSource& source : sources) release_pages(source.data, source.bytes);
  }
}

/// A node's inputs while it packs them. Those that its operator sees in a wider type are widened for the while.
class WidenedInputs {
 public:
  WidenedInputs(const Operands& node, const Specs& seen)
      : inputs_(seen.inputs.begin(), seen.inputs.end()), specs_(seen) {
    specs_.inputs = inputs_;
    for (Index index = 0; index < seen.input_count(); ++index) {
      if (!seen.has(index) || seen.in(index).type == node.in(index).type) continue;
      Spec& input = inputs_[to_size(index)];
      std::byte* wide = copies_.emplace_back(HeapStorage::uninitialized(input.bytes())).data();
      widen_stored(node.in(index).type, input.constant, input.shape.count(), wide);
      input.constant = wide;
    }
  }
  WidenedInputs(const WidenedInputs&) = delete;
  WidenedInputs& operator=(const WidenedInputs&) = delete;

  const Specs& specs() const { return specs_; }

 private:
  std::vector<Spec> inputs_;
  std::vector<HeapStorage> copies_;
  Specs specs_;
};

/// Runs the operator's `prepare`, and packs its weights unless some step has packed the same, or a run must.
inline void prepare_operator(StepCode& code, const Traits& traits, Preparation& node, const Specs& specs) {
  const PlanMethods& methods = *code.methods;
  const auto made = std::make_shared<PreparedOperator>();
  made->methods = &methods;
  made->target = specs.target;
  made->prepared = HeapStorage{methods.prepared_bytes};
  const Index packed_bytes = methods.prepare(code.op.get(), specs, made->prepared.data());
  code.prepared = made;
  if (methods.pack == nullptr) return;

  const auto allocate = [&] {
    node.budget().charge(packed_bytes);
    made->packed = shared_large_storage(packed_bytes);
    made->packed_bytes = packed_bytes;
  };
  Index sources = 0;
  std::optional<ElementType> narrow;
  for (Index input = 0; input < specs.input_count(); ++input) {
    if (!specs.has(input) || !includes(traits.packed, input)) continue;
    if (specs.in(input).constant != nullptr) {
      if (sources < 2) made->sources[sources++] = {node.shared_constant(input), node.in(input).bytes()};
      if (specs.in(input).type != node.in(input).type) narrow = node.in(input).type;
      continue;
    }
    if (narrow) fail(ErrorKind::unsupported, *narrow, " weights need a constant bias");
    allocate();
    code.late_weights =
        std::make_unique<LateWeights>(LateWeights{.inputs = traits.packed, .packed = made->packed.get()});
    return;
  }
  if (sources == 0) {
    allocate();
    return methods.pack(code.op.get(), specs, made->prepared.data(), made->packed.get());
  }

  FieldList list;
  methods.recipe(code.op.get(), specs, made->prepared.data(), list);
  made->recipe = recipe_of(list, made->sources);
  if (narrow) made->recipe.push_back(static_cast<std::byte>(*narrow));
  if (methods.format != nullptr) made->format = methods.format(made->prepared.data());
  const bool in_any_format = node.takes_any_format && !specs.in().may_vary;
  const std::shared_ptr<PreparedOperator> shared = node.weight_store().find_or_add(made, in_any_format);
  const std::scoped_lock lock{shared->packing};
  code.prepared = shared;
  if (shared->is_packed) return;
  // An entry that could not be packed may have had another format.
  shared->prepared = HeapStorage{made->prepared};
  node.budget().charge(packed_bytes);
  shared->packed = node.weight_store().allocate(packed_bytes);
  shared->packed_bytes = packed_bytes;
  pack_and_release(code, WidenedInputs{node, specs}.specs(), made->sources, *shared);
  shared->is_packed = true;
}

inline void set_work(Step& step, const Work& work) {
  step.work = work.load;
  step.pixels_per_unit = work.pixels_per_unit;
  step.pixelwise_inputs = work.pixelwise_inputs;
  step.columnwise_inputs = work.columnwise_inputs;
  step.is_view = work.is_view;
  step.joins_channels = work.joins_channels;
  step.macs = work.macs;
}

inline void bind_closure(Step& step, Closure made) {
  step.code.closure = std::make_unique<const Closure>(std::move(made));
  const Closure& closure = *step.code.closure;
  set_work(step, {.macs = closure.macs});
  step.kernel = {closure.kernel.c_str()};
}

/// Binds a node's step to the shapes that `infer_outputs` last gave. The first call with any work prepares the
/// operator. For an operator, later ones pack nothing and allocate nothing.
inline void bind_step(Step& step, const Operation& operation, Preparation& node) {
  bool has_work = node.output_count() == 0;
  for (Index output = 0; output < node.output_count(); ++output)
    has_work = has_work || node.out(output).shape.count() > 0;
  if (!has_work) {
    set_work(step, {.load = {.units = 0}});
    step.kernel = {"none"};
    return;
  }
  const void* op = operation.held().get();
  if (operation.host() != nullptr) return bind_closure(step, operation.host()->prepare(op, node));

  StepCode& code = step.code;
  Specs specs = specs_of(node);
  if (code.methods == nullptr) {
    const PlanMethods& chosen = case_for(methods_of(operation), op, specs);
    code.op = operation.held();
    code.plan = HeapStorage{round_up(chosen.plan_bytes, bytes_of<Index>) + specs.input_count() * bytes_of<Index>};
    code.methods = &chosen;
  }
  const PlanMethods& methods = *code.methods;
  const bool is_prepared =
      code.prepared && (methods.suits == nullptr || methods.suits(op, specs, code.prepared->prepared.data()));
  if (methods.prepare != nullptr && !is_prepared) {
    StepCode fresh{code.methods, code.op};
    prepare_operator(fresh, operation.traits(), node, specs);
    code.prepared = std::move(fresh.prepared);
    code.late_weights = std::move(fresh.late_weights);
  }
  if (code.late_weights) code.late_weights->node = specs_of(node, code.late_weights->operands);
  if (code.prepared) {
    specs.packed = code.prepared->packed.get();
    step.packed = specs.packed;
    step.packed_bytes = code.prepared->packed_bytes;
  }
  specs.notes = {as<Index>(code.plan.data() + round_up(methods.plan_bytes, bytes_of<Index>)), specs.inputs.size()};
  set_work(step, methods.bind(op, specs, code.prepared ? code.prepared->prepared.data() : nullptr, code.plan.data()));
  if (methods.kernel != nullptr) {
    step.kernel = methods.kernel(code.plan.data(), node.backend());
  } else {
    step.kernel = {operation.traits().moves != 0 || operation.traits().is_view ? "copy" : "scalar"};
  }
}

/// What an operator's step would say of its work, without packing any weights. Requires outputs that are not empty.
inline Work work_of(const Operation& operation, const Preparation& node) {
  const void* op = operation.held().get();
  Specs specs = specs_of(node);
  const PlanMethods& methods = case_for(methods_of(operation), op, specs);
  HeapStorage prepared{methods.prepared_bytes};
  HeapStorage plan{methods.plan_bytes};
  std::vector<Index> notes(specs.inputs.size());
  specs.notes = notes;
  if (methods.prepare != nullptr) methods.prepare(op, specs, prepared.data());
  return methods.bind(op, specs, prepared.data(), plan.data());
}

inline Step prepare_step(const Node& node, Preparation& preparation) {
  Step step;
  bind_step(step, node.operation, preparation);
  return step;
}

}  // namespace lapwing::detail

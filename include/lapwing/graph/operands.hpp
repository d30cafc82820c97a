#pragma once
// What a node's definition sees of the graph while it infers shapes and prepares its step.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/graph/elements.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// Thrown for a value whose elements only a run can tell. The node, and all that depend on it, are then planned during
/// the run.
struct NeedsRunTimeValue {
  ValueId value = no_value;  ///< None stands for all the inputs, in every run.
};

class Operands {
 public:
  Operands(Subgraph& graph, const Node& node) : graph_(&graph), node_(&node) {}

  Index input_count() const { return std::ssize(node_->inputs); }
  Index output_count() const { return std::ssize(node_->outputs); }
  const Traits& traits() const { return node_->operation.traits(); }
  bool has(Index index) const { return index < input_count() && id(index) != no_value; }
  bool is_state(Index index) const { return value(index).is_state(); }
  /// Whether the step may be bound to other shapes of this input.
  bool may_vary(Index index) const { return value(index).dims != nullptr; }
  const TensorSpec& in(Index index = 0) const { return value(index).spec; }
  /// Where the file leaves its type open, it starts as the first input's.
  TensorSpec& out(Index index = 0) const { return graph_->value(node_->outputs[to_size(index)]).spec; }

  /// Sets an output's shape, and its type unless the file states that, in which case they must agree.
  void give(ElementType type, const Shape& shape, Index index = 0) const {
    if (graph_->value(node_->outputs[to_size(index)]).is_typed) require_type(out(index), type, "the output");
    if (out(index).type != type) out(index) = {type};
    out(index).shape = shape;
  }

  /// The input's elements if it is a constant; else null.
  template <Element T>
  const T* constant(Index index) const {
    return has(index) ? as<T>(value(index).contents()) : nullptr;
  }

  /// The same, for keeping.
  std::shared_ptr<const std::byte> shared_constant(Index index) const {
    return has(index) ? value(index).constant : nullptr;
  }

  /// The elements of an input that a shape depends on.
  const std::byte* contents(Index index) const {
    if (!value(index).has_contents()) throw NeedsRunTimeValue{id(index)};
    return value(index).contents();
  }

  /// Requires the known contents of a short list of extents or axes.
  void require_list(Index index) const {
    const TensorSpec& spec = in(index);
    require(spec.type == ElementType::int32 || spec.type == ElementType::int64, "input ", index,
            " must be int32 or int64, not ", spec.type);
    require(spec.shape.count() <= IntegerList::longest, "input ", index, " has ", spec.shape.count(),
            " elements, too many for ", max_rank, " axes");
    const std::byte* bytes = contents(index);
    for (Index i = 0; spec.type == ElementType::int64 && i < spec.shape.count(); ++i) {
      const std::int64_t value = as<std::int64_t>(bytes)[i];
      require(value >= INT32_MIN && value <= INT32_MAX, "input ", index, " holds ", value, ", which is out of range");
    }
  }

  void require_type(const TensorSpec& spec, ElementType type, const char* role) const {
    require(spec.type == type, role, " must be ", type, ", not ", spec.type);
  }

  /// Requires an output of the first input's type, and for 8-bit arithmetic valid quantisations on both.
  void require_numeric() const {
    require_support(in().type == ElementType::float32 || is_byte(in().type), in().type,
                    " tensors are unsupported in this operator");
    require_type(out(), in().type, "the output");
    if (in().type == ElementType::float32) return;
    levels(in());
    levels(out());
  }

  /// The quantisation of an activation.
  static Quantization levels(const TensorSpec& spec) {
    require(!spec.quantization.empty(), "a tensor of type ", spec.type, " has no scale");
    require_support(!spec.quantization.is_per_channel(), "activations with a scale per channel are unsupported");
    const Quantization quantization = spec.quantization.view();
    require(is_valid_for<qi8>({quantization.scale}), "an activation's scale must be positive and finite, not ",
            quantization.scale);
    const Index half = bits_of(spec.type) >= 32 ? INT32_MAX : Index{1} << (bits_of(spec.type) - 1);
    const Index middle = is_unsigned_integer(spec.type) && bits_of(spec.type) < 32 ? half : 0;
    require(quantization.zero_point >= middle - half && quantization.zero_point < middle + half, "the zero point ",
            quantization.zero_point, " is outside ", spec.type);
    return quantization;
  }

  /// Calls `visit(Type<T>{})` for a tensor of `qi8` or `qu8`.
  template <std::invocable<Type<qi8>> Visit>
  static auto with_quantized(const TensorSpec& spec, const Visit& visit) -> std::invoke_result_t<Visit, Type<qi8>> {
    if (spec.type == ElementType::int8) return visit(Type<qi8>{});
    require_support(spec.type == ElementType::uint8, spec.type, " tensors are unsupported in this operator");
    return visit(Type<qu8>{});
  }

 private:
  ValueId id(Index index) const { return node_->inputs[to_size(index)]; }

  const Value& value(Index index) const { return graph_->value(id(index)); }

  Subgraph* graph_;
  const Node* node_;
};

class Preparation : public Operands {
 public:
  Preparation(const Operands& operands, const AnyBackend& backend, Rounding rounding, Budget& budget,
              WeightStore& packed)
      : Operands(operands), backend_(&backend), rounding_(rounding), budget_(&budget), packed_(&packed) {}

  const AnyBackend& backend() const { return *backend_; }
  Rounding rounding() const { return rounding_; }
  Target target() const { return backend_->target(); }
  Budget& budget() const { return *budget_; }
  WeightStore& weight_store() const { return *packed_; }

  /// During a run, weights that are packed already are better than a format that would suit these shapes.
  bool takes_any_format = false;

 private:
  const AnyBackend* backend_;
  Rounding rounding_;
  Budget* budget_;
  WeightStore* packed_;
};

}  // namespace lapwing::detail

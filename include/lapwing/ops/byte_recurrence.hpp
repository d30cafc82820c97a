#pragma once
// A recurrent layer on floats whose recurrent weights stay bytes. Each step quantises each item's hidden state over its
// own range.

#include "lapwing/ops/dynamic_range.hpp"
#include "lapwing/ops/recurrence.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// In the place of `RecurrentProducts`, for a sequence that holds its products with the input weights already.
struct ByteRecurrence {
  enum Product : Index { from_input, from_hidden, late };

  PreparedByteWeights filter;

  static constexpr Result<> check(const Specs& node) {
    using namespace recurrent;
    if (node.has(input_weights))
      return unsupported_operand("with int8 recurrent weights, floats take no input weights");
    for (const Input reals : {hidden_bias, hidden, cells}) {
      if (node.has(reals) && node.in(reals).type != ElementType::float32)
        return wrong_operand("the bias and the state must be float32");
    }
    return FloatsByBytes::check(node, 0);
  }

  static constexpr ByteRecurrence of(const Specs& node) {
    const Shape& matrix = node.in(recurrent::hidden_weights).shape;
    return {{{node.target, {.input_channels = matrix[1], .output_channels = matrix[0]}, unknown_output}}};
  }

  static ByteWeights weights_of(const Specs& node) {
    const Spec& matrix = node.in(recurrent::hidden_weights);
    return {node.constant<qi8>(recurrent::hidden_weights), node.constant<float>(recurrent::hidden_bias),
            matrix.quantization, matrix.shape.count(), matrix.shape[0]};
  }

  void fields(FieldVisitor auto& visit) const { visit(filter); }

  static constexpr Index items_at_once(Index items) { return clamped<Index>(items, 1, DynamicRangePlan::band); }
  static constexpr bool has(Product which) { return which == from_hidden; }
  constexpr const auto& operator[](Product /*which*/) const { return filter.product; }
  constexpr Index units() const { return filter.product.geometry().input_channels; }
  constexpr Index width() const { return filter.product.geometry().output_channels; }
  constexpr Index features() const { return width(); }
  constexpr Index macs_per_step() const { return units() * width(); }
  constexpr Index packed_bytes() const { return filter.packed_bytes(); }
  constexpr Index scratch_bytes(Index items) const { return plan(nullptr, items).work().load.scratch_bytes; }

  constexpr auto needs(const ByteWeights& weights) const { return filter.needs(weights); }

  void pack(const ByteWeights& weights, std::byte* packed) const { filter.pack(weights, packed); }

  void multiply(const Backend auto& backend, Product /*which*/, const void* packed, Index items,
                const Pixels<const float>& vectors, float* sums, const Slice& some) const {
    plan(as<std::byte>(packed), items).multiply(backend, vectors.data, sums, some);
  }

 private:
  constexpr DynamicRangePlan plan(const std::byte* packed, Index items) const { return {&filter, packed, items, {}}; }
};

}  // namespace lapwing::detail::inline LAPWING_ISA

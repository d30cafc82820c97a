#pragma once
// Chooses each element from one of two tensors.

#include <cstdint>

#include "lapwing/ops/general.hpp"

namespace lapwing::detail::ops {

/// The condition holds booleans. All three inputs are broadcast.
struct Select {
  enum Input : Index { condition, if_true, if_false };
  static constexpr Traits traits{.name = "select", .arity = {3, 3}, .is_elementwise = true};

  static constexpr ElementType output_type(const Specs& node) { return node.in(if_true).type; }

  static constexpr Result<> check(const Specs& node) {
    if (node.in(condition).type != ElementType::boolean) return wrong_operand("the condition must be bool");
    if (node.in(if_false).type != node.in(if_true).type) return wrong_operand("both choices must have one type");
    return {};
  }

  struct Plan {
    Walk walk;
    Index element_size;

    void fields(FieldVisitor auto& visit) const { visit(walk, element_size); }
    constexpr Work work() const { return element_work(walk.count(), 8); }
    static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      with_word(element_size, [&]<std::semiregular Word>(Type<Word>) { choose<Word>(tensors, slice.units); });
    }

    template <std::semiregular Word>
    void choose(const Tensors& tensors, Range elements) const {
      const Walk::Offsets steps = walk.innermost().strides;
      walk.for_each_run(elements, PTRDIFF_MAX, [&](Index first, Index count, const Walk::Offsets& at) {
        const std::uint8_t* conditions = tensors.input<std::uint8_t>(condition) + at[condition];
        const Word* yes = tensors.input<Word>(if_true) + at[if_true];
        const Word* no = tensors.input<Word>(if_false) + at[if_false];
        Word* output = tensors.output<Word>() + first;
        for (Index i = 0; i < count; ++i)
          output[i] = *(conditions[i * steps[condition]] != 0 ? yes + i * steps[if_true] : no + i * steps[if_false]);
      });
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {{node.out().shape, node.in(condition).shape, node.in(if_true).shape, node.in(if_false).shape},
            element_bytes(node.out().type)};
  }
};

}  // namespace lapwing::detail::ops

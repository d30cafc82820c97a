#pragma once
// The same stored numbers as another type.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/view.hpp"

namespace lapwing::detail {

template <Wide T>
struct CastPlan {
  Index elements;
  ElementType from;
  ElementType to;

  void fields(FieldVisitor auto& visit) const { visit(elements, from, to); }
  constexpr Work work() const { return element_work(elements, 8); }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    for_each_chunk(slice.units, [&](Index first, Index count) {
      T values[wide_chunk];
      load_wide({from, tensors.input(), first}, count, values);
      store_wide(values, count, to, tensors.output(), first);
    });
  }
};

namespace ops {

/// To the output's type, whatever scales there are. See `converted`.
struct Cast {
  static constexpr Traits traits{.name = "cast", .is_elementwise = true};

  bool is_implied = false;  ///< It rounds what was only computed in a wider type, so a reader may skip it.

  struct Unchanged {
    static constexpr bool fits(const Specs& node) { return node.in().type == node.out().type; }
  };

  using Types = TypeList<Unchanged, Through<double>, Through<std::int64_t>, Through<std::uint64_t>>;

  static constexpr ElementType output_type(const Specs& node) { return node.out().type; }

  static constexpr Result<> check(const Specs& node) {
    if (Unchanged::fits(node) || is_number(node.out().type)) return {};
    return unsupported_operand("a number can only become another number");
  }

  template <class Case>
  static constexpr auto bind(const Specs& node) {
    if constexpr (std::same_as<Case, Unchanged>) {
      return ViewPlan{node.in().bytes()};
    } else {
      return CastPlan<typename Case::Value>{node.in().shape.count(), node.in().type, node.out().type};
    }
  }
};

}  // namespace ops
}  // namespace lapwing::detail

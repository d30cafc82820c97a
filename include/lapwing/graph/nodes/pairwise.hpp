#pragma once
// Broadcasting operators on plain numbers of any type. Floats and quantised bytes have faster ones in arithmetic.hpp.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "lapwing/graph/operands.hpp"
#include "lapwing/graph/pairing.hpp"
#include "lapwing/ops/arithmetic.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing::detail::nodes {

/// It takes stored integers as they are, whatever scale they have.
struct Pairwise {
  static constexpr Arity arity{2, 2};

  Arithmetic arithmetic = Arithmetic::add;

  const char* name() const { return name_of(arithmetic); }

  void infer(Operands& node) const {
    const ElementType type = node.in().type;
    node.require_type(node.in(1), type, "the second operand");
    if (type != ElementType::string || (arithmetic != Arithmetic::equal && arithmetic != Arithmetic::not_equal))
      require_number(type);
    require(facts_of(arithmetic).domain != (is_real(type) ? Domain::integers : Domain::reals), "it cannot take ", type,
            " operands");
    node.give(facts_of(arithmetic).compares ? ElementType::boolean : type,
              node.checked(broadcast(node.in(0).shape, node.in(1).shape)));
  }

  Step prepare(Preparation& node) const {
    const Walk walk{node.out().shape, node.in(0).shape, node.in(1).shape};
    Step step{.work = element_workload(node.out().shape, 16), .kernel = "scalar"};
    if (node.in().type == ElementType::string) {
      step.run = [walk, wanted = arithmetic == Arithmetic::equal](const Call& call) {
        walk.for_each_run(call.slice.units, 1, [&](Index element, Index /*count*/, const Walk::Offsets& at) {
          call.output<bool>()[element] =
              (call.input<std::string_view>(0)[at[0]] == call.input<std::string_view>(1)[at[1]]) == wanted;
        });
      };
      return step;
    }
    step.run = [walk, self = *this, from = node.in().type, to = node.out().type](const Call& call) {
      with_wide(from, [&]<Wide T>(Type<T>) {
        const Walk::Offsets steps = walk.innermost().strides;
        walk.for_each_run(call.slice.units, wide_chunk, [&](Index first, Index count, const Walk::Offsets& at) {
          T a[wide_chunk];
          T b[wide_chunk];
          load_wide({from, call.input(0), at[0], steps[0]}, count, a);
          load_wide({from, call.input(1), at[1], steps[1]}, count, b);
          apply_arithmetic(self.arithmetic, a, b, count);
          store_wide(a, count, to, call.output(), first);
        });
      });
    };
    return step;
  }
};

/// The third input's elements where the first, of booleans, is false; else the second's.
struct Select {
  static constexpr Arity arity{3, 3};

  static const char* name() { return "select"; }

  static void infer(Operands& node) {
    node.require_type(node.in(), ElementType::boolean, "the condition");
    node.require_type(node.in(2), node.in(1).type, "the second choice");
    node.give(node.in(1).type,
              node.checked(broadcast(node.checked(broadcast(node.in(0).shape, node.in(1).shape)), node.in(2).shape)));
  }

  static Step prepare(Preparation& node) {
    return {.work = element_workload(node.out().shape, 8),
            .run =
                [walk = Walk{node.out().shape, node.in(0).shape, node.in(1).shape, node.in(2).shape},
                 bytes = element_bytes(node.out().type)](const Call& call) {
                  with_word(bytes, [&]<std::semiregular Word>(Type<Word>) {
                    const Walk::Offsets steps = walk.innermost().strides;
                    walk.for_each_run(
                        call.slice.units, PTRDIFF_MAX, [&](Index first, Index count, const Walk::Offsets& at) {
                          const std::uint8_t* conditions = call.input<std::uint8_t>(0) + at[0];
                          const Word* choices[] = {call.input<Word>(2) + at[2], call.input<Word>(1) + at[1]};
                          Word* output = call.output<Word>() + first;
                          for (Index i = 0; i < count; ++i)
                            output[i] = *(conditions[i * steps[0]] != 0 ? choices[1] + i * steps[1]
                                                                        : choices[0] + i * steps[2]);
                        });
                  });
                },
            .kernel = "copy"};
  }
};

}  // namespace lapwing::detail::nodes

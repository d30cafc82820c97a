#pragma once
// Any function of an integer of 8 or 16 bits, as a table of its results.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/byte_table.hpp"
#include "lapwing/ops/general.hpp"

namespace lapwing::detail {

struct WideLookupPlan {
  Index elements;
  Index input_bytes;
  Index output_bytes;
  const void* table;

  void fields(FieldVisitor auto& visit) const {
    visit(elements, input_bytes, output_bytes, Stored{table, output_bytes << (8 * input_bytes)});
  }

  constexpr Work work() const { return element_work(elements, 8); }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"table"}; }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
    with_word(output_bytes, [&]<std::semiregular Word>(Type<Word>) {
      if (input_bytes == 1) return look_up(tensors.input<std::uint8_t>(), tensors.output<Word>(), slice.units);
      look_up(tensors.input<std::uint16_t>(), tensors.output<Word>(), slice.units);
    });
  }

 private:
  template <std::unsigned_integral Bits, std::semiregular Word>
  void look_up(const Bits* input, Word* output, Range some) const {
    const Word* results = as<Word>(table);
    for (Index i = some.begin; i < some.end; ++i) output[i] = results[input[i]];
  }
};

namespace ops {

/// The second input is the table: a constant of the output's type, which the first input's bits index.
struct Tabulate {
  static constexpr Traits traits{
      .name = "table", .arity = {2, 2}, .constants = input_set(1), .is_pixelwise = true, .works_in_place = true};

  const char* function = "table";  ///< What a profile calls it. It must outlive the operator.

  struct OfBytes {
    static constexpr bool fits(const Specs& node) { return is_byte(node.in().type) && is_byte(node.in(1).type); }
  };

  using Types = TypeList<OfBytes, AnyType>;

  constexpr const char* name() const { return function; }
  static constexpr ElementType output_type(const Specs& node) { return node.in(1).type; }

  static constexpr Result<> check(const Specs& node) {
    const ElementType type = node.in().type;
    if (!is_integer(type) || bits_of(type) > 16) return unsupported_operand("it takes integers of 8 or 16 bits");
    if (node.in(1).shape.count() != Index{1} << bits_of(type))
      return wrong_shape("the table needs an entry for each level");
    return {};
  }

  template <class Case>
  static auto bind(const Specs& node) {
    const Shape& shape = node.in().shape;
    const void* table = node.in(1).constant;
    if constexpr (std::same_as<Case, OfBytes>) {
      return LookupPlan{shape.pixels(), shape.channels(), table, flipped_bits_of(as<std::uint8_t>(table))};
    } else {
      return WideLookupPlan{shape.count(), element_bytes(node.in().type), element_bytes(node.out().type), table};
    }
  }
};

}  // namespace ops
}  // namespace lapwing::detail

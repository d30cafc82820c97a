#pragma once
// Looks elements up in a sorted list of keys.

#include <cstdint>
#include <string_view>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

/// An element of any type of whole bytes as a key: a string's characters, or else its own bytes.
inline std::string_view key_at(ElementType type, const std::byte* elements, Index index) {
  if (type == ElementType::string) return as<std::string_view>(elements)[index];
  return {as<char>(elements) + index * element_bytes(type), to_size(element_bytes(type))};
}

namespace ops {

/// For each query, the int32 place of the first key that equals it, or -1. The keys ascend as `key_at` gives them.
struct FindKeys {
  enum Input : Index { queries, keys };
  static constexpr Traits traits{.name = "find_keys", .arity = {2, 2}};

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int32; }
  static constexpr Result<> check(const Specs& node) { return check_all_inputs(node, node.in().type); }

  struct Plan {
    ElementType type;
    Index query_count;
    Index key_count;

    void fields(FieldVisitor auto& visit) const { visit(type, query_count, key_count); }
    constexpr Work work() const {
      return {.load = {.units = query_count, .cost = cost_of(std::int64_t{400} * query_count)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      for (Index index = slice.units.begin; index < slice.units.end; ++index) {
        const Index place = place_of(key_at(type, tensors.input(queries), index), tensors.input(keys));
        tensors.output<std::int32_t>()[index] = static_cast<std::int32_t>(place);
      }
    }

    Index place_of(std::string_view query, const std::byte* sorted) const {
      Range open{0, key_count};
      while (!open.empty()) {
        const Index middle = open.begin + open.size() / 2;
        if (key_at(type, sorted, middle) < query) {
          open.begin = middle + 1;
        } else {
          open.end = middle;
        }
      }
      return open.begin < key_count && key_at(type, sorted, open.begin) == query ? open.begin : -1;
    }
  };

  static constexpr Plan bind(const Specs& node) {
    return {node.in().type, node.in(queries).shape.count(), node.in(keys).shape.count()};
  }
};

}  // namespace ops
}  // namespace lapwing::detail

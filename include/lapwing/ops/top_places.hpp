#pragma once
// Where the largest or smallest elements are.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

#include "lapwing/ops/general.hpp"

namespace lapwing::detail {

/// One element of a line that is being sorted.
struct RankedPlace {
  std::uint64_t key;
  std::int64_t place;

  constexpr bool operator<(const RankedPlace& other) const {
    return key < other.key || (key == other.key && place < other.place);
  }
};

/// Rises with the value, and is greatest for NaN.
template <Wide T>
constexpr std::uint64_t sort_key(T value) {
  constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if constexpr (std::integral<T>) {
    return std::signed_integral<T> ? bits ^ top_bit : bits;
  } else {
    if (value != value) return UINT64_MAX;  // NOLINT(misc-redundant-expression): only NaN differs from itself.
    return value < 0 ? ~bits : bits | top_bit;
  }
}

namespace ops {

/// The int64 places of the `count` largest, or smallest, elements along an axis, in order. Of equals, the first wins.
/// NaN counts as larger than any number.
struct TopPlaces {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "top_k", .takes_any_order = true};

  Index axis = 0;  ///< Not negative.
  Index count = 1;
  bool largest = true;

  static constexpr ElementType output_type(const Specs& /*node*/) { return ElementType::int64; }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& input = node.in().shape;
    if (!is_below(axis, input.rank()) || !is_below(count, input[axis] + 1))
      return wrong_shape("the axis does not have that many elements");
    return input.with(axis, count);
  }

  /// The units are the lines along the axis, whose elements lie `inner` apart.
  template <Wide T>
  struct Plan {
    Index lines;
    Index length;
    Index inner;
    Index count;
    ElementType type;
    bool largest;

    void fields(FieldVisitor auto& visit) const { visit(lines, length, inner, count, type, largest); }

    constexpr Work work() const {
      return {.load = {.units = lines,
                       .cost = 30 * lines * length,
                       .scratch_bytes = round_up(length * bytes_of<RankedPlace>, buffer_alignment)}};
    }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      auto* entries = as<RankedPlace>(slice.scratch);
      for (Index line = slice.units.begin; line < slice.units.end; ++line) {
        const Index within = line % inner;
        const Index start = (line - within) * length + within;
        for_each_chunk({0, length}, [&](Index first, Index some) {
          T values[wide_chunk];
          load_wide({type, tensors.input(), start + first * inner, inner}, some, values);
          for (Index i = 0; i < some; ++i)
            entries[first + i] = {largest ? ~sort_key(values[i]) : sort_key(values[i]), first + i};
        });
        std::partial_sort(entries, entries + count, entries + length);
        std::int64_t* places = tensors.output<std::int64_t>() + (line - within) * count + within;
        for (Index rank = 0; rank < count; ++rank) places[rank * inner] = entries[rank].place;
      }
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    return {input.count() / input[axis], input[axis], inner, count, node.in().type, largest};
  }
};

}  // namespace ops
}  // namespace lapwing::detail

#pragma once
// Nodes that combine or order plain numbers of any type along axes. Floats and quantised bytes have faster sums in
// reduce.hpp.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "lapwing/graph/nodes/pairwise.hpp"
#include "lapwing/ops/mean.hpp"

namespace lapwing::detail::nodes {

/// What adding, multiplying, or taking the minimum or maximum of no elements gives.
template <Wide T>
T identity_of(Arithmetic arithmetic, ElementType type) {
  if (arithmetic == Arithmetic::add || arithmetic == Arithmetic::multiply) return arithmetic == Arithmetic::add ? 0 : 1;
  // Stored, an infinity saturates to the type's end.
  const double neutral = (arithmetic == Arithmetic::minimum ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (type == ElementType::boolean) return neutral > 0 ? 1 : 0;
  alignas(8) std::byte stored[8];
  store_wide(&neutral, 1, type, stored);
  return wide_at<T>(type, stored, 0);
}

/// The reduced axes stay, with an extent of 1.
struct Reduce {
  static constexpr Arity arity{};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `multiply`, `minimum` or `maximum`.
  AxisSet axes = 0;

  std::string name() const { return join("reduce_", name_of(arithmetic)); }

  void infer(Operands& node) const {
    require_number(node.in().type);
    Shape output = node.in().shape;
    for (Index axis = 0; axis < output.rank(); ++axis) output[axis] = contains(axes, axis) ? 1 : output[axis];
    node.give(node.in().type, output);
  }

  Step prepare(Preparation& node) const {
    const Shape& input = node.in().shape;
    Walk kept;
    Walk reduced;
    for (Index axis = 0; axis < input.rank(); ++axis)
      (contains(axes, axis) ? reduced : kept).add({input[axis], {input.count({axis + 1, input.rank()})}});
    return {.work = {.units = kept.count(), .cost = 8 * input.count()},
            .run =
                [=, self = *this, type = node.in().type](const Call& call) {
                  with_wide(type, [&]<Wide T>(Type<T>) { self.run<T>(call, type, kept, reduced); });
                },
            .kernel = "scalar"};
  }

 private:
  /// A chunk runs along whichever of the two walks is nearer in memory.
  template <Wide T>
  void run(const Call& call, ElementType type, const Walk& kept, const Walk& reduced) const {
    const bool along_terms = reduced.innermost().strides[0] == 1 && reduced.innermost().extent >= 16;
    const Index stride = along_terms ? 1 : kept.innermost().strides[0];
    const T identity = identity_of<T>(arithmetic, type);
    kept.for_each_run(
        call.slice.units, along_terms ? 1 : wide_chunk, [&](Index first, Index count, const Walk::Offsets& at) {
          T results[wide_chunk];
          T terms[wide_chunk];
          Index width = along_terms ? std::bit_ceil(to_size(smaller(wide_chunk, reduced.innermost().extent))) : count;
          std::fill_n(results, width, identity);
          reduced.for_each_run({0, reduced.count()}, along_terms ? width : 1,
                               [&](Index, Index length, const Walk::Offsets& from) {
                                 load_wide({type, call.input(), at[0] + from[0], stride}, count * length, terms);
                                 apply_arithmetic(arithmetic, results, terms, count * length);
                               });
          for (; width > count; width /= 2) apply_arithmetic(arithmetic, results, results + width / 2, width / 2);
          store_wide(results, count, type, call.output(), first);
        });
  }
};

/// Each element is the sum, or the product, of those up to it along an axis.
struct Cumulate {
  static constexpr Arity arity{};

  Arithmetic arithmetic = Arithmetic::add;
  Index axis = 0;          ///< Not negative.
  bool exclusive = false;  ///< The element itself is left out.
  bool backwards = false;

  std::string name() const { return join("cumulative_", name_of(arithmetic)); }

  void infer(Operands& node) const {
    require_number(node.in().type);
    require(axis < node.in().shape.rank(), "a tensor of shape ", node.in().shape, " has no axis ", axis);
    node.give(node.in().type, node.in().shape);
  }

  Step prepare(Preparation& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    Walk lines;
    lines.add({input.count({0, axis}), {input[axis] * inner}});
    lines.add({inner, {1}});
    return {.work = {.units = lines.count(), .cost = 16 * input.count()},
            .run =
                [=, self = *this, type = node.in().type, length = input[axis]](const Call& call) {
                  with_wide(type, [&]<Wide T>(Type<T>) { self.run<T>(call, type, lines, {length, {inner}}); });
                },
            .kernel = "scalar"};
  }

 private:
  template <Wide T>
  void run(const Call& call, ElementType type, const Walk& lines, const Walk::Axis& along) const {
    const Index stride = lines.innermost().strides[0];
    lines.for_each_run(call.slice.units, wide_chunk, [&](Index /*first*/, Index count, const Walk::Offsets& at) {
      T results[wide_chunk];
      T terms[wide_chunk];
      std::fill_n(results, count, identity_of<T>(arithmetic, type));
      for (Index step = 0; step < along.extent; ++step) {
        const Index first = at[0] + (backwards ? along.extent - 1 - step : step) * along.strides[0];
        load_wide({type, call.input(), first, stride}, count, terms);
        if (exclusive) store_wide(results, count, type, call.output(), first, stride);
        apply_arithmetic(arithmetic, results, terms, count);
        if (!exclusive) store_wide(results, count, type, call.output(), first, stride);
      }
    });
  }
};

/// The int64 places of the `count` largest, or smallest, elements along an axis, in order. Of equals, the first wins.
/// NaN counts as larger than any number.
struct TopPlaces {
  static constexpr Arity arity{};

  Index axis = 0;  ///< Not negative.
  Index count = 1;
  bool largest = true;

  static const char* name() { return "top_k"; }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    require_number(node.in().type);
    require(axis < input.rank() && count >= 0 && count <= input[axis], "axis ", axis, " of ", input, " does not have ",
            count, " elements");
    node.give(ElementType::int64, input.with(axis, count));
  }

  Step prepare(Preparation& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    const Index length = input[axis];
    return {.work = {.units = input.count() / length,
                     .cost = 30 * input.count(),
                     .scratch_bytes = round_up(length * bytes_of<Entry>, buffer_alignment)},
            .run =
                [=, self = *this, type = node.in().type](const Call& call) {
                  auto* entries = as<Entry>(call.slice.scratch);
                  for (Index line = call.slice.units.begin; line < call.slice.units.end; ++line) {
                    const Index outer = line / inner * inner;
                    self.list({type, call.input(), outer * length + line - outer, inner}, length, entries);
                    std::partial_sort(entries, entries + self.count, entries + length);
                    for (Index rank = 0; rank < self.count; ++rank)
                      call.output<std::int64_t>()[outer * self.count + line - outer + rank * inner] =
                          entries[rank].place;
                  }
                },
            .kernel = "scalar"};
  }

 private:
  struct Entry {
    std::uint64_t key;  ///< Rises with the rank, whatever the element type.
    Index place;
    friend auto operator<=>(const Entry&, const Entry&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };

  static constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
  static std::uint64_t key_of(std::uint64_t value) { return value; }
  static std::uint64_t key_of(std::int64_t value) { return static_cast<std::uint64_t>(value) ^ top_bit; }
  static std::uint64_t key_of(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return value != value ? UINT64_MAX : value < 0 ? ~bits : bits | top_bit;
  }

  void list(const Elements& line, Index length, Entry* entries) const {
    with_wide(line.type, [&]<Wide T>(Type<T>) {
      for_each_chunk({0, length}, [&](Index first, Index some) {
        T values[wide_chunk];
        load_wide({line.type, line.data, line.first + first * line.stride, line.stride}, some, values);
        for (Index i = 0; i < some; ++i)
          entries[first + i] = {largest ? ~key_of(values[i]) : key_of(values[i]), first + i};
      });
    });
  }
};

}  // namespace lapwing::detail::nodes

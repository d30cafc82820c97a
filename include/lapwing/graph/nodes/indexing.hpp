#pragma once
// Nodes that read or write at places which another tensor lists. A negative index counts from the end, and one that is
// out of range fails the run.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lapwing/graph/nodes/pairwise.hpp"

namespace lapwing::detail::nodes {

/// Reads a tensor of int32 or int64 indices.
class Indices {
 public:
  Indices(const Operands& node, Index input) : input_(input), is_wide_(node.in(input).type == ElementType::int64) {
    require(is_wide_ || node.in(input).type == ElementType::int32, "indices must be int32 or int64, not ",
            node.in(input).type);
  }

  /// Requires `check`.
  Index operator()(const Call& call, Index element, Index extent) const {
    const auto index = static_cast<Index>(stored(call, element));
    return index < 0 ? index + extent : index;
  }

  void check(const Call& call, Index element, Index extent) const {
    const std::int64_t index = stored(call, element);
    require(index >= -extent && index < extent, "the index ", index, " is outside an axis of ", extent, " elements");
  }

 private:
  std::int64_t stored(const Call& call, Index element) const {
    return is_wide_ ? call.input<std::int64_t>(input_)[element] : call.input<std::int32_t>(input_)[element];
  }

  Index input_;
  bool is_wide_;
};

/// Replaces one axis of the first input by the axes of the second. The first `batch_axes` axes are common to both.
struct Gather {
  static constexpr Arity arity{2, 2};

  Index axis = 0;  ///< Not negative.
  Index batch_axes = 0;

  static const char* name() { return "gather"; }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    const Shape& listed = node.in(1).shape;
    Indices{node, 1};
    require(batch_axes >= 0 && batch_axes <= axis && axis < input.rank() && batch_axes <= listed.rank() &&
                std::equal(input.begin(), input.begin() + batch_axes, listed.begin()),
            "indices of shape ", listed, " with ", batch_axes, " batch axes do not fit axis ", axis, " of ", input);
    std::vector<Index> extents(input.begin(), input.begin() + axis);
    extents.insert(extents.end(), listed.begin() + batch_axes, listed.end());
    extents.insert(extents.end(), input.begin() + axis + 1, input.end());
    node.give(node.in().type, shape_from(extents));
  }

  Step prepare(Preparation& node) const {
    const Shape& input = node.in().shape;
    const Indices indices{node, 1};
    const Index extent = input[axis];
    const Index count = node.in(1).shape.count({batch_axes, node.in(1).shape.rank()});
    const Index block = input.count({axis + 1, input.rank()}) * element_bytes(node.in().type);
    return {
        .work = {.units = input.count({0, axis}) * count, .cost = node.out().bytes() + 8 * node.out().bytes() / block},
        .run =
            [=, per_batch = input.count({batch_axes, axis})](const Call& call) {
              for (Index unit = call.slice.units.begin; unit < call.slice.units.end;) {
                const Index outer = unit / count;
                const Index end = smaller(call.slice.units.end, (outer + 1) * count);
                const auto place = [&, first = (outer / per_batch - outer) * count](Index of) {
                  return indices(call, first + of, extent);
                };
                // Neighbours go in one copy.
                for (Index length = 1; unit < end; unit += std::exchange(length, 1)) {
                  const Index from = place(unit);
                  while (unit + length < end && place(unit + length) == from + length) ++length;
                  std::memcpy(call.output() + unit * block, call.input() + (outer * extent + from) * block,
                              to_size(length * block));
                }
              }
            },
        .kernel = "copy",
        .begin =
            [=, all = node.in(1).shape.count()](const Call& call) {
              for (Index element = 0; element < all; ++element) indices.check(call, element, extent);
            }};
  }
};

/// Turns indices into a tensor of shape `within` into int64 offsets in its memory.
struct Locate {
  static constexpr Arity arity{};

  Shape within = {};
  /// Without it, the last axis of the input holds whole coordinates. With it, each element is a place along this axis,
  /// and its own position gives the other coordinates.
  std::optional<Index> axis = {};
  Index batch_axes = 0;  ///< For whole coordinates: the first axes are given by position.

  static const char* name() { return "locate"; }

  void infer(Operands& node) const {
    const Shape& listed = node.in().shape;
    Indices{node, 0};
    bool fits = axis ? listed.rank() == within.rank()
                     : batch_axes >= 0 && batch_axes < listed.rank() && batch_axes + listed.channels() == within.rank();
    for (Index other = 0; fits && other < (axis ? listed.rank() : batch_axes); ++other)
      fits = other == axis || listed[other] <= within[other];
    require(fits, "indices of shape ", listed, " do not fit a tensor of shape ", within);
    node.give(ElementType::int64, axis ? listed : shape_from({listed.begin(), listed.end() - 1}));
  }

  Step prepare(Preparation& node) const {
    const Shape& output = node.out().shape;
    const Shape strides = broadcast_strides(within, within.rank());
    Walk positions;
    for (Index own = 0; own < output.rank(); ++own)
      positions.add({output[own], {(axis ? own != *axis : own < batch_axes) ? strides[own] : 0}});
    const Range indexed = axis ? Range{*axis, *axis + 1} : Range{batch_axes, within.rank()};
    return {.work = {.cost = 30 * output.count()},
            .run =
                [=, shape = within, indices = Indices{node, 0}](const Call& call) {
                  for (Index element = 0, read = 0; element < output.count(); ++element) {
                    Index offset = positions.offsets_of(element)[0];
                    for (Index along = indexed.begin; along < indexed.end; ++along, ++read) {
                      indices.check(call, read, shape[along]);
                      offset += indices(call, read, shape[along]) * strides[along];
                    }
                    call.output<std::int64_t>()[element] = offset;
                  }
                },
            .kernel = "copy"};
  }
};

/// The first input, a matrix, with the rows that the second lists replaced in turn by those of the third.
struct Scatter {
  static constexpr Arity arity{3, 3};

  std::optional<Arithmetic> arithmetic = {};  ///< Joins the old row and the new one.

  static const char* name() { return "scatter"; }

  void infer(Operands& node) const {
    const Shape& input = node.in().shape;
    Indices{node, 1};
    node.require_type(node.in(2), node.in().type, "the updates");
    if (arithmetic) require_number(node.in().type);
    require(input.rank() == 2 && node.in(2).shape.count() == node.in(1).shape.count() * input[1], "updates of shape ",
            node.in(2).shape, " do not fit ", node.in(1).shape.count(), " places in ", input);
    node.give(node.in().type, input);
  }

  Step prepare(Preparation& node) const {
    return {.work = {.cost = node.out().bytes() + 8 * node.in(2).bytes()},
            .run =
                [self = *this, indices = Indices{node, 1}, input = node.in(),
                 count = node.in(1).shape.count()](const Call& call) {
                  std::memcpy(call.output(), call.input(), to_size(input.bytes()));
                  for (Index row = 0; row < count; ++row) {
                    indices.check(call, row, input.shape[0]);
                    self.update(call.output() + indices(call, row, input.shape[0]) * input.pixel_bytes(),
                                call.input(2) + row * input.pixel_bytes(), input);
                  }
                },
            .kernel = "copy"};
  }

 private:
  void update(std::byte* row, const std::byte* given, const TensorSpec& input) const {
    if (!arithmetic) return (void)std::memcpy(row, given, to_size(input.pixel_bytes()));
    with_wide(input.type, [&]<Wide T>(Type<T>) {
      for_each_chunk({0, input.shape[1]}, [&](Index first, Index count) {
        T a[wide_chunk];
        T b[wide_chunk];
        load_wide({input.type, row, first}, count, a);
        load_wide({input.type, given, first}, count, b);
        apply_arithmetic(*arithmetic, a, b, count);
        store_wide(a, count, input.type, row, first);
      });
    });
  }
};

}  // namespace lapwing::detail::nodes

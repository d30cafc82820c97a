#pragma once
// Joins plain numbers of any type along axes. Floats and quantised bytes have faster sums in mean.hpp.

#include <algorithm>
#include <bit>

#include "lapwing/ops/general.hpp"
#include "lapwing/ops/mean.hpp"
#include "lapwing/ops/wide_functions.hpp"

namespace lapwing::detail::ops {

/// The reduced axes stay, with an extent of 1.
struct Reduce {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "reduce", .reduces = true, .takes_any_order = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `multiply`, `minimum` or `maximum`.
  AxisSet axes = 0;

  constexpr const char* name() const { return reduction_name(arithmetic); }
  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    Shape output = node.in().shape;
    for (Index axis = 0; axis < output.rank(); ++axis) output[axis] = contains(axes, axis) ? 1 : output[axis];
    return output;
  }

  /// The units are the output's elements.
  template <Wide T>
  struct Plan {
    Walk kept;
    Walk reduced;
    ElementType type;
    Arithmetic arithmetic;

    void fields(FieldVisitor auto& visit) const { visit(kept, reduced, type, arithmetic); }
    constexpr Work work() const {
      return {.load = {.units = kept.count(), .cost = 8 * kept.count() * reduced.count()}};
    }

    /// A chunk runs along whichever of the two walks is nearer in memory.
    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Walk::Axis line = reduced.innermost();
      const bool along_terms = line.strides[0] == 1 && line.extent >= 16;
      const Index stride = along_terms ? 1 : kept.innermost().strides[0];
      const T identity = identity_of<T>(arithmetic, type);
      const auto join_terms = [&](Index first, Index count, const Walk::Offsets& at) {
        T results[wide_chunk];
        T terms[wide_chunk];
        Index width =
            along_terms ? static_cast<Index>(std::bit_ceil(to_size(smaller(wide_chunk, line.extent)))) : count;
        std::fill_n(results, width, identity);
        reduced.for_each_run({0, reduced.count()}, along_terms ? width : 1,
                             [&](Index /*term*/, Index length, const Walk::Offsets& from) {
                               load_wide({type, tensors.input(), at[0] + from[0], stride}, count * length, terms);
                               apply_arithmetic(arithmetic, results, terms, count * length);
                             });
        for (; width > count; width /= 2) apply_arithmetic(arithmetic, results, results + width / 2, width / 2);
        store_wide(results, count, type, tensors.output(), first);
      };
      kept.for_each_run(slice.units, along_terms ? 1 : wide_chunk, join_terms);
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    Walk kept;
    Walk reduced;
    for (Index axis = 0; axis < input.rank(); ++axis) {
      Walk& walk = contains(axes, axis) ? reduced : kept;
      walk.add({input[axis], {input.count({axis + 1, input.rank()})}});
    }
    return {kept, reduced, node.in().type, arithmetic};
  }
};

/// Each element is the sum, or the product, of those up to it along an axis.
struct Cumulate {
  using Types = WideTypes;
  static constexpr Traits traits{.name = "cumulate", .keeps_shape = true, .takes_any_order = true};

  Arithmetic arithmetic = Arithmetic::add;  ///< Or `multiply`.
  Index axis = 0;                           ///< Not negative.
  bool exclusive = false;                   ///< The element itself is left out.
  bool backwards = false;

  constexpr const char* name() const {
    return arithmetic == Arithmetic::add ? "cumulative_add" : "cumulative_multiply";
  }

  constexpr void adjust(Traits& own) const { own.sums = arithmetic == Arithmetic::add; }

  constexpr Result<Shape> infer(const Specs& node) const {
    if (!is_below(axis, node.in().shape.rank())) return wrong_shape("the input has no such axis");
    return node.in().shape;
  }

  /// The units are the lines along the axis.
  template <Wide T>
  struct Plan {
    Walk lines;
    Index length;
    Index step;
    ElementType type;
    Arithmetic arithmetic;
    bool exclusive;
    bool backwards;

    void fields(FieldVisitor auto& visit) const { visit(lines, length, step, type, arithmetic, exclusive, backwards); }
    constexpr Work work() const { return {.load = {.units = lines.count(), .cost = 16 * lines.count() * length}}; }

    void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& slice) const {
      const Index stride = lines.innermost().strides[0];
      lines.for_each_run(slice.units, wide_chunk, [&](Index /*line*/, Index count, const Walk::Offsets& at) {
        T results[wide_chunk];
        T terms[wide_chunk];
        std::fill_n(results, count, identity_of<T>(arithmetic, type));
        for (Index done = 0; done < length; ++done) {
          const Index first = at[0] + (backwards ? length - 1 - done : done) * step;
          load_wide({type, tensors.input(), first, stride}, count, terms);
          if (exclusive) store_wide(results, count, type, tensors.output(), first, stride);
          apply_arithmetic(arithmetic, results, terms, count);
          if (!exclusive) store_wide(results, count, type, tensors.output(), first, stride);
        }
      });
    }
  };

  template <class Case>
  constexpr Plan<typename Case::Value> bind(const Specs& node) const {
    const Shape& input = node.in().shape;
    const Index inner = input.count({axis + 1, input.rank()});
    Walk lines;
    lines.add({input.count({0, axis}), {input[axis] * inner}});
    lines.add({inner, {1}});
    return {lines, input[axis], inner, node.in().type, arithmetic, exclusive, backwards};
  }
};

}  // namespace lapwing::detail::ops

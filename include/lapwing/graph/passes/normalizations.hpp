#pragma once
// Finds layer normalisation and its RMS form where they are spelled out, as PyTorch and as Keras write them:
//
//     (x - mean) / sqrt(variance + epsilon)           x * inverse + (shift - mean * inverse)
//
// The second form's `inverse` may hold the scale. Constant scales and shifts that follow are taken in too.

#include <bit>
#include <optional>

#include "lapwing/graph/passes/expressions.hpp"

namespace lapwing::detail {

class Normalizations : Expressions {
 public:
  using Expressions::Expressions;

  /// A rule for `Rewriter`.
  static ValueId fuse(const Rewriter& graph, Builder& b, const Node& node) {
    const Normalizations reader{graph, b};
    const ValueId output = node.outputs[0];
    if (graph.made_by<ops::Binary>(output) == nullptr) return no_value;
    std::optional<Found> found = reader.quotient_form(output);
    if (!found) found = reader.sum_form(output);
    return found && b.dims(found->x) == b.dims(output) ? build(b, *found) : reader.extend(b, output);
  }

 private:
  struct Found {
    ValueId x = no_value;
    AxisSet axes = 0;
    ops::LayerNorm layer = {};
    ValueId scale = no_value;  ///< These two broadcast to `x`.
    ValueId shift = no_value;
  };

  struct Average {
    ValueId of = no_value;
    AxisSet axes = 0;
  };

  std::optional<Average> average_of(ValueId id) const {
    id = without_reshapes(id);
    // Some converters write a sum, and then divide it.
    const Line scaled =
        is(Arithmetic::multiply, id) || is(Arithmetic::divide, id) ? step_of(id).value_or(Line{id}) : Line{id};
    id = without_reshapes(scaled.value);
    const auto* mean = graph().made_by<ops::Mean>(id);
    if (mean == nullptr || !compose::is_float32(values(), id)) return {};
    const ValueId x = graph().operand(id);
    const std::optional<Dim> terms =
        mean->divides ? Dim{1} : values().dims(x).count().divided_by(values().dims(id).count());
    if (!terms || !terms->is_fixed() || !is_near(scaled.factor * static_cast<double>(terms->fixed()), 1)) return {};
    return Average{x,
                   simplest(*ops::Mean::reduced(specs_of(graph().operands(*graph().producer(id)))), values().dims(x))};
  }

  /// Axes of extent 1 may be listed or not. Here they are only among the last axes, if those are all reduced.
  static AxisSet simplest(AxisSet axes, const Dims& shape) {
    AxisSet units = 0;
    for (Index axis = 0; axis < shape.rank(); ++axis) units |= shape[axis] == 1 ? 1U << axis : 0;
    axes &= ~units;
    const AxisSet tail = axes == 0 ? 0 : (1U << shape.rank()) - (1U << std::countr_zero(axes));
    return (tail & ~(axes | units)) == 0 ? tail : axes;
  }

  /// Whether each of a statistic's elements meets the elements of `x` that it stands for.
  bool spreads_over(ValueId statistic, ValueId x, AxisSet axes) const {
    Dims reduced = values().dims(x);
    for (Index axis = 0; axis < reduced.rank(); ++axis) reduced[axis] = contains(axes, axis) ? 1 : reduced[axis];
    return values().dims(statistic).extended_to(reduced.rank()) == reduced;
  }

  bool is_mean(ValueId id, ValueId x, AxisSet axes) const {
    const std::optional<Average> average = average_of(id);
    return average && average->of == x && average->axes == axes;
  }

  /// `x`, if the value is this arithmetic of `x` and its mean.
  ValueId centred_from(ValueId id, Arithmetic arithmetic, AxisSet axes) const {
    if (!is(arithmetic, id)) return no_value;
    const auto [x, mean] = sides(id);
    return is_mean(mean, x, axes) && spreads_over(mean, x, axes) ? x : no_value;
  }

  /// For a root of a variance, or of a mean square.
  std::optional<Found> under(Function root, ValueId id) const {
    id = without_reshapes(id);
    if (!is(root, id)) return {};
    const ValueId sum = without_reshapes(graph().operand(id));
    const Line line = is(Arithmetic::add, sum) ? step_of(sum).value_or(Line{sum}) : Line{sum};
    const std::optional<Average> average = average_of(line.value);
    if (!average) return {};
    Found found{centred_from(average->of, Arithmetic::squared_difference, average->axes),
                average->axes,
                {static_cast<float>(line.term)}};
    if (found.x != no_value) return found;
    if (!is(Arithmetic::multiply, average->of)) return {};
    const auto [base, same] = sides(average->of);
    if (base != same) return {};
    found.x = centred_from(base, Arithmetic::subtract, found.axes);
    if (found.x == no_value) found = {base, found.axes, {found.layer.epsilon, false}};
    return found;
  }

  std::optional<Found> under_inverse(ValueId id) const {
    id = without_reshapes(id);
    const bool is_reciprocal = is(Arithmetic::divide, id) && number(graph().operand(id)) == 1.0;
    return is_reciprocal ? under(Function::sqrt, graph().operand(id, 1)) : under(Function::rsqrt, id);
  }

  std::optional<Found> quotient_form(ValueId id) const {
    const auto fits = [&](const std::optional<Found>& found, ValueId top, ValueId statistic) {
      return found && spreads_over(statistic, found->x, found->axes) && is_supported(*found) &&
             (found->layer.centres ? centred_from(top, Arithmetic::subtract, found->axes) : top) == found->x;
    };
    if (is(Arithmetic::divide, id)) {
      const auto [top, bottom] = sides(id);
      if (const auto found = under(Function::sqrt, bottom); fits(found, top, bottom)) return found;
    }
    for (const auto& [top, inverse] : either_way(Arithmetic::multiply, id)) {
      if (const auto found = under_inverse(inverse); fits(found, top, inverse)) return found;
    }
    return {};
  }

  /// For `x * inverse`.
  std::optional<Found> scaled_by(ValueId x, ValueId inverse) const {
    std::optional<Found> found = under_inverse(inverse);
    ValueId statistic = inverse;
    for (const auto& [plain, scale] : either_way(Arithmetic::multiply, inverse)) {
      if (found || !values().is_constant(scale)) continue;
      statistic = plain;
      found = under_inverse(plain);
      if (found) found->scale = scale;
    }
    const bool fits = found && found->x == x && found->layer.centres && spreads_over(statistic, x, found->axes);
    return fits && is_supported(*found) ? found : std::nullopt;
  }

  /// The shift, if `offset` is `shift - mean * inverse`.
  ValueId shift_of(ValueId offset, ValueId inverse, const Found& found) const {
    const ValueId difference = without_reshapes(offset);
    if (!is(Arithmetic::subtract, difference)) return no_value;
    const auto [shift, product] = sides(difference);
    const auto spreads = [&](ValueId id) { return spreads_over(id, found.x, found.axes); };
    for (const auto& [mean, factor] : either_way(Arithmetic::multiply, product)) {
      if (!values().is_constant(shift) || !is_mean(mean, found.x, found.axes) ||
          without_reshapes(factor) != without_reshapes(inverse))
        continue;
      if (offset == difference && factor == inverse && spreads(mean)) return shift;
      // Converters also keep the statistics flat, and reshape them at the end.
      const bool is_flat = found.scale == no_value && number(shift) && values().dims(mean) == values().dims(factor);
      if (is_flat && spreads(offset)) return shift;
    }
    return no_value;
  }

  std::optional<Found> sum_form(ValueId id) const {
    for (const auto& [product, offset] : either_way(Arithmetic::add, id)) {
      for (const auto& [x, inverse] : either_way(Arithmetic::multiply, product)) {
        std::optional<Found> found = scaled_by(x, inverse);
        const ValueId shift = found ? shift_of(offset, inverse, *found) : no_value;
        if (!found || shift == no_value) continue;
        found->shift = number(shift) == 0.0 ? no_value : shift;
        return found;
      }
    }
    return {};
  }

  /// One axis, or all from some axis on.
  bool is_supported(const Found& found) const {
    const AxisSet lowest = found.axes & (0U - found.axes);
    return std::has_single_bit(found.axes) || found.axes + lowest == 1U << values().rank(found.x);
  }

  /// Whether a constant has one element for each of the `length` that end a shape.
  static bool runs_along(const Builder& b, ValueId id, const Dims& shape, const Dim& length) {
    const Dims own = b.dims(id).extended_to(shape.rank());
    Index axis = 0;
    while (axis < own.rank() && own[axis] == 1) ++axis;
    return b.is_constant(id) && own.rank() == shape.rank() && own.count() == length &&
           std::equal(own.begin() + axis, own.end(), shape.begin() + axis);
  }

  static ValueId build(Builder& b, const Found& found) {
    using namespace compose;  // NOLINT(*-using-namespace)
    const Dims shape = b.dims(found.x);
    const Index axis = std::countr_zero(found.axes);
    const bool is_last = contains(found.axes, shape.rank() - 1);
    const auto fits = [&](ValueId id) {
      return id == no_value || (is_last && runs_along(b, id, shape, shape.count({axis, shape.rank()})));
    };
    const bool takes_both = fits(found.scale) && fits(found.shift);
    const ValueId runs = std::has_single_bit(found.axes) ? move_axis(b, found.x, axis, -1) : flatten(b, found.x, axis);
    ValueId y = b.add(found.layer, takes_both ? Values{runs, found.scale, found.shift} : Values{runs});
    y = is_last ? reshape(b, y, shape) : move_axis(b, y, -1, axis);
    if (takes_both) return y;
    return add(b, found.scale == no_value ? y : multiply(b, y, found.scale), found.shift);
  }

  /// A normalisation takes in the scale, or the shift, after it.
  ValueId extend(Builder& b, ValueId id) const {
    const bool shifts = is(Arithmetic::add, id);
    for (const auto& [shaped, constant] : either_way(shifts ? Arithmetic::add : Arithmetic::multiply, id)) {
      const ValueId plain = without_reshapes(shaped);
      const auto* layer = graph().made_by<ops::LayerNorm>(plain);
      if (layer == nullptr || !graph().is_private(shaped) || !graph().is_private(plain) ||
          !runs_along(b, constant, b.dims(shaped), b.dims(plain).channels()))
        continue;
      const ValueId scale = graph().operand(plain, 1);
      if (graph().operand(plain, 2) != no_value || (!shifts && scale != no_value)) continue;
      const Values inputs{graph().operand(plain), shifts ? scale : constant, shifts ? constant : no_value};
      return compose::reshape(b, b.add(*layer, inputs), b.dims(id));
    }
    return no_value;
  }
};

}  // namespace lapwing::detail

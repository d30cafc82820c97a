#pragma once
// Makes any operator a typed layer.

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "lapwing/kernels/product/any_target.hpp"
#include "lapwing/ops/axes.hpp"
#include "lapwing/ops/layer.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

template <Element T>
constexpr Spec spec_of(const TensorView<T, any_shape>& view) {
  return {.type = element_type_of<T>,
          .shape = view.shape(),
          .quantization = view.quantization(),
          .has_scale = AnyQuantized<std::remove_const_t<T>>,
          .pixel_stride = view.is_dense() ? 0 : view.pixel_stride()};
}

// A layer can hold some of its operator's inputs, which then follow those of a call. Each kind gives its `Spec` as far
// as its type tells, then the whole of it, and its elements.

/// A list of extents or axes.
template <Index... Values>
struct HeldList {
  static constexpr Index values[] = {Values..., 0};

  static constexpr Spec static_spec() {
    return {.type = ElementType::int64, .shape = {sizeof...(Values)}, .listed = values};
  }
  static constexpr Spec spec() { return static_spec(); }
  static DirectOperand operand() { return {}; }
};

/// Weights: a tensor, which the layer then owns, or a view.
template <StaticTensor X>
struct HeldWeights {
  X tensor;

  static constexpr Spec static_spec() { return {.type = element_type_of<ValueOf<X>>, .shape = X::shape()}; }
  Spec spec() const {
    Spec spec = spec_of(input_view(tensor));
    spec.constant = tensor.data();
    return spec;
  }
  DirectOperand operand() const { return pixels_of(input_view(tensor)); }
};

/// State, which each call updates. It starts as real zeros.
template <StaticTensor X>
struct HeldState {
  constexpr explicit HeldState(X initial) : tensor(std::move(initial)) { reset(); }

  static constexpr Spec static_spec() { return HeldWeights<X>::static_spec(); }
  Spec spec() const { return spec_of(input_view(tensor)); }
  DirectOperand operand() const { return pixels_of(output_view(tensor)); }

  void reset() {
    const auto zero = static_cast<ValueOf<X>>(tensor.quantization().zero_point);
    for (Index i = 0; i < tensor.size(); ++i) tensor.data()[i] = zero;
  }

  mutable X tensor;
};

template <class H>
concept HeldOperand = requires(const H& held) {
  { H::static_spec() } -> std::same_as<Spec>;
  { held.operand() } -> std::same_as<DirectOperand>;
};

/// The place among an operator's cases of the first that fits these types; past the last if none does.
template <OperatorType Op, class... Cases>
constexpr Index case_index(const Op& op, const Specs& node, TypeList<Cases...> /*cases*/) {
  Index index = 0;
  for (const bool fits : {case_fits<Cases>(op, node)...}) {
    if (fits) break;
    ++index;
  }
  return index;
}

/// The same for a layer whose inputs all have one type.
template <class L, Element In, Element Out>
constexpr Index layer_case() {
  const Spec input{.type = element_type_of<In>, .has_scale = Quantized<In>};
  const Spec inputs[] = {input, input, input};
  const Spec outputs[] = {{.type = element_type_of<Out>, .has_scale = Quantized<Out>}};
  return case_index(L::fixed(), {inputs, outputs}, cases_of<decltype(L::fixed())>());
}

template <class... Cases>
constexpr Index count_of(TypeList<Cases...> /*cases*/) {
  return sizeof...(Cases);
}

/// The typed layer of `Op`. A call gives `Derived::input_count` tensors, and the `Held` operands follow them. Besides
/// the members of `Layer`, `Derived` may hide `fixed` and `prepared`.
template <class Derived, OperatorType Op, Backend B, HeldOperand... Held>
class OperatorLayer : public BackendLayer<Derived, B> {
  static_assert(sizeof...(Held) < to_size(Op::traits.arity.most_inputs), "the operator does not have that many inputs");

 public:
  constexpr OperatorLayer(const HeldBackend<B>& backend, const Op& op, Held... held)
      : BackendLayer<Derived, B>(backend), op_(op), held_(std::move(held)...) {}

  /// Has those attributes that the output's shape, the scratch and the choice of a case depend on.
  static constexpr Op fixed() { return {}; }

  static constexpr bool uses_scratch = Op::traits.multiplies;

  template <Element In>
  static constexpr bool accepts = layer_case<Derived, In, In>() < count_of(cases_of<Op>());

  template <std::same_as<Shape>... Shapes>
  static constexpr Result<Shape> output_shape(const Shapes&... shapes) {
    constexpr Index count = sizeof...(Shapes) + sizeof...(Held);
    if (count < Op::traits.arity.required_inputs || count > Op::traits.arity.most_inputs)
      return wrong_shape("this operator takes another number of inputs");
    const Spec operands[] = {{.shape = shapes}..., Held::static_spec()...};
    return output_shape_of(Derived::fixed(), {.inputs = operands}, 0);
  }

  template <Element In, std::same_as<Shape>... More>
  static constexpr Index scratch_bytes([[maybe_unused]] const Shape& input, [[maybe_unused]] Index threads,
                                       [[maybe_unused]] const More&... more) {
    if constexpr (Derived::uses_scratch) {
      if (output_shape(input, more...)->count() == 0) return 0;
      return static_plan<In>(input, more...).work().load.scratch_bytes * (Executor<B> ? threads : 1);
    } else {
      return 0;
    }
  }

  /// Returns its state to real zeros.
  void reset() {
    std::apply([](Held&... held) { (reset_if_state(held), ...); }, held_);
  }

  template <Element In, Element Out, std::same_as<InputView<In>>... More>
  Result<> apply(const InputView<In>& x, const OutputView<Out>& y, Scratch scratch, const More&... more) const {
    return run_part(Everything{}, x, y, scratch, more...);
  }

  /// Writes only some rows of an image, on the calling thread, and reads only `input_rows(x.shape(), rows)` of `x`.
  template <TensorLike X, TensorLike Y>
  Result<> rows(Range rows, const X& x, Y&& y, Scratch scratch) const requires(Op::traits.slides_over_rows) {
    if constexpr (call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = check_call(self(), y, x); !checked) return checked;
      if (rows.begin < 0 || rows.end > y.shape().count({0, 2})) return wrong_shape("the rows lie outside the output");
      if (!rows.empty()) return run_part(rows, input_view(x), output_view(y), scratch);
    }
    return {};
  }

  /// What the operator prepares. A layer that is told enough when it is built does that then, and hides this.
  template <class Case>
  constexpr auto prepared(const Specs& node) const {
    return prepare_case<Case>(op_, node);
  }
  static constexpr const std::byte* packed_data() { return nullptr; }

  /// Checks that depend on what the layer was told.
  template <Element In>
  static constexpr Result<> check(const InputView<In>& /*x*/) {
    return {};
  }

 protected:
  constexpr const Op& attributes() const { return op_; }
  constexpr const std::tuple<Held...>& held() const { return held_; }

  /// The plan for dense inputs of these shapes, without quantisation or weights. Requires that they fit.
  template <Element In, std::same_as<Shape>... Shapes>
  static constexpr auto static_plan(const Shapes&... shapes) {
    using Out = typename Derived::template OutputOf<In>;
    using Case = CaseOf<Op, layer_case<Derived, In, Out>()>;
    const Spec operands[] = {{.type = element_type_of<In>, .shape = shapes}..., Held::static_spec()...};
    const Spec outputs[] = {{.type = element_type_of<Out>, .shape = *output_shape(shapes...)}};
    Specs node{operands, outputs};
    if constexpr (Op::traits.multiplies && StaticBackend<B>) {
      node.target = B::target();
    } else if constexpr (Op::traits.multiplies) {
      node.target = any_target;
    }
    return bind_case<Case>(Derived::fixed(), node, prepare_case<Case>(Derived::fixed(), node));
  }

 private:
  struct Everything {};

  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <HeldOperand H>
  static void reset_if_state([[maybe_unused]] H& held) {
    if constexpr (requires { held.reset(); }) held.reset();
  }

  /// `part` is a `Range` of units for the calling thread, or `Everything` for all threads.
  template <class Part, Element In, Element Out, class... More>
  Result<> run_part(Part part, const InputView<In>& x, const OutputView<Out>& y, Scratch scratch,
                    const More&... more) const {
    if (const Result<> checked = self().check(x); !checked) return checked;
    const auto with_held = [&](const Held&... held) {
      const Spec inputs[] = {spec_of(x), spec_of(more)..., held.spec()...};
      const DirectOperand operands[] = {pixels_of(x), pixels_of(more)..., held.operand()..., pixels_of(y)};
      return run_case<CaseOf<Op, layer_case<Derived, In, Out>()>>(part, inputs, spec_of(y), operands, scratch);
    };
    return std::apply(with_held, held_);
  }

  template <class Case, class Part, std::size_t Inputs>
  [[gnu::always_inline]] Result<> run_case([[maybe_unused]] Part part, const Spec (&inputs)[Inputs], const Spec& output,
                                           const DirectOperand (&operands)[Inputs + 1], Scratch scratch) const {
    Index notes[Inputs] = {};
    const Specs node{.inputs = inputs,
                     .outputs = {&output, 1},
                     .target = Op::traits.multiplies ? this->backend().target() : Target{},
                     .packed = self().packed_data(),
                     .notes = notes};
    if (!case_fits<Case>(op_, node)) return unsupported_operand("this layer does not compute what it was told to");
    if (const Result<> checked = check_operands(op_, node); !checked) return checked;
    if (output.shape.count() == 0) return {};
    const auto& prepared = self().template prepared<Case>(node);
    const auto plan = bind_case<Case>(op_, node, prepared);
    const Work work = plan.work();
    if (!Op::traits.honours_strides && !can_stride(work, node))
      return Error{ErrorKind::invalid, "this operator cannot take that tensor with a pixel stride"};
    if (static_cast<Index>(scratch.size()) < work.load.scratch_bytes)
      return Error{ErrorKind::limit, "the scratch memory is too small", work.load.scratch_bytes};

    Binding bindings[Inputs + 1];
    for (std::size_t index = 0; index <= Inputs; ++index) bindings[index] = operands[index].binding();
    const Tensors tensors{bindings, bindings + Inputs};
    if constexpr (requires { plan.check(tensors); }) {
      if (const Violation found = plan.check(tensors)) return Error{ErrorKind::invalid, found.rule};
    }
    const char* broken_rule = nullptr;
    const auto run = [&](const Slice& slice) {
      // Only a plan of one unit can return one, so no two threads write here.
      if (const Violation found = run_slice(plan, this->backend(), tensors, slice)) broken_rule = found.rule;
    };
    if constexpr (std::same_as<Part, Everything>) {
      share_out(this->backend(), work.load, scratch, run);
    } else {
      run({part, scratch.data()});
    }
    if (broken_rule != nullptr) return Error{ErrorKind::invalid, broken_rule};
    return {};
  }

  static constexpr bool can_stride(const Work& work, const Specs& node) {
    for (Index input = 0; input < node.input_count(); ++input) {
      if (node.in(input).pixel_stride != 0 && !includes(work.pixelwise_inputs, input)) return false;
    }
    return node.out().pixel_stride == 0 || work.pixels_per_unit > 0;
  }

  [[no_unique_address]] Op op_;
  [[no_unique_address]] std::tuple<Held...> held_;
};

}  // namespace lapwing::detail

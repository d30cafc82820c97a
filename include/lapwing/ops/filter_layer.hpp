#pragma once
// The typed layer around a plan with weights, and the packed bytes that it owns or borrows.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "lapwing/ops/packed_label.hpp"
#include "lapwing/ops/weights.hpp"

namespace lapwing {

/// The packed form of weights of this type and shape, with their bias, quantisation and activation. The bytes hold no
/// pointer, so they can be stored; they name their layout, and a layer that needs another refuses them. A layer built
/// from them borrows them, which is how weights stay in flash.
template <Numeric T, Index... Extents>
struct Packed {
  using Value = T;
  static constexpr bool is_static = true;
  static constexpr Shape shape() { return {Extents...}; }

  std::span<const std::byte> bytes;
};

namespace detail {

/// The compile-time half of a layer with weights.
struct FilterSpec {
  WindowOptions options = {};
  Index rank = 0;
  Index extents[4] = {};
  bool borrowed = false;

  constexpr Shape weights() const {
    Shape shape;
    for (Index axis = 0; axis < rank; ++axis) shape.push_back(extents[axis]);
    return shape;
  }
};

inline namespace LAPWING_ISA {

template <auto Rule>
void report_geometry() {
  [[maybe_unused]] constexpr Result<FilterGeometry> geometry = Rule();
}

/// What `Rule()` gives. If it refuses, the compiler says why, and a stand-in keeps further errors away.
template <FilterSpec Spec, auto Rule>
consteval FilterGeometry static_geometry() {
  if constexpr (requires { typename std::integral_constant<Index, Rule()->groups>; }) {
    return *Rule();
  } else {
    return (void)&report_geometry<Rule>, FilterGeometry{.output_channels = larger<Index>(1, Spec.extents[0])};
  }
}

template <class W>
concept WeightSource = Numeric<typename W::Value> && W::is_static &&(W::shape().rank() <= 4);

template <WeightSource W>
constexpr FilterSpec spec_of(const WindowOptions& options) {
  FilterSpec spec{.options = options, .rank = W::shape().rank(), .borrowed = !TensorLike<W>};
  for (Index axis = 0; axis < spec.rank; ++axis) spec.extents[axis] = W::shape()[axis];
  return spec;
}

/// The bytes of `Packed`: what a plan packs, then its label.
template <Numeric T>
class PackedForm {
 public:
  template <class Plan>
  constexpr explicit PackedForm(const Plan& plan)
      : size_(plan.packed_bytes() + bytes_of<PackedLabel>), label_(PackedLabel::of<T>(plan)) {}

  constexpr Index size() const { return size_; }

  template <class Plan>
  void write(const Plan& plan, const FilterValues<T>& values, std::byte* bytes) const {
    plan.pack(values, bytes);
    const PackedLabel label = label_for(values.requantization);
    std::memcpy(bytes + size_ - bytes_of<PackedLabel>, &label, sizeof label);
  }

  constexpr Result<> check(std::span<const std::byte> bytes, const Requantization& requantization) const {
    if (const char* objection = label_for(requantization).objection_to(PackedLabel::ending(bytes)))
      return Error{ErrorKind::invalid, objection, size_};
    if (static_cast<Index>(bytes.size()) != size_)
      return Error{ErrorKind::invalid, "these packed bytes are too many or too few", size_};
    if (!std::is_constant_evaluated() && reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 != 0)
      return Error{ErrorKind::invalid, "packed bytes must be aligned to 4", size_};
    return {};
  }

 private:
  constexpr PackedLabel label_for(const Requantization& requantization) const {
    return Quantized<T> ? label_.with(requantization) : label_;
  }

  Index size_;
  PackedLabel label_;
};

/// Holds a layer's packed weights in `Bytes`. The layer has `Channels` output channels.
template <Numeric T, Index Channels, class Bytes>
class PackedWeights {
 public:
  template <class Plan, TensorLike W, TensorLike Bias>
  PackedWeights(const PackedForm<T>& form, const Plan& plan, const W& weights, const Bias& bias, FilterValues<T> values)
      : bytes_(form.size()), requantization_(values.requantization) {
    static_assert(std::same_as<ValueOf<Bias>, Accumulator<T>>,
                  "a bias is float for float weights, and int32 for quantised ones");
    static_assert(StaticTensor<Bias> && Bias::shape() == Shape{Channels},
                  "the bias needs one element per output channel");
    if (!weights.view().is_dense()) raise(Error{ErrorKind::invalid, "weights cannot have a pixel stride"});
    values.weights = weights.data();
    values.bias = bias.data();
    values.weight_quantization = weights.quantization();
    values.check(Channels).value();
    form.write(plan, values, bytes_.data());
  }

  constexpr PackedWeights(const PackedForm<T>& form, std::span<const std::byte> bytes,
                          const Requantization& requantization)
      : bytes_(bytes), requantization_(requantization) {
    form.check(bytes, requantization).value();
  }

  constexpr std::span<const std::byte> bytes() const {
    return {bytes_.data(), static_cast<std::size_t>(bytes_.size())};
  }
  constexpr const Requantization& requantization() const { return requantization_; }

 private:
  Bytes bytes_;
  Requantization requantization_;
};

/// A layer's plan, where the backend's kernels are only known at run time. `Rule` has the layer's `geometry`,
/// `place(input shape)` and `plan_for(target)`.
template <Numeric T, class Rule, Backend B>
class LayerPlan {
  using Plan = decltype(Rule::plan_for(Target{}));

 public:
  explicit LayerPlan(const B& backend) : plan_(Rule::plan_for(backend.target())) {}

  Range input_rows(const Shape& input, Range rows) const { return plan_.input_rows(*Rule::place(input), rows); }
  const char* kernel() const { return plan_.kernel(); }
  Index packed_bytes() const { return form().size(); }

  /// Multiply-adds for one call, those on padding included.
  static constexpr std::int64_t macs(const Shape& input) { return scalar_plan.macs(*Rule::place(input)); }

 protected:
  /// What any kernels might need, so that an arena still has a constant size.
  static constexpr Index worker_scratch(const Shape& input) {
    return scalar_plan.most_scratch_bytes(*Rule::place(input));
  }

  static constexpr KernelPlaces used_kernels = KernelPlaces::all();
  static constexpr Index inline_bytes = 0;

  const Plan& plan() const { return plan_; }
  PackedForm<T> form() const { return PackedForm<T>{plan_}; }

 private:
  static constexpr Plan scalar_plan = Rule::plan_for(Target{});

  Plan plan_;
};

/// Where they are known at compile time, so is the plan.
template <Numeric T, class Rule, StaticBackend B>
class LayerPlan<T, Rule, B> {
  static constexpr auto plan_ = Rule::plan_for(B::target());
  static constexpr PackedForm<T> form_{plan_};

 public:
  constexpr explicit LayerPlan(const B& /*backend*/) {}

  static constexpr Range input_rows(const Shape& input, Range rows) {
    return plan_.input_rows(*Rule::place(input), rows);
  }
  static constexpr const char* kernel() { return plan_.kernel(); }
  static constexpr Index packed_bytes() { return form_.size(); }
  static constexpr std::int64_t macs(const Shape& input) { return plan_.macs(*Rule::place(input)); }

 protected:
  static constexpr Index worker_scratch(const Shape& input) {
    return plan_.workload(*Rule::place(input)).scratch_bytes;
  }

  static constexpr KernelPlaces used_kernels = kernels_used_by(plan_);
  static constexpr Index inline_bytes = form_.size();

  static constexpr const auto& plan() { return plan_; }
  static constexpr PackedForm<T> form() { return form_; }
};

/// The typed layer around a plan with weights.
template <class Derived, Numeric T, Backend B, FilterSpec Spec, class LayerRule>
class FilterLayer : public BackendLayer<Derived, B>, public LayerPlan<T, LayerRule, B> {
  using Base = BackendLayer<Derived, B>;
  using Planned = LayerPlan<T, LayerRule, B>;
  using Options = WithOptions<Spec.options>;
  using Owned = std::conditional_t<Spec.options.inline_weights, InlineStorage<Planned::inline_bytes>, HeapStorage>;

  static_assert(StaticBackend<B> || !Spec.options.inline_weights,
                "inline weights need a constant size, and so a backend whose kernels are known at compile time");

 public:
  using Rule = LayerRule;

  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias, Clamp clamp = {})
      : Base(backend), Planned(*backend), weights_(this->form(), this->plan(), weights, bias, {.clamp = clamp}) {
    static_assert(!Quantized<T>, "a quantised operator needs a Requantization after its bias");
  }

  /// Throws `BadResult<Error>` if a scale or zero point is not valid.
  template <TensorLike W, TensorLike Bias>
  FilterLayer(const HeldBackend<B>& backend, Options /*options*/, const W& weights, const Bias& bias,
              const Requantization& requantization, Clamp clamp = {})
      : Base(backend),
        Planned(*backend),
        weights_(this->form(), this->plan(), weights, bias,
                 {.requantization = requantization, .clamp = clamp, .fully_connected = Spec.rank == 2}) {}

  /// From bytes that were packed earlier, and the quantisations that they were packed for. Throws `BadResult<Error>` if
  /// they are for another layer.
  template <Index... Extents>
  constexpr FilterLayer(const HeldBackend<B>& backend, Options /*options*/, Packed<T, Extents...> packed,
                        const Requantization& requantization = {})
      : Base(backend), Planned(*backend), weights_(this->form(), packed.bytes, requantization) {}

  template <Element In>
  static constexpr bool accepts = std::same_as<In, T>;

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<BatchPlacement> placement = Rule::place(input);
    if (!placement) return placement.error();
    return placement->output_shape(Rule::geometry.output_channels);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return weights_.requantization().output;
  }

  auto packed() const {
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return Packed<T, Spec.extents[Axes]...>{weights_.bytes()};
    }
    (std::make_index_sequence<to_size(Spec.rank)>{});
  }

  constexpr Result<> check(const InputView<T>& x) const { return check_input(x, weights_.requantization().input); }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return Planned::worker_scratch(input) * (Executor<B> ? threads : 1);
  }

  Result<> apply(const InputView<T>& x, const OutputView<T>& y, Scratch scratch) const {
    if (const Result<> checked = self().check(x); !checked) return checked;
    const Workload work = this->plan().workload(*Rule::place(x.shape()));
    if constexpr (!StaticBackend<B>) {
      if (work.scratch_bytes > static_cast<Index>(scratch.size()))
        return Error{ErrorKind::limit, "the scratch memory is too small", work.scratch_bytes};
    }
    share_out(this->backend(), work, scratch, [&](const Slice& slice) { self().compute(x, y, slice); });
    return {};
  }

  /// Writes only some rows of `y`, on the calling thread, and reads only `input_rows(x.shape(), rows)` of `x`.
  template <TensorLike X, TensorLike Y>
  Result<> rows(Range rows, const X& x, Y&& y, Scratch scratch) const {
    if constexpr (call_fits<Derived, std::remove_cvref_t<Y>, X>()) {
      if (const Result<> checked = check_call(self(), y, x); !checked) return checked;
      if (const Result<> checked = self().check(input_view(x)); !checked) return checked;
      const Workload work = this->plan().workload(*Rule::place(x.shape()));
      if (rows.begin < 0 || rows.end > work.units) return wrong_shape("the rows lie outside the output");
      if (static_cast<Index>(scratch.size()) < work.scratch_bytes) {
        return Error{ErrorKind::limit, "the scratch memory is too small", work.scratch_bytes};
      }
      if (!rows.empty()) self().compute(input_view(x), output_view(y), Slice{rows, scratch.data()});
    }
    return {};
  }

  void compute(const InputView<T>& x, const OutputView<T>& y, const Slice& slice) const {
    run(x.shape(), rows_of(x), rows_of(y), slice);
  }

 protected:
  const std::byte* packed_data() const { return weights_.bytes().data(); }

  void run(const Shape& input, const ImageRows<const T>& x, const ImageRows<T>& y, const Slice& slice) const {
    this->plan().run(narrowed<Planned::used_kernels>(this->backend()), weights_.bytes().data(), *Rule::place(input), x,
                     y, slice);
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  PackedWeights<T, Rule::geometry.output_channels, std::conditional_t<Spec.borrowed, std::span<const std::byte>, Owned>>
      weights_;
};

}  // namespace LAPWING_ISA
}  // namespace detail
}  // namespace lapwing

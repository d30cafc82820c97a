#pragma once
// The typed front that all operators share: it checks types and shapes, at compile time where it can, and forwards
// views with run-time shapes to the operator's plan.

#include <concepts>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "lapwing/backends/backend.hpp"
#include "lapwing/core/image.hpp"
#include "lapwing/core/result.hpp"
#include "lapwing/core/tensor.hpp"

namespace lapwing {

/// Working memory for one call, aligned to at least 4 bytes. Its contents mean nothing between calls.
using Scratch = std::span<std::byte>;

namespace detail {

template <Element T>
using InputView = TensorView<const T, any_shape>;

template <Element T>
using OutputView = TensorView<T, any_shape>;

template <TensorLike X>
LAPWING_ISA_TAG InputView<ValueOf<X>> input_view(const X& tensor) {
  const auto view = tensor.view();
  return {view.data(), view.shape(), view.quantization(), view.pixel_stride()};
}

template <TensorLike Y>
LAPWING_ISA_TAG OutputView<ValueOf<Y>> output_view(Y& tensor) {
  const auto view = tensor.view();
  static_assert(!std::is_const_v<std::remove_pointer_t<decltype(view.data())>>, "the output must be writable");
  return {view.data(), view.shape(), view.quantization(), view.pixel_stride()};
}

template <Element T>
constexpr Pixels<T> pixels_of(const TensorView<T, any_shape>& view) {
  return {view.data(), view.pixel_stride()};
}

/// Requires rank 4.
template <Element T>
constexpr ImageRows<T> rows_of(const TensorView<T, any_shape>& view) {
  return pixels_of(view).rows_of(view.shape()[2]);
}

/// How a layer holds its backend: see `is_handle`.
template <Backend B>
class HeldBackend {
 public:
  constexpr HeldBackend(const B& backend) : backend_(&backend) {}  // NOLINT(*-explicit-*)
  HeldBackend(const B&& temporary_with_state) = delete;
  constexpr const B& operator*() const { return *backend_; }

 private:
  const B* backend_;
};

template <Backend B>
requires(is_handle<B> && !std::is_empty_v<B>) class HeldBackend<B> {
 public:
  HeldBackend(const B& backend) : backend_(backend) {}  // NOLINT(*-explicit-*)
  const B& operator*() const { return backend_; }

 private:
  B backend_;
};

template <Backend B>
requires std::is_empty_v<B>
class HeldBackend<B> {
 public:
  constexpr HeldBackend(const B& /*backend*/) {}  // NOLINT(*-explicit-*)
  constexpr B operator*() const { return {}; }
};

/// The shape that `Op` gives for inputs of static shapes.
template <class Op, StaticTensor... Xs>
struct DeducedShape {
  static constexpr Shape get() { return Op::output_shape(Xs::shape()...).value(); }

  /// Through this, Clang's messages show the extents as numbers.
  template <Element T, Index... Extents>
  static Tensor<T, Extents...> tensor_of();

  template <Element T, std::size_t... Axes>
  static auto tensor(std::index_sequence<Axes...>) -> decltype(tensor_of<T, get()[Axes]...>());
};

template <Element T, class Op, StaticTensor... Xs>
using DeducedTensor = decltype(DeducedShape<Op, Xs...>::template tensor<T>(
    std::make_index_sequence<to_size(DeducedShape<Op, Xs...>::get().rank())>{}));

template <class Op, class... Xs>
concept ShapesFit = requires {
  typename std::integral_constant<Index, Op::output_shape(Xs::shape()...).value().rank()>;
};

// The compiler's messages come from functions of their own, which are only named. A failure inside the function that
// decides would spoil its answer, and bring a page of further errors.

template <class Op, StaticTensor... Xs>
void report_input_shapes() {
  [[maybe_unused]] constexpr Result<Shape> shape = Op::output_shape(Xs::shape()...);
}

template <class Op, bool InputType, bool OutputType>
void report_call() {
  static_assert(InputType, "the input's element type is not one that this operator takes");
  static_assert(OutputType, "the output's element type is not the one that this operator gives");
}

template <StaticTensor Given, StaticTensor Expected>
void report_output_shape() {
  static_assert(std::same_as<Given, Expected>, "the output's shape is not the one that this operator gives");
}

/// Whether the types and static shapes of a call are right. If not, the compiler says why, once.
template <class Op, TensorLike X, TensorLike... More>
consteval bool inputs_fit() {
  if constexpr (!(Op::template accepts<ValueOf<X>> && (std::same_as<ValueOf<X>, ValueOf<More>> && ...))) {
    return (void)&report_call<Op, false, true>, false;
  } else if constexpr (StaticTensor<X> && (StaticTensor<More> && ...) && !ShapesFit<Op, X, More...>) {
    return (void)&report_input_shapes<Op, X, More...>, false;
  } else {
    return true;
  }
}

template <class Op, TensorLike Y, TensorLike X, TensorLike... More>
consteval bool call_fits() {
  if constexpr (!inputs_fit<Op, X, More...>()) {
    return false;
  } else if constexpr (!std::same_as<ValueOf<Y>, typename Op::template OutputOf<ValueOf<X>>>) {
    return (void)&report_call<Op, true, false>, false;
  } else if constexpr (StaticTensor<Y> && StaticTensor<X> && (StaticTensor<More> && ...)) {
    if constexpr (Y::shape() != DeducedShape<Op, X, More...>::get())
      return (void)&report_output_shape<Y, DeducedTensor<ValueOf<Y>, Op, X, More...>>, false;
  }
  return true;
}

/// A new tensor for `Op`'s output, its shape static if the inputs' are.
template <class Op, TensorLike X, TensorLike... More>
auto make_output(const Op& op, const X& x, const More&... more) {
  using Out = typename Op::template OutputOf<ValueOf<X>>;
  const Quantization quantization = op.template output_quantization<ValueOf<X>>(x.quantization());
  if constexpr (StaticTensor<X> && (StaticTensor<More> && ...)) {
    return DeducedTensor<Out, Op, X, More...>{quantization};
  } else {
    return Tensor<Out, any_shape>{Op::output_shape(x.shape(), more.shape()...).value(), quantization};
  }
}

/// The checks of a call that had to wait until run time.
template <class Op, TensorLike Y, TensorLike X, TensorLike... More>
Result<> check_call(const Op& op, const Y& y, const X& x, const More&... more) {
  if constexpr (!(StaticTensor<Y> && StaticTensor<X> && (StaticTensor<More> && ...))) {
    const Result<Shape> shape = Op::output_shape(x.shape(), more.shape()...);
    if (!shape) return shape.error();
    if (*shape != y.shape()) return wrong_shape("the output's shape is not the one that this operator gives");
  }
  if constexpr (Quantized<ValueOf<X>>) {
    if (!is_valid_for<ValueOf<X>>(x.quantization()) || !(is_valid_for<ValueOf<X>>(more.quantization()) && ...)) {
      return Error{ErrorKind::invalid, "an input needs one positive, finite scale and a zero point among its levels"};
    }
  }
  if constexpr (Quantized<ValueOf<Y>>) {
    if (!is_valid_for<ValueOf<Y>>(y.quantization()) ||
        y.quantization() != op.template output_quantization<ValueOf<X>>(x.quantization())) {
      return Error{ErrorKind::invalid, "the output is not quantised as the operator was told, or that is not valid"};
    }
  }
  return {};
}

/// For layers that prepare their arithmetic for one quantisation of the input.
template <Element T>
constexpr Result<> check_input(const InputView<T>& x, const Quantization& expected) {
  if (Quantized<T> && x.quantization() != expected) {
    return Error{ErrorKind::invalid, "the input is not quantised as the operator was told"};
  }
  return {};
}

}  // namespace detail

/// The base of every layer. `Derived` supplies `apply(x, y, scratch, further inputs...)`, and hides those of the
/// members below that do not describe it. A layer of floats may add `apply_static(x, y)`, which needs no scratch and
/// then takes the calls whose shapes are static.
template <class Derived>
class Layer {
 public:
  /// The tensors that a call takes, or 0 for any number.
  static constexpr std::size_t input_count = 1;

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  using OutputOf = In;

  static constexpr Result<Shape> output_shape(const Shape& input) { return input; }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return input;
  }

  /// What a call needs to use `threads` threads. With the bytes for fewer, it uses fewer.
  template <Element In>
  static constexpr Index scratch_bytes(const Shape& /*input*/, Index /*threads*/) {
    return 0;
  }

  /// Writes `y`, which must not overlap an input, and allocates nothing.
  template <TensorLike Y, TensorLike X, TensorLike... More>
  Result<> into(Y&& y, Scratch scratch, const X& x, const More&... more) const {
    if constexpr (!detail::call_fits<Derived, std::remove_cvref_t<Y>, X, More...>()) {
      return {};
    } else if constexpr (requires { self().apply_static(x, y); }) {
      return self().apply_static(x, y);
    } else {
      if (const Result<> checked = detail::check_call(self(), y, x, more...); !checked) return checked;
      if (const Index needed = least_scratch(x, more...); static_cast<Index>(scratch.size()) < needed) {
        return Error{ErrorKind::limit, "the scratch memory is too small", needed};
      }
      return self().apply(detail::input_view(x), detail::output_view(y), scratch, detail::input_view(more)...);
    }
  }

  /// Writes `y`, with scratch memory from the heap if the operator needs any.
  template <TensorLike Y, TensorLike X, TensorLike... More>
  Result<> into(Y&& y, const X& x, const More&... more) const {
    if constexpr (!detail::call_fits<Derived, std::remove_cvref_t<Y>, X, More...>()) {
      return {};
    } else if constexpr (needs_no_scratch<X, More...>() || requires { self().apply_static(x, y); }) {
      return into(y, Scratch{}, x, more...);
    } else {
      if (const Result<> checked = detail::check_call(self(), y, x, more...); !checked) return checked;
      auto scratch = HeapStorage::uninitialized(
          Derived::template scratch_bytes<ValueOf<X>>(x.shape(), self().threads(), more.shape()...));
      return into(y, Scratch{scratch.data(), detail::to_size(scratch.size())}, x, more...);
    }
  }

  template <TensorLike X, TensorLike Y>
  Result<> operator()(const X& x, Y&& y, Scratch scratch) const {
    return into(y, scratch, x);
  }

  /// With the inputs alone, it returns a new tensor, and throws an error that only shows at run time as
  /// `BadResult<Error>`. With one more tensor, it writes that, and returns a `Result`.
  template <TensorLike... Tensors>
  auto operator()(Tensors&&... tensors) const {
    if constexpr (Derived::input_count == 0 || sizeof...(Tensors) == Derived::input_count) {
      return made_from(tensors...);
    } else {
      static_assert(sizeof...(Tensors) == Derived::input_count + 1,
                    "a call takes the inputs, and then perhaps the output");
      return into_last(std::tie(tensors...), std::make_index_sequence<sizeof...(Tensors) - 1>{});
    }
  }

 private:
  constexpr const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <TensorLike X, TensorLike... More>
  auto made_from(const X& x, const More&... more) const {
    if constexpr (detail::inputs_fit<Derived, X, More...>()) {
      auto y = detail::make_output(self(), x, more...);
      into(y, x, more...).value();
      return y;
    } else {
      return x;
    }
  }

  template <TensorLike... Tensors, std::size_t... Inputs>
  Result<> into_last(const std::tuple<Tensors&...>& tensors, std::index_sequence<Inputs...> /*inputs*/) const {
    return into(std::get<sizeof...(Inputs)>(tensors), std::get<Inputs>(tensors)...);
  }

  template <TensorLike X, TensorLike... More>
  static constexpr Index least_scratch([[maybe_unused]] const X& x, [[maybe_unused]] const More&... more) {
    if constexpr (StaticTensor<X> && (StaticTensor<More> && ...)) {
      constexpr Index bytes = Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1, More::shape()...);
      return bytes;
    } else {
      return Derived::template scratch_bytes<ValueOf<X>>(x.shape(), 1, more.shape()...);
    }
  }

  template <TensorLike X, TensorLike... More>
  static consteval bool needs_no_scratch() {
    if constexpr (StaticTensor<X> && (StaticTensor<More> && ...))
      return Derived::template scratch_bytes<ValueOf<X>>(X::shape(), 1, More::shape()...) == 0;
    return false;
  }
};

template <class L>
concept LayerLike = requires(const L& layer, const Shape& shape) {
  { L::output_shape(shape) } -> std::same_as<Result<Shape>>;
  { layer.threads() } -> std::convertible_to<Index>;
};

namespace detail {

/// A layer that computes on a backend.
template <class Derived, Backend B>
class BackendLayer : public Layer<Derived> {
 public:
  constexpr explicit BackendLayer(const HeldBackend<B>& backend) : backend_(backend) {}
  constexpr Index threads() const { return (*backend_).threads(); }

 protected:
  constexpr decltype(auto) backend() const { return *backend_; }

 private:
  [[no_unique_address]] HeldBackend<B> backend_;
};

}  // namespace detail
}  // namespace lapwing

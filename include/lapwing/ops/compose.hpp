#pragma once
// Layers made of layers. Each keeps its intermediate tensors in its scratch memory, so a whole network runs in one
// arena, whose size is a constant.

#include <concepts>
#include <cstddef>
#include <utility>

#include "lapwing/ops/concatenate.hpp"
#include "lapwing/ops/layer.hpp"

namespace lapwing {
namespace detail {

template <Element T>
constexpr Index tensor_bytes(const Shape& shape) {
  return round_up(shape.count() * bytes_of<T>, buffer_alignment);
}

/// Takes room for `layer`'s output from the front or the back of `scratch`.
template <LayerLike L, Element In>
auto take_output(const L& layer, const InputView<In>& x, Scratch& scratch, bool from_front = true) {
  using Out = typename L::template OutputOf<In>;
  const Shape shape = *L::output_shape(x.shape());
  const std::size_t bytes = to_size(tensor_bytes<Out>(shape));
  const std::size_t rest = (scratch.size() - bytes) / 16 * 16;
  Out* data = as<Out>(scratch.data() + (from_front ? 0 : rest));
  scratch = from_front ? scratch.subspan(bytes) : scratch.first(rest);
  return OutputView<Out>{data, shape, layer.template output_quantization<In>(x.quantization())};
}

template <class J>
concept Joiner = requires(const Shape& shape) {
  { J::output_shape(shape, shape) } -> std::same_as<Result<Shape>>;
};

}  // namespace detail

/// `Sequential net{conv, pool, dense}`. Intermediate tensors alternate between the two ends of the scratch memory, so
/// it needs room for the largest neighbouring pair, and for that layer's own scratch between them.
template <LayerLike... Layers>
class Sequential;

template <LayerLike... Layers>
Sequential(Layers...) -> Sequential<Layers...>;

template <LayerLike First, LayerLike... Rest>
class Sequential<First, Rest...> : public Layer<Sequential<First, Rest...>> {
  using Tail = Sequential<Rest...>;
  template <Element In>
  using Middle = typename First::template OutputOf<In>;

 public:
  constexpr explicit Sequential(First first, Rest... rest) : first_(std::move(first)), tail_(std::move(rest)...) {}

  template <Element In>
  static constexpr bool accepts = First::template accepts<In>&& Tail::template accepts<Middle<In>>;
  template <Element In>
  using OutputOf = typename Tail::template OutputOf<Middle<In>>;

  constexpr Index threads() const { return detail::larger<Index>(first_.threads(), tail_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> middle = First::output_shape(input);
    return middle ? Tail::output_shape(*middle) : middle;
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return tail_.template output_quantization<Middle<In>>(first_.template output_quantization<In>(input));
  }

  /// `held` is the size of the input, if that lies in the scratch memory.
  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads, Index held = 0) {
    const Shape middle = *First::output_shape(input);
    const Index bytes = detail::tensor_bytes<Middle<In>>(middle);
    return detail::larger(held + bytes + First::template scratch_bytes<In>(input, threads),
                          Tail::template scratch_bytes<Middle<In>>(middle, threads, bytes));
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    return chain(x, y, scratch, scratch, true);
  }

 private:
  template <LayerLike...>
  friend class Sequential;

  /// `unused` is `whole` less the input.
  template <Element In>
  Result<> chain(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch whole,
                 Scratch unused, bool to_front) const {
    const auto middle = detail::take_output(first_, x, unused, to_front);
    if (const Result<> done = first_.apply(x, middle, unused); !done) return done;
    Scratch next = whole;
    detail::take_output(first_, x, next, to_front);
    return tail_.chain(detail::input_view(middle), y, whole, next, !to_front);
  }

  First first_;
  Tail tail_;
};

template <LayerLike Last>
class Sequential<Last> : public Layer<Sequential<Last>> {
 public:
  constexpr explicit Sequential(Last last) : last_(std::move(last)) {}

  template <Element In>
  static constexpr bool accepts = Last::template accepts<In>;
  template <Element In>
  using OutputOf = typename Last::template OutputOf<In>;

  constexpr Index threads() const { return last_.threads(); }
  static constexpr Result<Shape> output_shape(const Shape& input) { return Last::output_shape(input); }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return last_.template output_quantization<In>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads, Index held = 0) {
    return held + Last::template scratch_bytes<In>(input, threads);
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    return last_.apply(x, y, scratch);
  }

 private:
  template <LayerLike...>
  friend class Sequential;

  template <Element In>
  Result<> chain(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch /*whole*/,
                 Scratch unused, bool /*to_front*/) const {
    return apply(x, y, unused);
  }

  Last last_;
};

/// A branch that passes its input on.
class Identity : public Layer<Identity> {
 public:
  template <Element In>
  static constexpr bool accepts = true;

  static constexpr Index threads() { return 1; }

  template <Element T>
  Result<> apply(const detail::InputView<T>& x, const detail::OutputView<T>& y, Scratch /*scratch*/) const {
    detail::copy_pixels(detail::as_bytes(detail::pixels_of(x)), detail::as_bytes(detail::pixels_of(y)),
                        {0, x.shape().pixels()}, x.shape().channels() * detail::bytes_of<T>);
    return {};
  }
};

/// `Residual block{body, add}` is `add(body(x), x)`, and `Residual block{body, shortcut, add}` is
/// `add(body(x), shortcut(x))`. The body writes into the output, where the sum replaces it.
template <LayerLike Body, LayerLike Shortcut, detail::Joiner Join>
class Residual : public Layer<Residual<Body, Shortcut, Join>> {
  static constexpr bool direct = std::same_as<Shortcut, Identity>;

 public:
  constexpr Residual(Body body, Join join) : Residual(std::move(body), Shortcut{}, std::move(join)) {}
  constexpr Residual(Body body, Shortcut shortcut, Join join)
      : body_(std::move(body)), shortcut_(std::move(shortcut)), join_(std::move(join)) {}

  template <Element In>
  using OutputOf = typename Body::template OutputOf<In>;
  template <Element In>
  static constexpr bool accepts = Body::template accepts<In>&& Shortcut::template accepts<In>&&
      std::same_as<OutputOf<In>, typename Shortcut::template OutputOf<In>>;

  constexpr Index threads() const { return detail::larger<Index>(body_.threads(), shortcut_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> body = Body::output_shape(input);
    const Result<Shape> shortcut = Shortcut::output_shape(input);
    if (!body || !shortcut) return body ? shortcut : body;
    const Result<Shape> joined = Join::output_shape(*body, *shortcut);
    if (joined && *joined != *body) return detail::wrong_shape("the shortcut must broadcast to the body's output");
    return joined;
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return join_.template output_quantization<OutputOf<In>>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    const Index shortcut = detail::tensor_bytes<OutputOf<In>>(*Shortcut::output_shape(input)) +
                           Shortcut::template scratch_bytes<In>(input, threads);
    return detail::larger(Body::template scratch_bytes<In>(input, threads), direct ? 0 : shortcut);
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    const detail::OutputView<OutputOf<In>> body{
        y.data(), y.shape(), body_.template output_quantization<In>(x.quantization()), y.pixel_stride()};
    if (const Result<> done = body_.apply(x, body, scratch); !done) return done;
    if constexpr (direct) {
      return join_(body, x, y);
    } else {
      const auto shortcut = detail::take_output(shortcut_, x, scratch);
      if (const Result<> done = shortcut_.apply(x, shortcut, scratch); !done) return done;
      return join_(body, shortcut, y);
    }
  }

 private:
  Body body_;
  Shortcut shortcut_;
  Join join_;
};

template <LayerLike Body, detail::Joiner Join>
Residual(Body, Join) -> Residual<Body, Identity, Join>;

/// `Branches block{a, b, ...}` gives each layer the input, and has them write their channels side by side. Their
/// outputs must be quantised alike.
template <LayerLike... Layers>
class Branches;

template <LayerLike... Layers>
requires(sizeof...(Layers) >= 2) Branches(Layers...)
->Branches<Layers...>;

template <LayerLike First, LayerLike... Rest>
class Branches<First, Rest...> : public Layer<Branches<First, Rest...>> {
  using Tail = std::conditional_t<sizeof...(Rest) == 1, Sequential<Rest...>, Branches<Rest...>>;

 public:
  constexpr explicit Branches(First first, Rest... rest) : first_(std::move(first)), tail_(std::move(rest)...) {}

  template <Element In>
  using OutputOf = typename First::template OutputOf<In>;
  template <Element In>
  static constexpr bool accepts = First::template accepts<In>&& Tail::template accepts<In>&&
      std::same_as<OutputOf<In>, typename Tail::template OutputOf<In>>;

  constexpr Index threads() const { return detail::larger<Index>(first_.threads(), tail_.threads()); }

  static constexpr Result<Shape> output_shape(const Shape& input) {
    const Result<Shape> first = First::output_shape(input);
    const Result<Shape> rest = Tail::output_shape(input);
    if (!first || !rest) return first ? rest : first;
    return Concatenate<-1>::output_shape(*first, *rest);
  }

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& input) const {
    return first_.template output_quantization<In>(input);
  }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return detail::larger(First::template scratch_bytes<In>(input, threads),
                          Tail::template scratch_bytes<In>(input, threads));
  }

  template <Element In>
  Result<> apply(const detail::InputView<In>& x, const detail::OutputView<OutputOf<In>>& y, Scratch scratch) const {
    if (Quantized<OutputOf<In>> && tail_.template output_quantization<In>(x.quantization()) != y.quantization()) {
      return Error{ErrorKind::invalid, "the branches' outputs must be quantised alike"};
    }
    const Index split = First::output_shape(x.shape())->channels();
    if (const Result<> done = first_.apply(x, y.channels({0, split}), scratch); !done) return done;
    return tail_.apply(x, y.channels({split, y.shape().channels()}), scratch);
  }

 private:
  First first_;
  Tail tail_;
};

/// The working memory of layer `L` on inputs of type `X`, with which it can use `Threads` threads.
template <LayerLike L, StaticTensor X, Index Threads = 1>
inline constexpr Index arena_bytes = L::template scratch_bytes<ValueOf<X>>(X::shape(), Threads);

/// That memory as an object: `static Arena<decltype(net), decltype(x)> arena;`, then `net(x, y, arena)`.
template <LayerLike L, StaticTensor X, Index Threads = 1>
class Arena {
 public:
  static constexpr Index size() { return arena_bytes<L, X, Threads>; }
  constexpr operator Scratch() { return {storage_.data(), detail::to_size(size())}; }  // NOLINT(*-explicit-*)

 private:
  alignas(buffer_alignment) InlineStorage<arena_bytes<L, X, Threads>> storage_;
};

}  // namespace lapwing

#pragma once
// The options of operators that slide a window, and the geometry that follows from them.

#include <concepts>

#include "lapwing/core/result.hpp"
#include "lapwing/core/shape.hpp"
#include "lapwing/kernels/filter.hpp"
#include "lapwing/ops/layer.hpp"

namespace lapwing {

/// Zeros around a window's input. A transposed convolution crops its output by as much instead.
struct Padding {
  Index top = 0;
  Index left = 0;
  Index bottom = 0;
  Index right = 0;
  /// Ignores the four above, and pads so that the stride alone relates input and output, any odd pixel at the end.
  bool same = false;

  friend constexpr bool operator==(const Padding&, const Padding&) = default;
};

struct WindowOptions {
  Extent2d stride = {};
  Extent2d dilation = {};
  Padding padding = {};
  Index groups = 1;
  Extent2d adjustment = {0, 0};  ///< Rows and columns added at the end of a transposed convolution's output.
  Extent2d tuned_for = {0, 0};   ///< The input size to choose kernels for; zero if it is not known.
  bool inline_weights = false;
};

/// Window options as a type, so that output shapes are known at compile time. Join them with `|`.
template <WindowOptions Value>
struct WithOptions {};

// clang-format off
template <Index Height, Index Width = Height> inline constexpr WithOptions<WindowOptions{.stride = {Height, Width}}> stride{};
template <Index Height, Index Width = Height> inline constexpr WithOptions<WindowOptions{.dilation = {Height, Width}}> dilation{};
template <Index Top, Index Left = Top, Index Bottom = Top, Index Right = Left>
inline constexpr WithOptions<WindowOptions{.padding = {Top, Left, Bottom, Right}}> padding{};
inline constexpr WithOptions<WindowOptions{.padding = {.same = true}}> same_padding{};
template <Index Count> inline constexpr WithOptions<WindowOptions{.groups = Count}> groups{};
template <Index Height, Index Width = Height>
inline constexpr WithOptions<WindowOptions{.adjustment = {Height, Width}}> adjustment{};
/// Picks the kernels that are quickest for inputs of this size. Other sizes still work.
template <Index Height, Index Width = Height>
inline constexpr WithOptions<WindowOptions{.tuned_for = {Height, Width}}> tuned_for{};
/// Keeps the packed weights inside the layer, not on the heap.
inline constexpr WithOptions<WindowOptions{.inline_weights = true}> inline_weights{};
// clang-format on

/// A height and width as a type: the window of a pooling, or the output of a resize.
template <Extent2d Value>
struct WithSize {};

template <Index Height, Index Width = Height>
inline constexpr WithSize<Extent2d{Height, Width}> size2d{};

namespace detail {

constexpr WindowOptions merged(WindowOptions options, const WindowOptions& later) {
  const auto take = [&](auto WindowOptions::*field) {
    if (later.*field != WindowOptions{}.*field) options.*field = later.*field;
  };
  take(&WindowOptions::stride);
  take(&WindowOptions::dilation);
  take(&WindowOptions::padding);
  take(&WindowOptions::groups);
  take(&WindowOptions::adjustment);
  take(&WindowOptions::tuned_for);
  take(&WindowOptions::inline_weights);
  return options;
}

/// A window's placement on each image of a batch. Ranges of rows run on from one image into the next.
struct BatchPlacement : Placement {
  Index images = 1;

  constexpr Index output_rows() const { return images * output.height; }
  constexpr Shape output_shape(Index channels) const { return {images, output.height, output.width, channels}; }

  /// The output's rows that some of its pixels make up, and the pixels of some rows of the input.
  constexpr Range rows_among(Range pixels) const { return {pixels.begin / output.width, pixels.end / output.width}; }
  constexpr Range pixels_under(Range rows) const { return {rows.begin * input.width, rows.end * input.width}; }

  /// Calls `visit(image, rows)` for each image that the output rows touch.
  template <std::invocable<Index, Range> Visit>
  constexpr void for_each_image(Range rows, const Visit& visit) const {
    for (Index image = images == 1 ? 0 : rows.begin / output.height; image * output.height < rows.end; ++image) {
      const Index top = image * output.height;
      visit(image, intersection({rows.begin - top, rows.end - top}, {0, output.height}));
    }
  }

  /// The input rows that some output rows read, given that for one image.
  template <std::invocable<Range> Reads>
  constexpr Range input_rows(Range rows, const Reads& reads) const {
    Range all = {};
    for_each_image(rows, [&](Index image, Range own) {
      const Range read = reads(own);
      all = hull(all, {read.begin + image * input.height, read.end + image * input.height});
    });
    return all;
  }
};

inline namespace LAPWING_ISA {

constexpr Result<> check_window(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (input.rank() != 4) return wrong_shape("the input must have 4 axes: batch, height, width, channels");
  const auto positive = [](Extent2d pair) { return pair.height > 0 && pair.width > 0; };
  if (!positive({input[1], input[2]}) || input[3] < 1) return wrong_shape("the input image is empty");
  if (!positive(window.taps) || !positive(window.stride) || !positive(window.dilation)) {
    return wrong_shape("window size, stride and dilation must be positive");
  }
  if (padding.top < 0 || padding.left < 0 || padding.bottom < 0 || padding.right < 0) {
    return wrong_shape("padding must not be negative");
  }
  return {};
}

/// Far above any real model, and low enough that sizes worked out from a window cannot overflow.
inline constexpr Index most_window_pixels = 1 << 15;

constexpr Result<> check_window_size(const SlidingWindow& window, const Padding& padding) {
  const auto is_within = [](Extent2d pair) { return larger(pair.height, pair.width) <= most_window_pixels; };
  if (is_within(window.taps) && is_within(window.stride) && is_within(window.dilation) && is_within(window.span()) &&
      is_within({padding.top, padding.left}) && is_within({padding.bottom, padding.right}))
    return {};
  return Error{ErrorKind::limit, "a window, stride or padding exceeds the limit of 32768 pixels"};
}

/// Explicit amounts for a window on an image.
constexpr Padding resolved(const Padding& padding, const SlidingWindow& window, Extent2d image) {
  if (!padding.same) return padding;
  const auto total = [](Index size, Index step, Index span) {
    return larger<Index>(0, (ceil_div(size, step) - 1) * step + span - size);
  };
  const Index rows = total(image.height, window.stride.height, window.span().height);
  const Index columns = total(image.width, window.stride.width, window.span().width);
  return {rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
}

constexpr Result<BatchPlacement> place_window(const Shape& input, const SlidingWindow& window, const Padding& padding) {
  if (const Result<> checked = check_window(input, window, padding); !checked) return checked.error();
  const Extent2d image{input[1], input[2]};
  const Padding pads = resolved(padding, window, image);
  const Extent2d room{image.height + pads.top + pads.bottom - window.span().height,
                      image.width + pads.left + pads.right - window.span().width};
  if (room.height < 0 || room.width < 0) return wrong_shape("the window is larger than the padded input");
  return BatchPlacement{
      {image, {room.height / window.stride.height + 1, room.width / window.stride.width + 1}, pads.top, pads.left},
      input[0]};
}

/// For a plan whose `run` takes rows of images.
template <class Plan, Backend B, Numeric T>
void run_on_images(const Plan& plan, const B& backend, const Pixels<const T>& x, const Pixels<T>& y,
                   const Range& rows) {
  plan.run(backend, x.rows_of(plan.placement.input.width), y.rows_of(plan.placement.output.width), rows);
}

}  // namespace LAPWING_ISA

}  // namespace detail

template <WindowOptions A, WindowOptions B>
constexpr WithOptions<detail::merged(A, B)> operator|(WithOptions<A> /*a*/, WithOptions<B> /*b*/) {
  return {};
}

}  // namespace lapwing

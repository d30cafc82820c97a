#pragma once
// The vocabulary of the two kernels that have weights.
//
// A *filter* slides a window of *taps* over an image. At each place it gives one value per *column*. In a dense
// filter a column sums over all taps and channels, so convolutions, matrix products and the phases of a transposed
// convolution are all one kernel. In a depthwise filter column c sums over the taps of channel c alone.
//
// Packed, a filter is a header, then tables of one 32-bit word per column, then the weights. It holds no pointer.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "lapwing/core/image.hpp"
#include "lapwing/core/quantization.hpp"
#include "lapwing/core/rounding.hpp"
#include "lapwing/core/storage.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail {

struct SlidingWindow {
  Extent2d taps = {};
  Extent2d stride = {};
  Extent2d dilation = {};

  /// The input pixels from the first tap to the last.
  constexpr Extent2d span() const {
    return {(taps.height - 1) * dilation.height + 1, (taps.width - 1) * dilation.width + 1};
  }
  friend constexpr bool operator==(const SlidingWindow&, const SlidingWindow&) = default;
};

/// Where a window slides. Output pixel (0, 0) has its first tap `top` rows above and `left` columns left of the input.
struct Placement {
  Extent2d input = {};
  Extent2d output = {};
  Index top = 0;
  Index left = 0;
};

/// The taps along one axis that fall inside the input, for a window that starts at `start`.
constexpr Range taps_inside(Index start, Index taps, Index dilation, Index input) {
  if (dilation == 1) return intersection({0, taps}, {-start, input - start});
  return intersection({0, taps}, {ceil_div(-start, dilation), ceil_div(input - start, dilation)});
}

/// The input rows under some output rows.
constexpr Range rows_under(const SlidingWindow& window, const Placement& placement, Range rows) {
  const Index begin = rows.begin * window.stride.height - placement.top;
  const Index end = begin + (rows.size() - 1) * window.stride.height + window.span().height;
  return intersection({smaller(begin, placement.input.height), end}, {0, placement.input.height});
}

struct FilterShape {
  SlidingWindow window = {};
  Index channels = 1;  ///< That one column reads at each tap: 1 if depthwise.
  Index columns = 1;
  bool depthwise = false;
  bool quantized = false;
  bool has_slopes = false;  ///< Float only: negative results are scaled per column (PReLU).

  constexpr Index depth() const { return window.taps.area() * channels; }
};

enum class FilterMethod : std::uint8_t {
  plain,      ///< Weights as [column][tap][channel], or [tap][column] if depthwise.
  patches,    ///< Cortex-M: each window's input gathered into one run. See cortex_m/layout.hpp.
  taps,       ///< Cortex-M depthwise.
  tiles,      ///< Lanes across columns, several pixels at a time.
  stream,     ///< Lanes across columns, one pixel at a time, weights kept as small as they came.
  dots,       ///< Lanes along the depth, for too few columns to fill a vector.
  winograd,   ///< 3x3 or 2x2 at stride 1, as `tiles` over transformed patches.
  depthwise,  ///< Float depthwise: lanes across channels, sliding along a row.
  channels,   ///< Quantised depthwise, laid out as `tiles`. A word is a float, or one tap of four rows.
};

/// How a filter is packed and run. It does not depend on the image, so packed weights outlive a change of shape.
struct FilterLayout {
  FilterShape shape = {};
  FilterMethod method = FilterMethod::plain;
  Target target = {};
  Index panel = 1;           ///< Columns whose weights are interleaved. The last panel may have fewer.
  Index padded_columns = 1;  ///< The length of each table.
  Index segments = 1;        ///< Runs of adjacent input elements in one row of taps.
  Index segment_length = 1;
  Index group = 1;          ///< Input elements in one 32-bit word.
  Index segment_words = 1;  ///< As packed, with padding.
  Index weight_bytes = 1;
  Index patch = 1;  ///< Output rows, and columns, that Winograd computes together.
  Index batch = 1;  ///< Patches that it transforms and multiplies together.

  static constexpr Index header_bytes = 32;

  constexpr bool is_for_cortex_m() const { return method == FilterMethod::patches || method == FilterMethod::taps; }
  /// Bias, then either the slopes or the two words of the scale.
  constexpr Index tables() const { return shape.quantized ? 3 : shape.has_slopes ? 2 : 1; }
  constexpr Index alignment() const { return target.family == KernelFamily::simd ? buffer_alignment : 4; }
  constexpr Index table_offset(Index table) const {
    return round_up(header_bytes, alignment()) + table * padded_columns * 4;
  }
  constexpr Index weights_offset() const { return round_up(table_offset(tables()), alignment()); }
  /// Rows of taps, as packed: a depthwise word holds one tap of several.
  constexpr Index tap_rows() const { return ceil_div(shape.window.taps.height, shape.depthwise ? group : 1); }
  constexpr Index column_bytes() const {
    const bool is_one_run = method == FilterMethod::winograd || is_for_cortex_m();
    const Index runs = is_one_run ? 1 : tap_rows() * segments;
    return runs * segment_words * group * weight_bytes;
  }
  constexpr Index weight_columns() const { return method == FilterMethod::dots ? shape.columns : padded_columns; }
  /// Along each side of Winograd's transformed patch: 4 or 6.
  constexpr Index points() const { return patch + shape.window.taps.width - 1; }
  /// Winograd has one matrix per point of its transformed patch.
  constexpr Index matrices() const { return method == FilterMethod::winograd ? points() * points() : 1; }
  /// What a call usually reads.
  [[gnu::always_inline]] constexpr Index multiplied_bytes() const {
    return round_up(weights_offset() + matrices() * weight_columns() * column_bytes(), alignment());
  }
  /// After those, float Winograd keeps the weights as `tiles` has them, for outputs that its transforms cannot give.
  [[gnu::always_inline]] constexpr bool keeps_plain_weights() const {
    return method == FilterMethod::winograd && !shape.quantized;
  }
  [[gnu::always_inline]] constexpr Index packed_bytes() const {
    return multiplied_bytes() + (keeps_plain_weights() ? round_up(4 * padded_columns * shape.depth(), alignment()) : 0);
  }
  /// The same where the type is known, in less of a board's flash.
  template <Numeric T>
  constexpr Index packed_bytes_of() const {
    return Quantized<T> ? multiplied_bytes() : packed_bytes();
  }
};

/// The input rows that a filter reads for some output rows. Winograd reads for whole patches.
constexpr Range rows_read(const FilterLayout& layout, const Placement& placement, Range rows) {
  return rows_under(layout.shape.window, placement,
                    {rows.begin / layout.patch * layout.patch, round_up(rows.end, layout.patch)});
}

/// The start of a packed filter.
struct FilterHeader {
  std::int32_t input_zero_point = 0;
  /// Of the weights as packed; 0 where packing has subtracted it.
  std::int32_t weight_zero_point = 0;
  OutputLevels output = {};
  Clamp clamp = {};
  Scaling scaling = Scaling::fixed_point;
  /// Every scale is below one half, which allows shorter code.
  bool shifts_right = false;
  /// The two words of each scale are a `SplitScale`, not a `FixedMultiplier`.
  bool splits_scales = false;
  /// Of a float transposed convolution: a weight is an infinity or NaN.
  bool has_non_finite_weights = false;
};
static_assert(sizeof(FilterHeader) == FilterLayout::header_bytes);

/// A `Scaling::float64` scale, from its two table words.
constexpr double double_from_words(std::int32_t low, std::int32_t high) {
  return std::bit_cast<double>(std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low));
}

/// Reads a packed filter.
struct PackedFilter {
  const FilterLayout* layout = nullptr;
  const std::byte* bytes = nullptr;

  const FilterHeader& header() const { return *as<FilterHeader>(bytes); }
  template <std::semiregular Word>
  const Word* table(Index index) const {
    return as<Word>(bytes + layout->table_offset(index));
  }
  const std::byte* weights() const { return bytes + layout->weights_offset(); }
  /// Of a dense float filter: the weights, untransformed.
  [[gnu::always_inline]] const float* plain_weights() const {
    return as<float>(layout->keeps_plain_weights() ? bytes + layout->multiplied_bytes() : weights());
  }
};

/// Computes some rows and columns of a dense filter's output. Taps outside the input read a real zero.
/// With `Scaling::none` the output's elements are int32, here and in the depthwise job, and its strides count bytes.
template <Numeric T>
struct Convolve {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
  Range columns;  ///< Begins on a panel.
  std::byte* scratch = nullptr;
  /// Float only: added to the first `residual_columns` columns, before the activation.
  ImageRows<const T> residual = {};
  Index residual_columns = 0;
};

/// Computes some rows of a depthwise filter's output.
template <Numeric T>
struct ConvolveDepthwise {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<T> output;
  Range rows;
  std::byte* scratch = nullptr;
};

}  // namespace lapwing::detail

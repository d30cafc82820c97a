#pragma once
// The vocabulary of the two kernels that have weights.
//
// A *filter* slides a window of *taps* over an image. At each place it gives one value per *column*. In a dense
// filter a column sums over all taps and channels, so convolutions, matrix products and the phases of a transposed
// convolution are all one matrix product (GEMM): its M rows are the output pixels, its N columns the filter's, and its
// depth K the window. In a depthwise filter column c sums over the taps of channel c alone.
//
// Packed, a filter is a header, then tables of one 32-bit word per column, then the weights. It holds no pointer.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "lapwing/core/image.hpp"
#include "lapwing/core/isa.hpp"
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

/// What a product multiplies, and adds up in. `int8` stands for bytes of either sign, which differ by one flipped bit.
struct ProductTypes {
  ElementType input = ElementType::float32;
  ElementType weights = ElementType::float32;
  ElementType sums = ElementType::float32;
  std::uint8_t block = 0;  ///< Weights along the depth that share a scale; 0 if a whole column does.

  friend constexpr bool operator==(const ProductTypes&, const ProductTypes&) = default;
};

inline constexpr ProductTypes float_product{};
inline constexpr ProductTypes byte_product{ElementType::int8, ElementType::int8, ElementType::int32};
inline constexpr ProductTypes int16_product{ElementType::int16, ElementType::int8, ElementType::int64};

template <Multiplicand T>
inline constexpr ProductTypes product_types = Quantized<T>      ? byte_product
                                              : AnyQuantized<T> ? int16_product
                                                                : float_product;

/// What a product of `In` can store: elements of that type again, or for bytes their sums as they are.
template <class Out, class In>
concept ProductOutput = std::same_as<Out, In> ||(Quantized<In>&& std::same_as<Out, std::int32_t>);

/// For `FilterShape::output`.
template <Multiplicand In, ProductOutput<In> Out>
inline constexpr ElementType stored_type = std::same_as<Out, In> ? product_types<In>.input : product_types<In>.sums;

/// With more taps, a sum of byte products could pass 2^24, and the depthwise kernel's floats would round.
inline constexpr Index most_depthwise_taps = 256;

struct FilterShape {
  SlidingWindow window = {};
  Index channels = 1;  ///< That one column reads at each tap: 1 if depthwise.
  Index columns = 1;
  ProductTypes types = {};
  bool depthwise = false;
  bool has_slopes = false;           ///< Float only: negative results are scaled per column (PReLU).
  ElementType output = types.input;  ///< That, or `types.sums`.

  constexpr Index depth() const { return window.taps.area() * channels; }
  constexpr bool quantized() const { return types.sums != ElementType::float32; }
};

/// The order in which a kernel reads weights. Kernels of one format share packed bytes.
struct PackFormat {
  std::uint8_t kind = 0;  ///< Of one of the formats in product/formats.hpp.
  /// The last panel is as wide as the others. Tiles of other widths can then read them all.
  bool pads_panels = false;
  Index panel = 1;  ///< Columns whose weights are interleaved.
  Index group = 1;  ///< Input elements in one 32-bit word.
  Index weight_bytes = 1;
  Index patch = 1;  ///< Output rows, and columns, that Winograd computes together.
};

/// The kernels that run a packed filter, by their places in the target's list.
struct KernelChoice {
  static constexpr Index few_rows = 8;

  std::uint8_t main = 0;
  std::uint8_t last = 0;   ///< For the columns that fill no tile of `main`.
  std::uint8_t usual = 0;  ///< What runs the size that the filter was packed for.
  /// For each count of rows that fill no tile of `main`. It sums in the same order, and so gives the same bits.
  std::uint8_t leftover[few_rows] = {};
};

/// A format applied to a filter. It does not depend on the image, so packed weights outlive a change of shape.
struct FilterLayout : PackFormat {
  FilterShape shape = {};
  Target target = {};
  KernelChoice kernels = {};
  bool splits_columns = false;  ///< A job with some of the columns takes only their share of the time.
  Index alignment = 4;
  Index padded_columns = 1;  ///< The length of each table.
  Index weight_columns = 1;  ///< As packed.
  Index segments = 1;        ///< Runs of adjacent input elements in one row of taps.
  Index segment_length = 1;
  Index segment_words = 1;  ///< As packed, with padding.
  Index column_bytes = 1;
  Index batch = 1;  ///< Patches that Winograd transforms and multiplies together.

  static constexpr Index header_bytes = 32;

  /// Bias, then either the slopes or the two words of the scale. A bias of 64 bits takes the room of two.
  constexpr Index tables() const {
    if (shape.quantized()) return shape.types.sums == ElementType::int64 ? 4 : 3;
    return shape.has_slopes ? 2 : 1;
  }
  constexpr Index aligned(Index bytes) const { return (bytes + alignment - 1) & -alignment; }
  constexpr Index table_offset(Index table) const { return aligned(header_bytes) + table * padded_columns * 4; }
  constexpr Index weights_offset() const { return aligned(table_offset(tables())); }
  /// Rows of taps, as packed: a depthwise word holds one tap of several.
  constexpr Index tap_rows() const { return ceil_div(shape.window.taps.height, shape.depthwise ? group : 1); }
  /// Along each side of Winograd's transformed patch: 4 or 6.
  constexpr Index points() const { return patch + shape.window.taps.width - 1; }
  /// Winograd has one matrix per point of its transformed patch.
  constexpr Index matrices() const { return patch > 1 ? points() * points() : 1; }
  /// What a call usually reads.
  [[gnu::always_inline]] constexpr Index multiplied_bytes() const {
    return aligned(weights_offset() + matrices() * weight_columns * column_bytes);
  }
  /// After those, float Winograd keeps the weights in plain panels, for outputs that its transforms cannot give.
  [[gnu::always_inline]] constexpr bool keeps_plain_weights() const { return patch > 1 && !shape.quantized(); }
  [[gnu::always_inline]] constexpr Index packed_bytes() const {
    return multiplied_bytes() + (keeps_plain_weights() ? aligned(4 * padded_columns * shape.depth()) : 0);
  }
  /// The same where the type is known, in less of a board's flash.
  template <Multiplicand T>
  constexpr Index packed_bytes_of() const {
    return AnyQuantized<T> ? multiplied_bytes() : packed_bytes();
  }
};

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
  bool has_non_finite_weights : 1 = false;
  /// Of a dense filter of bytes on AVX2: its weights are not pairs, as its layout says, but `Octets`.
  bool holds_octets : 1 = false;
  std::uint8_t unused : 6 = 0;  ///< Padding would make packed bytes differ from run to run.
};
static_assert(sizeof(FilterHeader) == FilterLayout::header_bytes);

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
template <Multiplicand T, Element Out = T>
struct Convolve {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<Out> output;
  Range rows;
  Range columns;  ///< Begins on a panel.
  std::byte* scratch = nullptr;
  /// Float only: added to the first `residual_columns` columns, before the activation.
  ImageRows<const T> residual = {};
  Index residual_columns = 0;
};

/// Computes some rows of a depthwise filter's output.
template <Multiplicand T, Element Out = T>
struct ConvolveDepthwise {
  PackedFilter filter;
  Placement placement;
  ImageRows<const T> input;
  ImageRows<Out> output;
  Range rows;
  std::byte* scratch = nullptr;
};

inline namespace LAPWING_ISA {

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

/// The input rows that a filter reads for some output rows. Winograd reads for whole patches.
constexpr Range rows_read(const FilterLayout& layout, const Placement& placement, Range rows) {
  return rows_under(layout.shape.window, placement,
                    {rows.begin / layout.patch * layout.patch, round_up(rows.end, layout.patch)});
}

/// A `Scaling::float64` scale, from its two table words.
constexpr double double_from_words(std::int32_t low, std::int32_t high) {
  return std::bit_cast<double>(std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low));
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail

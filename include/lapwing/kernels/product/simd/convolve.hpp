#pragma once
// Convolution, as a way to walk the left side of a product. Bands of input rows are staged in scratch memory with their
// padding, and in the form that the multiply-add takes, so that the product never meets a border. Floats away from the
// border are read where they lie.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "lapwing/kernels/product/simd/octets.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Rows from `row` on.
template <Element T>
auto grid_of(const ImageRows<T>& image, Index row) {
  constexpr auto bytes = static_cast<Index>(sizeof(T));
  using Bytes = std::remove_pointer_t<decltype(bytes_at(image.data))>;
  return image.data == nullptr
             ? Grid<Bytes>{}
             : Grid<Bytes>{bytes_at(image.at(row)), image.pixel_stride * bytes, image.row_stride * bytes};
}

/// The same rows, as bytes of either signedness.
template <Quantized T>
ImageRows<const qu8> untyped(const ImageRows<const T>& image) {
  return {reinterpret_cast<const qu8*>(image.data), image.row_stride, image.pixel_stride, image.first_row};
}

/// The memory of the same rows.
template <Element T>
ImageRows<Byte> memory_of(const ImageRows<T>& image) {
  constexpr auto size = static_cast<Index>(sizeof(T));
  return {bytes_at(image.data), size * image.row_stride, size * image.pixel_stride, image.first_row};
}

/// What the kernels for bytes are compiled for, once. The filter's header tells their epilogue what to store.
using ByteJob = Convolve<qu8, Byte>;

template <Quantized T, ProductOutput<T> Out>
ByteJob untyped(const Convolve<T, Out>& job) {
  return {job.filter, job.placement, untyped(job.input), memory_of(job.output), job.rows, job.columns, job.scratch};
}

// A stager writes elements, or real zeros, in staged form. It may write up to a vector more.

struct FloatStager {
  static constexpr Index element_bytes = 4;

  [[gnu::always_inline]] static void copy(Byte* to, const float* from, Index count) {
    Index done = 0;
    for (; done + 2 * lanes <= count; done += 2 * lanes) {
      store_all(to + 4 * done, load_all(from + done));
      store_all(to + 4 * done + vector_bytes, load_all(from + done + lanes));
    }
    for (; done < count; done += lanes) store_all(to + 4 * done, load_some(from + done, count - done));
  }

  static Ints zeros() { return Ints(0); }
};

/// As distances from the zero point in int16 if `Pairs`, and otherwise as bytes.
template <bool Pairs>
class LevelStager {
 public:
  static constexpr Index element_bytes = Pairs ? 2 : 1;

  LevelStager(std::int32_t zero_point, std::int32_t flip)
      : flip_(repeated(vector_unit.dot == IntegerDot::signed_quads ? flip ^ 128 : flip)),
        zero_(repeated(Pairs ? zero_point + flip : zero_point & 255)) {}

  [[gnu::always_inline]] void copy(Byte* to, const qu8* elements, Index count) const {
    constexpr Index step = vector_bytes / element_bytes;
    const Byte* from = bytes_at(elements);
    if (count < step) {
      Byte few[step] = {};
      copy_few<step>(few, from, count);
      return store_all(to, convert(few));
    }
    for (Index done = 0; done + step < count; done += step) store_all(to + done * element_bytes, convert(from + done));
    store_all(to + (count - step) * element_bytes, convert(from + count - step));
  }

  [[gnu::always_inline]] Ints convert(const Byte* from) const {
    return Pairs ? subtract_pairs(widen_pairs<false>(from) ^ flip_, zero_) : load_all<Ints>(from) ^ flip_;
  }

  Ints zeros() const { return Pairs ? Ints(0) : zero_ ^ flip_; }

 private:
  static Ints repeated(std::int32_t byte) {
    return Ints(static_cast<std::int32_t>(static_cast<std::uint32_t>(byte) * (Pairs ? 0x00010001U : 0x01010101U)));
  }

  Ints flip_;
  Ints zero_;
};

/// For this instruction set's `add_products`.
using ByteStager = LevelStager<multiplies_pairs>;

template <class S>
concept Stager =
    std::same_as<S, FloatStager> || std::same_as<S, LevelStager<true>> || std::same_as<S, LevelStager<false>>;

template <class P, class F>
concept PassesFor = Finish<F> && std::invocable<const P&, const Product&, const F&>;

/// Stages input rows `rows`, which may lie outside the image, `width` pixels wide.
template <Numeric T, Element Out, Stager S>
void stage_rows(const Convolve<T, Out>& job, Range rows, Index width, const S stager) {
  const FilterShape& shape = job.filter.layout->shape;
  const Index channels = shape.depthwise ? shape.columns : shape.channels;
  const Index pixel_bytes = channels * S::element_bytes;
  const Placement& placement = job.placement;
  const Range columns = intersection({-placement.left, width - placement.left}, {0, placement.input.width});
  const bool dense = job.input.pixel_stride == channels;
  Byte* to = as<Byte>(job.scratch);
  const auto pad = [&, zeros = stager.zeros()](Index bytes) {
    for (Index done = 0; done < bytes; done += vector_bytes) store_all(to + done, zeros);
    to += bytes;
  };
  const auto copy = [&](const T* from, Index pixels) {
    stager.copy(to, from, pixels * channels);
    to += pixels * pixel_bytes;
  };
  const bool rows_run_on = dense && columns.size() == width && job.input.row_stride == width * channels;
  for (Index y = rows.begin; y < rows.end; ++y) {
    if (y < 0 || y >= placement.input.height || columns.empty()) {
      pad(width * pixel_bytes);
    } else if (rows_run_on) {
      const Index last = smaller(rows.end, placement.input.height) - 1;
      copy(job.input.at(y, columns.begin), (last - y + 1) * width);
      y = last;
    } else {
      pad((columns.begin + placement.left) * pixel_bytes);
      const Index run = dense ? columns.size() : 1;
      for (Index x = columns.begin; x < columns.end; x += run) copy(job.input.at(y, x), run);
      pad((width - placement.left - columns.end) * pixel_bytes);
    }
  }
  // The last window's last word may reach past its pixel.
  pad(4);
}

/// Multiplies output rows `rows`. `source` is at the first tap of their first pixel.
template <Numeric T, Element Out, Finish F, PassesFor<F> P>
void multiply_rows(const Convolve<T, Out>& job, Range rows, const Grid<const Byte>& source, const F& finish,
                   const P& passes) {
  const FilterLayout& layout = *job.filter.layout;
  const SlidingWindow& window = layout.shape.window;
  const Index row_stride = source.row_stride * window.dilation.height;
  const Index tap_stride = source.pixel_stride * window.dilation.width;
  Product product{
      .layout = &layout,
      .weights = as<Byte>(job.filter.weights()),
      .input = {source.data, source.pixel_stride * window.stride.width, source.row_stride * window.stride.height},
      .output = grid_of(job.output, rows.begin),
      .residual = grid_of(job.residual, rows.begin),
      .width = job.placement.output.width,
      .height = rows.size(),
      .columns = job.columns,
      .run_bytes = 4 * layout.segment_words,
      .segments = window.taps.height * layout.segments,
      .segment_stride = layout.segments > 1 ? tap_stride : row_stride,
      .segments_in_row = layout.segments,
      .row_skip = row_stride - layout.segments * tap_stride,
      .weight_zero_point = job.filter.header().weight_zero_point};
  join_rows(product);
  passes(product, finish);
}

/// Stages the input of one band of output rows after another, and calls `compute` with those rows.
template <Numeric T, Element Out, Stager S, std::invocable<Range> Compute>
[[gnu::always_inline]] inline void for_each_band(const Convolve<T, Out>& job, const Staging& staging, const S& stager,
                                                 const Compute& compute) {
  if (job.rows.empty()) return;
  const SlidingWindow& window = job.filter.layout->shape.window;
  Index height = ceil_div(job.rows.size(), ceil_div(job.rows.size(), staging.output_rows));
  // The rows of a matrix fill whole tiles, of any usual height, if there is room for that.
  if (job.placement.output.width == 1 && round_up(height, 12) <= staging.output_rows) height = round_up(height, 12);
  for (Index y = job.rows.begin; y < job.rows.end; y += height) {
    const Range rows{y, smaller(job.rows.end, y + height)};
    const Index top = y * window.stride.height - job.placement.top;
    stage_rows(job, {top, top + (rows.size() - 1) * window.stride.height + window.span().height}, staging.width,
               stager);
    compute(rows);
  }
}

template <Numeric T, Element Out, Stager S, Finish F, PassesFor<F> P>
void convolve_in_bands(const Convolve<T, Out>& job, const Staging& staging, const S& stager, const F& finish,
                       const P& passes) {
  const Grid<const Byte> staged{as<Byte>(job.scratch), staging.pixel_bytes, staging.width * staging.pixel_bytes};
  for_each_band(job, staging, stager, [&](Range rows) { multiply_rows(job, rows, staged, finish, passes); });
}

/// The outputs along one axis whose windows lie wholly inside the input.
[[gnu::always_inline]] inline Range unpadded(Index input, Index before, Index span, Index stride, Range outputs) {
  return intersection(outputs, {ceil_div(before, stride), floor_div(input + before - span, stride) + 1});
}

/// Some of a job's pixels, as a job.
[[gnu::always_inline]] inline Convolve<float> part_of(Convolve<float> job, Range rows, Range pixels) {
  job.rows = rows;
  job.placement.left -= pixels.begin * job.filter.layout->shape.window.stride.width;
  job.placement.output.width = pixels.size();
  job.output.data += pixels.begin * job.output.pixel_stride;
  job.residual.data += pixels.begin * job.residual.pixel_stride;
  return job;
}

/// The height of a band that is read where it lies, and has to fetch all the weights again. It stays in the second
/// cache only if that leaves it enough pixels to repay them.
inline Index tall_band(const Staging& staging, const SlidingWindow& window, Index width) {
  const Index row_bytes = staging.width * staging.pixel_bytes * window.stride.height;
  const Index near_rows = (256 << 10) / row_bytes;
  return larger(staging.output_rows, near_rows * width >= 96 ? near_rows : (2 << 20) / row_bytes);
}

inline void convolve_floats(const Convolve<float>& job, const Passes<FloatFinish>& passes) {
  const FilterLayout& layout = *job.filter.layout;
  const SlidingWindow& window = layout.shape.window;
  const Placement& placement = job.placement;
  const Extent2d span = window.span();
  const FloatFinish finish{job.filter, job.residual_columns};
  const Staging whole = staging_of(layout, placement.output);
  const Range all{0, placement.output.width};
  const Range rows = unpadded(placement.input.height, placement.top, span.height, window.stride.height, job.rows);
  const Range pixels = unpadded(placement.input.width, placement.left, span.width, window.stride.width, all);
  const bool taps_adjacent =
      job.input.pixel_stride == layout.shape.channels || layout.segment_length == layout.shape.channels;
  // In a small image the border is most of the work, and cutting it off would leave tiles half empty.
  const bool is_small = (pixels != all || rows != job.rows) && pixels.size() < 40;
  if (!taps_adjacent || is_small || rows.empty() || pixels.empty())
    return convolve_in_bands(job, whole, FloatStager{}, finish, passes);

  const Convolve<float> inner = part_of(job, rows, pixels);
  const Index height = passes.has_several_blocks() ? tall_band(whole, window, pixels.size()) : whole.output_rows;
  const Index bands = ceil_div(rows.size(), height);
  const Index granule = pixels.size() == 1 ? layout.target.products[layout.kernels.main].rows : 1;
  for (Index band = 0; band < bands; ++band) {
    const Range own = share_of(rows.size(), band, bands, granule);
    if (own.empty()) continue;
    Grid<const Byte> source = grid_of(job.input, (rows.begin + own.begin) * window.stride.height - placement.top);
    source.data -= inner.placement.left * source.pixel_stride;
    multiply_rows(inner, {rows.begin + own.begin, rows.begin + own.end}, source, finish, passes);
  }
  for (const Range edge : {Range{job.rows.begin, rows.begin}, Range{rows.end, job.rows.end}}) {
    convolve_in_bands(part_of(job, edge, all), whole, FloatStager{}, finish, passes);
  }
  for (const Range side : {Range{0, pixels.begin}, Range{pixels.end, all.end}}) {
    if (side.empty()) continue;
    Staging strip = whole;
    strip.width = (side.size() - 1) * window.stride.width + span.width;
    strip.output_rows *= whole.width / strip.width;
    if (span.height < window.stride.height) strip.output_rows = whole.output_rows;
    convolve_in_bands(part_of(job, rows, side), strip, FloatStager{}, finish, passes);
  }
}

inline void convolve_bytes(const ByteJob& job, std::int32_t flip, const Passes<ByteFinish>& passes) {
  const RoundingDown rounding{job.filter.header().splits_scales};
  convolve_in_bands(job, staging_of(*job.filter.layout, job.placement.output),
                    ByteStager{job.filter.header().input_zero_point, flip}, ByteFinish{job.filter, flip}, passes);
}

template <Vector V>
void convolve_octets(ByteJob job, std::int32_t flip) {
  const RoundingDown rounding{job.filter.header().splits_scales};
  // The scratch is that for pairs, which are twice as large.
  Staging staging = staging_of(*job.filter.layout, job.placement.output);
  staging.pixel_bytes /= 2;
  staging.output_rows = 2 * staging.output_rows - 1;
  const FilterLayout layout = Octets::layout_of(*job.filter.layout);
  job.filter.layout = &layout;
  convolve_in_bands(job, staging, LevelStager<false>{job.filter.header().input_zero_point, flip},
                    ByteFinish{job.filter, flip}, OctetPasses<V>{});
}

template <Vector V>
struct DirectWalk;

template <>
struct DirectWalk<Floats> {
  using Epilogue = FloatFinish;

  template <class Compiled>
  static void run_among(const Convolve<float>& job) {
    convolve_floats(job, Passes<Epilogue>::among<Compiled>(*job.filter.layout));
  }
};

template <>
struct DirectWalk<Ints> {
  using Epilogue = ByteFinish;

  template <class Compiled, Quantized T, ProductOutput<T> Out>
  static void run_among(const Convolve<T, Out>& job) {
    if constexpr (has_octets(vector_unit)) {
      if (job.filter.header().holds_octets) return convolve_octets<Ints>(untyped(job), flip_of<T>);
    }
    convolve_bytes(untyped(job), flip_of<T>, Passes<Epilogue>::among<Compiled>(*job.filter.layout));
  }
};

/// The base of a kernel whose tile multiplies the windows as they are.
template <simd::Tile T>
struct DirectKernel : DirectWalk<typename T::Sums> {
  using Tile = T;
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

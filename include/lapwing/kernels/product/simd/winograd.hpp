#pragma once
// 3x3 and 2x2 filters at stride 1, by Winograd's minimal filtering. The latter are the phases of the commonest
// transposed convolutions.
//
// A patch of 4x4 outputs of a 3x3 filter, say, comes from 36 products per pair of channels, not 144. Input patches are
// transformed, each point of the transform is a matrix product of its own, and the results are transformed back.
// Patches are fixed to the image, so results do not depend on how its rows are shared out.
//
// The transforms spread an infinity or NaN over its patch, and can overflow where the plain sum does not. Either way
// a result is not finite, and its row of the patch is then worked out again from the plain weights.
//
// Quantised filters stay exact. Their transforms have whole coefficients and fit int16; the products wrap in 32 bits;
// and the result is a multiple of the true sum, which the planner has made sure can be divided out.

#include <bit>
#include <concepts>
#include <cstdint>

#include "lapwing/kernels/product/simd/tiles.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// `sum + Factor * value`. For integers the factor is a power of two, or the negative of one.
template <int Factor, std::copyable V>
[[gnu::always_inline]] inline V plus_times(V sum, V value) {
  if constexpr (std::same_as<V, Floats>) {
    return multiply_add(Floats(Factor), value, sum);
  } else {
    constexpr int shift = std::countr_zero(static_cast<unsigned>(Factor));
    return Factor > 0 ? sum + (value << shift) : sum - (value << shift);
  }
}

struct FloatPatches {
  using Value = float;
  using Inputs = Floats;
  using Sums = Floats;

  [[gnu::always_inline]] static Floats read(const float* from) { return load_all(from); }

  FloatFinish finish;
};

struct BytePatches {
  using Value = qu8;
  using Inputs = xsimd::batch<std::int16_t, Ints::arch_type>;
  using Sums = Ints;

  [[gnu::always_inline]] Inputs read(const qu8* from) const {
    return std::bit_cast<Inputs::register_type>(stager.convert(bytes_at(from)).data);
  }

  ByteStager stager;
  ByteFinish finish;
};

template <class P>
concept Patches = std::same_as<P, FloatPatches> || std::same_as<P, BytePatches>;

/// Patches of 2 and 4 are for three taps, and those of 3 and 5 for two.
template <Patches P, Index Patch>
class Winograd {
  using Value = typename P::Value;
  using Inputs = typename P::Inputs;
  using Sums = typename P::Sums;
  using Products = SumFinish<Sums>;

 public:
  using Job = std::conditional_t<Quantized<Value>, ByteJob, Convolve<float>>;

  Winograd(const Job& job, const P& patches)
      : job_(job),
        layout_(*job.filter.layout),
        patches_(patches),
        across_(ceil_div(job.placement.output.width, Patch)),
        input_bytes_(4 * round_up(layout_.segment_words, lanes)),
        sum_bytes_(4 * layout_.padded_columns),
        input_stride_(winograd_stride(layout_, layout_.segment_words)),
        sum_stride_(winograd_stride(layout_, layout_.shape.columns)),
        inputs_(as<Byte>(job.scratch)),
        sums_(inputs_ + points * points * input_stride_) {}

  void run(const Passes<Products>& passes) const {
    const Index batch = layout_.batch;
    const Products as_they_are;
    const Index end = ceil_div(job_.rows.end, Patch) * across_;
    const Index matrix_bytes = layout_.padded_columns * layout_.column_bytes;
    const Byte* weights = as<Byte>(job_.filter.weights());
    for (Index first = job_.rows.begin / Patch * across_; first < end; first += batch) {
      const Index count = smaller(batch, end - first);
      for (Index i = 0; i < count; ++i) transform_input(first + i, inputs_ + i * input_bytes_);
      Product product{.layout = &layout_,
                      .weights = weights,
                      .input = {inputs_, input_bytes_},
                      .output = {sums_, sum_bytes_},
                      .width = count,
                      .height = 1,
                      .columns = {0, layout_.padded_columns},
                      .run_bytes = 4 * layout_.segment_words};
      for (Index point = 0; point < points * points; ++point) {
        passes(product, as_they_are);
        product.weights += matrix_bytes;
        product.input.data += input_stride_;
        product.output.data += sum_stride_;
      }
      for (Index i = 0; i < count; ++i) transform_output(first + i, sums_ + i * sum_bytes_);
    }
  }

 private:
  static constexpr Index points = Patch <= 3 ? 4 : 6;
  static constexpr auto input_lanes = static_cast<Index>(Inputs::size);
  static constexpr Index output_bytes = bytes_of<Value>;

  /// B^T d, in place.
  [[gnu::always_inline]] static void forward(Inputs (&d)[points]) {
    if constexpr (points == 4) {
      const Inputs results[] = {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
#pragma GCC unroll 6
      for (Index i = 0; i < points; ++i) d[i] = results[i];
    } else {
      const Inputs even = plus_times<-4>(d[4], d[2]);
      const Inputs odd = plus_times<-4>(d[3], d[1]);
      const Inputs far_even = d[4] - d[2];
      const Inputs far_odd = d[3] - d[1];
      d[0] = plus_times<4>(far_even, d[0] - d[2]);
      d[5] = plus_times<-4>(d[5] - d[3], far_odd);
      d[1] = even + odd;
      d[2] = even - odd;
      d[3] = plus_times<2>(far_even, far_odd);
      d[4] = plus_times<-2>(far_even, far_odd);
    }
  }

  /// A^T m, into the first `Patch` places. Integer weights lack the fractions of G, so those come in here, times 2 for
  /// four points and times 24 for six.
  [[gnu::always_inline]] static void backward(Sums (&m)[points]) {
    constexpr bool whole = Quantized<Value>;
    const Sums sum = m[1] + m[2];
    const Sums difference = m[1] - m[2];
    if constexpr (points == 4) {
      m[0] = whole ? plus_times<2>(sum, m[0]) : sum + m[0];
      m[1] = difference;
      m[2] = sum;
      m[Patch - 1] = whole ? plus_times<2>(m[Patch - 1], m[3]) : m[Patch - 1] + m[3];
    } else {
      const Sums far_sum = m[3] + m[4];
      const Sums far_difference = m[3] - m[4];
      const Sums near_sum = whole ? plus_times<-4>(Sums(0), sum) : sum;
      const Sums near_difference = whole ? plus_times<-4>(Sums(0), difference) : difference;
      m[0] = whole ? plus_times<2>(near_sum + far_sum, plus_times<2>(m[0], m[0])) : near_sum + far_sum + m[0];
      m[1] = plus_times<2>(near_difference, far_difference);
      m[2] = plus_times<4>(near_sum, far_sum);
      m[3] = plus_times<8>(near_difference, far_difference);
      m[4] = plus_times<16>(near_sum, far_sum);
      m[Patch - 1] = whole ? plus_times<8>(m[Patch - 1], plus_times<2>(m[5], m[5])) : m[Patch - 1] + m[5];
    }
  }

  /// Divides the factors of `backward` out. 576 is 64 times 9, and 9 has an inverse modulo 2^32.
  [[gnu::always_inline]] static Sums true_sum(Sums sum) {
    if constexpr (Quantized<Value>) {
      // Unsigned, since the product is meant to wrap.
      using Words = xsimd::batch<std::uint32_t, Ints::arch_type>;
      const Words ninth = Words(std::bit_cast<Words::register_type>(sum.data)) * Words(0x38E38E39U);
      return points == 4 ? sum >> 2 : Ints(std::bit_cast<Ints::register_type>(ninth.data)) >> 6;
    } else {
      return sum;
    }
  }

  void transform_input(Index patch, Byte* to) const {
    const Index top = patch / across_ * Patch - job_.placement.top;
    const Index left = patch % across_ * Patch - job_.placement.left;
    const Range rows = taps_inside(top, points, 1, job_.placement.input.height);
    const Range columns = taps_inside(left, points, 1, job_.placement.input.width);
    if (rows.size() == points && columns.size() == points) {
      transform_input(job_.input.at(top, left), to, [](Index, Index) { return true; });
    } else if (rows.empty() || columns.empty()) {
      for (Index point = 0; point < points * points; ++point)
        std::memset(to + point * input_stride_, 0, to_size(input_bytes_));
    } else {
      const unsigned inside_rows = (1U << rows.end) - (1U << rows.begin);
      const unsigned inside_columns = (1U << columns.end) - (1U << columns.begin);
      transform_input(
          job_.input.at(top + rows.begin, left + columns.begin), to,
          [=](Index y, Index x) { return (inside_rows >> y & inside_columns >> x & 1U) != 0; },
          -rows.begin * job_.input.row_stride - columns.begin * job_.input.pixel_stride);
    }
  }

  /// The patch's corner is `corner` elements from `from`, and may lie outside the image.
  template <std::predicate<Index, Index> Inside>
  [[gnu::always_inline]] void transform_input(const Value* from, Byte* to, const Inside& inside,
                                              Index corner = 0) const {
    const Index channels = layout_.shape.channels;
    const Index row_stride = job_.input.row_stride;
    const Index pixel_stride = job_.input.pixel_stride;
    const Index point_stride = input_stride_;
    const P patches = patches_;
    for (Index index = 0; index < channels; index += input_lanes) {
      const Index channel = smaller(index, channels - input_lanes);
      Inputs halfway[points][points];
      for (Index y = 0; y < points; ++y) {
        Inputs line[points];
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x)
          line[x] =
              inside(y, x) ? patches.read(from + (corner + channel + y * row_stride + x * pixel_stride)) : Inputs(0);
        forward(line);
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x) halfway[x][y] = line[x];
      }
      for (Index x = 0; x < points; ++x) {
        Inputs line[points];
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y) line[y] = halfway[x][y];
        forward(line);
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y)
          store_all(to + (y * points + x) * point_stride + channel * (vector_bytes / input_lanes),
                    Floats(std::bit_cast<Floats::register_type>(line[y].data)));
      }
    }
  }

  void transform_output(Index patch, const Byte* from) const {
    const Index top = patch / across_ * Patch;
    const Index left = patch % across_ * Patch;
    const Range rows = intersection({0, Patch}, {job_.rows.begin - top, job_.rows.end - top});
    Index output_offsets[Patch];
    Index residual_offsets[Patch];
    for (Index x = 0; x < Patch; ++x) {
      const Index inside = smaller(x, job_.placement.output.width - 1 - left);
      output_offsets[x] = output_bytes * inside * job_.output.pixel_stride;
      residual_offsets[x] = output_bytes * inside * job_.residual.pixel_stride;
    }
    const Index point_stride = sum_stride_;
    for (Index column = 0; column < job_.columns.end; column += lanes) {
      Sums halfway[Patch][points];
      for (Index x = 0; x < points; ++x) {
        Sums line[points];
#pragma GCC unroll 6
        for (Index y = 0; y < points; ++y)
          line[y] = load_all<Sums>(from + (y * points + x) * point_stride + 4 * column);
        backward(line);
#pragma GCC unroll 6
        for (Index y = 0; y < Patch; ++y) halfway[y][x] = line[y];
      }
      const Sums bias = patches_.finish.start(column);
      for (Index y = rows.begin; y < rows.end; ++y) {
        Sums line[points];
#pragma GCC unroll 6
        for (Index x = 0; x < points; ++x) line[x] = halfway[y][x];
        backward(line);
        Sums sums[Patch][1];
#pragma GCC unroll 6
        for (Index x = 0; x < Patch; ++x) sums[x][0] = true_sum(line[x]) + bias;
        const Destinations to{{bytes_at(job_.output.at(top + y, left)), output_offsets},
                              {bytes_at(job_.residual.at(top + y, left)), residual_offsets}};
        if constexpr (!Quantized<Value>) {
          Floats total = sums[0][0];
#pragma GCC unroll 6
          for (Index x = 1; x < Patch; ++x) total += sums[x][0];
          if (!xsimd::all(is_finite(total))) [[unlikely]] {
            redo_plainly(top + y, left, column, to);
            continue;
          }
        }
        patches_.finish(sums, to, column, job_.columns.end - column);
      }
    }
  }

  /// One row of a patch of floats, for one vector of columns.
  [[gnu::noinline]] void redo_plainly(Index y, Index left, Index column, Destinations to) const {
    constexpr Index taps = points - Patch + 1;
    const Placement& placement = job_.placement;
    const Index channels = layout_.shape.channels;
    const Index panel_start = column / layout_.panel * layout_.panel;
    const Index panel_width = smaller(layout_.panel, layout_.padded_columns - panel_start);
    const float* weights = job_.filter.plain_weights() + panel_start * taps * taps * channels + column - panel_start;
    Floats sums[Patch][1];
    for (Index x = 0; x < Patch; ++x) {
      Floats sum = patches_.finish.start(column);
      for (Index tap = 0; tap < taps * taps; ++tap) {
        const Index row = y - placement.top + tap / taps;
        const Index across = left + x - placement.left + tap % taps;
        const bool inside = row >= 0 && row < placement.input.height && across >= 0 && across < placement.input.width;
        const float* pixel = inside ? job_.input.at(row, across) : nullptr;
        for (Index channel = 0; channel < channels; ++channel) {
          sum = multiply_add(inside ? repeat(pixel + channel) : Floats(0.0F),
                             load_all(weights + (tap * channels + channel) * panel_width), sum);
        }
      }
      sums[x][0] = sum;
    }
    patches_.finish(sums, to, column, job_.columns.end - column);
  }

  const Job& job_;
  const FilterLayout& layout_;
  const P& patches_;
  Index across_;  ///< Patches in a row.
  Index input_bytes_;
  Index sum_bytes_;
  Index input_stride_;
  Index sum_stride_;
  Byte* inputs_;
  Byte* sums_;
};

/// One copy serves bytes of both signs.
template <Index Patch>
[[gnu::noinline]] void run_winograd(const ByteJob& job, std::int32_t flip, const Passes<SumFinish<Ints>>& passes) {
  const RoundingDown rounding{job.filter.header().splits_scales};
  const BytePatches patches{{job.filter.header().input_zero_point, flip}, {job.filter, flip}};
  Winograd<BytePatches, Patch>{job, patches}.run(passes);
}

/// The transforms of all columns count with the first.
[[gnu::noinline]] constexpr double winograd_cost(const FilterLayout& layout, Extent2d output, Range columns,
                                                 PanelShape tile) {
  const Index patches = ceil_div(output.height, layout.patch) * ceil_div(output.width, layout.patch);
  const double products = static_cast<double>(layout.matrices()) * panels_cost(layout, patches, columns.size(), tile);
  if (columns.begin > 0) return products;
  const Index vectors = (ceil_div(layout.segment_words, lanes) + layout.padded_columns / lanes) * layout.matrices();
  const bool leaves_cache = layout.batch * vectors * vector_bytes > 384 << 10;
  // Integer products are slower than their slots say, so transforms count for less beside them.
  const Index each = (layout.points() == 4 ? 10 : 12) * (layout.shape.quantized() ? 2 : 3) / 3 + (leaves_cache ? 8 : 0);
  return products + static_cast<double>(patches) * static_cast<double>(vectors * each) +
         static_cast<double>(ceil_div(patches, layout.batch) * layout.matrices()) * 200;
}

template <Vector V, Index Patch>
struct WinogradWalk {
  using Epilogue = SumFinish<V>;

  template <class Compiled, MultipliedAs<types_in<V>> T>
  static void run_among(const Convolve<T>& job) {
    const auto passes = Passes<Epilogue>::template among<Compiled>(*job.filter.layout);
    if constexpr (Quantized<T>) {
      run_winograd<Patch>(untyped(job), flip_of<T>, passes);
    } else {
      Winograd<FloatPatches, Patch>{job, FloatPatches{{job.filter, job.residual_columns}}}.run(passes);
    }
  }

  static constexpr bool takes(const FilterShape& shape) {
    constexpr Index taps = Patch % 2 == 0 ? 3 : 2;
    if (shape.output != shape.types.input) return false;
    // Two taps save too little to repay transforming many columns.
    if (shape.window != SlidingWindow{.taps = {taps, taps}} || (taps == 2 && shape.columns > 4 * shape.channels))
      return false;
    // The transforms leave an integer sum times 4, or times 64, which must fit 32 bits whatever the bytes are.
    const bool sum_fits = std::int64_t{shape.depth()} * 255 * 255 * (Patch <= 3 ? 4 : 64) <= INT32_MAX;
    return shape.channels >= group_in<V> * lanes && (sum_fits || !shape.quantized());
  }
};

/// Its rows are patches.
template <Vector V, Index Patch, Index Vectors>
struct WinogradKernel : WinogradWalk<V, Patch> {
  using Walk = WinogradWalk<V, Patch>;
  using Tile = PanelTile<V, tallest_tile<V>(Vectors), Vectors>;

  static constexpr double cost(const FilterLayout& layout, Extent2d output, Range columns) {
    return winograd_cost(layout, output, columns, {Tile::rows, Vectors});
  }

  static constexpr const char* variants[4] = {"winograd2", "winograd3", "winograd4", "winograd5"};
  static constexpr ProductKernel kernel = named({.types = types_in<V>,
                                                 .rows = Tile::rows,
                                                 .columns = Tile::columns,
                                                 .format = {.kind = WinogradFormat::kind,
                                                            .panel = Tile::columns,
                                                            .group = group_in<V>,
                                                            .weight_bytes = 4 / group_in<V>,
                                                            .patch = Patch},
                                                 .takes = Walk::takes,
                                                 .cost = cost},
                                                variants[Patch - 2], isa_name);
};

/// Transformed bytes need 16 bits, and would lose more than they gain where an instruction multiplies four.
template <Vector V, Index Vectors>
using WinogradOfWidth =
    KernelsIf<group_in<V> != 4 && (Vectors < 4 || has_32_registers), WinogradKernel<V, 2, Vectors>,
              WinogradKernel<V, 3, Vectors>, WinogradKernel<V, 4, Vectors>, WinogradKernel<V, 5, Vectors>>;

template <Vector V>
using WinogradKernels =
    JoinedKernels<WinogradOfWidth<V, 1>, WinogradOfWidth<V, 2>, WinogradOfWidth<V, 3>, WinogradOfWidth<V, 4>>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

#pragma once
// The dense filter on microcontrollers. The input under a pixel's window, its *patch*, is gathered into one run; a tile
// of patches is multiplied by a chunk of columns into sums; and the epilogue stores those.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lapwing/core/copy.hpp"
#include "lapwing/kernels/mcu/epilogue.hpp"

namespace lapwing::detail::mcu {

template <Core C, Multiplicand T, ProductOutput<T> Out>
class DenseFilter {
  static constexpr Tiling tiling = C::template tiling<T>;

 public:
  explicit DenseFilter(const Convolve<T, Out>& job) : job_(job) {}

  [[gnu::always_inline]] void run() {
    const ScratchParts parts = scratch_parts(tiling, layout(), job_.placement);
    tile_.sums = as<Sum<T>>(job_.scratch);
    tile_.stride = layout().segment_words;
    tile_.depth = {0, tile_.stride};
    tile_.staged = as<std::int32_t>(job_.scratch + parts.staged);
    if constexpr (C::needs.windows) {
      T* copies = parts.bytes == parts.copies ? nullptr : as<T>(job_.scratch + parts.copies);
      if (copies != nullptr || job_.placement.output.width > 1 || job_.placement.left != 0) return walk_windows(copies);
    }
    walk_vectors();
  }

 private:
  /// The weights' zero point is not zero in uint8 models only.
  static constexpr bool corrects = AnyQuantized<T> && C::needs.weight_zero_points;
  static constexpr Index most_pixels = C::needs.tiles ? tiling.pixels : 1;

  const FilterLayout& layout() const { return *job_.filter.layout; }
  Index row_length() const { return layout().shape.window.taps.width * layout().shape.channels; }
  Index tap_stride() const { return layout().shape.window.dilation.width * job_.input.pixel_stride; }

  [[gnu::always_inline]] void walk_vectors() {
    const Index stride = layout().shape.window.stride.height;
    const Index input_step = stride * job_.input.row_stride;
    const Index output_step = job_.output.row_stride;
    const T* input = job_.input.at(job_.rows.begin * stride - job_.placement.top);
    Out* output = job_.output.at(job_.rows.begin);
    for (Index done = 0, count = job_.rows.size(); done < count; done += tile_.pixels) {
      tile_.pixels = 1;
      place(0, input + done * input_step, output + done * output_step, job_.rows.begin + done, 0);
      if (most_pixels > 1 && count - done >= most_pixels) {
        tile_.pixels = most_pixels;
#pragma GCC unroll 3
        for (Index slot = 1; slot < most_pixels; ++slot) {
          place(slot, tile_.patches[slot - 1] + input_step, outputs_[slot - 1] + output_step,
                job_.rows.begin + done + slot, 0);
        }
        for (Index slot = 0; slot < most_pixels; ++slot) C::stage(tile_, slot);
      }
      compute();
    }
  }

  /// Without `copies`, each patch is one pixel of the input, and is read where it lies.
  [[gnu::always_inline]] void walk_windows(T* copies) {
    const Placement& placement = job_.placement;
    const SlidingWindow& window = layout().shape.window;
    const Index input_step = window.stride.width * job_.input.pixel_stride;
    const Index apart = shares_patches(tiling, layout()) ? 0 : tile_.stride;
    const Range inner_columns = tap_stride() == layout().shape.channels ? inner_pixels(window, placement) : Range{};
    Index remaining = job_.rows.size() * placement.output.width;
    Index slot = 0;
    for (Index y = job_.rows.begin; y < job_.rows.end; ++y) {
      const Index top = y * window.stride.height - placement.top;
      const Range inner = top < 0 || top + window.span().height > placement.input.height ? Range{} : inner_columns;
      Index corner = (top - job_.input.first_row) * job_.input.row_stride - placement.left * job_.input.pixel_stride;
      Out* line = job_.output.at(y);
      for (Index x = 0; x < placement.output.width; ++x, corner += input_step) {
        const T* patch = job_.input.data + (copies == nullptr ? corner : 0);
        if (copies != nullptr) {
          T* copy = copies + slot * apart;
          if (x >= inner.begin && x < inner.end) {
            copy_rows(copy, job_.input.data + corner, window.taps.height, row_length());
          } else {
            gather(top, x * window.stride.width - placement.left, copy);
          }
          patch = copy;
        }
        place(slot, patch, line + x * job_.output.pixel_stride, y, x);
        if (most_pixels > 1 && remaining >= most_pixels) {
          C::stage(tile_, slot);
          if (slot + 1 < most_pixels) {
            ++slot;
            continue;
          }
        }
        tile_.pixels = std::exchange(slot, 0) + 1;
        remaining -= tile_.pixels;
        compute();
      }
    }
  }

  /// Makes output pixel (y, x) a part of the tile.
  [[gnu::always_inline]] void place(Index slot, const T* patch, Out* output, [[maybe_unused]] Index y,
                                    [[maybe_unused]] Index x) {
    tile_.patches[slot] = patch;
    outputs_[slot] = output;
    if constexpr (corrects) patch_sums_[slot] = sum_of(patch);
    if constexpr (!AnyQuantized<T>) {
      if (job_.residual_columns > 0) residuals_[slot] = job_.residual.at(y, x);
    }
  }

  /// All columns of a staged tile, or of a single pixel.
  void compute() {
    Index chunk = tiling.chunk;
    if (most_pixels == 1 || tile_.pixels == 1) {
      C::stage_single(tile_);
      chunk = chunk_for(tiling, layout(), job_.placement);
    }
    if constexpr (std::same_as<T, qi16>) {
      if (!has_short_sums<T>(job_.filter)) return compute_long_sums();
    }
    tile_.first = job_.columns.begin;
    do {
      choose_columns(chunk);
      multiply();
      if constexpr (corrects) correct(tile_.sums, tiling.chunk);
      if constexpr (AnyQuantized<T>) {
        store<C>(job_.filter, tile_, outputs_);
      } else {
        store<C>(job_.filter, tile_, outputs_, residuals_, job_.residual_columns);
      }
    } while ((tile_.first += chunk) < job_.columns.end);
  }

  /// Of int16, from stretches of the depth that are too short to overflow.
  [[gnu::noinline]] void compute_long_sums() {
    constexpr Index columns = 8;
    constexpr Index stretch = 504;
    for (tile_.first = job_.columns.begin; tile_.first < job_.columns.end; tile_.first += columns) {
      choose_columns(columns);
      std::int64_t totals[to_size(most_pixels * columns)] = {};
      for (Index depth = 0; depth < tile_.stride; depth += stretch) {
        tile_.depth = {depth, smaller(tile_.stride, depth + stretch)};
        multiply();
        for (Index pixel = 0; pixel < tile_.pixels; ++pixel) {
          for (Index column = 0; column < tile_.columns; ++column)
            totals[pixel * columns + column] += tile_.sums[pixel * tiling.chunk + column];
        }
      }
      if constexpr (corrects) correct(totals, columns);
      store_long_sums(job_.filter, tile_, totals, columns, outputs_);
    }
  }

  [[gnu::always_inline]] void choose_columns(Index most) {
    tile_.columns = smaller(most, job_.columns.end - tile_.first);
    tile_.weights = weights_ + tile_.first * tile_.stride;
  }

  [[gnu::always_inline]] void multiply() const {
    if constexpr (most_pixels > 1) {
      if (tile_.pixels > 1) return C::template multiply<most_pixels>(tile_);
    }
    C::template multiply<1>(tile_);
  }

  /// Copies `length` elements from each of some rows of taps.
  [[gnu::noinline]] void copy_rows(T* to, const T* from, Index rows, Index length) const {
    const Index from_step = layout().shape.window.dilation.height * job_.input.row_stride;
    const Index to_step = row_length();
    while (true) {
      copy_forwards(to, from, length * bytes_of<T>);
      if (--rows == 0) return;
      from += from_step;
      to += to_step;
    }
  }

  /// Any patch.
  [[gnu::noinline]] void gather(Index top, Index left, T* patch) const {
    const SlidingWindow& window = layout().shape.window;
    const Index channels = layout().shape.channels;
    const Range rows = taps_within(top, window.taps.height, window.dilation.height, job_.placement.input.height);
    const Range taps = taps_within(left, window.taps.width, window.dilation.width, job_.placement.input.width);
    if (rows.size() * taps.size() < window.taps.area())
      C::fill_words(patch, padding_of<T>(job_.filter), layout().segment_length);
    const Index together = tap_stride() == channels ? taps.size() : 1;
    for (Index tap = taps.begin; tap < taps.end && !rows.empty(); tap += together) {
      copy_rows(patch + rows.begin * row_length() + tap * channels,
                job_.input.at(top + rows.begin * window.dilation.height, left + tap * window.dilation.width),
                rows.size(), together * channels);
    }
  }

  std::int32_t weight_zero_point() const { return job_.filter.header().weight_zero_point; }

  [[gnu::noinline]] Accumulator<T> sum_of(const T* patch) const {
    if (weight_zero_point() == 0) return 0;
    std::make_unsigned_t<Accumulator<T>> sum = 0;
    for (Index i = 0; i < layout().segment_length; ++i) sum += static_cast<decltype(sum)>(level_of(patch[i]));
    return static_cast<Accumulator<T>>(sum);
  }

  /// Takes the share of the weights' zero point off the sums of each pixel, which lie `stride` apart.
  template <std::signed_integral Total>
  [[gnu::noinline]] void correct(Total* sums, Index stride) const {
    using Wrapping = std::make_unsigned_t<Total>;
    for (Index pixel = 0; weight_zero_point() != 0 && pixel < tile_.pixels; ++pixel, sums += stride) {
      const Wrapping share = static_cast<Wrapping>(patch_sums_[pixel]) * static_cast<Wrapping>(weight_zero_point());
      for (Index column = 0, end = tile_.columns; column < end; ++column)
        sums[column] = static_cast<Total>(static_cast<Wrapping>(sums[column]) - share);
    }
  }

  struct Nothing {};

  const Convolve<T, Out>& job_;
  const DenseWeight<T>* weights_ = as<DenseWeight<T>>(job_.filter.weights());
  Tile<T> tile_;
  Out* outputs_[to_size(most_pixels)];
  [[no_unique_address]] std::conditional_t<corrects, Accumulator<T>[most_tile_pixels], Nothing> patch_sums_;
  [[no_unique_address]] std::conditional_t<AnyQuantized<T>, Nothing, const float* [most_tile_pixels]> residuals_;
};

/// The last part of a kernel's name.
constexpr const char* isa_of(const Target& target) {
  return target == helium_target ? "helium" : target == dsp_target ? "dsp" : "generic";
}

template <Core C, ProductTypes Types>
struct DenseKernel {
  static constexpr Tiling tiling = tiling_of(C::target, Types);
  static constexpr ProductKernel kernel = named(
      {.types = Types,
       .rows = tiling.pixels,
       .columns = tiling.chunk,
       .format = {.kind = DenseFormat::kind, .panel = tiling.panel, .weight_bytes = element_bytes(Types.weights)}},
      "", isa_of(C::target));

  template <MultipliedAs<Types> T, ProductOutput<T> Out>
  [[gnu::always_inline]] static void run(const Convolve<T, Out>& job) {
    if (!job.columns.empty() && !job.rows.empty()) DenseFilter<C, T, Out>{job}.run();
  }
};

}  // namespace lapwing::detail::mcu

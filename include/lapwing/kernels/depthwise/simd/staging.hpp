#pragma once
// The two forms in which a quantised depthwise filter stages a block of its input. Either has the block's padding, and
// one word for each channel.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "lapwing/kernels/depthwise/simd/bytes_format.hpp"
#include "lapwing/kernels/simd/avx512.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// Where the taps of a staged block lie, in bytes.
struct StagedBlock {
  Index pixel_stride;
  Index output_row_stride;
  Index tap_row_stride;
};

/// Distances from the zero point, in floats. Their sums are whole numbers below 2^24, and so are exact.
class RowsAsFloats {
 public:
  RowsAsFloats(const ConvolveDepthwise<qu8, Byte>& job, std::int32_t flip)
      : job_(job), centre_(job.filter.header().input_zero_point, flip) {}

  /// The input under output rows `rows`, in input columns `across`.
  StagedBlock operator()(Range rows, Range across, Range channels) const {
    const SlidingWindow& window = job_.filter.layout->shape.window;
    const Index top = rows.begin * window.stride.height - job_.placement.top;
    const Index pixel_bytes = 4 * round_up(channels.size(), lanes);
    const Index row_bytes = across.size() * pixel_bytes;
    stage({top, top + (rows.size() - 1) * window.stride.height + window.span().height}, across, channels, pixel_bytes);
    return {pixel_bytes, row_bytes * window.stride.height, row_bytes * window.dilation.height};
  }

 private:
  void stage(Range rows, Range across, Range channels, Index pixel_bytes) const {
    const Range inside = intersection(across, {0, job_.placement.input.width});
    Byte* to = as<Byte>(job_.scratch);
    const auto pad = [&](Index pixels) {
      // An opaque zero, or this becomes a call of memset for a few vectors.
      for (const Byte* end = to + pixels * pixel_bytes; to != end; to += vector_bytes)
        store_all(to, unfused(Floats(0.0F)));
    };
    for (Index y = rows.begin; y < rows.end; ++y) {
      if (y < 0 || y >= job_.placement.input.height || inside.empty()) {
        pad(across.size());
        continue;
      }
      pad(inside.begin - across.begin);
      convert(to, bytes_at(job_.input.at(y, inside.begin)) + channels.begin, inside.size(), channels.size());
      to += inside.size() * pixel_bytes;
      pad(across.end - inside.end);
    }
  }

  [[gnu::always_inline]] void convert(Byte* to, const Byte* from, Index pixels, Index channels) const {
    const Centring centre = centre_;
    const Index stride = job_.input.pixel_stride;
    const Index pixel_bytes = 4 * round_up(channels, lanes);
    const auto strip = [&]<Index Vectors>(std::integral_constant<Index, Vectors>, Index first, Index count,
                                          Index from_step, Index to_step) {
      const Byte* source = from + first;
      for (Byte *next = to + 4 * first, *end = next + count * to_step; next != end;
           next += to_step, source += from_step) {
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors; ++i) store_all(next + i * vector_bytes, centre(widen_bytes(source + i * lanes)));
      }
    };
    constexpr std::integral_constant<Index, 4> four;
    constexpr std::integral_constant<Index, 1> one;
    if (channels == stride && channels % lanes == 0) {
      // Whole pixels that touch are one run.
      const Index vectors = pixels * channels / lanes;
      strip(four, 0, vectors / 4, 4 * lanes, 4 * vector_bytes);
      return strip(one, vectors / 4 * 4 * lanes, vectors % 4, lanes, vector_bytes);
    }
    Index done = 0;
    for (; done + 4 * lanes <= channels; done += 4 * lanes) strip(four, done, pixels, stride, pixel_bytes);
    for (; done + lanes <= channels; done += lanes) strip(one, done, pixels, stride, pixel_bytes);
    for (Index pixel = 0; done < channels && pixel < pixels; ++pixel) {
      store_all(to + pixel * pixel_bytes + 4 * done, centre(widen_some(from + pixel * stride + done, channels - done)));
    }
  }

  const ConvolveDepthwise<qu8, Byte>& job_;
  Centring centre_;
};

/// The unsigned bytes of four rows of taps in each word, so that one product serves all four.
template <Vector V>
class StackedRows {
 public:
  StackedRows(const ConvolveDepthwise<qu8, Byte>& job, std::int32_t flip)
      : job_(job), flip_(repeated_byte(flip)), zero_(repeated_byte(job.filter.header().input_zero_point + flip)) {}

  StagedBlock operator()(Range rows, Range across, Range channels) const {
    const FilterLayout& layout = *job_.filter.layout;
    const SlidingWindow& window = layout.shape.window;
    const Range inside = intersection(across, {0, job_.placement.input.width});
    const Index pixel_bytes = 4 * channels.size();
    Byte* to = as<Byte>(job_.scratch);
    const auto pad = [&](Index pixels) {
      for (Index done = 0; done < pixels * pixel_bytes; done += vector_bytes) store_all(to + done, zero_);
      to += pixels * pixel_bytes;
    };
    for (Index y = rows.begin; y < rows.end; ++y) {
      const Index top = y * window.stride.height - job_.placement.top;
      const Range taps = taps_inside(top, window.taps.height, window.dilation.height, job_.placement.input.height);
      for (Index first = 0; first < window.taps.height; first += 4) {
        if (taps.empty() || inside.empty()) {
          pad(across.size());
          continue;
        }
        Source sources[4];
#pragma GCC unroll 4
        for (Index i = 0; i < 4; ++i) {
          const Index tap = clamped(first + i, taps.begin, taps.end - 1);
          const bool is_inside = tap == first + i;
          sources[i] = {bytes_at(job_.input.at(top + tap * window.dilation.height, inside.begin)) + channels.begin,
                        V(is_inside ? -1 : 0), is_inside ? flip_ : zero_};
        }
        pad(inside.begin - across.begin);
        stack(to, sources, inside.size(), channels.size());
        to += inside.size() * pixel_bytes;
        pad(across.end - inside.end);
      }
    }
    return {pixel_bytes, across.size() * pixel_bytes * layout.tap_rows(), across.size() * pixel_bytes};
  }

 private:
  /// A row outside the image reads another one, and keeps none of it.
  struct Source {
    const Byte* bytes;
    V kept;
    V flipped;
  };

  /// Fewer bytes than a vector has. Only AVX-512 can mask single ones.
  [[gnu::always_inline]] static V load_tail(const Byte* from, Index count) {
    if constexpr (is_avx512) {
      return load_bytes<V>(from, count);
    } else {
      if (count % 4 == 0) return as_ints(load_first(reinterpret_cast<const float*>(from), count / 4));
      Byte padded[vector_bytes] = {};
      std::memcpy(padded, from, to_size(count));
      return load_all<V>(padded);
    }
  }

  /// May write up to four vectors more.
  [[gnu::always_inline]] void stack(Byte* to, const Source (&sources)[4], Index pixels, Index channels) const {
    const auto piece = [&](Byte * words, const auto& load) __attribute__((always_inline)) {
      V rows[4];
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) rows[i] = (load(sources[i].bytes) & sources[i].kept) ^ sources[i].flipped;
      interleave_bytes(rows);
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) store_all(words + i * vector_bytes, rows[i]);
    };
    const Index stride = job_.input.pixel_stride;
    // Whole pixels that touch are one run.
    const Index length = channels == stride ? pixels * channels : channels;
    for (Index start = 0; start < pixels * stride; start += larger(stride, length), to += 4 * length) {
      Index done = 0;
      for (; done + vector_bytes <= length; done += vector_bytes)
        piece(to + 4 * done, [&](const Byte* row) { return load_all<V>(row + start + done); });
      if (done < length)
        piece(to + 4 * done, [&](const Byte* row) { return load_tail(row + start + done, length - done); });
    }
  }

  const ConvolveDepthwise<qu8, Byte>& job_;
  V flip_;
  V zero_;
};

using DepthwiseStager = std::conditional_t<stacks_rows(vector_unit), StackedRows<Ints>, RowsAsFloats>;

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

#pragma once
// Scales a picture a row at a time: across, then down, in integers.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "lapwing/core/rounding.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/io/frame_rows.hpp"

namespace lapwing {

/// The two kinds of bilinear scaling differ widely when they shrink, so a model wants the one it was trained with.
enum class Resampling : std::uint8_t {
  opencv,         ///< `INTER_LINEAR`: the two nearest pixels of each axis, with no antialiasing.
  pillow,         ///< `BILINEAR`: a triangle that widens as the picture shrinks.
  pillow_bicubic  ///< `BICUBIC`, widened likewise.
};

namespace detail {

/// One axis: `source` is scaled to `length` pixels, of which only `window` is wanted.
struct ScaledAxis {
  Range source;
  Index length;
  Range window;
};

/// Pillow rounds between its passes, so their order shows. Since version 13 a picture that loses many more rows than
/// columns is scaled down first; here, by reading it transposed.
inline bool scales_down_first(Resampling resampling, const ScaledAxis& rows, const ScaledAxis& columns) {
  const Index lost_columns = larger<Index>(0, columns.source.size() - columns.length);
  return resampling != Resampling::opencv && rows.source.size() - rows.length > 2 * lost_columns;
}

/// For each pixel of a window into a scaled axis, the weights of `count` neighbouring source pixels.
struct ResampleTaps {
  static constexpr int bits = 22;

  Index count = 1;
  std::vector<Index> first = {};
  std::vector<std::int32_t> weights = {};
};

inline double filter_weight(Resampling resampling, double distance) {
  const double x = std::fabs(distance);
  if (resampling != Resampling::pillow_bicubic) return larger(0.0, 1 - x);
  // Keys' cubic with a = -1/2.
  if (x < 1) return unfused((unfused(1.5 * x) - 2.5) * x * x) + 1;
  return x < 2 ? -0.5 * (unfused((unfused((x - 5) * x) + 8) * x) - 4) : 0;
}

inline ResampleTaps make_taps(Resampling resampling, const ScaledAxis& axis) {
  const Index from = axis.source.size();
  const Index to = axis.length;
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double width = resampling == Resampling::opencv ? 1 : larger(1.0, scale);
  const double reach = from == to ? 0.5 : resampling == Resampling::pillow_bicubic ? 2 * width : width;
  ResampleTaps taps{smaller(from, static_cast<Index>(std::ceil(2 * reach)))};
  std::vector<double> exact(to_size(taps.count));
  for (Index index = axis.window.begin; index < axis.window.end; ++index) {
    const double centre = unfused((static_cast<double>(index) + 0.5) * scale);
    const Index first = clamped<Index>(static_cast<Index>(std::floor(centre - reach + 0.5)), 0, from - taps.count);
    double sum = 0;
    for (Index source = first; double& weight : exact) {
      weight = filter_weight(resampling, (static_cast<double>(source++) + 0.5 - centre) / width);
      sum += weight;
    }
    taps.first.push_back(axis.source.begin + first);
    for (const double weight : exact) {
      taps.weights.push_back(static_cast<std::int32_t>(std::lround(std::ldexp(weight / sum, ResampleTaps::bits))));
    }
  }
  return taps;
}

/// Computes a window of the scaled picture. It keeps only the few rows that one output row needs.
template <PixelSample Sample>
class Resampler {
 public:
  Resampler(Resampling resampling, const ScaledAxis& rows, const ScaledAxis& columns, Index channels, Index maximum)
      : channels_(channels),
        maximum_(static_cast<Between>(maximum)),
        is_two_tap_(is_bytes && resampling == Resampling::opencv),
        row_size_(round_up(columns.window.size() * channels, block)),
        across_(make_taps(resampling, columns)),
        down_(make_taps(resampling, rows)) {
    constexpr Index most_values = Index{1} << 28;
    if (down_.count > most_values / row_size_) fail(ErrorKind::limit, "the image is too long to scale so far down");
    for (const Index first : across_.first) {
      const Index start = columns_.empty() ? first : larger(first, columns_.back() + 1);
      for (Index column = start; column < first + across_.count; ++column) columns_.push_back(column);
    }
    ring_.resize(to_size(down_.count * row_size_));
    needed_.resize(to_size(down_.count));
    row_.resize(to_size(row_size_));
  }

  /// Calls `take(index, samples)` for each row of the window.
  template <std::invocable<Index, const Sample*> Take>
  void run(const Frame& frame, FrameRows<Sample>& source, Take&& take) {
    Index ready = 0;
    for (Index row = 0; row < std::ssize(down_.first); ++row) {
      for (Index at = down_.first[to_size(row)]; const Between*& needed : needed_) {
        Between* slot = ring_.data() + at % down_.count * row_size_;
        if (at >= ready) scale_across(source.read(frame, at, columns_), slot);
        ready = larger(ready, ++at);
        needed = slot;
      }
      const std::int32_t* weights = down_.weights.data() + row * down_.count;
      if (!is_two_tap_) {
        scale_down(weights);
      } else if constexpr (is_bytes) {
        blend_down(weights[0]);
      }
      take(row, row_.data());
    }
  }

 private:
  /// Only bytes have a path of their own for OpenCV's two taps.
  static constexpr bool is_bytes = sizeof(Sample) == 1;
  using Between = std::conditional_t<is_bytes, std::int16_t, std::int32_t>;  ///< A value between the two passes.
  using Sum = std::conditional_t<is_bytes, std::int32_t, std::int64_t>;

  /// Rows are padded to this many values, since compilers vectorise loops of a known length most readily.
  static constexpr Index block = 32;
  /// The fraction that is kept between the passes, as by OpenCV. Pillow rounds to bytes there.
  static constexpr int guard_bits = 7;

  void scale_across(PixelRow<Sample> row, Between* out) const {
    if constexpr (is_bytes) {
      if (is_two_tap_ && across_.count == 2 && channels_ == 1) return blend_across<1>(row, out);
      if (is_two_tap_ && across_.count == 2 && channels_ == 3) return blend_across<3>(row, out);
    }
    if (channels_ == 1) return filter_across<1>(row, out);
    if (channels_ == 3) return filter_across<3>(row, out);
    filter_across<4>(row, out);
  }

  template <int Channels>
  void blend_across(PixelRow<std::uint8_t> row, std::int16_t* out) const {
    const std::int32_t* weights = across_.weights.data();
    for (const Index first : across_.first) {
      const std::uint8_t* left = row.data + first * row.step;
      const std::uint8_t* right = left + row.step;
      const std::int32_t share = weights[1];
#pragma GCC unroll 4
      for (int channel = 0; channel < Channels; ++channel) {
        const int start = left[channel];
        out[channel] = static_cast<std::int16_t>(
            (start << guard_bits) + (share * (right[channel] - start) >> (ResampleTaps::bits - guard_bits)));
      }
      weights += 2;
      out += Channels;
    }
  }

  template <int Channels>
  void filter_across(PixelRow<Sample> row, Between* out) const {
    const Index count = across_.count;
    const int shift = ResampleTaps::bits - (is_two_tap_ ? guard_bits : 0);
    const Sum highest = Sum{maximum()} << (ResampleTaps::bits - shift);
    const std::int32_t* weights = across_.weights.data();
    for (const Index first : across_.first) {
      Sum sums[Channels] = {};
      for (Index tap = 0; tap < count; ++tap) {
        const Sample* pixel = row.data + (first + tap) * row.step;
#pragma GCC unroll 4
        for (int channel = 0; channel < Channels; ++channel) sums[channel] += Sum{weights[tap]} * pixel[channel];
      }
      weights += count;
#pragma GCC unroll 4
      for (const Sum sum : sums)
        *out++ = static_cast<Between>(clamped<Sum>((sum + (1 << (shift - 1))) >> shift, 0, highest));
    }
  }

  /// In the high halves of 16-bit products, which every vector unit has.
  void blend_down(std::int32_t upper_weight) {
    constexpr int weight_bits = 14;
    constexpr int shift = weight_bits + guard_bits - 16;
    const auto upper_share = static_cast<std::int16_t>(upper_weight >> (ResampleTaps::bits - weight_bits));
    const auto lower_share = static_cast<std::int16_t>((1 << weight_bits) - upper_share);
    for (Index start = 0; start < row_size_; start += block) {
      const std::int16_t* upper = needed_.front() + start;
      const std::int16_t* lower = needed_.back() + start;
      std::uint8_t bytes[block];
      for (Index at = 0; at < block; ++at) {
        const auto sum = static_cast<std::int16_t>((upper[at] * upper_share >> 16) + (lower[at] * lower_share >> 16) +
                                                   (1 << (shift - 1)));
        bytes[at] = static_cast<std::uint8_t>(sum >> shift);
      }
      std::memcpy(row_.data() + start, bytes, sizeof bytes);
    }
  }

  void scale_down(const std::int32_t* weights) {
    for (Index start = 0; start < row_size_; start += block) {
      Sum sums[block];
      for (Sum& sum : sums) sum = 1 << (ResampleTaps::bits - 1);
      for (Index tap = 0; tap < down_.count; ++tap) {
        const Between* values = needed_[to_size(tap)] + start;
        for (Index at = 0; at < block; ++at) sums[at] += Sum{weights[tap]} * values[at];
      }
      Sample samples[block];
      for (Index at = 0; at < block; ++at)
        samples[at] =
            static_cast<Sample>(clamped<Between>(static_cast<Between>(sums[at] >> ResampleTaps::bits), 0, maximum()));
      std::memcpy(row_.data() + start, samples, sizeof samples);
    }
  }

  /// A constant for bytes, so that their clamps become the vector unit's saturation.
  Between maximum() const { return is_bytes ? 255 : maximum_; }

  Index channels_;
  Between maximum_;
  bool is_two_tap_;
  Index row_size_;
  ResampleTaps across_;
  ResampleTaps down_;
  std::vector<Index> columns_;  ///< Of the source, that some tap reads.
  std::vector<Between> ring_;
  std::vector<const Between*> needed_;
  std::vector<Sample> row_;
};

}  // namespace detail
}  // namespace lapwing

#pragma once
// Packs float weights whose columns lie side by side in vectors, a whole panel at a time. That is most of the time that
// a large model takes to prepare, and in a product of two activations it is paid in every run.

#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "lapwing/kernels/product/packer.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// Winograd's G, for the points 0, 1, -1 and, if there are six, 2 and -2; then infinity.
struct WinogradWeights {
  double rows[6][3] = {};
  Index matrix;  ///< Packed weights from one point of the transformed patch to the next.

  explicit WinogradWeights(const FilterLayout& layout)
      : matrix(layout.padded_columns * layout.segment_words * layout.group) {
    constexpr double at[] = {0, 1, -1, 2, -2};
    // Integer kernels apply these divisors after their products.
    constexpr double divisors[2][5] = {{1, 2, 2}, {4, -6, -6, 24, 24}};
    const Index points = layout.points();
    const Index taps = layout.shape.window.taps.width;
    for (Index i = 0; i + 1 < points; ++i) {
      rows[i][0] = layout.shape.quantized() ? 1 : 1 / divisors[points / 6][i];
      for (Index tap = 1; tap < taps; ++tap) rows[i][tap] = rows[i][tap - 1] * at[i];
    }
    rows[points - 1][taps - 1] = 1;
  }
};

class PanelPacker {
 public:
  static constexpr Index widest = 64;

  /// Not inlined, so that only those who call it need its stack.
  [[gnu::noinline]] static void pack(const Packing<float>& packing) {
    const FilterLayout& layout = packing.layout;
    std::byte* packed = packing.packed;
    FilterPacker<float>{packing}.pack_tables();
    // Panels are written whole, and a gap after the last is shorter than the alignment.
    for (const Index end : {layout.multiplied_bytes(), layout.packed_bytes()})
      std::memset(packed + end - layout.alignment, 0, to_size(layout.alignment));
    PanelPacker packer{layout};
    for (Index first = 0; first < layout.padded_columns; first += layout.panel) {
      packer.width_ = smaller(layout.panel, layout.padded_columns - first);
      for (Index i = 0; i < packer.width_; ++i)
        packer.columns_[i] = first + i < layout.shape.columns ? packing.column_at(first + i) : FilterColumn<float>{};
      auto* to = as<float>(packed + layout.weights_offset() + first * layout.column_bytes);
      if (layout.patch > 1) {
        packer.pack_winograd(to, as<float>(packed + layout.multiplied_bytes()) + first * layout.shape.depth());
      } else {
        packer.pack_plain(to);
      }
    }
  }

 private:
  /// Every target has a multiple of four lanes.
  using Four [[gnu::vector_size(16)]] = float;

  explicit PanelPacker(const FilterLayout& layout) : layout_(layout) {}

  /// One tap's weights for some channels, as [channel][column]. A column that lacks the tap has zeros.
  void gather(Index y, Index x, Range channels, float* to) const {
    for (Index first = 0; first < width_; first += 16) {
      const Index count = smaller<Index>(16, width_ - first);
      const float zero = 0;
      const float* from[16];
      Index steps[16];
      float factors[16];
      bool is_row = true;
      for (Index i = 0; i < count; ++i) {
        const FilterColumn<float>& column = columns_[first + i];
        steps[i] = column.has_tap(y, x) ? column.channel_stride : 0;
        from[i] = column.has_tap(y, x) ? column.tap_at(y, x) : &zero;
        factors[i] = column.factor;
        is_row = is_row && (i == 0 || (from[i] == from[i - 1] + 1 && steps[i] == steps[0]));
      }
      for (Index channel = channels.begin; channel < channels.end; ++channel) {
        const auto at = [&](Index i) { return unaligned(from[i] + channel * steps[i]); };
        for (Index i = 0; i < count; i += 4) {
          const Four four = is_row ? load(from[i] + channel * steps[0]) : Four{at(i), at(i + 1), at(i + 2), at(i + 3)};
          store(to + (channel - channels.begin) * width_ + first + i, four * load(factors + i));
        }
      }
    }
  }

  static Four load(const void* from) {
    Four four;
    std::memcpy(&four, from, sizeof four);
    return four;
  }

  static void store(float* to, Four four) { std::memcpy(to, &four, sizeof four); }

  void pack_plain(float* to) const {
    const Extent2d taps = layout_.shape.window.taps;
    const Index channels = layout_.shape.channels;
    for (Index tap = 0; tap < taps.area(); ++tap)
      gather(tap / taps.width, tap % taps.width, {0, channels}, to + tap * channels * width_);
  }

  /// G g G^T, for as many channels at a time as stay in the first cache. `plain` gets g itself.
  void pack_winograd(float* to, float* plain) const {
    constexpr Index most = 8 * widest;
    const WinogradWeights transform{layout_};
    const Index taps = layout_.shape.window.taps.width;
    const Index points = layout_.points();
    float weights[3][3][most] = {};
    float halfway[3][most];
    for (Index first = 0; first < layout_.shape.channels; first += most / width_) {
      const Range channels{first, smaller(layout_.shape.channels, first + most / width_)};
      const auto combine = [count = channels.size() * width_](const double(&factors)[3], const float(&from)[3][most],
                                                              float* sums) {
        const float f[] = {static_cast<float>(factors[0]), static_cast<float>(factors[1]),
                           static_cast<float>(factors[2])};
        for (Index i = 0; i < count; i += 4)
          store(sums + i, f[0] * load(from[0] + i) + f[1] * load(from[1] + i) + f[2] * load(from[2] + i));
      };
      for (Index tap = 0; tap < taps * taps; ++tap) {
        float* gathered = weights[tap % taps][tap / taps];
        gather(tap / taps, tap % taps, channels, gathered);
        std::memcpy(plain + (tap * layout_.shape.channels + first) * width_, gathered,
                    to_size(channels.size() * width_) * sizeof(float));
      }
      for (Index i = 0; i < points; ++i) {
        for (Index x = 0; x < 3; ++x) combine(transform.rows[i], weights[x], halfway[x]);
        for (Index j = 0; j < points; ++j)
          combine(transform.rows[j], halfway, to + (i * points + j) * transform.matrix + first * width_);
      }
    }
  }

  const FilterLayout& layout_;
  Index width_ = 0;
  FilterColumn<float> columns_[widest];
};

}  // namespace lapwing::detail::inline LAPWING_ISA

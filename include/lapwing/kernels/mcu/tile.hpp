#pragma once
// What the kernels of microcontrollers hand to a core's inner loops.

#include <cstdint>
#include <type_traits>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/product/mcu_format.hpp"

namespace lapwing::detail::mcu {

/// What the inner loops add up in. For int16, longer sums are made of several.
template <Multiplicand T>
using Sum = std::conditional_t<AnyQuantized<T>, std::int32_t, float>;

template <Multiplicand T>
using DenseWeight = std::conditional_t<AnyQuantized<T>, std::int8_t, float>;

template <Multiplicand T>
using DepthwiseWeight = std::conditional_t<AnyQuantized<T>, std::int16_t, float>;

/// The sums of some columns of a few pixels.
template <Multiplicand T>
struct Block {
  Sum<T>* sums;  ///< A row for each pixel, `Tiling::chunk` apart.
  Index first;
  Index columns;
  Index pixels;
};

/// A block of a dense filter, with what it is made from, over a stretch of the depth.
template <Multiplicand T>
struct Tile : Block<T> {
  const T* patches[most_tile_pixels];
  const DenseWeight<T>* weights;  ///< Of the first column, which starts a panel.
  Index stride;                   ///< The whole depth, as packed.
  Range depth;
  std::int32_t* staged;
  std::uint32_t level_sums[3];  ///< Of each patch, if the core's `stage` wants them.
};

/// The pixels under the taps of one window: each is `offset` elements past its entry in `list`.
template <Multiplicand T>
struct Taps {
  const T* const* list;
  Index offset;
};

/// How a sum times a scale below one half becomes a whole number.
enum class Rounds : std::uint8_t {
  twice,          ///< `Scaling::fixed_point`.
  twice_upwards,  ///< The same in fewer steps, where the activation hides what negative results come to.
  once,           ///< `Scaling::short_multiplier`.
};

/// `taps_inside`, in little flash. Its two forms cost several hundred bytes wherever they are inlined.
[[gnu::noinline]] inline Range taps_within(Index start, Index taps, Index dilation, Index input) {
  Range inside{0, taps};
  while (!inside.empty() && start + inside.begin * dilation < 0) ++inside.begin;
  while (!inside.empty() && start + (inside.end - 1) * dilation >= input) --inside.end;
  return inside;
}

/// A filter's biases and scales.
inline const std::int32_t* words_of(const PackedFilter& filter) {
  return as<std::int32_t>(filter.bytes + FilterLayout::header_bytes);
}

/// A quantised addition in which every scale shifts right. An operand enters as `level * lift + offset`.
struct Addition {
  struct Operand {
    std::int32_t lift;
    std::int32_t offset;
    FixedMultiplier scale;
  };

  Operand a;
  Operand b;
  FixedMultiplier result;
  OutputLevels output;
};

}  // namespace lapwing::detail::mcu

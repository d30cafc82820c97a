#pragma once
// What a core supplies to the kernels, in plain C++ with its sums in registers. The Cortex-M0+ and M3, Xtensa and
// RV32 run it. It also defines the assembly, and lets a model that was exported for that run on a laptop.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lapwing/core/word.hpp"
#include "lapwing/kernels/mcu/tile.hpp"

namespace lapwing::detail::mcu {

/// How many sums of a type the processor's registers hold beside their operands.
template <Multiplicand T>
inline constexpr Index sums_in_registers =
#if defined(__thumb2__)
    AnyQuantized<T> ? 8 : 16;
#elif defined(__thumb__) || defined(__XTENSA__) || defined(__riscv_32e)
    AnyQuantized<T> ? 4 : 8;
#else
    16;
#endif

/// Integers wrap, as they do in the assembly.
template <Multiplicand T>
using RunningSum = std::conditional_t<AnyQuantized<T>, std::uint32_t, float>;

template <Multiplicand T>
[[gnu::always_inline]] inline RunningSum<T> product_of(T element, Sum<T> weight) {
  return static_cast<RunningSum<T>>(static_cast<Sum<T>>(element) * weight);
}

/// Has the compiler hold a value in a register here, and forget how it came about. Left alone, it reorders the sums and
/// the addresses of an unrolled loop until they no longer fit the registers.
template <class Value>
[[gnu::always_inline]] inline void pin([[maybe_unused]] Value& value) {
  if constexpr (!std::floating_point<Value>) asm volatile("" : "+r"(value));
}

template <Multiplicand T>
[[gnu::always_inline]] inline void multiply_add(RunningSum<T>& sum, T element, Sum<T> weight) {
  sum += product_of(element, weight);
  pin(sum);
}

/// `value` times a scale in its stored form, with one more bit, which is to be rounded upwards.
template <Rounds How>
[[gnu::always_inline]] inline std::int32_t scaled_halves(std::int32_t value, FixedMultiplier stored) {
  const auto mantissa = static_cast<std::uint32_t>(stored.mantissa);
#if defined(__thumb__) && !defined(__thumb2__)
  // The Cortex-M0 has no long multiplication, and the library's is of two 64-bit numbers.
  const std::uint32_t low = static_cast<std::uint32_t>(value) & 0xFFFF;
  const std::uint32_t carry = low * (mantissa >> 16) + (low * (mantissa & 0xFFFF) >> 16);
  const std::int32_t middle = (value >> 16) * static_cast<std::int32_t>(mantissa & 0xFFFF) +
                              static_cast<std::int32_t>(carry & 0xFFFF) - (How == Rounds::once ? 0 : 0x8000);
  std::int32_t high = (value >> 16) * static_cast<std::int32_t>(mantissa >> 16) +
                      static_cast<std::int32_t>(carry >> 16) + (middle >> 16) + (How == Rounds::once ? 0 : 1);
#else
  const std::int64_t product = std::int64_t{value} * std::int64_t{mantissa};
  auto high = static_cast<std::int32_t>(product >> 32);
  if constexpr (How != Rounds::once) high += static_cast<std::int32_t>(static_cast<std::uint32_t>(product) >> 31);
#endif
  if constexpr (How == Rounds::twice) high += high >> 31;
  return high >> (stored.exponent - 1);
}

/// From such halves to a level.
class HalvesToLevel {
 public:
  explicit HalvesToLevel(const OutputLevels& output)
      : low_(2 * (output.low - output.zero_point)),
        high_(2 * (output.high - output.zero_point)),
        offset_(2 * output.zero_point + 1) {}

  [[gnu::always_inline]] std::int32_t operator()(std::int32_t halves) const {
    return (clamped(halves, low_, high_) + offset_) >> 1;
  }

 private:
  std::int32_t low_;
  std::int32_t high_;
  std::int32_t offset_;
};

template <Target PackedFor>
struct Portable {
  static constexpr Target target = PackedFor;
  static constexpr const char* isa = PackedFor == generic_target ? "generic" : "portable";
  static constexpr Needs needs = {};

  template <Multiplicand T>
  static constexpr Tiling tiling = tiling_of(PackedFor, product_types<T>);

  /// `to` is aligned to 4 bytes, and its last word may be filled whole.
  template <Element T>
  static void fill_words(T* to, T value, Index count) {
    std::fill_n(to, count, value);
  }

  /// Puts a patch into its place among the tile's. They take turns, four elements at a time.
  template <Multiplicand T>
  static void stage([[maybe_unused]] Tile<T>& tile, [[maybe_unused]] Index slot) {
    if constexpr (tiling<T>.staged_bytes > 0) {
      using Four = Word<4 * bytes_of<T>>;
      const Four* from = as<Four>(tile.patches[slot]);
      const Four* end = as<Four>(tile.patches[slot] + tile.stride);
      Four* to = as<Four>(tile.staged) + slot;
      if (reinterpret_cast<std::uintptr_t>(from) % 4 != 0) {
        for (; from != end; to += tiling<T>.pixels) *to = *from++;
        return;
      }
      for (Index turn = 0; from != end; ++from, turn += tiling<T>.pixels)
        __builtin_memcpy(__builtin_assume_aligned(to + turn, 4), __builtin_assume_aligned(from, 4), sizeof(Four));
    }
  }

  /// Called for a patch that is multiplied by itself, where it lies.
  template <Multiplicand T>
  static void stage_single(Tile<T>& /*tile*/) {}

  /// For one pixel, or for all that a tile has.
  template <Index Pixels, Multiplicand T>
  static void multiply(const Tile<T>& tile) {
    constexpr Index panel = tiling<T>.panel;
    constexpr Index fitting = clamped<Index>(sums_in_registers<T> / panel, 1, Pixels);
    constexpr Index rows = Pixels % fitting == 0 ? fitting : 1;
    constexpr bool is_staged = Pixels > 1 && tiling<T>.staged_bytes > 0;
    Index whole = 0;
    if constexpr (!is_dsp_pair(target, product_types<T>, panel)) {
      whole = tile.columns & -panel;
      for (Index pixel = 0; pixel < Pixels && whole > 0; pixel += rows)
        multiply_panels<rows, is_staged>(tile, pixel, whole);
    }
    if (whole < tile.columns) multiply_singly<is_staged>(tile, Pixels, whole);
  }

  /// A block of whole panels of a depthwise filter, from `count` taps of each pixel. `weights` are its first column's.
  template <Multiplicand T>
  static void sum_taps(const Block<T>& block, const Taps<T>* taps, Index count, const DepthwiseWeight<T>* weights) {
    constexpr Index panel = tiling<T>.depthwise_panel;
    constexpr Index most_panels = larger<Index>(1, (sums_in_registers<T> < 16 ? 4 : AnyQuantized<T> ? 16 : 8) / panel);
    for (Index pixel = 0; pixel < block.pixels; ++pixel) {
      const Taps<T> own{taps[pixel].list, taps[pixel].offset + block.first};
      Sum<T>* sums = block.sums + pixel * tiling<T>.chunk;
      const Index wide = block.columns & -(most_panels * panel);
      if (wide > 0) sum_panels<most_panels>(own, count, weights, sums, wide);
      if constexpr (most_panels > 1) {
        if (wide < block.columns)
          sum_panels<1, T>({own.list, own.offset + wide}, count, weights + wide * count, sums + wide,
                           block.columns - wide);
      }
    }
  }

  /// Adds each column's bias to its sums, scales them and stores their levels. `outputs` are at column 0.
  template <Rounds How, AnyQuantized T>
  [[gnu::noinline]] static void finish(const PackedFilter& filter, const Block<T>& block, T* const* outputs) {
    constexpr Index pixels = tiling<T>.pixels;
    if constexpr (sums_in_registers<T> >= 16) {
      if (block.pixels == pixels) return finish_pixels<How, pixels>(filter, block, outputs, 0);
    }
    for (Index pixel = 0; pixel < block.pixels; ++pixel) finish_pixels<How, 1>(filter, block, outputs, pixel);
  }

  /// `output` may be either operand.
  static void add_and_clamp(const float* a, const float* b, Clamp clamp, float* output, Index count) {
    for (Index i = 0; i < count; ++i) output[i] = clamp(a[i] + b[i]);
  }

  /// Its scales are in the form that this core stores.
  template <Quantized T>
  static void add(const Addition& addition, const T* a, const T* b, T* output, Index count) {
    Addition own = addition;
    if constexpr (target == helium_target) {
      for (FixedMultiplier* scale : {&own.a.scale, &own.b.scale, &own.result})
        *scale = stored_form(generic_target, *scale);
    }
    const HalvesToLevel to_level{own.output};
    const auto scaled = [](const Addition::Operand& operand, T element) {
      return (scaled_halves<Rounds::twice>(level_of(element) * operand.lift + operand.offset, operand.scale) + 1) >> 1;
    };
    for (Index i = 0; i < count; ++i) {
      const std::int32_t sum = scaled(own.a, a[i]) + scaled(own.b, b[i]);
      output[i] = static_cast<T>(to_level(scaled_halves<Rounds::twice>(sum, own.result)));
    }
  }

  /// Raises each of `largest` to the level at the same place in `levels`.
  template <Quantized T>
  static void keep_larger(T* largest, const T* levels, Index count) {
    for (Index i = 0; i < count; ++i) largest[i] = larger(largest[i], levels[i]);
  }

  /// Adds levels onto sums.
  template <Quantized T>
  static void accumulate(std::int32_t* sums, const T* levels, Index count) {
    for (Index i = 0; i < count; ++i) sums[i] += level_of(levels[i]);
  }

 protected:
  /// The columns from `first` on, one sum at a time, in any layout.
  template <bool IsStaged, Multiplicand T>
  [[gnu::noinline]] static void multiply_singly(const Tile<T>& tile, Index pixels, Index first) {
    const T* staged = as<T>(tile.staged);
    for (Index column = first; column < tile.columns; ++column) {
      const Index lane = column % tiling<T>.panel;
      const Index width = smaller(tiling<T>.panel, tile.columns - (column - lane));
      const bool is_pair = is_dsp_pair(target, product_types<T>, width);
      const DenseWeight<T>* weights = tile.weights + (column - lane) * tile.stride + lane;
      for (Index pixel = 0; pixel < pixels; ++pixel) {
        RunningSum<T> sum = 0;
        for (Index depth = tile.depth.begin; depth < tile.depth.end; ++depth) {
          Sum<T> weight = value_of<T>(weights[(is_pair ? dsp_order(depth) : depth) * width]);
          if (is_pair && lane == 0) weight += weight < 0 ? 128 : -128;
          const T element =
              IsStaged ? staged[(depth & -4) * pixels + 4 * pixel + (depth & 3)] : tile.patches[pixel][depth];
          sum += product_of(element, weight);
        }
        tile.sums[pixel * tiling<T>.chunk + column] = static_cast<Sum<T>>(sum);
      }
    }
  }

 private:
  /// Only for Helium do weights keep the sign of their levels.
  template <Multiplicand T>
  [[gnu::always_inline]] static Sum<T> value_of(DenseWeight<T> stored) {
    if constexpr (std::same_as<T, qu8> && target == helium_target) {
      return static_cast<std::uint8_t>(stored);
    } else {
      return stored;
    }
  }

  /// The first `columns` columns of `Rows` pixels, from `pixel` on.
  template <Index Rows, bool IsStaged, Multiplicand T>
  [[gnu::noinline]] static void multiply_panels(const Tile<T>& tile, Index pixel, Index columns) {
    constexpr Index panel = tiling<T>.panel;
    constexpr Index unrolled = tiling<T>.depth_step > 1 ? 4 : 8;
    for (Index column = 0; column < columns; column += panel) {
      RunningSum<T> sums[to_size(Rows)][to_size(panel)] = {};
      const T* patches[IsStaged ? 1 : to_size(Rows)];
      if constexpr (IsStaged) {
        patches[0] = as<T>(tile.staged) + tile.depth.begin * tiling<T>.pixels + 4 * pixel;
      } else {
#pragma GCC unroll 4
        for (Index row = 0; row < Rows; ++row) patches[row] = tile.patches[pixel + row] + tile.depth.begin;
      }
      const DenseWeight<T>* weights = tile.weights + column * tile.stride + tile.depth.begin * panel;
      const DenseWeight<T>* end = weights + tile.depth.size() * panel;
      if constexpr (tiling<T>.depth_step < unrolled) {
        for (Index left = tile.depth.size() % unrolled; left > 0; --left)
          weights = advance<1, IsStaged>(sums, patches, weights);
      }
      while (weights != end) weights = advance<unrolled, IsStaged>(sums, patches, weights);
      Sum<T>* corner = tile.sums + pixel * tiling<T>.chunk + column;
#pragma GCC unroll 24
      for (Index at = 0; at < Rows * panel; ++at)
        corner[at / panel * tiling<T>.chunk + at % panel] = static_cast<Sum<T>>(sums[at / panel][at % panel]);
    }
  }

  /// Adds the products of some depths, and moves the patches on. Returns the next weights.
  template <std::size_t Steps, bool IsStaged, std::size_t Rows, std::size_t Panel, std::size_t Patches, Multiplicand T>
  [[gnu::always_inline]] static const DenseWeight<T>* advance(RunningSum<T> (&sums)[Rows][Panel],
                                                              const T* (&patches)[Patches],
                                                              const DenseWeight<T>* weights) {
#pragma GCC unroll 8
    for (std::size_t step = 0; step < Steps; ++step, weights += Panel) {
#pragma GCC unroll 24
      for (std::size_t at = 0; at < Rows * Panel; ++at) {
        // The shorter side of the tile goes round the quicker, so that fewer operands are held.
        const std::size_t row = Rows < Panel ? at % Rows : at / Panel;
        const std::size_t lane = Rows < Panel ? at / Rows : at % Panel;
        const T element = IsStaged ? patches[0][4 * row + step] : patches[row % Patches][step];
        multiply_add(sums[row][lane], element, value_of<T>(weights[lane]));
      }
    }
#pragma GCC unroll 4
    for (const T*& patch : patches) pin(patch += IsStaged ? Steps * to_size(tiling<T>.pixels) : Steps);
    pin(weights);
    return weights;
  }

  /// Goes through `channels` in steps of `Panels`.
  template <Index Panels, Multiplicand T>
  [[gnu::noinline]] static void sum_panels(Taps<T> taps, Index count, const DepthwiseWeight<T>* weights,
                                           Sum<T>* results, Index channels) {
    constexpr Index panel = tiling<T>.depthwise_panel;
    constexpr Index lanes = Panels * panel;
    for (const Sum<T>* end = results + channels; results != end; results += lanes, taps.offset += lanes) {
      RunningSum<T> sums[to_size(lanes)] = {};
      const DepthwiseWeight<T>* panels[to_size(Panels)];
#pragma GCC unroll 4
      for (const DepthwiseWeight<T>*& own : panels) own = std::exchange(weights, weights + panel * count);
      const T* const* tap = taps.list;
      do {
        const T* pixel = *tap + taps.offset;
        pin(pixel);
        // Where taps come in groups, a weight's place is not simply its lane.
        [[maybe_unused]] const Index number = tap - taps.list;
#pragma GCC unroll 16
        for (Index lane = 0; lane < lanes; ++lane) {
          Index place = lane % panel;
          if constexpr (tiling<T>.depthwise_group > 1)
            place = tap_index(tiling<T>, count, place, number) - number * panel;
          multiply_add(sums[lane], pixel[lane], panels[lane / panel][place]);
        }
#pragma GCC unroll 4
        for (const DepthwiseWeight<T>*& own : panels) pin(own += panel);
      } while (++tap != taps.list + count);
#pragma GCC unroll 16
      for (Index lane = 0; lane < lanes; ++lane) results[lane] = static_cast<Sum<T>>(sums[lane]);
    }
  }

  /// `Pixels` pixels from `pixel` on share each load of a column's words.
  template <Rounds How, Index Pixels, AnyQuantized T>
  [[gnu::always_inline]] static void finish_pixels(const PackedFilter& filter, const Block<T>& block, T* const* outputs,
                                                   Index pixel) {
    const HalvesToLevel to_level{filter.header().output};
    const Index table = word_index(target, filter.layout->padded_columns, 1, 0);
    constexpr Index next_column = word_index(target, 0, 0, 1);
    const std::int32_t* sums = block.sums + pixel * tiling<T>.chunk;
    const std::int32_t* end = sums + block.columns;
    const std::int32_t* words = words_of(filter) + block.first * next_column;
    T* levels[to_size(Pixels)];
#pragma GCC unroll 4
    for (Index row = 0; row < Pixels; ++row) levels[row] = outputs[pixel + row] + block.first;
    for (; sums != end; ++sums, words += next_column) {
      const std::int32_t bias = words[0];
      FixedMultiplier scale{words[table], words[2 * table]};
      if constexpr (target == helium_target) scale = stored_form(generic_target, scale);
#pragma GCC unroll 4
      for (Index row = 0; row < Pixels; ++row) {
        const std::int32_t sum = wrapping_add(sums[row * tiling<T>.chunk], bias);
        *levels[row]++ = static_cast<T>(to_level(scaled_halves<How>(sum, scale)));
      }
    }
  }
};

template <class C>
concept Core = std::derived_from<C, Portable<C::target>>;

template <Core C, Needs Needed>
struct Trimmed : C {
  static constexpr Needs needs = Needed;
};

}  // namespace lapwing::detail::mcu

#pragma once
// The formats of packed weights. Each lies beside its kernels, and is portable.
//
// A format is a struct with a number of its own, `kind`, which stored bytes carry, and four static functions. `lay_out`
// works out a filter's sizes, and `pack` writes the bytes of each type that it can hold. `scratch_bytes` is what a call
// needs, and `most_scratch_bytes` the most that this can be on any target.

#include <concepts>
#include <cstdint>

#include "lapwing/kernels/depthwise/simd/bytes_format.hpp"
#include "lapwing/kernels/depthwise/simd/floats_format.hpp"
#include "lapwing/kernels/depthwise/simd/pairs_format.hpp"
#include "lapwing/kernels/product/int16_format.hpp"
#include "lapwing/kernels/product/mcu_format.hpp"
#include "lapwing/kernels/product/plain_format.hpp"
#include "lapwing/kernels/product/simd/panel_format.hpp"
#include "lapwing/kernels/product/simd/winograd_format.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

template <class F>
concept WeightFormat = requires(FilterLayout& layout, const ProductKernel& kernel, const Placement& placement) {
  { F::kind } -> std::convertible_to<std::uint8_t>;
  F::lay_out(layout, kernel);
  { F::scratch_bytes(layout, placement) } -> std::same_as<Index>;
  { F::most_scratch_bytes(layout.shape, placement) } -> std::same_as<Index>;
};

template <WeightFormat... Listed>
struct WeightFormatList {
  static constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
    ((layout.kind == Listed::kind ? Listed::lay_out(layout, kernel) : void()), ...);
  }

  static constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
    return (... + (layout.kind == Listed::kind ? Listed::scratch_bytes(layout, placement) : 0));
  }

  static constexpr Index most_scratch_bytes(const FilterShape& shape, const Placement& placement) {
    Index most = 0;
    ((most = larger(most, Listed::most_scratch_bytes(shape, placement))), ...);
    return round_up(most, buffer_alignment);
  }

  template <Multiplicand T>
  static void pack(const Packing<T>& packing) {
    (pack_if_in<Listed>(packing), ...);
  }

 private:
  template <WeightFormat F, Multiplicand T>
  static void pack_if_in([[maybe_unused]] const Packing<T>& packing) {
    if constexpr (requires { F::pack(packing); }) {
      if (packing.layout.kind == F::kind) F::pack(packing);
    }
  }
};

using WeightFormats = WeightFormatList<PlainFormat,           //
                                       mcu::DenseFormat,      //
                                       mcu::DepthwiseFormat,  //
                                       PanelFormat,           //
                                       DotFormat,             //
                                       WinogradFormat,        //
                                       FloatDepthwiseFormat,  //
                                       ByteDepthwiseFormat,   //
                                       PairDepthwiseFormat,   //
                                       Int16Format>;

/// Holds no weights. It is at least as large as any of those above for a matrix, and needs as much scratch.
struct LargestFormat {
  static constexpr std::uint8_t kind = 255;

  static constexpr void lay_out(FilterLayout& layout) {
    constexpr Index widest = 64;
    layout.alignment = buffer_alignment;
    layout.weight_columns = round_up(layout.shape.columns, widest);
    layout.padded_columns = layout.weight_columns + widest;
    layout.column_bytes = round_up(layout.shape.channels, widest) * (layout.shape.quantized() ? 2 : 4);
  }
};

constexpr void lay_out(FilterLayout& layout, const ProductKernel& kernel) {
  if (layout.kind == LargestFormat::kind) return LargestFormat::lay_out(layout);
  WeightFormats::lay_out(layout, kernel);
}

/// Scratch for one call of the filter's kernels, whichever rows it computes.
constexpr Index scratch_bytes(const FilterLayout& layout, const Placement& placement) {
  if (layout.kind == LargestFormat::kind) return WeightFormats::most_scratch_bytes(layout.shape, placement);
  return WeightFormats::scratch_bytes(layout, placement);
}

template <Multiplicand T>
void pack_filter(const Packing<T>& packing) {
  WeightFormats::pack(packing);
}

}  // namespace lapwing::detail::inline LAPWING_ISA

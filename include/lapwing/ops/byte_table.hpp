#pragma once
// Any function from one quantised byte to another is a table of 256 results, worked out once.

#include <concepts>
#include <cstdint>

#include "lapwing/ops/pixel_runs.hpp"
#include "lapwing/ops/plan.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

/// As in `Lookup`.
constexpr int flipped_bits_of(const std::uint8_t* table) {
  for (int byte = 0; byte < 256; ++byte) {
    if (table[byte] != (byte ^ table[0])) return -1;
  }
  return table[0];
}

struct LookupPlan {
  Index pixels;
  Index channels;
  const void* table;
  int flipped_bits;

  void fields(FieldVisitor auto& visit) const { visit(pixels, channels, Stored{table, 256}, flipped_bits); }
  static KernelName kernel(const Backend auto& backend) { return kernel_for<Lookup>(backend, "table"); }

  constexpr Work work() const {
    Work all = pixelwise_work(pixels, channels, flipped_bits < 0 ? 16 : 1);
    all.is_view = flipped_bits == 0;
    return all;
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    backend.run(Lookup{longest_runs(tensors.in<std::uint8_t>(), tensors.out<std::uint8_t>(), slice.units, channels),
                       as<std::uint8_t>(table), flipped_bits});
  }
};

struct ByteTable {
  std::uint8_t results[256] = {};
  int flipped_bits = -1;  ///< As in `Lookup`.

  /// `function` maps a level of `In` to a level of `Out`, which is then saturated.
  template <Quantized In, Quantized Out, std::invocable<std::int32_t> Function>
  static constexpr ByteTable of(const Function& function) {
    ByteTable table;
    for (std::int32_t level = lowest_level<In>; level <= highest_level<In>; ++level) {
      table.results[level & 0xFF] = static_cast<std::uint8_t>(saturate<Out>(function(level)));
    }
    table.flipped_bits = flipped_bits_of(table.results);
    return table;
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA

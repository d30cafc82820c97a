#pragma once
// A plain description of a backend's kernels: all that planning and packing need to know.

#include <cstdint>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing {
namespace detail {

struct ProductKernel;

}  // namespace detail

/// The instruction that multiplies quantised values and adds the products into 32-bit lanes.
enum class IntegerDot : std::uint8_t {
  pairs,           ///< Two int16 products a lane (`pmaddwd`, `smlal`). Byte forms that saturate are never used.
  unsigned_quads,  ///< Four products of an unsigned input and a signed weight (`vpdpbusd`).
  signed_quads,    ///< Four products of signed bytes (`sdot`).
};

struct Target {
  static constexpr std::uint8_t vector_family = 1;

  std::uint8_t family = 0;  ///< Tells the backends apart in the label of packed bytes, so a number is never used again.
  std::uint8_t registers = 0;
  IntegerDot dot = IntegerDot::pairs;
  std::uint8_t product_count = 0;
  Index lanes = 1;  ///< 32-bit values in a vector.
  /// The backend's list of product kernels. A filter that none of them takes runs on the scalar ones.
  const detail::ProductKernel* products = nullptr;

  /// Whether nearly every job has a vector kernel.
  constexpr bool is_vector() const { return family == vector_family; }

  friend constexpr bool operator==(const Target& a, const Target& b) {
    return a.family == b.family && a.registers == b.registers && a.dot == b.dot && a.lanes == b.lanes;
  }
};

}  // namespace lapwing

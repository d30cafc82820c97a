#pragma once
// Long sums on vectors: short blocks are added plainly, and their totals as in `LongSum`.

#include <concepts>

#include "lapwing/kernels/simd/vectors.hpp"

namespace lapwing::detail::simd {
inline namespace LAPWING_ISA {

/// The additions to one lane that make a block.
inline constexpr Index block_terms = 32;

/// A dot product of more terms than this is taken in pieces of `piece_terms`. Those of ordinary layers are shorter,
/// and stay in registers from their first term to their last.
inline constexpr Index longest_whole_product = 16384;
inline constexpr Index piece_terms = 1024;

[[gnu::always_inline]] inline auto is_finite(Floats values) { return (xsimd::abs)(values) < Floats(__builtin_inff()); }

/// A `LongSum` in each lane.
class LongSums {
 public:
  [[gnu::always_inline]] void add(Floats terms) {
    const Floats corrected = terms - excess_;
    const Floats next = sums_ + corrected;
    excess_ = xsimd::select(is_finite(next), (next - sums_) - corrected, Floats(0.0F));
    sums_ = next;
  }
  [[gnu::always_inline]] Floats value() const { return sums_; }

 private:
  Floats sums_ = Floats(0.0F);
  Floats excess_ = Floats(0.0F);
};

/// The total of `sum_of(first, count)` over the blocks of `length` indices. Integers are exact in one block.
template <Index Block, std::invocable<Index, Index> SumOf>
[[gnu::always_inline]] inline auto sum_in_blocks(Index length, const SumOf& sum_of) {
  if constexpr (std::same_as<std::invoke_result_t<SumOf, Index, Index>, Ints>) {
    return sum_of(0, length);
  } else {
    if (length <= Block) return sum_of(0, length);
    LongSums total;
    for (Index first = 0; first < length; first += Block) total.add(sum_of(first, smaller(Block, length - first)));
    return total.value();
  }
}

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail::simd

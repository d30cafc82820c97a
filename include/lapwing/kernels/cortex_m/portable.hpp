#pragma once
// What a Cortex-M core supplies to the kernels, as plain loops over the same packed bytes. They are the definition of
// the assembly, take the cases that it leaves, and let a model that was exported for a board run on a laptop.

#include <concepts>
#include <cstdint>
#include <cstring>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/product/cortex_m_format.hpp"
#include "lapwing/kernels/product/scalar.hpp"

namespace lapwing::detail::cortex_m {

/// How a filter's sums become levels, read from its header once for a whole job.
struct Finishing {
  explicit Finishing(const PackedFilter& filter)
      : words(as<std::int32_t>(filter.bytes + FilterLayout::header_bytes)),
        table_length(filter.layout->padded_columns),
        output(filter.header().output),
        layout(filter.layout),
        scaling(filter.header().scaling),
        is_short(scaling == Scaling::fixed_point && filter.header().shifts_right) {}

  const std::int32_t* words;
  Index table_length;
  OutputLevels output;
  const FilterLayout* layout;
  Scaling scaling;
  bool is_short;  ///< The assembly's arithmetic applies.
};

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

template <Target PackedFor>
struct Portable {
  static constexpr Target target = PackedFor;
  static constexpr const char* isa = "portable";
  static constexpr Needs needs = {};
  /// Whether there are `finish_short`, `multiply_tile`, `sum_taps`, `add`, `keep_larger` and `accumulate` too.
  static constexpr bool is_native = false;

  static void copy(void* to, const void* from, Index bytes) { std::memcpy(to, from, to_size(bytes)); }
  static void fill(void* to, std::int32_t level, Index bytes) { std::memset(to, level & 0xFF, to_size(bytes)); }

  /// One patch times four columns that lie `stride` apart.
  template <Quantized T>
  static void multiply_four(const T* patch, const T* weights, Index stride, std::int32_t* sums, Index depth) {
    for (Index column = 0; column < 4; ++column, weights += stride) {
      std::int32_t sum = 0;
      for (Index i = 0; i < depth; ++i) sum = wrapping_add(sum, level_of(patch[i]) * level_of(weights[i]));
      sums[column] = sum;
    }
  }

  /// Adds the bias to the sums of `count` columns from `first` on, scales them and stores their levels.
  template <Quantized T>
  [[gnu::noinline]] static void finish(const Finishing& finishing, const std::int32_t* sums, Index first, Index count,
                                       T* output) {
    for (Index i = 0; i < count; ++i) {
      const auto word = [&](Index table) { return finishing.words[word_index(*finishing.layout, table, first + i)]; };
      FixedMultiplier scale{word(1), word(2)};
      if (finishing.scaling == Scaling::fixed_point) scale = plain_form(target, scale);
      output[i] = static_cast<T>(finishing.output(scalar::scale_accumulator(
          wrapping_add(sums[i], word(0)), finishing.scaling, scale.mantissa, scale.exponent)));
    }
  }
};

template <class C>
concept Core = std::derived_from<C, Portable<C::target>>;

template <Core C, Needs Needed>
struct Trimmed : C {
  static constexpr Needs needs = Needed;
};

template <Core C, Quantized T>
[[gnu::always_inline]] inline void finish(const Finishing& finishing, const std::int32_t* sums, Index first,
                                          Index count, T* output) {
  if constexpr (C::is_native) {
    if (!C::needs.any_scaling || finishing.is_short) return C::finish_short(finishing, sums, first, count, output);
  }
  if constexpr (!C::is_native || C::needs.any_scaling) C::finish(finishing, sums, first, count, output);
}

[[gnu::noinline]] inline void store_sums(const Finishing& finishing, const std::int32_t* sums, Range columns,
                                         std::int32_t* pixel) {
  for (Index column = columns.begin; column < columns.end; ++column)
    pixel[column] = wrapping_add(*sums++, finishing.words[word_index(*finishing.layout, 0, column)]);
}

/// The epilogue of `count` columns from `first` on. `pixel` is at column 0.
template <Core C, Element Out>
[[gnu::always_inline]] inline void store(const Finishing& finishing, const std::int32_t* sums, Index first, Index count,
                                         Out* pixel) {
  if constexpr (std::same_as<Out, std::int32_t>) {
    store_sums(finishing, sums, {first, first + count}, pixel);
  } else {
    finish<C>(finishing, sums, first, count, pixel + first);
  }
}

}  // namespace lapwing::detail::cortex_m

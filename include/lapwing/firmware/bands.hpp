#pragma once
// How exported models get by with less memory than their tensors: they compute a *band* of pixels at a time. An output
// can then overwrite the input that is no longer needed, and of a tensor between fused nodes only a window exists.

#include <cstddef>

#include "lapwing/core/copy.hpp"
#include "lapwing/core/image.hpp"
#include "lapwing/core/storage.hpp"

namespace lapwing::detail {

/// A whole, dense tensor.
template <Element T>
Pixels<const T> from(const void* memory, Index channels) {
  return {as<T>(memory), channels};
}

template <Element T>
Pixels<T> into(void* memory, Index channels) {
  return {as<T>(memory), channels};
}

/// For a loop over consecutive ranges of `count` pixels.
class Bands {
 public:
  static constexpr Bands forwards(Index count, Index band) { return {count, band, 0, band}; }
  static constexpr Bands through(Range pixels, Index band) { return {pixels.end, band, pixels.begin, band}; }
  static constexpr Bands backwards(Index count, Index band) { return {count, band, (count - 1) / band * band, -band}; }

  struct End {};
  constexpr Bands begin() const { return *this; }
  static constexpr End end() { return {}; }
  constexpr Range operator*() const { return {first_, smaller(count_, first_ + band_)}; }
  constexpr void operator++() { first_ += step_; }
  constexpr bool operator!=(End /*end*/) const { return first_ >= 0 && first_ < count_; }

 private:
  constexpr Bands(Index count, Index band, Index first, Index step)
      : count_(count), band_(band), first_(first), step_(step) {}

  Index count_;
  Index band_;
  Index first_;
  Index step_;
};

/// The pixels of `wanted` that a window lacks, where neither end of it lies before that of `held`.
constexpr Range missing_from(Range held, Range wanted) {
  return wanted.empty() ? Range{held.end, held.end} : Range{larger(held.end, wanted.begin), wanted.end};
}

/// The part of a tensor that its one reader needs for its next band.
template <Element T>
class Window {
 public:
  Window(std::byte* memory, Index channels) : memory_(memory), channels_(channels) {}

  /// Keeps what it has of `wanted`, and returns the rest, for the writer to compute.
  [[gnu::noinline]] Range slide_to(Range wanted) {
    const Range missing = missing_from(held_, wanted);
    if (wanted.empty()) return missing;
    const Index pixel_bytes = channels_ * bytes_of<T>;
    if (missing.begin > wanted.begin) {
      copy_forwards(memory_, memory_ + (wanted.begin - held_.begin) * pixel_bytes,
                    (missing.begin - wanted.begin) * pixel_bytes);
    }
    held_ = wanted;
    return missing;
  }

  Pixels<const T> in() const { return {as<T>(memory_), channels_, held_.begin}; }
  Pixels<T> out() const { return {as<T>(memory_), channels_, held_.begin}; }

 private:
  std::byte* memory_;
  Index channels_;
  Range held_ = {};
};

}  // namespace lapwing::detail

#pragma once
// One axis of a transposed convolution, taken apart into ordinary convolutions.
//
// Cut the output into *cells* of `stride` pixels. The pixel at the same place in every cell, a *phase*, is reached by
// the same few taps of the filter, from inputs at the same distance from its cell. So each phase is a convolution at
// stride 1, with no multiplication by the zeros that a stride implies, and no scatter.

#include <numeric>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/isa.hpp"

namespace lapwing::detail::inline LAPWING_ISA {

struct StridePhase {
  Index taps = 0;         ///< None if the stride jumps over this phase.
  Index first_input = 0;  ///< That cell 0 reads.
  Index first_tap = 0;    ///< The filter's tap for that input. Later inputs take earlier taps.
};

/// Neighbouring phases that one window serves, so that one filter computes them as its columns.
struct PhaseRun {
  Range phases = {};
  Index taps = 1;
  Index first_input = 0;
  Index crop = 0;  ///< Output pixel = cell * stride + phase - crop.

  /// Which taps of the run's window one of its phases has.
  constexpr Range taps_of(const StridePhase& phase) const {
    return {phase.first_input - first_input, phase.first_input - first_input + phase.taps};
  }
};

enum class Folding : unsigned char {
  none,
  equal_windows,
  all,  ///< In cells of the uncropped output, where all phases end on the same input. Shorter ones get zero weights.
};

struct TransposedAxis {
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index crop = 0;

  /// Between a phase's taps, in the filter and in the input.
  constexpr Index tap_step() const { return stride / std::gcd(stride, dilation); }
  constexpr Index input_step() const { return dilation / std::gcd(stride, dilation); }

  constexpr StridePhase phase(Index place, Index already_cropped = 0) const {
    const Index uncropped = place + crop - already_cropped;
    const Index step = tap_step();
    for (Index tap = dilation == 1 ? uncropped % stride : 0; tap < smaller(taps, step); ++tap) {
      if ((uncropped - tap * dilation) % stride != 0) continue;
      const Index count = ceil_div(taps - tap, step);
      const Index last = tap + (count - 1) * step;
      return {count, (uncropped - last * dilation) / stride, last};
    }
    return {};
  }

  /// The run that starts at `place`. Folding requires a dilation of 1.
  constexpr PhaseRun run_from(Index place, Folding folding) const {
    if (folding == Folding::all) return {{0, stride}, ceil_div(taps, stride), 1 - ceil_div(taps, stride), crop};
    const StridePhase first = phase(place);
    Index end = place + 1;
    if (folding == Folding::equal_windows) {
      // Within an uncropped cell the number of taps changes once, where the filter's last, short group of taps ends.
      const Index within = (place + crop) % stride;
      end = smaller(stride, place - within + (within < taps % stride ? taps % stride : stride));
    }
    return {{place, end}, larger<Index>(1, first.taps), first.first_input};
  }

  /// The cells in which a run has a pixel among `pixels`.
  constexpr Range cells(const PhaseRun& run, Range pixels) const {
    return {ceil_div(pixels.begin + run.crop - (run.phases.end - 1), stride),
            ceil_div(pixels.end + run.crop - run.phases.begin, stride)};
  }
};

}  // namespace lapwing::detail::inline LAPWING_ISA

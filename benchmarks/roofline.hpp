#pragma once
// The library's roofline for the kernels of this build, and the core's clock.

#include <cstdint>

#include "lapwing/analysis/roofline.hpp"
#include "lapwing/backends/simd.hpp"

namespace bench {

/// Only the one job, so that no other kernel is compiled.
struct Spinner {
  static void run(const lapwing::detail::SpinProducts& job) { lapwing::Simd::run(job); }
};
inline constexpr lapwing::detail::KernelSet spinner{"", "", {}, lapwing::detail::KernelTable::of<Spinner>()};

class Roofline : public lapwing::detail::Roofline {
 public:
  Roofline() : lapwing::detail::Roofline{lapwing::Dispatch{spinner}, 0.03} {}

  double hertz() const { return hertz_; }

 private:
  /// Each addition waits for the one before, and takes one cycle.
  double measure_hertz() const {
    constexpr int steps = 1 << 16;
    return steps / least_seconds([] {
             std::uint64_t sum = 0;
             std::uint64_t term = 1;
             asm volatile("" : "+r"(term));
#pragma GCC unroll 16
             for (int step = 0; step < steps; ++step) {
               sum += term;
               asm volatile("" : "+r"(sum));
             }
             return sum;
           });
  }

  double hertz_ = measure_hertz();
};

}  // namespace bench

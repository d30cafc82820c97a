#pragma once
// `Simd` for typed operators, without compiling its kernels again.

#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/backends/simd.hpp"

namespace test {

/// It plans and packs as `Simd` does, and runs the linked kernels of the same instruction set.
struct LinkedSimd : lapwing::Simd {
  template <class Job>
  static void run(const Job& job) {
    static const lapwing::Dispatch linked = target().lanes > 1 ? *lapwing::runtime_simd(isa()) : lapwing::Dispatch{};
    linked.run(job);
  }
};

/// The same, and small layers take their steps on its `Streams`, as they do on `Simd` itself.
struct StreamingSimd : LinkedSimd {
  using Builtin = StreamingSimd;
};

}  // namespace test

// Writes the packed bytes of packed_layers.hpp into the current folder, with the headers of a release. Packing is
// portable, so any host records every instruction set.

#include <algorithm>
#include <fstream>
#include <string>

#include "lapwing/backends/scalar.hpp"
#include "packed_layers.hpp"

namespace {

using namespace lapwing;

template <Target Kernels>
struct PacksFor : Scalar {
  static constexpr Target target() { return Kernels; }
};

template <Target Kernels>
void record(const std::string& isa) {
  test::stored::for_each_layer([&](const auto& layer) {
    if (std::ranges::count(layer.isas, isa) == 0) return;
    const auto made = layer.from_weights(PacksFor<Kernels>{});
    const auto bytes = made.packed().bytes;
    std::ofstream{layer.name + '.' + isa + ".bin", std::ios::binary}.write(reinterpret_cast<const char*>(bytes.data()),
                                                                           std::ssize(bytes));
  });
}

}  // namespace

int main() {
  record<Target{}>("generic");
  record<Target{KernelFamily::simd, 4, 16}>("sse2");
  record<Target{KernelFamily::simd, 8, 16}>("avx2");
  record<Target{KernelFamily::simd, 16, 32}>("avx512");
  record<Target{KernelFamily::simd, 16, 32, IntegerDot::unsigned_quads}>("avx512vnni");
  record<Target{KernelFamily::simd, 4, 32}>("neon");
  record<Target{KernelFamily::simd, 4, 32, IntegerDot::signed_quads}>("neon-dot");
  record<Target{KernelFamily::cortex_m, 1, 14}>("dsp");
  record<Target{KernelFamily::cortex_m, 4, 8}>("helium");
}

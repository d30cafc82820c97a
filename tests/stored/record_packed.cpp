// Writes the packed bytes of packed_layers.hpp into the current folder, with the headers of a release: those of the
// scalar and Cortex-M backends, and of the instruction set that it is compiled for.

#include <algorithm>
#include <fstream>
#include <string>

#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/backends/simd.hpp"
#include "packed_layers.hpp"

namespace {

using namespace lapwing;

template <StaticBackend B>
void record(const std::string& isa) {
  test::stored::for_each_layer([&](const auto& layer) {
    if (std::ranges::count(layer.isas, isa) == 0) return;
    const auto made = layer.from_weights(B{});
    const auto bytes = made.packed().bytes;
    std::ofstream{layer.name + '.' + isa + ".bin", std::ios::binary}.write(reinterpret_cast<const char*>(bytes.data()),
                                                                           std::ssize(bytes));
  });
}

}  // namespace

int main() {
  record<Scalar>("generic");
  record<Simd>(Simd::isa());
  record<CortexMDsp>("dsp");
  record<CortexMHelium>("helium");
}

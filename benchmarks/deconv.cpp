// Transposed convolutions from FCN, ENet and ESPNet.

#include "lapwing/ops/deconv2d.hpp"
#include "layer_cases.hpp"

namespace {

using namespace lapwing;

struct Row {
  const char* name;
  Index height, width, taps, stride, padding, adjustment, inputs, outputs;

  constexpr Shape input() const { return {1, height, width, inputs}; }
  constexpr Shape weights() const { return {outputs, taps, taps, inputs}; }
};

constexpr Row rows[] = {
#include "deconv_layers.inc"
};

struct Layers {
  template <std::size_t I>
  static auto make(const StaticBackend auto& backend, const auto&... values) {
    constexpr Row row = rows[I];
    constexpr Index before = row.padding / 2;
    constexpr Index after = row.padding - before;
    return Deconv2d{backend,
                    stride<row.stride> | padding<before, before, after, after> | adjustment<row.adjustment> |
                        tuned_for<row.height, row.width>,
                    values...};
  }
};

}  // namespace

std::vector<bench::Case> bench::cases() { return layer_cases<rows, Layers>(); }

// Dense convolutions: first layers, 3x3 and pointwise layers of image networks, and a last layer.

#include "lapwing/ops/conv2d.hpp"
#include "layer_cases.hpp"

namespace {

using namespace lapwing;

struct Row {
  const char* name;
  Index size, taps, stride, dilation, inputs, outputs;

  constexpr Shape input() const { return {1, size, size, inputs}; }
  constexpr Shape weights() const { return {outputs, taps, taps, inputs}; }
};

constexpr Row rows[] = {
    {"mobilenet_first", 224, 3, 2, 1, 3, 32}, {"resnet_first", 224, 7, 2, 1, 3, 64},
    {"resnet_56", 56, 3, 1, 1, 64, 64},       {"resnet_14", 14, 3, 1, 1, 256, 256},
    {"resnet_down", 28, 3, 2, 1, 128, 256},   {"expand", 56, 1, 1, 1, 24, 144},
    {"project", 7, 1, 1, 1, 960, 160},        {"dilated", 64, 3, 1, 4, 32, 32},
    {"to_rgb", 128, 3, 1, 1, 32, 3},
};

struct Layers {
  template <std::size_t I>
  static auto make(const StaticBackend auto& backend, const auto&... values) {
    constexpr Row row = rows[I];
    return Conv2d{backend, stride<row.stride> | dilation<row.dilation> | same_padding | tuned_for<row.size>, values...,
                  relu};
  }
};

}  // namespace

std::vector<bench::Case> bench::cases() { return layer_cases<rows, Layers>(); }

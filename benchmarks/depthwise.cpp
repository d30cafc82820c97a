// Depthwise convolutions, with every window that has a kernel of its own and one that has not.

#include "lapwing/ops/conv2d.hpp"
#include "layer_cases.hpp"

namespace {

using namespace lapwing;

struct Row {
  const char* name;
  Index size, taps, stride, dilation, outputs;

  constexpr Shape input() const { return {1, size, size, outputs}; }
  constexpr Shape weights() const { return {1, taps, taps, outputs}; }
};

constexpr Row rows[] = {
    {"3x3_112", 112, 3, 1, 1, 32}, {"3x3_down", 112, 3, 2, 1, 96},    {"3x3_14", 14, 3, 1, 1, 576},
    {"3x3_7", 7, 3, 1, 1, 960},    {"3x3_dilated", 33, 3, 1, 2, 480}, {"5x5_28", 28, 5, 1, 1, 240},
    {"5x5_down", 56, 5, 2, 1, 72}, {"7x7_28", 28, 7, 1, 1, 192},
};

struct Layers {
  template <std::size_t I>
  static auto make(const StaticBackend auto& backend, const auto&... values) {
    constexpr Row row = rows[I];
    return DepthwiseConv2d{backend, stride<row.stride> | dilation<row.dilation> | same_padding, values..., relu6};
  }
};

}  // namespace

std::vector<bench::Case> bench::cases() { return layer_cases<rows, Layers>(); }

// Integer Winograd relies on bounds: its transforms must fit 16 bits, and a multiple of each sum 32.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lapwing/ops/conv2d.hpp"
#include "support/backends.hpp"

using namespace lapwing;
using namespace lapwing::detail;

namespace {

constexpr Index side = 6;
constexpr Index places = (side - 2) * (side - 2);

/// One column over a 6x6 image. Every channel has the same `pattern` and the same weight at every tap.
void check_extreme(const Dispatch& kernels, std::uint8_t place, int (*pattern)(Index y, Index x),
                   bool negative_weights) {
  FilterShape shape{.window = {.taps = {3, 3}}, .channels = 2 * kernels.target().lanes, .types = byte_product};
  while (takes(kernels.target().products[place], shape)) ++shape.channels;
  --shape.channels;
  const FilterLayout layout = layout_for(kernels.target(), place, shape);
  const std::vector<qu8> weights(to_size(shape.depth()), negative_weights ? qu8{0} : qu8{255});
  const double largest_sum = 255.0 * 255 * static_cast<double>(shape.depth());
  const FilterHeader header{.weight_zero_point = negative_weights ? 255 : 0, .output = {128, 0, 255}};
  HeapStorage packed{layout.packed_bytes()};
  // A tap that is lit adds 14 levels.
  const auto column_at = [&](Index /*column*/) {
    return FilterColumn<qu8>{weights.data(),   3 * shape.channels, shape.channels, 1, {0, 3}, {0, 3}, 0,
                             126 / largest_sum};
  };
  pack_filter<qu8>({layout, header, column_at, packed.data()});

  std::vector<qu8> input;
  for (Index i = 0; i < side * side; ++i)
    input.insert(input.end(), to_size(shape.channels), static_cast<qu8>(255 * pattern(i / side, i % side)));
  qu8 output[places] = {};
  const Placement placement{{side, side}, {side - 2, side - 2}};
  HeapStorage scratch{scratch_bytes(layout, placement)};
  kernels.run(Convolve<qu8>{{&layout, packed.data()},
                            placement,
                            {input.data(), side * shape.channels, shape.channels},
                            {output, side - 2, 1},
                            {0, side - 2},
                            {0, 1},
                            scratch.data()});

  for (Index at = 0; at < places; ++at) {
    int lit = 0;
    for (Index tap = 0; tap < 9; ++tap) lit += pattern(at / (side - 2) + tap / 3, at % (side - 2) + tap % 3);
    CHECK(level_of(output[at]) == 128 + (negative_weights ? -14 : 14) * lit);
  }
}

}  // namespace

TEST_CASE("integer Winograd is exact at the most channels that it takes, with the largest bytes") {
  for (const Dispatch& kernels : test::all_kernels()) {
    for (std::uint8_t place = 0; place < kernels.target().product_count; ++place) {
      const ProductKernel& kernel = kernels.target().products[place];
      const bool is_for_three_taps = kernel.format.patch == 2 || kernel.format.patch == 4;
      if (!is_for_three_taps || kernel.types != byte_product || kernel.columns > kernels.target().lanes) continue;
      for (const bool negative : {false, true}) {
        check_extreme(
            kernels, place, [](Index, Index) { return 1; }, negative);
        // The signs of the input transform's first row, which make its result largest.
        check_extreme(
            kernels, place, [](Index y, Index x) { return (y == 2) == (x == 2) ? 1 : 0; }, negative);
      }
    }
  }
}

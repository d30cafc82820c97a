#include "lapwing/plan/tight_placement.hpp"

#include <doctest/doctest.h>

#include "support/random.hpp"

using namespace lapwing;
using detail::board::Buffer;

TEST_CASE("a chain of layers swings between the arena's ends, in one tensor and a lead") {
  std::vector<Buffer> buffers;
  for (Index layer = 0; layer < 9; ++layer) buffers.push_back({{1000, {layer, layer + 2}}, 4, {layer - 1, 100, 100}});
  CHECK(detail::board::place_buffers(buffers, 0) == 1100);
}

TEST_CASE("buffers that live together overlap only as their lead allows") {
  Index overlaps = 0;
  for (Index seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    test::Random random{seed};
    std::vector<Buffer> buffers;
    for (Index step = 0; step < 9; ++step) {
      Buffer buffer{{random.between(0, 300), {step, step + random.pick<Index>({1, 2, 2, 2, 4})}},
                    random.pick<Index>({4, 8})};
      if (step > 0 && buffers.back().place.life.end == step + 1) {
        buffer.lead = {step - 1, random.between(0, buffer.place.bytes), random.between(0, buffers.back().place.bytes)};
      }
      buffers.push_back(buffer);
    }
    const Index size = detail::board::place_buffers(buffers, 0);
    CHECK(size == detail::board::extent_of(buffers));
    for (std::size_t later = 0; later < buffers.size(); ++later) {
      const auto& [b, alignment, lead] = buffers[later];
      CHECK((b.offset >= 0 && b.offset % alignment == 0));
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const detail::Allocation& a = buffers[earlier].place;
        const bool apart = a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset || a.bytes * b.bytes == 0;
        if (apart || a.life.end <= b.life.begin) continue;
        ++overlaps;
        CHECK(lead.input == static_cast<Index>(earlier));
        CHECK((b.offset + lead.below <= a.offset || a.offset + lead.above <= b.offset));
      }
    }
  }
  CHECK(overlaps > 100);
}

#include <doctest/doctest.h>

#include <memory>

#include "firmware/kernel_cases.hpp"

namespace {

/// The sanitizer watches the ends.
struct HeapMemory {
  std::unique_ptr<std::byte[]> slots[7];

  std::byte* exact(int slot, lapwing::Index bytes, lapwing::Index /*alignment*/) {
    slots[slot] = std::make_unique<std::byte[]>(static_cast<std::size_t>(bytes));
    return slots[slot].get();
  }
};

}  // namespace

TEST_CASE("on a host, the microcontrollers' backends give the scalar backend's bytes") {
  HeapMemory memory;
  CHECK(test::first_disagreement<lapwing::Microcontroller>(memory, 200) == 200);
  CHECK(test::first_disagreement<lapwing::CortexMDsp>(memory, 200) == 200);
  CHECK(test::first_disagreement<lapwing::CortexMHelium>(memory, 200) == 200);
}

// A core's kernels against `Scalar`, in buffers that end where its memory protection forbids any access.

#include "../../examples/firmware/board.hpp"
#include "kernel_cases.hpp"

namespace {

constexpr std::uint32_t case_count = 1000;

class FencedMemory {
 public:
  /// Each slot is followed by a fence of 32 bytes.
  FencedMemory() {
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
#if defined(__riscv)
      set_fence(slot, fence(slot) >> 2 | 3);
#elif defined(__ARM_ARCH_8M_MAIN__) || defined(__ARM_ARCH_8_1M_MAIN__)
      // Armv8-M faults where two regions overlap.
      for (const std::uint32_t region : {2 * slot, 2 * slot + 1}) set_region(region, fence(slot), fence(slot) | 1);
#else
      set_region(slot, fence(slot), 4 << 1 | 1);
#endif
    }
#if defined(__riscv)
    // Each byte is a locked region with no rights.
    asm volatile(".option arch, +zicsr; csrw pmpcfg0, %0; csrw pmpcfg1, %1" ::"r"(0x98989898), "r"(0x989898));
#else
    constexpr std::uint32_t enable_with_default_map = 5;
    protection(control) = enable_with_default_map;
#endif
  }

  static std::byte* exact(int slot, lapwing::Index bytes, lapwing::Index alignment) {
    if (bytes > room || bytes % alignment != 0) board::stop(2);
    return storage[slot] + room - bytes;
  }

 private:
  static constexpr std::uint32_t slots = 7;
  static constexpr lapwing::Index room = 128 << 10;
  enum Register : std::uint8_t { control = 1, number, base, attributes };

  static volatile std::uint32_t& protection(Register which) {
    return reinterpret_cast<volatile std::uint32_t*>(0xE000ED90)[which];
  }
  static std::uint32_t fence(std::uint32_t slot) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(storage[slot] + room));
  }
#if defined(__riscv)
  static void set_fence(std::uint32_t slot, std::uint32_t address) {
    asm volatile(R"(
      .option arch, +zicsr
      .irp slot, 0, 1, 2, 3, 4, 5, 6
        li t0, \slot
        bne t0, %0, 1f
        csrw pmpaddr\slot, %1
      1:
      .endr)" ::"r"(slot),
                 "r"(address)
                 : "t0");
  }
#endif
  static void set_region(std::uint32_t region, std::uint32_t address, std::uint32_t rest) {
    protection(number) = region;
    protection(base) = address;
    protection(attributes) = rest;
  }

  alignas(32) static inline std::byte storage[slots][room + 32];
};

}  // namespace

int firmware_main() {
  FencedMemory memory;
  const std::uint32_t agreed = test::first_disagreement<lapwing::CortexM>(memory, case_count);
  board::print(lapwing::CortexM::isa());
  board::print(agreed == case_count ? " agrees on all seeds below " : " differs on seed ");
  board::print(agreed);
  // The fences must be there for the above to mean anything.
  board::print("; past a fence, ");
  return static_cast<int>(*static_cast<volatile std::byte*>(FencedMemory::exact(0, 0, 1)));
}

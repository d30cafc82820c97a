#pragma once
// What the example needs of QEMU's MPS2, MPS3 and RISC-V boards: a tick counter, and the host's console and files.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

/// The program. What it returns becomes QEMU's exit status.
int firmware_main();

namespace board {

#if defined(__riscv)
inline constexpr std::uintptr_t counter_address = 0x0200BFF8;
inline constexpr std::uint32_t ticks_per_second = 10'000'000;
#elif defined(__ARM_ARCH_8M_MAIN__) || defined(__ARM_ARCH_8_1M_MAIN__)
inline constexpr std::uintptr_t counter_address = 0x49302018;
inline constexpr std::uint32_t ticks_per_second = 20'000'000;
inline constexpr std::uint32_t core_hertz = 32'000'000;
#else
inline constexpr std::uintptr_t counter_address = 0x40028018;
inline constexpr std::uint32_t ticks_per_second = 25'000'000;
inline constexpr std::uint32_t core_hertz = 25'000'000;
#endif

/// The FPGA's 32-bit counter, since QEMU has no DWT; or the low word of RISC-V's machine timer.
inline std::uint32_t ticks() { return *reinterpret_cast<const volatile std::uint32_t*>(counter_address); }

void print(std::string_view text);
void print(std::uint32_t number);
[[noreturn]] void stop(int status);

/// A file on the host, by semihosting.
class File {
 public:
  enum class Mode : std::uint8_t { read = 1, append = 9 };

  File(std::string_view null_terminated_name, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// False at the end of the file.
  bool read(std::span<std::byte> bytes) const;
  void write(std::span<const std::byte> bytes) const;

 private:
  std::uintptr_t handle_;
};

/// Fills the unused stack with a pattern; `stack_bytes` is then the most that has been in use since, from its top.
void paint_stack();
std::uint32_t stack_bytes();

}  // namespace board

// Start-up code, and the board's services.

#include "board.hpp"

// From link.ld.
extern "C" {
extern std::uint32_t data_source[], data_begin[], data_end[], bss_begin[], bss_end[], stack_begin[], stack_end[];
extern void (*const constructors_begin[])();
extern void (*const constructors_end[])();
[[noreturn]] void reset();
}

namespace {

enum class Request : std::uint8_t {
  open = 1,
  close = 2,
  write_character = 3,
  write = 5,
  read = 6,
  seek = 0x0A,
  length = 0x0C,
  exit = 0x20
};

std::uintptr_t ask_host([[maybe_unused]] Request request, [[maybe_unused]] const void* arguments) {
  std::uintptr_t answer = 0;
#if defined(__arm__)
  asm volatile("mov r0, %1; mov r1, %2; bkpt 0xab; mov %0, r0"
               : "=r"(answer)
               : "r"(static_cast<std::uintptr_t>(request)), "r"(arguments)
               : "r0", "r1", "memory");
#elif defined(__riscv)
  // The host knows a request by the two instructions around the break, which must be full size and on its page.
  asm volatile(R"(
      mv a0, %1
      mv a1, %2
      .balign 16
      .option push
      .option norvc
      slli x0, x0, 0x1f
      ebreak
      srai x0, x0, 7
      .option pop
      mv %0, a0)"
               : "=r"(answer)
               : "r"(static_cast<std::uintptr_t>(request)), "r"(arguments)
               : "a0", "a1", "memory");
#endif
  return answer;
}

std::uintptr_t address_of(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

[[gnu::aligned(4)]] void fault() {
  board::print("the processor faulted\n");
  board::stop(1);
}

#if defined(__riscv)
/// The core starts at the first byte of its flash.
[[gnu::used, gnu::naked, gnu::section(".vectors")]] void start() {
  asm volatile(".option arch, +zicsr; la sp, stack_end; la t0, %0; csrw mtvec, t0; j reset" ::"i"(fault));
}
#else
struct Vectors {
  const void* stack;
  void (*handlers[6])();
};

[[gnu::used, gnu::section(".vectors")]] const Vectors vectors{stack_end, {reset, fault, fault, fault, fault, fault}};
#endif

constexpr std::uint32_t stack_paint = 0xC5AC5AC5;

}  // namespace

void reset() {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  // Coprocessors 10 and 11 are the FPU and Helium, and fault until they are enabled.
  *reinterpret_cast<volatile std::uint32_t*>(0xE000ED88) = 0xFU << 20;
  asm volatile("dsb; isb" ::: "memory");
#endif
  const std::uint32_t* source = data_source;
  for (volatile std::uint32_t* word = data_begin; word != data_end;) *word++ = *source++;
  for (volatile std::uint32_t* word = bss_begin; word != bss_end;) *word++ = 0;
  for (const auto* constructor = constructors_begin; constructor != constructors_end; ++constructor) (*constructor)();
  board::stop(firmware_main());
}

namespace board {

void print(std::string_view text) {
  for (const char& letter : text) ask_host(Request::write_character, &letter);
}

void print(std::uint32_t number) {
  if (number >= 10) print(number / 10);
  const auto digit = static_cast<char>('0' + number % 10);
  print({&digit, 1});
}

void stop(int status) {
  constexpr std::uintptr_t application_exit = 0x20026;
  const std::uintptr_t arguments[] = {application_exit, static_cast<std::uintptr_t>(status)};
  while (true) ask_host(Request::exit, arguments);
}

File::File(std::string_view null_terminated_name, Mode mode) {
  const std::uintptr_t arguments[] = {address_of(null_terminated_name.data()), static_cast<std::uintptr_t>(mode),
                                      null_terminated_name.size()};
  handle_ = ask_host(Request::open, arguments);
  if (mode != Mode::append) return;
  // Some versions of QEMU open such a file at its start.
  const std::uintptr_t end[] = {handle_, ask_host(Request::length, &handle_)};
  ask_host(Request::seek, end);
}

File::~File() { ask_host(Request::close, &handle_); }

bool File::read(std::span<std::byte> bytes) const {
  const std::uintptr_t arguments[] = {handle_, address_of(bytes.data()), bytes.size()};
  return ask_host(Request::read, arguments) == 0;
}

void File::write(std::span<const std::byte> bytes) const {
  const std::uintptr_t arguments[] = {handle_, address_of(bytes.data()), bytes.size()};
  ask_host(Request::write, arguments);
}

void paint_stack() {
  std::uint32_t* in_use = nullptr;
#if defined(__arm__)
  asm volatile("mov %0, sp" : "=r"(in_use));
#elif defined(__riscv)
  asm volatile("mv %0, sp" : "=r"(in_use));
#endif
  // The compiler may still push registers of this very function.
  for (volatile std::uint32_t* word = stack_begin; word < in_use - 16;) *word++ = stack_paint;
}

std::uint32_t stack_bytes() {
  const std::uint32_t* word = stack_begin;
  while (*word == stack_paint) ++word;
  return static_cast<std::uint32_t>(address_of(stack_end) - address_of(word));
}

}  // namespace board

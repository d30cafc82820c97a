// Headers that earlier releases exported.

#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "codegen/tools.hpp"

TEST_CASE("a header of any release runs beside today's headers and a new export, and today's program reads both logs") {
  const std::vector<std::filesystem::path> headers = test::stored_files("digits.inc");
  REQUIRE_FALSE(headers.empty());
  for (const std::filesystem::path& header : headers) {
    INFO(header.string());
    const test::Folder folder;
    std::filesystem::copy(header, folder / "stored.hpp");
    REQUIRE_SUCCESS(test::lapwing_program(
        {"export", "builtin:int8", "--target", "cortex-m4", "--namespace", "today", "-o", folder / "today.hpp"}));
    folder.write("main.cpp", R"(
#include "lapwing/backends/simd.hpp"
#include "lapwing/runner/host.hpp"
#include "stored.hpp"
#include "today.hpp"
template <class Network>
bool writes_log(const char* name, const auto& clock) {
  static Network network;
  const lapwing::FileSink print{std::fopen(name, "w")};
  const bool passed = network.check(clock, print);
  network.trace(print);
  return passed;
}
int main() {
  constexpr auto now = lapwing::SteadyClock::now;
  return !writes_log<stored::Network<>>("simd", stored::lapwing::TickCounter{now, 1'000'000'000}) ||
         !writes_log<today::Network<>>("cortex-m", today::lapwing::TickCounter{now, 1'000'000'000});
})");
    REQUIRE_SUCCESS(test::shell(folder, {LAPWING_CXX, " -std=c++20 ", LAPWING_INCLUDES, " main.cpp && ./a.out"}));
    for (const std::string backend : {"simd", "cortex-m"}) {
      const test::Outcome verified = test::lapwing_program({"verify", "builtin:int8", "--log", folder / backend});
      CHECK(test::contains(verified.out, " tensors, identical"));
      CHECK(test::contains(verified.out, backend == "simd" ? "passed: 6 tensors" : "passed: "));
      CHECK(test::contains(test::lapwing_program({"report", folder / backend}).out, "| builtin:int8 | " + backend));
    }
  }
}

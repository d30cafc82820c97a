// Headers that earlier releases exported.

#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "codegen/tools.hpp"

TEST_CASE("a header of any release runs beside today's headers, and today's program reads its log") {
  const std::vector<std::filesystem::path> headers = test::stored_files("digits.inc");
  REQUIRE_FALSE(headers.empty());
  for (const std::filesystem::path& header : headers) {
    INFO(header.string());
    const test::Folder folder;
    std::filesystem::copy(header, folder / "stored.hpp");
    folder.write("main.cpp", R"(
#include "lapwing/backends/simd.hpp"
#include "lapwing/runner/host.hpp"
#include "stored.hpp"
int main() {
  static stored::Network<> network;
  const lapwing::FileSink print{stdout};
  const bool passed = network.check(stored::lapwing::TickCounter{lapwing::SteadyClock::now, 1'000'000'000}, print);
  network.trace(print);
  return passed ? 0 : 1;
})");
    REQUIRE_SUCCESS(test::shell(folder, {LAPWING_CXX, " -std=c++20 ", LAPWING_INCLUDES, " main.cpp && ./a.out > log"}));
    const test::Outcome verified = test::lapwing_program({"verify", "builtin:int8", "--log", folder / "log"});
    CHECK(test::contains(verified.out, "passed: 6 tensors, identical"));
    CHECK(test::contains(test::lapwing_program({"report", folder / "log"}).out, "| builtin:int8 | simd"));
  }
}

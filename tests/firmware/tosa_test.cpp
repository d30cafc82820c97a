// A TOSA graph's exact integer steps, exported.

#include <doctest/doctest.h>

#include <string>

#include "codegen/tools.hpp"
#include "support/tosa_layers.hpp"

namespace {

/// Writes main.cpp, which compares every tensor of a network for each rounding with the host's.
void export_networks(const test::Folder& folder, const char* target, const std::string& entry) {
  std::string includes;
  std::string sum = "0";
  for (int seed = 0; const std::string rounding : {"DOUBLE_ROUND", "SINGLE_ROUND", "INEXACT_ROUND"}) {
    test::tosa::Layers net{++seed, rounding};
    net.filter("CONV2D");
    net.residual();
    net.filter("TRANSPOSE_CONV2D");
    net.average();
    net.matrix_product();
    net.normalise();
    REQUIRE_SUCCESS(test::lapwing_program({"export", folder.write(rounding, net.json()), "-o",
                                           folder / (rounding + ".hpp"), "--target", target, "--namespace", rounding}));
    includes += test::replaced("#include \"@.hpp\"\nstatic @::Network<> the_@;\n", "@", rounding);
    sum += test::replaced(" + !the_@.self_test()", "@", rounding);
  }
  folder.write("main.cpp", includes + "int " + entry + "() { return " + sum + "; }\n");
}

}  // namespace

TEST_CASE("exported TOSA layers give the host's bytes on a Cortex-M4" *
          doctest::skip(test::lacks(LAPWING_ARM_CXX) || test::lacks(LAPWING_QEMU_ARM))) {
  const test::Folder folder;
  export_networks(folder, "cortex-m4", "firmware_main");
  REQUIRE_SUCCESS(
      test::shell(folder, {"'" LAPWING_SOURCE_DIR "/examples/firmware/emulate' m4 image.elf -O1 main.cpp"}));
}

TEST_CASE("exported TOSA layers can be packed on the host") {
  const test::Folder folder;
  export_networks(folder, "host", "main");
  REQUIRE_SUCCESS(
      test::shell(folder, {LAPWING_CXX, test::strict_flags, LAPWING_INCLUDES, " main.cpp -o main && ./main"}));
}

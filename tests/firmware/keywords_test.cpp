// The example that takes a WAV file through a front end and a keyword model on the emulated M4.

#include <doctest/doctest.h>

#include <string>

#include "codegen/tools.hpp"

TEST_CASE("a board hears the word in a WAV file, with the host's scores" *
          doctest::skip(test::lacks(LAPWING_ARM_CXX) || test::lacks(LAPWING_QEMU_ARM))) {
  const test::Folder folder;
  const std::string data = LAPWING_SOURCE_DIR "/examples/keywords/data/";
  const test::Outcome outcome =
      test::shell(folder, {"LAPWING='" LAPWING_PROGRAM "' '" LAPWING_SOURCE_DIR "/examples/keywords/run' --keep ."});
  REQUIRE_SUCCESS(outcome);
  CHECK(test::contains(outcome.out, "0.98 s  yes  9"));
  REQUIRE_SUCCESS(test::lapwing_program({"run", data + "front_end.tflite", "--input", data + "yes.wav", "--hop", "320",
                                         "--output", folder / "features.raw"}));
  const std::string second = test::read_text(folder / "features.raw").substr(0, 49 * 40);
  REQUIRE_SUCCESS(test::lapwing_program({"run", data + "keywords.tflite", "--input", folder.write("second.raw", second),
                                         "--output", folder / "host.raw"}));
  CHECK(test::read_text(folder / "scores.raw").substr(0, 4) == test::read_text(folder / "host.raw"));
}

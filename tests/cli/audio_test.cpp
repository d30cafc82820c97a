// WAV files as the inputs of commands.

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "cli/program.hpp"
#include "support/net.hpp"
#include "support/wav_writer.hpp"

namespace {

/// A model that passes its input on, and a sound for it.
class SoundDesk {
 public:
  explicit SoundDesk(test::tflite::Tensor input, std::uint16_t channels = 1) {
    test::tflite::Tensor output = input;
    input.name = "x";
    output.name = "y";
    constexpr std::int32_t dense_copy = 124;
    folder_.write("model", test::tflite::file({{input, output}, {{dense_copy, {0}, {1}}}, {0}, {1}}));
    folder_.write("sound.WAV",
                  test::wav::file(test::wav::bytes<std::int16_t>({16384, -8192, 4096, 0, -32768, 2048}), {channels}));
  }

  std::vector<std::string> command(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", folder_ / "model", "-i", folder_ / "sound.WAV", "-o", folder_ / "y.raw"});
    return flags;
  }

  /// The bytes that the model is fed.
  std::string fed(std::vector<std::string> flags = {}) {
    const test::Outcome outcome = test::lapwing_program(command(std::move(flags)));
    notes = outcome.err;
    INFO(notes);
    REQUIRE(outcome.status == 0);
    return test::read_text(folder_ / "y.raw");
  }

  std::string notes;

 private:
  test::Folder folder_;
};

}  // namespace

TEST_CASE("sound takes the input's type") {
  using test::tflite::Type;
  using test::wav::bytes;
  CHECK(SoundDesk{{"", {1, 6}, Type::int16}}.fed() == bytes<std::int16_t>({16384, -8192, 4096, 0, -32768, 2048}));
  CHECK(SoundDesk{{"", {6}}}.fed() == bytes<float>({0.5F, -0.25F, 0.125F, 0, -1, 0.0625F}));
  CHECK(SoundDesk{{"", {6}}}.fed({"--pcm"}) == bytes<float>({16384, -8192, 4096, 0, -32768, 2048}));
  CHECK(SoundDesk{{"", {6}, Type::int8, {1.0F / 64}, {1}}}.fed() == bytes<std::int8_t>({33, -15, 9, 1, -63, 5}));
  CHECK_REFUSED(2, "cannot take sound", SoundDesk{{"", {6}, Type::int8}}.command());
}

TEST_CASE("sound is cut into windows, and none of it is dropped") {
  using test::wav::bytes;
  SoundDesk four{{"", {1, 4}}};
  CHECK(four.fed() == bytes<float>({0.5F, -0.25F, 0.125F, 0, -1, 0.0625F, 0, 0}));
  CHECK(test::contains(four.notes, "6 samples at 16000 Hz, from -1 to 1, in windows of 4 every 4, then 2 of silence"));
  CHECK(four.fed({"--hop", "2", "--sample-rate", "16000"}) ==
        bytes<float>({0.5F, -0.25F, 0.125F, 0, 0.125F, 0, -1, 0.0625F}));
  CHECK(SoundDesk{{"", {7}}}.fed() == bytes<float>({0.5F, -0.25F, 0.125F, 0, -1, 0.0625F, 0}));
  SoundDesk any_length{{.name = "", .shape = {1, 1}, .shape_signature = {-1, -1}}};
  CHECK(any_length.fed().size() == 6 * sizeof(float));
  CHECK(test::contains(any_length.notes, "float32[1x6]"));
  CHECK_REFUSED(2, "it has 16000 samples a second, and --sample-rate asks for 8000",
                four.command({"--sample-rate", "8000"}));
  CHECK_REFUSED(2, "--hop takes a whole number from 1", four.command({"--hop", "0"}));
  CHECK_REFUSED(2, "run its front end first", SoundDesk{{"", {1, 49, 40}}}.command());
}

TEST_CASE("channels go where the input has room for them, and are otherwise mixed") {
  using test::wav::bytes;
  CHECK(SoundDesk{{"", {1, 3, 2}}, 2}.fed() == bytes<float>({0.5F, -0.25F, 0.125F, 0, -1, 0.0625F}));
  CHECK(SoundDesk{{"", {1, 2, 3}}, 2}.fed() == bytes<float>({0.5F, 0.125F, -1, -0.25F, 0, 0.0625F}));
  SoundDesk mono{{"", {1, 3}}, 2};
  CHECK(mono.fed() == bytes<float>({0.125F, 0.0625F, -0.46875F}));
  CHECK(test::contains(mono.notes, "the mean of 2 channels"));
}

TEST_CASE("convert reads a sound, and writes none") {
  const test::Folder folder;
  const std::string sound = folder.write("no extension", test::wav::file(test::wav::bytes<std::int16_t>({1, -2, 3})));
  CHECK(test::contains(test::lapwing_program({"convert", sound, "--type", "int16", "-o", folder / "x.raw"}).out,
                       "int16[3]"));
  CHECK(test::read_text(folder / "x.raw") == test::wav::bytes<std::int16_t>({1, -2, 3}));
  CHECK_REFUSED(2, "an output is written as", {"convert", sound, "-o", folder / "x.wav"});
  CHECK_REFUSED(2, "x.wav: this is not a WAV file", {"convert", folder.write("x.wav", "text"), "-o", folder / "x.npy"});
}

// WAV files, however they were saved, and damaged ones.

#include "lapwing/io/wav.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/random.hpp"
#include "support/wav_writer.hpp"

using namespace lapwing;

namespace {

namespace wav = test::wav;

const std::vector<float> wave{0, 0.5F, -1, 0.25F, -0.125F, 0.75F};
const std::string wave_16 = wav::bytes<std::int16_t>({0, 16384, -32768, 8192, -4096, 24576});

std::string wav_problem(const std::string& file, Index most_samples = default_audio_samples) {
  const HostResult<Audio> audio = decode_wav(test::bytes_of(file), most_samples);
  return audio ? "" : audio.error().message();
}

}  // namespace

TEST_CASE("one sound reads the same in every coding, and whatever other chunks its file has") {
  const std::vector<std::int32_t> wave_24{0, 1 << 22, -(1 << 23), 1 << 21, -(1 << 20), 3 << 21};
  std::string piped = wav::file(wave_16);
  for (const std::size_t size_at : {4, 40}) piped.replace(size_at, 4, "\xFF\xFF\xFF\xFF");
  for (const std::string& file :
       {wav::file(wave_16), wav::file(wav::bytes<std::uint8_t>({128, 192, 0, 160, 112, 224}), {.bits = 8}),
        wav::file(wav::bytes(wave_24, 3), {.bits = 24}),
        wav::file(wav::bytes(wave_24, 3), {.bits = 24, .is_extensible = true}),
        wav::file(wav::bytes(wave), {.bits = 32, .coding = wav::floats}),
        wav::file(wav::bytes<double>({wave.begin(), wave.end()}), {.bits = 64, .coding = wav::floats}),
        wav::file(wave_16, {.other_chunks = wav::chunk("JUNK", "data!") + wav::chunk("LIST", "INFO")}),
        wav::file(wave_16) + wav::chunk("id3 ", "tags"), piped}) {
    INFO(wav_problem(file));
    const Audio audio = decode_wav(test::bytes_of(file)).value();
    CHECK((audio.rate == 16000 && audio.channels == 1 && audio.samples == wave));
  }
  const Audio stereo = decode_wav(test::bytes_of(wav::file(wave_16, {.channels = 2, .rate = 44100}))).value();
  CHECK((stereo.rate == 44100 && stereo.frames() == 3 && stereo.at(1, 1) == 0.25F && stereo.mixed_at(1) == -0.375F));
  // G.711 gives these codes the values 0 and -32124.
  const std::string telephone = wav::file(wav::bytes<std::uint8_t>({0xFF, 0x00}), {.bits = 8, .coding = wav::mu_law});
  CHECK(decode_wav(test::bytes_of(telephone))->samples == std::vector{0.0F, -32124 / 32768.0F});
}

TEST_CASE("a WAV file that is cut off, empty, too long or not finite is refused") {
  const std::string file = wav::file(wave_16);
  for (std::size_t size = 0; size < file.size(); ++size) CHECK(!wav_problem(file.substr(0, size)).empty());
  CHECK(wav_problem(file.substr(0, file.size() - 3)) == "the file is cut off: it has 9 of its 12 bytes of samples");
  CHECK(wav_problem("ID3 and so on") == "this is not a WAV file");
  CHECK(wav_problem(wav::file("")) == "the WAV file has no samples");
  CHECK(wav_problem(wav::file(wave_16, {.channels = 0})).starts_with("the WAV file is damaged: "));
  CHECK(wav_problem(file, 6).empty());
  CHECK(wav_problem(file, 5) == "the sound exceeds the limit of 5 samples");
  const std::string wild = wav::bytes<float>({0, std::numeric_limits<float>::quiet_NaN()});
  CHECK(wav_problem(wav::file(wild, {.bits = 32, .coding = wav::floats})) == "sample 1 is not a finite number");
}

TEST_CASE("a damaged WAV file gives an error or whole frames") {
  test::Random random{3};
  Index read = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::string file = wav::file(wave_16, {.channels = 2, .is_extensible = trial % 2 == 0});
    file[detail::to_size(random.between(0, std::ssize(file) - 1))] = static_cast<char>(random.between(-2, 17));
    const HostResult<Audio> audio = decode_wav(test::bytes_of(file), 1000);
    if (!audio) continue;
    CHECK((audio->channels > 0 && audio->frames() * audio->channels == std::ssize(audio->samples)));
    ++read;
  }
  CHECK((read > 100 && read < 600));
}

// Whole applications on the emulated M4: recorded streams, and MLPerf Tiny's serial protocol.

#include <doctest/doctest.h>

#include <cstdio>
#include <string>
#include <vector>

#include "codegen/replay.hpp"
#include "support/net.hpp"

namespace {

const bool lacks_m4 = test::lacks(LAPWING_ARM_CXX) || test::lacks(LAPWING_QEMU_ARM);

test::Outcome emulate_main(const test::Folder& folder) {
  return test::shell(folder, {"'" LAPWING_SOURCE_DIR "/examples/firmware/emulate' m4 image.elf -O1 -Werror main.cpp"});
}

/// As the runner sends them.
std::string load_commands(const std::string& bytes) {
  std::string text = "db load " + std::to_string(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(bytes[at]));
    text += (at % 31 == 0 ? "%db " : "") + std::string{digits};
  }
  return text + "%";
}

/// The reply to the boot and to each command, without its last line, "m-ready".
std::vector<std::string> replies_to(const std::string& model, const char* benchmark, const std::string& commands,
                                    const char* timer) {
  const test::Folder folder;
  REQUIRE_SUCCESS(test::lapwing_program({"export", folder.write("model", model), "--target", "cortex-m4",
                                         "--mlperf-tiny", benchmark, "-o", folder / "model.hpp"}));
  folder.write("commands", commands);
  folder.write("main.cpp", test::replaced(R"(#include "board.hpp"
#include "model.hpp"
int firmware_main() {
  static model::Network<> network;
  auto device = model::mlperf_tiny(network, TIMER, [](std::string_view text) { board::print(text); }, "QEMU");
  device.start();
  const board::File commands{"commands", board::File::Mode::read};
  for (std::byte letter{}; commands.read({&letter, 1});) device.receive(static_cast<char>(letter));
  return 0;
})",
                                          "TIMER", timer));
  const test::Outcome outcome = emulate_main(folder);
  REQUIRE_SUCCESS(outcome);
  std::vector<std::string> replies;
  const std::string ready = "m-ready\r\n";
  for (std::size_t at = 0, end = 0; (end = outcome.out.find(ready, at)) != std::string::npos; at = end + ready.size())
    replies.push_back(outcome.out.substr(at, end - at));
  return replies;
}

std::string printed_results(const std::vector<float>& values) {
  std::string text;
  for (const float value : values) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%s%.3f", text.empty() ? "" : ",", static_cast<double>(value));
    text += digits;
  }
  return "m-results-[" + text + "]\r\n";
}

std::string npy_elements(const std::string& path) {
  const std::string file = test::read_text(path);
  return file.substr(file.find('\n', 10) + 1);
}

}  // namespace

TEST_CASE("streams give TFLite Micro's bytes on the M4" * doctest::skip(lacks_m4)) {
  const test::Folder folder;
  test::write_replay(folder, "cortex-m4");
  folder.write("main.cpp", R"(#include "board.hpp"
#include "replay.hpp"
int firmware_main() { return replay_all([](const char* name) { board::print(name); }) ? 0 : 1; }
)");
  REQUIRE_SUCCESS(emulate_main(folder));
}

TEST_CASE("a board answers MLPerf Tiny's runner, and bad commands change nothing" * doctest::skip(lacks_m4)) {
  std::string pixels = npy_elements(test::digits_file("images_int8.npy")).substr(0, 64);
  for (char& pixel : pixels) pixel = static_cast<char>(pixel + 128);
  std::vector<float> scores;
  for (const char level : npy_elements(test::digits_file("scores_int8_tflm.npy")).substr(0, 10))
    scores.push_back(static_cast<float>(static_cast<signed char>(level) + 128) / 256);
  const std::string no_load = "e-[No bytes are expected: send 'db load N' first]\r\n";
  const std::string bad_size = "e-[Command 'db load' takes from 1 to 64 bytes]\r\n";
  const std::pair<std::string, std::string> script[] = {
      {"name", "m-name-dut-[QEMU]\r\n"},
      {"\r\n profile ", "m-profile-[ULPMark for tinyML Firmware V0.0.1]\r\nm-model-[ic01]\r\n"},
      {"", ""},
      {"reboot now", "e-[Unknown command: reboot]\r\n"},
      {"db " + std::string(400, '1'), "e-[A command has at most 80 characters]\r\n"},
      {"db", "e-[Command 'db' requires a subcommand]\r\n"},
      {"db 00", no_load},
      {"db load", bad_size},
      {"db load 0", bad_size},
      {"db load -1", bad_size},
      {"db load 18446744073709551617", bad_size},
      {"db load 65", bad_size},
      {"db 00", no_load},
      {"results", "e-[There are no results: send 'infer' first]\r\n"},
      {"db load 9", "m-[Expecting 9 bytes]\r\n"},
      {"db 012", "e-[Insufficient number of hex digits]\r\n"},
      {"db 01g2", "e-[Invalid hex digit]\r\n"},
      {"db 00FF7f80", ""},
      {"db 0102030405060708", "m-load-done\r\n"},
      {"db 09", no_load},
      {"db print", "m-buffer-00-ff-7f-80-01-02-03-04\r\nm-buffer-05\r\n"},
      {"infer", "e-[Input db has 9 bytes, expected 64]\r\n"},
      {"infer 0", "e-[Inference iterations must be >0]\r\n"},
      {"infer 1 x", "e-[Inference warmup must be >=0]\r\n"}};
  std::string commands;
  for (const auto& [command, reply] : script) commands += command + "%";
  // The clock has 16 bits, and so wraps many times within these runs.
  const std::vector<std::string> replies =
      replies_to(test::read_text(test::digits_file("digits_int8.tflite")), "ic01",
                 commands + load_commands(pixels) + "infer 20 0%infer%results%",
                 "model::lapwing::TickCounter{[] { return board::ticks() / 16; }, board::ticks_per_second / 16, 16}");
  REQUIRE(replies.size() == 1 + std::size(script) + 4 + 3);
  CHECK(replies[0].starts_with("m-timestamp-mode-performance\r\nm-lap-us-"));
  CHECK(replies[0].ends_with("\r\nm-init-done\r\n"));
  for (std::size_t index = 0; index < std::size(script); ++index) CHECK(replies[index + 1] == script[index].second);

  const auto lap_of = [](const std::string& reply) {
    return test::number_after(reply.substr(reply.rfind("m-lap-us-")), "us-") - test::number_after(reply, "m-lap-us-");
  };
  const std::string& twenty = replies[replies.size() - 3];
  const std::string& one = replies[replies.size() - 2];
  CHECK(twenty.starts_with("m-warmup-start-0\r\nm-warmup-done\r\nm-infer-start-20\r\nm-lap-us-"));
  CHECK(one.starts_with("m-warmup-start-10\r\nm-warmup-done\r\nm-infer-start-1\r\nm-lap-us-"));
  CHECK(twenty.ends_with("\r\nm-infer-done\r\n" + printed_results(scores)));
  CHECK(replies.back() == printed_results(scores));
  CHECK(lap_of(twenty) > 2 * 65536 * 16 / 25);
  CHECK(static_cast<double>(lap_of(twenty)) == doctest::Approx(20 * lap_of(one)).epsilon(0.05));
}

TEST_CASE("for anomalies the runner gets one score, and for energy a pin" * doctest::skip(lacks_m4)) {
  test::Net net{test::tflite::Type::int8};
  const test::Net::Id x = net.input({1, 4});
  const test::Net::Id y = net.unary(test::Net::Unary::relu, x);
  for (const test::Net::Id id : {x, y}) {
    net.tensor(id).scales = {0.5F};
    net.tensor(id).zero_points = {3};
  }
  const float values[] = {-2, 1, 0.75F, -0.5F};
  const std::vector<std::string> replies = replies_to(
      net.file(), "ad01", load_commands({reinterpret_cast<const char*>(values), sizeof values}) + "infer 1 0%",
      R"([] { board::print("pin "); })");
  CHECK(replies.front() == "m-timestamp-mode-energy\r\npin m-init-done\r\n");
  CHECK(replies.back().ends_with("m-infer-start-1\r\npin pin m-infer-done\r\n" +
                                 printed_results({(4 + 0.0625F + 0.25F) / 4})));

  const test::Folder folder;
  const std::string header = folder / "model.hpp";
  CHECK_REFUSED(2, "ad01 needs an input as large as the output",
                {"export", "builtin:int8", "--mlperf-tiny", "ad01", "-o", header});
  CHECK_REFUSED(2, "ic01 needs an input of quantised bytes",
                {"export", "builtin:f32", "--mlperf-tiny", "ic01", "-o", header});
  CHECK_REFUSED(2, "leave out --overwrite-input",
                {"export", "builtin:int8", "--mlperf-tiny", "kws01", "--overwrite-input", "-o", header});
}

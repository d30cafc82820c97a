// Firmware on emulated Cortex-M cores.

#include <doctest/doctest.h>

#include <string>

#include "codegen/random_net.hpp"
#include "codegen/tools.hpp"
#include "lapwing/reports/serial_log.hpp"
#include "support/named_records.hpp"
#include "support/net.hpp"
#include "support/peer_records.hpp"

using test::contains;
using test::number_after;

namespace {

const bool lacks_boards = test::lacks(LAPWING_ARM_CXX) || test::lacks(LAPWING_QEMU_ARM);

test::Outcome emulate(const char* core, const char* source) {
  return test::shell({}, {"'", LAPWING_SOURCE_DIR, "/examples/firmware/emulate' ", core, " image.elf -O1 -I'",
                          LAPWING_SOURCE_DIR, "/include' '", LAPWING_SOURCE_DIR, "/tests/firmware/", source, "'"});
}

/// Runs the example on all the test images, into scores.npy.
std::string run_example(const test::Folder& folder, const std::string& type, const char* flags) {
  const test::Outcome outcome =
      test::shell(folder, {"LAPWING='" LAPWING_PROGRAM "' '" LAPWING_SOURCE_DIR "/examples/firmware/run' '",
                           test::digits_file("digits_" + type + ".tflite"), "' --input '",
                           test::digits_file("images_" + type + ".npy"), "' --output scores.npy --keep work ", flags});
  REQUIRE_SUCCESS(outcome);
  CHECK(!contains(outcome.out, "warning:"));
  return outcome.out;
}

std::string elements_of(const std::string& path) {
  const std::string file = test::read_text(path);
  return file.substr(file.find('\n', 10) + 1);
}

/// Writes models.hpp, whose `failures()` runs the self-tests of some random integer networks.
void export_random_networks(const test::Folder& folder, const char* target, int first_seed, int count) {
  std::string includes;
  std::string sum = "0";
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    const std::string name = "net" + std::to_string(seed);
    test::Net net{seed % 3 == 1 ? test::tflite::Type::uint8 : test::tflite::Type::int8, seed};
    test::add_random_layers(net);
    REQUIRE_SUCCESS(
        test::lapwing_program({"export", folder.write(name, net.file()), "-o", folder / (name + ".hpp"), "--target",
                               target, "--namespace", name, "--rounding", seed % 3 == 2 ? "fp32" : "tflm"}));
    includes += test::replaced("#include \"@.hpp\"\nstatic @::Network<> the_@;\n", "@", name);
    sum += test::replaced(" + !the_@.self_test()", "@", name);
  }
  folder.write("models.hpp", includes + "inline int failures() { return " + sum + "; }\n");
}

}  // namespace

TEST_CASE("each core's loops give the scalar backend's bytes, and touch nothing past a buffer" *
          doctest::skip(lacks_boards)) {
  const std::string verdict = " agrees on all seeds below 1000; past a fence, the processor faulted\n";
  CHECK(emulate("m4", "kernels_on_board.cpp").out == "dsp" + verdict);
  CHECK(emulate("m55", "kernels_on_board.cpp").out == "helium" + verdict);
  // The other cores, and other levels of optimisation, are in .ci/full.
  CHECK(emulate("m0plus", "kernels_on_board.cpp").out == "generic" + verdict);
}

TEST_CASE("random networks pass their self-tests with only the kernels that they need" * doctest::skip(lacks_boards)) {
  for (const auto& [core, seed] : {std::pair{"m4", 30}, {"m55", 40}}) {
    const test::Folder folder;
    export_random_networks(folder, core, seed, 3);
    folder.write("main.cpp", "#include \"models.hpp\"\nint firmware_main() { return failures(); }\n");
    REQUIRE_SUCCESS(
        test::shell(folder, {"'" LAPWING_SOURCE_DIR "/examples/firmware/emulate' ", core, " image.elf -Os main.cpp"}));
  }
}

TEST_CASE("a quantised Arm NN network gives the host's bytes on a Cortex-M4" * doctest::skip(lacks_boards)) {
  const test::NamedRecord record = test::named_record("armnn.bin", "block of versions (1,) on uint8");
  const test::Folder folder;
  const std::string model = folder.write("model.armnn", record.model);
  const std::string input = folder.write("x.npy", record.inputs[0].npy);
  REQUIRE_SUCCESS(
      test::shell(folder, {"LAPWING='" LAPWING_PROGRAM "' '" LAPWING_SOURCE_DIR "/examples/firmware/run' ",
                           "model.armnn --core m4 --no-check --input x.npy -o y0.npy -o y1.npy -o y2.npy"}));
  for (const test::NamedRecord::Tensor& output : record.outputs) {
    REQUIRE_SUCCESS(test::lapwing_program({"run", model, "-i", input, "-o", output.name + "=" + folder / "host.npy"}));
    CHECK(elements_of(folder / (output.name + ".npy")) == elements_of(folder / "host.npy"));
  }
}

TEST_CASE("SysTick times across its wraps, and a DWT that is not there is an error" * doctest::skip(lacks_boards)) {
  CHECK(emulate("m4", "clocks_on_board.cpp").out == "200 ms; 200 ms; the clock does not move: is its counter enabled?");
}

TEST_CASE("each core gives TFLite Micro's bytes for a sequence, in the arena that the host worked out" *
          doctest::skip(lacks_boards)) {
  for (const auto& [flags, isa] : {std::pair{"--core m4", "dsp"},
                                   {"--core m55", "helium"},
                                   {"--core m7 --no-check", ""},
                                   {"--core m0plus --no-check", ""}}) {
    const test::Folder folder;
    const std::string log = run_example(folder, "int8", flags);
    INFO(log);
    CHECK(elements_of(folder / "scores.npy") == elements_of(test::digits_file("scores_int8_tflm.npy")));
    const long arena = number_after(log, "arena: ");
    CHECK(arena - number_after(log, "written up to byte ") <= 16);

    const auto figures = nlohmann::json::parse(log.substr(log.rfind('{')));
    CHECK((figures.at("ram_bytes") > arena && figures.at("flash_bytes") > figures.at("code_bytes")));
    const std::string map = test::read_text(folder / "work/once.map");
    const std::string linked = map.substr(map.find("Linker script and memory map"));
    CHECK(contains(linked, "Convolve"));
    for (const char* absent : {"Interpolate", "ConvolveIf", "Lookup", "Runner", "checksum", "malloc", "sbrk"})
      CHECK(!contains(linked, absent));
    if (test::lacks(isa)) continue;

    CHECK(contains(log, "self-test: passed\n"));
    const auto report = lapwing::find_report(log);
    REQUIRE(report);
    const nlohmann::json json = static_cast<const lapwing::Report&>(*report);
    const bool names_its_kernels = json["backend"]["isa"] == isa;
    CHECK((names_its_kernels && json["memory"]["arena_bytes"] == arena));
    // Three ways to the same time. An instruction takes 128 ns.
    double nodes_ns = 0;
    for (const nlohmann::json& node : json["nodes"]) nodes_ns += node["median_ns"].get<double>();
    const double run_ns = json["timing"]["median_ns"];
    CHECK(nodes_ns == doctest::Approx(run_ns).epsilon(0.05));
    CHECK(figures["instructions"].get<double>() * 128 == doctest::Approx(run_ns).epsilon(0.05));
  }
}

TEST_CASE("streaming models keep their state on a board as the peers do" * doctest::skip(lacks_boards)) {
  for (const char* operators : {"UNIDIRECTIONAL_SEQUENCE_LSTM, int8", "READ_VARIABLE then CONCATENATION"}) {
    const test::Record record = test::record_of(operators);
    const test::Folder folder;
    REQUIRE_SUCCESS(test::lapwing_program(
        {"export", folder.write("model", record.model), "-o", folder / "model.hpp", "--target", "cortex-m4"}));
    folder.write("input.raw", record.input);
    folder.write("main.cpp", R"(#include "board.hpp"
#include "model.hpp"
static model::Network<> network;
auto bytes_of(const auto& tensor) { return std::as_writable_bytes(std::span{tensor.data(), std::size_t(tensor.size())}); }
int firmware_main() {
  for (int run = 0; run < 6; ++run) {
    if (run == 3) network.reset();
    board::File{"input.raw", board::File::Mode::read}.read(bytes_of(network.input()));
    network.run();
    board::File{"output.raw", board::File::Mode::append}.write(bytes_of(network.output()));
  }
  return network.self_test() ? 0 : 1;
})");
    REQUIRE_SUCCESS(
        test::shell(folder, {"'" LAPWING_SOURCE_DIR "/examples/firmware/emulate' m4 image.elf -O1 main.cpp"}));
    const std::string three_runs = record.tflm + record.litert;
    CHECK(test::read_text(folder / "output.raw") == three_runs + three_runs);
  }
}

TEST_CASE("a float model gives LiteRT's scores" * doctest::skip(lacks_boards)) {
  const test::Folder folder;
  CHECK(contains(run_example(folder, "f32", "--core m4"), "self-test: passed\n"));
  CHECK(test::distance(elements_of(folder / "scores.npy"), elements_of(test::digits_file("scores_f32_litert.npy"))) <
        1e-5F);
}

// Debian has no C++ library for RV32. The Arm one's headers serve, since an exported model links nothing of it.
TEST_CASE("RV32 passes the self-test" * doctest::skip(lacks_boards || test::lacks(LAPWING_CLANG) ||
                                                      test::lacks(LAPWING_LLD) || test::lacks(LAPWING_QEMU_RV32) ||
                                                      test::lacks(LAPWING_NEWLIB))) {
  const test::Folder folder;
  REQUIRE_SUCCESS(test::lapwing_program({"export", "builtin:int8", "--target", "rv32", "-o", folder / "model.hpp"}));
  folder.write("main.cpp", R"(#include "model.hpp"
static model::Network<> network;
extern "C" void* memcpy(void* to, const void* from, size_t bytes) {
  while (bytes-- > 0) static_cast<volatile char*>(to)[bytes] = static_cast<const char*>(from)[bytes];
  return to;
}
extern "C" void* memset(void* to, int value, size_t bytes) {
  while (bytes-- > 0) static_cast<volatile char*>(to)[bytes] = static_cast<char>(value);
  return to;
}
extern "C" void _start() { asm volatile("mv a0, %0; li a7, 93; ecall" ::"r"(network.self_test() ? 42 : 1)); }
)");
  const test::Outcome outcome = test::shell(
      folder, {"library=$(echo " LAPWING_NEWLIB "/c++/*); " LAPWING_CLANG, test::strict_flags,
               "--target=riscv32-unknown-elf -march=rv32imafdc -mabi=ilp32d -mno-relax -O2 -fno-exceptions -nostdlib "
               "-fuse-ld=lld -isystem $library -isystem $library/arm-none-eabi -isystem " LAPWING_NEWLIB
               " main.cpp && " LAPWING_QEMU_RV32 " a.out"});
  INFO(outcome.out);
  CHECK(outcome.status == 42);
}

TEST_CASE("the last whole report is found in a noisy serial log") {
  const auto line_of = [](std::string_view name) {
    std::string text;
    lapwing::write_json([&](std::string_view piece) { text += piece; }, {.model = {name}});
    return text;
  };
  const auto name_in = [](const std::string& log) -> std::string {
    const auto report = lapwing::find_report(log);
    return report ? std::string{static_cast<const lapwing::Report&>(*report).model.name} : report.error().message();
  };
  const std::string good = line_of("}\"{\"schema\":\\");
  const std::string noise = std::string{'\xFF', '\0'} + "boot {v1} \"ok\r\n\x1B[0;32m[00:00:01.5] ";
  CHECK(name_in(noise + good + "\x1B[0m\r\n} done") == "}\"{\"schema\":\\");
  CHECK(name_in(line_of("first") + noise + line_of("second")) == "second");
  CHECK(name_in(line_of("whole") + "\n" + good.substr(0, 150) + noise) == "whole");
  std::string wrapped = line_of("wrapped");
  for (std::size_t at = 5; at < wrapped.size(); at += 80) wrapped.insert(at, "\r\n");
  CHECK(name_in(wrapped) == "wrapped");
  CHECK(name_in(noise) == "the log holds no Lapwing report");
  CHECK(name_in(good.substr(0, 150)).starts_with("the log's report is damaged"));
}

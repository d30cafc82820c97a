// What `export` makes of models that are more than a row of layers: control flow, state, weights of other kinds, and
// operators of the user's.

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "codegen/replay.hpp"
#include "support/net.hpp"
#include "support/peer_records.hpp"

using test::contains;
using test::lapwing_program;
using test::number_after;

namespace {

/// Into model.hpp.
test::Outcome export_to(const test::Folder& folder, const std::string& model, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"export", folder.write("model.tflite", model), "-o", folder / "model.hpp"});
  return lapwing_program(flags);
}

/// Builds `body` as the statements of a program that has a `network`, and runs it.
test::Outcome run_with_network(const test::Folder& folder, const std::string& body, const std::string& before = {}) {
  folder.write("main.cpp", "#include <cstdio>\n#include \"model.hpp\"\n" + before +
                               "\nstatic model::Network<> network;\nint main() {\n" + body + "\n}\n");
  return test::shell(folder, {LAPWING_CXX, test::strict_flags, "main.cpp && ./a.out"});
}

}  // namespace

TEST_CASE("exported streams give TFLite Micro's bytes") {
  const test::Folder folder;
  test::write_replay(folder, "generic");
  folder.write("main.cpp", R"(#include <cstdio>
#include "replay.hpp"
int main() { return replay_all([](const char* name) { std::fputs(name, stdout); }) ? 0 : 1; }
)");
  REQUIRE_SUCCESS(test::shell(folder, {LAPWING_CXX, test::strict_flags, "-fsanitize=address main.cpp && ./a.out"}));
}

TEST_CASE("weights take little more flash than they have in the file") {
  const test::Folder folder;
  const std::string nibbles = test::stream_record("4 bits").model;
  for (const char* target : {"generic", "cortex-m4", "cortex-m55"}) {
    INFO(target);
    const test::Outcome outcome = export_to(folder, nibbles, {"--target", target});
    REQUIRE_SUCCESS(outcome);
    CHECK(number_after(outcome.out, "weights: ") <= 1.1 * static_cast<double>(nibbles.size()));
    // The largest layer has 13,950 weights, which are never all widened at once.
    CHECK(number_after(outcome.out, "arena: ") < 10'000);
  }
  CHECK(number_after(export_to(folder, test::stream_record("int16").model).out, "weights: ") == 0);

  // An unrolled layer has each step's nodes, and one copy of the weights.
  REQUIRE_SUCCESS(export_to(folder, test::record_of("UNIDIRECTIONAL_SEQUENCE_RNN").model));
  const std::string header = test::read_text(folder / "model.hpp");
  const auto count = [&](std::string_view text) {
    return (header.size() - test::replaced(header, text, "").size()) / text.size();
  };
  CHECK(count("\n// fully_connected ") > 2);
  CHECK(count("_weights[] = {") == 2);
}

TEST_CASE("a long loop stays a loop, and stops at its limit") {
  const test::Folder folder;
  REQUIRE_SUCCESS(export_to(folder, test::stream_record("a long loop").model));
  CHECK(contains(test::read_text(folder / "model.hpp"), "_trips = 0;;"));
  REQUIRE_SUCCESS(export_to(folder, test::stream_record("a branch with state").model, {"--max-loop-trips", "3"}));
  const test::Outcome outcome = run_with_network(folder, R"(
  for (const int trips : {3, 4, 2}) {
    network.input<0>().data()[0] = trips;
    std::puts(network.run().message());
  })");
  CHECK(outcome.out == "done\nloop 'loop0' exceeds the limit of 3 trips\ndone\n");
}

TEST_CASE("an input that a shape depends on is fixed, and the board checks it") {
  const test::Folder folder;
  const std::string model = test::stream_record("fixed shape").model;
  const std::string rule = "input 'x0' must hold 1, 4, 6, 2, since shapes depend on it";
  CHECK(contains(export_to(folder, model, {"--overwrite-input"}).err, rule));
  const test::Outcome outcome = run_with_network(folder, R"(
  std::puts(network.run().message());
  network.fill_fixed_inputs();
  for (int run = 0; run < 2; ++run) std::puts(network.run().message());
  network.input<0>().data()[2] = 5;
  std::puts(network.run().message());)");
  CHECK(outcome.out == rule + "\ndone\ndone\n" + rule + "\n");

  CHECK(contains(export_to(folder, model, {"--input", folder.write("shape.txt", "1 3 5 2")}).err,
                 "must hold 1, 3, 5, 2"));
  CHECK(contains(test::read_text(folder / "model.hpp"), "output<0>()  float32[1x3x5x2]"));
}

TEST_CASE("--state feeds an output back, as run does") {
  test::Net net;
  const test::Net::Id x = net.input({1, 3});
  const test::Net::Id total = net.input({1, 3});
  const test::Net::Id next = net.binary(test::Net::Binary::add, x, total);
  net.model.outputs = {next, net.reshape(total, {3})};
  const test::Folder folder;
  REQUIRE_SUCCESS(
      export_to(folder, net.file(), {"--state", net.name(next) + "=" + net.name(total), "--overwrite-input"}));
  const test::Outcome outcome = run_with_network(folder, R"(
  if (!network.self_test()) return 1;
  for (int run = 0; run < 5; ++run) {
    if (run == 3) network.reset();
    network.input<0>().data()[1] = static_cast<float>(run + 1);
    network.run();
    std::printf("%g after %g; ", double{network.output<0>().data()[1]}, double{network.output<1>().data()[1]});
  })");
  CHECK(outcome.out == "1 after 0; 3 after 1; 6 after 3; 4 after 0; 9 after 4; ");

  const test::Net::Id wider = net.concatenate(total, x, 1);
  net.model.outputs = {wider};
  CHECK(export_to(folder, net.file(), {"--state", net.name(wider) + "=" + net.name(total)})
            .failed(3, "state of a fixed size"));
}

TEST_CASE("the firmware supplies a custom operator, in C++ or in C") {
  const test::Folder folder;
  const std::string model = test::read_text(LAPWING_SOURCE_DIR "/examples/programs/atan.tflite");
  CHECK(export_to(folder, model)
            .failed(3,
                    "Atan 'y': Lapwing lacks this operator; write it in the firmware, and add --custom-operator Atan"));
  CHECK(contains(export_to(folder, model, {"--custom-operator", "Atan"}).err, "must define custom_Atan"));
  const test::Outcome outcome = run_with_network(folder, R"(
  if (!network.self_test()) return 1;
  for (const float x : {0.0F, -9.0F}) {
    network.input().data()[4] = x;
    const auto status = network.run();
    status ? std::printf("%.4f\n", double{network.output().data()[4]}) : std::puts(status.message());
  })",
                                                 R"(
bool model::custom_Atan(const model::lapwing::OperatorCall& call) {
  const std::span x = call.inputs[0].elements<const float>();
  std::ranges::transform(x, call.outputs[0].elements<float>().begin(), [](float value) { return std::atan(value); });
  return x[4] > 0;
})");
  CHECK(outcome.out == "0.7854\ncustom operator Atan failed in 'y'\n");

  if (test::lacks(LAPWING_C_COMPILER)) return;
  REQUIRE_SUCCESS(lapwing_program({"export", folder / "model.tflite", "--custom-operator", "Atan", "--c-api",
                                   "--mlperf-tiny", "own", "-o", folder / "c.h"}));
  folder.write("main.c", R"(#include <stdio.h>
#include "c.h"
bool model_custom_Atan(const void* const* in, const size_t* in_counts, void* const* out, const size_t* out_counts,
                       const void* options, size_t option_bytes) {
  for (size_t i = 0; i < out_counts[0]; ++i) ((float*)out[0])[i] = 2 * ((const float*)in[0])[i];
  return in_counts[0] == 5 && options == NULL && option_bytes == 0;
}
static uint32_t ticks(void) { return 0; }
static void print(const char* text, size_t length) { fwrite(text, 1, length, stdout); }
int main(void) {
  static uint64_t arena[MODEL_ARENA_WORDS];
  return model_serve_mlperf_tiny(arena, sizeof arena, ticks, 1000, getchar, print) != NULL;
})");
  folder.write("commands", "db load 20%db " + std::string(32, '0') + "0000803f%infer 1 0%");
  const test::Outcome from_c = test::shell(
      folder, {LAPWING_CXX, test::strict_flags, "-fno-exceptions -fno-rtti -c c.cpp && ", LAPWING_C_COMPILER,
               " -std=c99 -pedantic -Wall -Wextra -Werror main.c c.o -lm && ./a.out < commands"});
  CHECK_MESSAGE(contains(from_c.out, "m-results-[2.000,2.000,2.000,2.000,4.000]"), from_c.out);
}

TEST_CASE("inspect says whether a model fits a target, before any export") {
  const test::Folder folder;
  const test::Outcome exported = export_to(folder, test::stream_record("SVDF").model, {"--target", "cortex-m4"});
  const std::string model = folder / "model.tflite";
  const nlohmann::json fit =
      nlohmann::json::parse(lapwing_program({"inspect", model, "--target", "cortex-m4", "--json", "-"}).out)
          .at("target");
  CHECK(fit.at("fits") == true);
  CHECK(fit.at("arena_bytes") == number_after(exported.out, "arena: "));
  CHECK(fit.at("weights_bytes") == number_after(exported.out, "weights: "));
  CHECK(fit.at("state_bytes") == 2 * 48 * 2);

  const test::Outcome small = lapwing_program({"inspect", model, "--target", "m4", "--ram-budget", "100"});
  CHECK((small.status == 1 && contains(small.out, "m4: it does not fit") && contains(small.out, "budget of 100")));
  const std::string custom = LAPWING_SOURCE_DIR "/examples/programs/atan.tflite";
  const test::Outcome blocked = lapwing_program({"inspect", custom, "--target", "m4"});
  CHECK((blocked.status == 3 && contains(blocked.out, "it does not export") && contains(blocked.out, "1 blocker,")));
  CHECK(lapwing_program({"inspect", custom, "--target", "m4", "--custom-operator", "Atan"}).status == 0);
  CHECK_REFUSED(2, "need a --target", {"inspect", model, "--ram-budget", "1K"});
  CHECK_REFUSED(2, "there is no target 'z80'", {"inspect", model, "--target", "z80"});
  CHECK(folder.size() == 2);
}

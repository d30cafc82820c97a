// `lapwing export` itself: its flags, its memory plans and what it refuses.

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "codegen/tools.hpp"
#include "support/net.hpp"
#include "support/peer_records.hpp"

using test::contains;
using test::Net;

#include "lapwing/ops/reshape.hpp"

namespace {

long arena_of(Net& net, std::vector<std::string> flags = {}) {
  const test::Folder folder;
  flags.insert(flags.begin(), {"export", folder.write("net.tflite", net.file()), "-o", folder / "net.hpp"});
  const test::Outcome outcome = test::lapwing_program(flags);
  REQUIRE_SUCCESS(outcome);
  return test::number_after(outcome.out, "arena: ");
}

constexpr long image_bytes = 32 * 32 * 8;

}  // namespace

TEST_CASE("a chain of convolutions needs little more than its input, one tensor and its scratch") {
  Net net{test::tflite::Type::int8};
  Net::Id x = net.input({1, 32, 32, 8});
  for (int layer = 0; layer < 6; ++layer) x = layer % 2 == 0 ? net.depthwise(x, {.taps = 3}) : net.conv(x, 8, {});
  // The sums of a tile of four pixels.
  constexpr long scratch_bytes = 4 * 32 * 4;
  CHECK(arena_of(net) < image_bytes * 2.1 + scratch_bytes);
  CHECK(arena_of(net, {"--overwrite-input"}) < image_bytes * 1.1 + scratch_bytes);
}

TEST_CASE("elementwise operators work in place") {
  Net net{test::tflite::Type::int8};
  const Net::Id x = net.input({1, 32, 32, 8});
  net.unary(Net::Unary::softmax, net.binary(Net::Binary::multiply, net.unary(Net::Unary::tanh, x), net.constant({8})));
  CHECK(arena_of(net, {"--no-fusion"}) == 2 * image_bytes);
  CHECK(arena_of(net, {"--no-fusion", "--overwrite-input"}) == image_bytes);
}

TEST_CASE("of a wide tensor between fused layers only a window exists") {
  Net net{test::tflite::Type::int8};
  const Net::Id x = net.input({1, 32, 32, 8});
  net.binary(Net::Binary::add, x, net.conv(net.depthwise(net.conv(x, 48, {}), {.taps = 3}), 8, {}));
  CHECK(arena_of(net, {"--no-fusion"}) > 7 * image_bytes);
  CHECK(arena_of(net) < 3 * image_bytes);
}

TEST_CASE("empty tensors, and models with nothing to compute, need no memory") {
  Net joined{test::tflite::Type::int8};
  const Net::Id nothing = joined.unary(Net::Unary::tanh, joined.input({1, 4, 4, 0}));
  joined.concatenate(nothing, nothing, 3);
  CHECK(arena_of(joined) == 0);
  Net reshaped{test::tflite::Type::int8};
  reshaped.reshape(reshaped.input({1, 4, 4, 2}), {32});
  CHECK(arena_of(reshaped) == 32);
}

TEST_CASE("a budget that is exceeded names the node, and writes nothing") {
  Net net{test::tflite::Type::int8};
  const Net::Id wide = net.conv(net.input({1, 8, 8, 2}), 64, {});
  const Net::Id heavy = net.dense(net.mean(wide, {1, 2}), 40);
  const test::Folder folder;
  const auto with = [&](const std::string& flag, const std::string& bytes) {
    return std::vector<std::string>{"export", folder.write("net.tflite", net.file()), "-o", folder / "net.hpp", flag,
                                    bytes};
  };
  const std::string arena = std::to_string(arena_of(net));
  const std::string one_less = std::to_string(std::stol(arena) - 1);
  CHECK_REFUSED(1, "needs " + arena + " bytes, over the RAM budget of " + one_less + "; the peak is at conv2d",
                with("--ram-budget", one_less));
  CHECK_REFUSED(1, "budget of 2048; the largest are those of fully_connected '" + net.name(heavy),
                with("--flash-budget", "2K"));
  CHECK_REFUSED(2, "--ram-budget takes bytes", with("--ram-budget", "-1"));
  CHECK(folder.size() == 1);
  REQUIRE_SUCCESS(test::lapwing_program(with("--ram-budget", arena)));
}

TEST_CASE("what cannot be exported is refused with the node and the remedy") {
  const test::Folder folder;
  const auto of = [&](Net& net) {
    return std::vector<std::string>{"export", folder.write("net.tflite", net.file()), "-o", folder / "net.hpp"};
  };
  Net net;
  net.resize(net.input({1, 4, 4, 1}), 8, 8);
  const Net::Id size = net.operand(1);
  const Net::Id resized = net.model.operators.back().outputs[0];
  net.expose(size);
  net.tensor(resized).shape = {1, 8, 8, 3};
  CHECK_REFUSED(3,
                "RESIZE_BILINEAR '" + net.name(resized) + "': its output's shape depends on the values of input '" +
                    net.name(size) + "'; fix them with --input",
                of(net));
  const std::string unique = folder.write("net.tflite", test::record_of("UNIQUE").model);
  CHECK_REFUSED(3, "depends on values that only a run can tell; convert the model with fixed shapes",
                {"export", unique, "-o", folder / "net.hpp"});
  CHECK(folder.size() == 1);
}

TEST_CASE("options that would make broken code are refused") {
  const test::Folder folder;
  const std::string header = folder / "model.hpp";
  for (const char* name : {"", "2fast", "a b", "class", "a::", "a:::b", "std", "x{}"})
    CHECK_REFUSED(2, "cannot name a namespace", {"export", "builtin:int8", "-o", header, "--namespace", name});
  CHECK_REFUSED(2, "cannot name a linker section", {"export", "builtin:int8", "-o", header, "--section", "a\"b"});
  CHECK_REFUSED(2, "the targets are generic, ", {"export", "builtin:int8", "-o", header, "--target", "cortex-a53"});
  CHECK_REFUSED(2, "-o names the C header", {"export", "builtin:int8", "-o", header, "--c-api"});
  CHECK_REFUSED(2, "needs a file to write", {"export", "builtin:int8"});
  CHECK(folder.size() == 0);
  const std::string model = folder.write("model.h", test::read_text(test::digits_file("digits_int8.tflite")));
  CHECK_REFUSED(2, "the command reads it", {"export", model, "-o", model});
}

TEST_CASE("a header holds only the operators that its model uses") {
  Net net{test::tflite::Type::int8};
  net.pool(net.input({1, 4, 4, 2}), true, {.taps = 2});
  const test::Folder folder;
  REQUIRE_SUCCESS(test::lapwing_program({"export", folder.write("net.tflite", net.file()), "-o", folder / "net.hpp"}));
  const std::string header = test::read_text(folder / "net.hpp");
  CHECK(contains(header, "struct PoolPlan"));
  for (const char* absent : {"ConvolutionPlan", "SoftmaxPlan", "smlad", "#include \"", "#include <lapwing"})
    CHECK(!contains(header, absent));
}

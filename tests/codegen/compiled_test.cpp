// Exported code, through the compilers that users have.

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "codegen/random_net.hpp"
#include "codegen/tools.hpp"
#include "support/net.hpp"

using test::contains;
using test::Net;
using test::replaced;
using test::shell;
using test::strict_flags;
using test::tflite::Type;

namespace {

/// Exports some random networks, and builds a program that runs each in an arena of exactly its size. The first output
/// must be the session's, and the self-test compares all other tensors. Returns the headers' text.
std::string check_random_networks(int count, const std::vector<std::string>& targets, std::string_view flags) {
  const test::Folder folder;
  std::string includes;
  std::string calls;
  std::string headers;
  std::vector<std::string> expected;
  const auto type_of = [](int seed) {
    return seed % 4 == 1 ? Type::float32 : seed % 4 == 2 ? Type::uint8 : Type::int8;
  };
  for (int seed = 0; seed < count; ++seed) {
    const std::string name = "net" + std::to_string(seed);
    Net net{type_of(seed), seed};
    test::add_random_layers(net);
    REQUIRE_SUCCESS(test::lapwing_program(
        {"export", folder.write(name, net.file()), "-o", folder / (name + ".hpp"), "--namespace", name, "--target",
         targets[static_cast<std::size_t>(seed) % targets.size()], seed % 5 < 2 ? "--overwrite-input" : "-q"}));
    lapwing::Session session = net.session();
    test::fill_inputs(session);
    const std::span<std::byte> input = session.input().bytes();
    folder.write(name + ".in", {reinterpret_cast<const char*>(input.data()), input.size()});
    expected.push_back(test::run(session)[0]);
    headers += test::read_text(folder / (name + ".hpp"));
    includes += replaced("#include \"@.hpp\"\n", "@", name);
    calls += replaced("  failures += fails<@::NetworkView<>>(\"@.in\", \"@.out\", @::arena_bytes);\n", "@", name);
  }
  folder.write("main.cpp", includes + R"(
#include <cstdio>
template <class Network>
int fails(const char* in, const char* out, std::size_t bytes) {
  auto* arena = static_cast<std::byte*>(::operator new(bytes, std::align_val_t{64}));
  Network network = *Network::in({arena, bytes});
  const auto test = network.self_test();
  if (!test) std::printf("%s: %s in node %d\n", in, test.message(), static_cast<int>(test.node));
  const auto size = [](auto view) { return static_cast<std::size_t>(view.size()) * sizeof *view.data(); };
  const std::size_t read = std::fread(network.input().data(), size(network.input()), 1, std::fopen(in, "rb"));
  network.run();
  std::fwrite(network.output().data(), size(network.output()), 1, std::fopen(out, "wb"));
  ::operator delete(arena, std::align_val_t{64});
  return test && read == 1 ? 0 : 1;
}
int main() {
  int failures = 0;
)" + calls + "  return failures;\n}\n");
  REQUIRE_SUCCESS(shell(folder, {LAPWING_CXX, strict_flags, flags, " main.cpp -o main && ./main"}));
  for (int seed = 0; const std::string& bytes : expected) {
    CAPTURE(seed);
    const std::string actual = test::read_text(folder / ("net" + std::to_string(seed) + ".out"));
    CHECK((type_of(seed++) == Type::float32 ? test::distance(actual, bytes) < 1e-4F : actual == bytes));
  }
  return headers;
}

}  // namespace

TEST_CASE("random networks compute in their planned arenas what a session does") {
  const std::string code = check_random_networks(24, {"cortex-m4", "generic", "cortex-m55"}, "-fsanitize=address");
  for (const char* technique : {"Bands::forwards(", "Bands::backwards(", "_window.slide_to(node_"})
    CHECK(contains(code, technique));
}

TEST_CASE("code for the host runs on the vector kernels") {
  const std::string code = check_random_networks(2, {"host"}, LAPWING_INCLUDES);
  CHECK(contains(code, "#include <xsimd/xsimd.hpp>"));
  for (const char* installed : {"#include <lapwing", "#include \"lapwing"}) CHECK_FALSE(contains(code, installed));
}

TEST_CASE("a header compiles alone without a warning, whatever the model's names") {
  Net net{Type::int8};
  const Net::Id x = net.input({1, 6, 6, 4});
  const Net::Id y = net.depthwise(net.conv(x, 8, {.taps = 3}), {.taps = 3});
  net.tensor(x).name = "a\"b */ ?\?/\n#error\xFF\\";
  net.tensor(y).name = "\n$0 @ ^ ~ </script>\\";
  net.unary(Net::Unary::softmax, net.pool(net.binary(Net::Binary::add, y, y), false, {.taps = 2}));
  const test::Folder folder;
  const std::string model = folder.write("a\"b\\", net.file());
  for (const char* core : {"m4", "m55"})
    REQUIRE_SUCCESS(
        test::lapwing_program({"export", model, "--target", core, "--namespace", "a::b", "-o", folder / core}));
  for (const char* compiler : {LAPWING_CXX, LAPWING_CLANG, LAPWING_ARM_CXX}) {
    if (!test::lacks(compiler)) REQUIRE_SUCCESS(shell(folder, {compiler, strict_flags, "-fsyntax-only -x c++ m4"}));
  }
  if (test::lacks(LAPWING_ARM_CXX)) return;
  // Without optimisation the fewest registers are free for the assembly.
  for (const char* core : {"m4", "m55"}) {
    folder.write("main.cpp", std::string{"#include \""} + core + "\"\nvoid run(a::b::Network<>& net) { net.run(); }\n");
    REQUIRE_SUCCESS(
        shell(folder, {LAPWING_ARM_CXX, strict_flags, "-O0 -c main.cpp -mfloat-abi=hard -mcpu=cortex-", core}));
  }
}

TEST_CASE("the drop-in and headers of two releases make one program, with one command, and locate a flipped weight") {
  const test::Folder folder;
  for (const char* name : {"today", "earlier"}) {
    REQUIRE_SUCCESS(test::lapwing_program({"export", "builtin:int8", "--target", "m4", "--namespace", name, "--section",
                                           ".rodata.model", "-o", folder / name}));
  }
  // Another release has another namespace, and other code in it. Its second node gets one wrong bit.
  std::string earlier = test::read_text(folder / "earlier");
  earlier = replaced(earlier, earlier.substr(earlier.find("namespace lapwing_") + 10, 16), "lapwing_00000000");
  earlier = replaced(earlier, "struct Range {\n", "struct Range {\n  static constexpr int older = 1;\n");
  char& digit = earlier[earlier.find("\n};", earlier.find("node_1_weights[] = {")) - 2];
  digit = digit == '0' ? '1' : '0';
  folder.write("earlier", earlier);
  folder.write("lapwing_single.hpp", test::read_text(LAPWING_SOURCE_DIR "/include/lapwing_single.hpp"));
  folder.write("other.cpp", "#include \"today\"\nbool other() { return !today::Network<>{}.self_test(); }\n");
  folder.write("main.cpp", R"(
namespace flatbuffers { struct Table {}; }
namespace google::protobuf { class Message {}; }
struct Index {};
struct Shape {};
#include "earlier"
#include "lapwing_single.hpp"
#include "today"
static_assert(earlier::lapwing::Range::older == 1 && lapwing::Range{1, 3}.size() == 2);
bool other();
int main() {
  static today::Network<> first;
  static earlier::Network<> second;
  const auto damaged = second.self_test();
  return !first.self_test() || other() || damaged.node != 1 || damaged.fault != decltype(damaged)::Fault::weights;
})");
  REQUIRE_SUCCESS(
      shell(folder, {LAPWING_CXX, strict_flags, "-fno-exceptions -fno-rtti main.cpp other.cpp && ./a.out"}));
}

TEST_CASE("a C99 program uses a model, and links without the C++ runtime" *
          doctest::skip(test::lacks(LAPWING_C_COMPILER))) {
  const test::Folder folder;
  const std::string model = test::digits_file("digits_int8.tflite");
  REQUIRE_SUCCESS(
      test::lapwing_program({"export", model, "--c-api", "--namespace", "digits", "-o", folder / "digits.h"}));
  REQUIRE_SUCCESS(
      test::lapwing_program({"run", model, "--save-inputs", folder / "x.raw", "-o", folder / "expected.raw"}));
  const test::Outcome outcome =
      shell(folder, {LAPWING_CXX, strict_flags, "-fno-exceptions -fno-rtti -c digits.cpp && ", LAPWING_C_COMPILER,
                     " -std=c99 -pedantic -Wall -Wextra -Werror -I. '", LAPWING_SOURCE_DIR,
                     "/tests/codegen/from_c.c' digits.o -lm && ./a.out < x.raw"});
  REQUIRE_SUCCESS(outcome);
  CHECK(test::read_text(folder / "y.raw") == test::read_text(folder / "expected.raw"));
  CHECK(contains(outcome.out, "self-test: passed\n{\"schema\":"));
}

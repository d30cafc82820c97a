// A session really runs on the kernels that it was given, and its profile says so.

#include <doctest/doctest.h>

#include <cstdlib>

#include "support/backends.hpp"
#include "support/net.hpp"

using namespace lapwing;
using test::Net;
using test::tflite::Type;

TEST_CASE("the profile names each instruction set's kernels, whose bytes are the scalar ones") {
  for (const Type type : {Type::float32, Type::int8, Type::uint8}) {
    Net net{type};
    const Net::Id first = net.conv(net.input({1, 12, 12, 3}), 16, {3, 2});
    const Net::Id block = net.binary(Net::Binary::add, net.conv(net.depthwise(first, {3}), 16, {}), first);
    net.dense(net.mean(net.deconv(net.pool(block, false, {2, 2}), 8, {2, 2}), {1, 2}), 10);
    Session scalar = net.session();
    test::fill_inputs(scalar);
    const std::string expected = test::run(scalar)[0];

    for (const Dispatch& kernels : test::all_kernels()) {
      Session session = net.session(kernels, {.fuse = false});
      const std::string name = kernels.target().is_vector() ? kernels.isa() : "scalar";
      for (const StepInfo& step : session.steps()) CHECK(step.kernel.substr(0, step.kernel.find(' ')) == name);
      test::fill_inputs(session);
      const std::string actual = test::run(session)[0];
      CHECK((type == Type::float32 ? test::distance(actual, expected) < 1e-5F : actual == expected));
    }
  }
}

TEST_CASE("the default instruction set is one that the processor runs, and none is better") {
  const std::string chosen = runtime_simd()->isa();
  CHECK(detail::better_isa_than(chosen) == nullptr);
  CHECK(!runtime_simd("abacus"));
  for (const InstructionSet& set : instruction_sets())
    CHECK(static_cast<bool>(runtime_simd(set.name)) == set.supported());
  // Set by whoever knows the processor, as when it is emulated.
  if (const char* expected = std::getenv("LAPWING_EXPECTED_ISA")) CHECK(chosen == expected);
}

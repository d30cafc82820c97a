// Products whose sums need more than 32 bits.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"

using namespace lapwing;
using namespace test::onnx;

namespace {

/// The session borrows the file.
Session open_on(const std::string& file, const AnyBackend& backend = {}) {
  return test::session_of(test::decode_graph(test::bytes_of(file)).value(), backend).value();
}

template <std::semiregular T>
std::string filled(const std::string& name, Type type, const Integers& shape, Index count, T value) {
  return constant(name, type, shape, field(9, raw(std::vector<T>(detail::to_size(count), value))));
}

/// One output channel over `depth` inputs, all with a weight of `weight`. Every scale is 1 but the output's, 2^24.
std::string quantized_layer(const std::string& op, Index depth, std::int8_t weight, std::int32_t bias,
                            bool requantizes) {
  const Integers shape = op == "Conv" ? Integers{1, depth, 1, 1} : Integers{1, depth};
  return model(input("x", shape, uint8) + floats("one", {}, {1}) + floats("step", {}, {0x1p24F}) +
               filled("w", int8, shape, depth, weight) + filled("b", int32, {1}, 1, bias) +
               node("DequantizeLinear", {"x", "one"}, {"xr"}) + node("DequantizeLinear", {"w", "one"}, {"wr"}) +
               node("DequantizeLinear", {"b", "one"}, {"br"}) +
               node(op, {"xr", "wr", "br"}, {"sum"}, op == "Gemm" ? with_integer("transB", 1) : "") +
               (requantizes ? node("QuantizeLinear", {"sum", "step"}, {"y"}) + output("y") : output("sum")));
}

TEST_CASE("a dequantised layer runs on integers only where its sums fit them") {
  struct Case {
    Index depth;
    std::int8_t weight;
    std::int32_t bias;
    bool products_fit;
  };
  for (const Case each : {Case{1024, 127, INT32_MAX - 5, true}, Case{70000, 127, 0, false}, Case{70000, 60, 7, true}}) {
    const double exact = 255.0 * each.weight * static_cast<double>(each.depth) + each.bias;
    for (const std::string op : {"Conv", "Gemm"}) {
      for (const bool requantizes : {true, false}) {
        INFO(op, " of depth ", each.depth, ", requantised: ", requantizes);
        const std::string file = quantized_layer(op, each.depth, each.weight, each.bias, requantizes);
        Session session = open_on(file, test::all_kernels().back());
        std::ranges::fill(*session.input().elements<std::uint8_t>(), 255);
        session.run().value();
        if (requantizes) {
          CHECK(session.output().elements<std::uint8_t>()->front() == std::lround(exact / 0x1p24));
        } else {
          CHECK(session.output().elements<float>()->front() == doctest::Approx(exact).epsilon(1e-5));
        }
        CHECK(std::ranges::any_of(session.steps(), &StepInfo::multiplies_integers) == each.products_fit);
      }
    }
  }
}

TEST_CASE("a product of a type without kernels needs no memory for its terms") {
  constexpr auto float64 = static_cast<Type>(11);
  const std::string file = model(input("a", {1024, 1024}, float64) + input("b", {1024, 1024}, float64) +
                                 node("MatMul", {"a", "b"}, {"y"}) + output("y"));
  CHECK(open_on(file).memory().arena_bytes <= 5 * 1024 * 1024 * 8);
}

TEST_CASE("a product of int64 is exact, and broadcasts both sides") {
  const std::string file = model(input("a", {2, 1, 2, 3}, int64) + input("b", {3, 3, 4}, int64) +
                                 node("MatMul", {"a", "b"}, {"y"}) + output("y"));
  Session session = open_on(file);
  const std::span<std::int64_t> a = *session.input(0).elements<std::int64_t>();
  const std::span<std::int64_t> b = *session.input(1).elements<std::int64_t>();
  for (std::int64_t next = (1LL << 52) + 1; std::int64_t & element : a) element = next += 3;
  for (std::int64_t next = -17; std::int64_t & element : b) element = next++;
  session.run().value();
  REQUIRE(session.output().spec().shape == Shape{2, 3, 2, 4});
  const std::span<std::int64_t> y = *session.output().elements<std::int64_t>();
  for (std::size_t at = 0; at < y.size(); ++at) {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < 3; ++i)
      sum += a[at / 24 * 6 + at / 4 % 2 * 3 + i] * b[at / 8 % 3 * 12 + i * 4 + at % 4];
    CHECK(y[at] == sum);
  }
}

}  // namespace

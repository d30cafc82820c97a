// ONNX Runtime's operators for language models: new lengths, and what is refused. Their results are in the records.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "lapwing/core/byte_float.hpp"
#include "support/allocations.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"

namespace onnx_decoder {
namespace {

using namespace lapwing;
using namespace test::onnx;

std::string waves(const std::string& name, const Integers& shape, float pace) {
  std::vector<float> elements(static_cast<std::size_t>(shape[0] * (shape.size() > 1 ? shape[1] : 1)));
  for (float angle = 0; float& element : elements) element = 0.3F * std::cos(angle += pace);
  return floats(name, shape, elements);
}

std::string nibbles(const std::string& name, std::int64_t rows) {
  std::string bytes(static_cast<std::size_t>(16 * rows), 0);
  for (std::size_t place = 0; place < bytes.size(); ++place) bytes[place] = static_cast<char>(place * place / 3);
  return constant(name, uint8, {rows, 16}, field(9, bytes)) + waves(name + "_scales", {rows, 1}, 0.7F);
}

/// One layer, as ONNX Runtime GenAI's builder writes it. `more` are the last inputs of its attention.
std::string decoder(const Names& more = {}, const std::string& attributes = {}) {
  Names operands{"qkv", "", "", "past_keys", "past_values", "last_places", "total", "cosines", "sines"};
  operands.insert(operands.end(), more.begin(), more.end());
  const std::string block = with_integer("block_size", 32);
  return model(
      input("tokens", {-1, -2}, int64) + input("mask", {-1, -3}, int64) + input("past_keys", {-1, 1, -4, 16}) +
      input("past_values", {-1, 1, -4, 16}) + nibbles("table", 20) + nibbles("weights", 64) + list("one", {1}) +
      waves("gain", {32}, 1) + waves("cosines", {32, 8}, 0.3F) + waves("sines", {32, 8}, 0.4F) +
      constant("counts", int32, {1}, field(9, raw(std::vector{1}))) + node("ReduceSum", {"mask", "one"}, {"lengths"}) +
      node("Sub", {"lengths", "one"}, {"last"}) + node("Cast", {"last"}, {"last_places"}, with_integer("to", int32)) +
      node("Shape", {"mask"}, {"shape"}) + node("Gather", {"shape", "one"}, {"length"}) +
      node("Cast", {"length"}, {"total"}, with_integer("to", int32)) +
      node("com.microsoft.GatherBlockQuantized", {"table", "tokens", "table_scales"}, {"x"}, block) +
      node("SimplifiedLayerNormalization", {"x", "gain"}, {"normal"}) +
      node("com.microsoft.MatMulNBits", {"normal", "weights", "weights_scales"}, {"qkv"},
           block + with_integer("K", 32) + with_integer("N", 64)) +
      node("com.microsoft.GroupQueryAttention", operands, {"mixed", "keys", "values"},
           with_integer("num_heads", 2) + with_integer("kv_num_heads", 1) + with_integer("do_rotary", 1) + attributes) +
      node("com.microsoft.SkipSimplifiedLayerNormalization", {"mixed", "x", "gain"}, {"y"}) + output("y") +
      output("keys") + output("values"));
}

std::vector<InputShape> lengths(Index past, Index fresh) {
  return {{"tokens", {1, fresh}},
          {"mask", {1, past + fresh}},
          {"past_keys", {1, 1, past, 16}},
          {"past_values", {1, 1, past, 16}}};
}

HostResult<Session> session_for(const std::string& file, Index past, Index fresh) {
  HostResult<Graph> graph = test::decode_graph(test::bytes_of(file));
  return graph ? test::session_of(*graph, {}, {.shapes = lengths(past, fresh)}) : graph.error();
}

/// The output, and then the keys and the values.
using Answer = std::vector<std::vector<float>>;

Answer advance(Session& session, const Answer& before, Index past, Index fresh) {
  session.resize(lengths(past, fresh)).value();
  for (Index place = past; std::int64_t & token : *session.input(0).elements<std::int64_t>()) token = 7 * place++ % 20;
  std::ranges::fill(*session.input(1).elements<std::int64_t>(), 1);
  for (const Index part : {1, 2})
    std::ranges::copy(before[detail::to_size(part)], session.input(part + 1).elements<float>()->begin());
  session.run().value();
  Answer answer;
  for (const Index output : {0, 1, 2}) {
    const std::span<float> elements = *session.output(output).elements<float>();
    answer.emplace_back(elements.begin(), elements.end());
  }
  return answer;
}

TEST_CASE("an ONNX decoder gives the same however its prompt is cut, and binds new lengths without compiling") {
  const std::string file = decoder();
  Session session = session_for(file, 0, 16).value();
  const Answer whole = advance(session, Answer(3), 0, 16);
  Answer answer(3);
  Index past = 0;
  // More shapes than a session keeps programs for.
  for (const Index fresh : {2, 3, 1, 1, 4, 2, 1, 2}) {
    answer = advance(session, answer, past, fresh);
    for (std::size_t place = detail::to_size(32 * past); const float value : answer[0])
      CHECK(std::fabs(value - whole[0][place++]) < 1e-5F);
    past += fresh;
  }
  const std::vector<InputShape> early = lengths(2, 3);
  const auto before = test::allocations();
  session.resize(early).value();
  CHECK(test::allocations() == before);
}

TEST_CASE("what grouped-query attention lacks is refused by name") {
  const std::pair<std::string, const char*> refusals[] = {
      {decoder({}, with_integer("sliding_window_cache", 1)), "sliding_window_cache"},
      {decoder({}, with_integer("qk_output", 1)), "qk_output"},
      {decoder({}, with_text("k_quant_type", "PER_TENSOR")), "k_quant_type"},
      {decoder({"", "", "", "gain"}), "quantised"},
      {decoder({"", "", "", "", "", "", "", "counts"}), "query_seqlens"}};
  for (const auto& refusal : refusals) {
    const HostResult<Session> session = session_for(refusal.first, 2, 1);
    REQUIRE_MESSAGE(!session, refusal.second);
    CHECK(session.error().kind() == ErrorKind::unsupported);
    CHECK_MESSAGE(test::contains(session.error().message(), refusal.second), std::string{session.error().message()});
  }
}

TEST_CASE("lengths that do not fit a decoder's past are an error") {
  const std::string file = decoder();
  Session session = session_for(file, 2, 1).value();
  std::ranges::fill(*session.input(0).elements<std::int64_t>(), 0);
  std::ranges::fill(*session.input(1).elements<std::int64_t>(), 2);
  const HostResult<> ran = session.run();
  REQUIRE(!ran);
  CHECK(test::contains(ran.error().message(), "within the past"));

  std::vector<InputShape> shapes = lengths(2, 1);
  shapes[1].shape = {1, 9};
  const HostResult<> resized = session.resize(shapes);
  REQUIRE(!resized);
  CHECK(test::contains(resized.error().message(), "total_sequence_length of 9"));
}

TEST_CASE("each float of 8 bits converts back to its code, and the largest are those of their definition") {
  using enum ElementType;
  const std::pair<ElementType, float> kinds[] = {
      {float8e4m3fn, 448.0F}, {float8e4m3fnuz, 240.0F}, {float8e5m2, 57344.0F}, {float8e5m2fnuz, 57344.0F}};
  for (const auto& kind : kinds) {
    const detail::ByteFloat layout{kind.first};
    CHECK(layout.largest() == kind.second);
    for (std::uint32_t code = 0; code < 256; ++code) {
      const float value = layout.value(code);
      const std::uint32_t back = layout.code(static_cast<double>(value));
      CHECK((std::isnan(value) ? std::isnan(layout.value(back)) : back == code));
    }
  }
}

}  // namespace
}  // namespace onnx_decoder

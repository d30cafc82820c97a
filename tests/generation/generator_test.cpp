// Generation token by token, against one run of the same model on all the tokens.

#include "lapwing/generation/generator.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "lapwing/analysis/divergence.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/gguf_writer.hpp"
#include "support/language.hpp"
#include "support/onnx_decoder.hpp"

using namespace lapwing;
using test::gguf::sample_tokens;

namespace {

constexpr std::size_t vocabulary = 32;

std::string gguf_file(Index seed = 1) {
  return test::gguf::random_decoder({.type = test::gguf::q4_0, .seed = seed}).bytes();
}

struct Model {
  explicit Model(std::string bytes, Index batch_tokens = 4)
      : file(std::move(bytes)),
        session(test::open_model(file, runtime_simd().value(), options()).value()),
        generator(Generator::make(session, batch_tokens).value()) {}

  static SessionOptions options() {
    SessionOptions wanted;
    wanted.context_capacity = 24;
    wanted.for_generation = true;
    return wanted;
  }

  std::vector<float> logits() const { return {generator.logits().begin(), generator.logits().end()}; }

  std::string file;
  Session session;
  Generator generator;
};

/// With no past, and nothing fed back.
std::vector<float> whole_run(const std::string& file, const std::vector<Token>& tokens) {
  if (file.starts_with("GGUF")) {
    Session session = test::open_model(file, runtime_simd().value()).value();
    return test::logits_after(session, tokens);
  }
  const Shape row{1, std::ssize(tokens)};
  const SessionOptions options{
      .shapes = {{"input_ids", row}, {"attention_mask", row}, {"past_key_values.0.key", {1, 2, 0, 4}}}};
  Session session = test::open_model(file, {}, options).value();
  const auto input = [&](Index port) { return session.input(port).elements<std::int64_t>().value(); };
  std::ranges::copy(tokens, input(0).begin());
  std::ranges::fill(input(1), 1);
  std::iota(input(2).begin(), input(2).end(), 0);
  session.run().value();
  const std::span<float> logits = session.output().elements<float>().value();
  return {logits.begin(), logits.end()};
}

template <class T>
bool fails_with(const HostResult<T>& result, ErrorKind kind, const char* cause) {
  return !result && result.error().kind() == kind && test::contains(result.error().message(), cause);
}

}  // namespace

TEST_CASE("each token is picked from the logits that one run on all tokens gives") {
  for (const std::string& file : {gguf_file(), test::onnx::tiny_decoder()}) {
    Model model{file};
    std::vector<Token> tokens = sample_tokens(9);
    model.generator.read(tokens).value();
    Sampler sampler{{.temperature = 2, .seed = 1}};
    std::vector<float> logits;
    while (tokens.size() < 20) {
      tokens.push_back(model.generator.next(sampler).value());
      for (const float logit : model.logits()) logits.push_back(logit);
    }
    CHECK(model.generator.length() == 20);
    // A later prompt follows the token that was picked last.
    model.generator.read(std::vector<Token>{5}).value();
    tokens.push_back(5);
    const std::vector<float> expected = whole_run(file, tokens);
    const double tolerance = file.starts_with("GGUF") ? 0 : 1e-5;
    CHECK(test::relative_error(logits, std::span{expected}.subspan(8 * vocabulary, 11 * vocabulary)) <= tolerance);
    CHECK(test::relative_error(model.logits(), std::span{expected}.last(vocabulary)) <= tolerance);
  }
}

TEST_CASE("a prompt is multiplied with the vocabulary for its last token alone") {
  for (const std::string& file : {gguf_file(), test::onnx::tiny_decoder()}) {
    Model model{file, 16};
    model.generator.read(sample_tokens(16)).value();
    std::int64_t last_product = 0;
    for (const StepInfo& step : model.session.steps()) last_product = step.macs > 0 ? step.macs : last_product;
    CHECK(last_product == 32 * (file.starts_with("GGUF") ? 32 : 8));
  }
}

TEST_CASE("a decoding step allocates nothing and packs nothing") {
  for (const std::string& file : {gguf_file(), test::onnx::tiny_decoder()}) {
    Model model{file};
    Sampler sampler{{.temperature = 1, .top_k = 20, .top_p = 0.9}};
    model.generator.read(sample_tokens(8)).value();
    model.generator.next(sampler).value();
    const Index packed = model.session.memory().packed_bytes;
    const long before = test::allocations();
    for (int token = 0; token < 16; ++token) model.generator.next(sampler).value();
    CHECK(test::allocations() - before == 0);
    CHECK(model.session.memory().packed_bytes == packed);
  }
}

TEST_CASE("continuations share a prompt through a rewind") {
  for (const std::string& file : {gguf_file(), test::onnx::tiny_decoder()}) {
    Model model{file, 1};
    const std::vector<Token> tokens = sample_tokens(7);
    model.generator.read(tokens).value();
    const std::vector<float> expected = model.logits();
    Sampler greedy;
    for (int token = 0; token < 3; ++token) model.generator.next(greedy).value();
    model.generator.rewind(6).value();
    CHECK(fails_with(model.generator.next(greedy), ErrorKind::invalid, "has to be read"));
    CHECK_FALSE(model.generator.rewind(7));
    model.generator.read(std::span{tokens}.last(1)).value();
    CHECK(model.logits() == expected);
  }
}

TEST_CASE("a full context and an unknown token are errors that lose nothing") {
  for (const std::string& file : {gguf_file(), test::onnx::tiny_decoder()}) {
    Model model{file};
    Generator& generator = model.generator;
    generator.read(sample_tokens(14)).value();
    const std::vector<float> logits = model.logits();
    CHECK(fails_with(generator.read(sample_tokens(11)), ErrorKind::limit, "room for 24 tokens, and 25"));
    CHECK(fails_with(generator.read(std::vector<Token>{1, 2, 3, 4, 32}), ErrorKind::invalid, "token 32"));
    CHECK(fails_with(generator.read(std::vector<Token>{-1}), ErrorKind::invalid, "token -1"));
    CHECK(generator.length() == 14);
    CHECK(model.logits() == logits);
    Sampler greedy;
    for (int token = 0; token < 11; ++token) generator.next(greedy).value();
    CHECK(fails_with(generator.next(greedy), ErrorKind::limit, "the context is full"));
  }
}

TEST_CASE("a model that cannot generate says why") {
  using namespace test::onnx;
  const auto open = [](const std::string& file) { return test::open_model(file, {}, Model::options()); };
  CHECK(fails_with(open(model(input("x", {1}) + node("Relu", {"x"}, {"y"}) + output("y"))), ErrorKind::invalid,
                   "no language model"));
  CHECK(fails_with(open(tiny_decoder(input("encoder_hidden_states", {1, 4}))), ErrorKind::unsupported,
                   "'encoder_hidden_states'"));
  const std::string forgetful = input("input_ids", {1, -1}, int64) + floats("table", {1, 1}, {1}) +
                                node("Gather", {"table", "input_ids"}, {"logits"}) + output("logits");
  CHECK(fails_with(open(model(forgetful)), ErrorKind::unsupported, "no past keys"));
}

TEST_CASE("the divergence of two models is that of their probabilities") {
  Model candidate{gguf_file(1)};
  Model reference{gguf_file(2)};
  const std::vector<Token> tokens = sample_tokens(10);
  const std::vector<float> logits[] = {whole_run(candidate.file, tokens), whole_run(reference.file, tokens)};
  double mean = 0;
  double agreement = 0;
  for (std::size_t position = 0; position < tokens.size(); ++position) {
    std::vector<double> shares[2];
    for (const int side : {0, 1}) {
      for (const float logit : std::span{logits[side]}.subspan(position * vocabulary, vocabulary))
        shares[side].push_back(std::exp(static_cast<double>(logit)));
      const double total = std::accumulate(shares[side].begin(), shares[side].end(), 0.0);
      for (double& share : shares[side]) share /= total;
    }
    for (std::size_t token = 0; token < vocabulary; ++token)
      mean += shares[1][token] * std::log(shares[1][token] / shares[0][token]) / 10;
    const auto likeliest = [&](int side) { return std::ranges::max_element(shares[side]) - shares[side].begin(); };
    agreement += likeliest(0) == likeliest(1) ? 0.1 : 0;
  }
  const Divergence found = divergence(candidate.generator, reference.generator, tokens).value();
  CHECK(found.mean_kl == doctest::Approx(mean));
  CHECK(found.mean_kl > 0.1);
  CHECK(found.top1_agreement == doctest::Approx(agreement));

  Model twin{gguf_file(2)};
  const Divergence none = divergence(twin.generator, reference.generator, tokens, 14).value();
  CHECK(none.positions == 24);
  CHECK(none.max_kl == 0);
  CHECK(none.top1_agreement == 1);
}

// `lapwing generate`, and the other commands on language models.

#include <doctest/doctest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "cli/tensors.hpp"
#include "support/gguf_writer.hpp"
#include "support/onnx_decoder.hpp"

using namespace test;
using nlohmann::json;

namespace {

using Words = std::vector<std::string>;

struct Models : Folder {
  std::string small = write("small.gguf", gguf::random_decoder({.type = gguf::q4_0, .is_tied = false}).bytes());
  std::string halves = write("f16.gguf", gguf::random_decoder({.type = gguf::f16}).bytes());
  std::string floats = write("f32.gguf", gguf::random_decoder({}).bytes());
  std::string exported = write("decoder.onnx", onnx::tiny_decoder());
};

std::string printed(const Words& words) {
  const Outcome outcome = lapwing_program(words);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

}  // namespace

TEST_CASE("generate gives the likeliest tokens, and the logits that it picked them from") {
  const Models models;
  for (const std::string& model : {models.small, models.exported}) {
    const std::string text = printed({"generate", model, "--tokens", "3,1,4", "--new-tokens", "6", "--output",
                                      "logits=" + models / "logits.npy", "--output", models / "tokens.npy"});
    CHECK(lapwing::read_npy(models / "tokens.npy")->spec() == lapwing::TensorSpec{lapwing::ElementType::int64, {1, 6}});
    CHECK(lapwing::read_npy(models / "logits.npy")->spec().shape == lapwing::Shape{1, 6, 32});
    const std::vector<double> logits = values_in(models / "logits.npy");
    std::string expected;
    for (auto row = logits.begin(); const double token : values_in(models / "tokens.npy")) {
      CHECK(std::max_element(row, row + 32) - row == static_cast<int>(token));
      expected += std::to_string(static_cast<int>(token)) + " ";
      row += 32;
    }
    expected.back() = '\n';
    CHECK(text == expected);

    const std::string prompt = models.write("prompt.txt", "\xEF\xBB\xBF[3, 1,\r\n4]\r\n");
    CHECK(printed({"generate", model, "--input", "tokens=" + prompt, "--new-tokens", "6"}) == text);
    const std::string first = text.substr(0, text.find(' '));
    CHECK(printed({"generate", model, "--input", prompt, "--new-tokens", "6", "--stop", first}) == first + "\n");
    CHECK_FALSE(printed({"generate", model, "--input", models / "tokens.npy", "--new-tokens", "1"}).empty());
  }
}

TEST_CASE("generate samples by its seed") {
  const Models models;
  const auto tokens = [&](const Words& flags) {
    Words words{"generate", models.small, "--tokens", "3", "--new-tokens", "20"};
    words.insert(words.end(), flags.begin(), flags.end());
    return printed(words);
  };
  CHECK(tokens({"--temperature", "1", "--seed", "7"}) == tokens({"--top-p", "1", "--seed", "7", "--threads", "2"}));
  CHECK(tokens({"--temperature", "1", "--seed", "7"}) != tokens({"--temperature", "1", "--seed", "8"}));
  CHECK(tokens({"--temperature", "1", "--top-k", "1"}) == tokens({}));
}

TEST_CASE("generate refuses what it cannot do, before it prints a token") {
  const Models models;
  CHECK_REFUSED(2, "made for 32 tokens, and 41", {"generate", models.small, "--tokens", "1,2", "--new-tokens", "40"});
  CHECK_REFUSED(2, "the context is full", {"generate", models.small, "--tokens", "1", "--context", "8"});
  CHECK_REFUSED(2, "token 32 is outside", {"generate", models.small, "--tokens", "32", "--new-tokens", "1"});
  CHECK_REFUSED(2, "no tokenizer", {"generate", models.small, "--tokens", "Hello"});
  CHECK_REFUSED(2, "one prompt", {"generate", models.small, "--tokens", "1", "--prompt-tokens", "2"});
  CHECK_REFUSED(2, "'logits'", {"generate", models.small, "--output", "logit=" + models / "x.npy"});
  CHECK_REFUSED(2, "one row of integers", {"generate", models.small, "--input", floats(models, "x.npy", {1}, {1})});
  CHECK_REFUSED(2, "no language model", {"generate", "builtin:int8"});
  CHECK_REFUSED(3, "'phi3'", {"generate", models.write("phi", gguf::random_decoder({.architecture = "phi3"}).bytes())});
}

TEST_CASE("bench reports a language model's prefill and decode, and report gathers them") {
  const Models models;
  for (const std::string& model : {models.small, models.exported}) {
    const std::string saved = models / "report.json";
    const std::string table = printed({"bench", model, "--prompt-tokens", "12", "--new-tokens", "8", "--iterations",
                                       "1", "--profile", "--json", saved});
    for (const char* part : {"1 request", "for a prompt of 12", "compute limit", "for 8 more", "bandwidth limit"})
      CHECK(contains(table, part));
    const json report = json::parse(read_text(saved));
    const json& generation = report["generation"];
    const double prefill_ns = 12e9 / generation["prefill_tokens_per_s"].get<double>();
    const double decode_ns = 8e9 / generation["decode_tokens_per_s"].get<double>();
    CHECK(prefill_ns <= generation["first_token_ns"].get<double>());
    CHECK(prefill_ns + decode_ns <= report["timing"]["median_ns"].get<double>());
    CHECK(decode_ns >= 8 * generation["token_min_ns"].get<double>());
    CHECK(decode_ns <= 8 * generation["token_max_ns"].get<double>());
    CHECK(generation["prefill_compute_share"] > 0);
    CHECK(generation["decode_bandwidth_share"] > 0);
    CHECK(contains(table, printed({"report", saved, "--format", "table"})));
    for (const char* format : {"markdown", "html"})
      CHECK(contains(printed({"report", saved, "--format", format}), "tokens/s"));
    for (const char* format : {"csv", "gbench"})
      CHECK(contains(printed({"report", saved, "--format", format}), "decode_tokens_per_s"));
  }
}

TEST_CASE("plain runs of a language model can be repeated past its context") {
  const Models models;
  const json report = json::parse(
      printed({"bench", models.small, "--shape", "tokens=1,20", "--iterations", "5", "--profile", "--json", "-"}));
  CHECK_FALSE(report.contains("generation"));
  CHECK(contains(printed({"verify", models.floats, "--shape", "tokens=1,20"}), "passed"));
}

TEST_CASE("compare and suite take the flags of generation") {
  const Models models;
  const Outcome compared = lapwing_program(
      {"compare", models.small, models.floats, "--prompt-tokens", "4", "--new-tokens", "2", "--max-time", "0.05"});
  CHECK(contains(compared.out, "prefill"));
  CHECK(contains(compared.out, "decode"));
  const std::string cases =
      models.write("cases.txt",
                   "long: small.gguf --prompt-tokens 9 --new-tokens 0 --iterations 6 --json a.json\n"
                   "short: small.gguf --prompt-tokens 2 --new-tokens 2 --iterations 6 --json b.json\n");
  CHECK(contains(printed({"suite", cases}), "decode"));
  CHECK_REFUSED(2, "different requests", {"compare", models / "a.json", models / "b.json"});
}

TEST_CASE("verify judges one language model by another's predictions") {
  const Models models;
  const std::string saved = models / "verdict.json";
  printed({"verify", models.halves, "--against", models.floats, "--new-tokens", "20", "--json", saved});
  const json close = json::parse(read_text(saved))["divergence"];
  CHECK(close["positions"] == 21);
  CHECK(close["mean_kl"] > 0);
  CHECK(close["mean_kl"] < 1e-4);
  CHECK(close["top1_agreement"] > 0.9);
  CHECK(contains(printed({"report", saved}), "a mean KL divergence of"));

  const Outcome far = lapwing_program({"verify", models.exported, "--against", models.floats, "--tokens", "1,2,3"});
  CHECK(far.status == 1);
  CHECK(contains(far.out, "over the 0.5 allowed"));
  const Outcome other = lapwing_program({"verify", models.small, "--against", models.floats, "--tokens", "1,2,3",
                                         "--max-kl", "9", "--min-agreement", "90%"});
  CHECK(other.status == 1);
  CHECK(contains(other.out, "needed"));
}

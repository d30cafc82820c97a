// GGUF: each architecture and type against llama.cpp (see record_gguf.py), what is unsupported, and damage.

#include <doctest/doctest.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "lapwing/backends/thread_pool.hpp"
#include "support/backends.hpp"
#include "support/blob_reader.hpp"
#include "support/gguf_writer.hpp"
#include "support/language.hpp"

using namespace lapwing;
using namespace test::gguf;
using test::logits_after;
using test::open_model;

namespace {

struct Case {
  std::string file;
  double tolerance;
};

/// Both sides keep their cache in float16, and each rounds the activations of narrow products in its own way.
double tolerance_for(const Type& type) {
  if (type.block > 1) return 0.03;
  return type.number == bf16.number ? 0.015 : 0.003;
}

File with_settings(File file, const std::map<std::string, std::string>& settings) {
  for (const auto& [key, value] : settings) file.settings[key] = value;
  return file;
}

void add_variants(std::map<std::string, Case>& cases) {
  const auto add = [&](const char* name, const File& file) { cases[name] = {file.bytes(), tolerance_for(f32)}; };
  test::Random random{2};
  const File llama = random_decoder({});
  File divided = llama;
  divided.tensors["rope_freqs.weight"] = random_vector(random, 4, 1.5F);
  add("llama with divided frequencies", divided);
  File biased = llama;
  for (const char* name : {"attn_q", "attn_output", "ffn_down"})
    biased.tensors[std::string{"blk.1."} + name + ".bias"] = random_vector(random, 32, -0.5F);
  for (const char* name : {"blk.0.ffn_gate.bias", "blk.0.ffn_up.bias"})
    biased.tensors[name] = random_vector(random, 64, -0.5F);
  add("llama with biases", biased);
  add("llama with one head of keys", random_decoder({.shared_heads = 1, .depth = 16, .is_tied = false}));
  add("qwen2 with YaRN", with_settings(random_decoder({.architecture = "qwen2"}),
                                       {{"qwen2.rope.scaling.type", text("yarn")},
                                        {"qwen2.rope.scaling.factor", real(4)},
                                        {"qwen2.rope.scaling.original_context_length", whole(24)}}));
  add("gemma3 with windows", with_settings(random_decoder({.architecture = "gemma3", .layers = 7}),
                                           {{"gemma3.attention.sliding_window", whole(4)},
                                            {"gemma3.rope.scaling.type", text("linear")},
                                            {"gemma3.rope.scaling.factor", real(8)}}));
  add("gemma3 with a pattern and a cap",
      with_settings(random_decoder({.architecture = "gemma3"}), {{"gemma3.attention.sliding_window", whole(3)},
                                                                 {"gemma3.attention.sliding_window_pattern", whole(2)},
                                                                 {"gemma3.rope.freq_base_swa", real(20)},
                                                                 {"gemma3.final_logit_softcapping", real(1.5F)}}));
}

std::map<std::string, Case> recorded_cases() {
  std::map<std::string, Case> cases;
  for (const Type& type : all_types) {
    Decoder sizes{.type = type, .width = 64, .hidden = 96, .depth = 16};
    if (type.block == 256) sizes = {.type = type, .layers = 1, .width = 256, .hidden = 256, .depth = 64};
    cases[std::string{"llama in "} + type.name] = {random_decoder(sizes).bytes(), tolerance_for(type)};
  }
  for (const std::string architecture : {"qwen2", "qwen3", "gemma3"}) {
    for (const Type& type : {f32, q4_0}) {
      const Index depth = architecture == "qwen2" ? 8 : 16;
      const Decoder sizes{.architecture = architecture, .type = type, .depth = depth, .is_tied = type.block == 1};
      cases[architecture + " in " + type.name] = {random_decoder(sizes).bytes(), tolerance_for(type)};
    }
  }
  add_variants(cases);
  return cases;
}

std::uint32_t hash_of(const std::string& bytes) {
  std::uint32_t hash = 0x811C9DC5;
  for (const char byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x01000193;
  return hash;
}

std::vector<float> sample_logits(const std::string& file, const AnyBackend& backend = {}) {
  Session session = open_model(file, backend).value();
  return logits_after(session, sample_tokens(12));
}

void check_refused(const std::string& file, ErrorKind kind, const std::vector<std::string>& causes,
                   const Limits& limits = {}) {
  const HostResult<Session> session = open_model(file, {}, {.limits = limits});
  INFO(causes.front());
  REQUIRE_FALSE(static_cast<bool>(session));
  INFO(std::string{session.error().message()});
  CHECK(session.error().kind() == kind);
  for (const std::string& cause : causes) CHECK(test::contains(session.error().message(), cause));
}

void check_setting(const std::string& key, const std::string& value, ErrorKind kind, const std::string& cause) {
  check_refused(with_settings(random_decoder({}), {{key, value}}).bytes(), kind, {cause});
}

File tiny_decoder(const std::string& architecture, const Type& type) {
  return random_decoder({.architecture = architecture, .type = type, .layers = 1, .hidden = 32});
}

}  // namespace

TEST_CASE("GGUF files of each architecture and type give the logits of llama.cpp") {
  const std::map<std::string, Case> cases = recorded_cases();
  if (const char* folder = std::getenv("LAPWING_GGUF_FOLDER")) {
    for (const auto& [name, each] : cases)
      std::ofstream{std::filesystem::path{folder} / name, std::ios::binary} << each.file;
  }
  std::size_t count = 0;
  for (test::BlobReader records{LAPWING_SOURCE_DIR "/tests/formats/gguf.bin"}; records.has_more(); ++count) {
    const std::string name = records.blob();
    const Case& each = cases.at(name);
    INFO(name);
    REQUIRE(records.word() == hash_of(each.file));
    const std::string bytes = records.blob();
    std::vector<float> expected(bytes.size() / sizeof(float));
    std::memcpy(expected.data(), bytes.data(), bytes.size());
    for (const Dispatch& kernels : test::all_kernels()) {
      INFO(std::string{kernels.isa()});
      CHECK(test::relative_error(sample_logits(each.file, kernels), expected) < each.tolerance);
    }
  }
  CHECK(count == cases.size());
}

TEST_CASE("a GGUF model's logits have the same bits for any threads, and however its prompt is split") {
  const std::vector<std::int64_t> tokens = sample_tokens(70);
  const Dispatch kernels = runtime_simd().value();
  ThreadPool<Dispatch> threads{3, kernels};
  for (const Type& type : {f32, f16, q4_0}) {
    const File decoder = random_decoder({.architecture = "gemma3", .type = type, .depth = 16, .context = 70});
    const std::string file = with_settings(decoder, {{"gemma3.attention.sliding_window", whole(9)},
                                                     {"gemma3.attention.sliding_window_pattern", whole(2)}})
                                 .bytes();
    Session alone = open_model(file, kernels).value();
    const std::vector<float> expected = logits_after(alone, tokens);
    Session shared = open_model(file, threads).value();
    for (const std::size_t batch : {70U, 1U, 2U, 33U}) {
      shared.reset();
      std::vector<float> logits;
      for (std::size_t first = 0; first < tokens.size(); first += batch) {
        const std::size_t count = std::min(batch, tokens.size() - first);
        for (const float logit : logits_after(shared, std::span{tokens}.subspan(first, count))) logits.push_back(logit);
      }
      INFO(std::string{type.name}, " in batches of ", batch);
      CHECK((logits == expected));
    }
  }
}

TEST_CASE("a GGUF file reads alike however it was saved") {
  const File plain = tiny_decoder("qwen2", f16);
  const std::vector<float> expected = sample_logits(plain.bytes());
  File other = with_settings(plain, {{"general.alignment", whole(8)},
                                     {"qwen2.block_count", raw<std::uint32_t>(10) + raw<std::uint64_t>(1)},
                                     {"tokenizer.ggml.tokens", array(8, 2, counted("a") + counted(""))},
                                     {"nested", array(9, 1, array(0, 3, "abc").substr(4))}});
  other.version = 2;
  other.alignment = 8;
  CHECK((sample_logits(other.bytes()) == expected));

  const std::string shifted = " " + plain.bytes();
  Session session = test::session_of(test::decode_graph(test::bytes_of(shifted).subspan(1)).value()).value();
  CHECK((logits_after(session, sample_tokens(12)) == expected));
}

TEST_CASE("all that a GGUF file has and Lapwing cannot run is named at once") {
  File file = with_settings(
      random_decoder({}),
      {{"llama.expert_count", whole(8)}, {"llama.rope.scaling.type", text("longrope")}, {"split.count", whole(2)}});
  file.tensors["blk.0.attn_q.weight"].type = file.tensors["blk.1.attn_q.weight"].type = 11;
  file.tensors["blk.0.attn_k.weight"].type = 20;
  file.tensors["blk.0.attn_v.weight"].type = 4000;
  file.tensors["blk.0.ffn_up_exps.weight"] = file.tensors["blk.0.attn_q_norm.weight"] = {{1}, 0, "1234"};
  check_refused(file.bytes(), ErrorKind::unsupported,
                {"experts", "longrope", "several files", "Q3_K", "IQ4_NL", "number 4000", "'ffn_up_exps.weight'",
                 "'attn_q_norm.weight' is unsupported in llama"});
  CHECK(open_model(file.bytes()).error().items().size() == 8);

  check_refused(random_decoder({.architecture = "phi3"}).bytes(), ErrorKind::unsupported, {"'phi3'"});
  check_setting("llama.attention.head_count", array(0, 2, "\4\2"), ErrorKind::unsupported, "for each layer");
  check_setting("llama.attention.value_length", whole(4), ErrorKind::unsupported, "values of another length");
  check_refused(File{.version = 1}.bytes(), ErrorKind::unsupported, {"version 1"});
  check_refused(File{.version = 3U << 24}.bytes(), ErrorKind::unsupported, {"big-endian"});
}

TEST_CASE("a GGUF file whose settings and tensors disagree is refused with the cause") {
  constexpr ErrorKind invalid = ErrorKind::invalid;
  check_setting("llama.block_count", whole(INT32_MAX), invalid, "'blk.2.attn_norm.weight' is missing");
  check_setting("llama.block_count", whole(1), invalid, "account for 11");
  check_setting("llama.block_count", text("two"), invalid, "'llama.block_count' must be a number");
  check_setting("llama.attention.head_count", whole(0), invalid, "from 1");
  check_setting("llama.attention.head_count_kv", whole(3), invalid, "cannot share");
  check_setting("llama.feed_forward_length", whole(65), invalid, "'blk.0.ffn_gate.weight' is 64x32");
  check_setting("llama.rope.dimension_count", whole(10), invalid, "10 rotated");
  check_setting("llama.rope.freq_base", real(std::numeric_limits<float>::quiet_NaN()), invalid, "freq_base");
  check_setting("general.alignment", whole(24), invalid, "power of two");
  check_setting("general.name", raw<std::uint32_t>(13), invalid, "unknown type 13");
  check_setting("general.tags", array(4, std::uint64_t{1} << 62, ""), invalid, "cut short");

  File file = random_decoder({.width = 16, .depth = 4});
  file.tensors["token_embd.weight"].type = q4_0.number;
  check_refused(file.bytes(), invalid, {"rows of 16 do not divide into the blocks of Q4_0"});
  file.settings.erase("llama.embedding_length");
  check_refused(file.bytes(), invalid, {"'llama.embedding_length' is missing"});
}

TEST_CASE("a GGUF file is held to the limits") {
  const std::string file = random_decoder({}).bytes();
  check_refused(file, ErrorKind::limit, {"20 tensors exceed"}, {.nodes = 19});
  check_refused(file, ErrorKind::limit, {"token_embd.weight", "tensor bytes"}, {.tensor_bytes = 4000});
  check_refused("GGUF" + raw<std::uint32_t>(3) + raw<std::uint64_t>(0) + raw(UINT64_MAX), ErrorKind::limit,
                {"settings"});
  std::string nested = array(0, 0, "");
  for (int depth = 0; depth < 40; ++depth) nested = array(9, 1, nested.substr(4));
  check_setting("nested", nested, ErrorKind::limit, "nest deeper");
  File wide = random_decoder({});
  wide.tensors["token_embd.weight"].extents[1] = Index{1} << 40;
  check_refused(wide.bytes(), ErrorKind::limit, {"an extent of"});
}

TEST_CASE("a damaged GGUF file is refused or runs") {
  test::Random random{1};
  for (const char* architecture : {"llama", "qwen2", "qwen3", "gemma3"}) {
    const std::string file = tiny_decoder(architecture, random.pick({q4_0, q5_1, q8_0})).bytes();
    for (std::size_t size = 8; size < file.size() - 32; size += 97)
      check_refused(file.substr(0, size), ErrorKind::invalid, {"cut short"});
    int refused = 0;
    for (int trial = 0; trial < 100; ++trial) {
      std::string damaged = file;
      damaged[detail::to_size(random.between(4, 1200))] = random.pick<char>({0, 1, 2, 5, 9, 127, -1});
      HostResult<Session> session = open_model(damaged, {}, {.limits = {.tensor_bytes = 1 << 20}});
      refused += !session || !session->run() ? 1 : 0;
    }
    CHECK(refused > 30);
    CHECK(refused < 100);
  }
}

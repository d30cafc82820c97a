// Bad usage and bad files: the exit code, the cause, and nothing half written.

#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <string>

#include "cli/program.hpp"
#include "support/tflite_writer.hpp"

using namespace test;

namespace {

/// A valid int8 fully connected layer, after `change`.
std::string dense_model(const std::function<void(tflite::Model&)>& change) {
  using tflite::Type;
  tflite::Model model{{{"x", {1, 2}, Type::int8, {1}, {0}},
                       {"weights", {2, 2}, Type::int8, {1}, {0}, "\1\2\3\4"},
                       {"y", {1, 2}, Type::int8, {1}, {0}}},
                      {{tflite::fully_connected, {0, 1, -1}, {2}}},
                      {0},
                      {2}};
  change(model);
  return tflite::file(model);
}

}  // namespace

TEST_CASE("help has examples") {
  for (const char* command : {"run", "bench", "inspect", "-h"}) {
    const Outcome help = lapwing_program({command, "--help"});
    CHECK(help.status == 0);
    CHECK(contains(help.out, "Examples:\n  lapwing "));
  }
}

TEST_CASE("bad usage gets its cause and a suggestion") {
  CHECK_REFUSED(2, "give a command", {});
  CHECK_REFUSED(2, "did you mean 'bench'?", {"bensh"});
  CHECK_REFUSED(2, "needs a MODEL", {"run"});
  CHECK_REFUSED(2, "did you mean '--threads'?", {"bench", "--thread", "2"});
  CHECK_REFUSED(2, "did you mean '--iterations'?", {"bench", "--iteratons=2"});
  CHECK_REFUSED(2, "two plain hyphens", {"bench", "\u2014threads", "2"});
  CHECK_REFUSED(2, "did you mean '--range', with two plain hyphens?", {"run", "builtin:int8", "\u2014range=0,9"});
  CHECK_REFUSED(2, "did you mean '--size', with two plain hyphens?", {"convert", "a.png", "\u2013size", "9"});
  CHECK_REFUSED(2, "belongs to bench", {"run", "builtin:int8", "--profile"});
  CHECK_REFUSED(2, "did you mean --input dog.jpg?", {"run", "builtin:int8", "dog.jpg"});
  CHECK_REFUSED(2, "did you mean 'scalar'?", {"bench", "--backend", "scaler"});
  CHECK_REFUSED(2, "--threads needs a value", {"bench", "--threads"});
  CHECK_REFUSED(2, "takes seconds", {"bench", "--min-time", "nan"});
  CHECK_REFUSED(2, "from 1", {"bench", "--iterations", "0"});
  CHECK_REFUSED(2, "not '2.5'", {"bench", "--threads", "2.5"});
  CHECK_REFUSED(2, "this processor runs", {"bench", "--isa", "mmx"});
  CHECK_REFUSED(2, "not an extent", {"bench", "--shape", "image=1,eight"});
  CHECK_REFUSED(2, "did you mean 'image'?", {"run", "builtin:int8", "--input", "imag=x.npy"});
  CHECK_REFUSED(2, "did you mean 'pointwise'?", {"run", "builtin:int8", "--output", "pontwise=y.npy"});
}

TEST_CASE(
    "a name taken for a file, or a shape without its batch, gets the model's inputs and the flag that was meant") {
  const Folder folder;
  const std::string dog = folder.write("dog.jpg", "");
  CHECK_REFUSED(2, "the model has input 'image' int8[1x8x8x1]; a name comes before",
                {"run", "builtin:int8", "-i", dog + "=x"});
  CHECK_REFUSED(2, "did you mean --input image=FILE?", {"run", "builtin:int8", "-i", "image"});
  CHECK_REFUSED(2, "did you mean --input image=dog.jpg?", {"run", "builtin:int8", "-i", "dog.jpg=image"});
  CHECK_REFUSED(2, "did you mean --input image=dog.jpg?", {"run", "builtin:int8", "-i", "image:dog.jpg"});
  CHECK_REFUSED(2, "the model has input 'image' int8[1x8x8x1]", {"run", "builtin:int8", "--shape", "data=1,8,8,1"});
  CHECK_REFUSED(2, "int8[1x8x8x1], which was given the shape 8x8x1; did you mean --shape image=1,8,8,1?",
                {"run", "builtin:int8", "--shape", "image=8,8,1"});
}

TEST_CASE("a missing, empty, wrong or truncated model is refused by name") {
  const Folder folder;
  const std::string whole = read_text(digits_file("digits_int8.tflite"));
  for (const char* command : {"run", "bench", "inspect"}) {
    CHECK_REFUSED(2, "missing.tflite", {command, folder / "missing.tflite"});
    CHECK_REFUSED(2, "empty", {command, folder.write("nothing.tflite", "")});
    CHECK_REFUSED(2, "sample.png", {command, digits_file("sample.png")});
    CHECK_REFUSED(2, folder / "", {command, folder / ""});
  }
  for (std::size_t size = 1; size < whole.size() - 64; size += 211) {
    CHECK_REFUSED(2, "cut.tflite", {"run", folder.write("cut.tflite", whole.substr(0, size))});
  }
}

TEST_CASE("an inconsistent model is refused") {
  using tflite::Model;
  const Folder folder;
  CHECK(lapwing_program({"run", folder.write("good.tflite", dense_model([](Model& /*model*/) {}))}).status == 0);
  const auto refused = [&](const char* cause, const std::function<void(Model&)>& change) {
    INFO(cause);
    const std::string path = folder.write("bad.tflite", dense_model(change));
    CHECK_REFUSED(2, "bad.tflite", {"run", path});
    CHECK_REFUSED(2, cause, {"run", path});
  };
  refused("bytes", [](Model& model) { model.tensors[1].data.pop_back(); });
  refused("scale", [](Model& model) { model.tensors[0].scales = {0}; });
  refused("scale", [](Model& model) { model.tensors[2].scales = {std::nanf("")}; });
  refused("input", [](Model& model) { model.operators[0].inputs = {0}; });
  refused("77", [](Model& model) { model.operators[0].inputs[0] = 77; });
  refused("cycle", [](Model& model) { model.operators[0].inputs[0] = 2; });
  refused("limit", [](Model& model) { model.tensors[0].shape = {1 << 30, 1 << 30, 2}; });
}

TEST_CASE("limits can be set") {
  CHECK_REFUSED(2, "limit", {"run", "builtin:int8", "--max-nodes", "5"});
  CHECK_REFUSED(2, "limit", {"run", "builtin:int8", "--max-tensor-bytes", "100"});
  CHECK_REFUSED(2, "limit", {"run", "builtin:int8", "-i", digits_file("sample.png"), "--max-image-pixels", "63"});
  CHECK(lapwing_program({"run", "builtin:int8", "--max-nodes", "6"}).status == 0);
}

TEST_CASE("three unsupported operators are all named") {
  const Folder folder;
  constexpr std::int32_t lsh_projection = 15;
  constexpr std::int32_t skip_gram = 30;
  const std::string model = folder.write(
      "model",
      tflite::file(
          {{{"a", {2}}, {"b", {2}}, {"c", {2}}, {"d", {2}}},
           {{lsh_projection, {0}, {1}}, {skip_gram, {1}, {2}}, {tflite::custom, {2}, {3}, 0, {}, "Frobnicate"}},
           {0},
           {3}}));
  const Outcome inspect = lapwing_program({"inspect", model});
  CHECK(inspect.status == 3);
  for (const char* name : {"LSH_PROJECTION", "SKIP_GRAM", "Frobnicate"}) {
    for (const char* command : {"run", "bench"}) CHECK_REFUSED(3, name, {command, model});
    CHECK((contains(inspect.out, name) && contains(inspect.err, name)));
  }
}

TEST_CASE("an input that does not fit is refused with what the model expects") {
  const Folder folder;
  const auto refused = [](const char* cause, const std::string& file) {
    CHECK_REFUSED(2, cause, {"run", "builtin:int8", "-i", file});
  };
  refused("input 'image' int8[1x8x8x1]", digits_file("images_f32.npy"));
  refused("input 'image' int8[1x8x8x1]", digits_file("scores_int8_tflm.npy"));
  refused("cut.npy: it is cut off", folder.write("cut.npy", read_text(digits_file("images_int8.npy")).substr(0, 1000)));
  refused("cut.png: the image is cut off", folder.write("cut.png", read_text(digits_file("sample.png")).substr(0, 80)));
  refused("int8[1x8x8x1] takes 64", folder.write("short.bin", "abc"));
  refused("absent.npy", folder / "absent.npy");
  CHECK_REFUSED(2, "2 labels for 10 classes", {"run", "builtin:int8", "--labels", folder.write("labels", "a\nb\n")});
}

TEST_CASE("if one output cannot be written, none is") {
  const Folder folder;
  const std::string kept = folder.write("kept.npy", "old");
  CHECK_REFUSED(2, "cannot write", {"run", "builtin:int8", "-o", kept, "-o", "dense=" + folder / "no/folder.npy"});
  CHECK_REFUSED(2, "written as .npy", {"run", "builtin:int8", "-o", folder / "scores.jpg"});
  // A limit on the size of files stands in for a full disk.
  const Outcome full = lapwing_program({"run", "builtin:int8", "-q", "-i", digits_file("images_int8.npy"), "-o", kept},
                                       "trap '' XFSZ; ulimit -f 1;");
  CHECK(full.failed(2, "cannot write"));
  CHECK(read_text(kept) == "old");
  CHECK(folder.size() == 1);
}

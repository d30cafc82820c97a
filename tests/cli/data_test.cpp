// Data in and out of `run`, `bench` and `convert`: text, collections, preprocessing, state, dumps and pictures.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "cli/tensors.hpp"

using namespace lapwing;
using namespace test;
using namespace std::string_literals;
using nlohmann::json;
using tflite::Type;

namespace {

using Doubles = std::vector<double>;
using Words = std::vector<std::string>;

/// A model whose output is its input.
std::string echo(const Folder& folder, tflite::Tensor tensor) {
  return folder.write("echo.tflite", tflite::file({{std::move(tensor)}, {}, {0}, {0}}));
}

Outcome succeeded(const Words& words) {
  Outcome outcome = lapwing_program(words);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

/// What a command writes as text, given the flag for that.
std::string written(Words words) {
  const Folder folder;
  words.insert(words.end(), {"-o", folder / "y.txt"});
  succeeded(words);
  return read_text(folder / "y.txt");
}

std::string grey_image(const Folder& folder, const char* name, int width, const std::string& pixels) {
  return folder.write(name, detail::join("P5 ", width, " ", std::ssize(pixels) / width, " 255\n", pixels));
}

}  // namespace

TEST_CASE("text goes in however it was saved, and comes out as text or CSV") {
  const Folder folder;
  const std::string model = echo(folder, {"x", {2, 2}});
  const std::string saved = folder.write("x.csv", "\uFEFFa;b\r\n1,5;-2;\r\n\r\n3;4e3;\r\n");
  CHECK(written({"run", model, "-i", saved}) == "1.5 -2\n3 4000\n");
  succeeded({"run", model, "-i", folder.write("values", "1\t2\t3\t4"), "-o", folder / "y.csv"});
  CHECK(read_text(folder / "y.csv") == "1,2\n3,4\n");
  CHECK_REFUSED(2, "x.txt: it has 3 values, but float32[2x2] takes 4 (input 'x')",
                {"run", model, "-i", folder.write("x.txt", "1 2 3")});
}

TEST_CASE("real values are quantised on request, with a warning if many saturate") {
  const Folder folder;
  const std::string model = echo(folder, {"x", {1, 2}, Type::uint8, {0.0127279F}, {33}});
  const std::string array = floats(folder, "x.npy", {1, 2}, {1, 0.5});
  for (const std::string& file :
       {array, folder.write("x.txt", "1.0 0.5"), folder.write("x.bin", read_text(array).substr(128))}) {
    CHECK(written({"run", model, "-i", file, "--quantize"}) == "112 72\n");
    CHECK_FALSE(contains(succeeded({"run", model, "-i", file, "--quantize"}).err, "warning"));
    CHECK_REFUSED(2, "--quantize", {"run", model, "-i", file});
  }
  const std::string pixels = folder.write("pixels.txt", "0 255");
  CHECK(written({"run", model, "-i", pixels}) == "0 255\n");
  CHECK(contains(succeeded({"run", model, "-i", pixels, "--quantize"}).err, "1 of 2 values (50%) saturate"));
  CHECK(contains(succeeded({"bench", model, "-i", pixels, "--quantize", "--iterations", "1", "--json", "-"}).out,
                 "saturate"));
  CHECK(written({"run", model, "--range", "1,1", "--quantize"}) == "112 112\n");
}

TEST_CASE("other types are cast on request, and random values take a range") {
  const Folder folder;
  const std::string model = echo(folder, {"ids", {3}, Type::int64});
  const std::string whole = floats(folder, "x.npy", {3}, {1, -2, 3});
  CHECK_REFUSED(2, "--cast", {"run", model, "-i", whole});
  CHECK(written({"run", model, "-i", whole, "--cast"}) == "1 -2 3\n");
  CHECK_REFUSED(2, "0.5 does not fit", {"run", model, "--cast", "-i", floats(folder, "x.npy", {3}, {1, 0.5, 3})});
  CHECK(written({"run", model, "--range", "-7,-7"}) == "-7 -7 -7\n");
  CHECK(written({"run", model, "--range", "ids=5,5", "--range", "0,1"}) == "5 5 5\n");
  CHECK_REFUSED(2, "LOW,HIGH", {"run", model, "--range", "5"});
}

TEST_CASE("folders and lists are sequences, which fill batches") {
  const Folder folder;
  const Folder photos;
  const std::string model = echo(folder, {"x", {1, 1, 2, 1}, Type::uint8});
  grey_image(photos, "1.pgm", 2, "\1\2");
  grey_image(photos, "2.pgm", 1, "\3");
  grey_image(photos, "9.pgm", 2, "\6\5");
  grey_image(photos, "10.pgm", 4, "\7\7\10\10");
  succeeded({"run", model, "-i", photos / "", "--batch", "2", "-o", folder / "y.npy"});
  CHECK(read_npy(folder / "y.npy")->spec().shape == Shape{2, 2, 1, 2, 1});
  CHECK(values_in(folder / "y.npy") == Doubles{1, 2, 3, 3, 6, 5, 7, 8});
  CHECK_REFUSED(2, "4 samples do not make whole batches of 3", {"run", model, "-i", photos / "", "--batch", "3"});
  CHECK(written({"run", model, "-i", photos / "1.pgm", "--batch", "2"}) == "1\n2\n1\n2\n");

  photos.write("x.csv", "8,9");
  const std::string list = photos.write("list.txt", "9.pgm\r\nx.csv\r\n");
  CHECK(written({"run", model, "-i", list}) == "6\n5\n8\n9\n");
  CHECK(written({"run", model, "-i", "@" + photos.write("names", "x.csv\n9.pgm"), "--batch", "2"}) == "8\n9\n6\n5\n");
  CHECK(succeeded({"run", model, "-i", list, "--labels", folder.write("labels", "left\nright")})
            .out.ends_with("x.csv      1  9.0000  right\n"));
  photos.write("9.pgm", "P5 2 1 255\n\1");
  CHECK_REFUSED(2, "9.pgm: the image is cut off", {"run", model, "-i", photos / ""});

  succeeded({"run", "builtin:int8", "-i", digits_file("images_int8.npy"), "--batch", "90", "-o", folder / "y.npy"});
  CHECK(values_in(folder / "y.npy") == values_in(digits_file("scores_int8_tflm.npy")));
}

TEST_CASE("an image becomes bytes, or with flags for its values real values that are then quantised") {
  const Folder folder;
  const std::string image = folder.write("x.ppm", "P6 1 1 255\n\x00\x33\xFF"s);
  const std::string model = echo(folder, {"x", {1, 1, 1, 3}, Type::int8, {0.02F}, {10}});
  CHECK(written({"run", model, "-i", image}) == "-128 -77 127\n");
  CHECK(written({"run", model, "-i", image, "--channels", "bgr"}) == "127 -77 -128\n");
  CHECK(written({"run", model, "-i", image, "--channels", "bgr", "--white", "1"}) == "60 20 10\n");
  CHECK(written({"run", model, "-i", image, "--channels", "bgr", "--bytes"}) == "127 -77 -128\n");
  for (const auto& flag : std::vector<std::array<const char*, 2>>{{"--fit", "warp"},
                                                                  {"--fit", "crop"},
                                                                  {"--scale", "1"},
                                                                  {"--crop-fraction", "0.9"},
                                                                  {"--resize", "pillow"},
                                                                  {"--geometry", "torchvision"},
                                                                  {"--pad", "9"}}) {
    CHECK(written({"run", model, "-i", image, flag[0], flag[1]}) == "-128 -77 127\n");
  }
  CHECK(written({"run", model, "-i", image, "--mean", "0.5", "--std", "0.5"}) == "-40 -20 60\n");
  CHECK(written({"run", model, "-i", image, "--mean", "127.5", "--std", "127.5", "--white", "255"}) == "-40 -20 60\n");
  CHECK(written({"run", model, "-i", image, "--std", "2", "--white", "1"}) == "10 15 35\n");
  CHECK_REFUSED(2, "add --white 255", {"run", model, "-i", image, "--mean", "127.5", "--std", "127.5"});
  CHECK_REFUSED(2, "add --white 255", {"run", model, "-i", image, "--preset", "torchvision", "--mean", "124"});
  CHECK(written({"run", model, "-i", image, "--preset", "torchvision"}) == "-96 -47 127\n");
  CHECK(written({"run", model, "-i", image, "--preset", "torchvision", "--channels", "bgr"}) == "127 -47 -96\n");
  CHECK(written({"convert", image, "--model", model, "--preset", "torchvision"}) == "-96 -47 127\n");
  CHECK(contains(succeeded({"run", model, "-i", image, "--preset", "caffe"}).err, "saturate"));

  const std::string planar = echo(folder, {.name = "x", .shape = {1, 3, 1, 1}, .shape_signature = {1, 3, -1, -1}});
  CHECK(written({"run", planar, "-i", folder.write("x.ppm", "P6 2 1 255\n\1\2\3\4\5\6"), "--white", "255"}) ==
        "1 4\n2 5\n3 6\n");
}

TEST_CASE("convert needs no model") {
  const Folder folder;
  const std::string spike = grey_image(folder, "spike.pgm", 8, "\0\0\0\xFF\0\0\0\0"s);
  CHECK(written({"convert", spike, "--size", "2x1", "--channels", "grey", "--bytes"}) == "0\n0\n");
  CHECK(written({"convert", spike, "--size", "2x1", "--channels", "grey", "--bytes", "--resize", "pillow"}) ==
        "46\n27\n");
  CHECK(contains(
      succeeded({"convert", spike, spike, "--preset", "torchvision", "--layout", "nchw", "-o", folder / "y.npy"}).out,
      "float32[2x3x224x224]"));
  CHECK(contains(succeeded({"convert", spike, "--scale", "4,16", "-o", folder / "y.png"}).out, "uint8[1x2x16x3]"));
  CHECK(read_text(folder / "y.png").starts_with("\x89PNG"));
  CHECK(written({"convert", grey_image(folder, "x.pgm", 1, "\x33"), "--type", "uint8", "--quantization", "0.01,5"}) ==
        "25 25 25\n");

  const std::string text = folder.write("x.csv", "1,2,3,4.5");
  succeeded({"convert", text, "--shape", "2,2", "--type", "float16", "-o", folder / "x.npy"});
  CHECK(read_npy(folder / "x.npy")->spec() == TensorSpec{ElementType::float16, {2, 2}});
  CHECK(written({"convert", folder / "x.npy", "--type", "int8", "--quantization", "0.5,-1"}) == "1 3\n5 8\n");
  CHECK_REFUSED(2, "give --shape or --model", {"convert", text, "-o", folder / "y.npy"});
  CHECK_REFUSED(2, "WIDTHxHEIGHT", {"convert", spike, "--size", "3,4", "-o", folder / "y.npy"});
  CHECK_REFUSED(2, "limit", {"convert", spike, "--size", "100000", "-o", folder / "y.npy"});
}

TEST_CASE("bench times preprocessing apart, and rotates through a sequence") {
  const auto timing = [](const std::string& input) {
    return json::parse(
        succeeded({"bench", "-i", digits_file(input), "--iterations", "3", "--json", "-"}).out)["timing"];
  };
  CHECK(timing("sample.png")["preprocess_ns"] > 0);
  CHECK_FALSE(timing("images_int8.npy").contains("preprocess_ns"));

  // Only the third item is a bad index, so only a third run can fail.
  const Folder folder;
  constexpr std::int32_t gather = 36;
  const tflite::Tensor table{.name = "table", .shape = {2}, .data = std::string(8, '\0')};
  const std::string model = folder.write(
      "model", tflite::file({{table, {"index", {1}, Type::int32}, {"y", {1}}}, {{gather, {0, 1}, {2}}}, {1}, {2}}));
  const std::string indices = floats(folder, "x.npy", {3, 1}, {0, 1, 9});
  succeeded({"bench", model, "-i", indices, "--cast", "--warmup", "0", "--iterations", "1"});
  CHECK(lapwing_program({"bench", model, "-i", indices, "--cast", "--warmup", "0", "--iterations", "2"}).status == 2);
}

TEST_CASE("--state feeds an output back") {
  const Folder folder;
  const std::string model = folder.write("model", two_way_model());
  const std::string steps = floats(folder, "steps.npy", {3, 1, 2}, {1, 2, 3, 4, 5, 6});
  CHECK(written({"run", model, "--state", "sum=a:0", "-i", steps}) == "1 2\n4 6\n9 12\n");
  CHECK(written({"run", model, "--state", "sum=a:0", "-i", steps, "-i", "a:0=" + folder.write("start.txt", "10 20")}) ==
        "11 22\n14 26\n19 32\n");
  CHECK_REFUSED(2, "only give its first value", {"run", model, "--state", "sum=b", "-i", "b=" + steps});
  CHECK_REFUSED(2, "OUT=IN", {"run", model, "--state", "sum"});
  CHECK_REFUSED(2, "input 'b' float32[?x2]", {"run", model, "--state", "sum=state"});
}

TEST_CASE("dumping every tensor changes no output") {
  constexpr std::int32_t conv_2d = 3;
  constexpr std::int32_t quantize = 114;
  constexpr std::uint8_t conv_options = 1;
  const flat::Fields valid_stride_2{{0, flat::scalar<std::int8_t>(1)}, {1, flat::scalar(2)}, {2, flat::scalar(2)}};
  const std::string zeros(9, '\0');
  const std::string filters = std::string(9, '\1') + zeros + std::string(9, '\xFF') + zeros;
  const tflite::Model net{{{"x", {1, 10, 10, 1}, Type::uint8, {1}, {0}},
                           {"../same", {1, 10, 10, 1}, Type::int8, {1}, {-128}},
                           {"filters", {4, 3, 3, 1}, Type::int8, {1}, {0}, filters},
                           {"bias", {4}, Type::int32, {1}, {0}, std::string(16, '\0')},
                           {"../same", {1, 4, 4, 4}, Type::int8, {10}, {0}},
                           {"", {1, 4, 4, 4}, Type::int8, {10}, {0}},
                           {"y", {1, 4, 4, 4}, Type::uint8, {10}, {128}}},
                          {{quantize, {0}, {1}},
                           {conv_2d, {1, 2, 3}, {4}, conv_options, valid_stride_2},
                           {tflite::relu, {4}, {5}},
                           {quantize, {5}, {6}}},
                          {0},
                          {6}};
  const Folder folder;
  const std::string model = folder.write("model", tflite::file(net));
  const std::string input = folder.write("x.bin", std::string(100, 50));
  const Outcome plain = succeeded({"run", model, "-i", input, "-o", folder / "plain.npy"});
  CHECK(succeeded({"run", model, "-i", input, "-o", folder / "y.npy", "--dump", folder / "all"}).out == plain.out);
  CHECK(read_text(folder / "y.npy") == read_text(folder / "plain.npy"));

  const json tensors = json::parse(read_text(folder / "all/index.json"))["tensors"];
  const Doubles pixels[] = {{-78, -78, -78, -78}, {45, 0, -45, 0}, {45, 0, 0, 0}, {173, 128, 128, 128}};
  REQUIRE(tensors.size() == 4);
  CHECK(tensors[1]["file"] == "001____same_4.npy");
  for (std::size_t index = 0; index < 4; ++index) {
    const Doubles values = values_in(folder / ("all/" + tensors[index]["file"].get<std::string>()));
    Doubles expected;
    while (expected.size() < (index == 0 ? 100 : 64))
      expected.insert(expected.end(), pixels[index].begin(), pixels[index].end());
    CHECK(values == expected);
  }
  succeeded(
      {"run", "builtin:int8", "-i", digits_file("images_int8.npy"), "-o", folder / "y.npy", "--dump", folder / "all"});
  CHECK(read_text(folder / "y.npy") == read_text(digits_file("scores_int8_tflm.npy")));
}

TEST_CASE("signature names find three outputs, in whatever order a converter left them") {
  const Folder folder;
  tflite::Model net{{{"x", {1}}, {"Call:0", {1}}, {"Call:1", {1}}, {"Call:2", {1}}},
                    {{tflite::add, {0, 0}, {1}}, {tflite::add, {1, 0}, {2}}, {tflite::add, {2, 0}, {3}}},
                    {0},
                    {1, 2, 3},
                    {{"four", 3}, {"three", 2}, {"two", 1}}};
  do {
    succeeded({"run", folder.write("model", tflite::file(net)), "--range", "1,1", "-o", "three=" + folder / "3.txt",
               "-o", "two=" + folder / "2.txt", "-o", "four=" + folder / "4.txt"});
    CHECK(read_text(folder / "2.txt") + read_text(folder / "3.txt") + read_text(folder / "4.txt") == "2\n3\n4\n");
  } while (std::ranges::next_permutation(net.outputs).found);
}

TEST_CASE("a mask is written as a PNG") {
  const Folder folder;
  const std::string model = echo(folder, {"classes", {1, 1, 2}, Type::int64});
  CHECK(contains(succeeded({"run", model, "-i", folder.write("x.txt", "3 15"), "-o", folder / "y.png"}).err,
                 "2x1, a mask"));
  CHECK(written({"convert", folder / "y.png", "--bytes"}) == "128 128 0\n192 128 128\n");
  CHECK_REFUSED(2, "float32[4] is no picture", {"run", echo(folder, {"x", {4}}), "-o", folder / "y.png"});
}

TEST_CASE("strings, complex numbers, scalars and empty tensors go through") {
  const Folder folder;
  constexpr auto string = static_cast<Type>(5);
  constexpr auto complex64 = static_cast<Type>(8);
  const std::string texts = echo(folder, {"x", {2}, string});
  CHECK(contains(succeeded({"run", texts}).out, "x string[2]: \""));
  CHECK(succeeded({"run", texts, "-i", folder.write("x.txt", "a b\r\n\x1B\r\n"), "-o", folder / "y.npy"}).out ==
        "x string[2]: \"a b\" \"\\x1b\"\n");
  CHECK(written({"run", texts, "-i", folder.write("both.lst", "y.npy\n" + folder.write("z.txt", "c\nd"))}) ==
        "a b\n\x1B\nc\nd\n");
  CHECK(succeeded({"run", echo(folder, {"x", {1}, complex64}), "-i", folder.write("x.txt", "1 2")}).out ==
        "x complex64[1]: 1+2j\n");
  CHECK(written({"run", echo(folder, {"x", {}, Type::boolean}), "-i", folder.write("x.txt", "true")}) == "1\n");
  CHECK(written({"run", echo(folder, {"x", {0, 3}, Type::float16})}).empty());
}

TEST_CASE("inspect lists blockers and slow nodes together") {
  const Folder folder;
  constexpr std::int32_t reshape = 22;  // With a shape that only a run tells, which is slow.
  const tflite::Model net{
      {{"x", {4}}, {"shape", {2}, Type::int32}, {"a", {4}}, {"b", {2, 2}}, {"y", {4}, Type::int64}},
      {{tflite::custom, {0}, {2}, 0, {}, "First"}, {reshape, {2, 1}, {3}}, {tflite::custom, {3}, {4}, 0, {}, "Second"}},
      {0, 1},
      {4}};
  const std::string model = folder.write("model", tflite::file(net));
  const Outcome inspect = lapwing_program({"inspect", model, "--json", folder / "model.json"});
  CHECK(inspect.status == 3);
  CHECK_MESSAGE(inspect.out.ends_with("2 blockers, 1 node on a slow path\n"), inspect.out);
  json found = json::parse(read_text(folder / "model.json"));
  CHECK(contains(found["blockers"][1].get<std::string>(), "Second"));
  CHECK(contains(inspect.out, found["nodes"][0].value("slow_reason", "none")));
  CHECK(found["outputs"][0]["type"] == "int64");
  CHECK(succeeded({"inspect", "builtin:int8"}).out.ends_with("0 blockers, 0 nodes on a slow path\n"));
}

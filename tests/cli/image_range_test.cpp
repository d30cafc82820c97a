// Images that are not plain bytes, through each command that reads them.

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/program.hpp"
#include "cli/tensors.hpp"
#include "support/image_writer.hpp"
#include "support/tosa_writer.hpp"

using namespace lapwing;
using namespace test;
using namespace std::string_literals;

TEST_CASE("run and convert keep all 16 bits of an image") {
  const Folder folder;
  const std::string model = folder.write("echo.tflite", tflite::file({{{"x", {1, 1, 2, 1}}}, {}, {0}, {0}}));
  for (const std::string& file : {png_row({77, 65535}, 16), pgm_row({77, 65535}, 65535)}) {
    const std::string image = folder.write("image", file);
    REQUIRE(lapwing_program({"run", model, "-i", image, "-o", folder / "y.npy"}).status == 0);
    CHECK(values_in(folder / "y.npy") == std::vector<double>{77 / 65535.0F, 1});
    REQUIRE(
        lapwing_program({"convert", image, "--channels", "grey", "--type", "uint16", "-o", folder / "y.npy"}).status ==
        0);
    CHECK(values_in(folder / "y.npy") == std::vector<double>{77, 65535});
  }
}

TEST_CASE("a perfect model scores in full against a mask of any depth") {
  // The class is the brightest colour: red, green, blue.
  const Folder folder;
  const std::string model = folder.write("echo.tflite", tflite::file({{{"x", {1, 2, 3, 3}}}, {}, {0}, {0}}));
  for (const char* name : {"images", "masks"}) std::filesystem::create_directory(folder / name);
  folder.write("images/a.ppm", "P6 3 1 255\nzaaazaaaz");
  for (const std::string& mask :
       {png_row({0, 1, 2}, 16), png_row({0, 1, 2}, 2), png_row({0, 1, 2}, 4), pgm_row({0, 1, 2}, 2),
        pgm_row({0, 1, 2}, 1000), png_row({0, 1, 2}, 2, PngColour::indexed, "\0\0\0\xFF\0\0\0\0\xFF"s)}) {
    folder.write("masks/a.png", mask);
    const Outcome outcome =
        lapwing_program({"eval", model, "--data", folder / "images", "--truth", folder / "masks", "--json", "-"});
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    CHECK(nlohmann::json::parse(outcome.out)["models"][0]["mean_iou"] == 1);
  }
}

TEST_CASE("an image that memory cannot hold is not called damaged") {
  // The decoder allocates 768 MB before it looks at the data, which is only long enough to be believed.
  const Folder folder;
  const std::string image = folder.write("x.png", png_file(16000, 16000, 8, PngColour::rgb, {}, std::string(40000, 0)));
  const Outcome outcome = lapwing_program({"run", "builtin:int8", "-i", image}, "ulimit -v 500000;");
  CHECK_MESSAGE(outcome.failed(2, "x.png: out of memory"), outcome.err);
}

TEST_CASE("a TOSA graph's int8 tensors that hold unsigned bytes are fed and ranked as such") {
  // A converted uint8 model in small: it takes 128 off each byte, and gives that and the byte again.
  tosa::Block block;
  const tosa::Extents shape{1, 1, 2, 1};
  const auto shift = [&](const std::string& x, double from, double to, const std::string& flag) {
    return block.add("RESCALE",
                     {x, block.vector("INT32", {1 << 30}), block.vector("INT8", {30}), block.vector("INT8", {from}),
                      block.vector("INT8", {to})},
                     "INT8", shape, "scale32:true,rounding_mode:SINGLE_ROUND," + flag + ":true");
  };
  const std::string input = block.add("IDENTITY", {block.input("INT8", shape)}, "INT8", shape);
  const std::string centred = shift(input, 128, 0, "input_unsigned");
  const std::string again = shift(centred, 0, 128, "output_unsigned");
  const Folder folder;
  const std::string model = folder.write("model.json", tosa::file({block.returning({again, centred})}));
  const std::string image = folder.write("x.pgm", pgm_row({10, 200}, 255));

  const Outcome run = lapwing_program({"run", model, "-i", image, "--labels", folder.write("labels", "left\nright"),
                                       "--top", "1", "-o", centred + "=" + folder / "y.npy"});
  REQUIRE_MESSAGE(run.status == 0, run.err);
  CHECK(values_in(folder / "y.npy") == std::vector<double>{10 - 128, 200 - 128});
  CHECK(contains(run.out, "200.0000  right"));

  for (const char* data : {"x.pgm,1\n", "a,b,label\n10,200,1\n"}) {
    const Outcome eval =
        lapwing_program({"eval", model, "--data", folder.write("data.csv", data), "--min-accuracy", "1"});
    CHECK_MESSAGE(eval.status == 0, eval.err);
  }
}

// The flags that reach into a model: inputs that have a default, and the seed of random operators.

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "cli/program.hpp"
#include "cli/tensors.hpp"
#include "support/onnx_writer.hpp"

using test::Folder;
using test::lapwing_program;
using test::Outcome;
namespace onnx = test::onnx;

namespace {

using Values = std::vector<double>;

Values result_of(const Folder& folder, std::vector<std::string> words) {
  words.insert(words.end(), {"--output", folder / "y.npy"});
  const Outcome run = lapwing_program(words);
  REQUIRE_MESSAGE(run.status == 0, run.err);
  return test::values_in(folder / "y.npy");
}

}  // namespace

TEST_CASE("a flag can name an input that has a default") {
  const Folder folder;
  const std::string model = folder.write(
      "gain.onnx", onnx::model(onnx::input("x", {1, 2}) + onnx::input("gain", {2}) + onnx::floats("gain", {2}, {2, 3}) +
                               onnx::node("Mul", {"x", "gain"}, {"y"}) + onnx::output("y")));
  const std::string x = folder.write("x.txt", "1 10");
  const std::string gain = "gain=" + folder.write("gain.txt", "5 7");
  CHECK(result_of(folder, {"run", model, "-i", x}) == Values{2, 30});
  CHECK(result_of(folder, {"run", model, "-i", gain, "-i", x}) == Values{5, 70});
  CHECK(result_of(folder, {"run", model, "-i", x, "--range", "gain=4,4"}) == Values{4, 40});
  CHECK(result_of(folder, {"run", model, "-i", gain, "--range", "x=1,1", "--batch", "2"}) == Values{5, 7, 5, 7});
  CHECK(lapwing_program({"verify", model, "-i", gain}).status == 0);
}

TEST_CASE("--seed sets a model's noise, and verify draws the same on both sides") {
  const Folder folder;
  const std::string model =
      folder.write("noise.onnx", onnx::model(onnx::input("x", {64}) + onnx::node("RandomNormalLike", {"x"}, {"noise"}) +
                                             onnx::node("Neg", {"noise"}, {"y"}) + onnx::output("y")));
  const Values first = result_of(folder, {"run", model, "--seed", "1"});
  CHECK(result_of(folder, {"run", model, "--seed", "1", "--backend", "scalar", "--threads", "2"}) == first);
  CHECK(result_of(folder, {"run", model, "--seed", "2"}) != first);
  CHECK(lapwing_program({"verify", model, "--seed", "1"}).status == 0);
  CHECK(lapwing_program({"export", model, "--output", folder / "noise.hpp"}).status == 0);
}

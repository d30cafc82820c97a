// `lapwing ExecuteNetwork`: its two dialects, with their lines, files and exit codes.

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "cli/tool_support.hpp"

using namespace test;
using nlohmann::json;

namespace {

/// Runs commands in a folder with some models and inputs.
class Workplace : public Folder {
 public:
  Workplace() {
    write("relu", relu_model());
    write("pair", two_by_two_model());
    write("levels", copy_model({"x", {4}, tflite::Type::uint8, {0.5F}, {10}}));
    write("four", "1.5 -2 0.1234567 1e7");
    write("a", "1 -2");
    write("b", "10,20");
  }

  /// The words are those of `line`.
  Outcome operator()(std::string_view line) const {
    return lapwing_program(Words{"ExecuteNetwork"} + split(line, ' '), "cd '" + *this / "" + "' && TMPDIR=.");
  }

  std::string read(std::string_view name) const { return read_text(*this / name); }

  void check_prints(std::string_view line, std::initializer_list<std::string_view> parts, int status = 0) const {
    const Outcome outcome = (*this)(line);
    INFO(std::string{line}, "\n", outcome.out, outcome.err);
    CHECK(outcome.status == status);
    CHECK(missing_in_order(outcome.out, parts) == "");
  }
};

json profile_in(const Outcome& outcome) { return json::parse(outcome.out.substr(outcome.out.find("\n{\n"))); }

}  // namespace

TEST_CASE("ExecuteNetwork of 2024 describes the network, and prints and writes stored values") {
  const Workplace here;
  here.check_prints("-m relu -c CpuAcc -d four -w out",
                    {"Info: Optimization time: ", " ms\n",
                     "===== Network Info =====\nInputs in order:\nserving_default_input0:0, [1,4], Float32\n",
                     "Outputs in order:\nIdentity:0, [1,4], Float32\n",
                     "\nIdentity:0: 1.500000 0.000000 0.123457 10000000.000000 \nInfo: Inference time: ", " ms\n"});
  CHECK(here.read("out") == "Identity:0, Float32 : 1.5 0 0.123457 1e+07 ");
  here.check_prints("--model-path=relu --compute CpuRef --input-tensor-data out",
                    {"Identity:0: 1.500000 0.000000 0.123457 "});

  here.write("bytes", "0 10 13 255");
  here.check_prints("-m levels -c CpuRef -d bytes -w out",
                    {"x, [4], QAsymmU8 Quantization Offset: 10 Quantization scale: 0.5\n", "\ny: 0 10 13 255 \n"});
  CHECK(here.read("out") == "y, QAsymmU8 : 0 10 13 255 ");
  here.check_prints("-m levels -c CpuRef -d bytes -l", {"\ny: -5.000000 0.000000 1.500000 122.500000 \n"});
  here.check_prints("-m levels -c CpuRef", {"Warning: The input data was generated", "\ny: 0 0 0 0 \n"});
  CHECK_FALSE(contains(here("-m levels -c CpuRef -N -w quiet").out, "y: "));
  CHECK(here.read("quiet") == "y, QAsymmU8 : 0 0 0 0 ");
}

TEST_CASE("ExecuteNetwork of 2019 is chosen by -f, dequantises, and takes any tensor as an output") {
  const Workplace here;
  here.write("bytes", "0 10 13 255");
  const std::string old = "-f tflite-binary -m levels -c CpuAcc CpuRef -i x -o y -y qasymm8 -z qasymm8 -d bytes -w out";
  here.check_prints(old + " -h", {"-h only permits less precision", "\ny: -5.000000 0.000000 1.500000 122.500000 \n"});
  CHECK(here.read("out") == "y: -5 0 1.5 122.5 ");
  CHECK_FALSE(contains(here(old).out, "Network Info"));
  here.check_prints(old + " --dialect 2024", {"DEPRECATED", "\ny: 0 10 13 255 \n"});
  here.check_prints("-m levels -d bytes --dialect=2019", {"on CpuRef: scalar", "\ny: -5.000000 "});
  here.check_prints("-h", {"usage: ExecuteNetwork"});
  here.check_prints("", {"usage: ExecuteNetwork"});

  here.check_prints("-f tflite-binary -m pair -i b,a -d b,a -o inner/twice,sum",
                    {"\ninner/twice: 2.000000 -4.000000 \nsum: 12.000000 16.000000 \nInfo"});
  here.write("one", "3");
  here.check_prints("-f tflite-binary -m pair -i a,b -d one,one -o sum -s 1,1;1,1", {"\nsum: 9.000000 \n"});
  here.check_prints("-m pair -c CpuAcc -d one,one -o kept,sum -s 1,1:1,1", {"\nkept: 3.000000 \nsum: 9.000000 \n"});
  here.check_prints("-m pair -c CpuAcc -d a,b -o kept",
                    {"-o, --output-name is not used", "\nsum: 12.000000 16.000000 \nkept: "});
}

TEST_CASE("ExecuteNetwork quantises on request, and warns of what saturates or is cut off") {
  const Workplace here;
  here.write("mnist", copy_model({"x", {2}, tflite::Type::uint8, {0.0127279F}, {33}}));
  here.write("real", "1.0 0");
  here.check_prints("-m mnist -c CpuRef -q -d real", {"\ny: 112 33 \n"});
  here.check_prints("-m mnist -c CpuRef -q -d b", {"Warning: b: ", "\ny: 255 255 \n"});
  here.check_prints("-f tflite-binary -m mnist -i x -o y -y float -q -d real", {"\ny: 1.005504 0.000000 \n"});
  here.write("real", "1.9 7");
  here.check_prints("-m mnist -c CpuRef -d real", {"lost their fractions", "-q", "\ny: 1 7 \n"});
}

TEST_CASE("ExecuteNetwork reads text however it was saved") {
  const Workplace here;
  for (const char* text : {"1:2:3:4", "\uFEFF1,2\r\n\r\n3,4,\r\n", "1;2;3;4;", "1\t2  3\r4", "[[1, 2], [3, 4]]",
                           "1,0;2,0;3,0;4,0", "a,b,c,d\n1,2,3,4\n", "input:0: 1 2 3 4 "}) {
    here.write("in", text);
    here.check_prints("-m relu -c CpuAcc -d in", {"Identity:0: 1.000000 2.000000 3.000000 4.000000 \n"});
  }
  here.write("in", "1 2 oops 3 4");
  here.check_prints("-m relu -c CpuAcc -d in",
                    {"Error: 'oops' is not a valid number. It has been ignored.\n", "4.000000 \n"});
}

TEST_CASE("ExecuteNetwork takes sets of files in turn, on one thread or several") {
  const Workplace here;
  for (const std::string pool : {"", " -P 2", " -n"}) {
    const Outcome run = here("-m pair -c CpuAcc -I 3 -d a,b,b,a -w s1,k1,s2,k2 --json report" + pool);
    CHECK(lines_starting(run.out, "sum: ") ==
          Words{"sum: 12.000000 16.000000 ", "sum: 21.000000 38.000000 ", "sum: 12.000000 16.000000 "});
    CHECK(lines_starting(run.out, "Info: Inference time: ").size() == 3);
    CHECK(contains(run.out, "Info: Overall Inference time: ") == !pool.empty());
    CHECK(here.read("s2") + here.read("k1") == "sum, Float32 : 21 38 kept, Float32 : 1 0 ");
    CHECK(json::parse(here.read("report"))["timing"]["iterations"] == 3);
  }
}

TEST_CASE("ExecuteNetwork runs on the first device that Lapwing has, and names it") {
  const Workplace here;
  const auto backend = [&](const std::string& flags) {
    return json::parse(here("-m relu --json - " + flags).out)["backend"];
  };
  CHECK(backend("-c CpuRef,CpuAcc")["name"] == "scalar");
  CHECK(backend("-c EthosNAcc -c CpuAcc -c CpuRef")["name"] == "simd");
  CHECK(backend("-c CpuAcc --number-of-threads 2")["threads"] == 2);
  here.check_prints("-m relu -c EthosNAcc CpuRef", {"Warning: Lapwing finds no EthosNAcc", "on CpuRef"});
  here.write("two", two_subgraph_model());
  here.check_prints("-m two -c CpuAcc -x 1 -d a", {"\ny: 2.000000 -4.000000 \n"});
}

TEST_CASE("ExecuteNetwork exits with 1 over the threshold, in both dialects") {
  const Workplace here;
  for (const std::string start : {"-m relu -c CpuAcc", "-m relu -f tflite-binary"}) {
    here.check_prints(start + " -r 60000",
                      {"Info: Threshold time: 60000.00 ms\nInfo: Threshold time - Inference time: "});
    here.check_prints(start + " -r 1e-9", {"Fatal: Elapsed inference time is greater than provided threshold time.\n"},
                      1);
  }
}

TEST_CASE("ExecuteNetwork shows layers, events and the graph") {
  const Workplace here;
  const Words layers = lines_starting(here("-m pair -c CpuAcc -d a,b -p -F -v").out, "{ \"layerGuid\": ");
  REQUIRE(layers.size() == 3);
  CHECK(
      layers[0] ==
      R"({ "layerGuid": 0, "layerName": "inner/twice", "outputSlot": 0, "shape": [1, 2], "min": -4, "max": 2, "data": [[2, -4]] })");
  CHECK(here.read("ArmNNIntermediateLayerOutputs/inner_twice.0.numpy") == layers[0] + "\n");
  CHECK(json::parse(here.read("ArmNNIntermediateLayerOutputs/sum.numpy"))["data"] == json{{12, 16}});
  CHECK(missing_in_order(here.read("pair.dot"), {"digraph ", "inner/twice", "node0 -> node1"}) == "");

  const json whole = profile_in(here("-m relu -c CpuAcc -e -I 2"))["ArmNN"]["inference_measurements_#1"];
  CHECK(whole["Wall clock time_#1"]["unit"] == "us");
  CHECK(whole["Wall clock time_#1"]["raw"].size() == 2);
  const json step = whole.at("Execute_#2").at("clamp_Execute_#3");
  CHECK(step.at("Wall clock time_#3").at("raw").at(1) <= whole["Wall clock time_#1"]["raw"][1]);
  const std::string details = profile_in(here("-m relu -c CpuAcc -e --output-network-details-only")).dump();
  CHECK((contains(details, R"("Name":"Identity:0")") && !contains(details, "raw")));
}

TEST_CASE("ExecuteNetwork compares bytes with a file and with another device") {
  const Workplace here;
  here.write("bytes", "0 10 13 255");
  here.write("expected", "y, QAsymmU8 : 3 10 13 251 ");
  here.check_prints("-m levels -c CpuAcc -d bytes -C expected", {"\nByte level root mean square error: 2.5\n"});
  here.check_prints("-m levels -c CpuAcc -d bytes -B CpuRef -A", {"error: 0\n", "error: 0\n"});
}

TEST_CASE("ExecuteNetwork runs a file of test cases, in turn or side by side") {
  const Workplace here;
  here.write("two", two_subgraph_model());
  const std::string first = "-f, tflite-binary, -m, pair, -c, CpuRef, -i, \"a,b\", -d, a\\,b, -o, sum, -w, out\n";
  const std::string second = "-f\t,tflite-binary,-m,two,-c,CpuAcc,CpuRef,-n,1,-i,x,-d,a,-o,y,,\n";
  here.write("cases", "\uFEFFsep=,\n# A comment.\n" + first + "\r\n" + second + "-m;relu;-s;2,2;-d;four\r\n");
  for (const std::string mode : {"", " -n"}) {
    here.check_prints("-f unused -m unused -t cases -r 60000" + mode,
                      {"sum: 12.000000 16.000000 \n", "Threshold time", "y: 2.000000 -4.000000 \n", "Threshold time",
                       "Identity:0: 1.5"});
    CHECK(here.read("out") == "sum: 12 16 ");
  }
  here.write("cases", first + "-m, none\n" + second);
  here.check_prints("-t cases", {"sum: ", "Fatal: cases, line 2: none: No such file"}, 1);
  CHECK_FALSE(contains(here("-t cases").out, "y: 2"));
  here.check_prints("-t cases -n", {"sum: ", "Fatal: cases, line 2", "y: 2"}, 1);
  here.write("cases", "\n \n");
  here.check_prints("-t cases", {"it has no test cases"}, 1);
  here.write("cases", "-m, \"relu\n");
  here.check_prints("-t cases", {"line 1: a quote is not closed"}, 1);
}

TEST_CASE("ExecuteNetwork exits with 1 and the cause, and writes nothing") {
  const Workplace here;
  const std::ptrdiff_t files = here.size();
  const std::pair<std::string, std::string> cases[] = {
      {"-c CpuAcc", "Missing required option -m"},
      {"-m relu", "Missing required option -c"},
      {"-m relu -c", "--compute needs a value"},
      {"-m relu -c CpuAcc --iteration 2", "did you mean '--iterations'?"},
      {"-m relu -c CpuAcc \u2014iterations 2", "plain hyphens; did you mean '--iterations'?"},
      {"-m relu -c EthosNAcc", "EthosNAcc: Lapwing has no such device"},
      {"-m relu -c CpuAcc -B EthosNAcc -w out", "EthosNAcc: Lapwing has no such device"},
      {"-m relu -c CpuAc,CpuRef", "invalid backend IDs: CpuAc"},
      {"-m relu -c CpuAcc -b libs", "custom backend"},
      {"-m relu -c CpuAcc -r -1", "less than zero"},
      {"-m relu -c CpuAcc -T gpu", "parser, delegate"},
      {"-m relu -c CpuAcc -x 1", "subgraph 1 does not exist"},
      {"-m relu -c CpuAcc --number-of-threads 65", "from 0 to 64"},
      {"-m relu -c CpuAcc --output-network-details", "enable profiling"},
      {"-m relu -f tflite", "Unknown model format"},
      {"-m pair -c CpuAcc -i dog.jpg", "takes input 'a' float32[1x2], input 'b' float32[1x2]; did you mean -d"},
      {"-m pair -c CpuAcc -i a", "Number of input names does not match"},
      {"-m relu -c CpuAcc -s 4", "float32[1x4]; did you mean 1,4?"},
      {"-m relu -c CpuAcc -d a -w out", "a: it has 2 values, but float32[1x4] takes 4"},
      {"-m pair -c CpuAcc -d four,four", "it has 4 values, but float32[1x2] takes 2"},
      {"-m pair -c CpuAcc -d a,b,a", "Number of input files: 3 not compatible with number of inputs: 2"},
      {"-m pair -c CpuAcc -w out", "Number of output files: 1 not compatible with number of outputs: 2"},
      {"-m pair -f tflite-binary -o sum -w out,more",
       "output-name and write-outputs-to-file must have the same amount"},
      {"-m pair -f tflite-binary -o total", "no tensor is named 'total'"},
      {"-m pair -c CpuAcc -w out,no/such", "no/such: cannot write it"},
      {"-m levels -c CpuAcc -d four", "-q quantises real values"},
      {"-m levels -f tflite-binary -y float", "'x' is uint8[4], not float; -q"},
      {"-m relu -f tflite-binary -z int", "is float32[1x4], not int"},
      {"-m relu -f tflite-binary -y double", "Unsupported tensor data type \"double\""},
  };
  for (const auto& [line, cause] : cases) here.check_prints(line, {"Fatal: ", cause}, 1);
  CHECK(here.size() == files);
  here.check_prints("-m relu -c CpuAcc -s 4 --allow-expanded-dims --dynamic-backends-path= -N", {"Inference time"});
}

TEST_CASE("each layer of a chain is an event of its own") {
  const std::string model = LAPWING_SOURCE_DIR "/examples/digits/data/digits_int8.tflite";
  const test::Outcome outcome = test::lapwing_program({"ExecuteNetwork", "-m", model, "-c", "CpuAcc", "-e"});
  CHECK(test::contains(outcome.out, "\"depthwise_conv2d_Execute_#4\""));
  CHECK(test::contains(outcome.out, "\"conv2d_Execute_#5\""));
}

// `tosa_reference_model`: its flags, files and exit codes.

#include <doctest/doctest.h>

#include <string>

#include "cli/tool_support.hpp"
#include "lapwing/graph/elements.hpp"
#include "lapwing/io/npy.hpp"
#include "support/tosa_writer.hpp"

using namespace test;
using lapwing::ElementType;
using tosa::Numbers;

namespace {

/// A folder with a test of one operator on x0 and x1, in which the tool runs.
struct Bench {
  Folder folder;

  explicit Bench(const std::string& op = "BITWISE_XOR", const std::string& type = "INT8") {
    folder.write("graph.json", tosa::elementwise(op, 2, type, {1, 2}));
    describe();
    const ElementType stored = type == "INT8"   ? ElementType::int8
                               : type == "FP32" ? ElementType::float32
                                                : ElementType::int32;
    save("a.npy", stored, {3, -1});
    save("b.npy", stored, {1, 2});
  }

  void describe(const std::string& more = {}) const {
    folder.write("desc.json", R"({"tosa_file": "graph.json", "ifm_name": ["x1", "x0"], "ifm_file": ["b.npy", "a.npy"],
                                  "ofm_name": ["y"], "ofm_file": ["y.npy"], "ignored_failure": 1)" +
                                  more + "}");
  }

  void save(const std::string& name, ElementType type, const Numbers& numbers) const {
    lapwing::AnyTensor tensor{{type, {std::ssize(numbers)}}};
    lapwing::detail::store_wide(numbers.data(), std::ssize(numbers), type, tensor.bytes().data());
    folder.write(name, lapwing::encode_npy(tensor.view()));
  }

  /// As in "int8[1x2] 2 -3", or nothing.
  std::string saved(const std::string& name) const {
    const auto tensor = lapwing::read_npy(folder / name);
    if (!tensor) return {};
    std::ostringstream text;
    text << to_string(tensor->spec());
    for (lapwing::Index index = 0; index < tensor->spec().shape.count(); ++index)
      text << ' ' << lapwing::detail::wide_at<double>(tensor->spec().type, tensor->bytes().data(), index);
    return text.str();
  }

  Outcome run(std::string_view flags = {}) const {
    return lapwing_program(Words{"tosa_reference_model"} + split(flags, ' '), "cd '" + folder / "" + "' &&");
  }

  /// Checks the exit code, and a part of what it printed.
  void expect(std::string_view flags, int status, std::string_view says = {}) const {
    const Outcome outcome = run(flags);
    INFO(std::string{flags}, ": ", outcome.out, outcome.err);
    CHECK(outcome.status == status);
    CHECK((says.empty() ? (outcome.out + outcome.err).empty() : contains(outcome.out + outcome.err, says)));
  }
};

}  // namespace

TEST_CASE("tosa_reference_model runs a descriptor, whose entries and folders flags override") {
  const Bench bench;
  bench.expect("", 0);
  CHECK(bench.saved("y.npy") == "int8[1x2] 2 -3");

  const Folder elsewhere;
  CHECK(lapwing_program({"tosa_reference_model", "--test_desc", bench.folder / "desc.json", "--output_dir",
                         elsewhere / "", "--ofm_file=z.npy", "--ifm_file", "a.npy,a.npy"})
            .status == 0);
  CHECK(bench.saved(elsewhere / "z.npy") == "int8[1x2] 0 0");
  bench.expect("-Ctest_desc=desc.json -C ofm_file=old.npy", 0);
  CHECK(bench.saved("old.npy") == "int8[1x2] 2 -3");

  std::filesystem::rename(bench.folder / "desc.json", elsewhere / "desc.json");
  bench.expect("--test_desc " + elsewhere / "desc.json" + " --flatbuffer_dir .", 0);
  CHECK(bench.saved(elsewhere / "y.npy") == "int8[1x2] 2 -3");
  bench.expect("--tosa_file graph.json --ifm_name x0,x1 --ifm_file a.npy,b.npy --ofm_name y --ofm_file alone.npy", 0);
  CHECK(bench.saved("alone.npy") == "int8[1x2] 2 -3");
}

TEST_CASE("tosa_reference_model takes the command line of 2020, and then writes int32") {
  const Bench bench;
  bench.expect("-Csubgraph_file=graph.json -Cinput_tensor=x0:a.npy,x1:b.npy -Coperator_fbs=none.fbs", 0);
  CHECK(bench.saved("output_y.npy") == "int32[1x2] 2 -3");
  bench.folder.write("inner", "\xEF\xBB\xBFoutput_tensor_prefix = ref-  # A comment\r\n\r\n");
  bench.folder.write("outer", "subgraph_dir=" + bench.folder / "" + "\nsubgraph_file=graph.json\ninclude=inner");
  bench.expect("-F outer -i x0:a.npy,x1:a.npy -Ctosa_profile=0", 0);
  CHECK(bench.saved("ref-y.npy") == "int32[1x2] 0 0");
  bench.folder.write("inner", "include=outer");
  bench.expect("-Fouter", 3, "include one another");
  bench.expect("-Csubgraph_file=graph.json -i a.npy", 3, "NAME:FILE");
  Bench{"ADD", "FP32"}.expect("-Ctosa_profile=0", 2, "profile 0 has no floats");

  tosa::Block block;
  block.write("IDENTITY", {block.vector("INT16", {7})}, {block.tensor("../up", "INT16", {1})});
  bench.folder.write("graph.json", tosa::file({block.returning({"../up"})}));
  bench.expect("-Csubgraph_file=graph.json -Coutput_tensor_prefix=", 0);
  CHECK(bench.saved(".._up.npy") == "int32[1] 7");
}

TEST_CASE("tosa_reference_model reads integers of any width that fit") {
  const Bench bench;
  for (const ElementType type : {ElementType::uint8, ElementType::int16, ElementType::int32}) {
    bench.save("a.npy", type, {4, 255});
    bench.expect("", 0);
    CHECK(bench.saved("y.npy") == "int8[1x2] 5 -3");
  }
  bench.save("a.npy", ElementType::int32, {4, 256});
  bench.expect("", 3, "a.npy: it holds 256, and 'x0' is int8");
  bench.save("a.npy", ElementType::float32, {4, 5});
  bench.expect("", 3, "it holds float32[2]");
  bench.save("a.npy", ElementType::int8, {4});
  bench.expect("", 3, "it holds int8[1]");
}

TEST_CASE("tosa_reference_model's 1 and 2 are verdicts, and only a valid graph gets files") {
  const Bench divide{"INTDIV", "INT32"};
  divide.save("b.npy", ElementType::int32, {1, 0});
  divide.expect("", 1, "'y': the result is unpredictable: a divisor must not be 0");
  divide.expect("--terminate_early", 1, "\nGraph result: UNPREDICTABLE.\n");
  divide.expect("--eval 0", 0);
  divide.expect("--eval=0 --ifm_file=a.npy,none.npy", 3, "none.npy");
  divide.expect("--validate_only=1 --ifm_file=a.npy,none.npy", 0);
  divide.expect("--output_tensors 0 --ifm_file=a.npy,a.npy", 0);
  divide.expect("--ifm_name=x0,x2", 3, "no input is named 'x2'");
  divide.expect("--ifm_name=x0 --ifm_file=a.npy", 3, "no file is named for the input 'x1'");
  divide.expect("--ifm_name=x0", 3, "ifm_name has 1 items, and ifm_file has 2");
  divide.expect("--ofm_name=z", 3, "no tensor is named 'z'");
  divide.expect("--ifm_file=a.npy,a.npy --output_dir=missing", 3, "cannot write");
  divide.expect("--ifm_file=a.npy,a.npy --ofm_name= --ofm_file=", 0, "WARNING: ofm_name lacks the output 'y'");
  divide.expect("--test_desc=a.npy", 3, "FATAL ERROR: a.npy");
  divide.expect("--tosa_file=desc.json", 3, "known format");
  divide.expect("--evil=1", 3, "did you mean '--eval'");
  divide.expect("--tosa_level=4K", 3, "EIGHTK or NONE");
  CHECK(divide.folder.size() == 4);

  const Bench wrong{"ADD", "INT8"};
  wrong.expect("", 2, "ADD 'y': the graph is in error: it does not exist for the types INT8\nGraph result: ERROR.\n");
  wrong.expect("--validate_only 1", 2, "Graph result: ERROR.");
  Bench{"ADD", "BF16"}.expect("--validate_only 1", 3, "the bf16 extension");
  wrong.folder.write("graph.json", tosa::elementwise("BITWISE_OR", 2, "INT8", {1, 1, 1, 1, 1, 1, 2}));
  wrong.expect("", 2, "level 8K limits ranks to 6");
  CHECK(wrong.folder.size() == 4);
  wrong.expect("--tosa_level NONE", 0);
}

TEST_CASE("tosa_reference_model saves variables, and can start from them") {
  const Bench bench{"ADD", "FP32"};
  tosa::Block block;
  const std::string state = block.variable("state", "FP32", {2}, {10, 20});
  const std::string step = block.add("SUB", {block.input("FP32", {2}), block.input("FP32", {2})}, "FP32", {2});
  block.write("ADD", {block.add("IDENTITY", {state}, "FP32", {2}), step}, {block.tensor("y", "FP32", {2})});
  block.write("IDENTITY", {"y"}, {state});
  bench.folder.write("graph.json", tosa::file({block.returning({"y"})}));
  bench.describe(R"(, "variable_name": ["state"], "variable_file": ["state.npy"])");
  for (const char* flags : {"", "--initialize_variable_tensor_from_numpy 0"}) {
    bench.expect(flags, 0);
    CHECK(bench.saved("state.npy") == "float32[2] 12 17");
  }
  bench.expect("--initialize_variable_tensor_from_numpy 1", 0);
  CHECK(bench.saved("state.npy") == "float32[2] 14 14");
  CHECK(bench.saved("y.npy") == "float32[2] 14 14");
  bench.expect("--variable_name y", 3, "no variable 'y'");
}

TEST_CASE("tosa_reference_model computes in float64 with bounds, and dumps results") {
  const Bench bench{"POW", "FP32"};
  bench.save("a.npy", ElementType::float32, {1, 0x1p100});
  bench.expect("", 0);
  CHECK(bench.saved("y.npy") == "float32[1x2] 1 inf");
  bench.expect("-p 1", 0);
  CHECK(bench.saved("y.npy") == "float64[1x2] 1 1.60694e+60");
  CHECK(bench.saved("bounds_y.npy").empty());
  bench.describe(R"(, "test_requirements": {"bounds_file_required": true})");
  bench.expect("--precise_mode=1", 0);
  // As Arm's tool gives them.
  CHECK(bench.saved("bounds_y.npy") == "float64[1x2] 4.23193e-07 1.99752e+56");

  const Bench sum{"ADD", "FP32"};
  const std::string head = "Node type: ADD\nName: y DType=FP32 isValid=1 Rank=2 Shape=[1, 2, ]\n";
  sum.expect("--dump_intermediates 1", 0, head + "[[ 4.00000  1.00000 ]\n]\n");
  sum.expect("--dump_intermediates 1 --fp_format 5.1 -o log", 0);
  CHECK(read_text(sum.folder / "log") == head + "[[   4.0    1.0 ]\n]\n\n");
  sum.expect("--dump_intermediates 1 --fp_format %n", 3, "--fp_format takes");
}

TEST_CASE("tosa_reference_model takes each of the tool's flags, and the manual has it") {
  const std::string page = read_text(LAPWING_SOURCE_DIR "/docs/migration.md");
  const Bench bench;
  const std::string help = bench.run("--help").out;
  const auto walk = [&](std::string_view flags, std::string_view others, std::string_view says) {
    for (const std::string& flag : split(flags, ' ')) {
      const std::string name = flag.substr(0, flag.find('='));
      for (const char* start : {"--", "-C"}) bench.expect(std::string{start}.append(flag).append(others), 0, says);
      INFO(flag);
      CHECK((contains(page, "`--" + name + "`") || contains(page, "`" + name + "`")));
      CHECK(contains(help, "--" + name));
    }
  };
  walk(
      "test_desc=desc.json flatbuffer_dir=. output_dir=. tosa_file=graph.json ifm_name=x0,x1 ifm_file=a.npy,b.npy "
      "ofm_name=y ofm_file=z.npy variable_name= variable_file= operator_fbs=tosa.fbs eval=1 validate_only=0 "
      "output_tensors=1 tosa_level=NONE precise_mode=1 terminate_early=true dump_intermediates=0 fp_format=0.3 "
      "initialize_variable_tensor_from_numpy=1 logfile=log tosa_profile=2",
      "", "");
  walk(
      "subgraph_dir=. subgraph_file=graph.json input_dir=. output_tensor_prefix=p input_tensor_file=x0:a.npy "
      "input_tensor=x0:a.npy",
      " -Csubgraph_file=graph.json -i x0:a.npy,x1:b.npy", "");
  walk("loglevel=HIGH debugmask=ALL custom_op_lib_path=ops.so", "", "WARNING: ignored");
  for (const char* flags : {"-l HIGH", "-d ALL", "-DGT"}) bench.expect(flags, 0, "WARNING: ignored");
  for (const char* flags : {"-h", "-c"}) bench.expect(flags, 1, "usage: tosa_reference_model");
  bench.expect("-v", 0, "Model version 1.0");
  bench.expect("--version --ofm_file=v.npy", 0, "Model version 1.0");
  CHECK(bench.saved("v.npy") == "int8[1x2] 2 -3");
  bench.expect("--json -", 0, R"("format":"tosa")");
}

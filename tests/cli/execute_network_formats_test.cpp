// `ExecuteNetwork -f` with each of its eight formats, from files of inputs to files of outputs that a peer computed.

#include <doctest/doctest.h>

#include <cmath>
#include <sstream>
#include <string>

#include "cli/tool_support.hpp"
#include "support/named_records.hpp"
#include "support/onnx_records.hpp"

using namespace test;
using lapwing::AnyTensor;
using lapwing::detail::join;

namespace {

struct Port {
  std::string name;
  std::vector<double> values;
  std::string shape = {};
};

struct Sample {
  std::string model;
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
};

Port tensor_of(std::string name, AnyTensor given) {
  Port tensor{std::move(name), {}};
  for (lapwing::Index at = 0; at < given.spec().shape.count(); ++at)
    tensor.values.push_back(lapwing::stored_value(given.view(), at));
  for (const lapwing::Index extent : given.spec().shape) tensor.shape += join(tensor.shape.empty() ? "" : ",", extent);
  return tensor;
}

Sample sample_of(const NamedRecord& record) {
  Sample sample{record.weights.empty() ? record.model : record.weights};
  for (const NamedRecord::Tensor& input : record.inputs) sample.inputs.push_back(tensor_of(input.name, input.read()));
  for (const NamedRecord::Tensor& end : record.outputs) sample.outputs.push_back(tensor_of(end.name, end.read()));
  return sample;
}

/// The first that has floats in and out. The tool gets no names for them.
Sample sample_of(const std::vector<onnx::Record>& records) {
  const auto is_float = [](const AnyTensor& tensor) { return tensor.spec().type == lapwing::ElementType::float32; };
  for (const onnx::Record& record : records) {
    if (record.inputs.empty() || !std::ranges::all_of(record.inputs, is_float) ||
        !std::ranges::all_of(record.outputs, is_float))
      continue;
    Sample sample{std::string{lapwing::detail::as_text(record.model)}};
    for (const AnyTensor& input : record.inputs) sample.inputs.push_back(tensor_of("", input));
    for (const AnyTensor& output : record.outputs) sample.outputs.push_back(tensor_of("", output));
    return sample;
  }
  throw std::out_of_range{"no record has only floats"};
}

void check_format(const std::string& format, const Sample& sample, const std::string& device = "CpuAcc") {
  const Folder folder;
  std::string input_names;
  std::string shapes;
  std::string input_files;
  std::string output_names;
  std::string output_files;
  const auto add = [](std::string& list, const std::string& item, const char* mark = ",") {
    list += (list.empty() ? "" : mark) + item;
  };
  for (const Port& input : sample.inputs) {
    std::ostringstream text;
    text.precision(9);
    for (const double value : input.values) text << value << ' ';
    add(input_names, input.name);
    add(shapes, input.shape, ";");
    add(input_files, folder.write(join("input", folder.size()), text.str()));
  }
  for (std::size_t index = 0; index < sample.outputs.size(); ++index) {
    add(output_names, sample.outputs[index].name);
    add(output_files, folder / join("output", index));
  }
  Words words{"ExecuteNetwork", "-f", format, "-m", folder.write("model", sample.model), "-c", device};
  if (!input_names.empty()) words = words + Words{"-i", input_names, "-o", output_names};
  const Outcome outcome = lapwing_program(words + Words{"-s", shapes, "-d", input_files, "-w", output_files});
  INFO(format, "\n", outcome.out);
  REQUIRE(outcome.status == 0);
  for (std::size_t index = 0; const Port& expected : sample.outputs) {
    const std::string text = read_text(folder / join("output", index++));
    CHECK(text.starts_with(expected.name));
    const Words written = split(text.substr(text.find(": ") + 2), ' ');
    REQUIRE(written.size() == expected.values.size());
    for (std::size_t at = 0; at < written.size(); ++at)
      CHECK(std::fabs(std::stod(written[at]) - expected.values[at]) <= 3e-5 * (1 + std::fabs(expected.values[at])));
  }
}

/// y = 2 * x[0] - x[1] + 0.5, for each pixel.
constexpr const char* caffe_text = R"(input: "data" input_shape { dim: [1, 2, 1, 2] }
    layer { name: "conv" type: "Convolution" bottom: "data" top: "y" convolution_param { num_output: 1 kernel_size: 1 }
            blobs { shape { dim: [1, 2, 1, 1] } data: [2, -1] } blobs { shape { dim: 1 } data: 0.5 } })";

/// y = -relu(x), with no shape, and a loss that Lapwing lacks.
constexpr const char* training_graph = R"(node { name: "x" op: "Placeholder" } node { name: "labels" op: "Placeholder" }
    node { name: "hidden" op: "Relu" input: "x" } node { name: "y" op: "Neg" input: "hidden" }
    node { name: "loss" op: "SoftmaxCrossEntropyWithLogits" input: ["y", "labels"] })";

}  // namespace

TEST_CASE("ExecuteNetwork runs each of its eight formats, and writes the outputs to files") {
  check_format("armnn-binary", sample_of(named_record("armnn.bin", "block of versions (1,) on float32")));
  check_format("caffe-binary", sample_of(named_record("caffe.bin", "block (")));
  check_format("caffe-text", {caffe_text, {{"data", {1, -1, 1, 3}, "1,2,1,2"}}, {{"y", {1.5, -4.5}}}});
  check_format("onnx-binary", sample_of(onnx::records()));
  check_format("onnx-text", sample_of(onnx::text_records()));
  check_format("tensorflow-binary", sample_of(named_record("tensorflow.bin", "channels_first")));
  check_format("tensorflow-text", sample_of(named_record("tensorflow.bin", "functions_of_the_library")), "CpuRef");
  check_format("tflite-binary",
               {relu_model(), {{"serving_default_input0:0", {1, -2, 3, 0}, "1,4"}}, {{"Identity:0", {1, 0, 3, 0}}}});
}

TEST_CASE("a GraphDef is cut at the tensors that flags name") {
  check_format("tensorflow-text", {training_graph, {{"x:0", {3, -2}, "2"}}, {{"y:0", {-3, 0}}, {"hidden", {3, 0}}}});
  check_format("tensorflow-text", {training_graph, {{"hidden", {3, -2}, "1,2"}}, {{"y", {-3, 2}}}});

  const Folder folder;
  const std::string model = folder.write("model", training_graph);
  const std::string input =
      folder.write("input.npy", named_record("tensorflow.bin", "functions_of_the_library").inputs.at(0).npy);
  CHECK_REFUSED(3, "'loss'", {"run", model, "--input", input});
  CHECK(lapwing_program({"run", model, "--input", input, "--output", "y=" + folder / "y.npy"}).status == 0);
  CHECK(lapwing_program({"run", model, "--input", "y=" + input, "--output", "y=" + folder / "same.raw"}).status == 0);
  CHECK(read_text(input).ends_with(read_text(folder / "same.raw")));
  CHECK(contains(lapwing_program({"inspect", model, "--shape", "hidden=5", "--fetch", "y"}).out, "y: float32[5]"));
  CHECK(lapwing_program({"bench", model, "--input", "hidden=" + input, "--fetch", "y", "--iterations", "2"}).status ==
        0);
  CHECK(lapwing_program({"export", model, "--shape", "x=1,4", "--fetch", "y", "-o", folder / "model.hpp"}).status == 0);

  CHECK_REFUSED(2, "--fetch cuts only a TensorFlow graph", {"inspect", "builtin:int8", "--fetch", "dense"});

  folder.write("saved_model.pb", "saved_model_schema_version: 1");
  CHECK_REFUSED(3, "from_saved_model", {"inspect", folder / ""});
}

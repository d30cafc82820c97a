// The Caffe importer: every layer against what Caffe or OpenCV computed (see record_caffe.py), and nets as people have
// them.

#include <doctest/doctest.h>

#include <cstring>
#include <set>

#include "support/backends.hpp"
#include "support/named_records.hpp"

using namespace lapwing;
using detail::join;
using test::bytes_of;
using test::contains;
using test::NamedRecord;
using namespace std::string_literals;

namespace {

/// Both files must outlive the graph.
HostResult<Graph> graph_of(std::string_view net, std::string_view weights = {}, const Limits& limits = {}) {
  ReadOptions options{limits};
  options.weights_bytes = bytes_of(weights);
  return test::decode_graph(bytes_of(net), options);
}

std::string refusal(std::string_view net, std::string_view weights = {}, const SessionOptions& options = {}) {
  return test::refusal_of(graph_of(net, weights, options.limits), options);
}

std::string layer(std::string_view type, std::string_view bottom, std::string_view top, std::string_view rest = "",
                  std::string_view name = "") {
  return join("layer {\n  name: \"", name.empty() ? top : name, "\"\n  type: \"", type, "\"\n",
              bottom.empty() ? "" : join("  bottom: \"", bottom, "\"\n"), "  top: \"", top, "\"\n  ", rest, "\n}\n");
}

std::string varint(std::uint64_t number) {
  return number < 128 ? std::string(1, static_cast<char>(number))
                      : static_cast<char>(number % 128 + 128) + varint(number / 128);
}

std::string field(std::uint64_t number, const std::string& bytes) {
  return varint(number * 8 + 2) + varint(bytes.size()) + bytes;
}

std::string whole(std::uint64_t number, std::uint64_t value) { return varint(number * 8) + varint(value); }

std::string raw(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// y = relu(2 * x[0] - x[1] + 0.5), for each pixel, written over the convolution's output.
const std::string input = "name: \"small\"\ninput: \"data\"\ninput_shape { dim: 1 dim: 2 dim: 1 dim: 2 }\n";
const std::string settings = "convolution_param { num_output: 1 kernel_size: 1 }";
const std::string blobs = "blobs { shape { dim: [1, 2, 1, 1] } data: [2, -1] } blobs { shape { dim: 1 } data: 0.5 }";
const std::string rectifier = layer("ReLU", "y", "y", "", "relu");
const std::string body = layer("Convolution", "data", "y", settings) + rectifier;
const std::string weights = layer("Convolution", "", "y", blobs);
const std::vector<float> answer{1.5F, 0};

std::vector<float> results_of(const HostResult<Graph>& graph, const std::string& name = "y") {
  Session session = test::session_of(graph.value(), {}, {.shapes = {{"data", {1, 2, 1, 2}}}, .keep = {name}}).value();
  std::ranges::copy(std::vector<float>{1, -1, 1, 3}, session.input().elements<float>()->begin());
  return test::floats_of(test::run(session).at(detail::to_size(*session.find_output(name))));
}

void check(const NamedRecord& record, const HostResult<Graph>& graph, const AnyBackend& backend, bool fuse) {
  Session session = test::session_of(graph.value(), backend, {.fuse = fuse}).value();
  test::check_record(record, session);
}

std::string ports_of(const HostResult<Graph>& graph) {
  const detail::Subgraph& main = graph.value().subgraphs[0];
  std::string text;
  for (const detail::ValueId id : main.inputs) text += join(main.value(id).name, " ", main.value(id).spec.shape, " ");
  text += "->";
  for (const detail::ValueId id : main.outputs) text += " " + main.value(id).name;
  return text;
}

}  // namespace

TEST_CASE("every Caffe layer gives its peer's results, from text with weights and from a .caffemodel alone") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  std::set<std::string> covered;
  std::size_t turn = 0;
  for (const NamedRecord& record : test::named_records("caffe.bin")) {
    INFO(record.name);
    const HostResult<Graph> graph = graph_of(record.model, record.weights);
    const bool is_whole_net = contains(record.name, "(Caffe");
    CHECK_NOTHROW(check(record, graph, kernels[turn++ % kernels.size()], true));
    CHECK_NOTHROW(check(record, is_whole_net ? graph_of(record.weights) : graph, {}, false));
    for (const detail::Node& node : graph.value().subgraphs[0].nodes) covered.insert(node.operation.name());
  }
  const std::string page = test::read_text(LAPWING_SOURCE_DIR "/docs/caffe.md");
  for (const std::string& name : test::caffe_layers()) {
    INFO(name);
    CHECK(covered.contains(name));
    CHECK(contains(page, "`" + name + "`"));
  }
}

TEST_CASE("a Caffe blob's name stands for its last contents, and earlier ones have a number") {
  const std::string net = input + body;
  const HostResult<Graph> graph = graph_of(net, weights);
  CHECK(results_of(graph) == answer);
  CHECK(results_of(graph, "y#1") == std::vector<float>{1.5F, -4.5F});
  CHECK(graph->format == "caffe");
  CHECK(ports_of(graph) == "data 1x2x1x2 -> y");
}

TEST_CASE("a Caffe net's text reads the same however it was saved") {
  const std::string plain = input + layer("Convolution", "data", "y", settings + blobs) + rectifier;
  std::string windows = "\xEF\xBB\xBF# op: a comment\r\n";
  std::string wide = "\xFF\xFE";
  for (const char letter : plain) {
    windows += letter == '\n' ? "\r\n" : std::string{letter};
    wide += {letter, '\0'};
  }
  const std::string loose =
      "input:'data' input_dim:[1,2,1,2] layer:<name:'y' type:'Convolution' bottom:['data'] top:'y' param{lr_mult:1} "
      "convolution_param:{num_output:0x1,kernel_size:1;weight_filler{type:'xavier'} engine:CUDNN}" +
      blobs + ">" + rectifier;
  for (const std::string& text : {plain, windows, wide, loose}) CHECK(results_of(graph_of(text)) == answer);
}

TEST_CASE("Caffe's weights match by name, in every form that a blob takes") {
  const std::string net = input + body;
  const auto results_with = [&](const std::string& file) { return results_of(graph_of(net, file)); };
  CHECK(results_with(layer("Data", "", "data") + layer("Convolution", "", "z", "blobs { data: 1 }") + weights) ==
        answer);
  CHECK(
      results_with("layers { name: 'y' type: CONVOLUTION blobs { num: 1 channels: 2 height: 1 width: 1 data: [2, -1] }"
                   "blobs { num: 1 channels: 1 height: 1 width: 1 double_data: 0.5 } }") == answer);
  const std::string in_pieces = field(7, field(1, "\1\2\1\1")) + field(5, raw({2})) + field(5, raw({-1}));
  const std::string half = field(7, field(1, "\1")) + whole(10, 2) + field(12, "\x00\x38"s);
  CHECK(results_with(field(100, field(1, "y") + field(2, "Convolution") + field(7, in_pieces) + field(7, half))) ==
        answer);

  // The second layer of a name takes the second weights of that name.
  const std::string twice = input + layer("Scale", "data", "y") + layer("Scale", "y", "y");
  const auto factors = [](const char* list) {
    return layer("Scale", "", "y", join("blobs { shape { dim: 2 } data: ", list, " }"));
  };
  CHECK(results_of(graph_of(twice, factors("[2, 3]") + factors("[5, 7]"))) == std::vector<float>{10, -10, 21, 63});
}

TEST_CASE("large Caffe weights are used where they lie, at any address") {
  constexpr std::size_t outputs = 4096;
  std::vector<float> matrix(outputs * 4, 1);
  matrix.back() = 2;
  const std::string blob = whole(1, 1) + whole(2, 1) + whole(3, outputs) + whole(4, 4) + field(5, raw(matrix));
  const std::string net =
      input + layer("InnerProduct", "data", "y", "inner_product_param { num_output: 4096 bias_term: false }");
  std::vector<float> expected(outputs, 4);
  expected.back() = 7;
  for (const char* name : {"a", "ab", "abc", "abcd"}) {
    const std::string file = field(1, name) + field(2, field(4, "y") + whole(5, 14) + field(6, blob));
    const HostResult<Graph> graph = graph_of(net, file);
    CHECK(results_of(graph) == expected);
    const detail::Subgraph& main = graph->subgraphs[0];
    CHECK(main.value(main.nodes[0].inputs[1]).constant.get() == bytes_of(file).last(4 * matrix.size()).data());
  }
}

TEST_CASE("a Caffe net for training loses its data and loss layers") {
  const std::string trained =
      layer("Data", "", "data", "top: 'label' include { phase: TRAIN } transform_param { crop_size: 9 }");
  const std::string tested =
      layer("ImageData", "", "data", "top: 'label' include { phase: TEST } transform_param { crop_size: 7 }");
  const std::string losses = layer("Flatten", "label", "flat") + layer("Accuracy", "y", "right", "bottom: 'flat'") +
                             layer("SoftmaxWithLoss", "y", "loss", "bottom: 'label' loss_param { normalize: false }") +
                             layer("Power", "loss", "weighted");
  CHECK(ports_of(graph_of(trained + tested + body + losses, weights)) == "data 1x2x7x7 -> y");
  CHECK(ports_of(graph_of(tested + trained + body + losses, weights)) == "data 1x2x7x7 -> y");
  CHECK(ports_of(graph_of(trained + body + losses, weights)) == "data 1x2x9x9 -> y");
  CHECK(results_of(graph_of(trained + body + losses, weights)) == answer);
  const std::string memory = layer("MemoryData", "", "data",
                                   "top: 'label' memory_data_param { batch_size: 8 channels: 2 height: 3 width: 4 }");
  CHECK(ports_of(graph_of(memory + body + losses, weights)) == "data 1x2x3x4 -> y");
  const std::string gated =
      layer("HDF5Data", "", "data", "top: 'gate' top: 'label'") + layer("Eltwise", "data", "y", "bottom: 'gate'");
  CHECK(ports_of(graph_of(gated + losses)) == "data 0 gate 0 -> y");

  // A snapshot has splits, and only the layers of training.
  const std::string snapshot = layer("Data", "", "data", "top: 'label' phase: TRAIN include { phase: TRAIN }") +
                               layer("Convolution", "data", "y", settings + blobs) +
                               layer("ReLU", "y", "y", "phase: TRAIN include { phase: TRAIN }", "relu") +
                               layer("Split", "y", "y_relu_0_split_0", "top: 'y_relu_0_split_1'", "y_relu_0_split") +
                               layer("Accuracy", "y_relu_0_split_0", "right", "bottom: 'label'") +
                               layer("HingeLoss", "y_relu_0_split_1", "loss", "bottom: 'label'");
  CHECK(ports_of(graph_of(snapshot)) == "data 1x2x0x0 -> y");
  CHECK(results_of(graph_of(snapshot)) == answer);
  CHECK(contains(refusal(snapshot), "2: model: Convolution 'y': the net states no shape for 'data'"));
}

TEST_CASE("a binary Caffe net may give a fork's settings any number") {
  const std::string start = field(3, "data") + field(8, field(1, "\1\2\1\2"));
  for (const std::uint64_t number : {148, 202}) {
    const std::string permute =
        field(2, "Permute") + field(3, "data") + field(4, "y") + field(number, field(1, "\0\3"s));
    CHECK(results_of(graph_of(start + field(100, permute))) == std::vector<float>{1, 1, -1, 3});
  }
  const std::string odd = field(2, "ReLU") + field(3, "data") + field(4, "y") + field(123, whole(9, 1));
  CHECK(refusal(start + field(100, odd)) == "3: model: ReLU '': in relu_param, the field 9 is unknown");
}

TEST_CASE("a recurrent Caffe layer goes on from the last run, where its marks say so") {
  const NamedRecord record = test::named_record("caffe.bin", "LSTM recurrent_param { num_output: 3 } on 2");
  const SessionOptions halves{.shapes = {{"x0", {2, 2, 2, 2}}, {"x1", {2, 2}}}};
  Session session = test::session_of(graph_of(record.model, record.weights).value(), {}, halves).value();
  std::string results;
  for (std::size_t half = 0; half < 2; ++half) {
    for (Index port = 0; port < 2; ++port) {
      const AnyTensor given = record.inputs[detail::to_size(port)].read();
      const std::span<std::byte> bytes = session.input(port).bytes();
      std::ranges::copy(given.bytes().subspan(half * bytes.size(), bytes.size()), bytes.begin());
    }
    results += test::run(session)[0];
  }
  const std::string& npy = record.outputs[0].npy;
  CHECK(test::distance(results, npy.substr(npy.size() - results.size())) < 1e-5F);
}

TEST_CASE("a Caffe net takes any batch") {
  const std::string net = input + body + layer("Flatten", "y", "flat");
  Session session = test::session_of(graph_of(net, weights).value()).value();
  const InputShape doubled[] = {{"data", {2, 2, 1, 2}}};
  REQUIRE(session.resize(doubled));
  std::ranges::copy(std::vector<float>{1, -1, 1, 3, 2, 0, 0, -1}, session.input().elements<float>()->begin());
  CHECK(test::floats_of(test::run(session)[0]) == std::vector<float>{1.5F, 0, 4.5F, 1.5F});
}

TEST_CASE("a Caffe net that cannot run is refused with the cause") {
  const auto one = [](std::string_view type, std::string_view rest) {
    return refusal(input + layer(type, "data", "y", rest));
  };
  CHECK(refusal(input + body) ==
        "2: model: Convolution 'y': it has no weights; give the net's .caffemodel (--weights)");
  CHECK(refusal(layer("Data", "", "data") + body) == refusal(input + body));
  CHECK(contains(refusal(input + body + layer("Proposal", "y", "z")), "this operator is unsupported"));
  CHECK(contains(refusal(input + body, layer("Convolution", "", "z", blobs)), "has no layer of this name"));
  const std::string whole_net = test::named_record("caffe.bin", "Bias").weights;
  CHECK(refusal(whole_net, whole_net) == "none");
  CHECK(contains(refusal(whole_net, weights), "this .caffemodel holds its own weights"));
  CHECK(contains(refusal(input + body, "a photo of a lapwing"), "the weights: this is not a Caffe net"));
  CHECK(contains(refusal(input + body, "\x89HDF\r\n"), "3: model: the weights: weights in HDF5"));
  CHECK(contains(one("Convolution", "convolution_param { num_output: 2 kernel_size: 1 }" + blobs),
                 "blob 0 has the shape 1x2x1x1, and the layer needs 2x2x1x1"));
  CHECK(contains(one("Convolution", "convolution_param { num_output: 1 kernel_size: 1 bias_term: false }" + blobs),
                 "it needs 1 blob, and its weights have 2"));
  CHECK(
      contains(one("Scale", "blobs { shape { dim: 2 } data: 1 }"), "a blob of shape 2 needs 2 numbers, and it has 1"));
  CHECK(
      contains(one("Pooling", "pooling_param { kernel_size: 1 pad: 1 }"), "the padding must be less than the kernel"));
  CHECK(contains(one("Pooling", "pooling_param { pool: MEAN }"), "line 9: there is no value 'MEAN'"));
  CHECK(contains(one("Power", "power_param { scale: 2 scale: 3 }"), "'scale' is stated 2 times"));
  CHECK(contains(one("Eltwise", ""), "needs 2 bottoms but has 1"));
  CHECK(contains(refusal(input + layer("ReLU", "date", "y")), "ReLU 'y': no layer before it writes 'date'"));
  CHECK(contains(refusal(input + body + "layers { type: RELU }"), "both 'layer' and the older 'layers'"));
  CHECK(contains(refusal(input), "the net has no layers"));
  CHECK(contains(refusal(input + body + "layr { }"), "did you mean 'layer'?"));
  CHECK(
      contains(refusal("layers { layer { name: 'a' type: 'relu' } top: 'a' }"), "3: model: the net has the V0 layers"));
  CHECK(contains(refusal(field(2, field(1, field(1, "a") + field(2, "relu")) + field(3, "a"))), "upgrade_net_proto"));

  const std::string blocked = input + layer("Proposal", "data", "a", "proposal_param { ratio: 2 }") +
                              layer("ReLU", "a", "b", "relu_param { negative_slop: 1 }") +
                              layer("Pooling", "data", "c", "pooling_param { pool: STOCHASTIC kernel_size: 1 }") +
                              layer("TanH", "c", "d", "saturation { }");
  CHECK(refusal(blocked) ==
        "3: model: Proposal 'a': this operator is unsupported\n"
        "model: ReLU 'b': in relu_param, the field 'negative_slop' is unknown; did you mean 'negative_slope'?\n"
        "model: Pooling 'c': only MAX and AVE pooling are supported\n"
        "model: TanH 'd': its field 'saturation' is unknown");
}

TEST_CASE("a Caffe net is held to the limits") {
  const auto one = [](std::string_view type, std::string_view rest) {
    return refusal(input + layer(type, "data", "y", rest));
  };
  CHECK(contains(refusal(input + body, weights, {.limits = {.nodes = 1}}), "the limit of 1 nodes"));
  CHECK(contains(one("Scale", "blobs { shape { dim: [65536, 65536] } }"), "tensor bytes"));
  CHECK(contains(one("Tile", "tile_param { tiles: 2000000000 }"), "limit"));
  CHECK(contains(one("Tile", "tile_param { tiles: 4000000000 }"), "the limit of 2147483647"));
  CHECK(contains(one("Reshape", "reshape_param { shape { dim: [1, 1, 1, 1, 1] } num_axes: 0 }"), "a rank of 9"));
  CHECK(contains(one("Pooling", "pooling_param { kernel_size: 1 stride: 32769 }"), "32768"));
}

TEST_CASE("a damaged Caffe net gives an error or a result, and nothing worse") {
  test::Random random{5};
  const std::vector<NamedRecord> records = test::named_records("caffe.bin");
  const Limits limits{.tensor_bytes = 1 << 20};
  Index refused = 0;
  for (const NamedRecord& record : records) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const bool is_binary = attempt % 2 == 0 && contains(record.name, "(Caffe");
      std::string file = is_binary ? record.weights : record.model;
      const auto place = detail::to_size(random.between(0, std::ssize(file) - 1));
      file[place] = static_cast<char>(is_binary ? random.pick<Index>({0, 1, 2, 5, 127, random.between(0, 255)})
                                                : random.pick<Index>({'0', '9', '-', '}', random.between(0, 255)}));
      if (attempt < 2) file.resize(place + 1);
      const auto run = [&] {
        const HostResult<Graph> graph = graph_of(file, is_binary ? std::string_view{} : record.weights, limits);
        test::session_of(graph.value(), {}, {.limits = limits}).value().run().value();
      };
      refused += detail::guarded(run) ? 0 : 1;
    }
  }
  CHECK(refused > 2 * std::ssize(records));
}

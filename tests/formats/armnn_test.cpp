// The importer of Arm NN's networks: every layer against Arm NN's reference backend or a formula (see record_armnn.py),
// and the files that it must refuse.

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "support/backends.hpp"
#include "support/flat_writer.hpp"
#include "support/named_records.hpp"

using namespace lapwing;
using test::bytes_of;
using test::contains;
using test::NamedRecord;
namespace flat = test::flat;

namespace {

// The numbers of the schema's union.
enum class Kind : std::uint8_t {
  activation = 1,
  addition = 2,
  constant = 5,
  input = 9,
  output = 11,
  pooling = 13,
  merge = 39,
  concat = 41,
  stand_in = 54,
  later = 200
};

flat::Value info(const std::vector<std::int32_t>& shape, std::uint8_t type = 1, flat::Fields more = {}) {
  more.insert({{0, flat::numbers(shape)}, {1, flat::scalar(type)}});
  return flat::table(more);
}

/// An input slot that reads the first output of a layer.
flat::Value reads(std::int32_t slot, std::int32_t layer, flat::Fields more = {}) {
  more.insert({{0, flat::scalar(slot)}, {1, flat::scalar(std::int64_t{layer})}});
  return flat::table(more);
}

struct Layer {
  Kind kind;
  std::int32_t index;
  std::string name;
  std::vector<flat::Value> inputs = {};
  flat::Value output = info({2, 2});
  flat::Fields descriptor = {};

  /// A port's binding has ten times its index.
  flat::Value written() const {
    flat::Fields base{{0, flat::scalar(index)}, {1, flat::text(name)}, {3, flat::objects(inputs)}};
    if (kind != Kind::output) base[4] = flat::objects({flat::table({{1, output}})});
    flat::Value own = flat::table(base);
    if (kind == Kind::input || kind == Kind::output) own = flat::table({{0, own}, {1, flat::scalar(10 * index)}});
    return flat::table({{0, flat::scalar(static_cast<std::uint8_t>(kind))},
                        {1, flat::table({{0, own}, {1, flat::table(descriptor)}})}});
  }
};

struct Network {
  std::vector<Layer> layers = {{Kind::input, 1, "x"},
                               {Kind::addition, 2, "twice", {reads(0, 1), reads(1, 1)}},
                               {Kind::output, 3, "y", {reads(0, 2)}}};
  std::vector<std::int32_t> inputs = {10};
  std::vector<std::int32_t> outputs = {30};
  flat::Fields versions = {{0, flat::scalar(1)}};

  std::string file(const std::string& identifier = std::string(4, '\0')) const {
    std::vector<flat::Value> tables;
    for (const Layer& layer : layers) tables.push_back(layer.written());
    return flat::file(flat::table({{0, flat::objects(tables)},
                                   {1, flat::numbers(inputs)},
                                   {2, flat::numbers(outputs)},
                                   {3, flat::table(versions)}}),
                      identifier);
  }
};

std::string refusal(const Network& network, const Limits& limits = {}) {
  const std::string file = network.file();
  return test::refusal_of(test::decode_graph(bytes_of(file), {limits}), {.limits = limits});
}

/// The reference backend computes in floats, and rounds ties away from zero, so a level may be one off.
std::vector<std::string> check(const NamedRecord& record, const Graph& graph, const AnyBackend& backend, bool fuse) {
  Session session = test::session_of(graph, backend, {.fuse = fuse}).value();
  return test::check_record(record, session, 1);
}

/// The name and the values of each output, for the input 1, 2, 3, 4.
std::string results_of(const std::string& file) {
  Session session = test::session_of(test::decode_graph(bytes_of(file)).value()).value();
  std::ranges::copy(std::vector<float>{1, 2, 3, 4}, session.input().elements<float>()->begin());
  std::string text;
  for (std::size_t port = 0; const std::string& bytes : test::run(session)) {
    text += detail::join(port == 0 ? "" : "; ", session.outputs()[port].name);
    for (const float value : test::floats_of(bytes)) text += detail::join(" ", static_cast<int>(value));
    ++port;
  }
  return text;
}

}  // namespace

TEST_CASE("every Arm NN layer gives its peer's results, and the same levels on all kernels") {
  const std::vector<Dispatch> kernels = test::all_kernels();
  std::set<std::string> covered;
  std::size_t turn = 0;
  for (const NamedRecord& record : test::named_records("armnn.bin")) {
    INFO(record.name);
    const Graph graph = test::decode_graph(bytes_of(record.model)).value();
    for (const detail::Node& node : graph.subgraphs[0].nodes) covered.insert(node.operation.name());
    std::vector<std::string> plain;
    std::vector<std::string> fast;
    CHECK_NOTHROW(plain = check(record, graph, {}, false));
    CHECK_NOTHROW(fast = check(record, graph, kernels[turn++ % kernels.size()], true));
    if (contains(record.name, "int8") && (contains(record.name, "Convolution2d") || contains(record.name, "block")))
      CHECK((plain == fast));
  }
  const std::string page = test::read_text(LAPWING_SOURCE_DIR "/docs/armnn.md");
  for (const std::string& name : test::armnn_layers()) {
    INFO(name);
    CHECK(covered.contains(name));
    CHECK(contains(page, "`" + name + "`"));
  }
}

TEST_CASE("an Arm NN network's layers and slots come in any order, and its ports have their layers' names") {
  Network network;
  CHECK(results_of(network.file()) == "y 2 4 6 8");
  CHECK(results_of(network.file("ARMN")) == "y 2 4 6 8");
  std::ranges::reverse(network.layers[1].inputs);
  network.layers.push_back({Kind::output, 4, "again", {reads(0, 2)}});
  network.layers.push_back({Kind::output, 5, "", {reads(0, 1)}});
  network.outputs = {50, 30, 40};
  std::ranges::reverse(network.layers);
  const std::string all = "Output_5 1 2 3 4; y 2 4 6 8; again 2 4 6 8";
  CHECK(results_of(network.file()) == all);

  // The first files list the indices of layers.
  network.versions = {};
  network.inputs = {1};
  network.outputs = {5, 3, 4};
  CHECK(results_of(network.file()) == all);
}

TEST_CASE("an Arm NN slot may see its tensor in another shape, and an input may leave extents open") {
  Network network;
  const auto as = [](const std::vector<std::int32_t>& shape) {
    return flat::Fields{{2, flat::scalar(std::uint8_t{1})}, {3, info(shape)}};
  };
  network.layers[1].inputs = {reads(0, 1, as({4, 1})), reads(1, 1, as({1, 4}))};
  CHECK(results_of(network.file()) == "y 2 3 4 5 3 4 5 6 4 5 6 7 5 6 7 8");

  network = {};
  network.layers[0].output = info({0, 4}, 1, {{7, flat::numbers(std::vector<std::uint8_t>{0, 1})}});
  const std::string file = network.file();
  CHECK(results_of(file) == "y 2 4 6 8");
  CHECK(test::decode_graph(bytes_of(file))->subgraphs[0].values[0].free_axes == 1);
}

TEST_CASE("an Arm NN network of a later feature version is refused with its number") {
  const char* const names[] = {"bindingIdsScheme is 7", "weightsLayoutScheme is 7", "constantTensorsAsInputs is 7",
                               "number 7"};
  for (std::size_t field = 0; field < 4; ++field) {
    Network network;
    network.versions[field] = flat::scalar(7);
    CHECK(refusal(network).starts_with("3: "));
    CHECK(contains(refusal(network), names[field]));
  }
}

TEST_CASE("an Arm NN network that cannot run is refused with the cause") {
  const auto refusal_after = [](void (*change)(Network&)) {
    Network network;
    change(network);
    return refusal(network);
  };
  CHECK(refusal_after([](Network& network) {
          network.layers[1].kind = Kind::merge;
          network.layers.push_back({Kind::stand_in, 4, "a", {reads(0, 2)}});
          network.layers.push_back({Kind::later, 5, "b", {reads(0, 4)}});
          network.layers.push_back({Kind::activation, 6, "c", {reads(0, 5)}, info({2, 2}), {{0, flat::scalar(99)}}});
          network.layers[2].inputs = {reads(0, 6)};
        }) ==
        "3: model: Merge 'twice': this operator is unsupported\n"
        "model: StandIn 'a': this operator is unsupported\n"
        "model: layer type 200 'b': this operator is unsupported\n"
        "model: Activation 'c': activation 99 is unsupported");
  const std::pair<void (*)(Network&), const char*> causes[] = {
      {[](Network& n) { n.layers[1].inputs[1] = reads(1, 8); }, "output 0 of layer 8 does not exist"},
      {[](Network& n) { n.layers[1].inputs[1] = reads(0, 1); }, "its slots are not numbered from 0 to 1"},
      {[](Network& n) { n.layers[1].inputs[1] = reads(1, 2); }, "cycle"},
      {[](Network& n) { n.layers[1].inputs.pop_back(); }, "Addition 'twice': needs 2 inputs but has 1"},
      {[](Network& n) { n.layers[1].index = 1; }, "another layer has its index, 1"},
      {[](Network& n) {
         n.layers[1].output = info({2, 2}, 3);
       },
       "output 0 must be float32, not int32"},
      {[](Network& n) {
         n.layers[1].output = info({2, 2}, 11);
       },
       "3: model: Addition 'twice': the data type 11"},
      {[](Network& n) { n.layers[1].kind = Kind::constant; }, "a constant has no data"},
      {[](Network& n) { n.layers[1].kind = Kind::concat; }, "it needs 2 views, not 0"},
      {[](Network& n) {
         n.outputs = {30, 30};
       },
       "no Output layer has the id 30, or it is listed twice"},
      {[](Network& n) { n.inputs = {}; }, "'x' is read, but has no data"},
      {[](Network& n) {
         n.layers[0].output = info({65536, 65536});
       },
       "tensor bytes"},
      {[](Network& n) {
         n.layers[0].output = info({1, 1, 1, 1, 1, 1, 1, 1, 1});
       },
       "a rank of 9"},
  };
  for (const auto& [change, cause] : causes) {
    const std::string message = refusal_after(change);
    CHECK_MESSAGE(contains(message, cause), message);
  }
  CHECK(contains(refusal({}, {.nodes = 2}), "3 nodes exceed the limit of 2"));

  const std::string whole = test::named_record("armnn.bin", "block").model;
  const std::string cut_off = test::refusal_of(test::decode_graph(bytes_of(whole).first(whole.size() / 2)));
  CHECK_MESSAGE(contains(cut_off, "truncated or damaged"), cut_off);
}

TEST_CASE("a damaged Arm NN network gives an error or a result, and nothing worse") {
  test::Random random{5};
  const std::vector<NamedRecord> records = test::named_records("armnn.bin");
  const Limits limits{.tensor_bytes = 1 << 20};
  Index refused = 0;
  for (const NamedRecord& record : records) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      std::string file = record.model;
      const auto place = detail::to_size(random.between(0, std::ssize(file) - 1));
      file[place] = static_cast<char>(random.pick<Index>({0, 1, 2, 5, 127, 255, random.between(0, 255)}));
      if (attempt == 0) file.resize(place + 1);
      const auto run = [&] {
        test::session_of(test::decode_graph(bytes_of(file), {limits}).value(), {}, {.limits = limits})
            .value()
            .run()
            .value();
      };
      refused += detail::guarded(run) ? 0 : 1;
    }
  }
  CHECK(refused > std::ssize(records));
}

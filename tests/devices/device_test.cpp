// A device of a third party's, written with the public headers alone.

#include "lapwing/devices/device.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

#include "lapwing/analysis/measure.hpp"
#include "support/allocations.hpp"
#include "support/files.hpp"
#include "support/onnx_writer.hpp"
#include "support/random_image_net.hpp"

using namespace lapwing;
using test::contains;
using test::Net;
namespace onnx = test::onnx;

namespace {

/// Its bits are inverted, so a host that came by its address could still not read it.
class SealedTensor {
 public:
  void allocate(Index count) { words_.resize(static_cast<std::size_t>(count)); }
  Index count() const { return std::ssize(words_); }
  float get(Index index) const { return std::bit_cast<float>(~words_.at(static_cast<std::size_t>(index))); }
  void set(Index index, float value) {
    words_.at(static_cast<std::size_t>(index)) = ~std::bit_cast<std::uint32_t>(value);
  }

  void upload(const std::byte* host) {
    for (Index index = 0; index < count(); ++index) set(index, Operand{.constant = host}.element<float>(index));
  }

  void download(std::byte* host) const {
    for (Index index = 0; index < count(); ++index) {
      const float value = get(index);
      std::memcpy(host + 4 * index, &value, 4);
    }
  }

 private:
  std::vector<std::uint32_t> words_;
};

/// It computes float convolutions, reshapes, and sums of tensors of one shape.
class TestDevice : public Device {
 public:
  explicit TestDevice(std::string name = "sealed") : name_(std::move(name)) {}

  std::string name() const override { return name_; }

  bool takes(const NodeView& node) const override {
    if (std::holds_alternative<op::Reshape>(node.op)) return true;
    const auto* binary = std::get_if<op::Binary>(&node.op);
    return binary != nullptr ? takes_sums && binary->arithmetic == Arithmetic::add
                             : takes_convolutions && std::holds_alternative<op::Convolution>(node.op);
  }

  HostResult<std::unique_ptr<Region>> compile(const RegionView& region) override;

  bool takes_convolutions = true;
  bool takes_sums = false;
  bool is_full = false;
  bool is_unplugged = false;
  std::chrono::milliseconds delay = {};
  Index uploads = 0;
  Index downloads = 0;
  Index nodes_run = 0;

 private:
  std::string name_;
};

class TestRegion : public Region {
 public:
  TestRegion(TestDevice& device, RegionView view) : device_(device), view_(std::move(view)) {
    for (const NodeView& node : view_.nodes) {
      memory_[node.output.id].allocate(node.output.spec->shape.count());
      for (const Operand& input : node.inputs) {
        if (input.id >= 0) memory_[input.id].allocate(input.spec->shape.count());
        if (input.constant != nullptr) memory_[input.id].upload(input.constant);
      }
    }
  }

  HostResult<> run(const Border& border) override {
    if (device_.is_unplugged) return Diagnostics{ErrorKind::invalid, "the cable is out"};
    std::this_thread::sleep_for(device_.delay);
    for (std::size_t index = 0; index < view_.inputs.size(); ++index, ++device_.uploads)
      memory_[view_.inputs[index].id].upload(border.inputs[index].data());
    for (const NodeView& node : view_.nodes) {
      ++device_.nodes_run;
      SealedTensor& output = memory_[node.output.id];
      for (Index index = 0; index < output.count(); ++index) output.set(index, element(node, index));
    }
    for (std::size_t index = 0; index < view_.outputs.size(); ++index, ++device_.downloads)
      memory_[view_.outputs[index].id].download(border.outputs[index].data());
    return {};
  }

  Index bytes() const override { return 1234; }

 private:
  float read(const NodeView& node, Index input, Index index) { return memory_.at(node.input(input).id).get(index); }

  float element(const NodeView& node, Index index) {
    if (std::holds_alternative<op::Reshape>(node.op)) return read(node, 0, index);
    if (const auto* sum = std::get_if<op::Binary>(&node.op))
      return sum->clamp(read(node, 0, index) + read(node, 1, index));
    const auto& conv = std::get<op::Convolution>(node.op);
    const op::Window& window = conv.window;
    const Index pixel = index / conv.output_channels;
    const Index channel = index % conv.output_channels;
    float sum = read(node, op::Convolution::bias, channel);
    for (Index tap = 0; tap < window.taps.area(); ++tap) {
      const Index y = pixel / window.output.width * window.stride.height - window.top + tap / window.taps.width;
      const Index x = pixel % window.output.width * window.stride.width - window.left + tap % window.taps.width;
      if (y < 0 || y >= window.input.height || x < 0 || x >= window.input.width) continue;
      const Index first =
          (y * window.input.width + x) * conv.input_channels + channel / conv.group_outputs() * conv.group_inputs();
      for (Index i = 0; i < conv.group_inputs(); ++i)
        sum += read(node, 0, first + i) * read(node, op::Convolution::weights, conv.weight_index(channel, tap, i));
    }
    return conv.clamp(node.has(op::Convolution::addend) ? sum + read(node, op::Convolution::addend, index) : sum);
  }

  TestDevice& device_;
  RegionView view_;  ///< Only its ids and attributes are read.
  std::map<Index, SealedTensor> memory_;
};

HostResult<std::unique_ptr<Region>> TestDevice::compile(const RegionView& region) {
  if (is_full) return Diagnostics{ErrorKind::limit, "no room is left"};
  return std::unique_ptr<Region>{std::make_unique<TestRegion>(*this, region)};
}

/// Eleven convolutions, with inverted residual blocks, and a classifier.
struct MobileNet : Net {
  MobileNet() {
    Id x = conv(input({1, 16, 16, 3}), 4, {3, 2, true, Fused::relu6});
    for (const int stride : {1, 2, 1}) {
      const Id wide = depthwise(conv(x, 12, {.fused = Fused::relu6}), {3, stride, true, Fused::relu6});
      x = stride == 1 ? binary(Binary::add, conv(wide, 4, {}), x) : conv(wide, 4, {});
    }
    unary(Unary::softmax, mean(conv(x, 10, {}), {1, 2}));
  }
};

std::string owners_of(const Session& session) {
  std::string owners;
  for (const StepInfo& step : session.steps()) owners += (step.device.empty() ? step.op : step.device) + " ";
  return owners;
}

void check_against_processor(Net& net, Session& session) {
  test::fill_inputs(session);
  test::check_agreement(test::run(session), test::outputs_of(net.session()), test::tflite::Type::float32);
}

}  // namespace

TEST_CASE("a device runs every convolution of a MobileNet with one upload and one download") {
  MobileNet net;
  const auto device = std::make_shared<TestDevice>();
  Session session = net.session({}, {.devices = {device}});
  check_against_processor(net, session);
  CHECK(device->nodes_run == 11);
  CHECK(device->uploads == 1);
  CHECK(device->downloads == 1);
  CHECK(session.macs() == net.session().macs());
  CHECK(session.memory().packed_bytes == 0);

  const DeviceUse use = session.device_use().at(0);
  CHECK(use.nodes == 11);
  CHECK(use.other_nodes == 2);
  CHECK(use.regions == 1);
  CHECK(use.memory_bytes == 1234);
  CHECK(use.uploaded_bytes == 16 * 16 * 3 * 4);
  CHECK(use.downloaded_bytes == 4 * 4 * 10 * 4);
  CHECK(profile(session, 1)->front().kernel == "sealed");

  const long before = test::allocations();
  CHECK(session.run());
  CHECK(test::allocations() == before);
}

TEST_CASE("a device's errors come back with its name") {
  MobileNet net;
  const auto device = std::make_shared<TestDevice>();
  Session session = net.session({}, {.devices = {device}});
  device->is_unplugged = true;
  const HostResult<> run = session.run();
  REQUIRE(!run);
  CHECK(contains(run.error().message(), "sealed"));
  CHECK(contains(run.error().message(), "the cable is out"));
  device->is_unplugged = false;
  check_against_processor(net, session);

  device->is_full = true;
  const HostResult<Session> refused = test::session_of(net.graph(), {}, {.devices = {device}});
  REQUIRE(!refused);
  CHECK(refused.error().kind() == ErrorKind::limit);
  CHECK(contains(refused.error().message(), "sealed: no room is left"));
  CHECK(!test::session_of(net.graph(), {}, {.devices = {nullptr}}));
}

TEST_CASE("nodes that do not depend on each other share a region, whatever lies between them in the file") {
  Net net;
  const Net::Id x = net.input({1, 5, 5, 2});
  const Net::Id left = net.conv(net.unary(Net::Unary::tanh, net.conv(x, 3, {3})), 2, {});
  const Net::Id right = net.conv(net.unary(Net::Unary::tanh, net.conv(x, 3, {})), 2, {3});
  net.model.outputs = {left, right};
  const auto device = std::make_shared<TestDevice>();
  Session session = net.session({}, {.devices = {device}});
  check_against_processor(net, session);
  CHECK(owners_of(session) == "sealed tanh tanh sealed ");
  CHECK(device->uploads == 3);
}

TEST_CASE("a report names the device, and does not take the wait for it as a busy machine") {
  Net net;
  net.conv(net.input({1, 2, 2, 1}), 1, {});
  const auto device = std::make_shared<TestDevice>();
  device->delay = std::chrono::milliseconds{30};
  Session session = net.session({}, {.devices = {device}});
  const OwnedReport report = *measure(session, {.run = {.warmup = 0, .iterations = 5}});
  CHECK(report.backend.name == "sealed");
  for (const std::string_view warning : report.warnings) CHECK(!contains(warning, "had a processor for only"));
}

TEST_CASE("a reshape stays where its input lies") {
  Net net;
  const Net::Id x = net.unary(Net::Unary::tanh, net.reshape(net.input({1, 50}), {1, 5, 5, 2}));
  net.conv(net.reshape(net.conv(x, 4, {3}), {1, 5, 10, 2}), 2, {});
  Session session = net.session({}, {.devices = {std::make_shared<TestDevice>()}});
  check_against_processor(net, session);
  CHECK(owners_of(session) == "reshape tanh sealed ");
}

TEST_CASE("each node goes to the first device that takes it") {
  Net net;
  const Net::Id x = net.input({1, 5, 5, 2});
  const Net::Id y = net.conv(x, 2, {3});
  net.conv(net.binary(Net::Binary::add, y, y), 2, {});
  const auto adder = std::make_shared<TestDevice>("adder");
  const auto both = std::make_shared<TestDevice>("both");
  adder->takes_convolutions = false;
  adder->takes_sums = both->takes_sums = true;
  Session split = net.session({}, {.devices = {adder, both}});
  check_against_processor(net, split);
  CHECK(owners_of(split) == "both adder both ");
  CHECK(owners_of(net.session({}, {.devices = {both, adder}})) == "both ");
  CHECK(owners_of(net.session({}, {.fuse = false, .devices = {both}})) == "both both both ");
}

TEST_CASE("a session with a device can be resized, and keeps the tensors that are asked for") {
  const std::string file = onnx::model(onnx::input("x", {-1}) + onnx::node("Add", {"x", "x"}, {"twice"}) +
                                       onnx::node("Add", {"twice", "x"}, {"y"}) + onnx::output("y"));
  const auto device = std::make_shared<TestDevice>();
  device->takes_sums = true;
  Session session =
      *test::session_of(*test::decode_graph(test::bytes_of(file)), {}, {.keep = {"twice"}, .devices = {device}});
  const InputShape longer[] = {{"x", {3}}};
  session.resize(longer).value();
  std::ranges::copy(std::array{1.0F, 2.0F, 3.0F}, session.input().elements<float>()->begin());
  const std::vector<std::string> outputs = test::run(session);
  CHECK(test::floats_of(outputs.at(0)) == std::vector<float>{3, 6, 9});
  CHECK(test::floats_of(outputs.at(1)) == std::vector<float>{2, 4, 6});
  CHECK(device->nodes_run == 2);
}

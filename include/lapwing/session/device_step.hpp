#pragma once
// A region that a device has compiled, as one node of the graph that the processor runs.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lapwing/devices/device.hpp"
#include "lapwing/graph/operands.hpp"
#include "lapwing/plan/probes.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

class DeviceStep {
 public:
  /// `nodes` are those that `view` shows.
  DeviceStep(std::shared_ptr<Device> device, const RegionView& view, std::span<const Node> nodes)
      : device_(std::move(device)),
        region_(guarded([&] { return device_->compile(view).value(); }, device_->name()).value()),
        info_{.name = nodes.front().name, .op = "region", .kernel = device_->name(), .device = device_->name()},
        nodes_(std::ssize(nodes)),
        inputs_(view.inputs.size()),
        outputs_(view.outputs.size()) {
    require(region_ != nullptr, device_->name(), ": the compiled region is null");
    add_transfer("upload", view.inputs, input_bytes_);
    for (std::size_t index = 0; index < nodes.size(); ++index) add_layer(nodes[index], view.nodes[index]);
    add_transfer("download", view.outputs, output_bytes_);
    for (const Node& node : nodes) info_.adds_up = info_.adds_up || node.operation.traits().adds_up();
    if (nodes_ == 1) info_.op = nodes.front().operation.name();
    if (!region_->is_timed()) info_.layers.clear();
    survey_tensors(view);
  }

  const StepInfo& info() const { return info_; }
  const Device* device() const { return device_.get(); }
  Index nodes() const { return nodes_; }
  Index weights_bytes() const { return weights_bytes_; }

  /// Whether it turns floats that it has computed into integers, where their last bits can make a whole step.
  bool rounds_own_floats() const { return rounds_own_floats_; }

  void add_to(DeviceUse& use) const {
    use.nodes += nodes_;
    use.regions += 1;
    use.macs += info_.macs;
    use.memory_bytes += region_->bytes();
    for (const Index bytes : input_bytes_) use.uploaded_bytes += bytes;
    for (const Index bytes : output_bytes_) use.downloaded_bytes += bytes;
  }

  void run(const Call& call) {
    for (Index index = 0; index < std::ssize(inputs_); ++index)
      inputs_[to_size(index)] = {call.input(index), to_size(input_bytes_[to_size(index)])};
    for (Index index = 0; index < std::ssize(outputs_); ++index)
      outputs_[to_size(index)] = {call.output(index), to_size(output_bytes_[to_size(index)])};
    const Border border{inputs_, outputs_};
    if (call.times == nullptr || info_.layers.empty()) return region_->run(border).value();

    const RegionTimes timed = region_->run_timed(border).value();
    require(std::ssize(timed.node_ns) == nodes_, "it gave ", timed.node_ns.size(), " times for ", nodes_, " nodes");
    auto spent = call.times->spent.begin();
    *spent++ = static_cast<std::int64_t>(timed.upload_ns);
    for (const double nanoseconds : timed.node_ns) *spent++ = static_cast<std::int64_t>(nanoseconds);
    *spent = static_cast<std::int64_t>(timed.download_ns);
  }

 private:
  void add_transfer(const char* direction, std::span<const Operand> tensors, std::vector<Index>& sizes) {
    StepInfo layer{.name = direction, .op = direction, .kernel = info_.device, .device = info_.device};
    for (const Operand& tensor : tensors) layer.bytes += sizes.emplace_back(tensor.spec->bytes());
    info_.layers.push_back(std::move(layer));
  }

  void add_layer(const Node& node, const NodeView& view) {
    const std::string kernel = region_->kernel(std::ssize(info_.layers) - 1);
    StepInfo layer{.name = node.name,
                   .op = node.operation.name(),
                   .kernel = info_.device + (kernel.empty() ? "" : " " + kernel),
                   .macs = view.macs,
                   .sources = {node.name},
                   .operations = view.macs > 0 ? 2 * view.macs : view.output.spec->shape.count(),
                   .bytes = view.output.spec->bytes(),
                   .multiplies_integers = view.macs > 0 && view.input().spec->type != ElementType::float32,
                   .device = info_.device};
    layer.sources.insert(layer.sources.end(), node.absorbed.begin(), node.absorbed.end());
    for (const Operand& input : view.inputs) layer.bytes += input.id < 0 ? 0 : input.spec->bytes();

    info_.macs += layer.macs;
    info_.operations += layer.operations;
    info_.bytes += layer.bytes;
    info_.multiplies_integers = info_.multiplies_integers || layer.multiplies_integers;
    info_.sources.insert(info_.sources.end(), layer.sources.begin(), layer.sources.end());
    info_.layers.push_back(std::move(layer));
  }

  void survey_tensors(const RegionView& view) {
    std::set<const std::byte*> constants;
    std::set<Index> inexact;
    for (const NodeView& node : view.nodes) {
      bool is_inexact = false;
      for (const Operand& input : node.inputs) {
        if (input.constant != nullptr && constants.insert(input.constant).second) weights_bytes_ += input.spec->bytes();
        is_inexact = is_inexact || inexact.contains(input.id);
      }
      const bool is_exact_step = std::holds_alternative<op::Reshape>(node.op) ||
                                 std::holds_alternative<op::StridedCopy>(node.op) ||
                                 std::holds_alternative<op::Dequantize>(node.op);
      const bool gives_floats = node.output.spec->type == ElementType::float32;
      if (gives_floats && (is_inexact || !is_exact_step)) inexact.insert(node.output.id);
      rounds_own_floats_ = rounds_own_floats_ || (is_inexact && !gives_floats);
    }
  }

  std::shared_ptr<Device> device_;
  std::unique_ptr<Region> region_;
  StepInfo info_;
  Index nodes_;
  Index weights_bytes_ = 0;
  bool rounds_own_floats_ = false;
  std::vector<Index> input_bytes_;
  std::vector<Index> output_bytes_;
  std::vector<std::span<const std::byte>> inputs_;
  std::vector<std::span<std::byte>> outputs_;
};

namespace nodes {

/// Its operands are what crosses the border.
struct OnDevice {
  static constexpr Arity arity{0, any_number, any_number};

  std::shared_ptr<DeviceStep> step;

  std::string name() const { return step->info().device; }
  static void infer(Operands& /*node*/) {}

  Closure prepare(Preparation& /*node*/) const {
    return {.run = [step = step](const Call& call) { step->run(call); }, .kernel = name(), .macs = step->info().macs};
  }
};

}  // namespace nodes

inline std::vector<DeviceUse> use_of(std::span<const std::shared_ptr<Device>> devices, const Subgraph& graph) {
  std::vector<DeviceUse> uses;
  for (const std::shared_ptr<Device>& device : devices) {
    DeviceUse& use = uses.emplace_back(DeviceUse{device->name(), device->description()});
    for (const Node& node : graph.nodes) {
      const auto* region = node.operation.as<nodes::OnDevice>();
      if (region != nullptr && region->step->device() == device.get()) {
        region->step->add_to(use);
      } else {
        use.other_nodes += region != nullptr ? region->step->nodes() : 1;
      }
    }
  }
  return uses;
}

}  // namespace lapwing::detail

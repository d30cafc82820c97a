// A device that takes a model's float convolutions and keeps their tensors in memory of its own, as the driver of an
// accelerator would. Here that memory is a table, and the accelerator is a plain loop.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>
#include <map>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/devices/device.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;
using Floats = std::vector<float>;

struct Layer {
  op::Convolution conv;
  Index input, weights, bias, output;  // The tensors' ids.
};

class AcceleratorRegion : public Region {
 public:
  /// A view lasts only for this call, so the weights are uploaded and the attributes copied now.
  explicit AcceleratorRegion(const RegionView& region) {
    for (const NodeView& node : region.nodes) {
      for (const Operand& tensor : node.inputs) allocate(tensor);
      allocate(node.output);
      layers_.push_back(
          {std::get<op::Convolution>(node.op), node.input(0).id, node.input(1).id, node.input(2).id, node.output.id});
    }
    for (const Operand& tensor : region.inputs) inputs_.push_back(tensor.id);
    for (const Operand& tensor : region.outputs) outputs_.push_back(tensor.id);
  }

  HostResult<> run(const Border& border) override {
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      std::memcpy(memory_[inputs_[i]].data(), border.inputs[i].data(), border.inputs[i].size());
    for (const Layer& layer : layers_) convolve(layer);
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      std::memcpy(border.outputs[i].data(), memory_[outputs_[i]].data(), border.outputs[i].size());
    return {};  // Or `Diagnostics`, which `Session::run` then returns.
  }

 private:
  void allocate(const Operand& tensor) {
    if (tensor.id < 0) return;
    Floats& floats = memory_[tensor.id];
    floats.resize(tensor.spec->shape.count());
    if (tensor.constant != nullptr) std::memcpy(floats.data(), tensor.constant, tensor.spec->bytes());
  }

  void convolve(const Layer& layer) {
    const op::Convolution& conv = layer.conv;
    const Floats& bias = memory_[layer.bias];
    Floats& output = memory_[layer.output];
    for (Index index = 0; index < std::ssize(output); ++index) {
      const Index channel = index % conv.output_channels;
      const float factor = conv.factors.empty() ? 1 : conv.factors[channel];
      output[index] = conv.clamp(sum(layer, index / conv.output_channels, channel) * factor + bias[channel]);
    }
  }

  float sum(const Layer& layer, Index pixel, Index channel) {
    const op::Convolution& conv = layer.conv;
    const op::Window& window = conv.window;
    const Floats& input = memory_[layer.input];
    const Floats& weights = memory_[layer.weights];
    const Index image = pixel / window.output.area();
    const Index top = pixel / window.output.width % window.output.height * window.stride.height - window.top;
    const Index left = pixel % window.output.width * window.stride.width - window.left;
    float total = 0;
    for (Index tap = 0; tap < window.taps.area(); ++tap) {
      const Index y = top + tap / window.taps.width * window.dilation.height;
      const Index x = left + tap % window.taps.width * window.dilation.width;
      if (y < 0 || y >= window.input.height || x < 0 || x >= window.input.width) continue;
      const Index first = ((image * window.input.height + y) * window.input.width + x) * conv.input_channels +
                          channel / conv.group_outputs() * conv.group_inputs();
      for (Index i = 0; i < conv.group_inputs(); ++i)
        total += input[first + i] * weights[conv.weight_index(channel, tap, i)];
    }
    return total;
  }

  std::map<Index, Floats> memory_;
  std::vector<Layer> layers_;
  std::vector<Index> inputs_;
  std::vector<Index> outputs_;
};

class Accelerator : public Device {
 public:
  std::string name() const override { return "accelerator"; }

  bool takes(const NodeView& node) const override {
    const auto* conv = std::get_if<op::Convolution>(&node.op);
    return conv != nullptr && !conv->is_transposed && node.input().spec->type == ElementType::float32 &&
           node.has(op::Convolution::bias) && !node.has(op::Convolution::addend) && !node.has(op::Convolution::slopes);
  }

  HostResult<std::unique_ptr<Region>> compile(const RegionView& region) override {
    return std::unique_ptr<Region>{std::make_unique<AcceleratorRegion>(region)};
  }
};

Session run_once(const char* path, const SessionOptions& options) {
  Session session = *linked::load(path, *runtime_simd(), options);
  fill_random(session.input(), 1);
  session.run().value();
  return session;
}

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument{"usage: custom_device MODEL"};
  Session ours = run_once(arguments[1], {.devices = {std::make_shared<Accelerator>()}});
  Session theirs = run_once(arguments[1], {});
  double difference = 0;
  for (Index at = 0; at < ours.output().spec().shape.count(); ++at)
    difference = std::max(difference, std::abs(real_value(ours.output(), at) - real_value(theirs.output(), at)));
  std::cout << "regions: " << ours.device_use()[0].regions << "; largest difference: " << std::fixed << difference
            << "\n\n";
  std::cout << to_table(*measure(ours, {.profile = true}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

#pragma once
// A region on the GPU. Its weights are uploaded and its commands recorded when it is made, so a run only copies the
// inputs in, submits, and copies the outputs back.

#include <chrono>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/devices/vulkan/kernels.hpp"
#include "lapwing/devices/vulkan/recording.hpp"

namespace lapwing::detail::vulkan {

class GpuRegion final : public Region {
 public:
  GpuRegion(const Context& context, Pipelines& pipelines, const RegionView& region)
      : context_(context), layout_(pipelines.layout()) {
    const GpuInfo& gpu = context.adapter().info;
    const std::vector<Kernel> kernels = lower_region(
        region, {gpu.kind, gpu.has_integer_dot, static_cast<Index>(context.limits().maxComputeSharedMemorySize)});
    const MemoryLayout memory{region, kernels, context.alignment()};
    for (std::size_t index = 0; const Kernel& kernel : kernels) {
      kernel_names_.push_back(kernel.name);
      for (const Launch& launch : kernel.launches) add_dispatch(launch, region.nodes[index], memory, pipelines);
      ++index;
    }
    arena_ = context.allocate(memory.arena_bytes(), MemoryRole::device);
    upload_constants(memory);
    bind_buffers(pipelines.set_layout());
    inputs_ = crossing_of(region.inputs, memory, MemoryRole::upload);
    outputs_ = crossing_of(region.outputs, memory, MemoryRole::download);
    record(commands_.emplace(context));
  }

  HostResult<> run(const Border& border) override {
    return guarded([&] {
      copy_in(border);
      commands_->run();
      copy_out(border);
    });
  }

  bool is_timed() const override { return context_.adapter().timestamp_bits > 0; }

  HostResult<RegionTimes> run_timed(const Border& border) override {
    return guarded([&] {
      if (!timed_commands_) record_with_times();
      RegionTimes times;
      times.upload_ns = time_of([&] { copy_in(border); });
      timed_commands_->run();
      times.download_ns = time_of([&] { copy_out(border); });

      const std::vector<double> intervals = timed_commands_->intervals();
      times.upload_ns += intervals.front();
      times.download_ns += intervals.back();
      times.node_ns.resize(kernel_names_.size());
      for (std::size_t index = 0; index < dispatches_.size(); ++index)
        times.node_ns[to_size(dispatches_[index].kernel)] += intervals[index + 1];
      return times;
    });
  }

  std::string kernel(Index node) const override { return kernel_names_[to_size(node)]; }
  Index bytes() const override { return arena_.bytes + constants_.bytes; }

 private:
  /// Tensors that cross the border in one direction.
  struct Crossing {
    struct Tensor {
      Place place;
      Index staged_at = 0;
      Index bytes = 0;
    };

    std::vector<Tensor> tensors = {};
    Buffer staging = {};  ///< None where the host can address the GPU's own buffers.
  };

  template <std::invocable Work>
  static double time_of(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }

  const Buffer& buffer_of(const Place& place) const { return place.is_constant ? constants_ : arena_; }

  void add_dispatch(const Launch& launch, const NodeView& node, const MemoryLayout& memory, Pipelines& pipelines) {
    const Index kernel = std::ssize(kernel_names_) - 1;
    Dispatch dispatch{.kernel = kernel, .groups = launch.groups, .arguments = launch.arguments, .work = node.macs};
    for (std::size_t binding = 0; const Slot* slot : {&launch.source, &launch.second, &launch.third, &launch.result}) {
      const Place place = dispatch.places[binding++] = memory.place_of(*slot, kernel);
      const std::int64_t most_bytes = context_.limits().maxStorageBufferRange;
      if (place.bytes.size() > most_bytes) {
        fail(ErrorKind::limit, "'", node.name, "' needs a buffer of ", place.bytes.size(),
             " bytes, and this GPU gives a shader at most ", most_bytes);
      }
      dispatch.work += place.bytes.size();
    }
    dispatch.pipeline = pipelines.find(launch.shader);
    dispatches_.push_back(std::move(dispatch));
  }

  void upload_constants(const MemoryLayout& memory) {
    constants_ = context_.allocate(memory.constant_bytes(), MemoryRole::device);
    const bool is_staged = constants_.mapped == nullptr;
    const Buffer staging = is_staged ? context_.allocate(constants_.bytes, MemoryRole::upload) : Buffer{};
    for (const MemoryLayout::Constant& constant : memory.constants())
      std::ranges::copy(constant.contents, (is_staged ? staging : constants_).mapped + constant.offset);
    if (!is_staged) return;
    Recording upload{context_};
    upload.copy(staging, 0, constants_, 0, constants_.bytes);
    upload.barrier(VK_PIPELINE_STAGE_TRANSFER_BIT,
                   VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    upload.finish();
    upload.run();
  }

  void bind_buffers(VkDescriptorSetLayout set_layout) {
    const Api& api = context_.api();
    const char* action = "binding buffers";
    const auto sets = static_cast<std::uint32_t>(dispatches_.size() + 1);
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, binding_count * sets};
    auto pool = tagged<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
    pool.maxSets = sets;
    pool.poolSizeCount = 1;
    pool.pPoolSizes = &size;
    descriptors_ = context_.create(api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool, pool, action);

    for (Dispatch& dispatch : dispatches_) {
      auto request = tagged<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
      request.descriptorPool = *descriptors_;
      request.descriptorSetCount = 1;
      request.pSetLayouts = &set_layout;
      check(api.vkAllocateDescriptorSets(context_.device(), &request, &dispatch.buffers), action);
      for (std::uint32_t binding = 0; const Place& place : dispatch.places) {
        const VkDescriptorBufferInfo range{*buffer_of(place).handle, to_size(place.bytes.begin),
                                           to_size(place.bytes.size())};
        auto write = tagged<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
        write.dstSet = dispatch.buffers;
        write.dstBinding = binding++;
        write.descriptorCount = 1;
        write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        write.pBufferInfo = &range;
        api.vkUpdateDescriptorSets(context_.device(), 1, &write, 0, nullptr);
      }
    }
  }

  Crossing crossing_of(std::span<const Operand> tensors, const MemoryLayout& memory, MemoryRole role) const {
    Crossing crossing;
    Index bytes = 0;
    for (const Operand& tensor : tensors) {
      crossing.tensors.push_back({memory.place_of(tensor), bytes, tensor.spec->bytes()});
      bytes += round_up(tensor.spec->bytes(), buffer_alignment);
    }
    if (arena_.mapped == nullptr) crossing.staging = context_.allocate(bytes, role);
    return crossing;
  }

  std::byte* host_address(const Crossing& crossing, std::size_t index) const {
    const Crossing::Tensor& tensor = crossing.tensors[index];
    if (crossing.staging.mapped != nullptr) return crossing.staging.mapped + tensor.staged_at;
    return buffer_of(tensor.place).mapped + tensor.place.bytes.begin;
  }

  void copy_in(const Border& border) const {
    for (std::size_t index = 0; const std::span<const std::byte> input : border.inputs)
      std::memcpy(host_address(inputs_, index++), input.data(), input.size());
  }

  void copy_out(const Border& border) const {
    for (std::size_t index = 0; const std::span<std::byte> output : border.outputs)
      std::memcpy(output.data(), host_address(outputs_, index++), output.size());
  }

  void record(Recording& commands) const {
    constexpr VkPipelineStageFlags computing = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    constexpr VkPipelineStageFlags copying = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const bool is_staged = arena_.mapped == nullptr;
    commands.mark_time();
    if (is_staged) {
      for (const Crossing::Tensor& input : inputs_.tensors)
        commands.copy(inputs_.staging, input.staged_at, arena_, input.place.bytes.begin, input.bytes);
      commands.barrier(copying, computing | copying);
    }
    commands.mark_time();
    for (const Dispatch& dispatch : dispatches_) {
      commands.dispatch(dispatch, layout_);
      commands.mark_time();
    }
    if (is_staged) {
      commands.barrier(computing, copying);
      for (const Crossing::Tensor& output : outputs_.tensors)
        commands.copy(buffer_of(output.place), output.place.bytes.begin, outputs_.staging, output.staged_at,
                      output.bytes);
    }
    commands.barrier(is_staged ? copying : computing, VK_PIPELINE_STAGE_HOST_BIT);
    commands.mark_time();
    commands.finish();
  }

  /// Dispatches must not overlap where each is timed, so a profile has commands of its own.
  void record_with_times() {
    auto commands = std::make_unique<Recording>(context_, static_cast<std::uint32_t>(dispatches_.size() + 3));
    record(*commands);
    timed_commands_ = std::move(commands);
  }

  const Context& context_;
  VkPipelineLayout layout_;
  std::vector<std::string> kernel_names_;
  std::vector<Dispatch> dispatches_;
  Buffer arena_;
  Buffer constants_;
  Owned<VkDescriptorPool> descriptors_;
  Crossing inputs_;
  Crossing outputs_;
  std::optional<Recording> commands_;
  std::unique_ptr<Recording> timed_commands_;
};

}  // namespace lapwing::detail::vulkan

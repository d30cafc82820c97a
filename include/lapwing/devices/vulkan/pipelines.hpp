#pragma once
// Has the driver compile each specialised shader once, and keeps what it made for later processes.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/devices/vulkan/context.hpp"
#include "lapwing/devices/vulkan/launch.hpp"

namespace lapwing::detail::vulkan {

/// Every driver offers so many storage buffers to a shader, and so many bytes of push constants.
inline constexpr std::uint32_t binding_count = 4;
inline constexpr std::uint32_t push_constant_bytes = 128;

class Pipelines {
 public:
  Pipelines(const Context& context, std::span<const std::byte> stored) : context_(context) {
    const Api& api = context.api();
    const char* action = "preparing the shaders";
    VkDescriptorSetLayoutBinding bindings[binding_count];
    for (std::uint32_t place = 0; place < binding_count; ++place)
      bindings[place] = {place, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    auto set = tagged<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
    set.bindingCount = binding_count;
    set.pBindings = bindings;
    set_layout_ = context.create(api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout, set, action);

    const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
    auto layout = tagged<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    layout.setLayoutCount = 1;
    layout.pSetLayouts = &*set_layout_;
    layout.pushConstantRangeCount = 1;
    layout.pPushConstantRanges = &pushed;
    layout_ = context.create(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, layout, action);

    auto cache = tagged<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
    if (is_intact(stored)) {
      cache.initialDataSize = stored.size() - sizeof(Seal);
      cache.pInitialData = stored.data();
    }
    cache_ = context.create(api.vkCreatePipelineCache, api.vkDestroyPipelineCache, cache, action);
  }

  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout layout() const { return *layout_; }

  VkPipeline find(const Shader& shader) {
    std::vector<Index> all = {shader.lanes, shader.is_unsigned, shader.source_is_aligned, shader.result_is_aligned};
    all.insert(all.end(), shader.own_constants.begin(), shader.own_constants.end());
    const Words constants(all.begin(), all.end());
    const std::lock_guard lock{mutex_};
    Owned<VkPipeline>& pipeline = pipelines_[{shader.code.data(), constants}];
    if (*pipeline == VkPipeline{}) pipeline = compile(shader.code, constants);
    return *pipeline;
  }

  /// The driver's bytes, and then their seal.
  std::vector<std::byte> stored() const {
    const std::lock_guard lock{mutex_};
    const char* action = "reading the pipeline cache";
    std::size_t size = 0;
    check(context_.api().vkGetPipelineCacheData(context_.device(), *cache_, &size, nullptr), action);
    std::vector<std::byte> bytes(size + sizeof(Seal));
    check(context_.api().vkGetPipelineCacheData(context_.device(), *cache_, &size, bytes.data()), action);
    const Seal seal = seal_of({bytes.data(), size});
    std::memcpy(bytes.data() + size, &seal, sizeof seal);
    bytes.resize(size + sizeof seal);
    return bytes;
  }

 private:
  /// Drivers crash on a cache that is damaged, or that another version wrote.
  using Seal = std::array<std::uint64_t, 5>;

  Seal seal_of(std::span<const std::byte> bytes) const {
    const auto hash = [](std::span<const std::byte> some) {
      return std::hash<std::string_view>{}({reinterpret_cast<const char*>(some.data()), some.size()});
    };
    const VkPhysicalDeviceProperties& gpu = context_.adapter().properties;
    return {gpu.vendorID, gpu.deviceID, gpu.driverVersion, hash(std::as_bytes(std::span{gpu.pipelineCacheUUID})),
            hash(bytes)};
  }

  bool is_intact(std::span<const std::byte> stored) const {
    if (stored.size() <= sizeof(Seal)) return false;
    const Seal seal = seal_of(stored.first(stored.size() - sizeof seal));
    return std::memcmp(&seal, stored.last(sizeof seal).data(), sizeof seal) == 0;
  }

  Owned<VkPipeline> compile(Code code, const Words& constants) const {
    const Api& api = context_.api();
    const char* action = "compiling a shader";
    auto source = tagged<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    source.codeSize = code.size_bytes();
    source.pCode = code.data();
    const auto module = context_.create(api.vkCreateShaderModule, api.vkDestroyShaderModule, source, action);

    std::vector<VkSpecializationMapEntry> entries;
    for (std::uint32_t id = 0; id < constants.size(); ++id) entries.push_back({id, 4 * id, 4});
    const VkSpecializationInfo specialization{static_cast<std::uint32_t>(entries.size()), entries.data(),
                                              4 * constants.size(), constants.data()};
    auto request = tagged<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    request.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    request.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    request.stage.module = *module;
    request.stage.pName = "main";
    request.stage.pSpecializationInfo = &specialization;
    request.layout = *layout_;
    VkPipeline pipeline = {};
    check(api.vkCreateComputePipelines(context_.device(), *cache_, 1, &request, nullptr, &pipeline), action);
    return {context_.device(), pipeline, api.vkDestroyPipeline};
  }

  const Context& context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  mutable std::mutex mutex_;
  std::map<std::pair<const std::uint32_t*, Words>, Owned<VkPipeline>> pipelines_;
};

}  // namespace lapwing::detail::vulkan

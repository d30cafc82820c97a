#pragma once
// An open GPU: its logical device, its queue and its buffers.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "lapwing/devices/vulkan/instance.hpp"

namespace lapwing::detail::vulkan {

enum class MemoryRole : std::uint8_t {
  device,    ///< For shaders. It is mapped too, if the GPU shares the host's memory.
  upload,    ///< The host writes it.
  download,  ///< The host reads it.
};

struct Buffer {
  Owned<VkDeviceMemory> memory = {};
  Owned<VkBuffer> handle = {};
  Index bytes = 0;
  std::byte* mapped = nullptr;  ///< Null if the host cannot address it.
};

class Context {
 public:
  Context(PFN_vkGetInstanceProcAddr loader, const std::string& wanted)
      : instance_(loader), adapter_(choose_adapter(instance_.adapters(), wanted)) {
    const float priority = 1;
    auto queue = tagged<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queue.queueFamilyIndex = adapter_.queue_family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    auto dots = tagged<VkPhysicalDeviceShaderIntegerDotProductFeatures>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES);
    dots.shaderIntegerDotProduct = VK_TRUE;
    auto request = tagged<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    request.pNext = adapter_.info.has_integer_dot ? &dots : nullptr;
    request.queueCreateInfoCount = 1;
    request.pQueueCreateInfos = &queue;
    request.enabledExtensionCount = static_cast<std::uint32_t>(adapter_.extensions.size());
    request.ppEnabledExtensionNames = adapter_.extensions.data();
    check(api().vkCreateDevice(adapter_.handle, &request, nullptr, &device_), "opening the GPU");
    api().vkGetDeviceQueue(device_, adapter_.queue_family, 0, &queue_);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { api().vkDestroyDevice(device_, nullptr); }

  const Api& api() const { return instance_.api; }
  VkDevice device() const { return device_; }
  const Adapter& adapter() const { return adapter_; }
  const VkPhysicalDeviceLimits& limits() const { return adapter_.properties.limits; }

  /// Of each range that a shader is given. A tensor is read four words at a time.
  Index alignment() const { return larger<Index>(16, static_cast<Index>(limits().minStorageBufferOffsetAlignment)); }

  template <std::regular Handle, std::semiregular Request>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Request*, const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const Request& request, const char* action) const {
    Handle handle = {};
    check(make(device_, &request, nullptr, &handle), action);
    return {device_, handle, destroy};
  }

  Buffer allocate(Index bytes, MemoryRole role) const {
    const std::string action = join("allocating ", bytes, " bytes");
    auto request = tagged<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    request.size = to_size(larger(bytes, alignment()));
    request.usage =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    Buffer buffer{.handle = create(api().vkCreateBuffer, api().vkDestroyBuffer, request, action.c_str()),
                  .bytes = bytes};

    VkMemoryRequirements needs;
    api().vkGetBufferMemoryRequirements(device_, *buffer.handle, &needs);
    auto allocation = tagged<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    allocation.allocationSize = needs.size;
    allocation.memoryTypeIndex = memory_type(needs.memoryTypeBits, role);
    const VkMemoryType& type = adapter_.memory.memoryTypes[allocation.memoryTypeIndex];
    if (needs.size > adapter_.memory.memoryHeaps[type.heapIndex].size)
      check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action.c_str());
    buffer.memory = create(api().vkAllocateMemory, api().vkFreeMemory, allocation, action.c_str());
    check(api().vkBindBufferMemory(device_, *buffer.handle, *buffer.memory, 0), action.c_str());

    if (role == MemoryRole::device && !(shares_memory() && (type.propertyFlags & mappable) == mappable)) return buffer;
    void* mapped = nullptr;
    check(api().vkMapMemory(device_, *buffer.memory, 0, VK_WHOLE_SIZE, 0, &mapped), action.c_str());
    buffer.mapped = static_cast<std::byte*>(mapped);
    return buffer;
  }

  /// Each is a submission of its own, so that a driver's watchdog sees progress. Returns when all are done.
  void run(std::span<const VkCommandBuffer> batches, VkFence fence) const {
    const char* action = "computing";
    check(api().vkResetFences(device_, 1, &fence), action);
    for (const VkCommandBuffer& batch : batches) {
      auto submission = tagged<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
      submission.commandBufferCount = 1;
      submission.pCommandBuffers = &batch;
      const std::lock_guard lock{queue_mutex_};
      const VkResult submitted =
          api().vkQueueSubmit(queue_, 1, &submission, &batch == &batches.back() ? fence : VkFence{});
      // Earlier batches may still be using buffers that the caller is about to free.
      if (submitted != VK_SUCCESS) api().vkQueueWaitIdle(queue_);
      check(submitted, action);
    }
    check(api().vkWaitForFences(device_, 1, &fence, VK_TRUE, UINT64_MAX), action);
  }

 private:
  /// Every driver has such a type, and it needs no flushing.
  static constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

  bool shares_memory() const {
    return adapter_.info.kind == GpuKind::integrated || adapter_.info.kind == GpuKind::software;
  }

  std::uint32_t memory_type(std::uint32_t allowed, MemoryRole role) const {
    constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    std::vector<VkMemoryPropertyFlags> choices = {mappable};
    if (role == MemoryRole::download) choices = {mappable | cached, mappable};
    if (role == MemoryRole::device) choices = {local, 0};
    if (role == MemoryRole::device && shares_memory())
      choices = {local | mappable | cached, local | mappable, local, 0};
    for (const VkMemoryPropertyFlags wanted : choices) {
      for (std::uint32_t type = 0; type < adapter_.memory.memoryTypeCount; ++type) {
        const VkMemoryPropertyFlags flags = adapter_.memory.memoryTypes[type].propertyFlags;
        if ((allowed >> type & 1U) != 0 && (flags & wanted) == wanted) return type;
      }
    }
    fail(ErrorKind::invalid, "the GPU has no memory for buffers");
  }

  Instance instance_;
  Adapter adapter_;
  VkDevice device_ = {};
  VkQueue queue_ = {};
  mutable std::mutex queue_mutex_;
};

}  // namespace lapwing::detail::vulkan

#pragma once
// Vulkan's functions, from a loader that is opened at run time. They are kept in structs, so that they cannot collide
// with those of a program that uses Vulkan itself.

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>
#undef VK_NO_PROTOTYPES
#else
#include <vulkan/vulkan_core.h>
#endif

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail::vulkan {

/// The system's loader, or null. It is never closed, since some drivers crash when they are unloaded.
inline PFN_vkGetInstanceProcAddr system_loader() {
#ifdef _WIN32
  if (const HMODULE library = LoadLibraryA("vulkan-1.dll")) {
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(
        reinterpret_cast<void*>(GetProcAddress(library, "vkGetInstanceProcAddr")));
  }
#else
  for (const char* name : {"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib", "libMoltenVK.dylib"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL))
      return reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"));
  }
#endif
  return nullptr;
}

// clang-format off
#define LAPWING_VULKAN_FUNCTIONS(X)                                                                                    \
  X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties)                           \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)             \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue)                 \
  X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory)            \
  X(vkBindBufferMemory) X(vkMapMemory) X(vkCreateShaderModule) X(vkDestroyShaderModule)                                \
  X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout)  \
  X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData) X(vkCreateComputePipelines)             \
  X(vkDestroyPipeline) X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets)                \
  X(vkUpdateDescriptorSets) X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers)                 \
  X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) X(vkCmdPushConstants)  \
  X(vkCmdDispatch) X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) X(vkCreateQueryPool) X(vkDestroyQueryPool)               \
  X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkGetQueryPoolResults) X(vkCreateFence) X(vkDestroyFence)            \
  X(vkResetFences) X(vkWaitForFences) X(vkQueueSubmit) X(vkQueueWaitIdle)
// clang-format on

struct Api {
#define LAPWING_DECLARE(name) PFN_##name name = nullptr;
  LAPWING_VULKAN_FUNCTIONS(LAPWING_DECLARE)
#undef LAPWING_DECLARE

  static Api of(PFN_vkGetInstanceProcAddr loader, VkInstance instance) {
    Api api;
#define LAPWING_LOAD(name)                                          \
  api.name = reinterpret_cast<PFN_##name>(loader(instance, #name)); \
  require(api.name != nullptr, "the Vulkan loader has no " #name "; version 1.1 is needed");
    LAPWING_VULKAN_FUNCTIONS(LAPWING_LOAD)
#undef LAPWING_LOAD
    return api;
  }
};

#undef LAPWING_VULKAN_FUNCTIONS

/// `action` completes "while ...".
inline void check(VkResult result, const char* action) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) fail(ErrorKind::limit, "the GPU ran out of memory while ", action);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY) fail(ErrorKind::limit, "the driver ran out of memory while ", action);
  if (result == VK_ERROR_DEVICE_LOST)
    fail(ErrorKind::invalid, "the GPU was lost while ", action, "; it was reset or removed, and must be opened again");
  fail(ErrorKind::invalid, "Vulkan gave the error ", static_cast<int>(result), " while ", action);
}

/// One of Vulkan's structs, with its tag set and all else zero.
template <std::semiregular Struct>
Struct tagged(VkStructureType tag) {
  Struct value = {};
  value.sType = tag;
  return value;
}

/// Calls a function that first tells how many items there are, and then writes them.
template <std::semiregular Item, std::invocable<std::uint32_t*, Item*> List>
std::vector<Item> listed(const List& list) {
  std::uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count);
  if (count > 0) list(&count, items.data());
  items.resize(count);
  return items;
}

/// An object that belongs to a logical device, and is destroyed with this.
template <std::regular Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { swap(other); }
  Owned& operator=(Owned&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Owned() {
    if (handle_ != Handle{}) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  void swap(Owned& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
  }

  VkDevice device_ = {};
  Handle handle_ = {};
  Destroy destroy_ = nullptr;
};

}  // namespace lapwing::detail::vulkan

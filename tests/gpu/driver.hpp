#pragma once
// The system's Vulkan driver, behind a loader that can change what it claims to be, make it fail, and count its calls.

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string_view>

#include "lapwing/devices/vulkan.hpp"

namespace test {

struct Driver {
  /// A discrete GPU has its tensors staged and its small products split. Any driver can run it so.
  bool is_discrete = false;
  bool has_integer_dot = false;
  bool has_timestamps = true;
  bool has_least_limits = false;        ///< Those that Vulkan promises, but for a much shorter row of workgroups.
  std::uint32_t most_buffer_bytes = 0;  ///< Unless 0.
  bool rounds_to_even = true;
  VkResult allocation = VK_SUCCESS;
  VkResult submission = VK_SUCCESS;

  long allocations = 0;
  long recordings = 0;
  long submissions = 0;
  std::size_t cache_bytes_read = 0;
};

inline Driver driver;

namespace altered {

inline VkInstance instance;

template <std::regular Function>
Function real(const char* name) {
  return reinterpret_cast<Function>(lapwing::detail::vulkan::system_loader()(instance, name));
}

#define REAL(name) real<PFN_##name>(#name)

inline VKAPI_ATTR void VKAPI_CALL properties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2* all) {
  REAL(vkGetPhysicalDeviceProperties2)(gpu, all);
  all->properties.deviceType = driver.is_discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_CPU;
  VkPhysicalDeviceLimits& limits = all->properties.limits;
  if (driver.has_least_limits) {
    limits.maxComputeSharedMemorySize = 16 << 10;
    limits.minStorageBufferOffsetAlignment = 256;
    limits.maxStorageBufferRange = 128 << 20;
    limits.maxComputeWorkGroupCount[0] = 3;
  }
  if (driver.most_buffer_bytes > 0) limits.maxStorageBufferRange = driver.most_buffer_bytes;
  for (auto* more = static_cast<VkBaseOutStructure*>(all->pNext); more != nullptr; more = more->pNext) {
    if (more->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES) {
      reinterpret_cast<VkPhysicalDeviceShaderIntegerDotProductProperties*>(more)
          ->integerDotProduct4x8BitPackedSignedAccelerated = driver.has_integer_dot;
    }
    if (more->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES && !driver.rounds_to_even)
      reinterpret_cast<VkPhysicalDeviceFloatControlsProperties*>(more)->shaderRoundingModeRTEFloat32 = VK_FALSE;
  }
}

inline VKAPI_ATTR void VKAPI_CALL queues(VkPhysicalDevice gpu, std::uint32_t* count,
                                         VkQueueFamilyProperties* families) {
  REAL(vkGetPhysicalDeviceQueueFamilyProperties)(gpu, count, families);
  for (std::uint32_t index = 0; families != nullptr && !driver.has_timestamps && index < *count; ++index)
    families[index].timestampValidBits = 0;
}

inline VKAPI_ATTR VkResult VKAPI_CALL allocate(VkDevice device, const VkMemoryAllocateInfo* request,
                                               const VkAllocationCallbacks* host, VkDeviceMemory* memory) {
  ++driver.allocations;
  return driver.allocation != VK_SUCCESS ? driver.allocation : REAL(vkAllocateMemory)(device, request, host, memory);
}

inline VKAPI_ATTR VkResult VKAPI_CALL record(VkCommandBuffer commands, const VkCommandBufferBeginInfo* request) {
  ++driver.recordings;
  return REAL(vkBeginCommandBuffer)(commands, request);
}

inline VKAPI_ATTR VkResult VKAPI_CALL submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* batches,
                                             VkFence fence) {
  ++driver.submissions;
  return driver.submission != VK_SUCCESS ? driver.submission : REAL(vkQueueSubmit)(queue, count, batches, fence);
}

inline VKAPI_ATTR VkResult VKAPI_CALL cache(VkDevice device, const VkPipelineCacheCreateInfo* request,
                                            const VkAllocationCallbacks* host, VkPipelineCache* made) {
  driver.cache_bytes_read = request->initialDataSize;
  return REAL(vkCreatePipelineCache)(device, request, host, made);
}

#undef REAL

inline VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL loader(VkInstance asking, const char* function) {
  const std::string_view name = function;
  instance = asking;
  if (name == "vkGetPhysicalDeviceProperties2") return reinterpret_cast<PFN_vkVoidFunction>(properties);
  if (name == "vkGetPhysicalDeviceQueueFamilyProperties") return reinterpret_cast<PFN_vkVoidFunction>(queues);
  if (name == "vkAllocateMemory") return reinterpret_cast<PFN_vkVoidFunction>(allocate);
  if (name == "vkBeginCommandBuffer") return reinterpret_cast<PFN_vkVoidFunction>(record);
  if (name == "vkQueueSubmit") return reinterpret_cast<PFN_vkVoidFunction>(submit);
  if (name == "vkCreatePipelineCache") return reinterpret_cast<PFN_vkVoidFunction>(cache);
  return real<PFN_vkVoidFunction>(function);
}

}  // namespace altered

/// Only one may be open at a time. Without a driver, the program ends with the code for a skipped test.
inline lapwing::HostResult<std::shared_ptr<lapwing::Gpu>> open_as(const Driver& claims,
                                                                  const lapwing::GpuOptions& options = {}) {
  static const auto gpus = lapwing::list_gpus();
  if (!gpus || gpus->empty()) {
    std::cout << "no Vulkan driver is installed" << std::endl;
    std::_Exit(77);
  }
  driver = claims;
  return lapwing::open_gpu(options, altered::loader);
}

/// Between them they take each optional path.
inline constexpr Driver plain_driver{.has_timestamps = false, .has_least_limits = true};
inline constexpr Driver capable_driver{.is_discrete = true, .has_integer_dot = true};

}  // namespace test

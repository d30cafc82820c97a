#pragma once
// Finds the GPUs that the system's drivers offer, and what each can do.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/devices/gpu.hpp"
#include "lapwing/devices/vulkan/api.hpp"

namespace lapwing::detail::vulkan {

inline constexpr const char* float_controls_extension = "VK_KHR_shader_float_controls";
inline constexpr const char* integer_dot_extension = "VK_KHR_shader_integer_dot_product";
inline constexpr const char* portability_extension = "VK_KHR_portability_subset";

inline bool lists(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

struct Adapter {
  VkPhysicalDevice handle = {};
  GpuInfo info = {};
  VkPhysicalDeviceProperties properties = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  std::vector<const char*> extensions = {};  ///< To enable.
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;
};

class Instance {
 public:
  explicit Instance(PFN_vkGetInstanceProcAddr loader) {
    require(loader != nullptr, "no GPU was found: the Vulkan loader is not installed");
    const auto list_extensions = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
        loader(nullptr, "vkEnumerateInstanceExtensionProperties"));
    const auto extensions = listed<VkExtensionProperties>(
        [&](std::uint32_t* count, VkExtensionProperties* items) { list_extensions(nullptr, count, items); });

    auto application = tagged<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.pEngineName = "Lapwing";
    application.apiVersion = VK_API_VERSION_1_1;
    auto request = tagged<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    request.pApplicationInfo = &application;
    // MoltenVK is listed only for those who ask.
    const char* portability = "VK_KHR_portability_enumeration";
    if (lists(extensions, portability)) {
      request.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
      request.enabledExtensionCount = 1;
      request.ppEnabledExtensionNames = &portability;
    }
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(loader(nullptr, "vkCreateInstance"));
    const VkResult created = create(&request, nullptr, &handle_);
    require(created != VK_ERROR_INCOMPATIBLE_DRIVER, "no GPU was found: no driver for Vulkan 1.1 is installed");
    check(created, "starting Vulkan");
    api = Api::of(loader, handle_);
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { api.vkDestroyInstance(handle_, nullptr); }

  std::vector<Adapter> adapters() const {
    std::vector<Adapter> found;
    for (VkPhysicalDevice handle : listed<VkPhysicalDevice>([&](std::uint32_t*count, VkPhysicalDevice*items) {
           api.vkEnumeratePhysicalDevices(handle_, count, items);
         })) {
      Adapter adapter{.handle = handle, .info = {.index = std::ssize(found)}};
      read_properties(adapter);
      read_memory(adapter);
      choose_queue(adapter);
      found.push_back(adapter);
    }
    return found;
  }

  Api api;

 private:
  static GpuKind kind_of(VkPhysicalDeviceType type) {
    if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return GpuKind::discrete;
    if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return GpuKind::integrated;
    return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? GpuKind::software : GpuKind::other;
  }

  void read_properties(Adapter& adapter) const {
    const auto offered = listed<VkExtensionProperties>([&](std::uint32_t* count, VkExtensionProperties* items) {
      api.vkEnumerateDeviceExtensionProperties(adapter.handle, nullptr, count, items);
    });
    auto all = tagged<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
    auto driver = tagged<VkPhysicalDeviceDriverProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    auto floats =
        tagged<VkPhysicalDeviceFloatControlsProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
    auto dots = tagged<VkPhysicalDeviceShaderIntegerDotProductProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES);
    const auto ask_for = [&](auto& properties, const char* extension) {
      if (lists(offered, extension)) properties.pNext = std::exchange(all.pNext, &properties);
    };
    ask_for(driver, "VK_KHR_driver_properties");
    ask_for(floats, float_controls_extension);
    ask_for(dots, integer_dot_extension);
    api.vkGetPhysicalDeviceProperties2(adapter.handle, &all);

    adapter.properties = all.properties;
    GpuInfo& info = adapter.info;
    info.name = all.properties.deviceName;
    info.driver = driver.driverName[0] != 0 ? join(driver.driverName, " ", driver.driverInfo)
                                            : join("version ", all.properties.driverVersion);
    info.kind = kind_of(all.properties.deviceType);
    // Where a driver only emulates the instruction, plain multiplications are no slower.
    info.has_integer_dot = dots.integerDotProduct4x8BitPackedSignedAccelerated == VK_TRUE;
    if (floats.shaderRoundingModeRTEFloat32 == VK_FALSE || floats.shaderSignedZeroInfNanPreserveFloat32 == VK_FALSE)
      info.lacks = "floats that round to even and keep their infinities";
    if (all.properties.apiVersion < VK_API_VERSION_1_1) info.lacks = "Vulkan 1.1";

    adapter.extensions = {float_controls_extension};
    if (info.has_integer_dot) adapter.extensions.push_back(integer_dot_extension);
    if (lists(offered, portability_extension)) adapter.extensions.push_back(portability_extension);
  }

  void read_memory(Adapter& adapter) const {
    api.vkGetPhysicalDeviceMemoryProperties(adapter.handle, &adapter.memory);
    for (const VkMemoryHeap& heap : std::span{adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount}) {
      if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
        adapter.info.memory_bytes = larger(adapter.info.memory_bytes, static_cast<std::int64_t>(heap.size));
    }
  }

  void choose_queue(Adapter& adapter) const {
    const auto families = listed<VkQueueFamilyProperties>([&](std::uint32_t* count, VkQueueFamilyProperties* items) {
      api.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
    });
    for (std::uint32_t index = 0; index < families.size(); ++index) {
      if ((families[index].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
      adapter.queue_family = index;
      adapter.timestamp_bits = families[index].timestampValidBits;
      return;
    }
    adapter.info.lacks = "a queue that computes";
  }

  VkInstance handle_ = {};
};

/// See `GpuOptions::device`.
inline Adapter choose_adapter(std::vector<Adapter> adapters, const std::string& wanted) {
  require(!adapters.empty(), "no GPU was found: Vulkan's drivers offer none");
  std::string offered;
  for (const Adapter& adapter : adapters)
    offered += join(offered.empty() ? "" : ", ", adapter.info.index, " (", adapter.info.name, ")");

  const bool is_index = !wanted.empty() && wanted.size() < 3 && wanted.find_first_not_of("0123456789") == wanted.npos;
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::erase_if(adapters, [&](const Adapter& adapter) {
    if (is_index) return join(adapter.info.index) != wanted;
    const std::string& name = adapter.info.name;
    return std::search(name.begin(), name.end(), wanted.begin(), wanted.end(), same_letter) == name.end();
  });
  require(!adapters.empty(), "there is no GPU '", wanted, "'; there are ", offered);

  const Adapter& best = *std::ranges::min_element(adapters, {}, [](const Adapter& adapter) {
    return std::pair{adapter.info.kind == GpuKind::software, std::pair{!adapter.info.lacks.empty(), adapter.info.kind}};
  });
  require(best.info.lacks.empty(), "the GPU '", best.info.name, "' lacks ", best.info.lacks);
  return best;
}

}  // namespace lapwing::detail::vulkan

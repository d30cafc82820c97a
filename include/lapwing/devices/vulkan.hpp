#pragma once
// A GPU, through Vulkan 1.1. It needs Khronos's headers to compile, and no library to link: the loader is opened at run
// time. Integer results are the processor's, byte for byte.

#include <memory>
#include <string>
#include <vector>

#include "lapwing/devices/gpu.hpp"
#include "lapwing/devices/vulkan/region.hpp"

namespace lapwing {
namespace detail::vulkan {

class VulkanGpu final : public Gpu {
 public:
  VulkanGpu(const GpuOptions& options, PFN_vkGetInstanceProcAddr loader)
      : context_(loader, options.device), pipelines_(context_, options.pipeline_cache) {}

  const GpuInfo& info() const override { return context_.adapter().info; }
  bool takes(const NodeView& node) const override { return vulkan::takes(node); }

  HostResult<std::unique_ptr<Region>> compile(const RegionView& region) override {
    return guarded(
        [&]() -> std::unique_ptr<Region> { return std::make_unique<GpuRegion>(context_, pipelines_, region); });
  }

  HostResult<std::vector<std::byte>> pipeline_cache() const override {
    return guarded([&] { return pipelines_.stored(); });
  }

 private:
  Context context_;
  Pipelines pipelines_;
};

}  // namespace detail::vulkan

/// All that the drivers offer, whether Lapwing can use them or not. A program that has loaded Vulkan itself can pass
/// its own `vkGetInstanceProcAddr`.
inline HostResult<std::vector<GpuInfo>> list_gpus(PFN_vkGetInstanceProcAddr loader = detail::vulkan::system_loader()) {
  return detail::guarded([&] {
    std::vector<GpuInfo> gpus;
    for (const auto& adapter : detail::vulkan::Instance{loader}.adapters()) gpus.push_back(adapter.info);
    return gpus;
  });
}

/// For `SessionOptions::devices`. Sessions keep it open.
inline HostResult<std::shared_ptr<Gpu>> open_gpu(const GpuOptions& options = {},
                                                 PFN_vkGetInstanceProcAddr loader = detail::vulkan::system_loader()) {
  return detail::guarded(
      [&]() -> std::shared_ptr<Gpu> { return std::make_shared<detail::vulkan::VulkanGpu>(options, loader); });
}

}  // namespace lapwing

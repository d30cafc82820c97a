#pragma once
// The GPUs of a program. One that was built without Vulkan's headers has none, and says why.

#include <memory>
#include <vector>

#include "lapwing/cli/declarations.hpp"

#if __has_include(<vulkan/vulkan_core.h>)
#include "lapwing/devices/vulkan.hpp"
#endif

namespace lapwing::detail::cli {

#if __has_include(<vulkan/vulkan_core.h>)

[[gnu::used]] inline HostResult<std::vector<GpuInfo>> list_gpus() { return lapwing::list_gpus(); }

[[gnu::used]] inline HostResult<std::shared_ptr<Gpu>> open_gpu(const GpuOptions& options) {
  return lapwing::open_gpu(options);
}

#else

[[gnu::used]] inline HostResult<std::vector<GpuInfo>> list_gpus() {
  return Diagnostics{ErrorKind::invalid, "no GPU was found: this program was built without Vulkan's headers"};
}

[[gnu::used]] inline HostResult<std::shared_ptr<Gpu>> open_gpu(const GpuOptions& /*options*/) {
  return list_gpus().error();
}

#endif

}  // namespace lapwing::detail::cli

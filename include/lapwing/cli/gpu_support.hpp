#pragma once
// The GPUs of a program. One that was built without Vulkan's headers has none, and says why.

#include <memory>
#include <vector>

#include "lapwing/devices/gpu.hpp"

#if __has_include(<vulkan/vulkan_core.h>)
#include "lapwing/devices/vulkan.hpp"
#endif

namespace lapwing::detail {

#if __has_include(<vulkan/vulkan_core.h>)

inline HostResult<std::vector<GpuInfo>> list_program_gpus() { return list_gpus(); }
inline HostResult<std::shared_ptr<Gpu>> open_program_gpu(const GpuOptions& options) { return open_gpu(options); }

#else

inline HostResult<std::vector<GpuInfo>> list_program_gpus() {
  return Diagnostics{ErrorKind::invalid, "no GPU was found: this program was built without Vulkan's headers"};
}

inline HostResult<std::shared_ptr<Gpu>> open_program_gpu(const GpuOptions& /*options*/) {
  return list_program_gpus().error();
}

#endif

}  // namespace lapwing::detail

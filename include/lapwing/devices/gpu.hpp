#pragma once
// A GPU as a session sees it. devices/vulkan.hpp opens one; this header alone needs none of Vulkan's.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/devices/device.hpp"

namespace lapwing {

/// In the order in which they are preferred.
enum class GpuKind : std::uint8_t { discrete, integrated, other, software };

constexpr const char* name_of(GpuKind kind) {
  constexpr const char* names[] = {"discrete", "integrated", "other", "software"};
  return names[static_cast<int>(kind)];
}

struct GpuInfo {
  Index index = 0;  ///< In the driver's list.
  std::string name = {};
  std::string driver = {};  ///< Its name and version.
  GpuKind kind = GpuKind::other;
  std::int64_t memory_bytes = 0;
  bool has_integer_dot = false;  ///< It multiplies four bytes by four in one instruction.
  std::string lacks = {};        ///< Why Lapwing cannot use it. Empty if it can.
};

class Gpu : public Device {
 public:
  virtual const GpuInfo& info() const = 0;

  std::string name() const override { return "gpu"; }

  std::string description() const override {
    return info().name + (info().kind == GpuKind::software ? ", a software driver on the CPU: " : ", driver ") +
           info().driver;
  }

  /// The shaders that have been compiled so far. Store these bytes, and pass them to the next `open_gpu`.
  virtual HostResult<std::vector<std::byte>> pipeline_cache() const = 0;
};

struct GpuOptions {
  /// An index of `list_gpus`, or part of a name. By default it is the best kind, so a software driver only if there is
  /// nothing else.
  std::string device = {};
  /// From `Gpu::pipeline_cache`. Bytes that are damaged, or come from another driver, are ignored.
  std::vector<std::byte> pipeline_cache = {};
};

}  // namespace lapwing

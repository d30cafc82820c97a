#pragma once
// The targets that a model can be exported for.

#include <string>
#include <string_view>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/backends/cortex_m.hpp"
#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail::codegen {

struct ExportTarget {
  std::string_view name;
  std::string_view backend;

  /// The host has memory to spare and its layouts depend on the compiler's flags. So its tensors never overlap, and its
  /// weights are packed at the first run.
  bool is_host() const { return backend == "Simd"; }

  const char* header() const {
    return is_host()                      ? "backends/simd.hpp"
           : backend == "Microcontroller" ? "backends/microcontroller.hpp"
                                          : "backends/cortex_m.hpp";
  }

  /// What the nodes are prepared for.
  AnyBackend kernels() const {
    if (backend == "CortexMDsp") return CortexMDsp{};
    if (backend == "CortexMHelium") return CortexMHelium{};
    return is_host() ? AnyBackend{} : AnyBackend{Microcontroller{}};
  }
};

inline constexpr ExportTarget export_targets[] = {{"generic", "Microcontroller"},
                                                  {"cortex-m0", "Microcontroller"},
                                                  {"cortex-m0plus", "Microcontroller"},
                                                  {"cortex-m3", "Microcontroller"},
                                                  {"cortex-m23", "Microcontroller"},
                                                  {"cortex-m4", "CortexMDsp"},
                                                  {"cortex-m7", "CortexMDsp"},
                                                  {"cortex-m33", "CortexMDsp"},
                                                  {"cortex-m55", "CortexMHelium"},
                                                  {"cortex-m85", "CortexMHelium"},
                                                  {"rv32", "Microcontroller"},
                                                  {"xtensa", "Microcontroller"},
                                                  {"host", "Simd"}};

/// "cortex-" may be left out.
inline ExportTarget find_target(const std::string& name) {
  std::string listed;
  for (const ExportTarget& target : export_targets) {
    if (target.name == name || target.name == "cortex-" + name) return target;
    listed += join(listed.empty() ? "" : ", ", target.name);
  }
  fail(ErrorKind::invalid, "there is no target '", name, "'; the targets are ", listed);
}

}  // namespace lapwing::detail::codegen

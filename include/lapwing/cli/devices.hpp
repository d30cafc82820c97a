#pragma once
// `lapwing devices`: the GPUs that the drivers offer.

#include <string>
#include <vector>

#include "lapwing/cli/answer.hpp"
#include "lapwing/cli/declarations.hpp"
#include "lapwing/reports/table.hpp"

namespace lapwing::detail {

/// Having none is an answer too, and no error.
inline void devices_command(const cli::Request& request) {
  const HostResult<std::vector<GpuInfo>> found = cli::list_gpus();
  const std::vector<GpuInfo> gpus = found ? *found : std::vector<GpuInfo>{};
  Answer answer;
  answer.document = {{"schema", "lapwing.devices/1"}, {"devices", Document::array()}};
  TextTable table{"rlllr"};
  table.add({"#", "name", "kind", "driver", "memory"});
  std::string notes;
  for (const GpuInfo& gpu : gpus) {
    table.add({join(gpu.index), gpu.name, name_of(gpu.kind), gpu.driver, bytes_text(gpu.memory_bytes)});
    if (!gpu.lacks.empty()) notes += join("#", gpu.index, " cannot be used: it lacks ", gpu.lacks, "\n");
    answer.document["devices"].push_back({{"index", gpu.index},
                                          {"name", gpu.name},
                                          {"kind", name_of(gpu.kind)},
                                          {"driver", gpu.driver},
                                          {"memory_bytes", gpu.memory_bytes},
                                          {"integer_dot", gpu.has_integer_dot},
                                          {"lacks", gpu.lacks}});
  }
  answer.table = gpus.empty() ? join(found ? "no GPU was found" : found.error().message(), "\n") : table.text() + notes;
  answer.add_document_as(request.json);
  answer.deliver();
}

}  // namespace lapwing::detail

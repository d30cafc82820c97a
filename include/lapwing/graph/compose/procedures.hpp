#pragma once
// Lets a composite supply the work of a node as a function.

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "lapwing/graph/builder.hpp"
#include "lapwing/graph/nodes/procedure.hpp"

namespace lapwing::detail::compose {

inline Values perform(Builder& b, nodes::Procedure procedure, Values inputs) {
  const Index outputs = std::ssize(procedure.outputs);
  return b.add_with_outputs(outputs, std::move(procedure), std::move(inputs));
}

/// `function` rewrites the stored integers along the last axis. Its results saturate.
inline ValueId map_rows(Builder& b, std::string name, ValueId x, const Format& format,
                        std::function<void(std::span<std::int64_t>)> function) {
  const TensorSpec from = b.spec(x);
  require(is_integer(from.type) && is_integer(format.type), "it cannot turn ", from.type, " into ", format.type);
  const Index length = from.shape.channels();
  const auto run = [=, function = std::move(function), to = format.type](const Call& call) {
    const std::span row{as<std::int64_t>(call.slice.scratch), to_size(length)};
    for (Index first = call.slice.units.begin * length; first < call.slice.units.end * length; first += length) {
      load_wide({from.type, call.input(), first}, length, row.data());
      function(row);
      for (std::int64_t& level : row) level = LevelRange{to}.saturate(level);
      store_wide(row.data(), length, to, call.output(), first);
    }
  };
  const Workload work{.units = from.shape.pixels(), .cost = 40 * from.shape.count(), .scratch_bytes = 8 * length};
  return perform(b, {std::move(name), {{format.type, from.shape, format.quantization}}, run, work}, {x})[0];
}

}  // namespace lapwing::detail::compose

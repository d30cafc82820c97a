#pragma once
// Tells a serialized Arm NN network from other files. Arm NN's serializer leaves out its schema's identifier.

#include <cstddef>
#include <cstdint>
#include <span>

#include "lapwing/formats/flatbuffer.hpp"

namespace lapwing::detail::armnn {

/// The fields of a SerializedGraph.
struct GraphField {
  static constexpr int layers = 0, input_ids = 1, output_ids = 2, feature_versions = 3, count = 4;
};

/// The root has the offsets of three lists: the layers, the ids of the inputs, and those of the outputs. They lie at
/// the start of a file, and so survive most damage. The root's own description is often shared, and lost with a file's
/// end.
inline bool is_model(std::span<const std::byte> bytes) {
  if (has_identifier(bytes, "ARMN")) return true;
  constexpr std::uint32_t farthest_root = 256;
  FlatFile file{bytes};
  if (bytes.size() < 8 || file.read<std::uint32_t>(0) > farthest_root) return false;
  const HostResult<bool> fits = guarded([&] {
    const std::int64_t root = file.read<std::uint32_t>(0);
    if (root - file.read<std::int32_t>(static_cast<std::uint64_t>(root)) >= std::ssize(bytes)) {
      bool are_offsets = root > 0;
      for (const std::int64_t field : {root + 4, root + 8, root + 12}) {
        const auto offset = file.read<std::uint32_t>(static_cast<std::uint64_t>(field));
        are_offsets &= offset > 0 && offset % 4 == 0 && offset < bytes.size();
      }
      return are_offsets;
    }
    const FlatTable graph = FlatTable::root(file);
    return !graph.has(GraphField::count) && graph.has(GraphField::input_ids) &&
           !graph.bytes(GraphField::output_ids, 4).empty() && graph.bytes(GraphField::layers, 4).size() >= 8;
  });
  return fits && *fits;
}

/// Each layer is a union around a table that has a base.
inline bool is_surely_model(std::span<const std::byte> bytes) {
  if (!is_model(bytes)) return false;
  const HostResult<bool> fits = guarded([&] {
    FlatFile file{bytes};
    bool are_layers = true;
    for (const FlatTable& layer : FlatTable::root(file).tables(GraphField::layers))
      are_layers &= layer.scalar<std::uint8_t>(0) != 0 && layer.table(1).has(0);
    return are_layers;
  });
  return has_identifier(bytes, "ARMN") || (fits && *fits);
}

}  // namespace lapwing::detail::armnn

#pragma once
// The contents of TFLite tensors that are not stored as plain arrays: packed, sparse, and strings.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/tflite/schema.hpp"
#include "lapwing/graph/operands.hpp"

namespace lapwing::detail::tflite {

/// From signed elements of 2 bits, the first in the lowest bits of a byte, to int4.
inline void widen_two_bits(std::span<const std::byte> data, Index count, std::byte* nibbles) {
  require(std::ssize(data) >= ceil_div(count, 4), "its data is too short: ", count,
          " elements of 2 bits do not fit in ", data.size(), " bytes");
  std::memset(nibbles, 0, to_size(bytes_for(ElementType::int4, count)));
  for (Index i = 0; i < count; ++i) {
    const std::int32_t bits = std::to_integer<std::int32_t>(data[to_size(i / 4)]) >> (2 * (i % 4)) & 3;
    set_nibble(nibbles, i, (bits ^ 2) - 2);
  }
}

/// The data is a count, then the offset of each string and of the end. The views point into it.
inline void read_strings(std::span<const std::byte> data, Index count, std::byte* views) {
  const FlatFile block{data};
  require(block.read<std::int32_t>(0) == count, "it has ", block.read<std::int32_t>(0), " strings, not ", count);
  for (std::uint64_t i = 0; i < to_size(count); ++i) {
    const auto start = block.read<std::uint32_t>(4 + 4 * i);
    const auto text = block.slice(start, block.read<std::uint32_t>(8 + 4 * i) - start);
    std::construct_at(as<std::string_view>(views) + i, as<char>(text.data()), text.size());
  }
}

/// A sparse tensor is a tree with a level for each axis, and then for each axis of its blocks. A level lists all its
/// indices, or is compressed as the rows of a CSR matrix are.
class SparseTensor {
 public:
  SparseTensor(const FlatTable& sparsity, const TensorSpec& spec) : element_(element_bytes(spec.type)) {
    const auto order = sparsity.vector<std::int32_t, Index>(SparsityField::traversal_order);
    const auto blocked = sparsity.vector<std::int32_t, Index>(SparsityField::block_map);
    const std::vector<FlatTable> tables = sparsity.tables(SparsityField::levels);
    const Index rank = spec.shape.rank();
    check(order.size() == tables.size() && std::ssize(order) == rank + std::ssize(blocked) &&
          std::ssize(blocked) <= rank);
    levels_.resize(order.size());
    Shape blocks = shape_from(std::vector<Index>(to_size(rank), 1));
    // Backwards, since the blocks' levels are last and tell the others their strides.
    for (std::size_t depth = order.size(); depth-- > 0;) {
      const bool in_block = order[depth] >= rank;
      check(order[depth] >= 0 && order[depth] < std::ssize(order));
      const Index axis = in_block ? blocked[to_size(order[depth] - rank)] : order[depth];
      check(axis >= 0 && axis < rank);
      const FlatTable& table = tables[depth];
      const Index extent =
          in_block ? table.scalar<std::int32_t>(LevelField::dense_size) : spec.shape[axis] / blocks[axis];
      check(extent > 0 && extent <= spec.shape[axis] / blocks[axis]);
      levels_[depth] = {extent, spec.shape.count({axis + 1, rank}) * blocks[axis], table.flag(LevelField::is_sparse),
                        integers(table, LevelField::segments_type), integers(table, LevelField::indices_type)};
      blocks[axis] *= extent;
    }
  }

  /// Writes the elements that are listed.
  void expand(std::span<const std::byte> values, std::byte* dense) const { visit(0, 0, values, dense); }

 private:
  struct Level {
    Index extent = 0;
    Index stride = 0;
    bool is_sparse = false;
    std::vector<Index> segments;
    std::vector<Index> indices;
  };

  static void check(bool holds) { require(holds, "its sparse layout is damaged"); }

  static std::vector<Index> integers(const FlatTable& level, int type_field) {
    const auto type = level.scalar<std::uint8_t>(type_field);
    const FlatTable list = level.table(type_field + 1);
    return type == 1   ? list.vector<std::int32_t, Index>(0)
           : type == 2 ? list.vector<std::uint16_t, Index>(0)
                       : list.vector<std::uint8_t, Index>(0);
  }

  // NOLINTNEXTLINE(misc-no-recursion): there are at most two levels for each axis.
  void visit(std::size_t depth, Index parent, std::span<const std::byte> values, std::byte* dense) const {
    if (depth == levels_.size()) {
      check(parent < std::ssize(values) / element_);
      std::memcpy(dense, values.data() + parent * element_, to_size(element_));
      return;
    }
    const Level& level = levels_[depth];
    Range children{parent * level.extent, (parent + 1) * level.extent};
    if (level.is_sparse) {
      check(parent + 1 < std::ssize(level.segments));
      children = {level.segments[to_size(parent)], level.segments[to_size(parent + 1)]};
      check(children.begin >= 0 && children.end <= std::ssize(level.indices) && children.size() <= level.extent);
    }
    for (Index child = children.begin; child < children.end; ++child) {
      const Index index = level.is_sparse ? level.indices[to_size(child)] : child - children.begin;
      check(index >= 0 && index < level.extent);
      visit(depth + 1, child, values, dense + index * level.stride * element_);
    }
  }

  Index element_;
  std::vector<Level> levels_;
};

}  // namespace lapwing::detail::tflite

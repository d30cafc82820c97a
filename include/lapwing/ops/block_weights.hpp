#pragma once
// The operands that hold small weights, which a product and a gather take alike, and so pack only once.

#include "lapwing/kernels/blocks/pack.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

/// Their places. All but the weights may be absent; `BlockMatrix` says what each holds.
namespace block_input {

inline constexpr Index weights = 1;
inline constexpr Index scales = 2;
inline constexpr Index zero_points = 3;
inline constexpr Index table = 4;
inline constexpr InputSet all = input_set(weights, scales, zero_points, table);

}  // namespace block_input

constexpr Result<Index> block_columns(const BlockEncoding& encoding, const Specs& node) {
  const Shape& shape = node.in(block_input::weights).shape;
  if (shape.rank() < 2 || (shape.rank() > 2 && encoding.bits == 0)) return wrong_shape("the weights must be a matrix");
  return shape[encoding.transposed ? 1 : 0];
}

/// Requires that `block_columns` succeeds.
constexpr BlockMatrix block_matrix(const BlockEncoding& encoding, const Specs& node, Index depth) {
  const auto tensor = [&](Index input) {
    return node.has(input) ? BlockTensor{node.in(input).type, node.in(input).shape.count()} : BlockTensor{};
  };
  return {.columns = *block_columns(encoding, node),
          .depth = depth,
          .encoding = encoding,
          .weights = tensor(block_input::weights),
          .scales = tensor(block_input::scales),
          .zero_points = tensor(block_input::zero_points),
          .table = tensor(block_input::table)};
}

constexpr bool is_single_or_short(ElementType type) { return type == ElementType::float32 || is_short_real(type); }

constexpr Result<> check_block_tensors(const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  const ElementType type = matrix.weights.type;
  if (!is_integer(type) || bits_of(type) > 8) return unsupported_operand("weights of this type are unsupported");
  if (encoding.bits != 0 && (type != ElementType::uint8 || encoding.transposed))
    return wrong_operand("levels that share a byte must be uint8, with a row for each column");
  const Index bits = matrix.level_bits();
  if ((bits != 2 && bits != 4 && bits != 8) || (encoding.high_first && bits != 4))
    return unsupported_operand("levels of this width are unsupported");
  const Index length = matrix.row_length(matrix.weights);
  if (encoding.bits == 0 ? length != matrix.depth : length < matrix.depth)
    return wrong_shape("the weights do not fit the depth");
  if (encoding.zero_point < -128 || encoding.zero_point > 255)
    return wrong_operand("the zero point is not among the levels");

  const BlockTensor& scales = matrix.scales;
  if (!is_single_or_short(scales.type) || (scales.count != 1 && scales.count != matrix.columns * matrix.blocks()))
    return wrong_operand("the weights need one real scale, or one for each block");
  const BlockTensor& zeros = matrix.zero_points;
  if (zeros.count > 0 && zeros.type != type && !is_single_or_short(zeros.type))
    return wrong_operand("the zero points must be reals, or have the type of the weights");
  if (zeros.count > 0 && !(zeros.count == 1 && matrix.row_length(zeros) <= 1) &&
      (zeros.count % matrix.columns != 0 || matrix.row_length(zeros) < matrix.blocks()))
    return wrong_operand("the weights need one zero point, or one for each block");

  const bool takes_table = bits == 4 && !matrix.is_signed() && zeros.count == 0 && encoding.zero_point == 0;
  if (matrix.table.count > 0 &&
      (!takes_table || matrix.table.type != ElementType::float32 || matrix.table.count != table_entries))
    return wrong_operand("a table must be 16 floats, for unsigned levels of 4 bits without a zero point");
  return {};
}

/// A record's layout is an importer's constant, and is trusted.
constexpr Result<> check_block_matrix(const BlockMatrix& matrix) {
  const BlockEncoding& encoding = matrix.encoding;
  if (matrix.columns == 0) return {};
  if (matrix.depth < 1) return wrong_shape("the depth must be at least 1");
  if (!BlockEncoding::takes_block(encoding.block))
    return unsupported_operand("blocks must have 16 weights, or a multiple of 32");
  if (!is_single_or_short(matrix.weights.type) && !matrix.has_records()) return check_block_tensors(matrix);

  if (matrix.scales.count + matrix.zero_points.count + matrix.table.count > 0)
    return wrong_operand("these weights take no scales, zero points or table");
  if (matrix.has_records() && (matrix.weights.type != ElementType::uint8 || encoding.transposed ||
                               encoding.block < block_length || matrix.depth % encoding.block != 0))
    return wrong_operand("records must be uint8, and cover the depth exactly");
  const Index length = matrix.has_records() ? matrix.blocks() * encoding.record.bytes : matrix.depth;
  if (matrix.weights.count / matrix.columns != length) return wrong_shape("the weights do not fit the depth");
  return {};
}

struct BlockWeights {
  const void* weights;
  const void* scales;
  const void* zero_points;
  const void* table;
  BlockMatrix matrix;

  static BlockWeights of(const Specs& node, const BlockMatrix& matrix) {
    const auto contents = [&](Index input) { return node.constant<std::uint8_t>(input); };
    return {contents(block_input::weights), contents(block_input::scales), contents(block_input::zero_points),
            contents(block_input::table), matrix};
  }

  void fields(FieldVisitor auto& visit) const {
    visit(Stored{weights, matrix.weights.bytes()}, Stored{scales, matrix.scales.bytes()},
          Stored{zero_points, matrix.zero_points.bytes()}, Stored{table, matrix.table.bytes()}, matrix);
  }
};

struct PreparedBlocks {
  constexpr PreparedBlocks(const Target& backend, const BlockMatrix& stored)
      : target(backend), matrix(stored), format(format_for(stored, backend.is_vector() ? backend.lanes : 1)) {}

  void fields(FieldVisitor auto& visit) const { visit(target, matrix); }
  constexpr Index packed_bytes() const { return packed_bytes_of(format); }
  /// It uses none of the list of product kernels.
  static constexpr void add_kernels(auto& /*places*/) {}

  void pack(const BlockWeights& from, std::byte* packed) const { pack_part(from, packed, 0, 1); }

  void pack_part(const BlockWeights& from, std::byte* packed, Index part, Index parts) const {
    // Any columns of transposed weights lie all over them, so there the first part is the whole.
    Range columns = share_of(matrix.columns, part, parts, format.panel);
    if (matrix.encoding.transposed) columns = {0, part == 0 ? matrix.columns : 0};
    BlockPacker{matrix, {from.weights, from.scales, from.zero_points, from.table}, format}.pack(columns, packed);
  }

  Target target;
  BlockMatrix matrix;
  BlockFormat format;
};

}  // namespace lapwing::detail

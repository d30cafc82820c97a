#pragma once
// How a model's file stores a matrix of small weights: as floats of 16 or 32 bits, or as levels of a few bits in
// blocks. A weight is then `scale * (level - zero_point) + minimum`, and each block has these numbers of its own.
//
// The numbers are either tensors beside the levels, or lie with each block's levels in one record.

#include <cstdint>

#include "lapwing/core/element.hpp"

namespace lapwing::detail {

/// Some bits of each level of a record. The first `run` levels take the lowest bits of `run` bytes, and the next `run`
/// levels the bits above those. Once the bytes are full, the pattern repeats in the next ones.
struct BitField {
  Index offset = 0;  ///< In bytes, from the start of the record.
  Index bits = 0;    ///< 1, 2, 4 or 8; or 0 if there is no such field.
  Index run = 1;     ///< 1, or a power of two from 16 on.

  void fields(auto& visit) const { visit(offset, bits, run); }
};

/// Small integers that multiply a record's scale and minimum, for each part of its block.
enum class BlockFactors : std::uint8_t {
  none,
  signed_bytes,  ///< An int8 for the scale of each 16 weights.
  /// For each 32 of 256 weights, 6 bits for the scale and 6 for the minimum, which is subtracted. Of their 12 bytes,
  /// the first 8 hold the first four of each kind. The others have their low halves in the last 4 bytes, and their top
  /// bits in those that the first four leave.
  six_bit_pairs,
};

/// All that belongs to one block. The places are in bytes.
struct BlockRecord {
  Index bytes = 0;  ///< 0 if the weights are not in records.
  BitField low = {};
  BitField high = {};  ///< Any bits above the low ones.
  bool is_signed = false;
  Index scale = 0;     ///< The place of a float16.
  Index minimum = -1;  ///< The same, or negative if there is none.
  BlockFactors factors = BlockFactors::none;
  Index factors_offset = 0;

  void fields(auto& visit) const { visit(bytes, low, high, is_signed, scale, minimum, factors, factors_offset); }
};

/// The weights are [columns][depth]: a row of them gives one column of the product.
struct BlockEncoding {
  Index block = 0;  ///< So many weights along the depth share a scale. 0 stands for all.
  /// If not 0, the weights are uint8 whose bytes each hold several levels of this width, and a row may be padded.
  Index bits = 0;
  std::int32_t zero_point = 0;  ///< Unless a tensor gives them.
  bool transposed = false;      ///< The weights are [depth][columns], and the other tensors [blocks][columns].
  bool high_first = false;      ///< The first level of a byte is in its highest bits.
  BlockRecord record = {};

  static constexpr bool takes_block(Index size) { return size == 16 || (size >= 0 && size % 32 == 0); }
  void fields(auto& visit) const { visit(block, bits, zero_point, transposed, high_first, record); }
};

/// One of the tensors of a matrix.
struct BlockTensor {
  ElementType type = ElementType::float32;
  Index count = 0;  ///< 0 if it is absent.

  constexpr Index bytes() const { return bytes_for(type, count); }
  void fields(auto& visit) const { visit(type, count); }
};

/// All about a stored matrix but its contents.
struct BlockMatrix {
  Index columns = 0;
  Index depth = 0;
  BlockEncoding encoding = {};
  BlockTensor weights = {};
  BlockTensor scales = {};       ///< One, or one for each block.
  BlockTensor zero_points = {};  ///< The same. Integers among them are stored as the levels are.
  BlockTensor table = {};        ///< 16 floats, which the levels stand for before they are scaled.

  constexpr bool has_records() const { return encoding.record.bytes > 0; }
  constexpr bool is_signed() const {
    return has_records() ? encoding.record.is_signed : is_signed_integer(weights.type);
  }

  constexpr Index level_bits() const {
    if (has_records()) return encoding.record.low.bits + encoding.record.high.bits;
    return encoding.bits > 0 ? encoding.bits : bits_of(weights.type);
  }

  /// Along the depth.
  constexpr Index blocks() const { return encoding.block == 0 ? 1 : ceil_div(depth, encoding.block); }

  /// How many levels or numbers a tensor holds for each column, with any padding.
  constexpr Index row_length(const BlockTensor& tensor) const {
    return tensor.count / columns * (is_real(tensor.type) ? 1 : bits_of(tensor.type) / level_bits());
  }

  void fields(auto& visit) const { visit(columns, depth, encoding, weights, scales, zero_points, table); }
};

/// The contents of a `BlockMatrix`, at any addresses. Those of absent tensors are null.
struct BlockContents {
  const void* weights = nullptr;
  const void* scales = nullptr;
  const void* zero_points = nullptr;
  const void* table = nullptr;
};

}  // namespace lapwing::detail

#pragma once
// Seeded matrices of small weights in each kind of encoding, with their values as the formats' own documents give them.

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "lapwing/core/short_float.hpp"
#include "lapwing/kernels/blocks/encoding.hpp"
#include "support/random.hpp"

namespace test {

using lapwing::ElementType;
using lapwing::detail::BlockEncoding;
using lapwing::detail::BlockFactors;

struct StoredTensor {
  ElementType type = ElementType::uint8;
  Index rows = 0;
  Index length = 0;
  std::vector<std::uint8_t> bytes = {};

  bool is_present() const { return !bytes.empty(); }
};

struct SmallMatrix {
  Index columns = 0;
  Index depth = 0;
  BlockEncoding encoding = {};
  std::array<StoredTensor, 4> tensors = {};  ///< The weights, scales, zero points and table.
  std::vector<float> values = {};            ///< [columns][depth]
  bool may_be_rounded = false;               ///< It has kernels for rounded inputs.
};

inline StoredTensor random_tensor(Random& random, ElementType type, Index rows, Index length) {
  StoredTensor tensor{type, rows, length, {}};
  tensor.bytes.resize(static_cast<std::size_t>(lapwing::bytes_for(type, rows * length)));
  for (std::uint8_t& byte : tensor.bytes) byte = static_cast<std::uint8_t>(random.between(0, 255));
  return tensor;
}

/// Stores a float of the type, and returns what it has become.
inline float put_real(ElementType type, std::uint8_t* to, float value) {
  const auto put = [&](auto stored) {
    std::memcpy(to, &stored, sizeof stored);
    return stored;
  };
  if (type == ElementType::float32) return put(value);
  if (type == ElementType::float16) return put(lapwing::detail::Half{static_cast<double>(value)}).value();
  return put(lapwing::detail::BFloat16{static_cast<double>(value)}).value();
}

inline std::vector<float> fill_reals(Random& random, StoredTensor& tensor, float low, float high) {
  std::vector<float> reals;
  for (Index i = 0; i < tensor.rows * tensor.length; ++i)
    reals.push_back(
        put_real(tensor.type, tensor.bytes.data() + lapwing::bytes_for(tensor.type, i), random.real(low, high)));
  return reals;
}

inline SmallMatrix real_matrix(Random& random, Index columns, Index depth, ElementType type) {
  SmallMatrix matrix{columns, depth, {.transposed = random.one_in(3)}};
  const bool transposed = matrix.encoding.transposed;
  matrix.tensors[0] = random_tensor(random, type, transposed ? depth : columns, transposed ? columns : depth);
  const std::vector<float> reals = fill_reals(random, matrix.tensors[0], -1, 1);
  for (Index at = 0; at < columns * depth; ++at)
    matrix.values.push_back(reals.data()[transposed ? at % depth * columns + at / depth : at]);
  return matrix;
}

enum class RecordKind : std::uint8_t { q4_0, q4_1, q5_0, q5_1, q8_0, q4_k, q5_k, q6_k };

inline BlockEncoding encoding_of(RecordKind kind) {
  constexpr BlockFactors pairs = BlockFactors::six_bit_pairs;
  constexpr BlockEncoding all[] = {
      {.block = 32, .zero_point = 8, .record = {.bytes = 18, .low = {2, 4, 16}}},
      {.block = 32, .record = {.bytes = 20, .low = {4, 4, 16}, .minimum = 2}},
      {.block = 32, .zero_point = 16, .record = {.bytes = 22, .low = {6, 4, 16}, .high = {2, 1, 1}}},
      {.block = 32, .record = {.bytes = 24, .low = {8, 4, 16}, .high = {4, 1, 1}, .minimum = 2}},
      {.block = 32, .record = {.bytes = 34, .low = {2, 8, 1}, .is_signed = true}},
      {.block = 256, .record = {144, {16, 4, 32}, {}, false, 0, 2, pairs, 4}},
      {.block = 256, .record = {176, {48, 4, 32}, {16, 1, 32}, false, 0, 2, pairs, 4}},
      {.block = 256,
       .zero_point = 32,
       .record = {210, {0, 4, 64}, {128, 2, 32}, false, 208, -1, BlockFactors::signed_bytes, 192}}};
  return all[static_cast<int>(kind)];
}

/// Weight `i` of a record whose scale is `d` and whose minimum is `m`.
inline float record_value(RecordKind kind, const std::uint8_t* record, int i, float d, float m) {
  const auto nibble = [&](int first) { return record[first + i % 16] >> (i < 16 ? 0 : 4) & 15; };
  const auto fifth = [&](int first) { return (record[first + i / 8] >> i % 8 & 1) << 4; };
  const auto real = [](int whole) { return static_cast<float>(whole); };
  const int j = i / 32;
  const int l = i % 32;
  switch (kind) {
    case RecordKind::q4_0: return d * real(nibble(2) - 8);
    case RecordKind::q4_1: return d * real(nibble(4)) + m;
    case RecordKind::q5_0: return d * real(nibble(6) + fifth(2) - 16);
    case RecordKind::q5_1: return d * real(nibble(8) + fifth(4)) + m;
    case RecordKind::q8_0: return d * real(static_cast<std::int8_t>(record[2 + i]));
    case RecordKind::q6_k: {
      const int n = i / 128;
      const int g = j % 4;
      const int q =
          (record[64 * n + 32 * (g % 2) + l] >> g / 2 * 4 & 15) + 16 * (record[128 + 32 * n + l] >> 2 * g & 3);
      return d * real(static_cast<std::int8_t>(record[192 + i / 16])) * real(q - 32);
    }
    default: break;
  }
  const std::uint8_t* s = record + 4;
  const int a = j < 4 ? s[j] & 63 : (s[j + 4] & 15) + 16 * (s[j - 4] >> 6);
  const int b = j < 4 ? s[j + 4] & 63 : (s[j + 4] >> 4) + 16 * (s[j] >> 6);
  const bool has_five = kind == RecordKind::q5_k;
  const int q = (record[(has_five ? 48 : 16) + 32 * (j / 2) + l] >> j % 2 * 4 & 15) +
                (has_five ? 16 * (record[16 + l] >> j & 1) : 0);
  return d * real(a) * real(q) - m * real(b);
}

/// With `is_extreme`, every level and factor has all its bits set.
inline SmallMatrix record_matrix(Random& random, Index columns, Index least_depth, RecordKind kind,
                                 bool is_extreme = false) {
  const BlockEncoding encoding = encoding_of(kind);
  const Index blocks = lapwing::detail::ceil_div(least_depth, encoding.block);
  SmallMatrix matrix{columns, blocks * encoding.block, encoding};
  matrix.may_be_rounded = true;
  matrix.tensors[0] = random_tensor(random, ElementType::uint8, columns, blocks * encoding.record.bytes);
  const float size = encoding.block == 32 ? 0.05F : 0.001F;
  for (Index block = 0; block < columns * blocks; ++block) {
    std::uint8_t* record = matrix.tensors[0].bytes.data() + block * encoding.record.bytes;
    if (is_extreme)
      std::memset(record, kind == RecordKind::q8_0 ? 127 : 255, static_cast<std::size_t>(encoding.record.bytes));
    const float d = put_real(ElementType::float16, record + encoding.record.scale, random.real(-size, size));
    const float m =
        encoding.record.minimum < 0 ? 0 : put_real(ElementType::float16, record + 2, random.real(-size, size));
    for (int i = 0; i < encoding.block; ++i) matrix.values.push_back(record_value(kind, record, i, d, m));
  }
  return matrix;
}

/// Levels, scales and zero points in tensors of their own.
inline SmallMatrix tensor_matrix(Random& random, Index columns, Index depth) {
  using enum ElementType;
  SmallMatrix matrix{columns, depth, {.block = random.pick<Index>({0, 16, 32, 32, 64, 128})}};
  BlockEncoding& encoding = matrix.encoding;
  const bool is_padded = random.one_in(2);
  const ElementType type = is_padded ? uint8 : random.pick({int4, uint4, int8, uint8});
  const Index bits = is_padded ? encoding.bits = random.pick<Index>({2, 4, 4, 8}) : lapwing::bits_of(type);
  const Index block = encoding.block == 0 ? depth : encoding.block;
  const Index blocks = lapwing::detail::ceil_div(depth, block);
  const bool has_table = is_padded && bits == 4 && random.one_in(3);
  encoding.high_first = has_table;
  encoding.transposed = !is_padded && random.one_in(2);
  matrix.may_be_rounded = !has_table && encoding.block != 16;

  const auto make = [&](ElementType own, Index length) {
    if (is_padded && own == uint8) length = lapwing::detail::ceil_div(length * bits, 8);
    return encoding.transposed ? random_tensor(random, own, length, columns)
                               : random_tensor(random, own, columns, length);
  };
  const auto place = [&](const StoredTensor& tensor, Index column, Index item) {
    if (encoding.transposed) return item * columns + column;
    return column * tensor.length * (is_padded && tensor.type == uint8 ? 8 / bits : 1) + item;
  };
  const auto level = [&](const StoredTensor& tensor, Index column, Index item) {
    const Index bit = (place(tensor, column, item) ^ (encoding.high_first ? 1 : 0)) * bits;
    const int stored = tensor.bytes.data()[bit / 8] >> bit % 8 & ((1 << bits) - 1);
    const bool is_negative = lapwing::detail::is_signed_integer(type) && stored >= 1 << (bits - 1);
    return static_cast<float>(is_negative ? stored - (1 << bits) : stored);
  };

  auto& [weights, scales, zero_points, table] = matrix.tensors;
  weights = make(type, is_padded ? blocks * block : depth);
  const bool has_one_scale = random.one_in(8);
  const ElementType scale_type = random.pick({float32, float16, bfloat16});
  scales = has_one_scale ? random_tensor(random, scale_type, 1, 1) : make(scale_type, blocks);
  const std::vector<float> factors = fill_reals(random, scales, -0.05F, 0.05F);
  std::vector<float> reals;
  if (has_table) {
    table = random_tensor(random, float32, 1, 16);
    reals = fill_reals(random, table, -1, 1);
  } else if (random.one_in(2)) {
    encoding.zero_point = static_cast<std::int32_t>(random.between(0, Index{1} << (bits - 1)));
  } else {
    zero_points = make(random.pick({type, type, float32, float16}), blocks);
    if (zero_points.type != type) reals = fill_reals(random, zero_points, 0, 9);
  }

  for (Index at = 0; at < columns * depth; ++at) {
    const Index column = at / depth;
    const Index own = at % depth / block;
    float value = level(weights, column, at % depth) - static_cast<float>(encoding.zero_point);
    if (has_table) value = reals.data()[static_cast<Index>(value)];
    if (zero_points.is_present())
      value -= reals.empty() ? level(zero_points, column, own) : reals.data()[place(zero_points, column, own)];
    matrix.values.push_back(value * factors.data()[has_one_scale ? 0 : place(scales, column, own)]);
  }
  return matrix;
}

/// Any 22 seeds in a row meet every kind.
inline SmallMatrix any_matrix(Random& random, Index seed, Index columns, Index depth) {
  constexpr ElementType reals[] = {ElementType::float16, ElementType::bfloat16, ElementType::float32};
  const Index kind = seed % 22;
  if (kind < 8) return record_matrix(random, columns, depth, static_cast<RecordKind>(kind));
  return kind < 11 ? real_matrix(random, columns, depth, reals[kind - 8]) : tensor_matrix(random, columns, depth);
}

}  // namespace test

#pragma once
// GGUF's types of tensor. The quantised ones store each block of a row as a record, with its scale beside its levels.

#include <cstdint>
#include <string>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/kernels/blocks/encoding.hpp"

namespace lapwing::detail::gguf {

struct TensorType {
  std::uint32_t number;
  ElementType stored = ElementType::uint8;
  BlockEncoding encoding = {};

  constexpr bool is_quantized() const { return stored == ElementType::uint8; }
};

// clang-format off
inline constexpr TensorType tensor_types[] = {
    {0, ElementType::float32},
    {1, ElementType::float16},
    {30, ElementType::bfloat16},
    {.number = 2,  // Q4_0
     .encoding = {.block = 32, .zero_point = 8, .record = {.bytes = 18, .low = {2, 4, 16}}}},
    {.number = 3,  // Q4_1
     .encoding = {.block = 32, .record = {.bytes = 20, .low = {4, 4, 16}, .minimum = 2}}},
    {.number = 6,  // Q5_0
     .encoding = {.block = 32, .zero_point = 16, .record = {.bytes = 22, .low = {6, 4, 16}, .high = {2, 1, 1}}}},
    {.number = 7,  // Q5_1
     .encoding = {.block = 32, .record = {.bytes = 24, .low = {8, 4, 16}, .high = {4, 1, 1}, .minimum = 2}}},
    {.number = 8,  // Q8_0
     .encoding = {.block = 32, .record = {.bytes = 34, .low = {2, 8, 1}, .is_signed = true}}},
    {.number = 12,  // Q4_K
     .encoding = {.block = 256,
                  .record = {.bytes = 144, .low = {16, 4, 32}, .minimum = 2,
                             .factors = BlockFactors::six_bit_pairs, .factors_offset = 4}}},
    {.number = 13,  // Q5_K
     .encoding = {.block = 256,
                  .record = {.bytes = 176, .low = {48, 4, 32}, .high = {16, 1, 32}, .minimum = 2,
                             .factors = BlockFactors::six_bit_pairs, .factors_offset = 4}}},
    {.number = 14,  // Q6_K
     .encoding = {.block = 256, .zero_point = 32,
                  .record = {.bytes = 210, .low = {0, 4, 64}, .high = {128, 2, 32}, .scale = 208,
                             .factors = BlockFactors::signed_bytes, .factors_offset = 192}}},
};

/// Of all types, by their numbers. The empty ones are no longer in use.
inline constexpr const char* type_names[] = {
    "F32", "F16", "Q4_0", "Q4_1", "", "", "Q5_0", "Q5_1", "Q8_0", "Q8_1",
    "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K", "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S",
    "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS", "I8", "I16", "I32", "I64", "F64", "IQ1_M",
    "BF16", "", "", "", "TQ1_0", "TQ2_0", "", "", "", "MXFP4",
    "NVFP4", "Q1_0", "Q2_0", "F8_E4M3"};
// clang-format on

inline std::string type_name(std::uint32_t number) {
  const bool is_named = number < std::size(type_names) && *type_names[number] != '\0';
  return is_named ? type_names[number] : join("number ", number);
}

/// Null if it is unsupported.
inline const TensorType* find_type(std::uint32_t number) {
  for (const TensorType& type : tensor_types) {
    if (type.number == number) return &type;
  }
  return nullptr;
}

}  // namespace lapwing::detail::gguf

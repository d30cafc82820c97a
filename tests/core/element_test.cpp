// The table of element types, and the types that are only stored.

#include <doctest/doctest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "lapwing/core/quantization.hpp"
#include "lapwing/core/short_float.hpp"
#include "lapwing/core/tensor.hpp"
#include "lapwing/ops/wide.hpp"

using namespace lapwing;
using namespace lapwing::detail;

/// The value of a positive pattern, by the formula of IEEE 754. That of infinity is the next power of two.
template <int ExponentBits>
double defined_value(int bits) {
  constexpr int fraction_bits = 15 - ExponentBits;
  constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  const int exponent = bits >> fraction_bits;
  const int fraction = bits % (1 << fraction_bits);
  if (exponent == 0) return std::ldexp(fraction, 1 - bias - fraction_bits);
  return std::ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
}

template <int ExponentBits>
void check_every_pattern(int infinity_bits) {
  using Number = ShortFloat<ExponentBits>;
  const auto number = [](int bits) { return std::bit_cast<Number>(static_cast<std::uint16_t>(bits)); };
  int wrong = 0;
  for (int bits = 0; bits < infinity_bits; ++bits) {
    const double value = defined_value<ExponentBits>(bits);
    const double tie = (value + defined_value<ExponentBits>(bits + 1)) / 2;
    wrong += static_cast<double>(number(bits).value()) != value;
    wrong += static_cast<double>(number(bits | 0x8000).value()) != -value;
    wrong += Number{value}.bits != bits;
    wrong += Number{-value}.bits != (bits | 0x8000);
    wrong += Number{tie}.bits != bits + bits % 2;
    wrong += Number{std::nextafter(tie, 0.0)}.bits != bits;
    wrong += Number{std::nextafter(tie, 1e300)}.bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(Number{1e300}.bits == infinity_bits);
  CHECK(Number{1e-300}.bits == 0);
  CHECK(Number{-std::numeric_limits<double>::infinity()}.value() == -std::numeric_limits<float>::infinity());
  CHECK(std::isnan(Number{std::nan("")}.value()));
  CHECK(std::isnan(number(infinity_bits + 1).value()));
}

TEST_CASE("every float16 and bfloat16 has its defined value, and ties round to even") {
  check_every_pattern<5>(0x7C00);
  check_every_pattern<8>(0x7F80);
}

TEST_CASE("each element type stands at its own place in the table, and keeps its released number") {
  constexpr std::array<std::string_view, 21> names = {
      "float32",  "float16", "float64", "int8",         "uint8",          "int16",      "uint16",
      "int32",    "uint32",  "int64",   "uint64",       "bool",           "complex64",  "string",
      "bfloat16", "int4",    "uint4",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"};
  REQUIRE(std::size(element_types) == names.size());
  for (std::size_t place = 0; place < names.size(); ++place) {
    CHECK(static_cast<std::size_t>(element_types[place].type) == place);
    CHECK((element_types[place].name == names[place]));
  }
  CHECK(bytes_for(ElementType::int4, 7) == 4);
  CHECK(bytes_for(ElementType::uint4, 0) == 0);
  CHECK(bytes_for(ElementType::bfloat16, 7) == 14);
}

TEST_CASE("elements of 4 bits lie two to a byte, the first in the low bits") {
  std::array<std::uint8_t, 3> bytes = {0xFF, 0xFF, 0xFF};
  const std::int64_t integers[] = {1, -2, 7, -8, 19};
  store_wide(integers, 5, ElementType::int4, bytes.data());
  CHECK((bytes == std::array<std::uint8_t, 3>{0xE1, 0x87, 0x03}));
  CHECK(wide_at<std::int64_t>(ElementType::int4, bytes.data(), 3) == -8);
  CHECK(wide_at<double>(ElementType::uint4, bytes.data(), 1) == 14);

  const double reals[] = {-3, 2.9, 99};
  store_wide(reals, 3, ElementType::uint4, bytes.data());
  CHECK((bytes == std::array<std::uint8_t, 3>{0x20, 0x0F, 0x03}));
}

TEST_CASE("a tensor can hold levels of 16 bits") {
  Tensor<qi16, 2> levels{Quantization{0.25F, 0}};
  levels[0] = quantize<qi16>(1000.3F, levels.quantization());
  levels[1] = quantize<qi16>(-1e6F, levels.quantization());
  CHECK(level_of(levels[0]) == 4001);
  CHECK(dequantize(levels[1], levels.quantization()) == -8192);
  CHECK(element_type_of<qi16> == ElementType::int16);
}

// Packed bytes open only in the layer that they are for, and those of release 0.1 after an upgrade.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "lapwing/formats/upgrade_packed.hpp"
#include "linked_simd.hpp"
#include "stored/packed_layers.hpp"
#include "support/files.hpp"

using namespace lapwing;
using test::stored::filled;

namespace {

using Bytes = std::vector<std::byte>;

template <Index Lanes, Index Registers, IntegerDot Dot = IntegerDot::pairs>
struct PacksFor : Scalar {
  static constexpr Target target() {
    return {.family = Target::vector_family, .registers = Registers, .dot = Dot, .lanes = Lanes};
  }
};

Bytes copy_of(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

/// Why `build` throws, or nothing.
template <std::invocable Build>
std::string refusal_of(const Build& build) {
  try {
    build();
  } catch (const BadResult<Error>& refusal) {
    return refusal.what();
  }
  return "";
}

TEST_CASE("packed bytes of the right size are refused by other kernels") {
  using Stored = Packed<float, 64, 1, 1, 32>;
  const Conv2d narrow{PacksFor<8, 16>{}, stride<1>, filled<float, 64, 1, 1, 32>(1), filled<float, 64>(2)};
  const Conv2d wide{PacksFor<16, 32>{}, stride<1>, filled<float, 64, 1, 1, 32>(1), filled<float, 64>(2)};
  REQUIRE(narrow.packed_bytes() == wide.packed_bytes());
  CHECK(std::ssize(wide.packed().bytes) == wide.packed_bytes());
  const auto open_on = [](const auto& backend, Stored stored) {
    return refusal_of([&] { return Conv2d{backend, stride<1>, stored}; });
  };
  CHECK(test::contains(open_on(PacksFor<16, 32>{}, narrow.packed()), "another backend or instruction set"));
  CHECK(open_on(PacksFor<16, 32>{}, wide.packed()).empty());
  CHECK(open_on(PacksFor<16, 32, IntegerDot::unsigned_quads>{}, wide.packed()).empty());
}

TEST_CASE("packed bytes are refused by another operator, type, shape, options or quantisation") {
  using Stored = Packed<qi8, 2, 3, 3, 4>;
  const Requantization scales{{0.5F, 1}, {0.25F, 2}};
  const Deconv2d up{Scalar{}, stride<2>, filled<qi8, 2, 3, 3, 4>(1), filled<std::int32_t, 2>(2), scales};
  const Bytes bytes = copy_of(up.packed().bytes);
  const auto open = [](auto options, auto stored, const Requantization& told) {
    return refusal_of([&] { return Deconv2d{Scalar{}, options, stored, told}; });
  };
  CHECK(open(stride<2>, Stored{bytes}, scales).empty());
  for (const std::string& refusal :
       {open(stride<2> | padding<1>, Stored{bytes}, scales), open(stride<2>, Packed<qu8, 2, 3, 3, 4>{bytes}, scales),
        open(stride<2>, Packed<qi8, 2, 3, 4, 3>{bytes}, scales), refusal_of([&] {
          return Conv2d{Scalar{}, stride<2>, Stored{bytes}, scales};
        })})
    CHECK(test::contains(refusal, "another operator, type, shape or options"));
  CHECK(
      test::contains(open(stride<2>, Stored{bytes}, {{0.5F, 1}, {0.125F, 2}}), "another input or output quantisation"));
  CHECK(test::contains(open(stride<2>, Stored{std::span{bytes}.first(bytes.size() - 4)}, scales), "name no layout"));
  CHECK(test::contains(open(stride<2>, Stored{}, scales), "name no layout"));
  CHECK(test::contains(open(stride<2>, Stored{std::span{bytes}.subspan(4)}, scales), "too many or too few"));
  Bytes shifted = bytes;
  shifted.insert(shifted.begin(), std::byte{});
  CHECK(test::contains(open(stride<2>, Stored{std::span{shifted}.subspan(1)}, scales), "aligned"));
}

Bytes stored_by_0_1(const std::string& name, const std::string& isa) {
  const std::string file = test::read_text(LAPWING_SOURCE_DIR "/tests/stored/0.1/packed/" + name + '.' + isa + ".bin");
  REQUIRE(!file.empty());
  return copy_of(test::bytes_of(file));
}

template <template <class, class, detail::FilterSpec> class Operator, Numeric T, auto Options, Index Outputs,
          Index... Weights>
void check_upgrade(const test::stored::Layer<Operator, T, Options, Outputs, Weights...>& layer) {
  using Stored = Packed<T, Weights...>;
  constexpr test::LinkedSimd simd;
  const Requantization scales = layer.requantization();
  const auto elements = filled<T, 1024>(3);
  REQUIRE(layer.input.count() <= elements.size());
  const TensorView<const T, any_shape> x{elements.data(), layer.input, scales.input};
  const auto expected = layer.from_weights(Scalar{})(x);
  // Winograd's transforms round floats.
  const double tolerance = Quantized<T> || !layer.name.starts_with("winograd") ? 0 : 1e-4;
  for (const std::string& isa : layer.isas) {
    INFO(layer.name, " from ", isa);
    const Bytes old = stored_by_0_1(layer.name, isa);
    CHECK(test::contains(refusal_of([&] { return layer.make(simd, Options, Stored{old}, scales); }), "upgrade_packed"));
    const Bytes upgraded = upgrade_packed<Operator>(simd, Options, Stored{old}, isa, scales).value();
    CHECK(std::ranges::equal(layer.make(simd, Options, Stored{upgraded}, scales)(x), expected, [&](T a, T b) {
      return std::fabs(static_cast<double>(a) - static_cast<double>(b)) <= tolerance;
    }));
  }
}

TEST_CASE("what release 0.1 packed on any instruction set is refused as it is, and opens after an upgrade") {
  test::stored::for_each_layer([](const auto& layer) { check_upgrade(layer); });
}

TEST_CASE("an upgrade refuses what release 0.1 cannot have packed") {
  const Requantization scales{{0.02F, -28}, {0.11F, -38}};
  const auto upgrade = [](std::span<const std::byte> bytes, const char* isa, const Requantization& told) {
    return upgrade_packed<Deconv2d>(Scalar{}, stride<3, 2>, Packed<qi8, 9, 2, 3, 4>{bytes}, isa, told);
  };
  const auto refusal = [&](const auto&... arguments) { return refusal_of([&] { upgrade(arguments...).value(); }); };
  const Bytes old = stored_by_0_1("up_i8", "avx2");
  CHECK(test::contains(refusal(old, "mmx", scales), "packed for generic"));
  CHECK(test::contains(refusal(old, "generic", scales), "did not pack these bytes"));
  CHECK(test::contains(refusal(Bytes{}, "avx2", scales), "did not pack these bytes"));
  CHECK(test::contains(refusal(old, "avx2", Requantization{}), "another input or output quantisation"));
  CHECK(test::contains(refusal(upgrade(old, "avx2", scales).value(), "generic", scales), "need no upgrade"));
  // Whichever byte is damaged, the result is an error or a layer's worth of bytes.
  const std::size_t size = upgrade(old, "avx2", scales)->size();
  for (std::size_t at = 0; at < old.size(); at += 7) {
    Bytes damaged = old;
    damaged[at] ^= std::byte{0xC1};
    const Result<Bytes> upgraded = upgrade(damaged, "avx2", scales);
    CHECK((!upgraded || upgraded->size() == size));
  }
}

}  // namespace

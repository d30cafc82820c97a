// What tensors and shapes own, and the arguments that they refuse.

#include <doctest/doctest.h>

#include <optional>
#include <string>
#include <vector>

#include "lapwing/core/tensor.hpp"

namespace {

using namespace lapwing;
using Refusal = BadResult<Error>;

TEST_CASE("a shape refuses a ninth extent, and an axis that it lacks") {
  CHECK_THROWS_WITH_AS((Shape{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}), "a shape has at most 8 extents", Refusal);
  Shape full{1, 2, 3, 4, 5, 6, 7, 8};
  CHECK_THROWS_AS(full.push_back(9), Refusal);
  CHECK(full.rank() == 8);
  Shape pair{2, 3};
  CHECK_THROWS_AS(pair.extended_to(9), Refusal);
  for (const Index axis : {-1, 2, 1000}) {
    CHECK_THROWS_WITH_AS(pair[axis], "the shape has no such axis", Refusal);
    CHECK_THROWS_AS(pair.with(axis, 1), Refusal);
  }
  CHECK_THROWS_AS(pair.count({0, 3}), Refusal);
  CHECK(pair.count({1, 2}) == 3);
}

TEST_CASE("tensors and views refuse an index outside them") {
  Tensor<float, 2, 3> fixed;
  Tensor<float, any_shape> chosen{Shape{2, 3}};
  CHECK(&fixed(1, 2) == &fixed[5]);
  CHECK_THROWS_WITH_AS(fixed(0, 3), "an index lies outside the tensor", Refusal);
  CHECK_THROWS_AS(fixed(2, 0), Refusal);
  CHECK_THROWS_AS(chosen.view()(-1, 0), Refusal);
  CHECK_THROWS_WITH_AS(chosen(1), "give one index per axis", Refusal);
  CHECK_THROWS_AS(chosen(1, 1, 0), Refusal);
  CHECK_THROWS_AS(fixed[6], Refusal);
  CHECK_THROWS_AS(chosen[-1], Refusal);
  for (const Range channels : {Range{-1, 2}, Range{2, 4}, Range{2, 1}})
    CHECK_THROWS_AS(fixed.view().channels(channels), Refusal);
  CHECK_THROWS_AS((Tensor<float, any_shape>{Shape{2, -3}}), Refusal);
  CHECK_THROWS_AS((Tensor<float, any_shape>{Shape{1 << 30, 1 << 30, 1 << 30}}), Refusal);
}

TEST_CASE("a tensor and its copies own their scales") {
  std::vector<float> scales{0.5F, 0.25F};
  std::optional<Tensor<qi8, 2, 8>> first{Quantization::per_channel(scales, 3)};
  scales.assign(100, 7.0F);
  const Tensor<qi8, 2, 8> copy = *first;
  Tensor<qi8, 2, 8> assigned;
  assigned = *first;
  first.reset();
  for (const Quantization& owned : {copy.quantization(), assigned.view().quantization()}) {
    CHECK(owned.scale_of(0) == 0.5F);
    CHECK(owned.scale_of(1) == 0.25F);
    CHECK(owned.zero_point == 3);
    CHECK_THROWS_AS(owned.scale_of(2), Refusal);
  }
}

TEST_CASE("an inline tensor owns the scales of its output channels") {
  std::vector<float> passing{0.5F, 0.25F};
  const InlineTensor<qi8, 2, 8> dense{Quantization::per_channel(passing)};
  const auto depthwise = InlineTensor<qi8, 1, 3, 3, 2>{Quantization::per_channel(passing)};
  passing = {1, 2, 3};
  CHECK(dense.quantization().scale_of(1) == 0.25F);
  CHECK(InlineTensor<qi8, 1, 3, 3, 2>{depthwise}.quantization().scale_of(1) == 0.25F);
  CHECK_THROWS_AS((InlineTensor<qi8, 2, 8>{Quantization::per_channel(passing)}), Refusal);
}

TEST_CASE("the version's text is its three numbers") {
  CHECK(LAPWING_VERSION == std::to_string(LAPWING_VERSION_MAJOR) + '.' + std::to_string(LAPWING_VERSION_MINOR) + '.' +
                               std::to_string(LAPWING_VERSION_PATCH));
}

}  // namespace

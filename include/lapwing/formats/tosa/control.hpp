#pragma once
// The rules of TOSA's operators that call blocks.

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/tosa/use.hpp"

namespace lapwing::detail::tosa {

/// A block, as its callers see it.
struct Ports {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

inline void expect_alike(std::span<const Tensor> own, std::span<const Tensor> other, std::string_view both) {
  expect(own.size() == other.size(), both, " must match, and number ", own.size(), " and ", other.size());
  for (std::size_t index = 0; index < own.size(); ++index) {
    const Tensor& a = own[index];
    const Tensor& b = other[index];
    const bool fit = std::ranges::equal(a.shape, b.shape, [](Index x, Index y) { return x == y || x < 0 || y < 0; });
    expect(a.type == b.type && fit, both, " must match, unlike ", a.described(), " and ", b.described());
  }
}

inline void expect_condition(std::span<const Tensor> tensors) {
  expect(tensors.size() == 1, "it needs one condition, not ", tensors.size());
  expect(tensors[0].type == "BOOL" && tensors[0].shape.count() == 1, "the condition ", tensors[0].described(),
         " must be one BOOL");
}

inline void check_branch(const Use& use, const Ports& if_true, const Ports& if_false) {
  const std::span<const Tensor> inputs = use.inputs;
  expect_condition(inputs.first(smaller<std::size_t>(1, inputs.size())));
  expect_alike(inputs.subspan(1), if_true.inputs, "its inputs and those of then_graph");
  expect_alike(inputs.subspan(1), if_false.inputs, "its inputs and those of else_graph");
  expect_alike(use.outputs, if_true.outputs, "its outputs and those of then_graph");
  expect_alike(use.outputs, if_false.outputs, "its outputs and those of else_graph");
}

inline void check_loop(const Use& use, const Ports& condition, const Ports& body) {
  expect_alike(use.inputs, use.outputs, "its inputs and its outputs");
  expect_alike(use.inputs, condition.inputs, "its inputs and those of cond_graph");
  expect_alike(use.inputs, body.inputs, "its inputs and those of body_graph");
  expect_alike(use.outputs, body.outputs, "its outputs and those of body_graph");
  expect_condition(condition.outputs);
}

}  // namespace lapwing::detail::tosa

// Supplies an operator that a model names and Lapwing lacks. atan.tflite computes Atan(x + 1) of five numbers.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;

const CustomOperator arc_tangent{
    .name = "Atan",
    .run =
        [](const CustomCall& call) {
          const auto x = *call.inputs[0].elements<const float>();  // Another type becomes the run's error.
          const auto y = *call.outputs[0].elements<float>();
          std::ranges::transform(x, y.begin(), [](float value) { return std::atan(value); });
        },
    .shapes =
        [](std::span<const TensorSpec> inputs, std::span<const std::byte> /*options*/) {
          if (inputs.size() != 1) throw std::invalid_argument{"Atan takes one input"};
          return std::vector{inputs[0].shape};
        }};

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument{"usage: custom_operator atan.tflite"};
  Session session = *linked::load(arguments[1], *runtime_simd(), {.operators = {arc_tangent}});

  const auto x = *session.input().elements<float>();
  std::iota(x.begin(), x.end(), -2.0F);
  session.run().value();
  const auto y = *session.output().elements<float>();
  for (const float value : y) std::cout << value << ' ';

  std::cout << "\n\n" << to_table(*measure(session));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

// A user's program: the whole command line, with one operator more.

#include "lapwing/cli/declarations.hpp"

int main(int count, char** arguments) {
  const auto triple = [](const lapwing::CustomCall& call) {
    const std::span<const float> x = call.inputs[0].elements<const float>().value();
    const std::span<float> y = call.outputs[0].elements<float>().value();
    for (std::size_t index = 0; index < y.size(); ++index) y[index] = 3 * x[index];
  };
  return lapwing::cli::main(count, arguments, {{"Triple", triple}});
}

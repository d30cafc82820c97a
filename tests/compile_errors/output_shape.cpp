// error: 1, 6, 6, 4.*the output's shape is not the one|the output's shape is not the one.*1, 6, 6, 4

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops.hpp"

using namespace lapwing;

int main() {
  const Conv2d conv{Scalar{}, stride<1>, Tensor<float, 4, 3, 3, 3>{}, Tensor<float, 4>{}};
  conv(Tensor<float, 1, 8, 8, 3>{}, Tensor<float, 1, 8, 8, 4>{}).value();
}

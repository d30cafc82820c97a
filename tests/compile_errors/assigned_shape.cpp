// error: 1, 16, 15, 4.*1L?, 16L?, 16L?, 4|1L?, 16L?, 16L?, 4.*1, 16, 15, 4

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops.hpp"

using namespace lapwing;

int main() {
  const Deconv2d up{Scalar{}, stride<2>, Tensor<float, 4, 2, 2, 3>{}, Tensor<float, 4>{}};
  using Wrong = Tensor<float, 1, 16, 15, 4>;
  const Wrong y = up(Tensor<float, 1, 8, 8, 3>{});
}

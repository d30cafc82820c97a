// error: nodiscard

#include "lapwing/backends/scalar.hpp"
#include "lapwing/ops.hpp"

using namespace lapwing;

#pragma GCC diagnostic error "-Wunused-result"

int main() {
  Tensor<float, 1, 4> y;
  Softmax{Scalar{}}(Tensor<float, 1, 4>{}, y);
}

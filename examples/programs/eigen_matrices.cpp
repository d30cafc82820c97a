// Runs a layer from one Eigen matrix into another, and reads a tensor as a matrix. No element is copied.

#include <iostream>

#include "lapwing/backends/simd.hpp"
#include "lapwing/io/eigen.hpp"
#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/reports/table.hpp"
#include "lapwing/runner/host.hpp"

using namespace lapwing;
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

int main() {
  Tensor<float, 32, 64> weights;
  as_matrix(weights.view()).setRandom();  // Eigen writes into the tensor.
  const FullyConnected dense{Simd{}, weights, Tensor<float, 32>{}, relu};

  const Matrix samples = Matrix::Random(100, 64);
  Matrix table = Matrix::Zero(100, 40);
  auto features = table.leftCols(32);  // A block works too.
  const auto run = [&] { return dense(as_tensor(samples), as_tensor(features)); };
  run().value();

  const Matrix expected = samples.lazyProduct(as_matrix(weights.view()).transpose()).cwiseMax(0);
  std::cout << (features.isApprox(expected) ? "equal to" : "different from") << " Eigen's own product\n\n";

  // For a session, use `as_matrix<float>(session.input())`, or give a matrix's memory to `bind_input`.
  Report report = Runner{}.run(run).value();
  report.model = {.name = "dense layer", .macs = samples.rows() * weights.size()};
  report.backend = describe(Simd{});
  std::cout << to_table(report);
}

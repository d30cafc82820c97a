// One block of a decoder, from typed operators: causal attention with normalised queries and keys, and then a gated
// feed-forward layer. Its result is checked against plain loops, and then it is timed.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

#include "seeded.hpp"

using namespace lapwing;
using seeded::backend;

constexpr Index tokens = 48;
constexpr Index heads = 4;
constexpr Index features = 32;
constexpr Index width = heads * features;
constexpr Index hidden = 3 * width;
constexpr float epsilon = 1e-5F;
const float score_factor = 1 / std::sqrt(float{features});

template <Index Inputs, Index Outputs>
using Matrix = Tensor<float, Inputs, Outputs>;

template <Index Inputs, Index Outputs>
Matrix<Inputs, Outputs> matrix() {
  return seeded::values<Inputs, Outputs>(std::sqrt(3.0F / Inputs));
}

struct Weights {
  Tensor<float, width> scale = seeded::values<width>(1);
  Tensor<float, width> shift = seeded::values<width>(0.1F);
  Matrix<width, width> queries = matrix<width, width>();
  Matrix<width, width> keys = matrix<width, width>();
  Matrix<width, width> values = matrix<width, width>();
  Matrix<width, width> mixing = matrix<width, width>();
  Matrix<width, hidden> gate = matrix<width, hidden>();
  Matrix<width, hidden> up = matrix<width, hidden>();
  Matrix<hidden, width> down = matrix<hidden, width>();
};

/// Each call makes its own result, which is the plainest way. `into` takes an output and scratch memory instead.
/// `MatMul` packs its right side in every call; for weights that never change, `FullyConnected` does so once.
auto block(const Weights& weights, const Matrix<tokens, width>& x) {
  const LayerNorm layer_norm{backend, epsilon, weights.scale.view(), weights.shift.view()};
  const RmsNorm rms_norm{backend, epsilon};
  const MatMul product{backend};
  const Attention attend{backend, score_factor, causal};
  const Activate sigmoid{backend, logistic};
  const Add add{backend};
  const Multiply multiply{backend};
  const Reshape split_heads{extents<1, tokens, heads, features>};
  const Reshape join_heads{extents<tokens, width>};

  const auto normal = layer_norm(x);
  const auto queries = rms_norm(split_heads(product(normal, weights.queries)));
  const auto keys = rms_norm(split_heads(product(normal, weights.keys)));
  const auto values = split_heads(product(normal, weights.values));
  const auto attended = add(x, product(join_heads(attend(queries, keys, values)), weights.mixing));

  const auto scaled = rms_norm(attended);
  const auto gate = product(scaled, weights.gate);
  const auto gated = multiply(multiply(gate, sigmoid(gate)), product(scaled, weights.up));
  return add(attended, product(gated, weights.down));
}

// The same in plain loops over doubles, a token at a time.
namespace naive {

using Row = std::vector<double>;

template <Index Inputs, Index Outputs>
Row times(const Row& row, const Matrix<Inputs, Outputs>& weights) {
  Row result(Outputs);
  for (Index input = 0; input < Inputs; ++input) {
    for (Index output = 0; output < Outputs; ++output) result[output] += row[input] * double{weights(input, output)};
  }
  return result;
}

/// Each run of `length` elements gets a mean square of 1.
Row rms_norm(Row row, Index length) {
  for (auto run = row.begin(); run != row.end(); run += length) {
    double squares = 0;
    for (Index i = 0; i < length; ++i) squares += run[i] * run[i];
    for (Index i = 0; i < length; ++i) run[i] /= std::sqrt(squares / static_cast<double>(length) + double{epsilon});
  }
  return row;
}

Row layer_norm(Row row, const Weights& weights) {
  double sum = 0;
  for (const double value : row) sum += value;
  for (double& value : row) value -= sum / width;
  row = rms_norm(row, width);
  for (Index i = 0; i < width; ++i) row[i] = row[i] * double{weights.scale(i)} + double{weights.shift(i)};
  return row;
}

Row attend(const Row& query, const std::vector<Row>& keys, const std::vector<Row>& values) {
  Row mixed(width);
  for (Index first = 0; first < width; first += features) {
    double total = 0;
    for (std::size_t place = 0; place < keys.size(); ++place) {
      double score = 0;
      for (Index i = first; i < first + features; ++i) score += query[i] * keys[place][i];
      const double share = std::exp(score * double{score_factor});
      for (Index i = first; i < first + features; ++i) mixed[i] += share * values[place][i];
      total += share;
    }
    for (Index i = first; i < first + features; ++i) mixed[i] /= total;
  }
  return mixed;
}

Row sum(Row row, const Row& other) {
  for (Index i = 0; i < width; ++i) row[i] += other[i];
  return row;
}

std::vector<Row> block(const Weights& weights, const Matrix<tokens, width>& x) {
  std::vector<Row> keys;
  std::vector<Row> values;
  std::vector<Row> results;
  for (Index token = 0; token < tokens; ++token) {
    const Row input(&x(token, 0), &x(token, 0) + width);
    const Row normal = layer_norm(input, weights);
    keys.push_back(rms_norm(times(normal, weights.keys), features));
    values.push_back(times(normal, weights.values));
    const Row query = rms_norm(times(normal, weights.queries), features);
    const Row attended = sum(input, times(attend(query, keys, values), weights.mixing));

    const Row scaled = rms_norm(attended, width);
    const Row gate = times(scaled, weights.gate);
    Row gated = times(scaled, weights.up);
    for (Index i = 0; i < hidden; ++i) gated[i] *= gate[i] / (1 + std::exp(-gate[i]));
    results.push_back(sum(attended, times(gated, weights.down)));
  }
  return results;
}

}  // namespace naive

int main() {
  const Weights weights;
  const auto x = seeded::values<tokens, width>(1);
  auto y = block(weights, x);

  const std::vector<naive::Row> expected = naive::block(weights, x);
  Index wrong = 0;
  for (Index token = 0; token < tokens; ++token) {
    for (Index i = 0; i < width; ++i) wrong += std::fabs(double{y(token, i)} - expected[token][i]) <= 1e-4 ? 0 : 1;
  }
  std::cout << wrong << " of " << tokens * width << " outputs differ from those of plain loops.\n";
  if (wrong > 0) return 1;
  return seeded::report(
      "transformer_block", [&] { y = block(weights, x); }, y);
}

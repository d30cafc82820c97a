// Products with small weights, and gathering from them, on every instruction set against a naive loop.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "block_matrices.hpp"
#include "harness.hpp"
#include "lapwing/ops/block_product.hpp"

using namespace test;
using namespace lapwing::detail;
using lapwing::HeapStorage;

namespace {

using Reals = std::vector<float>;

Reals random_reals(Random& random, Index count) {
  Reals reals;
  while (std::ssize(reals) < count) reals.push_back(random.real(-1, 1) * (random.one_in(50) ? 20.0F : 1.0F));
  return reals;
}

bool have_same_bits(const float* a, const float* b, Index count) { return std::memcmp(a, b, to_size(4 * count)) == 0; }

/// The operands of either operator, whose first input is `first`.
std::vector<Spec> specs_with(const Spec& first, const SmallMatrix& matrix) {
  std::vector<Spec> inputs{first};
  for (const StoredTensor& tensor : matrix.tensors) {
    inputs.push_back({.type = tensor.type,
                      .shape = {tensor.rows, tensor.length},
                      .constant = tensor.bytes.data(),
                      .is_present = tensor.is_present()});
  }
  return inputs;
}

/// Checks, packs and runs an operator, in `workers` shares. Those of the run are of columns, or else of units.
template <class Op>
Reals run(const Op& op, const Dispatch& kernels, const std::vector<Spec>& inputs, Index workers = 1,
          bool by_columns = true) {
  Spec output;
  Specs node{inputs, {&output, 1}, kernels.target()};
  output.shape = op.infer(node).value();
  op.check(node).value();
  const PreparedBlocks prepared = op.prepare(node);
  HeapStorage packed = HeapStorage::uninitialized(prepared.packed_bytes());
  std::memset(packed.data(), 0xFF, to_size(packed.size()));
  for (Index part = 0; part < workers; ++part)
    prepared.pack_part(op.weights(node, prepared), packed.data(), part, workers);
  node.packed = packed.data();
  const auto plan = op.bind(node, prepared);

  Reals results(to_size(output.shape.count()), std::numeric_limits<float>::quiet_NaN());
  std::vector<DirectOperand> operands;
  for (const Spec& input : inputs)
    operands.emplace_back(lapwing::Pixels<const std::uint8_t>{as<std::uint8_t>(input.constant), 1});
  operands.emplace_back(lapwing::Pixels<float>{results.data(), 1});
  std::vector<Binding> bindings;
  for (const DirectOperand& operand : operands) bindings.push_back(operand.binding());

  Workload work = plan.work().load;
  work.cost = INT32_MAX;
  if (!by_columns) work.column_parts = work.granule = 1;
  const Bytes scratch{work.scratch_bytes * workers};
  share_out(lapwing::ThreadPool<lapwing::Scalar, Backwards>{Backwards{workers}}, work, scratch.span(),
            [&](const Slice& slice) {
              plan.run(kernels, {bindings.data(), &bindings.back()}, slice);
            });
  return results;
}

struct Product {
  SmallMatrix matrix;
  ops::BlockProduct op;
  Reals input;
  Reals bias = {};
  Reals addend = {};
  Reals multiplier = {};

  Index rows() const { return std::ssize(input) / matrix.depth; }

  Reals on(const Dispatch& kernels, Range own, Index workers = 1, bool by_columns = true) const {
    std::vector<Spec> inputs =
        specs_with({.shape = {own.size(), matrix.depth}, .constant = input.data() + own.begin * matrix.depth}, matrix);
    for (const Reals* extra : {&bias, &addend, &multiplier}) {
      const Range part = extra == &bias ? Range{0, 1} : own;
      inputs.push_back({.shape = {part.size(), matrix.columns},
                        .constant = extra->empty() ? nullptr : extra->data() + part.begin * matrix.columns,
                        .is_present = !extra->empty()});
    }
    return run(op, kernels, inputs, workers, by_columns);
  }

  /// A row as the product should see it.
  std::vector<double> seen(Index row) const {
    const float* given = input.data() + row * matrix.depth;
    std::vector<double> values(given, given + matrix.depth);
    for (Index first = 0; op.rounds_input && matrix.may_be_rounded && first < matrix.depth; first += 32) {
      const Index end = std::min(first + 32, matrix.depth);
      float greatest = 0;
      for (Index k = first; k < end; ++k) greatest = std::max(greatest, std::fabs(given[k]));
      for (Index k = first; k < end && greatest > 0; ++k)
        values[to_size(k)] = static_cast<double>(std::nearbyint(given[k] * (127 / greatest)) * (greatest / 127));
    }
    return values;
  }

  /// The worst error, as a share of the sum of the terms' magnitudes.
  double error_of(const Reals& results) const {
    double worst = 0;
    for (Index row = 0; row < rows(); ++row) {
      const std::vector<double> x = seen(row);
      for (Index column = 0; column < matrix.columns; ++column) {
        const std::size_t place = to_size(row * matrix.columns + column);
        double sum =
            (bias.empty() ? 0.0 : double{bias[to_size(column)]}) + (addend.empty() ? 0.0 : double{addend[place]});
        double size = 1 + std::fabs(sum);
        const float* weights = matrix.values.data() + column * matrix.depth;
        for (const double *at = x.data(), *end = at + matrix.depth; at < end; ++at) {
          const double term = *at * double{*weights++};
          sum += term;
          size += term < 0 ? -term : term;
        }
        if (op.function == Function::swish) sum /= 1 + std::exp(-sum);
        if (!multiplier.empty()) sum *= double{multiplier[place]};
        if (!multiplier.empty()) size *= 1 + std::fabs(double{multiplier[place]});
        const double error =
            std::fabs(std::clamp<double>(sum, op.clamp.low, op.clamp.high) - double{results[place]}) / size;
        worst = std::isnan(error) ? 1 : std::max(worst, error);
      }
    }
    return worst;
  }
};

constexpr double tolerance = 2e-6;

}  // namespace

TEST_CASE("a gather gives the stored weights exactly") {
  for_each_case(88, [](Random& random, const Dispatch& kernels, Index seed) {
    const Index columns = random.between(1, 35);
    const SmallMatrix matrix = any_matrix(random, seed, columns, random.between(1, 300));
    std::vector<std::int64_t> indices;
    for (Index row = 0; row < columns; ++row) indices.push_back(row % 2 == 0 ? row : row - columns);
    const Spec listed{.type = ElementType::int64, .shape = {columns}, .constant = indices.data()};
    CHECK(run(ops::BlockGather{matrix.encoding, matrix.depth}, kernels, specs_with(listed, matrix)) == matrix.values);
  });
}

TEST_CASE("a product with small weights is the naive one, and a row's bits depend on neither batch nor threads") {
  for_each_case(66, [](Random& random, const Dispatch& kernels, Index seed) {
    const bool is_deep = random.one_in(4);
    const Index columns = random.between(1, is_deep ? 20 : 80);
    Product product{
        any_matrix(random, seed, columns, is_deep ? random.between(257, 600) : random.between(1, 130)), {}, {}};
    product.op = {product.matrix.encoding, seed / 22 != 1};
    const Index rows = random.between(1, 15);
    product.input = random_reals(random, rows * product.matrix.depth);
    if (random.one_in(4)) std::fill_n(product.input.begin(), std::min<Index>(32, product.matrix.depth), 0.0F);
    if (random.one_in(2)) product.bias = random_reals(random, columns);
    if (random.one_in(2)) product.addend = random_reals(random, rows * columns);
    if (random.one_in(3)) product.multiplier = random_reals(random, rows * columns);
    if (random.one_in(3)) product.op.function = Function::swish;
    if (random.one_in(4)) product.op.clamp = lapwing::relu6;

    const Reals whole = product.on(kernels, {0, rows});
    CHECK(product.error_of(whole) < tolerance);
    const Reals shared = product.on(kernels, {0, rows}, random.between(2, 5), seed % 3 != 0);
    CHECK(have_same_bits(shared.data(), whole.data(), rows * columns));
    const Index row = random.between(0, rows / 2);
    CHECK(have_same_bits(product.on(kernels, {row, row + 1}).data(), whole.data() + row * columns, columns));
  });
}

TEST_CASE("a few rows go through many columns in streams, and any more in tiles, with the same bits") {
  for_each_case(6, [](Random& random, const Dispatch& kernels, Index seed) {
    const Index columns = random.between(257, 330);
    Product product{seed % 3 == 0 ? real_matrix(random, columns, 5, ElementType::float16)
                                  : record_matrix(random, columns, 32, RecordKind::q4_0),
                    {},
                    {}};
    product.op = {product.matrix.encoding, seed % 3 == 1};
    product.input = random_reals(random, 13 * product.matrix.depth);
    product.bias = random_reals(random, columns);
    const Reals whole = product.on(kernels, {0, 13});
    CHECK(product.error_of(whole) < tolerance);
    CHECK(have_same_bits(product.on(kernels, {11, 13}).data(), whole.data() + 11 * columns, 2 * columns));
  });
}

TEST_CASE("every backend rounds rows to the same bytes") {
  for_each_case(6, [](Random& random, const Dispatch& kernels, Index seed) {
    const Index depth = random.between(1, 200);
    const Reals input = random_reals(random, depth);
    const auto rounded_on = [&](const Dispatch& backend) {
      std::vector<RoundedBlock> blocks(to_size(ceil_div(depth, block_length)));
      backend.run(RoundRows{{input.data(), as<std::uint8_t>(blocks.data()), 1, depth, 0, 0}, {8, 16 << seed % 2}});
      return blocks;
    };
    CHECK(std::memcmp(rounded_on(kernels).data(), rounded_on({}).data(), to_size(rounded_row_bytes(depth))) == 0);
  });
}

TEST_CASE("a product with small weights takes more rows than one band holds") {
  for_each_case(2, [](Random& random, const Dispatch& kernels, Index seed) {
    Product product{record_matrix(random, 5, 32, RecordKind::q4_1), {encoding_of(RecordKind::q4_1), seed == 0}, {}};
    product.input = random_reals(random, Index{601} * 32);
    product.addend = random_reals(random, Index{601} * 5);
    CHECK(product.error_of(product.on(kernels, {0, 601})) < tolerance);
  });
}

TEST_CASE("the greatest levels times the greatest inputs overflow no sum") {
  for_each_case(8, [](Random& random, const Dispatch& kernels, Index seed) {
    const auto kind = static_cast<RecordKind>(seed);
    Product product{record_matrix(random, 3, 64, kind, true), {encoding_of(kind), true}, {}};
    for (Index row = 0; row < 14; ++row)
      product.input.resize(to_size((row + 1) * product.matrix.depth), row % 2 == 0 ? 3 : -3);
    CHECK(product.error_of(product.on(kernels, {0, 14})) < tolerance);
  });
}

TEST_CASE("an infinity or a NaN among rounded inputs reaches just the outputs that the plain formula gives it to") {
  for_each_case(8, [](Random& random, const Dispatch& kernels, Index seed) {
    const auto kind = static_cast<RecordKind>(seed);
    Product product{record_matrix(random, 19, 64, kind), {encoding_of(kind), true}, {}};
    const Index depth = product.matrix.depth;
    product.input = random_reals(random, 7 * depth);
    const Reals clean = product.on(kernels, {0, 7});
    product.input[to_size(2 * depth + 40)] = std::numeric_limits<float>::infinity();
    product.input[to_size(6 * depth + 3)] = std::numeric_limits<float>::quiet_NaN();
    const Reals results = product.on(kernels, {0, 7});
    for (Index at = 0; at < std::ssize(results); ++at) {
      float expected = clean[to_size(at)];
      if (at / 19 == 2)
        expected = product.matrix.values[to_size(at % 19 * depth + 40)] * std::numeric_limits<float>::infinity();
      if (at / 19 == 6) expected = std::numeric_limits<float>::quiet_NaN();
      REQUIRE((std::isnan(expected) ? std::isnan(results[to_size(at)]) : results[to_size(at)] == expected));
    }
  });
}

TEST_CASE("small weights are packed in little more than their own bytes") {
  Random random{1};
  for (Index kind = 0; kind < 8; ++kind) {
    const SmallMatrix matrix = record_matrix(random, 16, 1024, static_cast<RecordKind>(kind));
    const std::vector<Spec> inputs = specs_with({.shape = {1, 1024}}, matrix);
    for (const Dispatch& kernels : all_kernels()) {
      const Index packed = ops::BlockProduct{matrix.encoding}.prepare({inputs, {}, kernels.target()}).packed_bytes();
      CHECK(100 * packed <= 103 * std::ssize(matrix.tensors[0].bytes));
    }
  }
}

TEST_CASE("operands that do not fit small weights are refused") {
  const auto is_taken = [](const BlockEncoding& encoding, const std::vector<Spec>& inputs) {
    const ops::BlockProduct op{encoding};
    Spec output;
    const Specs node{inputs, {&output, 1}};
    const lapwing::Result<Shape> shape = op.infer(node);
    if (shape) output.shape = *shape;
    return shape && op.check(node);
  };
  const Spec x{.shape = {2, 64}};
  const Spec levels{ElementType::uint8, {3, 2, 16}};
  const Spec scales{.shape = {6}};
  const BlockEncoding nibbles{.block = 32, .bits = 4};
  CHECK(is_taken(nibbles, {x, levels, scales, {ElementType::uint8, {3}}}));
  CHECK(!is_taken(nibbles, {x, levels}));
  CHECK(!is_taken(nibbles, {x, levels, {.shape = {5}}}));
  CHECK(!is_taken(nibbles, {x, {ElementType::uint8, {3, 31}}, scales}));
  CHECK(!is_taken(nibbles, {x, levels, scales, {ElementType::uint8, {2}}}));
  CHECK(!is_taken(nibbles, {x, levels, scales, {.shape = {3}}}));
  CHECK(!is_taken(nibbles, {x, levels, scales, {ElementType::int32, {6}}}));
  CHECK(!is_taken(nibbles, {x, levels, scales, {.is_present = false}, {.shape = {15}}}));
  CHECK(!is_taken({.block = 24, .bits = 4}, {x, levels, {.shape = {9}}}));
  CHECK(!is_taken({.block = 32, .bits = 3}, {x, levels, scales}));
  CHECK(is_taken(encoding_of(RecordKind::q4_0), {x, {ElementType::uint8, {3, 36}}}));
  CHECK(!is_taken(encoding_of(RecordKind::q4_0), {x, {ElementType::uint8, {3, 35}}}));
  CHECK(!is_taken(encoding_of(RecordKind::q4_k), {x, {ElementType::uint8, {3, 144}}}));
  CHECK(!is_taken({}, {x, {ElementType::float16, {3, 63}}}));
  CHECK(!is_taken({}, {x, {ElementType::float16, {64}}}));
}

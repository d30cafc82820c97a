// Products with small weights in a session: what they share, what they absorb, and how precisely they multiply.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "kernels/block_matrices.hpp"
#include "lapwing/backends/thread_pool.hpp"
#include "lapwing/graph/compose/bytes.hpp"
#include "lapwing/graph/constants.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/convolution.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/strided.hpp"
#include "lapwing/ops/unary.hpp"
#include "lapwing/ops/wide.hpp"
#include "support/allocations.hpp"
#include "support/backends.hpp"
#include "support/net.hpp"

using namespace test;
using namespace lapwing;
using namespace lapwing::detail;

namespace {

class Model {
 public:
  Model() { model_.subgraphs.emplace_back(); }

  /// Its first axis is free.
  ValueId input(const TensorSpec& spec) {
    return graph().inputs.emplace_back(graph().add({.name = "x", .spec = spec, .free_axes = 1}));
  }

  ValueId constant(const TensorSpec& spec, const void* elements) {
    return graph().add({name(), spec, copy_as_constant(elements, spec.bytes())});
  }

  ValueId weights(const SmallMatrix& matrix) {
    const StoredTensor& stored = matrix.tensors[0];
    return constant({stored.type, {stored.rows, stored.length}}, stored.bytes.data());
  }

  ValueId add(const Operation& operation, const std::vector<ValueId>& inputs, bool gives_floats = false) {
    const ValueId output = graph().add({.name = name(), .is_typed = gives_floats});
    graph().nodes.push_back({name(), operation, inputs, {output}});
    graph().outputs = {output};
    return output;
  }

  Session session(const SessionOptions& options = {}, const AnyBackend& backend = all_kernels().back()) const {
    return session_of(model_, backend, options).value();
  }

 private:
  Subgraph& graph() { return model_.subgraphs[0]; }
  std::string name() { return join("t", graph().values.size()); }

  Graph model_;
};

std::string operators_of(const Session& session) {
  std::string all;
  for (const StepInfo& step : session.steps()) all += (all.empty() ? "" : " ") + step.op;
  return all;
}

/// The greatest difference from the product of the session's input and these weights, which are [columns][depth].
double error_of(Session& session, const std::vector<float>& weights, Index columns) {
  fill_inputs(session);
  const std::vector<float> output = floats_of(run(session)[0]);
  const std::span<float> input = session.input().elements<float>().value();
  const Index depth = std::ssize(weights) / columns;
  REQUIRE(std::ssize(output) == std::ssize(input) / depth * columns);
  double worst = 0;
  for (Index at = 0; at < std::ssize(output); ++at) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k)
      sum += double{input[to_size(at / columns * depth + k)]} * double{weights[to_size(at % columns * depth + k)]};
    const double error = std::fabs(sum - double{output[to_size(at)]});
    worst = std::isnan(error) ? 1 : std::max(worst, error);
  }
  return worst;
}

}  // namespace

TEST_CASE("a tied embedding is packed once, and other lengths allocate nothing") {
  Random random{1};
  const SmallMatrix table = record_matrix(random, 128, 64, RecordKind::q8_0);
  Model model;
  const ValueId weights = model.weights(table);
  const ValueId rows =
      model.add(ops::BlockGather{table.encoding, 64}, {model.input({ElementType::int64, {9}}), weights});
  model.add(ops::BlockProduct{table.encoding, true}, {rows, weights});
  Session session = model.session();
  CHECK(session.memory().packed_bytes == std::ssize(table.tensors[0].bytes));

  const std::vector<InputShape> longer{{"x", {9}}};
  const std::vector<InputShape> shorter{{"x", {1}}};
  session.resize(shorter).value();
  session.resize(longer).value();
  std::ranges::fill(session.input().elements<std::int64_t>().value(), 77);
  const std::vector<float> batch = floats_of(run(session)[0]);
  const std::vector<InputShape> unseen{{"x", {2}}};
  const long before = allocations();
  const bool has_resized = static_cast<bool>(session.resize(unseen));
  CHECK(allocations() == before);
  REQUIRE(has_resized);

  std::ranges::fill(session.input().elements<std::int64_t>().value(), 77);
  CHECK(floats_of(run(session)[0]) == std::vector(batch.begin(), batch.begin() + 256));
  session.input().elements<std::int64_t>().value()[1] = 128;
  CHECK(std::string{session.run().error().message()}.find("the index 128 is outside") != std::string::npos);
}

TEST_CASE("a gated feed-forward block with a bias and a residual is three steps") {
  Random random{2};
  const SmallMatrix gate = record_matrix(random, 96, 64, RecordKind::q4_0);
  const SmallMatrix up = record_matrix(random, 96, 64, RecordKind::q5_1);
  const SmallMatrix down = real_matrix(random, 64, 96, ElementType::bfloat16);
  Model model;
  const auto times = [&](ValueId x, const SmallMatrix& matrix) {
    return model.add(ops::BlockProduct{matrix.encoding}, {x, model.weights(matrix)});
  };
  const ValueId x = model.input({ElementType::float32, {7, 64}});
  const ValueId opened = model.add(ops::Unary{{Function::swish}}, {times(x, gate)});
  const ValueId hidden = model.add(ops::Binary{Arithmetic::multiply}, {opened, times(x, up)});
  const ValueId bias = model.constant({ElementType::float32, {64}}, down.values.data());
  const ValueId result = model.add(ops::Binary{}, {x, model.add(ops::Binary{}, {times(hidden, down), bias})});

  const auto check = [&](const std::string& expected) {
    Session fused = model.session();
    Session apart = model.session({.fuse = false});
    CHECK(operators_of(fused) == expected);
    fill_inputs(fused);
    fill_inputs(apart);
    CHECK(distance(run(fused)[0], run(apart)[0]) < 1e-6F);
  };
  check("block_product block_product block_product");
  // The clamp comes last, so what follows it stays.
  model.add(ops::Binary{}, {model.add(ops::Unary::clamping(relu), {result}), bias});
  check("block_product block_product block_product add");
}

TEST_CASE("products of the same rows share their rounding and a stage, and give the same bits as apart") {
  Random random{4};
  Model model;
  const auto times = [&](ValueId x, Index columns, Index depth, RecordKind kind) {
    const SmallMatrix matrix = record_matrix(random, columns, depth, kind);
    return model.add(ops::BlockProduct{matrix.encoding, true}, {x, model.weights(matrix)});
  };
  const ValueId x = model.add(ops::LayerNorm{1e-5F, false}, {model.input({ElementType::float32, {2, 64}})});
  const ValueId gate = model.add(ops::Unary{{Function::swish}}, {times(x, 160, 64, RecordKind::q4_0)});
  const ValueId gated = model.add(ops::Binary{Arithmetic::multiply}, {gate, times(x, 160, 64, RecordKind::q4_0)});
  const ValueId down = times(gated, 70, 160, RecordKind::q5_0);
  // This one moves up, past `down`. The next has to wait for its residual.
  const ValueId other = model.add(ops::Unary{{Function::gelu}}, {times(x, 70, 64, RecordKind::q8_0)});
  model.add(ops::Binary{Arithmetic::maximum},
            {other, model.add(ops::Binary{}, {down, times(x, 70, 64, RecordKind::q4_0)})});

  Session apart = model.session({.fuse = false});
  Session joined = model.session({}, ThreadPool<Dispatch>{2, all_kernels().back()});
  CHECK(operators_of(joined) ==
        "rms_norm+round_blocks+round_blocks block_product+block_product+block_product round_blocks block_product "
        "round_blocks block_product maximum");
  fill_inputs(apart);
  fill_inputs(joined);
  CHECK(floats_of(run(joined)[0]) == floats_of(run(apart)[0]));
}

TEST_CASE("f32 arithmetic rounds no input") {
  Random random{3};
  Model model;
  std::vector<float> values;
  const auto add_levels = [&](ElementType type, bool transposed) {
    const StoredTensor levels = random_tensor(random, type, 5, 64);
    const std::vector<float> scales{0.01F, 0.02F, 0.005F, 0.003F, 0.015F};
    for (Index at = 0; at < Index{5} * 64; ++at) {
      const Index place = transposed ? at % 64 * 5 + at / 64 : at;
      const int level = type == ElementType::int4 ? nibble_at(levels.bytes.data(), place, true)
                                                  : static_cast<std::int8_t>(levels.bytes[to_size(place)]);
      values.push_back(scales[to_size(at / 64)] * static_cast<float>(level - 2));
    }
    const TensorQuantization quantization{scales, std::vector<std::int32_t>(5, 2), transposed ? 1 : 0};
    const TensorSpec spec{type, transposed ? Shape{64, 5} : Shape{5, 64}, quantization};
    model.add(ops::FullyConnected{.transposed = transposed},
              {model.input({ElementType::float32, {3, 4, 32}}), model.constant(spec, levels.bytes.data())});
  };
  SUBCASE("of weights in blocks") {
    const SmallMatrix matrix = record_matrix(random, 5, 64, RecordKind::q4_1);
    values = matrix.values;
    model.add(ops::BlockProduct{matrix.encoding, true},
              {model.input({ElementType::float32, {3, 64}}), model.weights(matrix)});
  }
  SUBCASE("of bytes with a scale for each output") { add_levels(ElementType::int8, false); }
  SUBCASE("of such bytes transposed") { add_levels(ElementType::int8, true); }
  SUBCASE("of such levels of 4 bits") { add_levels(ElementType::int4, false); }

  Session rounded = model.session();
  Session plain = model.session({.arithmetic = FloatArithmetic::f32});
  CHECK(plain.arithmetic() == FloatArithmetic::f32);
  CHECK(error_of(plain, values, 5) < 2e-5);
  const double error = error_of(rounded, values, 5);
  CHECK((error > 1e-4 && error < 0.2));
}

TEST_CASE("a fully connected layer keeps weights of 16 bits in their own width") {
  for (Index seed = 0; seed < 8; ++seed) {
    Random random{seed};
    const SmallMatrix matrix =
        real_matrix(random, 64, 24, seed % 2 == 0 ? ElementType::float16 : ElementType::bfloat16);
    Model model;
    model.add(ops::FullyConnected{.keep_axes = seed < 4, .transposed = matrix.encoding.transposed},
              {model.input({ElementType::float32, {3, 2, 24}}), model.weights(matrix)});
    Session session = model.session();
    CHECK(session.memory().packed_bytes == 2 * 64 * 24);
    CHECK(error_of(session, matrix.values, 64) < 1e-5);
  }
}

TEST_CASE("a bias that is added afterwards leaves weights of 16 bits in their own width") {
  Random random{9};
  const SmallMatrix matrix = real_matrix(random, 64, 24, ElementType::float16);
  Model model;
  const ValueId product = model.add(ops::FullyConnected{.transposed = matrix.encoding.transposed},
                                    {model.input({ElementType::float32, {3, 24}}), model.weights(matrix)});
  const std::vector<float> zeros(64);
  model.add(ops::Binary{}, {product, model.constant({ElementType::float32, {64}}, zeros.data())});
  Session session = model.session();
  CHECK(operators_of(session) == "block_product");
  CHECK(error_of(session, matrix.values, 64) < 1e-5);
}

TEST_CASE("a product reads a large matrix as it is stored, however the model transposes and dequantises it") {
  constexpr Index columns = 1024;
  constexpr Index depth = 64;
  Random random{4};
  const StoredTensor levels = random_tensor(random, ElementType::uint8, columns, depth);
  for (const Index scale_count : {Index{0}, Index{1}, columns, depth}) {
    INFO(scale_count, " scales");
    std::vector<float> scales;
    std::vector<std::int32_t> zero_points;
    for (Index at = 0; at < larger<Index>(1, scale_count); ++at) {
      scales.push_back(0.001F * static_cast<float>(random.between(1, 5)));
      zero_points.push_back(static_cast<std::int32_t>(random.between(100, 150)));
    }
    std::vector<float> values;
    for (Index at = 0; at < columns * depth; ++at) {
      const std::size_t own = to_size(scale_count == columns ? at / depth : at) % scales.size();
      values.push_back(scales[own] *
                       static_cast<float>(static_cast<int>(levels.bytes[to_size(at)]) - zero_points[own]));
    }

    Model model;
    const ValueId x = model.input({ElementType::float32, {3, depth}});
    const TensorSpec bytes{ElementType::uint8, {columns, depth}, {scales, zero_points, scale_count == depth ? 1 : 0}};
    ValueId weights = scale_count == 0 ? model.constant({ElementType::float32, {columns, depth}}, values.data())
                                       : model.constant(bytes, levels.bytes.data());
    if (scale_count > 1) weights = model.add(compose::fusible_conversion, {weights}, true);
    weights = model.add(ops::Transpose{{1, 0}}, {weights});
    if (scale_count == 1) weights = model.add(compose::fusible_conversion, {weights}, true);
    model.add(ops::FullyConnected{.transposed = true}, {x, weights});

    Session session = model.session();
    CHECK(error_of(session, values, columns) < 1e-4);
    // Scales along the depth fit no kernel.
    const Index weight_bytes = scale_count == 0 || scale_count == depth ? 4 : 1;
    CHECK(session.memory().packed_bytes / (columns * depth) == weight_bytes);
  }
}

TEST_CASE("the parts of slabs are aligned and apart, and outlive what gave them") {
  constexpr Index bytes = (3 << 20) + 5;
  std::vector<std::shared_ptr<std::byte>> parts;
  for (Slabs slabs; parts.size() < 60;) parts.push_back(slabs.allocate(bytes));
  std::ranges::sort(parts);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    CHECK(is_aligned(parts[index].get(), buffer_alignment));
    if (index > 0) CHECK(parts[index].get() - parts[index - 1].get() >= bytes);
    if (index % 20 == 19) parts[index].get()[bytes - 1] = std::byte{1};
  }
}

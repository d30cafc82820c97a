// Products with small weights, on the matrices of a small language model: for one token, and for a prompt.

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "lapwing/backends/simd.hpp"
#include "lapwing/host/large_storage.hpp"
#include "lapwing/ops/block_product.hpp"
#include "suite.hpp"

namespace {

using namespace lapwing;
using namespace lapwing::detail;

struct Kind {
  const char* name;
  BlockEncoding encoding;  ///< Without records, the weights are float16.
  bool rounds_input = true;
};

constexpr BlockEncoding four_bits{.block = 32, .zero_point = 8, .record = {.bytes = 18, .low = {2, 4, 16}}};
constexpr Kind kinds[] = {
    {"q4_0", four_bits},
    {"q4_0_f32", four_bits, false},
    {"q5_0", {.block = 32, .zero_point = 16, .record = {.bytes = 22, .low = {6, 4, 16}, .high = {2, 1, 1}}}},
    {"q8_0", {.block = 32, .record = {.bytes = 34, .low = {2, 8, 1}, .is_signed = true}}},
    {"q4_k", {.block = 256, .record = {144, {16, 4, 32}, {}, false, 0, 2, BlockFactors::six_bit_pairs, 4}}},
    {"q6_k",
     {.block = 256,
      .zero_point = 32,
      .record = {210, {0, 4, 64}, {128, 2, 32}, false, 208, -1, BlockFactors::signed_bytes, 192}}},
    {"f16", {}, false}};

BlockMatrix matrix_of(const BlockEncoding& encoding, Index depth, Index columns) {
  if (encoding.block == 0) return {columns, depth, encoding, {ElementType::float16, columns * depth}};
  return {columns, depth, encoding, {ElementType::uint8, columns * depth / encoding.block * encoding.record.bytes}};
}

/// Everything that a timed call touches.
class BlockBench {
 public:
  BlockBench(const PreparedBlocks& prepared, const ops::BlockProduct::Plan& plan, Index copies)
      : prepared_(prepared),
        plan_(plan),
        stride_(round_up(prepared.packed_bytes(), buffer_alignment)),
        packed_(large_storage(copies * stride_)),
        input_(to_size(plan.rows * prepared.matrix.depth)),
        output_(to_size(plan.rows * prepared.matrix.columns)) {
    plan_.prepared = &prepared_;
    scratch_ = HeapStorage{plan_.work().load.scratch_bytes};
    std::minstd_rand generator;
    for (float& input : input_) input = static_cast<float>(generator() % 255) / 127 - 1;
    // Any two of these bytes are an ordinary float16.
    std::vector<std::uint8_t> weights(to_size(prepared.matrix.weights.bytes()));
    for (std::uint8_t& byte : weights) byte = static_cast<std::uint8_t>(0x20 + generator() % 16);
    for (Index copy = 0; copy < copies; ++copy)
      prepared.pack({weights.data(), nullptr, nullptr, nullptr, prepared.matrix}, packed_.data() + copy * stride_);
  }

  std::span<const std::byte> input() const { return std::as_bytes(std::span{input_}); }

  void run(Index copy) {
    plan_.packed = packed_.data() + copy * stride_;
    const DirectOperand input{Pixels<float>{input_.data(), 1}};
    const DirectOperand output{Pixels<float>{output_.data(), 1}};
    const Binding bindings[] = {input.binding(), output.binding()};
    plan_.run(Simd{}, {bindings, bindings + 1}, {{0, plan_.rows}, scratch_.data()});
  }

 private:
  PreparedBlocks prepared_;
  ops::BlockProduct::Plan plan_;
  Index stride_;
  HeapStorage packed_;
  HeapStorage scratch_;
  std::vector<float> input_;
  std::vector<float> output_;
};

bench::Case case_of(const Kind& kind, Index rows, Index depth, Index columns) {
  const PreparedBlocks prepared{Simd::target(), matrix_of(kind.encoding, depth, columns)};
  const ops::BlockProduct::Plan plan{nullptr, nullptr, rows, kind.rounds_input, Function::identity, {}};
  return {.name = std::to_string(rows) + "x" + std::to_string(depth) + "x" + std::to_string(columns) + "/" + kind.name +
                  "/simd",
          .kernel = block_kernel_name(prepared.format, kind.rounds_input),
          .quantized = kind.rounds_input,
          .operations = 2 * rows * depth * columns,
          .activation_bytes = 4 * rows * (depth + columns),
          .weight_bytes = prepared.packed_bytes(),
          .build = [=](Index copies, Index /*threads*/) {
            const auto bench = std::make_shared<BlockBench>(prepared, plan, copies);
            return bench::Subject{[bench](Index copy) { bench->run(copy); }, bench->input()};
          }};
}

}  // namespace

std::vector<bench::Case> bench::cases() {
  constexpr Index matrices[][2] = {{576, 192}, {576, 576}, {576, 1536}, {1536, 576}, {576, 49152}};
  std::vector<Case> all;
  for (const Kind& kind : kinds) {
    for (const auto& matrix : matrices) {
      if (kind.encoding.block > 0 && matrix[0] % kind.encoding.block != 0) continue;
      all.push_back(case_of(kind, 1, matrix[0], matrix[1]));
      // A prompt needs only its last token's logits.
      if (matrix[1] < 49152) all.push_back(case_of(kind, 256, matrix[0], matrix[1]));
    }
  }
  return all;
}

// Matrix products as fully connected layers, beside Eigen's own product built with the same flags.

#include <Eigen/Core>

#include "lapwing/ops/fully_connected.hpp"
#include "layer_cases.hpp"

namespace {

using namespace lapwing;

struct Row {
  const char* name;
  Index vectors, inputs, outputs;

  constexpr Shape input() const { return {vectors, inputs}; }
  constexpr Shape weights() const { return {outputs, inputs}; }
};

constexpr Row rows[] = {
    {"1x1024x1000", 1, 1024, 1000}, {"8x512x512", 8, 512, 512},           {"64x64x64", 64, 64, 64},
    {"256x256x256", 256, 256, 256}, {"128x384x1536", 128, 384, 1536},     {"3136x64x21", 3136, 64, 21},
    {"1024x256x2", 1024, 256, 2},   {"1024x1024x1024", 1024, 1024, 1024},
};

struct Layers {
  template <std::size_t I>
  static auto make(const StaticBackend auto& backend, const auto&... values) {
    constexpr Row row = rows[I];
    return FullyConnected{backend, tuned_for<row.vectors>, values...};
  }
};

/// With no bias, and with Eigen packing its operands in every call, as it does for its users.
bench::Case eigen_alone(const Row& row) {
  struct Matrices {
    std::vector<Eigen::MatrixXf> weights;
    Eigen::MatrixXf input;
    Eigen::MatrixXf output;
  };
  return {
      .name = std::string{row.name} + "/f32/eigen_alone",
      .kernel = "product",
      .operations = 2 * row.vectors * row.inputs * row.outputs,
      .activation_bytes = 4 * row.vectors * (row.inputs + row.outputs),
      .weight_bytes = 4 * row.inputs * row.outputs,
      .build = [row](Index copies, Index /*threads*/) {
        const auto all = std::make_shared<Matrices>();
        all->weights.assign(static_cast<std::size_t>(copies), Eigen::MatrixXf::Random(row.outputs, row.inputs));
        all->input = Eigen::MatrixXf::Random(row.inputs, row.vectors);
        return bench::Subject{
            [all](Index copy) { all->output.noalias() = all->weights[static_cast<std::size_t>(copy)] * all->input; },
            std::as_bytes(std::span{all->input.data(), static_cast<std::size_t>(all->input.size())})};
      }};
}

}  // namespace

std::vector<bench::Case> bench::cases() {
  std::vector<Case> all = layer_cases<rows, Layers>();
  for (const Row& row : rows) {
    all.insert(std::ranges::find(all, std::string{row.name} + "/qu8/scalar", &Case::name), eigen_alone(row));
  }
  return all;
}

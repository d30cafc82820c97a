#pragma once
// The product of two batches of matrices, neither of which need be constant.

#include <cstdint>

#include "lapwing/ops/fully_connected.hpp"
#include "lapwing/ops/operator_layer.hpp"
#include "lapwing/ops/products.hpp"
#include "lapwing/ops/walk.hpp"

namespace lapwing {
namespace detail {
inline namespace LAPWING_ISA {

/// The axes before the last two.
constexpr Shape batch_of(const Shape& matrices) {
  Shape batch;
  for (Index axis = 0; axis + 2 < matrices.rank(); ++axis) batch.push_back(matrices[axis]);
  return batch;
}

constexpr Index matrix_rows(const Shape& matrices) { return matrices[larger<Index>(0, matrices.rank() - 2)]; }

/// Whether a float product has so few rows, or columns, that packing would take longer than multiplying.
constexpr bool is_thin_product(Index rows, Index columns) { return rows <= 4 || columns == 1; }

struct MatrixSizes {
  Index rows = 1;
  Index depth = 1;
  Index columns = 1;

  void fields(FieldVisitor auto& visit) const { visit(rows, depth, columns); }
};

/// Each right side is packed into scratch as it is met, and the units are the matrices of the output. A thin product
/// reads both sides as they lie, and its units are vectors.
template <Numeric T, ProductOutput<T> Out = T>
class MatMulPlan {
 public:
  /// `batch` follows the two sides' matrices through the output's.
  constexpr MatMulPlan(const Target& target, const Walk& batch, MatrixSizes sizes, bool is_transposed, float factor,
                       const Quantization& right_levels, const Requantization& scales)
      : batch_(batch),
        sizes_(sizes),
        is_transposed_(is_transposed),
        factor_(factor),
        values_{.weight_quantization = right_levels, .requantization = scales},
        product_(target, {.input_channels = sizes.depth, .output_channels = sizes.columns}, {sizes.rows, 1}) {}

  void fields(FieldVisitor auto& visit) const {
    visit(product_.target(), batch_, sizes_, is_transposed_, factor_, values_.weight_quantization,
          values_.requantization);
  }

  constexpr void add_kernels(KernelPlaces& used) const { product_.add_kernels(used); }

  constexpr Work work() const {
    const std::int64_t macs = std::int64_t{batch_.count()} * sizes_.rows * sizes_.depth * sizes_.columns;
    if (is_thin()) return {.load = {.units = batch_.count() * vectors(), .cost = cost_of(4 * macs)}, .macs = macs};
    const Workload each = product_.workload(place_vectors(sizes_.rows));
    return {.load = {.units = batch_.count(),
                     .cost = cost_of(std::int64_t{each.cost} * batch_.count()),
                     .scratch_bytes = packed_bytes() + each.scratch_bytes},
            .macs = macs};
  }

  KernelName kernel(const Backend auto& backend) const {
    if (is_thin()) return kernel_for<MultiplyVector>(backend, "vectors");
    return kernel_for<Convolve<T, Out>>(backend, product_.kernel(place_vectors(sizes_.rows)));
  }

  void run(const Backend auto& backend, const Tensors& tensors, const Slice& slice) const {
    if constexpr (!Quantized<T>) {
      if (is_thin()) return multiply_vectors(backend, tensors, slice.units);
    }
    const auto [rows, depth, columns] = sizes_;
    const MatrixStrides strides = is_transposed_ ? MatrixStrides{1, depth} : MatrixStrides{columns, 1};
    const Pixels<Out> y = tensors.out<Out>();
    FilterValues<T> right = values_;
    for (Index item = slice.units.begin; item < slice.units.end; ++item) {
      const Walk::Offsets at = batch_.offsets_of(item);
      const T* weights = tensors.input<T>(1) + at[1] * depth * columns;
      if (std::exchange(right.weights, weights) != weights)
        pack_matrix(product_.layout(), right, strides, factor_, slice.scratch);
      product_.run(backend, slice.scratch, place_vectors(rows),
                   {tensors.input<T>() + at[0] * rows * depth, depth, depth}, {y.at(item * rows), y.stride, y.stride},
                   {{0, rows}, slice.scratch + packed_bytes()});
    }
  }

 private:
  constexpr bool is_thin() const { return !Quantized<T> && is_thin_product(sizes_.rows, sizes_.columns); }
  constexpr Index packed_bytes() const { return round_up(product_.packed_bytes(), buffer_alignment); }

  /// A single column is the vector, and the left side the matrix. Otherwise each row is a vector.
  constexpr bool swaps_sides() const { return sizes_.columns == 1; }
  constexpr Index vectors() const { return swaps_sides() ? 1 : sizes_.rows; }

  void multiply_vectors(const Backend auto& backend, const Tensors& tensors, Range units) const {
    const Index vector_side = swaps_sides() ? 1 : 0;
    const Index matrix_side = 1 - vector_side;
    const Index outputs = swaps_sides() ? sizes_.rows : sizes_.columns;
    for (Index unit = units.begin; unit < units.end; ++unit) {
      const Walk::Offsets at = batch_.offsets_of(unit / vectors());
      const Index vector = at[to_size(vector_side)] * vectors() + unit % vectors();
      backend.run(MultiplyVector{
          .vector = tensors.input<float>(vector_side) + vector * sizes_.depth,
          .matrix = tensors.input<float>(matrix_side) + at[to_size(matrix_side)] * outputs * sizes_.depth,
          .depth = sizes_.depth,
          .outputs = outputs,
          .by_rows = swaps_sides() || is_transposed_,
          .factor = factor_,
          .output = tensors.output<float>() + unit * outputs});
    }
  }

  Walk batch_;
  MatrixSizes sizes_;
  bool is_transposed_;
  float factor_;
  FilterValues<T> values_;  ///< All but the weights.
  ConvolutionPlan<T, Out> product_;
};

}  // namespace LAPWING_ISA

namespace ops::inline LAPWING_ISA {

/// [..., rows, depth] times [..., depth, columns], with the axes before those broadcast. On bytes, an int32 output
/// holds the plain sums.
struct MatMul {
  using Types = TypeList<SumsOf<qi8>, SumsOf<qu8>, float, qi8, qu8>;
  static constexpr Traits traits{.name = "matmul", .arity = {2, 2}, .multiplies = true};

  bool is_transposed = false;  ///< The right side is [..., columns, depth].
  float factor = 1;            ///< Of a float product.

  static constexpr ElementType output_type(const Specs& node) { return product_type(node); }

  constexpr Result<Shape> infer(const Specs& node) const {
    const Shape& a = node.in(0).shape;
    const Shape& b = node.in(1).shape;
    if (a.rank() < 2 || b.rank() < 2 || a.channels() == 0 ||
        a.channels() != (is_transposed ? b.channels() : matrix_rows(b)))
      return wrong_shape("matrices of these shapes cannot be multiplied");
    Result<Shape> output = broadcast(batch_of(a), batch_of(b));
    if (!output) return output;
    output->push_back(matrix_rows(a));
    output->push_back(is_transposed ? matrix_rows(b) : b.channels());
    return output;
  }

  constexpr Result<> check(const Specs& node) const {
    return check_product(node, node.in(1).shape.rank() - (is_transposed ? 2 : 1));
  }

  template <ProductCase Case>
  constexpr MatMulPlan<InputOf<Case>, OutputOf<Case>> bind(const Specs& node) const {
    const Shape& output = node.out().shape;
    const Walk batch{batch_of(output), batch_of(node.in(0).shape), batch_of(node.in(1).shape)};
    const MatrixSizes sizes{matrix_rows(output), node.in().shape.channels(), output.channels()};
    return {node.target, batch, sizes, is_transposed, factor, node.in(1).quantization, node.requantization()};
  }
};

}  // namespace ops::inline LAPWING_ISA
}  // namespace detail

/// For a right side that is stored as [..., columns, depth].
struct Transposed {};
inline constexpr Transposed transposed{};

/// `MatMul product{backend, [transposed,] [output quantisation]}`, then `product(a, b)` or `product(a, b, y)`.
template <Backend B, bool IsTransposed = false>
class MatMul : public detail::OperatorLayer<MatMul<B, IsTransposed>, detail::ops::MatMul, B> {
 public:
  static constexpr std::size_t input_count = 2;
  static constexpr detail::ops::MatMul fixed() { return {IsTransposed}; }

  constexpr explicit MatMul(const detail::HeldBackend<B>& backend, const Quantization& output = {})
      : MatMul::OperatorLayer(backend, fixed()), output_(output) {}
  constexpr MatMul(const detail::HeldBackend<B>& backend, Transposed /*right*/,
                   const Quantization& output = {}) requires IsTransposed : MatMul(backend, output) {}

  template <Element In>
  static constexpr bool accepts = Numeric<In>;

  template <Element In>
  constexpr Quantization output_quantization(const Quantization& /*input*/) const {
    return output_;
  }

 private:
  Quantization output_;
};

template <Backend B>
MatMul(const B&, const Quantization& = {}) -> MatMul<B>;
template <Backend B>
MatMul(const B&, Transposed, const Quantization& = {}) -> MatMul<B, true>;

}  // namespace lapwing

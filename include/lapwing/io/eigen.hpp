#pragma once
// Tensors as Eigen matrices and back, without a copy. A matrix row is a pixel: one run of the last axis.

#include <type_traits>

#include "lapwing/backends/eigen_core.hpp"
#include "lapwing/core/tensor.hpp"
#include "lapwing/graph/any_tensor.hpp"

namespace lapwing {
namespace detail {

template <class T>
concept PlainNumber = std::is_arithmetic_v<T>;

template <PlainNumber T>
using RowMajorMatrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace detail

template <detail::PlainNumber T>
using MatrixView =
    Eigen::Map<std::conditional_t<std::is_const_v<T>, const detail::RowMajorMatrix<T>, detail::RowMajorMatrix<T>>,
               Eigen::Unaligned, Eigen::OuterStride<>>;

template <detail::PlainNumber T, Index... Extents>
MatrixView<T> as_matrix(TensorView<T, Extents...> tensor) {
  return {tensor.data(), tensor.shape().pixels(), tensor.shape().channels(),
          Eigen::OuterStride<>{tensor.pixel_stride()}};
}

/// Of a session's input or output, if it is stored as `T`.
template <detail::PlainNumber T>
HostResult<MatrixView<T>> as_matrix(AnyView tensor) {
  const auto typed = tensor.as<T, any_shape>();
  if (!typed) return typed.error();
  return as_matrix(*typed);
}

/// A row-major matrix, array, map or block, or a vector of adjacent elements, as a tensor of its rows and columns.
template <class Matrix>
requires(Matrix::InnerStrideAtCompileTime == 1 &&
         (bool{Matrix::IsRowMajor} || bool{Matrix::IsVectorAtCompileTime})) auto as_tensor(Matrix& matrix) {
  using View = TensorView<std::remove_pointer_t<decltype(matrix.data())>, any_shape>;
  return View{matrix.data(), {matrix.rows(), matrix.cols()}, {}, matrix.rowStride()};
}

}  // namespace lapwing

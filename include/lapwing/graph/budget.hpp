#pragma once
// Checks sizes against the limits before anything is allocated for them.

#include <span>

#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

/// Refuses a shape with a negative extent, or too large for the limit. Afterwards no product of its extents overflows.
inline void check_size(const TensorSpec& spec, const Limits& limits) {
  Index bytes = element_bytes(spec.type);
  for (const Index extent : spec.shape) {
    require(extent >= 0, "the shape ", spec.shape, " has a negative extent");
    if (__builtin_mul_overflow(bytes, larger<Index>(1, extent), &bytes) || bytes > limits.tensor_bytes) {
      fail(ErrorKind::limit, "a tensor of shape ", spec.shape, " exceeds the limit of ", limits.tensor_bytes,
           " tensor bytes");
    }
    if (extent > INT32_MAX) fail(ErrorKind::limit, "an extent of ", extent, " exceeds the limit of ", INT32_MAX);
  }
}

/// Extents read from a file or a tensor.
inline Shape shape_from(std::span<const Index> extents) {
  if (std::ssize(extents) > max_rank)
    fail(ErrorKind::limit, "a rank of ", extents.size(), " exceeds the limit of ", max_rank);
  Shape shape;
  for (const Index extent : extents) shape.push_back(extent);
  return shape;
}

/// Extents that a model states. No product of them overflows, and a tensor of that shape and type is within the limit.
inline Shape bounded_shape(std::span<const Index> extents, const Limits& limits,
                           ElementType type = ElementType::uint8) {
  const Shape shape = shape_from(extents);
  check_size({type, shape}, limits);
  return shape;
}

/// Counts one more level for as long as it lives.
class Nesting {
 public:
  Nesting(Index& depth, const Limits& limits) : depth_(depth) {
    if (depth >= limits.nesting) fail(ErrorKind::limit, "subgraphs nest deeper than the limit of ", limits.nesting);
    ++depth;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  Index& depth_;
};

/// The tensor bytes that a model has asked for so far.
class Budget {
 public:
  explicit Budget(const Limits& limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }

  /// Several threads may call it at once.
  void charge(Index bytes) {
    Index used = __atomic_load_n(&used_, __ATOMIC_RELAXED);
    do {
      if (bytes < 0 || bytes > limits_.tensor_bytes - used)
        fail(ErrorKind::limit, "the model needs more than the limit of ", limits_.tensor_bytes, " tensor bytes");
    } while (!__atomic_compare_exchange_n(&used_, &used, used + bytes, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  }

 private:
  Limits limits_;
  Index used_ = 0;
};

}  // namespace lapwing::detail

#pragma once
// The plan of an output that has its input's bytes.

#include <cstring>

#include "lapwing/ops/plan.hpp"

namespace lapwing::detail {

/// It runs only where the two cannot share their memory.
struct ViewPlan {
  Index bytes;

  void fields(FieldVisitor auto& visit) const { visit(bytes); }
  static constexpr Work work() { return {.is_view = true}; }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

  void run(const Backend auto& /*backend*/, const Tensors& tensors, const Slice& /*slice*/) const {
    std::memmove(tensors.output(), tensors.input(), to_size(bytes));
  }
};

}  // namespace lapwing::detail

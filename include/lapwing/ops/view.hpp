#pragma once
// The plan of an output that has its input's bytes.

#include "lapwing/core/copy.hpp"
#include "lapwing/ops/plan.hpp"

namespace lapwing::detail {

/// It runs only where the two cannot share their memory.
struct ViewPlan {
  Index bytes;
  bool is_view = true;

  void fields(FieldVisitor auto& visit) const { visit(bytes, is_view); }
  constexpr Work work() const { return {.is_view = is_view}; }
  static KernelName kernel(const Backend auto& /*backend*/) { return {"copy"}; }

  [[gnu::always_inline]] void run(const Backend auto& /*backend*/, const Tensors& tensors,
                                  const Slice& /*slice*/) const {
    copy_forwards(tensors.output(), tensors.input(), bytes);
  }
};

}  // namespace lapwing::detail

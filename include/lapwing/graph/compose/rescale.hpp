#pragma once
// Exact rescaling by a list of factors.

#include <cstring>
#include <span>

#include "lapwing/graph/builder.hpp"
#include "lapwing/ops/rescale.hpp"

namespace lapwing::detail::compose {

inline ValueId rescale(Builder& b, ValueId x, const RescalePlan& plan, std::span<const ScaleAndShift> factors,
                       const Format& format) {
  require(!factors.empty(), "it has no factors");
  const ValueId listed = b.constant({ElementType::int32, {std::ssize(factors), 2}},
                                    [&](std::byte* to) { std::memcpy(to, factors.data(), factors.size_bytes()); });
  return b.add(ops::Rescale{plan}, {x, listed}, format);
}

}  // namespace lapwing::detail::compose

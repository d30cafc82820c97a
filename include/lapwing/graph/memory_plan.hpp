#pragma once
// Places buffers in one arena, so that those that live at the same time do not overlap.

#include <algorithm>
#include <concepts>
#include <span>
#include <vector>

#include "lapwing/core/arithmetic.hpp"

namespace lapwing::detail {

struct Allocation {
  Index bytes = 0;
  Range life = {};  ///< The steps during which it must be kept.
  Index offset = 0;
};

/// Which addresses are taken during which steps. It is a tree that halves the steps, and each part of it merges the
/// buffers that touch, so that a search stays short however many are alive at once.
class Occupancy {
 public:
  explicit Occupancy(Index steps) : steps_(steps), parts_(to_size(2 * steps)) {}

  void take(Range life, Range addresses) {
    visit(life, [&](Part& part, bool is_covered) {
      add(part.at_some_step, addresses);
      if (is_covered) add(part.at_every_step, addresses);
    });
  }

  /// The lowest offset at which `bytes` are free throughout `life`; or above all, if `most_rounds` do not find one.
  Index first_gap(Range life, Index bytes, Index most_rounds) {
    std::vector<const Taken*> lists;
    visit(life, [&](Part& part, bool is_covered) {
      const Taken& list = is_covered ? part.at_some_step : part.at_every_step;
      if (!list.empty()) lists.push_back(&list);
    });
    Index offset = 0;
    for (Index round = 0; round < most_rounds; ++round) {
      const Index before = offset;
      for (const Taken* list : lists) {
        const auto next = std::ranges::upper_bound(*list, offset, {}, &Range::end);
        if (next != list->end() && next->begin < offset + bytes) offset = next->end;
      }
      if (offset == before) return offset;
    }
    for (const Taken* list : lists) offset = larger(offset, list->back().end);
    return offset;
  }

 private:
  /// Sorted, and apart from each other.
  using Taken = std::vector<Range>;

  /// What the buffers take that cover no larger part.
  struct Part {
    Taken at_every_step;
    Taken at_some_step;
  };

  static void add(Taken& list, Range addresses) {
    const auto first = std::ranges::lower_bound(list, addresses.begin, {}, &Range::end);
    auto last = first;
    for (; last != list.end() && last->begin <= addresses.end; ++last) addresses = hull(addresses, *last);
    list.insert(list.erase(first, last), addresses);
  }

  /// The largest parts that `life` covers, and those above them.
  template <std::invocable<Part&, bool> Visitor>
  void visit(Range life, const Visitor& visitor) {
    visit(0, {0, steps_}, life, visitor);
  }

  template <std::invocable<Part&, bool> Visitor>
  void visit(Index part, Range steps, Range life, const Visitor& visitor) {
    const Range shared = intersection(steps, life);
    if (shared.empty()) return;
    const bool is_covered = shared.size() == steps.size();
    visitor(parts_[to_size(part)], is_covered);
    if (is_covered) return;
    const Index half = steps.size() / 2;
    visit(part + 1, {steps.begin, steps.begin + half}, life, visitor);
    visit(part + 2 * half, {steps.begin + half, steps.end}, life, visitor);
  }

  Index steps_;
  std::vector<Part> parts_;  ///< Each is followed by the parts of its first half, and then by those of its second.
};

/// Sets every offset and returns the arena's size. The largest buffers go first, each into the lowest gap that fits.
inline Index plan_memory(std::span<Allocation> allocations, Index alignment) {
  std::vector<Allocation*> order;
  Index steps = 0;
  for (Allocation& allocation : allocations) {
    if (allocation.bytes > 0) order.push_back(&allocation);
    steps = larger(steps, allocation.life.end);
  }
  std::ranges::stable_sort(order, [](const Allocation* a, const Allocation* b) { return a->bytes > b->bytes; });

  // Past some thousands of buffers the searches share a budget, which keeps the time about linear.
  const Index most_rounds = clamped<Index>(500'000 / (std::ssize(order) + 1), 24, 256);
  Occupancy occupancy{steps};
  Index size = 0;
  for (Allocation* next : order) {
    next->offset = occupancy.first_gap(next->life, next->bytes, most_rounds);
    occupancy.take(next->life, {next->offset, round_up(next->offset + next->bytes, alignment)});
    size = larger(size, next->offset + next->bytes);
  }
  return size;
}

}  // namespace lapwing::detail

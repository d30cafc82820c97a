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
  /// Frees every address, and keeps its own memory.
  void start(Index steps) {
    steps_ = steps;
    if (std::ssize(parts_) < 2 * steps) parts_.resize(to_size(2 * steps));
    for (Part& part : parts_) {
      part.at_every_step.clear();
      part.at_some_step.clear();
    }
  }

  void take(Range life, Range addresses) {
    visit(life, [&](Part& part, bool is_covered) {
      add(part.at_some_step, addresses);
      if (is_covered) add(part.at_every_step, addresses);
    });
  }

  /// The lowest offset at which `bytes` are free throughout `life`; or above all, if `most_rounds` do not find one.
  Index first_gap(Range life, Index bytes, Index most_rounds) {
    lists_.clear();
    visit(life, [&](Part& part, bool is_covered) {
      const Taken& list = is_covered ? part.at_some_step : part.at_every_step;
      if (!list.empty()) lists_.push_back(&list);
    });
    Index offset = 0;
    for (Index round = 0; round < most_rounds; ++round) {
      const Index before = offset;
      for (const Taken* list : lists_) {
        const auto next = std::ranges::upper_bound(*list, offset, {}, &Range::end);
        if (next != list->end() && next->begin < offset + bytes) offset = next->end;
      }
      if (offset == before) return offset;
    }
    for (const Taken* list : lists_) offset = larger(offset, list->back().end);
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

  Index steps_ = 0;
  std::vector<const Taken*> lists_;  ///< Those that a search looks at.
  std::vector<Part> parts_;  ///< Each is followed by the parts of its first half, and then by those of its second.
};

/// Placing the same buffers a second time allocates nothing.
class Placer {
 public:
  /// Sets every offset and returns the arena's size. The largest buffers go first, each into the lowest gap that fits.
  Index place(std::span<Allocation> allocations, Index alignment) {
    order_.clear();
    Index steps = 0;
    for (Allocation& allocation : allocations) {
      if (allocation.bytes > 0) order_.push_back(&allocation);
      steps = larger(steps, allocation.life.end);
    }
    std::sort(order_.begin(), order_.end(), [](const Allocation* a, const Allocation* b) {
      return a->bytes != b->bytes ? a->bytes > b->bytes : a < b;
    });

    if (std::ssize(order_) <= most_scanned) return place_by_scanning(alignment);

    // Past some thousands of buffers the searches share a budget, which keeps the time about linear.
    const Index most_rounds = clamped<Index>(500'000 / (std::ssize(order_) + 1), 24, 256);
    occupancy_.start(steps);
    Index size = 0;
    for (Allocation* next : order_) {
      next->offset = occupancy_.first_gap(next->life, next->bytes, most_rounds);
      occupancy_.take(next->life, {next->offset, round_up(next->offset + next->bytes, alignment)});
      size = larger(size, next->offset + next->bytes);
    }
    return size;
  }

 private:
  /// Up to here, looking at every buffer is quicker than keeping a tree.
  static constexpr Index most_scanned = 600;

  Index place_by_scanning(Index alignment) {
    by_offset_.resize(order_.size());
    Allocation* const first = by_offset_.data();
    Allocation* end = first;
    Index size = 0;
    for (Allocation* next : order_) {
      Index offset = 0;
      for (const Allocation* other = first; other != end && other->offset < offset + next->bytes; ++other) {
        const bool meets = other->life.begin < next->life.end && next->life.begin < other->life.end;
        if (meets && other->offset + other->bytes > offset) offset = other->offset + other->bytes;
      }
      next->offset = offset;
      Allocation* place = end++;
      for (; place != first && place[-1].offset > offset; --place) *place = place[-1];
      *place = {round_up(next->bytes, alignment), next->life, offset};
      size = larger(size, offset + next->bytes);
    }
    return size;
  }

  std::vector<Allocation*> order_;
  std::vector<Allocation> by_offset_;  ///< Those that have been placed, with their sizes rounded up.
  Occupancy occupancy_;
};

inline Index plan_memory(std::span<Allocation> allocations, Index alignment) {
  return Placer{}.place(allocations, alignment);
}

}  // namespace lapwing::detail

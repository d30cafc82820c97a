#pragma once
// Improves on placement.hpp for a board, by a search in which an output may overlap the input that it consumes.

#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/plan/placement.hpp"

namespace lapwing::detail::board {

/// How far an output must start from an input for its bands to overwrite nothing that a later band reads.
struct Lead {
  Index input = -1;  ///< Which buffer, if any.
  Index below = 0;   ///< With the bands in order.
  Index above = 0;   ///< With the bands in reverse.
};

struct Buffer {
  Allocation place = {};
  Index alignment = 1;
  Lead lead = {};
};

/// Looks for offsets that fit a given size. Each buffer in turn goes to an end of a gap; a chain of layers so comes to
/// swing between the two ends of the arena.
class PlacementSearch {
 public:
  /// Requires buffers in the order in which their lives begin.
  explicit PlacementSearch(std::span<Buffer> buffers) : buffers_(buffers), alive_(buffers.size()) {
    for (std::size_t next = 1; next < buffers.size(); ++next) {
      alive_[next] = alive_[next - 1];
      alive_[next].push_back(next - 1);
      std::erase_if(alive_[next], [&](std::size_t other) {
        return buffers[other].place.life.end <= buffers[next].place.life.begin || buffers[other].place.bytes == 0;
      });
    }
  }

  /// Sets the offsets. False if it finds none, or gives up.
  bool fits(Index size) {
    size_ = size;
    dead_ends_.clear();
    return place(0);
  }

 private:
  static constexpr std::size_t most_dead_ends = 4000;

  bool place(std::size_t index) {
    if (index == buffers_.size()) return true;
    // All that matters of the past is where the buffers that are still alive lie.
    std::vector<Index> state{static_cast<Index>(index)};
    for (const std::size_t other : alive_[index]) state.push_back(buffers_[other].place.offset);
    if (dead_ends_.size() >= most_dead_ends || dead_ends_.contains(state)) return false;
    for (const Index offset : candidates(index)) {
      buffers_[index].place.offset = offset;
      if (place(index + 1)) return true;
    }
    dead_ends_.insert(std::move(state));
    return false;
  }

  /// The lowest and the highest offset that is free, then the other ends of gaps. An output first tries the one further
  /// from its input, which allows wider bands.
  std::vector<Index> candidates(std::size_t index) const {
    const Buffer& buffer = buffers_[index];
    if (buffer.place.bytes == 0) return {0};
    std::vector<Range> barred{{size_ - buffer.place.bytes + 1, PTRDIFF_MAX}};
    for (const std::size_t other : alive_[index]) {
      const Allocation& taken = buffers_[other].place;
      const bool leads = buffer.lead.input == static_cast<Index>(other);
      const Range range{taken.offset - (leads ? buffer.lead.below : buffer.place.bytes) + 1,
                        taken.offset + (leads ? buffer.lead.above : taken.bytes)};
      if (!range.empty()) barred.push_back(range);
    }
    std::ranges::sort(barred, {}, &Range::begin);
    std::vector<Index> ends;
    Index free = 0;
    for (const Range& range : barred) {
      const Index highest = floor_div(range.begin - 1, buffer.alignment) * buffer.alignment;
      if (free <= highest) ends.push_back(round_up(free, buffer.alignment));
      if (free <= highest && highest > ends.back()) ends.push_back(highest);
      free = larger(free, range.end);
    }
    if (ends.size() > 2) std::swap(ends[1], ends.back());
    if (ends.size() > 1 && buffer.lead.input >= 0) {
      const Allocation& input = buffers_[to_size(buffer.lead.input)].place;
      if (2 * input.offset + input.bytes < size_) std::swap(ends[0], ends[1]);
    }
    return ends;
  }

  std::span<Buffer> buffers_;
  std::vector<std::vector<std::size_t>> alive_;
  std::set<std::vector<Index>> dead_ends_;
  Index size_ = 0;
};

inline Index extent_of(std::span<const Buffer> buffers) {
  Index size = 0;
  for (const Buffer& buffer : buffers) size = larger(size, buffer.place.offset + buffer.place.bytes);
  return size;
}

/// Sets every offset and returns the arena's size, which is never above that of `plan_memory`. No placement is smaller
/// than `least`. Requires buffers in the order in which their lives begin.
inline Index place_buffers(std::vector<Buffer>& buffers, Index least) {
  constexpr std::size_t most_searched = 2000;
  std::vector<Allocation> whole;
  Index alignment = 1;
  for (const Buffer& buffer : buffers) {
    whole.push_back(buffer.place);
    alignment = larger(alignment, buffer.alignment);
  }
  Index best = plan_memory(whole, alignment);
  for (std::size_t index = 0; index < buffers.size(); ++index) buffers[index].place = whole[index];
  if (buffers.size() > most_searched) return best;

  std::vector<Buffer> trial = buffers;
  PlacementSearch search{trial};
  for (Index size = least; least < best; size = least + (best - least) / 2) {
    if (search.fits(size)) {
      buffers = trial;
      best = extent_of(buffers);
    } else {
      least = size + 1;
    }
  }
  return best;
}

}  // namespace lapwing::detail::board

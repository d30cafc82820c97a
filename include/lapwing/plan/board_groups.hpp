#pragma once
// The planner's policy for boards, which is least memory: consecutive tasks that run together, band by band, what
// memory they need, and which to form.

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/firmware/bands.hpp"
#include "lapwing/kernels/product/mcu_format.hpp"
#include "lapwing/plan/lifetimes.hpp"
#include "lapwing/plan/link.hpp"
#include "lapwing/plan/tight_placement.hpp"

namespace lapwing::detail::board {

/// In the order in which they run. Time, for their `Lifetimes`, counts them.
using Tasks = std::span<const Link* const>;

/// The part that exists of a tensor inside a group. Its writer fills it a band at a time, as its reader asks.
struct InnerTensor {
  Index reader = 0;  ///< Counted from the group's first task.
  Index band = 0;
  Index bytes = 0;
};

/// One task, or several of which each feeds only one later one.
struct Group {
  Range tasks = {};
  Index band = 0;                         ///< Output pixels at a time; 0 if it cannot be cut up.
  std::vector<InnerTensor> windows = {};  ///< For the output of each task but the last.
  Index scratch_bytes = 0;
  /// The home of an input that ends here, and whose memory the output can take over: outright, or with a lead.
  ValueId consumed = no_value;
  bool is_in_place = false;
  Lead lead = {};
  Index arena_bytes = 0;  ///< The least that it needs, with all else that is alive.
};

struct GroupingRules {
  bool overlaps = true;
  Index longest = 8;
  Target target = {};
};

class Grouping {
 public:
  Grouping(const Subgraph& graph, Tasks tasks, const Lifetimes& lives, GroupingRules rules)
      : graph_(graph), tasks_(tasks), lives_(lives), rules_(rules), alive_(tasks.size() + 2) {
    const auto add = [&](ValueId id, Index born) {
      alive_[to_size(born + 1)] += spec(id).bytes();
      alive_[to_size(larger(born, lives.last_use_of(id)) + 1)] -= spec(id).bytes();
    };
    for (const ValueId id : graph.inputs) add(id, -1);
    for (Index task = 0; task < std::ssize(tasks); ++task) {
      for (const ValueId id : tasks[to_size(task)]->node->outputs) {
        if (!graph.value(id).is_state()) add(id, task);
      }
    }
    for (std::size_t task = 1; task < alive_.size(); ++task) alive_[task] += alive_[task - 1];
  }

  /// The grouping with the least fusion that comes close to the lowest peak. Fusing costs a little time, and hides the
  /// nodes from profiles and self-tests.
  std::vector<Group> choose() const {
    std::vector<std::vector<Group>> ending(tasks_.size() + 1);
    std::vector<Index> peak(tasks_.size() + 1, PTRDIFF_MAX);
    peak[0] = 0;
    for (Index end = 1; end <= std::ssize(tasks_); ++end) {
      for (Index begin = end - 1; begin >= larger<Index>(0, end - rules_.longest); --begin) {
        const std::optional<Group> group =
            begin == end - 1 || feeds_one_before(begin, end) ? form({begin, end}) : std::nullopt;
        if (!group) break;
        peak[to_size(end)] = smaller(peak[to_size(end)], larger(peak[to_size(begin)], group->arena_bytes));
        ending[to_size(end)].push_back(*group);
      }
    }
    const Index allowed = peak.back() + peak.back() / 32;
    std::vector<Index> most_groups(ending.size(), -1);
    std::vector<const Group*> last(ending.size());
    most_groups[0] = 0;
    for (std::size_t end = 1; end < ending.size(); ++end) {
      for (const Group& group : ending[end]) {
        const Index before = most_groups[to_size(group.tasks.begin)];
        if (group.arena_bytes > allowed || before < 0 || before < most_groups[end]) continue;
        most_groups[end] = before + 1;
        last[end] = &group;
      }
    }
    std::vector<Group> groups;
    for (const Group* group = last.back(); group != nullptr; group = last[to_size(group->tasks.begin)])
      groups.push_back(*group);
    std::ranges::reverse(groups);
    return groups;
  }

  /// The widest band for a single task whose output lies this far below its input, or above it if negative. Fewer bands
  /// are quicker.
  Index widest_band(Group group, Index distance) const {
    const Link& link = task(group.tasks.begin);
    const Index step = link.step.pixels_per_unit == 1 ? tile_for(link.output()) : link.step.pixels_per_unit;
    Index band = group.band;
    for (auto steps = std::bit_floor(to_size(spec(link.output()).shape.pixels() / step)); steps > 0; steps /= 2) {
      group.band = band + static_cast<Index>(steps) * step;
      group.lead = {};
      rehearse(group);
      if (distance > 0 ? group.lead.below <= distance : group.lead.above <= -distance) band = group.band;
    }
    return band;
  }

 private:
  const TensorSpec& spec(ValueId id) const { return graph_.value(id).spec; }
  const Link& task(Index index) const { return *tasks_[to_size(index)]; }
  Index pixel_bytes(ValueId id) const { return spec(id).pixel_bytes(); }
  bool is_one_image(ValueId id) const { return spec(id).shape.rank() == 4 && spec(id).shape[0] == 1; }

  static bool runs_in_bands(const Link& link) {
    return link.step.pixels_per_unit > 0 && link.node->outputs.size() == 1;
  }

  bool feeds_one_before(Index index, Index end) const {
    const Link& writer = task(index);
    const ValueId id = writer.output();
    if (lives_.reads_of(id) != 1 || lives_.last_use_of(id) <= index || lives_.last_use_of(id) >= end) return false;
    const Link& reader = task(lives_.last_use_of(id));
    const Index input = std::ranges::find(reader.node->inputs, id) - reader.node->inputs.begin();
    if (input == std::ssize(reader.node->inputs)) return false;
    if (!runs_in_bands(writer) || !runs_in_bands(reader)) return false;
    if (!is_one_image(id) || !is_one_image(reader.output())) return false;
    return reader.is_pixelwise(input) ? spec(id).shape[2] == spec(reader.output()).shape[2]
                                      : input == 0 && reader.step.has_reads();
  }

  Range pixels_read(const Link& reader, Index input, Range pixels) const {
    if (reader.is_pixelwise(input)) return pixels;
    if (input == 0 && reader.step.has_reads()) return reader.step.reads(pixels);
    return {0, spec(reader.node->inputs[to_size(input)]).shape.pixels()};
  }

  Index tile_for(ValueId id) const {
    return mcu::tiling_of(rules_.target, spec(id).type == ElementType::float32 ? float_product : byte_product).pixels;
  }

  /// Small, but enough to repay a call, and whole tiles of pixels where that is cheap.
  Index band_for(ValueId id, Index granule) const {
    const Index tile = tile_for(id);
    Index band = granule;
    while ((band < 12 && band * pixel_bytes(id) < 256) || (band % tile != 0 && band < (granule == 1 ? 12 : tile)))
      band += granule;
    return band;
  }

  /// The task of a group, but its last, that writes a tensor; or -1.
  Index inner_writer(Range tasks, ValueId id) const {
    for (Index index = tasks.begin; index < tasks.end - 1; ++index) {
      if (task(index).output() == id) return index;
    }
    return -1;
  }

  /// The largest input that nothing needs afterwards.
  ValueId consumed_by(Range tasks) const {
    ValueId best = no_value;
    for (Index index = tasks.begin; index < tasks.end; ++index) {
      for (const ValueId id : task(index).node->inputs) {
        if (id == no_value || graph_.value(id).constant || spec(id).bytes() == 0) continue;
        const ValueId home = lives_.home_of(id);
        const bool is_window = inner_writer(tasks, home) >= 0;
        if (!is_window && lives_.last_use_of(home) < tasks.end &&
            (best == no_value || spec(home).bytes() > spec(best).bytes()))
          best = home;
      }
    }
    return best;
  }

  bool can_overwrite(const Link& reader, ValueId home) const {
    const TensorSpec& output = spec(reader.output());
    return reader.node->operation.traits().works_in_place && std::ranges::all_of(reader.node->inputs, [&](ValueId id) {
             return lives_.home_of(id) != home ||
                    (spec(id).shape == output.shape && spec(id).bytes() == output.bytes());
           });
  }

  std::optional<Group> form(Range tasks) const {
    const Link& last = task(tasks.end - 1);
    const TensorSpec& output = spec(last.output());
    Group group{.tasks = tasks};
    for (Index index = tasks.begin; index < tasks.end - 1; ++index) {
      const ValueId id = task(index).output();
      group.windows.push_back({lives_.last_use_of(id) - tasks.begin, band_for(id, spec(id).shape[2])});
    }
    for (Index index = tasks.begin; index < tasks.end; ++index)
      group.scratch_bytes = larger(group.scratch_bytes, task(index).step.work.scratch_bytes);
    Index saved = 0;
    if (rules_.overlaps && runs_in_bands(last)) {
      group.band = band_for(last.output(), tasks.size() > 1 ? output.shape[2] : last.step.pixels_per_unit);
      group.consumed = consumed_by(tasks);
      group.is_in_place = tasks.size() == 1 && group.consumed != no_value && can_overwrite(last, group.consumed);
      if (!group.is_in_place && !rehearse(group)) return std::nullopt;
      if (group.consumed != no_value) {
        const Index input = spec(group.consumed).bytes();
        saved =
            input + output.bytes() -
            smaller(larger(output.bytes(), group.lead.below + input), larger(input, group.lead.above + output.bytes()));
      }
    }
    group.arena_bytes = alive_[to_size(tasks.begin)] - saved + group.scratch_bytes;
    for (const ValueId id : last.node->outputs) group.arena_bytes += spec(id).bytes();
    for (const InnerTensor& window : group.windows) group.arena_bytes += window.bytes;
    return group;
  }

  /// Goes through the bands as the exported code will, for the sizes of the windows and the lead. False if a window
  /// would have to slide backwards.
  bool rehearse(Group& group) const {
    const ValueId output = task(group.tasks.end - 1).output();
    std::vector<Range> held(group.windows.size());
    for (const Range band : Bands::forwards(spec(output).shape.pixels(), group.band)) {
      Range read = {};
      if (!rehearse_task(group, group.tasks.end - 1, band, held, read)) return false;
      // What a band reads must lie clear of all that has been written by its end.
      if (read.empty()) continue;
      group.lead.below = larger(group.lead.below, band.end * pixel_bytes(output) - read.begin);
      group.lead.above = larger(group.lead.above, read.end - band.begin * pixel_bytes(output));
    }
    // Windows only slide forwards.
    if (group.tasks.size() > 1 && group.consumed != no_value) group.lead.above = spec(group.consumed).bytes();
    return true;
  }

  /// Computes some of a task's pixels, after all that they need. `read` grows by the bytes read of what is consumed.
  bool rehearse_task(Group& group, Index index, Range pixels, std::vector<Range>& held, Range& read) const {
    const Link& reader = task(index);
    for (Index input = 0; input < std::ssize(reader.node->inputs); ++input) {
      const ValueId id = reader.node->inputs[to_size(input)];
      if (id == no_value) continue;
      const Range wanted = pixels_read(reader, input, pixels);
      if (lives_.home_of(id) == group.consumed)
        read = hull(read, {wanted.begin * pixel_bytes(id), wanted.end * pixel_bytes(id)});
      const Index writer = inner_writer(group.tasks, id);
      if (writer < 0 || wanted.empty()) continue;
      InnerTensor& window = group.windows[to_size(writer - group.tasks.begin)];
      Range& own = held[to_size(writer - group.tasks.begin)];
      if (wanted.begin < own.begin || wanted.end < own.end) return false;
      window.bytes = larger(window.bytes, wanted.size() * pixel_bytes(id));
      for (const Range band : Bands::through(missing_from(std::exchange(own, wanted), wanted), window.band)) {
        if (!rehearse_task(group, writer, band, held, read)) return false;
      }
    }
    return true;
  }

  const Subgraph& graph_;
  Tasks tasks_;
  const Lifetimes& lives_;
  GroupingRules rules_;
  std::vector<Index> alive_;  ///< The bytes of the tensors that exist as each task begins.
};

}  // namespace lapwing::detail::board

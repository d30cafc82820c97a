#pragma once
// The memory plan of an exported model: its groups, and where each tensor, window and scratch lies.

#include <span>
#include <vector>

#include "lapwing/graph/per_value.hpp"
#include "lapwing/plan/board_groups.hpp"

namespace lapwing::detail::board {

enum class Order : unsigned char { at_once, forwards, backwards };

struct PlacedGroup : Group {
  Order order = Order::at_once;
  Index scratch_offset = 0;
  std::vector<Index> window_offsets = {};
};

struct ArenaPlan {
  std::vector<PlacedGroup> groups;
  PerValue<Index> offsets;
  Index bytes = 0;
  Index state_offset = -1;  ///< Of a word that tells whether the state has been set. The state follows.
};

/// `alignment` is the least for any buffer.
inline ArenaPlan plan_arena(const Subgraph& graph, Tasks tasks, const Lifetimes& lives, GroupingRules rules,
                            Index alignment) {
  ArenaPlan plan{{}, PerValue<Index>{graph}};
  std::vector<Index> group_of;
  Index least = 0;
  const Grouping grouping{graph, tasks, lives, rules};
  for (const Group& group : grouping.choose()) {
    group_of.resize(to_size(group.tasks.end), std::ssize(plan.groups));
    plan.groups.push_back({group});
    least = larger(least, group.arena_bytes);
  }
  group_of.push_back(std::ssize(plan.groups));

  std::vector<Buffer> buffers;
  PerValue<Index> buffer_of{graph, -1};
  const auto end_of = [&](ValueId id) { return group_of[to_size(larger<Index>(0, lives.last_use_of(id)))] + 1; };
  const auto add = [&](Index bytes, ValueId like, Range life) {
    const Index element = like == no_value ? 1 : element_bytes(graph.value(like).spec.type);
    buffers.push_back({{bytes, life}, larger(alignment, element)});
    return std::ssize(buffers) - 1;
  };
  for (const ValueId id : graph.inputs) buffer_of[id] = add(graph.value(id).spec.bytes(), id, {0, end_of(id)});
  // The offsets hold the indices of buffers until those are placed.
  for (Index index = 0; PlacedGroup & group : plan.groups) {
    const ValueId id = tasks[to_size(group.tasks.end - 1)]->output();
    const Range now{index, index + 1};
    if (group.is_in_place) {
      buffer_of[id] = buffer_of[group.consumed];
      buffers[to_size(buffer_of[id])].place.life.end = end_of(id);
    } else if (!graph.value(id).is_state()) {
      buffer_of[id] = add(graph.value(id).spec.bytes(), id, {index, end_of(id)});
      if (group.consumed != no_value)
        buffers.back().lead = {buffer_of[group.consumed], group.lead.below, group.lead.above};
    }
    for (const ValueId other : tasks[to_size(group.tasks.end - 1)]->node->outputs) {
      if (other != id) buffer_of[other] = add(graph.value(other).spec.bytes(), other, {index, end_of(other)});
    }
    for (Index task = group.tasks.begin; const InnerTensor& window : group.windows)
      group.window_offsets.push_back(add(window.bytes, tasks[to_size(task++)]->output(), now));
    group.scratch_offset = add(group.scratch_bytes, no_value, now);
    ++index;
  }

  plan.bytes = place_buffers(buffers, least);
  const auto place_of = [&](Index buffer) { return buffers[to_size(buffer)].place; };
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (const Index buffer = buffer_of[lives.home_of(id)]; buffer >= 0) plan.offsets[id] = place_of(buffer).offset;
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (!graph.value(id).is_state()) continue;
    if (plan.state_offset < 0) plan.bytes = (plan.state_offset = round_up(plan.bytes, 4)) + 4;
    plan.offsets[id] = round_up(plan.bytes, larger(alignment, element_bytes(graph.value(id).spec.type)));
    plan.bytes = plan.offsets[id] + graph.value(id).spec.bytes();
  }
  for (PlacedGroup& group : plan.groups) {
    group.scratch_offset = place_of(group.scratch_offset).offset;
    for (Index& offset : group.window_offsets) offset = place_of(offset).offset;
    if (group.tasks.size() > 1) group.order = Order::forwards;
    if (group.consumed == no_value || group.is_in_place) continue;
    const Allocation input = place_of(buffer_of[group.consumed]);
    const Allocation output = place_of(buffer_of[tasks[to_size(group.tasks.end - 1)]->output()]);
    if (intersection({input.offset, input.offset + input.bytes}, {output.offset, output.offset + output.bytes}).empty())
      continue;
    group.order = output.offset + group.lead.below <= input.offset ? Order::forwards : Order::backwards;
    const Index distance = input.offset - output.offset;
    if (group.tasks.size() == 1 && (distance > 0) == (group.order == Order::forwards))
      group.band = grouping.widest_band(group, distance);
  }
  return plan;
}

/// The smaller of the plans with and without groups of several tasks.
inline ArenaPlan smallest_arena(const Subgraph& graph, Tasks tasks, const Lifetimes& lives, const Target& target,
                                bool may_group) {
  constexpr Index alignment = 4;
  ArenaPlan apart = plan_arena(graph, tasks, lives, {.longest = 1, .target = target}, alignment);
  if (!may_group) return apart;
  ArenaPlan grouped = plan_arena(graph, tasks, lives, {.target = target}, alignment);
  return grouped.bytes < apart.bytes ? std::move(grouped) : std::move(apart);
}

}  // namespace lapwing::detail::board

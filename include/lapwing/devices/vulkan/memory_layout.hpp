#pragma once
// Gives each tensor of a region its place on the GPU: in the arena, or among the constants.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "lapwing/devices/vulkan/launch.hpp"
#include "lapwing/plan/placement.hpp"

namespace lapwing::detail::vulkan {

struct Place {
  bool is_constant = false;
  Range bytes = {};

  bool overlaps(const Place& other) const {
    return !is_constant && !other.is_constant && !intersection(bytes, other.bytes).empty();
  }
};

/// It borrows from the region and its kernels.
class MemoryLayout {
 public:
  struct Constant {
    std::span<const std::byte> contents;
    Index offset = 0;
  };

  MemoryLayout(const RegionView& region, std::span<const Kernel> kernels, Index alignment)
      : alignment_(alignment), own_constants_(kernels.size()), allocations_(kernels.size()) {
    add_constant({});  // For the bindings that a shader does not use.
    const Index end = std::ssize(kernels);
    for (const Operand& input : region.inputs) use(input, 0);
    for (Index index = 0; index < end; ++index) {
      const Kernel& kernel = kernels[to_size(index)];
      const NodeView& node = region.nodes[to_size(index)];
      if (kernel.launches.empty()) {
        use(node.input(), index);
        homes_[node.output.id] = homes_.at(node.input().id);
      }
      if (!kernel.constants.empty())
        own_constants_[to_size(index)] = add_constant(std::as_bytes(std::span{kernel.constants}));
      allocations_[to_size(index)] = {whole_quads(static_cast<Index>(kernel.temporary_bytes)), {index, index + 1}};
      for (const Launch& launch : kernel.launches) {
        for (const Slot* slot : {&launch.source, &launch.second, &launch.third, &launch.result}) {
          if (slot->kind == Slot::Kind::operand) use(slot->operand, index);
        }
      }
    }
    for (const Operand& output : region.outputs) use(output, end);
    arena_bytes_ = plan_memory(allocations_, alignment);
  }

  Index arena_bytes() const { return arena_bytes_; }
  Index constant_bytes() const { return constant_bytes_; }
  std::span<const Constant> constants() const { return constants_; }

  Place place_of(const Slot& slot, Index kernel = 0) const {
    if (slot.kind == Slot::Kind::constants) return constant_place(own_constants_[to_size(kernel)]);
    if (slot.kind == Slot::Kind::temporary) return arena_place(to_size(kernel));
    if (slot.kind == Slot::Kind::unused) return constant_place(0);
    const Home& home = homes_.at(slot.operand.id);
    return home.is_constant ? constant_place(home.index) : arena_place(home.index);
  }

 private:
  struct Home {
    bool is_constant = false;
    std::size_t index = 0;  ///< Into the constants, or the allocations.
  };

  /// Shaders read and write a tensor's last quad whole.
  static Index whole_quads(Index bytes) { return round_up(bytes, 16); }

  Place constant_place(std::size_t index) const {
    const Constant& constant = constants_[index];
    return {true, {constant.offset, constant.offset + whole_quads(larger<Index>(1, std::ssize(constant.contents)))}};
  }

  Place arena_place(std::size_t index) const {
    const Allocation& allocation = allocations_[index];
    return {false, {allocation.offset, allocation.offset + allocation.bytes}};
  }

  std::size_t add_constant(std::span<const std::byte> contents) {
    constants_.push_back({contents, constant_bytes_});
    constant_bytes_ = round_up(constant_place(constants_.size() - 1).bytes.end, alignment_);
    return constants_.size() - 1;
  }

  void use(const Operand& tensor, Index step) {
    if (!homes_.contains(tensor.id) && tensor.constant != nullptr) {
      homes_[tensor.id] = {true, add_constant({tensor.constant, to_size(tensor.spec->bytes())})};
    } else if (!homes_.contains(tensor.id)) {
      homes_[tensor.id] = {false, allocations_.size()};
      allocations_.push_back({whole_quads(tensor.spec->bytes())});
    }
    const Home& home = homes_[tensor.id];
    if (!home.is_constant) allocations_[home.index].life = hull(allocations_[home.index].life, {step, step + 1});
  }

  Index alignment_;
  std::map<Index, Home> homes_;
  std::vector<Constant> constants_;
  std::vector<std::size_t> own_constants_;  ///< Of each kernel.
  std::vector<Allocation> allocations_;     ///< Each kernel's temporary, and then the tensors.
  Index constant_bytes_ = 0;
  Index arena_bytes_ = 0;
};

}  // namespace lapwing::detail::vulkan

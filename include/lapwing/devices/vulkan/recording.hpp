#pragma once
// Commands that are recorded once and replayed for each run.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "lapwing/devices/vulkan/memory_layout.hpp"
#include "lapwing/devices/vulkan/pipelines.hpp"

namespace lapwing::detail::vulkan {

/// A launch, with all that it names made.
struct Dispatch {
  Index kernel = 0;
  VkPipeline pipeline = {};
  VkDescriptorSet buffers = {};
  std::array<Place, binding_count> places = {};  ///< The last is written.
  Index groups = 0;
  Words arguments = {};
  std::int64_t work = 0;  ///< About the number of multiply-adds, or of bytes moved.
};

class Recording {
 public:
  /// With `timestamps`, it has room for so many calls of `mark_time`.
  explicit Recording(const Context& context, std::uint32_t timestamps = 0) : context_(context), api_(context.api()) {
    auto pool = tagged<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    pool.queueFamilyIndex = context.adapter().queue_family;
    pool_ = context.create(api_.vkCreateCommandPool, api_.vkDestroyCommandPool, pool, action);
    const auto fence = tagged<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
    fence_ = context.create(api_.vkCreateFence, api_.vkDestroyFence, fence, action);
    start_batch();
    if (timestamps == 0) return;
    auto queries = tagged<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    queries.queryType = VK_QUERY_TYPE_TIMESTAMP;
    queries.queryCount = timestamps;
    queries_ = context.create(api_.vkCreateQueryPool, api_.vkDestroyQueryPool, queries, action);
    api_.vkCmdResetQueryPool(batches_.back(), *queries_, 0, timestamps);
  }

  /// What comes next sees all that came before.
  void barrier(VkPipelineStageFlags before, VkPipelineStageFlags after) {
    const auto access = [](VkPipelineStageFlags stages, bool with_reads) {
      VkAccessFlags flags = 0;
      if ((stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0)
        flags |= VK_ACCESS_SHADER_WRITE_BIT | (with_reads ? VK_ACCESS_SHADER_READ_BIT : 0);
      if ((stages & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0)
        flags |= VK_ACCESS_TRANSFER_WRITE_BIT | (with_reads ? VK_ACCESS_TRANSFER_READ_BIT : 0);
      if ((stages & VK_PIPELINE_STAGE_HOST_BIT) != 0) flags |= VK_ACCESS_HOST_READ_BIT;
      return flags;
    };
    auto memory = tagged<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    memory.srcAccessMask = access(before, false);
    memory.dstAccessMask = access(after, true);
    api_.vkCmdPipelineBarrier(batches_.back(), before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
    running_.clear();
  }

  void copy(const Buffer& from, Index from_offset, const Buffer& to, Index to_offset, Index bytes) {
    const VkBufferCopy range{to_size(from_offset), to_size(to_offset), to_size(bytes)};
    api_.vkCmdCopyBuffer(batches_.back(), *from.handle, *to.handle, 1, &range);
  }

  /// It runs beside the dispatches before it, unless they touch the same memory. It must outlive the recording of more.
  void dispatch(const Dispatch& dispatch, VkPipelineLayout layout) {
    const Index most_groups =
        static_cast<Index>(smaller<std::uint32_t>(context_.limits().maxComputeWorkGroupCount[0], 1U << 30));
    const auto long_parts = static_cast<Index>(dispatch.work / most_batch_work() + 1);
    const Index parts = clamped(long_parts, ceil_div(dispatch.groups, most_groups), dispatch.groups);
    for (Index part = 0; part < parts; ++part) {
      if (batch_work_ > 0 && batch_work_ + dispatch.work / parts > most_batch_work()) {
        finish();
        start_batch();
      }
      batch_work_ += dispatch.work / parts;
      if (std::ranges::any_of(running_, [&](const Dispatch* other) { return conflict(*other, dispatch); }))
        barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
      running_.push_back(&dispatch);

      const Range groups = share_of(dispatch.groups, part, parts);
      Words pushed = {static_cast<std::uint32_t>(groups.begin)};
      pushed.insert(pushed.end(), dispatch.arguments.begin(), dispatch.arguments.end());
      pushed.resize(push_constant_bytes / 4);
      VkCommandBuffer batch = batches_.back();
      api_.vkCmdBindPipeline(batch, VK_PIPELINE_BIND_POINT_COMPUTE, dispatch.pipeline);
      api_.vkCmdBindDescriptorSets(batch, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &dispatch.buffers, 0, nullptr);
      api_.vkCmdPushConstants(batch, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes, pushed.data());
      api_.vkCmdDispatch(batch, static_cast<std::uint32_t>(groups.size()), 1, 1);
    }
  }

  /// Notes when all before it has finished, and holds back all after it. Without timestamps it does nothing.
  void mark_time() {
    if (*queries_ == VkQueryPool{}) return;
    api_.vkCmdWriteTimestamp(batches_.back(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *queries_, marks_++);
    barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  }

  void finish() { check(api_.vkEndCommandBuffer(batches_.back()), action); }

  /// Requires `finish`.
  void run() const { context_.run(batches_, *fence_); }

  /// The nanoseconds from each mark to the next, in the last run.
  std::vector<double> intervals() const {
    std::vector<std::uint64_t> ticks(marks_);
    check(api_.vkGetQueryPoolResults(context_.device(), *queries_, 0, marks_, 8 * ticks.size(), ticks.data(), 8,
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "reading the timestamps");
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - context_.adapter().timestamp_bits);
    std::vector<double> times;
    for (std::size_t mark = 1; mark < ticks.size(); ++mark) {
      times.push_back(static_cast<double>((ticks[mark] - ticks[mark - 1]) & mask) *
                      static_cast<double>(context_.limits().timestampPeriod));
    }
    return times;
  }

 private:
  static constexpr const char* action = "recording commands";

  /// A driver resets a GPU that spends about two seconds on one submission. This is a fraction of that on the slowest.
  std::int64_t most_batch_work() const {
    return context_.adapter().info.kind == GpuKind::discrete ? 20'000'000'000 : 1'000'000'000;
  }

  static bool conflict(const Dispatch& a, const Dispatch& b) {
    const auto writes_to = [](const Dispatch& writer, const Dispatch& other) {
      return std::ranges::any_of(other.places,
                                 [&](const Place& place) { return place.overlaps(writer.places.back()); });
    };
    return writes_to(a, b) || writes_to(b, a);
  }

  void start_batch() {
    auto request = tagged<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    request.commandPool = *pool_;
    request.commandBufferCount = 1;
    check(api_.vkAllocateCommandBuffers(context_.device(), &request, &batches_.emplace_back()), action);
    const auto start = tagged<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(api_.vkBeginCommandBuffer(batches_.back(), &start), action);
    batch_work_ = 0;
  }

  const Context& context_;
  const Api& api_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  Owned<VkQueryPool> queries_;
  std::vector<VkCommandBuffer> batches_;
  std::vector<const Dispatch*> running_;  ///< Since the last barrier.
  std::int64_t batch_work_ = 0;
  std::uint32_t marks_ = 0;
};

}  // namespace lapwing::detail::vulkan

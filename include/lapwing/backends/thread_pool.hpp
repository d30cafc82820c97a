#pragma once
// Threads for any backend.

#include <memory>
#include <utility>

#include "lapwing/backends/backend.hpp"
#include "lapwing/backends/workers.hpp"

namespace lapwing {

/// `Inner`'s kernels on several threads: `ThreadPool<Simd> backend{2}`. Its copies, and the operators and sessions made
/// with it, share the threads, which end with the last of them. Small jobs stay on the caller, and no result depends on
/// the count.
template <Backend Inner, Executor Threads = Workers>
class ThreadPool : public Inner {
 public:
  explicit ThreadPool(Index threads, Inner inner = {}) requires std::same_as<Threads, Workers>
      : Inner(std::move(inner)), executor_(std::make_shared<Workers>(threads)) {}

  /// On the application's own executor.
  explicit ThreadPool(Threads executor, Inner inner = {})
      : Inner(std::move(inner)), executor_(std::make_shared<Threads>(std::move(executor))) {}

  const Inner& inner() const { return *this; }
  Index threads() const { return executor_->threads(); }
  void parallel_for(Index tasks, Index workers, TaskFunction task) const {
    executor_->parallel_for(tasks, workers, task);
  }

 private:
  std::shared_ptr<const Threads> executor_;
};

namespace detail {

template <Backend Inner, Executor Threads>
inline constexpr bool is_handle<ThreadPool<Inner, Threads>> = is_handle<Inner>;

}  // namespace detail
}  // namespace lapwing

#pragma once
// The one backend type that the engine is compiled for, whatever the user passes.

#include <concepts>
#include <type_traits>

#include "lapwing/backends/backend.hpp"
#include "lapwing/backends/dispatch.hpp"

namespace lapwing {

/// Refers to any backend: its kernels and its executor. One with state, such as a pool, must outlive this object and
/// the sessions made with it.
class AnyBackend : public Dispatch {
 public:
  // NOLINTBEGIN(*-explicit-*): any backend is one
  AnyBackend(const Dispatch& kernels = {}) : Dispatch(kernels) {}

  template <StaticBackend B>
  requires std::is_empty_v<B> AnyBackend(const B& /*stateless*/) : Dispatch(of<B>()) {}

  template <Backend B>
  requires(!std::is_empty_v<B> && !std::same_as<B, Dispatch> && !std::same_as<B, AnyBackend>)
      AnyBackend(const B& backend)
      : Dispatch(kernels_of(backend)), threads_(backend.threads()) {
    if constexpr (Executor<B>) {
      executor_ = &backend;
      parallel_for_ = [](const void* executor, Index tasks, Index workers, TaskFunction task) {
        static_cast<const B*>(executor)->parallel_for(tasks, workers, task);
      };
    }
  }

  // NOLINTEND(*-explicit-*)

  /// A temporary with state would be gone before its first use.
  template <Backend B>
  requires(!std::is_empty_v<B> && !std::same_as<B, Dispatch> && !std::same_as<B, AnyBackend>) AnyBackend(const B&&)
  = delete;

  Index threads() const { return threads_; }
  void parallel_for(Index tasks, Index workers, TaskFunction task) const {
    parallel_for_(executor_, tasks, workers, task);
  }

 private:
  template <Backend B>
  static Dispatch kernels_of(const B& backend) {
    // A pool of exactly `Dispatch` needs no second table. One that derives from it may have kernels of its own.
    if constexpr (requires { requires std::same_as<decltype(backend.inner()), const Dispatch&>; }) {
      return backend.inner();
    } else {
      return borrowing(backend);
    }
  }

  Index threads_ = 1;
  const void* executor_ = nullptr;
  void (*parallel_for_)(const void*, Index, Index, TaskFunction) = [](const void*, Index tasks, Index,
                                                                      TaskFunction task) {
    for (Index index = 0; index < tasks; ++index) task(index, 0);
  };
};

}  // namespace lapwing

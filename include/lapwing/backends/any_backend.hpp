#pragma once
// The one backend type that the engine is compiled for, whatever the user passes.

#include <concepts>
#include <memory>
#include <type_traits>

#include "lapwing/backends/backend.hpp"
#include "lapwing/backends/dispatch.hpp"

namespace lapwing {

class AnyBackend;

namespace detail {

template <>
inline constexpr bool is_handle<AnyBackend> = true;

template <class B>
concept HasOwnState = !std::same_as<B, Dispatch> && !std::same_as<B, AnyBackend> && Backend<B> && !std::is_empty_v<B>;

}  // namespace detail

/// Any backend's kernels and executor. It keeps Lapwing's own backends alive, and refers to a user's that has state.
class AnyBackend : public Dispatch {
 public:
  // NOLINTBEGIN(*-explicit-*): any backend is one
  AnyBackend(const Dispatch& kernels = {}) : Dispatch(kernels) {}

  template <StaticBackend B>
  requires std::is_empty_v<B> AnyBackend(const B& /*stateless*/) : Dispatch(of<B>()) {}

  template <detail::HasOwnState B>
  AnyBackend(const B& backend) : AnyBackend(held(backend)) {}
  // NOLINTEND(*-explicit-*)

  template <detail::HasOwnState B>
  requires(!detail::is_handle<B>) AnyBackend(const B&& temporary_with_state)
  = delete;

  Index threads() const { return threads_; }
  void parallel_for(Index tasks, Index workers, TaskFunction task) const {
    parallel_for_(backend_.get(), tasks, workers, task);
  }

 private:
  template <Backend B>
  explicit AnyBackend(const std::shared_ptr<const B>& backend)
      : Dispatch(kernels_of(*backend)), threads_(backend->threads()), backend_(backend) {
    if constexpr (Executor<B>) {
      parallel_for_ = [](const void* executor, Index tasks, Index workers, TaskFunction task) {
        static_cast<const B*>(executor)->parallel_for(tasks, workers, task);
      };
    }
  }

  /// A copy of a handle, and otherwise a pointer that owns nothing.
  template <Backend B>
  static std::shared_ptr<const B> held(const B& backend) {
    if constexpr (detail::is_handle<B>) {
      return std::make_shared<const B>(backend);
    } else {
      return {std::shared_ptr<const B>{}, &backend};
    }
  }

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
  std::shared_ptr<const void> backend_;
  void (*parallel_for_)(const void*, Index, Index, TaskFunction) = [](const void*, Index tasks, Index,
                                                                      TaskFunction task) {
    for (Index index = 0; index < tasks; ++index) task(index, 0);
  };
};

}  // namespace lapwing

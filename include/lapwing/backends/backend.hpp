#pragma once
// What a backend is, and how an operator's work is shared out among its threads.
//
// A backend supplies kernels (`run(job)` for the jobs of kernels/jobs.hpp, and the `target()` that they are packed
// for) and an executor. To change one kernel, derive from a backend and overload `run`.

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing {

template <class B>
concept Backend = detail::HasKernel<B, detail::Convolve<float>> && requires(const B& backend) {
  { backend.name() } -> std::convertible_to<const char*>;
  { backend.isa() } -> std::convertible_to<const char*>;
  { backend.target() } -> std::same_as<Target>;
  { backend.threads() } -> std::convertible_to<Index>;
};

/// A backend whose kernels are known at compile time, as typed operators need for their constant sizes.
template <class B>
concept StaticBackend = Backend<B> && requires {
  typename std::integral_constant<Index, B::target().lanes>;
};

/// A borrowed `void(Index task, Index worker)`. Calls that overlap in time have different workers.
class TaskFunction {
 public:
  template <std::invocable<Index, Index> Function>
  TaskFunction(const Function& function)  // NOLINT(*-explicit-*): a lambda is a task
      : function_(&function), call_([](const void* erased, Index task, Index worker) {
          (*static_cast<const Function*>(erased))(task, worker);
        }) {}

  void operator()(Index task, Index worker) const { call_(function_, task, worker); }

 private:
  const void* function_;
  void (*call_)(const void*, Index, Index);
};

/// Runs tasks 0 to `tasks - 1`, each once, on workers numbered below `workers`, and returns when all are done.
template <class E>
concept Executor = requires(const E& executor, Index tasks, Index workers, TaskFunction task) {
  { executor.threads() } -> std::convertible_to<Index>;
  executor.parallel_for(tasks, workers, task);
};

namespace detail {

/// Whether a copy of `B` is as good as the original. Layers and sessions keep a copy of such a backend. They refer to
/// any other, whose state its owner may want to look at, and so refuse a temporary.
template <class B>
inline constexpr bool is_handle = std::is_empty_v<B>;

/// How an operator's output can be cut up.
struct Workload {
  Index units = 1;          ///< Rows or pixels: what the operator takes a range of.
  Index granule = 1;        ///< Ranges that start on a multiple of this waste no work.
  Index cost = 0;           ///< In all, roughly in multiply-adds.
  Index scratch_bytes = 0;  ///< For each worker; a multiple of `buffer_alignment`.
  /// Above 1 where each thread should rather take a share of the columns, and so of the weights.
  Index column_parts = 1;
};

/// One call's share of a workload.
struct Slice {
  Range units = {};
  std::byte* scratch = nullptr;
  Index part = 0;
  Index parts = 1;
};

/// Less work than this, a microsecond or two, does not repay handing it to another thread.
inline constexpr Index least_cost_per_thread = 60'000;

/// Into how many parts a workload can be cut.
constexpr Index pieces_of(const Workload& work) {
  return work.column_parts > 1 ? work.column_parts : ceil_div(work.units, work.granule);
}

/// How many of `threads` the workload is worth.
constexpr Index workers_for(const Workload& work, Index threads) {
  return larger<Index>(1, smaller(smaller(threads, pieces_of(work)), work.cost / least_cost_per_thread));
}

/// Calls `body(slice)` until the workload is covered. With scratch for fewer workers than the backend has threads,
/// fewer are used.
template <Backend B, std::invocable<const Slice&> Body>
void share_out([[maybe_unused]] const B& backend, const Workload& work, std::span<std::byte> scratch,
               const Body& body) {
  if (work.units == 0) return;
  if constexpr (Executor<B>) {
    const bool by_columns = work.column_parts > 1;
    const Index pieces = pieces_of(work);
    Index workers = workers_for(work, backend.threads());
    if (work.scratch_bytes > 0) workers = smaller(workers, static_cast<Index>(scratch.size()) / work.scratch_bytes);
    if (workers > 1) {
      // Long jobs are cut finer, so that a thread that falls behind can be relieved.
      const Index rounds =
          by_columns ? 1
                     : clamped<Index>(smaller(work.cost / (64 * least_cost_per_thread), pieces / 8) / workers, 1, 4);
      const Index tasks = workers * rounds;
      backend.parallel_for(tasks, workers, [&](Index task, Index worker) {
        std::byte* own = scratch.data() + worker * work.scratch_bytes;
        body(by_columns ? Slice{{0, work.units}, own, task, tasks}
                        : Slice{share_of(work.units, task, tasks, work.granule), own});
      });
      return;
    }
  }
  body(Slice{{0, work.units}, scratch.data()});
}

}  // namespace detail
}  // namespace lapwing

#pragma once
// Kernels as function pointers: how loaded models, and code built for another instruction set, reach them.

#include <concepts>
#include <type_traits>

#include "lapwing/kernels/jobs.hpp"
#include "lapwing/kernels/target.hpp"

namespace lapwing::detail {

template <class Job>
struct KernelEntry {
  /// Null where the table's owner has no such kernel. `kernels` is the object that the table was made for.
  void (*call)(const void* kernels, const Job& job) = nullptr;
  bool is_scalar = true;
  bool is_overload = false;  ///< A derived backend has put it in the place of its base's kernel.
};

template <auto Function>
struct FunctionTag {};

/// Each backend of Lapwing that can be derived from names itself `Builtin`. These hold if `run` is still that one's.
template <class Kernels, class Job>
concept InheritsStaticKernel = requires(const Job& job) {
  Kernels::run(job);
  requires std::same_as < FunctionTag < static_cast<void (*)(const Job&)>(&Kernels::run)
  >, FunctionTag < static_cast<void (*)(const Job&)>(&Kernels::Builtin::run) >> ;
};

template <class Kernels, class Job>
concept InheritsMemberKernel = requires(void (*take)(void (Kernels::Builtin::*)(const Job&) const)) {
  take(&Kernels::run);
};

template <class Kernels, class Job>
concept OverloadsKernel = std::is_class_v<typename Kernels::Builtin> && !InheritsStaticKernel<Kernels, Job> &&
                          !InheritsMemberKernel<Kernels, Job>;

template <class Jobs>
struct BasicKernelTable;

template <class... Jobs>
struct BasicKernelTable<JobList<Jobs...>> : KernelEntry<Jobs>... {
  /// The kernels that `Kernels` has. Static ones ignore the object, which may then be null.
  template <class Kernels>
  static constexpr BasicKernelTable of() {
    return {entry<Kernels, Jobs>()...};
  }

 private:
  template <class Kernels, class Job>
  static constexpr KernelEntry<Job> entry() {
    constexpr bool is_scalar = requires { requires Kernels::template is_scalar<Job>; };
    constexpr bool is_overload = OverloadsKernel<Kernels, Job>;
    if constexpr (requires(const Job& job) { Kernels::run(job); }) {
      return {[](const void* /*kernels*/, const Job& job) { Kernels::run(job); }, is_scalar, is_overload};
    } else if constexpr (HasKernel<Kernels, Job>) {
      return {[](const void* kernels, const Job& job) { static_cast<const Kernels*>(kernels)->run(job); }, is_scalar,
              is_overload};
    } else {
      return {};
    }
  }
};

using KernelTable = BasicKernelTable<AllJobs>;

/// What a translation unit built for one instruction set exports.
struct KernelSet {
  const char* name;
  const char* isa;
  Target target;
  KernelTable table;
};

}  // namespace lapwing::detail

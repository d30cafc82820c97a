#pragma once
// A backend whose kernels are chosen at run time.

#include <concepts>

#include "lapwing/backends/scalar.hpp"
#include "lapwing/kernels/table.hpp"

namespace lapwing {

/// Forwards each job through a table of kernels, or to `Scalar` where the table has none. Cheap to copy.
class Dispatch {
 public:
  using Builtin = Dispatch;

  /// The scalar kernels.
  Dispatch() = default;
  /// `kernels` is the object that the table's entries are called on, if they need one.
  explicit Dispatch(const detail::KernelSet& set, const void* kernels = nullptr)
      : name_(set.name), isa_(set.isa), target_(set.target), table_(&set.table), kernels_(kernels) {}

  /// The kernels of a backend that has no state.
  template <StaticBackend B>
  static Dispatch of() {
    static constexpr B backend{};
    return borrowing(backend);
  }

  /// The kernels of a backend that outlives the result.
  template <Backend B>
  static Dispatch borrowing(const B& backend) {
    static constexpr detail::KernelTable table = detail::KernelTable::of<B>();
    Dispatch dispatch;
    dispatch.name_ = backend.name();
    dispatch.isa_ = backend.isa();
    dispatch.target_ = backend.target();
    dispatch.table_ = &table;
    dispatch.kernels_ = &backend;
    if constexpr (std::derived_from<B, Dispatch>) dispatch.base_ = &backend;
    return dispatch;
  }

  template <Backend B>
  static Dispatch borrowing(const B&& temporary) = delete;

  const char* name() const { return name_; }
  const char* isa() const { return isa_; }
  Target target() const { return target_; }
  static constexpr Index threads() { return 1; }

  /// Whose kernel runs `Job`: an instruction set, another backend's name, or "scalar".
  template <class Job>
  const char* provider() const {
    if (entry<Job>().is_overload) return name_;
    if (base_ != nullptr && entry<Job>().call != nullptr) return base_->provider<Job>();
    if (entry<Job>().is_scalar) return Scalar::name();
    return target_.is_vector() ? isa_ : name_;
  }

  template <class Job>
  requires detail::HasKernel<Scalar, Job>
  void run(const Job& job) const {
    if (const auto call = entry<Job>().call) return call(kernels_, job);
    Scalar::run(job);
  }

 private:
  template <class Job>
  const detail::KernelEntry<Job>& entry() const {
    return *table_;
  }

  static constexpr detail::KernelTable no_kernels{};

  const char* name_ = Scalar::name();
  const char* isa_ = Scalar::isa();
  Target target_ = Scalar::target();
  const detail::KernelTable* table_ = &no_kernels;
  const void* kernels_ = nullptr;
  const Dispatch* base_ = nullptr;  ///< Of a backend that derives from this class: it runs what that leaves.
};

template <>
inline constexpr bool detail::is_handle<Dispatch> = true;

}  // namespace lapwing

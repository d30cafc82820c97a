#pragma once
// What a node does, with its attributes, behind one type. Making one compiles none of its operator's code: that is
// left to graph/adapter.hpp.

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include "lapwing/graph/step.hpp"
#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

class Operands;
class Preparation;

/// A node that only a host can have, such as a composite or a user's function. `infer` checks the operands and sets
/// the outputs' shapes, and `prepare` gives the closure that runs. Both throw `Failure`.
template <class D>
concept HostDefinition = requires(const D& definition, Operands& operands, Preparation& preparation) {
  { D::arity } -> std::convertible_to<Arity>;
  { definition.name() } -> std::convertible_to<std::string>;
  definition.infer(operands);
  { definition.prepare(preparation) } -> std::same_as<Closure>;
}
&&std::copyable<D>;  // Last, or asking whether an `Operation` can be copied would ask this again.

template <class D>
concept Definition = OperatorType<D> || HostDefinition<D>;

/// A `HostDefinition`, on untyped memory.
struct HostMethods {
  void (*infer)(const void* definition, Operands& operands);
  Closure (*prepare)(const void* definition, Preparation& preparation);
};

/// Of a struct's own name, without its namespaces. An operator with a typed layer lies in that of its unit's
/// instruction set, and must still be recognised by a unit that was built with other flags.
template <class Op>
consteval auto hash_of_name() {
  unsigned long long hash = 0;
  for (const char* letter = __PRETTY_FUNCTION__; *letter != 0; ++letter)
    hash = *letter == ':' ? 0 : hash * 131 + static_cast<unsigned char>(*letter);
  return hash;
}

template <unsigned long long Name>
inline char operator_mark = 0;

/// Any definition. It is immutable, so copies of a graph share it.
class Operation {
 public:
  Operation() = default;

  // NOLINTBEGIN(*-explicit-*): any definition is one
  template <OperatorType Op>
  Operation(const Op& op) : Operation(kind_of<Op>(), operator_traits(op), new Op(op), &destroy<Op>) {}

  template <HostDefinition D>
  Operation(D definition)
      : Operation(&host_methods<D>, {.arity = D::arity}, new D(std::move(definition)), &destroy<D>) {
    host_ = &host_methods<D>;
    host_name_ = [](const void* held) -> std::string { return static_cast<const D*>(held)->name(); };
  }
  // NOLINTEND(*-explicit-*)

  /// False once a pass has removed the node.
  explicit operator bool() const { return held_ != nullptr; }

  std::string name() const { return host_ != nullptr ? host_name_(held_.get()) : traits_.name; }
  const Traits& traits() const { return traits_; }
  Arity arity() const { return traits_.arity; }

  /// The definition, if it is a `D`.
  template <Definition D>
  const D* as() const {
    return kind_ == kind_of<D>() ? static_cast<const D*>(held_.get()) : nullptr;
  }

  // For the adapter.

  /// An address that stands for the type.
  template <Definition D>
  static constexpr const void* kind_of() {
    if constexpr (OperatorType<D>) {
      return &operator_mark<hash_of_name<D>()>;
    } else {
      return &host_methods<D>;
    }
  }

  const void* kind() const { return kind_; }
  const std::shared_ptr<const void>& held() const { return held_; }
  const HostMethods* host() const { return host_; }  ///< Null for an operator.

 private:
  Operation(const void* kind, const Traits& traits, const void* held, void (*deleter)(const void*))
      : kind_(kind), traits_(traits), held_(held, deleter) {}

  template <class D>
  static void destroy(const void* held) {
    delete static_cast<const D*>(held);
  }

  template <HostDefinition D>
  static constexpr HostMethods host_methods{
      [](const void* held, Operands& operands) { static_cast<const D*>(held)->infer(operands); },
      [](const void* held, Preparation& preparation) { return static_cast<const D*>(held)->prepare(preparation); }};

  const void* kind_ = nullptr;
  Traits traits_;
  std::shared_ptr<const void> held_;
  const HostMethods* host_ = nullptr;
  std::string (*host_name_)(const void*) = nullptr;
};

}  // namespace lapwing::detail

#pragma once
// What a node does, with its attributes, behind one type.

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "lapwing/graph/operators.hpp"
#include "lapwing/graph/step.hpp"

namespace lapwing::detail {

class Operands;
class Preparation;

inline constexpr Index any_number = PTRDIFF_MAX;

/// How many operands an operator has. Inputs past the required ones may be absent.
struct Arity {
  Index required_inputs = 1;
  Index most_inputs = 1;
  Index outputs = 1;
};

/// An operator, as the graph knows it: a struct of attributes. `infer` checks the operands and sets the outputs'
/// shapes; `prepare` packs whatever can be packed and returns the step that runs. Both throw `Failure`.
/// One that devices can take also has `describe`, which gives its form of graph/operators.hpp.
template <class D>
concept Definition = requires(const D& definition, Operands& operands, Preparation& preparation) {
  { definition.name() } -> std::convertible_to<std::string>;
  { D::arity } -> std::convertible_to<Arity>;
  definition.infer(operands);
  { definition.prepare(preparation) } -> std::same_as<Step>;
}
&&std::copyable<D>;  // Last, or asking whether an `Operation` can be copied would ask this again.

/// Any definition. It is immutable, so copies of a graph share it.
class Operation {
 public:
  Operation() = default;
  template <Definition D>
  Operation(D definition) : held_(std::make_shared<const Holder<D>>(std::move(definition))) {}  // NOLINT(*-explicit-*)

  /// False once a pass has removed the node.
  explicit operator bool() const { return held_ != nullptr; }

  std::string name() const { return held_->name(); }
  Arity arity() const { return held_->arity(); }
  void infer(Operands& operands) const { held_->infer(operands); }
  Step prepare(Preparation& preparation) const { return held_->prepare(preparation); }
  Operator describe(const Preparation& preparation) const { return held_->describe(preparation); }

  /// The definition, if it is a `D`.
  template <Definition D>
  const D* as() const {
    return held_ && held_->type() == &type_tag<D> ? &static_cast<const Holder<D>&>(*held_).definition : nullptr;
  }

 private:
  template <Definition D>
  static inline char type_tag = 0;

  struct Interface {
    virtual ~Interface() = default;
    virtual const char* type() const = 0;
    virtual std::string name() const = 0;
    virtual Arity arity() const = 0;
    virtual void infer(Operands& operands) const = 0;
    virtual Step prepare(Preparation& preparation) const = 0;
    virtual Operator describe(const Preparation& preparation) const = 0;
  };

  template <Definition D>
  struct Holder final : Interface {
    explicit Holder(D held) : definition(std::move(held)) {}
    const char* type() const override { return &type_tag<D>; }
    std::string name() const override { return definition.name(); }
    Arity arity() const override { return D::arity; }
    void infer(Operands& operands) const override { definition.infer(operands); }
    Step prepare(Preparation& preparation) const override { return definition.prepare(preparation); }

    Operator describe([[maybe_unused]] const Preparation& preparation) const override {
      if constexpr (requires { definition.describe(preparation); }) {
        return definition.describe(preparation);
      } else {
        return {};
      }
    }

    D definition;
  };

  std::shared_ptr<const Interface> held_;
};

}  // namespace lapwing::detail

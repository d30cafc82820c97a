#pragma once
// Composite operators, which are written as a few simpler ones.
//
// A composite is expanded during shape inference, and again for new input shapes. So its function can look at the
// shape, the type and, where they are constant, the elements of its inputs and of each value that it makes.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/builder.hpp"

namespace lapwing::detail {

namespace nodes {

struct Composite {
  static constexpr Arity arity{0, any_number, any_number};

  std::string operator_name;
  std::function<void(Builder&)> expand;
  std::vector<Index> callees = {};                  ///< The subgraphs that it may call.
  bool is_loop = false;                             ///< The callees are a condition and a body.
  std::optional<std::string> needed_operator = {};  ///< One that the session must be given.

  std::string name() const { return operator_name; }
  // It is expanded before either could be called.
  [[noreturn]] static void infer(Operands& /*node*/) { throw NeedsRunTimeValue{}; }
  [[noreturn]] static Closure prepare(Preparation& /*node*/) { throw NeedsRunTimeValue{}; }
};

/// A composite that calls `expand(builder, attributes...)`, which either finishes the builder or returns the results.
/// One instantiation serves all functions of a signature.
template <class Results, std::copyable... Attributes>
Operation composite(std::string name, Results (*expand)(Builder&, Attributes...),
                    std::type_identity_t<Attributes>... attributes) {
  return Composite{std::move(name), [=](Builder& builder) {
                     if constexpr (std::is_void_v<Results>) {
                       expand(builder, attributes...);
                     } else {
                       builder.finish(expand(builder, attributes...));
                     }
                   }};
}

}  // namespace nodes

/// The subgraphs that a node may call.
inline std::span<const Index> callees_of(const Node& node) {
  const nodes::Composite* composite = node.operation.as<nodes::Composite>();
  return composite == nullptr ? std::span<const Index>{} : composite->callees;
}

inline bool is_loop(const Node& node) {
  const nodes::Composite* composite = node.operation.as<nodes::Composite>();
  return composite != nullptr && composite->is_loop;
}

}  // namespace lapwing::detail

#pragma once
// The plan of any operator of ops/list.hpp as lists of fields. This is all that the exporter compiles for each.

#include <span>
#include <string>
#include <string_view>

#include "lapwing/graph/adapter.hpp"
#include "lapwing/kernels/product/mcu_format.hpp"

namespace lapwing::detail::codegen {

struct Listing {
  std::string operator_type = {};  ///< The name of its struct in `ops::`.
  Index case_index = 0;
  bool is_exportable = false;
  FieldList plan = {};
  FieldList prepared = {};
  FieldList weights = {};
  mcu::Needs needs = mcu::Needs::none();
};

/// A signature that ends with the name of `Op`, and a bracket.
template <class Op>
const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

inline std::string type_named_by(std::string_view signature) {
  const std::size_t begin = signature.rfind("::") + 2;
  return std::string{signature.substr(begin, signature.rfind(']') - begin)};
}

template <OperatorType Op, class Case>
void list_case(const Step& step, const Specs& node, Listing& listing) {
  using Plan = PlanFor<Op, Case>;
  using Prepared = PreparedFor<Op, Case>;
  if constexpr (HasFields<Plan>) {
    listing.is_exportable = true;
    typed<Plan>(step.code.plan.data()).fields(listing.plan);
    if (Op::traits.multiplies) listing.needs = {.depthwise = false, .spare_channels = false};
    if constexpr (HasFields<Prepared>) {
      [[maybe_unused]] const Op& op = typed<Op>(step.code.op.get());
      const Prepared& prepared = typed<Prepared>(step.code.prepared->prepared.data());
      prepared.fields(listing.prepared);
      if constexpr (HasWeights<Op, Case>) op.weights(node, prepared).fields(listing.weights);
      if constexpr (requires { prepared.needs(op.weights(node, prepared)); })
        listing.needs = prepared.needs(op.weights(node, prepared));
      [[maybe_unused]] const Plan& plan = typed<Plan>(step.code.plan.data());
      if constexpr (requires { plan.without_unused(listing.needs); })
        listing.needs = plan.without_unused(listing.needs);
    }
  }
}

template <OperatorType Op, class... Cases>
void list_operator(TypeList<Cases...> /*cases*/, const Step& step, const Specs& node, Listing& listing) {
  constexpr void (*cases[])(const Step&, const Specs&, Listing&) = {&list_case<Op, Cases>...};
  listing.operator_type = type_named_by(signature_with<Op>());
  cases[listing.case_index](step, node, listing);
}

template <OperatorType... Ops>
void list_any(TypeList<Ops...> /*all*/, const void* kind, const Step& step, const Specs& node, Listing& listing) {
  ((kind == Operation::kind_of<Ops>() ? list_operator<Ops>(cases_of<Ops>(), step, node, listing) : void()), ...);
}

/// Requires an operator, and its step as bound to `node`, with constant weights.
inline Listing listing_of(const Operation& operation, const Step& step, const Specs& node) {
  Listing listing{.case_index = step.code.methods - methods_of(operation).cases.data()};
  list_any(AllOperators{}, operation.kind(), step, node, listing);
  return listing;
}

}  // namespace lapwing::detail::codegen

#pragma once
// How an exported model spells its plans, and runs them.

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "lapwing/ops/operator.hpp"

namespace lapwing::detail {

/// The plan of one case of an operator, and what that case prepares.
template <OperatorType Op, Index Case = 0>
using PlanOf = PlanFor<Op, CaseOf<Op, Case>>;

template <OperatorType Op, Index Case = 0>
using PreparedOf = PreparedFor<Op, CaseOf<Op, Case>>;

/// An enumerator, by its number.
struct Choice {
  int number;

  template <class E>
  requires std::is_enum_v<E>
  constexpr operator E() const { return static_cast<E>(number); }  // NOLINT(*-explicit-*)
};

/// An array of words, as a pointer to the elements that it holds.
struct ElementsOf {
  const void* words;

  template <std::semiregular T>
  operator const T*() const {  // NOLINT(*-explicit-*)
    return as<T>(words);
  }
};

/// For a plan whose units are several pixels each.
constexpr Range units_among(Range pixels, Index pixels_per_unit) {
  return {pixels.begin / pixels_per_unit, pixels.end / pixels_per_unit};
}

/// Computes some units of `output`. A board does not ask whether its values break a rule.
template <PlanType Plan, Backend B, std::same_as<DirectOperand>... Inputs>
[[gnu::always_inline]] inline void run_direct(const Plan& plan, const B& backend, const Slice& slice,
                                              const DirectOperand& output, const Inputs&... inputs) {
  const Binding bindings[] = {inputs.binding()..., output.binding()};
  (void)run_slice(plan, backend, {bindings, bindings + sizeof...(Inputs)}, slice);
}

/// Each operand is its `Pixels`, or `absent`.
template <PlanType Plan, Backend B, Element Out, std::convertible_to<DirectOperand>... Inputs>
[[gnu::always_inline]] inline void run_plan(const Plan& plan, const B& backend, Range units, std::byte* scratch,
                                            const Pixels<Out>& output, const Inputs&... inputs) {
  if (!units.empty()) run_direct(plan, backend, {units, scratch}, output, DirectOperand{inputs}...);
}

/// For a plan with several outputs.
template <PlanType Plan, Backend B, std::size_t Outputs, std::convertible_to<DirectOperand>... Inputs>
void run_plan(const Plan& plan, const B& backend, Range units, std::byte* scratch,
              const DirectOperand (&outputs)[Outputs], const Inputs&... inputs) {
  constexpr std::size_t count = sizeof...(Inputs);
  const DirectOperand given[] = {DirectOperand{inputs}...};
  Binding bindings[count + Outputs];
  for (std::size_t index = 0; index < count + Outputs; ++index)
    bindings[index] = (index < count ? given[index] : outputs[index - count]).binding();
  (void)run_slice(plan, backend, {bindings, bindings + count}, {units, scratch});
}

inline constexpr DirectOperand absent;

}  // namespace lapwing::detail

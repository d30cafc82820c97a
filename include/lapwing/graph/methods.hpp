#pragma once
// Each operator of ops/list.hpp as a table of functions on untyped memory. This is all that is compiled for each.

#include <new>
#include <span>
#include <type_traits>

#include "lapwing/backends/any_backend.hpp"
#include "lapwing/graph/field_list.hpp"
#include "lapwing/graph/operation.hpp"
#include "lapwing/ops/list.hpp"
#include "lapwing/ops/packed_label.hpp"

namespace lapwing::detail {

struct OperatorMethods {
  const void* kind;
  ElementType (*output_type)(const void* op, const Specs& node, Index output);
  Result<Shape> (*infer)(const void* op, const Specs& node, Index output);
  Result<> (*check)(const void* op, const Specs& node);
  std::span<const PlanMethods> cases;
};

template <class T>
const T& typed(const void* memory) {
  return *static_cast<const T*>(memory);
}

/// Its address stands for the type.
template <class Prepared>
inline constexpr char prepared_kind = 0;

/// What depends on the plan alone, and so is shared by all operators that have it.
template <PlanType Plan>
struct PlanAdapter {
  static KernelName kernel(const void* plan, const AnyBackend& backend) { return typed<Plan>(plan).kernel(backend); }
  static Range reads(const void* plan, Range pixels) { return typed<Plan>(plan).reads(pixels); }
  static Violation check(const void* plan, const Tensors& tensors) { return typed<Plan>(plan).check(tensors); }
  static Violation run(const void* plan, const Call& call) {
    return run_slice(typed<Plan>(plan), call.backend, call, call.slice);
  }
};

template <OperatorType Op, class Case>
struct CaseAdapter {
  using Prepared = PreparedFor<Op, Case>;
  using Plan = PlanFor<Op, Case>;
  static_assert(std::is_trivially_copyable_v<Prepared>, "what an operator prepares must be plain data");

  static bool fits(const void* op, const Specs& node) { return case_fits<Case>(typed<Op>(op), node); }

  static Index prepare(const void* op, const Specs& node, void* memory) {
    [[maybe_unused]] const auto* prepared = new (memory) Prepared(prepare_case<Case>(typed<Op>(op), node));
    if constexpr (HasWeights<Op, Case>) return prepared->packed_bytes();
    return 0;
  }

  static bool suits(const void* op, const Specs& node, const void* prepared) {
    return typed<Op>(op).suits(node, typed<Prepared>(prepared));
  }

  static void pack(const void* op, const Specs& node, const void* prepared, std::byte* packed) {
    typed<Prepared>(prepared).pack(typed<Op>(op).weights(node, typed<Prepared>(prepared)), packed);
  }

  static void pack_part(const void* op, const Specs& node, const void* prepared, std::byte* packed, Index part,
                        Index parts) {
    typed<Prepared>(prepared).pack_part(typed<Op>(op).weights(node, typed<Prepared>(prepared)), packed, part, parts);
  }

  static std::uint32_t format(const void* prepared) {
    Fingerprint layout;
    typed<Prepared>(prepared).describe(layout);
    return layout.value();
  }

  static void recipe(const void* op, const Specs& node, const void* prepared, FieldList& list) {
    list(typed<Prepared>(prepared), typed<Op>(op).weights(node, typed<Prepared>(prepared)));
  }

  static Work bind(const void* op, const Specs& node, const void* prepared, void* plan) {
    if constexpr (std::is_same_v<Prepared, NothingPrepared>) {
      return (new (plan) Plan(bind_case<Case>(typed<Op>(op), node, Prepared{})))->work();
    } else {
      return (new (plan) Plan(bind_case<Case>(typed<Op>(op), node, typed<Prepared>(prepared))))->work();
    }
  }

  static constexpr PlanMethods methods() {
    PlanMethods all{.fits = &fits,
                    .prepared_bytes = sizeof(Prepared),
                    .plan_bytes = sizeof(Plan),
                    .bind = &bind,
                    .run = &PlanAdapter<Plan>::run};
    if constexpr (!std::is_same_v<Prepared, NothingPrepared>) all.prepare = &prepare;
    if constexpr (requires(const Op& op, const Prepared& prepared) { op.suits(Specs{}, prepared); }) all.suits = &suits;
    if constexpr (requires(const Prepared& prepared, Fingerprint& layout) { prepared.describe(layout); })
      all.format = &format;
    if constexpr (HasWeights<Op, Case>) {
      all.prepared_kind = &prepared_kind<Prepared>;
      all.pack = &pack;
      if constexpr (requires { &Prepared::pack_part; }) all.pack_part = &pack_part;
      all.recipe = &recipe;
    }
    if constexpr (requires(const Plan& plan, const AnyBackend& backend) { plan.kernel(backend); })
      all.kernel = &PlanAdapter<Plan>::kernel;
    if constexpr (requires(const Plan& plan) { plan.reads(Range{}); }) all.reads = &PlanAdapter<Plan>::reads;
    if constexpr (requires(const Plan& plan) { plan.check(Tensors{}); }) all.check = &PlanAdapter<Plan>::check;
    return all;
  }
};

template <OperatorType Op, class Cases = decltype(cases_of<Op>())>
struct OperatorAdapter;

template <OperatorType Op, class... Cases>
struct OperatorAdapter<Op, TypeList<Cases...>> {
  static ElementType output_type(const void* op, const Specs& node, Index output) {
    return output_type_of(typed<Op>(op), node, output);
  }
  static Result<Shape> infer(const void* op, const Specs& node, Index output) {
    return output_shape_of(typed<Op>(op), node, output);
  }
  static Result<> check(const void* op, const Specs& node) { return check_operands(typed<Op>(op), node); }

  static constexpr PlanMethods cases[] = {CaseAdapter<Op, Cases>::methods()...};
};

template <OperatorType... Ops>
std::span<const OperatorMethods> methods_of_all(TypeList<Ops...> /*list*/) {
  static constexpr OperatorMethods all[] = {{Operation::kind_of<Ops>(), &OperatorAdapter<Ops>::output_type,
                                             &OperatorAdapter<Ops>::infer, &OperatorAdapter<Ops>::check,
                                             OperatorAdapter<Ops>::cases}...};
  return all;
}

/// In the order of ops/list.hpp.
inline std::span<const OperatorMethods> all_methods() { return methods_of_all(AllOperators{}); }

/// Requires an operator.
inline const OperatorMethods& methods_of(const Operation& operation) {
  const std::span<const OperatorMethods> all = all_methods();
  const void* kind = operation.kind();
  for (const OperatorMethods *methods = all.data(), *end = methods + all.size(); methods != end; ++methods) {
    if (methods->kind == kind) return *methods;
  }
  fail(ErrorKind::unsupported, "this operator is missing from ops/list.hpp");
}

}  // namespace lapwing::detail

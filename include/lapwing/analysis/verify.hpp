#pragma once
// Is it right? A model against a reference, tensor by tensor, down to the first node that diverges.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/difference.hpp"
#include "lapwing/analysis/lockstep.hpp"
#include "lapwing/analysis/references.hpp"

namespace lapwing {

struct TensorCheck {
  std::string tensor = {};
  std::string node = {};
  std::string op = {};
  TensorSpec spec = {};
  bool is_output = false;
  /// From the fused plan that users run, in a verification that also runs every node alone.
  bool is_fused = false;
  /// From a plain run on the model's inputs. In the others, each node reads the reference's tensors.
  bool is_whole_run = false;
  /// False for one that only informs, and so passes.
  bool is_judged = true;
  /// Judged by its noise and not by each element: one side is quantised otherwise, or it comes after a rounding of
  /// floats that could not be given the reference's values.
  bool by_noise = false;
  double allowed_noise = 0;
  Difference difference = {};
  std::optional<Shape> expected_shape = {};  ///< Only where that is what differs.
  bool passed = true;
};

struct Verification {
  /// In the order of a run: the nodes alone, those that fail only when fused, and the outputs of a whole run.
  std::vector<TensorCheck> checks = {};
  Index items = 1;
  Rounding rounding = {};
  std::optional<Rounding> explained_by = {};  ///< Another rounding, with which the candidate passes.
  std::vector<std::string> warnings = {};
  /// Every layer is expected to add noise, as against a float model. So the layers are ranked, and the outputs judged.
  bool is_ranking = false;

  bool passed() const { return first_divergence() == nullptr; }

  /// Null if every tensor is within its tolerance.
  const TensorCheck* first_divergence() const {
    const auto found = std::ranges::find(checks, false, &TensorCheck::passed);
    return found == checks.end() ? nullptr : &*found;
  }

  /// The layers that add noise, with the noisiest first. There are none unless `is_ranking`.
  std::vector<TensorCheck> noisiest_layers() const {
    constexpr double last_bits = 1e-6;
    std::vector<TensorCheck> layers;
    std::ranges::copy_if(checks, std::back_inserter(layers), [&](const TensorCheck& check) {
      return is_ranking && !check.is_whole_run && check.difference.noise() > last_bits;
    });
    std::ranges::stable_sort(layers, std::ranges::greater{},
                             [](const TensorCheck& check) { return check.difference.noise(); });
    return layers;
  }
};

struct VerifyOptions {
  Tolerance tolerance = {};
  Index items = 1;
  /// Gives a session that holds an item's inputs, which both sides then copy. By default they are seeded random.
  std::function<Session&(Index item)> inputs = {};
};

namespace detail {

/// Runs the candidate in three ways: node by node and fused, both in step with the reference, and left to itself.
class Verifier {
 public:
  Verifier(const Subject& candidate, Reference& reference, SessionFactory make, const VerifyOptions& options)
      : options_(options),
        reference_(reference),
        alone_(unfused(candidate), make, [&](const ComputedTensor& tensor) { return reference.may_have(tensor); }),
        whole_(candidate, make, keeps_nothing),
        unpaired_(reference.start(alone_, options.items)),
        is_ranking_(options.tolerance.only_noise || reference.is_another_form()) {
    for (std::size_t tensor = 0; tensor < tensors().size(); ++tensor) {
      const std::optional<AnyView> view = alone_.view(tensor);
      has_halves_ = has_halves_ || (view && is_short_real(view->spec().type));
      sees_nodes_ = sees_nodes_ || reference.partner(tensor) != nullptr;
    }
    sees_nodes_ = sees_nodes_ || alone_.has_intermediates();
    if (sees_nodes_ && !is_ranking_ && candidate.options.fuse) fused_.emplace(candidate, make, keeps_nothing);
    for (Checks* checks : {&alone_checks_, &fused_checks_, &whole_checks_}) checks->resize(tensors().size());
  }

  Verification run() {
    for (Index item = 0; item < options_.items; ++item) run_item(item);
    Verification result{.checks = judged_checks(),
                        .items = options_.items,
                        .rounding = whole_.session().rounding(),
                        .is_ranking = is_ranking_};
    std::string example = unpaired_.empty() ? "" : join("'", unpaired_.front(), "'");
    if (unpaired_.size() > 1) example += join(" and ", unpaired_.size() - 1, " more");
    require(std::ranges::any_of(result.checks, &TensorCheck::is_judged), "the two sides have no ",
            result.checks.empty() ? "tensor" : "output", " in common",
            unpaired_.empty() ? "" : ": the model computes no " + example);
    if (!unpaired_.empty())
      result.warnings.push_back(join("not checked, since the model has no such tensor: ", example));
    return result;
  }

 private:
  using Checks = std::vector<std::optional<TensorCheck>>;

  /// Of `Tolerance::noise`, for the few roundings that can flip between two tensors that are replaced.
  static constexpr double share_for_flips = 0.1;

  static bool keeps_nothing(const ComputedTensor& /*tensor*/) { return false; }
  std::span<const ComputedTensor> tensors() const { return alone_.tensors(); }

  void run_item(Index item) {
    if (!options_.inputs) whole_.fill_randomly(item);
    Session& inputs = options_.inputs ? options_.inputs(item) : whole_.session();
    reference_.run(inputs, item);
    if (reference_.can_follow()) {
      lead_reference(inputs, item);
    } else if (sees_nodes_) {
      run_in_step(alone_, alone_checks_, inputs, item);
    }
    if (fused_) run_in_step(*fused_, fused_checks_, inputs, item);
    whole_.run(inputs, item);
    for (std::size_t tensor = 0; tensor < tensors().size(); ++tensor) {
      if (const std::optional<AnyView> actual = whole_.view(tensor))
        check(whole_checks_[tensor], tensor, *actual, item);
    }
  }

  void run_in_step(TracedSession& side, Checks& checks, Session& inputs, Index item) {
    const bool is_fused = &side != &alone_;
    std::vector<bool> is_seen(checks.size());
    Lockstep lockstep{[&](std::size_t tensor, AnyView actual, bool may_have_flipped) -> std::optional<AnyView> {
      if (is_seen[tensor]) return {};
      is_seen[tensor] = true;
      const std::optional<AnyView> expected = check(checks[tensor], tensor, actual, item);
      // Fused operators on halves keep floats between them, where the reference rounds.
      if (checks[tensor] && (may_have_flipped || (is_fused && has_halves_)))
        allow_noise(*checks[tensor], options_.tolerance.noise * share_for_flips);
      return expected;
    }};
    side.run(inputs, item, &lockstep);
    // What no step has written was computed at load, and is no layer.
    for (std::size_t tensor = 0; tensor < checks.size() && !is_fused && !reference_.is_another_form(); ++tensor) {
      const std::optional<AnyView> actual = side.view(tensor);
      if (actual && !is_seen[tensor]) check(checks[tensor], tensor, *actual, item);
    }
  }

  /// A quantised tensor would round and clip the reference's values, and the next layer be blamed for that. So here the
  /// reference's nodes read the candidate's tensors.
  void lead_reference(Session& inputs, Index item) {
    std::vector<std::optional<AnyTensor>> results(tensors().size());
    Lockstep recorder{[&](std::size_t tensor, AnyView actual, bool /*may_have_flipped*/) -> std::optional<AnyView> {
      results[tensor] = copy_of(actual);
      return {};
    }};
    alone_.run(inputs, item, &recorder);
    const auto judge = [&](std::size_t tensor, AnyView expected, bool /*may_have_flipped*/) -> std::optional<AnyView> {
      if (!results[tensor] || results[tensor]->spec().shape != expected.spec().shape) return {};
      const AnyView actual = results[tensor]->view();
      return compare(alone_checks_[tensor], tensor, actual, expected, item) ? std::optional{actual} : std::nullopt;
    };
    reference_.follow(inputs, item, judge);
  }

  static void allow_noise(TensorCheck& check, double noise) {
    check.by_noise = true;
    check.allowed_noise = larger(check.allowed_noise, noise);
  }

  /// Returns the reference's values, if it has any that fit.
  std::optional<AnyView> check(std::optional<TensorCheck>& found, std::size_t index, AnyView actual, Index item) {
    const std::optional<AnyView> expected = reference_.expected(index, actual.spec());
    return expected && compare(found, index, actual, *expected, item) ? expected : std::nullopt;
  }

  /// False if the two cannot stand for each other.
  bool compare(std::optional<TensorCheck>& found, std::size_t index, AnyView actual, AnyView expected, Index item) {
    const ComputedTensor& tensor = tensors()[index];
    const auto is_bare_integer = [](const TensorSpec& spec) { return is_integer(spec.type) && !is_quantized(spec); };
    if (reference_.is_another_form() && tensor.output < 0 &&
        is_bare_integer(actual.spec()) != is_bare_integer(expected.spec()))
      return false;

    // The layers of a quantised model go by the names that they had before.
    const ComputedTensor& layer = reference_.is_another_form() ? *reference_.partner(index) : tensor;
    if (!found) found = {tensor.name, layer.node, layer.op, actual.spec(), tensor.output >= 0};
    if (actual.spec().shape.count() != expected.spec().shape.count()) {
      found->expected_shape = expected.spec().shape;
      return false;
    }
    const auto add = [&] { accumulate(found->difference, actual, expected, tolerance_for(tensor), item); };
    guarded(add, "'" + tensor.name + "'").value();
    if (tensor.rounds_inside && !found->difference.in_levels) allow_noise(*found, options_.tolerance.noise);
    const bool has_levels = is_quantized(actual.spec()) || is_quantized(expected.spec());
    is_ranking_ = is_ranking_ || (has_levels && !found->difference.in_levels);
    return true;
  }

  /// The terms of a sum can cancel, as in the mean of normalised values. What is left then is their rounding errors.
  Tolerance tolerance_for(const ComputedTensor& tensor) {
    constexpr double share_of_terms = 0.01;
    Tolerance tolerance = options_.tolerance;
    if (!alone_.adds_up(tensor.node)) return tolerance;
    std::optional<AnyView> terms = tensor.source >= 0 ? alone_.view(to_size(tensor.source)) : std::nullopt;
    if (tensor.source_input >= 0) terms = alone_.session().input(tensor.source_input);
    if (terms && is_real(terms->spec().type))
      tolerance.absolute += tolerance.relative * share_of_terms * largest_magnitude(*terms);
    return tolerance;
  }

  void judge(TensorCheck& check) const {
    const bool is_quiet = check.by_noise && check.difference.noise() <= check.allowed_noise;
    // In a small tensor, one flipped rounding is much noise.
    const Difference& difference = check.difference;
    const bool is_one_flip =
        check.by_noise && difference.in_levels && difference.unequal == 1 && difference.largest->size == 1;
    const bool is_close = !is_ranking_ && (difference.differing == 0 || is_one_flip);
    check.passed = !check.is_judged || (!check.expected_shape && (is_quiet || is_close));
  }

  /// Whether a node differs by more than right kernels may. Without one, whatever a whole run makes of the last bits
  /// is the model's own sensitivity, which says nothing about the kernels.
  bool has_real_difference(const Checks& checks) const {
    const bool is_loosened = options_.tolerance.relative > Tolerance{}.relative || options_.tolerance.absolute > 0;
    const auto differs = [&](const std::optional<TensorCheck>& check) {
      if (!check || check->by_noise) return false;
      const Difference& difference = check->difference;
      if (difference.in_levels) return difference.unequal > 0;
      return difference.noise() > Tolerance{}.relative && (difference.differing > 0 || is_loosened);
    };
    return std::ranges::any_of(checks, differs);
  }

  std::vector<TensorCheck> judged_checks() {
    std::vector<TensorCheck> all;
    const bool has_outputs = std::ranges::any_of(whole_checks_, [](const auto& check) { return check.has_value(); });
    for (std::optional<TensorCheck>& check : alone_checks_) {
      if (!check) continue;
      if (is_ranking_) allow_noise(*check, options_.tolerance.noise);
      check->is_judged = !is_ranking_ || (!has_outputs && !reference_.is_another_form());
      judge(*check);
      all.push_back(*check);
    }
    // Nodes that differ alone add up inside a fused step, which is no fault of the fusion.
    const bool differs_alone = is_ranking_ || has_real_difference(alone_checks_);
    for (std::size_t tensor = 0; tensor < fused_checks_.size() && !differs_alone; ++tensor) {
      std::optional<TensorCheck>& check = fused_checks_[tensor];
      if (!check) continue;
      check->is_fused = true;
      judge(*check);
      if (!check->passed && (!alone_checks_[tensor] || alone_checks_[tensor]->passed)) all.push_back(*check);
    }
    const bool judges_whole_run = differs_alone || !sees_nodes_ || has_real_difference(fused_checks_);
    for (std::optional<TensorCheck>& check : whole_checks_) {
      if (!check) continue;
      if (is_ranking_) allow_noise(*check, options_.tolerance.noise);
      check->is_fused = sees_nodes_;
      check->is_whole_run = true;
      check->is_judged = judges_whole_run;
      judge(*check);
      all.push_back(*check);
    }
    return all;
  }

  const VerifyOptions& options_;
  Reference& reference_;
  TracedSession alone_;
  TracedSession whole_;
  std::optional<TracedSession> fused_;
  std::vector<std::string> unpaired_;
  bool is_ranking_;
  bool sees_nodes_ = false;  ///< False where the reference has only outputs.
  bool has_halves_ = false;
  Checks alone_checks_;
  Checks fused_checks_;
  Checks whole_checks_;
};

inline Verification verify_against(const Subject& candidate, Reference& reference, SessionFactory make,
                                   const VerifyOptions& options) {
  require(options.items > 0, "there are no inputs to verify with");
  Verification result = Verifier{candidate, reference, make, options}.run();
  if (result.passed() || result.first_divergence()->by_noise) return result;
  for (const Rounding rounding : {Rounding::tflm, Rounding::litert, Rounding::fp32}) {
    if (rounding == result.rounding || result.explained_by) continue;
    Subject other = candidate;
    other.options.rounding = rounding;
    const HostResult<Verification> again = guarded([&] { return Verifier{other, reference, make, options}.run(); });
    if (again && again->passed()) result.explained_by = rounding;
  }
  return result;
}

}  // namespace detail

/// Against another backend, rounding or model. Tensors pair up by name, and outputs also by their place.
inline HostResult<Verification> verify(const Subject& candidate, const Subject& reference, SessionFactory make,
                                       const VerifyOptions& options = {}) {
  return detail::guarded([&] {
    detail::ModelReference model{reference, candidate.graph, make};
    return detail::verify_against(candidate, model, make, options);
  });
}

/// Against saved outputs or intermediate tensors.
inline HostResult<Verification> verify(const Subject& candidate, std::vector<ExpectedTensor> expected,
                                       SessionFactory make, const VerifyOptions& options = {}) {
  return detail::guarded([&] {
    detail::SavedReference saved{std::move(expected)};
    return detail::verify_against(candidate, saved, make, options);
  });
}

}  // namespace lapwing

#pragma once
// Is it right? A model against a reference, tensor by tensor, down to the first node that diverges.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/difference.hpp"
#include "lapwing/analysis/references.hpp"
#include "lapwing/io/random.hpp"

namespace lapwing {

struct TensorCheck {
  std::string tensor = {};
  std::string node = {};
  std::string op = {};
  TensorSpec spec = {};
  bool is_output = false;
  /// From a run that keeps no intermediate tensor, and so has all its fusions.
  bool is_fused = false;
  /// Judged by its noise and not by each element: one side is quantised otherwise, or a quantiser has met floats that
  /// differ in their last bits.
  bool by_noise = false;
  Difference difference = {};
  std::optional<Shape> expected_shape = {};  ///< Only where that is what differs.
  bool passed = true;

  /// Noise inside a model is no failure while its outputs hold.
  bool fails_model() const { return !passed && (is_output || !by_noise); }
};

struct Verification {
  std::vector<TensorCheck> checks = {};  ///< In the order of a run.
  Index items = 1;
  Rounding rounding = {};
  std::optional<Rounding> explained_by = {};  ///< Another rounding, with which the candidate passes.
  std::vector<std::string> warnings = {};

  bool passed() const { return std::ranges::none_of(checks, &TensorCheck::fails_model); }

  /// Null if every tensor is within its tolerance.
  const TensorCheck* first_divergence() const {
    const auto found = std::ranges::find(checks, false, &TensorCheck::passed);
    return found == checks.end() ? nullptr : &*found;
  }
};

struct VerifyOptions {
  Tolerance tolerance = {};
  Index items = 1;
  /// Gives a session that holds an item's inputs, which both sides then copy. By default they are seeded random.
  std::function<Session&(Index item)> inputs = {};
};

namespace detail {

class Verifier {
 public:
  Verifier(const Subject& candidate, Reference& reference, SessionFactory make, const VerifyOptions& options)
      : options_(options),
        reference_(reference),
        traced_(candidate, make, [&](const ComputedTensor& tensor) { return reference.may_have(tensor); }),
        checks_(traced_.tensors().size()),
        fused_checks_(checks_.size()) {
    if (traced_.has_intermediates()) fused_.emplace(candidate, make, [](const ComputedTensor&) { return false; });
  }

  Verification run() {
    Verification result{.items = options_.items, .rounding = traced_.session().rounding()};
    const std::vector<std::string> unpaired = reference_.start(traced_, options_.items);
    for (Index item = 0; item < options_.items; ++item) run_item(item);
    judge();
    for (const auto* checks : {&checks_, &fused_checks_}) {
      for (const std::optional<TensorCheck>& check : *checks) {
        if (check) result.checks.push_back(*check);
      }
    }
    const std::string example =
        unpaired.empty()
            ? ""
            : join("'", unpaired.front(), "'", unpaired.size() > 1 ? join(" and ", unpaired.size() - 1, " more") : "");
    require(!result.checks.empty(), "the two sides have no tensor in common",
            unpaired.empty() ? "" : ": the model computes no " + example);
    if (!unpaired.empty())
      result.warnings.push_back(join("not checked, since the model has no such tensor: ", example));
    return result;
  }

 private:
  /// How a tensor's two sides stand, which decides what can be asked of those that follow.
  enum class State : std::uint8_t { identical, drifted, noisy };

  void run_item(Index item) {
    Session& inputs = options_.inputs ? options_.inputs(item) : random_inputs(item);
    reference_.run(inputs, item);
    if (fused_) fused_->run(inputs, item);
    traced_.run(inputs, item);
    for (std::size_t tensor = 0; tensor < checks_.size(); ++tensor) {
      check(checks_[tensor], traced_, tensor, item);
      if (fused_) check(fused_checks_[tensor], *fused_, tensor, item);
    }
  }

  Session& random_inputs(Index item) {
    Session& session = traced_.session();
    for (Index port = 0; port < std::ssize(session.inputs()); ++port)
      fill_random(session.input(port), static_cast<std::uint64_t>(item) + (static_cast<std::uint64_t>(port) << 32));
    return session;
  }

  void check(std::optional<TensorCheck>& found, TracedSession& side, std::size_t index, Index item) {
    const std::optional<AnyView> actual = side.view(index);
    const std::optional<AnyView> expected = actual ? reference_.expected(index, actual->spec()) : std::nullopt;
    if (!expected) return;
    const ComputedTensor& tensor = side.tensors()[index];
    if (!found) found = {tensor.name, tensor.node, tensor.op, actual->spec(), tensor.output >= 0, &side != &traced_};
    if (actual->spec().shape.count() != expected->spec().shape.count()) {
      found->expected_shape = expected->spec().shape;
      return;
    }
    guarded([&] { accumulate(found->difference, *actual, *expected, options_.tolerance, item); },
            "'" + tensor.name + "'")
        .value();
    const bool has_levels = is_quantized(actual->spec()) || is_quantized(expected->spec());
    found->by_noise = found->by_noise || options_.tolerance.only_noise || (has_levels && !found->difference.in_levels);
  }

  void judge() {
    std::vector<State> states;
    for (const ComputedTensor& tensor : traced_.tensors()) {
      const std::size_t index = states.size();
      State state = State::identical;
      for (const std::size_t parent : tensor.parents) state = larger(state, states[parent]);
      std::optional<TensorCheck>& own = checks_[index];
      // A float that is off in its last bit can round to another level, which is a far larger step.
      const bool quantizes = tensor.has_byte_weights || (own && own->difference.in_levels);
      if ((state == State::drifted && quantizes) || (own && own->by_noise)) state = State::noisy;
      for (std::optional<TensorCheck>* check : {&own, &fused_checks_[index]}) {
        if (!*check) continue;
        const Difference& difference = (*check)->difference;
        (*check)->by_noise = state == State::noisy;
        (*check)->passed =
            !(*check)->expected_shape &&
            (state == State::noisy ? difference.noise() <= options_.tolerance.noise : difference.differing == 0);
      }
      if (own && own->difference.unequal == 0) state = State::identical;
      if (own && own->difference.unequal > 0 && own->passed && !own->difference.in_levels)
        state = larger(state, State::drifted);
      states.push_back(state);
    }
  }

  const VerifyOptions& options_;
  Reference& reference_;
  TracedSession traced_;
  std::optional<TracedSession> fused_;
  std::vector<std::optional<TensorCheck>> checks_;
  std::vector<std::optional<TensorCheck>> fused_checks_;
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
    detail::ModelReference model{reference, make};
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

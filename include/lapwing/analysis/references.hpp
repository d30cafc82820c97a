#pragma once
// What a model is verified against: another session, or tensors that were saved.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/analysis/lockstep.hpp"
#include "lapwing/analysis/pairing.hpp"
#include "lapwing/analysis/traced_session.hpp"
#include "lapwing/io/values.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing {

/// What a tensor should hold. For a sequence of inputs, the items stand one after another.
struct ExpectedTensor {
  std::string name;
  AnyTensor tensor;
  bool is_raw = false;  ///< Only its bytes count, which have the type of the model's tensor.
};

namespace detail {

/// Where the expected tensors come from.
class Reference {
 public:
  virtual ~Reference() = default;
  /// Whether the candidate should keep this tensor.
  virtual bool may_have(const ComputedTensor& tensor) const = 0;
  /// Pairs its tensors with the candidate's, and returns the names of its own that found no partner and should have.
  virtual std::vector<std::string> start(TracedSession& candidate, Index items) = 0;
  virtual void run(Session& inputs, Index item) = 0;
  /// For a tensor of the candidate's list. It is valid until the next call.
  virtual std::optional<AnyView> expected(std::size_t tensor, const TensorSpec& actual) = 0;

  /// Whether it is a model whose weights are quantised otherwise than the candidate's.
  virtual bool is_another_form() const { return false; }
  /// Where it is a model, the tensor of its own layer for one of the candidate's. Otherwise null.
  virtual const ComputedTensor* partner(std::size_t /*tensor*/) const { return nullptr; }

  /// Whether it is the more precise of two forms. Then it can hold the candidate's values, and not the other way round.
  virtual bool can_follow() const { return false; }
  /// Runs once more, in step with the candidate. The judge is told the numbers of the candidate's tensors.
  virtual void follow(Session& /*inputs*/, Index /*item*/, const Lockstep::Judge& /*judge*/) {}
};

class ModelReference final : public Reference {
 public:
  ModelReference(const Subject& subject, const Graph& candidate, SessionFactory make)
      : model_(unfused(subject), make, [](const ComputedTensor&) { return true; }),
        is_another_form_(narrow_weights(subject.graph) != narrow_weights(candidate)),
        shares_format_(subject.graph.format == candidate.format) {
    for (const ComputedTensor& tensor : model_.tensors()) names_.insert(tensor.name);
    if (precision_lost(subject.graph) < precision_lost(candidate))
      follower_.emplace(unfused(subject), make, [](const ComputedTensor&) { return false; });
  }

  bool may_have(const ComputedTensor& tensor) const override {
    return is_another_form_ || names_.contains(tensor.name);
  }
  bool is_another_form() const override { return is_another_form_; }
  bool can_follow() const override { return follower_.has_value(); }

  void follow(Session& inputs, Index item, const Lockstep::Judge& judge) override {
    std::map<std::size_t, std::size_t> candidates;
    for (std::size_t own = 0; own < candidate_->tensors().size(); ++own) {
      if (const std::optional<std::size_t> place = partners_.of(own)) candidates[*place] = own;
    }
    Lockstep lockstep{[&](std::size_t tensor, AnyView values, bool may_have_flipped) -> std::optional<AnyView> {
      const auto own = candidates.extract(tensor);
      return own ? judge(own.mapped(), values, may_have_flipped) : std::nullopt;
    }};
    follower_->run(inputs, item, &lockstep);
  }

  const ComputedTensor* partner(std::size_t tensor) const override {
    const std::optional<std::size_t> place = partners_.of(tensor);
    if (!place) return nullptr;
    const ComputedTensor& other = model_.tensors()[*place];
    const bool ends_layer = is_clamp(other) && !partners_.is_taken(to_size(other.source));
    return ends_layer ? &model_.tensors()[to_size(other.source)] : &other;
  }

  std::vector<std::string> start(TracedSession& candidate, Index /*items*/) override {
    model_.session().reset();
    candidate_ = &candidate;
    partners_ = {candidate.tensors().size(), model_.tensors().size()};
    pair_outputs();
    partners_.pair_by([&](std::size_t own) { return candidate.tensors()[own].name; },
                      [&](std::size_t other) { return model_.tensors()[other].name; }, Partners::Counts::any);
    if (is_another_form_) pair_quantized(candidate);

    std::vector<std::string> unpaired;
    for (Index port = 0; port < std::ssize(model_.outputs()); ++port) {
      if (!matching_port(model_.outputs(), port, candidate.outputs()))
        unpaired.push_back(model_.outputs()[to_size(port)].name);
    }
    return unpaired;
  }

  void run(Session& inputs, Index item) override { model_.run(inputs, item); }

  /// Two models can give one name to inner tensors that have nothing to do with each other.
  std::optional<AnyView> expected(std::size_t tensor, const TensorSpec& actual) override {
    const std::optional<std::size_t> place = partners_.of(tensor);
    const std::optional<AnyView> found = place ? model_.view(*place) : std::nullopt;
    if (!found || (candidate_->tensors()[tensor].output >= 0 && model_.tensors()[*place].output >= 0)) return found;
    return found->spec().shape == actual.shape ? found : std::nullopt;
  }

 private:
  /// The bytes by which a model's weights are narrower than floats.
  static Index precision_lost(const Graph& model) {
    Index bytes = 0;
    for (const auto& [type, count] : narrow_weights(model))
      bytes += bytes_for(ElementType::float32, count) - bytes_for(type, count);
    return bytes;
  }

  void pair_outputs() {
    const std::span<const ComputedTensor> others = model_.tensors();
    for (std::size_t own = 0; own < candidate_->tensors().size(); ++own) {
      const Index output = candidate_->tensors()[own].output;
      if (output < 0) continue;
      if (const std::optional<Index> port = matching_port(candidate_->outputs(), output, model_.outputs()))
        partners_.pair(own, to_size(std::ranges::find(others, *port, &ComputedTensor::output) - others.begin()));
    }
  }

  /// Quantisers rename tensors.
  void pair_quantized(TracedSession& candidate) {
    const std::span<const ComputedTensor> tensors = candidate.tensors();
    // In ONNX a layer ends at the quantisation after it, which may stand in for its activation.
    for (std::size_t own = 0; own < tensors.size(); ++own) {
      const Index source = tensors[own].source;
      if (tensors[own].op == "QuantizeLinear" && source >= 0 && !partners_.of(own) &&
          tensors[to_size(source)].output < 0)
        partners_.hand_over(to_size(source), own);
    }
    const auto plain_name = [](const TracedSession& side) {
      return [&side](std::size_t tensor) {
        constexpr std::string_view suffix = "_quantized";
        const std::string& name = side.tensors()[tensor].name;
        return name.substr(0, name.size() - (name.ends_with(suffix) ? suffix.size() : 0));
      };
    };
    partners_.pair_by(plain_name(candidate), plain_name(model_), Partners::Counts::equal);
    take_in_clamps(candidate);
    const auto op_and_shape = [](TracedSession& side) {
      return [&side](std::size_t tensor) {
        const std::optional<AnyView> view = side.view(tensor);
        return view ? join(side.tensors()[tensor].op, " ", view->spec().shape) : std::string{};
      };
    };
    if (shares_format_) partners_.pair_by(op_and_shape(candidate), op_and_shape(model_), Partners::Counts::equal);
  }

  static bool is_clamp(const ComputedTensor& tensor) {
    return (tensor.op == "Relu" || tensor.op == "Clip") && tensor.source >= 0;
  }

  /// Whether a tensor of the candidate is made of bytes, or straight from them.
  static bool passes_through_levels(TracedSession& candidate, std::size_t own) {
    const auto holds_bytes = [&](Index tensor) {
      const std::optional<AnyView> view = tensor < 0 ? std::nullopt : candidate.view(to_size(tensor));
      return view && is_byte(view->spec().type);
    };
    return holds_bytes(static_cast<Index>(own)) || holds_bytes(candidate.tensors()[own].source);
  }

  /// A quantiser drops a clamp that the range of the levels before it makes anyway.
  void take_in_clamps(TracedSession& candidate) {
    std::map<std::size_t, std::size_t> dropped;  // By the tensor that it reads.
    for (std::size_t other = 0; const ComputedTensor& tensor : model_.tensors()) {
      if (is_clamp(tensor) && !partners_.is_taken(other)) dropped[to_size(tensor.source)] = other;
      ++other;
    }
    for (std::size_t own = 0; own < candidate_->tensors().size(); ++own) {
      const std::optional<std::size_t> place = partners_.of(own);
      if (place && dropped.contains(*place) && passes_through_levels(candidate, own))
        partners_.pair(own, dropped[*place]);
    }
  }

  TracedSession model_;
  std::optional<TracedSession> follower_;
  bool is_another_form_;
  bool shares_format_;
  std::set<std::string> names_;
  const TracedSession* candidate_ = nullptr;
  Partners partners_{0, 0};
};

/// The levels behind real values that were saved from a quantised tensor, if all lie on its grid.
inline std::optional<AnyTensor> levels_behind(AnyView reals, const TensorSpec& spec) {
  AnyTensor levels{spec};
  for (Index offset = 0, count = spec.shape.count(); offset < count; ++offset) {
    const double value = stored_value(reals, offset);
    set_real_value(levels.view(), offset, value);
    if (!(std::fabs(real_value(levels.view(), offset) - value) <= 1e-6 * std::fabs(value))) return {};
  }
  return levels;
}

class SavedReference final : public Reference {
 public:
  /// Names may have come through JSON, which replaces what is not UTF-8.
  explicit SavedReference(std::vector<ExpectedTensor> tensors) : tensors_(std::move(tensors)) {
    for (std::size_t index = 0; const ExpectedTensor& each : tensors_)
      places_[valid_utf8(each.name)].push_back(index++);
  }

  bool may_have(const ComputedTensor& tensor) const override {
    return places_.contains(valid_utf8(tensor.name)) || places_.contains(valid_utf8(tensor.name_in_file));
  }

  /// Tensors that share a name pair up in their order.
  std::vector<std::string> start(TracedSession& candidate, Index items) override {
    items_ = items;
    partners_.clear();
    auto left = places_;
    for (const ComputedTensor& tensor : candidate.tensors()) {
      std::vector<std::string> names{tensor.name, tensor.name_in_file};
      if (tensor.output >= 0)
        std::ranges::copy(candidate.outputs()[to_size(tensor.output)].aliases, std::back_inserter(names));
      ExpectedTensor*& partner = partners_.emplace_back();
      for (const std::string& name : names) {
        std::deque<std::size_t>& places = left[valid_utf8(name)];
        if (partner != nullptr || places.empty()) continue;
        partner = &tensors_[places.front()];
        places.pop_front();
      }
    }
    std::vector<std::string> unpaired;
    for (const auto& [name, places] : left) unpaired.insert(unpaired.end(), places.size(), name);
    return unpaired;
  }

  void run(Session& /*inputs*/, Index item) override { item_ = item; }

  std::optional<AnyView> expected(std::size_t tensor, const TensorSpec& actual) override {
    ExpectedTensor* saved = partners_[tensor];
    if (saved == nullptr) return {};
    require(!saved->is_raw || actual.type != ElementType::string, "'", saved->name,
            "' holds strings, which raw bytes cannot give");
    spec_ =
        saved->is_raw ? actual : TensorSpec{saved->tensor.spec().type, actual.shape, saved->tensor.spec().quantization};
    require(
        std::ssize(saved->tensor.bytes()) == items_ * spec_.bytes() &&
            (saved->is_raw || fits(saved->tensor.spec().shape, actual.shape)),
        "the expected '", saved->name, "' ",
        saved->is_raw ? join("has ", saved->tensor.bytes().size(), " bytes") : "is " + to_string(saved->tensor.spec()),
        ", but the model gives ", items_ > 1 ? join(items_, " items of ") : "", to_string(actual));
    const AnyView slice{spec_, saved->tensor.bytes().data() + item_ * spec_.bytes()};
    const bool may_be_levels = is_real(spec_.type) && is_quantized(actual) && element_bytes(actual.type) <= 2;
    levels_ = may_be_levels ? levels_behind(slice, actual) : std::nullopt;
    return levels_ ? levels_->view() : slice;
  }

 private:
  /// Flat, or with the same extents but for ones and a sequence's. Any other shape has its elements in another order.
  bool fits(const Shape& saved, const Shape& actual) const {
    std::vector<Index> extents[] = {{saved.begin(), saved.end()}, {actual.begin(), actual.end()}};
    extents[1].insert(extents[1].begin(), items_);
    for (std::vector<Index>& each : extents) std::erase(each, 1);
    return extents[0].size() <= 1 || extents[0] == extents[1];
  }

  std::vector<ExpectedTensor> tensors_;
  std::map<std::string, std::deque<std::size_t>> places_;
  std::vector<ExpectedTensor*> partners_;  ///< For each of the candidate's tensors.
  Index items_ = 1;
  Index item_ = 0;
  TensorSpec spec_;
  std::optional<AnyTensor> levels_;
};

}  // namespace detail
}  // namespace lapwing

#pragma once
// What a model is verified against: another session, or tensors that were saved.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
  virtual std::vector<std::string> start(const TracedSession& candidate, Index items) = 0;
  virtual void run(Session& inputs, Index item) = 0;
  /// For a tensor of the candidate's list. It is valid until the next call.
  virtual std::optional<AnyView> expected(std::size_t tensor, const TensorSpec& actual) = 0;
};

class ModelReference final : public Reference {
 public:
  ModelReference(const Subject& subject, SessionFactory make)
      : model_(subject, make, [](const ComputedTensor&) { return true; }) {
    for (std::size_t index = 0; const ComputedTensor& tensor : model_.tensors()) places_.emplace(tensor.name, index++);
  }

  bool may_have(const ComputedTensor& tensor) const override { return places_.contains(tensor.name); }

  std::vector<std::string> start(const TracedSession& candidate, Index /*items*/) override {
    model_.session().reset();
    candidate_ = &candidate;
    std::vector<std::string> unpaired;
    for (Index port = 0; port < std::ssize(model_.outputs()); ++port) {
      if (!matching_port(model_.outputs(), port, candidate.outputs()))
        unpaired.push_back(model_.outputs()[to_size(port)].name);
    }
    return unpaired;
  }

  void run(Session& inputs, Index item) override { model_.run(inputs, item); }

  /// Two models can give one name to tensors that have nothing to do with each other.
  std::optional<AnyView> expected(std::size_t tensor, const TensorSpec& actual) override {
    const ComputedTensor& own = candidate_->tensors()[tensor];
    if (own.output >= 0) {
      const std::optional<Index> port = matching_port(candidate_->outputs(), own.output, model_.outputs());
      if (port) return model_.session().output(*port);
    }
    const auto place = places_.find(own.name);
    const std::optional<AnyView> found = place == places_.end() ? std::nullopt : model_.view(place->second);
    return found && found->spec().shape == actual.shape ? found : std::nullopt;
  }

 private:
  TracedSession model_;
  std::map<std::string, std::size_t> places_;
  const TracedSession* candidate_ = nullptr;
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
  std::vector<std::string> start(const TracedSession& candidate, Index items) override {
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

#pragma once
// Gathers the results of several runs into one tensor.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/ops/wide.hpp"

namespace lapwing::detail {

/// A copy of one tensor, or of `length` of them along a new first axis.
class Stack {
 public:
  Stack(std::string name, std::optional<Index> length, Index most_bytes)
      : name_(std::move(name)), length_(length), most_bytes_(most_bytes) {}

  void add(AnyView item) {
    const TensorSpec spec = stacked(item.spec());
    if (!whole_) whole_.emplace(spec);
    require(spec == whole_->spec(), "'", name_, "' changes its shape at item ", added_,
            ", so the items cannot be stacked");
    if (const auto strings = item.strings()) {
      strings_.insert(strings_.end(), strings->begin(), strings->end());
    } else if (is_sub_byte(spec.type)) {
      const Index count = item.spec().shape.count();
      for (Index at = 0; at < count; ++at)
        set_nibble(whole_->bytes().data(), added_ * count + at, nibble_at(item.bytes().data(), at, false));
    } else {
      std::ranges::copy(item.bytes(), whole_->bytes().begin() + added_ * item.spec().bytes());
    }
    ++added_;
  }

  /// Requires that every item has been added.
  AnyTensor take() {
    if (whole_->spec().type == ElementType::string) return {whole_->spec().shape, std::move(strings_)};
    return std::move(*whole_);
  }

 private:
  TensorSpec stacked(TensorSpec spec) const {
    if (!length_) return spec;
    if (spec.shape.rank() == max_rank)
      fail(ErrorKind::limit, "stacked, '", name_, "' would have over ", max_rank, " dimensions");
    if (spec.bytes() > most_bytes_ / *length_) {
      fail(ErrorKind::limit, *length_, " items of '", name_, "' ", to_string(spec), " are over the limit of ",
           most_bytes_, " bytes; --max-tensor-bytes raises it");
    }
    spec.shape = spec.shape.extended_to(spec.shape.rank() + 1).with(0, *length_);
    ++spec.quantization.axis;
    return spec;
  }

  std::string name_;
  std::optional<Index> length_;
  Index most_bytes_;
  std::optional<AnyTensor> whole_;
  std::vector<std::string> strings_;
  Index added_ = 0;
};

}  // namespace lapwing::detail

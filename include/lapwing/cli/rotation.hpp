#pragma once
// Gives each timed run the next item of its inputs, outside the timed stretch.

#include <algorithm>
#include <utility>
#include <vector>

#include "lapwing/cli/inputs.hpp"

namespace lapwing::detail {

/// The items are decoded beforehand, so that only a copy lies between two runs.
class InputRotation {
 public:
  InputRotation(Inputs& inputs, Session& session, Index most_bytes) : session_(session) {
    Index item_bytes = 0;
    for (Index port = 0; port < std::ssize(session.inputs()); ++port) {
      if (inputs.source(port) == nullptr || !inputs.source(port)->length()) continue;
      ports_.push_back(port);
      item_bytes += session.input(port).spec().bytes();
    }
    items_ = clamped<Index>(most_bytes / larger<Index>(item_bytes, 1), 1, inputs.sequence_length().value_or(1));
    for (Index item = 0; item < items_; ++item) {
      inputs.select(item);
      for (const Index port : ports_) tensors_.push_back(copy_of(session.input(port)));
    }
  }

  Index items() const { return items_; }

  void next() {
    for (const Index port : ports_) {
      std::ranges::copy(tensors_[next_].bytes(), session_.input(port).bytes().begin());
      next_ = (next_ + 1) % tensors_.size();
    }
  }

 private:
  Session& session_;
  std::vector<Index> ports_;
  std::vector<AnyTensor> tensors_;
  Index items_ = 1;
  std::size_t next_ = 0;
};

}  // namespace lapwing::detail

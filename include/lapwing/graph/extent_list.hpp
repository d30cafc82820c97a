#pragma once
// The elements of a small integer tensor that a model works out from the shapes of others.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lapwing/core/storage.hpp"
#include "lapwing/graph/dim.hpp"

namespace lapwing::detail {

class ExtentList {
 public:
  /// Requires int32 or int64.
  ExtentList(std::vector<Dim> elements, ElementType type, std::span<const Index> values)
      : elements_(std::move(elements)), type_(type), storage_(bytes_for(type, std::ssize(elements_))) {
    evaluate(values);
  }

  const std::vector<Dim>& elements() const { return elements_; }

  SymbolSet symbols() const {
    SymbolSet set = 0;
    for (const Dim& element : elements_) set |= element.symbols();
    return set;
  }

  /// The numbers, as last evaluated. They never move.
  const std::byte* data() const { return storage_.data(); }

  void evaluate(std::span<const Index> values) {
    for (std::size_t index = 0; index < elements_.size(); ++index) {
      const std::int64_t number = elements_[index].at(values);
      if (type_ == ElementType::int64) {
        as<std::int64_t>(storage_.data())[index] = number;
        continue;
      }
      require(number >= INT32_MIN && number <= INT32_MAX, "an extent of ", number, " does not fit int32");
      as<std::int32_t>(storage_.data())[index] = static_cast<std::int32_t>(number);
    }
  }

 private:
  std::vector<Dim> elements_;
  ElementType type_;
  HeapStorage storage_;
};

}  // namespace lapwing::detail

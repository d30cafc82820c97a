#pragma once
// A list that never changes, and so is shared by its copies.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

namespace lapwing {

/// Reads like a constant `std::vector`. Copying or comparing it allocates nothing.
template <std::regular T>
class SharedList {
 public:
  SharedList() = default;
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}
  SharedList(std::vector<T> items) {  // NOLINT(*-explicit-*): it stands in for the vector
    if (!items.empty()) items_ = std::make_shared<const std::vector<T>>(std::move(items));
  }

  bool empty() const { return items_ == nullptr; }
  std::size_t size() const { return empty() ? 0 : items_->size(); }
  const T* data() const { return empty() ? nullptr : items_->data(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](std::size_t index) const { return (*items_)[index]; }

  std::vector<T> to_vector() const { return std::vector<T>(begin(), end()); }

  friend bool operator==(const SharedList& a, const SharedList& b) {
    return a.items_ == b.items_ || (!a.empty() && !b.empty() && *a.items_ == *b.items_);
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace lapwing

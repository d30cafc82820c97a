#pragma once
// Finds weights that are already packed: for other input shapes, another trip of a loop, or another session.

#include <concepts>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace lapwing::detail {

/// It owns nothing: an entry lasts while some step uses it. Any thread may call it.
class PackedWeightIndex {
 public:
  /// The entry made from the weights at `source` that `fits`; failing that, what `make()` gives, which is then listed.
  /// An entry must keep its source alive, or the address could come to mean other weights.
  template <class Entry, std::predicate<const Entry&> Fits, std::invocable Make>
  std::shared_ptr<const Entry> find(const void* source, const Fits& fits, const Make& make) {
    const std::scoped_lock lock{mutex_};
    const Key key{source, &type_tag<Entry>};
    for (auto [at, end] = entries_.equal_range(key); at != end;) {
      const auto entry = std::static_pointer_cast<const Entry>(at->second.lock());
      if (entry && fits(*entry)) return entry;
      at = entry ? std::next(at) : entries_.erase(at);
    }
    if (entries_.size() >= 2 * swept_size_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      swept_size_ = entries_.size() + 64;
    }
    std::shared_ptr<const Entry> made = make();
    entries_.emplace(key, made);
    return made;
  }

 private:
  using Key = std::pair<const void*, const char*>;

  template <class Entry>
  static inline char type_tag = 0;

  std::mutex mutex_;
  std::multimap<Key, std::weak_ptr<const void>> entries_;
  std::size_t swept_size_ = 64;
};

}  // namespace lapwing::detail

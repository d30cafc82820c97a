#pragma once
// Packed weights, shared by all that need the same: other shapes, other trips of a loop, and other sessions.

#include <cstddef>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "lapwing/graph/step.hpp"
#include "lapwing/host/large_storage.hpp"

namespace lapwing::detail {

/// Weights are known by their bytes and their recipe, and not by their address, so those that a composite works out
/// anew for each shape are found too. It owns nothing: an entry lasts while some step uses it. Any thread may call it.
class WeightStore {
 public:
  /// An entry like `wanted`, which may not be packed yet; failing that `wanted`, which is then listed.
  std::shared_ptr<PreparedOperator> find_or_add(const std::shared_ptr<PreparedOperator>& wanted, bool in_any_format) {
    const std::size_t key = key_of(*wanted);
    const std::scoped_lock lock{mutex_};
    for (auto at = entries_.lower_bound(key); at != entries_.end() && at->first == key; ++at) {
      std::shared_ptr<PreparedOperator> known = at->second.lock();
      if (known && (in_any_format || known->format == wanted->format) && are_alike(*known, *wanted)) return known;
    }
    if (entries_.size() >= 2 * swept_size_) {
      for (auto at = entries_.begin(); at != entries_.end();) at = at->second.expired() ? entries_.erase(at) : ++at;
      swept_size_ = entries_.size() + 64;
    }
    entries_.emplace(key, wanted);
    ++packings_;
    return wanted;
  }

  /// Room for an entry's packed bytes.
  std::shared_ptr<std::byte> allocate(Index bytes) {
    const std::scoped_lock lock{mutex_};
    return memory_.allocate(bytes);
  }

  /// How many entries it has ever listed.
  Index packings() const {
    const std::scoped_lock lock{mutex_};
    return packings_;
  }

 private:
  static std::size_t hash_of(const void* data, Index bytes) {
    return std::hash<std::string_view>{}({static_cast<const char*>(data), to_size(bytes)});
  }

  /// A sample of the weights tells most apart, and reads little of a mapped file.
  static std::size_t key_of(const PreparedOperator& entry) {
    const PackedSource& source = entry.sources[0];
    return hash_of(source.data.get(), smaller<Index>(source.bytes, 256)) ^
           hash_of(entry.recipe.data(), std::ssize(entry.recipe));
  }

  static bool are_alike(const PreparedOperator& a, const PreparedOperator& b) {
    return a.methods->prepared_kind == b.methods->prepared_kind && a.target == b.target && a.recipe == b.recipe &&
           are_alike(a.sources[1], b.sources[1]) && are_alike(a.sources[0], b.sources[0]);
  }

  static bool are_alike(const PackedSource& a, const PackedSource& b) {
    return a.bytes == b.bytes &&
           (a.data == b.data || a.bytes == 0 || std::memcmp(a.data.get(), b.data.get(), to_size(a.bytes)) == 0);
  }

  mutable std::mutex mutex_;
  std::multimap<std::size_t, std::weak_ptr<PreparedOperator>> entries_;
  Slabs memory_;
  std::size_t swept_size_ = 64;
  Index packings_ = 0;
};

}  // namespace lapwing::detail

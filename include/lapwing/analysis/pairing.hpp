#pragma once
// Pairs up the nodes or tensors of two models, by one key after another.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace lapwing::detail {

template <class Key>
concept PairingKey = std::is_invocable_r_v<std::string, Key, std::size_t>;

/// Each entry of the first list gets at most one partner in the second.
class Partners {
 public:
  Partners(std::size_t first, std::size_t second) : partners_(first), is_taken_(second) {}

  std::optional<std::size_t> of(std::size_t entry) const { return partners_[entry]; }
  bool is_taken(std::size_t partner) const { return is_taken_[partner]; }

  /// In place of any partner that it had.
  void pair(std::size_t entry, std::size_t partner) {
    if (partners_[entry]) is_taken_[*partners_[entry]] = false;
    partners_[entry] = partner;
    is_taken_[partner] = true;
  }

  void hand_over(std::size_t from, std::size_t to) { std::swap(partners_[from], partners_[to]); }

  /// Whether entries of one key pair up even if one list has more of them, which leaves open who belongs to whom.
  enum class Counts : bool { equal, any };

  /// Of the entries that have no partner yet, those with one key pair up in their order. An empty key is none.
  template <PairingKey FirstKey, PairingKey SecondKey>
  void pair_by(const FirstKey& first_key, const SecondKey& second_key, Counts counts) {
    struct Group {
      std::vector<std::size_t> first;
      std::vector<std::size_t> second;
    };
    std::map<std::string, Group> groups;
    for (std::size_t entry = 0; entry < partners_.size(); ++entry) {
      if (!partners_[entry]) groups[first_key(entry)].first.push_back(entry);
    }
    for (std::size_t entry = 0; entry < is_taken_.size(); ++entry) {
      if (!is_taken_[entry]) groups[second_key(entry)].second.push_back(entry);
    }
    groups.erase("");
    for (const auto& [key, group] : groups) {
      if (counts == Counts::equal && group.first.size() != group.second.size()) continue;
      for (std::size_t at = 0; at < group.first.size() && at < group.second.size(); ++at)
        pair(group.first[at], group.second[at]);
    }
  }

 private:
  std::vector<std::optional<std::size_t>> partners_;
  std::vector<bool> is_taken_;
};

}  // namespace lapwing::detail

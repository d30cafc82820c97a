#pragma once
// Names that fit a column. Converters join the names of all that they fuse, so that one can be hundreds of letters
// long.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/order.hpp"

namespace lapwing::detail {

inline bool starts_character(char byte) { return (static_cast<std::uint8_t>(byte) & 0xC0) != 0x80; }

/// In characters of UTF-8.
inline std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

/// The bytes of the first `width` characters.
inline std::size_t bytes_of_width(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    if (starts_character(text[end]) && width-- == 0) break;
  }
  return end;
}

/// Shortens names that stand together. A name is a path, or several joined by ";". It keeps the parts of its first
/// path that the fewest others have, and a "*" stands for each gap, so that the result is a pattern for the whole name.
class NameShortener {
 public:
  explicit NameShortener(std::span<const std::string> names) : names_(names.begin(), names.end()) {
    for (const std::string_view name : names_) {
      const std::vector<std::string_view> parts = parts_of(name);
      for (const std::string_view part : std::set<std::string_view>{parts.begin(), parts.end()}) ++uses_[part];
    }
  }

  /// From each name to one of at most `width` characters, which needs to be 8 or more. Where different names would
  /// come out alike, the later ones end in "~2" and so on.
  std::map<std::string_view, std::string> shortened(std::size_t width) const {
    std::map<std::string_view, std::string> forms;
    std::set<std::string> taken;
    for (const std::string_view name : names_) {
      if (width_of(name) <= width) taken.insert(forms[name] = name);
    }
    std::map<std::string, std::size_t> repeats;
    for (const std::string_view name : names_) {
      if (forms.contains(name)) continue;
      const std::string plain = fitted(name, width);
      std::string form = plain;
      while (!taken.insert(form).second) {
        const std::string number = "~" + std::to_string(++repeats[plain] + 1);
        form = fitted(name, width - std::min(number.size(), width - 2)) + number;
      }
      forms[name] = form;
    }
    return forms;
  }

 private:
  static constexpr std::size_t most_parts = 24;

  static std::vector<std::string_view> parts_of(std::string_view name) {
    std::string_view path = name.substr(0, name.find(';', 1));
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; parts.size() + 1 < most_parts && (end = path.find('/', 1)) != std::string_view::npos;) {
      parts.push_back(path.substr(0, end));
      path.remove_prefix(end + 1);
    }
    parts.push_back(path);
    return parts;
  }

  static std::string spelled(std::span<const std::string_view> parts, const std::vector<bool>& kept, bool has_more) {
    std::string text;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const bool follows_kept = part > 0 && kept[part - 1];
      if (kept[part]) text.append(follows_kept ? "/" : "").append(parts[part]);
      if (!kept[part] && (part == 0 || follows_kept)) text += '*';
    }
    return has_more && kept.back() ? text + '*' : text;
  }

  std::string fitted(std::string_view name, std::size_t width) const {
    const std::vector<std::string_view> parts = parts_of(name);
    const bool has_more = name.find(';', 1) != std::string_view::npos;
    std::vector<std::size_t> commonest_first(parts.size());
    for (std::size_t part = 0; part < parts.size(); ++part) commonest_first[part] = part;
    sort_stably(commonest_first, [&](std::size_t a, std::size_t b) { return uses_.at(parts[a]) > uses_.at(parts[b]); });

    std::vector<bool> kept(parts.size(), true);
    std::string text = spelled(parts, kept, has_more);
    for (std::size_t dropped = 0; width_of(text) > width && dropped + 1 < parts.size(); ++dropped) {
      kept[commonest_first[dropped]] = false;
      text = spelled(parts, kept, has_more);
    }
    if (width_of(text) <= width) return text;
    // Numbers mostly stand at the end, so more of that is kept.
    const std::size_t head = (width - 1) / 3;
    return text.substr(0, bytes_of_width(text, head)) + '*' +
           text.substr(bytes_of_width(text, width_of(text) - (width - 1 - head)));
  }

  std::vector<std::string_view> names_;
  std::map<std::string_view, std::size_t> uses_;
};

inline std::string short_name(const std::string& name, std::size_t width) {
  return NameShortener{{&name, 1}}.shortened(width).at(name);
}

}  // namespace lapwing::detail

#pragma once
// A table of a TOSA file, whether the file is a flatbuffer or the JSON that flatc makes of one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/formats/flatbuffer.hpp"
#include "lapwing/formats/tosa/document.hpp"

namespace lapwing::detail::tosa {

/// Unless it is told to be strict, flatc writes keys without quotes, and reads enumerations without them too.
inline std::string with_names_quoted(std::string_view text) {
  constexpr std::string_view word_letters = "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  const auto starts_name = [](char c) { return c == '_' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); };
  std::string quoted;
  quoted.reserve(text.size());
  std::size_t copied = 0;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
      ++end;
    } else if (starts_name(text[at])) {
      end = smaller(text.find_first_not_of(word_letters, at), text.size());
    }
    const std::string_view token = text.substr(at, end - at);
    if (!starts_name(text[at]) || token == "true" || token == "false" || token == "null") continue;
    quoted.append(text.substr(copied, at - copied)).append(1, '"').append(token).append(1, '"');
    copied = end;
  }
  quoted.append(text.substr(copied));
  return quoted;
}

/// How many members of JSON text are called `name`. Values that are spelt the same do not count.
inline Index count_key(std::string_view json, std::string_view name) {
  const std::string quoted = join("\"", name, "\"");
  Index count = 0;
  for (std::size_t at = json.find(quoted); at < json.size(); at = json.find(quoted, at + 1)) {
    const std::size_t next = json.find_first_not_of(" \t\r\n", at + quoted.size());
    count += next < json.size() && json[next] == ':' ? 1 : 0;
  }
  return count;
}

struct Field {
  int number = 0;
  std::string_view name = {};
};

struct Bytes {
  std::shared_ptr<const std::byte> data = {};
  Index size = 0;
};

/// What is absent has its default. It borrows what it is made from.
class Table {
 public:
  Table(const FlatTable& flat, const std::shared_ptr<const void>& owner) : flat_(flat), owner_(&owner) {}
  explicit Table(const nlohmann::json& json) : json_(&json) {
    require(json.is_object() || json.is_null(), "its JSON has a value of type ", json.type_name(),
            " in place of an object");
  }

  template <FlatScalar Stored = std::int32_t>
  Stored integer(Field field, Stored fallback = 0) const {
    if (json_ == nullptr) return flat_.scalar<Stored>(field.number, fallback);
    return at(field).is_null() ? fallback : number<Stored>(at(field), field);
  }

  bool flag(Field field, bool fallback = false) const {
    if (json_ != nullptr && at(field).is_boolean()) return at(field).get<bool>();
    return integer<std::uint8_t>(field, fallback ? 1 : 0) != 0;
  }

  /// One of `values`, or nothing if it is beyond them.
  std::string_view choice(Field field, const Words& values) const {
    const std::size_t place = json_ != nullptr && at(field).is_string()
                                  ? to_size(std::ranges::find(values, string(field)) - values.begin())
                                  : integer<std::uint32_t>(field);
    return place < values.size() ? values[place] : std::string_view{};
  }

  /// A choice as the file spells it.
  std::string spelling(Field field) const {
    return json_ != nullptr && at(field).is_string() ? string(field) : join("number ", integer<std::uint32_t>(field));
  }

  std::string string(Field field) const {
    if (json_ == nullptr) return flat_.string(field.number);
    return at(field).is_null() ? "" : text(at(field), field);
  }

  template <FlatScalar Stored = std::int32_t>
  Integers integers(Field field) const {
    if (json_ == nullptr) return flat_.vector<Stored, Index>(field.number);
    Integers list;
    for (const nlohmann::json& item : array(field)) list.push_back(number<Stored>(item, field));
    return list;
  }

  std::vector<std::string> strings(Field field) const {
    if (json_ == nullptr) return flat_.strings(field.number);
    std::vector<std::string> list;
    for (const nlohmann::json& item : array(field)) list.push_back(text(item, field));
    return list;
  }

  Bytes bytes(Field field) const {
    if (json_ == nullptr) {
      const std::span<const std::byte> stored = flat_.bytes(field.number);
      return {{*owner_, stored.data()}, std::ssize(stored)};
    }
    const auto size = static_cast<Index>(array(field).size());
    const std::shared_ptr<std::byte> copy = allocate_constant(size);
    for (std::byte* to = copy.get(); const nlohmann::json& item : array(field))
      *to++ = std::byte{number<std::uint8_t>(item, field)};
    return {copy, size};
  }

  Table table(Field field) const {
    return json_ == nullptr ? Table{flat_.table(field.number), *owner_} : Table{at(field)};
  }

  std::vector<Table> tables(Field field) const {
    std::vector<Table> list;
    if (json_ == nullptr) {
      for (const FlatTable& item : flat_.tables(field.number)) list.emplace_back(item, *owner_);
    } else {
      for (const nlohmann::json& item : array(field)) list.emplace_back(item);
    }
    return list;
  }

 private:
  const nlohmann::json& at(Field field) const {
    static const nlohmann::json absent;
    const auto found = json_->find(std::string{field.name});
    return found == json_->end() ? absent : *found;
  }

  const nlohmann::json& array(Field field) const {
    require(at(field).is_array() || at(field).is_null(), "'", field.name, "' must be a list");
    return at(field);
  }

  static std::string text(const nlohmann::json& value, Field field) {
    require(value.is_string(), "'", field.name, "' must hold text");
    return value.get<std::string>();
  }

  template <FlatScalar Stored>
  static Stored number(const nlohmann::json& value, Field field) {
    require(value.is_number_integer() && std::in_range<Stored>(value.get<std::int64_t>()), "'", field.name,
            "' must hold whole numbers that fit ", element_type_of<Stored>);
    return static_cast<Stored>(value.get<std::int64_t>());
  }

  FlatTable flat_;
  const std::shared_ptr<const void>* owner_ = nullptr;
  const nlohmann::json* json_ = nullptr;
};

}  // namespace lapwing::detail::tosa

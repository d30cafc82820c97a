#pragma once
// The settings under one prefix, such as "llama", as checked numbers and texts.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/gguf/file.hpp"
#include "lapwing/graph/elements.hpp"

namespace lapwing::detail::gguf {

/// A setting that is asked for without a default must be there.
class Settings {
 public:
  Settings(const File& file, std::string_view prefix) : file_(file), prefix_(prefix) {}

  std::string key_of(const char* name) const { return join(prefix_, ".", name); }
  bool has(const char* name) const { return find(name) != nullptr; }
  bool is_array(const char* name) const { return has(name) && find(name)->is_array; }

  std::string_view text(const char* name, std::optional<std::string_view> absent = {}) const {
    if (absent && !has(name)) return *absent;
    const Setting& setting = required(name);
    require(setting.type == string_setting && !setting.is_array, "'", key_of(name), "' must be a string");
    return as_text(setting.bytes);
  }

  /// Finite, and not negative.
  double amount(const char* name, std::optional<double> absent = {}) const {
    if (absent && !has(name)) return *absent;
    require_support(!is_array(name), "'", key_of(name), "' has a value for each layer, which is unsupported");
    const double value = item(name, 0);
    require(value >= 0 && value < 1e30, "'", key_of(name), "' cannot be ", value);
    return value;
  }

  /// A whole number from `lowest` on, which an extent can be.
  Index count(const char* name, Index lowest, std::optional<Index> absent = {}) const {
    if (absent && !has(name)) return *absent;
    const double value = amount(name);
    require(value >= static_cast<double>(lowest) && value <= INT32_MAX && value == std::floor(value), "'", key_of(name),
            "' must be a whole number from ", lowest, " to ", INT32_MAX);
    return static_cast<Index>(value);
  }

  /// One number of an array.
  double item(const char* name, Index index) const {
    const Setting& setting = required(name);
    require(setting.has_numbers(), "'", key_of(name), "' must be a number");
    const ElementType type = number_type(setting.type);
    const Index size = element_bytes(type);
    require(index < std::ssize(setting.bytes) / size, "'", key_of(name), "' has too few items");
    alignas(double) std::byte aligned[sizeof(double)] = {};
    std::memcpy(aligned, setting.bytes.data() + index * size, to_size(size));
    return wide_at<double>(type, aligned, 0);
  }

 private:
  const Setting* find(const char* name) const { return file_.setting(key_of(name)); }

  const Setting& required(const char* name) const {
    const Setting* setting = find(name);
    if (setting == nullptr) fail(ErrorKind::invalid, "the setting '", key_of(name), "' is missing");
    return *setting;
  }

  const File& file_;
  std::string_view prefix_;
};

}  // namespace lapwing::detail::gguf

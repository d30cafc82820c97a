#pragma once
// A node's attributes, which are read where they lie in the file. Writers may leave out those that have their defaults.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/formats/protobuf.hpp"
#include "lapwing/formats/tensorflow/schema.hpp"
#include "lapwing/host/input_file.hpp"

namespace lapwing::detail::tensorflow {

using Message = std::span<const std::byte>;

/// A string or a message. If the field is absent it is empty, and if it is given twice the last counts.
inline std::string_view text_field(Message message, std::uint32_t number) {
  std::string_view text;
  for (ProtoReader field{message}; field.next();) {
    if (field.number() == number) text = field.text();
  }
  return text;
}

inline Message message_of(std::string_view part) { return std::as_bytes(std::span{part}); }

/// A single value is a list of one.
struct Attribute {
  std::vector<std::int64_t> integers = {};  ///< Flags and types too.
  std::vector<float> reals = {};
  std::vector<std::string_view> parts = {};  ///< Strings, or the messages of shapes, tensors and functions.

  void add(Message value, bool is_list) {
    for (ProtoReader field{value}; field.next();) {
      switch (field.number()) {
        case ValueField::list:
          if (!is_list) add(field.bytes(), true);
          break;
        case ValueField::i:
        case ValueField::b:
        case ValueField::type: field.append_to(integers); break;
        case ValueField::f: field.append_to(reals); break;
        case ValueField::s:
        case ValueField::shape:
        case ValueField::tensor:
        case ValueField::func: parts.push_back(field.text()); break;
        default: break;
      }
    }
  }
};

/// A function without a fallback requires its attribute.
struct Attributes {
  Message node = {};

  /// Empty if there is none of that name.
  Attribute attribute(std::string_view key) const {
    std::string_view value;
    for (ProtoReader field{node}; field.next();) {
      if (field.number() == NodeField::attr && text_field(field.bytes(), EntryField::key) == key)
        value = text_field(field.bytes(), EntryField::value);
    }
    Attribute found;
    found.add(message_of(value), false);
    return found;
  }

  /// TensorFlow's kernels hold them in 32 bits.
  std::vector<Index> integers(std::string_view key) const {
    const Attribute given = attribute(key);
    require(given.reals.empty() && given.parts.empty(), "the attribute '", key, "' must hold integers");
    std::vector<Index> list;
    for (const std::int64_t each : given.integers) {
      require(each >= INT32_MIN && each <= INT32_MAX, "the attribute '", key, "' holds ", each, ", which is too large");
      list.push_back(static_cast<Index>(each));
    }
    return list;
  }

  Index integer(std::string_view key, std::optional<Index> fallback = {}) const {
    const std::vector<Index> list = integers(key);
    if (list.empty() && fallback) return *fallback;
    require(list.size() == 1, "the attribute '", key, "' must be an integer");
    return list[0];
  }

  bool flag(std::string_view key, bool fallback = false) const { return integer(key, fallback ? 1 : 0) != 0; }

  float real(std::string_view key, float fallback) const {
    const Attribute given = attribute(key);
    require(given.reals.size() <= 1 && given.integers.empty() && given.parts.empty(), "the attribute '", key,
            "' must be a real number");
    return given.reals.empty() ? fallback : given.reals[0];
  }

  std::string_view text(std::string_view key, const char* fallback = nullptr) const {
    const Attribute given = attribute(key);
    if (given.parts.empty() && given.integers.empty() && given.reals.empty() && fallback != nullptr) return fallback;
    require(given.parts.size() == 1, "the attribute '", key, "' is missing or of the wrong kind");
    return given.parts[0];
  }

  /// The name of a function of the graph's library.
  std::string_view function(std::string_view key) const { return text_field(message_of(text(key)), first_field); }
};

}  // namespace lapwing::detail::tensorflow

#pragma once
// A message of caffe.proto, read in place. Its fields are found by their names, so one function serves both versions of
// a layer, which number them differently.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/formats/caffe/schema.hpp"
#include "lapwing/formats/protobuf.hpp"

namespace lapwing::detail::caffe {

/// A field that the message lacks, or that its version does not have, reads as its default.
class Message {
 public:
  Message() = default;
  Message(std::span<const std::byte> bytes, ProtoText::Fields fields) : bytes_(bytes), fields_(fields) {}

  std::span<const std::byte> bytes() const { return bytes_; }

  /// The entry of the message's table, or one that no field matches.
  TextField entry(std::string_view name) const {
    for (const TextField& field : fields_) {
      if (field.name == name) return field;
    }
    return {};
  }

  /// Moves `field`, which reads this message, to the next one with that number.
  static bool seek(ProtoReader& field, std::uint32_t number) {
    while (field.next()) {
      if (field.number() == number) return true;
    }
    return false;
  }

  bool states(std::string_view name) const {
    ProtoReader field{bytes_};
    return seek(field, entry(name).number);
  }

  /// Caffe holds them in 32 bits.
  std::vector<Index> integers(std::string_view name) const {
    const std::uint32_t number = entry(name).number;
    std::vector<std::int64_t> stored;
    for (ProtoReader field{bytes_}; seek(field, number);) field.append_to(stored);
    std::vector<Index> list;
    for (const std::int64_t each : stored) {
      if (each < INT32_MIN || each > INT32_MAX)
        fail(ErrorKind::limit, "'", name, "' is ", each, ", which exceeds the limit of ", INT32_MAX);
      list.push_back(static_cast<Index>(each));
    }
    return list;
  }

  std::vector<float> reals(std::string_view name) const {
    const std::uint32_t number = entry(name).number;
    std::vector<float> list;
    for (ProtoReader field{bytes_}; seek(field, number);) field.append_to(list);
    return list;
  }

  std::vector<std::string> texts(std::string_view name) const {
    const std::uint32_t number = entry(name).number;
    std::vector<std::string> list;
    for (ProtoReader field{bytes_}; seek(field, number);) list.emplace_back(field.text());
    return list;
  }

  std::vector<Message> messages(std::string_view name) const {
    const TextField wanted = entry(name);
    std::vector<Message> list;
    for (ProtoReader field{bytes_}; seek(field, wanted.number);)
      list.emplace_back(field.bytes(), ProtoText::Fields{wanted.members, wanted.member_count});
    return list;
  }

  Index integer(std::string_view name, Index fallback) const {
    const std::vector<Index> list = integers(name);
    return is_single(name, list.size()) ? list[0] : fallback;
  }

  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }

  double real(std::string_view name, double fallback) const {
    const std::vector<float> list = reals(name);
    return is_single(name, list.size()) ? static_cast<double>(list[0]) : fallback;
  }

  float single(std::string_view name, float fallback) const {
    return static_cast<float>(real(name, static_cast<double>(fallback)));
  }

  std::string text(std::string_view name) const {
    const std::vector<std::string> list = texts(name);
    return is_single(name, list.size()) ? list[0] : "";
  }

  Message message(std::string_view name) const {
    const std::vector<Message> list = messages(name);
    return is_single(name, list.size()) ? list[0] : Message{};
  }

  /// The first field that the table lacks, as a message names it, or nothing.
  std::string unknown_field() const {
    for (ProtoReader field{bytes_}; field.next();) {
      if (field.number() == schema::others.number) return unknown_name(field.text());
      bool is_known = false;
      for (const TextField& known : fields_) is_known |= known.number == field.number();
      if (!is_known) return join("field ", field.number(), " is unknown");
    }
    return {};
  }

  /// The same, but only for a field of a text.
  std::string unknown_name() const {
    ProtoReader field{bytes_};
    return seek(field, schema::others.number) ? unknown_name(field.text()) : "";
  }

 private:
  /// False if it is absent.
  static bool is_single(std::string_view name, std::size_t count) {
    require(count <= 1, "'", name, "' is stated ", count, " times");
    return count == 1;
  }

  std::string unknown_name(std::string_view name) const {
    std::vector<std::string> names;
    for (const TextField& field : fields_) names.emplace_back(field.name);
    name = name.substr(0, 40);
    return join("field '", name, "' is unknown", did_you_mean(name, names));
  }

  std::span<const std::byte> bytes_;
  ProtoText::Fields fields_;
};

}  // namespace lapwing::detail::caffe

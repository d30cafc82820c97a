#pragma once
// Reads Protocol Buffers messages in place. protozero only asserts a field's wire type; here a wrong one is an error.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {

static_assert(std::endian::native == std::endian::little, "model files are read in place, and are little-endian");

/// Visits the fields of one message in the file's order. Fields that nobody asks about are skipped:
///
///     for (ProtoReader field{bytes}; field.next();)
///       if (field.number() == 3) name = field.text();
class ProtoReader {
 public:
  using WireType = protozero::pbf_wire_type;

  explicit ProtoReader(std::span<const std::byte> message)
      : reader_(reinterpret_cast<const char*>(message.data()), message.size()) {}

  bool next() {
    return checked([&] {
      if (!reader_.next()) return false;
      number_ = reader_.tag();
      type_ = reader_.wire_type();
      if (type_ == WireType::varint) scalar_ = reader_.get_uint64();
      if (type_ == WireType::fixed32) scalar_ = reader_.get_fixed32();
      if (type_ == WireType::fixed64) scalar_ = reader_.get_fixed64();
      if (type_ == WireType::length_delimited) payload_ = reader_.get_view();
      return true;
    });
  }

  std::uint32_t number() const { return number_; }
  WireType wire_type() const { return type_; }

  /// Of any integer type, enumeration or bool that is not zigzag-encoded.
  std::int64_t integer() const {
    expect(WireType::varint);
    return static_cast<std::int64_t>(scalar_);
  }

  template <std::floating_point T = float>
  T real() const {
    expect(sizeof(T) == 4 ? WireType::fixed32 : WireType::fixed64);
    T value{};
    std::memcpy(&value, &scalar_, sizeof value);
    return value;
  }

  /// A string, bytes or a nested message, where it lies in the file.
  std::string_view text() const {
    expect(WireType::length_delimited);
    return {payload_.data(), payload_.size()};
  }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span{text()}); }

  /// Adds the elements of a repeated field, which a writer may or may not have packed.
  void append_to(std::vector<std::int64_t>& list) const {
    if (type_ != WireType::length_delimited) return list.push_back(integer());
    checked([&] {
      const char* const end = payload_.data() + payload_.size();
      for (const char* at = payload_.data(); at != end;)
        list.push_back(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
      return true;
    });
  }

  template <std::floating_point T>
  void append_to(std::vector<T>& list) const {
    if (type_ != WireType::length_delimited) return list.push_back(real<T>());
    require(payload_.size() % sizeof(T) == 0, "the file is damaged: field ", number_, " ends within a number");
    const std::size_t before = list.size();
    list.resize(before + payload_.size() / sizeof(T));
    if (!payload_.empty()) std::memcpy(list.data() + before, payload_.data(), payload_.size());
  }

 private:
  template <std::predicate Body>
  static bool checked(Body&& body) {
    try {
      return body();
    } catch (const protozero::end_of_buffer_exception&) {
      fail(ErrorKind::invalid, "the file is truncated or damaged: a field runs past the end of its message");
    } catch (const protozero::exception& exception) {
      fail(ErrorKind::invalid, "the file is damaged: it is not valid protobuf (", exception.what(), ")");
    }
  }

  void expect(WireType type) const {
    require(type_ == type, "the file is damaged: field ", number_, " of a message has the wrong wire type");
  }

  protozero::pbf_reader reader_;
  std::uint32_t number_ = 0;
  WireType type_ = WireType::unknown;
  std::uint64_t scalar_ = 0;
  protozero::data_view payload_;
};

}  // namespace lapwing::detail

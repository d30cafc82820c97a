#pragma once
// A view of a FlatBuffers file that checks every access against the file's bounds, and needs no alignment.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lapwing/host/diagnostics.hpp"

namespace lapwing::detail {

/// Whether a FlatBuffers file has these four letters after its root's offset.
inline bool has_identifier(std::span<const std::byte> bytes, const char* letters) {
  return bytes.size() >= 8 && std::memcmp(bytes.data() + 4, letters, 4) == 0;
}

static_assert(std::endian::native == std::endian::little, "model files are read in place, and are little-endian");

template <class T>
concept FlatScalar = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

class FlatFile {
 public:
  explicit FlatFile(std::span<const std::byte> bytes) : bytes_(bytes), allowance_(8 * bytes.size() + (1 << 16)) {}

  std::span<const std::byte> slice(std::uint64_t offset, std::uint64_t size) const {
    require(offset <= bytes_.size() && size <= bytes_.size() - offset,
            "the file is truncated or damaged: it refers to ", size, " bytes at offset ", offset, ", but has only ",
            bytes_.size());
    return bytes_.subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  }

  template <FlatScalar T>
  T read(std::uint64_t offset) const {
    T value{};
    std::memcpy(&value, slice(offset, sizeof value).data(), sizeof value);
    return value;
  }

  /// Counts bytes that are copied out. Offsets can share their target, so a small file could otherwise decode to an
  /// enormous model.
  void spend(std::uint64_t bytes) {
    require(bytes <= allowance_, "the file is damaged: it refers to the same data over and over");
    allowance_ -= bytes;
  }

 private:
  std::span<const std::byte> bytes_;
  std::uint64_t allowance_;
};

/// Fields are numbered from 0 in the order of the schema, where a union takes two numbers. An absent table has
/// defaults in all its fields.
class FlatTable {
 public:
  FlatTable() = default;
  static FlatTable root(FlatFile& file) { return {file, file.read<std::uint32_t>(0)}; }
  /// The table that has this `offset`.
  static FlatTable at(FlatFile& file, std::uint64_t offset) { return {file, offset}; }

  std::uint64_t offset() const { return offset_; }
  bool exists() const { return file_ != nullptr; }
  bool has(int field) const { return place(field) != 0; }

  /// The field's offset in the file, or 0 if it is absent.
  std::uint64_t place(int field) const {
    const auto entry = 4 + 2 * static_cast<std::uint64_t>(field);
    const std::uint16_t within = entry + 2 <= vtable_bytes_ ? file_->read<std::uint16_t>(vtable_ + entry) : 0;
    return within == 0 ? 0 : offset_ + within;
  }

  template <FlatScalar T>
  T scalar(int field, T fallback = 0) const {
    const std::uint64_t at = place(field);
    return at == 0 ? fallback : file_->read<T>(at);
  }

  bool flag(int field) const { return scalar<std::uint8_t>(field) != 0; }
  FlatTable table(int field) const { return has(field) ? FlatTable{*file_, follow(place(field))} : FlatTable{}; }

  /// A vector's elements, where they lie.
  std::span<const std::byte> bytes(int field, std::size_t element_bytes = 1) const {
    if (!has(field)) return {};
    const std::uint64_t at = follow(place(field));
    return file_->slice(at + 4, std::uint64_t{file_->read<std::uint32_t>(at)} * element_bytes);
  }

  std::string string(int field) const {
    const auto text = copied_bytes(field, 1);
    return {reinterpret_cast<const char*>(text.data()), text.size()};
  }

  /// A vector of `Stored`, converted.
  template <FlatScalar Stored, FlatScalar T = Stored>
  std::vector<T> vector(int field) const {
    const auto stored = copied_bytes(field, sizeof(Stored));
    std::vector<T> values(stored.size() / sizeof(Stored));
    for (std::size_t index = 0; index < values.size(); ++index) {
      Stored value{};
      std::memcpy(&value, stored.data() + index * sizeof value, sizeof value);
      values[index] = static_cast<T>(value);
    }
    return values;
  }

  std::vector<std::string> strings(int field) const {
    const std::size_t count = copied_bytes(field, 4).size() / 4;
    std::vector<std::string> list;
    for (std::size_t index = 0; index < count; ++index) {
      const std::uint64_t at = follow(follow(place(field)) + 4 + 4 * index);
      const auto text = file_->slice(at + 4, file_->read<std::uint32_t>(at));
      file_->spend(text.size());
      list.emplace_back(reinterpret_cast<const char*>(text.data()), text.size());
    }
    return list;
  }

  std::vector<FlatTable> tables(int field) const {
    const std::size_t count = copied_bytes(field, 4).size() / 4;
    // A real table takes at least as much of the file as this, besides its offset.
    if (count > 0) file_->spend(12 * std::uint64_t{count});
    std::vector<FlatTable> list;
    for (std::size_t index = 0; index < count; ++index)
      list.push_back({*file_, follow(follow(place(field)) + 4 + 4 * index)});
    return list;
  }

 private:
  FlatTable(FlatFile& file, std::uint64_t offset)
      : file_(&file),
        offset_(offset),
        vtable_(offset - static_cast<std::uint64_t>(file.read<std::int32_t>(offset))),
        vtable_bytes_(file.read<std::uint16_t>(vtable_)) {}

  std::uint64_t follow(std::uint64_t at) const { return at + file_->read<std::uint32_t>(at); }

  std::span<const std::byte> copied_bytes(int field, std::size_t element_bytes) const {
    const auto stored = bytes(field, element_bytes);
    if (!stored.empty()) file_->spend(stored.size());
    return stored;
  }

  FlatFile* file_ = nullptr;
  std::uint64_t offset_ = 0;
  std::uint64_t vtable_ = 0;
  std::uint16_t vtable_bytes_ = 0;
};

}  // namespace lapwing::detail

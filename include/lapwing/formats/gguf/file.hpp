#pragma once
// The container: a header, settings under their keys, a list of tensors, and then the tensors' bytes.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "lapwing/graph/budget.hpp"
#include "lapwing/host/input_file.hpp"

namespace lapwing::detail::gguf {

/// Reads little-endian numbers and strings in turn, and never past the end.
class Cursor {
 public:
  explicit Cursor(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> rest() const { return rest_; }

  std::span<const std::byte> take(std::uint64_t count, std::size_t item_bytes = 1) {
    require(count <= rest_.size() / item_bytes, "the file ends within its header, so it may be cut short");
    const std::span<const std::byte> taken = rest_.first(static_cast<std::size_t>(count) * item_bytes);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <Element T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  std::string_view text() { return as_text(take(number<std::uint64_t>())); }

 private:
  std::span<const std::byte> rest_;
};

inline constexpr std::uint32_t string_setting = 8;
inline constexpr std::uint32_t array_setting = 9;

/// The types of the other settings, by their numbers.
inline ElementType number_type(std::uint32_t type) {
  using enum ElementType;
  constexpr ElementType types[] = {uint8, int8,   uint16, int16,  uint32, int32,  float32,
                                   uint8, string, string, uint64, int64,  float64};
  require(type < std::size(types) && types[type] != string, "a setting has the unknown type ", type);
  return types[type];
}

/// One value, or an array of them.
struct Setting {
  std::uint32_t type = 0;  ///< Of an array, that of its items.
  bool is_array = false;
  std::span<const std::byte> bytes = {};  ///< Of a string, its characters.

  bool has_numbers() const { return type != string_setting && type != array_setting; }
};

struct TensorEntry {
  std::string_view name = {};
  Shape shape = {};  ///< With the innermost axis last. The file has it first.
  std::uint32_t type = 0;
  std::uint64_t offset = 0;
};

class File {
 public:
  /// It borrows the bytes.
  File(std::span<const std::byte> bytes, const Limits& limits) : limits_(limits) {
    Cursor cursor{bytes};
    require(as_text(cursor.take(4)) == "GGUF", "this is not a GGUF file");
    check_version(cursor.number<std::uint32_t>());
    const Index tensor_count = read_count(cursor, "tensors");
    const Index setting_count = read_count(cursor, "settings");
    for (Index index = 0; index < setting_count; ++index) {
      const std::string_view key = cursor.text();
      require(setting_places_.emplace(key, index).second, "the key '", shortened(key), "' is there twice");
      settings_.push_back(read_setting(cursor));
    }
    for (Index index = 0; index < tensor_count; ++index) {
      const TensorEntry& entry = tensors_.emplace_back(read_tensor(cursor));
      require(tensor_places_.emplace(entry.name, index).second, "tensor '", entry.name, "' is there twice");
    }
    header_bytes_ = std::ssize(bytes) - std::ssize(cursor.rest());
    data_ = bytes.subspan(smaller(bytes.size(), to_size(round_up(header_bytes_, alignment()))));
  }

  Index header_bytes() const { return header_bytes_; }
  std::span<const TensorEntry> tensors() const { return tensors_; }

  /// These two are null if there is none.
  const Setting* setting(std::string_view key) const {
    const auto found = setting_places_.find(key);
    return found == setting_places_.end() ? nullptr : &settings_[to_size(found->second)];
  }
  const TensorEntry* tensor(std::string_view name) const {
    const auto found = tensor_places_.find(name);
    return found == tensor_places_.end() ? nullptr : &tensors_[to_size(found->second)];
  }

  const std::byte* data_of(const TensorEntry& entry, Index bytes) const {
    require(entry.offset <= data_.size() && to_size(bytes) <= data_.size() - entry.offset, "tensor '", entry.name,
            "' ends past the end of the file, which may be cut short");
    return data_.data() + entry.offset;
  }

  /// A name or a text of the file, for a message.
  static std::string_view shortened(std::string_view text) { return text.substr(0, longest_name); }

 private:
  static constexpr std::size_t longest_name = 64;

  static void check_version(std::uint32_t version) {
    require_support(version == 0 || (version & 0xFFFFU) != 0, "big-endian GGUF files are unsupported");
    require(version != 0, "the file has no version");
    require_support(version == 2 || version == 3, "version ", version, " of GGUF is unsupported; 2 and 3 are read");
  }

  Index read_count(Cursor& cursor, const char* things) const {
    const auto count = cursor.number<std::uint64_t>();
    if (count > to_size(limits_.nodes))
      fail(ErrorKind::limit, count, " ", things, " exceed the limit of ", limits_.nodes, " nodes");
    return static_cast<Index>(count);
  }

  Setting read_setting(Cursor& cursor) {
    const auto type = cursor.number<std::uint32_t>();
    if (type == string_setting) return {type, false, std::as_bytes(std::span{cursor.text()})};
    if (type == array_setting) return read_array(cursor);
    return {type, false, cursor.take(to_size(element_bytes(number_type(type))))};
  }

  /// Strings and inner arrays are only passed over.
  Setting read_array(Cursor& cursor) {
    const Nesting nesting{depth_, limits_};
    Setting array{cursor.number<std::uint32_t>(), true};
    const auto count = cursor.number<std::uint64_t>();
    if (array.has_numbers()) array.bytes = cursor.take(count, to_size(element_bytes(number_type(array.type))));
    for (std::uint64_t item = 0; array.type == string_setting && item < count; ++item) cursor.text();
    for (std::uint64_t item = 0; array.type == array_setting && item < count; ++item) read_array(cursor);
    return array;
  }

  static TensorEntry read_tensor(Cursor& cursor) {
    TensorEntry entry{cursor.text()};
    require(entry.name.size() <= longest_name, "the name of tensor '", shortened(entry.name), "...' is too long");
    const auto rank = cursor.number<std::uint32_t>();
    require(rank <= 4, "tensor '", entry.name, "' has ", rank, " axes, and GGUF allows 4");
    entry.shape = entry.shape.extended_to(static_cast<Index>(rank));
    for (Index axis = entry.shape.rank() - 1; axis >= 0; --axis) {
      const auto extent = cursor.number<std::uint64_t>();
      if (extent > INT32_MAX)
        fail(ErrorKind::limit, "tensor '", entry.name, "': an extent of ", extent, " exceeds the limit of ", INT32_MAX);
      entry.shape[axis] = static_cast<Index>(extent);
    }
    entry.type = cursor.number<std::uint32_t>();
    entry.offset = cursor.number<std::uint64_t>();
    return entry;
  }

  Index alignment() const {
    const Setting* stated = setting("general.alignment");
    if (stated == nullptr) return 32;
    const bool is_word = stated->has_numbers() && !stated->is_array && number_type(stated->type) == ElementType::uint32;
    const std::uint32_t bytes = is_word ? Cursor{stated->bytes}.number<std::uint32_t>() : 0;
    require(std::has_single_bit(bytes) && bytes <= 1U << 24, "'general.alignment' must be a power of two");
    return static_cast<Index>(bytes);
  }

  Limits limits_;
  Index depth_ = 0;
  Index header_bytes_ = 0;
  std::span<const std::byte> data_;
  std::vector<Setting> settings_;
  std::vector<TensorEntry> tensors_;
  std::map<std::string_view, Index> setting_places_;
  std::map<std::string_view, Index> tensor_places_;
};

}  // namespace lapwing::detail::gguf

#pragma once
// NumPy's .npy files, versions 1 to 3: any byte order and Fortran order in, native C order out.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/graph/elements.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/host/lines.hpp"
#include "lapwing/io/output_file.hpp"

namespace lapwing {
namespace detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct NpyType {
  ElementType type;
  std::string_view code;
};

inline constexpr NpyType npy_types[] = {
    {ElementType::float32, "f4"},  {ElementType::float16, "f2"}, {ElementType::float64, "f8"},
    {ElementType::int8, "i1"},     {ElementType::uint8, "u1"},   {ElementType::int16, "i2"},
    {ElementType::uint16, "u2"},   {ElementType::int32, "i4"},   {ElementType::uint32, "u4"},
    {ElementType::int64, "i8"},    {ElementType::uint64, "u8"},  {ElementType::boolean, "b1"},
    {ElementType::complex64, "c8"}};

/// The type that a tensor has in an npy file. NumPy lacks some, which are then widened.
constexpr ElementType npy_type_for(ElementType type) {
  return type == ElementType::bfloat16 || is_byte_real(type) ? ElementType::float32 : addressable_type(type);
}

struct NpyHeader {
  TensorSpec spec;
  Index item_bytes = 0;  ///< Of an element in the file.
  Index word_bytes = 0;  ///< Of the parts of an element that have a byte order.
  bool swapped = false;
  bool fortran_order = false;
};

/// Reads the Python dictionary at the head of the file.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    expect("{");
    unsigned seen = 0;
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type();
        seen |= 1U;
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
        seen |= 2U;
      } else {
        require(key == "shape", "its npy header has the unknown key '", key, "'");
        parse_shape();
        seen |= 4U;
      }
      accept(",");
    }
    require(seen == 7, "its npy header lacks 'descr', 'fortran_order' or 'shape'");
    return header_;
  }

 private:
  void skip_space() { rest_.remove_prefix(smaller(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { require(accept(token), "its npy header is damaged: expected ", token); }

  std::string_view quoted() {
    const bool single = accept("'");
    require(single || accept("\""), "its npy header is damaged: expected a quoted word");
    const std::string_view word = rest_.substr(0, rest_.find(single ? '\'' : '"'));
    rest_.remove_prefix(word.size());
    expect(single ? "'" : "\"");
    return word;
  }

  void parse_type() {
    require(!accept("["), "it holds records, not numbers");
    std::string_view code = quoted();
    header_.swapped = code.starts_with(native_order == '<' ? '>' : '<');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('S') || code.starts_with('U')) {
      const Index width = parse_whole<std::int32_t>(code.substr(1)).value_or(0);
      require(width > 0, "its strings have the bad width '", code.substr(1), "'");
      header_.spec.type = ElementType::string;
      header_.word_bytes = code[0] == 'U' ? 4 : 1;
      header_.item_bytes = width * header_.word_bytes;
      return;
    }
    require(!code.starts_with('O'), "it holds Python objects; save strings with dtype str or bytes");
    const auto* found = std::ranges::find(npy_types, code, &NpyType::code);
    require(found != std::end(npy_types), "its element type '", code,
            "' is not a float, a complex64, an integer, a bool or a string");
    header_.spec.type = found->type;
    header_.item_bytes = element_bytes(found->type);
    header_.word_bytes = found->type == ElementType::complex64 ? 4 : header_.item_bytes;
  }

  void parse_shape() {
    Shape shape;
    Index room = PTRDIFF_MAX / element_bytes(ElementType::string);
    for (expect("("); !accept(")"); accept(",")) {
      Index extent = 0;
      const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      require(problem == std::errc{} && extent >= 0, "its npy header has a bad extent");
      rest_.remove_prefix(to_size(end - rest_.data()));
      accept("L");  // As Python 2 wrote it.
      if (shape.rank() == max_rank) fail(ErrorKind::limit, "it has more than ", max_rank, " dimensions");
      if (extent > room) fail(ErrorKind::limit, "its shape is too large");
      room /= larger<Index>(extent, 1);
      shape.push_back(extent);
    }
    header_.spec.shape = shape;
  }

  std::string_view rest_;
  NpyHeader header_;
};

/// Copies elements whose first axis varies fastest to where the last one does.
inline void copy_from_fortran_order(const std::byte* source, const Shape& shape, Index size, std::byte* target) {
  for (Index at = 0, count = shape.count(); at < count; ++at) {
    Index from = 0;
    for (Index axis = shape.rank() - 1, rest = at; axis >= 0; rest /= shape[axis--]) {
      from = from * shape[axis] + rest % shape[axis];
    }
    std::memcpy(target + at * size, source + from * size, to_size(size));
  }
}

/// Any byte but 0 stands for true in a file, while a `bool` in memory must be 0 or 1.
inline void normalize_booleans(AnyView tensor) {
  if (tensor.spec().type != ElementType::boolean) return;
  for (std::byte& value : tensor.bytes()) value = static_cast<std::byte>(value != std::byte{0});
}

/// Strings of a fixed width are padded with zeros. Those of four bytes a letter become UTF-8.
inline AnyTensor unpadded_strings(std::span<const std::byte> items, const NpyHeader& header) {
  std::vector<std::string> strings;
  for (std::size_t at = 0, size = to_size(header.item_bytes); at < items.size(); at += size) {
    std::string text{as_text(items.subspan(at, size))};
    if (header.word_bytes == 4) text = to_utf8(std::u32string_view{as<char32_t>(&items[at]), size / 4});
    strings.push_back(text.substr(0, text.find_last_not_of('\0') + 1));
  }
  return {header.spec.shape, std::move(strings)};
}

inline AnyTensor parse_npy(std::span<const std::byte> bytes) {
  require(!bytes.empty(), "it is empty");
  require(as_text(bytes).starts_with(npy_magic), "it is not an npy file");
  require(bytes.size() >= 12, "it is cut off inside its npy header");
  const int version = std::to_integer<int>(bytes[6]);
  require(version >= 1 && version <= 3, "its npy version ", version, " is unknown");
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t at = start; at-- > 8;) length = length << 8 | std::to_integer<std::size_t>(bytes[at]);
  require(length <= bytes.size() - start, "it is cut off inside its npy header");

  const NpyHeader header = NpyHeaderParser{as_text(bytes.subspan(start, length))}.parse();
  const std::span<const std::byte> data = bytes.subspan(start + length);
  const Shape& shape = header.spec.shape;
  require(shape.count() <= PTRDIFF_MAX / header.item_bytes, "its shape is too large");
  const Index needed = shape.count() * header.item_bytes;
  require(std::ssize(data) == needed,
          std::ssize(data) < needed ? "it is cut off: " : "it is too long: ", to_string(header.spec), " takes ", needed,
          " bytes, and it has ", data.size());

  const bool has_strings = header.spec.type == ElementType::string;
  AnyTensor tensor{has_strings ? TensorSpec{ElementType::uint8, {needed}} : header.spec};
  if (header.fortran_order) {
    copy_from_fortran_order(data.data(), shape, header.item_bytes, tensor.bytes().data());
  } else {
    std::ranges::copy(data, tensor.bytes().begin());
  }
  for (std::size_t at = 0, size = to_size(header.word_bytes); header.swapped && at < data.size(); at += size) {
    std::ranges::reverse(tensor.bytes().subspan(at, size));
  }
  if (has_strings) return unpadded_strings(tensor.bytes(), header);
  normalize_booleans(tensor.view());
  return tensor;
}

/// Padded so that the elements start at a multiple of 64.
inline std::string npy_header(std::string_view type, const Shape& shape) {
  std::string extents;
  for (const Index extent : shape) extents += join(extents.empty() ? "" : ", ", extent);
  std::string text =
      join("{'descr': '", type, "', 'fortran_order': False, 'shape': (", extents, shape.rank() == 1 ? "," : "", "), }");
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() & 255), static_cast<char>(text.size() >> 8)};
  return std::string{npy_magic}.append(version_and_length, 4) + text;
}

/// What precedes a tensor's bytes in its file. Requires that they are not strings.
inline std::string npy_header(const TensorSpec& spec) {
  const std::string order(1, element_bytes(spec.type) == 1 ? '|' : native_order);
  const auto* found = std::ranges::find(npy_types, spec.type, &NpyType::type);
  require(found != std::end(npy_types), "the npy header of strings depends on their lengths");
  return npy_header(join(order, found->code), spec.shape);
}

inline std::string widened_npy(AnyView tensor) {
  const TensorSpec& stored = tensor.spec();
  AnyTensor wide{{npy_type_for(stored.type), stored.shape}};
  for_each_chunk({0, stored.shape.count()}, [&](Index first, Index count) {
    double values[wide_chunk];
    load_wide({stored.type, tensor.bytes().data(), first}, count, values);
    store_wide(values, count, wide.spec().type, wide.bytes().data(), first);
  });
  return npy_header(wide.spec()).append(as_text(wide.bytes()));
}

}  // namespace detail

/// With the tensor's own type and shape; the format has no place for quantisation. NumPy lacks bfloat16, float8 and
/// integers of 4 bits, which become float32 and bytes. Strings become NumPy's `bytes`.
inline std::string encode_npy(AnyView tensor) {
  if (detail::npy_type_for(tensor.spec().type) != tensor.spec().type) return detail::widened_npy(tensor);
  const auto strings = tensor.strings();
  if (!strings) return detail::npy_header(tensor.spec()).append(detail::as_text(tensor.bytes()));
  std::size_t width = 1;
  for (const std::string_view text : *strings) width = detail::larger(width, text.size());
  std::string file = detail::npy_header(detail::join("|S", width), tensor.spec().shape);
  for (const std::string_view text : *strings) file.append(text).append(width - text.size(), '\0');
  return file;
}

inline HostResult<AnyTensor> decode_npy(std::span<const std::byte> bytes) {
  return detail::guarded([&] { return detail::parse_npy(bytes); });
}

inline HostResult<AnyTensor> read_npy(const std::filesystem::path& path) {
  return detail::decode_file(path, detail::parse_npy);
}

inline HostResult<> write_npy(const std::filesystem::path& path, AnyView tensor) {
  return write_file(path, {encode_npy(tensor)});
}

}  // namespace lapwing

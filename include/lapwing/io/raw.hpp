#pragma once
// Files of bare elements, in the machine's byte order.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>

#include "lapwing/graph/any_tensor.hpp"
#include "lapwing/host/input_file.hpp"
#include "lapwing/io/npy.hpp"
#include "lapwing/io/output_file.hpp"

namespace lapwing {
namespace detail {

inline void copy_raw(std::span<const std::byte> bytes, AnyView tensor) {
  require(tensor.spec().type != ElementType::string, "strings have no raw form; give them as text or npy");
  require(bytes.size() == tensor.bytes().size(), "as raw data it has ", bytes.size(), " bytes, but ",
          to_string(tensor.spec()), " takes ", tensor.bytes().size());
  std::ranges::copy(bytes, tensor.bytes().begin());
  normalize_booleans(tensor);
}

/// A tensor of one string is that string's bytes.
inline std::string_view raw_bytes(AnyView tensor) {
  const auto strings = tensor.strings();
  if (!strings) return as_text(tensor.bytes());
  require(strings->size() == 1, to_string(tensor.spec()), " has no raw form; write it as text or npy");
  return strings->front();
}

}  // namespace detail

/// Fills `tensor` from a file of exactly its size.
inline HostResult<> read_raw(const std::filesystem::path& path, AnyView tensor) {
  return detail::decode_file(path, [&](std::span<const std::byte> bytes) { detail::copy_raw(bytes, tensor); });
}

inline HostResult<> write_raw(const std::filesystem::path& path, AnyView tensor) {
  return detail::guarded([&] { write_file(path, {detail::raw_bytes(tensor)}).value(); });
}

}  // namespace lapwing

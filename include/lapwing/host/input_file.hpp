#pragma once
// The step that every reader shares: from a path to bytes, with the path in every error.

#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

#include "lapwing/core/storage.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/file.hpp"

namespace lapwing::detail {

inline std::string_view as_text(std::span<const std::byte> bytes) { return {as<char>(bytes.data()), bytes.size()}; }

/// What `decode` makes of the file's bytes, or what it throws.
template <std::invocable<std::span<const std::byte>> Decode>
HostResult<std::invoke_result_t<Decode, std::span<const std::byte>>> decode_file(const FilePath& path,
                                                                                 Decode&& decode) {
  const auto file = read_file(path);
  if (!file) return file.error();
  return guarded([&] { return decode((*file)->bytes()); }, path.string());
}

}  // namespace lapwing::detail

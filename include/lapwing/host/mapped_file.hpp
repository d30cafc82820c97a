#pragma once
// Constants that lie in a mapped file. Their pages count as memory only while they are in use.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lapwing/core/arithmetic.hpp"

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace lapwing::detail {

#if __has_include(<sys/mman.h>)

/// As the deleter of a pointer's owner, it also tells `release_pages` that the bytes can be read again.
struct Unmap {
  void* start;
  std::size_t bytes;

  void operator()(const void* /*owned*/) const { munmap(start, bytes); }
};

/// Null if the system will not map it.
inline std::shared_ptr<const std::byte> map_file(int descriptor, Index bytes) {
  void* start = mmap(nullptr, to_size(bytes), PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return {};  // NOLINT(*-int-to-ptr)
  return {static_cast<const std::byte*>(start), Unmap{start, to_size(bytes)}};
}

inline bool is_mapped(const std::shared_ptr<const std::byte>& data) { return std::get_deleter<Unmap>(data) != nullptr; }

/// For bytes that have been packed or copied. It does nothing unless they are in a mapped file.
inline void release_pages(const std::shared_ptr<const std::byte>& data, Index bytes) {
  const Unmap* mapping = std::get_deleter<Unmap>(data);
  if (mapping == nullptr) return;
  // The system maps the neighbours of a page that is read, so those go too.
  constexpr Index reach = 2 << 20;
  auto* start = static_cast<std::byte*>(mapping->start);
  const Index offset = data.get() - start;
  const Index first = offset / reach * reach;
  const Index end = smaller(round_up(offset + bytes, reach), static_cast<Index>(mapping->bytes));
  if (offset >= 0 && first < end) madvise(start + first, to_size(end - first), MADV_DONTNEED);
}

#else

inline bool is_mapped(const std::shared_ptr<const std::byte>& /*data*/) { return false; }
inline void release_pages(const std::shared_ptr<const std::byte>& /*data*/, Index /*bytes*/) {}

#endif

}  // namespace lapwing::detail

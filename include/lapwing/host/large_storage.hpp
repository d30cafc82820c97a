#pragma once
// Memory for arenas and packed weights.

#include <cstdint>

#include "lapwing/core/storage.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace lapwing::detail {

/// Uninitialised. Asks for huge pages wherever whole ones fit: a run sweeps these bytes again and again, and with small
/// pages misses the address cache on each sweep.
inline HeapStorage large_storage(Index bytes) {
  HeapStorage storage = HeapStorage::uninitialized(bytes);
#if defined(MADV_HUGEPAGE)
  constexpr Index huge_page = 2 << 20;
  const Index skipped =
      huge_page - 1 - static_cast<Index>((reinterpret_cast<std::uintptr_t>(storage.data()) - 1) % huge_page);
  if (const Index pages = (bytes - skipped) / huge_page; pages > 0)
    madvise(storage.data() + skipped, to_size(pages * huge_page), MADV_HUGEPAGE);
#endif
  return storage;
}

}  // namespace lapwing::detail

#pragma once
// Memory for arenas and packed weights.

#include <cstdint>
#include <memory>
#include <utility>

#include "lapwing/core/storage.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace lapwing::detail {

#if defined(MADV_HUGEPAGE)
inline constexpr bool has_huge_pages = true;
#else
inline constexpr bool has_huge_pages = false;
#endif

inline constexpr Index huge_page = 2 << 20;

/// The distance to the next start of one.
inline Index to_huge_page(const std::byte* address) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(address) % huge_page);
}

/// Uninitialised. Asks for huge pages wherever whole ones fit: a run sweeps these bytes again and again, and with small
/// pages misses the address cache on each sweep.
inline HeapStorage large_storage(Index bytes) {
  HeapStorage storage = HeapStorage::uninitialized(bytes);
#if defined(MADV_HUGEPAGE)
  const Index skipped = to_huge_page(storage.data());
  if (const Index pages = (bytes - skipped) / huge_page; pages > 0)
    madvise(storage.data() + skipped, to_size(pages * huge_page), MADV_HUGEPAGE);
#endif
  return storage;
}

inline std::shared_ptr<std::byte> shared_large_storage(Index bytes) {
  const auto storage = std::make_shared<HeapStorage>(large_storage(bytes));
  return {storage, storage->data()};
}

/// Memory for the layers of one model. Few layers fill a huge page, so those of a large model lie side by side in
/// slabs. A slab lasts while any part of it is in use.
class Slabs {
 public:
  /// Uninitialised.
  std::shared_ptr<std::byte> allocate(Index bytes) {
    given_ += bytes;
    // The unused end of a huge page must be little beside the model.
    if (!has_huge_pages || given_ < 8 * huge_page || bytes > slab_bytes / 4) return shared_large_storage(bytes);
    std::shared_ptr<std::byte> slab = slab_.lock();
    if (slab == nullptr || used_ + bytes > slab_bytes) {
      slab_ = slab = shared_large_storage(slab_bytes);
      used_ = to_huge_page(slab.get());
    }
    const Index offset = std::exchange(used_, used_ + round_up(bytes, buffer_alignment));
    return {slab, slab.get() + offset};
  }

 private:
  static constexpr Index slab_bytes = 32 * huge_page;

  std::weak_ptr<std::byte> slab_;
  Index used_ = 0;
  std::int64_t given_ = 0;
};

}  // namespace lapwing::detail

#pragma once
// Where the bytes of a tensor, of packed weights or of an arena live.

#include <concepts>
#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include "lapwing/core/arithmetic.hpp"
#include "lapwing/core/isa.hpp"

namespace lapwing {

/// Zeroed, aligned bytes inside the object that owns them: for small tensors, and for firmware.
template <Index Bytes>
class InlineStorage {
 public:
  constexpr explicit InlineStorage(Index /*bytes*/ = Bytes) {}
  constexpr std::byte* data() { return bytes_; }
  constexpr const std::byte* data() const { return bytes_; }
  static constexpr Index size() { return Bytes; }

 private:
  alignas(16) std::byte bytes_[detail::to_size(Bytes > 0 ? Bytes : 1)] = {};
};

/// Zeroed, aligned bytes on the heap. A program that never makes one links no allocator.
class HeapStorage {
 public:
  HeapStorage() = default;
  explicit HeapStorage(Index bytes) : HeapStorage(uninitialized(bytes)) {
    if (bytes > 0) std::memset(data_, 0, detail::to_size(bytes));
  }
  HeapStorage(const HeapStorage& other) : HeapStorage(uninitialized(other.size_)) {
    if (size_ > 0) std::memcpy(data_, other.data_, detail::to_size(size_));
  }
  HeapStorage(HeapStorage&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  HeapStorage& operator=(HeapStorage other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  LAPWING_ISA_TAG ~HeapStorage() { ::operator delete(data_, alignment); }

  static HeapStorage uninitialized(Index bytes) {
    HeapStorage storage;
    if (bytes > 0) storage.data_ = static_cast<std::byte*>(::operator new(detail::to_size(bytes), alignment));
    storage.size_ = bytes;
    return storage;
  }

  std::byte* data() { return data_; }
  const std::byte* data() const { return data_; }
  Index size() const { return size_; }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};

  std::byte* data_ = nullptr;
  Index size_ = 0;
};

template <class S>
concept Storage = std::constructible_from<S, Index> && requires(S storage) {
  { storage.data() } -> std::same_as<std::byte*>;
  { storage.size() } -> std::same_as<Index>;
};

namespace detail {

/// Untyped memory as elements. The caller answers for the alignment.
template <std::semiregular T>
T* as(void* bytes) {
  return static_cast<T*>(bytes);
}

template <std::semiregular T>
const T* as(const void* bytes) {
  return static_cast<const T*>(bytes);
}

}  // namespace detail
}  // namespace lapwing

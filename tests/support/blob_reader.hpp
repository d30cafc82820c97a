#pragma once
// Reads the files of recorded results, which hold 32-bit words, and blobs that each follow their length.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "support/files.hpp"

namespace test {

class BlobReader {
 public:
  explicit BlobReader(const std::filesystem::path& path) : bytes_(read_text(path)) {}

  bool has_more() const { return at_ < bytes_.size(); }

  std::uint32_t word() {
    std::uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string blob() { return take(word()); }

 private:
  std::string take(std::size_t size) {
    if (size > bytes_.size() - at_) throw std::out_of_range{"the file of records is cut off"};
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  std::string bytes_;
  std::size_t at_ = 0;
};

}  // namespace test

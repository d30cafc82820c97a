#pragma once
// WAV files for tests, from the bytes of their samples.

#include <cstdint>
#include <string>
#include <vector>

namespace test::wav {

enum Coding : std::uint16_t { integers = 1, floats = 3, mu_law = 7 };

struct Format {
  std::uint16_t channels = 1;
  std::uint16_t bits = 16;
  Coding coding = integers;
  std::uint32_t rate = 16000;
  bool is_extensible = false;
  std::string other_chunks = {};  ///< Before the samples.
};

/// The first bytes of each number, which are its low ones.
template <class T>
std::string bytes(const std::vector<T>& numbers, std::size_t size = sizeof(T)) {
  std::string text;
  for (const T& number : numbers) text.append(reinterpret_cast<const char*>(&number), size);
  return text;
}

inline std::string chunk(const std::string& name, const std::string& contents) {
  return name + bytes<std::size_t>({contents.size()}, 4) + contents + std::string(contents.size() % 2, '\0');
}

inline std::string file(const std::string& samples, const Format& format = {}) {
  const unsigned frame_bytes = format.channels * format.bits / 8U;
  std::string fields = bytes<unsigned>({format.is_extensible ? 0xFFFEU : unsigned{format.coding}, format.channels}, 2) +
                       bytes<unsigned>({format.rate, format.rate * frame_bytes}) +
                       bytes<unsigned>({frame_bytes, format.bits}, 2);
  if (format.is_extensible) {
    fields +=
        bytes<unsigned>({22, format.bits}, 2) + bytes<unsigned>({0, format.coding, 0x00100000, 0xAA000080, 0x719B3800});
  }
  return chunk("RIFF", "WAVE" + chunk("fmt ", fields) + format.other_chunks + chunk("data", samples));
}

}  // namespace test::wav

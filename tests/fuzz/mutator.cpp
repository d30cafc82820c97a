// Changes that keep a file well-formed, so that they get past its parser: an awkward number in text or in a
// FlatBuffers file, and an edit of one field of a protobuf message with the lengths around it mended.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  /// Leaves the file as it is where it finds no structure.
  std::string mutated(std::string file) {
    const auto is_control = [](unsigned char letter) { return letter < '\t'; };
    if (std::ranges::none_of(file, is_control)) return with_other_word(file);
    const std::size_t mark = file.find(test::second_file_mark);
    const bool takes_second = mark != std::string::npos && below(2) == 0;
    const std::size_t start = takes_second ? mark + test::second_file_mark.size() : 0;
    const std::string part = file.substr(start, takes_second ? std::string::npos : mark);
    return file.replace(start, part.size(), fields_of(part).empty() ? with_other_number(part) : with_other_field(part));
  }

  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  /// Each with its tag. Empty unless all of the text is a message.
  static std::vector<std::string> fields_of(const std::string& message) {
    std::vector<std::string> fields;
    try {
      protozero::pbf_reader reader{message};
      for (std::size_t done = 0; reader.next(); done += fields.back().size()) {
        reader.skip();
        fields.push_back(message.substr(done, message.size() - reader.length() - done));
      }
    } catch (const protozero::exception&) {
      fields.clear();
    }
    return fields;
  }

  std::int64_t awkward_integer() {
    if (below(2) == 0) return static_cast<std::int64_t>(below(12)) - 3;
    constexpr unsigned powers[] = {7, 8, 15, 16, 30, 31, 31, 32, 62, 63, 63};
    const std::uint64_t near_power = (std::uint64_t{1} << powers[below(std::size(powers))]) - below(2);
    return static_cast<std::int64_t>(below(3) == 0 ? 0 - near_power : near_power);
  }

  float awkward_real() {
    using Real = std::numeric_limits<float>;
    constexpr float reals[] = {0, 1e-44F, 1e-20F, 0.5F, 3e9F, 1e20F, Real::max(), Real::infinity(), Real::quiet_NaN()};
    return reals[below(std::size(reals))] * (below(3) == 0 ? -1.0F : 1.0F);
  }

  /// A number becomes an awkward one, and any other word becomes another of the text.
  std::string with_other_word(std::string text) {
    std::vector<std::string_view> words;
    constexpr std::string_view gaps = " \t\r\n,;:=\"'()[]{}";
    for (std::size_t at = text.find_first_not_of(gaps); at < text.size();) {
      words.push_back(std::string_view{text}.substr(at, text.find_first_of(gaps, at) - at));
      at = text.find_first_not_of(gaps, at + words.back().size());
    }
    if (words.empty()) return text;
    const auto is_number = [](std::string_view word) { return word.find_first_of("-0123456789") == 0; };
    std::string_view word = words[below(words.size())];
    for (int tries = 0; tries < 3 && !is_number(word); ++tries) word = words[below(words.size())];
    const std::string other = !is_number(word) ? std::string{words[below(words.size())]}
                              : below(4) == 0  ? std::to_string(awkward_real())
                                               : std::to_string(awkward_integer());
    return text.replace(static_cast<std::size_t>(word.data() - text.data()), word.size(), other);
  }

  std::string with_other_number(std::string bytes) {
    const auto put = [&](auto number) {
      const std::size_t places = bytes.size() / sizeof number;
      if (places > 0) std::memcpy(&bytes[below(places) * sizeof number], &number, sizeof number);
    };
    switch (below(6)) {
      case 0: put(awkward_real()); break;
      case 1: put(awkward_integer()); break;
      case 2: put(static_cast<std::int8_t>(awkward_integer())); break;
      default: put(static_cast<std::int32_t>(awkward_integer()));
    }
    return bytes;
  }

  // NOLINTNEXTLINE(misc-no-recursion): messages nest
  std::string with_other_field(const std::string& message) {
    std::vector<std::string> fields = fields_of(message);
    if (fields.empty()) return below(2) == 0 ? with_other_number(message) : with_other_bytes(message);
    // The longer of two, since the long ones hold the rest.
    std::string& one = fields[below(fields.size())];
    std::string& other = fields[below(fields.size())];
    std::string& field = one.size() > other.size() ? one : other;
    const std::string old = std::exchange(field, {});
    protozero::pbf_reader reader{old};
    reader.next();
    protozero::pbf_writer writer{field};
    if (below(8) == 0) {
      field = below(2) == 0 ? "" : old + old;
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::pbf_tag_type tag = reader.tag();
      writer.add_bytes(tag, with_other_field(reader.get_bytes()));
    } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      writer.add_int64(reader.tag(), awkward_integer());
    } else {
      writer.add_float(reader.tag(), awkward_real());
    }
    std::string whole;
    for (const std::string& each : fields) whole += each;
    return whole;
  }

  static std::string with_other_bytes(std::string bytes) {
    const std::size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
  }

  std::minstd_rand random_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  Mutator mutator{seed};
  const std::string file(data, data + size);
  const std::string changed = mutator.below(3) == 0 ? file : mutator.mutated(file);
  if (changed == file || changed.empty() || changed.size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(changed, data);
  return changed.size();
}

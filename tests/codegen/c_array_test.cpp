// A model that is only at hand as C source.

#include "lapwing/formats/c_array.hpp"

#include <doctest/doctest.h>

#include <cstdio>
#include <string>

#include "codegen/tools.hpp"

namespace {

std::string listed(std::string_view bytes, const char* format = "0x%02x", const char* line_end = "\n") {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    char item[16];
    const bool is_signed = std::string_view{format} == "%d";
    std::snprintf(item, sizeof item, format, is_signed ? static_cast<signed char>(bytes[at]) : bytes[at] & 0xFF);
    text += (at == 0 ? "  " : at % 12 == 0 ? std::string{","} + line_end + "  " : ", ") + item;
  }
  return text + line_end;
}

/// The array's bytes, "none", or the error.
std::string decoded(const std::string& source) {
  const auto array = lapwing::detail::read_c_array(test::bytes_of(source));
  if (!array) return array.error().message();
  return *array ? std::string{lapwing::detail::as<char>((*array)->bytes().data()), (*array)->bytes().size()} : "none";
}

const std::string bytes{"\x1c\0\0\0TFL3\xff\x80\x7f\x08, some more }", 25};

}  // namespace

TEST_CASE("an array reads the same however it was written and saved") {
  const std::string plain = "unsigned char m[] = {\n" + listed(bytes) + "};\nunsigned int m_len = 25;\n";
  CHECK(decoded(plain) == bytes);
  CHECK(decoded("\xEF\xBB\xBF" + plain) == bytes);
  CHECK(decoded(listed(bytes)) == bytes);
  CHECK(decoded("const unsigned char m[]={\r\n" + listed(bytes, "0X%02XU", "\r\n") + ",};") == bytes);
  CHECK(decoded("const signed char m[25] = {" + listed(bytes, "%d", "\t/* } */\n") + "};") == bytes);
  CHECK(decoded("const char m[] = {" + listed(bytes, "%#o", " // 0x01,\r") + "};") == bytes);
  CHECK(decoded("/* (c) x = {1} */\n#include \"m.h\"\nextern const uint8_t m[];\nconst int shape[] = {1, 4096};\n"
                "const char* names[] = {\"a = {\"};\nalignas(8) const uint8_t m[] DATA_ALIGN_ATTRIBUTE = {" +
                listed(bytes) + "};") == bytes);
}

TEST_CASE("a damaged array names its fault, and other files are left alone") {
  CHECK(decoded("char m[] = {" + listed(bytes)) == "the array is cut off after 25 bytes");
  CHECK(decoded("char m[] = {" + listed(bytes) + ", 0x100};") ==
        "line 4: '0x100' does not belong in an array of bytes");
  CHECK(decoded("char m[] = {" + listed(bytes) + " 0x10};") == "line 4: '0x10' does not belong in an array of bytes");
  CHECK(test::contains(decoded("extern const unsigned char m[];"), "give the source file that defines it"));
  for (const std::string& other : {bytes, std::string{"{\"a\": [1, 2]}"}, std::string{"/* \""}, std::string{}})
    CHECK(decoded(other) == "none");
}

TEST_CASE("every command takes a model as a C array") {
  const test::Folder folder;
  const std::string model = test::digits_file("digits_int8.tflite");
  const std::string source =
      folder.write("model_data.cc", "unsigned char m[] = {\n" + listed(test::read_text(model)) + "};\n");
  for (std::vector<std::string> words : {std::vector<std::string>{"run"}, {"export", "-o", folder / "model.hpp"}}) {
    words.push_back(model);
    const test::Outcome expected = test::lapwing_program(words);
    words.back() = source;
    REQUIRE_SUCCESS(expected);
    CHECK(test::lapwing_program(words).out == expected.out);
  }
  REQUIRE_SUCCESS(test::lapwing_program({"inspect", source}));
  REQUIRE_SUCCESS(test::lapwing_program({"bench", source, "--iterations", "1"}));
}

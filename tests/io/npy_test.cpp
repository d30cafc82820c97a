// npy files, against NumPy's own and against ones spelled out here.

#include "lapwing/io/npy.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "lapwing/io/values.hpp"
#include "support/files.hpp"

using namespace lapwing;
using namespace std::string_literals;

namespace {

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         header + data;
}

std::string header(const std::string& type, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

std::vector<double> values(const std::string& file) {
  AnyTensor tensor = *decode_npy(test::bytes_of(file));
  std::vector<double> all(detail::to_size(tensor.spec().shape.count()));
  Index offset = 0;
  for (double& value : all) value = stored_value(tensor.view(), offset++);
  return all;
}

bool refused(const std::string& file, std::string_view cause) {
  const auto result = decode_npy(test::bytes_of(file));
  return !result && test::contains(result.error().message(), cause);
}

}  // namespace

TEST_CASE("NumPy's files are read, and written again byte for byte") {
  const test::Folder folder;
  for (const char* name : {"labels.npy", "images_int8.npy", "scores_f32_litert.npy"}) {
    AnyTensor tensor = *read_npy(test::digits_file(name));
    CHECK(tensor.spec().shape[0] == 360);
    REQUIRE(write_npy(folder / name, tensor.view()));
    CHECK(test::read_text(folder / name) == test::read_text(test::digits_file(name)));
  }
}

TEST_CASE("byte orders, Fortran order, versions and spellings") {
  using Values = std::vector<double>;
  CHECK(values(npy(header(">i2", "(2,)"), "\x01\x02\xFF\xFE")) == Values{258, -2});
  CHECK(values(npy(header("<i2", "(2,)"), "\x01\x02\xFF\xFE", 2)) == Values{513, -257});
  CHECK(values(npy(header(">f4", "()"), "\xBF\xC0\0\0"s, 3)) == Values{-1.5});
  CHECK(values(npy(header("<f2", "(3,)"), "\x00\xC1\x01\x00\xFF\x7B"s)) == Values{-2.5, 0x1p-24, 65504});
  CHECK(values(npy(header("|b1", "(2L,)"), "\0\7"s)) == Values{0, 1});
  CHECK(values(npy(header("|u1", "(2, 3, 2)", "True"), "\0\1\2\3\4\5\6\7\10\11\12\13"s)) ==
        Values{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  CHECK(values(npy(R"({"shape":(1,1),"fortran_order":False,"descr":"i1"})", "\xFF")) == Values{-1});
  CHECK(values(npy(header("<f4", "(0, 3)", "True"), "")).empty());
}

TEST_CASE("strings and complex numbers") {
  using Strings = std::vector<std::string>;
  const auto strings = [](const std::string& file) {
    AnyTensor tensor = *decode_npy(test::bytes_of(file));
    const std::span<std::string_view> all = *tensor.view().strings();
    return Strings(all.begin(), all.end());
  };
  CHECK(strings(npy(header("|S2", "(2, 2)", "True"), "a\0bb\0\0\0d"s)) == Strings{"a", "", "bb", "\0d"s});
  CHECK(strings(npy(header("<U2", "()"), "\xE9\0\0\0\0\0\0\0"s)) == Strings{"\u00E9"});
  CHECK(strings(npy(header(">U1", "(1,)"), "\0\1\xF4\x26"s)) == Strings{"\U0001F426"});
  CHECK(refused(npy(header("<U1", "(1,)"), "\xFF\xFF\xFF\xFF"), "not valid UTF-32"));
  CHECK(refused(npy(header("|S0", "(1000000000000,)"), ""), "bad width"));
  CHECK(refused(npy(header("|S2000000000", "(100000000000000,)"), ""), "too large"));
  CHECK(refused(npy(header("|O", "(1,)"), "pickle"), "Python objects"));
  const std::string written = encode_npy(AnyTensor{{2}, {"abc", "d"}}.view());
  CHECK((test::contains(written, "'descr': '|S3'") && written.ends_with("\nabcd\0\0"s)));

  AnyTensor complex = *decode_npy(test::bytes_of(npy(header(">c8", "(1,)"), "\x3F\x80\0\0\xC0\0\0\0"s)));
  CHECK(complex.spec() == TensorSpec{ElementType::complex64, {1}});
  CHECK(encode_npy(complex.view()).ends_with("\0\0\x80\x3F\0\0\0\xC0"s));
}

TEST_CASE("a damaged npy file is refused with the cause") {
  CHECK(refused("", "empty"));
  CHECK(refused("PK\3\4 an npz archive", "not an npy file"));
  CHECK(refused(npy(header("<f4", "(2,)"), "1234"), "cut off"));
  CHECK(refused(npy(header("|u1", "(2,)"), "123"), "too long"));
  CHECK(refused(npy(header("<M8", "(1,)"), "12345678"), "'M8'"));
  CHECK(refused(npy(header("|u1", "(-1,)"), ""), "bad extent"));
  CHECK(refused(npy(header("|u1", "(4294967296, 4294967296)"), ""), "too large"));
  CHECK(refused(npy(header("<f8", "(100000, 100000, 1000)"), ""), "cut off"));
  CHECK(refused(npy(header("|u1", "(1,1,1,1,1,1,1,1,1)"), "1"), "dimensions"));
  CHECK(refused(npy("{'descr': '|u1'}", "1"), "lacks"));
  CHECK(refused(npy("{'descr': [('a', '<f4')]}", ""), "records"));
  CHECK(refused(npy(header("|u1", "(1,)"), "1", 9), "version"));
}

TEST_CASE("no cut or changed byte makes the npy reader misbehave") {
  const std::string whole = npy(header("<i2", "(2, 2)", "True"), "12345678");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const std::vector<char> cut(whole.data(), whole.data() + at);
    CHECK_FALSE(decode_npy(std::as_bytes(std::span{cut})));
    for (const char byte : "\xFF'(,9}") {
      std::string changed = whole;
      changed[at] = byte;
      const auto result = decode_npy(test::bytes_of(changed));
      CHECK((!result || result->bytes().size() == 8));
    }
  }
}

// Writing files whole, telling input files apart, and raw data.

#include <doctest/doctest.h>

#include <filesystem>

#include "lapwing/io/file_list.hpp"
#include "lapwing/io/image_file.hpp"
#include "lapwing/io/output_file.hpp"
#include "lapwing/io/raw.hpp"
#include "support/files.hpp"

using namespace lapwing;
namespace fs = std::filesystem;

TEST_CASE("the image decoder links beside the copy of stb_image that image_test.cpp defines") {
  CHECK(read_image(test::digits_file("sample.png"))->size == Extent2d{8, 8});
}

TEST_CASE("files that belong together change together or not at all") {
  const test::Folder folder;
  const std::string first = folder.write("first", "old");
  {
    detail::OutputFiles files;
    REQUIRE(files.add(first, {"new"}));
    const HostResult<> failed = files.add(folder / "missing/second", {"new"});
    CHECK(test::contains(failed.error().message(), "missing/second: cannot write it: No such file"));
    CHECK(test::contains(files.add(folder / "./first", {"again"}).error().message(), "two outputs"));
  }
  CHECK(test::read_text(first) == "old");
  CHECK(folder.size() == 1);
}

TEST_CASE("a replaced file keeps its links and permissions") {
  const test::Folder folder;
  const std::string file = folder.write("file", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, folder / "link");
  REQUIRE(write_file(folder / "link", {"ne", "", "w"}));
  CHECK(test::read_text(file) == "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(test::contains(write_file(folder / ".", {"x"}).error().message(), "directory"));
  CHECK(folder.size() == 2);
}

TEST_CASE("raw data must have the tensor's size") {
  const test::Folder folder;
  AnyTensor tensor{{ElementType::int16, {2}}};
  REQUIRE(read_raw(folder.write("a", "1234"), tensor.view()));
  REQUIRE(write_raw(folder / "b", tensor.view()));
  CHECK(test::read_text(folder / "b") == "1234");
  CHECK(test::contains(read_raw(folder.write("c", "123"), tensor.view()).error().message(),
                       "3 bytes, but int16[2] takes 4"));
}

TEST_CASE("the kind of an input file") {
  using detail::FileKind;
  const auto kind = [](const char* name, std::string_view content) {
    return detail::file_kind(name, test::bytes_of(content));
  };
  CHECK(kind("x.bin", "\x93NUMPY") == FileKind::npy);
  CHECK(kind("x.BIN", "BM") == FileKind::raw);
  CHECK(kind("photo", "\xFF\xD8\xFF") == FileKind::image);
  CHECK(kind("x.JPG", "junk") == FileKind::image);
  CHECK(kind("x.npy", "junk") == FileKind::npy);
  CHECK(kind("x.dat", "\1\2") == FileKind::raw);
  CHECK(kind("x.dat", "1 2\n") == FileKind::text);
  CHECK(detail::file_kind("x.dat", test::bytes_of("1 2\n"), 4) == FileKind::raw);
  CHECK(kind("x.csv", "BMI,age") == FileKind::text);
}

TEST_CASE("a folder's files come in counting order, and a list's in its own") {
  using Paths = std::vector<fs::path>;
  const test::Folder folder;
  for (const char* name : {"f10.png", "f2.png", "e.JPG", ".f1.png", "Thumbs.db"}) folder.write(name, "");
  const std::string list =
      folder.write("list.txt", "\uFEFFsep=,\r\n# photos\r\nf2.png,\r\n\r\n\"" + folder / "e.JPG" + "\"\r\n");
  CHECK(*files_in(folder / "") == Paths{folder / "e.JPG", folder / "f2.png", folder / "f10.png"});
  CHECK(*read_file_list(list) == Paths{folder / "f2.png", folder / "e.JPG"});
  CHECK(test::contains(read_file_list(folder.write("bad.txt", "gone.png")).error().message(), "'gone.png'"));
  CHECK(test::contains(read_file_list(folder.write("hole.txt", "#REF!\nf2.png")).error().message(), "'#REF!'"));
  CHECK(test::contains(files_in(test::Folder{} / "").error().message(), "no files"));
}

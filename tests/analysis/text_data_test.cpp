// Labelled tables, text files of right answers, and suite files: each is read rightly, or refused with its line.

#include <doctest/doctest.h>

#include <string>
#include <utility>
#include <vector>

#include "lapwing/analysis/labelled_data.hpp"
#include "lapwing/analysis/suite_file.hpp"
#include "lapwing/io/text.hpp"
#include "support/files.hpp"

using namespace lapwing;

namespace {

using TextRefusals = std::vector<std::pair<std::string, std::string>>;

const DataOptions three_animals{.width = 3, .classes = 3, .class_names = {"cat", "dog", "bird"}};

/// The samples, a line each, and then their classes; or the error.
std::string samples_in(std::string_view text, DataOptions options = three_animals, std::string_view truth = {}) {
  const test::Folder folder;
  if (!truth.empty()) options.truth = folder.write("truth.txt", truth);
  HostResult<LabelledData> data = read_labelled_data(folder.write("data.csv", text), options);
  if (!data) return data.error().message();
  std::string all = data->array ? encode_text(data->array->view()) : "";
  for (const auto& file : data->files) all += file.filename().string() + "\n";
  for (Index sample = 0; sample < data->dataset.samples; ++sample)
    all += std::to_string(data->dataset.truth(sample).classes[0]);
  return all;
}

}  // namespace

TEST_CASE("a table's titles, heading, row numbers and notes are told from its samples") {
  for (const char* text :
       {"3,1,2,cat\n1,3.5,2,dog\n", "a,b,c,y\n3,1,2,0\n1,3.5,2,1\n", "0,1,2,y\n3,1,2,0\n1,3.5,2,1\n",
        "400,410,420,label\n3,1,2,cat\n1,3.5,2,dog\n", "cat,dog,bird,y\n3,1,2,cat\n1,3.5,2,dog\n",
        ",a,b,c,label\n7,3,1,2,cat\n4,1,3.5,2,dog\n", ",0,1,2,3\n0,3,1,2,0\n1,1,3.5,2,1\n",
        "Id,a,b,c,Species\n1,3,1,2,cat\n2,1,3.5,2,dog\n",
        "a,b,note,c,label\n3,1,,2,cat\n1,3.5,\"loud,\nloyal\",2,dog\n",
        "Pets,,,\nRows,2\nSource,pets.csv\n\nsize,,,\na,b,c,label\n3,1,2,cat\n1,3.5,2,dog\n",
        "Pets\n3,1,2,cat\n1,3.5,2,dog\n", ",,\n,3,1,2,cat\n,1,3.5,2,dog\n", "3\t\t1\t2\tcat\n1\t3.5\t\t2\tdog\n",
        "3 1 2 0\n1 3,5 2 1\n", "a,b,c,label\n3,1,2,cat\n\uFEFFa,b,c,label\n1,3.5,2,dog\n"}) {
    CAPTURE(text);
    CHECK(samples_in(text) == "3 1 2\n1 3.5 2\n01");
  }
  DataOptions headed = three_animals;
  for (const char* heading : {"y", "3"}) {
    headed.label_column = heading;
    CHECK(samples_in(detail::join("0,1,2,", heading, "\n3,1,2,0\n1,3,2,1\n"), headed) == "3 1 2\n1 3 2\n01");
  }
  CHECK(samples_in("file,note,label\na.png,,dog\nb.png,x,cat") == "a.png\nb.png\n10");
}

TEST_CASE("a first sample is never taken for a heading") {
  CHECK(samples_in("0,1,2,bird\n1,3,2,dog\n") == "0 1 2\n1 3 2\n21");
  CHECK(samples_in("1,2,3,target\n4,5,6,other\n7,8,9,target\n", {.width = 3, .classes = 2}) ==
        "1 2 3\n4 5 6\n7 8 9\n101");
  CHECK(samples_in("#,1,2,3\n+,4,5,6\n", {.width = 3, .classes = 2}) == "1 2 3\n4 5 6\n01");
}

TEST_CASE("a bad row is refused with its line, wherever it stands") {
  const std::string good = "1,3,2,dog\n1,2,3,cat\n";
  for (const char* bad : {"#DIV/0!,1,2,cat", "#WERT!,1,2,cat", "####,1,2,cat", "3,NA,NA,cat", "NA,NA,NA,bird",
                          "NA,NA,NA,NA", "x,y,z,bird", "x,y,z,0", ",,,bird", "3,,2,cat", "3,1,2", "3,1", "NA,cat",
                          "3,1,2,cat,9", "3,1,2,#N/A", "3,1,2,cow", "\"3,1,2,cat", "\"1,234.5\",1,2,cat"}) {
    for (const std::string above : {"", "a,b,c,label\n", "Title\n", "a,b,c,label\n1,3,2,dog\n"}) {
      const std::string text = above + bad + "\n" + good;
      CAPTURE(text);
      const std::string message = samples_in(text);
      CHECK_MESSAGE(test::contains(message, detail::join("line ", std::ranges::count(above, '\n') + 1)), message);
    }
  }
}

TEST_CASE("a table that could be read in two ways is refused") {
  for (const auto& [text, cause] :
       TextRefusals{{"0,1,2,3\n3,1,2,0\n1,3,2,1\n", "line 1 counts from 0, and could be a heading or a sample"},
                    {",a,b,label\n0,3,1,0\n1,1,3,1\n", "its rows have 3 cells"},
                    {"id,a,b,c,label\n1,,1,2,0\n2,,3,2,1\n", "line 2 has nothing in column 2"},
                    {"a,b,c,label\n\"1,234\",1,2,0\n1,3,2,1\n", "line 2: '1,234' is ambiguous"},
                    {"a,b,c,label\n3,1,2,0\n1,3,2,1\n1,2,3,NA\n", "line 4: 'NA' is neither"},
                    {"file,label\n#REF!,0\nb.png,1\n", "line 2: '#REF!' is no file"},
                    {"a.pmg,0\nb.png,1\nc.png,2\n", "line 1: 'a.pmg' is no file"},
                    {"file,label\n,0\nb.png,1\n", "line 2 has nothing in column 1"},
                    {"file,label\na.png,hot,dog\nb.png,cat\n", "line 2 has 3 cells"}}) {
    const std::string message = samples_in(text, {.width = 3, .classes = 3});
    CHECK_MESSAGE(test::contains(message, cause), message);
  }
}

TEST_CASE("a text file of right answers has one label for each sample") {
  const auto read = [](std::string_view truth) { return samples_in("1\n2\n", {.width = 1, .classes = 2}, truth); };
  for (const char* truth :
       {"1\n0\n", "y\n1\n0", "# answers\n1.0\r\n\r\n0.0", "1, 0", "1 0", "label\ndog\ncat", "Pets\n\nlabel\n1\n0"})
    CHECK(read(truth) == "1\n2\n10");
  for (const auto& [truth, cause] : TextRefusals{{"NA\n1\n0", "it has 3 labels"},
                                                 {"label\ndog", "it has 1 labels"},
                                                 {"1\n#N/A", "line 2: '#N/A'"},
                                                 {"b.png,dog\na.png,cat", "line 1 has 2 cells"}}) {
    const std::string message = read(truth);
    CHECK_MESSAGE(test::contains(message, cause), message);
  }
}

TEST_CASE("a comment can end a suite's line") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"quick: bench m --iterations 2  # a smoke test", "quick|bench m --iterations 2"},
      {"quick: bench m #smoke", "quick|bench m"},
      {"bench m # note: slow", "bench m|bench m"},
      {"Ann's: bench m \\ # first\n# second\n --cold # third \\\n", "Ann's|bench m  --cold"},
      {"run #1: bench #1.tflite --label #1", "run #1|bench #1.tflite --label #1"},
      {"q: bench 'a # b' --label=\"c # d\" # e", "q|bench 'a # b' --label=\"c # d\""}};
  for (const auto& [text, expected] : cases) {
    const std::vector<SuiteCase> read = *parse_suite(text);
    REQUIRE(read.size() == 1);
    CHECK(read[0].name + "|" + read[0].command == expected);
    CHECK(read[0].line == 1);
  }
}

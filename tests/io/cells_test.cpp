// The reader of cells, and the text tensors and labels that are read with it.

#include "lapwing/host/cells.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/io/labels.hpp"
#include "lapwing/io/text.hpp"
#include "support/files.hpp"

using namespace lapwing;

namespace {

using Cells = std::vector<std::string>;
using Refusals = std::vector<std::pair<std::string, std::string>>;

/// Each row as its line and its cells between bars, or the error.
std::string rows_of(std::string_view text, const detail::CellFormat& format = {}) {
  const auto rows = detail::guarded([&] {
    std::string all;
    detail::CellReader reader{text, format};
    while (const detail::CellRow* row = reader.next()) {
      all += std::to_string(row->line);
      for (const std::string_view cell : row->cells) all += detail::join("|", cell);
      all += "\n";
    }
    return all;
  });
  return rows ? *rows : rows.error().message();
}

std::string numbers_of(std::string_view text, Index count) {
  HostResult<Converted> read = decode_text(test::bytes_of(text), {ElementType::float32, {count}});
  return read ? encode_text(read->tensor.view()) : read.error().message();
}

HostResult<Cells> names_in(std::string_view text, Index classes) {
  return detail::guarded([&] { return labels_for(detail::parse_labels(text), classes).value(); });
}

}  // namespace

TEST_CASE("cells keep their places, and rows their lines") {
  CHECK(rows_of("a, b ,,c,,\r\n\r\n,,\r,x") == "1|a|b||c\n4||x\n");
  CHECK(rows_of("\"a,b\",\"say \"\"hi\"\"\",12\" ruler\n\"two\r\nlines\",1\nend") ==
        "1|a,b|say \"hi\"|12\" ruler\n2|two\r\nlines|1\n4|end\n");
  CHECK(rows_of(" 1  2\t\"3 4\" \n", detail::cells_between(" ")) == "1|1|2|3 4\n");
  CHECK(rows_of("a\t\tb c", detail::cells_between("\t")) == "1|a||b c\n");
  CHECK(rows_of("-i=\"a,b\",c\\,d,,\"\",C:\\x", {.skips_empty = true, .has_escapes = true}) == "1|-i=a,b|c,d||C:\\x\n");
}

TEST_CASE("a comment is passed over, but no row that starts with a spreadsheet's error") {
  CHECK(rows_of("sep=,\n# one\n#two,2\n#TODO\n#####\n## title\n\"# three, quoted\",\nx") == "8|x\n");
  for (const std::string first : {"#DIV/0!", "#N/A", "#SPILL!", "#WERT!", "#NV", "#\u00A1VALOR!", "#####", "#"})
    CHECK(rows_of(first + ",1") == "1|" + first + "|1\n");
}

TEST_CASE("a stray quote swallows no rows") {
  CHECK(rows_of("a,1\n\"b,2\nc,3\n") == "line 2: a quote is not closed");
  CHECK(rows_of("\"a,1\nb,2\n\"c,3\n") == "line 1: a quote is not closed");
}

TEST_CASE("a cell and a row have limits") {
  const std::string longest(detail::most_cell_bytes, 'x');
  CHECK(rows_of(longest) == "1|" + longest + "\n");
  CHECK(rows_of("a\n" + longest + "x") == "line 2 has a cell of over 1048576 bytes");
  CHECK(rows_of("a,b,c\n,,,,d", {.most_cells = 3}) == "line 2 has over 3 cells");
}

TEST_CASE("any table comes back as it was written, and no damage to it is more than an error") {
  std::mt19937 random{14};
  constexpr std::string_view letters = "a1,;\"\n# .\\";
  for (int round = 0; round < 200; ++round) {
    std::vector<Cells> table(1 + random() % 3, Cells(1 + random() % 3));
    std::string text;
    for (Cells& row : table) {
      for (std::string& cell : row) {
        for (auto size = random() % 4; size > 0; --size) cell += letters[random() % letters.size()];
        cell = "<" + cell + ">";
        std::string doubled = cell;
        detail::replace_all(doubled, "\"", "\"\"");
        text += cell.find_first_of(",\"\n") != std::string::npos ? "\"" + doubled + "\"," : cell + ",";
      }
      text.back() = '\n';
    }
    CAPTURE(text);
    std::vector<Cells> read;
    detail::CellReader reader{text, {}};
    while (const detail::CellRow* row = reader.next()) read.emplace_back(row->cells.begin(), row->cells.end());
    CHECK(read == table);

    text[random() % text.size()] = letters[random() % letters.size()];
    const std::vector<char> cut(text.begin(), text.end() - static_cast<Index>(random() % text.size()));
    const std::string_view damaged{cut.data(), cut.size()};
    const std::string rows = rows_of(damaged);
    CHECK((rows.empty() || detail::is_digit(rows[0]) || rows.ends_with("a quote is not closed")));
    if (const auto names = names_in(damaged, 3)) CHECK(names->size() == 3);
  }
}

TEST_CASE("a row of numbers with a bad cell is no heading and no comment, even where the rest would fit") {
  for (const auto& [text, cause] : Refusals{{"N/A,2\n3,4\n5,6", "line 1: 'N/A' is not a number"},
                                            {"x,y\n#DIV/0!,2\n3,4\n5,6", "line 2: '#DIV/0!' is not a number"},
                                            {"1,2\n#SPILL!,4\n5,6", "line 2: '#SPILL!' is not a number"},
                                            {"1 2\n3 #### 4\n5", "line 2: '####' is not a number"},
                                            {"x,y\n1,2\n,4", "line 3 has an empty cell"},
                                            {"1,2\n3,4\n5,6", "the surplus starts on line 3"},
                                            {"l.5,2\n3,4\n5,6", "line 1: 'l.5' is not a number"},
                                            {"\"1,234\",2,3,4", "decimals or thousands"},
                                            {"1,234\t2\t3\t14,500", "decimals or thousands"}}) {
    const std::string message = numbers_of(text, 4);
    CHECK_MESSAGE(test::contains(message, cause), message);
  }
  CHECK(numbers_of("Run 7\n1,2\n3,4", 4) == "1 2 3 4\n");
  CHECK(numbers_of("\"1,5\",2,\"3,25\",4", 4) == "1.5 2 3.25 4\n");
  CHECK(numbers_of("n,mass\n-,kg\n1,2\n3,4", 4) == "1 2 3 4\n");
  CHECK(numbers_of("1,250;2;3;4", 4) == "1.25 2 3 4\n");
  CHECK(numbers_of("1,250\t0,125\t3\t4", 4) == "1.25 0.125 3 4\n");
  CHECK(numbers_of("\uFEFF1,2\n\uFEFF3,4", 4) == "1 2 3 4\n");
}

TEST_CASE("labels are read from tables, numbered lines and lists") {
  for (const char* text :
       {"Class map,,\n,,\nindex,mid,display_name\n0,/m/01,cat\n1,/m/02,dog\n2,/m/03,bird\n",
        "Exported by;me\nid;name;note\n0;cat;\n1;dog;\"loud,\nloyal\"\n2;bird\n",
        "name,r,g,b\ncat,128,0,0\ndog,0,128,0\nbird,0,0,128\n", "name,count\ncat,3\ndog,1\nbird,7\n",
        ",name,id\n0,bird,2\n1,cat,0\n2,dog,1\n", "dog,1\ncat,0\nbird,2\n", "animal\tcode\ncat\t0\ndog\t1\nbird\t2\n",
        "2: bird\n0: cat\n1: dog\n", "1,cat\n2,dog\n3,bird\n", "1. cat\n2. dog\n3. bird\n", "0=cat\n1=dog\n2=bird\n",
        "names:\n  0: 'cat'\n  1: \"dog\"\n  2: bird\n", "names:\n  - cat\n  - dog\n  - bird\n",
        "# animals\ncat\ndog\n# wild\nbird\n", "label\ncat\ndog\nbird\n", "'cat', 'dog', 'bird'\n"}) {
    CAPTURE(text);
    const HostResult<Cells> names = names_in(text, 3);
    REQUIRE_MESSAGE(names, names.error().message());
    CHECK(*names == Cells{"cat", "dog", "bird"});
  }
}

TEST_CASE("labels that only look like another form stay as they are") {
  for (const Cells& names :
       {Cells{"1:1", "4:3", "16:9"}, Cells{"#", ",", "\"", "(", ")"}, Cells{"[PAD]", "##ing", "[UNK]"},
        Cells{"tench, Tinca tinca", "goldfish, Carassius"}, Cells{"crane (bird)", "lady's slipper (flower)"},
        Cells{"name", "address", "date"}, Cells{"cat", "first name, given name", "dog", "bird"}}) {
    std::string text;
    for (const std::string& name : names) text += name + "\n";
    CAPTURE(text);
    CHECK(*names_in(text, std::ssize(names)) == names);
  }
}

TEST_CASE("labels that would come out garbled are refused, with the line") {
  const std::string code = "line 1: it is a list or a dictionary in JSON, Python or C";
  for (const auto& [text, cause] :
       Refusals{{"[\"cat\", \"dog\", \"bird\"]", code},
                {"[\n \"cat\",\n \"dog\",\n \"bird\"\n]\n", code},
                {"[cat, dog, bird]", code},
                {"{0: 'cat, Felis catus',\n 1: 'dog',\n 2: 'bird'}", code},
                {"{\"cat\": 0, \"dog\": 1, \"bird\": 2}", code},
                {"classes = ('cat', 'dog', 'bird')", code},
                {"const char* names[] = {\"cat\", \"dog\", \"bird\"};", code},
                {"0,/m/01,cat\n1,/m/02,dog\n2,/m/03,bird", "line 1: several columns could hold the names"},
                {"id,mid,name\n0,a,cat\n1,b\n2,c,bird", "line 3 has no name in column 3"},
                {"id,mid,name\n0,a,cat\n1,b,dog, hot\n2,c,bird", "line 3 has 4 cells"},
                {"id,mid,name\n#REF!,a,cat\n1,b,dog\n2,c,bird", "line 2: '#REF!' is not a class's number"},
                {"O,cat\n1,dog\n2,bird", "line 1: 'O,cat' does not start with a class's number"},
                {"cat,O\ndog,1\nbird,2", "line 1 has no class's number"},
                {"id,mid,name\n0,a,\n1,b,\n2,c,", "line 2 has no name in column 3"},
                {"id,mid,name", "a table's heading, and no rows"},
                {"0,cat\n1,dog\nbird", "line 3: 'bird' does not start"},
                {"0,cat\n2,dog\n2,bird", "line 3: another line has the number 2"},
                {"0,cat\n1,dog\n5,bird", "line 3 has the highest number, 5"},
                {"# animals\ncat\ndog", "there are 2 labels for 3 classes"},
                {"tench, Tinca tinca\ngoldfish", "there are 2 labels for 3 classes"}}) {
    const HostResult<Cells> names = names_in(text, 3);
    const std::string message = names ? "accepted: " + text : names.error().message();
    CHECK_MESSAGE(test::contains(message, cause), message);
  }
}

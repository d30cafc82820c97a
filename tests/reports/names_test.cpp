// Long names in tables.

#include <doctest/doctest.h>

#include <random>
#include <set>
#include <string>
#include <vector>

#include "lapwing/reports/text.hpp"

using namespace lapwing;
using detail::NameShortener;

TEST_CASE("a short name keeps what tells it from the others") {
  const std::vector<std::string> names{
      "net/block_1/expand/Relu6;net/block_1/expand/BatchNorm;net/block_1/expand/Conv2D",
      "net/block_1/depthwise/Relu6;net/block_1/depthwise/BatchNorm",
      "net/block_2/expand/Relu6;net/block_2/expand/BatchNorm", "net/logits"};
  const auto wide = NameShortener{names}.shortened(30);
  CHECK(wide.at(names[0]) == "net/block_1/expand/Relu6*");
  const auto narrow = NameShortener{names}.shortened(20);
  CHECK(narrow.at(names[0]) == "*block_1/expand*");
  CHECK(narrow.at(names[1]) == "*block_1/depthwise*");
  CHECK(narrow.at(names[2]) == "*block_2/expand*");
  CHECK(narrow.at(names[3]) == "net/logits");
}

TEST_CASE("any names come out distinct, whole in their characters, and within the width") {
  const std::vector<std::string> pieces{"/", ";", "a", "layer", "\xC3\xA9", "*", "~2", std::string(40, 'x')};
  std::mt19937 random{1};
  for (const std::size_t width : {8U, 12U, 33U}) {
    std::vector<std::string> names(300);
    for (std::string& name : names) {
      for (auto count = random() % 30; count > 0; --count) name += pieces[random() % pieces.size()];
    }
    std::set<std::string> forms;
    for (const auto& [name, form] : NameShortener{names}.shortened(width)) {
      CHECK(detail::width_of(form) <= width);
      CHECK(detail::valid_utf8(form) == form);
      forms.insert(form);
    }
    CHECK(forms.size() == std::set<std::string>{names.begin(), names.end()}.size());
  }
}

TEST_CASE("a table wraps its prose, and loses none of it") {
  detail::TextTable table{"lw"};
  const std::string word(100, 'a');
  table.add({"note", word + " and " + word});
  CHECK(table.text() == "note  " + word + " and\n      " + word + "\n");
}

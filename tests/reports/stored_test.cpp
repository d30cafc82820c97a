// Reports that earlier releases saved.

#include <doctest/doctest.h>

#include <filesystem>
#include <vector>

#include "lapwing/reports/gather.hpp"
#include "support/files.hpp"

TEST_CASE("a report of any release opens with every one of its values") {
  const std::vector<std::filesystem::path> files = test::stored_files("report.json");
  REQUIRE_FALSE(files.empty());
  for (const std::filesystem::path& file : files) {
    const nlohmann::json saved = nlohmann::json::parse(test::read_text(file)).flatten();
    const nlohmann::json opened = nlohmann::json(lapwing::read_reports(file).value().at(0)).flatten();
    for (const auto& entry : saved.items()) {
      INFO(file.string(), ": ", entry.key());
      CHECK(opened.at(entry.key()) == entry.value());
    }
  }
}

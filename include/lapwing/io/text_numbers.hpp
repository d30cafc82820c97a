#pragma once
// Finds the numbers in a text or CSV file, whatever stands between them.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/io/lines.hpp"

namespace lapwing::detail {

/// A number as people and programs write it: `-3`, `+1.5e-3`, `0.5f`, `0x7f`, `nan`, `inf`, `true` or `false`.
inline std::optional<double> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  if (const auto value = parse_whole<double>(word)) return value;
  if (word == "true" || word == "True" || word == "TRUE") return 1;
  if (word == "false" || word == "False" || word == "FALSE") return 0;
  if (word.starts_with("0x") || word.starts_with("0X")) {
    const auto bits = parse_whole<std::uint64_t>(word.substr(2), 16);
    return bits ? std::optional{static_cast<double>(*bits)} : std::nullopt;
  }
  const bool has_suffix = word.ends_with('f') || word.ends_with('F');
  return has_suffix ? parse_whole<double>(word.substr(0, word.size() - 1)) : std::nullopt;
}

/// The words of a file that holds a known count of numbers. That count is the check on every liberty taken here:
/// skipping titles, comments and empty cells, and reading commas as decimal marks.
class TextNumbers {
 public:
  struct Word {
    std::string_view text;
    Index line;
  };

  /// `owner` says in messages what takes `count` values.
  TextNumbers(std::string_view bytes, Index count, std::string_view owner) : text_(typed_text(bytes)) {
    find_rows();
    words_ = split(true);
    if (const std::vector<Word> cells = split(false); could_be_decimal(cells)) choose_reading(cells, count, owner);
    for (const Word& word : words_) check(word);
    const std::string skipped =
        join("; line ", skipped_.line, " was skipped, since '", skipped_.text.substr(0, 40), "' is not a number");
    require(std::ssize(words_) == count, "it has ", words_.size(), words_.size() == 1 ? " value" : " values", ", but ",
            owner, " takes ", count, skipped_.line > 0 && std::ssize(words_) < count ? skipped : "");
  }
  TextNumbers(const TextNumbers&) = delete;
  TextNumbers& operator=(const TextNumbers&) = delete;

  const std::vector<Word>& words() const { return words_; }

 private:
  static constexpr std::string_view separators = ", \t\f\v;|[]{}()\"'`";

  /// Headings are the lines before the first that starts with a number.
  void find_rows() {
    Index number = 0;
    for (const std::string_view line : split_lines(text_)) {
      ++number;
      const std::string_view cells = trimmed(line.substr(0, smaller(line.find("# "), line.find("//"))), separators);
      const std::string_view first = cells.substr(0, cells.find_first_of(separators));
      if (cells.empty()) continue;
      if (first.starts_with('#') || (rows_.empty() && !parse_number(first))) {
        skipped_ = {first, number};
      } else {
        rows_.push_back({cells, number});
      }
    }
  }

  void check(const Word& word) const {
    require(parse_number(word.text).has_value(), "line ", word.line, ": '", word.text.substr(0, 40),
            "' is not a number");
    const std::size_t start = to_size(word.text.data() - text_.data());
    const bool is_bracketed = start > 0 && text_[start - 1] == '(' && text_[start + word.text.size()] == ')';
    require(!is_bracketed, "line ", word.line, ": (", word.text.substr(0, 40),
            ") is ambiguous, since a spreadsheet writes a negative number so; use a minus sign or no brackets");
  }

  std::vector<Word> split(bool at_commas) const {
    std::vector<Word> words;
    for (const Word& row : rows_) {
      for (const std::string_view word : split_words(row.text, separators.substr(at_commas ? 0 : 1))) {
        if (word != ",") words.push_back({word, row.line});
      }
    }
    return words;
  }

  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  /// Whether every comma stands alone between the digits of a cell, and no cell has a point.
  bool could_be_decimal(const std::vector<Word>& cells) const {
    return cells.size() < words_.size() && std::ranges::all_of(cells, [](const Word& cell) {
             const std::size_t mark = cell.text.find_first_of(",.");
             if (mark == std::string_view::npos) return true;
             return cell.text[mark] == ',' && mark > 0 && mark + 1 < cell.text.size() &&
                    is_digit(cell.text[mark - 1]) && is_digit(cell.text[mark + 1]) &&
                    cell.text.find_first_of(",.", mark + 1) == std::string_view::npos;
           });
  }

  /// `1,5` is one number where semicolons, tabs or quotes part the cells, or where another cell reads like `1,05`.
  void choose_reading(const std::vector<Word>& cells, Index count, std::string_view owner) {
    const auto has_comma = [](const Word& cell) { return cell.text.find(',') != std::string_view::npos; };
    const auto parts_cells = [](const Word& row) { return row.text.find_first_of(";\t|\"") != std::string_view::npos; };
    const auto has_leading_zero = [](const Word& cell) {
      return cell.text.find(",0") != std::string_view::npos && !cell.text.ends_with(",0");
    };
    const bool is_decimal = std::ranges::any_of(rows_, parts_cells) || std::ranges::any_of(cells, has_leading_zero);
    const bool other_reading_fits = std::ssize(is_decimal ? words_ : cells) == count;
    const Word& example = *std::ranges::find_if(cells, has_comma);
    require(!other_reading_fits, "line ", example.line, ": '", example.text.substr(0, 40),
            "' is ambiguous: the file has ", cells.size(), " values if commas are decimal marks and ", words_.size(),
            " if they separate, and ", owner, " takes ", count, "; write decimal points, and one kind of separator");
    if (!is_decimal) return;
    std::ranges::replace(text_, ',', '.');
    words_ = cells;
  }

  std::string text_;
  std::vector<Word> rows_;
  std::vector<Word> words_;
  Word skipped_{};  ///< The first word of the last heading or comment.
};

}  // namespace lapwing::detail

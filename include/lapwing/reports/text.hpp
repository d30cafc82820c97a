#pragma once
// Numbers, names and columns as people read them in a terminal.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lapwing/reports/short_names.hpp"
#include "lapwing/runner/json_writer.hpp"

namespace lapwing::detail {

/// With a decimal point, whatever the locale.
inline std::string fixed(double value, int decimals) {
  char buffer[330];  // The largest double has 309 digits.
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value, std::chars_format::fixed, decimals).ptr};
}

/// Three significant digits, in the first of some units, each 1000 times the last, that keeps them below 1000.
inline std::string with_unit(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const bool whole = unit == 0 && value == static_cast<double>(static_cast<int>(clamped(value, 0.0, 1000.0)));
  return fixed(value, whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2).append(units[unit]);
}

inline std::string duration_text(double nanoseconds) {
  constexpr std::string_view units[] = {" ns", " us", " ms", " s"};
  return with_unit(nanoseconds, units);
}

inline std::string bytes_text(std::int64_t bytes) {
  constexpr std::string_view units[] = {" B", " kB", " MB", " GB"};
  return with_unit(static_cast<double>(bytes), units);
}

inline std::string count_text(double count) {
  constexpr std::string_view units[] = {"", "k", "M", "G", "T"};
  return with_unit(count, units);
}

inline std::string percent_text(double share, int decimals = 1) { return fixed(100 * share, decimals) + "%"; }

/// With an exponent where that is shorter.
inline std::string significant(double value, int digits = 3) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value, std::chars_format::general, digits).ptr};
}

inline std::string joined(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) text.append(&item == items.data() ? "" : separator).append(item);
  return text;
}

/// As JSON carries it: a byte that is not part of a UTF-8 character becomes U+FFFD.
inline std::string valid_utf8(std::string_view text) {
  std::string valid;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = utf8_length(text, at);
    valid += length == 0 ? "\uFFFD" : text.substr(at, length);
    at += larger<std::size_t>(length, 1);
  }
  return valid;
}

/// Control characters and invalid UTF-8 become `\xNN`, so that a name from a file cannot steer the terminal.
inline std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<std::uint8_t>(text[at]);
    const std::size_t length = utf8_length(text, at);
    const bool c1_control = length == 2 && byte == 0xC2 && static_cast<std::uint8_t>(text[at + 1]) < 0xA0;
    if (length == 0 || byte < 0x20 || byte == 0x7F || c1_control) {
      safe += {'\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
      ++at;
    } else {
      safe += text.substr(at, length);
      at += length;
    }
  }
  return safe;
}

inline constexpr std::size_t terminal_width = 120;

/// Lines of at most `width` characters, broken at spaces where there are any.
inline std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = bytes_of_width(text, width)) < text.size();) {
    const std::size_t space = text.rfind(' ', end);
    const bool has_space = space != std::string_view::npos && space > 0;
    lines.emplace_back(text.substr(0, has_space ? space : end));
    text.remove_prefix(has_space ? space + 1 : end);
  }
  lines.emplace_back(text);
  return lines;
}

/// Rows of cells, printed in aligned columns.
class TextTable {
 public:
  /// A letter for each column: `l` or `r`, the side on which it is aligned. Two more kinds are aligned on the left, and
  /// give way until the table fits a terminal: `n` holds names, which are shortened, and a last `w` holds wrapped text.
  explicit TextTable(std::string kinds) : kinds_(std::move(kinds)) {}

  void add(std::vector<std::string> cells) {
    cells.resize(kinds_.size());
    for (std::string& cell : cells) cell = printable(cell);
    rows_.push_back(std::move(cells));
  }

  std::string text(std::string_view indent = {}) const {
    const std::vector<std::size_t> room = fitted(widths_of(rows_), terminal_width - indent.size());
    const Rows rows = squeezed(room);
    const std::vector<std::size_t> widths = widths_of(rows);
    std::string lines;
    for (const std::vector<std::string>& cells : rows) {
      std::string line{indent};
      for (std::size_t column = 0; column < cells.size(); ++column) {
        const std::string padding(widths[column] - width_of(cells[column]), ' ');
        line += kinds_[column] == 'r' ? padding + cells[column] : cells[column] + padding;
        line += "  ";
      }
      lines.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
    }
    return lines;
  }

 private:
  using Rows = std::vector<std::vector<std::string>>;

  static constexpr std::size_t least_width = 12;

  std::vector<std::size_t> widths_of(const Rows& rows) const {
    std::vector<std::size_t> widths(kinds_.size());
    for (const std::vector<std::string>& cells : rows) {
      for (std::size_t column = 0; column < cells.size(); ++column)
        widths[column] = larger(widths[column], width_of(cells[column]));
    }
    return widths;
  }

  /// The columns that can give way are cut to one width, the largest that fits.
  std::vector<std::size_t> fitted(std::vector<std::size_t> widths, std::size_t room) const {
    for (std::size_t limit = room; limit >= least_width; --limit) {
      std::size_t total = 0;
      for (std::size_t column = 0; column < widths.size(); ++column) {
        if (kinds_[column] == 'n' || kinds_[column] == 'w') widths[column] = smaller(widths[column], limit);
        total += widths[column] + (column > 0 ? 2 : 0);
      }
      if (total <= room) break;
    }
    return widths;
  }

  Rows squeezed(const std::vector<std::size_t>& widths) const {
    Rows rows = rows_;
    for (std::size_t column = 0; column < kinds_.size(); ++column) {
      if (kinds_[column] != 'n') continue;
      std::vector<std::string> names;
      for (const std::vector<std::string>& cells : rows_) names.push_back(cells[column]);
      const auto forms = NameShortener{names}.shortened(widths[column]);
      for (std::vector<std::string>& cells : rows) cells[column] = forms.at(cells[column]);
    }
    if (!kinds_.ends_with('w')) return rows;
    Rows broken;
    for (std::vector<std::string>& cells : rows) {
      for (std::string& line : wrapped(cells.back(), widths.back())) {
        cells.back() = std::move(line);
        broken.push_back(std::exchange(cells, std::vector<std::string>(kinds_.size())));
      }
    }
    return broken;
  }

  std::string kinds_;
  Rows rows_;
};

inline std::string warning_lines(std::span<const std::string> warnings) {
  std::string text;
  for (const std::string& warning : warnings)
    text += joined(wrapped("warning: " + printable(warning), terminal_width - 2), "\n  ") + "\n";
  return text;
}

}  // namespace lapwing::detail

#pragma once
// A replaced tool's flags: one table, which drives its parser, its help and its notes on what was ignored.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/dashes.hpp"
#include "lapwing/host/diagnostics.hpp"
#include "lapwing/host/suggestion.hpp"
#include "lapwing/io/text_numbers.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

enum class FlagKind : std::uint8_t {
  text,
  list,  ///< Takes several words, and can be repeated.
  integer,
  real,
  boolean,  ///< Needs a value: true, false, 1 or 0.
  toggle,   ///< A boolean that is true when it stands alone.
};

enum class FlagRole : std::uint8_t {
  works,
  ignored,         ///< Selects the old tool's internals.
  less_precision,  ///< Only permits it, so that full precision is a valid answer.
  hardware,        ///< Asks for a device that Lapwing lacks.
};

struct Flag {
  std::string_view name;  ///< Without hyphens.
  FlagKind kind = FlagKind::text;
  std::string_view fallback = {};
  std::string_view help = {};
  char letter = 0;
  FlagRole role = FlagRole::works;
  std::string_view label = {};  ///< For a tool that echoes its flags.

  std::string spelling() const { return join(name.size() == 1 ? "-" : "--", name); }
};

/// Every tool has these besides its own.
inline constexpr Flag lapwing_flags[] = {
    {"json", FlagKind::text, "", "Write Lapwing's report to a file, or with -, alone to stdout"},
    {"rounding", FlagKind::text, "", "Whose integer results to match: tflm, litert or fp32"},
    {"isa", FlagKind::text, "", "The instruction set of the vector kernels, such as avx2"},
    {"init-net", FlagKind::text, "", "The weights of a Caffe2 net"},
};

inline std::optional<bool> truth_in(std::string_view word) {
  if (word == "true" || word == "True" || word == "TRUE" || word == "1") return true;
  if (word == "false" || word == "False" || word == "FALSE" || word == "0") return false;
  return std::nullopt;
}

/// The items of a flag's value, without the spaces around them. Empty ones are dropped.
inline std::vector<std::string> items_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> items;
  for (const std::string_view item : split_words(text, separators)) {
    if (!trimmed(item).empty()) items.emplace_back(trimmed(item));
  }
  return items;
}

/// A table's flags and `lapwing_flags`, with the values that a command line gave them.
class Flags {
 public:
  explicit Flags(std::span<const Flag> table) : table_(table.begin(), table.end()) {
    table_.insert(table_.end(), std::begin(lapwing_flags), std::end(lapwing_flags));
    values_.resize(table_.size());
  }

  std::span<const Flag> table() const { return table_; }

  const Flag* find(std::string_view name) const {
    const auto found = std::ranges::find(table_, name, &Flag::name);
    return found == table_.end() ? nullptr : &*found;
  }

  /// Adds a value, if it suits the flag's kind.
  void set(std::string_view name, const std::string& value) {
    const Flag& flag = table_[place(name)];
    const auto expect = [&](bool suits, const char* wanted) {
      require(suits, flag.spelling(), " takes ", wanted, ", not '", value, "'");
    };
    if (flag.kind == FlagKind::integer) expect(parse_whole<Index>(value).has_value(), "a whole number");
    if (flag.kind == FlagKind::real) expect(is_moderate(parse_number(value)), "a number");
    if (is_truth(flag)) expect(truth_in(value).has_value(), "true, false, 1 or 0");
    values_[place(name)].push_back(value);
  }

  bool given(std::string_view name) const { return !all(name).empty(); }
  const std::vector<std::string>& all(std::string_view name) const { return values_[place(name)]; }

  /// These four give the last value, or else the default.
  std::string text(std::string_view name) const {
    return given(name) ? all(name).back() : std::string{table_[place(name)].fallback};
  }
  Index integer(std::string_view name) const { return parse_whole<Index>(text(name)).value_or(0); }
  double real(std::string_view name) const { return parse_number(text(name)).value_or(0); }
  bool enabled(std::string_view name) const { return truth_in(text(name)).value_or(false); }

  Index integer(std::string_view name, Index lowest, Index highest) const {
    const Index value = integer(name);
    require(value >= lowest && value <= highest, "--", name, " takes a whole number from ", lowest, " to ", highest,
            ", not ", value);
    return value;
  }

  /// The flags of a role that were given and ask for something, as in "--use_gpu, --use_nnapi".
  std::string asking(FlagRole role) const {
    std::vector<std::string> names;
    for (const Flag& flag : table_) {
      if (flag.role != role || !given(flag.name)) continue;
      const bool asks = is_truth(flag) ? enabled(flag.name) : !text(flag.name).empty();
      if (asks || role == FlagRole::ignored) names.push_back(flag.spelling());
    }
    return joined(names, ", ");
  }

  /// "; did you mean '--graph'?" for a word that is no flag, or nothing.
  std::string advice_on(std::string_view word) const {
    std::vector<std::string> spellings;
    for (const Flag& flag : table_) spellings.push_back(flag.spelling());
    const std::string_view typed = word.substr(0, word.find('='));
    return did_you_mean(join("--", typed.substr(dash_prefix(typed))), spellings);
  }

  /// A flag that was skipped for its dash would change the run without a word.
  void refuse_long_dashes(std::span<const std::string> words) const {
    for (const std::string& word : words) {
      if (!has_long_dash(word)) continue;
      fail(ErrorKind::invalid, "'", word, "' starts with a dash in place of plain hyphens", advice_on(word));
    }
  }

  std::string help() const {
    TextTable works{"lll"};
    for (const Flag& flag : table_) {
      if (flag.role != FlagRole::works) continue;
      works.add({flag.letter == 0 ? "" : std::string{'-', flag.letter}, flag.spelling(),
                 join(flag.help, flag.fallback.empty() ? "" : join(" (default: ", flag.fallback, ")"))});
    }
    return works.text("  ") + paragraph(FlagRole::less_precision, "Accepted; the model runs at its own precision") +
           paragraph(FlagRole::ignored, "Accepted and ignored") + paragraph(FlagRole::hardware, "Refused");
  }

 private:
  static bool is_truth(const Flag& flag) { return flag.kind == FlagKind::boolean || flag.kind == FlagKind::toggle; }
  static bool is_moderate(std::optional<double> number) { return number && *number > -1e30 && *number < 1e30; }

  std::size_t place(std::string_view name) const {
    const Flag* flag = find(name);
    require(flag != nullptr, "there is no flag '", name, "'");
    return to_size(flag - table_.data());
  }

  std::string paragraph(FlagRole role, std::string_view title) const {
    constexpr std::size_t width = 110;
    std::vector<std::string> lines;
    for (const Flag& flag : table_) {
      if (flag.role != role) continue;
      const std::string entry = join(" ", flag.letter == 0 ? "" : std::string{'-', flag.letter, '/'}, flag.spelling());
      if (lines.empty() || lines.back().size() + entry.size() > width) lines.emplace_back(" ");
      lines.back() += entry;
    }
    return lines.empty() ? "" : join("\n", title, ":\n", joined(lines, "\n"), "\n");
  }

  std::vector<Flag> table_;
  std::vector<std::vector<std::string>> values_;
};

}  // namespace lapwing::detail

#pragma once
// The kinds of value that flags take, each with an error that says what it wants.

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/cli11.hpp"
#include "lapwing/host/suggestion.hpp"
#include "lapwing/reports/text.hpp"

namespace lapwing::detail {

/// A flag that can be repeated, with one value each time, so that it never swallows MODEL.
inline CLI::Option* add_repeatable(CLI::App& command, const char* flag, std::vector<std::string>& values,
                                   const char* value_name, const char* help) {
  return command.add_option(flag, values, help)->allow_extra_args(false)->take_all()->option_text(value_name);
}

/// A whole number from `lowest` to `highest`.
template <class Target>
requires std::assignable_from<Target&, Index> CLI::Option* add_count(CLI::App& command, const char* flag,
                                                                     Target& target, Index lowest, const char* help,
                                                                     Index highest = PTRDIFF_MAX) {
  const auto take = [&target, flag, lowest, highest](const std::string& text) {
    const std::optional<Index> value = parse_whole<Index>(text);
    require(value && *value >= lowest && *value <= highest, flag, " takes a whole number from ", lowest,
            highest < PTRDIFF_MAX ? join(" to ", highest) : " up", ", not '", text, "'");
    target = static_cast<std::conditional_t<std::is_integral_v<Target>, Target, Index>>(*value);
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("N");
}

inline CLI::Option* add_choice(CLI::App& command, const char* flag, std::string& target,
                               const std::vector<std::string>& choices, const char* help) {
  const std::string all = joined(choices, "|");
  const auto take = [&target, flag, choices, all](const std::string& text) {
    require(std::ranges::count(choices, text) > 0, flag, " takes ", all, ", not '", text, "'",
            did_you_mean(text, choices));
    target = text;
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text(all);
}

inline CLI::Option* add_numbers(CLI::App& command, const char* flag, std::vector<double>& target,
                                const char* value_name, const char* help) {
  const auto take = [&target, flag](const std::string& text) { target = parse_numbers(flag, text); };
  return command.add_option_function<std::string>(flag, take, help)->option_text(value_name);
}

inline CLI::Option* add_number(CLI::App& command, const char* flag, std::optional<double>& target, const char* help) {
  const auto take = [&target, flag](const std::string& text) {
    const std::vector<double> numbers = parse_numbers(flag, text);
    require(numbers.size() == 1, flag, " takes one number, not '", text, "'");
    target = numbers[0];
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("X");
}

/// A number from 0, or with `above_zero`, any other.
inline CLI::Option* add_amount(CLI::App& command, const char* flag, std::optional<double>& target, const char* unit,
                               const char* help, bool above_zero = false) {
  const auto take = [&target, flag, unit, above_zero](const std::string& text) {
    const double value = parse_number(text).value_or(-1);
    require((above_zero ? value > 0 : value >= 0) && value < 1e9, flag, " takes ", unit, ", such as 0.5, not '", text,
            "'");
    target = value;
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("X");
}

/// As 2% or 0.02. A bare 1 could be meant either way, unless `can_be_whole`.
inline CLI::Option* add_share(CLI::App& command, const char* flag, std::optional<double>& target, const char* help,
                              bool can_be_whole = false) {
  const auto take = [&target, flag, can_be_whole](const std::string& text) {
    const bool is_percent = text.ends_with('%');
    const double value = parse_number(trimmed(text, " %")).value_or(-1) / (is_percent ? 100 : 1);
    require(value >= 0 && (value < 1 || (value == 1 && (is_percent || can_be_whole))), flag,
            " takes a share, as in 2% or 0.02, not '", text, "'",
            !is_percent && value >= 1 && value <= 100 ? "; did you mean " + text + "%?" : "");
    target = value;
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("P%");
}

/// A number of bytes, or with K or M after it, of 1024s or 1048576s of them.
inline CLI::Option* add_budget(CLI::App& command, const char* flag, std::optional<Index>& target, const char* help) {
  const auto take = [&target, flag](const std::string& text) {
    std::uint32_t count = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
    const std::string unit = lower_case(end);
    const bool has_unit = unit == "k" || unit == "m";
    require(problem == std::errc{} && (has_unit || unit.empty()), flag, " takes bytes, as in 65536 or 64K, not '", text,
            "'");
    target = Index{count} << (!has_unit ? 0 : unit == "k" ? 10 : 20);
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("BYTES");
}

}  // namespace lapwing::detail

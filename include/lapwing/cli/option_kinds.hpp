#pragma once
// The kinds of value that flags take, each with an error that says what it wants.

#include <algorithm>
#include <charconv>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/cli11.hpp"
#include "lapwing/graph/suggestion.hpp"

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
    Index value = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_number = problem == std::errc{} && end == text.data() + text.size();
    require(is_number && value >= lowest && value <= highest, flag, " takes a whole number from ", lowest,
            highest < PTRDIFF_MAX ? join(" to ", highest) : " up", ", not '", text, "'");
    target = static_cast<std::conditional_t<std::is_integral_v<Target>, Target, Index>>(value);
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("N");
}

inline CLI::Option* add_choice(CLI::App& command, const char* flag, std::string& target,
                               const std::vector<std::string>& choices, const char* help) {
  const std::string all = CLI::detail::join(choices, "|");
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

}  // namespace lapwing::detail

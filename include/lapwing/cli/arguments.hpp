#pragma once
// The values of flags such as --input, --output and --shape, and how they find their tensors.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/host/diagnostics.hpp"
#include "lapwing/io/text_numbers.hpp"
#include "lapwing/session/session.hpp"

namespace lapwing::detail {

/// `[NAME=]VALUE`. The name ends at the first `=`.
struct NamedValue {
  std::string name;
  std::string value;
};

inline std::vector<NamedValue> split_names(std::string_view flag, std::span<const std::string> arguments) {
  std::vector<NamedValue> values;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    values.push_back(equals == std::string::npos ? NamedValue{{}, argument}
                                                 : NamedValue{argument.substr(0, equals), argument.substr(equals + 1)});
    require(!values.back().value.empty(), flag, " '", argument, "' has no value");
  }
  return values;
}

/// From `NAME=1,224,224,3`, or with `x` between the extents, as the program prints them.
inline InputShape parse_shape(const NamedValue& argument) {
  Shape shape;
  for (std::string_view rest = argument.value; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(",x"));
    rest.remove_prefix(smaller(rest.size(), word.size() + 1));
    const Index extent = parse_whole<Index>(word).value_or(-1);
    require(extent >= 0, "--shape ", argument.name, ": '", word, "' is not an extent; write a shape like 1,224,224,3");
    if (shape.rank() == max_rank) fail(ErrorKind::limit, "--shape ", argument.name, " has over ", max_rank, " extents");
    shape.push_back(extent);
  }
  return {argument.name, shape};
}

/// Finite numbers with commas between them, perhaps in brackets.
inline std::vector<double> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view word : split_words(text, ", []()")) {
    const std::optional<double> number = parse_number(word);
    require(number && std::fabs(*number) < 1e38, flag, ": '", word, "' is not a number that it can take");
    numbers.push_back(*number);
  }
  require(!numbers.empty(), flag, " needs a number");
  return numbers;
}

/// The port of each file. Those without a name take, in order, the ports that no name has claimed, passing over the
/// `reserved` ones.
template <std::invocable<const std::string&> Find>
std::vector<Index> bind_files(std::string_view kind, std::span<const NamedValue> files, Index ports, Find&& find,
                              std::span<const Index> reserved = {}) {
  constexpr Index unbound = -1;
  std::vector<Index> bound;
  for (const NamedValue& file : files) bound.push_back(file.name.empty() ? unbound : find(file.name));
  Index next = 0;
  for (Index& port : bound) {
    if (port != unbound) continue;
    while (std::ranges::count(bound, next) + std::ranges::count(reserved, next) > 0) ++next;
    require(next < ports, files.size(), " --", kind, " files are given, but the model has ", ports, " ", kind,
            ports == 1 ? "" : "s", reserved.empty() ? "" : ", and one that --state feeds takes a file only by name");
    port = next;
  }
  return bound;
}

}  // namespace lapwing::detail

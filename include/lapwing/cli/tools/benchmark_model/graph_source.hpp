#pragma once
// What benchmark_model's --graph names: a file, or a part of one that is already open.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/tools/flags.hpp"
#include "lapwing/host/file.hpp"

namespace lapwing::detail::benchmark_model {

struct GraphSource {
  std::shared_ptr<const FileBytes> file = {};  ///< With `bytes`, only for a descriptor.
  std::span<const std::byte> bytes = {};
  std::int64_t size = 0;  ///< 0 if it is unknown.
};

inline GraphSource open_graph(const std::string& graph) {
  require(!graph.empty(), "Please specify the name of your TF Lite input file with --graph");
  if (!graph.starts_with("fd:")) return {.size = size_of_input(graph)};
  std::vector<std::size_t> numbers;
  const std::vector<std::string> words = items_of(graph.substr(3), ":");
  for (const std::string& word : words) {
    if (const auto number = parse_whole<std::size_t>(word)) numbers.push_back(*number);
  }
  require(words.size() == 3 && numbers.size() == 3 && numbers[2] > 0, "--graph takes fd:DESCRIPTOR:OFFSET:SIZE, not '",
          graph, "'");
  const std::shared_ptr<const FileBytes> file = read_file(join("/dev/fd/", numbers[0])).value();
  const std::size_t whole = file->bytes().size();
  require(numbers[1] <= whole && numbers[2] <= whole - numbers[1], graph, ": the file has only ", whole, " bytes");
  return {file, file->bytes().subspan(numbers[1], numbers[2]), static_cast<std::int64_t>(numbers[2])};
}

}  // namespace lapwing::detail::benchmark_model

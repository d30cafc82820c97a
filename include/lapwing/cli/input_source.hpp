#pragma once
// What one --input names, a file, a list or a folder, as the items that fill its tensor run by run.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lapwing/cli/request.hpp"
#include "lapwing/graph/graph.hpp"

namespace lapwing::detail {

struct NamedFiles {
  std::string name;
  std::vector<std::filesystem::path> paths;
  bool is_collection = false;
};

/// A *sample* is a file of a collection, or an item of an npy sequence. An *item* is what one run takes: a sample, or
/// as many as fill the input's batch.
class InputSource {
 public:
  virtual ~InputSource() = default;

  virtual Shape shape() const = 0;
  virtual Index batch() const = 0;
  virtual bool has_images() const = 0;
  virtual const NamedFiles& files() const = 0;
  /// The number of items, unless it is a lone tensor or image.
  virtual std::optional<Index> length() const = 0;
  /// Strings in `tensor` last until the next call.
  virtual void load(Index item, AnyView tensor) = 0;
  /// What was read and how. Requires that the first item is the last one loaded.
  virtual std::string description() const = 0;
  /// About all that has been loaded so far.
  virtual std::optional<std::string> warning() const = 0;
};

// These are in definitions/input_source.hpp, with the readers of every kind of file.

/// A list has a list's extension or `@` before its name, or is text that names files of known kinds.
NamedFiles expand_files(const std::string& argument, bool takes_strings);

/// Reads the first file, and checks it against the input. `request` must outlive the source.
std::unique_ptr<InputSource> open_source(NamedFiles files, Value input, const cli::InputRequest& request,
                                         const Limits& limits);

}  // namespace lapwing::detail

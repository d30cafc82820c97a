#pragma once
// Fills a session's inputs from --input files, and with seeded values where there is none.
// definitions/inputs.hpp has the bodies.

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/cli/arguments.hpp"
#include "lapwing/cli/console.hpp"
#include "lapwing/cli/input_source.hpp"
#include "lapwing/cli/open_model.hpp"
#include "lapwing/io/random.hpp"

namespace lapwing::detail {

class Inputs {
 public:
  /// Reads the first file of each input, and checks it against the model.
  Inputs(const cli::Request& request, OpenModel& model)
      : request_(request.inputs),
        model_(model),
        note_{request.quiet},
        shows_digit_(request.command == cli::Command::run) {
    open_all();
  }

  /// The shapes that the files and --batch give the inputs.
  std::vector<InputShape> shapes() const;

  /// The number of items, if an input has several.
  std::optional<Index> sequence_length() const { return length_; }

  /// The source of an input's items, if it has files.
  InputSource* source(Index port) { return feed(port).source.get(); }

  /// The file behind each sample, if an input is a list or a folder.
  std::vector<std::string> sample_names() const {
    std::vector<std::string> names;
    for (const Feed& each : feeds_) {
      if (!names.empty() || !each.source || !each.source->files().is_collection) continue;
      for (const std::filesystem::path& path : each.source->files().paths) names.push_back(path.string());
    }
    return names;
  }

  /// Readies the prepared model for its first run, and says how.
  void fill();

  /// Puts one item of each sequence into the session. Other inputs stay as they are.
  void select(Index item);

  /// About the items that have been loaded.
  std::vector<std::string> warnings() const;

 private:
  struct Feed {
    Value input;
    std::unique_ptr<InputSource> source = {};
    std::optional<ValueRange> range = {};
    bool is_state = false;
  };

  Feed& feed(Index port) { return feeds_[to_size(port)]; }

  void open_all();

  void set_batch(Index batch);

  void open_files();

  /// Other tools take names and files in separate flags, or joined by a colon.
  void check_is_file(const NamedValue& file) const;

  void open(Feed& to, const std::string& path);

  /// Without a name, a range is for the random numbers of every input that has none of its own.
  void take_range(const NamedValue& argument);

  void fill_input(Index port);

  const cli::InputRequest& request_;
  OpenModel& model_;
  Notes note_;
  bool shows_digit_;
  std::vector<Feed> feeds_;
  std::optional<ValueRange> common_range_;
  std::optional<Index> length_;
  Index item_ = 0;
};

}  // namespace lapwing::detail

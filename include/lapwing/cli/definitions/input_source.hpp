#pragma once
// Reads the files that one --input names.

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "lapwing/cli/input_reader.hpp"
#include "lapwing/cli/input_source.hpp"
#include "lapwing/graph/budget.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/io/preprocessor.hpp"

namespace lapwing::detail {

[[gnu::used]] inline NamedFiles expand_files(const std::string& argument, bool takes_strings) {
  std::error_code unknown;
  const FilePath given = argument;
  if (std::filesystem::is_directory(given, unknown)) return {argument, files_in(given).value(), true};
  const bool is_marked = argument.starts_with('@') && !std::filesystem::exists(given, unknown);
  const std::string name = argument.substr(is_marked ? 1 : 0);
  const FilePath path = name;
  const auto names_files = [](std::span<const std::byte> bytes) {
    return looks_like_text(as_text(bytes)) && is_file_list(as_text(bytes));
  };
  const std::optional<FileKind> kind = named_kind(path);
  const bool may_be_text = kind == FileKind::text || (!kind && is_pipe(path));
  const bool is_list =
      is_marked || kind == FileKind::list || (may_be_text && !takes_strings && decode_file(path, names_files).value());
  return is_list ? NamedFiles{name, read_file_list(path).value(), true} : NamedFiles{name, {path}};
}

/// The files of a collection are read as they are needed.
class FileSource final : public InputSource {
 public:
  FileSource(NamedFiles files, Value input, const cli::InputRequest& request, const Limits& limits)
      : files_(std::move(files)),
        slot_(std::move(input)),
        request_(request),
        limits_(limits),
        steps_(preprocessing_for(slot_, request.images)) {
    read_first();
    const InputFile& first = held_.front();
    slot_.spec.shape = first.shape;
    slot_.free_axes = 0;
    guarded([&] { check_size(slot_.spec, limits); }, files_.name).value();
    if (first.image) guarded([&] { take_pictures(); }, files_.paths[0].string()).value();
    samples_ = first.length.value_or(std::ssize(files_.paths));
    require(samples_ % batch_ == 0 || (first.image && !files_.is_collection), files_.name, ": ", samples_,
            samples_ == 1 ? " sample does" : " samples do", " not make whole batches of ", batch_, " for input '",
            slot_.name, "' ", to_string(TensorSpec{slot_.spec.type, shape()}));
    if (!files_.is_collection && first.data) count_saturation(first.data->saturated, first.data->tensor.spec());
  }

  Shape shape() const override { return batch_ > 1 ? slot_.spec.shape.with(0, batch_) : slot_.spec.shape; }
  Index batch() const override { return batch_; }
  bool has_images() const override { return held_.front().image.has_value(); }
  const NamedFiles& files() const override { return files_; }

  std::optional<Index> length() const override {
    return files_.is_collection || held_.front().length ? std::optional{samples_ / batch_} : std::nullopt;
  }

  void load(Index item, AnyView tensor) override {
    if (files_.is_collection && (item != held_item_ || std::ssize(held_) < batch_)) hold(item);
    for (Index place = 0; place < batch_; ++place) {
      const Index sample = (item * batch_ + place) % samples_;
      const InputFile& file = held_[to_size(files_.is_collection ? place : 0)];
      const AnyView slot{slot_.spec, tensor.bytes().data() + place * slot_.spec.bytes()};
      if (file.image) {
        count_saturation(preprocess(*file.image, slot), slot_.spec);
        continue;
      }
      const std::size_t size = slot.bytes().size();
      std::ranges::copy(file.data->tensor.bytes().subspan(file.length ? to_size(sample) * size : 0, size),
                        slot.bytes().begin());
      if (files_.is_collection) count_saturation(file.data->saturated, slot_.spec);
    }
  }

  std::string description() const override {
    const InputFile& first = held_.front();
    std::string text = files_.name;
    if (files_.is_collection) text += join(", ", samples_, samples_ == 1 ? " file" : " files");
    if (first.length) text += join(", a sequence of ", samples_);
    if (batch_ > 1) text += join(samples_ > 1 ? " in batches of " : ", repeated for a batch of ", batch_);
    const std::string how = first.image ? first_steps_ : first.how;
    return how.empty() ? text : join(text, files_.is_collection ? "; the first: " : ", ", how);
  }

  std::optional<std::string> warning() const override {
    if (saturated_ > 0) return saturation_warning(preprocessor_ ? picture_spec_ : slot_.spec, saturated_, values_);
    const cli::ImageRequest& flags = request_.images;
    const bool is_unscaled = has_images() && steps_.normalization && !sets_values(flags) && flags.preset.empty();
    if (!is_unscaled || !is_byte(slot_.spec.type) || slot_.spec.quantization.view().scale < 1.1F / 255) return {};
    return "0 to 1 is only a part of this input's range; give the model's --mean and --std, or --bytes";
  }

 private:
  /// A file may hold the whole batch, or one sample of it.
  void read_first() {
    const auto read = [&] { return InputFileReader{slot_, request_, limits_}.read(files_.paths[0]); };
    HostResult<InputFile> whole = guarded(read);
    if (whole || slot_.spec.shape.rank() < 2 || slot_.spec.shape[0] < 2) return hold_first(std::move(whole).value());
    batch_ = std::exchange(slot_.spec.shape[0], 1);
    slot_.free_axes &= ~1U;
    HostResult<InputFile> part = guarded(read);
    if (!part || !(files_.is_collection || part->length)) throw Failure{whole.error()};
    hold_first(std::move(*part));
  }

  void hold_first(InputFile file) {
    check_is_sample(file, files_.paths[0]);
    held_.push_back(std::move(file));
  }

  void check_is_sample(const InputFile& file, const std::filesystem::path& path) const {
    require(!files_.is_collection || !file.length, path.string(),
            ": a file of a list or a folder cannot be a sequence");
  }

  void take_pictures() {
    const std::optional<PictureAxes> axes = picture_axes(slot_.spec.shape, steps_.layout);
    if (axes && axes->pictures > 1) batch_ = std::exchange(slot_.spec.shape[0], 1);
    require(!axes || request_.images.channels != "grey" || axes->channels == 1, "--channels grey does not fit ",
            described(slot_));
    plan(held_.front().image->frame());
    first_steps_ = preprocessor_->description();
  }

  void hold(Index item) {
    std::vector<InputFile> files;
    for (const std::filesystem::path& path : std::span{files_.paths}.subspan(to_size(item * batch_), to_size(batch_))) {
      files.push_back(InputFileReader{slot_, request_, limits_}.read(path));
      check_is_sample(files.back(), path);
    }
    held_ = std::move(files);
    held_item_ = item;
  }

  void plan(const Frame& frame) {
    picture_spec_ = meant_spec(slot_.spec, slot_.holds_unsigned);
    preprocessor_.emplace(Preprocessor::make(frame, picture_spec_, steps_).value());
  }

  Index preprocess(const Image& image, AnyView slot) {
    if (!preprocessor_ || !preprocessor_->accepts(image.frame())) plan(image.frame());
    return cli::preprocess(*preprocessor_, image.frame(), {picture_spec_, slot.bytes().data()}).value();
  }

  void count_saturation(Index saturated, const TensorSpec& of) {
    saturated_ += saturated;
    values_ += of.shape.count();
  }

  NamedFiles files_;
  Value slot_;  ///< The input, or its part that one sample fills.
  const cli::InputRequest& request_;
  Limits limits_;
  Preprocessing steps_;
  Index samples_ = 1;
  Index batch_ = 1;
  std::vector<InputFile> held_;
  Index held_item_ = 0;
  std::optional<Preprocessor> preprocessor_;
  TensorSpec picture_spec_;  ///< That it fills.
  std::string first_steps_;
  Index saturated_ = 0;
  Index values_ = 0;
};

[[gnu::used]] inline std::unique_ptr<InputSource> open_source(NamedFiles files, Value input,
                                                              const cli::InputRequest& request, const Limits& limits) {
  return std::make_unique<FileSource>(std::move(files), std::move(input), request, limits);
}

}  // namespace lapwing::detail

#pragma once
// Tells the kinds of input file apart.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lapwing/host/input_file.hpp"
#include "lapwing/host/lines.hpp"
#include "lapwing/io/npy.hpp"

namespace lapwing::detail {

enum class ImageFormat : std::uint8_t { unknown, jpeg, png, bmp, pnm };

inline ImageFormat image_format(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  if (text.starts_with("\xFF\xD8\xFF")) return ImageFormat::jpeg;
  if (text.starts_with("\x89PNG")) return ImageFormat::png;
  if (text.starts_with("BM")) return ImageFormat::bmp;
  return text.starts_with("P5") || text.starts_with("P6") ? ImageFormat::pnm : ImageFormat::unknown;
}

inline bool is_wav(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  const bool has_chunks = text.starts_with("RIFF") || text.starts_with("RIFX") || text.starts_with("RF64");
  return has_chunks && text.size() >= 12 && text.substr(8, 4) == "WAVE";
}

/// With its dot, in lower case.
inline std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

enum class FileKind : std::uint8_t { npy, image, raw, text, list, tensor_proto, audio };

struct KindName {
  std::string_view extension;
  FileKind kind;
};

inline constexpr KindName kind_names[] = {
    {".npy", FileKind::npy},         {".npz", FileKind::npy},    {".raw", FileKind::raw},
    {".bin", FileKind::raw},         {".txt", FileKind::text},   {".csv", FileKind::text},
    {".tsv", FileKind::text},        {".list", FileKind::list},  {".lst", FileKind::list},
    {".jpg", FileKind::image},       {".jpeg", FileKind::image}, {".png", FileKind::image},
    {".bmp", FileKind::image},       {".ppm", FileKind::image},  {".pgm", FileKind::image},
    {".pnm", FileKind::image},       {".gif", FileKind::image},  {".webp", FileKind::image},
    {".tif", FileKind::image},       {".tiff", FileKind::image}, {".heic", FileKind::image},
    {".pb", FileKind::tensor_proto}, {".wav", FileKind::audio},  {".wave", FileKind::audio}};

/// What a file's name says that it is.
inline std::optional<FileKind> named_kind(const std::filesystem::path& path) {
  const auto* found = std::ranges::find(kind_names, extension_of(path), &KindName::extension);
  return found != std::end(kind_names) ? std::optional{found->kind} : std::nullopt;
}

inline bool looks_like_text(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  return !bytes.empty() && (has_utf16_mark(bytes) || std::ranges::none_of(bytes, is_control));
}

/// An npy file is known by its content, and so are an image and a sound unless the name says raw bytes or text, which
/// can start like one by chance. A file that is named as npy or as an image is taken for one, so that its damage is
/// reported. With a name that says nothing, a file of `raw_size` bytes is raw, and another may be text.
inline FileKind file_kind(const std::filesystem::path& path, std::span<const std::byte> bytes, Index raw_size = -1) {
  if (as_text(bytes).starts_with(npy_magic)) return FileKind::npy;
  const std::optional<FileKind> named = named_kind(path);
  if (named && named != FileKind::npy) return *named;
  if (image_format(bytes) != ImageFormat::unknown) return FileKind::image;
  if (is_wav(bytes)) return FileKind::audio;
  return named.value_or(std::ssize(bytes) != raw_size && looks_like_text(as_text(bytes)) ? FileKind::text
                                                                                         : FileKind::raw);
}

}  // namespace lapwing::detail

#pragma once
// Decodes WAV files through libsndfile. That is opened at the first call, so a program links no library for it, and
// starts no later.

#include <sndfile.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "lapwing/host/input_file.hpp"
#include "lapwing/io/audio.hpp"
#include "lapwing/io/file_kind.hpp"

namespace lapwing {
namespace detail {

/// The functions of libsndfile that are used.
class SoundLibrary {
 public:
  static const SoundLibrary& get() {
    static const SoundLibrary library;
    return library;
  }

  decltype(&sf_open_virtual) open = nullptr;
  decltype(&sf_readf_float) read = nullptr;
  decltype(&sf_strerror) problem = nullptr;
  decltype(&sf_close) close = nullptr;

 private:
  SoundLibrary() {
#ifdef _WIN32
    const HMODULE library = LoadLibraryA("sndfile.dll");
    const auto address_of = [&](const char* name) { return reinterpret_cast<void*>(GetProcAddress(library, name)); };
#else
#ifdef __APPLE__
    void* library = dlopen("libsndfile.1.dylib", RTLD_NOW | RTLD_LOCAL);
#else
    void* library = dlopen("libsndfile.so.1", RTLD_NOW | RTLD_LOCAL);
#endif
    const auto address_of = [&](const char* name) { return dlsym(library, name); };
#endif
    require(library != nullptr, "WAV files need libsndfile, which is not installed; Debian calls it libsndfile1");
    open = reinterpret_cast<decltype(open)>(address_of("sf_open_virtual"));
    read = reinterpret_cast<decltype(read)>(address_of("sf_readf_float"));
    problem = reinterpret_cast<decltype(problem)>(address_of("sf_strerror"));
    close = reinterpret_cast<decltype(close)>(address_of("sf_close"));
  }
};

/// Bytes in memory, as libsndfile reads a file.
struct SoundSource {
  std::span<const std::byte> bytes;
  sf_count_t place = 0;

  static SoundSource& of(void* self) { return *static_cast<SoundSource*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).place; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : size(self);
    return of(self).place = origin + clamped(offset, -origin, size(self) - origin);
  }

  static sf_count_t read(void* to, sf_count_t wanted, void* self) {
    const sf_count_t count = clamped<sf_count_t>(wanted, 0, size(self) - tell(self));
    std::copy_n(of(self).bytes.data() + tell(self), count, static_cast<std::byte*>(to));
    of(self).place += count;
    return count;
  }
};

/// libsndfile would return a file that is cut off as if it were whole.
inline void require_whole_wav(std::string_view file) {
  // A program that writes to a pipe cannot know the size, and states one of about 2 or 4 GB.
  constexpr std::uint32_t unknown_size = 0x7FFF0000;
  for (std::uint64_t at = 12; file.starts_with("RIFF") && at + 8 <= file.size();) {
    std::uint32_t size = 0;
    std::memcpy(&size, file.data() + at + 4, sizeof size);
    const std::uint64_t rest = file.size() - (at + 8);
    if (file.substr(static_cast<std::size_t>(at), 4) == "data") {
      return require(size <= rest || size >= unknown_size, "the file is cut off: it has ", rest, " of its ", size,
                     " bytes of samples");
    }
    at += std::uint64_t{8} + size + size % 2;
  }
}

}  // namespace detail

/// Takes integers of 8 to 32 bits, floats, and the usual compressed codings, with any number of channels.
inline HostResult<Audio> decode_wav(std::span<const std::byte> bytes, Index most_samples = default_audio_samples) {
  using namespace detail;
  return guarded([&] {
    require(is_wav(bytes), "this is not a WAV file");
    require_whole_wav(as_text(bytes));
    const SoundLibrary& library = SoundLibrary::get();
    SoundSource source{bytes};
    SF_VIRTUAL_IO access{SoundSource::size, SoundSource::seek, SoundSource::read, nullptr, SoundSource::tell};
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, decltype(library.close)> file{library.open(&access, SFM_READ, &info, &source),
                                                                 library.close};
    if (!file) fail(ErrorKind::invalid, "the WAV file is damaged: ", library.problem(nullptr));

    // It grows with what is there, whatever the header claims.
    constexpr Index block_frames = 1024;
    Audio audio{info.samplerate, info.channels};
    for (sf_count_t frames = block_frames; frames == block_frames;) {
      const std::size_t done = audio.samples.size();
      audio.samples.resize(done + to_size(block_frames * audio.channels));
      frames = library.read(file.get(), audio.samples.data() + done, block_frames);
      audio.samples.resize(done + static_cast<std::size_t>(larger<sf_count_t>(0, frames) * info.channels));
      if (std::ssize(audio.samples) > most_samples)
        fail(ErrorKind::limit, "the sound exceeds the limit of ", most_samples, " samples");
    }
    require(!audio.samples.empty(), "the WAV file has no samples");
    const auto wild = std::ranges::find_if(audio.samples, [](float sample) { return !std::isfinite(sample); });
    require(wild == audio.samples.end(), "sample ", wild - audio.samples.begin(), " is not a finite number");
    return audio;
  });
}

inline HostResult<Audio> read_wav(const std::filesystem::path& path, Index most_samples = default_audio_samples) {
  return detail::decode_file(path,
                             [&](std::span<const std::byte> bytes) { return decode_wav(bytes, most_samples).value(); });
}

}  // namespace lapwing

#pragma once
// What the operating system says of this process, and pinning to processors. Only Linux answers.

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#include <unistd.h>
#endif

#include "lapwing/host/lines.hpp"

namespace lapwing {
namespace detail {

/// In KiB.
struct ProcessMemory {
  std::int64_t peak = 0;
  std::int64_t resident = 0;
  std::int64_t anonymous = 0;
};

/// Unlike `getrusage`, this peak does not start from the parent's.
inline std::optional<ProcessMemory> process_memory() {
  ProcessMemory memory;
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    const std::vector<std::string_view> words = split_words(line, " \t");
    const std::int64_t amount = words.size() > 1 ? parse_whole<std::int64_t>(words[1]).value_or(0) : 0;
    if (line.starts_with("VmHWM:")) memory.peak = amount;
    if (line.starts_with("VmRSS:")) memory.resident = amount;
    if (line.starts_with("RssAnon:")) memory.anonymous = amount;
  }
  return memory.peak > 0 ? std::optional{memory} : std::nullopt;
}

/// The processors that the calling thread may run on, in rising order.
inline std::vector<Index> allowed_processors() {
  std::vector<Index> processors;
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {};
  for (std::size_t processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &set)) processors.push_back(static_cast<Index>(processor));
  }
#endif
  return processors;
}

inline bool allow_processors([[maybe_unused]] std::span<const Index> processors) {
#ifdef __linux__
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const Index processor : processors) CPU_SET(to_size(processor), &set);
  return sched_setaffinity(0, sizeof set, &set) == 0;
#else
  return false;
#endif
}

/// As in "0-3,6".
inline std::string processors_text(std::span<const Index> rising) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < rising.size(); first = ++last) {
    while (last + 1 < rising.size() && rising[last + 1] == rising[last] + 1) ++last;
    text += join(first > 0 ? "," : "", rising[first], last > first ? join("-", rising[last]) : "");
  }
  return text;
}

/// The policy that sets a processor's clock rate. Virtual machines mostly have none.
inline std::string governor_of(Index processor) {
  std::string name;
  std::ifstream{join("/sys/devices/system/cpu/cpu", processor, "/cpufreq/scaling_governor")} >> name;
  return name;
}

/// For how long the calling thread has had a processor.
inline std::optional<double> thread_time_ns() {
#ifdef __linux__
  if (timespec time{}; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0)
    return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
#endif
  return {};
}

/// 0 if it is unknown.
inline Index last_cache_bytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  return larger<Index>(0, larger(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)));
#else
  return 0;
#endif
}

}  // namespace detail

/// While it exists, the thread that made it stays on some processors. So do the threads that this one starts, for
/// good: pin before making a `ThreadPool`.
class Pinning {
 public:
  /// From a list such as "2" or "0-3,6". An empty one changes nothing.
  static HostResult<Pinning> to(std::string_view list) {
    return detail::guarded([&] { return Pinning{list}; });
  }

  Pinning(Pinning&& other) noexcept : before_(std::exchange(other.before_, {})) {}
  Pinning& operator=(Pinning&&) = delete;
  ~Pinning() {
    if (!before_.empty()) detail::allow_processors(before_);
  }

 private:
  explicit Pinning(std::string_view list) {
    using namespace detail;
    if (list.empty()) return;
    const std::vector<Index> allowed = allowed_processors();
    require(!allowed.empty(), "this system cannot pin threads");
    std::vector<Index> wanted;
    for (const std::string_view part : split_words(list, ", ")) {
      const std::size_t dash = part.find('-');
      const Index first = parse_whole<Index>(part.substr(0, dash)).value_or(-1);
      const Index last =
          dash == std::string_view::npos ? first : parse_whole<Index>(part.substr(dash + 1)).value_or(-1);
      require(first >= 0 && last >= first, "'", list, "' is no list of processors, such as 2 or 0-3,6");
      for (Index processor = first; processor <= last; ++processor) {
        require(std::ranges::binary_search(allowed, processor), "processor ", processor,
                " is not available; this process may use ", processors_text(allowed));
        wanted.push_back(processor);
      }
    }
    require(allow_processors(wanted), "the system refused to pin to '", list, "'");
    before_ = allowed;
  }

  std::vector<Index> before_;
};

}  // namespace lapwing

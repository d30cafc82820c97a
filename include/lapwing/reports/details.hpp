#pragma once
// What a host adds to a report. A board leaves it out, and so pays nothing for it.

#include <cstdint>
#include <string>
#include <vector>

#include "lapwing/session/session.hpp"

namespace lapwing {

/// More about the `NodeTiming` in the same place.
struct NodeDetails {
  std::vector<std::string> sources = {};  ///< The model's nodes that it computes.
  std::string fallback = {};              ///< Why it runs as a plain loop, if it does.
  std::int64_t operations = 0;
  std::int64_t bytes = 0;
  Index threads = 1;
  double roofline = 0;      ///< The least time that this machine allows, over the measured one; 0 if unknown.
  std::string bound = {};   ///< What sets that least time: "compute" or "memory".
  bool is_chained = false;  ///< It runs in one chain with the node before it, and has its share of that one's time.
};

/// Where a node of the model's file went.
struct SourcePlace {
  std::string name = {};
  std::string op = {};
  std::vector<Index> nodes = {};  ///< Of the report. None if it was computed at load, or is not needed.
};

/// One node in one run. Times count from the start of the first run.
struct TimelineEvent {
  Index run = 0;
  Index node = 0;
  double start_ns = 0;
  double end_ns = 0;
};

/// What happened between the timed calls.
struct Pace {
  bool cold = false;
  double pause_ns = 0;
  double period_ns = 0;   ///< From one start to the next, at a fixed rate.
  std::int64_t late = 0;  ///< Calls that could not start on time.

  bool is_plain() const { return !cold && pause_ns == 0 && period_ns == 0; }
};

/// From one decoded token to the next.
struct TokenTimes {
  double min_ns = 0;
  double median_ns = 0;
  double p90_ns = 0;
  double p99_ns = 0;
  double max_ns = 0;
  double stddev_ns = 0;
};

/// Of a language model, whose timed call is a whole request. The rates and the first token are the requests' medians.
struct GenerationDetails {
  Index prompt_tokens = 0;  ///< 0 in the report of any other model.
  Index new_tokens = 0;
  double prefill_tokens_per_s = 0;
  double decode_tokens_per_s = 0;
  double first_token_ns = 0;
  TokenTimes token = {};
  std::int64_t token_bytes = 0;       ///< That decoding one token reads and writes.
  double prefill_compute_share = 0;   ///< The least time that the cores' multiply-adds allow, over the measured one.
  double decode_bandwidth_share = 0;  ///< The same for their memory.
};

/// What is empty or zero is unknown.
struct ReportDetails {
  std::string label = {};  ///< Tells a report from others in a table.
  std::string affinity = {};
  std::string governor = {};
  Index threads_used = 0;
  Pace pace = {};
  std::int64_t activation_bytes = 0;  ///< These two make up the arena.
  std::int64_t scratch_bytes = 0;
  std::int64_t late_bytes = 0;      ///< The part of the activations that belongs to nodes planned during the run.
  std::int64_t state_bytes = 0;     ///< Beside the arena: variables, and caches as far as they have been filled.
  std::int64_t released_bytes = 0;  ///< The part of the weights that stays in its file.
  std::int64_t file_bytes = 0;
  std::int64_t process_peak_bytes = 0;
  GenerationDetails generation = {};
  std::vector<DeviceUse> devices = {};
  std::vector<double> series_ns = {};  ///< Samples in their order, spread evenly over the steady state.

  std::vector<NodeDetails> nodes = {};
  std::vector<SourcePlace> source_nodes = {};
  std::vector<ArenaBlock> plan = {};
  double float_peak = 0;  ///< Operations a second on one core, as measured for the roofline.
  double integer_peak = 0;
  std::vector<TimelineEvent> timeline = {};  ///< For `to_trace`. It is not saved with the report.
};

}  // namespace lapwing

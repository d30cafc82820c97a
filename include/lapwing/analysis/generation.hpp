#pragma once
// Times a language model. One *request* reads a prompt, which is the prefill, and then decodes tokens one by one.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lapwing/analysis/compare.hpp"
#include "lapwing/analysis/measure.hpp"
#include "lapwing/generation/generator.hpp"

namespace lapwing {

/// The session needs room for both.
struct GenerationRequest {
  std::vector<Token> prompt = {};
  Index new_tokens = 0;
};

namespace detail {

/// What some runs have to do at the least.
struct GenerationWork {
  std::int64_t macs = 0;
  double float_operations = 0;
  double integer_operations = 0;
  std::int64_t bytes = 0;
  MemoryUse memory = {};  ///< Of the run with the largest arena.

  void add_last_run(const Session& session) {
    if (const MemoryUse used = session.memory(); used.arena_bytes > memory.arena_bytes) memory = used;
    for (const StepInfo* step : layers_of(session.steps())) {
      macs += step->macs;
      (step->multiplies_integers ? integer_operations : float_operations) += static_cast<double>(step->operations);
      bytes += step->bytes;
    }
  }
};

/// Carries out a request again and again, and notes how long its parts take.
class RequestTimer {
 public:
  /// So many first requests count only if no other follows.
  RequestTimer(const GenerationRequest& request, std::int64_t warmup) : request_(request), warmup_(warmup) {
    require(!request.prompt.empty() && request.new_tokens >= 0, "a request needs a prompt of at least one token");
  }
  RequestTimer(const RequestTimer&) = delete;
  RequestTimer& operator=(const RequestTimer&) = delete;

  void run(Generator& generator) {
    if (requests_++ <= warmup_) forget_times();
    generator.rewind(0).value();
    const double start = now();
    for (std::span<const Token> rest = request_.prompt; !rest.empty();) {
      const std::size_t count = smaller(rest.size(), to_size(generator.batch_tokens()));
      generator.read(rest.first(count)).value();
      count_work(prefill_, generator);
      rest = rest.subspan(count);
    }
    prefills_.push_back(now() - start);
    generator.next(greedy_).value();
    const double first = now();
    first_tokens_.push_back(first - start);
    double last = first;
    for (Index token = 0; token < request_.new_tokens; ++token) {
      generator.next(greedy_).value();
      if (token == request_.new_tokens / 2) count_work(middle_token_, generator);
      const double end = now();
      tokens_.add(end - std::exchange(last, end));
    }
    decodes_.push_back(last - first);
  }

  /// Requires a request, and comes last. The limits are those of `kernels`, on each of the report's threads.
  void describe(OwnedReport& report, const Dispatch& kernels) {
    report.timing.first_ns -= counting_ns_;
    report.model.macs = prefill_.macs + request_.new_tokens * middle_token_.macs;
    add_prefill_arena(report);
    GenerationDetails& details = report.details.generation;
    details.prompt_tokens = std::ssize(request_.prompt);
    details.new_tokens = request_.new_tokens;
    details.first_token_ns = median_of(first_tokens_);

    Roofline roofline{kernels};
    const auto threads = static_cast<double>(report.backend.threads);
    report.details.float_peak = roofline.peak(false);
    report.details.integer_peak = roofline.peak(true);
    const double prefill_seconds = median_of(prefills_) * 1e-9;
    const double least_seconds =
        prefill_.float_operations / roofline.peak(false) + prefill_.integer_operations / roofline.peak(true);
    details.prefill_tokens_per_s = static_cast<double>(details.prompt_tokens) / prefill_seconds;
    details.prefill_compute_share = least_seconds / threads / prefill_seconds;
    if (request_.new_tokens == 0) return;

    details.decode_tokens_per_s = static_cast<double>(details.new_tokens) / (median_of(decodes_) * 1e-9);
    details.token_bytes = middle_token_.bytes;
    // The sweep's size is rounded down, and a smaller one than a token's would lie more in the caches.
    const double bandwidth = roofline.read_bandwidth(2 * details.token_bytes);
    details.decode_bandwidth_share =
        static_cast<double>(details.token_bytes) * details.decode_tokens_per_s / (bandwidth * threads);
    const Statistics spread = tokens_.summarize();
    details.token = {spread.lowest, spread.median, spread.p90, spread.p99, spread.highest, spread.deviation};
  }

 private:
  /// The session tells what its last run needed, but keeps the larger arena of a batch.
  void add_prefill_arena(OwnedReport& report) const {
    const std::int64_t arena_bytes = prefill_.memory.arena_bytes + report.details.late_bytes;
    if (arena_bytes <= report.memory.arena_bytes) return;
    report.memory.arena_bytes = arena_bytes;
    report.details.scratch_bytes = prefill_.memory.scratch_bytes;
    report.details.activation_bytes = arena_bytes - prefill_.memory.scratch_bytes;
  }

  /// A clock that stands still while work is counted.
  double now() const { return static_cast<double>(SteadyClock::now() - origin_) - counting_ns_; }

  /// Only in the first request, since all do the same.
  void count_work(GenerationWork& work, const Generator& generator) {
    if (requests_ > 1) return;
    const double start = now();
    work.add_last_run(generator.session());
    counting_ns_ += now() - start;
  }

  void forget_times() {
    for (std::vector<double>* times : {&prefills_, &first_tokens_, &decodes_}) times->clear();
    tokens_ = SampleSet{token_buffer_};
  }

  const GenerationRequest& request_;
  std::int64_t warmup_;
  std::int64_t requests_ = 0;
  std::uint64_t origin_ = SteadyClock::now();
  double counting_ns_ = 0;
  Sampler greedy_;
  GenerationWork prefill_;
  GenerationWork middle_token_;  ///< Its context has the mean length.
  std::vector<double> prefills_;
  std::vector<double> first_tokens_;
  std::vector<double> decodes_;
  std::vector<double> token_buffer_ = std::vector<double>(4096);
  SampleSet tokens_{token_buffer_};
};

/// Leaves the session ready to repeat the last run of a request: a decoded token, or with none, a batch of the prompt.
inline void ready_last_run(Generator& generator, const GenerationRequest& request) {
  const Index prompt = std::ssize(request.prompt);
  const Index last_batch = (prompt - 1) % generator.batch_tokens() + 1;
  generator.rewind(request.new_tokens > 0 ? prompt + request.new_tokens - 1 : prompt - last_batch).value();
}

}  // namespace detail

/// A request takes long and has many runs, so few requests are enough.
inline constexpr RunOptions generation_runs{.warmup = 0, .min_samples = 6};

/// The report's `timing` is that of whole requests, and `details.generation` has their parts. A profile is that of the
/// last token. The model's name and format are the caller's to fill in.
inline HostResult<OwnedReport> measure_generation(Generator& generator, const GenerationRequest& request,
                                                  MeasureOptions options = {.run = generation_runs}) {
  return detail::guarded([&] {
    detail::check_pace(options);
    options.run.batch = 1;
    detail::RequestTimer timer{request, options.run.warmup + 1};
    Session& session = generator.session();
    detail::Surroundings surroundings{options, session.backend()};
    const auto work = [&] { timer.run(generator); };
    OwnedReport report = detail::measure_session(session, surroundings, work, options);
    timer.describe(report, options.roofline.value_or(session.backend()));
    if (!options.profile) return report;
    detail::ready_last_run(generator, request);
    detail::add_profile(report, session, surroundings, options, report.timing.iterations * (request.new_tokens + 1));
    return report;
  });
}

/// Two language models, or one in two configurations, whose sessions are loaded with `for_generation`. The verdict is
/// on whole requests, and each side's report has its own rates.
inline HostResult<Comparison> compare_generation(const SessionMaker& baseline, const SessionMaker& candidate,
                                                 const GenerationRequest& request, const CompareOptions& options = {}) {
  return detail::guarded([&] {
    detail::RequestTimer timers[] = {{request, 1}, {request, 1}};
    const auto contender = [](const SessionMaker& make, detail::RequestTimer& timer) -> Contender {
      return [&make, &timer] {
        const auto session = std::make_shared<Session>(make().value());
        return [session, &timer, generator = Generator::make(*session).value()]() mutable { timer.run(generator); };
      };
    };
    Comparison result = compare(contender(baseline, timers[0]), contender(candidate, timers[1]), options).value();
    Session sessions[] = {baseline().value(), candidate().value()};
    for (std::size_t side = 0; side < 2; ++side) {
      Generator generator = Generator::make(sessions[side]).value();
      timers[side].run(generator);
      detail::ready_last_run(generator, request);
    }
    detail::add_profiles(result, sessions);
    timers[0].describe(result.baseline, sessions[0].backend());
    timers[1].describe(result.candidate, sessions[1].backend());
    return result;
  });
}

}  // namespace lapwing

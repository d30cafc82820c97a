#pragma once
// The figures of a language model's report, as the rows and the cells that its forms show.

#include <span>
#include <string>
#include <vector>

#include "lapwing/reports/text.hpp"
#include "lapwing/reports/totals.hpp"

namespace lapwing::detail {

inline std::string rate_text(double tokens_per_s) {
  return tokens_per_s > 0 ? fixed(tokens_per_s, tokens_per_s < 10 ? 2 : 1) + " tokens/s" : "";
}

/// To append to a line about a whole request. Empty for other models.
inline std::string rates_text(const GenerationDetails& details) {
  if (details.prompt_tokens == 0) return "";
  return join(", prefill ", rate_text(details.prefill_tokens_per_s), details.new_tokens > 0 ? ", decode " : "",
              rate_text(details.decode_tokens_per_s));
}

inline std::string prefill_text(const GenerationDetails& details) {
  if (details.prompt_tokens == 0) return "";
  return join(rate_text(details.prefill_tokens_per_s), " for a prompt of ", details.prompt_tokens, ", at ",
              percent_text(details.prefill_compute_share, 0), " of the compute limit; the first token after ",
              duration_text(details.first_token_ns));
}

inline std::string decoding_text(const GenerationDetails& details) {
  if (details.new_tokens == 0) return "";
  return join(rate_text(details.decode_tokens_per_s), " for ", details.new_tokens, " more, at ",
              percent_text(details.decode_bandwidth_share, 0), " of the bandwidth limit; each reads ",
              bytes_text(details.token_bytes));
}

inline std::string token_spread_text(const GenerationDetails& details) {
  if (details.new_tokens == 0) return "";
  const TokenTimes& times = details.token;
  return join("min ", duration_text(times.min_ns), ", median ", duration_text(times.median_ns), ", p90 ",
              duration_text(times.p90_ns), ", p99 ", duration_text(times.p99_ns), ", max ", duration_text(times.max_ns),
              ", stddev ", duration_text(times.stddev_ns));
}

/// The headings, and a row for each report of a language model. Empty if there is none.
inline std::vector<std::vector<std::string>> generation_rows(std::span<const OwnedReport> reports) {
  std::vector<std::vector<std::string>> rows;
  for (const OwnedReport& report : reports) {
    const GenerationDetails& details = report.details.generation;
    if (details.prompt_tokens == 0) continue;
    if (rows.empty()) rows.push_back({"Report", "Prompt", "Prefill", "First token", "New", "Decode", "p90 of a token"});
    rows.push_back({label_of(report), join(details.prompt_tokens), rate_text(details.prefill_tokens_per_s),
                    duration_text(details.first_token_ns), join(details.new_tokens),
                    rate_text(details.decode_tokens_per_s),
                    details.new_tokens > 0 ? duration_text(details.token.p90_ns) : ""});
  }
  return rows;
}

inline std::string generation_table(std::span<const OwnedReport> reports) {
  TextTable table{"nrrrrrr"};
  for (const std::vector<std::string>& row : generation_rows(reports)) table.add(row);
  return table.text();
}

}  // namespace lapwing::detail

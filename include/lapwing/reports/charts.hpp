#pragma once
// A report's charts as SVG: the distribution of its times, their series, and its memory plan.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/reports/table.hpp"
#include "lapwing/runner/statistics.hpp"

namespace lapwing::detail {

/// For text and for attributes in quotes.
inline std::string html_text(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view{"<>&\"'"}.find(letter) != std::string_view::npos;
    safe += is_markup ? join("&#", int{letter}, ";") : std::string{letter};
  }
  return safe;
}

struct Axis {
  double low = 0;
  double high = 1;
  std::function<std::string(double)> text = {};
  double least_step = 0;

  double share(double value) const {
    return high > low && value > low ? smaller((value - low) / (high - low), 1.0) : 0;
  }

  /// A few round numbers.
  std::vector<double> ticks() const {
    const double rough = larger((high - low) / 5, least_step);
    if (!(rough > 0) || !std::isfinite(rough)) return {};
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    std::vector<double> ticks;
    for (double tick = std::ceil(low / step) * step + 0.0; tick <= high && ticks.size() < 10; tick += step)
      ticks.push_back(tick);
    return ticks;
  }
};

/// Draws in the units of its two axes. What lies outside them is drawn at the edge.
class Chart {
 public:
  Chart(double width, Axis across, Axis up) : width_(width), across_(std::move(across)), up_(std::move(up)) {
    for (const double tick : up_.ticks()) {
      body_ += join("<path class='grid' d='M", x(across_.low), " ", y(tick), "H", x(across_.high),
                    "'/><text text-anchor='end' x='", fixed(left - 8, 0), "' y='", y(tick), "' dy='4'>", up_.text(tick),
                    "</text>");
    }
    for (const double tick : across_.ticks())
      body_ += join("<text text-anchor='middle' x='", x(tick), "' y='", fixed(height - 8, 0), "'>", across_.text(tick),
                    "</text>");
  }

  void box(const char* style, double from, double to, double bottom, double top, std::string_view title) {
    const double tall = (up_.share(top) - up_.share(bottom)) * plot_height;
    const double wide = (across_.share(to) - across_.share(from)) * plot_width();
    body_ += join("<rect class='", style, "' x='", x(from), "' y='", y(top), "' width='", fixed(larger(wide, 1.0), 1),
                  "' height='", fixed(larger(tall, 1.0), 1), "'><title>", html_text(title), "</title></rect>");
  }

  void dot(double across, double up) {
    body_ +=
        join("<circle ", up > up_.high ? "class='beyond' " : "", "r='1.8' cx='", x(across), "' cy='", y(up), "'/>");
  }

  void upright_mark(double across, std::string_view label, int row) {
    const bool is_right = across_.share(across) > 0.7;
    body_ += join("<path class='mark' d='M", x(across), " ", y(up_.low), "V", y(up_.high), "'/><text class='mark' x='",
                  x(across), "' y='", 22 + 15 * row, is_right ? "' dx='-5' text-anchor='end'>" : "' dx='5'>", label,
                  "</text>");
  }

  void level_mark(double up) {
    body_ += join("<path class='mark' d='M", x(across_.low), " ", y(up), "H", x(across_.high), "'/>");
  }

  std::string figure(const char* kind, std::string_view title, std::string_view note) const {
    return join("<figure class='", kind, "'><figcaption>", title, " <span>", note,
                "</span></figcaption><svg role='img' aria-label='", title, "' viewBox='0 0 ", fixed(width_, 0), " ",
                fixed(height, 0), "'>", body_, "</svg></figure>\n");
  }

 private:
  static constexpr double height = 200;
  static constexpr double plot_height = 164;
  static constexpr double left = 66;

  double plot_width() const { return width_ - left - 28; }
  std::string x(double value) const { return fixed(left + across_.share(value) * plot_width(), 1); }
  std::string y(double value) const { return fixed(10 + (1 - up_.share(value)) * plot_height, 1); }

  double width_;
  Axis across_;
  Axis up_;
  std::string body_;
};

inline Axis count_axis(double high) {
  return {0, high, [](double count) { return fixed(count, 0); }, 1};
}

/// A few outliers would squeeze all else into a line, so the axis ends soon after the bulk. It spans at least 5%, so
/// that a steady run looks steady. Requires samples.
inline Axis time_axis(std::vector<double> samples) {
  const double median = median_of(samples);
  const double bulk = quantile(samples, 0.95);
  const double high = smaller(samples.back(), bulk + (bulk - samples.front()));
  const double margin = larger((high - samples.front()) / 30, (0.05 * median - (high - samples.front())) / 2);
  return {larger(0.0, samples.front() - margin), high + margin, duration_text, median / 100};
}

inline std::string distribution_chart(const OwnedReport& report) {
  const std::vector<double>& samples = report.details.series_ns;
  if (samples.empty()) return "";
  constexpr std::size_t bins = 40;
  const Axis times = time_axis(samples);
  std::vector<double> counts(bins);
  for (const double sample : samples) ++counts[smaller(bins - 1, static_cast<std::size_t>(times.share(sample) * bins))];
  Chart chart{520, times, count_axis(*std::ranges::max_element(counts))};
  const double width = (times.high - times.low) / bins;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const double from = times.low + static_cast<double>(bin) * width;
    const bool is_open = bin + 1 == bins && *std::ranges::max_element(samples) > times.high;
    if (counts[bin] > 0) {
      chart.box(is_open ? "beyond" : "bar", from, from + width, 0, counts[bin],
                join(fixed(counts[bin], 0), " from ", duration_text(from),
                     is_open ? " up" : " to " + duration_text(from + width)));
    }
  }
  chart.upright_mark(report.timing.p90_ns, "p90 " + duration_text(report.timing.p90_ns), 1);
  chart.upright_mark(report.timing.median_ns, "median " + duration_text(report.timing.median_ns), 0);
  return chart.figure("distribution", "Latency distribution",
                      counted(std::ssize(samples), "sample") + "; orange is beyond the axis");
}

inline std::string series_chart(const OwnedReport& report) {
  const std::vector<double>& samples = report.details.series_ns;
  if (samples.empty()) return "";
  const double runs = static_cast<double>(larger<std::int64_t>(report.timing.iterations, 1));
  Axis across = count_axis(runs);
  across.text = count_text;
  Chart chart{520, across, time_axis(samples)};
  for (double place = 0.5; const double sample : samples)
    chart.dot(place++ * runs / static_cast<double>(samples.size()), sample);
  chart.level_mark(report.timing.median_ns);
  return chart.figure("series", "Time series", "run by run, with the median");
}

inline std::string plan_chart(const OwnedReport& report) {
  if (report.details.plan.empty()) return "";
  Index steps = 1;
  Index top = 1;
  for (const ArenaBlock& block : report.details.plan) {
    steps = larger(steps, block.steps.end);
    top = larger(top, block.offset + block.bytes);
  }
  const auto real = [](Index count) { return static_cast<double>(count); };
  const auto bytes = [](double count) { return bytes_text(static_cast<std::int64_t>(clamped(count, 0.0, 0x1p62))); };
  Chart chart{1060, count_axis(real(steps)), {0, real(top), bytes, 1}};
  for (const ArenaBlock& block : report.details.plan) {
    chart.box(block.name == "(scratch)" ? "scratch" : "block", real(block.steps.begin), real(block.steps.end),
              real(block.offset), real(block.offset + block.bytes), join(block.name, ": ", bytes_text(block.bytes)));
  }
  return chart.figure("plan", "Memory plan", "each tensor's place in the arena, node by node; grey is scratch");
}

}  // namespace lapwing::detail

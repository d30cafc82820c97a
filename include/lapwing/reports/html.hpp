#pragma once
// Reports as one page that needs nothing else: no script, font or image from anywhere.

#include <span>
#include <string>
#include <string_view>

#include "lapwing/reports/charts.hpp"
#include "lapwing/reports/finding.hpp"

namespace lapwing {
namespace detail {

inline constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Lapwing report</title>
<style>
:root { color-scheme: light dark; --ink: #1c2521; --soft: #5d6b64; --line: #dde3df; --paper: #fff; --bar: #2a8c72; --warn: #b9590b; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4ebe7; --soft: #9aa9a1; --line: #303a35; --paper: #141917; --bar: #45b899; --warn: #f0a050; }
}
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1100px; margin: 0 auto; padding: 8px 20px 40px; }
h1 { font-size: 22px; }
h2 { font-size: 18px; margin: 28px 0 10px; overflow-wrap: anywhere; }
a { color: inherit; }
.scroll { overflow: auto; max-height: 340px; }
table { border-collapse: collapse; width: 100%; }
th { color: var(--soft); font-weight: 500; position: sticky; top: 0; background: var(--paper); }
th, td { text-align: left; padding: 3px 14px 3px 0; border-bottom: 1px solid var(--line); white-space: nowrap; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.name { max-width: 210px; overflow: hidden; text-overflow: ellipsis; }
.overview .name { max-width: 170px; }
.overview .name:first-child { max-width: 240px; }
.overview .track { width: 12%; }
.checks td { white-space: normal; overflow-wrap: anywhere; vertical-align: top; min-width: 70px; }
.nodes td:nth-child(2) { direction: rtl; }
.track { width: 22%; min-width: 90px; }
.track div { height: 11px; min-width: 1px; border-radius: 2px; background: var(--bar); }
.track .fallback { background: var(--warn); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 16px; margin: 0; overflow-wrap: anywhere; }
dt, figcaption span { color: var(--soft); font-weight: 400; }
dd { margin: 0; }
.warning { color: var(--warn); }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); gap: 0 20px; }
figure { margin: 18px 0 0; }
figcaption { font-weight: 600; margin-bottom: 4px; }
svg { width: 100%; display: block; font-size: 12px; }
text { fill: var(--soft); }
text.mark { fill: var(--ink); stroke: var(--paper); stroke-width: 3; paint-order: stroke; }
path.mark { stroke: var(--ink); stroke-dasharray: 4 3; }
.grid { stroke: var(--line); }
rect { stroke: var(--paper); stroke-width: .6; }
rect:hover { fill: var(--ink); }
.bar, .block, circle { fill: var(--bar); }
.block:nth-of-type(even), circle { opacity: .65; }
.scratch { fill: var(--soft); }
.beyond { fill: var(--warn); }
</style>
</head>
<body>
<h1>Lapwing report</h1>
)";

inline std::string number_cell(const std::string& text) {
  return join("<td class='number'>", html_text(text), "</td>");
}

/// A long name is cut short, a node's at its start, and shows whole under the pointer.
inline std::string name_cell(std::string_view text, std::string_view whole = {}) {
  return join("<td class='name' title='", html_text(whole.empty() ? text : whole), "'><bdi>", html_text(text),
              "</bdi></td>");
}

inline std::string bar_cell(double value, double largest, bool is_fallback = false) {
  return join("<td class='track'><div ", is_fallback ? "class='fallback' " : "",
              "style='width:", fixed(100 * Axis{0, largest}.share(value), 1), "%'></div></td>");
}

inline std::string overview_html(std::span<const OwnedReport> reports, std::span<const Finding> findings) {
  double slowest = 0;
  for (const OwnedReport& report : reports) slowest = larger(slowest, report.timing.median_ns);
  for (const Finding& finding : findings) {
    for (const SavedScore& score : finding.scores) slowest = larger(slowest, score.median_ns);
  }
  std::string html =
      "<div class='scroll'><table class='overview'><tr><th>Report<th>Backend<th>Processor<th class='number'>Median<th>"
      "<th>95% interval<th class='number'>Accuracy<th class='number'>Size<th class='number'>Arena</tr>\n";
  for (Index number = 0; const OwnedReport& report : reports) {
    const Timing& timing = report.timing;
    html += join("<tr><td class='name'><a href='#report-", ++number, "'>", html_text(label_of(report)), "</a></td>",
                 name_cell(backend_text(report.backend)), name_cell(report.machine.cpu),
                 number_cell(duration_text(timing.median_ns)), bar_cell(timing.median_ns, slowest),
                 timing.stable ? "<td>" : "<td class='warning' title='unstable'>", interval_text(timing), "</td><td>",
                 number_cell(model_size_text(report.details.file_bytes, report.memory.weights_bytes)),
                 number_cell(bytes_text(report.memory.arena_bytes)), "</tr>\n");
  }
  for (const Finding& finding : findings) {
    for (const SavedScore& score : finding.scores) {
      html += join("<tr>", name_cell(label_of(finding, score)), "<td><td>", number_cell(duration_text(score.median_ns)),
                   bar_cell(score.median_ns, slowest), "<td>", number_cell(accuracy_text(score)),
                   number_cell(model_size_text(score.file_bytes, score.weights_bytes)),
                   number_cell(bytes_text(score.arena_bytes)), "</tr>\n");
    }
  }
  return html + "</table></div>\n";
}

inline std::string generation_html(std::span<const OwnedReport> reports) {
  std::string html;
  for (const std::vector<std::string>& row : generation_rows(reports)) {
    const bool is_heading = html.empty();
    html += is_heading ? "<tr><th>" + row.front() : "<tr>" + name_cell(row.front());
    for (const std::string& cell : std::span{row}.subspan(1))
      html += is_heading ? "<th class='number'>" + cell : number_cell(cell);
    html += "</tr>\n";
  }
  return html.empty() ? html : "<h2>Generation</h2>\n<div class='scroll'><table>" + html + "</table></div>\n";
}

inline std::string findings_html(std::span<const Finding> findings) {
  if (findings.empty()) return "";
  std::string html = "<h2>Checks</h2>\n<table class='checks'><tr><th>Check<th>Command<th>Status<th>Result</tr>\n";
  for (const Finding& finding : findings) {
    html += join("<tr><td>", html_text(finding.label), "<td>", html_text(finding.command),
                 finding.status == "ok" ? "<td>" : "<td class='warning'>", html_text(finding.status), "<td>",
                 html_text(finding.summary));
    for (const std::string& warning : finding.warnings)
      html += join("<div class='warning'>", html_text(warning), "</div>");
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

inline std::string nodes_html(const OwnedReport& report) {
  if (report.nodes.empty()) return "";
  const double total = total_ns(report.nodes);
  double slowest = 0;
  for (const NodeTiming& node : report.nodes) slowest = larger(slowest, node.median_ns);
  std::string html =
      "<figure class='nodes'><figcaption>Nodes <span>in the order of a run; orange is a fallback</span></figcaption>"
      "<div class='scroll'><table><tr><th class='number'>#<th>Name<th>Op<th>Kernel<th class='number'>Median<th>"
      "<th class='number'>Share<th class='number'>Roofline</tr>\n";
  for (std::size_t index = 0; const NodeTiming& node : report.nodes) {
    const NodeDetails more = details_of(report.details, index);
    const std::string sources = joined(more.sources, " + ");
    html += join("<tr>", number_cell(join(index++)), name_cell(node.name, sources), name_cell(node.op),
                 name_cell(node.kernel, more.fallback), number_cell(duration_text(node.median_ns)),
                 bar_cell(node.median_ns, slowest, !more.fallback.empty()),
                 number_cell(total > 0 ? percent_text(node.median_ns / total) : ""), number_cell(roofline_text(more)),
                 "</tr>\n");
  }
  return html + "</table></div></figure>\n";
}

inline std::string section_html(const OwnedReport& report, Index number) {
  std::string html = join("<section id='report-", number, "'>\n<h2>", html_text(label_of(report)), "</h2>\n<dl>");
  for (const auto& [label, text] : summary_rows(report, report.details))
    html +=
        join("<dt>", label, label == "warning" ? "</dt><dd class='warning'>" : "</dt><dd>", html_text(text), "</dd>");
  return join(html, "</dl>\n<div class='pair'>", distribution_chart(report), series_chart(report), "</div>\n",
              nodes_html(report), plan_chart(report), "</section>\n");
}

}  // namespace detail

/// An overview of several, the findings, then for each report its facts, and the charts that it has the data for.
inline std::string to_html(std::span<const OwnedReport> reports, std::span<const Finding> findings = {}) {
  std::string html{detail::page_head};
  if (reports.size() > 1 || detail::has_scores(findings)) html += detail::overview_html(reports, findings);
  if (reports.size() > 1) html += detail::generation_html(reports);
  html += detail::findings_html(findings);
  for (Index number = 0; const OwnedReport& report : reports) html += detail::section_html(report, ++number);
  return html + "</body>\n</html>\n";
}

}  // namespace lapwing

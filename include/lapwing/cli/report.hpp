#pragma once
// `lapwing report`: saved results, gathered into a table, Markdown, CSV, Google Benchmark's JSON, a trace or a page.

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/answer.hpp"
#include "lapwing/host/order.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/reports/csv.hpp"
#include "lapwing/reports/gather.hpp"
#include "lapwing/reports/google_benchmark.hpp"
#include "lapwing/reports/html.hpp"
#include "lapwing/reports/markdown.hpp"
#include "lapwing/reports/overview_table.hpp"
#include "lapwing/reports/trace.hpp"

namespace lapwing::detail {

struct ReportForm {
  std::string_view name;
  std::string_view extensions;
  /// One of these two is set. The second is for a form that has nothing but nodes.
  std::string (*write)(std::span<const OwnedReport>, std::span<const Finding>) = nullptr;
  std::string (*write_nodes)(std::span<const OwnedReport>) = nullptr;
};

inline constexpr ReportForm report_forms[] = {{"table", " .txt ", to_overview_table},
                                              {"markdown", " .md .markdown ", to_markdown},
                                              {"csv", " .csv ", to_csv},
                                              {"nodes-csv", "", nullptr, to_node_csv},
                                              {"gbench", " .json ", to_google_benchmark},
                                              {"html", " .html .htm ", to_html},
                                              {"trace", "", nullptr, to_trace}};

/// A form of nodes is refused where there are none. Otherwise it names the results that it has no place for.
inline std::string text_in(const ReportForm& form, const SavedResults& results) {
  if (form.write != nullptr) return form.write(results.reports, results.findings);
  std::vector<std::string> left_out;
  for (const OwnedReport& report : results.reports) {
    if (report.nodes.empty()) left_out.push_back(join("'", label_of(report), "' (no profile)"));
  }
  const bool has_nodes = left_out.size() < results.reports.size();
  for (const Finding& finding : results.findings)
    left_out.push_back(join("'", finding.label, "' (", finding.command, ")"));
  const std::string problem =
      join("--format ", form.name, " has only the nodes of profiles, and cannot show ", joined(left_out, ", "));
  require(has_nodes, problem);
  if (!left_out.empty()) print_message("warning: " + problem);
  return form.write_nodes(results.reports);
}

/// --format, or else the file's extension.
inline const ReportForm& form_for(const std::string& path, const std::string& format) {
  const auto fits = [&](const ReportForm& form) {
    if (!format.empty() || path == "-") return form.name == (format.empty() ? "markdown" : format);
    return form.extensions.find(" " + extension_of(path) + " ") != std::string_view::npos;
  };
  const ReportForm* form = std::ranges::find_if(report_forms, fits);
  require(form != std::end(report_forms), path, ": name it .md, .csv, .json, .html or .txt, or give --format");
  return *form;
}

/// In a folder, at any depth, as CI leaves its jobs' artefacts.
inline std::vector<std::string> report_files_in(const FilePath& folder) {
  std::vector<std::string> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::recursive_directory_iterator{folder}) {
    const std::string extension = extension_of(entry);
    if (entry.is_regular_file() && (extension == ".json" || extension == ".jsonl" || extension == ".log"))
      files.push_back(entry.path().string());
  }
  sort_stably(files, [](const auto& a, const auto& b) { return counting_key(a) < counting_key(b); });
  return files;
}

/// Reports that share a label get their files' names before it, and if that is not enough, a number after it.
inline void tell_apart(std::span<OwnedReport> reports, std::span<const std::string> files) {
  std::map<std::string, Index> uses;
  for (OwnedReport& report : reports) ++uses[report.details.label = label_of(report)];
  std::map<std::string, Index> seen;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    std::string& label = reports[index].details.label;
    if (uses[label] > 1) label = join(FilePath{files[index]}.replace_extension().string(), ": ", label);
    if (const Index number = ++seen[label]; number > 1) label += join(" #", number);
  }
}

/// A finding from outside a suite goes by its file's name, and so do those of cases that share a name.
inline void tell_apart(std::span<Finding> findings, std::span<const std::string> files) {
  std::map<std::string, Index> uses;
  for (const Finding& finding : findings) ++uses[finding.label];
  std::map<std::string, Index> seen;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    std::string& label = findings[index].label;
    const std::string file = FilePath{files[index]}.replace_extension().string();
    if (label.empty() || uses[label] > 1) label = join(file, label.empty() ? "" : ": ", label);
    if (const Index number = ++seen[label]; number > 1) label += join(" #", number);
  }
}

/// A folder may hold other files too, which are named and left out.
inline SavedResults results_of(const std::string& file, bool is_in_folder, const Notes& note) {
  const HostResult<SavedResults> found = read_results(FilePath{file});
  if (!found && is_in_folder && std::string_view{found.error().message()}.ends_with("holds no Lapwing report")) {
    note(found.error().message(), ", so it is left out");
    if (extension_of(file) == ".json") allow_replacing(file);  // Such as this command's last result.
    return {};
  }
  if (!found->others.empty()) {
    const std::string problem = join(file, ": report cannot show a ", found->others.front());
    require(is_in_folder, problem, "; it takes the results of bench, eval, verify, compare and suite");
    print_message(join("warning: ", problem, ", so that is left out"));
  }
  return *found;
}

inline Answer report_command(const cli::Request& request) {
  require(!request.files.empty(), "report needs files or folders of results, as --json writes them");
  SavedResults all;
  std::vector<std::string> report_files;
  std::vector<std::string> finding_files;
  for (const std::string& given : request.files) {
    const bool is_folder = std::filesystem::is_directory(FilePath{given});
    for (const std::string& file : is_folder ? report_files_in(given) : std::vector{given}) {
      const SavedResults found = results_of(file, is_folder, Notes{request.quiet});
      all.reports.insert(all.reports.end(), found.reports.begin(), found.reports.end());
      all.findings.insert(all.findings.end(), found.findings.begin(), found.findings.end());
      const std::string name = is_folder ? FilePath{file}.lexically_proximate(FilePath{given}).string() : file;
      report_files.resize(all.reports.size(), name);
      finding_files.resize(all.findings.size(), name);
    }
  }
  require(!all.empty(), "there is no report in ", request.files.front());
  tell_apart(all.reports, report_files);
  tell_apart(all.findings, finding_files);

  Answer answer;
  const std::vector<std::string>& outputs = request.report.outputs;
  for (const std::string& path : outputs.empty() ? std::vector<std::string>{"-"} : outputs)
    answer.files.emplace_back(path, text_in(form_for(path, request.report.format), all));
  return answer;
}

}  // namespace lapwing::detail

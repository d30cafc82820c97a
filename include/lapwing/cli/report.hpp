#pragma once
// `lapwing report`: saved reports, gathered into a table, Markdown, CSV, Google Benchmark's JSON, a trace or a page.

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lapwing/cli/answer.hpp"
#include "lapwing/io/file_list.hpp"
#include "lapwing/reports/csv.hpp"
#include "lapwing/reports/gather.hpp"
#include "lapwing/reports/google_benchmark.hpp"
#include "lapwing/reports/html.hpp"
#include "lapwing/reports/markdown.hpp"
#include "lapwing/reports/trace.hpp"

namespace lapwing::detail {

inline std::string terminal_table(std::span<const OwnedReport> reports) {
  if (reports.size() == 1) return to_table(reports.front());
  std::vector<Report> rows{reports.begin(), reports.end()};
  for (std::size_t index = 0; index < rows.size(); ++index) rows[index].model.name = reports[index].details.label;
  return to_table(rows);
}

struct ReportForm {
  std::string_view name;
  std::string_view extensions;
  std::string (*write)(std::span<const OwnedReport>);
};

inline constexpr ReportForm report_forms[] = {{"table", " .txt ", terminal_table},
                                              {"markdown", " .md .markdown ", to_markdown},
                                              {"csv", " .csv ", to_csv},
                                              {"nodes-csv", "", to_node_csv},
                                              {"gbench", " .json ", to_google_benchmark},
                                              {"html", " .html .htm ", to_html},
                                              {"trace", "", to_trace}};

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
inline std::vector<std::string> report_files_in(const std::string& folder) {
  std::vector<std::string> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::recursive_directory_iterator{folder}) {
    const std::string extension = extension_of(entry);
    if (entry.is_regular_file() && (extension == ".json" || extension == ".jsonl" || extension == ".log"))
      files.push_back(entry.path().string());
  }
  std::ranges::sort(files, {}, counting_key);
  return files;
}

/// Reports that share a label get their files' names before it, and if that is not enough, a number after it.
inline void tell_apart(std::span<OwnedReport> reports, std::span<const std::string> files) {
  std::map<std::string, Index> uses;
  for (OwnedReport& report : reports) ++uses[report.details.label = label_of(report)];
  std::map<std::string, Index> seen;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    std::string& label = reports[index].details.label;
    if (uses[label] > 1) label = join(std::filesystem::path{files[index]}.replace_extension().string(), ": ", label);
    if (const Index number = ++seen[label]; number > 1) label += join(" #", number);
  }
}

inline Answer report_command(const cli::Request& request) {
  require(!request.files.empty(), "report needs files or folders of reports, as bench --json writes them");
  std::vector<OwnedReport> reports;
  std::vector<std::string> files;
  for (const std::string& given : request.files) {
    const bool is_folder = std::filesystem::is_directory(given);
    for (const std::string& file : is_folder ? report_files_in(given) : std::vector{given}) {
      const HostResult<std::vector<OwnedReport>> found = read_reports(file);
      if (!found && is_folder && std::string_view{found.error().message()}.ends_with("holds no Lapwing report")) {
        Notes{request.quiet}(found.error().message(), ", so it is left out");
        if (extension_of(file) == ".json") allow_replacing(file);  // Such as this command's last result.
        continue;
      }
      reports.insert(reports.end(), found->begin(), found->end());
      files.resize(reports.size(), is_folder ? std::filesystem::path{file}.lexically_proximate(given).string() : file);
      for (const std::string& output : request.report.outputs) {
        std::error_code unknown;
        require(!std::filesystem::equivalent(file, output, unknown), output,
                ": it is one of the reports, which writing would lose");
      }
    }
  }
  require(!reports.empty(), "there is no report in ", request.files.front());
  tell_apart(reports, files);

  Answer answer;
  const std::vector<std::string>& outputs = request.report.outputs;
  for (const std::string& path : outputs.empty() ? std::vector<std::string>{"-"} : outputs)
    answer.files.emplace_back(path, form_for(path, request.report.format).write(reports));
  return answer;
}

}  // namespace lapwing::detail

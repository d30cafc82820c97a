#pragma once
// From the program's arguments to a `Request`: flags, help, and advice on mistakes.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lapwing/cli/analysis_options.hpp"
#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/command_options.hpp"
#include "lapwing/cli/console.hpp"
#include "lapwing/cli/dashes.hpp"
#include "lapwing/cli/generation_options.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/core/version.hpp"
#include "lapwing/host/suggestion.hpp"

namespace lapwing::detail {

inline void add_devices(CLI::App& program, cli::Request& request) {
  CLI::App& command = *program.add_subcommand("devices", "List the GPUs that --backend gpu can run on");
  add_quiet_option(command, request.quiet);
  add_json_option(command, request.json);
  command.footer("Example:\n  lapwing bench model.tflite --backend gpu --device 1");
  command.callback([&request] { request.command = cli::Command::devices; });
}

inline void add_commands(CLI::App& program, cli::Request& request) {
  program.allow_extras()->require_subcommand(0, 1);
  program.option_defaults()->take_last();  // So that a script can append flags that override its own.
  program.get_formatter()->column_width(34);
  add_run(program, request);
  add_generate(program, request);
  add_bench(program, request);
  add_inspect(program, request);
  add_verify(program, request);
  add_compare(program, request);
  add_eval(program, request);
  add_suite(program, request);
  add_report(program, request);
  add_export(program, request);
  add_convert(program, request);
  add_devices(program, request);
}

inline std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

[[noreturn]] inline void refuse_flag(const CLI::App& program, const CLI::App& command, const std::string& word) {
  const std::string typed = word.substr(0, word.find('='));
  const std::string flag = "--" + typed.substr(dash_prefix(typed));
  const std::vector<std::string> flags = flags_of(command);
  const std::string problem = join(command.get_name(), " has no flag '", typed, "'");
  require(std::ranges::count(flags, flag) == 0, problem, "; did you mean '", flag, "', with two plain hyphens?");
  for (const CLI::App* other : program.get_subcommands({})) {
    require(other->get_option_no_throw(flag) == nullptr, problem, "; it belongs to ", other->get_name());
  }
  fail(ErrorKind::invalid, problem, did_you_mean(flag, flags));
}

/// Refuses the words that no option took, with the likeliest cause first.
inline void check_leftovers(const CLI::App& program, const cli::Request& request) {
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  for (const std::string& word : program.remaining()) {
    require(dash_prefix(word) == 0, "the command comes before '", word, "': ", joined(names, ", "));
    const std::string advice = did_you_mean(word, names);
    fail(ErrorKind::invalid, "there is no command '", word, "'",
         advice.empty() ? "; the commands are " + joined(names, ", ") : advice);
  }
  require(!chosen.empty(), "give a command: ", joined(names, ", "));

  const CLI::App& command = *chosen.front();
  std::vector<std::string> words = command.remaining();
  std::erase(words, "--");
  for (const std::string& word : words) {
    if (dash_prefix(word) > 0) refuse_flag(program, command, word);
  }
  const std::string& model = request.model.path;
  if (dash_prefix(model) > 0 && !model.starts_with('-')) refuse_flag(program, command, model);
  for (const std::string& file : request.command == cli::Command::convert ? request.convert.files : request.files) {
    if (dash_prefix(file) > 0 && !file.starts_with('-')) refuse_flag(program, command, file);
  }
  if (request.command == cli::Command::compare && request.files.size() > 1)
    fail(ErrorKind::invalid, "compare takes two sides, so '", request.files[1], "' is left over");
  if (request.command == cli::Command::devices && !words.empty())
    fail(ErrorKind::invalid, "devices takes no file, so '", words.front(), "' is left over");
  if (!words.empty()) {
    fail(ErrorKind::invalid, command.get_name(), " takes one model, so '", words.front(), "' is left over",
         request.command == cli::Command::inspect ? "" : "; did you mean --input " + words.front() + "?");
  }
  require(!model.empty() || request.command == cli::Command::bench || command.get_option_no_throw("MODEL") == nullptr,
          command.get_name(), " needs a MODEL: a file, or builtin:int8");
}

namespace cli {

[[gnu::used]] inline HostResult<Request> parse_words(const std::string& line) {
  return guarded([&] {
    Request request;
    CLI::App program{"", "lapwing"};
    add_commands(program, request);
    program.parse(line);
    check_leftovers(program, request);
    return request;
  });
}

[[gnu::used]] inline std::optional<Exit> parse_command_line(std::span<const char* const> arguments, Request& request) {
  CLI::App program{"Lapwing runs neural networks and times them.", "lapwing"};
  add_commands(program, request);
  program.set_version_flag("--version", "lapwing " LAPWING_VERSION);
  for (const Tool& tool : replaced_tools()) program.add_subcommand(tool.name, tool.purpose)->group("Replaced tools");
  program.footer(R"(Examples:
  lapwing bench
  lapwing run mobilenet.tflite --input parrot.jpg --labels labels.txt
  lapwing bench --help

Exit codes: 0 done, 1 a check failed, 2 bad usage or a bad file, 3 the model needs something unsupported,
4 too noisy to judge.)");

  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
    check_leftovers(program, request);
    return std::nullopt;
  } catch (const EarlyExit& early) {
    program.exit(early);
    return Exit::done;
  } catch (const CLI::ArgumentMismatch& mismatch) {
    const std::string_view problem = mismatch.what();
    const std::string flag{problem.substr(0, problem.find(':'))};
    report_problems({ErrorKind::invalid, problem.ends_with("missing") ? flag + " needs a value" : mismatch.what()});
  } catch (const std::exception&) {
    report_problems(current_problems({}));
  }
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  print_message("See: lapwing " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help");
  return Exit::bad_input;
}

}  // namespace cli
}  // namespace lapwing::detail

#pragma once
// From the program's arguments to a `Request`: flags, help, and advice on mistakes.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lapwing/cli/analysis_options.hpp"
#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/console.hpp"
#include "lapwing/cli/dashes.hpp"
#include "lapwing/cli/data_options.hpp"
#include "lapwing/cli/request.hpp"
#include "lapwing/cli/tools/tool.hpp"
#include "lapwing/graph/suggestion.hpp"

namespace lapwing::detail {

inline void add_run(CLI::App& program, cli::Request& request) {
  CLI::App& run = add_command(program, "run", "Run a model, and print or save its outputs", request);
  add_input_options(run, request);
  add_output_options(run, request.outputs);
  run.footer(R"(Examples:
  lapwing run builtin:int8
  lapwing run mobilenet.tflite --input parrot.jpg --labels labels.txt
  lapwing run model.tflite --input x=x.npy --output y.npy --output conv1/Relu=conv1.npy
  lapwing run resnet.tflite --input photos/ --preset torchvision --output scores.csv)");
  run.callback([&request] { request.command = cli::Command::run; });
}

inline void add_inspect(CLI::App& program, cli::Request& request) {
  CLI::App& inspect =
      add_command(program, "inspect", "Show a model's inputs, nodes, memory, blockers and slow paths", request);
  add_json_option(inspect, request.json);
  inspect.footer(R"(Examples:
  lapwing inspect model.tflite
  lapwing inspect model.tflite --shape image=1,320,320,3 --json -)");
  inspect.callback([&request] { request.command = cli::Command::inspect; });
}

/// A number of bytes, or with K or M after it, of 1024s or 1048576s of them.
inline void add_budget(CLI::App& command, const char* flag, std::optional<Index>& target, const char* help) {
  const auto take = [&target, flag](const std::string& text) {
    std::uint32_t count = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
    const std::string unit = CLI::to_lower(end);
    const bool has_unit = unit == "k" || unit == "m";
    require(problem == std::errc{} && (has_unit || unit.empty()), flag, " takes bytes, as in 65536 or 64K, not '", text,
            "'");
    target = Index{count} << (!has_unit ? 0 : unit == "k" ? 10 : 20);
  };
  command.add_option_function<std::string>(flag, take, help)->option_text("BYTES");
}

inline void add_export(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_command(program, "export", "Write a model as one header for firmware", request);
  cli::ExportRequest& options = request.exported;
  command.add_option("-o,--output", options.path, "The header to write")->option_text("FILE");
  command.add_option("--target", options.target, "generic (default), host, rv32, or a core such as cortex-m4")
      ->option_text("NAME");
  command.add_option("--namespace", options.name_space, "For the model's names (default: model)")->option_text("NAME");
  command.add_option("--section", options.section, "The linker section of the weights")->option_text("NAME");
  command.add_flag("--overwrite-input", options.overwrite_input, "Let a run use its inputs' memory, to save RAM");
  command.add_flag("--no-fusion", options.no_fusion, "Keep the nodes apart, to test and time each");
  command.add_flag("--c-api", options.c_api, "Write a C99 header, and a C++ source file beside it");
  add_budget(command, "--ram-budget", options.ram_budget, "Exit with 1 if the arena is larger");
  add_budget(command, "--flash-budget", options.flash_budget, "Exit with 1 if the weights are larger");
  add_repeatable(command, "-i,--input", request.inputs.files, "[NAME=]FILE",
                 "An input whose shape sets the free dimensions");
  command.footer(R"(Examples:
  lapwing export model.tflite --target cortex-m4 -o model.hpp
  lapwing export model_data.cc --target cortex-m55 --namespace kws --ram-budget 32K -o kws.hpp
  lapwing export model.tflite --target cortex-m7 --c-api -o model.h)");
  command.callback([&request] { request.command = cli::Command::export_code; });
}

inline void add_commands(CLI::App& program, cli::Request& request) {
  program.allow_extras()->require_subcommand(0, 1);
  program.option_defaults()->take_last();  // So that a script can append flags that override its own.
  program.get_formatter()->column_width(34);
  add_run(program, request);
  add_bench(program, request);
  add_inspect(program, request);
  add_verify(program, request);
  add_compare(program, request);
  add_eval(program, request);
  add_suite(program, request);
  add_report(program, request);
  add_export(program, request);
  add_convert(program, request);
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
    require(dash_prefix(word) == 0, "the command comes before '", word, "': ", CLI::join(names, ", "));
    const std::string advice = did_you_mean(word, names);
    fail(ErrorKind::invalid, "there is no command '", word, "'",
         advice.empty() ? "; the commands are " + CLI::join(names, ", ") : advice);
  }
  require(!chosen.empty(), "give a command: ", CLI::join(names, ", "));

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
  if (!words.empty()) {
    fail(ErrorKind::invalid, command.get_name(), " takes one model, so '", words.front(), "' is left over",
         request.command == cli::Command::inspect ? "" : "; did you mean --input " + words.front() + "?");
  }
  require(!model.empty() || request.command == cli::Command::bench || command.get_option_no_throw("MODEL") == nullptr,
          command.get_name(), " needs a MODEL: a file, or builtin:int8");
}

namespace cli {

/// For `Environment::parse_words`. Words are split as a shell would, with quotes around those that have spaces.
inline HostResult<Request> parse_words(const std::string& line) {
  return guarded([&] {
    Request request;
    CLI::App program{"", "lapwing"};
    add_commands(program, request);
    program.parse(line);
    check_leftovers(program, request);
    return request;
  });
}

/// A request to carry out, or the way to end after help, the version or a usage error has been printed.
/// `tools` are only named, in the help and in advice.
inline std::variant<Request, Exit> parse_command_line(int count, const char* const* arguments, const char* version,
                                                      std::span<const Tool> tools = {}) {
  Request request;
  CLI::App program{"Lapwing runs neural networks and times them.", "lapwing"};
  add_commands(program, request);
  program.set_version_flag("--version", std::string{"lapwing "} + version);
  for (const Tool& tool : tools) program.add_subcommand(tool.name, tool.purpose)->group("Replaced tools");
  program.footer(R"(Examples:
  lapwing bench
  lapwing run mobilenet.tflite --input parrot.jpg --labels labels.txt
  lapwing bench --help

Exit codes: 0 done, 1 a check failed, 2 bad usage or a bad file, 3 the model needs something unsupported,
4 too noisy to judge.)");

  try {
    program.parse(count, arguments);
    check_leftovers(program, request);
    return request;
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

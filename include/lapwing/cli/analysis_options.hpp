#pragma once
// The flags of the commands that measure and judge.

#include <string>

#include "lapwing/cli/cli11.hpp"
#include "lapwing/cli/data_options.hpp"
#include "lapwing/cli/generation_options.hpp"
#include "lapwing/cli/model_options.hpp"

namespace lapwing::detail {

inline void add_pin(CLI::App& command, cli::Request& request) {
  command.add_option("--pin", request.pin, "Run only on these processors, as in 2 or 0-3,6")->option_text("CPUS");
}

/// The command's own model and inputs, with `side.flags` over them.
inline void settle_side(cli::Side& side, const cli::Request& request, const char* flag) {
  cli::Request own = request;
  CLI::App parser{"", flag};
  parser.option_defaults()->take_last();
  parser.set_help_flag();
  add_model_options(parser, own.model);
  add_input_options(parser, own);
  parser.add_flag("--no-fusion", own.model.no_fusion);
  guarded([&] { parser.parse(side.flags); }, flag).value();
  if (own.model.backend != "simd" && own.model.isa == request.model.isa) own.model.isa.clear();
  if (own.model.backend != "gpu" && own.model.device == request.model.device) own.model.device.clear();
  side.model = own.model;
  side.inputs = own.inputs;
}

inline void add_bench(CLI::App& program, cli::Request& request) {
  CLI::App& bench = add_command(program, "bench", "Time a model, or with none, the built-in one", request);
  add_input_options(bench, request);
  cli::BenchRequest& options = request.bench;
  const auto in_group = [](CLI::Option* option) { option->group("Timing"); };
  in_group(add_count(bench, "--warmup", options.warmup, 0, "Runs after the first that do not count (default: 5)"));
  in_group(add_count(bench, "--iterations", options.iterations, 1, "Time exactly this many runs"));
  in_group(add_amount(bench, "--min-time", options.min_seconds, "seconds",
                      "Or else, for at least this many seconds (default: 0.5)"));
  in_group(add_share(bench, "--precision", options.precision, "And until the median is this sure (default: 1%)"));
  in_group(add_amount(bench, "--max-time", options.max_seconds, "seconds",
                      "But for at most this many seconds (default: 10)"));
  in_group(bench.add_flag("--cold", options.cold, "Empty the caches before each run"));
  in_group(add_amount(bench, "--pause-ms", options.pause_ms, "milliseconds", "Sleep before each run"));
  in_group(add_amount(bench, "--rate", options.rate, "runs a second", "Start this many runs a second", true));
  add_request_options(bench, request.generation);
  add_pin(bench, request);
  add_repeatable(bench, "--sweep", options.sweeps, "FLAG[=A,B]",
                 "Try values of threads, backend or isa, and name the best");
  add_amount(bench, "--threshold-ms", options.threshold_ms, "milliseconds", "Exit with 1 if the median is longer");
  bench.add_flag("--profile", options.profile, "Also time each node, in a pass of its own");
  bench.add_flag("--no-fusion", request.model.no_fusion, "Run every node alone, to time each");
  bench.add_option("--csv", options.csv, "Write the profile as CSV")->option_text("FILE|-");
  bench.add_option("--trace", options.trace, "Write the profile as a trace for Perfetto")->option_text("FILE");
  bench.add_option("--label", options.label, "The report's name among others")->option_text("TEXT");
  bench.add_flag("--brief", options.brief, "Print one line in place of the tables");
  add_json_option(bench, request.json);
  bench.footer(R"(Examples:
  lapwing bench
  lapwing bench model.tflite --threads 2 --profile
  lapwing bench model.tflite --sweep threads --sweep backend=simd,eigen
  lapwing bench model.tflite --cold --rate 30 --threshold-ms 20
  lapwing bench model.tflite --warmup 10 --iterations 200 --json report.json
  lapwing bench model.gguf --prompt-tokens 512 --new-tokens 128)");
  bench.callback([&request] { request.command = cli::Command::bench; });
}

/// --against names a backend, a rounding, or else a model. With no reference at all, it is the scalar backend.
inline void settle_reference(cli::Request& request) {
  cli::VerifyRequest& options = request.verify;
  const std::string against = options.against.empty() && options.reference.flags.empty() ? "scalar" : options.against;
  cli::Request base = request;
  if (against == "scalar" || against == "simd" || against == "eigen" || against == "gpu") {
    base.model.backend = against;
    base.model.isa.clear();
    base.model.threads = 1;
  } else if (against == "tflm" || against == "litert" || against == "fp32") {
    base.model.rounding = against;
  } else if (!against.empty()) {
    base.model.path = against;
  }
  settle_side(options.reference, base, "--reference");
}

inline void add_verify(CLI::App& program, cli::Request& request) {
  CLI::App& command =
      add_command(program, "verify", "Check a model's results, and find the first node that diverges", request);
  add_input_options(command, request);
  cli::VerifyRequest& options = request.verify;
  const auto in_group = [](CLI::Option* option) { option->group("Reference and tolerance"); };
  in_group(command.add_option("--against", options.against, "A backend, a rounding or another model (default: scalar)")
               ->option_text("WHAT"));
  in_group(command.add_option("--reference", options.reference.flags, "Flags for that side alone, in quotes")
               ->option_text("FLAGS"));
  in_group(add_repeatable(command, "-e,--expect", options.expected, "[NAME=]FILE",
                          "Or a tensor's expected values, or a folder of run --dump"));
  in_group(
      command.add_option("--log", options.log, "Or a board's log, with a trace or a self-test")->option_text("FILE"));
  in_group(add_count(command, "--lsb", options.levels, 0, "By how much integers may differ (default: 0)"));
  in_group(add_amount(command, "--rtol", options.relative, "a number",
                      "And floats, times the tensor's largest (default: 1e-4)"));
  in_group(add_amount(command, "--atol", options.absolute, "a number", "Or by this much"));
  in_group(add_share(command, "--max-noise", options.noise, "Judge by root mean square instead"));
  add_prompt_options(command, request.generation, "Or a seeded prompt of this length (default: 1)",
                     "The tokens that the reference adds (default: 255 to a seeded one)");
  add_amount(command, "--max-kl", options.max_kl, "nats", "The most mean KL divergence (default: 0.5)")
      ->group(language_group);
  add_share(command, "--min-agreement", options.min_agreement, "The least top-1 agreement", true)
      ->group(language_group);
  command.add_flag("--all", options.all, "List every tensor");
  add_json_option(command, request.json);
  command.footer(R"(Examples:
  lapwing verify model.tflite --threads 2
  lapwing verify model.tflite --against litert
  lapwing verify model_int8.tflite --against model_f32.tflite --input photos/
  lapwing verify model.tflite --input x.npy --expect y.npy
  lapwing verify q4_0.gguf --against f16.gguf
  lapwing verify model.tflite --log serial.log)");
  command.callback([&request] {
    request.command = cli::Command::verify;
    settle_reference(request);
  });
}

inline void add_compare(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_command(program, "compare", "Tell whether B is faster than A, slower or the same", request);
  command.get_option("MODEL")->description("A, the baseline: a model, or a saved report");
  command.add_option("B", request.files, "The candidate (default: the same model)")->type_name("")->take_all();
  add_input_options(command, request);
  cli::CompareRequest& options = request.compare;
  command.add_option("-a,--baseline", options.sides[0].flags, "Flags for A alone, in quotes")->option_text("FLAGS");
  command.add_option("-b,--candidate", options.sides[1].flags, "Flags for B alone")->option_text("FLAGS");
  add_share(command, "--tolerance", options.tolerance, "Smaller differences are the same (default: 2%)");
  add_amount(command, "--min-time", request.bench.min_seconds, "seconds",
             "Time for at least this many seconds (default: 1)");
  add_amount(command, "--max-time", request.bench.max_seconds, "seconds",
             "Give up after this many (default: 4, or what slow models need)", true);
  add_request_options(command, request.generation);
  add_pin(command, request);
  add_json_option(command, request.json);
  command.footer(R"(Examples:
  lapwing compare before.tflite after.tflite
  lapwing compare model.tflite -a "--threads 1" -b "--threads 2"
  lapwing compare main.json branch.json --tolerance 5%

Exit codes: 0 faster or the same, 1 slower, 4 too noisy to tell.)");
  command.callback([&request, &options] {
    request.command = cli::Command::compare;
    settle_side(options.sides[0], request, "--baseline");
    settle_side(options.sides[1], request, "--candidate");
    if (!request.files.empty()) options.sides[1].model.path = request.files.front();
  });
}

inline void add_eval(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_command(program, "eval", "Score models on labelled data", request);
  command.add_option("MORE", request.files, "More models, to set beside the first")->type_name("")->take_all();
  cli::EvalRequest& options = request.eval;
  command
      .add_option("-i,--data,--input", options.data, "Class folders, a CSV with labels, or with --truth any samples")
      ->option_text("PATH");
  command.add_option("--truth", options.truth, "The right answers: npy, text, or a folder of masks")
      ->option_text("PATH");
  command.add_option("--labels", options.labels, "Class names, one a line")->option_text("FILE");
  command.add_option("--label-column", options.label_column, "In a CSV: a heading, first or last")->option_text("NAME");
  add_count(command, "--label-offset", options.label_offset, -1000, "Added to each label: 1 skips a background class",
            1000);
  add_count(command, "--ignore-class", options.ignored, 0, "A class that does not count (for masks: 255)");
  command.add_option("--scores", options.output, "The tensor to score (default: the first output)")
      ->option_text("NAME");
  add_count(command, "--top", options.top, 1, "The k of top-k (default: 5)");
  add_share(command, "--min-accuracy", options.min_accuracy, "Exit with 1 if a model's top-1 or mean IoU is lower",
            true);
  add_share(command, "--max-drop", options.max_drop, "Or is more than this under the first model's");
  command.add_flag("--cast", request.inputs.cast, "Take an npy's integers as real values");
  add_image_options(command, request.inputs.images);
  add_json_option(command, request.json);
  command.footer(R"(Examples:
  lapwing eval model.tflite --data validation/ --labels labels.txt --preset torchvision
  lapwing eval f32.tflite int8.tflite --data x.npy --truth y.npy --max-drop 1%
  lapwing eval deeplab.tflite --data images/ --truth masks/ --min-accuracy 60%)");
  command.callback([&request] { request.command = cli::Command::eval; });
}

inline CLI::App& add_file_command(CLI::App& program, const char* name, const char* purpose, const char* files,
                                  cli::Request& request) {
  CLI::App& command = *program.add_subcommand(name, purpose);
  command.add_option("FILE", request.files, files)->type_name("")->take_all();
  add_quiet_option(command, request.quiet);
  return command;
}

inline void add_suite(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_file_command(program, "suite", "Run the cases of a file",
                                       "A case on each line, as in kws: bench kws.tflite --threads 2", request);
  cli::SuiteRequest& options = request.suite;
  command.add_option("--filter", options.filter, "Only the cases whose names match")->option_text("REGEX");
  add_count(command, "-j,--jobs", options.jobs, 1, "Cases to run at once (default: 1)", 1024);
  command.add_flag("--list", options.list, "Only print their names");
  add_json_option(command, request.json);
  command.footer(R"(Examples:
  lapwing suite nightly.txt --json results.json
  lapwing suite nightly.txt --filter int8 --jobs 4)");
  command.callback([&request] { request.command = cli::Command::suite; });
}

inline void add_report(CLI::App& program, cli::Request& request) {
  CLI::App& command = add_file_command(program, "report", "Gather saved results into a table or a page",
                                       "JSON of the commands above, boards' logs, or folders of them", request);
  add_repeatable(command, "-o,--output", request.report.outputs, "FILE",
                 "A file to write: md, csv, json, html or txt (default: stdout)");
  add_choice(command, "--format", request.report.format,
             {"markdown", "csv", "nodes-csv", "gbench", "html", "trace", "table"},
             "In place of the extension's (default: markdown)");
  command.footer(R"(Examples:
  lapwing report laptop.json board.log
  lapwing report artifacts/ -o report.html -o report.csv
  lapwing report results.json --format gbench)");
  command.callback([&request] { request.command = cli::Command::report; });
}

}  // namespace lapwing::detail

// No command writes over a file that it reads. The commands and their flags come from the program's help, and each
// flag is tried to see whether it writes, so a new one is tested without being named here.

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/file_desk.hpp"

using namespace test;
namespace fs = std::filesystem;

namespace {

using Names = std::set<std::string>;

/// A command line that succeeds, and all the files that it reads.
struct Use {
  std::string flags;
  std::string inputs;
};

struct Command {
  std::vector<Use> uses;
  std::string writers;  ///< That the search must find.
  /// Flags that take a path without a word, and write nothing in the first use. One that writes only beside some other
  /// flag shows up here, until that flag joins the use.
  std::string idlers = {};
  int refusal = 2;
};

const std::map<std::string, Command>& commands() {
  static const Command caffe2{
      {{"--net=net --init_net=init --input_text_files=data,values.txt --output=out --iter=1", "net init values.txt"},
       {"--net=copy --input_image_files=data,photos.txt --output=out --iter=1", "photos.txt photos/b.png"}},
      "--json --output_folder",
      "--init-net --input_type",
      1};
  static const std::map<std::string, Command> all{
      {"run",
       {{{"digits -i photos --labels=labels.txt", "digits photos/a.png photos/b.png labels.txt"},
         {"digits -i photos.txt", "photos.txt photos/b.png"},
         {"sum -i x.txt", "sum weights.bin x.txt"},
         {"net --init-net=init -i x.txt --shape=data=1,2", "net init"}},
        "--dump --output --save-inputs",
        "--init-net --weights"}},
      {"generate", {{{"decoder -i y.txt --new-tokens=2", "decoder y.txt"}}, "--output", "--init-net --weights"}},
      {"bench",
       {{{"sum -i x.txt --iterations=1", "sum weights.bin x.txt"},
         {"digits -i photos --iterations=1", "digits photos/b.png"}},
        "--csv --json --trace",
        "--init-net --label --weights"}},
      {"inspect", {{{"sum", "sum weights.bin"}}, "--json", "--init-net --weights"}},
      {"verify",
       {{{"sum -i x.txt -e y.txt", "sum weights.bin x.txt y.txt"},
         {"digits --against=floats --max-noise=99% -i photo.png", "digits floats photo.png"},
         {"sum -i x.txt -e dump", "dump/index.json dump/000_y.npy"},
         {"digits --log=board.log", "board.log"}},
        "--json",
        "--init-net --weights"}},
      {"compare",
       {{{"reports/a.json reports/a.json", "reports/a.json"},
         {"digits floats -i photo.png --max-time=0.01", "digits floats photo.png"}},
        "--json",
        "--device --fetch --init-net --input --isa --range --shape --signature --state --weights"}},
      {"eval",
       {{{"digits floats --data=photos --truth=truth.txt --labels=labels.txt",
          "digits floats photos/b.png truth.txt labels.txt"},
         {"digits --data=classes", "classes/1/b.png"}},
        "--json",
        "--init-net --label-column --weights"}},
      {"suite",
       {{{"suite.txt", "suite.txt sum weights.bin x.txt y.txt"}, {"suite.txt --list", "x.txt y.txt"}}, "--json"}},
      {"report",
       {{{"reports/a.json --format=csv", "reports/a.json"}, {"reports --format=csv", "reports/a.json"}}, "--output"}},
      {"export",
       {{{"sum -i x.npy --output=made.h", "sum weights.bin x.npy"}},
        "--c-api --output",
        "--custom-operator --init-net --weights"}},
      {"convert", {{{"photos.txt --model=digits --output=made.npy", "photos.txt photos/b.png digits"}}, "--output"}},
      {"devices", {{{"--quiet", "digits"}}, "--json"}},  // It reads nothing, but must keep a model too.
      {"benchmark_model",
       {{{"--graph=sum --input_layer=x --input_layer_shape=2 --input_layer_value_files=x:x.bin --num_runs=1 "
          "--min_secs=0 --warmup_min_secs=0 --enable_op_profiling=true",
          "sum weights.bin x.bin"}},
        "--json --op_profiling_output_file --output_filepath --output_proto_filepath --profiling_output_csv_file "
        "--result_file_path",
        "--benchmark_name --init-net --input_layer --output_prefix",
        1}},
      {"ExecuteNetwork",
       {{{"--model-path=sum -c CpuAcc --input-tensor-data=x.txt --compare-output=y.txt",
          "sum weights.bin x.txt y.txt"}},
        "--json --print-intermediate-layers-to-file --visualize-optimized-model --write-outputs-to-file",
        "--init-net --input-type --output-name --output-type",
        1}},
      {"tosa_reference_model",
       {{{"--dump_intermediates=1 -F settings", "desc.json graph.json x.npy settings"}},
        "--json --logfile --ofm_file --output_dir",
        "--init-net --input_dir --operator_fbs --output_tensor_prefix --subgraph_dir",
        3}},
      {"convert_and_benchmark", caffe2},
      {"caffe2_benchmark", caffe2}};
  return all;
}

Names names_in(const std::string& text) {
  const Words words = split(text, ' ');
  return {words.begin(), words.end()};
}

std::string spaced(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
  return text;
}

class Walk {
 public:
  Walk() {
    desk_.write("suite.txt", "verify sum -i x.txt -e y.txt\n");
    desk_.write("board.log", "self-test: passed\n");
    desk_.write("settings", "eval=1\n");
    REQUIRE(desk_.run(split("run sum -i x.txt --dump dump", ' ')).status == 0);
    REQUIRE(desk_.run(split("bench --iterations 20 --json reports/a.json", ' ')).status == 0);
    originals_ = desk_.contents();
  }

  Names command_names() const {
    Names names;
    const std::string help = desk_.run({"--help"}).out;
    for (const std::string& line : lines_starting(help.substr(0, help.find("Examples:")), "  ")) {
      if (line[2] != '-' && line[2] != ' ') names.insert(split(line.substr(2), ' ')[0]);
    }
    return names;
  }

  void check(const std::string& name, const Command& command) {
    const Words plain = Words{name} + split(command.uses[0].flags, ' ');
    const Names made_anyway = attempt(plain).made;
    std::map<std::string, std::string> writers;  // From a flag to a word with which it writes.
    Names idlers;
    for (const std::string& flag : flags_of(name)) {
      for (const std::string& word : {flag + "=new/file.npy", flag + "=new", flag}) {
        const Attempt tried = attempt(with(plain, word));
        if (!std::ranges::includes(made_anyway, tried.made)) {
          writers.emplace(flag, word);
          break;
        }
        if (tried.succeeded && word.ends_with(".npy")) idlers.insert(flag);
      }
    }
    Names found;
    for (const auto& [flag, word] : writers) found.insert(flag);
    for (const std::string& flag : found) idlers.erase(flag);
    CHECK(spaced(found) == command.writers);
    CHECK(spaced(idlers) == command.idlers);

    for (const Use& use : command.uses) {
      const Words words = Words{name} + split(use.flags, ' ');
      for (const auto& [flag, word] : writers) aim(command, words, flag, word, names_in(use.inputs));
    }
  }

 private:
  struct Attempt {
    bool succeeded = false;
    Names made = {};
  };

  /// From the lines of a table of flags, as in "  -o,--output FILE" or "  -m  --model-path".
  Names flags_of(const std::string& name) const {
    Names flags;
    const std::string help = desk_.run({name, "--help"}).out;
    for (const std::string& line : lines_starting(help.substr(0, help.find("\nAccepted")), "  ")) {
      const std::size_t start = line.find("--");
      if (start > 6) continue;
      const std::string names = line.substr(start, line.find(' ', start) - start);
      for (const std::string& flag : split(names, ',')) flags.insert(flag);
    }
    flags.erase("--help");
    return flags;
  }

  /// In place of the same flag, since tools differ on which of two counts.
  static Words with(Words words, const std::string& word) {
    const std::string start = word.substr(0, word.find('=')) + "=";
    std::erase_if(words, [&](const std::string& other) { return other.starts_with(start); });
    return words + Words{word};
  }

  /// Leaves the desk as it was.
  Attempt attempt(const Words& words) {
    const int status = desk_.run(words).status;
    const bool is_verdict = words[0] == "compare" && (status == 1 || status == 4);
    return {status == 0 || is_verdict, tidy()};
  }

  /// Returns the files that were new.
  Names tidy() {
    Names made;
    FileDesk::Contents now = desk_.contents();
    for (const auto& [name, bytes] : now) {
      if (!originals_.contains(name)) made.insert(name);
    }
    for (const std::string& name : made) {
      fs::remove(desk_ / name);
      now.erase(name);
    }
    fs::remove_all(desk_ / "new");
    fs::create_directory(desk_ / "new");
    REQUIRE((now == originals_));
    return made;
  }

  void aim(const Command& command, const Words& plain, const std::string& flag, const std::string& word,
           const Names& inputs) {
    const Attempt harmless = attempt(with(plain, word));
    INFO(plain[1], " ", word);
    REQUIRE(harmless.succeeded);
    const auto check_refused = [&](const std::string& aimed, std::string_view cause = "would overwrite it") {
      const Outcome outcome = desk_.run(with(plain, aimed));
      INFO(aimed, ": ", outcome.out, outcome.err);
      CHECK(outcome.status == command.refusal);
      CHECK(contains(outcome.out + outcome.err, cause));
    };
    for (const std::string& input : inputs) {
      INFO("aimed at ", input);
      if (word != flag) {
        const bool takes_folder = !harmless.made.contains("new/file.npy");
        for (const std::string& spelling : {input, desk_ / "new/../" + input})
          check_refused(flag + "=" + spelling, takes_folder ? input : "would overwrite it");
        CHECK(tidy().empty());
      }
      // Through a link, it also reaches the files whose names the command chooses.
      for (const bool is_symbolic : {true, false}) {
        const std::string link = *harmless.made.rbegin();
        fs::create_directories(fs::path{desk_ / link}.parent_path());
        if (is_symbolic) {
          fs::create_symlink(desk_ / input, desk_ / link);
        } else {
          fs::create_hard_link(desk_ / input, desk_ / link);
        }
        check_refused(word);
        CHECK(tidy() == Names{link});
      }
    }
  }

  FileDesk desk_;
  FileDesk::Contents originals_;
};

}  // namespace

TEST_CASE("no flag of any command writes over one of its inputs") {
  Walk walk;
  const Names names = walk.command_names();
  CHECK(names.size() == commands().size());
  for (const std::string& name : names) {
    INFO(name);
    REQUIRE(commands().contains(name));
    walk.check(name, commands().at(name));
  }
}

TEST_CASE("a model that stands where an output should is kept, in any format and by any name") {
  const FileDesk desk;
  std::string array = "unsigned char model[] = {";
  for (const char byte : desk.file("digits")) array += std::to_string(byte & 0xFF) + ",";
  desk.write("model.cc", array + "};\n");
  desk.write("model.onnx_data", "weights");
  const FileDesk::Contents before = desk.contents();
  for (const char* model : {"digits", "sum", "net", "init", "graph.json", "model.cc", "model.onnx_data"}) {
    INFO(std::string{model});
    CHECK(desk.run({"bench", "--json", model}).failed(2, "it is a model"));
    CHECK(desk.run({"export", "builtin:int8", "-o", model}).failed(2, "it is a model"));
  }
  CHECK((desk.contents() == before));
}

TEST_CASE("earlier results are overwritten") {
  const FileDesk desk;
  const Outcome twice = desk.script(R"(set -e; for turn in 1 2; do
    lapwing bench digits --iterations 2 --json reports/a.json --csv a.csv --trace a.trace
    lapwing run digits -o y.npy --save-inputs in.bin --dump dump
    lapwing export digits -o model.h --c-api
    lapwing report reports -o reports/all.json -o reports/all.html
    lapwing convert_and_benchmark --net=copy --input_text_files=data,values.txt --output=out
    echo 'type: 0.5 1' > type.txt && lapwing ExecuteNetwork -m sum -c CpuAcc -w type.txt
  done)");
  INFO(twice.err);
  CHECK(twice.status == 0);
}

TEST_CASE("an output folder's files do not replace inputs that lie in it") {
  const FileDesk desk;
  REQUIRE(desk.script("lapwing run sum --dump dump && cp values.txt out.txt && cp x.npy output_y.npy").status == 0);
  const FileDesk::Contents before = desk.contents();
  CHECK(desk.script("lapwing run sum -i dump/000_y.npy --dump dump").failed(2, "would overwrite it"));
  CHECK(desk.script("lapwing convert_and_benchmark --net=copy --input_text_files=data,out.txt --output=out "
                    "--text_output=true")
            .failed(1, "would overwrite it"));
  CHECK(desk.script("lapwing tosa_reference_model -Csubgraph_file=graph.json -i x0:output_y.npy")
            .failed(3, "would overwrite it"));
  CHECK(desk.script("lapwing run sum -i /dev/stdin -o x.npy < x.npy").failed(2, "would overwrite it"));
  CHECK(desk.script("lapwing run sum -i - -o x.npy < x.npy").failed(2, "would overwrite it"));
  CHECK((desk.contents() == before));
}

TEST_CASE("a case does not write over the input of another, before it or after") {
  const FileDesk desk;
  const std::string writes = "a: verify sum --json y.txt\n";
  const std::string reads = "b: verify sum -i x.txt -e y.txt\n";
  const std::string writing_row = "-m,sum,-c,CpuAcc,-w,y.txt\n";
  const std::string reading_row = "-m,sum,-c,CpuAcc,-d,y.txt\n";
  desk.write("1", writes + reads);
  desk.write("2", reads + writes);
  desk.write("3", "verify sum --json 3\n");
  desk.write("4", writing_row + reading_row);
  desk.write("5", reading_row + writing_row);
  desk.write("6", "-m,sum,-c,CpuAcc,-w,6\n");
  const FileDesk::Contents before = desk.contents();
  for (const std::string line : {"suite 1", "suite 2", "suite 1 -j 2", "suite 3", "ExecuteNetwork -t 4",
                                 "ExecuteNetwork -t 5", "ExecuteNetwork -t 4 -n", "ExecuteNetwork -t 6"}) {
    const Outcome outcome = desk.run(split(line, ' '));
    INFO(line, ": ", outcome.out, outcome.err);
    CHECK(outcome.status == (line.starts_with("suite") ? 2 : 1));
    CHECK(contains(outcome.out, "would overwrite it"));
    REQUIRE((desk.contents() == before));
  }
}

TEST_CASE("a case reads what an earlier one wrote, also when they run again") {
  const FileDesk desk;
  desk.write("suite", "sum --iterations 9 --json a.json --csv a.csv\ncompare a.json a.json --json b.json\n");
  desk.write("a.csv", "no result, and no input either");
  desk.write("rows", "-m,sum,-c,CpuAcc,-d,x.txt,-w,middle\n-m,sum,-c,CpuAcc,-d,middle,-w,end\n");
  for (int turn = 0; turn < 2; ++turn) {
    fs::remove(desk / "b.json");
    CHECK(desk.run({"suite", "suite"}).status != 2);
    CHECK(contains(desk.file("b.json"), "lapwing.compare/"));
    CHECK(contains(desk.file("a.csv"), "median"));
    CHECK(desk.run({"ExecuteNetwork", "-t", "rows"}).status == 0);
    CHECK(desk.file("end").starts_with("y: 12 24"));
  }
}

TEST_CASE("two outputs are not written to one file") {
  const FileDesk desk;
  desk.write("old", "old");
  fs::create_hard_link(desk / "old", desk / "twin");
  fs::create_symlink("a", desk / "link");
  desk.write("suite", "verify sum --json old\n");
  const FileDesk::Contents before = desk.contents();
  for (const std::string line :
       {"bench --json a --csv ./a", "bench --json a --trace link", "bench --json old --csv twin",
        "bench --json - --csv /dev/stdout", "run sum -o a --save-inputs a", "run sum -o new/000_y.npy --dump new",
        "ExecuteNetwork -m sum -c CpuAcc -w a --json a", "ExecuteNetwork -m sum -c CpuAcc -w sum.dot -v",
        "benchmark_model --graph=sum --json=a --output_filepath=a", "tosa_reference_model --json y.npy"}) {
    const Outcome outcome = desk.run(split(line, ' '));
    INFO(line, ": ", outcome.out, outcome.err);
    CHECK(outcome.status != 0);
    CHECK(contains(outcome.out + outcome.err, "two outputs"));
    REQUIRE((desk.contents() == before));
  }
  CHECK(contains(desk.run({"suite", "suite", "--json", "old"}).out, "two outputs"));
  CHECK(desk.run(split("bench --iterations 1 --json /dev/null --csv /dev/null", ' ')).status == 0);
}

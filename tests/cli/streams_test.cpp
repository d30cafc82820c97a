// Pipes, standard streams, links and protection, for inputs and for outputs.

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "cli/file_desk.hpp"

using namespace test;
namespace fs = std::filesystem;

TEST_CASE("an output that is an open log is added to") {
  const FileDesk desk;
  for (const char* ending : {"/dev/stdout >> log", "/proc/self/fd/1 >> log", "- >> log", "log >> log",
                             "/dev/stderr 2>> log", "log 2>> log", "/dev/fd/3 3>> log", "link >> log"}) {
    INFO(std::string{ending});
    desk.write("log", "before\n");
    CHECK(desk.script(std::string{"ln -sf /dev/stdout link; lapwing inspect digits --json "} + ending).status == 0);
    const std::string log = desk.file("log");
    REQUIRE(log.starts_with("before\n"));
    CHECK(nlohmann::json::accept(log.substr(7)));
  }
  desk.script("{ echo before; lapwing run sum -i x.txt --save-inputs /dev/stdout; echo after; } > log");
  CHECK(desk.file("log") == "before\n" + float_bytes({10, 20}) + "after\n");
  CHECK(desk.script("lapwing inspect digits --json /dev/stdin < y.txt").failed(2, "not open for writing"));
  CHECK(desk.file("y.txt") == "11 22\n");
}

TEST_CASE("an output goes into a named pipe, and a full device leaves the other outputs alone") {
  const FileDesk desk;
  CHECK(desk.script("mkfifo pipe.bin; cat pipe.bin > got & lapwing run sum -i x.txt -o pipe.bin && wait").status == 0);
  CHECK(desk.file("got") == float_bytes({11, 22}));
  CHECK(fs::is_fifo(desk / "pipe.bin"));
  CHECK(desk.script("lapwing run sum -o y.txt --save-inputs /dev/full").failed(2, "No space"));
  CHECK(desk.file("y.txt") == "11 22\n");
}

TEST_CASE("every output flag takes - for stdout, which then holds that file alone") {
  const FileDesk desk;
  const std::string timed = "benchmark_model --graph=sum --num_runs=1 --min_secs=0 --warmup_min_secs=0 ";
  for (const std::string& line :
       Words{"run digits -o ", "run digits -o dense=", "run digits --save-inputs ", "convert photo.png -o ",
             "export digits -o ", "inspect digits --json ",
             timed + "--output_filepath=", timed + "--output_proto_filepath=", "ExecuteNetwork -m sum -c CpuAcc -w ",
             "tosa_reference_model -v --ofm_file ", "tosa_reference_model --dump_intermediates 1 --logfile "}) {
    INFO(line);
    REQUIRE(desk.run(split(line + "made", ' ')).status == 0);
    const Outcome piped = desk.run(split(line + "-", ' '));
    CHECK(piped.status == 0);
    CHECK((piped.out == desk.file("made")));
  }
  for (const std::string& line : Words{"bench --iterations 1 --trace -", timed + "--json=-",
                                       "caffe2_benchmark --net=copy --input_image_files=data,photos.txt --json=-"})
    CHECK(nlohmann::json::accept(desk.run(split(line, ' ')).out));
  CHECK(desk.run(split(timed + "--enable_op_profiling=true --op_profiling_output_file=-", ' '))
            .out.starts_with("Profiling Info"));
  CHECK(desk.run({"run", "digits", "-q", "-o", "-"}).err.empty());
  CHECK(desk.run({"run", "digits", "--dump", "-"}).failed(2, "a folder cannot go to standard output"));
  CHECK(!fs::exists(desk / "-"));
}

TEST_CASE("a write-protected file is kept, and a dangling link is written through") {
  const FileDesk desk;
  fs::permissions(desk / "y.txt", fs::perms::owner_read);
  CHECK(desk.run({"run", "sum", "-o", "y.txt"}).failed(2, "write-protected"));
  CHECK(desk.file("y.txt") == "11 22\n");

  fs::create_symlink("../result.bin", desk / "new/link.bin");
  CHECK(desk.run({"run", "sum", "-i", "x.txt", "-o", "new/link.bin"}).status == 0);
  CHECK(fs::is_symlink(desk / "new/link.bin"));
  CHECK(desk.file("result.bin") == float_bytes({11, 22}));
}

TEST_CASE("a bad output path is found before any measuring") {
  const FileDesk desk;
  fs::create_symlink("circle", desk / "circle");
  fs::create_symlink("no/such", desk / "dangling");
  // Each of these would take an hour, which the script's time limit does not allow.
  const std::pair<std::string, std::string> paths[] = {
      {"no/such", "No such file"},        {"photos", "directory"},   {"no/", "No such file"},
      {"x.txt/a", "Not a directory"},     {"circle", "in a circle"}, {"dangling", "No such file"},
      {std::string(300, 'n'), "too long"}};
  for (const auto& [path, cause] : paths) {
    const Outcome outcome = desk.script("lapwing bench --min-time 3600 --max-time 3600 --json " + path);
    INFO(outcome.err);
    CHECK(outcome.failed(2, cause));
  }
  for (const std::string line :
       {"benchmark_model --graph=sum --min_secs=3600 --result_file_path=no/such",
        "ExecuteNetwork -m sum -c CpuAcc -N -I 1000000000 -w no/such",
        "convert_and_benchmark --net=copy --input_text_files=data,values.txt --sleep_before_run=3600 --json=no/such"}) {
    const Outcome outcome = desk.script("lapwing " + line);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.out + outcome.err, "no/such: cannot write it"));
  }
}

TEST_CASE("whatever a command reads can be a pipe") {
  const FileDesk desk;
  desk.write("suite", "verify sum -i x.txt -e y.txt\n");
  desk.write("rows", "-m,sum,-c,CpuAcc,-d,x.txt\n");
  desk.write("named.csv", "photos/a.png,0\nphotos/b.png,1\n");
  REQUIRE(desk.run(split("bench --iterations 9 --json a.json", ' ')).status == 0);
  struct Case {
    std::string before, file, after, says;
  };
  const Case cases[] = {
      {"run ", "sum", " -i x.txt", "11 22"},
      {"run sum -i ", "x.txt", "", "11 22"},
      {"run sum -i x=", "x.bin", "", "11 22"},
      {"run sum -i ", "x.npy", "", "1 2"},
      {"run digits --top 1 -i ", "photos.txt", "", "photos/b.png"},
      {"run digits --top 10 -i photo.png --labels ", "labels.txt", "", "seven"},
      {"run net --shape 1,2 --init-net ", "init", "", "out float32"},
      {"verify ", "digits", "", "passed"},
      {"verify digits --against litert --lsb 9 -i ", "photo.png", "", "passed"},
      {"verify sum -i x.txt -e ", "y.txt", "", "passed"},
      {"bench ", "digits", " --iterations 2 --sweep threads=1,2", "best"},
      {"eval ", "digits", " --data classes", "top-1"},
      {"eval digits --truth truth.txt --data ", "photos.txt", "", "top-1"},
      {"eval digits --data ", "named.csv", "", "top-1"},
      {"convert -o made.npy ", "photo.png", "", "float32[1x8x8x3]"},
      {"suite ", "suite", "", "1 of 1"},
      {"report ", "a.json", "", "builtin:int8"},
      {"benchmark_model --min_secs=0 --warmup_min_secs=0 --graph=", "digits", "", "file size (MB): 0.006152"},
      {"ExecuteNetwork -c CpuAcc -B CpuRef -m ", "digits", "", "square error: 0"},
      {"ExecuteNetwork -t ", "rows", "", "11.000000 22.000000"},
      {"tosa_reference_model --json - --test_desc ", "desc.json", "", "\"tosa\""},
      {"caffe2_benchmark --input_text_files=data,values.txt --net=", "copy", "", "Average"}};
  for (const Case& each : cases) {
    const auto call = [&](const std::string& path) { return "lapwing " + each.before + path + each.after; };
    const std::string cat = "cat " + each.file;
    for (const std::string& line : {cat + " | " + call("/dev/stdin"), cat + " | " + call("-"), call("<(" + cat + ")"),
                                    "rm -f pipe; mkfifo pipe; " + cat + " > pipe & " + call("pipe")}) {
      const Outcome outcome = desk.script(line);
      INFO(line, ": ", outcome.out, outcome.err);
      CHECK(outcome.status == 0);
      CHECK(contains(outcome.out, each.says));
    }
  }
  CHECK(desk.script("true | lapwing run /dev/stdin").failed(2, "empty"));
  CHECK(desk.run({"run", "sum", "-i", "/dev/zero"}).failed(2, "it is a device"));
}

TEST_CASE("a file's name can have any bytes") {
  const FileDesk desk;
  for (const std::string name : {"\xE6\xA8\xA1\xE5\x9E\x8B", "fen\xEAtre"}) {
    desk.write(name + ".txt", "10 20");
    CHECK(desk.run({"run", "sum", "-i", name + ".txt", "-o", name + ".bin"}).status == 0);
    CHECK(desk.file(name + ".bin") == float_bytes({11, 22}));
  }
}

TEST_CASE("a long pipe is read whole") {
  const FileDesk desk;
  for (const std::int64_t count : {1 << 18, (1 << 19) + 3}) {
    std::string values;
    for (std::int64_t index = 0; index < count; ++index) values += float_bytes({static_cast<float>(index)});
    desk.write("long.bin", values);
    desk.write("weights.bin", std::string(values.size(), '\0'));
    desk.write("sum", model_with_external_data("weights.bin", count));
    CHECK(desk.script("cat long.bin | lapwing run sum -i - -o y.bin").status == 0);
    CHECK((desk.file("y.bin") == values));
  }
}

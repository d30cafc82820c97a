// Caffe2's tools from end to end: their files, lines and exit codes. And Caffe2's files in Lapwing's own commands.

#include <doctest/doctest.h>

#include <chrono>
#include <cmath>
#include <string>

#include "cli/tool_support.hpp"

using namespace test;
using namespace std::string_literals;

namespace {

/// A folder with `copy`, a net from data to out; `scale`, from data by way of gpu_0/mid to out = relu(2 * data + 1);
/// its `init`; and two colour images.
struct Desk : Folder {
  Desk() {
    write("copy", R"(op { input: "data" output: "out" type: "Copy" })");
    write(
        "init",
        R"(op { output: "w" type: "GivenTensorFill" arg { name: "shape" ints: [2, 2] } arg { name: "values" floats: [2, 0, 0, 2] } }
                     op { output: "b" type: "ConstantFill" arg { name: "shape" ints: 2 } arg { name: "value" f: 1 } }
                     op { output: "data" type: "ConstantFill" arg { name: "shape" ints: 1 } })");
    write("scale",
          R"(op { input: ["data", "w", "b"] output: "gpu_0/mid" type: "FC" name: "my\"fc" arg { name: "axis" i: 1 } }
                      op { input: "gpu_0/mid" output: "out" type: "Relu" })");
    write("values.txt", "4, 2\n1, -3\n0.25,2\n3,4\n5,1e6\n");
    write("pair.ppm", "P6 2 1 255 \x0A\x14\x1E\x28\x32\x3C");
    std::string noise = "P6 7 5 255 ";
    for (int index = 0; index < 105; ++index) noise += static_cast<char>(index * index * 7 % 256);
    write("noise.ppm", noise);
    write("pair.txt", "pair.ppm\n");
    write("noise.txt", "noise.ppm\n");
  }

  Outcome run(std::string_view flags, const std::string& tool = "convert_and_benchmark") const {
    return lapwing_program(Words{tool} + split(flags, ' '), "cd '" + *this / "" + "' &&");
  }

  /// `scale` on the values.
  Outcome scale(const std::string& flags) const {
    return run("--net=scale --init_net=init --input_text_files=data,values.txt " + flags);
  }

  /// The text that `copy` writes.
  std::string converted(const std::string& flags) const {
    const Outcome outcome = run("--net copy --output out --text_output true " + flags);
    return outcome.status == 0 ? file("out.txt") : outcome.err;
  }

  std::string file(std::string_view name) const { return read_text(*this / name); }
};

Words observed(const Outcome& outcome) { return lines_starting(outcome.err, "[I lapwing] Caffe2Observer "); }

void check_near(const std::string& text, const std::string& extents, const std::vector<double>& values) {
  const Words lines = split(text, '\n');
  INFO(text);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0] == extents);
  REQUIRE(split(lines[1], ',').size() == values.size());
  for (std::size_t index = 0; const std::string& word : split(lines[1], ','))
    CHECK(std::stod(word) == doctest::Approx(values[index++]).epsilon(2e-5));
}

}  // namespace

TEST_CASE("convert_and_benchmark writes two lines for each batch, and logs each timed run") {
  const Desk desk;
  std::filesystem::create_directory(desk / "results");
  const Outcome outcome =
      desk.scale("--batch_size 2 --warmup 3 --iter 5 --output out,gpu_0/mid --output_folder results --text_output 1");
  CHECK(outcome.status == 0);
  CHECK(outcome.out.empty());
  CHECK(desk.file("results/out.txt") == "2, 2\n3,0,1.5,5\n2, 2\n7,9,11,2e+06\n");
  CHECK(desk.file("results/gpu_0_mid.txt").starts_with("2, 2\n3,-5,1.5,5\n"));
  CHECK(missing_in_order(outcome.err,
                         {"Starting benchmark.\n", "Running warmup runs.\n", "Main runs.\n", "net runs.\n",
                          R"(Caffe2Observer {"type": "NET","unit": "us","metric": "latency","value": ")", "\"}\n",
                          R"(Caffe2Observer {"type": "NET_","unit": "percent","metric": "cpu_percent","value": ")"})
            .empty());
  CHECK(observed(outcome).size() == 10);
  CHECK(observed(desk.scale("")).size() == 20);

  CHECK(desk.scale("--batch_size=1 --iter=2 --output=* --text_output=true").status == 0);
  CHECK(desk.file("out.txt") == "1, 2\n3,0\n1, 2\n1.5,5\n");
  CHECK(desk.file("data.txt") == "1, 2\n1,-3\n1, 2\n0.25,2\n");
  CHECK(desk.file("b.txt") == "2\n1,1\n2\n1,1\n");
}

TEST_CASE("convert_and_benchmark times each operator under Caffe2's names") {
  const Outcome outcome = Desk{}.scale("--iter=1 --run_individual=true --measure_memory=true");
  const Words lines = observed(outcome);
  const Words expected{
      R"("NET","unit": "us")",
      R"("NET_","unit": "percent")",
      R"("ID_0_FC_myfc","unit": "us","metric": "latency","value": ")",
      R"("ID_0_FC_myfc","unit": "percent","metric": "cpu_percent","value": ")",
      R"("ID_0_FC_myfc","unit": "flop","metric": "flops","value": "32"})",
      R"("ID_0_FC_myfc","unit": "","metric": "tensor_shapes","info_string": "[[4, 2, ], [2, 2, ], [2, ], ]"})",
      R"("ID_0_FC_myfc","unit": "","metric": "op_args","info_string": "[{axis: 1}, ]"})",
      R"("ID_1_Relu_out","unit": "us")",
      R"("ID_1_Relu_out","unit": "percent")",
      R"("ID_1_Relu_out","unit": "","metric": "tensor_shapes","info_string": "[[4, 2, ], ]"})",
      R"("NET_", "metric": "memory", "unit": "kB", "value": )"};
  INFO(outcome.err);
  REQUIRE(lines.size() == expected.size());
  for (std::size_t index = 0; index < lines.size(); ++index)
    CHECK(contains(lines[index], "{\"type\": " + expected[index]));
  CHECK_FALSE(contains(lines[7], "\"0.000000\""));
  CHECK(contains(outcome.err, "operator runs.\n"));
}

TEST_CASE("convert_and_benchmark makes BGR planes, and its preprocessing words set constants") {
  const Desk desk;
  const auto pair = [&](const std::string& flags) {
    return desk.converted("--input_image_files=data,pair.txt " + flags);
  };
  CHECK(pair("") == "1, 3, 1, 2\n30,60,20,50,10,40\n");
  CHECK(pair("--preprocess=bgrtorgb") == "1, 3, 1, 2\n10,40,20,50,30,60\n");
  CHECK(pair("--preprocess=normalize,std,subtract128") == "1, 3, 1, 2\n-98,-68,-108,-78,-118,-88\n");
  CHECK(pair("--color=false") == "1, 1, 1, 2\n18,48\n");
  CHECK(pair("--crop=5,1") == "1, 3, 1, 1\n30,20,10\n");
  check_near(pair("--crop=1 --preprocess=std,bgrtorgb,mean,normalize"), "1, 3, 1, 1",
             {(10 / 255.0 - 0.406) / 0.225, (20 / 255.0 - 0.456) / 0.224, (30 / 255.0 - 0.485) / 0.229});
}

TEST_CASE("convert_and_benchmark scales floats as OpenCV does") {
  const Desk desk;
  const auto noise = [&](const std::string& flags) {
    return desk.converted("--input_image_files=data,noise.txt " + flags);
  };
  // From cv2.resize of OpenCV 4.5.
  check_near(noise("--scale=4,-1 --crop=1,3"), "1, 3, 1, 3",
             {145.281, 121.219, 142.156, 110.281, 133.719, 162.156, 153.281, 124.219, 184.156});
  check_near(noise("--scale=3"), "1, 3, 2, 3",
             {123.556, 26.3333, 188, 119.667, 188, 31.6667, 49.2222, 110, 116.778, 127.333, 183, 184.667, 102.667,
              122.333, 116.444, 63.6667, 192, 95.6667});
  check_near(noise("--scale=9,11 --crop=2,1"), "1, 3, 2, 1", {150.545, 200.091, 193.909, 219.273, 65.0909, 89.5455});
  check_near(noise("--scale=2 --warp=true"), "1, 3, 2, 2",
             {162.375, 142.625, 138.625, 60.375, 60.375, 101.625, 197.625, 164.375, 180.375, 122.625, 78.625, 138.375});
  CHECK(noise("--warp=true").starts_with("1, 3, 5, 5\n"));
}

TEST_CASE("convert_and_benchmark reads lists and values however they were saved, in batches of any shape") {
  const Desk desk;
  desk.write("list.txt", "\xEF\xBB\xBFpair.ppm\r\n\r\n7,label,noise.ppm\r\n");
  const Outcome outcome = desk.run(
      "--net=copy --input_image_files=data,list.txt --batch_size=1 --output=out --text_output=1 "
      "--report_time=json|AI:");
  CHECK(missing_in_order(outcome.out, {"Converting pair.ppm\nAI:{\"type\": \"image_preprocess\", \"value\": ",
                                       ", \"metric\": \"convert\", \"unit\": \"us\"}\nConverting noise.ppm\n",
                                       "AI:{\"type\": \"preprocess\", \"value\": ",
                                       ", \"metric\": \"data_pack\", \"unit\": \"us\"}\n"})
            .empty());
  CHECK(desk.file("out.txt").starts_with("1, 3, 1, 2\n30,60,20,50,10,40\n1, 3, 5, 7\n"));
  CHECK(desk.converted("--input_image_files=data,list.txt --crop=1,2").starts_with("2, 3, 1, 2\n30,60,"));
  desk.write("sheet.csv", "sep=;\n0;a;pair.ppm\n1\tb, c\tpair.ppm\n");
  CHECK(desk.converted("--input_image_files=data,sheet.csv --color=false") == "2, 1, 1, 2\n18,48,18,48\n");
  desk.write("sheet.txt",
             "\xEF\xBB\xBF"
             "2;1;2\r\n1;+2.5\r\n3;4;\r\n\r\n");
  CHECK(desk.converted("--input_text_files=data,sheet.txt") == "2, 1, 2\n1,2.5,3,4\n");
}

TEST_CASE("TensorProtos go in and a BlobProto comes out, in Caffe2's tools and in `run`") {
  const Desk desk;
  const std::string tensor = "\x08\x01\x08\x02\x10\x01\x1A\x08" + float_bytes({1, -2});
  desk.write("one.pb", "\x0A\x10" + tensor);
  desk.write(
      "two.pbtxt",
      "protos { dims: 2 data_type: INT32 int32_data: [-1, 7] } protos { dims: 1 data_type: INT32 int32_data: 9 }");
  const Outcome outcome = desk.run("--net=copy --input=data --input_file=one.pb --output=out", "caffe2_benchmark");
  CHECK(missing_in_order(outcome.out, {"Average Duration: ", " us\n"}).empty());
  CHECK(desk.file("out") ==
        "\x0A\x03out\x12\x06Tensor\x1A\x21" + tensor + "\x3A\x03out\x42\x02\x08\x00\x5A\x04\x08\x00\x10\x02\x78\x00"s);
  CHECK(desk.converted("--input=data --input_file=two.pbtxt") == "2\n-1,7\n1\n9\n");
  CHECK(desk.converted("--input=data --input_dims=2,3 --input_type=uint8_t").starts_with("2, 3\n"));

  CHECK(desk.run("copy --input one.pb --output out.blob", "run").status == 0);
  CHECK(desk.file("out.blob") == desk.file("out"));
  desk.write("twice.pb", desk.file("one.pb") + desk.file("one.pb"));
  CHECK(desk.run("scale --init-net init --shape data=1,2 --input twice.pb --output out.csv", "run").status == 0);
  CHECK(desk.file("out.csv") == "3,0\n3,0\n");
  CHECK(desk.run("scale --init-net init", "bench").failed(2, "states no shape for 'data'"));
  CHECK(desk.run("scale --shape data=1,2", "inspect").failed(2, "--init-net"));
}

TEST_CASE("convert_and_benchmark can feed a blob of the init net, a model of another format, or nothing") {
  const Desk desk;
  desk.write("swap.txt", "2,2\n0,1\n1,0\n");
  CHECK(desk.scale("--input_text_files=data,values.txt;w,swap.txt --output=out --text_output=1").status == 0);
  CHECK(desk.file("out.txt") == "4, 2\n0,2,3,1.25,5,4,1e+06,6\n");
  desk.write(
      "sample",
      R"(op { output: "data" type: "GivenTensorFill" arg { name: "shape" ints: 2 } arg { name: "values" floats: [4, 5] } })");
  CHECK(desk.converted("--init_net=sample") == "2\n4,5\n");
  desk.write("relu", relu_model());
  desk.write("four.txt", "1,4\n1,-2,3,-4\n");
  CHECK(desk.run("--net=relu --input_text_files=serving_default_input0:0,four.txt --output=Identity:0 --text_output=1 "
                 "--run_individual=1")
            .status == 0);
  CHECK(desk.file("Identity:0.txt") == "1, 4\n1,0,3,0\n");
}

TEST_CASE("--backend=dnnlowp gives the operators that engine") {
  const Desk desk;
  desk.write("copy", R"(op { input: "data" output: "q" type: "Int8Quantize" arg { name: "Y_scale" f: 1 } }
      op { input: "q" output: "out" type: "Int8AveragePool" arg [{ name: "Y_scale" f: 1 }, { name: "order" s: "NHWC" }, { name: "kernel" i: 3 }, { name: "pad" i: 1 }] })");
  desk.write("one.txt", "1,1,1,1\n90\n");
  CHECK(desk.converted("--input_text_files=data,one.txt") == "1, 1, 1, 1\n10\n");
  CHECK(desk.converted("--input_text_files=data,one.txt --backend=dnnlowp") == "1, 1, 1, 1\n90\n");
}

TEST_CASE("convert_and_benchmark sleeps for each of its pauses") {
  const auto start = std::chrono::steady_clock::now();
  CHECK(Desk{}
            .scale("--iter=1 --sleep_before_run=1 --sleep_between_iteration=1 --sleep_between_net_and_operator=1 "
                   "--run_individual=1")
            .status == 0);
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::seconds{4});
}

TEST_CASE("convert_and_benchmark takes each of the tools' flags, and the manual has it") {
  const Desk desk;
  const std::string page = read_text(LAPWING_SOURCE_DIR "/docs/migration.md");
  const std::string help = desk.run("--help").out;
  const char* const flags =
      "net=scale init_net=init backend=builtin backend=default backend=nnpack backend=eigen backend=mkl "
      "backend=dnnlowp "
      "backend=dnnlowp_acc16 warmup=1 iter=1 run_individual=True wipe_cache=TRUE sleep_before_run=0 "
      "sleep_between_iteration=0 sleep_between_net_and_operator=0 output=out output_folder=. text_output=FALSE input= "
      "input_file= input_dims= input_type=float measure_memory=1 input_image_files= input_text_files=data,values.txt "
      "batch_size=-1 color=0 scale=-1,-1 crop=-1,-1 preprocess=mean report_time=json warp=1 caffe2_omp_num_threads=2 "
      "caffe2_log_level=0 caffe2_mkl_num_threads=1 caffe2_threadpool_android_cap=0 caffe2_threadpool_ios_cap=0 "
      "caffe2_threadpool_force_inline=true";
  for (const std::string& flag : split(flags, ' ')) {
    const std::string name = "--" + flag.substr(0, flag.find('='));
    const Outcome outcome = desk.scale("--iter=1 --output=out --text_output=1 " + name + " " +
                                       flag.substr(flag.find('=') + 1) + " --text_output=1");
    INFO(flag, "\n", outcome.err);
    CHECK(outcome.status == 0);
    CHECK(desk.file("out.txt") == "4, 2\n3,0,1.5,5,7,9,11,2e+06\n");
    CHECK(contains(help, name));
    CHECK(contains(page, "`" + name + "`"));
    std::filesystem::remove(desk / "out.txt");
  }
  CHECK(contains(desk.scale("--backend=eigen").err, "on the CPU: eigen"));
  CHECK(desk.scale("--json=- --report_time=json --iter=3").out.starts_with("{"));
}

TEST_CASE("convert_and_benchmark names the cause, exits with 1, and writes nothing") {
  const Desk desk;
  desk.write("short.txt", "3,2\n1,2\n");
  desk.write("ragged.txt", "2,2\n1,2\n3\n");
  desk.write("word.txt", "1,2\n1,two\n");
  desk.write("flat.txt", "2\n1\n2\n");
  desk.write("both.txt", "pair.ppm\nnoise.ppm\n");
  desk.write("lost.txt", "lost.png\n");
  desk.write("odd", R"(op { input: "data" output: "out" type: "Glu" })");
  const std::ptrdiff_t files = desk.size();
  const std::pair<const char*, const char*> refusals[] = {
      {"--net=", "--net must name"},
      {"--net=nowhere", "nowhere: No such file"},
      {"--init_net=nowhere", "nowhere: No such file"},
      {"--net=odd", "Glu 'out': this operator is unsupported"},
      {"--backend=fast", "not 'fast'"},
      {"--itr=3", "did you mean '--iter'?"},
      {"--iter=-1", "--iter takes a whole number from 0"},
      {"--wipe_cache", "--wipe_cache needs a value"},
      {"--color=yes", "takes true, false"},
      {"--batch_size=3", "does not divide its 4 items"},
      {"--batch_size=0", "cannot be 0"},
      {"--scale=300,200", "--scale takes the shorter edge"},
      {"--crop=1,2,3", "--crop takes one or two"},
      {"--preprocess=swaprb", "not 'swaprb'"},
      {"--report_time=xml", "--report_time takes json"},
      {"--output=out,otu", "no tensor is named 'otu'"},
      {"--output_folder=nowhere", "is not a folder"},
      {"--input_text_files=", "nothing feeds 'data'"},
      {"--input_text_files=values.txt", "takes BLOB,FILE"},
      {"--input_text_files=date,values.txt", "the model has input 'data'"},
      {"--input_text_files=data,short.txt", "promises 3 items, but it has 1"},
      {"--input_text_files=data,ragged.txt", "line 3 has 1 values, but an item takes 2"},
      {"--input_text_files=data,word.txt", "line 2: 'two' is not a number"},
      {"--input_text_files=data,flat.txt", "its first line must have"},
      {"--input_image_files=data,pair.txt", "'data' is fed twice"},
      {"--input_image_files=data,both.txt", "in the same batch"},
      {"--input_image_files=data,lost.txt", "lost.png: No such file"},
      {"--input=w", "needs --input_file or --input_dims"},
      {"--input=w,b --input_dims=2,2", "--input names 2 blobs, but --input_dims has 1"},
      {"--input=w --input_file=values.txt", "values.txt: "},
      {"--input=w --input_dims=2,2 --input_type=double", "not 'double'"},
  };
  for (const auto& refusal : refusals) {
    const Outcome outcome = desk.scale("--output=out "s + refusal.first);
    INFO(std::string{refusal.first}, "\n", outcome.err);
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, refusal.second));
  }
  CHECK(desk.size() == files);
}

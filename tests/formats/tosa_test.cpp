// TOSA graphs: against what Arm's reference model gave (see tosa_conformance.py), and against the specification where
// Arm's generator has no cases.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "lapwing/graph/elements.hpp"
#include "lapwing/io/npy.hpp"
#include "support/backends.hpp"
#include "support/engine.hpp"
#include "support/files.hpp"
#include "support/tosa_layers.hpp"
#include "support/tosa_records.hpp"

using namespace lapwing;
using namespace test::tosa;
using test::contains;

namespace {

using Tensors = std::vector<Numbers>;

Numbers numbers_of(const AnyView& tensor) {
  Numbers numbers(detail::to_size(tensor.spec().shape.count()));
  detail::load_wide({tensor.spec().type, tensor.bytes().data()}, std::ssize(numbers), numbers.data());
  return numbers;
}

/// At level 8K. It borrows the file.
HostResult<Session> open(const std::string& model, const AnyBackend& backend = {}, const SessionOptions& options = {}) {
  const HostResult<Graph> graph = test::decode_tosa_8k(test::bytes_of(model));
  if (!graph) return graph.error();
  return test::session_of(*graph, backend, options);
}

HostResult<Tensors> run(Session& session, const Tensors& inputs) {
  for (Index port = 0; const Numbers& numbers : inputs) {
    const AnyView input = session.input(port++);
    REQUIRE(input.spec().shape.count() == std::ssize(numbers));
    detail::store_wide(numbers.data(), std::ssize(numbers), input.spec().type, input.bytes().data());
  }
  if (const HostResult<> ran = session.run(); !ran) return ran.error();
  Tensors outputs;
  for (Index port = 0; port < std::ssize(session.outputs()); ++port)
    outputs.push_back(numbers_of(session.output(port)));
  return outputs;
}

HostResult<Tensors> run(const std::string& model, const Tensors& inputs = {}) {
  HostResult<Session> session = open(model);
  return session ? run(*session, inputs) : session.error();
}

void check_fails(const HostResult<Tensors>& result, std::string_view cause, ErrorKind kind = ErrorKind::invalid) {
  INFO(std::string{cause}, " | ", std::string{result ? "it ran" : result.error().message()});
  CHECK((!result && result.error().kind() == kind && contains(result.error().message(), cause)));
}

/// A graph whose output is what `make` returns.
std::string graph(const std::function<std::string(Block&)>& make, const std::string& version = version_1_0) {
  Block block;
  const std::string output = make(block);
  return file({block.returning({output})}, version);
}

/// With the tolerances of the script.
bool agrees(const AnyView& actual, const AnyView& expected, bool is_sum) {
  const ElementType type = expected.spec().type;
  const double share = type == ElementType::float16 ? 2e-3 : type == ElementType::float32 ? 1e-5 : 0;
  double floor = type == ElementType::float16 ? 0x1p-14 : 0x1p-126;
  for (const double value : numbers_of(expected))
    floor = std::max(floor, is_sum && std::isfinite(value) ? share * std::fabs(value) : 0);
  return actual.spec().type == type && actual.spec().shape == expected.spec().shape &&
         std::ranges::equal(numbers_of(actual), numbers_of(expected), [&](double a, double b) {
           return a == b || (std::isnan(a) && std::isnan(b)) ||
                  (std::isfinite(b) && std::fabs(a - b) <= floor + share * std::fabs(b));
         });
}

void replay(const Record& record, const Dispatch& kernels) {
  HostResult<Session> session = open(record.parts[1], kernels);
  INFO(record.parts[0], ": ", std::string{session ? "" : session.error().message()});
  if (record.verdict == 2) {
    CHECK((!session && contains(session.error().message(), "the graph is in error: ")));
    return;
  }
  REQUIRE(session);
  std::size_t part = 2;
  const auto next = [&] { return decode_npy(test::bytes_of(record.parts.at(part++))).value(); };
  Tensors inputs;
  while (inputs.size() < session->inputs().size()) inputs.push_back(numbers_of(next().view()));
  REQUIRE(run(*session, inputs));
  const bool is_sum = std::ranges::any_of(Names{"conv", "avg", "matmul", "sum", "resize"},
                                          [&](const std::string& word) { return contains(record.parts[0], word); });
  for (Index port = 0; port < std::ssize(session->outputs()); ++port)
    CHECK(agrees(session->output(port), next().view(), is_sum));
}

std::string steps_of(const Session& session) {
  std::string text;
  for (const StepInfo& step : session.steps()) text += step.op + " ";
  return text;
}

/// A 1x1 convolution of one channel.
std::string scaled(Block& b, double weight, double bias, const std::string& stride = "[1,1]") {
  return b.add("CONV2D",
               {b.input("INT8", {1, 1, 1, 1}), b.constant("INT8", {1, 1, 1, 1}, {weight}), b.vector("INT32", {bias}),
                b.vector("INT8", {0}), b.vector("INT8", {0})},
               "INT32", {1, 1, 1, 1}, "pad:[0,0,0,0],dilation:[1,1],acc_type:INT32,stride:" + stride);
}

}  // namespace

TEST_CASE("TOSA operators give the reference model's verdicts and results") {
  const std::vector<Record> all = records();
  CHECK(std::ranges::count(all, 0U, &Record::verdict) > 200);
  CHECK(std::ranges::count(all, 2U, &Record::verdict) > 70);
  for (const Dispatch& kernels : {test::all_kernels().front(), test::all_kernels().back()}) {
    for (const Record& record : all) replay(record, kernels);
  }
}

TEST_CASE("a damaged TOSA file is refused or runs") {
  const std::vector<Record> all = records();
  test::Random random{1};
  int refused = 0;
  for (const Record& record : all) {
    for (int trial = 0; trial < 4; ++trial) {
      std::string model = record.parts[1];
      model[detail::to_size(random.between(8, std::ssize(model) - 1))] = random.pick<char>({0, 1, 2, 5, 9, 127, -1});
      if (trial == 0) model.resize(model.size() - 20);
      HostResult<Session> session = open(model, {}, {.limits = {.tensor_bytes = 1 << 20, .loop_trips = 50}});
      refused += !session || !session->run() ? 1 : 0;
    }
  }
  CHECK(refused > std::ssize(all));
  const std::string json = elementwise("ABS", 1, "FP32", {1});
  check_fails(run(json.substr(0, json.size() - 1)), "parse error");
  check_fails(run("{version:{_major:\"one\"}}"), "'_major' must hold whole numbers");
  check_fails(run(file({})), "no block");
}

TEST_CASE("TOSA's JSON form reads alike however it was saved") {
  const std::string model = elementwise("ABS", 1, "INT32", {2});
  CHECK(run("\xEF\xBB\xBF\r\n" + model + "\r\n", {{-3, 4}}).value() == Tensors{{3, 4}});
  std::string wide = "\xFF\xFE";
  for (const char letter : model) wide += {letter, '\0'};
  CHECK(run(wide, {{-3, 4}}).value() == Tensors{{3, 4}});
  CHECK_FALSE(run(wide + " ", {{-3, 4}}));
  CHECK_FALSE(run("\xFE\xFFx"));
  Block block;
  block.write("32", {block.input("5", {1})}, {block.tensor("a \\\" name: true", "5", {1})});
  CHECK(run(file({block.returning({"a \\\" name: true"})}), {{-3}}).value() == Tensors{{3}});
}

TEST_CASE("TOSA's JSON form is held to the limit on nodes before it is parsed") {
  Block block;
  block.write("ABS", {block.input("INT32", {1})}, {block.tensor("op", "INT32", {1})});
  const std::string model = file({block.returning({block.add("ABS", {"op"}, "INT32", {1})})});
  const auto decode = [](const std::string& text, Index nodes) {
    return test::decode_graph(test::bytes_of(text), ReadOptions{Limits{.nodes = nodes}});
  };
  CHECK(decode(model, 2));
  const HostResult<Graph> unparsed = decode(model + "}", 1);
  CHECK((!unparsed && unparsed.error().kind() == ErrorKind::limit));
}

TEST_CASE("other TOSA versions and extensions are refused by name") {
  constexpr ErrorKind unsupported = ErrorKind::unsupported;
  const auto copy = [](Block& b) { return b.add("IDENTITY", {b.input("INT8", {1})}, "INT8", {1}); };
  CHECK(run(graph(copy, "_major:1,_minor:1,_patch:0,_draft:true"), {{5}}).value() == Tensors{{5}});
  check_fails(run(graph(copy, "_major:1,_minor:1,_patch:0,_draft:false")), "version 1.1.0 is", unsupported);
  check_fails(run(graph(copy, "_major:0,_minor:90,_patch:0,_draft:true")), "version 0.90.0 draft", unsupported);
  check_fails(run(elementwise("ADD", 2, "BF16", {1})), "the bf16 extension", unsupported);
  check_fails(run(elementwise("IDENTITY", 1, "INT4", {2})), "the int4 extension", unsupported);
  check_fails(run(elementwise("IDENTITY", 1, "FP8E5M2", {1})), "the fp8e5m2 extension", unsupported);
  check_fails(run(elementwise("RFFT2D", 1, "FP32", {1, 1, 1})), "the fft extension", unsupported);
  check_fails(run(elementwise("NEGATE", 3, "INT8", {1})), "the dynamic extension", unsupported);
  check_fails(run(elementwise("ARGMIN", 1, "INT32", {1})), "ARGMIN 'y'", unsupported);
  check_fails(run(elementwise("CUSTOM", 1, "INT32", {1})), "CustomOperator", unsupported);
  check_fails(run(elementwise("INTDIV", 2, "BF16", {1})), "INTDIV 'y': the graph is in error: it does not exist for");

  const HostResult<Tensors> both = run(graph(
      [](Block& b) { return b.add("FFT2D", {b.add("CAST", {b.input("BF16", {1})}, "FP32", {1})}, "FP32", {1}); }));
  check_fails(both, "bf16", unsupported);
  check_fails(both, "fft", unsupported);
}

TEST_CASE("an unpredictable result names its operator and its rule, and its neighbour has a result") {
  struct Case {
    std::string model;
    Tensors bad;
    std::string rule;
    Tensors good;
    Numbers result;
  };
  const auto pair = [](const char* op, const char* type) { return elementwise(op, 2, type, {1}); };
  const std::string shifted = graph([](Block& b) {
    return b.add("MUL", {b.input("INT32", {1}), b.input("INT32", {1}), b.vector("INT8", {1})}, "INT32", {1});
  });
  const std::string sum =
      graph([](Block& b) { return b.add("REDUCE_SUM", {b.input("INT32", {3})}, "INT32", {1}, "axis:0"); });
  const std::string rescale = graph([](Block& b) {
    return b.rescale(b.input("INT32", {1}), "INT32", "INT32", {1}, {{3}, {4}});
  });
  const std::string gather = graph([](Block& b) {
    return b.add("GATHER", {b.input("INT8", {1, 2, 1}), b.input("INT32", {1, 1})}, "INT8", {1, 1, 1});
  });
  const std::string scatter = graph([](Block& b) {
    return b.add("SCATTER", {b.input("INT8", {1, 2, 1}), b.input("INT32", {1, 2}), b.input("INT8", {1, 2, 1})}, "INT8",
                 {1, 2, 1});
  });
  const std::string table = graph([](Block& b) {
    Numbers entries(513, -20000);
    entries[257] = 20000;
    return b.add("TABLE", {b.input("INT16", {1}), b.vector("INT16", entries)}, "INT32", {1});
  });
  const std::string biased = graph([](Block& b) { return scaled(b, 2, INT32_MAX - 10); });
  const Case cases[] = {
      {pair("ADD", "INT32"), {{INT32_MAX}, {1}}, "must fit int32", {{INT32_MAX}, {0}}, {INT32_MAX}},
      {pair("SUB", "INT32"), {{INT32_MIN}, {1}}, "must fit int32", {{-1}, {INT32_MAX}}, {INT32_MIN}},
      {pair("INTDIV", "INT32"), {{1}, {0}}, "a divisor must not be 0", {{-7}, {2}}, {-3}},
      {pair("INTDIV", "INT32"), {{INT32_MIN}, {-1}}, "must fit int32", {{INT32_MAX}, {-1}}, {-INT32_MAX}},
      {elementwise("ABS", 1, "INT32", {1}), {{INT32_MIN}}, "must fit int32", {{-INT32_MAX}}, {INT32_MAX}},
      {pair("LOGICAL_LEFT_SHIFT", "INT8"), {{1}, {8}}, "from 0 to 7", {{1}, {7}}, {-128}},
      {pair("LOGICAL_RIGHT_SHIFT", "INT16"), {{1}, {-1}}, "from 0 to 15", {{-1}, {15}}, {1}},
      {pair("ARITHMETIC_RIGHT_SHIFT", "INT32"), {{1}, {32}}, "from 0 to 31", {{-1}, {31}}, {-1}},
      {pair("POW", "FP32"), {{-1}, {2}}, "not negative", {{3}, {2}}, {9}},
      {pair("POW", "FP32"), {{0}, {0}}, "a positive exponent", {{0}, {1}}, {0}},
      {pair("POW", "FP32"), {{1}, {HUGE_VAL}}, "exponent must be finite", {{2}, {-1}}, {0.5}},
      {shifted, {{65536}, {65536}}, "must fit int32", {{65535}, {65535}}, {2147418113}},
      {sum, {{INT32_MAX, 1, -1}}, "must fit int32", {{INT32_MAX, -1, 1}}, {INT32_MAX}},
      {rescale, {{8}}, "below 2^(shift-1)", {{-8}}, {-1}},
      {gather, {{5, 6}, {-1}}, "within its axis", {{5, 6}, {1}}, {6}},
      {scatter, {{0, 0}, {1, 1}, {5, 6}}, "occur once", {{0, 0}, {1, 0}, {5, 6}}, {6, 5}},
      {table, {{5}}, "must fit int16", {{-5}}, {-2560000}},
      {biased, {{6}}, "must fit int32", {{5}}, {INT32_MAX}}};
  for (const Case& each : cases) {
    const HostResult<Tensors> result = run(each.model, each.bad);
    check_fails(result, each.rule);
    check_fails(result, "': the result is unpredictable: ");
    CHECK(run(each.model, each.good).value() == Tensors{each.result});
  }
  check_fails(run(graph([](Block& b) {
                return b.rescale(b.input("INT32", {1}), "INT32", "INT8", {1}, {{1}, {63}});
              })),
              "RESCALE 't5': the result is unpredictable: a shift must be from 2 to 62");
}

TEST_CASE("level 8K limits a graph only if it is asked for") {
  const std::string wide = graph([](Block& b) { return scaled(b, 1, 0, "[8193,1]"); });
  check_fails(run(wide), "unpredictable: level 8K limits stride to 8192");
  CHECK(test::decode_graph(test::bytes_of(wide)));
  CHECK(run(graph([](Block& b) { return scaled(b, 3, 1, "[8192,1]"); }), {{2}}).value() == Tensors{{7}});
  const auto joined = [](std::int64_t count) {
    return graph([&](Block& b) {
      return b.add("CONCAT", Names(detail::to_size(count), b.input("INT8", {1})), "INT8", {count});
    });
  };
  check_fails(run(joined(65)), "a list of tensors to 64");
  CHECK(run(joined(64), {{1}}).value() == Tensors{Numbers(64, 1)});
  check_fails(run(elementwise("ABS", 1, "FP32", {1 << 15, 1 << 14})), "a tensor's bytes");
}

TEST_CASE("a TOSA variable keeps its value between runs, and blocks share it") {
  Block add{"add"};
  const std::string shared = add.variable("total", "FP32", {2});
  add.write("IDENTITY", {add.add("ADD", {shared, add.input("FP32", {2})}, "FP32", {2})}, {shared});
  Block skip{"skip"};
  skip.input("FP32", {2});
  Block main;
  const std::string total = main.variable("total", "FP32", {2}, {10, 20});
  const std::string before = main.add("IDENTITY", {total}, "FP32", {2});
  main.add("COND_IF", {main.input("BOOL", {}), main.input("FP32", {2})}, "FP32", {2},
           R"(then_graph:"add",else_graph:"skip")");
  const std::string after = main.add("IDENTITY", {total}, "FP32", {2});
  const std::string model = file({add.returning({"x0"}), main.returning({before, after}), skip.returning({"x0"})});
  Session session = open(model).value();
  CHECK(run(session, {{1}, {1, 2}}).value() == Tensors{{10, 20}, {11, 22}});
  CHECK(run(session, {{0}, {1, 2}}).value() == Tensors{{11, 22}, {11, 22}});
  CHECK(run(session, {{1}, {4, 4}}).value() == Tensors{{11, 22}, {15, 26}});
  session.reset();
  CHECK(run(session, {{0}, {0, 0}}).value()[0] == Numbers{10, 20});

  check_fails(run(graph([](Block& b) {
                b.write("IDENTITY", {b.input("FP32", {3})}, {b.variable("v", "FP32", {2})});
                return "x0";
              })),
              "the output must have the shape 3, not 2");
  check_fails(run(elementwise("VARIABLE_READ", 0, "FP32", {1})), "IDENTITY reads and writes it");
}

TEST_CASE("a TOSA block sees only its own tensors, and cannot call itself for ever") {
  Block inner{"inner"};
  const std::string outside = inner.add("IDENTITY", {"x0"}, "BOOL", {});
  Block main;
  const std::string y =
      main.add("COND_IF", {main.input("BOOL", {})}, "BOOL", {}, R"(then_graph:"inner",else_graph:"inner")");
  check_fails(run(file({main.returning({y}), inner.returning({outside})})), "block 'inner' has no tensor 'x0'");
  check_fails(
      run(graph([](Block& b) {
            return b.add("COND_IF", {b.input("BOOL", {}), "x0"}, "BOOL", {}, R"(then_graph:"main",else_graph:"main")");
          }),
          {{1}}),
      "nest deeper", ErrorKind::limit);
}

TEST_CASE("a free extent of a TOSA input takes any size") {
  const std::string model = graph([](Block& b) {
    return b.add("RESHAPE", {b.add("ABS", {b.input("INT32", {-1, 2})}, "INT32", {-1, 2}), b.shape({-1})}, "INT32",
                 {-1});
  });
  Session session = open(model, {}, {.shapes = {{"x0", {3, 2}}}}).value();
  CHECK(run(session, {{-1, 2, -3, 4, -5, 6}}).value() == Tensors{{1, 2, 3, 4, 5, 6}});
}

TEST_CASE("TOSA 0.80 states in attributes what 1.0 has as operands") {
  struct Case {
    std::string op;
    std::string attributes;
    std::string from;
    Extents shape;
    Numbers input;
    std::string to;
    Extents result_shape;
    Numbers result;
  };
  Extents ramp;
  while (ramp.size() < 256) ramp.push_back(127 - std::ssize(ramp));
  // clang-format off
  const Case cases[] = {
      {"RESCALE", "input_zp:128,output_zp:-1,multiplier:[1073741824],shift:[31],scale32:true", "UINT8", {2}, {255, 1}, "INT8", {2}, {63, -64}},
      {"RESCALE", "output_zp:200,multiplier:[16384,8192],shift:[14,14],per_channel:true", "INT8", {2}, {100, -10}, "UINT8", {2}, {255, 195}},
      {"RESCALE", "multiplier:[1073741824],shift:[32],scale32:true,double_round:true", "INT32", {2}, {1, -2}, "INT8", {2}, {1, -1}},
      {"CLAMP", "min_int:-2,max_int:3", "INT8", {3}, {-9, 0, 9}, "INT8", {3}, {-2, 0, 3}},
      {"CLAMP", "min_fp:" + data("FP32", {0.5}) + ",max_fp:" + data("FP32", {6}), "FP16", {2}, {-9, 9}, "FP16", {2}, {0.5, 6}},
      {"NEGATE", "input1_zp:1,output_zp:10", "INT8", {2}, {3, -128}, "INT8", {2}, {8, 127}},
      {"TABLE", "table:" + listed(ramp), "INT8", {2}, {-128, 5}, "INT8", {2}, {127, -6}},
      {"PAD", "padding:[1,2],pad_const_int:7", "INT32", {1}, {1}, "INT32", {4}, {7, 1, 7, 7}},
      {"PAD", "padding:[0,1],pad_const_fp:" + data("FP32", {2.5}), "FP32", {1}, {1}, "FP32", {2}, {1, 2.5}},
      {"RESHAPE", "new_shape:[-1,1]", "INT8", {2}, {1, 2}, "INT8", {2, 1}, {1, 2}},
      {"SLICE", "start:[1],size:[2]", "INT8", {4}, {1, 2, 3, 4}, "INT8", {2}, {2, 3}},
      {"TILE", "multiples:[2]", "INT8", {2}, {1, 2}, "INT8", {4}, {1, 2, 1, 2}},
      {"TRANSPOSE", "perms:[1,0]", "INT8", {2, 2}, {1, 2, 3, 4}, "INT8", {2, 2}, {1, 3, 2, 4}},
      {"REDUCE_ANY", "axis:1", "BOOL", {2, 2}, {0, 0, 0, 1}, "BOOL", {2, 1}, {0, 1}},
      {"RESIZE", "scale:[1,1,2,1],offset:[0,0],border:[0,0],mode:BILINEAR", "INT8", {1, 1, 2, 1}, {2, 4}, "INT32", {1, 1, 3, 1}, {4, 6, 8}},
      {"AVG_POOL2D", "pad:[0,0,0,0],kernel:[1,2],stride:[1,1],input_zp:1,output_zp:5,accum_dtype:INT32", "INT8", {1, 1, 2, 1}, {3, 7}, "INT8", {1, 1, 1, 1}, {9}},
      {"MAX_POOL2D", "pad:[0,0,1,0],kernel:[1,2],stride:[1,1]", "INT8", {1, 1, 2, 1}, {-3, -7}, "INT8", {1, 1, 2, 1}, {-3, -3}}};
  // clang-format on
  for (const Case& each : cases) {
    INFO(each.op, " ", each.attributes);
    const auto make = [&](Block& b) {
      return b.add(each.op, {b.input(each.from, each.shape)}, each.to, each.result_shape, each.attributes);
    };
    CHECK(run(graph(make, version_0_80), {each.input}).value() == Tensors{each.result});
  }
  const auto products = [](Block& b) {
    const std::string sums =
        b.add("FULLY_CONNECTED",
              {b.input("INT8", {1, 2}), b.constant("INT8", {2, 2}, {1, 2, 3, 4}), b.vector("INT32", {10, 20})}, "INT32",
              {1, 2}, "input_zp:1,weight_zp:-1");
    return b.add("MUL", {sums, sums}, "INT32", {1, 2}, "shift:2");
  };
  // The sums are 10 + 1 * 2 + 2 * 3 and 20 + 1 * 4 + 2 * 5.
  CHECK(run(graph(products, version_0_80), {{2, 3}}).value() == Tensors{{81, 289}});
  check_fails(
      run(graph([](Block& b) { return b.add("BITWISE_NOT", {b.input("UINT8", {1})}, "UINT8", {1}); }, version_0_80)),
      "only RESCALE takes");
}

TEST_CASE("fused TOSA layers give the bytes of their separate steps") {
  const std::function<void(Layers&)> kinds[] = {[](Layers& net) { net.filter("CONV2D"); },
                                                [](Layers& net) { net.filter("DEPTHWISE_CONV2D"); },
                                                [](Layers& net) { net.filter("TRANSPOSE_CONV2D"); },
                                                &Layers::matrix_product,
                                                &Layers::average,
                                                &Layers::residual};
  for (Index seed = 0; seed < 54; ++seed) {
    CAPTURE(seed);
    const std::string rounding = Names{"DOUBLE_ROUND", "SINGLE_ROUND", "INEXACT_ROUND"}[detail::to_size(seed / 6 % 3)];
    Layers net{seed, rounding};
    kinds[seed % 6](net);
    const std::string model = net.json();
    Session apart = open(model, {}, {.fuse = false}).value();
    test::Random random{seed};
    Numbers input(detail::to_size(apart.input().spec().shape.count()));
    for (double& level : input) level = static_cast<double>(random.between(-128, 127));
    const Tensors expected = run(apart, {input}).value();
    CHECK(std::set(expected[0].begin(), expected[0].end()).size() > 4);
    CHECK(contains(steps_of(apart), "rescale"));
    for (const Dispatch& kernels : test::all_kernels()) {
      Session fused = open(model, kernels).value();
      CHECK(run(fused, {input}).value() == expected);
      // No addition kernel scales in float32.
      if (seed % 6 == 5 && rounding == "INEXACT_ROUND") continue;
      INFO(steps_of(fused));
      CHECK((!contains(steps_of(fused), "rescale") && !contains(steps_of(fused), "clamp")));
    }
  }
}

TEST_CASE("a convolution is fused only if every input has the same result that way") {
  const auto layer = [](double weight, double bias, double multiplier, double shift) {
    return graph([&](Block& b) {
      return b.rescale(scaled(b, weight, bias), "INT32", "INT8", {1, 1, 1, 1},
                       {{multiplier}, {shift}, 0, 9, "DOUBLE_ROUND"});
    });
  };
  const std::string dead = layer(0, 0x1p30, 74228763, 62);
  CHECK_FALSE(contains(steps_of(open(dead).value()), "rescale"));
  CHECK(run(dead, {{100}}).value() == Tensors{{9}});
  const std::string steep = layer(100, 0, 1, 10);
  CHECK(run(steep, {{5}}).value() == Tensors{{9}});
  check_fails(run(steep, {{6}}), "unpredictable");
  // 6 * 2^28 / 2^32 is 0.375, which a first rounding to halves takes up.
  CHECK(run(layer(1, 0, 0x1p28, 32), {{6}}).value() == Tensors{{10}});
}

// The library's answers: verdicts and pacing on clocks that the tests move, differences, scores and labelled data.

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "lapwing/analysis/compare.hpp"
#include "lapwing/analysis/labelled_data.hpp"
#include "lapwing/analysis/verify.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using detail::judge;
using test::contains;
using test::Net;
using test::tflite::Type;

namespace {

struct FakeClock {
  std::uint64_t time = 0;

  std::uint64_t now() { return time += 20; }
  static std::uint64_t ticks_per_second() { return 1'000'000'000; }
  void sleep(std::uint64_t nanoseconds) { time += nanoseconds; }
};

/// Runs of about 5 ms, with all that spoils a comparison.
struct FakeMachine {
  double jitter = 0.01;    ///< Of each call.
  double luck = 0.005;     ///< Of each making, for as long as it lasts.
  double head_start = 0;   ///< What being made first gains.
  bool is_loaded = false;  ///< Every other 0.3 s, a call can take up to thrice as long.
  double drift = 0;        ///< In each second.

  Comparison compare(double slowdown, unsigned seed, double cost_ns = 5e6) const {
    FakeClock clock;
    std::mt19937 random{seed};
    int made = 0;
    const auto around_one = [&](double reach) { return 1 + reach * (static_cast<double>(random() % 2001) / 1000 - 1); };
    const auto contender = [&](double cost) -> Contender {
      return [&, cost] {
        return [&, own = cost * around_one(luck) * (made++ % 2 == 0 ? 1 - head_start : 1)] {
          const double load = is_loaded && clock.time / 300'000'000 % 2 == 0 ? 1 + around_one(1) : 1;
          clock.time += static_cast<std::uint64_t>(own * around_one(jitter) * load *
                                                   (1 + drift * static_cast<double>(clock.time) / 1e9));
        };
      };
    };
    Comparison result =
        lapwing::compare(contender(cost_ns), contender(cost_ns * slowdown), {.max_seconds = 4}, clock).value();
    CHECK(clock.time < 4'500'000'000);
    return result;
  }

  int count(Verdict verdict, double slowdown) const {
    int found = 0;
    for (unsigned seed = 0; seed < 20; ++seed) found += compare(slowdown, seed).verdict == verdict ? 1 : 0;
    return found;
  }
};

AnyTensor tensor_of(TensorSpec spec, const std::vector<double>& values) {
  AnyTensor tensor{std::move(spec)};
  for (Index offset = 0; const double value : values) set_stored_value(tensor.view(), offset++, value);
  return tensor;
}

HostResult<Session> make(Graph graph, const AnyBackend& backend, SessionOptions options) {
  return test::session_of(std::move(graph), backend, std::move(options));
}

HostResult<LabelledData> read_csv(std::string_view text, DataOptions options = {.width = 2, .classes = 3}) {
  const test::Folder folder;
  return read_labelled_data(folder.write("data.csv", text), options);
}

}  // namespace

TEST_CASE("a verdict needs the whole interval, unless that is narrower than the tolerance") {
  CHECK(judge({1.0, 0.99, 1.015}, 0.02) == Verdict::same);
  CHECK(judge({1.1, 1.03, 1.3}, 0.02) == Verdict::slower);
  CHECK(judge({0.9, 0.7, 0.97}, 0.02) == Verdict::faster);
  CHECK(judge({1.05, 1.01, 1.09}, 0.02) == Verdict::too_noisy);
  CHECK(judge({1.0, 0.95, 1.01}, 0.02) == Verdict::too_noisy);
  CHECK(judge({1.022, 1.017, 1.027}, 0.02) == Verdict::slower);
  CHECK(judge({1.018, 1.013, 1.023}, 0.02) == Verdict::same);
}

TEST_CASE("in turns, equal work is the same and a tenth more is slower, whatever the machine does") {
  for (const FakeMachine machine : {FakeMachine{}, {.luck = 0.03}, {.head_start = 0.08}, {.drift = 0.5}}) {
    CHECK(machine.count(Verdict::same, 1) >= 18);
    CHECK(machine.count(Verdict::slower, 1.1) >= 18);
  }
  CHECK(FakeMachine{}.count(Verdict::same, 1.01) == 20);
  CHECK(FakeMachine{}.count(Verdict::faster, 0.9) == 20);
  CHECK(FakeMachine{}.compare(1.1, 1).ratio.value == doctest::Approx(1.1).epsilon(0.005));

  const FakeMachine loaded{.is_loaded = true};
  CHECK(loaded.count(Verdict::faster, 1) + loaded.count(Verdict::slower, 1) <= 1);
  CHECK(FakeMachine{.jitter = 0.9}.count(Verdict::too_noisy, 1) >= 18);
}

TEST_CASE("work too slow for six rounds in the time given gets no verdict") {
  const Comparison result = FakeMachine{}.compare(1.5, 1, 250e6);
  CHECK(result.verdict == Verdict::too_noisy);
  CHECK(contains(result.warnings.front(), "allow more time"));
}

TEST_CASE("a fixed rate keeps its beat, counts the calls that miss it, and does not catch up") {
  const auto starts = [](double pause, double rate, std::int64_t late) {
    FakeClock clock;
    Pacing<FakeClock&> pacing{pause, rate, clock};
    std::vector<std::uint64_t> milliseconds;
    const Result<Report> report = Runner{{.warmup = 0, .iterations = 4, .batch = 1}, clock, pacing}.run([&] {
      milliseconds.push_back(clock.time / 1'000'000);
      clock.time += milliseconds.size() == 3 ? 25'000'000 : 2'000'000;
    });
    CHECK(report->timing.min_ns < 2'001'000);
    CHECK(pacing.late() == late);
    return milliseconds;
  };
  CHECK(starts(0, 100, 1) == std::vector<std::uint64_t>{0, 10, 20, 45, 55});
  CHECK(starts(0.005, 0, 0) == std::vector<std::uint64_t>{0, 7, 14, 44, 51});
}

TEST_CASE("an application measures its own work as the program would, pinned, and can stop it") {
  const std::vector<Index> before = detail::allowed_processors();
  {
    const std::string last = std::to_string(before.back());
    const HostResult<Pinning> pinning = Pinning::to(last);
    int calls = 0;
    const OwnedReport report = *measure([&] { ++calls; }, {.run = {.iterations = 1000, .batch = 1},
                                                           .progress = [](double done) { return done < 0.1; }});
    CHECK(report.details.affinity == last);
    CHECK(report.machine.build == "unoptimised");
    CHECK(report.timing.iterations == 100);
    CHECK(report.details.series_ns.size() == 100);
    CHECK(calls == 106);
  }
  CHECK(detail::allowed_processors() == before);
  CHECK(detail::processors_text(std::vector<Index>{0, 1, 2, 4, 6, 7}) == "0-2,4,6-7");
  for (const char* list : {"x", "3-1", "-1", "0-99999"}) CHECK_FALSE(Pinning::to(list));
}

TEST_CASE("even times are unstable if the thread spent them waiting for a processor") {
  for (const double thread_ns : {0.5e9, 0.99e9}) {
    OwnedReport report{Report{.timing = {.iterations = 100, .median_ns = 1e7, .stable = true}}};
    detail::flag_waiting(report, thread_ns);
    CHECK(report.timing.stable == (thread_ns > 0.9e9));
  }
}

TEST_CASE("a profile has every node of the file: fused, folded, unused, or sharing a name") {
  Net net;
  const Net::Id x = net.input({1, 8, 8, 4});
  const Net::Id dead = net.unary(Net::Unary::tanh, x);
  const Net::Id folded = net.unary(Net::Unary::tanh, net.constant({1, 8, 8, 8}));
  const Net::Id padded = net.pad(x, {0, 0, 1, 1, 1, 1, 0, 0});
  const Net::Id conv = net.conv(padded, 8, {.taps = 3, .same = false});
  const Net::Id first = net.pool(net.binary(Net::Binary::multiply, conv, folded), false, {.taps = 3});
  const Net::Id second = net.pool(first, false, {.taps = 3});
  net.tensor(first).name = net.tensor(second).name = "twin";
  Session session = net.session();
  const OwnedReport report = *measure(session, {.run = {.iterations = 2}, .profile = true});

  const std::vector<SourcePlace>& places = report.details.source_nodes;
  REQUIRE(places.size() == 7);
  CHECK((places[0].name == net.name(dead) && places[0].nodes.empty()));
  CHECK(places[1].nodes.empty());
  CHECK(places[2].nodes == std::vector<Index>{0});
  CHECK(places[3].nodes == std::vector<Index>{0});
  CHECK(places[5].nodes.at(0) + 1 == places[6].nodes.at(0));
  CHECK(report.nodes[0].macs == 8 * 8 * 8 * 9 * 4);
  CHECK(report.details.nodes.back().bytes == 2 * 8 * 8 * 8 * 4);
  for (const ArenaBlock& block : report.details.plan) CHECK(block.offset + block.bytes <= report.memory.arena_bytes);
}

TEST_CASE("differences count levels, or real values against the tensor's largest") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const TensorSpec reals{ElementType::float32, {4}};
  const TensorSpec levels{ElementType::int8, {4}, {{0.5F}, {10}}};
  const auto between = [](AnyTensor actual, AnyTensor expected, Tolerance tolerance = {}) {
    return difference(actual.view(), expected.view(), tolerance).value();
  };
  const Difference whole =
      between(tensor_of(levels, {13, 15, 10, 7}), tensor_of({ElementType::int32, {4}}, {13, 14, 10, 10}));
  CHECK((whole.in_levels && whole.differing == 2 && whole.first->offset == 1));
  CHECK((whole.largest->size == 3 && whole.largest->actual == "7"));
  CHECK(whole.noise() == doctest::Approx(std::sqrt(10.0) / 5));
  CHECK(between(tensor_of(levels, {1, 2, 3, 4}), tensor_of(levels, {1, 3, 3, 6}), {.levels = 1}).differing == 1);
  CHECK(between(tensor_of(levels, {12, 10, 8, 10}), tensor_of(reals, {1, 0, -1, 0})).unequal == 0);

  const Difference real = between(tensor_of(reals, {100, 0.005, 0.02, nan}), tensor_of(reals, {100, 0, 0, nan}));
  CHECK((real.unequal == 2 && real.differing == 1 && real.first->offset == 2));
  CHECK(between(tensor_of(reals, {1, nan, 0, 0}), tensor_of(reals, {1, 0, HUGE_VAL, 0})).differing == 2);

  AnyTensor wide = tensor_of({ElementType::int64, {1}}, {0x1p60});
  AnyTensor next = wide;
  ++next.view().elements<std::int64_t>().value()[0];
  CHECK(between(wide, next).differing == 1);
  CHECK(between({{2}, {"a", "b"}}, {{2}, {"a", "c"}}).first->expected == "c");
}

TEST_CASE("a weight that is changed in a middle node is located by name") {
  for (const Type type : {Type::int8, Type::float32}) {
    Net net{type};
    Net::Id x = net.input({1, 4, 4, 4});
    Net::Id changed = 0;
    Net::Id weights = 0;
    for (int node = 0; node < 7; ++node) {
      x = net.conv(x, 4, {});
      if (node == 3) changed = x, weights = net.operand(1);
    }
    const Subject reference{net.graph()};
    CHECK(verify(reference, reference, make)->passed());
    net.tensor(weights).data[3] ^= '\x80';
    const Verification result = *verify({net.graph()}, reference, make, {.items = 2});
    REQUIRE_FALSE(result.passed());
    CHECK(result.first_divergence()->node == net.name(changed));
    CHECK(result.first_divergence()->difference.elements == 2 * 64);
    CHECK_FALSE(result.explained_by);
  }
}

TEST_CASE("top-k breaks ties towards the lower class, and NaN loses") {
  AnyTensor scores = tensor_of({ElementType::float32, {1, 4}}, {std::nan(""), 2, 2, 1});
  Score score;
  for (const std::int32_t truth : {0, 1, 2, 3, -1})
    detail::count_sample(score, {scores.view(), false, {}}, {{1, 1}, {truth}}, 2);
  CHECK((score.positions == 4 && score.correct == 1 && score.in_top == 2));
  CHECK(score.confusion.at({3, 1}) == 1);
}

TEST_CASE("mean IoU is over the classes that occur, in either layout, and at the truth's size") {
  // The answers are 0 1 / 1 1. Class 2 never occurs.
  AnyTensor interleaved = tensor_of({ElementType::float32, {1, 2, 2, 3}}, {1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0});
  AnyTensor planar = tensor_of({ElementType::float32, {1, 3, 2, 2}}, {1, 0, 0, 0, 0, 1, 1, 1});
  AnyTensor numbers = tensor_of({ElementType::int64, {1, 2, 2}}, {0, 1, 1, 1});
  for (AnyTensor* output : {&interleaved, &planar, &numbers}) {
    Score score;
    const detail::Answers answers{output->view(), true, output == &planar ? ImageLayout::nchw : ImageLayout::nhwc};
    detail::count_sample(score, answers, {{2, 4}, {0, 0, 0, 1, 1, 1, 1, -1}}, 1);
    CHECK(score.mean_iou() == doctest::Approx((2.0 / 3 + 4.0 / 5) / 2));
    CHECK(score.accuracy() == doctest::Approx(6.0 / 7));
  }
}

TEST_CASE("a labelled CSV reads the same however it was saved") {
  for (const char* text :
       {"0.5,7,2\n-1,8.25,0\n", "2,0.5,7\n0,-1,8.25", "\xEF\xBB\xBFx,Label,y\r\n0.5,2,7\r\n\r\n-1,0,8.25\r\n,,\r\n",
        "sep=;\nMy data\na;b;class\n0,5;7;2\n-1;8,25;0\n", "\"0.5\"\t7\t2.0\n# note\n-1\t8.25\t0.0\n",
        "0.5 7  2\n-1 8.25 0\n", "0,1,label\n0.5,7,2,\n-1,8.25,0,\n"}) {
    CAPTURE(text);
    LabelledData data = *read_csv(text);
    const std::span<float> values = data.array->view().elements<float>().value();
    CHECK(std::vector<float>{values.begin(), values.end()} == std::vector{0.5F, 7.0F, -1.0F, 8.25F});
    CHECK((data.dataset.truth(0).classes[0] == 2 && data.dataset.truth(1).classes[0] == 0));
  }
  CHECK(read_csv("1,2,dog\n3,4,cat\n", {.width = 2, .classes = 2})->dataset.truth(0).classes[0] == 1);
  CHECK(read_csv("1,2,dog\n", {.width = 2, .class_names = {"a", "b", "dog"}})->dataset.truth(0).classes[0] == 2);
  CHECK(read_csv("file,label\nb.png,1\n", {.width = 2, .label_offset = 1})->dataset.truth(0).classes[0] == 2);

  const std::pair<const char*, const char*> refusals[] = {{"1,5,2\n0,5,1\n", "--label-column"},
                                                          {"9,9,1\n9,9,2\n9,,1\n", "line 3 has nothing in column 2"},
                                                          {"9,9,1\n9,x,2\n", "line 2: 'x'"},
                                                          {"a,b,label\n#DIV/0!,9,2\n9,9,0\n", "line 2: '#DIV/0!'"},
                                                          {"7,a.png,1\n", "several columns"},
                                                          {"1,2,3,4\n", "takes 2 numbers"},
                                                          {"1,234;2.5;1\n", "one kind of decimal mark"},
                                                          {"1,2,dog\n3,4,cat\n", "the model has 3 classes"},
                                                          {"a,b,label\n", "no samples"}};
  for (const auto& [text, cause] : refusals) CHECK(contains(read_csv(text).error().message(), cause));
}

TEST_CASE("a first sample with a bad cell is no heading") {
  const auto data = read_csv("1,n/a,3,4,dog\n1,2,3,4,cat\n1,2,3,4,dog\n", {.width = 4, .classes = 2});
  CHECK(contains(data.error().message(), "line 1: 'n/a'"));
}

TEST_CASE("a table of files has its columns in any order, and others beside them") {
  for (const char* text :
       {"a.png,2\nb.png,0\n", "2;a.png\n0;b.png\n", "id,label,file,note\n1,2,a.png,x\n2,0,b.png,y"}) {
    CAPTURE(text);
    const LabelledData data = *read_csv(text);
    CHECK((data.files.at(0).filename() == "a.png" && data.files.at(1).filename() == "b.png"));
    CHECK((data.dataset.truth(0).classes[0] == 2 && data.dataset.truth(1).classes[0] == 0));
  }
}

TEST_CASE("a class is ignored whether its label is a number, a name, or a word in sorted order") {
  const std::vector<std::string> names{"cat", "dog"};
  for (const auto& data : {read_csv("a.png,1\nb.png,0", {.ignored = 1}),
                           read_csv("a.png,dog\nb.png,cat", {.class_names = names, .ignored = 1}),
                           read_csv("a.png,dog\nb.png,cat", {.ignored = 1})}) {
    CHECK((data->dataset.truth(0).classes[0] == -1 && data->dataset.truth(1).classes[0] == 0));
  }
}

TEST_CASE("a mask's colours are PASCAL VOC's, and its grey levels are classes") {
  const auto classes = [](Index channels, std::vector<std::uint8_t> pixels) {
    return detail::mask_in({{1, 3}, channels, std::move(pixels)}, {}).classes;
  };
  CHECK(classes(3, {0, 0, 0, 192, 128, 128, 224, 224, 192}) == std::vector{0, 15, -1});
  CHECK(classes(3, {0, 0, 0, 128, 128, 128, 0, 0, 0}) == std::vector{0, 7, 0});
  CHECK(classes(3, {0, 0, 0, 15, 15, 15, 255, 255, 255}) == std::vector{0, 15, -1});
  CHECK(classes(1, {0, 15, 255}) == std::vector{0, 15, -1});
}

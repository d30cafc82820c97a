// Labels, top classes, dequantising and seeded inputs.

#include "lapwing/io/values.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "lapwing/io/labels.hpp"
#include "lapwing/io/random.hpp"
#include "support/files.hpp"

using namespace lapwing;
using namespace std::string_literals;

TEST_CASE("labels read the same however they were saved") {
  const test::Folder folder;
  const std::vector<std::string> expected{"cat", "hot dog", "\xC3\xA9lan"};
  for (const char* text : {"cat\nhot dog\n\xC3\xA9lan",
                           "\xEF\xBB\xBF"
                           "cat\r\nhot dog\r\n\xC3\xA9lan\r\n\r\n",
                           "cat\rhot dog\r\xC3\xA9lan\r", "\n cat\t\n\nhot dog \n\n\xC3\xA9lan\n"}) {
    CHECK(*labels_for(*read_labels(folder.write("labels", text)), 3) == expected);
  }
  CHECK(labels_for(*read_labels(folder.write("labels", "a\n\nc\n")), 3)->at(2) == "c");
  CHECK(test::contains(labels_for(expected, 4).error().message(), "background"));
  CHECK(*read_labels(folder.write("labels", "\xFF\xFEx\0\r\0\n\0\xE9\0"s)) ==
        std::vector<std::string>{"x", "\xC3\xA9"});
  CHECK_FALSE(read_labels(folder.write("labels", "\n")));
}

TEST_CASE("top classes put ties in order and NaN last") {
  AnyTensor scores{{ElementType::float32, {1, 4}}};
  std::ranges::copy(std::vector<float>{std::numeric_limits<float>::quiet_NaN(), 1, 3, 1},
                    scores.view().elements<float>()->begin());
  std::vector<Index> order;
  for (const ClassScore& entry : top_classes(scores.view(), 9)) order.push_back(entry.index);
  CHECK(order == std::vector<Index>{2, 1, 3, 0});
}

TEST_CASE("dequantising, per tensor and per channel") {
  const auto real = [](TensorQuantization quantization) {
    AnyTensor tensor{{ElementType::int8, {2, 2}, std::move(quantization)}};
    std::ranges::copy(std::vector<std::int8_t>{-128, 0, 2, 127}, tensor.view().elements<std::int8_t>()->begin());
    AnyTensor result = dequantized(tensor.view());
    const std::span<float> values = *result.view().elements<float>();
    return std::vector<float>(values.begin(), values.end());
  };
  CHECK(real({{0.5F}, {-1}}) == std::vector<float>{-63.5, 0.5, 1.5, 64});
  CHECK(real({{1, 2}, {0, 0}, 0}) == std::vector<float>{-128, 0, 4, 254});
  CHECK(real({{1, 2}, {0, 0}, 1}) == std::vector<float>{-128, 0, 2, 254});
}

TEST_CASE("random inputs follow their seed and stay in range") {
  struct Case {
    TensorSpec spec;
    double low;
    double high;
  };
  for (const Case& each :
       {Case{{ElementType::float32, {4000}}, 0, 1}, Case{{ElementType::float16, {4000}}, 0, 1},
        Case{{ElementType::float64, {4000}}, 0, 1}, Case{{ElementType::int64, {4000}}, 0, 1},
        Case{{ElementType::boolean, {4000}}, 0, 1}, Case{{ElementType::int8, {4000}, {{1}, {0}}}, -128, 127}}) {
    AnyTensor first{each.spec};
    AnyTensor second{each.spec};
    fill_random(first.view(), 7);
    fill_random(second.view(), 7);
    CHECK(std::ranges::equal(first.bytes(), second.bytes()));
    fill_random(second.view(), 8);
    CHECK_FALSE(std::ranges::equal(first.bytes(), second.bytes()));
    std::vector<double> values(4000);
    Index offset = 0;
    for (double& value : values) value = stored_value(first.view(), offset++);
    const auto [low, high] = std::ranges::minmax(values);
    CHECK((low >= each.low && low < each.low + 0.05));
    CHECK((high <= each.high && high > each.high - 0.05));
  }
}

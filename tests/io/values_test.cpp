// Text, labels, top classes, conversions, seeded inputs and Eigen views.

#include "lapwing/io/values.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lapwing/io/eigen.hpp"
#include "lapwing/io/labels.hpp"
#include "lapwing/io/random.hpp"
#include "lapwing/io/text.hpp"
#include "support/files.hpp"

using namespace lapwing;
using namespace std::string_literals;

namespace {

using Doubles = std::vector<double>;
using Names = std::vector<std::string>;

Doubles stored(AnyView tensor) {
  Doubles values(detail::to_size(tensor.spec().shape.count()));
  for (Index offset = 0; double& value : values) value = stored_value(tensor, offset++);
  return values;
}

/// The text as it is written again, or the error.
std::string rewritten(std::string_view text, const TensorSpec& spec, Numbers numbers = Numbers::stored) {
  HostResult<Converted> read = decode_text(test::bytes_of(text), spec, numbers);
  return read ? encode_text(read->tensor.view()) : read.error().message();
}

std::string utf16(std::string_view ascii, bool little_endian) {
  std::string text = little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char letter : ascii) text += little_endian ? std::string{letter, 0} : std::string{0, letter};
  return text;
}

}  // namespace

TEST_CASE("numbers read the same however they were saved") {
  for (const std::string& text :
       Names{"1.5 -2\n0.05 400\n", "1.5,-2\r\n0.05,400\r\n", "1.5\r-2\r0.05\r400", "\uFEFF1.5\t-2\t0.05\t400\t",
             "1.5;-2;\r\r\n0.05;400;\r\r\n;;\n", "\n\n 1.5 , -2 ,\n\n,0.05,400,,\n\n\x1A",
             "[[1.5, -2.0],\n [5e-2, 4E+02]]", "{1.5f, -2.F, .05f, 0x190}", "\"1.5\",\"-2\"\n\"0.05\",\"+400\"",
             "sep=;\nRun 7\nx;y\n1,5;-2\n0,05;400\n", "1,5\t-2\t0,05\t400", "1,5\n-2\n0,05\n400",
             "# made in 2024\n1.5 -2 # 7\n#8\n0.05 400 // 9", "1.5\u00A0\u22122|0.05|400",
             utf16("1.5 -2\r\n0.05 400\r\n", true), utf16("1.5,-2,0.05,400", false)}) {
    CAPTURE(text);
    CHECK(rewritten(text, {ElementType::float32, {2, 2}}) == "1.5 -2\n0.05 400\n");
  }
  CHECK(rewritten("1,2\n3,4", {ElementType::int8, {4}}) == "1 2 3 4\n");
  CHECK(rewritten("1,2,3;4,5,6", {ElementType::int8, {6}}) == "1 2 3 4 5 6\n");
}

TEST_CASE("text that is ambiguous, short, long or no numbers is refused with the cause") {
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"1 2 3", "it has 3 values, but float32[4] takes 4"},
                                                        {"1 2 3 4 5", "it has 5 values"},
                                                        {"", "it has 0 values"},
                                                        {"1,,3,4", "it has 3 values"},
                                                        {"1 2\n3 4x", "line 2: '4x' is not a number"},
                                                        {"x,y\n3,4", "line 1 was skipped, since 'x' is not a number"},
                                                        {"1,2\n#DIV/0!,4", "line 2: '#DIV/0!' is not a number"},
                                                        {"1,5;2,5", "'1,5' is ambiguous"},
                                                        {"1,5\n2,5\n3,5\n4,5", "'1,5' is ambiguous"},
                                                        {"1,(2),3,4", "(2) is ambiguous"},
                                                        {"1 2 3 1e39", "1e39 is too large"},
                                                        {"\xFE\xFF\0001\0"s, "ends in the middle of a character"},
                                                        {"1\0 2 3 4"s, "not text"}}) {
    const std::string message = rewritten(text, {ElementType::float32, {4}});
    CHECK_MESSAGE(test::contains(message, cause), message);
  }
  CHECK(test::contains(rewritten("128", {ElementType::int8}), "from -128 to 127"));
  CHECK(test::contains(rewritten("0.5", {ElementType::int32}), "whole numbers"));
  CHECK(test::contains(rewritten("nan", {ElementType::uint8}), "whole numbers"));
  CHECK(test::contains(rewritten("9223372036854775808", {ElementType::int64}), "whole numbers"));
}

TEST_CASE("every type keeps its values through text") {
  using enum ElementType;
  CHECK(rewritten("-9223372036854775807 3.000e+00", {int64, {2}}) == "-9223372036854775807 3\n");
  CHECK(rewritten("18446744073709551615", {uint64}) == "18446744073709551615\n");
  CHECK(rewritten("0.1234567890123 nan -inf", {float64, {3}}) == "0.1234567890123 nan -inf\n");
  CHECK(rewritten("0.1 2049 2051 65504 6e-8", {float16, {5}}) == "0.099975586 2048 2052 65504 5.9604645e-08\n");
  CHECK(rewritten("True false 1", {boolean, {3}}) == "1 0 1\n");
  CHECK(rewritten("1 -2 3 4", {complex64, {2, 1}}) == "1 -2\n3 4\n");
  CHECK(detail::value_text(decode_text(test::bytes_of("1 -2"), {complex64})->tensor.view(), 0) == "1-2j");
  CHECK(rewritten("\uFEFFa, b\r\n\r\n c\r\n\r\n", {string, {2}}) == "a, b\n c\n");
  CHECK(rewritten("a\n\nc\n", {string, {3}}) == "a\n\nc\n");
  CHECK(rewritten("", {float32, {0, 3}}).empty());
}

TEST_CASE("real values are quantised, and saturation is counted") {
  const TensorSpec spec{ElementType::uint8, {4}, {{0.0127279F}, {33}}};
  Converted read = *decode_text(test::bytes_of("1.0 0 255 -1"), spec, Numbers::real);
  CHECK(stored(read.tensor.view()) == Doubles{112, 33, 255, 0});
  CHECK(read.saturated == 2);
  CHECK(test::contains(saturation_warning(spec, 2, 4).value(),
                       "2 of 4 values (50%) saturate: the tensor holds -0.42 to 2.826"));
  CHECK_FALSE(saturation_warning(spec, 5, 100));
  CHECK(rewritten("1 1 -1.25 1e9", {ElementType::int16, {2, 2}, {{0.5F, 0.25F}, {0, 0}, 1}}, Numbers::real) ==
        "2 4\n-3 32767\n");

  AnyTensor wide = decode_text(test::bytes_of("1 300"), {ElementType::float64, {2}})->tensor;
  CHECK(stored(convert(wide.view(), {ElementType::int16, {2}})->tensor.view()) == Doubles{1, 300});
  CHECK(
      test::contains(convert(wide.view(), {ElementType::int8, {2}}).error().message(), "element 1: 300 does not fit"));
}

TEST_CASE("labels read the same however they were saved") {
  const test::Folder folder;
  const std::vector<std::string> expected{"cat", "hot dog", "\xC3\xA9lan"};
  for (const char* text : {"cat\nhot dog\n\xC3\xA9lan",
                           "\xEF\xBB\xBF"
                           "cat\r\nhot dog\r\n\xC3\xA9lan\r\n\r\n",
                           "cat\rhot dog\r\xC3\xA9lan\r", "\n cat\t\n\nhot dog \n\n\xC3\xA9lan\n"}) {
    CHECK(*labels_for(*read_labels(folder.write("labels", text)), 3) == expected);
  }
  const auto read = [&](std::string_view text, Index classes) {
    return *labels_for(*read_labels(folder.write("labels", text)), classes);
  };
  for (const char* text :
       {"a\nb, c\nd\n", "a;\nb, c;\n;\nd;\n", "a,,\r\n\"b, c\",,\r\nd,,\r\n", "a\tb, c\td\t\n", "a; b, c; d;",
        "a,\"b, c\",d", "0  a\n1  b, c\n2  d", "index;name\n0;a\n1;b, c\n2;d\n", "name;id\na;0\nb, c;1\nd;2\n",
        "index,mid,display_name\n0,/m/1,a\n1,/m/2,\"b, c\"\n2,/m/3,d\n", "Label\tNote\na\tx\nb, c\ty\nd\tz\n"}) {
    CAPTURE(text);
    CHECK(read(text, 3) == Names{"a", "b, c", "d"});
  }
  CHECK(read("0: a\n3: d", 4) == Names{"a", "", "", "d"});
  CHECK(read("name,id\na,0\nd,3", 4) == Names{"a", "", "", "d"});
  CHECK(read("name,id\nb,1\na,0", 2) == Names{"a", "b"});
  CHECK(read("0 stars\n1 star", 2) == Names{"0 stars", "1 star"});
  CHECK(read("0\n1", 2) == Names{"0", "1"});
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

TEST_CASE("random values fill a range, and random strings are words") {
  AnyTensor tokens{{ElementType::int64, {400}}};
  REQUIRE(fill_random(tokens.view(), 1, {-2, 3}));
  const Doubles values = stored(tokens.view());
  CHECK(std::set<double>(values.begin(), values.end()) == std::set<double>{-2, -1, 0, 1, 2, 3});
  AnyTensor reals{{ElementType::float32, {400}}};
  REQUIRE(fill_random(reals.view(), 1, {-10, -8}));
  const auto [low, high] = std::ranges::minmax(stored(reals.view()));
  CHECK((low >= -10 && low < -9.9 && high > -8.1 && high <= -8));
  CHECK_FALSE(fill_random(AnyTensor{{ElementType::int8, {1}}}.view(), 1, {0, 128}));
  CHECK_FALSE(fill_random(reals.view(), 1, {1, 0}));

  AnyTensor texts{{ElementType::string, {50}}};
  fill_random(texts.view(), 1);
  const std::span<std::string_view> strings = *texts.view().strings();
  CHECK(std::set<std::string_view>(strings.begin(), strings.end()).size() > 25);
  for (const std::string_view text : strings) CHECK((!text.empty() && text == detail::trimmed(text)));
}

TEST_CASE("Eigen matrices and tensors share their elements") {
  Tensor<float, 1, 2, 3> tensor;
  as_matrix(tensor.view()) << 1, 2, 3, 4, 5, 6;
  CHECK(tensor(0, 1, 0) == 4);
  CHECK(as_matrix(std::as_const(tensor).view().channels({1, 3}))(1, 1) == 6);
  auto block = as_matrix(tensor.view()).rightCols(2);
  CHECK(&as_tensor(block)(1, 0) == &tensor(0, 1, 1));
  const Eigen::Vector3f column{7, 8, 9};
  CHECK(as_tensor(column)(2, 0) == 9);
  AnyTensor any{{ElementType::int32, {4, 2}}};
  CHECK(as_matrix<std::int32_t>(any.view())->rows() == 4);
  CHECK_FALSE(as_matrix<float>(any.view()));
}

// Tensors of bfloat16 and of 4-bit integers, as text and in npy files.

#include <doctest/doctest.h>

#include <algorithm>
#include <string_view>

#include "lapwing/io/npy.hpp"
#include "lapwing/io/text.hpp"
#include "support/files.hpp"

using namespace lapwing;
using test::bytes_of;

TEST_CASE("types that NumPy lacks are read from text, printed, and widened in an npy file") {
  struct Case {
    ElementType type;
    std::string text;
    std::string_view stored;
    std::string widened;
  };
  const Case cases[] = {{ElementType::int4, "-8 7 -1\n", "\x78\x0F", "int8[3]"},
                        {ElementType::uint4, "15 1 9\n", "\x1F\x09", "uint8[3]"},
                        {ElementType::bfloat16, "1 -3 260\n", "\x80\x3F\x40\xC0\x82\x43", "float32[3]"}};
  for (const Case& each : cases) {
    AnyTensor tensor = decode_text(bytes_of(each.text), {each.type, {3}}).value().tensor;
    CHECK(std::ranges::equal(tensor.bytes(), bytes_of(each.stored)));
    CHECK(encode_text(tensor.view()) == each.text);
    AnyTensor saved = decode_npy(bytes_of(encode_npy(tensor.view()))).value();
    CHECK(to_string(saved.spec()) == each.widened);
    CHECK(encode_text(saved.view()) == each.text);
  }
  CHECK(!decode_text(bytes_of("8"), {ElementType::int4, {1}}));
}

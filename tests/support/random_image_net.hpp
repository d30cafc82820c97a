#pragma once
// Seeded graphs of the layers that image models have, for comparing two ways to run them.

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "support/net.hpp"

namespace test {

/// Adds layers to an image, each reading the last one or now and then an earlier one.
class RandomImageNet : public Net {
 public:
  RandomImageNet(tflite::Type type, Index seed, int size) : Net(type, seed) {
    images.push_back(input({between(1, 2), between(size / 2, size), between(size / 2, size), between(1, 10)}));
    for (int left = between(3, 9); left > 0; --left) images.push_back(layer(random.one_in(6) ? any() : images.back()));
    model.outputs = {random.one_in(4) && type != tflite::Type::float32 ? arg_max(images.back(), 3) : images.back()};
    if (random.one_in(3)) model.outputs.push_back(any());
  }

  Id any() { return images.at(static_cast<std::size_t>(random.between(0, std::ssize(images) - 1))); }

  std::vector<Id> images;

 private:
  int between(int low, int high) { return static_cast<int>(random.between(low, high)); }
  Fused fused() { return random.one_in(2) ? Fused::nothing : static_cast<Fused>(between(1, 3)); }
  Window window() { return {between(1, 3), random.one_in(4) ? 2 : 1, true, fused()}; }

  Id same_shape_as(Id x) {
    const Id other = any();
    return shape(other) == shape(x) ? other : conv(x, shape(x)[3], {});
  }

  Id layer(Id x) {
    const Extents in = shape(x);
    const int channels = between(1, 18);
    switch (between(0, 17)) {
      case 0: return conv(x, channels, window());
      case 1:
      case 2: return conv(x, channels, {.fused = fused()});
      case 3: return depthwise(x, window());
      case 4:
        return conv(pad(x, {0, 0, between(0, 2), 2, 1, between(1, 2), 0, 0}), channels,
                    {3, between(1, 2), random.one_in(2)});
      case 5: return binary(Binary::add, conv(x, in[3], {between(1, 3)}), x, fused());
      case 6: {
        const Id wider = pad(x, {0, 0, 0, 0, 0, 0, between(0, 1), 3});
        return binary(Binary::add, wider, conv(x, shape(wider)[3], {}));
      }
      case 7:
        return binary(random.pick({Binary::add, Binary::subtract, Binary::multiply}), x, same_shape_as(x), fused());
      case 8: return binary(Binary::prelu, random.one_in(2) ? x : depthwise(x, {3}), constant({in[3]}));
      case 9: return binary(Binary::multiply, x, mean(x, random.pick<Extents>({{1, 2}, {3}, {2}})));
      case 10:
      case 11: return unary(random.pick({Unary::relu, Unary::relu6, Unary::relu, Unary::tanh, Unary::softmax}), x);
      case 12: return pool(x, random.one_in(2), window());
      case 13: return in[3] > 20 ? dense(x, channels) : concatenate(x, same_shape_as(x), random.pick({3, 3, 1}));
      case 14: return reshape(x, {in[0], in[2], in[1], in[3]});
      case 15: return dense(x, channels);
      case 16: return resize(x, between(1, in[1] + 3), between(1, in[2] + 3));
      default:
        return in[1] * in[2] > 200 ? pool(x, false, {2, 2})
                                   : deconv(x, between(1, 6), {between(2, 4), 2, true, fused()});
    }
  }
};

/// Bytes must be equal, and floats as near as another order of summation leaves them.
inline void check_agreement(const std::vector<std::string>& actual, const std::vector<std::string>& expected,
                            tflite::Type type) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (type == tflite::Type::float32) {
      CHECK(distance(actual.at(index), expected[index]) < 2e-5F);
    } else {
      CHECK((actual.at(index) == expected[index]));
    }
  }
}

inline std::vector<std::string> outputs_of(lapwing::Session session) {
  fill_inputs(session);
  return run(session);
}

}  // namespace test

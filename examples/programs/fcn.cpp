// The decoders of FCN-32s, FCN-16s and FCN-8s (Long et al., 2015), from VGG's features of a 288x352 image to the scores
// of 21 classes. The weights are seeded, not trained.

#include "seeded.hpp"

using namespace lapwing;
using namespace seeded;

constexpr Index classes = 21;

template <Index Channels>
auto score() {
  return conv<Channels, classes, 1>(stride<1>);
}

template <Index Factor>
auto enlarge() {
  return deconv<classes, classes, 2 * Factor>(stride<Factor> | same_padding);
}

int main() {
  const auto pool3 = values<1, 36, 44, 256>(1);
  const auto pool4 = values<1, 18, 22, 512>(1);
  const auto fc7 = values<1, 9, 11, 4096>(1);
  Tensor<float, 1, 288, 352, classes> scores;

  const auto score3 = score<256>();
  const auto score4 = score<512>();
  const auto score7 = score<4096>();
  const auto first_doubling = enlarge<2>();
  const auto second_doubling = enlarge<2>();
  const auto times8 = enlarge<8>();
  const auto times16 = enlarge<16>();
  const auto times32 = enlarge<32>();
  const Add add{backend};

  // A call with no output returns a new tensor, whose shape the compiler works out.
  const auto fused4 = [&] { return add(first_doubling(score7(fc7)), score4(pool4)); };
  const auto fcn32 = [&] { return times32(score7(fc7), scores); };
  const auto fcn16 = [&] { return times16(fused4(), scores); };
  const auto fcn8 = [&] { return times8(add(second_doubling(fused4()), score3(pool3)), scores); };
  return report("FCN-32s", fcn32, scores) || report("FCN-16s", fcn16, scores) || report("FCN-8s", fcn8, scores);
}

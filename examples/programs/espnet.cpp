// ESPNet (Mehta et al., 2018) for 512x1024 images and 20 classes. The weights are seeded, not trained. It shows a layer
// of your own, and skip connections without a copy: layers write their channels side by side into one tensor.

#include "seeded.hpp"

using namespace lapwing;
using namespace seeded;

using Input = TensorView<const float, any_shape>;
using Output = TensorView<float, any_shape>;

/// Five convolutions of growing dilation, side by side. From the third on, each is added to the one before it.
template <Index Channels>
class Pyramid : public Layer<Pyramid<Channels>> {
  static constexpr Index part = Channels / 5;

  template <Index Dilation, Index Out = part>
  static auto dilated() {
    return conv<part, Out, 3>(dilation<Dilation> | same_padding);
  }
  static auto branches() {
    return Branches{dilated<1, Channels - 4 * part>(), dilated<2>(), dilated<4>(), dilated<8>(), dilated<16>()};
  }
  using Convolutions = decltype(branches());
  Convolutions convolutions_ = branches();

 public:
  Index threads() const { return convolutions_.threads(); }
  static constexpr Result<Shape> output_shape(const Shape& input) { return Convolutions::output_shape(input); }

  template <Element In>
  static constexpr Index scratch_bytes(const Shape& input, Index threads) {
    return Convolutions::template scratch_bytes<In>(input, threads);
  }

  Result<> apply(const Input& x, const Output& y, Scratch scratch) const {
    Result<> done = convolutions_.apply(x, y, scratch);
    for (Index first = Channels - 3 * part; done && first < Channels; first += part) {
      const Output sum = y.channels({first, first + part});
      done = Add{backend}(sum, y.channels({first - part, first}), sum);
    }
    return done;
  }
};

template <Index In, Index Out>
auto down() {
  return Sequential{conv<In, Out / 5, 3>(stride<2> | padding<1, 1>), Pyramid<Out>{}, prelu()};
}

template <Index Channels>
auto esp() {
  const Sequential body{conv<Channels, Channels / 5, 1>(stride<1>), Pyramid<Channels>{}};
  return Sequential{Residual{body, Add{backend}}, prelu()};
}

int main() {
  constexpr Index classes = 20;
  const auto up = [] { return deconv<classes, classes, 2>(stride<2>); };
  const AveragePool2d halve{backend, size2d<3>, stride<2> | padding<1, 1>};
  const Sequential stem{conv<3, 16, 3>(stride<2> | padding<1, 1>), prelu()};
  const Sequential middle{down<19, 64>(), Branches{Sequential{esp<64>(), esp<64>()}, Identity{}}};
  const Sequential four{esp<128>(), esp<128>(), esp<128>(), esp<128>()};
  const Sequential deep{down<131, 128>(), Branches{Identity{}, Sequential{four, four}},
                        conv<256, classes, 1>(stride<1>), up()};
  const Sequential decoder{Branches{conv<131, classes, 1>(stride<1>), deep},
                           prelu(),
                           conv<2 * classes, classes / 5, 1>(stride<1>),
                           Pyramid<classes>{},
                           prelu(),
                           up(),
                           prelu()};
  const Sequential head{conv<19 + classes, classes, 3>(same_padding), prelu(), up()};

  const auto image = values<1, 512, 1024, 3>(1);
  Tensor<float, 1, 256, 512, 19 + classes> half;  // The stem's channels, the image's, and the decoder's.
  Tensor<float, 1, 128, 256, 131> quarter;        // The middle's, and the image's.
  Tensor<float, 1, 512, 1024, classes> scores;
  constexpr Index bytes = std::max({arena_bytes<decltype(stem), decltype(image), threads>,
                                    arena_bytes<decltype(middle), Tensor<float, 1, 256, 512, 19>, threads>,
                                    arena_bytes<decltype(decoder), decltype(quarter), threads>,
                                    arena_bytes<decltype(head), decltype(half), threads>});
  HeapStorage memory{bytes};
  const Scratch arena{memory.data(), bytes};

  const auto run = [&] {
    stem(image, half.view().channels({0, 16}), arena).value();
    halve(image, half.view().channels({16, 19}), arena).value();
    middle(half.view().channels({0, 19}), quarter.view().channels({0, 128}), arena).value();
    halve(half.view().channels({16, 19}), quarter.view().channels({128, 131}), arena).value();
    decoder(quarter, half.view().channels({19, 19 + classes}), arena).value();
    head(half, scores, arena).value();
  };
  return report("ESPNet", run, scores, bytes);
}

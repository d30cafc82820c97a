// ENet (Paszke et al., 2016) for 512x512 images and 12 classes, as one composed layer. The weights are seeded, not
// trained. The decoder's shortcuts repeat each pixel, where the paper puts it back at its pooling index.

#include <memory>

#include "seeded.hpp"

using namespace lapwing;
using namespace seeded;

/// Narrows to a quarter of the channels, filters, and widens again.
template <Index In, Index Out, LayerLike... Filters>
auto narrowed(Filters... filters) {
  return Sequential{conv<In, Out / 4, 1>(stride<1>), prelu(), filters..., prelu(), conv<Out / 4, Out, 1>(stride<1>)};
}

template <Index Channels, Index Dilation = 1>
auto bottleneck() {
  const auto filter = conv<Channels / 4, Channels / 4, 3>(dilation<Dilation> | same_padding);
  return Sequential{Residual{narrowed<Channels, Channels>(filter), Add{backend}}, prelu()};
}

auto asymmetric() {
  const auto body = narrowed<128, 128>(conv<32, 32, 5, 1>(same_padding), conv<32, 32, 1, 5>(same_padding));
  return Sequential{Residual{body, Add{backend}}, prelu()};
}

template <Index In, Index Out>
auto down() {
  const Sequential body{conv<In, Out / 4, 2>(stride<2>), prelu(), conv<Out / 4, Out / 4, 3>(same_padding), prelu(),
                        conv<Out / 4, Out, 1>(stride<1>)};
  const Sequential shortcut{MaxPool2d{backend, size2d<2>, stride<2>},
                            Pad{backend, extents<0, 0, 0, 0>, extents<0, 0, 0, Out - In>}};
  return Sequential{Residual{body, shortcut, Add{backend}}, prelu()};
}

template <Index In, Index Out, Index Size>
auto up() {
  const auto body = narrowed<In, Out>(deconv<Out / 4, Out / 4, 3>(stride<2> | same_padding));
  const Sequential shortcut{conv<In, Out, 1>(stride<1>), Resize{backend, size2d<Size>, Interpolation::nearest}};
  return Residual{body, shortcut, Add{backend, relu}};
}

auto context_stage() {
  return Sequential{bottleneck<128>(), bottleneck<128, 2>(), asymmetric(), bottleneck<128, 4>(),
                    bottleneck<128>(), bottleneck<128, 8>(), asymmetric(), bottleneck<128, 16>()};
}

int main() {
  const Sequential stem{Branches{conv<3, 13, 3>(stride<2> | padding<1, 1>), MaxPool2d{backend, size2d<2>, stride<2>}},
                        prelu()};
  const Sequential encoder{down<16, 64>(),   bottleneck<64>(), bottleneck<64>(), bottleneck<64>(),
                           bottleneck<64>(), down<64, 128>(),  context_stage(),  context_stage()};
  const Sequential decoder{up<128, 64, 128>(), bottleneck<64>(), bottleneck<64>(),
                           up<64, 16, 256>(),  bottleneck<16>(), deconv<16, 12, 2>(stride<2>)};
  const Sequential enet{stem, encoder, decoder};

  const auto image = values<1, 512, 512, 3>(1);
  Tensor<float, 1, 512, 512, 12> scores;  // Another shape would not compile.
  const auto arena = std::make_unique<Arena<decltype(enet), decltype(image), threads>>();
  return report(
      "ENet", [&] { return enet(image, scores, *arena); }, scores, arena->size());
}

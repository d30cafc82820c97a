// Takes the noise out of speech as it arrives, 8 ms at a time, and times one such step. The model is the first stage of
// DTLN: from a spectrum's magnitudes and its own state, it gives a factor for each frequency, and its next state.
//
// The sound is 16-bit mono at 16 kHz with no header, as from `arecord -t raw -f S16_LE -r 16000`.

#include <algorithm>
#include <array>
#include <complex>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <unsupported/Eigen/FFT>

#include "lapwing/analysis/measure.hpp"
#include "lapwing/backends/runtime_isa.hpp"
#include "lapwing/linked.hpp"
#include "lapwing/reports/table.hpp"

using namespace lapwing;

constexpr int window = 512;
constexpr int hop = 128;
constexpr int bins = window / 2 + 1;
constexpr float overlap = window / float{hop};
constexpr float full_scale = 32768;

/// With the state fed back after each run. `session.reset()` would start a new stream.
Session open_denoiser(const char* path) {
  Session plain = *linked::load(path, AnyBackend{});
  if (plain.inputs().size() != 2 || plain.outputs().size() != 2)
    throw std::invalid_argument{"the model must take magnitudes and a state, and give factors and a state"};
  return *linked::load(path, *runtime_simd(), {.feedback = {{plain.outputs()[1].name, plain.inputs()[1].name}}});
}

int main(int count, char** arguments) try {
  if (count != 4) throw std::invalid_argument{"usage: stream_audio MODEL NOISY.raw CLEAN.raw"};
  Session session = open_denoiser(arguments[1]);
  const auto magnitudes = *session.input().as<float, 1, 1, bins>();
  const auto factors = *session.output().as<float, 1, 1, bins>();
  std::ifstream noisy{arguments[2], std::ios::binary};
  if (!noisy) throw std::invalid_argument{std::string{"cannot read "} + arguments[2]};
  for (const char* input : {arguments[1], arguments[2]}) {
    if (std::error_code absent; std::filesystem::equivalent(input, arguments[3], absent))
      throw std::invalid_argument{std::string{"the output would overwrite "} + input};
  }
  std::ofstream clean{arguments[3], std::ios::binary};

  Eigen::FFT<float> fft{{}, Eigen::FFT<float>::HalfSpectrum};
  std::array<std::int16_t, hop> samples{};
  std::array<float, window> heard{}, filtered{}, sums{};
  std::array<std::complex<float>, bins> spectrum{};
  while (clean && noisy.read(reinterpret_cast<char*>(samples.data()), sizeof samples)) {
    std::ranges::transform(samples, std::shift_left(heard.begin(), heard.end(), hop),
                           [](float sample) { return sample / full_scale; });
    fft.fwd(spectrum.data(), heard.data(), window);
    for (int bin = 0; bin < bins; ++bin) magnitudes(0, 0, bin) = std::abs(spectrum[bin]);
    session.run().value();
    for (int bin = 0; bin < bins; ++bin) spectrum[bin] *= factors(0, 0, bin);
    fft.inv(filtered.data(), spectrum.data(), window);

    // Windows overlap, so a sample is complete three steps after it came.
    std::fill(std::shift_left(sums.begin(), sums.end(), hop), sums.end(), 0.0F);
    for (int at = 0; at < window; ++at) sums[at] += filtered[at] / overlap;
    for (int at = 0; at < hop; ++at)
      samples[at] = static_cast<std::int16_t>(std::clamp(sums[at] * full_scale, -full_scale, full_scale - 1));
    clean.write(reinterpret_cast<const char*>(samples.data()), sizeof samples).flush();
  }
  if (!clean) throw std::invalid_argument{std::string{"cannot write "} + arguments[3]};

  std::cerr << to_table(*measure(session));  // Not on stdout, which can be the sound.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

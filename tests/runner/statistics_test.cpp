// Summaries against values worked out by other means.

#include "lapwing/runner/statistics.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <vector>

using namespace lapwing;
using detail::SampleSet;
using detail::Stability;
using detail::Statistics;
using doctest::Approx;

TEST_CASE("the summary of ten samples is NumPy's") {
  double buffer[10];
  SampleSet samples{buffer};
  for (const double sample : {7, 1, 9, 4, 30, 2, 8, 3, 6, 5}) samples.add(sample);
  const Statistics summary = samples.summarize();
  CHECK(summary.lowest == 1);
  CHECK(summary.highest == 30);
  CHECK(summary.median == 5.5);
  CHECK(summary.mean == Approx(7.5));
  CHECK(summary.p90 == Approx(11.1));
  CHECK(summary.p99 == Approx(28.11));
  CHECK(summary.deviation == Approx(8.316649966583099));
  CHECK(summary.median_low == 2);
  CHECK(summary.median_high == 9);
}

TEST_CASE("the median's interval covers at least 95%, and is at most one rank wider than it need be") {
  for (Index count = 6; count <= 1000; ++count) {
    const auto missed = [&](Index outside) {
      double chance = std::pow(0.5, count);
      double sum = 0;
      for (Index below = 0; below <= outside; ++below) {
        sum += chance;
        chance *= static_cast<double>(count - below) / static_cast<double>(below + 1);
      }
      return 2 * sum;
    };
    CAPTURE(count);
    CHECK(missed(detail::outside_median_interval(count)) <= 0.05);
    CHECK(missed(detail::outside_median_interval(count) + 2) > 0.05);
  }
}

TEST_CASE("past its buffer, a set keeps an even spread and exact extremes") {
  std::vector<double> buffer(65);
  SampleSet samples{buffer};
  for (int sample = 1; sample <= 100'000; ++sample) samples.add(sample);
  const Statistics summary = samples.summarize();
  CHECK(summary.samples >= 32);
  CHECK(summary.samples <= 64);
  CHECK(summary.lowest == 1);
  CHECK(summary.highest == 100'000);
  CHECK(summary.mean == Approx(50'000.5));
  CHECK(summary.median == Approx(50'000).epsilon(0.05));
  CHECK(summary.stability == Stability::drifting);
}

TEST_CASE("thinning out does not hide a period of two") {
  double buffer[64];
  SampleSet samples{buffer};
  for (int index = 0; index < 4096; ++index) samples.add(index % 2 == 0 ? 100 : 200);
  CHECK(samples.summarize().stability != Stability::stable);
}

TEST_CASE("one to five samples are summarised, and are too few") {
  for (int count = 1; count <= 5; ++count) {
    double buffer[8];
    SampleSet samples{buffer};
    for (int index = 0; index < count; ++index) samples.add(4);
    const Statistics summary = samples.summarize();
    CHECK(summary.median_low == 4);
    CHECK(summary.p99 == 4);
    CHECK(summary.deviation == 0);
    CHECK(summary.stability == Stability::few_samples);
  }
}

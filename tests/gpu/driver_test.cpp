// What the GPU asks of its driver, and what it does when that fails.

#include "gpu/driver.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "lapwing/reports/profile.hpp"
#include "support/files.hpp"
#include "support/net.hpp"

using namespace lapwing;
using test::contains;
using test::Net;

namespace {

struct SmallNet : Net {
  SmallNet() { depthwise(conv(input({1, 8, 8, 4}), 8, {3}), {3}); }

  HostResult<Session> on(const std::shared_ptr<Gpu>& gpu) { return test::session_of(graph(), {}, {.devices = {gpu}}); }
};

}  // namespace

TEST_CASE("a run is one submission, and allocates and records nothing") {
  SmallNet net;
  Session session = *net.on(*test::open_as(test::capable_driver));
  const test::Driver before = test::driver;
  for (int run = 0; run < 3; ++run) session.run().value();
  CHECK(test::driver.allocations == before.allocations);
  CHECK(test::driver.recordings == before.recordings);
  CHECK(test::driver.submissions == before.submissions + 3);
  CHECK(session.device_use().at(0).memory_bytes >= 4 * (8 * 8 * (4 + 8) + 8 * 9 * 4));
}

TEST_CASE("a profile has the upload, each node and the download, where the driver has timestamps") {
  SmallNet net;
  for (const test::Driver& claims : {test::capable_driver, test::plain_driver}) {
    Session session = *net.on(*test::open_as(claims));
    const std::vector<NodeTiming> rows = *profile(session, 2);
    std::string ops;
    for (const NodeTiming& row : rows) {
      ops += std::string{row.op} + " ";
      CHECK(row.kernel.starts_with("gpu"));
      CHECK(row.median_ns > 0);
    }
    CHECK(ops == (claims.has_timestamps ? "upload conv2d depthwise_conv2d download " : "region "));
  }
}

TEST_CASE("a GPU is chosen by index or by part of its name") {
  const std::string name = test::open_as({}).value()->info().name;
  CHECK(test::open_as({}, {.device = name.substr(1, 4)}).value()->info().name == name);
  CHECK(test::open_as({}, {.device = "0"}).value()->info().index == 0);
  for (const char* absent : {"99", "abacus"}) {
    const auto gpu = test::open_as({}, {.device = absent});
    REQUIRE(!gpu);
    CHECK(contains(gpu.error().message(), name));
  }
}

TEST_CASE("a software driver is chosen only when it is named, or there is no other") {
  using detail::vulkan::Adapter;
  const Adapter software{.info = {.index = 0, .name = "Pipe", .kind = GpuKind::software}};
  const Adapter integrated{.info = {.index = 1, .name = "Small", .kind = GpuKind::integrated}};
  const Adapter discrete{.info = {.index = 2, .name = "Large", .kind = GpuKind::discrete}};
  const Adapter old{.info = {.index = 3, .name = "Old", .kind = GpuKind::discrete, .lacks = "Vulkan 1.1"}};
  const auto chosen = [](const std::vector<Adapter>& adapters, const char* wanted) {
    const auto adapter = detail::guarded([&] { return detail::vulkan::choose_adapter(adapters, wanted); });
    return adapter ? adapter->info.name : adapter.error().message();
  };
  CHECK(chosen({software, integrated, discrete}, "") == "Large");
  CHECK(chosen({software, old, integrated}, "") == "Small");
  CHECK(chosen({software, discrete}, "pipe") == "Pipe");
  CHECK(chosen({software}, "") == "Pipe");
  CHECK(chosen({software, old}, "") == "the GPU 'Old' lacks Vulkan 1.1");
  CHECK(contains(chosen({}, ""), "no GPU was found"));
}

TEST_CASE("each failure of the driver is a clear error, and leaves the outputs as they were") {
  SmallNet net;
  const auto message_of = [](const auto& result) { return std::string{result ? "" : result.error().message()}; };
  CHECK(contains(message_of(open_gpu({}, nullptr)), "the Vulkan loader is not installed"));
  CHECK(contains(message_of(test::open_as({.rounds_to_even = false})), "lacks floats that round to even"));
  CHECK(contains(message_of(net.on(*test::open_as({.allocation = VK_ERROR_OUT_OF_DEVICE_MEMORY}))),
                 "the GPU ran out of memory while allocating"));
  CHECK(contains(message_of(net.on(*test::open_as({.most_buffer_bytes = 2000}))),
                 "needs a buffer of 2048 bytes, and this GPU gives a shader at most 2000"));

  Session session = *net.on(*test::open_as({}));
  test::fill_inputs(session);
  const std::string before = test::run(session).at(0);
  test::fill_inputs(session, 2);
  test::driver.submission = VK_ERROR_DEVICE_LOST;
  CHECK(contains(message_of(session.run()), "the GPU was lost"));
  CHECK(std::ranges::equal(session.output().bytes(), test::bytes_of(before)));
}

TEST_CASE("the driver is given a pipeline cache only if that is intact") {
  SmallNet net;
  std::shared_ptr<Gpu> gpu = *test::open_as({});
  REQUIRE(net.on(gpu));
  const std::vector<std::byte> stored = *gpu->pipeline_cache();
  gpu.reset();
  const auto is_read = [](const std::vector<std::byte>& bytes) {
    REQUIRE(test::open_as({}, {.pipeline_cache = bytes}));
    return test::driver.cache_bytes_read > 0;
  };
  CHECK(is_read(stored));
  CHECK(!is_read({stored.begin(), stored.end() - 1}));
  for (const std::size_t place : {std::size_t{0}, stored.size() / 2, stored.size() - 1}) {
    std::vector<std::byte> damaged = stored;
    damaged[place] ^= std::byte{1};
    CHECK(!is_read(damaged));
  }
}

TEST_CASE("a long product is cut into several submissions") {
  Net net;
  net.conv(net.input({1, 64, 64, 128}), 256, {3});
  Session session = *test::session_of(net.graph(), {}, {.devices = {*test::open_as({})}});
  std::ranges::fill(*session.input().elements<float>(), 1.0F);
  const long before = test::driver.submissions;
  const std::vector<float> output = test::floats_of(test::run(session).at(0));
  CHECK(test::driver.submissions - before == 2);
  // Away from the edges, every pixel of a flat image gives the same.
  CHECK(output[65 * 256] != 0);
  CHECK(output[65 * 256] == output[(62 * 64 + 62) * 256]);
}

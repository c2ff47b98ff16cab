#include "clkit/measure/benchmark.hpp"

#include "clkit/error.hpp"
#include "measure/rig.hpp"
#include "measure/runs.hpp"
#include "measure/timing.hpp"
#include "support/device.hpp"

namespace clkit::measure {
namespace {

Shape square(Index side) { return {side, side}; }

TEST_CASE("a family that fails loses no other") {
  int calls = 0;
  const auto fails_to_plan = [](Queue&, auto&, auto&) -> Call { throw Error("no plan"); };
  const auto fails_to_run = [](Queue&, auto&, auto&) -> Call {
    return [](Queue&) { throw Error("no run"); };
  };
  const auto works = [&](Queue&, auto&, auto&) -> Call { return [&](Queue&) { ++calls; }; };
  const DeviceResults results =
      benchmark(test::native_device(), {.side = 64},
                {{"a", square, 1, fails_to_plan}, {"b", square, 1, fails_to_run}, {"c", square, 3, works}});
  REQUIRE(results.kernels.size() == 3);
  CHECK(results.kernels[0].error == "no plan");
  CHECK(results.kernels[1].error == "no run");
  CHECK_FALSE(results.share_of_copy(results.kernels[1]));
  CHECK(results.kernels[2].error.empty());
  CHECK(results.kernels[2].bytes == 3 * 64 * 64 * 4);
  CHECK(results.share_of_copy(results.kernels[2]));
  CHECK(calls > 3);
}

TEST_CASE("a device that cannot be opened gives errors and no figures") {
  Device gone = test::native_device();
  gone.id = nullptr;
  const DeviceResults results = benchmark(gone, {.only = {"scale"}});
  for (const char* name : {"copy", "launch", "scale"})
    CHECK_THAT(results.find(name)->error, mentions("open " + gone.name));
}

TEST_CASE("the side is halved until the arrays fit") {
  Device device{.name = "card", .kind = DeviceKind::gpu};
  device.memory_bytes = Index{16} << 30;
  device.max_buffer_bytes = Index{4} << 30;
  CHECK(fitting_side(device, {}) == 8192);
  CHECK(fitting_side(device, 1000) == 1000);
  CHECK(fitting_side(device, largest_side) == 16384);
  device.memory_bytes = Index{512} << 20;
  CHECK(fitting_side(device, {}) == 2048);
  device.max_buffer_bytes = Index{16} << 20;
  CHECK(fitting_side(device, {}) == 1024);
  CHECK_THROWS_AS(fitting_side(device, 0), Error);
}

TEST_CASE("every workload's input fits the rig at any side") {
  for (const Workload& workload : workloads()) {
    for (const Index side : {23, 64, 65, 181, 1000, 4096, 32768}) {
      const Index count = element_count(workload.shape(side));
      CHECK((count > 0 && count <= 2 * side * side));
    }
  }
}

TEST_CASE("every workload can be planned, in the memory that the side allows for") {
  for (const Workload& workload : workloads()) {
    for (const Index side : {smallest_side, Index{181}, Index{2048}}) {
      INFO(workload.name << " at side " << side);
      Queue rehearsal{Context{test::native_device()}.dry_run()};
      const Array<float> input{rehearsal.context(), {2 * side * side}};
      const Array<float> output{rehearsal.context(), input.shape()};
      const Call call = workload.plan(rehearsal, start_of(input, workload.shape(side)), output);
      if (side == 2048) CHECK(rehearsal.context().memory_use().bytes <= 64 * side * side);
    }
  }
}

TEST_CASE("quantiles are NumPy's") {
  CHECK(quantile({7}, 0.75) == 7);
  CHECK(quantile({4, 1, 10, 2}, 0.5) == 3);
  CHECK(quantile({4, 1, 10, 2}, 0.75) == 5.5);
}

}  // namespace
}  // namespace clkit::measure

#include "support/device.hpp"

#include "clkit/runtime/source.hpp"
#include "support/catch.hpp"

using namespace clkit;

namespace {

std::vector<Device> workstation() {
  return {{.index = 0,
           .name = "Big CPU",
           .kind = DeviceKind::cpu,
           .has_fp64 = true,
           .shares_host_memory = true,
           .compute_units = 256,
           .clock_mhz = 4000},
          {.index = 1,
           .name = "Integrated Graphics",
           .kind = DeviceKind::gpu,
           .shares_host_memory = true,
           .compute_units = 96,
           .clock_mhz = 1500},
          {.index = 2, .name = "Card 4090", .kind = DeviceKind::gpu, .compute_units = 40, .clock_mhz = 1500}};
}

}  // namespace

TEST_CASE("devices are chosen by kind, strength, index or name, never by position") {
  const auto chosen = [](const DeviceRequest& request) {
    return select_device(request, workstation()).index;
  };
  CHECK(chosen({"GPU"}) == 2);
  CHECK(chosen({"cpu"}) == 0);
  CHECK(chosen({"1"}) == 1);
  CHECK(chosen({"4090"}) == 2);
  CHECK(chosen({"integrated"}) == 1);
  CHECK(chosen({" "}) == 2);  // Every name holds a space.
  CHECK(chosen({" ", true}) == 0);
}

TEST_CASE("a failed choice says why") {
  CHECK_THROWS_WITH(select_device({}, {}), mentions("pocl-opencl-icd"));
  CHECK_THROWS_WITH(select_device({"7"}, workstation()), mentions("2 (Card 4090, gpu) does not match \"7\""));
  CHECK_THROWS_WITH(select_device({"gpu", true}, workstation()), mentions("has no double precision"));
  CHECK_THROWS_WITH(lane_defines<double>(test::modest_gpu(), 1), mentions("has no double precision"));
}

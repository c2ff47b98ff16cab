#include "clkit/stream/budget.hpp"

#include "clkit/fft/fft.hpp"
#include "support/catch.hpp"
#include "support/device.hpp"

using namespace clkit;

TEST_CASE("the ledger counts an array for as long as any view of it lives") {
  const Context context;
  View<float> part = Array<float>{context, {10, 100}}[3];
  static_cast<void>(Array<double>{context, {200}});
  CHECK(context.memory_use().bytes == 4000);
  part = {};
  CHECK(context.memory_use().bytes == 0);
  CHECK(context.memory_use().peak_bytes == 5600);
  CHECK(context.memory_use().largest_buffer_bytes == 4000);
}

TEST_CASE("a dry run measures work of any size, and neither compiles nor allocates") {
  const Context context;
  const Shape shape{4099, 4096, 4096};
  const stream::Need need = stream::measure(context, [&](Queue& queue) {
    const Array<std::complex<float>> values{queue.context(), shape};
    Fft<float>{queue, shape, FftDirection::forward}(queue, values, values);
  });
  CHECK(need.largest_buffer_bytes >= 8 * element_count(shape));
  CHECK(need.device_bytes > need.largest_buffer_bytes);
  CHECK(context.memory_use().peak_bytes == 0);
  CHECK(context.build_counts().compiled + context.build_counts().loaded == 0);
}

TEST_CASE("limits name the one that is exceeded, and the bytes needed") {
  Device device = test::native_device();
  device.memory_bytes = 10'000;
  device.max_buffer_bytes = 3000;
  const stream::Limits limits{{.bytes = 9000}, device};
  CHECK(limits.allow({8000, 3000, 1000}));
  CHECK_THAT(limits.shortfall({8000, 3001, 0}), mentions("3001 bytes in one buffer"));
  CHECK_THAT(limits.shortfall({8001, 3000, 0}), mentions("can spare 8000"));
  CHECK(limits.shortfall({8000, 3000, 1001}) == "needs 9001 bytes, but the memory budget is 9000");
  CHECK_THROWS_WITH((stream::Limits{{.bytes = 0}, device}), mentions("must be positive"));
}

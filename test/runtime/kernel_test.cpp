#include "clkit/runtime/kernel.hpp"

#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "runtime/profiler.hpp"
#include "support/catch.hpp"
#include "support/device.hpp"

using namespace clkit;

namespace {

const Source offset_source{"offset.cl", R"(
kernel void offset(CK_VIEW(float, image), float amount) {
  const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (CK_INSIDE3(image, z, y, x)) CK_AT3(image, z, y, x) += amount;
})"};
using Offset = Kernel<View<float>, float>;

}  // namespace

TEST_CASE("a kernel reaches exactly the elements of a strided view") {
  Queue queue{Context{}};
  Offset offset{queue.context(), {offset_source, "offset"}};
  const Array<float> image = queue.upload(std::vector<float>(12, 0.F), {3, 4});
  const View<float> part = image.sliced(0, 2, 2, -2).sliced(1, 1, 2);
  offset(queue, over(part.layout()), part, 5.F);
  CHECK(queue.download(image) == std::vector<float>{0, 5, 5, 0, 0, 0, 0, 0, 0, 5, 5, 0});
}

TEST_CASE("launches may be longer than 65535 groups on every axis") {
  Queue queue{Context{}};
  Offset offset{queue.context(), {offset_source, "offset"}};
  const Array<float> values = queue.upload(std::vector<float>(70'001, 0.F), {70'001});
  for (const Shape& shape : {Shape{70'001, 1, 1}, Shape{70'001, 1}}) {
    const View<float> tall = values.reshaped(shape);
    offset(queue, over(tall.layout()), tall, 1.F);
  }
  CHECK(queue.download(values) == std::vector<float>(70'001, 2.F));
}

TEST_CASE("build errors name the real file and line") {
  const Context context;
  const Source after_include{"mine.cl",
                             "#if 0\n#include \"runtime/lanes.cl\"\n#endif\nkernel void f() { oops; }"};
  CHECK_THROWS_WITH((Kernel<>{context, {after_include, "f"}}), mentions("mine.cl:4:"));
  const Source lacks_defines{"mine.cl", "#include \"runtime/lanes.cl\"\nkernel void f() {}"};
  CHECK_THROWS_WITH((Kernel<>{context, {lacks_defines, "f"}}), mentions("runtime/lanes.cl:5:"));
  CHECK_THROWS_WITH((Kernel<>{context, {{"mine.cl", "#include \"nowhere.cl\""}, "f"}}),
                    mentions("nowhere.cl"));
  CHECK_THROWS_WITH((Kernel<>{context, {offset_source, "absent"}}), mentions("absent"));
}

TEST_CASE("names and defines cannot add lines to a program") {
  const Source odd_name{"a\"\n#error injected ?\?/", offset_source.text};
  CHECK_NOTHROW((Offset{Context{}, {odd_name, "offset"}}));
  CHECK_THROWS_WITH((Define{"A", "1\n#error"}), mentions("single line"));
  CHECK_THROWS_WITH((Define{"A B", 1}), mentions("not a macro name"));
}

TEST_CASE("a required group size retreats to what the device allows") {
  Device device = test::native_device();
  device.max_group_size = 3;
  Queue queue{Context{device}};
  const Source source{"size.cl",
                      "kernel REQUIRE_GROUP_SIZE void size(CK_VIEW(int, out)) {"
                      "  CK_AT1(out, get_local_id(0)) = GROUP_SIZE; }"};
  Kernel<View<int>> size{queue.context(), 64, [&](int) { return KernelSpec{source, "size"}; }};
  REQUIRE(size.group_size() == 2);
  const Array<int> out{queue.context(), {2}};
  size(queue, {.items = {1}}, out);
  CHECK(queue.download(out) == std::vector{2, 2});
}

TEST_CASE("the profile and the trace hold every kernel and copy") {
  Queue queue{Context{}, {.trace = true}};
  Offset offset{queue.context(), {offset_source, "offset"}};
  const Array<float> image = queue.upload(std::vector<float>(1000), {1000});
  {
    const auto scope = queue.label("say \"hi\"");
    for (int i = 0; i < 5000; ++i) offset(queue, over(image.layout()), image, 1.F);
  }
  CHECK(queue.download(image).back() == 5000);

  const std::vector<ProfileRow> rows = queue.take_profile();
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].label == "upload");
  CHECK(rows[1].label == "say \"hi\"/offset");
  CHECK(rows[1].calls == 5000);
  CHECK(rows[1].bytes == 5000 * 4000);
  CHECK((rows[1].device_ms > 0) == has_timer(queue.device()));
  CHECK(rows[2].label == "download");
  CHECK_THAT(format_profile(rows), mentions("5002"));
  CHECK(queue.take_profile().empty());

  const auto events = nlohmann::json::parse(format_trace(queue.take_trace(), "a\\b\xff"))["traceEvents"];
  REQUIRE(events.size() == 5003);
  CHECK(events[2]["name"] == rows[1].label);
}

TEST_CASE("four threads get the serial answers, on one context and on four") {
  const bool shared = GENERATE(true, false);
  const Context common;
  std::vector<std::vector<float>> results(4);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      Queue queue{shared ? common : Context{}, {.profile = true}};
      Offset offset{queue.context(), {offset_source, "offset"}};
      const Array<float> values = queue.upload(std::vector<float>(777), {777});
      for (int i = 0; i < 100; ++i) offset(queue, over(values.layout()), values, static_cast<float>(t));
      results[t] = queue.download(values);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int t = 0; t < 4; ++t) CHECK(results[t] == std::vector<float>(777, static_cast<float>(100 * t)));
}

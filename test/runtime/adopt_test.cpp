#include <numeric>

#include "clkit/runtime/kernel.hpp"
#include "runtime/status.hpp"
#include "support/catch.hpp"
#include "support/device.hpp"

using namespace clkit;

namespace {

/// What an application with OpenCL code of its own already holds.
struct Application {
  cl_device_id device = test::native_device().id;
  Handle<cl_context> context =
      own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), clReleaseContext);

  [[nodiscard]] Handle<cl_command_queue> queue(cl_command_queue_properties properties = 0) const {
    cl_command_queue created = clCreateCommandQueue(context.get(), device, properties, nullptr);
    return created == nullptr ? nullptr : own(created, clReleaseCommandQueue);
  }
  [[nodiscard]] Handle<cl_mem> buffer(std::size_t floats, cl_mem_flags flags = CL_MEM_READ_WRITE) const {
    return own(clCreateBuffer(context.get(), flags, floats * sizeof(float), nullptr, nullptr),
               clReleaseMemObject);
  }
  [[nodiscard]] Context joined() const { return Context::adopt(context.get(), device); }
};

cl_uint references(const Handle<cl_mem>& buffer) {
  return query<cl_uint>(clGetMemObjectInfo, buffer.get(), CL_MEM_REFERENCE_COUNT, "count");
}

}  // namespace

TEST_CASE("work on adopted handles waits for the caller's event, and the caller for its mark") {
  const Application application;
  const auto own_queue = application.queue();
  const auto shared_queue = application.queue(CL_QUEUE_PROFILING_ENABLE);
  const auto buffer = application.buffer(12);
  Queue queue = Queue::adopt(application.joined(), shared_queue.get(), {.profile = true});
  const auto columns =
      View<float>::adopt(queue.context(), buffer.get(), {.shape = {3, 2}, .strides = {4, 1}, .offset = 1});
  const Source source{"negate.cl", R"(
kernel void negate(CK_VIEW(float, image)) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (CK_INSIDE2(image, y, x)) CK_AT2(image, y, x) *= -1;
})"};
  Kernel<View<float>> negate{queue.context(), {source, "negate"}};

  const auto filled = own(clCreateUserEvent(application.context.get(), nullptr), clReleaseEvent);
  queue.wait_for(filled.get());
  negate(queue, over(columns), columns);
  const Handle<cl_event> negated = queue.mark();

  std::vector<float> host(12);
  std::iota(host.begin(), host.end(), 0.F);
  REQUIRE(clEnqueueWriteBuffer(own_queue.get(), buffer.get(), CL_TRUE, 0, 48, host.data(), 0, nullptr,
                               nullptr) == CL_SUCCESS);
  clSetUserEventStatus(filled.get(), CL_COMPLETE);
  cl_event awaited = negated.get();
  REQUIRE(clEnqueueReadBuffer(own_queue.get(), buffer.get(), CL_TRUE, 0, 48, host.data(), 1, &awaited,
                              nullptr) == CL_SUCCESS);
  CHECK(host == std::vector<float>{0, -1, -2, 3, 4, -5, -6, 7, 8, -9, -10, 11});
  CHECK(queue.take_profile().at(0).label == "negate");
}

TEST_CASE("adopted handles outlive the caller's references, and take none of them") {
  std::optional<Application> application{std::in_place};
  Handle<cl_mem> buffer = application->buffer(4);
  Queue queue = Queue::adopt(application->joined(), application->queue().get());
  const cl_uint before = references(buffer);
  static_cast<void>(View<float>::adopt(queue.context(), buffer.get(), Layout::row_major({4})));
  CHECK(references(buffer) == before);

  const auto view = View<float>::adopt(queue.context(), buffer.get(), Layout::row_major({4}));
  buffer.reset();
  application.reset();
  queue.upload(std::vector<float>{1, 2, 3, 4}, view);
  CHECK(queue.download(view) == std::vector<float>{1, 2, 3, 4});
}

TEST_CASE("a sub-buffer is bounded by its own size, and overlaps its parent") {
  const Application application;
  Queue queue{application.joined()};
  const auto parent = application.buffer(2048);
  const cl_buffer_region region{1024 * sizeof(float), 8 * sizeof(float)};
  const auto child = own(clCreateSubBuffer(parent.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
                         clReleaseMemObject);
  const auto whole = View<float>::adopt(queue.context(), parent.get(), Layout::row_major({2048}));
  const auto part =
      View<float>::adopt(queue.context(), child.get(), {.shape = {2}, .strides = {1}, .offset = 3});
  queue.upload(std::vector<float>{5, 6}, part);
  CHECK(queue.download(whole.sliced(0, 1027, 2)) == std::vector<float>{5, 6});
  CHECK(part.raw().overlaps(whole.raw()));
  CHECK_THROWS_WITH(View<float>::adopt(queue.context(), child.get(), Layout::row_major({9})),
                    mentions("32 bytes"));
}

TEST_CASE("handles that do not fit are refused") {
  const Application application;
  const Application other;
  const Context context = application.joined();
  const Layout four = Layout::row_major({4});
  CHECK_THROWS_WITH(Context::adopt(application.context.get(), nullptr), mentions("not one of its own"));
  CHECK_THROWS_WITH(Queue::adopt(context, other.queue().get()), mentions("another context"));
  CHECK_THROWS_WITH(Queue::adopt(context, application.queue().get(), {.profile = true}),
                    mentions("CL_QUEUE_PROFILING_ENABLE"));
  if (const auto unordered = application.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
    CHECK_THROWS_WITH(Queue::adopt(context, unordered.get()), mentions("out of order"));
  }
  CHECK_THROWS_WITH(View<float>::adopt(context, other.buffer(4).get(), four), mentions("another context"));
  CHECK_THROWS_WITH(View<float>::adopt(context, application.buffer(3).get(), four), mentions("12 bytes"));
  CHECK_THROWS_WITH(View<float>::adopt(context, application.buffer(4, CL_MEM_WRITE_ONLY).get(), four),
                    mentions("write-only"));
  const auto read_only = application.buffer(4, CL_MEM_READ_ONLY);
  CHECK_THROWS_WITH(View<float>::adopt(context, read_only.get(), four), mentions("read-only"));
  CHECK(View<const float>::adopt(context, read_only.get(), four).size() == 4);
}

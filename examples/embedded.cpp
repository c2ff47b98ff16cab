// An application that has its own OpenCL context, queue and buffer. It blurs a cube with clkit, runs a kernel
// of its own on the result, and prints one profile of both.

#include <clkit/clkit.hpp>
#include <iostream>

namespace ck = clkit;

namespace {

const ck::Source floor_source{"floor.cl", R"(
kernel void floor_at(CK_VIEW(T, image), T lowest) {
  const long x = get_global_id(0), y = get_global_id(1);
  if (CK_INSIDE2(image, y, x)) CK_AT2(image, y, x) = max(CK_AT2(image, y, x), lowest);
})"};

constexpr ck::Index planes = 3;
constexpr ck::Index side = 100;
constexpr ck::Index pitch = 128;

std::vector<float> blur_cube(ck::Queue& queue, cl_mem buffer, cl_event filled) {
  const auto cube = ck::View<const float>::adopt(
      queue.context(), buffer, {.shape = {planes, side, side}, .strides = {side * pitch, pitch, 1}});
  const ck::Array<float> blurred{queue.context(), cube.shape()};

  // All compiling and allocating happens here, once.
  ck::Convolution<float> blur{queue, cube[0].shape(), std::vector<float>(9, 1), {3, 3}, {.normalize = true}};
  ck::Kernel<ck::View<float>, float> floor_at{queue.context(), {floor_source, "floor_at", {{"T", "float"}}}};

  queue.wait_for(filled);
  for (ck::Index plane = 0; plane < planes; ++plane) {
    const auto scope = queue.label("plane");
    blur(queue, cube[plane], blurred[plane]);
    floor_at(queue, ck::over(blurred[plane]), blurred[plane], 5);
  }
  return queue.download(blurred);
}

}  // namespace

int main() try {
  cl_device_id device = ck::select_device().id;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue commands = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  const std::size_t bytes = planes * side * pitch * sizeof(float);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  const float level = 9;
  cl_event filled = nullptr;
  clEnqueueFillBuffer(commands, buffer, &level, sizeof level, 0, bytes, 0, nullptr, &filled);

  ck::Queue queue = ck::Queue::adopt(ck::Context::adopt(context, device), commands, {.profile = true});
  const std::vector<float> pixels = blur_cube(queue, buffer, filled);
  std::cout << "corner " << pixels[0] << ", edge " << pixels[1] << ", inside " << pixels[side + 1] << "\n"
            << ck::format_profile(queue.take_profile());

  clReleaseEvent(filled);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(commands);
  clReleaseContext(context);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

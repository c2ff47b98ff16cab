// The least that any OpenCL program does: find the device named by the argument, and open a queue on it.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <string_view>

namespace {

cl_device_id find_device(std::string_view wanted) {
  // Entries that the calls leave null end each list.
  std::array<cl_platform_id, 16> platforms{};
  clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    if (!platform) break;
    std::array<cl_device_id, 64> devices{};
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      if (!device) break;
      std::array<char, 1024> name{};
      clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
      if (std::string_view{name.data()}.find(wanted) != std::string_view::npos) return device;
    }
  }
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  cl_device_id device = find_device(argc > 1 ? argv[1] : "");
  cl_context context = device ? clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr) : nullptr;
  cl_command_queue queue = context ? clCreateCommandQueue(context, device, 0, nullptr) : nullptr;
  if (!queue) {
    std::fputs("open-device: cannot open the device\n", stderr);
    return 1;
  }
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

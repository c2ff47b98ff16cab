#include "clkit/runtime/device.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include "clkit/text.hpp"
#include "runtime/fail.hpp"
#include "runtime/quirks.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

template <class T>
T property(cl_device_id id, cl_device_info name) {
  return query<T>(clGetDeviceInfo, id, name, "query the device");
}

/// What a clGet...IDs call lists. Drivers report "none" as an error.
template <class Id, class Ask>
std::vector<Id> query_ids(Ask ask) {
  cl_uint count = 0;
  if (ask(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(ask(count, ids.data(), nullptr), "list the devices");
  return ids;
}

bool matches(const Device& device, const std::string& selector) {
  if (selector == "all") return true;
  if (selector == "gpu" || selector == "cpu") return selector == to_string(device.kind);
  // Longer numbers are model names, such as 4090.
  const bool is_index = !selector.empty() && selector.size() <= 2 &&
                        selector.find_first_not_of("0123456789") == std::string::npos;
  if (is_index) return std::stoi(selector) == device.index;
  const std::string names = device.name + "\n" + device.platform + "\n" + device.platform_version;
  return lower_case(names).find(selector) != std::string::npos;
}

auto strength(const Device& device) {
  return std::tuple{device.kind == DeviceKind::gpu, device.kind == DeviceKind::cpu,
                    !device.shares_host_memory, Index{device.compute_units} * device.clock_mhz};
}

}  // namespace

std::string_view to_string(DeviceKind kind) {
  if (kind == DeviceKind::other) return "other";
  return kind == DeviceKind::gpu ? "gpu" : "cpu";
}

Device describe_device(cl_device_id id) {
  auto* platform = property<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  const auto text = [id](cl_device_info name) {
    return query_text([&](auto... rest) { return clGetDeviceInfo(id, name, rest...); });
  };
  const auto platform_text = [platform](cl_platform_info name) {
    return query_text([&](auto... rest) { return clGetPlatformInfo(platform, name, rest...); });
  };
  const auto count = [id](cl_device_info name) { return static_cast<int>(property<cl_uint>(id, name)); };
  const auto bytes = [id](cl_device_info name) { return static_cast<Index>(property<cl_ulong>(id, name)); };

  Device device;
  device.id = id;
  device.name = text(CL_DEVICE_NAME);
  device.vendor = text(CL_DEVICE_VENDOR);
  device.version = text(CL_DEVICE_VERSION);
  device.driver = text(CL_DRIVER_VERSION);
  device.platform = platform_text(CL_PLATFORM_NAME);
  device.platform_version = platform_text(CL_PLATFORM_VERSION);
  const auto type = property<cl_device_type>(id, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_GPU) != 0) device.kind = DeviceKind::gpu;
  if ((type & CL_DEVICE_TYPE_CPU) != 0) device.kind = DeviceKind::cpu;
  device.has_fp64 = text(CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos;
  device.shares_host_memory = count(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  device.compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS);
  device.clock_mhz = count(CL_DEVICE_MAX_CLOCK_FREQUENCY);
  device.max_group_size = static_cast<int>(property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  const int native_floats = count(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  if (device.kind == DeviceKind::cpu && native_floats >= 4) device.vector_bytes = 4 * native_floats;
  device.warp_size = quirks::ptx_warp_size(device);
  device.memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE);
  device.max_buffer_bytes = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.local_memory_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE);
  device.cache_bytes = bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  return device;
}

std::vector<Device> list_devices() {
  // Drivers start up during the first listing, and not all of them do so safely from two threads.
  static std::mutex first_listing;
  const std::scoped_lock lock{first_listing};

  std::vector<Device> devices;
  for (cl_platform_id platform : query_ids<cl_platform_id>(clGetPlatformIDs)) {
    const auto of_platform = [&](auto... rest) {
      return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...);
    };
    for (cl_device_id id : query_ids<cl_device_id>(of_platform)) {
      if (property<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_FALSE) continue;
      if (property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) continue;
      devices.push_back(describe_device(id));
      devices.back().index = static_cast<int>(devices.size()) - 1;
    }
  }
  return devices;
}

Device select_device(const DeviceRequest& request) { return select_device(request, list_devices()); }

Device select_device(const DeviceRequest& request, const std::vector<Device>& devices) {
  if (devices.empty()) {
    fail(
        "no OpenCL device found: install your GPU's OpenCL driver (nvidia-opencl-icd, intel-opencl-icd or "
        "rocm-opencl-icd), or pocl-opencl-icd to run on the CPU");
  }
  const char* from_environment = std::getenv("CLKIT_DEVICE");
  const std::string selector =
      request.selector.empty() && from_environment != nullptr ? from_environment : request.selector;

  const Device* best = nullptr;
  std::string passed_over;
  for (const Device& device : devices) {
    std::string reason;
    if (!matches(device, lower_case(selector))) {
      reason = fmt::format("does not match \"{}\"", selector);
    } else if (request.needs_fp64 && !device.has_fp64) {
      reason = "has no double precision";
    } else if (best == nullptr || strength(device) > strength(*best)) {
      best = &device;
    }
    passed_over += fmt::format("{} {} ({}, {}) {}", passed_over.empty() ? "" : ";", device.index, device.name,
                               to_string(device.kind), reason);
  }
  if (best == nullptr) fail("no suitable device:{}", passed_over);
  return *best;
}

}  // namespace clkit

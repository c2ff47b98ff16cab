#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/handle.hpp"
#include "clkit/shape.hpp"

namespace clkit {

enum class DeviceKind { gpu, cpu, other };

/// Values for the parameters of docs/tuning.md, by name. Plans ignore one that is not among its candidates.
using Tuning = std::map<std::string, int, std::less<>>;

/// What plans know of a device. They shape their kernels from these fields alone, so lowering a limit
/// before making a Context makes the device stand in for a weaker one.
struct Device {
  cl_device_id id = nullptr;
  int index = 0;  ///< Position in list_devices().
  std::string name;
  std::string vendor;
  std::string version;
  std::string driver;
  std::string platform;
  std::string platform_version;
  DeviceKind kind = DeviceKind::other;
  bool has_fp64 = false;
  bool shares_host_memory = false;
  int compute_units = 1;
  int clock_mhz = 0;
  int max_group_size = 1;
  int vector_bytes = 0;  ///< Width of a CPU's SIMD registers; 0 where each work-item is one lane.
  int warp_size = 0;     ///< Work-items that runtime/warp.cl can shuffle between; 0 if it cannot.
  Index memory_bytes = 0;
  Index max_buffer_bytes = 0;
  Index local_memory_bytes = 0;
  Index cache_bytes = 0;
  /// If unset, a Context fills in what `clkit tune` stored. Tuning{} asks for the defaults.
  std::optional<Tuning> tuning = {};

  /// How many values of T a work-item handles side by side: 1 on a GPU.
  template <class T>
  [[nodiscard]] int lanes() const {
    return vector_bytes > 0 ? vector_bytes / static_cast<int>(sizeof(T)) : 1;
  }
  [[nodiscard]] int lanes(bool is_double) const { return is_double ? lanes<double>() : lanes<float>(); }
};

std::string_view to_string(DeviceKind kind);

/// Every usable device of every platform. Empty if no driver is installed.
std::vector<Device> list_devices();

/// A device that the caller found, or made by partitioning. Its `index` is 0.
Device describe_device(cl_device_id id);

struct DeviceRequest {
  /// An index, "gpu", "cpu" or part of a name. Empty: CLKIT_DEVICE if set, else any device.
  std::string selector;
  bool needs_fp64 = false;
};

/// The strongest matching device, GPUs first. The error says what to install, or lists each device
/// and why it was passed over.
Device select_device(const DeviceRequest& request = {});
Device select_device(const DeviceRequest& request, const std::vector<Device>& devices);

}  // namespace clkit

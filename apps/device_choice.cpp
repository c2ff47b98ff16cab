#include "device_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "options.hpp"

namespace clkit::cli {
namespace {

std::string in_force(const std::string& selector) {
  const char* const from_environment = std::getenv("CLKIT_DEVICE");
  return selector.empty() && from_environment != nullptr ? from_environment : selector;
}

bool is_all(const std::string& word) { return same_word(word, "all"); }

bool can_select(const DeviceRequest& request, const std::vector<Device>& devices) try {
  select_device(request, devices);
  return true;
} catch (const Error&) {
  return false;
}

cl_platform_id platform_of(const Device& device) {
  cl_platform_id platform = nullptr;
  clGetDeviceInfo(device.id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  return platform;
}

/// A CPU or an integrated GPU would hold a graphics card up, and another driver may list the same hardware.
bool is_peer(const Device& first, const Device& other) {
  return other.kind == first.kind && other.shares_host_memory == first.shares_host_memory &&
         platform_of(other) == platform_of(first);
}

/// Moves the best match from those that are left to those chosen.
void choose_next(const DeviceRequest& request, std::vector<Device>& left, std::vector<Device>& chosen) {
  chosen.push_back(select_device(request, left));
  std::erase_if(left, [&](const Device& device) { return device.id == chosen.back().id; });
}

}  // namespace

bool may_name_several(const std::string& selector) {
  const std::string text = in_force(selector);
  return is_all(text) || text.find(',') != text.npos;
}

std::vector<Device> choose_devices(const DeviceRequest& request, const std::vector<Device>& devices,
                                   bool spreads) {
  const std::string text = in_force(request.selector);
  std::vector<Device> left = devices;
  std::vector<Device> chosen;
  // A device's name may hold commas.
  if (text.find(',') == text.npos || can_select({text}, devices)) {
    choose_next(request, left, chosen);
    std::erase_if(left, [&](const Device& device) { return !is_peer(chosen[0], device); });
    while ((spreads || is_all(text)) && can_select(request, left)) choose_next(request, left, chosen);
    return chosen;
  }
  for (const std::string& word : comma_separated(text)) {
    if (word.empty() || is_all(word))
      throw UsageError(fmt::format("--device: each entry of '{}' must name one device", text));
    const DeviceRequest entry{word, request.needs_fp64};
    const Device best = select_device(entry, devices);
    if (!can_select(entry, left))
      throw UsageError(fmt::format("--device: '{}' names device {} twice", text, best.index));
    choose_next(entry, left, chosen);
  }
  return chosen;
}

std::vector<Device> devices_to_measure(const std::string& selector) {
  const std::vector<Device> devices = list_devices();
  const std::vector<Device> chosen = choose_devices({selector}, devices, true);
  const std::string text = in_force(selector);
  return text.empty() || is_all(text) ? devices : chosen;
}

}  // namespace clkit::cli

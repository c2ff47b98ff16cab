#pragma once

#include "clkit/runtime/device.hpp"

namespace clkit::cli {

/// Whether --device, or else CLKIT_DEVICE, may stand for more than one device. Loads no driver.
bool may_name_several(const std::string& selector);

/// The devices that it stands for, the first for work that cannot be shared. With `spreads`, one word stands
/// for all that it matches, as `all` does.
std::vector<Device> choose_devices(const DeviceRequest& request, const std::vector<Device>& devices,
                                   bool spreads = false);

/// The same for `bench`, where no word, or `all`, stands for every device of any kind.
std::vector<Device> devices_to_measure(const std::string& selector);

}  // namespace clkit::cli

#pragma once

#include "clkit/runtime/context.hpp"

// What `clkit tune` found is kept in the folder "tuning" of the binary cache, in one file a device. It holds
// for the platform, device, driver and kernels that it was checked with.
namespace clkit {

/// Empty if nothing sound is stored for this device.
Tuning stored_tuning(const Device& device, const ContextOptions& options = {});

/// Replaces what is stored, for contexts made from now on; Tuning{} brings back the defaults. Throws if a
/// value is not among its candidates, or if the folder cannot be written to.
void store_tuning(const Device& device, const Tuning& tuning, const ContextOptions& options = {});

}  // namespace clkit

#include "clkit/runtime/context.hpp"

#include <algorithm>
#include <span>

#include "clkit/runtime/tuning.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory_ledger.hpp"
#include "runtime/program_store.hpp"
#include "runtime/status.hpp"

namespace clkit {
namespace {

Handle<cl_context> open(const Device& device) {
  cl_int status = CL_SUCCESS;
  cl_context created = clCreateContext(nullptr, 1, &device.id, nullptr, nullptr, &status);
  check(status, "open " + device.name);
  return own(created, clReleaseContext);
}

std::shared_ptr<const Device> tuned_as(Device device, Tuning tuning) {
  device.tuning = std::move(tuning);
  return std::make_shared<const Device>(std::move(device));
}

}  // namespace

Context::Context(const Device& device, const ContextOptions& options)
    : Context(device, open(device), options) {}

Context::Context(const Device& device, Handle<cl_context> handle, const ContextOptions& options)
    : device_(tuned_as(device, device.tuning ? *device.tuning : stored_tuning(device, options))),
      handle_(std::move(handle)),
      programs_(std::make_shared<ProgramStore>(
          device, handle_, options.cache_dir ? BinaryCache{*options.cache_dir} : BinaryCache{})),
      ledger_(std::make_shared<MemoryLedger>()) {}

Context Context::adopt(cl_context context, cl_device_id device, const ContextOptions& options) {
  constexpr std::string_view action = "adopt a context";
  std::vector<cl_device_id> members(
      query<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES, action));
  check(
      clGetContextInfo(context, CL_CONTEXT_DEVICES, std::span{members}.size_bytes(), members.data(), nullptr),
      action);
  if (std::ranges::find(members, device) == members.end())
    fail("cannot {}: the device is not one of its own", action);
  check(clRetainContext(context), action);
  Handle<cl_context> handle = own(context, clReleaseContext);
  return {describe_device(device), std::move(handle), options};
}

BuildCounts Context::build_counts() const { return programs_->counts(); }

MemoryUse Context::memory_use() const { return ledger_->use(); }

Context Context::with_tuning(Tuning tuning) const {
  Context retuned = *this;
  retuned.device_ = tuned_as(device(), std::move(tuning));
  return retuned;
}

Context Context::dry_run() const {
  Context stand_in = *this;
  stand_in.ledger_ = std::make_shared<MemoryLedger>();
  stand_in.is_dry_run_ = true;
  return stand_in;
}

}  // namespace clkit

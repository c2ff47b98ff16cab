#include "clkit/runtime/context.hpp"

#include "runtime/memory_ledger.hpp"
#include "runtime/program_store.hpp"
#include "runtime/status.hpp"

namespace clkit {

Context::Context(Device device, const ContextOptions& options)
    : device_(std::make_shared<const Device>(std::move(device))), ledger_(std::make_shared<MemoryLedger>()) {
  cl_int status = CL_SUCCESS;
  cl_context created = clCreateContext(nullptr, 1, &device_->id, nullptr, nullptr, &status);
  check(status, "open " + device_->name);
  handle_ = own(created, clReleaseContext);
  programs_ = std::make_shared<ProgramStore>(
      *device_, handle_, options.cache_dir ? BinaryCache{*options.cache_dir} : BinaryCache{});
}

BuildCounts Context::build_counts() const { return programs_->counts(); }

MemoryUse Context::memory_use() const { return ledger_->use(); }

Context Context::dry_run() const {
  Context stand_in = *this;
  stand_in.ledger_ = std::make_shared<MemoryLedger>();
  stand_in.is_dry_run_ = true;
  return stand_in;
}

}  // namespace clkit

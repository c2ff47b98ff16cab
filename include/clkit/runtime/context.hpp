#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clkit/runtime/device.hpp"

namespace clkit {

class MemoryLedger;
class ProgramStore;

struct ContextOptions {
  /// Where binaries and tuning are kept. Unset: BinaryCache::default_directory(). Empty: nowhere.
  std::optional<std::string> cache_dir;
};

struct BuildCounts {
  int compiled = 0;  ///< Programs built from source.
  int loaded = 0;    ///< Programs taken from the cache on disk.
  double seconds = 0;
};

/// Of the arrays made on a context, plans' own among them.
struct MemoryUse {
  Index bytes = 0;
  Index peak_bytes = 0;
  Index largest_buffer_bytes = 0;
};

/// One device with its compiled programs. Copies share them, and may be used from several threads.
class Context {
 public:
  explicit Context(const Device& device = select_device(), const ContextOptions& options = {});

  /// Joins the caller's context on one of its devices. Adopting retains a handle, here and in Queue and
  /// View; the caller's own reference stays the caller's to release.
  static Context adopt(cl_context context, cl_device_id device, const ContextOptions& options = {});

  [[nodiscard]] const Device& device() const { return *device_; }
  [[nodiscard]] cl_context native() const { return handle_.get(); }
  [[nodiscard]] BuildCounts build_counts() const;
  [[nodiscard]] ProgramStore& programs() const { return *programs_; }

  [[nodiscard]] MemoryUse memory_use() const;
  [[nodiscard]] const std::shared_ptr<MemoryLedger>& ledger() const { return ledger_; }

  /// The same context, with its programs and arrays, for plans that are tuned otherwise.
  [[nodiscard]] Context with_tuning(Tuning tuning) const;

  /// A stand-in on which nothing is compiled, run or really allocated. Making a plan there shows in
  /// memory_use() what it would need, however much that is.
  [[nodiscard]] Context dry_run() const;
  [[nodiscard]] bool is_dry_run() const { return is_dry_run_; }

 private:
  Context(const Device& device, Handle<cl_context> handle, const ContextOptions& options);

  std::shared_ptr<const Device> device_;
  Handle<cl_context> handle_;
  std::shared_ptr<ProgramStore> programs_;
  std::shared_ptr<MemoryLedger> ledger_;
  bool is_dry_run_ = false;
};

}  // namespace clkit

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clkit/runtime/device.hpp"

namespace clkit {

class ProgramStore;

struct ContextOptions {
  /// Where binaries are cached. Unset: BinaryCache::default_directory(). Empty: nowhere.
  std::optional<std::string> cache_dir;
};

struct BuildCounts {
  int compiled = 0;  ///< Programs built from source.
  int loaded = 0;    ///< Programs taken from the cache on disk.
  double seconds = 0;
};

/// One device with its compiled programs. Copies share them, and may be used from several threads.
class Context {
 public:
  explicit Context(Device device = select_device(), const ContextOptions& options = {});

  [[nodiscard]] const Device& device() const { return *device_; }
  [[nodiscard]] cl_context native() const { return handle_.get(); }
  [[nodiscard]] BuildCounts build_counts() const;
  [[nodiscard]] ProgramStore& programs() const { return *programs_; }

 private:
  std::shared_ptr<const Device> device_;
  Handle<cl_context> handle_;
  std::shared_ptr<ProgramStore> programs_;
};

}  // namespace clkit

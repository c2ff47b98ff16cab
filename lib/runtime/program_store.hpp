#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "clkit/runtime/cache.hpp"
#include "clkit/runtime/context.hpp"
#include "clkit/runtime/source.hpp"

namespace clkit {

struct Program {
  std::string name;
  std::string identity;  ///< Everything the binary depends on.
  Handle<cl_program> handle;
  std::atomic<bool> launched = false;
};

/// The platform, device and driver, as the cache's keys name them.
std::string driver_identity(const Device& device);

/// A context's programs: from memory, else from the cache on disk, else from source. Thread-safe.
class ProgramStore {
 public:
  ProgramStore(Device device, Handle<cl_context> context, BinaryCache cache);
  ProgramStore(const ProgramStore&) = delete;
  ProgramStore& operator=(const ProgramStore&) = delete;
  ~ProgramStore();

  std::shared_ptr<Program> get(const Source& source, const Defines& defines);

  /// Writes out the binaries that were waiting for a first launch. Call it with the queue idle.
  void save_launched();

  [[nodiscard]] BuildCounts counts() const;

 private:
  [[nodiscard]] Handle<cl_program> load(const std::string& binary) const;
  [[nodiscard]] Handle<cl_program> compile(const std::string& name, const std::string& text) const;
  void save(const Program& program) const;

  Device device_;
  Handle<cl_context> context_;
  BinaryCache cache_;
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Program>> recent_;  // Most recently used first.
  std::list<std::shared_ptr<Program>> unsaved_;
  BuildCounts counts_;
};

}  // namespace clkit

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clkit/runtime/queue.hpp"

// Jobs in this namespace work on arrays that need not fit on the device, or in memory at all.
namespace clkit::stream {

/// A job that cannot keep to its budget, or to the device's limits, throws before it reads or writes
/// anything, and says how many bytes it needs.
struct Budget {
  /// For data on the host and the device together, plans' own included. Default: most of what is available.
  std::optional<Index> bytes = {};
  /// Where intermediate results go, in a file without a name, if they exceed the budget. Default: TMPDIR,
  /// else /var/tmp.
  std::string scratch_folder = {};
};

/// The most memory that a piece of work holds at once.
struct Need {
  Index device_bytes = 0;
  Index largest_buffer_bytes = 0;
  Index host_bytes = 0;

  [[nodiscard]] Index bytes() const { return device_bytes + host_bytes; }
};

/// What the plans and arrays that `work` makes would need. It gets a queue of Context::dry_run().
Need measure(const Context& context, const std::function<void(Queue&)>& work);

/// What a budget comes to on a device, at the time of asking.
class Limits {
 public:
  Limits(const Budget& budget, const Device& device);

  /// For the host and the device together.
  [[nodiscard]] Index bytes() const { return bytes_; }
  [[nodiscard]] bool allow(const Need& need) const { return shortfall(need).empty(); }
  /// Empty if `need` fits, else a phrase such as "needs 4096 bytes, but the memory budget is 1024".
  [[nodiscard]] std::string shortfall(const Need& need) const;

 private:
  std::string device_name_;
  Index host_bytes_;
  Index device_bytes_;
  Index buffer_bytes_;
  Index bytes_;
};

}  // namespace clkit::stream

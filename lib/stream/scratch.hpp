#pragma once

#include <memory>
#include <span>
#include <string>

#include "clkit/shape.hpp"

namespace clkit::stream {

/// Room for intermediate results, in host memory or in a file without a name.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  void open_in_memory(Index bytes);
  /// Throws at once if the folder has no room.
  void open_file(const std::string& folder, Index bytes);

  // Once it is open, from any thread.
  void read(Index position, std::span<std::byte> bytes) const;
  void write(Index position, std::span<const std::byte> bytes);

 private:
  [[noreturn]] void report(int error_number) const;

  std::unique_ptr<std::byte[]> memory_;
  std::string folder_;
  Index bytes_ = 0;
  int descriptor_ = -1;
};

}  // namespace clkit::stream

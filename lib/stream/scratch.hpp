#pragma once

#include <memory>
#include <string>

#include "stream/stored.hpp"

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

  /// The array that follows `before` others of its shape. It can be used once the scratch is open.
  template <class T>
  [[nodiscard]] Stored<T> array(const Shape& shape, Index before = 0) {
    const auto position = [start = before * element_count(shape)](Index first) {
      return (start + first) * Index{sizeof(T)};
    };
    return {
        {shape},
        [=, this](Index first, std::span<T> values) {
          read(position(first), std::as_writable_bytes(values));
        },
        [=, this](Index first, std::span<const T> values) { write(position(first), std::as_bytes(values)); }};
  }

 private:
  void read(Index position, std::span<std::byte> bytes) const;
  void write(Index position, std::span<const std::byte> bytes);
  [[noreturn]] void report(int error_number) const;

  std::unique_ptr<std::byte[]> memory_;
  std::string folder_;
  Index bytes_ = 0;
  int descriptor_ = -1;
};

}  // namespace clkit::stream

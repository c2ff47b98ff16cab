#pragma once

#include "clkit/runtime/kernel.hpp"
#include "clkit/stream/pipeline.hpp"

namespace clkit::stream {

/// The host's side of stream/convert.cl. It compiles nothing until there is something to convert.
class Converter {
 public:
  /// Buffers start with the data, and have room for a multiple of this many elements.
  static constexpr Index padding = 16;

  explicit Converter(bool is_double) : is_double_(is_double) {}

  [[nodiscard]] bool is_native(const io::StoredType& type) const;
  /// Fills `values` from `stored`, which may be the same buffer.
  void decode(Queue& queue, const io::StoredType& type, const RawView& stored, const RawView& values);
  /// Gives `values` the byte order of `type`.
  void encode(Queue& queue, const io::StoredType& type, const RawView& values);

 private:
  [[nodiscard]] bool is_working_type(const io::StoredType& type) const;
  [[nodiscard]] int lanes(const Device& device) const;
  RawKernel& built(std::optional<RawKernel>& kernel, const Context& context, const char* entry,
                   const char* label) const;

  bool is_double_;
  std::optional<RawKernel> decode_;
  std::optional<RawKernel> swap_;
};

}  // namespace clkit::stream

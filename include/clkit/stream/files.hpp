#pragma once

#include "clkit/stream/pipeline.hpp"

// Files as the ends of a pipeline. These need clkit::io, and refer to the reader or writer.
namespace clkit::stream {

/// The file's own bytes if the device can convert them, else values of type T.
template <class T>
Port input_from(io::Reader& reader, const Device& device) {
  const io::FileInfo& info = reader.info();
  const bool is_raw = info.access == io::Access::stored && converts_on_device(info.type, device);
  const auto read = [&reader, is_raw](Index position, std::span<std::byte> bytes) {
    if (is_raw) return reader.read_stored(position / reader.info().type.bytes, bytes);
    reader.read(position / Index{sizeof(T)}, std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)));
  };
  return {.shape = info.shape, .type = is_raw ? info.type : io::stored_type_of<T>(), .read = read, .access = info.access};
}

inline Port output_to(io::Writer& writer, const Shape& shape) {
  const auto write = [&writer](Index position, std::span<const std::byte> bytes) {
    writer.write_stored(position / writer.stored_type().bytes, bytes);
  };
  return {.shape = shape, .type = writer.stored_type(), .write = write};
}

}  // namespace clkit::stream

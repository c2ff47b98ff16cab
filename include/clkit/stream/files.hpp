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
    reader.read(position / Index{sizeof(T)},
                std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)));
  };
  return {.shape = info.shape,
          .type = is_raw ? info.type : io::stored_type_of<T>(),
          .read = read,
          .access = info.access};
}

/// A byte for each element: 1 where it is not 0.
inline Port mask_from(io::Reader& reader) {
  const auto read = [&reader](Index first, std::span<std::byte> flags) {
    std::vector<double> values(std::min<std::size_t>(flags.size(), 8192));
    for (std::size_t done = 0; done < flags.size(); done += values.size()) {
      values.resize(std::min(values.size(), flags.size() - done));
      reader.read(first + static_cast<Index>(done), values);
      std::ranges::transform(values, &flags[done],
                             [](double value) { return static_cast<std::byte>(value != 0); });
    }
  };
  return {.shape = reader.info().shape,
          .type = io::stored_type_of<std::uint8_t>(),
          .read = read,
          .access = reader.info().access,
          .keeps_type = true};
}

inline Port output_to(io::Writer& writer, const Shape& shape) {
  const auto write = [&writer](Index position, std::span<const std::byte> bytes) {
    writer.write_stored(position / writer.stored_type().bytes, bytes);
  };
  return {.shape = shape, .type = writer.stored_type(), .write = write};
}

}  // namespace clkit::stream

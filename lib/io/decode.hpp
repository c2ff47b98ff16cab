#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>

#include "clkit/io/reader.hpp"

namespace clkit::io {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

/// Bytes converted at a time: they stay in the cache between the system call and the conversion.
constexpr Index staging_bytes = 256 << 10;

/// A T from memory of any alignment, with its bytes reversed if `swap`.
template <class T, bool swap>
T load(const std::byte* bytes) {
  const auto reversed = [&]<class Word>(Word word, auto reverse) {
    std::memcpy(&word, bytes, sizeof word);
    return std::bit_cast<T>(reverse(word));
  };
  if constexpr (swap && sizeof(T) == 2) {
    return reversed(std::uint16_t{}, [](auto word) { return __builtin_bswap16(word); });
  } else if constexpr (swap && sizeof(T) == 4) {
    return reversed(std::uint32_t{}, [](auto word) { return __builtin_bswap32(word); });
  } else if constexpr (swap && sizeof(T) == 8) {
    return reversed(std::uint64_t{}, [](auto word) { return __builtin_bswap64(word); });
  } else {
    std::array<std::byte, sizeof(T)> copy;
    std::memcpy(copy.data(), bytes, sizeof(T));
    if (swap) std::ranges::reverse(copy);
    return std::bit_cast<T>(copy);
  }
}

bool can_decode(const StoredType& type);

/// `out` moved on by `count` elements of this type.
Reader::Destination advanced(Reader::Destination out, const StoredType& type, Index count);

/// Turns `count` stored elements into their values.
void decode(const StoredType& type, const std::byte* stored, Index count, Reader::Destination out);

/// Fills a span with the bytes at an offset from the start of the array.
using ByteSource = std::function<void(Index offset, std::span<std::byte> out)>;

/// Reads and decodes elements that lie in order.
void decode_range(const StoredType& type, const ByteSource& source, Index first, Index count,
                  Reader::Destination out);

}  // namespace clkit::io

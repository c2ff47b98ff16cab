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

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const std::uint64_t fraction = bits & 1023;
    const std::uint64_t wide_exponent = exponent == 31 ? 2047 : exponent + (1023 - 15);
    const double magnitude = exponent == 0 ? static_cast<double>(fraction) * 0x1p-24
                                           : std::bit_cast<double>(wide_exponent << 52 | fraction << 42);
    return bits >> 15 ? -magnitude : magnitude;
  }
  explicit operator long double() const { return static_cast<double>(*this); }
  explicit operator float() const { return static_cast<float>(static_cast<double>(*this)); }
};

inline int parts_of(const StoredType& type) { return type.kind == NumberKind::complex ? 2 : 1; }

/// Calls `use` with a value of the C++ type of one stored number; false if there is no such type.
template <class Use>
bool with_number_type(const StoredType& type, Use use) {
  const int bytes = type.bytes / parts_of(type);
  const auto first_of_that_size = [&](auto... numbers) {
    return ((static_cast<int>(sizeof numbers) == bytes && (use(numbers), true)) || ...);
  };
  switch (type.kind) {
    case NumberKind::boolean:
      return first_of_that_size(std::uint8_t{});
    case NumberKind::signed_integer:
      return first_of_that_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
    case NumberKind::unsigned_integer:
      return first_of_that_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
    default:
      return first_of_that_size(Half{}, 0.0f, 0.0, 0.0L);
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

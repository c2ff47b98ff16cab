#include "decode.hpp"

#include <cmath>
#include <limits>
#include <memory>

namespace clkit::io {
namespace {

bool is_swapped(const StoredType& type) { return type.big_endian != host_is_big_endian; }
bool is_scaled(const StoredType& type) { return type.scale != 1 || type.zero != 0; }

// Each case has a loop of its own, free of branches, so that the compiler can vectorise it.
template <class Stored, bool swap, class T>
void convert(const StoredType& type, const std::byte* stored, Index count, T* out) {
  const auto each = [&](auto value_of) {
    if constexpr (std::is_integral_v<Stored>) {
      if (type.blank) {
        const std::int64_t blank = *type.blank;
        for (Index i = 0; i < count; ++i) {
          const auto number = load<Stored, swap>(stored + i * sizeof(Stored));
          const T value = value_of(number);
          out[i] = static_cast<std::int64_t>(number) == blank ? std::numeric_limits<T>::quiet_NaN() : value;
        }
        return;
      }
    }
    for (Index i = 0; i < count; ++i) out[i] = value_of(load<Stored, swap>(stored + i * sizeof(Stored)));
  };
  if (!is_scaled(type)) return each([](Stored number) { return static_cast<T>(number); });
  if constexpr (std::is_integral_v<Stored> && std::is_signed_v<Stored>) {
    // FITS stores unsigned integers offset by half their range. In double, uint64 would lose its low bits.
    using Unsigned = std::make_unsigned_t<Stored>;
    constexpr Unsigned sign_bit = Unsigned{1} << (8 * sizeof(Stored) - 1);
    if (type.scale == 1 && type.zero == static_cast<double>(sign_bit)) {
      return each([](Stored number) { return static_cast<T>(static_cast<Unsigned>(number ^ sign_bit)); });
    }
  }
  each([scale = type.scale, zero = type.zero](Stored number) {
    return static_cast<T>(zero + scale * static_cast<double>(number));
  });
}

}  // namespace

bool can_decode(const StoredType& type) {
  return type.bytes % parts_of(type) == 0 && with_number_type(type, [](auto) {});
}

Reader::Destination advanced(Reader::Destination out, const StoredType& type, Index count) {
  return std::visit([&](auto* numbers) { return Reader::Destination(numbers + count * parts_of(type)); },
                    out);
}

void decode(const StoredType& type, const std::byte* stored, Index count, Reader::Destination out) {
  const auto decode_to = [&]<class T>(T* numbers) {
    with_number_type(type, [&]<class Stored>(Stored) {
      const auto loop = is_swapped(type) ? convert<Stored, true, T> : convert<Stored, false, T>;
      loop(type, stored, count * parts_of(type), numbers);
    });
  };
  std::visit(decode_to, out);
}

void decode_range(const StoredType& type, const ByteSource& source, Index first, Index count,
                  Reader::Destination out) {
  const auto direct = std::visit(
      [&](auto* numbers) { return std::as_writable_bytes(std::span(numbers, count * parts_of(type))); }, out);
  if (!type.is_integer() && !is_swapped(type) && !is_scaled(type) &&
      std::ssize(direct) == count * type.bytes) {
    return source(first * type.bytes, direct);
  }
  const Index block = std::min(count, staging_bytes / type.bytes);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(block * type.bytes);
  for (Index done = 0; done < count; done += block) {
    const Index length = std::min(block, count - done);
    source((first + done) * type.bytes, std::span(staging.get(), length * type.bytes));
    decode(type, staging.get(), length, advanced(out, type, done));
  }
}

}  // namespace clkit::io

#include "clkit/io/convert.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "clkit/error.hpp"
#include "decode.hpp"

namespace clkit::io {
namespace {

constexpr Index block_bytes = 2 << 20;  // enough for a compressed file to be unpacked on several threads

template <class To, class From>
bool fits(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<To>) {
    // Unlike the largest value, the power of two above it is exact in From.
    constexpr To half_of_it = Limits::max() / 2 + 1;
    return value >= static_cast<From>(Limits::min()) && value < 2 * static_cast<From>(half_of_it);
  } else {
    return std::isinf(static_cast<To>(value)) == std::isinf(value);
  }
}

/// `From` holds the file's values exactly. A complex element is two of each type.
template <class From, class To>
void copy_as(Reader& reader, Writer& writer, const std::function<void(Index)>& advance) {
  const FileInfo& info = reader.info();
  const Index parts = parts_of(info.type);
  const Index size = element_count(info.shape);
  const Index block = std::min<Index>(size, block_bytes / sizeof(From) / parts);
  const bool may_not_fit = writer.type() != matching_type(info.type, Format::npy);
  std::vector<From> values(block * parts);
  std::vector<To> narrowed(std::is_same_v<From, To> ? 0 : values.size());
  for (Index first = 0; first < size; first += block) {
    const Index count = std::min(block, size - first);
    const std::span read(values.data(), count * parts);
    reader.read_numbers(first, count, read.data());
    if constexpr (std::is_same_v<From, To>) {
      writer.write_values(first, std::as_bytes(read));
    } else {
      for (std::size_t i = 0; may_not_fit && i < read.size(); ++i) {
        const From value = read[i];
        if (std::is_integral_v<To>) read[i] = std::rint(value);
        if (fits<To>(read[i])) continue;
        throw Error(fmt::format("{}: element {} is {}, which {} cannot hold", info.path, first + i / parts,
                                value, writer.type().name()));
      }
      std::ranges::transform(read, narrowed.begin(), [](From value) { return static_cast<To>(value); });
      writer.write_values(first, std::as_bytes(std::span(narrowed).first(read.size())));
    }
    if (advance) advance(count);
  }
}

}  // namespace

StoredType matching_type(const StoredType& source, Format format) {
  const StoredType values = source.value_type();
  if (values.is_integer() && (values.scale != 1 || values.zero != 0 || values.blank))
    return source.needs_double() ? stored_type_of<double>() : stored_type_of<float>();
  if (values.kind == NumberKind::boolean && format != Format::npy) return stored_type_of<std::uint8_t>();
  return {values.kind, values.kind == NumberKind::real ? std::max(values.bytes, 4) : values.bytes};
}

void copy_values(Reader& reader, Writer& writer, const std::function<void(Index)>& advance) {
  const StoredType& from = reader.info().type;
  const StoredType& to = writer.type();
  if ((from.kind == NumberKind::complex) != (to.kind == NumberKind::complex))
    throw Error(fmt::format("{}: {} values cannot become {}", reader.info().path, from.name(), to.name()));
  const auto width = [](const StoredType& type) { return type.bytes / parts_of(type); };
  const bool needs_extended = width(from) > (from.is_integer() ? 4 : 8);
  const bool needs_double = from.needs_double() || width(to) > 4;
  bool done = false;
  with_number_type(to, [&]<class To>(To) {
    if constexpr (std::is_arithmetic_v<To>) {
      const auto copy = needs_extended ? copy_as<long double, To>
                        : needs_double ? copy_as<double, To>
                                       : copy_as<float, To>;
      copy(reader, writer, advance);
      done = true;
    }
  });
  if (!done) throw Error(fmt::format("{}: values cannot be written as {}", reader.info().path, to.name()));
}

}  // namespace clkit::io

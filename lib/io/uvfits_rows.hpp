#pragma once

#include <fmt/format.h>

#include <cmath>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "text.hpp"
#include "uvfits_layout.hpp"

// What reading a UVFITS file and copying it share.
namespace clkit::io {

/// With two kinds of feed, two correlations are a + factor * b and a - factor * b.
struct CorrelationPair {
  Polarisation plus, minus, a, b;
  std::complex<double> factor;
};
inline constexpr CorrelationPair correlation_pairs[] = {
    {Polarisation::rr, Polarisation::ll, Polarisation::i, Polarisation::v, 1},
    {Polarisation::rl, Polarisation::lr, Polarisation::q, Polarisation::u, {0, 1}},
    {Polarisation::xx, Polarisation::yy, Polarisation::i, Polarisation::q, 1},
    {Polarisation::xy, Polarisation::yx, Polarisation::u, Polarisation::v, {0, 1}}};

/// pyuvdata marks the files in which I is the sum of the parallel hands, and not their mean.
inline double gain_to_mean(const UvLayout& layout) {
  const bool holds_feeds = static_cast<int>(layout.info.correlations.front()) < 0;
  return holds_feeds && lower_case(layout.info.file.header.text("POLCONV").value_or("")) == "sum" ? 2 : 1;
}

template <class Work>
auto naming_errors(const std::string& path, Work work) try {
  return work();
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", path, error.what()));
}

inline bool is_wide(const UvLayout& layout) {
  const StoredType& type = layout.info.file.type;
  return type.bytes == 8 || (type.bytes == 4 && type.is_integer());
}

/// Calls `use(first, rows)` on runs of rows that stay in the cache; `first` counts from `first_row`. They are
/// floats or doubles, whichever holds the file's numbers, with the data scaled and the parameters not.
template <class Use>
void for_each_run(const UvLayout& layout, Index first_row, Index count, Use use) {
  if (first_row < 0 || count > layout.info.rows - first_row) throw Error("rows were asked for that it lacks");
  const StoredType& type = layout.info.file.type;
  const StoredType unscaled{type.kind, type.bytes, type.big_endian};
  const bool is_scaled = type.scale != 1 || type.zero != 0 || type.blank;
  const Index row_bytes = layout.row_length * type.bytes;
  const Index run = std::min(count, std::max<Index>(1, staging_bytes / 2 / row_bytes));
  const auto as = [&]<class Real>(Real) {
    std::vector<std::byte> stored(run * row_bytes);
    std::vector<Real> numbers(run * layout.row_length);
    for (Index done = 0; done < count; done += run) {
      const std::span rows(numbers.data(), std::min(run, count - done) * layout.row_length);
      layout.file.read(layout.data_start + (first_row + done) * row_bytes,
                       {stored.data(), rows.size() * type.bytes});
      decode(unscaled, stored.data(), std::ssize(rows), rows.data());
      for (Index start = layout.parameter_count; is_scaled && start < std::ssize(rows);
           start += layout.row_length)
        decode(type, &stored[start * type.bytes], layout.row_length - layout.parameter_count, &rows[start]);
      use(done, rows);
    }
  };
  is_wide(layout) ? as(double{}) : as(float{});
}

/// Calls `use(number, row)`.
template <class Use>
void for_each_row(const UvLayout& layout, Index first_row, Index count, Use use) {
  for_each_run(layout, first_row, count, [&](Index number, auto rows) {
    for (Index start = 0; start < std::ssize(rows); start += layout.row_length) use(number++, &rows[start]);
  });
}

/// How many rows fill `size` numbers.
inline Index rows_in(const UvLayout& layout, std::size_t size, std::size_t per_sample) {
  if (!layout.chosen) throw Error("no source has been chosen");
  const std::size_t per_row = per_sample * layout.sample_positions.size();
  if (per_row == 0 || size % per_row != 0) throw Error("only whole rows can be read or written");
  return static_cast<Index>(size / per_row);
}

template <class Real>
bool is_chosen(const UvLayout& layout, const Real* row) {
  return layout.source_numbers.empty() ||
         std::round(layout.source.of(row)) == layout.source_numbers[*layout.chosen];
}

}  // namespace clkit::io

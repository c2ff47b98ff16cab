#include "beam_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "clkit/error.hpp"
#include "formats.hpp"
#include "text.hpp"
#include "wcs_cards.hpp"

namespace clkit::io {
namespace {

constexpr double arcsec_a_degree = 3600;

int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

std::vector<double> in_degrees(BeamColumn column, const char* name, std::size_t rows,
                               const char* usual_unit) {
  if (column.values.size() != rows || rows == 0) throw Error(fmt::format("it has no {} values", name));
  const auto degrees = degrees_in(column.unit.empty() ? usual_unit : column.unit);
  if (!degrees) throw Error(fmt::format("its {} is in '{}', which is not an angle", name, column.unit));
  for (double& value : column.values) value *= *degrees;
  return std::move(column.values);
}

// Counted from the lowest, since a table cut from a larger one may keep its numbers.
std::vector<Index> indices(const BeamColumn& column, const char* name) {
  const auto lowest = std::ranges::min_element(column.values);
  std::vector<Index> result;
  for (const double value : column.values) {
    if (!(value - *lowest >= 0 && value - *lowest < static_cast<double>(column.values.size())))
      throw Error(fmt::format("its {} numbers have gaps", name));
    result.push_back(static_cast<Index>(value - *lowest));
  }
  return result;
}

// An axis named for the job wins; else the first one of the right length.
void place_axes(BeamTable& table, const Header& header, const Shape& shape) {
  for (const bool by_name : {true, false}) {
    for (int number = 3; number <= rank_of(shape); ++number) {
      const std::string type = lower_case(header.text(fmt::format("CTYPE{}", number)).value_or(""));
      const auto place = [&](BeamTable::Axis& axis, bool named) {
        const bool taken = number == table.channel.number || number == table.polarisation.number;
        const bool suits = by_name ? named : shape[rank_of(shape) - number] == axis.extent;
        if (axis.extent > 1 && axis.number == 0 && !taken && suits) axis.number = number;
      };
      place(table.channel, is_spectral(type));
      place(table.polarisation, type == "stokes");
    }
  }
}

Error misfit(const BeamTable& table, const Shape& shape) {
  return Error(fmt::format("beams for {} channels by {} polarisations do not fit the planes of shape {}",
                           table.channel.extent, table.polarisation.extent, clkit::to_string(shape)));
}

void append_big_endian(std::string& bytes, std::uint32_t word) {
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
}

}  // namespace

// Writers mark a channel without data by 0, NaN, the least float or a microarcsecond.
bool is_blank(const BeamSize& beam) {
  constexpr double narrowest = 2e-6 / arcsec_a_degree;
  return !(beam.major > narrowest && beam.minor > narrowest &&
           std::isfinite(beam.major + beam.minor + beam.angle));
}

bool BeamTable::fits(const Shape& shape) const {
  return fault.empty() && std::ranges::all_of(std::array{channel, polarisation}, [&](const Axis& axis) {
           return axis.extent == 1 || (axis.number >= 3 && axis.number <= rank_of(shape) &&
                                       shape[rank_of(shape) - axis.number] == axis.extent);
         });
}

std::vector<Index> BeamTable::rows_of_planes(const Shape& shape) const {
  if (!fault.empty()) throw Error(fault);
  if (!fits(shape)) throw misfit(*this, shape);
  std::vector<Index> rows{0};
  for (int number = rank_of(shape); number >= 3; --number) {
    const Index step = number == channel.number ? 1 : number == polarisation.number ? channel.extent : 0;
    std::vector<Index> finer;
    for (const Index row : rows) {
      for (Index i = 0; i < shape[rank_of(shape) - number]; ++i) finer.push_back(row + i * step);
    }
    rows = std::move(finer);
  }
  return rows;
}

BeamTable make_beam_table(const std::function<BeamColumn(const char*)>& column, const Header& header,
                          const Shape& shape) {
  BeamColumn first = column("BMAJ");
  const std::size_t rows = first.values.size();
  const auto major = in_degrees(std::move(first), "BMAJ", rows, "arcsec");
  const auto minor = in_degrees(column("BMIN"), "BMIN", rows, "arcsec");
  const auto angle = in_degrees(column("BPA"), "BPA", rows, "deg");
  std::vector<Index> channels = indices(column("CHAN"), "CHAN");
  std::vector<Index> polarisations = indices(column("POL"), "POL");
  polarisations.resize(rows);
  if (channels.empty()) {
    std::vector<Index> seen(rows);
    for (const Index polarisation : polarisations) channels.push_back(seen[polarisation]++);
  }

  BeamTable table;
  table.channel.extent = std::ranges::max(channels) + 1;
  table.polarisation.extent = std::ranges::max(polarisations) + 1;
  const Error incomplete("it needs exactly one row for each channel and polarisation");
  if (table.channel.extent * table.polarisation.extent != std::ssize(major)) throw Error(incomplete);
  table.beams.resize(rows);
  std::vector<bool> filled(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const Index place = polarisations[row] * table.channel.extent + channels[row];
    if (filled[place]) throw Error(incomplete);
    filled[place] = true;
    table.beams[place] = {major[row], minor[row], angle[row]};
  }
  place_axes(table, header, shape);
  if (!table.fits(shape)) throw misfit(table, shape);
  return table;
}

bool keeps_beam_table(const Header& header, const Shape& shape) {
  return header.beam_table() && header.beam_table()->fits(shape);
}

// The columns and types that CASA writes.
std::string beam_table_hdu(const BeamTable& table) {
  constexpr std::array<std::array<std::string_view, 3>, 5> columns{{{"BMAJ", "1E", "arcsec"},
                                                                    {"BMIN", "1E", "arcsec"},
                                                                    {"BPA", "1E", "deg"},
                                                                    {"CHAN", "1J"},
                                                                    {"POL", "1J"}}};
  Header cards;
  cards.set_text("XTENSION", "BINTABLE");
  cards.set_integer("BITPIX", 8);
  cards.set_integer("NAXIS", 2);
  cards.set_integer("NAXIS1", 4 * columns.size());
  cards.set_integer("NAXIS2", std::ssize(table.beams));
  cards.set_integer("PCOUNT", 0);
  cards.set_integer("GCOUNT", 1);
  cards.set_integer("TFIELDS", columns.size());
  for (std::size_t n = 1; n <= columns.size(); ++n) {
    const auto [name, form, unit] = columns[n - 1];
    cards.set_text(fmt::format("TTYPE{}", n), name);
    cards.set_text(fmt::format("TFORM{}", n), form);
    if (!unit.empty()) cards.set_text(fmt::format("TUNIT{}", n), unit);
  }
  cards.set_text("EXTNAME", "BEAMS");
  cards.set_integer("EXTVER", 1);
  cards.set_integer("NCHAN", table.channel.extent);
  cards.set_integer("NPOL", table.polarisation.extent);

  std::string bytes = fits_header_blocks(cards);
  for (Index row = 0; row < std::ssize(table.beams); ++row) {
    const BeamSize& beam = table.beams[row];
    for (const double value : {beam.major * arcsec_a_degree, beam.minor * arcsec_a_degree, beam.angle})
      append_big_endian(bytes, std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    for (const Index index : {row % table.channel.extent, row / table.channel.extent})
      append_big_endian(bytes, static_cast<std::uint32_t>(index));
  }
  bytes.resize(round_up(std::ssize(bytes), fits_block_bytes));
  return bytes;
}

void remove_beam_axis(Header& header, int removed) {
  if (!header.beam_table()) return;
  BeamTable table = *header.beam_table();
  BeamTable::Axis* const gone = removed == table.channel.number        ? &table.channel
                                : removed == table.polarisation.number ? &table.polarisation
                                                                       : nullptr;
  if (gone) {
    const Index step = gone == &table.channel ? 1 : table.channel.extent;
    std::vector<BeamSize> kept;
    for (Index row = 0; row < std::ssize(table.beams); ++row) {
      const Index along = row / step % gone->extent;
      if (table.beams[row] != table.beams[row - along * step]) return erase_beams(header);
      if (along == 0) kept.push_back(table.beams[row]);
    }
    table.beams = std::move(kept);
    *gone = {};
  }
  if (table.beams.size() == 1 && !is_blank(table.beams[0])) return set_header_beam(header, table.beams[0]);
  for (BeamTable::Axis* axis : {&table.channel, &table.polarisation}) axis->number -= axis->number > removed;
  header.set_beam_table(std::make_shared<BeamTable>(std::move(table)));
}

}  // namespace clkit::io

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clkit/io/beam.hpp"

namespace clkit::io {

/// CASA's table of one beam for each channel and polarisation.
struct BeamTable {
  /// One of the table's two indices, and the FITS axis it runs along. That is 0 if there is one value for
  /// all.
  struct Axis {
    Index extent = 1;
    int number = 0;
  };

  Axis channel;
  Axis polarisation;
  std::vector<BeamSize> beams;  ///< Channels vary fastest. Blank ones are kept as they were read.
  std::string fault;            ///< Why the file's table cannot be used; empty if it can.

  bool fits(const Shape& shape) const;
  /// The place in `beams` of each plane's beam. Throws unless the table fits.
  std::vector<Index> rows_of_planes(const Shape& shape) const;
};

struct BeamColumn {
  std::vector<double> values;
  std::string unit;
};

/// From the columns of a BEAMS extension, asked for by name, and the image it belongs to.
BeamTable make_beam_table(const std::function<BeamColumn(const char*)>& column, const Header& header,
                          const Shape& shape);

/// Whether the header has a table that is still right for an array of this shape.
bool keeps_beam_table(const Header& header, const Shape& shape);
/// The bytes of the BEAMS extension.
std::string beam_table_hdu(const BeamTable& table);

/// The array loses this FITS axis. If the beam varies along it, the result has no beam.
void remove_beam_axis(Header& header, int removed);

bool is_blank(const BeamSize& beam);

}  // namespace clkit::io

#pragma once

#include <array>
#include <vector>

#include "clkit/io/table.hpp"

namespace clkit::io {

struct ListedSource {
  /// Right ascension and declination in radians, or else the direction cosines l and m.
  std::array<double, 2> position = {};
  std::array<double, 4> flux = {};  ///< Stokes I, Q, U and V, in Jy.
};

struct SourceList {
  bool has_ra_and_dec = false;
  std::vector<ListedSource> sources = {};  ///< One for each row.
};

/// The point sources of a table with the columns RA and Dec, or l and m, then I, and perhaps Q, U and V.
/// Angles are degrees or sexagesimal, l and m direction cosines, and fluxes Jy, unless a heading has a unit.
SourceList list_sources(const Table& table);

}  // namespace clkit::io

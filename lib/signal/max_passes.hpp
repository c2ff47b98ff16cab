#pragma once

#include <array>

#include "clkit/signal/max_filter.hpp"

namespace clkit {

/// Along z, y and x.
using Point = std::array<Index, 3>;

/// At each point, the largest value of a table at some offsets from it. The first table is the input,
/// extended without end.
struct MaxPass {
  std::vector<Point> offsets;
  bool is_result = false;  ///< The output is the largest of all such passes. Any other makes the next table.
};

/// The cheapest passes that add up to a footprint whose sample `centre` lies on the output, for an input of
/// extents `image`. A pass costs as much as `pass_cost` offsets do. The last is a result.
std::vector<MaxPass> max_passes(const Footprint& footprint, const Point& centre, const Point& image,
                                Extension edges, Index pass_cost);

}  // namespace clkit

#pragma once

#include <optional>

#include "fft/filter.hpp"

namespace clkit {

/// Overlap-save along one axis. Tile t reads `length` samples from first + t * hop on, and of its result
/// keeps `hop` samples from `keep_first` on, as the outputs from t * hop on.
struct AxisTiles {
  Index length = 1;
  Index tiles = 1;
  Index first = 0;
  Index hop = 1;
  Index keep_first = 0;
  Index kernel_first = 0;  ///< A stored kernel is read from here on, which can shift it to suit `first`.
};

struct Tiling {
  /// The axes in the order they are transformed. The first takes the real input; the last is
  /// transformed, multiplied and transformed back in one pass.
  std::vector<int> order;
  std::vector<AxisTiles> axes;
  bool in_twins = false;  ///< Between passes, columns lie two by two; see Twins.
};

/// The cheapest tiling by estimate, or nothing if some axis has none worth having.
std::optional<Tiling> choose_tiling(const Device& device, const FilterSpec& spec);

/// The pass for order[place] of a tiling: forward, inverse or, in the last place, both.
PassSpec tiled_pass(const FilterSpec& spec, const Tiling& tiling, int place, Index length, bool inverse);

/// The bins that the first pass of a real filter has, and that its response leaves worth keeping.
Index bin_count(const FilterSpec& spec, const std::vector<int>& order, int place, Index length, bool pruned);

}  // namespace clkit

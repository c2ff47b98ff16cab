#include <algorithm>
#include <cmath>

#include "clkit/ops/power_spectrum.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr double most_default_bins = 1024;
constexpr Index most_bins = Index{1} << 24;

void require_bin_count(Index count) {
  if (count < 1 || count > most_bins) fail("there must be 1 to {} bins, not {}", most_bins, count);
}

}  // namespace

std::vector<double> bin_edges(const PeriodicBox& box, const BinOptions& options) {
  box.validate();
  if (element_count(box.shape) == 1) fail("a box of one sample has no modes to bin");
  double lowest = INFINITY;
  double nyquist = INFINITY;
  for (int axis = 0; axis < box.rank(); ++axis) {
    if (box.shape[axis] == 1) continue;
    lowest = std::min(lowest, box.fundamental(axis));
    const Index last_bin = box.shape[axis] / 2;
    nyquist = std::min(nyquist, box.fundamental(axis) * static_cast<double>(last_bin));
  }
  // No mode of a cube lies on an odd multiple of half the lowest wavenumber.
  const double first = options.k_min.value_or(lowest / 2);
  double last = options.k_max.value_or((std::round(nyquist / lowest) + 0.5) * lowest);
  if (!(first >= 0 && first < last && std::isfinite(last)))
    fail("bins cannot run from k = {} to {}", first, last);
  if (options.logarithmic && first == 0) fail("logarithmic bins cannot start at k = 0");

  const double decades = options.logarithmic ? std::log10(last) - std::log10(first) : 0;
  const double shells = std::clamp(std::round((last - first) / lowest), 1., 1e18);
  const double shells_a_bin = std::ceil(shells / most_default_bins);
  const double usual_count = std::ceil(options.logarithmic ? 10 * decades : shells / shells_a_bin);
  if (!options.count && !options.k_max && !options.logarithmic)
    last = first + usual_count * shells_a_bin * lowest;

  const Index count = options.count.value_or(static_cast<Index>(usual_count));
  require_bin_count(count);
  std::vector<double> edges;
  for (Index i = 0; i < count; ++i) {
    const double part = static_cast<double>(i) / static_cast<double>(count);
    edges.push_back(options.logarithmic ? first * std::pow(10., decades * part)
                                        : first + (last - first) * part);
  }
  edges.push_back(last);
  require_bin_edges(edges);
  return edges;
}

void require_bin_edges(const std::vector<double>& edges) {
  if (edges.size() < 2) fail("bins need at least two edges");
  require_bin_count(std::ssize(edges) - 1);
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (!std::isfinite(edges[i]) || edges[i] < 0)
      fail("a bin edge must be finite and not negative, not {}", edges[i]);
    if (i > 0 && edges[i] <= edges[i - 1])
      fail("bin edges must rise, but {} follows {}", edges[i], edges[i - 1]);
  }
}

}  // namespace clkit

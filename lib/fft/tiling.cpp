#include "fft/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fft/axis_transform.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

Index complex_values(const FilterSpec& spec) {
  Index values = spec.planes;
  for (const FilterAxis& axis : spec.axes) values *= axis.input;
  return spec.is_complex ? values : ceil_div(values, 2);
}

/// In copies of the padded array: roughly what the staged filter costs. Its hooks use no SIMD lanes.
double staged_cost(const Device& device, const FilterSpec& spec) {
  return (device.vector_bytes > 0 ? 64 : 16) +
         (2 * spec.rank() + 3) * launch_cost(device, complex_values(spec));
}

struct Candidate {
  AxisTiles tiles;
  double cost;    // Of its passes, for each value of the axes not yet transformed.
  double growth;  // Values that it leaves for each of them.
};

std::optional<AxisTiles> cut_axis(FilterAxis axis, Index length, Index alignment) {
  if (axis.is_periodic && length == axis.input) return AxisTiles{length, 1, 0, length, 0, axis.start};
  // Only stored kernels have a start, and a few zeros in front of one align it.
  const Index shift = round_up(axis.start, alignment) - axis.start;
  axis.start += shift;
  axis.highest += shift;
  if (!axis.is_periodic && length >= axis.padded_length())
    return AxisTiles{length, 1, 0, axis.output, axis.start, -shift};
  // Reads wrap once at most.
  if (!axis.is_compact || (axis.is_periodic && axis.highest - axis.lowest >= axis.input)) return {};
  const Index keep_first = round_up(axis.highest, alignment);
  const Index hop = (length + axis.lowest - keep_first) / alignment * alignment;
  if (hop <= 0) return {};
  return AxisTiles{length, ceil_div(axis.output, hop), axis.start - keep_first, hop, keep_first, -shift};
}

std::vector<Candidate> candidates(const Device& device, const FilterSpec& spec, const Tiling& tiling,
                                  int place) {
  const std::vector<int>& order = tiling.order;
  const FilterAxis& axis = spec.axes[order[place]];
  const bool is_middle = place == spec.rank() - 1;
  const Index span = axis.highest - axis.lowest;
  std::vector<Index> lengths =
      fast_lengths(std::min(span, axis.input), std::min<Index>(2 * (axis.input + span), 1 << 14));
  if (axis.is_periodic) lengths.push_back(axis.input);

  std::vector<Candidate> result;
  for (const Index length : lengths) {
    const PassSpec pass = tiled_pass(spec, tiling, place, length, false);
    const std::optional<PassShape> shape = shape_pass(device, pass.demand());
    if (!shape) continue;
    // Kept samples start and end on whole vectors, or on whole memory sectors.
    const Index alignment = (pass.source.format == Format::pairs ? 2 : 1) * (pass.source.across ? 1 : 4);
    const std::optional<AxisTiles> tiles = cut_axis(axis, length, alignment);
    if (!tiles) continue;
    const auto values = static_cast<double>(tiles->tiles * pass.length);
    const double cost = shape->cost * (is_middle ? 1 : 2);
    const Index bins = bin_count(spec, order, place, length, true);
    const Index lines_together = place == 0 ? std::max(4, shape->lanes) : 1;
    result.push_back(
        {*tiles, values * cost, static_cast<double>(tiles->tiles * round_up(bins, lines_together))});
  }
  return result;
}

/// Each axis's cost depends on later ones only through their total, so the choice runs from the last.
std::pair<double, Tiling> best_for_order(const Device& device, const FilterSpec& spec, Tiling tiling) {
  const std::vector<int>& order = tiling.order;
  tiling.axes.resize(order.size());
  double later_cost = 0;
  double later_values = 1;
  for (int place = spec.rank() - 1; place >= 0; --place) {
    double best = INFINITY;
    for (const Candidate& candidate : candidates(device, spec, tiling, place)) {
      const double cost = candidate.cost * later_values + candidate.growth * later_cost;
      if (cost >= best) continue;
      best = cost;
      tiling.axes[order[place]] = candidate.tiles;
    }
    later_cost = best;
    later_values *=
        static_cast<double>(std::max(spec.axes[order[place]].input, spec.axes[order[place]].output));
  }
  return {later_cost, tiling};
}

}  // namespace

std::optional<Tiling> choose_tiling(const Device& device, const FilterSpec& spec) {
  double best_cost = staged_cost(device, spec) / (spec.is_complex ? 1 : 2);
  for (const FilterAxis& axis : spec.axes)
    best_cost *= static_cast<double>(std::max<Index>(axis.padded_length(), 256));

  std::optional<Tiling> best;
  std::vector<int> order(spec.rank());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Tiling> choices{{order, {}}, {{order.rbegin(), order.rend()}, {}}};
  if (spec.rank() == 2 && device.vector_bytes == 0) choices.push_back({choices[1].order, {}, true});
  for (const Tiling& choice : choices) {
    auto [cost, tiling] = best_for_order(device, spec, choice);
    if (cost < best_cost) std::tie(best_cost, best) = std::pair{cost, std::move(tiling)};
  }
  return best;
}

PassSpec tiled_pass(const FilterSpec& spec, const Tiling& tiling, int place, Index length, bool inverse) {
  const int axis = tiling.order[place];
  const bool is_middle = place == spec.rank() - 1;
  const bool across = axis != spec.rank() - 1;
  const char* step = is_middle ? "filter" : inverse ? "inverse" : "forward";
  PassSpec pass{.label = fmt::format("{} {} {}", spec.label, step, "zyx"[3 - spec.rank() + axis]),
                .is_double = spec.is_double,
                .length = length,
                .values = complex_values(spec),
                .forward = is_middle || !inverse,
                .inverse = is_middle || inverse,
                .source = {.across = across},
                .dest = {.across = across}};
  if (tiling.in_twins && is_middle) pass.source.twins = pass.dest.twins = Twins::lines;
  if (tiling.in_twins && !is_middle)
    (inverse ? pass.source : pass.dest) = {.across = true, .twins = Twins::samples};
  pass.wraps = pass.forward && spec.axes[axis].is_periodic;
  pass.screens_gaps = place == 0 && pass.forward;
  pass.reweights = place == 0 && pass.inverse && spec.interpolates;
  if (place == 0) pass.hooks = spec.hooks.of_pass(pass.forward, pass.inverse);
  if (is_middle) pass.response = spec.response;
  if (is_middle) pass.response_axis = 3 - spec.rank() + axis;
  if (place == 0 && !spec.is_complex) {
    if (is_middle) pass.source.format = pass.dest.format = Format::real_part;
    if (!is_middle) make_real(pass, length);
  }
  return pass;
}

Index bin_count(const FilterSpec& spec, const std::vector<int>& order, int place, Index length, bool pruned) {
  if (place != 0 || spec.is_complex) return length;
  const double limit = pruned ? spec.axes[order[0]].band_limit : 0.5;
  return std::min(length / 2, static_cast<Index>(limit * static_cast<double>(length)) + 1) + 1;
}

}  // namespace clkit

#include "fft/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fft/axis_transform.hpp"
#include "runtime/fail.hpp"

namespace clkit {
int knob(const char* name, int fallback);  // TUNE
namespace {

// In copies of the padded array: roughly what the staged filter costs.
constexpr double staged_cost = 16;

struct Candidate {
  AxisTiles tiles;
  double cost;    // Of its passes, for each value of the axes not yet transformed.
  double growth;  // Values that it leaves for each of them.
};

std::optional<AxisTiles> cut_axis(const FilterAxis& axis, Index length, Index alignment) {
  if (axis.is_periodic && length == axis.input) return AxisTiles{length, 1, axis.start, length, 0};
  if (!axis.is_periodic && length >= axis.padded_length()) return AxisTiles{length, 1, 0, axis.output, axis.start};
  // Reads wrap once at most.
  if (!axis.is_compact || (axis.is_periodic && axis.highest - axis.lowest >= axis.input)) return {};
  const Index keep_first = round_up(axis.highest, alignment);
  const Index hop = (length + axis.lowest - keep_first) / alignment * alignment;
  if (hop <= 0) return {};
  return AxisTiles{length, ceil_div(axis.output, hop), axis.start - keep_first, hop, keep_first};
}

std::vector<Candidate> candidates(const Device& device, const FilterSpec& spec, const std::vector<int>& order, int place) {
  const FilterAxis& axis = spec.axes[order[place]];
  const bool is_middle = place == spec.rank() - 1;
  const Index span = axis.highest - axis.lowest;
  std::vector<Index> lengths = fast_lengths(std::min(span, axis.input), std::min<Index>(2 * (axis.input + span), 1 << 14));
  if (axis.is_periodic) lengths.push_back(axis.input);

  std::vector<Candidate> result;
  for (const Index length : lengths) {
    if (const int forced = knob(fmt::format("K_LEN{}", order[place]).c_str(), 0); forced && forced != length) continue;  // TUNE
    const PassSpec pass = tiled_pass(spec, order, place, length, false);
    const std::optional<PassShape> shape = shape_pass(device, pass.demand());
    if (!shape) continue;
    // Kept samples start and end on whole vectors, or on whole memory sectors.
    const Index alignment = (pass.source.format == Format::pairs ? 2 : 1) * (pass.source.across ? 1 : std::max(4, shape->lanes));
    const std::optional<AxisTiles> tiles = cut_axis(axis, length, alignment);
    if (!tiles) continue;
    const auto values = static_cast<double>(tiles->tiles * pass.length);
    const double cost = is_middle ? shape->access_cost + 2 * shape->transform_cost
                                  : 2 * (shape->access_cost + shape->transform_cost);
    const Index bins = bin_count(spec, order, place, length, true);
    const Index lines_together = place == 0 ? std::max(4, shape->lanes) : 1;
    result.push_back({*tiles, values * cost, static_cast<double>(tiles->tiles * round_up(bins, lines_together))});
  }
  return result;
}

/// Each axis's cost depends on later ones only through their total, so the choice runs from the last.
std::pair<double, Tiling> best_for_order(const Device& device, const FilterSpec& spec, const std::vector<int>& order) {
  Tiling tiling{order, std::vector<AxisTiles>(order.size())};
  double later_cost = 0;
  double later_values = 1;
  for (int place = spec.rank() - 1; place >= 0; --place) {
    double best = INFINITY;
    for (const Candidate& candidate : candidates(device, spec, order, place)) {
      const double cost = candidate.cost * later_values + candidate.growth * later_cost;
      if (cost >= best) continue;
      best = cost;
      tiling.axes[order[place]] = candidate.tiles;
    }
    later_cost = best;
    later_values *= static_cast<double>(std::max(spec.axes[order[place]].input, spec.axes[order[place]].output));
  }
  return {later_cost, tiling};
}

}  // namespace

std::optional<Tiling> choose_tiling(const Device& device, const FilterSpec& spec) {
  double best_cost = spec.is_complex ? staged_cost : staged_cost / 2;
  for (const FilterAxis& axis : spec.axes) best_cost *= static_cast<double>(std::max<Index>(axis.padded_length(), 256));

  std::optional<Tiling> best;
  std::vector<int> order(spec.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int reversed = 0; reversed < 2; ++reversed) {
    auto [cost, tiling] = best_for_order(device, spec, order);
    if (knob("K_ORDER", reversed) != reversed) cost = INFINITY;  // TUNE
    if (cost < best_cost) std::tie(best_cost, best) = std::pair{cost, std::move(tiling)};
    std::reverse(order.begin(), order.end());
  }
  return best;
}

PassSpec tiled_pass(const FilterSpec& spec, const std::vector<int>& order, int place, Index length, bool inverse) {
  const int axis = order[place];
  const bool is_middle = place == spec.rank() - 1;
  const bool across = axis != spec.rank() - 1;
  const char* step = is_middle ? "filter" : inverse ? "inverse" : "forward";
  PassSpec pass{.label = fmt::format("{} {} {}", spec.label, step, "zyx"[3 - spec.rank() + axis]),
                .is_double = spec.is_double,
                .length = length,
                .forward = is_middle || !inverse,
                .inverse = is_middle || inverse,
                .source = {.across = across},
                .dest = {.across = across}};
  pass.wraps = pass.forward && spec.axes[axis].is_periodic;
  pass.screens_gaps = place == 0 && pass.forward;
  pass.reweights = place == 0 && pass.inverse && spec.interpolates;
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

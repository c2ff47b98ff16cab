#include "signal/max_passes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

namespace clkit {
namespace {

using Run = Footprint::Run;
using Runs = std::vector<Run>;
using Passes = std::vector<MaxPass>;

constexpr Point along_x{0, 0, 1};

/// Brings offsets along one axis near the image, so that a footprint far larger than it costs no more.
struct Folding {
  Folding(Extension edges, Index image_extent, Index lowest_offset)
      : extent(image_extent), lowest(lowest_offset) {
    if (edges == Extension::wrap) period = extent;
    if (edges == Extension::reflect) period = 2 * extent;
    if (edges == Extension::mirror) period = std::max<Index>(1, 2 * extent - 2);
  }

  [[nodiscard]] Index offset(Index from) const {
    return period > 0 ? lowest % period + (from - lowest) % period : std::clamp(from, -extent, extent);
  }
  [[nodiscard]] Index length(Index from, Index count) const {
    return period > 0 ? std::min(count, period) : offset(from + count - 1) - offset(from) + 1;
  }

  Index extent;
  Index lowest;
  Index period = 0;
};

/// In order, and with no two touching.
Runs folded(Runs runs, const Point& image, Extension edges) {
  const Folding z{edges, image[0], std::ranges::min(runs, {}, &Run::z).z};
  const Folding y{edges, image[1], std::ranges::min(runs, {}, &Run::y).y};
  const Folding x{edges, image[2], std::ranges::min(runs, {}, &Run::x).x};
  for (Run& run : runs)
    run = {z.offset(run.z), y.offset(run.y), x.offset(run.x), x.length(run.x, run.length)};
  std::ranges::sort(runs, {}, [](const Run& run) { return std::tuple{run.z, run.y, run.x}; });
  Runs joined{runs.front()};
  for (const Run& run : runs) {
    Run& last = joined.back();
    if (run.z == last.z && run.y == last.y && run.x <= last.x + last.length) {
      last.length = std::max(last.length, run.x + run.length - last.x);
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

/// Appends the offsets at which windows of `have` steps cover `need` steps from `first`.
void cover(std::vector<Point>& offsets, const Point& first, const Point& step, Index have, Index need) {
  for (Index start = 0; start < need; start += have) {
    const Index at = std::min(start, need - have);
    offsets.push_back({first[0] + at * step[0], first[1] + at * step[1], first[2] + at * step[2]});
  }
}

void cover(std::vector<Point>& offsets, const Run& run, Index have) {
  cover(offsets, {run.z, run.y, run.x}, along_x, have, run.length);
}

/// Two passes as one.
std::vector<Point> sums(const std::vector<Point>& left, const std::vector<Point>& right) {
  std::vector<Point> all;
  all.reserve(left.size() * right.size());
  for (const Point& a : left) {
    for (const Point& b : right) all.push_back({a[0] + b[0], a[1] + b[1], a[2] + b[2]});
  }
  return all;
}

Runs diamond_runs(Index radius, const Point& top) {
  Runs runs = Footprint::diamond(radius).runs();
  for (Run& run : runs) run = {top[0], top[1] + run.y, top[2] + run.x - radius, run.length};
  return runs;
}

class Planner {
 public:
  explicit Planner(Index pass_cost) : pass_cost_(pass_cost) {}

  [[nodiscard]] Index cost(const Passes& passes) const {
    Index total = 0;
    for (const MaxPass& pass : passes) total += pass_cost_ + std::ssize(pass.offsets);
    return total;
  }

  /// Empty unless the runs fill a box, which is a line along each axis in turn.
  [[nodiscard]] Passes as_box(const Runs& runs) const {
    const Run& first = runs.front();
    const Index depth = runs.back().z - first.z + 1;
    const Index height = runs.back().y - first.y + 1;
    if (std::ssize(runs) != depth * height) return {};
    for (Index row = 0; row < depth * height; ++row) {
      if (runs[row] != Run{first.z + row / height, first.y + row % height, first.x, first.length}) return {};
    }
    Passes passes{{{Point{}}}};
    grow(passes, along_x, 1, first.length);
    grow(passes, {0, 1, 0}, 1, height);
    grow(passes, {1, 0, 0}, 1, depth);
    passes.back().offsets = sums(passes.back().offsets, {{first.z, first.y, first.x}});
    passes.back().is_result = true;
    return passes;
  }

  /// Empty unless the runs fill a diamond. Diamonds of radius r that lie r diagonal steps apart leave no gap,
  /// so a small one grows along each diagonal in turn.
  [[nodiscard]] Passes as_diamond(const Runs& runs, Index seed_radius) const {
    const Index radius = std::ssize(runs) / 2;
    const Point top{runs.front().z, runs.front().y, runs.front().x};
    if (radius < seed_radius || runs.front().length != 1 || runs != diamond_runs(radius, top)) return {};
    Passes passes(1);
    for (const Run& run : diamond_runs(seed_radius, top)) cover(passes[0].offsets, run, 1);
    grow(passes, {0, 1, 1}, seed_radius, radius);
    grow(passes, {0, 1, -1}, seed_radius, radius);
    passes.back().is_result = true;
    return passes;
  }

  /// Tables of ever longer windows along x. Each serves the runs that are too short for the next.
  [[nodiscard]] Passes by_rows(const Runs& runs) const {
    Passes passes;
    const std::vector<Index> windows = cheapest_windows(runs);
    for (std::size_t n = 0; n + 1 < windows.size(); ++n) {
      if (n > 0) cover(passes.emplace_back().offsets, {}, along_x, windows[n - 1], windows[n]);
      MaxPass result{.offsets = {}, .is_result = true};
      for (const Run& run : runs) {
        if (run.length >= windows[n] && run.length < windows[n + 1]) cover(result.offsets, run, windows[n]);
      }
      if (!result.offsets.empty()) passes.push_back(std::move(result));
    }
    return passes;
  }

 private:
  /// Lengthens a window from `have` to `need` steps, by about the same factor in each new pass.
  void grow(Passes& passes, const Point& step, Index have, Index need) const {
    while (have < need) {
      const auto factor = [&](Index count) {
        const double ratio = static_cast<double>(need) / static_cast<double>(have);
        return static_cast<Index>(std::ceil(std::pow(ratio, 1 / static_cast<double>(count))));
      };
      const auto cost_of = [&](Index count) { return count * (pass_cost_ + factor(count)); };
      Index count = 1;
      while (cost_of(count + 1) < cost_of(count)) ++count;
      const Index next = std::min(need, have * factor(count));
      std::vector<Point> line;
      cover(line, {}, step, have, next);
      const Index before = std::ssize(passes.back().offsets);
      if (before * std::ssize(line) <= before + std::ssize(line) + pass_cost_) {
        passes.back().offsets = sums(passes.back().offsets, line);
      } else {
        passes.push_back({line});
      }
      have = next;
    }
  }

  /// Powers of two from 1 on. The last is longer than every run, and gets no table.
  [[nodiscard]] std::vector<Index> cheapest_windows(const Runs& runs) const {
    std::map<Index, Index> counts;
    for (const Run& run : runs) ++counts[run.length];
    const auto end = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(counts.rbegin()->first)));
    std::vector<std::pair<Index, std::vector<Index>>> best{{0, {1}}};  // for getting to each power
    for (int power = 1; power <= end; ++power) {
      const Index window = Index{1} << power;
      std::vector<std::pair<Index, std::vector<Index>>> ways = best;
      for (auto& [total, windows] : ways) {
        const Index have = windows.back();
        Index lookups = 0;
        for (auto run = counts.lower_bound(have); run != counts.lower_bound(window); ++run)
          lookups += run->second * ceil_div(run->first, have);
        total += (lookups > 0 ? pass_cost_ + lookups : 0) + (power < end ? pass_cost_ + window / have : 0);
        windows.push_back(window);
      }
      best.push_back(std::ranges::min(ways));
    }
    return best.back().second;
  }

  Index pass_cost_;
};

}  // namespace

std::vector<MaxPass> max_passes(const Footprint& footprint, const Point& centre, const Point& image,
                                Extension edges, Index pass_cost) {
  Runs runs = footprint.runs();
  for (Run& run : runs) run = {run.z - centre[0], run.y - centre[1], run.x - centre[2], run.length};
  const Runs near = folded(runs, image, edges);

  const Planner planner{pass_cost};
  Passes best = planner.by_rows(near);
  const auto consider = [&](Passes passes) {
    if (!passes.empty() && planner.cost(passes) < planner.cost(best)) best = std::move(passes);
  };
  consider(planner.as_box(near));
  // Folding would spoil a diamond, and without it the tables of a far larger one would dwarf the image.
  const bool is_near = std::ranges::all_of(runs, [&](const Run& run) {
    return std::abs(run.z) <= image[0] && std::abs(run.y) <= image[1] && std::abs(run.x) <= image[2];
  });
  for (Index seed_radius = 1; is_near && seed_radius <= 3; ++seed_radius)
    consider(planner.as_diamond(runs, seed_radius));
  return best;
}

}  // namespace clkit

#include "ops/clip_tuning.hpp"

#include <algorithm>
#include <bit>

#include "runtime/parameters.hpp"

namespace clkit::clip {
namespace {

constexpr Index cache_line_bytes = 64;

int usual_group_size(const Device& device, const Lanes& lanes) {
  return tuned(device, "clip.group", lanes.element_bytes != 4).value_or(128);
}

bool has_vectors(const Device& device) { return device.vector_bytes > 0; }

int power_of_two_from(Index least, int limit) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(least, 1, limit))));
}

/// Without warp shuffles each work-item takes four reals of local memory.
int largest_group(const Device& device, const Lanes& lanes, int group_limit) {
  const Index fits_memory = device.local_memory_bytes / 2 / (4 * lanes.element_bytes);
  const Index limit = std::min({Index{group_limit}, Index{device.max_group_size}, fits_memory});
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<Index>(limit, 1, 512))));
}

Index groups_for(const Device& device, const Lanes& lanes, const Teams& teams) {
  return ceil_div(lanes.count, Index{tile_width(device, lanes)} * teams.per_group);
}

}  // namespace

Lanes lanes_along(const Shape& shape, int axis, Index element_bytes) {
  const Index before = element_count({shape.begin(), shape.begin() + axis});
  const Index after = element_count({shape.begin() + axis + 1, shape.end()});
  return {before * after, shape[axis], after, element_bytes};
}

// Whole cache lines: the other half of one would be gone by the time a neighbouring tile wants it.
int tile_width(const Device& device, const Lanes& lanes) {
  return has_vectors(device) ? static_cast<int>(cache_line_bytes / lanes.element_bytes) : 1;
}

Holding choose_holding(const Device& device, const Lanes& lanes, int group_limit) {
  if (has_vectors(device)) {
    const Index bytes = std::min(device.local_memory_bytes / 2, Index{1} << 20);
    return {{}, static_cast<int>(std::max<Index>(bytes / (cache_line_bytes * batch), 1)), false};
  }
  const int largest = largest_group(device, lanes, group_limit);
  const Index batches = ceil_div(lanes.length, batch);
  // 72 floats, so that lengths just past a power of two need no larger team.
  const int register_batches =
      lanes.element_bytes == 4 ? tuned(device, "clip.batches", false).value_or(9) : 5;
  // Where warps have the registers for it, columns that then need no more than a pair of members, or no more
  // than a warp of them, gain from smaller teams.
  constexpr Index twice = 17;
  const bool holds_twice =
      device.warp_size > 0 && lanes.side_by_side > 1 && lanes.element_bytes == 4 &&
      (batches <= 2 * twice || (batches > Index{32} * register_batches && batches <= 32 * twice));
  const Index most_batches = holds_twice ? twice : register_batches;

  Teams teams{.interleave = lanes.side_by_side > 1};
  if (teams.interleave) {
    // Neighbouring teams share each access to memory, which should be at least 16 bytes wide.
    const int fewest = std::min({16 / static_cast<int>(lanes.element_bytes), largest,
                                 power_of_two_from(lanes.side_by_side, largest)});
    teams.size = power_of_two_from(ceil_div(batches, most_batches), largest / fewest);
    // Warps that share nothing free their registers sooner in groups of their own, if they last long enough.
    const bool stands_alone = device.warp_size > 0 && teams.size == 1 && batches >= 4;
    const int group_size =
        std::min(stands_alone ? device.warp_size : usual_group_size(device, lanes), largest);
    teams.per_group = std::max(fewest, group_size / teams.size);
  } else {
    // Members of a team share each access instead, so even short rows get a few.
    const Index fewest = std::min<Index>(batches / 2, 4);
    teams.size = power_of_two_from(std::max(ceil_div(batches, most_batches), fewest), largest);
    const bool needs_barriers = device.warp_size > 0 && teams.size > device.warp_size;
    teams.per_group =
        needs_barriers ? 1 : std::max(1, std::min(usual_group_size(device, lanes), largest) / teams.size);
  }
  return {teams, static_cast<int>(std::min<Index>(ceil_div(batches, teams.size), most_batches)), true};
}

bool should_split(const Device& device, const Lanes& lanes) {
  if (lanes.length > longest_part) return true;
  const Holding holding = choose_holding(device, lanes, device.max_group_size);
  if (lanes.length <= holding.length() * 3 / 2) return false;
  // Vectors would gather the rest of their rows in every pass, and a GPU's narrow tiles waste most of each
  // line.
  if (has_vectors(device) ? lanes.side_by_side < tile_width(device, lanes) : lanes.side_by_side > 1)
    return true;
  return groups_for(device, lanes, holding.teams) < device.compute_units;
}

Sorting choose_sorting(const Device& device, const Lanes& lanes, int group_limit) {
  // A sixteenth is left for the team's sums, and as much for the gaps between runs.
  const Index room = device.local_memory_bytes / 8 * 7 / (tile_width(device, lanes) * lanes.element_bytes);
  if (has_vectors(device)) return {{}, batch, std::min(room, Index{1} << 14) / batch * batch};

  const int largest =
      static_cast<int>(std::min<Index>(largest_group(device, lanes, group_limit),
                                       std::bit_floor(static_cast<std::uint64_t>(
                                           device.local_memory_bytes / 16 / (4 * lanes.element_bytes)))));
  const int merged_run = static_cast<int>(128 / lanes.element_bytes);
  Sorting sorting{.teams = {.interleave = true}, .run = merged_run};
  const int longest_run = (device.warp_size > 0 ? 4 : 2) * merged_run;
  if (lanes.length <= longest_run) {
    sorting.capacity = sorting.run = static_cast<int>(round_up(lanes.length, batch));
  } else {
    sorting.teams.size = power_of_two_from(ceil_div(lanes.length, merged_run), largest);
    const Index team_run = Index{sorting.teams.size} * merged_run;
    const Index size_class = power_of_two_from(lanes.length, 1 << 14);
    sorting.capacity = std::min(size_class, room / team_run * team_run);
  }
  const auto fit =
      static_cast<std::uint64_t>(std::max<Index>(room / std::max<Index>(sorting.capacity, 1), 1));
  sorting.teams.per_group =
      std::clamp(std::min(usual_group_size(device, lanes), largest) / sorting.teams.size, 1,
                 static_cast<int>(std::bit_floor(fit)));
  return sorting;
}

Teams choose_weighing_teams(const Device& device, const Lanes& lanes, int group_limit) {
  Teams teams = choose_part_teams(device, lanes, group_limit);
  const int group_size = teams.group_size();
  teams.size = power_of_two_from(lanes.length / (8 * Index{batch}), teams.size);
  teams.per_group = group_size / teams.size;
  return teams;
}

Teams choose_counting_teams(const Device& device, const Lanes& lanes, int group_limit) {
  constexpr int most_teams = 8;  // Each takes 2 KB of local memory.
  Teams teams = choose_part_teams(device, lanes, group_limit);
  const int group_size = teams.group_size();
  teams.per_group = std::min(teams.per_group, most_teams);
  teams.size = group_size / teams.per_group;
  return teams;
}

Teams choose_part_teams(const Device& device, const Lanes& lanes, int group_limit) {
  if (has_vectors(device)) return {};
  const int group_size = std::min(256, largest_group(device, lanes, group_limit));
  const int per_group = power_of_two_from(lanes.side_by_side, std::min(32, group_size));
  return {group_size / per_group, per_group, true};
}

Cut choose_cut(const Device& device, const Lanes& lanes, const Teams& teams, bool needs_ranks) {
  const int width = tile_width(device, lanes);
  const Index ways = lanes.side_by_side < width ? width : 1;
  const Index length = lanes.length / ways;
  Lanes parts = lanes;
  parts.count *= ways;
  const Index to_fill_device = ceil_div(Index{16} * device.compute_units, groups_for(device, parts, teams));
  // Each slot of a vector clears and merges 512 counts of its own.
  const Index shortest_run = needs_ranks && has_vectors(device) ? 2048 : Index{4} * batch * teams.size;
  const Index worth_a_team = length / shortest_run;
  const auto runs = std::bit_floor(static_cast<std::uint64_t>(std::min(to_fill_device, worth_a_team)));
  return {std::max({static_cast<Index>(runs), ceil_div(length, longest_part), Index{1}}), ways};
}

}  // namespace clkit::clip

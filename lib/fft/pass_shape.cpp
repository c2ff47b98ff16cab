#include "fft/pass_shape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "fft/tables.hpp"
#include "runtime/parameters.hpp"

namespace clkit {
namespace {

struct Radix {
  int length;
  int rows;
  double operations;  // For each value.
};

constexpr std::array<Radix, 19> radices{{{32, 4, 13.5},
                                         {25, 5, 17},
                                         {24, 3, 12},
                                         {20, 4, 11.5},
                                         {16, 4, 9.5},
                                         {15, 3, 12},
                                         {14, 2, 12},
                                         {13, 1, 16},
                                         {12, 3, 8.5},
                                         {11, 1, 14},
                                         {10, 2, 9},
                                         {9, 3, 11},
                                         {8, 1, 7},
                                         {7, 1, 10},
                                         {6, 2, 6.5},
                                         {5, 1, 7},
                                         {4, 1, 4},
                                         {3, 1, 4.5},
                                         {2, 1, 2}}};

constexpr std::array primes{47, 43, 41, 37, 31, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2};

struct Factoring {
  std::vector<int> radices;
  double operations = INFINITY;
};

/// A stage's work for each value, with its twiddles and its trip through local memory.
double stage_operations(const Radix& radix, int leading, bool is_simd) {
  if (is_simd) return 12 + radix.operations;
  // Each work-item of a GPU takes one butterfly of the first stage, so a radix that does not divide that
  // one leaves some of them idle. Large radices leave registers for few work-items.
  const double idling = std::sqrt(static_cast<double>(round_up(leading, radix.length)) / leading);
  return idling * (18 + radix.operations) + (radix.length > 16 ? 7 : 0);
}

/// Of those up to 47; 1 if there is none.
int largest_prime_factor(Index length) {
  const auto* prime = std::ranges::find_if(primes, [&](int candidate) { return length % candidate == 0; });
  return prime == primes.end() ? 1 : *prime;
}

/// The cheapest radices, largest first, to follow a first stage of radix `leading`, or 0 if none.
Factoring best_factoring(Index length, int largest, int leading, bool is_simd) {
  if (length == 1) return {{}, 0};
  Factoring best;
  // A prime beyond the table goes first, and is no licence for large radices after it.
  const int prime = largest_prime_factor(length);
  const std::array<Radix, 1> large_prime{{{prime, 1, 1.5 * prime}}};
  for (const Radix& radix :
       prime > 13 ? std::span<const Radix>{large_prime} : std::span<const Radix>{radices}) {
    if (radix.length > largest || length % radix.length != 0) continue;
    const int first = leading == 0 ? radix.length : leading;
    const Index left = length / radix.length;
    const int next = prime > 13 ? std::max(is_simd ? 10 : 16, largest_prime_factor(left)) : radix.length;
    Factoring rest = best_factoring(left, next, first, is_simd);
    // Few values to a work-item leave its fixed costs unshared.
    const double set_up = !is_simd && leading == 0 ? 100. / radix.length : 0;
    rest.operations += stage_operations(radix, first, is_simd) + set_up;
    rest.radices.insert(rest.radices.begin(), radix.length);
    if (rest.operations < best.operations && rest.radices.size() <= max_stages) best = std::move(rest);
  }
  return best;
}

int floor_power_of_two(Index value) {
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<Index>(value, 1)));
}

/// A butterfly should about fit in the registers. So should the first one of a line in parts, whose
/// values stay there.
Factoring choose_radices(const Device& device, const PassDemand& demand, int parts, bool is_simd) {
  if (demand.length == 1) return {{1}, 0};
  if (parts == 1) {
    int largest = tuned(device, "fft.radix", demand.is_double)
                      .value_or(is_simd            ? 10
                                : demand.is_double ? 16
                                                   : 25);
    // A short row still needs four work-items, or their accesses fill no memory sector.
    if (!is_simd && !demand.across && demand.length >= 8)
      largest = static_cast<int>(std::min<Index>(largest, demand.length / 4));
    Factoring best =
        best_factoring(demand.length, std::max(largest, largest_prime_factor(demand.length)), 0, is_simd);
    // No padding frees a first radix such as 20 of bank conflicts, so an odd one of like size goes first.
    std::vector<int>& r = best.radices;
    if (!is_simd && !demand.across && r.size() > 2 && r[0] % 2 == 0 && r[0] != 16 && r[1] % 2 == 1 &&
        4 * r[1] >= 3 * r[0])
      std::swap(r[0], r[1]);
    return best;
  }
  const int first = demand.is_double ? 16 : 32;
  if (demand.length % first != 0 || demand.length == first) return {};
  Factoring factoring = best_factoring(demand.length / first, first / parts, first / parts, false);
  factoring.radices.insert(factoring.radices.begin(), first);
  // Mostly for the registers, which leave room for few work-groups. Two full forward stages need the fewest.
  const bool is_light = demand.across && !demand.inverse && demand.length == first * first / parts;
  factoring.operations += parts > 2 ? 190 : is_light ? 50 : 150;
  return factoring;
}

/// Neighbouring work-items step through the first digit, then on by one place. They should fall on
/// different banks; for a CPU, the steps should fall on different cache sets.
int choose_padding(int stride, int first_radix, int banks) {
  for (int padding = 0; padding < banks && first_radix % banks != 0; ++padding) {
    const int step = (stride + padding) % banks;
    if (banks % first_radix == 0 ? step == banks / first_radix : first_radix * step % banks == 1)
      return padding;
  }
  return 1 - stride % 2;
}

int widest_lanes(const Device& device, const PassDemand& demand) {
  return tuned(device, "fft.lanes", demand.is_double).value_or(device.lanes(demand.is_double));
}

/// Fitted to timings of single passes on an H200 and on a CPU with AVX2.
double estimate_cost(const Device& device, const PassDemand& demand, const PassShape& shape,
                     double operations, Index run_bytes) {
  if (demand.forward && demand.inverse) operations *= 2;
  const bool is_scattered = demand.across && shape.lines() < demand.lines;
  if (device.vector_bytes > 0) {
    if (demand.needs_whole_line) operations += 20;
    operations *= static_cast<double>(widest_lanes(device, demand)) / shape.lanes;
    const bool leaves_first_cache = demand.length * complex_bytes(demand.is_double) * shape.lanes > 32 << 10;
    return 1 + (is_scattered ? 64. / static_cast<double>(run_bytes) : 0) +
           operations / 50 * (leaves_first_cache ? 1.1 : 1);
  }
  // A half spectrum's extra trip through local memory leaves less time to hide the stages in.
  if (demand.needs_whole_line) {
    const bool has_slow_radix = shape.radices.size() > 2 && largest_prime_factor(demand.length) > 7;
    operations = 1.4 * operations + (has_slow_radix ? 35 : 0);
  }
  // Arithmetic hides behind memory traffic up to a point, and behind wasted traffic too.
  const double sectors = static_cast<double>(run_bytes * (demand.in_twins ? 4 : 1)) / 32;
  const double waste = is_scattered ? (sectors < 1 ? 0.8 : 0.5) / std::pow(sectors, 1.5) : 0;
  const double arithmetic = std::max(operations - 65, 0.) / 330 + operations / 3000;
  const double warp_use = shape.group_size() / static_cast<double>(round_up(shape.group_size(), 32));
  const double groups =
      static_cast<double>(demand.values) / static_cast<double>(demand.length * shape.lines());
  const bool leaves_units_idle = shape.parts > 1 && groups < 1.5 * device.compute_units;
  return (1 + std::hypot(waste, arithmetic / warp_use)) * (leaves_units_idle ? 1.5 : 1) +
         launch_cost(device, demand.values);
}

std::optional<PassShape> shape_in_parts(const Device& device, const PassDemand& demand, int lanes,
                                        int parts) {
  PassShape shape{.radices = {}, .lanes = lanes, .parts = parts};
  const bool is_simd = device.vector_bytes > 0;
  const Index value_bytes = complex_bytes(demand.is_double) * shape.lanes;
  const Index capacity = std::min<Index>(device.local_memory_bytes, 768 << 10) / value_bytes;
  if (demand.length > capacity * parts) return {};
  Factoring factoring = choose_radices(device, demand, parts, is_simd);
  if (std::isinf(factoring.operations)) return {};
  shape.radices = std::move(factoring.radices);

  const int butterflies = static_cast<int>(demand.length) / shape.radices[0];
  const int banks = std::max(1, static_cast<int>(128 / value_bytes));
  shape.padding = choose_padding(butterflies, shape.radices[0] / parts, is_simd || demand.across ? 1 : banks);
  const int used = shape.radices[0] / parts * (butterflies + shape.padding) + 1;
  if (used + banks > capacity) return {};

  const Index line_bytes = demand.is_real ? real_bytes(demand.is_double) : complex_bytes(demand.is_double);
  const int run_bytes = tuned(device, "fft.run_bytes", demand.is_double).value_or(is_simd ? 256 : 128);
  Index slots = 1;
  if (is_simd) {
    // Runs of four cache lines, as long as the buffer stays well inside the second-level cache.
    if (demand.across)
      slots = std::min(run_bytes / (line_bytes * shape.lanes), (128 << 10) / (used * value_bytes));
  } else {
    const int largest_group = tuned(device, "fft.largest_group", demand.is_double).value_or(512);
    const int most_threads = std::min(largest_group, device.max_group_size);
    shape.line_threads = butterflies;
    if (parts > 1 && butterflies > most_threads) return {};
    while (shape.line_threads > most_threads) shape.line_threads = (shape.line_threads + 1) / 2;
    slots = tuned(device, "fft.group", demand.is_double).value_or(224) / shape.line_threads;
    if (demand.across)
      slots = std::min<Index>(std::max(slots, run_bytes / line_bytes),
                              (parts > 1 ? most_threads : largest_group) / shape.line_threads);
  }
  const Index needed = 2 * ceil_div(demand.lines, shape.lanes) - 1;
  shape.slots = floor_power_of_two(std::min({slots, capacity / (used + banks), needed}));
  shape.slot_threads = is_simd ? 1 : shape.slots;

  // Work-items that access local memory together should fall on different banks.
  const int bank_step = demand.across ? std::max(1, banks / shape.slots) : shape.line_threads;
  shape.slot_pitch = used + ((bank_step - used) % banks + banks) % banks;
  shape.cost = estimate_cost(device, demand, shape, factoring.operations, line_bytes * shape.lines());
  return shape;
}

}  // namespace

std::optional<PassShape> shape_pass(const Device& device, const PassDemand& demand) {
  if (!has_factors_up_to(largest_prime_radix(device, demand.is_double), demand.length)) return {};
  int lanes = widest_lanes(device, demand);
  std::optional<PassShape> best = shape_in_parts(device, demand, lanes, 1);
  // Narrower vectors let longer lines fit.
  while (!best && lanes * real_bytes(demand.is_double) > 16)
    best = shape_in_parts(device, demand, lanes /= 2, 1);
  if (device.vector_bytes > 0 || demand.needs_whole_line) return best;
  for (const int parts : {2, 4}) {
    std::optional<PassShape> shape = shape_in_parts(device, demand, 1, parts);
    if (shape && (!best || shape->cost < best->cost)) best = std::move(shape);
  }
  return best;
}

double launch_cost(const Device& device, Index values) {
  return device.vector_bytes > 0 ? 0 : 8000. * device.compute_units / static_cast<double>(values);
}

PassShape with_group_size(PassShape shape, int group_size) {
  if (group_size == shape.group_size()) return shape;
  shape.slots = shape.slot_threads = std::gcd(shape.slots, group_size);
  shape.line_threads = group_size / shape.slots;
  return shape;
}

int radix_rows(int radix) {
  const auto* known =
      std::find_if(radices.begin(), radices.end(), [&](const Radix& r) { return r.length == radix; });
  return known == radices.end() ? 1 : known->rows;
}

bool has_factors_up_to(int largest, Index length) {
  for (const int prime : primes) {
    while (prime <= largest && length % prime == 0) length /= prime;
  }
  return length == 1;
}

std::vector<Index> fast_lengths(Index lowest, Index highest) {
  // Few enough that images of similar size share their compiled kernels.
  constexpr std::array<Index, 10> odd_parts{1, 3, 5, 7, 9, 15, 25, 27, 33, 35};
  std::vector<Index> lengths;
  for (const Index odd : odd_parts) {
    for (Index length = 16 * odd; length <= 2 * std::max<Index>({lowest, highest, 16}); length *= 2) {
      if (length >= lowest) lengths.push_back(length);
    }
  }
  std::sort(lengths.begin(), lengths.end());
  lengths.erase(std::upper_bound(lengths.begin(), lengths.end(), highest) + 1, lengths.end());
  return lengths;
}

}  // namespace clkit

#include "fft/pass_shape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "fft/tables.hpp"

namespace clkit {
int knob(const char* name, int fallback) {  // TUNE
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : fallback;
}
namespace {

struct Radix {
  int length;
  int rows;
  double operations;  // For each value.
};

constexpr std::array<Radix, 19> radices{{{32, 4, 13.5}, {25, 5, 17}, {24, 3, 12}, {20, 4, 11.5}, {16, 4, 10.5},
                                         {15, 3, 12},   {14, 2, 12}, {13, 1, 16}, {12, 3, 8.5},  {11, 1, 14},
                                         {10, 2, 9},    {9, 3, 11},  {8, 1, 7},   {7, 1, 10},    {6, 2, 6.5},
                                         {5, 1, 7},     {4, 1, 4},   {3, 1, 4.5}, {2, 1, 2}}};

// Twiddles, and the trip through local memory, in operations a value.
constexpr double stage_operations = 12;

struct Factoring {
  std::vector<int> radices;
  double operations = INFINITY;
};

/// The cheapest radices, largest first. Each work-item of a GPU takes one butterfly of the first stage,
/// so a later radix that does not divide that one leaves some of them idle.
Factoring best_factoring(Index length, int largest, int first, bool shares_lines) {
  if (length == 1) return {{}, 0};
  Factoring best;
  for (const Radix& radix : radices) {
    if (radix.length > largest || length % radix.length != 0) continue;
    const int leading = first == 0 ? radix.length : first;
    Factoring rest = best_factoring(length / radix.length, radix.length, leading, shares_lines);
    const double idling = shares_lines ? static_cast<double>(round_up(leading, radix.length)) / leading : 1;
    // Few values to a work-item leave its fixed costs unshared.
    const double set_up = shares_lines && first == 0 ? 100. / radix.length : 0;
    rest.operations += idling * (stage_operations + radix.operations) + set_up;
    rest.radices.insert(rest.radices.begin(), radix.length);
    if (rest.operations < best.operations && rest.radices.size() <= max_stages) best = std::move(rest);
  }
  return best;
}

int largest_prime_factor(Index length) {
  for (const int prime : {13, 11, 7, 5, 3}) {
    if (length % prime == 0) return prime;
  }
  return 2;
}

int floor_power_of_two(Index value) { return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<Index>(value, 1))); }

}  // namespace

std::optional<PassShape> shape_pass(const Device& device, const PassDemand& demand) {
  PassShape shape;
  shape.lanes = demand.is_double ? device.lanes<double>() : device.lanes<float>();
  const bool is_simd = device.vector_bytes > 0;
  const Index value_bytes = complex_bytes(demand.is_double) * shape.lanes;
  const Index capacity = std::min<Index>(device.local_memory_bytes, 384 << 10) / value_bytes;
  if (demand.length > capacity || !has_small_factors(demand.length)) return {};

  // A butterfly should about fit in the registers.
  const int largest = is_simd ? knob("K_CPU_RADIX", 10) : demand.is_double ? 16 : knob(demand.across ? "K_RADIX_ACROSS" : "K_RADIX", 16);
  Factoring factoring =
      best_factoring(demand.length, std::max(largest, largest_prime_factor(demand.length)), 0, !is_simd);
  if (std::isinf(factoring.operations)) return {};
  shape.radices = demand.length == 1 ? std::vector{1} : std::move(factoring.radices);
  const int butterflies = static_cast<int>(demand.length) / shape.radices[0];
  shape.padding = butterflies % 2 == 0 ? 1 : 0;
  const int used = shape.radices[0] * (butterflies + shape.padding) + 1;
  const int banks = std::max(1, static_cast<int>(128 / value_bytes));
  if (used + banks > capacity) return {};

  const Index line_bytes = demand.is_real ? real_bytes(demand.is_double) : complex_bytes(demand.is_double);
  Index slots = 1;
  if (is_simd) {
    if (demand.across) slots = std::min(knob("K_CPU_RUN", 256) / (line_bytes * shape.lanes), knob("K_CPU_BUF", 128) * 1024 / (used * value_bytes));
  } else {
    shape.line_threads = butterflies;
    while (shape.line_threads > 512) shape.line_threads = (shape.line_threads + 1) / 2;
    slots = knob("K_ALONG_THREADS", 128) / shape.line_threads;
    if (demand.across) slots = std::min<Index>(std::max(slots, knob("K_RUN", 128) / line_bytes), knob("K_THREADS", 512) / shape.line_threads);
  }
  const Index needed = 2 * ceil_div(demand.lines, shape.lanes) - 1;
  shape.slots = floor_power_of_two(std::min({slots, capacity / (used + banks), needed}));
  shape.slot_threads = is_simd ? 1 : shape.slots;

  // Work-items that access local memory together should fall on different banks.
  const int bank_step = demand.across ? std::max(1, banks / shape.slots) : shape.line_threads;
  shape.slot_pitch = used + ((bank_step - used) % banks + banks) % banks;

  const auto run_bytes = static_cast<double>(line_bytes * shape.lines());
  const bool is_scattered = demand.across && shape.lines() < demand.lines;
  if (is_simd) {
    const bool leaves_first_cache = demand.length * value_bytes > 32 << 10;
    shape.access_cost = 1 + (is_scattered ? 64 / run_bytes : 0);
    shape.transform_cost = factoring.operations / 50 * (leaves_first_cache ? 1.1 : 1);
  } else {
    shape.access_cost = 1 + (is_scattered ? 8 / run_bytes + 100 / (run_bytes * run_bytes) : 0);
    shape.transform_cost = factoring.operations / 300;
  }
  return shape;
}

PassShape with_group_size(PassShape shape, int group_size) {
  if (group_size == shape.group_size()) return shape;
  shape.slots = shape.slot_threads = std::gcd(shape.slots, group_size);
  shape.line_threads = group_size / shape.slots;
  return shape;
}

int radix_rows(int radix) {
  const auto* known = std::find_if(radices.begin(), radices.end(), [&](const Radix& r) { return r.length == radix; });
  return known == radices.end() ? 1 : known->rows;
}

bool has_small_factors(Index length) {
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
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

#include "signal/half_step.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/fft/fft.hpp"
#include "fft/pass_shape.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

using Factors = std::vector<std::complex<double>>;

constexpr Index longest_pulse = Index{1} << 27;

std::complex<double> factor_of_bin(const PropagationOptions& options, Index bin, Index samples) {
  const auto signed_bin = static_cast<double>(bin < (samples + 1) / 2 ? bin : bin - samples);
  const double omega = 2 * std::numbers::pi * signed_bin / (static_cast<double>(samples) * options.dt);
  double beta = options.sampled_beta.empty() ? 0 : options.sampled_beta[bin];
  for (Index m = std::ssize(options.beta); m-- > 0;)
    beta = options.beta[m] + beta * omega / static_cast<double>(m + 1);
  const double alpha = options.alpha.empty() ? 0 : options.alpha[options.alpha.size() == 1 ? 0 : bin];
  const std::complex<double> factor = std::exp(std::complex{-alpha / 2, -beta} * (options.dz / 2));
  if (!std::isfinite(std::norm(factor))) fail("the gain or phase of half a step overflows in bin {}", bin);
  return factor;
}

template <class T>
void transform_as(Queue& queue, Factors& values, FftDirection direction) {
  const Array<std::complex<T>> array{queue.context(), {std::ssize(values)}};
  queue.upload_blocks(array, [&](Index first, std::span<std::complex<T>> block) {
    std::copy_n(values.begin() + first, block.size(), block.begin());
  });
  Fft<T>{queue, array.shape(), direction}(queue, array, array);
  queue.download_blocks(array, [&](Index first, std::span<const std::complex<T>> block) {
    std::ranges::copy(block, values.begin() + first);
  });
}

/// Chooses by the estimated cost of a round.
struct DigitSearch {
  const Device& device;
  bool is_double;
  Index pulses;
  Shape best = {};
  double least_cost = INFINITY;

  /// Of a pass that goes there and back, or of two that go one way each.
  [[nodiscard]] double cost(Index digit, Index lines, bool across, Index length, int passes = 1) const {
    const auto shape = shape_pass(device, {.is_double = is_double,
                                           .length = digit,
                                           .across = across,
                                           .lines = lines,
                                           .values = pulses * length,
                                           .inverse = passes == 1});
    if (!shape) return INFINITY;
    const double idling = static_cast<double>(round_up(lines, shape->lines())) / static_cast<double>(lines);
    // Lines that take few work-items each make a GPU read memory in short runs.
    const bool is_scattered = !across && device.vector_bytes == 0 && shape->line_threads < 8;
    // Short lines make for more work-groups, and tell otherwise equal splits apart.
    return passes * shape->cost * idling * (is_scattered ? 2 : 1) * (1 + static_cast<double>(digit) / 4096);
  }

  void offer(Shape digits, double cost_a_value) {
    const double total = cost_a_value * static_cast<double>(element_count(digits));
    if (total >= least_cost) return;
    least_cost = total;
    best = std::move(digits);
  }

  void try_length(Index length) {
    if (!has_factors_up_to(largest_prime_radix(device, is_double), length)) return;
    for (Index first = 2; first <= std::min<Index>(length / 2, 4096); ++first) {
      if (length % first != 0) continue;
      const Index rest = length / first;
      const double in_time = cost(first, rest, true, length);
      offer({first, rest}, in_time + cost(rest, first, false, length));
      for (Index middle = 16; length > 1 << 20 && first >= 64 && middle <= 1024; ++middle) {
        if (rest % middle != 0 || rest / middle < 64 || rest / middle > 8192) continue;
        const Index last = rest / middle;
        offer({first, middle, last},
              in_time + cost(middle, last, true, length, 2) + cost(last, first * middle, false, length));
      }
    }
  }
};

void require_finite(const char* name, const std::vector<double>& values) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    fail("{} must be finite", name);
}

}  // namespace

void PropagationOptions::validate(Index samples) const {
  if (samples > longest_pulse)
    fail("a pulse of {} samples is longer than the limit, {}", samples, longest_pulse);
  if (!std::isnormal(dt) || dt < 0) fail("dt must be positive, not {}", dt);
  if (!std::isnormal(tolerance) || tolerance < 0) fail("the tolerance must be positive, not {}", tolerance);
  if (max_iterations < 1) fail("a step needs at least 1 iteration, not {}", max_iterations);
  if (!beta.empty() && !sampled_beta.empty()) fail("beta is given both as a series and as samples");
  if (!sampled_beta.empty() && std::ssize(sampled_beta) != samples)
    fail("the sampled beta has {} values, but a pulse has {} bins", sampled_beta.size(), samples);
  if (alpha.size() > 1 && std::ssize(alpha) != samples)
    fail("alpha has {} values, but needs 1, or one for each of the {} bins", alpha.size(), samples);
  require_finite("dz", {dz});
  require_finite("gamma", {gamma});
  require_finite("alpha", alpha);
  require_finite("beta", beta.empty() ? sampled_beta : beta);
}

Factors half_step_factors(Queue& queue, const PropagationOptions& options, Index samples, Index length) {
  Factors factors(samples);
  for (Index bin = 0; bin < samples && !queue.context().is_dry_run(); ++bin)
    factors[bin] = factor_of_bin(options, bin, samples);
  if (length == samples) return factors;

  // The step is a circular convolution, whose kernel can as well wrap around the longer line. Its errors
  // recur in every step, so it is worth double precision.
  const auto transform = queue.device().has_fp64 ? transform_as<double> : transform_as<float>;
  transform(queue, factors, FftDirection::inverse);
  factors.resize(length);
  std::copy_n(factors.begin() + 1, samples - 1, factors.end() - (samples - 1));
  transform(queue, factors, FftDirection::forward);
  return factors;
}

Shape split_step_digits(const Device& device, bool is_double, Index pulses, Index samples) {
  DigitSearch search{device, is_double, pulses};
  search.try_length(samples);
  if (!search.best.empty()) return search.best;
  for (const Index length : fast_lengths(2 * samples - 1, 2 * samples + samples / 2))
    search.try_length(length);
  if (search.best.empty()) fail("a pulse of {} samples is too long for {}", samples, device.name);
  return search.best;
}

}  // namespace clkit

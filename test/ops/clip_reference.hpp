#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "clkit/ops/sigma_clip.hpp"
#include "support/catch.hpp"
#include "support/scattered.hpp"

namespace clkit::test {

/// Wide enough for the squares of doubles, where long double is more than double.
using Wide = long double;

constexpr double four_ulp = 4 * std::numeric_limits<float>::epsilon();

struct Statistics {
  Wide combined = NAN;
  Wide std = NAN;
  Index count = 0;
  Wide mean_size = 0;  ///< The mean of |x|, which the mean's error is measured against.
  Wide margin = 1;     ///< The closest that a value came to a bound, in spreads.
};

struct Sample {
  Wide value;
  Wide weight;
};

/// A centre as a sum of two numbers, which even Wide could not hold as one.
struct Centre {
  Wide rough = NAN;
  Wide remainder = 0;

  [[nodiscard]] Wide deviation(Wide value) const { return value - rough - remainder; }
};

template <class Term>
Wide mean_of(const std::vector<Sample>& samples, bool weighted, Term term) {
  Wide sum = 0;
  Wide divisor = 0;
  for (const auto& [value, weight] : samples) {
    sum += (weighted ? weight : 1) * term(value);
    divisor += weighted ? weight : 1;
  }
  return sum / divisor;
}

inline Centre mean_centre(const std::vector<Sample>& samples, bool weighted) {
  const Wide rough = mean_of(samples, weighted, [](Wide x) { return x; });
  return {rough, mean_of(samples, weighted, [&](Wide x) { return x - rough; })};
}

inline Wide std_of(const std::vector<Sample>& samples, bool weighted) {
  const Centre mean = mean_centre(samples, weighted);
  return std::sqrt(mean_of(samples, weighted, [&](Wide x) { return mean.deviation(x) * mean.deviation(x); }));
}

inline Centre median_centre(std::vector<Sample> samples) {
  if (samples.empty()) return {};
  const auto ranked = [&](Index rank) {
    std::ranges::nth_element(samples, samples.begin() + rank, {}, &Sample::value);
    return samples[rank].value;
  };
  const Wide lower = ranked((std::ssize(samples) - 1) / 2);
  return {lower, (ranked(std::ssize(samples) / 2) - lower) / 2};
}

inline Wide mad_of(std::vector<Sample> samples) {
  const Centre median = median_centre(samples);
  for (Sample& sample : samples) sample.value = std::abs(median.deviation(sample.value));
  const Centre distance = median_centre(samples);
  return 1.482602218505602L * (distance.rough + distance.remainder);
}

inline Statistics reference_clip(std::vector<Sample> samples, const SigmaClipOptions& options) {
  Statistics result;
  for (int round = 0; round < options.iterations; ++round) {
    const Centre centre =
        options.center == Average::mean ? mean_centre(samples, false) : median_centre(samples);
    const Wide spread = std::max<Wide>(
        options.spread == Spread::std ? std_of(samples, false) : mad_of(samples), options.least_spread);
    const auto is_outside = [&](const Sample& sample) {
      const Wide deviation = centre.deviation(sample.value);
      const Wide excess =
          std::fmax(-deviation - options.sigma_low * spread, deviation - options.sigma_high * spread);
      if (spread > 0) result.margin = std::min(result.margin, std::abs(excess) / spread);
      return excess > 0;
    };
    if (std::erase_if(samples, is_outside) == 0) break;
  }
  const Centre combined =
      options.combine == Average::mean ? mean_centre(samples, true) : median_centre(samples);
  result.combined = combined.rough + combined.remainder;
  result.std = std_of(samples, true);
  result.mean_size = mean_of(samples, true, [](Wide x) { return std::abs(x); });
  result.count = std::ssize(samples);
  return result;
}

template <class T>
struct ClipCase {
  Shape shape;
  std::vector<T> values;
  SigmaClipOptions options = {};
  std::vector<std::uint8_t> mask = {};
  Spacing spacing = Spacing::dense;
};

template <class T>
std::vector<Statistics> reference_clip(const ClipCase<T>& job) {
  const Layout layout = Layout::row_major(job.shape);
  const Index length = job.options.axis ? layout.extent(*job.options.axis) : layout.size();
  const Index stride = job.options.axis ? layout.stride(*job.options.axis) : 1;
  std::vector<Statistics> results;
  for (Index lane = 0; lane < layout.size() / length; ++lane) {
    std::vector<Sample> valid;
    for (Index i = 0; i < length; ++i) {
      const Index at = (lane / stride * length + i) * stride + lane % stride;
      const auto is_this = [&](double dummy) { return static_cast<T>(dummy) == job.values[at]; };
      if (!std::isfinite(job.values[at]) || std::ranges::any_of(job.options.dummies, is_this)) continue;
      const T scale = job.options.scales.empty() ? 1 : static_cast<T>(job.options.scales[i]);
      const Wide weight = job.options.weights.empty() ? 1 : job.options.weights[i];
      if (weight > 0 && (job.mask.empty() || job.mask[at] == 0))
        valid.push_back({job.values[at] * scale, weight});
    }
    results.push_back(reference_clip(std::move(valid), job.options));
  }
  return results;
}

template <class T>
std::vector<Statistics> device_clip(Queue& queue, const ClipCase<T>& job) {
  SigmaClipOptions options = job.options;
  options.masked = !job.mask.empty();
  SigmaClip<T> clip{queue, job.shape, options};
  SigmaClipInput<T> input{Scattered<T>{queue, job.shape, job.spacing, job.values}.view};
  if (options.masked) input.mask = Scattered<std::uint8_t>{queue, job.shape, Spacing::dense, job.mask}.view;
  const Scattered<T> mean{queue, clip.output_shape(), job.spacing};
  const Scattered<T> std{queue, clip.output_shape(), Spacing::dense};
  const Scattered<Index> count{queue, clip.output_shape(), job.spacing};
  clip(queue, input, {mean.view, std.view, count.view});

  const std::vector<T> means = mean.read(queue);
  const std::vector<T> stds = std.read(queue);
  const std::vector<Index> counts = count.read(queue);
  REQUIRE((!means.empty() && !stds.empty() && !counts.empty()));
  std::vector<Statistics> results;
  for (std::size_t i = 0; i < means.size(); ++i) results.push_back({means[i], stds[i], counts[i]});
  return results;
}

/// Lanes with a value within rounding of a bound may go either way, and are passed over.
template <class T>
void check_clip(Queue& queue, const ClipCase<T>& job, double tolerance) {
  const std::vector<Statistics> expected = reference_clip(job);
  const std::vector<Statistics> actual = device_clip(queue, job);
  const auto error = [](Wide got, Wide wanted, Wide size) -> double {
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return 0;
    return std::isnan(got - wanted) ? INFINITY : static_cast<double>(std::abs(got - wanted) / size);
  };
  double mean_error = 0;
  double std_error = 0;
  Index wrong_counts = 0;
  Index undecided = 0;
  std::size_t last_wrong_lane = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i].count != expected[i].count) {
      ++(expected[i].margin < 16 * std::numeric_limits<T>::epsilon() ? undecided : wrong_counts);
      last_wrong_lane = i;
      continue;
    }
    // A median is exact but for the rounding of the middle two's mean.
    const Wide size =
        job.options.combine == Average::median ? std::abs(expected[i].combined) / 4 : expected[i].mean_size;
    const double of_mean = error(actual[i].combined, expected[i].combined, size);
    const double of_std = error(actual[i].std, expected[i].std, expected[i].std);
    if (std::max(of_mean, of_std) > tolerance) last_wrong_lane = i;
    mean_error = std::max(mean_error, of_mean);
    std_error = std::max(std_error, of_std);
  }
  CAPTURE(last_wrong_lane, actual[last_wrong_lane].combined, actual[last_wrong_lane].std);
  CAPTURE(queue.device().kind, job.shape, job.options.axis.value_or(-99), job.options.iterations,
          job.options.center, job.options.spread, job.options.combine, job.spacing);
  CHECK(wrong_counts == 0);
  CHECK(undecided <= std::ssize(expected) / 500);
  CHECK(mean_error <= tolerance);
  CHECK(std_error <= tolerance);
}

/// `count` values of draw(random).
template <class T, class Draw>
std::vector<T> drawn(Index count, unsigned seed, Draw draw) {
  std::mt19937 random{seed};
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw(random));
  return values;
}

inline double uniform(std::mt19937& random) { return std::uniform_real_distribution<double>{}(random); }
inline double normal(std::mt19937& random) { return std::normal_distribution<double>{}(random); }

/// A noisy level with outliers on both sides, every kind of invalid value, and the dummies -30, -60 and 0.1.
inline std::vector<float> spoiled(Index count, unsigned seed) {
  return drawn<float>(count, seed, [](auto& random) -> double {
    const std::array<double, 6> invalid{NAN, INFINITY, -INFINITY, -30, -60, 0.1};
    if (uniform(random) < 0.05) return invalid[random() % invalid.size()];
    return 50 + normal(random) * (uniform(random) < 0.03 ? 40 : 2);
  });
}

inline std::vector<std::uint8_t> random_mask(Index count) {
  return drawn<std::uint8_t>(count, 9,
                             [](auto& random) { return uniform(random) < 0.2 ? random() % 256 : 0; });
}

/// What the stack command does by default.
inline SigmaClipOptions robust(std::optional<int> axis) {
  return {.axis = axis, .sigma_low = 5, .sigma_high = 5, .center = Average::median, .spread = Spread::mad};
}

}  // namespace clkit::test

#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "clkit/ops/sigma_clip.hpp"
#include "support/catch.hpp"
#include "support/scattered.hpp"

namespace clkit::test {

/// Wide enough for the squares of doubles, where long double is more than double.
using Wide = long double;

struct Statistics {
  Wide mean = NAN;
  Wide std = NAN;
  Index count = 0;
  Wide mean_size = 0;  ///< The mean of |x|, which the mean's error is measured against.
  Wide margin = 1;     ///< The closest that a value came to a bound, in standard deviations.
};

inline Statistics reference_clip(std::vector<Wide> values, const SigmaClipOptions& options) {
  Statistics result;
  for (int round = 0;; ++round) {
    const auto mean_of = [&](auto term) {
      Wide sum = 0;
      for (const Wide value : values) sum += term(value);
      return sum / static_cast<Wide>(values.size());
    };
    const Wide rough = mean_of([](Wide x) { return x; });
    const Wide remainder = mean_of([&](Wide x) { return x - rough; });
    const auto deviation = [&](Wide x) { return x - rough - remainder; };
    result.mean = rough + remainder;
    result.std = std::sqrt(mean_of([&](Wide x) { return deviation(x) * deviation(x); }));
    result.mean_size = mean_of([](Wide x) { return std::abs(x); });
    result.count = std::ssize(values);
    if (round == options.iterations || !(result.std > 0)) return result;
    const auto is_outside = [&](Wide value) {
      const Wide sigmas = deviation(value) / result.std;
      const Wide excess = std::max(-sigmas - options.sigma_low, sigmas - options.sigma_high);
      result.margin = std::min(result.margin, std::abs(excess));
      return excess > 0;
    };
    if (std::erase_if(values, is_outside) == 0) return result;
  }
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
    std::vector<Wide> valid;
    for (Index i = 0; i < length; ++i) {
      const Index at = (lane / stride * length + i) * stride + lane % stride;
      const auto is_this = [&](double dummy) { return static_cast<T>(dummy) == job.values[at]; };
      if (!std::isfinite(job.values[at]) || std::ranges::any_of(job.options.dummies, is_this)) continue;
      if (job.mask.empty() || job.mask[at] == 0) valid.push_back(job.values[at]);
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
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i].count != expected[i].count) {
      ++(expected[i].margin < 16 * std::numeric_limits<T>::epsilon() ? undecided : wrong_counts);
      continue;
    }
    mean_error = std::max(mean_error, error(actual[i].mean, expected[i].mean, expected[i].mean_size));
    std_error = std::max(std_error, error(actual[i].std, expected[i].std, expected[i].std));
  }
  CAPTURE(queue.device().kind, job.shape, job.options.axis.value_or(-99), job.options.iterations,
          job.spacing);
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

}  // namespace clkit::test

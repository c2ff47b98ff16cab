#pragma once

#include <array>
#include <complex>
#include <functional>
#include <span>

#include "clkit/shape.hpp"

namespace clkit {

/// An interferometer's samples, wherever they are kept, in rows of equal length. Their layout, and which are
/// skipped, are as in Visibilities. T is float or double.
template <class T>
struct SampleSource {
  /// Fills the three for whole rows. Each row is asked for more than once, and must not change.
  using Read = std::function<void(Index first_row, std::span<double> uvw, std::span<std::complex<T>> values,
                                  std::span<T> weights)>;

  Read read;
  Index rows = 0;
  Index samples_per_row = 1;
  int polarisations = 1;
  int threads = 1;  ///< How many may read at once.
};

/// From plain arrays, which must outlive the result. Without weights, all are 1.
template <class T>
SampleSource<T> samples_in_memory(std::span<const double> uvw, std::span<const std::complex<T>> values,
                                  std::span<const T> weights = {}, int polarisations = 1);

/// Of the samples that are not skipped.
struct SampleSurvey {
  Index samples = 0;                       ///< In any polarisation.
  std::array<double, 3> longest = {};      ///< The largest |u|, |v| and |w|.
  std::array<double, 4> weight_sums = {};  ///< Of each polarisation.
};

/// Reads every row, on the host alone. Throws if a weight is negative.
template <class T>
SampleSurvey survey_samples(const SampleSource<T>& source);

}  // namespace clkit

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clkit/runtime/device.hpp"

namespace clkit::measure {

struct Measurement {
  std::string name;
  Shape shape = {};        ///< Of the input.
  Index bytes = 0;         ///< Each input and output once, however many passes a call takes.
  double seconds = 0;      ///< A call: the median over batches, by the wall clock.
  double spread = 0;       ///< The batches' interquartile range, as a share of that.
  std::string error = {};  ///< If not empty, there are no figures.

  [[nodiscard]] double gigabytes_per_second() const { return static_cast<double>(bytes) / seconds / 1e9; }
};

struct DeviceResults {
  std::string name;
  std::string kind = {};
  std::string platform = {};
  std::string driver = {};
  Tuning tuning = {};
  Index side = 0;                        ///< Of the images; see BenchOptions.
  std::vector<Measurement> limits = {};  ///< "copy", "upload", "download", "launch" and "round-trip".
  std::vector<Measurement> kernels = {};

  /// Among the limits and kernels; null if there is none.
  [[nodiscard]] const Measurement* find(std::string_view measurement) const;
  /// Unset if the kernel or the copy failed.
  [[nodiscard]] std::optional<double> share_of_copy(const Measurement& kernel) const;
};

using Results = std::vector<DeviceResults>;

struct Change {
  std::string name;
  /// "faster" or "slower" by more than 5% and more than both spreads together, else "same"; or "failed",
  /// "fixed", "new" or "other size".
  std::string verdict;
  std::optional<double> speedup = {};  ///< Of the rate, or where no data moves, of the time.
};

struct Comparison {
  std::size_t device = 0;              ///< Its place in the newer results.
  std::optional<DeviceResults> older;  ///< Unset if they lack the device.
  std::vector<Change> changes = {};
};

/// Devices are matched by name, in order. If each side has only one, they are compared whatever their names.
std::vector<Comparison> compare(const Results& older, const Results& newer);

/// Tables, each line ending in a newline.
std::string format_table(const Results& results);
std::string format_changes(const Results& newer, const std::vector<Comparison>& comparisons);

/// An SVG picture of each kernel's share of the copy rate.
std::string format_chart(const Results& results);

/// The file format of docs/tuning.md.
std::string format_json(const Results& results, const std::vector<Comparison>& comparisons = {});
/// Throws, naming the cause, unless the file holds what format_json() gives.
Results read_results(const std::string& path);

}  // namespace clkit::measure

#pragma once

#include <array>
#include <map>

#include "clkit/io/uvfits.hpp"
#include "input_file.hpp"

namespace clkit::io {

/// A random parameter. Writers split one over several of the same name, whose values add up.
struct UvParameter {
  struct Part {
    Index position;
    double scale;
    double zero;
  };
  std::vector<Part> parts;

  explicit operator bool() const { return !parts.empty(); }
  template <class Real>
  double of(const Real* row) const {
    double sum = 0;
    for (const Part& part : parts) sum += part.zero + part.scale * row[part.position];
    return sum;
  }
};

/// Where things are in a UVFITS file. Positions and strides count numbers from the start of a row.
struct UvLayout {
  InputFile file;
  UvfitsInfo info = {};
  Index data_start = 0;
  Index tables_start = 0;
  Index parameter_count = 0;
  Index row_length = 0;

  std::array<UvParameter, 3> uvw = {};
  UvParameter baseline = {};
  std::array<UvParameter, 2> antennas = {};
  UvParameter source = {};
  UvParameter setup = {};

  std::vector<Index> sample_positions = {};
  Index correlation_stride = 0;
  Index part_stride = 0;  ///< From the real part to the imaginary one, and from there to the weight.
  bool has_weights = false;

  /// Of each sample of a row, by the number of its frequency setup.
  std::map<double, std::vector<double>> frequencies = {};
  /// Of each of UvfitsInfo::sources. Empty if the file has no table of them.
  std::vector<double> source_numbers = {};
  std::vector<double> source_offsets = {};  ///< Hz, [source, IF]; or empty.

  std::optional<std::size_t> chosen = {};
};

/// Errors give the cause alone.
std::unique_ptr<UvLayout> read_uv_layout(const std::string& path, InputFile file);

}  // namespace clkit::io

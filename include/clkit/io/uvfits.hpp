#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clkit/io/output_file.hpp"
#include "clkit/io/reader.hpp"

namespace clkit::io {

/// The codes of a FITS STOKES axis.
enum class Polarisation {
  i = 1,
  q,
  u,
  v,
  rr = -1,
  ll = -2,
  rl = -3,
  lr = -4,
  xx = -5,
  yy = -6,
  xy = -7,
  yx = -8
};

/// From a coordinate on that axis. Throws if it is nearest to none of them.
Polarisation polarisation_of(double coordinate);
/// Such as "I" or "RR".
std::string to_string(Polarisation polarisation);

/// A phase centre.
struct UvSource {
  std::string name;
  double ra = 0;  ///< Degrees.
  double dec = 0;
  std::optional<double> equinox = {};
};

struct UvfitsInfo {
  FileInfo file;  ///< Its shape is (rows, IFs, channels, correlations), and its header the whole primary one.
  Index rows = 0;             ///< Each is one baseline at one time.
  Index samples_per_row = 0;  ///< IFs times channels.
  std::vector<Polarisation> correlations = {};
  double lowest_frequency = 0;  ///< Hz, at the edge of the band.
  double highest_frequency = 0;
  std::vector<UvSource> sources = {};
  bool has_flag_table = false;  ///< An AIPS FG table with rows, which is never applied.
};

struct UvLayout;

/// An interferometer's visibilities in random groups, as AIPS, CASA, Difmap, Miriad and pyuvdata write them.
/// A sample is one channel of one row. Its (u, v, w) comes in wavelengths and with the sign of clkit/radio,
/// which is the opposite of the file's. Several threads may read at once. Errors begin with the file's name.
class Uvfits {
 public:
  /// The file may be gzipped. One shorter than its headers claim is refused here.
  explicit Uvfits(const std::string& path, const std::string& scratch_folder = {});
  Uvfits(Uvfits&&) noexcept;
  Uvfits& operator=(Uvfits&&) noexcept;
  ~Uvfits();

  /// Whether a file starts with the header of random groups.
  static bool recognises(const std::string& path);

  [[nodiscard]] const UvfitsInfo& info() const;

  /// Sets the source to read, by its name or number, and must come first. An empty name takes the only source
  /// that has rows, and throws if there are several.
  UvSource choose_source(const std::string& name = {});

  /// Throws unless the file's correlations give these. Stokes I of a file with one parallel hand is that
  /// hand.
  void check_gives(std::span<const Polarisation> wanted) const;

  /// Fills [sample, 3] from a row on, for whole rows. Rows of other sources get NaN.
  void read_baselines(Index first_row, std::span<double> uvw) const;
  /// The same with values and weights, which are [sample, wanted]. A Stokes parameter is half the sum or
  /// difference of two correlations, with the weight 4 / (1 / w1 + 1 / w2) of that. The weight is 0 if either
  /// is flagged or not finite, in autocorrelations, and in rows of other sources. T is float or double.
  template <class T>
  void read(Index first_row, std::span<const Polarisation> wanted, std::span<double> uvw,
            std::span<std::complex<T>> values, std::span<T> weights) const;

 private:
  friend class UvfitsCopy;
  std::unique_ptr<UvLayout> layout_;
};

/// A copy of a UVFITS file with other visibilities. Its tables, weights and flags, and the rows of other
/// sources, stay as they are; integers become reals. The caller writes every row, then commits the file.
class UvfitsCopy {
 public:
  /// Both must outlive this.
  UvfitsCopy(const Uvfits& original, OutputFile& file, const std::string& history);

  /// Writes whole rows with the correlations that `model`, [sample, given], comes to, or with those
  /// subtracted from the original's. Stokes parameters that are not given are 0.
  template <class T>
  void write(Index first_row, std::span<const Polarisation> given, std::span<const std::complex<T>> model,
             bool subtracts);

 private:
  const UvLayout* layout_;
  OutputFile* file_;
  Index data_start_ = 0;
};

}  // namespace clkit::io

#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "clkit/io/header.hpp"
#include "clkit/shape.hpp"

namespace clkit::io {

enum class Format { fits, npy, tiff, wav, flac };

enum class NumberKind { boolean, signed_integer, unsigned_integer, real, complex };

/// How a file holds its elements. An element's value is `zero + scale * stored`.
struct StoredType {
  NumberKind kind = NumberKind::real;
  int bytes = 4;  ///< Of a whole element: both parts of a complex one.
  bool big_endian = false;
  double scale = 1;
  double zero = 0;
  std::optional<std::int64_t> blank = {};  ///< The stored integer that reads as NaN.

  bool is_integer() const { return kind != NumberKind::real && kind != NumberKind::complex; }
  /// Whether float would merge values that this type tells apart.
  bool needs_double() const;
  /// The same without the offset of half its range by which FITS changes an integer's signedness.
  StoredType value_type() const;
  /// NumPy's name, such as "uint16".
  std::string name() const;

  bool operator==(const StoredType&) const = default;
};

/// How a file is best read. Each kind allows all that those before it do.
enum class Access {
  in_order,    ///< Going back, or skipping about, may mean unpacking the same bytes again.
  any_order,   ///< A range costs the same wherever it lies.
  concurrent,  ///< Several threads may read at once.
  stored,      ///< The elements lie in the file as they are, for Reader::read_stored().
};

/// What is known of a file before any pixel is read.
struct FileInfo {
  std::string path;
  Shape shape;
  StoredType type;
  Header header = {};
  std::vector<std::string> notices = {};  ///< Choices made on the user's behalf, such as one HDU of several.
  Access access = Access::in_order;
  Format format = Format::npy;
  std::string layout = {};      ///< For people, such as "HDU 1 (SCI), RICE_1 tiles".
  bool has_other_data = false;  ///< The file also holds HDUs or pages that are not read.
};

/// An open array file. It belongs to one thread at a time, unless its access says otherwise. Errors begin
/// with the file's name.
class Reader {
 public:
  virtual ~Reader() = default;
  const FileInfo& info() const { return info_; }

  /// Fills `out` with the elements from number `first` on, counted in C order whatever the file's layout.
  void read(Index first, std::span<float> out);
  void read(Index first, std::span<double> out);
  /// Only for complex files, which in turn cannot be read as real.
  void read(Index first, std::span<std::complex<float>> out);
  void read(Index first, std::span<std::complex<double>> out);

  /// The same elements' bytes, unconverted. Needs Access::stored.
  void read_stored(Index first, std::span<std::byte> out);

  /// Where elements go; a complex one takes two numbers.
  using Destination = std::variant<float*, double*, long double*>;
  /// As read(), for real and complex files alike. On x86-64 and AArch64, long double holds 64-bit integers.
  void read_numbers(Index first, Index count, Destination out);

 protected:
  explicit Reader(FileInfo info) : info_(std::move(info)) {}
  FileInfo& mutable_info() { return info_; }

 private:
  void read_checked(Index first, Index count, bool as_complex, Destination out);
  virtual void read_elements(Index first, Index count, Destination out) = 0;
  virtual void read_bytes(Index /*offset*/, std::span<std::byte>) {}
  virtual bool names_its_errors() const { return false; }
  void check_range(Index first, Index count) const;

  FileInfo info_;
};

struct ReadOptions {
  /// A FITS HDU: its number from 0, "NAME" or "NAME,VERSION". Empty takes the first with pixels.
  /// In a TIFF file, a number picks one page.
  std::string hdu = {};
  /// Where a gzipped file is inflated. Empty means TMPDIR, else /var/tmp.
  std::string scratch_folder = {};
};

/// Opens a FITS, TIFF, .npy, WAV or FLAC file, gzipped or not, told apart by content. A file shorter than its
/// header claims is refused here.
std::unique_ptr<Reader> open_reader(const std::string& path, const ReadOptions& options = {});

}  // namespace clkit::io

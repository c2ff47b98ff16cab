#include "clkit/io/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "clkit/error.hpp"
#include "formats.hpp"

namespace clkit::io {

bool StoredType::needs_double() const {
  if (!is_integer()) return bytes > (kind == NumberKind::complex ? 8 : 4);
  return std::abs(zero / scale) + std::ldexp(1.0, 8 * bytes) > 0x1p24;
}

StoredType StoredType::value_type() const {
  const bool is_signed = kind == NumberKind::signed_integer;
  if (!is_integer() || scale != 1 || zero != std::ldexp(is_signed ? 1.0 : -1.0, 8 * bytes - 1)) return *this;
  return {
      is_signed ? NumberKind::unsigned_integer : NumberKind::signed_integer, bytes, big_endian, 1, 0, blank};
}

std::string StoredType::name() const {
  if (kind == NumberKind::boolean) return "bool";
  if (!is_integer()) return fmt::format("{}{}", kind == NumberKind::real ? "float" : "complex", 8 * bytes);
  const StoredType values = value_type();
  return fmt::format("{}{}int{}", values.scale != 1 || values.zero != 0 ? "scaled " : "",
                     values.kind == NumberKind::signed_integer ? "" : "u", 8 * bytes);
}

void Reader::read(Index first, std::span<float> out) {
  read_checked(first, std::ssize(out), false, out.data());
}

void Reader::read(Index first, std::span<double> out) {
  read_checked(first, std::ssize(out), false, out.data());
}

void Reader::read(Index first, std::span<std::complex<float>> out) {
  read_checked(first, std::ssize(out), true, reinterpret_cast<float*>(out.data()));
}

void Reader::read(Index first, std::span<std::complex<double>> out) {
  read_checked(first, std::ssize(out), true, reinterpret_cast<double*>(out.data()));
}

void Reader::read_numbers(Index first, Index count, Destination out) {
  read_checked(first, count, info_.type.kind == NumberKind::complex, out);
}

void Reader::read_checked(Index first, Index count, bool as_complex, Destination out) try {
  if (as_complex != (info_.type.kind == NumberKind::complex)) {
    throw Error(
        fmt::format("holds {} values, not {} ones", info_.type.name(), as_complex ? "complex" : "real"));
  }
  check_range(first, count);
  if (count > 0) read_elements(first, count, out);
} catch (const Error& error) {
  if (names_its_errors()) throw;
  throw Error(fmt::format("{}: {}", info_.path, error.what()));
}

void Reader::read_stored(Index first, std::span<std::byte> out) try {
  if (info_.access != Access::stored) throw Error("its elements are not stored as plain bytes");
  if (out.size() % info_.type.bytes != 0) throw Error("only whole elements can be read");
  check_range(first, std::ssize(out) / info_.type.bytes);
  read_bytes(first * info_.type.bytes, out);
} catch (const Error& error) {
  if (names_its_errors()) throw;
  throw Error(fmt::format("{}: {}", info_.path, error.what()));
}

void Reader::check_range(Index first, Index count) const {
  if (first >= 0 && first <= element_count(info_.shape) - count) return;
  throw Error(
      fmt::format("{} elements from number {} lie outside shape {}", count, first, to_string(info_.shape)));
}

Format input_format(std::string_view start) {
  if (start.empty()) throw Error("the file is empty");
  if (start.starts_with(npy_magic)) return Format::npy;
  if (start.starts_with(fits_magic)) return Format::fits;
  if (std::ranges::count(tiff_magics, start.substr(0, 4)) > 0) return Format::tiff;
  if (std::ranges::count(wav_magics, start.substr(0, 4)) > 0) return Format::wav;
  if (start.starts_with("fLaC") || start.starts_with("ID3")) return Format::flac;  // A tag may come first.
  constexpr std::pair<std::string_view, std::string_view> packings[] = {
      {"PK\3\4", "a zip or .npz archive"},  {"BZh", "packed with bzip2"},
      {"\3757zXZ", "packed with xz"},       {"\x28\xb5\x2f\xfd", "packed with zstd"},
      {"\x1f\x9d", "packed with compress"}, {gzip_magic, "gzipped twice"}};
  for (const auto& [magic, name] : packings) {
    if (start.starts_with(magic)) throw Error(fmt::format("is {}; unpack it first", name));
  }
  throw Error("not a FITS, TIFF, .npy, WAV or FLAC file");
}

std::unique_ptr<Reader> open_by_content(const std::string& path, InputFile file, const ReadOptions& options) {
  const Format format = input_format(file.text(0, std::ssize(fits_magic)));
  if (format == Format::npy) return open_npy(path, std::move(file));
  if (format == Format::wav || format == Format::flac) return open_audio(path, file);
  return (format == Format::fits ? open_fits : open_tiff)(path, std::move(file), options);
}

std::unique_ptr<Reader> open_reader(const std::string& path, const ReadOptions& options) try {
  InputFile file(path);
  if (file.text(0, std::ssize(gzip_magic)) == gzip_magic) return open_gzip(path, options);
  return open_by_content(path, std::move(file), options);
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", path, error.what()));
}

}  // namespace clkit::io

// Each function takes any bytes. It may throw clkit::Error with one line of text; all else is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "clkit/error.hpp"
#include "clkit/io/beam.hpp"
#include "clkit/io/frames.hpp"
#include "clkit/io/source_list.hpp"
#include "clkit/io/uvfits.hpp"
#include "clkit/io/wcs.hpp"

#ifndef CLKIT_FUZZED
#define CLKIT_FUZZED any_file
#endif

namespace clkit::fuzz {

void expect(bool holds) {
  if (!holds) std::abort();
}

void expect_sound(const io::BeamSize& beam) {
  expect(beam.major > 0 && beam.minor > 0 && std::isfinite(beam.major * beam.minor) &&
         std::isfinite(beam.angle));
}

void use_header(io::Header header, const Shape& shape) {
  io::brightness_of(header.text("BUNIT").value_or(""));
  if (const auto found = io::image_beams(header, shape)) {
    for (const auto& beam : found->beams) {
      if (beam) expect_sound(*beam);
    }
  }
  io::pixel_matrix(header);
  io::shift_axis(header, shape, 0, 1);
  io::prepend_axis(header, shape);
  io::remove_axis(header, shape, 0);
  io::set_header_beam(header, {1, 1, 0});
}

std::string file_of(std::string_view bytes) {
  static const int descriptor = ::memfd_create("input", 0);
  expect(::ftruncate(descriptor, 0) == 0 &&
         ::pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/dev/fd/" + std::to_string(descriptor);
}

void uvfits(std::string_view bytes) {
  io::Uvfits file(file_of(bytes));
  file.choose_source();
  const Index samples = file.info().samples_per_row;
  std::vector<double> uvw(3 * samples);
  std::vector<std::complex<float>> values(samples);
  std::vector<float> weights(samples);
  file.read<float>(file.info().rows - 1, std::array{io::Polarisation::i}, uvw, values, weights);
  for (const float weight : weights) expect(weight >= 0 && std::isfinite(weight));
}

void any_file(std::string_view bytes) {
  const auto reader = io::open_reader(file_of(bytes));
  const Index size = element_count(reader->info().shape);
  expect(size > 0);
  const Index count = std::min<Index>(size, 5000);
  std::vector<double> numbers(2 * count);
  for (const Index first : {size - count, Index{0}}) reader->read_numbers(first, count, numbers.data());
  use_header(reader->info().header, reader->info().shape);
}

void npy_header(std::string_view text) {
  const std::string length{static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  any_file(std::string("\x93NUMPY\1\0", 8) + length + std::string(text) + std::string(4096, '\1'));
}

void beam_text(std::string_view text) {
  const io::BeamSize beam = io::parse_beam(text);
  expect_sound(beam);
  expect(beam.minor <= beam.major);
  try {
    const io::BeamSize again = io::parse_beam(io::to_string(beam, 17));
    expect(std::abs(again.major / beam.major - 1) < 1e-12 && again.angle == beam.angle);
  } catch (const Error&) {
    expect(beam.minor < 1e-11 || beam.major > 1e8);  // beyond the bounds once in arcsec
  }
}

void file_list(std::string_view text) {
  for (const std::string& name : io::parse_file_list(text))
    expect(!name.empty() && name.find_first_of(std::string_view("\0\r\n", 3)) == name.npos);
}

void table(std::string_view text) {
  const io::Table read(text, "table");
  expect(read.rows() > 0 && (read.headings().empty() || read.headings().size() == read.columns()));
  read.cell(read.rows() - 1, read.columns() - 1);
  for (const io::ListedSource& source : io::list_sources(read).sources)
    expect(std::isfinite(source.position[0] + source.position[1] + source.flux[0]));
}

/// A card a line.
void header_cards(std::string_view text) {
  io::Header header;
  for (std::size_t end = 0; end != text.npos; text.remove_prefix(end == text.npos ? 0 : end + 1)) {
    end = text.find('\n');
    header.append(io::Card(text.substr(0, end)));
  }
  use_header(header, {2, 3, 4});
}

}  // namespace clkit::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    clkit::fuzz::CLKIT_FUZZED({bytes, size});
  } catch (const clkit::Error& error) {
    clkit::fuzz::expect(std::string_view(error.what()).find('\n') == std::string_view::npos);
  }
  return 0;
}

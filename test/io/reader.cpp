#include <fitsio.h>

#include <cmath>
#include <numeric>
#include <random>

#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;
using namespace std::string_literals;

namespace {

std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::string& data) {
  const std::string text =
      "{'descr': " + type + ", 'fortran_order': " + order + ", 'shape': " + shape + "}\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(text.size()) + '\0' + text + data;
}

std::string fits(int bitpix, const std::string& length, std::vector<std::string> cards,
                 const std::string& data) {
  cards.insert(cards.begin(),
               {"SIMPLE  = T", "BITPIX  = " + std::to_string(bitpix), "NAXIS   = 1", "NAXIS1  = " + length});
  cards.push_back("END");
  std::string text;
  for (const std::string& card : cards) text += card + std::string(80 - card.size(), ' ');
  text.resize(2880, ' ');
  return text + data;
}

// The file holds 0, 1, 2, ... in C order.
void check_random_ranges(const std::string& path) {
  const auto reader = io::open_reader(path);
  const Index total = element_count(reader->info().shape);
  std::mt19937 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    const Index first = trial == 0 ? 0 : random() % total;
    std::vector<float> values(trial == 0 ? total : random() % (total - first + 1));
    std::vector<float> expected(values.size());
    std::iota(expected.begin(), expected.end(), first);
    reader->read(first, values);
    CAPTURE(first, values.size());
    REQUIRE((values == expected));
  }
}

}  // namespace

TEST_CASE("any range of a Fortran-order array is read in C order") {
  const Shape shape = GENERATE(Shape{70, 131}, Shape{3, 1, 5, 7}, Shape{1, 9}, Shape{66, 2, 3, 65});
  std::vector<std::int32_t> stored(element_count(shape));
  for (Index position = 0; position < std::ssize(stored); ++position) {
    Index rest = position, value = 0;
    for (const Index extent : shape) value = value * extent + std::exchange(rest, rest / extent) % extent;
    stored[position] = static_cast<std::int32_t>(value);
  }
  const std::string data(reinterpret_cast<const char*>(stored.data()), 4 * stored.size());
  check_random_ranges(Folder().file("a.npy", npy("'=i4'", "True", to_string(shape), data)));
}

TEST_CASE("any range of a FITS image written by CFITSIO is read") {
  const auto [name, compression] =
      GENERATE(std::pair{"a.fits", 0}, std::pair{"a.fits.gz", 0}, std::pair{"a.fz", RICE_1});
  const Folder folder;
  long extents[] = {131, 67, 3, 4};
  std::vector<int> values(131 * 67 * 3 * 4);
  std::iota(values.begin(), values.end(), 0);
  fitsfile* file = nullptr;
  int status = 0;
  fits_create_file(&file, (folder / name).c_str(), &status);
  fits_set_compression_type(file, compression, &status);
  fits_create_img(file, LONG_IMG, 4, extents, &status);
  long low[] = {1, 1, 1, 1};
  fits_write_subset(file, TINT, low, extents, values.data(), &status);
  REQUIRE(fits_close_file(file, &status) == 0);

  CHECK(io::open_reader(folder / name)->info().shape == Shape{4, 3, 67, 131});
  check_random_ranges(folder / name);
  const std::string whole = contents(folder / name);
  CHECK_THROWS_WITH(io::open_reader(folder.file("cut", whole.substr(0, whole.size() * 2 / 3))),
                    mentions("truncated"));
}

TEST_CASE("FITS scaling and BLANK apply, and infinities and denormals survive") {
  const Folder folder;
  const auto scaled = read_all(folder.file(
      "a", fits(16, "3", {"BSCALE  = 5D-1", "BZERO   = 10", "BLANK   = -1"}, "\0\2\xff\xff\xff\xfe"s)));
  CHECK(scaled[0] == 11);
  CHECK(std::isnan(scaled[1]));
  CHECK(scaled[2] == 9);
  CHECK(read_all(folder.file(
            "b", fits(64, "1", {"BZERO   = 9223372036854775808"}, "\x80\0\0\0\0\0\0\5"s)))[0] == 5);
  CHECK(read_all<float>(folder.file("c", fits(-32, "2", {"BLANK   = 1"}, "\x7f\x80\0\0\0\0\0\1"s))) ==
        std::vector<float>{INFINITY, 0x1p-149f});
}

TEST_CASE("half-precision and big-endian complex .npy values are exact") {
  const Folder folder;
  CHECK(read_all(folder.file("a", npy("'>f2'", "False", "(4L,)", "\x3c\0\xc1\0\0\1\xfc\0"s))) ==
        std::vector<double>{1, -2.5, 0x1p-24, -INFINITY});
  const std::string path = folder.file("b", npy("'>c8'", "False", "()", "\x3f\x80\0\0\xc0\0\0\0"s));
  CHECK(read_all<std::complex<double>>(path) == std::vector<std::complex<double>>{{1, -2}});
  CHECK_THROWS_WITH(read_all(path), mentions("holds complex64"));
}

TEST_CASE("double is needed where float would merge stored values") {
  using enum io::NumberKind;
  CHECK_FALSE(io::StoredType{.kind = signed_integer, .bytes = 2, .zero = 32768}.needs_double());
  CHECK_FALSE(io::StoredType{.kind = complex, .bytes = 8}.needs_double());
  CHECK(io::StoredType{.kind = signed_integer, .bytes = 2, .zero = 1e9}.needs_double());
  CHECK(io::StoredType{.kind = signed_integer, .bytes = 4}.needs_double());
  CHECK(io::StoredType{.kind = real, .bytes = 8}.needs_double());
}

TEST_CASE("a bad file is refused on opening, by name and cause") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "the file is empty"},
      {"hello", "not a FITS, TIFF, .npy, WAV or FLAC file"},
      {"SIMPLE  =  T", "truncated"},
      {"\x1f\x8b\x08 no gzip", "truncated"},
      {fits(16, "4000000000000", {}, "ab"), "truncated"},
      {fits(16, "0", {}, ""), "no HDU has pixels"},
      {"\x93NUMPY\1\0\xff\xff{'de"s, "truncated"},
      {npy("'<f4'", "False", "(3,)", "12345678"), "truncated"},
      {npy("'<f4'", "False", "(4294967296, 4294967296)", ""), "the header claims"},
      {npy("'<f4'", "False", "(0, 3)", ""), "the array is empty"},
      {npy("'<f4'", "False", "(-1,)", ""), "damaged .npy header"},
      {npy("'<f4'", "False", "(" + std::string(65, ',') + ")", "1234"), "has more than NumPy's 64 axes"},
      {npy("'<f4'", "Maybe", "(1,)", "1234"), "damaged .npy header"},
      {npy("'|O'", "False", "(1,)", "12345678"), "holds type '|O'"},
      {npy("[('a', '<f4')]", "False", "(1,)", "1234"), "holds records"},
  }));
  CHECK_THROWS_WITH(io::open_reader(Folder().file("bad", bytes)), mentions("/bad: " + cause));
}

TEST_CASE("a range outside the array is refused") {
  const auto reader = io::open_reader(Folder().file("a", npy("'|u1'", "False", "(3,)", "123trailing")));
  std::vector<float> two(2);
  CHECK_THROWS_WITH(reader->read(2, two), mentions("outside shape (3,)"));
  CHECK_THROWS_WITH(reader->read(-1, two), mentions("outside shape (3,)"));
}

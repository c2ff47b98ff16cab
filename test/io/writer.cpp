#include "clkit/io/writer.hpp"

#include <numeric>

#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;

TEMPLATE_TEST_CASE("an array written in blocks reads back", "", float, double, std::int32_t, std::int64_t) {
  const Folder folder;
  const std::string path = folder / GENERATE("a[1]+2.fits", "a.npy");
  const Shape shape{1, 301, 257};
  std::vector<TestType> values(element_count(shape));
  std::iota(values.begin(), values.end(), -5);
  io::Writer writer(path, shape, io::stored_type_of<TestType>());
  writer.write(std::span(values).first(3));
  writer.write(std::span(values).subspan(3));
  CHECK_FALSE(std::filesystem::exists(path));
  writer.commit();

  CHECK(folder.entry_count() == 1);
  CHECK(io::open_reader(path)->info().shape == shape);
  CHECK((read_all(path) == std::vector<double>(values.begin(), values.end())));
}

TEST_CASE("blocks may be written in any order, and as the file stores them") {
  const Folder folder;
  const std::string path = folder / GENERATE("a.fits", "a.npy");
  const std::vector<std::int16_t> values{3, 4, 5};
  io::Writer writer(path, {5}, io::stored_type_of<std::int16_t>());
  writer.write(2, std::span(values));
  const std::string stored =
      writer.stored_type().big_endian ? std::string("\0\1\1\0", 4) : std::string("\1\0\0\1", 4);
  CHECK_THROWS_WITH(writer.write_stored(4, std::as_bytes(std::span(stored))), mentions("more elements"));
  writer.write_stored(0, std::as_bytes(std::span(stored)));
  writer.commit();
  CHECK(read_all(path) == std::vector<double>{1, 256, 3, 4, 5});

  std::string read(4, 'x');
  io::open_reader(path)->read_stored(0, std::as_writable_bytes(std::span(read)));
  CHECK(read == stored);
}

TEST_CASE("complex values go to .npy only") {
  const Folder folder;
  const std::vector<std::complex<float>> values{{1, 2}, {3, -4}};
  const auto type = io::stored_type_of<std::complex<float>>();
  io::Writer writer(folder / "a.npy", {2}, type);
  writer.write(std::span(values));
  writer.commit();
  CHECK(read_all<std::complex<float>>(folder / "a.npy") == values);
  CHECK_THROWS_WITH(io::Writer(folder / "a.fits", {2}, type), mentions("a.fits: complex64"));
}

TEST_CASE("cards on the old storage and range are not written") {
  const Folder folder;
  const float value = 7;
  io::Writer writer(
      folder / "a.fits", {1}, io::stored_type_of<float>(),
      header_of({"BZERO   = 5", "NAXIS2  = 9", "DATAMAX = 1", "CHECKSUM= 'x'", "OBJECT  = 'M 31'"}));
  writer.write(std::span(&value, 1));
  writer.commit();
  const std::string bytes = contents(folder / "a.fits");
  CHECK(bytes.size() == 2 * 2880);
  for (const char* keyword : {"BZERO", "NAXIS2", "DATAMAX", "CHECKSUM"})
    CHECK(bytes.find(keyword) == bytes.npos);
  CHECK(io::open_reader(folder / "a.fits")->info().header.text("OBJECT") == "M 31");
}

TEST_CASE("an unfinished array leaves nothing behind") {
  const Folder folder;
  {
    const std::vector<float> three(3);
    const double other = 0;
    io::Writer writer(folder / "a.npy", {4}, io::stored_type_of<float>());
    writer.write(std::span(three));
    CHECK_THROWS_WITH(writer.write(std::span(three)), mentions("more elements"));
    CHECK_THROWS_WITH(writer.write(std::span(&other, 1)), mentions("given float64"));
    CHECK_THROWS_WITH(writer.commit(), mentions("never written"));
  }
  CHECK(folder.entry_count() == 0);
}

TEST_CASE("a file is replaced only when asked, even if it appears late") {
  const Folder folder;
  io::OutputFile late(folder / "a", io::Existing::refuse);
  folder.file("a", "old");
  CHECK_THROWS_WITH(late.commit(), mentions("exists already"));
  CHECK_THROWS_WITH(io::OutputFile(folder / "a", io::Existing::refuse), mentions("exists already"));

  std::filesystem::create_symlink("a", folder / "link");
  io::OutputFile forced(folder / "link", io::Existing::replace);
  forced.write("new");
  CHECK(contents(folder / "a") == "old");
  forced.commit();
  CHECK(contents(folder / "a") == "new");
}

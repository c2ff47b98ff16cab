#include <fitsio.h>

#include <cmath>

#include "clkit/io/beam.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/io/writer.hpp"
#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;

namespace {

struct Row {
  double major;
  double channel;
  double polarisation;
};

void write_zeros(const std::string& path, const Shape& shape, const io::Header& header) {
  io::Writer writer(path, shape, io::stored_type_of<float>(), header, io::Existing::replace);
  const std::vector<float> zeros(element_count(shape));
  writer.write(std::span(zeros));
  writer.commit();
}

/// The header of a cube to which CFITSIO has added a table of round beams.
io::Header cube_header(const Shape& shape, const std::vector<std::string>& cards,
                       const std::vector<Row>& rows, const char* unit = "arcsec") {
  const Folder folder;
  const std::string path = folder / "cube.fits";
  write_zeros(path, shape, header_of(cards));
  const char* names[] = {"BMAJ", "BMIN", "BPA", "CHAN", "POL"};
  const char* forms[] = {"D", "D", "E", "J", "J"};
  const char* units[] = {unit, unit, "deg", "", ""};
  fitsfile* fits = nullptr;
  int status = 0;
  fits_open_diskfile(&fits, path.c_str(), READWRITE, &status);
  fits_create_tbl(fits, BINARY_TBL, 0, 5, const_cast<char**>(names), const_cast<char**>(forms),
                  const_cast<char**>(units), "BEAMS", &status);
  for (Index n = 0; n < std::ssize(rows); ++n) {
    double cells[] = {rows[n].major, rows[n].major, 0, rows[n].channel, rows[n].polarisation};
    for (int c = 0; c < 5; ++c) fits_write_col(fits, TDOUBLE, c + 1, n + 1, 1, 1, &cells[c], &status);
  }
  fits_close_file(fits, &status);
  REQUIRE(status == 0);
  return io::open_reader(path)->info().header;
}

io::Header written_and_read(const Shape& shape, const io::Header& header) {
  const Folder folder;
  write_zeros(folder / "a.fits", shape, header);
  return io::open_reader(folder / "a.fits")->info().header;
}

/// Each plane's major axis in whole arcseconds, -1 if blank.
Shape majors(const io::Header& header, const Shape& shape) {
  Shape result;
  const io::ImageBeams found = io::image_beams(header, shape).value_or(io::ImageBeams{});
  for (const auto& beam : found.beams) result.push_back(beam ? std::lround(beam->major * 3600) : -1);
  return result;
}

std::string history_beam(const std::vector<std::string>& cards) {
  const auto found = io::image_beams(header_of(cards), {4, 4});
  return found ? io::to_string(found->of_plane(3).value_or(io::BeamSize{})) : "none";
}

const std::vector<Row> two_by_two{{12, 1, 0}, {21, 0, 1}, {11, 0, 0}, {22, 1, 1}};
const std::vector<std::string> frequency_then_stokes{"CTYPE3  = 'FREQ'", "CTYPE4  = 'STOKES'", "BMAJ    = 1"};

}  // namespace

TEST_CASE("a table's rows find their planes, whichever axis comes first") {
  const Shape shape{2, 2, 3, 3};
  const io::Header usual = cube_header(shape, frequency_then_stokes, two_by_two);
  CHECK(majors(usual, shape) == Shape{11, 12, 21, 22});
  CHECK(majors(written_and_read(shape, usual), shape) == Shape{11, 12, 21, 22});
  const io::Header swapped = cube_header(shape, {"CTYPE3  = 'STOKES'", "CTYPE4  = 'VRAD'"}, two_by_two);
  CHECK(majors(swapped, shape) == Shape{11, 21, 12, 22});
  CHECK(majors(written_and_read(shape, swapped), shape) == Shape{11, 21, 12, 22});
  CHECK(majors(cube_header(shape, frequency_then_stokes, {{5, 0, 0}, {6, 1, 0}}), shape) ==
        Shape{5, 6, 5, 6});
}

TEST_CASE("a table's units and blank channels are understood") {
  const Shape shape{5, 3, 3};
  const std::vector<Row> rows{{0, 0, 0}, {NAN, 1, 0}, {2, 2, 0}, {1.2e-38, 3, 0}, {1, 4, 0}};
  CHECK(majors(cube_header(shape, {}, rows, ""), shape) == Shape{-1, -1, 2, -1, 1});
  CHECK(majors(cube_header(shape, {}, rows, "DEGREES"), shape) == Shape{-1, -1, 7200, -1, 3600});
  CHECK_THROWS_WITH(majors(cube_header(shape, {}, rows, "m"), shape), mentions("not an angle"));
}

TEST_CASE("a table that does not fit its cube gives no beams and is not copied") {
  const Shape shape{3, 4, 4};
  const auto rows = GENERATE(std::vector<Row>{}, std::vector<Row>{{1, 0, 0}, {1, 1, 0}},
                             std::vector<Row>{{1, 0, 0}, {1, 2, 0}, {1, 2, 0}},
                             std::vector<Row>{{1, 0, 0}, {1, 1, 0}, {1, 2e9, 0}});
  const io::Header header = cube_header(shape, {"BMAJ    = 1"}, rows);
  CHECK_THROWS_WITH(majors(header, shape), mentions("BEAMS table cannot be used"));
  CHECK(majors(written_and_read(shape, header), shape).empty());
}

TEST_CASE("a table follows what is done to its cube") {
  const Shape shape{2, 2, 3, 3};
  io::Header header = cube_header(shape, frequency_then_stokes, {{5, 0, 0}, {6, 1, 0}, {5, 0, 1}, {6, 1, 1}});
  SECTION("one beam replaces it") {
    io::set_header_beam(header, {1, 1, 0});
    header = written_and_read(shape, header);
    CHECK_FALSE(header.beam_table());
    CHECK(majors(header, shape) == Shape{3600});
  }
  SECTION("new beams are written") {
    const io::BeamSize degree{1, 1, 0};
    io::set_plane_beams(header, shape, std::vector<std::optional<io::BeamSize>>{degree, {}, {}, degree});
    CHECK(majors(written_and_read(shape, header), shape) == Shape{3600, -1, -1, 3600});
    CHECK_FALSE(header.contains("BMAJ"));
  }
  SECTION("a new axis repeats it") {
    io::prepend_axis(header, shape);
    CHECK(majors(written_and_read({2, 2, 2, 3, 3}, header), {2, 2, 2, 3, 3}) ==
          Shape{5, 6, 5, 6, 5, 6, 5, 6});
  }
  SECTION("planes of one beam are merged") {
    io::remove_axis(header, shape, 0);
    CHECK(majors(written_and_read({2, 3, 3}, header), {2, 3, 3}) == Shape{5, 6});
  }
  SECTION("planes of different beams are merged") {
    io::remove_axis(header, shape, 1);
    CHECK(majors(header, {2, 3, 3}).empty());
  }
}

TEST_CASE("the last restoring beam in HISTORY is found") {
  const std::string aips = "HISTORY AIPS   CLEAN BMAJ=  1.0000E-02 BMIN=  5.0000E-03 BPA=-130.50";
  const std::string miriad = "HISTORY RESTOR: Beam =  6.109E+00 x  5.561E+00 arcsec, pa = -4.257E+00 degrees";
  CHECK(history_beam({miriad, aips}) == "36arcsec,18arcsec,-130.5");
  CHECK(history_beam({aips, miriad}) == "6.109arcsec,5.561arcsec,-4.257");
  CHECK(history_beam({"HISTORY Fitted beam used in", "HISTORY > restoration: 1.3 by 0.",
                      "HISTORY >83 (arcsec) at pa 82 (deg)"}) == "1.3arcsec,0.83arcsec,82");
  CHECK(history_beam({aips, "HISTORY IMAGR BMAJ= 5.0 BMIN= 5.0 BPA= 0.0"}) == "36arcsec,18arcsec,-130.5");
  CHECK(history_beam({aips, "BMAJ    = 1"}) == "3600arcsec,3600arcsec,0");
  for (const char* later :
       {"HISTORY CONVL BMAJ=  5.0000 BMIN=  5.0000 BPA=   0.0/Output beam", "BMAJ    = 0",
        "HISTORY clkit 0.1.0 beam a.fits --kernel 3px", "HISTORY AIPS CLEAN BMAJ=0 BMIN=0 BPA=0"})
    CHECK(history_beam({aips, later}) == "none");

  io::Header smoothed = header_of({aips});
  io::set_header_beam(smoothed, {0.02, 0.02, 0});
  smoothed.erase("BMAJ");
  CHECK(majors(smoothed, {4, 4}) == Shape{72});
  io::erase_beams(smoothed);
  CHECK(!io::image_beams(smoothed, {4, 4}));
}

#include <cmath>

#include "clkit/io/beam.hpp"
#include "clkit/io/wcs.hpp"
#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;

namespace {

io::Header sky_header(std::vector<std::string> cards) {
  cards.insert(cards.end(), {"CTYPE1  = 'RA---SIN'", "CTYPE2  = 'DEC--SIN'"});
  return header_of(cards);
}

}  // namespace

TEST_CASE("every way to state a quarter turn gives one pixel matrix") {
  const auto header =
      GENERATE(sky_header({"CD1_2   = -3", "CD2_1   = -2", "CDELT1  = 99"}),
               sky_header({"CDELT1  = -2", "CDELT2  = 3", "CROTA2  = 90"}),
               sky_header({"CDELT1  = -180", "CUNIT1  = 'arcmin'", "PC1_1   = 0", "PC001002= 1",
                           "PC2_1   = -2", "PC2_2   = 0"}),
               header_of({"CTYPE1  = 'GLAT-CAR'", "CTYPE2  = 'GLON-CAR'", "CDELT1  = -2", "CDELT2  = -3"}));
  const io::PixelMatrix m = io::pixel_matrix(header).value();
  CHECK(std::abs(m[0][0]) + std::abs(m[0][1] + 3) + std::abs(m[1][0] + 2) + std::abs(m[1][1]) < 1e-14);
}

TEST_CASE("no pixel matrix is guessed") {
  CHECK_FALSE(io::pixel_matrix({}));
  CHECK_FALSE(io::pixel_matrix(sky_header({})));
  CHECK_FALSE(io::pixel_matrix(
      header_of({"CTYPE1  = 'RA---SIN'", "CTYPE2  = 'FREQ'", "CDELT1  = 1", "CDELT2  = 1"})));
  CHECK_THROWS_WITH(io::pixel_matrix(sky_header({"CDELT1  = 0", "CDELT2  = 1"})), mentions("singular"));
  CHECK_THROWS_WITH(io::pixel_matrix(sky_header({"CUNIT2  = 'm'"})), mentions("CUNIT2"));
}

TEST_CASE("removing an axis renumbers the later ones") {
  auto header =
      sky_header({"WCSAXES = 4", "CTYPE3  = 'FREQ'", "CTYPE4  = 'STOKES'", "PC3_3   = 2", "PC4_4   = 5"});
  io::remove_axis(header, {2, 3, 4, 5}, 1);
  CHECK(header.text("CTYPE3") == "STOKES");
  CHECK(header.number("PC3_3") == 5);
  CHECK(header.number("WCSAXES") == 3);
  CHECK_FALSE(header.contains("CTYPE4"));
}

TEST_CASE("a removed sky axis stays in the header, at its middle") {
  auto header = sky_header({"CRPIX1  = 3", "CRPIX2  = 7", "PV2_1   = 0.5"});
  io::remove_axis(header, {4, 5}, 1);
  CHECK(header.text("CTYPE2") == "RA---SIN");
  CHECK(header.number("CRPIX1") == 7);
  CHECK(header.number("CRPIX2") == 1);
  CHECK(header.number("PV1_1") == 0.5);
  CHECK(header.cards().front().keyword() == "WCSAXES");
}

TEST_CASE("a shift moves the reference pixel of every description") {
  auto header = sky_header({"CRPIX1  = 3", "CRVAL1A = 1", "LTV1    = -1"});
  io::shift_axis(header, {4, 5}, 1, 2);
  CHECK(header.number("CRPIX1") == 5);
  CHECK(header.number("CRPIX1A") == 2);
  CHECK(header.number("LTV1") == 1);
}

TEST_CASE("beam text is read with its units") {
  CHECK(io::to_string(io::parse_beam("0.5arcmin, 1e4mas, -30deg")) == "30arcsec,10arcsec,-30");
  CHECK(io::to_string(io::parse_beam("1deg")) == "3600arcsec,3600arcsec,0");
  CHECK(io::to_string(io::parse_beam("3px,2px")) == "3px,2px,0");
  CHECK_THROWS(io::parse_beam(GENERATE("", "3", "px", "3m", "0px", "-1px", "nanpx", "1e999px", "1e300deg",
                                       "3px,", "3px,4px", "3px,1arcsec", "3px,2px,1rad", "3px,2px,1,1")));
}

TEST_CASE("a line break in beam text stays out of the message") {
  CHECK(io::to_string(io::parse_beam("3px,\t2px\r\n")) == "3px,2px,0");
  CHECK_THROWS_WITH(io::parse_beam("3px,2px,10\ns"), mentions("'3px,2px,10\\x0as' is not of the form"));
}

TEST_CASE("units are classed by how they depend on the beam") {
  for (const char* unit : {"Jy/beam", "JY/BEAM.KM/S", "JY/B*M/S", "beam-1 mJy", "Jy / (beam km)", "JY/BM"}) {
    CHECK(io::brightness_of(unit) == io::Brightness::per_beam);
  }
  for (const char* unit : {"", "K", "K km s-1", "MJy/sr", "counts / pixel", "counts/bin", "Jy"}) {
    CHECK(io::brightness_of(unit) == io::Brightness::surface);
  }
  CHECK(io::brightness_of("mJy pix**-1") == io::Brightness::per_pixel);
  CHECK(io::per_beam_unit("JY/PIXEL") == "JY/BEAM");
  CHECK(io::per_beam_unit("Jy pix-1 km/s") == "Jy beam-1 km/s");
}

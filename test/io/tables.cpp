#include <cmath>

#include "clkit/io/source_list.hpp"
#include "support/catch.hpp"

using namespace clkit;

namespace {

io::Table table(const std::string& text) { return {text, "t.csv"}; }

constexpr double degree = 0.017453292519943295;

io::ListedSource only_source(const std::string& text) {
  const auto sources = io::list_sources(table(text)).sources;
  REQUIRE(sources.size() == 1);
  return sources[0];
}

}  // namespace

TEST_CASE("a table is the same however it was saved") {
  const std::string text = GENERATE(
      "k,P\n0.5,20\n1.5,-3e2\n", "\xEF\xBB\xBFK;p\r\n0.5;20\r\n\r\n;\r\n1.5;-3E+2",
      "k;P\r0,5;20\r1,5;-300,0\r", "\"k\",\"P\"\n\"0.5\",\"20\"\n\"1.5\",\"\u2212300\"\n",
      "k\tP\n0.5\t20\n1.5\t-300\n", "k\tP\n\t0.5\t\t20\n\t1.5\t\t-300\n",
      "Run 3 of 2024,,\nMade,2024,\n,,\nk, P,\n0.5, 20,\n1.5, -300,\n",
      "Run 3 of 2024\nk P\n--- ---\n0.5 20 # first\n# 1 2\n1.5 -3D2\n", "sep=;\nk;P\n0.5;20\nk;P\n1.5;-300\n",
      "k,P,note\n0.5,20,\"a, \"\"b\"\"\nc\"\n1.5,-300,x; y\n", "#   k    P   \n  0.5E+00  20\n  1.5  -300\n");
  CAPTURE(text);
  const io::Table read = table(text);
  CHECK(read.numbers(read.find({"k"}).value()) == std::vector{0.5, 1.5});
  CHECK(read.numbers(read.find({"p"}).value()) == std::vector{20.0, -300.0});
}

TEST_CASE("headings are taken apart") {
  const io::Table from_class =
      table("# P(k) at z=0\n# 2 wavenumbers\n#  1:k (h/Mpc)  2:P (Mpc/h)^3\n1 2\n3 4\n");
  REQUIRE(from_class.headings().size() == 2);
  CHECK(from_class.headings()[0].unit == "h/Mpc");
  CHECK(from_class.headings()[1].name == "p");
  CHECK(from_class.headings()[1].unit == "(Mpc/h)^3");
  CHECK(from_class.preamble()[0] == "P(k) at z=0");
  CHECK(table("k,P(k) [Mpc^3]\n1,2\n").headings().at(1).name == "p(k)");
  CHECK(table("ra,I\ndeg,mJy\n1,2\n").headings().at(1).unit == "mJy");
  CHECK(table("1 2\n3 4\n").headings().empty());
  CHECK(table("7\n8\n").numbers(0) == std::vector{7.0, 8.0});
}

TEST_CASE("a doubtful table is refused, with the line") {
  CHECK_THROWS_WITH(table("k,P\n0,5,2,5\n1,5,3,5\n"),
                    mentions("line 2: has 4 cells") && mentions("decimal commas"));
  CHECK_THROWS_WITH(table("k;P\n1;2\n2;1,234\n").numbers(1),
                    mentions("line 3: '1,234'") && mentions("thousands"));
  CHECK_THROWS_WITH(table("k;P\n0,5;1.234\n").numbers(1), mentions("thousands"));
  CHECK_THROWS_WITH(table("k,P\n1,2\n\n3\n4,5\n"), mentions("t.csv: line 4"));
  CHECK_THROWS_WITH(table("1 oops\n2 3\n4 5\n").numbers(1), mentions("line 1: 'oops' in column 2"));
  CHECK_THROWS_WITH(table("k,P\n1,\n2,3\n4,nan\n").numbers(1), mentions("line 2: column 'P' is empty"));
  CHECK_THROWS_WITH(table("k,P\n#DIV/0!,2\n3,4\n5,6\n").numbers(0), mentions("line 2: '#DIV/0!'"));
  CHECK_THROWS_WITH(table("k,K\n1,2\n").find({"k"}), mentions("same thing"));
  CHECK_THROWS_WITH(table("k,P\n"), mentions("no row"));
  CHECK_THROWS_WITH(table(std::string("k\0,\0", 4)), mentions("UTF-8"));
}

TEST_CASE("a source's position and flux may be written in many ways") {
  const std::string text = GENERATE(
      "ra,dec,i,v\n187.75,-0.5125,2,0.5",
      "Name;RA (J2000);Dec (J2000);Flux [mJy];V\nA 1;12:31:00;-00:30:45,0;2000;0,5",
      "RA Dec I Q V\n12h31m00s -0d30m45s 2 0 .5", "ra_deg,dec_deg,flux_jy,q,v_mjy\n187:45:00,-0 30 45,2,,500",
      "RAJ2000\tDEJ2000\tStokes I\tStokes V\n12 31 00\t-00.30.45.0\t2\t0.5",
      "ra,dec,i,v\n187\u00B045\u2032,\u22120\u00B030'45\",2,0.5",
      "RA (h),Dec (arcmin),I,V\n12.5166666666666667,-30.75,2,0.5");
  CAPTURE(text);
  const io::ListedSource source = only_source(text);
  CHECK(std::hypot(source.position[0] - 187.75 * degree, source.position[1] + 0.5125 * degree) < 1e-14);
  CHECK(source.flux == std::array{2.0, 0.0, 0.0, 0.5});
}

TEST_CASE("a source's l and m are direction cosines, unless they have a unit") {
  CHECK_FALSE(io::list_sources(table("l,m,I\n0,0,1\n")).has_ra_and_dec);
  const io::ListedSource source = only_source("l,m [arcmin],I\n0.25,-30,1\n");
  CHECK(std::hypot(source.position[0] - 0.25, source.position[1] + 0.5 * degree) < 1e-15);
}

TEST_CASE("a source list that cannot be meant is refused") {
  CHECK_THROWS_WITH(only_source("187,0,1\n"), mentions("headings"));
  CHECK_THROWS_WITH(only_source("ra,dec,size\n187,0,1\n"), mentions("I or flux"));
  CHECK_THROWS_WITH(only_source("ra,dec,I (K)\n187,0,1\n"), mentions("'I (K)'"));
  CHECK_THROWS_WITH(only_source("ra,dec,I\n12:61:00,0,1\n"), mentions("not an angle"));
  CHECK_THROWS_WITH(only_source("ra,dec,I\n187,91,1\n"), mentions("not on the sky"));
  CHECK_THROWS_WITH(only_source("l,m,I\n30,40,1\n"), mentions("l (arcsec)"));
  CHECK_THROWS_WITH(only_source("Type,l,m,I\nGAUSSIAN,0,0,1\n"), mentions("a gaussian source"));
  CHECK(only_source("Type,l,m,I\nPOINT,0,0,2\n").flux[0] == 2);
}

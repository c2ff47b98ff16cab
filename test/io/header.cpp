#include <cmath>
#include <random>

#include "files.hpp"
#include "support/catch.hpp"

using namespace clkit;

TEST_CASE("card values are read without quotes and comments") {
  const auto header = header_of({"OBJECT  = 'it''s a/b  ' / note", "EXPTIME =  +1.5D2 /s",
                                 "EMPTY   =", "HIERARCH ESO DET GAIN = 2.5 / e"});
  CHECK(header.text("OBJECT") == "it's a/b");
  CHECK(header.number("EXPTIME") == 150);
  CHECK(header.number("HIERARCH ESO DET GAIN") == 2.5);
  CHECK_FALSE(header.number("EMPTY"));
  CHECK_THROWS_WITH(header.number("OBJECT"), mentions("OBJECT"));
}

TEST_CASE("numbers read back exactly") {
  std::mt19937 random(3);
  io::Header header;
  for (int exponent = -300; exponent < 300; ++exponent) {
    const double value = std::ldexp(std::normal_distribution<>()(random), exponent);
    header.set_number("X", value);
    REQUIRE(header.number("X") == value);
  }
  header.set_number("X", 1e-7);
  CHECK(header.text("X") == "1.0E-07");
}

TEST_CASE("a replaced long string takes its continuation with it") {
  auto header = header_of({"BUNIT   = 'a&'", "CONTINUE  'b'", "OTHER   = 'c&'", "CONTINUE  'd'"});
  header.set_text("BUNIT", "o'clock");
  REQUIRE(header.cards().size() == 3);
  CHECK(header.cards()[0].record() == "BUNIT   = 'o''clock'");
}

TEST_CASE("history takes any text") {
  io::Header header;
  header.add_history("= caf\xc3\xa9 'q'\nEND " + std::string(100, 'x') + " last");
  REQUIRE(header.cards().size() == 3);
  CHECK(header.cards()[0].record() == R"(HISTORY = caf\xc3\xa9 'q'\x0aEND)");
  CHECK(header.cards()[1].value() == std::string(72, 'x'));
  CHECK(header.cards()[2].value() == std::string(28, 'x') + " last");
}

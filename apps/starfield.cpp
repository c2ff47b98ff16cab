// Writes a made-up stack of frames of one star field, with noise and cosmic-ray hits, to try clkit on.

#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

#include "clkit/io/beam.hpp"
#include "clkit/io/writer.hpp"

namespace {

using namespace clkit;

constexpr Index frames = 16;  // 3 sigma cannot clip anything from 10 values or fewer
constexpr Index side = 512;
constexpr int stars = 200;
constexpr int hits_per_frame = 300;
constexpr double pixel_degrees = 1.0 / 3600;
constexpr double beam_pixels = 4;
constexpr float noise_level = 0.01f;

std::vector<float> draw_sky(std::mt19937& random) {
  std::uniform_real_distribution<double> uniform;
  std::vector<float> sky(side * side);
  constexpr double reach = 4 * beam_pixels;
  for (int star = 0; star < stars; ++star) {
    const double x = reach + (side - 2 * reach) * uniform(random);
    const double y = reach + (side - 2 * reach) * uniform(random);
    const double peak = std::pow(100, -uniform(random));
    for (auto row = std::lround(y - reach); row < std::lround(y + reach); ++row) {
      for (auto column = std::lround(x - reach); column < std::lround(x + reach); ++column) {
        const double widths =
            std::hypot(static_cast<double>(column) - x, static_cast<double>(row) - y) / beam_pixels;
        sky[row * side + column] +=
            static_cast<float>(peak * std::exp(-4 * std::numbers::ln2 * widths * widths));
      }
    }
  }
  return sky;
}

io::Header describe_field() {
  io::Header header;
  header.set_text("OBJECT", "simulated star field");
  header.set_text("BUNIT", "Jy/beam");
  header.set_text("CTYPE1", "RA---TAN");
  header.set_text("CTYPE2", "DEC--TAN");
  header.set_number("CRVAL1", 150);
  header.set_number("CRVAL2", 2);
  header.set_number("CRPIX1", (side + 1) / 2.0);
  header.set_number("CRPIX2", (side + 1) / 2.0);
  header.set_number("CDELT1", -pixel_degrees);
  header.set_number("CDELT2", pixel_degrees);
  io::set_header_beam(header, {beam_pixels * pixel_degrees, beam_pixels * pixel_degrees});
  return header;
}

void write_stack(const std::string& path, io::Existing existing) {
  io::Writer writer(path, {frames, side, side}, io::stored_type_of<float>(), describe_field(), existing);
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, noise_level);
  const std::vector<float> sky = draw_sky(random);
  for (Index n = 0; n < frames; ++n) {
    std::vector<float> frame = sky;
    for (float& pixel : frame) pixel += noise(random);
    for (int hit = 0; hit < hits_per_frame; ++hit) frame[random() % frame.size()] += 50;
    writer.write(std::span(frame));
  }
  writer.commit();
}

}  // namespace

int main(int argc, char** argv) try {
  const bool force = argc == 3 && std::string_view(argv[2]) == "--force";
  if (argc != 2 && !force) {
    std::cerr << "usage: clkit-starfield OUT.fits [--force]\n";
    return 2;
  }
  write_stack(argv[1], force ? io::Existing::replace : io::Existing::refuse);
} catch (const std::exception& error) {
  std::cerr << "clkit-starfield: " << error.what() << '\n';
  return 1;
}

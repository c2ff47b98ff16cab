#include "observation.hpp"

#include <cmath>
#include <thread>

#include "clkit/io/beam.hpp"
#include "clkit/io/linear_axes.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/radio/gridder.hpp"
#include "clkit/text.hpp"

namespace clkit::cli {
namespace {

double to_epsilon(const std::string& text) {
  const double epsilon = to_number(text);
  constexpr double least = GridderOptions::least_double_epsilon;
  constexpr double most = GridderOptions::most_epsilon;
  if (epsilon < least || epsilon > most)
    throw Error(fmt::format("'{}' is not from {} to {}", text, least, most));
  return epsilon;
}

}  // namespace

void ObservationSettings::declare(Options& options) {
  options.add("--source", "NAME", "The source to use, by name or number, if the file has several",
              store(source));
  options.add("--epsilon", "E", "The relative error allowed in gridding", store(epsilon, to_epsilon))
      .defaults_to("1e-4");
}

void ObservationSettings::check_epsilon(const Job& job) const {
  if (epsilon < GridderOptions::least_single_epsilon && !job.uses_double())
    throw Error(fmt::format("--epsilon: single precision reaches {}; use --precision double",
                            GridderOptions::least_single_epsilon));
}

Observation::Observation(Job& job, const std::string& path, const std::string& source_name)
    : file(path, job.whole_budget().scratch_folder), source(file.choose_source(source_name)) {
  job.note_own_input(file.info().file);
}

io::Header Observation::image_header(const SkyGrid& sky, const Polarisations& planes) const {
  const io::UvfitsInfo& info = file.info();
  const io::Header& original = info.file.header;
  io::Header header;
  const auto code = [&](std::size_t plane) { return static_cast<double>(planes[plane]); };
  const Index column = sky.width - sky.width / 2;
  const Index row = sky.height / 2 + 1;
  const double ra = source.ra - 360 * std::floor(source.ra / 360);
  io::set_axis(header, 1,
               {"RA---SIN", "deg", ra, -sky.pixel_l / radians_a_degree, static_cast<double>(column)});
  io::set_axis(header, 2,
               {"DEC--SIN", "deg", source.dec, sky.pixel_m / radians_a_degree, static_cast<double>(row)});
  const double bandwidth = info.highest_frequency - info.lowest_frequency;
  io::set_axis(header, 3,
               {"FREQ", "Hz", info.lowest_frequency + bandwidth / 2, bandwidth > 0 ? bandwidth : 1});
  io::set_axis(header, 4, {"STOKES", "", code(0), planes.size() > 1 ? code(1) - code(0) : 1});
  header.set_number("LONPOLE", 180);  // The default differs at the north pole.

  std::string frame = upper_case(original.text("RADESYS").value_or(""));
  if (frame != "ICRS" && frame != "FK5" && frame != "FK4")
    frame = !source.equinox ? "ICRS" : *source.equinox < 1984 ? "FK4" : "FK5";
  header.set_text("RADESYS", frame);
  if (frame != "ICRS" && source.equinox) header.set_number("EQUINOX", *source.equinox);

  // AIPS leaves calibrated data marked UNCALIB.
  const std::string unit = original.text("BUNIT").value_or("");
  const bool is_jansky = unit.empty() || upper_case(unit) == "JY" || upper_case(unit) == "UNCALIB";
  header.set_text("BUNIT", is_jansky ? "Jy/beam" : unit + "/beam");
  if (!source.name.empty()) header.set_text("OBJECT", source.name);
  for (const char* keyword : {"TELESCOP", "INSTRUME", "OBSERVER", "DATE-OBS", "SPECSYS"}) {
    if (const auto text = original.text(keyword); text && !text->empty()) header.set_text(keyword, *text);
  }
  return header;
}

void Observation::require_centre(const ArrayInfo& image, double pixels) const {
  image.naming_errors([&] {
    const std::optional<io::PixelMatrix> matrix = io::pixel_matrix(image.header);
    if (!matrix) return;
    const double ra = image.header.number("CRVAL1").value_or(0);
    const double dec = image.header.number("CRVAL2").value_or(0);
    const double east = std::remainder(ra - source.ra, 360) * std::cos(dec * radians_a_degree);
    if (std::hypot(east, dec - source.dec) <= pixels * std::hypot((*matrix)[0][1], (*matrix)[1][1])) return;
    throw Error(fmt::format(
        "its reference point is RA {:.10g} and Dec {:.10g}, but the phase centre is {:.10g} and {:.10g}; "
        "reproject it about the phase centre",
        ra, dec, source.ra, source.dec));
  });
}

double to_pixel(const std::string& text) {
  if (text.find(',') != text.npos || text.ends_with("px") ||
      text.find_last_of("0123456789.") == text.size() - 1)
    throw Error("'" + text + "' is not one angle with its unit, such as 2arcsec or 0.2mas");
  const io::BeamSize size = io::parse_beam(text);
  if (size.in_pixels) throw Error("'" + text + "' is not an angle");
  return size.major * radians_a_degree;
}

int reading_threads(const Job& job) {
  constexpr Index bytes_a_thread = 64 << 20;
  const Index affordable = job.whole_budget().bytes.value_or(12 * bytes_a_thread) / bytes_a_thread;
  return static_cast<int>(
      std::clamp<Index>(std::min<Index>(affordable, std::thread::hardware_concurrency()), 1, 12));
}

}  // namespace clkit::cli

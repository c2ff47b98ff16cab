#include "beam_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/error.hpp"
#include "clkit/io/wcs.hpp"

namespace clkit::cli {
namespace {

constexpr double radians_per_degree = std::numbers::pi / 180;

/// Where beams are compared: on the sky if the header places the pixels there, else in pixels.
class Frame {
 public:
  explicit Frame(const std::optional<PixelMatrix>& sky) : on_sky_(sky), pixels_(sky.value_or(unit_pixels)) {}

  [[nodiscard]] bool on_sky() const { return on_sky_; }
  [[nodiscard]] const PixelMatrix& pixels() const { return pixels_; }
  [[nodiscard]] io::BeamSize size_of(const Beam& beam) const {
    return {beam.major, beam.minor, beam.angle_deg, !on_sky_};
  }

  [[nodiscard]] Beam beam_of(const io::BeamSize& size) const {
    if (size.in_pixels != on_sky_) return {size.major, size.minor, size.angle};
    if (!size.in_pixels) {
      throw Error(
          fmt::format("the last two axes have no scale on the sky, so the beam {} cannot be placed; "
                      "give sizes in px, and the image's own with --input-beam",
                      io::to_string(size)));
    }
    // An ellipse is the convolution of its two axes, and that stays so when the pixels are oblong or skewed.
    return convolve(line_on_sky(size.major, size.angle), line_on_sky(size.minor, size.angle + 90));
  }

 private:
  [[nodiscard]] Beam line_on_sky(double length_px, double angle_deg) const {
    const double column = -length_px * std::sin(angle_deg * radians_per_degree);
    const double row = length_px * std::cos(angle_deg * radians_per_degree);
    const double east = pixels_[0][0] * column + pixels_[0][1] * row;
    const double north = pixels_[1][0] * column + pixels_[1][1] * row;
    return {std::hypot(east, north), 0, std::atan2(east, north) / radians_per_degree};
  }

  bool on_sky_;
  PixelMatrix pixels_;
};

io::Brightness brightness_in(const io::Header& header) {
  return io::brightness_of(header.text("BUNIT").value_or(""));
}

/// `needed_by` names what cannot do without a beam, if anything.
std::optional<io::ImageBeams> own_beams(const io::Header& header, const Shape& shape,
                                        std::string_view needed_by) {
  std::optional<io::ImageBeams> found = io::image_beams(header, shape);
  // A model inherits the HISTORY of its image, but each of its pixels is a point.
  if (found && found->source == io::BeamSource::history && brightness_in(header) == io::Brightness::per_pixel)
    found.reset();
  if (found && std::ranges::count(found->beams, std::optional<io::BeamSize>{}) == std::ssize(found->beams))
    throw Error("every beam in its BEAMS table is blank; state one with --input-beam");
  if (!found && !needed_by.empty()) {
    throw Error(fmt::format(
        "{} needs the image's beam, but there is no BMAJ card above 0; state it with --input-beam",
        needed_by));
  }
  return found;
}

/// Nothing if the target does not hold the plane's own beam.
std::optional<PlaneChange> plan_plane(const Frame& frame, const std::optional<io::BeamSize>& own,
                                      const BeamRequest& request, io::Brightness brightness) {
  const Beam before = own ? frame.beam_of(*own) : Beam{};
  const Beam given = frame.beam_of(request.asked());
  const Beam after = request.target || !own ? given : convolve(before, given);
  const std::optional<Beam> kernel = request.target && own ? deconvolve(after, before) : given;
  if (!kernel) return std::nullopt;
  const bool is_model = !own && brightness == io::Brightness::per_pixel;
  PlaneChange change{.before = own,
                     .kernel = frame.size_of(*kernel),
                     .after = own || is_model ? std::optional(frame.size_of(after)) : std::nullopt,
                     .covariance = kernel->in_pixels(frame.pixels())};
  if (brightness == io::Brightness::per_beam) change.gain = after.area() / before.area();
  if (is_model && frame.on_sky()) change.gain = after.area_in_pixels(frame.pixels());
  return change;
}

[[noreturn]] void refuse_target(const Frame& frame, const BeamRequest& request, const io::ImageBeams& own,
                                const io::BeamSize& beam, std::size_t plane) {
  const auto text = [&](const io::BeamSize& size) {
    return io::to_string(frame.size_of(frame.beam_of(size)));
  };
  if (own.beams.size() == 1) {
    throw Error(
        fmt::format("the target {} does not hold the image's beam {}; smoothing can only widen a beam",
                    text(request.asked()), text(beam)));
  }
  throw Error(fmt::format("the target {} does not hold the beam {} of plane {}; --target common gives {}",
                          text(request.asked()), text(beam), plane,
                          io::to_string(frame.size_of(common_beam(without_blanks(own))))));
}

void record_beams(BeamChange& change, const Shape& shape, const Frame& frame, bool is_one_beam) {
  std::vector<std::optional<io::BeamSize>> beams;
  std::optional<io::BeamSize> any;
  for (const std::optional<PlaneChange>& plane : change.planes) {
    if (beams.emplace_back(plane ? plane->after : std::nullopt)) any = beams.back();
  }
  if (!any || !frame.on_sky()) return io::erase_beams(change.header);
  is_one_beam ? io::set_header_beam(change.header, *any) : io::set_plane_beams(change.header, shape, beams);
}

}  // namespace

std::vector<Beam> without_blanks(const io::ImageBeams& found) {
  std::vector<Beam> beams;
  for (const std::optional<io::BeamSize>& beam : found.beams) {
    if (beam) beams.push_back({beam->major, beam->minor, beam->angle});
  }
  return beams;
}

Record beam_record(const io::BeamSize& beam) {
  const double scale = beam.in_pixels ? 1 : 3600;
  return {{"major", beam.major * scale},
          {"minor", beam.minor * scale},
          {"angle", beam.angle},
          {"unit", std::string(beam.in_pixels ? "px" : "arcsec")}};
}

double narrowest_width(const Covariance& c) {
  const double variance = (c.xx + c.yy) / 2 - std::hypot((c.xx - c.yy) / 2, c.xy);
  return std::sqrt(8 * std::numbers::ln2 * std::max(variance, 0.0));
}

BeamChange plan_beam_change(const io::Header& header, const Shape& shape, const BeamRequest& request) {
  const io::Brightness brightness = brightness_in(header);
  const char* const needed_by = brightness == io::Brightness::per_pixel  ? ""
                                : request.target                         ? "--target"
                                : brightness == io::Brightness::per_beam ? "a unit per beam"
                                                                         : "";
  const std::optional<io::ImageBeams> found =
      request.input ? std::nullopt : own_beams(header, shape, needed_by);
  const io::ImageBeams own = found.value_or(io::ImageBeams{.beams = {request.input}});
  const bool has_beam = found || request.input;
  const bool is_model = !has_beam && brightness == io::Brightness::per_pixel;
  const bool needs_sky = has_beam || is_model || !request.asked().in_pixels;
  const Frame frame(needs_sky ? io::pixel_matrix(header) : std::nullopt);

  BeamChange change{.planes = {}, .source = {}, .header = header};
  if (found) change.source = found->source;
  for (const std::optional<io::BeamSize>& beam : own.beams) {
    std::optional<PlaneChange>& plane = change.planes.emplace_back();
    if (has_beam && !beam) continue;
    plane = plan_plane(frame, beam, request, brightness);
    const io::BeamSize narrowest = beam.value_or(request.asked());
    if (!plane) refuse_target(frame, request, own, narrowest, change.planes.size() - 1);
    // The slack keeps a width of exactly 2 pixels from counting through rounding.
    if (narrowest_width(frame.beam_of(narrowest).in_pixels(frame.pixels())) < 2 - 1e-9)
      change.undersampled = true;
  }
  if (is_model && frame.on_sky())
    change.header.set_text("BUNIT", io::per_beam_unit(header.text("BUNIT").value_or("")));
  record_beams(change, shape, frame, request.target || change.planes.size() == 1);
  return change;
}

std::vector<Beam> beams_to_hold(const io::Header& header, const Shape& shape) {
  return without_blanks(own_beams(header, shape, "--target common").value_or(io::ImageBeams{}));
}

}  // namespace clkit::cli

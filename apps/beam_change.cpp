#include "beam_change.hpp"

#include <fmt/format.h>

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

std::optional<io::BeamSize> own_beam(const io::Header& header, const BeamRequest& request,
                                     io::Brightness brightness) {
  if (header.beam_table()) throw Error("its beams are in a BEAMS table, which clkit cannot use yet");
  if (request.input) return request.input;
  const auto found = io::image_beams(header, {});
  if (found && found->source == io::BeamSource::cards) return found->of_plane(0);
  if (brightness == io::Brightness::per_pixel) return std::nullopt;  // a model: each pixel is a point
  if (found) throw Error("its beam is only in HISTORY; state it with --input-beam");
  if (request.target || brightness == io::Brightness::per_beam) {
    throw Error(
        fmt::format("{} needs the image's beam, but there is no BMAJ card; state it with --input-beam",
                    request.target ? "--target" : "a unit per beam"));
  }
  return std::nullopt;
}

double narrowest_width(const Covariance& c) {
  const double variance = (c.xx + c.yy) / 2 - std::hypot((c.xx - c.yy) / 2, c.xy);
  return std::sqrt(8 * std::numbers::ln2 * std::max(variance, 0.0));
}

}  // namespace

BeamChange plan_beam_change(const io::Header& header, const BeamRequest& request) {
  const std::string unit = header.text("BUNIT").value_or("");
  const io::Brightness brightness = io::brightness_of(unit);
  const std::optional<io::BeamSize> own = own_beam(header, request, brightness);
  const io::BeamSize& asked = request.target ? *request.target : *request.kernel;
  const bool is_model = !own && brightness == io::Brightness::per_pixel;
  const bool needs_sky = own || is_model || !asked.in_pixels;
  const Frame frame(needs_sky ? io::pixel_matrix(header) : std::nullopt);

  const Beam before = own ? frame.beam_of(*own) : Beam{};
  const Beam given = frame.beam_of(asked);
  const Beam after = request.target || !own ? given : convolve(before, given);
  const std::optional<Beam> kernel = request.target && own ? deconvolve(after, before) : given;
  if (!kernel) {
    throw Error(fmt::format("the target {} does not hold the image's beam {}",
                            io::to_string(frame.size_of(after)), io::to_string(frame.size_of(before))));
  }

  BeamChange change{.before = own,
                    .kernel = frame.size_of(*kernel),
                    .after = own || is_model ? std::optional(frame.size_of(after)) : std::nullopt,
                    .covariance = kernel->in_pixels(frame.pixels()),
                    .header = header};
  // The slack keeps a width of exactly 2 pixels from counting through rounding.
  change.undersampled = narrowest_width((own ? before : after).in_pixels(frame.pixels())) < 2 - 1e-9;
  if (brightness == io::Brightness::per_beam) change.gain = after.area() / before.area();
  if (is_model && frame.on_sky()) {
    change.gain = after.area_in_pixels(frame.pixels());
    change.header.set_text("BUNIT", io::per_beam_unit(unit));
  }
  if (change.after && frame.on_sky()) {
    io::set_header_beam(change.header, *change.after);
  } else {
    io::erase_beams(change.header);
  }
  return change;
}

}  // namespace clkit::cli

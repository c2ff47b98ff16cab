#include "time_axes.hpp"

#include <fmt/format.h>

#include <cmath>

#include "clkit/error.hpp"
#include "clkit/io/linear_axes.hpp"

namespace clkit::io {
namespace {

constexpr Index tick_length = 6;

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double decade = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * decade >= least) return multiple * decade;
  }
  return 10 * decade;
}

}  // namespace

std::optional<TimeAxes> TimeAxes::of(const Header& header) try {
  const bool has_rate = header.text("CTYPE1") == "TIME" && header.text("CTYPE2") == "FREQ";
  if (!has_rate && (header.text("CTYPE1") != "SAMPLE" || header.text("CTYPE2") != "CYCLES")) return {};
  const std::vector<LinearAxis> found = linear_axes(header, 2);
  if (found.size() != 2) return {};
  const auto scale = [&](const LinearAxis& axis, const char* name, const char* unit) {
    return Scale{fmt::format("{} ({})", name, has_rate && !axis.unit.empty() ? axis.unit : unit),
                 axis.at({0, 0}), axis.steps.end()[-axis.number]};
  };
  TimeAxes axes{scale(found[0], "time", has_rate ? "s" : "samples"),
                scale(found[1], "frequency", has_rate ? "Hz" : "cycles a sample")};
  if (!(axes.time_.step > 0 && axes.frequency_.step > 0)) return {};
  return axes;
} catch (const Error&) {
  return {};  // A bad card costs only the labels.
}

void TimeAxes::Scale::fit(Index new_length, Index count, Index least_spacing) {
  length = new_length;
  const double start = first - step / 2;
  const double per_dot = step * static_cast<double>(count) / static_cast<double>(length);
  const double spacing = round_step(per_dot * static_cast<double>(least_spacing));
  for (Index n = 0; n <= length / least_spacing; ++n) {
    const double value = (std::ceil(start / spacing) + static_cast<double>(n)) * spacing;
    const double place = (value - start) / per_dot;
    if (place >= 0 && place < static_cast<double>(length))
      ticks.emplace_back(static_cast<Index>(place), fmt::format("{:.9g}", value));
  }
}

void TimeAxes::fit(Index width, Index height, Index columns, Index rows) {
  time_.fit(width, columns, 9 * Canvas::letter_width);
  frequency_.fit(height, rows, 2 * Canvas::letter_height);
}

Index TimeAxes::gutter() const {
  Index widest = 0;
  for (const auto& tick : frequency_.ticks) widest = std::max(widest, Canvas::text_width(tick.second));
  return widest + 2 * tick_length;
}

void TimeAxes::draw(Canvas& canvas, Index left, Index top, Colour colour) const {
  const Index bottom = top + frequency_.length;
  for (const auto& [place, label] : frequency_.ticks) {
    const Index y = bottom - 1 - place;
    canvas.fill(left - tick_length, y, tick_length, 1, colour);
    canvas.text(left - 2 * tick_length - Canvas::text_width(label), y - Canvas::letter_height / 2, label,
                colour);
  }
  for (const auto& [place, label] : time_.ticks) {
    canvas.fill(left + place, bottom, 1, tick_length, colour);
    canvas.text(left + place - Canvas::text_width(label) / 2, bottom + tick_length + 4, label, colour);
  }
  canvas.text(left - gutter(), top - head, frequency_.title, colour);
  canvas.text(left + (time_.length - Canvas::text_width(time_.title)) / 2,
              bottom + foot - Canvas::letter_height, time_.title, colour);
}

}  // namespace clkit::io

#include "stretch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clkit::io {
namespace {

// Larger values would overflow when subtracted.
void keep_finite(std::vector<double>& values) {
  std::erase_if(values, [](double value) { return !(std::abs(value) < 1e300); });
}

double quantile(std::vector<double>& values, double fraction) {
  const auto place = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// The number from `low` to `high` that is shortest to write, and of those the nearest to `aim`.
double roundest(double low, double aim, double high) {
  if (low <= 0 && high >= 0) return 0;
  const double decade = std::floor(std::log10(std::max(std::abs(low), std::abs(high))));
  for (int digits = 0; digits < 15; ++digits) {
    for (const double multiple : {5, 1}) {
      const double step = multiple * std::pow(10, decade - digits);
      const double least = std::ceil(low / step);
      const double most = std::floor(high / step);
      if (least <= most) return step * std::clamp(std::round(aim / step), least, most);
    }
  }
  return aim;
}

// Trailing digits that are only rounding noise go, and whole numbers of up to 7 digits are written out.
std::string label(double value) {
  std::string text = fmt::format("{:.14g}", value);
  if (std::abs(value) < 1e7 || text.find('e') != text.npos) return text;
  const int digits = static_cast<int>(text.find_last_not_of('0')) - (value < 0 ? 1 : 0);
  return std::min(text, fmt::format("{:.{}e}", value, digits),
                  [](const auto& a, const auto& b) { return a.size() < b.size(); });
}

}  // namespace

Stretch Stretch::linear(std::vector<double> values) {
  keep_finite(values);
  Stretch stretch;
  if (values.empty()) return stretch;
  stretch.empty_ = false;
  stretch.middle_ = stretch.low_ = std::ranges::min(values);
  stretch.high_ = std::ranges::max(values);
  stretch.softening_ = 1e4 * (stretch.high_ - stretch.low_);
  return stretch;
}

Stretch Stretch::robust(std::vector<double> values) {
  keep_finite(values);
  Stretch stretch = linear(values);
  if (values.empty()) return stretch;
  const double low = quantile(values, 0.001);
  const double high = quantile(values, 0.999);
  if (low == high) return stretch;  // a few points on a constant: they are what there is to see
  stretch.low_ = low;
  stretch.high_ = high;
  stretch.middle_ = quantile(values, 0.5);
  const double sigma = (quantile(values, 0.841) - quantile(values, 0.159)) / 2;
  // A lone source stands out from the noise only if the scale reaches past the noise's own peaks.
  stretch.high_ = std::max(high, std::min(quantile(values, 0.9999), stretch.middle_ + 10 * sigma));
  stretch.softening_ =
      sigma > 1e-6 * (high - low) ? std::max(3 * sigma, 1e-3 * (high - low)) : (high - low) / 3;
  return stretch;
}

double Stretch::bent(double value) const { return std::asinh((value - middle_) / softening_); }

double Stretch::shade(double value) const {
  if (!(high_ > low_ && softening_ > 0)) return value < low_ ? 0 : value > high_ ? 1 : 0.5;
  return (bent(std::clamp(value, low_, high_)) - bent(low_)) / (bent(high_) - bent(low_));
}

double Stretch::value_at(double shade) const {
  return middle_ + softening_ * std::sinh(std::lerp(bent(low_), bent(high_), shade));
}

std::vector<Stretch::Tick> Stretch::ticks(double spacing) const {
  if (empty_) return {};
  if (!(high_ > low_ && softening_ > 0)) return {{0.5, fmt::format("{:.7g}", low_)}};
  std::vector<Tick> ticks;
  // The roundest value goes first, then the roundest in the room left on either side of it.
  for (std::vector<std::pair<double, double>> rooms{{0, 1}}; !rooms.empty();) {
    const auto [from, to] = rooms.back();
    rooms.pop_back();
    if (from > to) continue;
    const double value = roundest(from == 0 ? low_ : value_at(from), value_at((from + to) / 2),
                                  to == 1 ? high_ : value_at(to));
    const double place = std::clamp(shade(value), from, to);
    // A long label just to fill a small gap is clutter.
    const double error = std::abs(place - shade(value));
    if (error < 1e-3 && (ticks.size() < 2 || to - from > spacing / 2)) ticks.push_back({place, label(value)});
    rooms.insert(rooms.end(), {{from, place - spacing}, {place + spacing, to}});
  }
  return ticks;
}

}  // namespace clkit::io

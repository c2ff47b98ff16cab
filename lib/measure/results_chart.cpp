#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "measure/wording.hpp"

namespace clkit::measure {
namespace {

// Okabe and Ito's, which people with colour blindness can tell apart.
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"};

constexpr double margin = 20;
constexpr double axis_left = 140;
constexpr double axis_width = 560;
constexpr double width = 900;
constexpr double line_height = 16;

std::string escaped(const std::string& text) {
  std::string xml = printable(text);
  // XML has no way to write the last two.
  const std::initializer_list<std::pair<std::string_view, std::string_view>> replacements{
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\xef\xbf\xbe", " "}, {"\xef\xbf\xbf", " "}};
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = 0; (at = xml.find(from, at)) != std::string::npos; at += to.size())
      xml.replace(at, from.size(), to);
  }
  return xml;
}

/// Elements in the line of text whose top is `y`.
struct Drawing {
  std::string svg;
  double y = margin;

  void text(double x, const std::string& words, std::string_view attributes = "") {
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y + 12, attributes, escaped(words)) +
           '\n';
  }
  void bar(double x, double length, std::size_t device) {
    svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="13" fill="{}"/>)", x, y + 1.5,
                       length, colours[device % colours.size()]) +
           '\n';
  }
};

void draw_legend(Drawing& drawing, const Results& results) {
  for (std::size_t place = 0; place < results.size(); ++place) {
    drawing.bar(margin, 13, place);
    drawing.text(2 * margin, describe(results[place]));
    drawing.y += line_height;
    std::vector<std::string> limits;
    for (const Measurement& limit : results[place].limits) {
      const std::string figure = !limit.error.empty() ? "failed"
                                 : limit.bytes > 0    ? format_rate(limit) + " GB/s"
                                                      : format_seconds(limit.seconds);
      limits.push_back(limit.name + " " + figure);
    }
    drawing.text(2 * margin, fmt::format("{}", fmt::join(limits, ", ")), R"(fill="#555")");
    drawing.y += 1.5 * line_height;
  }
}

/// The share at the end of the axis. Data that stays in a cache can pass 100%.
double axis_end(const Results& results) {
  double end = 1;
  for (const DeviceResults& device : results) {
    for (const Measurement& kernel : device.kernels)
      end = std::max(end, device.share_of_copy(kernel).value_or(0));
  }
  return end;
}

void draw_axis(Drawing& drawing, double end, double height) {
  const double step = 0.25 * std::exp2(std::floor(std::log2(end)));
  for (int tick = 0; tick * step <= end; ++tick) {
    const double x = axis_left + axis_width * tick * step / end;
    drawing.text(x, fmt::format("{:.0f}%", 100 * tick * step), R"(text-anchor="middle" fill="#555")");
    drawing.svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="1" height="{:.1f}" fill="#e2e2e2"/>)",
                               x - 0.5, drawing.y + line_height, height) +
                   '\n';
  }
  drawing.y += 1.25 * line_height;
}

void draw_kernel(Drawing& drawing, const Results& results, const std::string& name, double end) {
  drawing.text(axis_left - 8, name, R"(text-anchor="end")");
  for (std::size_t place = 0; place < results.size(); ++place, drawing.y += line_height) {
    const Measurement* kernel = results[place].find(name);
    if (kernel == nullptr) continue;
    const double length = axis_width * results[place].share_of_copy(*kernel).value_or(0) / end;
    drawing.bar(axis_left, std::max(length, 1.), place);
    drawing.text(axis_left + length + 6,
                 kernel->error.empty()
                     ? fmt::format("{} GB/s, {}", format_rate(*kernel), format_seconds(kernel->seconds))
                     : "failed",
                 R"(font-size="11")");
  }
  drawing.y += line_height / 2;
}

}  // namespace

std::string format_chart(const Results& results) {
  Drawing drawing;
  drawing.text(margin, "clkit bench: share of each device's copy rate",
               R"(font-size="16" font-weight="bold")");
  drawing.y += 2 * line_height;
  draw_legend(drawing, results);
  const std::vector<std::string> names = row_names(results, &DeviceResults::kernels);
  const double end = axis_end(results);
  draw_axis(drawing, end, static_cast<double>(names.size() * (2 * results.size() + 1)) * line_height / 2);
  for (const std::string& name : names) draw_kernel(drawing, results, name, end);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}")"
      R"( font-family="sans-serif" font-size="12">)"
      "\n"
      R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
      "\n{2}</svg>\n",
      width, drawing.y + margin, drawing.svg);
}

}  // namespace clkit::measure

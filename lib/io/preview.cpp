#include "clkit/io/preview.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "canvas.hpp"
#include "clkit/error.hpp"
#include "stretch.hpp"
#include "text.hpp"
#include "time_axes.hpp"

namespace clkit::io {
namespace {

constexpr Colour paper{255, 255, 255};
constexpr Colour ink{32, 32, 32};
constexpr Colour no_value{176, 184, 188};
constexpr Index margin = 16;
constexpr Index line_height = Canvas::letter_height + 8;
constexpr Index bar_width = 20;
constexpr Index tick_length = 6;
constexpr Index most_panels = 12;
constexpr Index most_channels = 4;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Lightness rises all the way, so that it reads in grey and with any colour vision. No shade is near
// no_value.
Colour colour_of(double shade) {
  constexpr std::array<Colour, 7> stops{{{4, 4, 20},
                                         {44, 22, 96},
                                         {116, 36, 122},
                                         {188, 58, 98},
                                         {238, 112, 52},
                                         {250, 186, 62},
                                         {254, 250, 200}}};
  const double place = std::clamp(shade, 0.0, 1.0) * (stops.size() - 1);
  const auto below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour;
  for (std::size_t c = 0; c < 3; ++c)
    colour[c] = static_cast<std::uint8_t>(
        std::lround(std::lerp(stops[below][c], stops[below + 1][c], place - static_cast<double>(below))));
  return colour;
}

/// How one axis of a plane is shown: `merged` pixels make a cell, which is drawn `zoom` wide.
struct Axis {
  Index merged;
  Index cells;
  Index zoom;

  Index length() const { return cells * zoom; }
};

// Pixels stay square unless that would leave a sliver.
Axis fit_axis(Index extent, Index longest, Index room) {
  const Index least = room / 16;
  const Index merged = std::clamp<Index>(extent / least, 1, ceil_div(longest, room));
  const Index cells = ceil_div(extent, merged);
  return {merged, cells, std::max(room / longest, ceil_div(least, cells))};
}

/// What merged pixels and a scale that leaves out the extremes would hide.
struct Tally {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -least;
  Index not_finite = 0;

  void add(double value) {
    if (!std::isfinite(value)) return void(++not_finite);
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }

  std::string text() const {
    if (least > greatest) return "no finite values";
    const bool is_narrow = greatest - least < 1e-3 * std::abs(least);
    return fmt::format("min {0:.{2}g}, max {1:.{2}g}", least, greatest, is_narrow ? 9 : 6) +
           (not_finite > 0 ? fmt::format("; {} NaN or inf (grey)", not_finite) : "");
  }
};

/// Calls `use(position, values)` on consecutive parts of a range.
template <class Use>
void for_each_block(Reader& reader, Index first, Index count, Tally& tally, Use use) {
  const Index block = std::min<Index>(count, 1 << 17);
  const bool is_complex = reader.info().type.kind == NumberKind::complex;
  std::vector<double> numbers(is_complex ? 2 * block : block);
  for (Index done = 0; done < count; done += block) {
    const Index length = std::min(block, count - done);
    reader.read_numbers(first + done, length, numbers.data());
    for (Index i = 0; is_complex && i < length; ++i)
      numbers[i] = std::hypot(numbers[2 * i], numbers[2 * i + 1]);
    const std::span<const double> values(numbers.data(), length);
    for (const double value : values) tally.add(value);
    use(done, values);
  }
}

/// Appends the mean of each cell's finite values.
void append_cells(std::vector<double>& cells, Tally& tally, Reader& reader, Index plane, const Axis& across,
                  const Axis& down) {
  const Shape& shape = reader.info().shape;
  const Index columns = shape.back();
  const Index size = columns * shape.end()[-2];
  std::vector<double> sums(across.cells * down.cells);
  std::vector<double> counts(sums.size());
  for_each_block(reader, plane * size, size, tally, [&](Index position, std::span<const double> values) {
    while (!values.empty()) {
      const Index x = position % columns;
      const auto row = values.first(std::min(std::ssize(values), columns - x));
      Index cell = position / columns / down.merged * across.cells + x / across.merged;
      for (Index i = 0, end = across.merged - x % across.merged; i < std::ssize(row);
           end += across.merged, ++cell) {
        double sum = 0;
        Index count = 0;
        for (; i < std::min(end, std::ssize(row)); ++i) {
          if (std::isfinite(row[i])) sum += row[i], ++count;
        }
        sums[cell] += sum;
        counts[cell] += static_cast<double>(count);
      }
      position += std::ssize(row);
      values = values.subspan(row.size());
    }
  });
  for (std::size_t cell = 0; cell < sums.size(); ++cell)
    cells.push_back(counts[cell] > 0 ? sums[cell] / counts[cell] : not_a_number);
}

Index row_of(double shade, Index height) {
  return std::lround((1 - shade) * static_cast<double>(height - 1));
}

/// A canvas for a picture of this size at (margin, top), with the title and notes, and a labelled scale
/// beside it. `foot` is further room below the picture.
struct Sheet {
  static constexpr Index top = margin + 2 * line_height;

  Index scale_left;
  Canvas canvas;
};

Sheet make_sheet(const FileInfo& info, const Stretch& stretch, Index width, Index height, Index scale_width,
                 Index foot, std::string_view note, const Tally& tally) {
  constexpr std::size_t longest_text = 80;
  const std::string name = std::filesystem::path(info.path).filename();
  const std::string title =
      fmt::format("{}  {}", name.substr(0, longest_text), to_string(info.shape).substr(0, longest_text));
  std::string unit = info.header.text("BUNIT").value_or("");
  if (info.type.kind == NumberKind::complex) unit = "modulus";
  const std::vector<Stretch::Tick> ticks = stretch.ticks(std::max(0.08, 28 / static_cast<double>(height)));
  const Index scale_left = margin + width + (scale_width > 0 ? margin : 0);
  const Index labels_left = scale_left + scale_width + 2 * tick_length;
  Index right =
      std::max({labels_left, scale_left + Canvas::text_width(unit), margin + Canvas::text_width(title),
                margin + Canvas::text_width(note), margin + Canvas::text_width(tally.text())});
  for (const Stretch::Tick& tick : ticks)
    right = std::max(right, labels_left + Canvas::text_width(tick.label));

  Canvas canvas(right + margin, Sheet::top + height + foot + margin + 2 * line_height, paper);
  canvas.text(margin, margin / 2, title, ink);
  canvas.text(margin, Sheet::top + height + foot + margin, note, ink);
  canvas.text(margin, Sheet::top + height + foot + margin + line_height, tally.text(), ink);
  canvas.text(scale_left, Sheet::top - line_height - 4, unit, ink);
  for (const auto& [shade, label] : ticks) {
    const Index y = Sheet::top + row_of(shade, height);
    canvas.fill(scale_left + scale_width, y, tick_length, 1, ink);
    canvas.text(labels_left, y - Canvas::letter_height / 2 + 1, label, ink);
  }
  return {scale_left, std::move(canvas)};
}

/// As NumPy would index it: "[0, 7]".
std::string plane_label(const Shape& shape, Index plane) {
  Shape index(shape.size() - 2);
  for (auto axis = index.size(); axis-- > 0; plane /= shape[axis]) index[axis] = plane % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

Canvas draw_planes(Reader& reader, FileInfo info, const Header& header) {
  std::optional<TimeAxes> axes = TimeAxes::of(header);
  if (axes) info.header = header;
  const Index columns = info.shape.back();
  const Index rows = info.shape.end()[-2];
  const Index planes = element_count(info.shape) / (rows * columns);
  const Index panels = std::min(planes, axes ? most_channels : most_panels);
  const Index per_row = axes ? 1 : panels <= 3 ? panels : panels == 4 ? 2 : panels <= 9 ? 3 : 4;
  const Index room = std::array<Index, 4>{1024, 640, 420, 320}[per_row - 1];
  const Axis across = fit_axis(columns, axes ? columns : std::max(rows, columns), room);
  const Axis down =
      axes ? fit_axis(rows, rows, panels > 1 ? 320 : 560) : fit_axis(rows, std::max(rows, columns), room);
  if (axes) axes->fit(across.length(), down.length(), across.cells * across.merged, down.cells * down.merged);
  const Index gutter = axes ? axes->gutter() : 0;
  const Index head = axes ? TimeAxes::head / 2 : 0;
  const Index foot = axes ? TimeAxes::foot : 0;
  const auto plane_of = [&](Index panel) { return panel * (planes - 1) / std::max<Index>(panels - 1, 1); };

  Tally tally;
  std::vector<double> cells;
  cells.reserve(panels * across.cells * down.cells);
  for (Index panel = 0; panel < panels; ++panel)
    append_cells(cells, tally, reader, plane_of(panel), across, down);
  const Stretch stretch = Stretch::robust(cells);

  // Astronomers put the first row at the bottom, everyone else at the top.
  const bool upward = axes || info.format == Format::fits;
  std::string note = upward ? "row 0 at the bottom" : "row 0 at the top";
  if (across.merged * down.merged > 1)
    note += fmt::format(", means of {} x {} pixels", down.merged, across.merged);
  if (panels < planes) note += fmt::format(", {} of {} planes, in which", panels, planes);
  const Index pitch_x =
      gutter +
      std::max(across.length(), planes > 1 ? Canvas::text_width(plane_label(info.shape, planes - 1)) : 0) +
      margin;
  const Index pitch_y = head + down.length() + foot + line_height + 4;
  const Index height = (ceil_div(panels, per_row) - 1) * pitch_y + head + down.length();
  auto [bar_left, canvas] =
      make_sheet(info, stretch, per_row * pitch_x - margin, height, bar_width, foot, note, tally);
  for (Index y = 0; y < height; ++y)
    canvas.fill(bar_left, Sheet::top + y, bar_width, 1,
                colour_of(1 - static_cast<double>(y) / static_cast<double>(height - 1)));

  auto cell = cells.begin();
  for (Index panel = 0; panel < panels; ++panel) {
    const Index left = margin + gutter + panel % per_row * pitch_x;
    const Index top = Sheet::top + head + panel / per_row * pitch_y;
    if (axes) axes->draw(canvas, left, top, ink);
    const std::string label = planes > 1 ? plane_label(info.shape, plane_of(panel)) : "";
    canvas.text(left + (axes ? across.length() - Canvas::text_width(label) : 0), top - line_height + 4, label,
                ink);
    for (Index y = 0; y < down.cells; ++y) {
      for (Index x = 0; x < across.cells; ++x, ++cell) {
        canvas.fill(left + x * across.zoom, top + (upward ? down.cells - 1 - y : y) * down.zoom, across.zoom,
                    down.zoom, std::isnan(*cell) ? no_value : colour_of(stretch.shade(*cell)));
      }
    }
  }
  return std::move(canvas);
}

// Each column spans the least to the greatest of its values, so that no spike is lost.
Canvas draw_curve(Reader& reader, const FileInfo& info) {
  constexpr Index room = 1024;
  constexpr Index height = 480;
  const Index size = element_count(reader.info().shape);
  const Axis axis = fit_axis(size, size, room);
  std::vector<double> ends(2 * axis.cells, not_a_number);
  Tally tally;
  for_each_block(reader, 0, size, tally, [&](Index position, std::span<const double> values) {
    for (const double value : values) {
      double* const cell = &ends[2 * (position++ / axis.merged)];
      if (!std::isfinite(value)) continue;
      if (!(cell[0] <= value)) cell[0] = value;
      if (!(cell[1] >= value)) cell[1] = value;
    }
  });
  const Stretch stretch = Stretch::linear(ends);
  auto [scale_left, canvas] = make_sheet(info, stretch, axis.length(), height, 0, 0,
                                         fmt::format("elements 0 to {}", size - 1), tally);
  canvas.fill(margin, Sheet::top, axis.length(), height, {244, 244, 244});
  canvas.fill(scale_left, Sheet::top, 1, height, ink);
  const auto row = [&](double value) { return Sheet::top + row_of(stretch.shade(value), height); };
  const Colour line = colour_of(0.3);
  for (Index n = 0; n < axis.cells; ++n) {
    const Index x = margin + n * axis.zoom;
    const double low = ends[2 * n];
    const double high = ends[2 * n + 1];
    if (std::isnan(low)) {
      canvas.fill(x, Sheet::top, axis.zoom, height, no_value);
      continue;
    }
    canvas.fill(x, row(high), axis.zoom, row(low) - row(high) + 2, line);
    if (n == 0 || std::isnan(ends[2 * n - 1])) continue;
    const Index joint_top = row(std::max(low, ends[2 * n - 2]));
    canvas.fill(x, joint_top, 1, row(std::min(high, ends[2 * n - 1])) - joint_top + 1, line);
  }
  return std::move(canvas);
}

}  // namespace

void check_preview_name(const std::string& path) {
  if (!lower_case(path).ends_with(".png")) throw Error(path + ": a preview's name must end in .png");
}

void write_preview(Reader& reader, OutputFile& file) { write_preview(reader, reader.info().header, file); }

void write_preview(Reader& reader, const Header& header, OutputFile& file, const std::string& name) {
  FileInfo info = reader.info();
  if (!name.empty()) info.path = name;
  (element_count(info.shape) == std::ranges::max(info.shape) ? draw_curve(reader, info)
                                                             : draw_planes(reader, info, header))
      .write_png(file);
}

}  // namespace clkit::io

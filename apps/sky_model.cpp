#include "sky_model.hpp"

#include <cmath>

#include "clkit/io/beam.hpp"
#include "clkit/io/source_list.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/text.hpp"
#include "file_names.hpp"

namespace clkit::cli {
namespace {

void check_unit(const ArrayInfo& info) {
  const std::string unit = info.header.text("BUNIT").value_or("");
  const bool is_jansky = lower_case(unit).starts_with("jy");
  if (unit.empty() ||
      (is_jansky && (unit.size() == 2 || io::brightness_of(unit) == io::Brightness::per_pixel)))
    return;
  info.refuse(fmt::format("its unit is {}, but a model is in Jy/pixel, as --model-out writes it", unit));
}

}  // namespace

SkyModel::SkyModel(Job& job, const std::string& path, const Observation& observation,
                   std::optional<double> pixel) {
  if (!is_compressed(path) && !has_output_format(path)) {
    if (pixel) throw UsageError("--pixel is for a model image, and not for a source list");
    read_list(path, observation.source);
    return;
  }
  image = &job.open_auxiliary(path);
  const ArrayInfo info = array_info(*image);
  if (info.rank() < 2) info.refuse("a model image needs two axes, but the shape is " + to_string(info.shape));
  check_unit(info);
  info.naming_errors([&] {
    read_planes(info);
    read_grid(info, pixel);
  });
  observation.require_centre(info, 0.02);
}

void SkyModel::read_list(const std::string& path, const io::UvSource& centre) {
  const io::Table table = io::read_table(path);
  const io::SourceList list = io::list_sources(table);
  const bool is_polarised = std::ranges::any_of(list.sources, [](const io::ListedSource& source) {
    return source.flux != std::array{source.flux[0], 0.0, 0.0, 0.0};
  });
  using enum io::Polarisation;
  planes = is_polarised ? Polarisations{i, q, u, v} : Polarisations{i};
  sources.reserve(list.sources.size());
  for (const auto& [position, flux] : list.sources) {
    const std::vector<double> used(flux.begin(), flux.begin() + std::ssize(planes));
    try {
      sources.push_back(list.has_ra_and_dec
                            ? source_at({position[0], position[1]},
                                        {centre.ra * radians_a_degree, centre.dec * radians_a_degree}, used)
                            : PointSource{position[0], position[1], used});
    } catch (const Error& error) {
      table.fail(
          sources.size(),
          fmt::format("{}; a plain number for RA is in degrees, unless it is headed 'RA (h)'", error.what()));
    }
  }
}

void SkyModel::read_planes(const ArrayInfo& info) {
  planes = {io::Polarisation::i};
  bool has_stokes_axis = false;
  for (int axis = 3; axis <= info.rank(); ++axis) {
    const Index length = info.shape.end()[-axis];
    const std::string type = info.header.text(fmt::format("CTYPE{}", axis)).value_or("");
    const bool is_stokes = upper_case(type) == "STOKES" || (type.empty() && length > 1);
    if (!is_stokes && length == 1) continue;
    if (!is_stokes || length > 4 || std::exchange(has_stokes_axis, true))
      throw Error(fmt::format("a model has one plane for each Stokes parameter, but the shape is {}",
                              to_string(info.shape)));
    const auto number = [&](const char* key) {
      return info.header.number(fmt::format("{}{}", key, axis)).value_or(1);
    };
    planes.clear();
    for (Index plane = 0; plane < length; ++plane) {
      planes.push_back(io::polarisation_of(
          number("CRVAL") + (static_cast<double>(plane) + 1 - number("CRPIX")) * number("CDELT")));
    }
  }
}

void SkyModel::read_grid(const ArrayInfo& info, std::optional<double> pixel) {
  const std::array extents{info.shape.end()[-2], info.shape.back()};
  std::array steps{pixel.value_or(0), -pixel.value_or(0)};
  reference_ = {extents[0] / 2, extents[1] - 1 - extents[1] / 2};
  if (const std::optional<io::PixelMatrix> matrix = io::pixel_matrix(info.header)) {
    if (pixel) throw Error("has its own scale on the sky, so leave out --pixel");
    if (info.header.text("CTYPE1") != "RA---SIN" || info.header.text("CTYPE2") != "DEC--SIN" ||
        info.header.number("PV2_1").value_or(0) != 0 || info.header.number("PV2_2").value_or(0) != 0 ||
        std::hypot((*matrix)[0][1], (*matrix)[1][0]) > 1e-9 * std::abs((*matrix)[0][0]))
      throw Error("a model's axes must be RA---SIN and DEC--SIN, neither turned nor slanted; reproject it");
    steps = {(*matrix)[1][1] * radians_a_degree, (*matrix)[0][0] * radians_a_degree};
    for (const int axis : {0, 1}) {
      const double place = info.header.number(axis == 0 ? "CRPIX2" : "CRPIX1").value_or(0) - 1;
      if (std::abs(place - std::round(place)) > 1e-3 || std::abs(place) > 1e5)
        throw Error("the phase centre must be the centre of a pixel in or near the model; reproject it");
      reference_[axis] = std::llround(place);
    }
  } else if (!pixel) {
    throw Error("has no scale on the sky; give --pixel");
  }
  std::array<Index, 2> sides{};
  for (const int axis : {0, 1}) {
    direction_[axis] = steps[axis] > 0 ? 1 : -1;
    const auto [low, high] = std::minmax(
        {-reference_[axis] * direction_[axis], (extents[axis] - 1 - reference_[axis]) * direction_[axis]});
    sides[axis] = std::max({-2 * low, 2 * high + 1, Index{8}});
  }
  sky = {sides[0], sides[1], std::abs(steps[1]), std::abs(steps[0]), static_cast<int>(planes.size())};
}

template <class T>
Array<T> SkyModel::upload(Queue& queue) const {
  const Index height = image->info().shape.end()[-2];
  const Index width = image->info().shape.back();
  std::vector<T> padded(element_count(sky.shape()));
  std::vector<T> row(width);
  for (Index number = 0; number < sky.polarisations * height; ++number) {
    image->read(number * width, row);
    const Index y =
        number / height * sky.height + sky.height / 2 + (number % height - reference_[0]) * direction_[0];
    for (Index column = 0; column < width; ++column) {
      if (std::isinf(row[column]))
        throw Error(image->info().path + ": a model's pixels must not be infinite");
      const Index x = sky.width / 2 + (column - reference_[1]) * direction_[1];
      padded[y * sky.width + x] = std::isnan(row[column]) ? 0 : row[column];
    }
  }
  return queue.upload(padded, sky.shape());
}

template Array<float> SkyModel::upload(Queue&) const;
template Array<double> SkyModel::upload(Queue&) const;

}  // namespace clkit::cli

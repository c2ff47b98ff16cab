#include "radio/sample_list.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/fail.hpp"

namespace clkit::radio {
namespace {

constexpr Index longest_side = 1 << 15;
constexpr int widest_default_group = 128;

}  // namespace

void require_polarisations(std::string_view operation, int polarisations) {
  if (polarisations < 1 || polarisations > 4)
    fail("{}: there must be 1 to 4 polarisations, not {}", operation, polarisations);
}

void require_sky(std::string_view operation, const SkyGrid& sky) {
  if (std::min(sky.height, sky.width) < 1 || std::max(sky.height, sky.width) > longest_side)
    fail("{}: an image's sides must be 1 to {} pixels, not {} by {}", operation, longest_side, sky.height,
         sky.width);
  for (const double pixel : {sky.pixel_l, sky.pixel_m}) {
    if (!(pixel >= 1e-30 && pixel <= 1))
      fail("{}: a pixel's size must be positive and at most 1 radian, not {}", operation, pixel);
  }
  require_polarisations(operation, sky.polarisations);
}

Index require_baselines(std::string_view operation, const Baselines& uvw) {
  if (!uvw) fail("{}: the coordinates are missing", operation);
  if (uvw.rank() != 2 || uvw.extent(1) != 3)
    fail("{}: the coordinates must have shape (samples, 3), not {}", operation, to_string(uvw.shape()));
  return uvw.extent(0);
}

void require_per_sample(std::string_view operation, std::string_view name, const RawView& view, Index samples,
                        int polarisations, bool is_optional) {
  if (view.buffer || !is_optional)
    require_shape(fmt::format("{}: the array of {}", operation, name), view, {samples, polarisations});
}

double depth_at(double l, double m) {
  const double square = std::min(l * l + m * m, 1.);
  return square / (1 + std::sqrt(1 - square));
}

Sharing::Sharing(const Device& device)
    : stretch(device.vector_bytes > 0 ? 4096 : 1),
      most_items(Index{device.compute_units} * (device.vector_bytes > 0 ? 16 : 8 * widest_default_group)) {}

Launch Sharing::over(Index length, int group_size) const {
  const Index group = stretch > 1 ? 1 : group_size;
  const Index items =
      std::min(round_up(ceil_div(std::max<Index>(length, 1), stretch), group), most_items / group * group);
  return {.items = {items}, .group = Range{group}};
}

Launch each_of(const Device& device, Index count, Index rows) {
  return {.items = {count, rows}, .group = device.vector_bytes > 0 ? std::optional{Range{}} : std::nullopt};
}

Faults::Faults(Queue& queue) : flags_(queue.context(), {2}) { clear(queue, flags_.raw()); }

void Faults::check(Queue& queue, std::string_view operation, std::string_view out_of_range) {
  const std::vector<cl_int> flags = queue.download(flags_);
  if (flags[0] == 0 && flags[1] == 0) return;
  clear(queue, flags_.raw());
  fail("{}: {}", operation,
       flags[0] != 0 ? "a weight is negative; give flagged samples a weight of 0" : out_of_range);
}

}  // namespace clkit::radio

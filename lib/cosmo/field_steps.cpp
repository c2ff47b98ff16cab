#include "cosmo/field_steps.hpp"

#include <bit>
#include <numbers>

#include "cosmo/ball.hpp"
#include "runtime/call.hpp"
#include "runtime/clear.hpp"

namespace clkit::cosmo {
namespace {

using std::numbers::pi;

/// Shells are numbered by their squared wavenumber.
template <class T>
RawView shell_table(Queue& queue, Index side, const ShellGain& gain) {
  const auto scope = queue.label("shells");
  const Array<T> table{queue.context(), {3 * (side / 2) * (side / 2) + 1}};
  if (queue.context().is_dry_run()) return table.raw();
  queue.upload_blocks(table, [&](Index shell, std::span<T> gains) {
    for (T& value : gains) {
      value = static_cast<T>(gain(std::sqrt(static_cast<double>(shell++))));
      if (!std::isfinite(value)) fail("a factor for the box's modes is beyond the range of the precision");
    }
  });
  return table.raw();
}

/// What a coarse cell of the mean density sums to. All the box's mass would fit in one cell. For float the
/// sums mostly stay within their low words, which saves atomics.
Index mean_sum(Index side, bool is_double) {
  const int cell_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(side * side * side)));
  return Index{1} << std::min(is_double ? 52 : 30, 62 - cell_bits);
}

}  // namespace

Noise::Noise(const Queue& queue, bool is_double, std::uint64_t seed)
    : lanes_(queue.device().lanes(is_double)),
      seed_(seed),
      draw_(queue, is_double, lanes_, {embedded("cosmo/noise.cl"), "draw_noise"}) {}

void Noise::operator()(Queue& queue, const RawView& rows, const Shape& corner) {
  const Shape& shape = rows.layout.shape;
  draw_(queue, {.items = {shape[1] * ceil_div(ceil_div(shape[2], 4), lanes_), shape[0]}}, rows,
        narrow(corner[0]), narrow(corner[1]), seed_);
}

ShellGain colouring(const LinearSpectrum& spectrum, double length, Index side) {
  spectrum.require_box(length, side);
  return [&spectrum, length, cell_volume = std::pow(length / static_cast<double>(side), 3)](double k) {
    return k == 0 ? 0 : std::sqrt(spectrum(2 * pi * k / length) / cell_volume);
  };
}

ShellGain smoothing(double factor, Index side, Index coarse_side) {
  const double radius =
      coarsening(side, coarse_side) == 1 ? 0 : ball_of_cube / static_cast<double>(coarse_side);
  return [=](double k) { return factor * ball_window(2 * pi * k * radius); };
}

ShellGain potential(double factor, double length, Index side, Index coarse_side) {
  require_cube(length, side);
  return [smoothed = smoothing(factor * length / (2 * pi), side, coarse_side)](double k) {
    return k == 0 ? 0 : smoothed(k) / (k * k);
  };
}

ModeFactors::ModeFactors(Queue& queue, bool is_double, Index side, const ShellGain& gain)
    : multiply_(queue, is_double, 1, {embedded("cosmo/modes.cl"), "multiply_modes"}),
      copy_(queue, is_double, 1, {embedded("cosmo/modes.cl"), "copy_cells"}),
      gains_((is_double ? shell_table<double> : shell_table<float>)(queue, side, gain)) {}

void ModeFactors::multiply(Queue& queue, const RawView& modes, const RawView& output, const Shape& corner,
                           int derivative) {
  const Shape& shape = output.layout.shape;
  multiply_(queue, {.items = {shape[1] * shape[2], shape[0]}}, modes, output, gains_.buffer.get(),
            narrow(corner[1]), narrow(corner[2]), derivative);
}

void ModeFactors::pick(Queue& queue, const RawView& planes, const RawView& coarse) {
  const Index side = coarse.layout.extent(2);
  const Index step = planes.layout.extent(2) / side;
  copy_(queue, {.items = {side * side, coarse.layout.extent(0)}},
        planes.with(planes.layout.sliced(1, 0, side, step).sliced(2, 0, side, step)), coarse);
}

MassSlab::MassSlab(Queue& queue, bool is_double, double length, Index side, Index most_planes,
                   const Zeldovich& motion)
    : side_(side),
      to_cells_((motion.growth - motion.initial_growth) * static_cast<double>(side) / length),
      initial_growth_(motion.initial_growth),
      mean_sum_(mean_sum(side, is_double)),
      sums_(RawView::allocate(queue.context(), {2 * most_planes * side * side}, sizeof(cl_uint))),
      contrast_(RawView::allocate(queue.context(), {most_planes * side * side}, is_double ? 8 : 4)) {
  const Defines defines{{"IS_CLOUD", motion.deposit == Deposit::cloud}};
  deposit_ = {queue, is_double, 1, {embedded("cosmo/deposit.cl"), "deposit", defines}};
  take_ = {queue, is_double, 1, {embedded("cosmo/deposit.cl"), "take_contrast", defines}};
  clear(queue, sums_);
}

Index MassSlab::reach(double displacement) const {
  return static_cast<Index>(std::min(static_cast<double>(side_), displacement * to_cells_)) + 2;
}

void MassSlab::select(Index first_plane, Index planes) {
  first_plane_ = first_plane;
  planes_ = planes;
}

void MassSlab::add(Queue& queue, const RawView& initial, const std::array<RawView, 3>& displacement,
                   Index first_source) {
  const Index step = initial.layout.extent(2) / side_;
  const double unit = static_cast<double>(mean_sum_) / std::pow(static_cast<double>(step), 3);
  deposit_(queue, {.items = {side_ * side_, initial.layout.extent(0) / step}}, initial, displacement[0],
           displacement[1], displacement[2], sums_.buffer.get(), narrow(side_), narrow(first_source),
           narrow(first_plane_), narrow(planes_), to_cells_, initial_growth_, unit);
}

RawView MassSlab::take(Queue& queue) {
  RawView contrast = contrast_.with(Layout::row_major({planes_ * side_ * side_}));
  take_(queue, {.items = {contrast.layout.size()}}, contrast, sums_.buffer.get(), mean_sum_);
  return contrast;
}

}  // namespace clkit::cosmo

#include "clkit/cosmo/ionization.hpp"

#include <numbers>

#include "clkit/fft/fft.hpp"
#include "cosmo/ball.hpp"
#include "cosmo/cell_steps.hpp"
#include "fft/axis_transform.hpp"
#include "fft/tables.hpp"
#include "ops/instantiate.hpp"
#include "ops/mode_grid.hpp"
#include "ops/window.hpp"
#include "runtime/clear.hpp"

namespace clkit::cosmo {
namespace {

constexpr std::size_t most_radii = 10000;

/// Takes one half spectrum back to real space many times, through ever wider windows. Columns that a sharp
/// window zeroes are left out of the first two passes.
class BandInverse {
 public:
  /// With `marks`, the last pass runs cl/cosmo/mark_hook.cl, and only the last radius need leave a field.
  BandInverse(Queue& queue, const ExcursionSet& model, bool is_double, bool marks)
      : side_(model.cells),
        columns_(side_ / 2 + 1),
        // Whole vectors, or whole accesses to a GPU's memory.
        granule_(std::max(queue.device().lanes(is_double), 4)),
        pitch_(round_up(columns_, std::max<Index>(granule_, 16))) {
    const Shape padded{side_, side_, pitch_};
    const Hooks window{.source = "cosmo/window_hook.cl",
                       .defines = {{"IS_SHARP", model.options.window == Window::sharp_k},
                                   {"IS_GAUSSIAN", model.options.window == Window::gaussian}}};
    Hooks marking;
    if (marks) (queue.device().vector_bytes > 0 ? marking.reals : marking.dest) = "cosmo/mark_hook.cl";
    axes_.emplace_back(queue,
                       AxisSpec{"window and fft axis 0", is_double, padded, 0, false, true, 1, window});
    axes_.emplace_back(queue, AxisSpec{"fft axis 1", is_double, padded, 1, false, true});
    axes_.emplace_back(queue, AxisSpec{marks ? "fft axis 2 and mark" : "fft axis 2", is_double, cube(side_),
                                       2, true, true, 1, marking});
    Index scratch_size = 0;
    for (const AxisTransform& axis : axes_) {
      if (!axis.scratch_shape().empty())
        scratch_size = std::max(scratch_size, element_count(axis.scratch_shape()));
    }
    const Index value_bytes = complex_bytes(is_double);
    scratch_ = RawView::allocate(queue.context(), {scratch_size}, value_bytes);
    spectrum_ = RawView::allocate(queue.context(), padded, value_bytes);
    band_ = RawView::allocate(queue.context(), padded, value_bytes);
    field_ = RawView::allocate(queue.context(), cube(side_), real_bytes(is_double));
    for (AxisTransform& axis : axes_) axis.prepare(queue, scratch_);
    clear(queue, spectrum_);
    for (const double radius : model.radii)
      plan_radius(model, radius, marking.dest.empty() || radius == model.radii.back());
  }

  /// Where the spectrum is to be put.
  [[nodiscard]] RawView spectrum() const { return first_columns(spectrum_, columns_); }
  [[nodiscard]] const RawView& field() const { return field_; }

  /// `radius` counts up from 0. The window fills in the first integer and real of `hooks`.
  void operator()(Queue& queue, int radius, HookArguments hooks) {
    // The last pass may read past the band, where earlier radii have written nothing.
    if (radius == 0) clear(queue, band_);
    hooks.integers[0] = pitch_;
    hooks.reals[0] = radii_[radius].shell_scale;
    enqueue(queue, radii_[radius].launches, {.hooks = hooks});
  }

 private:
  struct Radius {
    double shell_scale;  // Turns a shell's number into the window's argument.
    PassLaunches launches;
  };

  static RawView first_columns(const RawView& modes, Index count) {
    return modes.with(modes.layout.sliced(2, 0, count));
  }

  void plan_radius(const ExcursionSet& model, double radius, bool stores_field) {
    const Window window = model.options.window;
    Radius plan{std::pow(2 * std::numbers::pi / model.length * window_radius(window, radius), 2), {}};
    Index kept = columns_;
    if (window == Window::sharp_k) {
      // Halfway between two shells, the edge is safe from rounding.
      const double last_shell = std::floor((1 + tie_tolerance) / plan.shell_scale);
      plan.shell_scale = 1 / (last_shell + 0.5);
      kept = std::min(static_cast<Index>(std::sqrt(last_shell)) + 1, columns_);
    }
    const Index width = round_up(kept, granule_);
    const RawView band = first_columns(band_, width);
    axes_[0].plan(first_columns(spectrum_, width), band, scratch_, {}, plan.launches);
    axes_[1].plan(band, band, scratch_, {}, plan.launches);
    axes_[2].plan(first_columns(band_, std::min(width, columns_)), field_, scratch_, {}, plan.launches);
    if (!stores_field) plan.launches.back().geometry.dest.extent = 0;
    radii_.push_back(std::move(plan));
  }

  Index side_;
  Index columns_;
  Index granule_;
  Index pitch_;
  std::vector<AxisTransform> axes_;
  RawView scratch_;
  RawView spectrum_;
  RawView band_;
  RawView field_;
  std::vector<Radius> radii_;
};

}  // namespace

Collapse Collapse::of(const Cosmology& cosmology, const LinearSpectrum& spectrum, double z,
                      double minimum_mass, double threshold) {
  require_positive("the lightest source's mass", minimum_mass);
  const double growth = cosmology.growth(z);
  const double sigma_min = spectrum.sigma(cosmology.radius_of(minimum_mass));
  return {growth, threshold, sigma_min, [spectrum](double radius) { return spectrum.sigma(radius); },
          std::erfc(threshold / (growth * std::numbers::sqrt2 * sigma_min))};
}

ExcursionSet::ExcursionSet(double box_length, Index box_cells, Collapse sources,
                           const IonizationOptions& settings)
    : length(box_length), cells(box_cells), collapse(std::move(sources)), options(settings) {
  require_cube(length, cells);
  require_positive("the growth factor", collapse.growth);
  require_positive("the collapse threshold", collapse.threshold);
  require_positive("sigma_min", collapse.sigma_min);
  require_radius(options.smallest_radius);
  require_radius(options.largest_radius);
  if (!(collapse.mean_fraction >= 0 && collapse.mean_fraction <= 1))
    fail("the mean collapsed fraction must be from 0 to 1, not {}", collapse.mean_fraction);
  if (!(options.efficiency >= 0 && options.efficiency <= 1e12))
    fail("the ionising efficiency must be from 0 to 1e12, not {}", options.efficiency);
  if (!(options.radius_ratio > 1))
    fail("the ratio between radii must be above 1, not {}", options.radius_ratio);

  const double last = std::max(options.smallest_radius, ball_of_cube * length / static_cast<double>(cells));
  const double largest = std::min(options.largest_radius, ball_of_cube * length);
  if (largest < last) {
    fail("the largest radius, {:.6g} Mpc{}, is below the smallest, {:.6g} Mpc{}", largest,
         largest < options.largest_radius ? " (the box's)" : "", last,
         last > options.smallest_radius ? " (a cell's)" : "");
  }
  for (double radius = largest; radius > last;
       radius = largest / std::pow(options.radius_ratio, static_cast<double>(radii.size()))) {
    if (radii.size() == most_radii)
      fail("a ratio of {} gives more than {} radii", options.radius_ratio, most_radii);
    radii.push_back(radius);
  }
  radii.push_back(last);
  sigmas.resize(radii.size());
  for (std::size_t n = radii.size(); n-- > 0;) {
    sigmas[n] = collapse.sigma(radii[n]);
    if (sigmas[n] >= 0 && sigmas[n] < collapse.sigma_min) continue;
    fail(
        "a ball of {:.4g} Mpc does not outweigh the lightest source: its sigma, {:.4g}, is not below "
        "sigma_min, "
        "{:.4g}; raise the smallest radius",
        radii[n], sigmas[n], collapse.sigma_min);
  }
}

template <class T>
struct Ionization<T>::Plan {
  ExcursionSteps steps;
  RealFft<T> forward;
  BandInverse inverse;
  std::vector<double> thresholds = {};  // Of a linear density.
  Array<T> painted = {};
};

template <class T>
Ionization<T>::Ionization(Queue& queue, const ExcursionSet& model) {
  constexpr bool is_double = std::is_same_v<T, double>;
  plan_.reset(new Plan{{queue, model, is_double, true},
                       {queue, cube(model.cells), {.norm = FftNorm::forward}},
                       {queue, model, is_double, model.options.is_linear}});
  for (int radius = 0; model.options.is_linear && radius <= plan_->steps.last_radius(); ++radius)
    plan_->thresholds.push_back(plan_->steps.linear_threshold(radius));
  if (plan_->steps.paints()) plan_->painted = {queue.context(), cube(model.cells)};
}

template <class T>
void Ionization<T>::operator()(Queue& queue, const View<const T>& density, const View<T>& neutral) {
  auto& [steps, forward, inverse, thresholds, painted] = *plan_;
  require_shape("ionize: the density", density.raw(), forward.input_shape());
  require_shape("ionize: the neutral fraction", neutral.raw(), forward.input_shape());
  require_separate("ionize", density.raw(), neutral.raw());
  if (!density.layout().is_contiguous() || !neutral.layout().is_contiguous())
    fail("ionize: the arrays must be contiguous");

  const auto scope = queue.label("ionize");
  const RawView& reach = neutral.raw();
  clear(queue, reach);
  forward(queue, density, View<std::complex<T>>{inverse.spectrum()});
  const auto field = [&](int radius) {
    return plan_->steps.is_filtered(radius) ? plan_->inverse.field() : density.raw();
  };
  for (int radius = 0; radius <= steps.last_radius(); ++radius) {
    if (steps.is_filtered(radius)) {
      inverse(queue, radius,
              {.buffers = {neutral.native()},
               .integers = {0, neutral.layout().offset, steps.paints(), steps.model().cells},
               .reals = {0, thresholds.empty() ? 0 : thresholds[radius], steps.reach(radius)}});
      if (!thresholds.empty()) continue;
    }
    steps.add(queue, field(radius), radius);
    steps.mark(queue, field(radius), reach, radius);
  }
  if (painted) {
    steps.paint(queue, reach, painted.raw(), 2);
    steps.paint(queue, painted.raw(), reach, 1);
    steps.paint(queue, reach, painted.raw(), 0);
  }
  // The mean is finite only if every cell is.
  steps.finish(queue, field(steps.last_radius()), painted ? painted.raw() : reach, neutral.raw(),
               inverse.spectrum().buffer.get());
}

CLKIT_INSTANTIATE_PLAN(Ionization);

std::vector<double> brightness_edges(double length, Index cells) {
  require_cube(length, cells);
  const double lowest = 2 * std::numbers::pi / length;
  std::vector<double> edges{lowest};
  while (edges.back() <= lowest * std::sqrt(3) * static_cast<double>(cells) / 2)
    edges.push_back(lowest * std::pow(1.5, static_cast<double>(edges.size())));
  return edges;
}

void make_dimensionless(std::vector<PowerBin>& bins, double mean) {
  if (mean == 0)
    fail("the mean temperature is 0, as in a fully ionised box, so there is no dimensionless spectrum");
  for (PowerBin& bin : bins) {
    bin.power /= mean * mean;
    bin.delta_squared /= mean * mean;
  }
}

}  // namespace clkit::cosmo

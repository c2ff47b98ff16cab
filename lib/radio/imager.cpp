#include "clkit/radio/imager.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "clkit/radio/clean_stages.hpp"
#include "clkit/radio/psf.hpp"
#include "clkit/radio/restore.hpp"
#include "ops/instantiate.hpp"
#include "radio/sample_blocks.hpp"
#include "radio/sample_list.hpp"
#include "runtime/fail.hpp"
#include "runtime/staging.hpp"

namespace clkit {
namespace {

/// To three digits, rounded down, in a unit that suits it.
std::string angle_text(double radians) {
  const double arcsec = radians * 180 / std::numbers::pi * 3600;
  const auto [value, unit] = arcsec < 0.1   ? std::pair(arcsec * 1000, "mas")
                             : arcsec < 600 ? std::pair(arcsec, "arcsec")
                                            : std::pair(arcsec / 60, "arcmin");
  const double digit = std::pow(10.0, std::floor(std::log10(value)) - 2);
  return fmt::format("{:g}{}", std::floor(value / digit + 1e-9) * digit, unit);
}

SkyGrid doubled(SkyGrid sky) {
  sky.height *= 2;
  sky.width *= 2;
  return sky;
}

template <class T>
double highest_outside(std::span<const T> psf, const Shape& shape, const Shape& patch) {
  T highest = 0;
  const Index left = shape[2] / 2 - patch[1] / 2;
  const Index top = shape[1] / 2 - patch[0] / 2;
  const auto look_at = [&](std::span<const T> pixels) {
    for (const T pixel : pixels) highest = std::max(highest, std::abs(pixel));
  };
  for (Index row = 0; row < shape[0] * shape[1]; ++row) {
    const std::span<const T> pixels = psf.subspan(row * shape[2], shape[2]);
    const bool meets_patch = row % shape[1] >= top && row % shape[1] < top + patch[0];
    look_at(pixels.first(left));
    look_at(pixels.subspan(meets_patch ? left + patch[1] : left));
  }
  return highest;
}

std::string device_shortfall(const Device& device, const MemoryUse& use) {
  if (use.peak_bytes <= device.memory_bytes / 4 * 3 && use.largest_buffer_bytes <= device.max_buffer_bytes)
    return {};
  return fmt::format("needs {} bytes, {} of them in one buffer, which {} cannot spare", use.peak_bytes,
                     use.largest_buffer_bytes, device.name);
}

void check_progress(const std::vector<CleanCycle>& cycles) {
  constexpr double most_growth = 3;
  const CleanCycle& last = cycles.back();
  const double lowest = std::ranges::min(cycles, {}, &CleanCycle::first_peak).first_peak;
  const bool within_cycle = last.stop == CleanStop::divergence;
  if (!within_cycle && last.first_peak <= most_growth * lowest) return;
  fail(
      "CLEAN diverged: the peak grew from {:.3g} to {:.3g} in major cycle {}; use a lower gain or a higher "
      "threshold, or an image that holds all bright sources",
      within_cycle ? last.lowest_peak : lowest, last.last_peak, cycles.size() - (within_cycle ? 0 : 1));
}

}  // namespace

void check_samples(const SampleSurvey& survey, const SkyGrid& sky) {
  radio::require_sky("imager", sky);
  if (survey.samples == 0) fail("all data are flagged: no sample has a finite value and a weight above 0");
  for (int n = 0; n < sky.polarisations; ++n) {
    if (survey.weight_sums[n] == 0)
      fail("all data of polarisation {} of {} are flagged; image the others alone", n + 1, sky.polarisations);
  }
  // Each sample must round to a cell of the grid of weights.
  const auto widest_pixel = [](double longest, Index side) {
    const Index last_cell = (side - 1) / 2;
    return (static_cast<double>(last_cell) + 0.5) / static_cast<double>(side) / longest;
  };
  const double widest_l = widest_pixel(survey.longest[0], sky.width);
  const double widest_m = widest_pixel(survey.longest[1], sky.height);
  if (sky.pixel_l < widest_l && sky.pixel_m < widest_m) return;
  const double longest = std::max(survey.longest[0], survey.longest[1]);
  fail(
      "a pixel of {} is too coarse for baselines of {:.4g} wavelengths: it must be below {}, and {} samples "
      "the beam well",
      angle_text(sky.pixel_l < widest_l ? sky.pixel_m : sky.pixel_l), longest,
      angle_text(std::min(widest_l, widest_m)), angle_text(0.25 / longest));
}

template <class T>
struct Imager<T>::Plan {
  using Block = typename SampleBlocks<T>::Block;

  [[nodiscard]] bool cleans() const { return options.major_cycles > 0 && options.most_components > 0; }
  [[nodiscard]] SkyGrid psf_sky() const { return options.uses_whole_psf ? doubled(sky) : sky; }

  [[nodiscard]] Gridder<T> make_gridder(Queue& queue, const SkyGrid& grid, Index block_length) const {
    return {
        queue, grid, {.max_samples = block_length, .max_w = survey.longest[2], .epsilon = options.epsilon}};
  }

  /// Allocates, stage by stage, what the job would.
  void rehearse(Queue& queue, const BlockPlan& plan) const {
    const Context& context = queue.context();
    const SampleBlocks<T> samples{context, source, survey.samples, plan};
    std::optional<ImagingWeights<T>> densities;
    if (options.weighting != Weighting::natural) densities.emplace(queue, sky);
    {
      const Gridder<T> for_psf = make_gridder(queue, psf_sky(), plan.length);
      if (plan.keeps_all) densities.reset();
      const Array<T> on_device{context, psf_sky().shape()};
    }
    const Array<T> residual{context, sky.shape()};
    if (!cleans()) return void(make_gridder(queue, sky, plan.length));
    const Array<T> model{context, sky.shape()};
    {
      const Gridder<T> for_image = make_gridder(queue, sky, plan.length);
      Clean<T> clean{queue, sky.shape(), Array<T>{context, psf_sky().shape()}, options.clean};
      const Array<std::complex<T>> differences{context, {plan.length, sky.polarisations}};
      clean.noise(queue, residual);
    }
    const Array<T> restored{context, sky.shape()};
    constexpr Covariance broad_beam{.xx = 25, .yy = 25};
    const Restore<T> restore{queue, sky.shape(), broad_beam};
  }

  /// Every block pays for all the FFTs, so the fewest that fit are best.
  BlockPlan choose_blocks(const Queue& queue) {
    constexpr Index least_length = 4096;
    constexpr Index most_length = Index{1} << 27;
    const Index image_bytes = element_count(psf_sky().shape()) * Index{sizeof(T)};
    const Index host_bytes = reading_bytes(source) + image_bytes + queue.staging_bytes(image_bytes);
    for (Index count = ceil_div(survey.samples, most_length);; count += ceil_div(count, 3)) {
      const Index length = ceil_div(survey.samples, count);
      std::string shortfall;
      for (const BlockPlan plan : {BlockPlan{length, true}, BlockPlan{length, count == 1}}) {
        if (plan.keeps_all && count > 256) continue;
        Queue rehearsal{queue.context().dry_run()};
        rehearse(rehearsal, plan);
        const MemoryUse use = rehearsal.context().memory_use();
        shortfall =
            options.shortfall ? options.shortfall(use, host_bytes) : device_shortfall(queue.device(), use);
        if (!shortfall.empty()) continue;
        facts.blocks = ceil_div(survey.samples, length);
        facts.peak_bytes = std::max(facts.peak_bytes, use.peak_bytes + host_bytes);
        return plan;
      }
      if (length <= least_length) {
        fail("an image of shape {}{} {}", to_string(sky.shape()),
             options.uses_whole_psf ? ", with a PSF of twice its size," : "", shortfall);
      }
    }
  }

  void pass(Queue& queue, const std::string& name, const std::function<void(const Block&)>& visit) {
    const auto label = queue.label(name);
    Index done = 0;
    const auto report = [&] {
      if (options.progress)
        options.progress(name, static_cast<double>(done) / static_cast<double>(survey.samples));
    };
    report();
    facts.reads += blocks->is_loaded() ? 0 : 1;
    blocks->for_each(queue, [&](const Block& block) {
      if (is_weighting) weights->apply(queue, block.uvw, block.weights, block.weights);
      visit(block);
      done += block.uvw.extent(0);
      report();
    });
    if (is_weighting && blocks->plan().keeps_all) {
      is_weighting = false;
      weights.reset();
    }
  }

  void weigh_samples(Queue& queue) {
    const BlockPlan plan = choose_blocks(queue);
    if (blocks && blocks->plan() == plan) return;
    is_weighting = false;
    weights.reset();
    blocks.emplace(queue.context(), source, survey.samples, plan);
    facts.noise = {1 / std::sqrt(survey.weight_sums[0]), 1};
    if (options.weighting == Weighting::natural) return;
    weights.emplace(queue, sky);
    pass(queue, "weights",
         [&](const Block& block) { weights->grid_weights(queue, block.uvw, block.weights); });
    facts.noise = weights->density_weights(queue, options.weighting, options.robustness);
    is_weighting = true;
  }

  void make_psf(Queue& queue) {
    gridder.reset();
    weigh_samples(queue);
    gridder = make_gridder(queue, psf_sky(), blocks->plan().length);
    pass(queue, "psf",
         [&](const Block& block) { gridder->add(queue, {.uvw = block.uvw, .weights = block.weights}); });
    const Array<T> on_device{queue.context(), psf_sky().shape()};
    gridder->take(queue, on_device);
    psf = std::vector<T>{};
    psf = queue.download(on_device);
    facts.gridding = gridder->choice();
    patch = {psf_sky().height, psf_sky().width};
    if (options.uses_whole_psf) return gridder.reset();
    if (!cleans()) return;
    patch = patch_shape<T>(psf, sky.shape());
    // A cycle that cleans below what the patch leaves of a source would take those sidelobes for sources.
    const double depth = options.limits.major_gain < 1 ? 1 - options.limits.major_gain : 0.15;
    options.uses_whole_psf = highest_outside<T>(psf, sky.shape(), patch) > depth / 2;
    if (options.uses_whole_psf) make_psf(queue);
  }

  void make_dirty(Queue& queue, const View<T>& image) {
    if (!gridder) gridder = make_gridder(queue, sky, blocks->plan().length);
    facts.gridding = gridder->choice();
    pass(queue, "dirty", [&](const Block& block) {
      gridder->add(queue, {block.uvw, block.values, block.weights});
    });
    gridder->take(queue, image);
  }

  void deconvolve(Queue& queue, SkyImages<T>& images) {
    Clean<T> clean{queue, sky.shape(), psf_patch<T>(queue.upload(psf, psf_sky().shape()), patch),
                   options.clean};
    make_dirty(queue, images.residual);
    const Array<std::complex<T>> differences{queue.context(), {blocks->plan().length, sky.polarisations}};
    CleanStages stages{true};
    const auto run_cycle = [&](const CleanLimits& limits) {
      return clean(queue, images.residual, images.model, limits);
    };
    const auto run_stages = [&](CleanLimits limits) {
      const auto peak = clean.find_peak(queue, images.residual);
      const double floor = (1 - limits.major_gain) * (peak ? peak->amplitude : 0);
      limits.threshold = std::max(limits.threshold, floor);
      CleanCycle cycle = stages(limits, run_cycle);
      if (cycle.stop == CleanStop::threshold && cycle.components > 0 && cycle.last_peak <= floor)
        cycle.stop = CleanStop::major_gain;
      return cycle;
    };
    for (Index components_left = options.most_components;;) {
      const bool is_past_last = std::ssize(images.cycles) == options.major_cycles;
      CleanLimits limits = options.limits;
      limits.components = is_past_last ? 0 : std::min(limits.components, components_left);
      CleanCycle cycle = options.follows_noise ? run_stages(limits) : run_cycle(limits);
      if (is_past_last && cycle.stop == CleanStop::component_limit) cycle.stop = images.cycles.back().stop;
      images.cycles.push_back(cycle);
      check_progress(images.cycles);
      if (cycle.components == 0) break;
      components_left -= cycle.components;
      pass(queue, "residual", [&](const Block& block) {
        const View<std::complex<T>> left = differences.sliced(0, 0, block.values.extent(0));
        copy_elements(queue, block.values.raw(), 0, left.raw(), 0, left.size());
        gridder->subtract(queue, images.model, block.uvw, left);
        gridder->add(queue, {block.uvw, left, block.weights});
      });
      gridder->take(queue, images.residual);
    }
    double& noise = images.cycles.back().noise;
    if (std::isnan(noise)) noise = clean.noise(queue, images.residual);
  }

  SkyGrid sky;
  SampleSource<T> source;
  ImagerOptions options;
  SampleSurvey survey;
  ImagerFacts facts = {};
  std::optional<SampleBlocks<T>> blocks = {};
  std::optional<ImagingWeights<T>> weights = {};
  bool is_weighting = false;  // the blocks of the next pass still hold statistical weights
  std::optional<Gridder<T>> gridder = {};
  std::vector<T> psf = {};
  Shape patch = {};
};

template <class T>
Imager<T>::Imager(Queue& queue, const SkyGrid& sky, SampleSource<T> source, const ImagerOptions& options,
                  const std::optional<SampleSurvey>& survey) {
  if (source.polarisations != sky.polarisations)
    fail("imager: the samples have {} polarisations, but the image has {}", source.polarisations,
         sky.polarisations);
  if (options.major_cycles < 0 || options.most_components < 0)
    fail("imager: the numbers of major cycles and of components must be 0 or more");
  const SampleSurvey found = survey ? *survey : survey_samples(source);
  check_samples(found, sky);
  plan_.reset(new Plan{sky, std::move(source), options, found});
  plan_->make_psf(queue);
}

template <class T>
const ImagerFacts& Imager<T>::facts() const {
  return plan_->facts;
}

template <class T>
std::span<const T> Imager<T>::psf() const {
  return plan_->psf;
}

template <class T>
Shape Imager<T>::psf_shape() const {
  return plan_->psf_sky().shape();
}

template <class T>
SkyImages<T> Imager<T>::operator()(Queue& queue, const std::optional<Covariance>& beam,
                                   std::span<const T> power) {
  Plan& plan = *plan_;
  const Shape shape = plan.sky.shape();
  if (!power.empty() && std::ssize(power) != shape[1] * shape[2])
    fail("imager: the primary beam has {} pixels, not those of shape {}", power.size(), to_string(shape));
  const Covariance restoring = beam ? *beam : plan.cleans() ? fit_beam(psf(), psf_shape()) : Covariance{};
  const auto make_model = [&] {
    Array<T> model{queue.context(), shape};
    radio::clear(queue, model.raw());
    return model;
  };

  SkyImages<T> images{{}, {}, Array<T>{queue.context(), shape}, {}};
  if (plan.cleans()) images.model = make_model();
  plan.cleans() ? plan.deconvolve(queue, images) : plan.make_dirty(queue, images.residual);
  queue.finish();
  plan.gridder.reset();
  if (!plan.cleans()) images.model = make_model();

  if (!power.empty()) {
    const Array<T> on_device{queue.context(), {shape[1], shape[2]}};
    queue.upload(power, on_device);
    PrimaryBeamCorrection<T> correct{queue};
    correct(queue, images.model, on_device, 0);
    correct(queue, images.residual, on_device, std::numeric_limits<T>::quiet_NaN());
  }
  images.restored = images.residual;
  if (plan.cleans()) {
    images.restored = Array<T>{queue.context(), shape};
    Restore<T>{queue, shape, restoring}(queue, images.model, images.residual, images.restored);
  }
  return images;
}

CLKIT_INSTANTIATE_PLAN(Imager);

}  // namespace clkit

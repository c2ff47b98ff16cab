#include "clkit/radio/gridder.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "ops/instantiate.hpp"
#include "radio/tiled_samples.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

constexpr std::string_view operation = "gridder";

radio::GriddingScheme checked_scheme(const Device& device, bool is_double, const SkyGrid& sky,
                                     const GridderOptions& options) {
  radio::require_sky(operation, sky);
  if (options.max_samples < 1 || options.max_samples > radio::most_samples)
    fail("gridder: max_samples must be 1 to {}, not {}", radio::most_samples, options.max_samples);
  if (!(options.max_w >= 0 && std::isfinite(options.max_w)))
    fail("gridder: max_w must be finite and not negative, not {}", options.max_w);
  const double least =
      is_double ? GridderOptions::least_double_epsilon : GridderOptions::least_single_epsilon;
  if (!(options.epsilon >= least && options.epsilon <= GridderOptions::most_epsilon)) {
    fail("gridder: epsilon must be {} to {} in {} precision, not {}", least, GridderOptions::most_epsilon,
         is_double ? "double" : "single", options.epsilon);
  }
  return radio::choose_scheme(device, is_double, sky, options);
}

template <class T>
Visibilities<T> part_of(const Visibilities<T>& block, Index first, Index count) {
  const auto part = [&](const auto& view) { return view ? view.sliced(0, first, count) : view; };
  return {part(block.uvw), part(block.values), part(block.weights)};
}

}  // namespace

template <class T>
struct Gridder<T>::Plan {
  Plan(Queue& queue, const SkyGrid& sky_grid, const GridderOptions& options)
      : sky(sky_grid),
        max_samples(options.max_samples),
        scheme(checked_scheme(queue.device(), sizeof(T) == sizeof(double), sky, options)),
        samples(queue, sky, scheme, options),
        transform(queue, sky, scheme, options.divides_by_n),
        model(transform.make_strips(queue)),
        weight_sums(sky.polarisations) {
    dirty.reserve(sky.polarisations);
    for (int p = 0; p < sky.polarisations; ++p) dirty.push_back(transform.make_strips(queue));
  }

  [[nodiscard]] Index require_block(const Baselines& uvw) const {
    const Index count = radio::require_baselines(operation, uvw);
    if (count > max_samples)
      fail("gridder: a block has {} samples, but max_samples is {}", count, max_samples);
    return count;
  }

  void add(Queue& queue, const Visibilities<T>& block) {
    const std::optional<std::vector<double>> sums = samples.sort(queue, block, true);
    if (!sums) {
      const Index count = block.uvw.extent(0);
      add(queue, part_of(block, 0, count / 2));
      add(queue, part_of(block, count / 2, count - count / 2));
      return;
    }
    for (int p = 0; p < sky.polarisations; ++p) {
      weight_sums[p] += (*sums)[p];
      samples.fill(queue, block, p);
      for (Index plane = 0; plane < scheme.planes(); ++plane) {
        const std::optional<radio::CellBox> box = samples.box(plane);
        if (!box) continue;
        samples.spread_or_gather(queue, plane, *box, transform.grid());
        transform.add_to_image(queue, plane, *box, dirty[p]);
      }
    }
  }

  void predict(Queue& queue, const View<const T>& image, const Baselines& uvw,
               const View<std::complex<T>>& values, bool subtracts) {
    const Index count = require_block(uvw);
    require_shape("gridder: the image", image.raw(), sky.shape());
    radio::require_per_sample(operation, "values", values.raw(), count, sky.polarisations);
    require_separate(operation, uvw.raw(), values.raw());
    if (count == 0) return;
    samples.sort(queue, {uvw}, false);
    for (int p = 0; p < sky.polarisations; ++p) {
      transform.put_image(queue, image[p], model);
      samples.fill(queue, {uvw}, p);
      for (Index plane = 0; plane < scheme.planes(); ++plane) {
        const std::optional<radio::CellBox> box = samples.box(plane);
        if (!box) continue;
        transform.from_image(queue, plane, *box, model);
        samples.spread_or_gather(queue, plane, *box, transform.grid());
      }
      samples.give(queue, uvw, values, p, subtracts);
    }
  }

  SkyGrid sky;
  Index max_samples;
  radio::GriddingScheme scheme;
  radio::TiledSamples<T> samples;
  radio::PlaneTransform<T> transform;
  Array<T> model;
  std::vector<Array<T>> dirty;
  std::vector<double> weight_sums;
};

template <class T>
Gridder<T>::Gridder(Queue& queue, const SkyGrid& sky, const GridderOptions& options)
    : plan_(std::make_unique<Plan>(queue, sky, options)) {}

template <class T>
GridderChoice Gridder<T>::choice() const {
  const radio::GriddingScheme& scheme = plan_->scheme;
  return {scheme.kernel.support(), {scheme.height, scheme.width}, scheme.planes()};
}

template <class T>
void Gridder<T>::add(Queue& queue, const Visibilities<T>& block) {
  const Index count = plan_->require_block(block.uvw);
  radio::require_per_sample(operation, "values", block.values.raw(), count, plan_->sky.polarisations, true);
  radio::require_per_sample(operation, "weights", block.weights.raw(), count, plan_->sky.polarisations, true);
  if (count > 0) plan_->add(queue, block);
}

template <class T>
std::vector<double> Gridder<T>::take(Queue& queue, const View<T>& image) {
  require_shape("gridder: the image", image.raw(), plan_->sky.shape());
  const int polarisations = plan_->sky.polarisations;
  std::vector<double> sums = std::exchange(plan_->weight_sums, std::vector<double>(polarisations));
  for (int p = 0; p < polarisations && !queue.context().is_dry_run(); ++p) {
    if (sums[p] > 0 && std::isnormal(static_cast<T>(1 / sums[p]))) continue;
    for (const Array<T>& strips : plan_->dirty) radio::clear(queue, strips.raw());
    if (sums[p] == 0) fail("gridder: every sample of polarisation {} is flagged or has no weight", p);
    fail("gridder: the weights of polarisation {} sum to {:.3g}, which is out of range; scale them", p,
         sums[p]);
  }
  for (int p = 0; p < polarisations; ++p)
    plan_->transform.take_image(queue, plan_->dirty[p], 1 / sums[p], image[p]);
  return sums;
}

template <class T>
void Gridder<T>::predict(Queue& queue, const View<const T>& image, const Baselines& uvw,
                         const View<std::complex<T>>& values) {
  plan_->predict(queue, image, uvw, values, false);
}

template <class T>
void Gridder<T>::subtract(Queue& queue, const View<const T>& image, const Baselines& uvw,
                          const View<std::complex<T>>& values) {
  plan_->predict(queue, image, uvw, values, true);
}

CLKIT_INSTANTIATE_PLAN(Gridder);

}  // namespace clkit

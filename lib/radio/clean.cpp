#include "clkit/radio/clean.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "clkit/ops/sigma_clip.hpp"
#include "ops/instantiate.hpp"
#include "runtime/call.hpp"
#include "runtime/fail.hpp"
#include "runtime/team.hpp"

namespace clkit {
namespace {

constexpr Index longest_side = 65000;  // A place has 16 bits for each coordinate, which tiles overhang.
constexpr int candidates = 1024;
constexpr int longest_batch = 256;
constexpr double divergence_factor = 3;

/// Progress of radio/clean_batch.cl.
template <class T>
struct Progress {
  cl_long taken = 0;
  cl_long taken_at_lowest = 0;
  cl_int proposed = 0;
  cl_int accepted = 0;
  cl_uint nominated = 0;
  cl_int trusted = 0;
  cl_uint peak_place = 0;
  cl_int batches = 0;
  T peak = 0;
  T lowest = std::numeric_limits<T>::infinity();
  T depth = 0.125;
  T unused = 0;
};

/// How radio/clean_tile.cl shares a tile among a group.
struct TileShape {
  int group = 1;
  int lanes = 1;
  int across = 1;
  int rows = 1;

  [[nodiscard]] int items_across() const { return std::min(group, 64); }
  [[nodiscard]] Index width() const { return Index{items_across()} * across * lanes; }
  [[nodiscard]] Index height() const { return Index{group} / items_across() * rows; }
  [[nodiscard]] Shape counts(const Shape& image) const {
    return {ceil_div(image[1], height()), ceil_div(image[2], width())};
  }
};

template <class T>
TileShape preferred_tile(const Device& device, Index planes) {
  const int lanes = device.lanes<T>();
  if (lanes > 1) return {.lanes = lanes, .across = 128 / lanes, .rows = 32};
  const Index pixel_bytes = planes * Index{sizeof(T)};
  return {.group = 256, .rows = pixel_bytes <= 4 ? 16 : pixel_bytes <= 16 ? 8 : 4};
}

Shape with_planes(Shape shape) {
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  return shape;
}

template <class T>
View<T> with_planes(const View<T>& view) {
  return view.broadcast(with_planes(view.shape()));
}

Index border_pixels(const Shape& image, double border) {
  return static_cast<Index>(std::nearbyint(border * static_cast<double>(std::min(image[1], image[2]))));
}

/// The amplitude that noise of deviation 1 in `planes` planes exceeds as seldom as one plane exceeds
/// `sigmas`.
double equally_rare(double sigmas, Index planes) {
  if (planes == 1) return sigmas;
  // The logarithm of the chi distribution's tail.
  const auto log_tail = [](double level, Index freedom) {
    const double half_square = level * level / 2;
    if (freedom % 2 == 0) return std::log1p(freedom == 4 ? half_square : 0) - half_square;
    const double slope = std::sqrt(2 / std::numbers::pi);
    const double normal = level < 30 ? std::erfc(level / std::numbers::sqrt2) * std::exp(half_square)
                                     : slope * level / (1 + level * level);
    return std::log(normal + (freedom == 3 ? slope * level : 0)) - half_square;
  };
  double low = sigmas;
  double high = sigmas + 2;
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (log_tail(middle, planes) > log_tail(sigmas, 1) ? low : high) = middle;
  }
  return low;
}

void check_limits(const CleanLimits& limits) {
  if (limits.components < 0 || !(limits.threshold >= 0) || !(limits.sigmas >= 0) || std::isinf(limits.sigmas))
    fail("clean: the number of components and the thresholds must be numbers of 0 or more");
  if (!(limits.major_gain > 0 && limits.major_gain <= 1))
    fail("clean: the major gain must be above 0 and at most 1, not {}", limits.major_gain);
}

}  // namespace

void check_clean(const Shape& image, const Shape& psf, const CleanOptions& options) {
  for (const auto& [name, given] : {std::pair{"image", image}, std::pair{"PSF", psf}}) {
    const Shape shape = with_planes(given);
    if (shape.size() != 3 || shape[0] > 4 || std::ranges::min(shape) < 1)
      fail("the {} must be 1 to 4 planes of pixels, but has shape {}", name, to_string(given));
  }
  const Shape shape = with_planes(image);
  if (std::max(shape[1], shape[2]) > longest_side)
    fail("CLEAN takes up to {} pixels a side, not shape {}", longest_side, to_string(image));
  if (with_planes(psf)[0] != shape[0])
    fail("the image has {} planes, but the PSF has {}", shape[0], with_planes(psf)[0]);
  if (!(options.gain > 0 && options.gain <= 1))
    fail("the gain must be above 0 and at most 1, not {}", options.gain);
  if (!(options.border >= 0)) fail("the border must be 0 or more, not {}", options.border);
  if (2 * border_pixels(shape, std::min(options.border, 1.)) >= std::min(shape[1], shape[2]))
    fail("a border of {} leaves nothing of shape {} to search", options.border, to_string(image));
}

template <class T>
struct Clean<T>::Plan {
  Plan(Queue& queue, const Shape& image, const View<const T>& given_psf, const CleanOptions& options)
      : given_shape(image),
        shape(with_planes(image)),
        gain(static_cast<T>(options.gain)),
        border(static_cast<cl_int>(border_pixels(shape, options.border))),
        sums_squares(options.metric == PeakMetric::sum_of_squares && shape[0] > 1),
        tile(preferred_tile<T>(queue.device(), shape[0])),
        progress(queue.context(), {1}),
        batch(queue.context(), {longest_batch, 8}),
        nominees(queue.context(), {candidates}) {
    compile(queue.context());
    tiles = Array<T>{queue.context(), {element_count(tile.counts(shape)), 2}};
    copy_psf(queue, given_psf);
  }

  void compile(const Context& context) {
    const Device& device = context.device();
    const auto build = [&](const char* entry) {
      RawKernel kernel{context, tile.group, [&](int group) {
                         tile.group = group;
                         return KernelSpec{embedded("radio/clean.cl"), entry,
                                           lane_defines<T>(device, tile.lanes) +
                                               Teams{group}.defines(device) +
                                               Defines{{"PLANES", shape[0]},
                                                       {"SUMS_SQUARES", sums_squares ? 1 : 0},
                                                       {"ITEMS_ACROSS", tile.items_across()},
                                                       {"ACROSS", tile.across},
                                                       {"ROWS", tile.rows},
                                                       {"CANDIDATES", candidates},
                                                       {"LONGEST_BATCH", longest_batch}}};
                       }};
      return kernel;
    };
    // All must have the same tiles, so a kernel that needs a smaller group takes the others with it.
    do {
      subtract = build("subtract_batch");
      verify = build("verify");
      propose = build("propose");
    } while (subtract.group_size() != tile.group);
    propose_place = build("propose_place");
  }

  static RawKernel pixel_kernel(const Queue& queue, const char* entry) {
    return {queue.context(), {embedded("radio/pixels.cl"), entry, lane_defines<T>(queue.device(), 1)}};
  }

  void copy_psf(Queue& queue, View<const T> given) {
    for (const int axis : {1, 2}) {
      const Index useful = std::min(given.extent(axis), 2 * shape[axis] - 1);
      given = given.sliced(axis, given.extent(axis) / 2 - useful / 2, useful);
    }
    const Index height = given.extent(1);
    const Index width = given.extent(2);
    psf = Array<T>{queue.context(), {shape[0], height + 2 * tile.height(), width + 2 * tile.width()}};
    const auto is_spoilt = queue.upload(std::vector<cl_int>{0}, {1});
    RawKernel pad = pixel_kernel(queue, "pad_psf");
    const bool is_real_run = !queue.context().is_dry_run();
    for (Index plane = 0; plane < shape[0]; ++plane) {
      const T centre = queue.download(given[plane][height / 2].sliced(0, width / 2, 1))[0];
      if (is_real_run && !(centre > 0))
        fail("clean: the PSF must peak at its centre, but plane {} is {} there", plane, centre);
      call(pad, queue, over(psf[plane]), psf[plane], given[plane], T{1} / centre, is_spoilt.native());
    }
    if (queue.download(is_spoilt)[0] != 0 && is_real_run)
      fail("clean: the PSF has values that are not finite");
    psf_tiles = Array<T>{queue.context(), {element_count(tile.counts(psf.shape())), 2}};
    survey(queue, psf, psf_tiles, 0);
    // A launch must end well before a display driver takes it for a hang.
    const Index reached = shape[0] * std::min(height, shape[1]) * std::min(width, shape[2]);
    batch_limit = static_cast<cl_int>(std::clamp<Index>((Index{1} << 31) / reached, 1, longest_batch));
  }

  [[nodiscard]] Launch over_tiles(const Shape& image) const {
    const Shape counts = tile.counts(image);
    return {.items = {counts[1] * tile.group, counts[0]}, .bytes = 0};
  }

  /// Starts afresh, with the peak of each tile.
  void survey(Queue& queue, const View<const T>& image, const View<T>& peaks, cl_int margin) {
    const Progress<T> start;
    queue.upload(std::span{&start, 1}, progress);
    call(subtract, queue, over_tiles(image.shape()), progress.native(), batch.native(), nominees.native(),
         peaks.native(), image, View<T>{}, psf, margin, cl_int{1});
  }

  void propose_batch(Queue& queue, const View<const T>& residual, T threshold, Index most_components) {
    call(propose, queue, {.items = {tile.group}, .bytes = 0}, progress.native(), batch.native(),
         nominees.native(), tiles.native(), static_cast<cl_int>(tiles.extent(0)), residual, psf, gain,
         threshold, metric_of(divergence_factor), cl_long{most_components}, batch_limit);
  }

  void subtract_batch(Queue& queue, const View<T>& residual, const View<T>& model, bool is_new) {
    call(subtract, queue, over_tiles(shape), progress.native(), batch.native(), nominees.native(),
         tiles.native(), residual, model, psf, border, cl_int{is_new});
  }

  Progress<T> find_peak(Queue& queue, const View<const T>& residual) {
    survey(queue, residual, tiles, border);
    propose_batch(queue, residual, 0, 0);
    return queue.download(progress)[0];
  }

  /// Goes on from find_peak().
  Progress<T> take_components(Queue& queue, const View<T>& residual, const View<T>& model, T threshold,
                              Index most_components) {
    propose_batch(queue, residual, threshold, most_components);
    for (Index batches = std::min<Index>(most_components, 8);;) {
      for (Index turn = 0; turn < batches; ++turn) {
        call(verify, queue, over_tiles(shape), progress.native(), batch.native(), tiles.native(),
             psf_tiles.native(), residual, psf, border, gain);
        subtract_batch(queue, residual, model, false);
        propose_batch(queue, residual, threshold, most_components);
      }
      const Progress<T> now = queue.download(progress)[0];
      if (now.proposed == 0) return now;
      const Index so_far = std::max(now.batches, 1);
      // Batches after the last do nothing, but take time to launch.
      const Index likely = (most_components - now.taken) / std::max<Index>(now.proposed, now.taken / so_far);
      batches = std::min<Index>({likely + 1, so_far, 32});
    }
  }

  /// The least metric whose amplitude is not below this.
  [[nodiscard]] T metric_of(double amplitude) const {
    const double exact = sums_squares ? amplitude * amplitude : amplitude;
    const auto rounded = static_cast<T>(exact);
    return rounded < exact ? std::nextafter(rounded, std::numeric_limits<T>::infinity()) : rounded;
  }

  [[nodiscard]] double amplitude_of(double metric) const {
    return metric < 0 ? 0 : sums_squares ? std::sqrt(metric) : metric;
  }

  template <class Value>
  [[nodiscard]] View<Value> checked(std::string_view what, const View<Value>& image) const {
    require_shape(what, image.raw(), given_shape);
    return with_planes(image);
  }

  struct NoisePlan {
    RawKernel magnitudes;
    Array<T> interior;
    SigmaClip<T> find_median;
    Array<T> median;
  };

  Shape given_shape;
  Shape shape;
  T gain;
  cl_int border;
  bool sums_squares;
  TileShape tile;
  cl_int batch_limit = 1;
  RawKernel subtract, verify, propose, propose_place;
  Array<Progress<T>> progress;
  Array<T> batch;  // These three hold structures, which the host never reads.
  Array<T> tiles;
  Array<T> psf_tiles;
  Array<cl_uint> nominees;
  Array<T> psf;
  std::optional<NoisePlan> noise;
};

template <class T>
Clean<T>::Clean(Queue& queue, const Shape& image_shape, const View<const T>& psf,
                const CleanOptions& options) {
  if (!psf) fail("clean: the PSF is missing");
  check_clean(image_shape, psf.shape(), options);
  plan_ = std::make_unique<Plan>(queue, image_shape, with_planes(psf), options);
}

template <class T>
CleanCycle Clean<T>::operator()(Queue& queue, const View<T>& residual, const View<T>& model,
                                const CleanLimits& limits) {
  check_limits(limits);
  const View<T> planes = plan_->checked("clean: the residual", residual);
  const View<T> model_planes = plan_->checked("clean: the model", model);
  require_separate("clean", residual.raw(), model.raw());

  CleanCycle cycle{.noise =
                       limits.sigmas > 0 ? noise(queue, residual) : std::numeric_limits<double>::quiet_NaN()};
  const double sigmas = equally_rare(limits.sigmas, plan_->sums_squares ? plan_->shape[0] : 1);
  const double final_threshold = std::fmax(limits.threshold, sigmas * cycle.noise);
  Progress<T> end = plan_->find_peak(queue, planes);
  cycle.first_peak = plan_->amplitude_of(end.peak);
  cycle.threshold = std::max(final_threshold, (1 - limits.major_gain) * cycle.first_peak);
  if (cycle.first_peak > cycle.threshold || queue.context().is_dry_run()) {
    end = plan_->take_components(queue, planes, model_planes, plan_->metric_of(cycle.threshold),
                                 limits.components);
  }

  cycle.components = end.taken;
  cycle.last_peak = plan_->amplitude_of(end.peak);
  cycle.lowest_peak = plan_->amplitude_of(std::min(end.peak, end.lowest));
  cycle.components_at_lowest = end.peak < end.lowest ? end.taken : end.taken_at_lowest;
  cycle.stop = cycle.last_peak <= final_threshold                             ? CleanStop::threshold
               : end.peak >= plan_->metric_of(divergence_factor) * end.lowest ? CleanStop::divergence
               : end.taken == limits.components                               ? CleanStop::component_limit
                                                                              : CleanStop::major_gain;
  return cycle;
}

template <class T>
std::optional<CleanPeak<T>> Clean<T>::find_peak(Queue& queue, const View<const T>& residual) {
  const View<const T> planes = plan_->checked("clean: the residual", residual);
  const Progress<T> found = plan_->find_peak(queue, planes);
  if (found.peak < 0) return std::nullopt;
  CleanPeak<T> peak{plan_->amplitude_of(found.peak), found.peak_place >> 16U, found.peak_place & 0xffffU};
  queue.download(planes.moved(0, 2)[peak.y][peak.x], std::span{peak.values}.first(planes.extent(0)));
  return peak;
}

template <class T>
void Clean<T>::subtract_psf(Queue& queue, Index y, Index x, const View<T>& residual, const View<T>& model) {
  Plan& plan = *plan_;
  const View<T> planes = plan.checked("clean: the residual", residual);
  const View<T> model_planes = plan.checked("clean: the model", model);
  require_separate("clean", residual.raw(), model.raw());
  if (y < 0 || x < 0 || y >= plan.shape[1] || x >= plan.shape[2])
    fail("clean: pixel ({}, {}) is outside shape {}", y, x, to_string(plan.given_shape));
  call(plan.propose_place, queue, {.items = {}, .group = Range{}, .bytes = 0}, plan.progress.native(),
       plan.batch.native(), planes, plan.gain, static_cast<cl_uint>(y << 16 | x));
  plan.subtract_batch(queue, planes, model_planes, false);
}

template <class T>
double Clean<T>::noise(Queue& queue, const View<const T>& residual) {
  View<const T> interior = plan_->checked("clean: the residual", residual);
  for (const int axis : {1, 2})
    interior = interior.sliced(axis, plan_->border, interior.extent(axis) - 2 * Index{plan_->border});
  if (!plan_->noise) {
    plan_->noise = {Plan::pixel_kernel(queue, "magnitudes"),
                    {queue.context(), interior.shape()},
                    {queue, interior.shape(), {.iterations = 0, .combine = Average::median}},
                    {queue.context(), {}}};
  }
  typename Plan::NoisePlan& plan = *plan_->noise;
  call(plan.magnitudes, queue, over(interior), plan.interior, interior);
  plan.find_median(queue, {plan.interior}, {.combined = plan.median});
  constexpr double deviations_a_median = 1.4826022185056;
  return deviations_a_median * queue.download(plan.median)[0];
}

CLKIT_INSTANTIATE_PLAN(Clean);

}  // namespace clkit

#include "radio/tiled_samples.hpp"

#include <algorithm>
#include <limits>

#include "runtime/call.hpp"
#include "runtime/fail.hpp"

namespace clkit::radio {
namespace {

constexpr cl_int nowhere = std::numeric_limits<cl_int>::min();
constexpr cl_int4 no_bounds{{nowhere, nowhere, nowhere, nowhere}};

/// With room for samples that crowd on the edges of tiles.
Index entry_capacity(const GriddingScheme& scheme, Index samples) {
  const double likely = (scheme.tiles_a_sample() + 0.25) * static_cast<double>(samples);
  return std::min(4 * samples, static_cast<Index>(likely) + 4);
}

}  // namespace

template <class T>
TiledSamples<T>::TiledSamples(Queue& queue, const SkyGrid& sky, const GriddingScheme& scheme,
                              const GridderOptions& options)
    : scheme_(scheme),
      placing_{sky.pixel_l,
               sky.pixel_m,
               scheme.has_planes ? scheme.planes_per_w : 0,
               scheme.has_planes ? -scheme.depth / 2 : 0,
               options.ignores_w ? INFINITY : std::abs(options.max_w),
               narrow(scheme.width),
               narrow(scheme.height),
               scheme.kernel.support(),
               narrow(scheme.first_planes)},
      polarisations_(sky.polarisations),
      sharing_(queue.device()),
      list_run_(queue.device().vector_bytes > 0 ? 1 << 14 : 2),
      faults_(queue) {
  const Context& context = queue.context();
  const Index capacity = entry_capacity(scheme, options.max_samples);
  counts_ = {context, {ceil_div(options.max_samples, list_run_) + 1}};
  sort_ = {context, capacity, counts_.size()};
  weight_sums_ = {context, {sky.polarisations * sharing_.most_items}};
  device_bounds_ = {context, {scheme.first_planes}};
  ranges_ = {context, {scheme.height / scheme.tile, scheme.width / scheme.tile}};
  places_ = {context, {capacity, 4}};
  amounts_ = {context, {capacity, 2}};
  partial_tiles_ = {context, {ceil_div(capacity, scheme_.chunk), scheme.tile, scheme.tile, 2}};

  const Defines defines = lane_defines<T>(context.device(), 1) + sharing_.defines() +
                          Defines{{"TILE", scheme.tile}, {"LIST_RUN", list_run_}};
  const auto spec = [&](const char* entry) {
    return KernelSpec{embedded("radio/tiled_samples.cl"), entry, defines};
  };
  locate_ = {context, spec("locate")};
  count_entries_ = {context, spec("count_entries")};
  list_entries_ = {context, spec("list_entries")};
  bound_tiles_ = {context, spec("bound_tiles")};
  find_ranges_ = {context, spec("find_ranges")};
  fill_entries_ = {context, spec("fill_entries")};
  return_entries_ = {context, spec("return_entries")};
  compile_tile_kernels(context, options.epsilon);
}

template <class T>
void TiledSamples<T>::compile_tile_kernels(const Context& context, double epsilon) {
  const Device& device = context.device();
  const bool is_simd = device.vector_bytes > 0;
  // A lane holds at least one complex value.
  const int lanes = std::max(device.lanes<T>(), 2);
  const Defines defines = lane_defines<T>(device, lanes) +
                          scheme_.kernel.polynomials(epsilon, lanes, sizeof(T) == sizeof(double)) +
                          Defines{{"TILE", scheme_.tile},
                                  {"CHUNK", scheme_.chunk},
                                  {"HAS_PLANES", scheme_.has_planes},
                                  {"HAS_SIMD", is_simd}};

  // Two rows a work-item halve the reads of local memory, where 32 work-items are known to fill a warp.
  const int rows = device.warp_size == 32 ? 2 : 1;
  int group = is_simd ? 1 : 64 / rows;
  while (group * (3 * scheme_.tile + 4) * Index{sizeof(T)} > device.local_memory_bytes) group /= 2;
  spread_ = {context, group, [&](int size) {
               return KernelSpec{embedded("radio/spread.cl"), "spread_tiles",
                                 defines + Defines{{"ROWS", size < 64 ? 2 : 1}}};
             }};
  gather_ = {context, is_simd ? 1 : 64, [&](int) {
               return KernelSpec{embedded("radio/gather.cl"), "gather_tiles", defines};
             }};
}

template <class T>
std::optional<std::vector<double>> TiledSamples<T>::sort(Queue& queue, const Visibilities<T>& block,
                                                         bool spreads) {
  const Index samples = block.uvw.extent(0);
  const Index runs = ceil_div(samples, list_run_);
  const Launch over_samples = sharing_.over(samples, locate_.group_size());
  cl_mem codes = sort_.spare();
  locate_(queue, over_samples, placing_, block.uvw, block.values, block.weights, polarisations_, spreads,
          codes, weight_sums_.native(), faults_.native());
  // One run past the end, where the scan leaves the total.
  count_entries_(queue, each_of(queue.device(), runs + 1), codes, narrow(samples), counts_.native());
  sort_.scan(queue, counts_.native(), runs + 1);
  faults_.check(queue, "gridder", fmt::format("a sample has |w| above max_w, which is {}", placing_.max_w));
  spreads_ = spreads;
  entries_ = queue.download(counts_.sliced(0, runs, 1))[0];
  if (entries_ > sort_.capacity()) return {};

  bounds_.assign(scheme_.first_planes, no_bounds);
  queue.upload(bounds_, device_bounds_);
  list_entries_(queue, each_of(queue.device(), runs), placing_, codes, narrow(samples), counts_.native(),
                sort_.entries());
  sort_.sort(queue, entries_, ranges_.size() * scheme_.first_planes - 1);
  bound_tiles_(queue, sharing_.over(entries_, bound_tiles_.group_size()), placing_, sort_.entries(), entries_,
               device_bounds_.native());
  queue.download(device_bounds_, bounds_);
  return sum_rows(queue, weight_sums_, polarisations_, over_samples.items.x);
}

template <class T>
std::optional<CellBox> TiledSamples<T>::box(Index plane) const {
  cl_int4 bound = no_bounds;
  for (Index first = std::max<Index>(plane + 1 - scheme_.plane_support(), 0);
       first <= std::min(plane, scheme_.first_planes - 1); ++first) {
    for (int side = 0; side < 4; ++side) bound.s[side] = std::max(bound.s[side], bounds_[first].s[side]);
  }
  if (bound.s[0] == nowhere) return {};
  // A sample that gathers is listed in its first tile only, and may read the next, even round the edge.
  const Index tile = scheme_.tile;
  const Index reach = spreads_ ? 1 : 2;
  CellBox box{-bound.s[0] * tile, -bound.s[1] * tile, (bound.s[2] + reach) * tile,
              (bound.s[3] + reach) * tile};
  if (box.x_end > scheme_.width) box = {0, box.y, scheme_.width, box.y_end};
  if (box.y_end > scheme_.height) box = {box.x, 0, box.x_end, scheme_.height};
  return box;
}

template <class T>
void TiledSamples<T>::fill(Queue& queue, const Visibilities<T>& block, int polarisation) {
  fill_entries_(queue, sharing_.over(entries_, fill_entries_.group_size()), placing_, sort_.entries(),
                entries_, block.uvw, block.values, block.weights, polarisation, spreads_, places_.native(),
                amounts_.native());
}

template <class T>
void TiledSamples<T>::spread_or_gather(Queue& queue, Index plane, const CellBox& box, const RawView& grid) {
  const cl_int4 tiles{{narrow(box.x / scheme_.tile), narrow(box.y / scheme_.tile),
                       narrow(box.x_end / scheme_.tile), narrow(box.y_end / scheme_.tile)}};
  const Index columns = tiles.s[2] - tiles.s[0];
  const Index rows = tiles.s[3] - tiles.s[1];
  const cl_int2 first_planes{{narrow(std::max<Index>(plane + 1 - scheme_.plane_support(), 0)),
                              narrow(std::min(plane + 1, scheme_.first_planes))}};
  find_ranges_(queue, {.items = {columns, rows}}, placing_, sort_.entries(), entries_, tiles, first_planes,
               ranges_.native());

  TileKernel& kernel = spreads_ ? spread_ : gather_;
  for (const bool takes_chunks : {true, false}) {
    const auto label = takes_chunks ? queue.label("crowded") : nullptr;
    const TileJob job{narrow(plane),   tiles.s[0],      tiles.s[1],
                      placing_.width,  placing_.height, narrow(grid.layout.stride(0)),
                      placing_.planes, takes_chunks};
    const Range groups = takes_chunks ? Range{ceil_div(entries_, scheme_.chunk)} : Range{columns, rows};
    kernel(queue, {.items = {groups.x * kernel.group_size(), groups.y}}, job, sort_.entries(),
           ranges_.native(), places_.native(), amounts_.native(), grid.buffer.get(), partial_tiles_.native());
  }
}

template <class T>
void TiledSamples<T>::give(Queue& queue, const Baselines& uvw, const View<std::complex<T>>& values,
                           int polarisation, bool subtracts) {
  return_entries_(queue, sharing_.over(uvw.extent(0), return_entries_.group_size()), placing_,
                  sort_.entries(), entries_, uvw, amounts_.native(), values, polarisation, subtracts);
}

template class TiledSamples<float>;
template class TiledSamples<double>;

}  // namespace clkit::radio

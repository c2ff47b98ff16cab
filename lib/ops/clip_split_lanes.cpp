#include <algorithm>
#include <array>

#include "ops/clip_method.hpp"

namespace clkit::clip {
namespace {

/// Part and Progress of ops/clip/split.cl have this many reals each.
constexpr Index record_fields = 4;
constexpr Index is_finished_field = 3;

/// Rounds are enqueued blindly, and finished lanes skip theirs. Only beyond this many does the host look.
constexpr int rounds_between_looks = 16;

/// What one launch measures. The values' last axis runs along the parts, and the other layouts lack it.
struct Piece {
  Block block;
  Layout parts;
  Layout progress;
};

void insert_cut(Layout& layout, int axis, const Cut& cut, Index run_stride, Index way_stride) {
  layout.shape.insert(layout.shape.begin() + axis, {cut.runs, cut.ways});
  layout.strides.insert(layout.strides.begin() + axis, {run_stride, way_stride});
}

/// Elements from `first` on of `axis`, cut into parts of `length` that run along a new last axis.
RawView cut_up(RawView view, int axis, Index first, const Cut& cut, Index length) {
  if (!view.buffer) return view;
  const Index stride = view.layout.strides[axis];
  view.layout = view.layout.at(axis, first);
  insert_cut(view.layout, axis, cut, length * cut.ways * stride, stride);
  view.layout.shape.push_back(length);
  view.layout.strides.push_back(cut.ways * stride);
  return view;
}

/// The axis to cut when all values belong to one lane: the last, unless its rows are short.
int axis_to_cut(const Shape& shape) {
  constexpr Index long_row = 1024;
  const auto axis = shape.back() >= long_row ? shape.end() - 1 : std::max_element(shape.begin(), shape.end());
  return static_cast<int>(axis - shape.begin());
}

RawKernel merge_kernel(const Context& context, const Job& job) {
  const Device& device = context.device();
  const int group_size = choose_part_teams(device, job.lanes, device.max_group_size).group_size();
  return {context, group_size, [&](int size) {
            return KernelSpec{embedded("ops/clip/merge_parts.cl"), "clip_merge_parts",
                              lane_defines(device, job.lanes.element_bytes == sizeof(double), 1) +
                                  Teams{size}.defines(device)};
          }};
}

class SplitLanes final : public Method {
 public:
  SplitLanes(const Context& context, const Job& job)
      : context_(context),
        job_(job),
        measure_(context, job, "measure_parts",
                 [&](int group_limit) {
                   return SampleKernel::Variant{choose_part_teams(context.device(), job.lanes, group_limit)};
                 }),
        merge_(merge_kernel(context, job)),
        progress_(allocate_records(job.output_shape)),
        count_before_(RawView::allocate(context, job.output_shape, sizeof(std::int64_t))) {
    const Cut cut = choose_cut(context.device(), job.lanes, measure_.teams());
    parts_ = allocate_records({(cut.runs * cut.ways + 1) * job.lanes.count});
  }

  void run(Queue& queue, const std::vector<Block>& blocks, const Results& results) override {
    pieces_.clear();
    parts_used_ = 0;
    for (const Block& block : blocks) add_block(block);
    if (parts_used_ > parts_.layout.size()) parts_ = allocate_records({parts_used_});

    for (int round = 0;; ++round) {
      for (const Piece& piece : pieces_) measure(queue, piece, round);
      merge(queue, results, round);
      if (round == job_.options.iterations) break;
      if (round > 0 && round % rounds_between_looks == 0 && all_finished(queue)) break;
    }
    pieces_.clear();
  }

 private:
  [[nodiscard]] RawView allocate_records(const Shape& shape) const {
    return RawView::allocate(context_, shape, record_fields * job_.lanes.element_bytes);
  }

  void add_block(const Block& block) {
    if (job_.options.axis) return add_lanes(block, *job_.options.axis);
    if (block.values.layout.size() == 0) return;
    for_each_view_slab({block.values, block.mask}, 0, 3, [&](const RawViews& slab) {
      add_lanes({slab[0], slab[1]}, axis_to_cut(slab[0].layout.shape));
    });
  }

  /// Equal parts, and a last short one for what they leave.
  void add_lanes(const Block& block, int axis) {
    const Shape& shape = block.values.layout.shape;
    const Lanes lanes = lanes_along(shape, axis, job_.lanes.element_bytes);
    const Cut cut = choose_cut(context_.device(), lanes, measure_.teams());
    const Index length = lanes.length / (cut.runs * cut.ways);
    const Index covered = length * cut.runs * cut.ways;
    if (covered > 0) add_piece(block, axis, 0, cut, length);
    if (covered < lanes.length) add_piece(block, axis, covered, {}, lanes.length - covered);
  }

  /// Parts are stored as [part, lane].
  void add_piece(const Block& block, int axis, Index first, const Cut& cut, Index length) {
    Layout parts = Layout::row_major(block.values.layout.at(axis, 0).shape);
    Layout progress = job_.options.axis ? parts : Layout{}.broadcast(parts.shape);
    const Index lanes = parts.size();
    parts.offset = parts_used_;
    insert_cut(parts, axis, cut, cut.ways * lanes, lanes);
    insert_cut(progress, axis, cut, 0, 0);
    parts_used_ += parts.size();
    pieces_.push_back(
        {{cut_up(block.values, axis, first, cut, length), cut_up(block.mask, axis, first, cut, length)},
         std::move(parts),
         std::move(progress)});
  }

  void measure(Queue& queue, const Piece& piece, int round) {
    measure_(queue,
             {piece.block.values, piece.block.mask, parts_.with(piece.parts), progress_.with(piece.progress)},
             [&](RawKernel& kernel) { kernel.push(round); });
  }

  void merge(Queue& queue, const Results& results, int round) {
    const RawViews views{
        parts_.with(progress_.layout), progress_, count_before_, results.mean, results.std, results.count};
    const Index parts_per_lane = parts_used_ / job_.lanes.count;
    for_each_view_slab(views, 0, 3, [&](const RawViews& slab) {
      for (const RawView& view : slab) merge_.push(view);
      merge_.push(parts_per_lane);
      merge_.push(job_.lanes.count);
      push_sigmas(merge_, job_);
      merge_.push(round);
      const Shape& shape = slab[0].layout.shape;
      merge_.launch(queue, {.items = {shape[2] * merge_.group_size(), shape[1], shape[0]},
                            .bytes = slab[0].bytes() * parts_per_lane});
    });
  }

  template <class T>
  bool all_finished_as(Queue& queue) const {
    const auto records = queue.download(View<std::array<T, record_fields>>{progress_});
    return std::ranges::all_of(records, [](const auto& record) { return record[is_finished_field] != 0; });
  }

  bool all_finished(Queue& queue) const {
    return job_.lanes.element_bytes == sizeof(double) ? all_finished_as<double>(queue)
                                                      : all_finished_as<float>(queue);
  }

  Context context_;
  Job job_;
  SampleKernel measure_;
  RawKernel merge_;
  RawView progress_;
  RawView count_before_;
  RawView parts_;
  std::vector<Piece> pieces_;
  Index parts_used_ = 0;
};

}  // namespace

std::unique_ptr<Method> split_lanes(const Context& context, const Job& job) {
  return std::make_unique<SplitLanes>(context, job);
}

}  // namespace clkit::clip

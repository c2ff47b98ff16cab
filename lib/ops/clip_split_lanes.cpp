#include <algorithm>
#include <array>

#include "ops/clip_method.hpp"
#include "runtime/clear.hpp"

namespace clkit::clip {
namespace {

// The records of ops/clip/split.cl, in reals.
constexpr Index part_fields = 4;
constexpr Index progress_fields = 8;
constexpr Index is_finished_field = 3;

// As in ops/clip/digits.cl.
constexpr int digit_bits = 8;
constexpr Index tally_bytes = (4 << digit_bits) * sizeof(cl_uint) + 2 * sizeof(cl_long);

/// Rounds are enqueued blindly, and finished lanes skip theirs. Only beyond this many does the host look.
constexpr int rounds_between_looks = 16;

/// Parts of one length, from one block.
struct Piece {
  Block block;
  Slabs slabs;
};

struct Division {
  std::vector<Piece> pieces;
  Index parts = 0;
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

/// A kernel that gives each lane one group, which is small if the lanes are many.
RawKernel lane_kernel(const Context& context, const Job& job, const std::string& name, bool has_many_lanes) {
  const Device& device = context.device();
  const int largest = choose_part_teams(device, job.lanes, device.max_group_size).group_size();
  const int group_size = has_many_lanes ? std::min(largest, 32) : largest;
  return {context, group_size, [&](int size) {
            return KernelSpec{embedded("ops/clip/" + name + ".cl"), "clip_" + name,
                              lane_defines(device, job.lanes.element_bytes == sizeof(double), 1) +
                                  Teams{size}.defines(device) + Defines{{"MASKED", 0}, {"SCALED", 0}}};
          }};
}

/// The method of ops/clip/digits.cl.
class MiddleFinder {
 public:
  enum class Of : cl_int { values, distances };

  MiddleFinder(const Context& context, const Job& job, RawView progress, bool has_many_lanes)
      : progress_(std::move(progress)),
        tallies_(RawView::allocate(context, {job.lanes.count}, tally_bytes)),
        key_bits_(static_cast<int>(8 * job.lanes.element_bytes)),
        count_(
            context, job, "count_digits",
            [&](int group_limit) {
              return SampleKernel::Variant{choose_counting_teams(context.device(), job.lanes, group_limit)};
            }),
        pick_(lane_kernel(context, job, "pick_digits", has_many_lanes)) {}

  void clear(Queue& queue) const { clkit::clear(queue, tallies_, "clip_clear_tallies"); }

  void operator()(Queue& queue, const Division& division, int round, Of target) {
    for (int shift = key_bits_ - digit_bits; shift >= 0; shift -= digit_bits) {
      const auto push_step = [&](RawKernel& kernel) {
        kernel.push(tallies_);
        kernel.push(target);
        kernel.push(shift);
      };
      for (const auto& [block, slabs] : division.pieces) {
        count_(queue, std::array{&block.values, &block.mask, &block.scales, &progress_}, slabs,
               [&](RawKernel& kernel) {
                 kernel.push(round);
                 push_step(kernel);
               });
      }
      pick_.push(progress_.buffer.get(), tallies_.layout);
      push_step(pick_);
      pick_.launch(queue, {.items = {tallies_.layout.size() * pick_.group_size()}});
    }
  }

 private:
  const RawView progress_;
  RawView tallies_;
  int key_bits_;
  SampleKernel count_;
  RawKernel pick_;
};

class SplitLanes final : public Method {
 public:
  SplitLanes(const Context& context, const Job& job)
      : context_(context),
        job_(job),
        measure_(context, job, "measure_parts",
                 [&](int group_limit) {
                   return SampleKernel::Variant{choose_part_teams(context.device(), job.lanes, group_limit)};
                 }),
        progress_(allocate_records(job.output_shape, progress_fields)),
        count_before_(RawView::allocate(context, job.output_shape, sizeof(std::int64_t))) {
    const Cut cut = choose_cut(context.device(), job.lanes, measure_.teams(), job.needs_ranks());
    const Index parts_per_lane = cut.runs * cut.ways + 1;
    parts_ = allocate_records({parts_per_lane * job.lanes.count}, part_fields);
    const bool has_many_lanes = job.lanes.count > parts_per_lane;
    merge_ = lane_kernel(context, job, "merge_parts", has_many_lanes);
    if (job.needs_ranks()) find_middle_.emplace(context, job, progress_, has_many_lanes);
  }

  void run(Queue& queue, std::span<const Block> blocks, const Results& results) override {
    Division division;
    for (const Block& block : blocks) add_block(division, block);
    if (division.parts > parts_.layout.size()) parts_ = allocate_records({division.parts}, part_fields);
    std::vector<RawViews> merges;
    for_each_view_slab({parts_.with(progress_.layout), progress_, count_before_, results.combined,
                        results.std, results.count},
                       0, 3, [&](const RawViews& slab) { merges.push_back(slab); });

    if (find_middle_) find_middle_->clear(queue);
    for (int round = 0;; ++round) {
      find_middles(queue, division, round);
      for (const Piece& piece : division.pieces) measure(queue, piece, round);
      for (const RawViews& views : merges) merge(queue, views, division.parts / job_.lanes.count, round);
      if (round == job_.options.iterations) break;
      if (round > 0 && round % rounds_between_looks == 0 && all_finished(queue)) break;
    }
  }

 private:
  [[nodiscard]] RawView allocate_records(const Shape& shape, Index fields) const {
    return RawView::allocate(context_, shape, fields * job_.lanes.element_bytes);
  }

  void add_block(Division& division, const Block& block) const {
    const auto add_lanes = [&](const Block& lanes, int axis) {
      for (Slabs& slabs : cut_lanes(lanes, axis, division.parts))
        division.pieces.push_back({block, std::move(slabs)});
    };
    if (job_.options.axis) return add_lanes(block, *job_.options.axis);
    if (block.values.layout.size() == 0) return;
    for_each_view_slab({block.values, block.mask, block.scales}, 0, 3, [&](const RawViews& slab) {
      add_lanes({slab[0], slab[1], slab[2]}, axis_to_cut(slab[0].layout.shape));
    });
  }

  /// Equal parts, and a last short one for what they leave. They are stored as [part, lane] from
  /// `next_part` on, which moves past them.
  std::vector<Slabs> cut_lanes(const Block& block, int axis, Index& next_part) const {
    const Lanes lanes = lanes_along(block.values.layout.shape, axis, job_.lanes.element_bytes);
    const auto cut_from = [&](Index first, const Cut& cut, Index length) {
      RawView parts{parts_.buffer, Layout::row_major(block.values.layout.at(axis, 0).shape)};
      RawView progress{progress_.buffer,
                       job_.options.axis ? parts.layout : Layout{}.broadcast(parts.layout.shape)};
      parts.layout.offset = next_part;
      insert_cut(parts.layout, axis, cut, cut.ways * lanes.count, lanes.count);
      insert_cut(progress.layout, axis, cut, 0, 0);
      next_part += parts.layout.size();
      return measure_.cut_into_slabs({cut_up(block.values, axis, first, cut, length),
                                      cut_up(block.mask, axis, first, cut, length),
                                      cut_up(block.scales, axis, first, cut, length), progress, parts});
    };

    const Cut cut = choose_cut(context_.device(), lanes, measure_.teams(), job_.needs_ranks());
    const Index length = lanes.length / (cut.runs * cut.ways);
    const Index covered = length * cut.runs * cut.ways;
    std::vector<Slabs> pieces;
    if (covered > 0) pieces.push_back(cut_from(0, cut, length));
    if (covered < lanes.length) pieces.push_back(cut_from(covered, {}, lanes.length - covered));
    return pieces;
  }

  void find_middles(Queue& queue, const Division& division, int round) {
    if (!find_middle_) return;
    const SigmaClipOptions& options = job_.options;
    const bool clips = round < options.iterations;
    if (clips || options.combine == Average::median)
      (*find_middle_)(queue, division, round, MiddleFinder::Of::values);
    if (clips && options.spread == Spread::mad)
      (*find_middle_)(queue, division, round, MiddleFinder::Of::distances);
  }

  void measure(Queue& queue, const Piece& piece, int round) {
    const auto& [values, mask, scales] = piece.block;
    const std::array<const RawView*, 5> views{&values, &mask, &scales, &progress_, &parts_};
    measure_(queue, views, piece.slabs, [&](RawKernel& kernel) { kernel.push(round); });
  }

  void merge(Queue& queue, const RawViews& views, Index parts_per_lane, int round) {
    for (const RawView& view : views) merge_.push(view);
    merge_.push(parts_per_lane);
    merge_.push(job_.lanes.count);
    push_rule(merge_, job_);
    merge_.push(round);
    const Shape& shape = views[0].layout.shape;
    merge_.launch(queue, {.items = {shape[2] * merge_.group_size(), shape[1], shape[0]},
                          .bytes = views[0].bytes() * parts_per_lane});
  }

  template <class T>
  bool all_finished_as(Queue& queue) const {
    const auto records = queue.download(View<std::array<T, progress_fields>>{progress_});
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
  std::optional<MiddleFinder> find_middle_;
};

}  // namespace

std::unique_ptr<Method> split_lanes(const Context& context, const Job& job) {
  return std::make_unique<SplitLanes>(context, job);
}

}  // namespace clkit::clip

#include <cmath>
#include <map>

#include "clkit/runtime/kernel.hpp"
#include "clkit/stream/files.hpp"
#include "step.hpp"
#include "summary.hpp"

namespace clkit::cli {
namespace {

/// The summaries of blocks as one. Long double has room for the square of any double.
class Pool {
 public:
  void add(const Summary& block) {
    if (block.count == 0) return;
    const long double shift = block.combined - mean_;
    const long double share = static_cast<long double>(block.count) / (count_ + block.count);
    squares_ +=
        std::pow(static_cast<long double>(block.std), 2) * block.count + shift * shift * share * count_;
    mean_ += shift * share;
    count_ += block.count;
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] long double spread() const { return std::sqrt(squares_ / count_); }
  [[nodiscard]] Summary summary() const {
    return {count_ > 0 ? static_cast<double>(mean_) : NAN, static_cast<double>(spread()), count_};
  }

  /// The last T within `sigma` spreads of the mean, on the side of the sign `side`.
  template <class T>
  [[nodiscard]] T bound(T side, double sigma) const {
    // None of n values lies more than sqrt(n - 1) spreads from their mean.
    if (sigma * sigma + 1 >= static_cast<double>(count_)) return side * std::numeric_limits<T>::infinity();
    const long double exact = mean_ + spread() * side * sigma;
    const T nearest = static_cast<T>(exact);
    return side * (nearest - exact) > 0 ? std::nextafter(nearest, static_cast<T>(mean_)) : nearest;
  }

 private:
  long double mean_ = 0;
  long double squares_ = 0;
  Index count_ = 0;
};

/// One pass's work on each block.
template <class T>
class BlockSummaries {
 public:
  BlockSummaries(Queue& queue, const Shape& shape, const SigmaClipOptions& options)
      : options_(options),
        keep_between_(queue.context(), {embedded("stream/keep_between.cl"), "keep_between",
                                        lane_defines<T>(queue.device(), 1)}),
        result_(allocate_summary<T>(queue.context())) {
    options_.iterations = 0;
    plans_.try_emplace(shape, queue, shape, options_);
  }

  Summary operator()(Queue& queue, const stream::Block& block, T low, T high) {
    SigmaClipInput<T> input{block.input<T>()};
    if (std::isfinite(low) || std::isfinite(high)) {
      const Index size = input.values.size();
      keep_between_(queue, {.items = {size}, .bytes = 2 * input.values.raw().bytes()}, input.values.native(),
                    size, low, high);
    }
    if (options_.masked)
      input.mask = block.fresh_part(block.input<std::uint8_t>(1).broadcast(input.values.shape()));
    input.values = block.fresh_part(input.values);
    plans_.try_emplace(block.fresh.extent, queue, block.fresh.extent, options_)
        .first->second(queue, input, result_);
    return download_summary(queue, result_);
  }

 private:
  SigmaClipOptions options_;
  Kernel<cl_mem, Index, T, T> keep_between_;
  SigmaClipOutput<T> result_;
  std::map<Shape, SigmaClip<T>> plans_;  // the last block along an axis may be shorter
};

}  // namespace

Summary summarize_in_passes(Job& job, const stream::Port& input, io::Reader* mask,
                            const SigmaClipOptions& options) {
  return job.in_precision([&]<class T>(T) {
    T high = std::numeric_limits<T>::infinity();
    T low = -high;
    Pool pool;
    const stream::Planner plan = [&](Queue& queue, const Shape& shape) {
      const auto summarize_block = std::make_shared<BlockSummaries<T>>(queue, shape, options);
      return [&, summarize_block](Queue& on, const stream::Block& block) {
        pool.add((*summarize_block)(on, block, low, high));
      };
    };
    stream::Operation operation{input.shape, stream::same_axes(static_cast<int>(input.shape.size())), plan,
                                true};
    if (mask)
      operation.more_inputs = {stream::mask_from(*mask).part(0, without_leading_ones(mask->info().shape))};
    for (int round = 0;; ++round) {
      job.progress().start(fmt::format("pass {}", round + 1));
      const Index count_before = std::exchange(pool, {}).count();
      job.stream(input, {&operation, 1}, {});
      if (round == options.iterations || pool.count() == count_before || pool.count() == 0)
        return pool.summary();
      low = std::max(low, pool.bound<T>(-1, options.sigma_low));
      high = std::min(high, pool.bound<T>(1, options.sigma_high));
    }
  });
}

}  // namespace clkit::cli

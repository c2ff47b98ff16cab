#include "fft/axis_transform.hpp"

#include <cmath>

#include "fft/tables.hpp"
#include "runtime/fail.hpp"

namespace clkit {
namespace {

struct Split {
  Shape digits;
  double cost = INFINITY;
};

/// Chooses the digits that a line is cut into, by the estimated cost of their passes.
struct Splitter {
  const Device& device;
  bool is_double;
  Index inner;
  Index values;
  bool is_chirped;

  [[nodiscard]] double digit_cost(Index digit, bool across, bool is_last) const {
    const auto shape = shape_pass(device, {.is_double = is_double,
                                           .length = digit,
                                           .across = across,
                                           .lines = inner > 1 ? inner : Index{1} << 30,
                                           .values = values,
                                           .inverse = is_chirped && is_last});
    if (!shape) return INFINITY;
    return shape->cost * (is_chirped && !is_last ? 2 : 1);
  }

  [[nodiscard]] Split best(Index length, int most_digits, bool is_whole = true) const {
    Split result{{length}, digit_cost(length, inner > 1 || (!is_whole && !is_chirped), true)};
    for (Index digit = 4; most_digits > 1 && digit <= std::min<Index>(length / 4, 4096); ++digit) {
      if (length % digit != 0) continue;
      const double cost = digit_cost(digit, true, false);
      if (cost + 1 >= result.cost) continue;
      Split rest = best(length / digit, most_digits - 1, false);
      rest.digits.insert(rest.digits.begin(), digit);
      rest.cost += cost;
      if (rest.cost < result.cost) result = std::move(rest);
    }
    return result;
  }

  /// The search grows quickly with the digits allowed, so it takes a further one only when it must.
  [[nodiscard]] Split best(Index length) const {
    Split result = best(length, length > 1 << 18 ? 3 : 2);
    for (int digits = 3; std::isinf(result.cost) && digits <= 5; ++digits) result = best(length, digits);
    return result;
  }
};

Shape chirp_digits(const Splitter& splitter, Index length) {
  Split best;
  for (const Index padded : fast_lengths(2 * length - 1, 2 * length + length / 2)) {
    Split split = splitter.best(padded);
    split.cost *= static_cast<double>(padded);
    if (split.cost < best.cost) best = std::move(split);
  }
  return best.digits;
}

/// The product of the digits from `first` on.
Index span_from(const Shape& digits, int first) {
  return element_count({digits.begin() + first, digits.end()});
}

/// exp(-i pi n^2 / length), or its conjugate.
Exact chirp(const UnitRoots& root_of_twice_length, Index n, bool conjugated) {
  const Exact value = root_of_twice_length(n * n);
  return conjugated ? std::conj(value) : value;
}

}  // namespace

void make_real(PassSpec& pass, Index length) {
  const bool is_even = length % 2 == 0;
  pass.length = is_even ? length / 2 : length;
  if (pass.forward) {
    pass.source.format = is_even ? Format::pairs : Format::real_part;
    pass.dest.format = is_even ? Format::half : Format::complex;
    pass.scales = pass.scales || is_even;
  } else {
    pass.source.format = is_even ? Format::half : Format::hermitian;
    pass.dest.format = is_even ? Format::pairs : Format::real_part;
  }
}

AxisTransform::AxisTransform(Queue& queue, AxisSpec spec)
    : spec_(std::move(spec)),
      length_(spec_.shape[spec_.axis]),
      inner_(span_from(spec_.shape, spec_.axis + 1)) {
  if (length_ > longest_line)
    fail("{}: an axis of {} is longer than the limit, {}", spec_.label, length_, longest_line);
  is_chirped_ = !has_factors_up_to(largest_prime_radix(queue.device(), spec_.is_double), length_);
  const Splitter splitter{queue.device(), spec_.is_double, inner_, element_count(spec_.shape), is_chirped_};
  digits_ = is_chirped_ ? chirp_digits(splitter, length_) : splitter.best(length_).digits;
  is_paired_ = spec_.is_real && length_ % 2 == 0 &&
               shape_pass(queue.device(), {.is_double = spec_.is_double,
                                           .length = length_ / 2,
                                           .across = inner_ > 1,
                                           .needs_whole_line = true});
  if (is_paired_) digits_ = {length_};
  if (digits_.size() > 1) {
    scratch_shape_ = spec_.shape;
    scratch_shape_[spec_.axis] = element_count(digits_);
  }
  plan_steps(queue);
}

PassSpec AxisTransform::digit_pass(int digit, bool is_first, bool is_last) const {
  const bool is_lowest = digit == std::ssize(digits_) - 1;
  const Index step = span_from(digits_, digit + 1);
  PassSpec pass{.label = digits_.size() == 1 ? spec_.label : fmt::format("{} digit {}", spec_.label, digit),
                .is_double = spec_.is_double,
                .length = digits_[digit],
                .values = element_count(spec_.shape),
                .source = {.across = inner_ > 1 || !is_lowest, .step = step},
                .dest = {.across = inner_ > 1 || !is_lowest, .step = step},
                .scales = is_last && !is_chirped_,
                .hooks = spec_.hooks.of_pass(is_first, is_last)};
  if (inner_ > 1) pass.lines = inner_;
  if (is_last && !is_first && !is_chirped_) pass.dest = {.across = true, .step = length_ / digits_.back()};
  if (spec_.is_real && is_first) pass.source.format = spec_.inverse ? Format::hermitian : Format::real_part;
  if (spec_.is_real && is_last && spec_.inverse) pass.dest.format = Format::real_part;
  return pass;
}

void AxisTransform::plan_steps(Queue& queue) {
  const int lowest = static_cast<int>(digits_.size()) - 1;
  std::vector<RawView> twiddles(lowest + 1);
  for (int digit = 0; digit < lowest; ++digit)
    twiddles[digit] =
        upload_digit_twiddles(queue, spec_.is_double, digits_[digit], span_from(digits_, digit + 1));
  RawView chirps;
  if (is_chirped_) {
    const UnitRoots root{2 * length_};
    chirps = upload_table(queue, spec_.is_double, element_count(digits_),
                          [&](Index n) { return n < length_ ? chirp(root, n, spec_.inverse) : 0; });
  }

  const int count = is_chirped_ ? 2 * lowest + 1 : lowest + 1;
  for (int step = 0; step < count; ++step) {
    const int digit = step <= lowest ? step : 2 * lowest - step;
    PassSpec pass = digit_pass(digit, step == 0, step == count - 1);
    pass.forward = is_chirped_ ? step <= lowest : !spec_.inverse;
    pass.inverse = is_chirped_ ? step >= lowest : spec_.inverse;
    if (is_paired_) make_real(pass, length_);
    pass.reads_whole_lines = is_paired_ && spec_.has_whole_lines && queue.device().vector_bytes == 0;
    if (spec_.gives_reals && step == count - 1)
      pass.dest.format = is_paired_ ? Format::real_half : Format::real_part;
    if (spec_.gives_columns && step == count - 1) pass.dest.across = true;

    const RawView source_factors = step == 0 ? chirps : step > lowest ? twiddles[digit] : RawView{};
    const RawView dest_factors = step == count - 1 ? chirps : step < lowest ? twiddles[digit] : RawView{};
    if (source_factors.buffer) pass.source.factors = step == 0 ? Factors::chirp : Factors::conjugate_twiddles;
    if (dest_factors.buffer)
      pass.dest.factors = step == count - 1 ? Factors::chirp
                          : pass.forward    ? Factors::twiddles
                                            : Factors::conjugate_twiddles;
    steps_.push_back({Pass{queue, std::move(pass)}, digit, source_factors, dest_factors});
  }
}

Lines AxisTransform::lines_for(const Lines& whole, int digit, bool in_output_order) const {
  const int count = static_cast<int>(digits_.size());
  if (count == 1) return whole.resized(digits_[0]);
  std::vector<Index> hops(count);
  for (int d = 0; d < count; ++d) {
    hops[d] = in_output_order ? element_count(digits_) / span_from(digits_, d) : span_from(digits_, d + 1);
  }
  Lines lines = whole.regrouped(digits_, hops).moved(digit - count, -1);
  // Work-groups run along whatever is contiguous: the array's inner axes, else the lowest digit of the
  // input, else that of the output.
  if (inner_ > 1) return lines.moved(-count - 1, -2);
  if (digit < count - 1) return lines;
  return lines.moved(spec_.gives_columns && !is_chirped_ ? -count - 1 : -count, -2);
}

Lines AxisTransform::scratch_lines(const RawView& scratch, int digit, const Shape& used) const {
  Lines whole = Lines::along(scratch.with(Layout::row_major(scratch_shape_)), spec_.axis);
  for (int axis = 0; axis + 1 < std::ssize(used); ++axis) whole = whole.sliced(axis, 0, used[axis]);
  Lines lines = lines_for(whole, digit, false);
  // A digit's twiddles are the same whatever the higher digits are.
  for (Index& hop : lines.position.strides) hop = hop >= span_from(digits_, digit) ? 0 : hop;
  return lines;
}

void AxisTransform::prepare(Queue& queue, const RawView& scratch) {
  if (!is_chirped_) return;
  // The chirp to convolve with enters as the factors of a line of ones.
  const Index padded = element_count(digits_);
  const UnitRoots root{2 * length_};
  const RawView kernel = upload_table(queue, spec_.is_double, padded, [&](Index n) {
    return chirp(root, std::min(n, padded - n), !spec_.inverse) *
           (std::min(n, padded - n) < length_ ? 1.L : 0.L);
  });
  Shape shape = spec_.shape;
  shape[spec_.axis] = padded;
  RawView ones = upload_table(queue, spec_.is_double, 1, [](Index) { return Exact{1}; });
  ones.layout = ones.layout.broadcast(shape);

  const int lowest = static_cast<int>(digits_.size()) - 1;
  for (int digit = 0; digit <= lowest; ++digit) {
    const Lines source =
        digit == 0 ? lines_for(Lines::along(ones, spec_.axis), 0, false) : scratch_lines(scratch, digit);
    PassArguments arguments{.source_factors = kernel.buffer.get(),
                            .dest_factors = steps_[digit].dest_factors.buffer.get()};
    // The spectrum must not depend on a caller's hooks.
    arguments.gate.run = Run::record;
    if (digit < lowest) {
      steps_[digit].pass(queue, source, scratch_lines(scratch, digit), arguments);
      continue;
    }
    std::vector<bool> varies;
    for (const Index hop : lines_for(Lines::along(ones, spec_.axis), digit, false).position.strides)
      varies.push_back(hop != 0);
    arguments.scale = spec_.scale / static_cast<double>(padded);
    steps_[digit].pass.record(queue, source, varies, arguments);
  }
  queue.finish();
}

void AxisTransform::plan(const RawView& input, const RawView& output, const RawView& scratch,
                         const Gate& gate, PassLaunches& launches) {
  Lines from = Lines::along(input, spec_.axis);
  if (spec_.is_real && spec_.inverse && !is_paired_) from.extent = length_;
  plan(from, Lines::along(output, spec_.axis), scratch, gate, launches);
}

void AxisTransform::plan(const Lines& from, const Lines& to, const RawView& scratch, const Gate& gate,
                         PassLaunches& launches) {
  const auto between = [&](int digit) { return scratch_lines(scratch, digit, from.memory.shape); };
  for (Step& step : steps_) {
    const bool is_last = &step == &steps_.back();
    step.pass.plan(&step == &steps_.front() ? lines_for(from, 0, false) : between(step.digit),
                   is_last ? lines_for(to, step.digit, !is_chirped_) : between(step.digit),
                   {.gate = gate,
                    .scale = is_last && !is_chirped_ ? spec_.scale : 1,
                    .source_factors = step.source_factors.buffer.get(),
                    .dest_factors = step.dest_factors.buffer.get(),
                    .backwards = !launches.empty() && launches.back().geometry.backwards == 0},
                   launches);
  }
}

}  // namespace clkit

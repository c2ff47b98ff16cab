#include "clkit/signal/propagation.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "fft/pass.hpp"
#include "fft/tables.hpp"
#include "ops/instantiate.hpp"
#include "runtime/fail.hpp"
#include "signal/half_step.hpp"

// cl/signal/split_step.cl describes the method.
namespace clkit {
namespace {

// The actions of split_step.cl that the host needs to know.
constexpr cl_int starts = 1 | 8;
constexpr cl_int has_finished = 64;
constexpr cl_int has_failed = 128;

constexpr Index most_rounds_a_wait = 1024;
constexpr Index most_values_a_wait = Index{1} << 30;
constexpr Index kept_reals_a_sample = 6;

template <class T>
struct PulseState {
  cl_long field_offset = 0;
  cl_long history_offset = 0;
  cl_int action = starts;
  cl_int steps_done = 0;
  cl_int iterations = 0;
  cl_int guess = 2;
  T energy = -1;
  T change = 0;
};

/// Where pulse `number` starts, in a layout whose first `axes` count the pulses.
Index offset_of(const Layout& layout, int axes, Index number) {
  Index offset = layout.offset;
  for (int axis = axes; axis-- > 0; number /= layout.shape[axis])
    offset += number % layout.shape[axis] * layout.strides[axis];
  return offset;
}

/// The passes of one round, which all work in place on the pulses' padded lines.
class Round {
 public:
  Round(Queue& queue, bool is_double, Index pulses, Index samples)
      : is_double_(is_double),
        digits_(split_step_digits(queue.device(), is_double, pulses, samples)),
        lines_(
            RawView::allocate(queue.context(), {pulses, element_count(digits_)}, complex_bytes(is_double))) {
    add_time_pass(queue);
    if (digits_.size() == 3) add_middle_pass(queue, true);
    add_frequency_pass(queue);
    if (digits_.size() == 3) add_middle_pass(queue, false);
  }

  [[nodiscard]] Index length() const { return lines_.layout.shape[1]; }
  [[nodiscard]] Index time_groups() const { return ceil_div(length() / digits_[0], time_lines()); }
  [[nodiscard]] Index samples_in_groups() const { return time_groups() * time_lines() * digits_[0]; }

  /// In the layout of linear_step.cl, and with the inverse transform's scale.
  [[nodiscard]] RawView upload_factors(Queue& queue, const std::vector<std::complex<double>>& factors) const {
    const PassShape& shape = frequency_pass_->shape();
    const Index bins = digits_.back();
    const Index rows = length() / bins;
    const Index middle = rows / digits_[0];
    return upload_table(queue, is_double_, round_up(rows, shape.lines()) * bins, [&](Index i) {
      const Index row = i / (shape.lanes * bins) * shape.lanes + i % shape.lanes;
      const Index higher_digits = row % middle + middle * (i / shape.lanes % bins);
      // The pass in time ends with an inverse transform, which negates the lowest digit.
      const Index bin = (length() + digits_[0] * higher_digits - row / middle) % length();
      return row < rows ? Exact{factors[bin] / static_cast<double>(length())} : Exact{};
    });
  }

  void operator()(Queue& queue, const Gate& in_time, const Gate& in_frequency) const {
    for (const PassLaunch& launch : launches_)
      launch.pass->enqueue(queue, launch, &launch == launches_.data() ? in_time : in_frequency);
  }

 private:
  [[nodiscard]] Index time_lines() const { return passes_.front().shape().lines(); }

  /// Lines along the first digit of consecutive blocks of this many values.
  [[nodiscard]] Lines columns(Index digit, Index block) const {
    const RawView blocks = lines_.with(Layout::row_major({lines_.layout.size() / block, block}));
    return Lines::along(blocks, 1).regrouped({block / digit, digit}, {1, block / digit});
  }

  Pass& add_pass(Queue& queue, PassSpec spec, const Lines& lines, const PassArguments& arguments) {
    spec.is_double = is_double_;
    spec.length = lines.samples();
    spec.lines = lines.memory.extent(-2);
    spec.values = lines_.layout.size();
    Pass& pass = passes_.emplace_back(queue, std::move(spec));
    pass.plan(lines, lines, arguments, launches_);
    return pass;
  }

  void add_time_pass(Queue& queue) {
    const Index rest = length() / digits_[0];
    twiddles_[0] = upload_digit_twiddles(queue, is_double_, digits_[0], rest);
    add_pass(queue,
             {.label = "propagate nonlinear step",
              .forward = true,
              .inverse = true,
              .source = {.across = true, .factors = Factors::twiddles, .step = rest},
              .dest = {.across = true, .factors = Factors::conjugate_twiddles, .step = rest},
              .hooks = {.middle = "signal/nonlinear_step.cl", .group = "signal/nonlinear_step.cl"}},
             columns(digits_[0], length()),
             {.source_factors = twiddles_[0].buffer.get(), .dest_factors = twiddles_[0].buffer.get()});
  }

  void add_middle_pass(Queue& queue, bool is_forward) {
    const Index rest = digits_[2];
    if (is_forward) twiddles_[1] = upload_digit_twiddles(queue, is_double_, digits_[1], rest);
    add_pass(
        queue,
        {.label = "propagate middle digit",
         .forward = is_forward,
         .inverse = !is_forward,
         .source = {.across = true,
                    .factors = is_forward ? Factors::none : Factors::conjugate_twiddles,
                    .step = rest},
         .dest = {.across = true, .factors = is_forward ? Factors::twiddles : Factors::none, .step = rest}},
        columns(digits_[1], digits_[1] * rest),
        {.source_factors = twiddles_[1].buffer.get(), .dest_factors = twiddles_[1].buffer.get()});
  }

  void add_frequency_pass(Queue& queue) {
    const Shape rows{lines_.layout.shape[0], length() / digits_.back(), digits_.back()};
    // The rows' strides keep the axis of pulses from being merged with that of lines.
    frequency_pass_ =
        &add_pass(queue,
                  {.label = "propagate linear step",
                   .forward = true,
                   .inverse = true,
                   .hooks = {.middle = "signal/linear_step.cl", .group = "signal/linear_step.cl"}},
                  Lines::along(lines_.with(Layout::row_major(rows)), 2), {.row_strides = {0, 1}});
  }

  bool is_double_;
  Shape digits_;
  RawView lines_;
  std::array<RawView, 2> twiddles_;
  std::list<Pass> passes_;
  const Pass* frequency_pass_ = nullptr;
  PassLaunches launches_;
};

}  // namespace

template <class T>
struct Propagation<T>::Plan {
  using State = PulseState<T>;

  Plan(Queue& queue, const Shape& field_shape, const PropagationOptions& options)
      : shape(field_shape),
        pulses(element_count(shape) / shape.back()),
        phase_a_power(-options.gamma * options.dz / 2),
        tolerance(options.tolerance),
        max_iterations(options.max_iterations),
        round(queue, std::is_same_v<T, double>, pulses, shape.back()),
        factors(round.upload_factors(queue, half_step_factors(queue, options, shape.back(), round.length()))),
        kept(queue.context(), {pulses, round.samples_in_groups(), kept_reals_a_sample}) {
    const Index shares = ceil_div(pulses * round.time_groups() * Index{sizeof(T)}, Index{sizeof(State)});
    device_states = Array<State>{queue.context(), {pulses + shares}}.sliced(0, 0, pulses);
  }

  void check(const View<std::complex<T>>& field, Index steps, const View<T>& history) const {
    require_shape("propagate: the field", field.raw(), shape);
    if (steps < 0 || steps > INT32_MAX)
      fail("propagate: the steps must be from 0 to {}, not {}", INT32_MAX, steps);
    if (!history) return;
    Shape history_shape = shape;
    history_shape.insert(history_shape.end() - 1, steps);
    require_shape("propagate: the history", history.raw(), history_shape);
    require_separate("propagate", field.raw(), history.raw());
  }

  void start(Queue& queue, const View<std::complex<T>>& field, const View<T>& history) {
    for (Index pulse = 0; State & state : states) {
      state = {.field_offset = offset_of(field.layout(), field.rank() - 1, pulse),
               .history_offset = history ? offset_of(history.layout(), field.rank() - 1, pulse) : 0,
               .guess = state.guess,
               .energy = state.energy};
      ++pulse;
    }
    queue.upload(states, device_states);
  }

  /// If every step takes as many iterations as the last; 0 once all pulses have finished.
  [[nodiscard]] Index rounds_left(Index steps) const {
    Index most = 0;
    for (const State& state : states) {
      const Index a_step = std::max(state.guess, state.iterations) + 1;
      if (state.action != has_finished) most = std::max(most, (steps - state.steps_done) * a_step + 2);
    }
    return most;
  }

  [[nodiscard]] std::string cause_of_failure(const State& state) const {
    const Index step = earlier_steps + state.steps_done + 1;
    if (!std::isfinite(state.energy)) return "the field holds NaN or infinity, or its energy overflows";
    if (!std::isfinite(state.change)) return fmt::format("the field overflowed in step {}", step);
    return fmt::format(
        "step {} did not converge in {} iteration{}: the error is {:.3g}, and the tolerance {:g}; take "
        "shorter steps, or allow more iterations",
        step, max_iterations, max_iterations == 1 ? "" : "s", state.change / state.energy, tolerance);
  }

  void advance(Queue& queue, const View<std::complex<T>>& field, Index steps, const View<T>& history) {
    if (steps == 0 || queue.context().is_dry_run()) return;
    start(queue, field, history);
    const Gate in_time{
        .hooks = {{device_states.native(), kept.native(), field.native(), history.native()},
                  {shape.back(), field.layout().stride(-1), history ? history.layout().stride(-2) : 0,
                   history ? history.layout().stride(-1) : 0},
                  {phase_a_power}}};
    const Gate in_frequency{.hooks = {{device_states.native(), factors.buffer.get()},
                                      {round.time_groups(), steps, max_iterations},
                                      {tolerance}}};
    const Index most_rounds =
        std::clamp<Index>(most_values_a_wait / (pulses * round.length()), 16, most_rounds_a_wait);
    for (Index rounds = rounds_left(steps); rounds > 0; rounds = rounds_left(steps)) {
      for (Index n = std::min(rounds, most_rounds); n > 0; --n) round(queue, in_time, in_frequency);
      queue.download(device_states, states);
      if (const auto failed = std::ranges::find(states, has_failed, &State::action); failed != states.end()) {
        const std::string cause = cause_of_failure(*failed);
        const Index pulse = failed - states.begin();
        states.clear();
        throw PropagationError{cause, pulse};
      }
      if (tell) tell(earlier_steps + std::ranges::min(states, {}, &State::steps_done).steps_done);
    }
    earlier_steps += steps;
  }

  Shape shape;
  Index pulses;
  double phase_a_power;
  double tolerance;
  int max_iterations;
  Round round;
  RawView factors;
  Array<T> kept;
  View<State> device_states;
  std::vector<State> states;  // Empty if there is nothing to resume.
  Index earlier_steps = 0;
  std::function<void(Index)> tell;
};

template <class T>
Propagation<T>::Propagation(Queue& queue, const Shape& shape, const PropagationOptions& options) {
  if (shape.empty()) fail("propagate: the field needs an axis of time");
  require_not_empty("propagate: the field", shape);
  options.validate(shape.back());
  plan_ = std::make_unique<Plan>(queue, shape, options);
}

template <class T>
void Propagation<T>::operator()(Queue& queue, const View<std::complex<T>>& field, Index steps,
                                const View<T>& history) {
  plan_->states.assign(plan_->pulses, {});
  plan_->earlier_steps = 0;
  resume(queue, field, steps, history);
}

template <class T>
void Propagation<T>::resume(Queue& queue, const View<std::complex<T>>& field, Index steps,
                            const View<T>& history) {
  if (plan_->states.empty()) fail("propagate: there is no call to resume");
  plan_->check(field, steps, history);
  plan_->advance(queue, field, steps, history);
}

template <class T>
void Propagation<T>::on_progress(const std::function<void(Index)>& tell) {
  plan_->tell = tell;
}

CLKIT_INSTANTIATE_PLAN(Propagation);

}  // namespace clkit

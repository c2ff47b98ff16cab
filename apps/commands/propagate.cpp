#include "axis_cards.hpp"
#include "clkit/io/linear_axes.hpp"
#include "clkit/signal/propagation.hpp"
#include "commands.hpp"
#include "number_list.hpp"

namespace clkit::cli {
namespace {

// In elements. Larger blocks would be no faster.
constexpr Index largest_field = 16 << 20;
constexpr Index largest_history = 32 << 20;

// A plan works out its factors on the host, as complex doubles, for a line that may be padded.
constexpr Index planning_bytes_a_sample = 40;

/// Pulses go through the device in blocks, and each block's history comes back in parts.
template <class T>
class PulseBlocks {
 public:
  using Complex = std::complex<T>;

  PulseBlocks(Job& job, const ArrayInfo& input, const PropagationOptions& settings, Index steps, Data from,
              Data to)
      : job_(job),
        input_(input),
        settings_(settings),
        from_(std::move(from)),
        to_(std::move(to)),
        history_(to_.side_writers[0]),
        steps_(steps),
        samples_(input.shape.back()),
        pulses_(element_count(input.shape) / samples_) {
    from_.on_moved = to_.on_moved = nullptr;  // Progress is told in steps.
  }

  void run() {
    const stream::Need need = divide();
    Block block{job_.queue(), *this};
    for (Index first = 0; first < pulses_; first += block_pulses_) {
      const Index count = std::min(block_pulses_, pulses_ - first);
      block.plan.on_progress([=, this](Index steps) {
        const double done =
            static_cast<double>(first) + static_cast<double>(count * steps) / static_cast<double>(steps_);
        job_.progress().update(done / static_cast<double>(pulses_),
                               (first + count) * samples_ * Index{sizeof(Complex)});
      });
      read(block.field, first * samples_, count * samples_);
      propagate(block, first, count);
      job_.queue().download_blocks(block.field.sliced(0, 0, count),
                                   [&](Index at, std::span<const Complex> values) {
                                     to_.sink<Complex>()(first * samples_ + at, values);
                                   });
    }
    job_.record({.passes = 1, .blocks = ceil_div(pulses_, block_pulses_), .peak_bytes = need.bytes()});
  }

 private:
  struct Block {
    Block(Queue& queue, const PulseBlocks& all)
        : field(queue.context(), {all.block_pulses_, all.samples_}),
          plan(queue, field.shape(), all.settings_) {
      if (all.history_) history = {queue.context(), {all.block_pulses_ * all.block_steps_, all.samples_}};
    }

    Array<Complex> field;
    Propagation<T> plan;
    Array<T> history;
  };

  stream::Need divide() {
    const stream::Limits limits{job_.budget(), job_.queue().device()};
    block_pulses_ = ceil_div(pulses_, ceil_div(pulses_ * samples_, largest_field));
    block_steps_ =
        history_ ? std::clamp<Index>(largest_history / (block_pulses_ * samples_), 1, steps_) : steps_;
    for (;;) {
      stream::Need need = stream::measure(job_.queue().context(), [&](Queue& dry) {
        const Block block{dry, *this};
      });
      need.host_bytes +=
          job_.queue().staging_bytes(need.largest_buffer_bytes) + planning_bytes_a_sample * samples_;
      if (limits.allow(need)) return need;
      const bool cuts_steps = history_ && block_steps_ > (block_pulses_ > 1 ? 8 : 1);
      if (!cuts_steps && block_pulses_ == 1) throw stream::OverBudget("one pulse " + limits.shortfall(need));
      Index& extent = cuts_steps ? block_steps_ : block_pulses_;
      extent = ceil_div(extent, 2);
    }
  }

  /// Zeros fill up the last block.
  void read(const View<Complex>& field, Index first, Index count) {
    job_.queue().upload_blocks(field, [&](Index at, std::span<Complex> values) {
      const auto given = values.first(std::clamp<Index>(count - at, 0, std::ssize(values)));
      std::ranges::fill(values.subspan(given.size()), Complex{});
      if (given.empty()) return;
      if (input_.is_complex) return from_.source<Complex>()(first + at, given);
      const std::span reals(reinterpret_cast<T*>(given.data()), given.size());
      from_.source<T>()(first + at, reals);
      for (std::size_t n = given.size(); n-- > 0;) given[n] = T{reals[n]};
    });
  }

  void propagate(Block& block, Index first, Index count) try {
    Queue& queue = job_.queue();
    for (Index done = 0; done < steps_; done += block_steps_) {
      const Index steps = std::min(block_steps_, steps_ - done);
      const View<T> history =
          history_
              ? block.history.sliced(0, 0, block_pulses_ * steps).reshaped({block_pulses_, steps, samples_})
              : View<T>{};
      done == 0 ? block.plan(queue, block.field, steps, history)
                : block.plan.resume(queue, block.field, steps, history);
      if (!history_) continue;
      queue.download_blocks(history.sliced(0, 0, count), [&](Index at, std::span<const T> values) {
        for (const Index a_pulse = steps * samples_; !values.empty();) {
          const auto part = values.first(std::min(std::ssize(values), a_pulse - at % a_pulse));
          history_->write(((first + at / a_pulse) * steps_ + done) * samples_ + at % a_pulse, part);
          at += std::ssize(part);
          values = values.subspan(part.size());
        }
      });
    }
  } catch (const PropagationError& error) {
    input_.refuse((pulses_ > 1 ? fmt::format("pulse {}: ", first + error.pulse) : "") + error.what());
  }

  Job& job_;
  const ArrayInfo& input_;
  const PropagationOptions& settings_;
  Data from_;
  Data to_;
  io::Writer* history_;
  Index steps_;
  Index samples_;
  Index pulses_;
  Index block_pulses_ = 1;
  Index block_steps_ = 1;
};

class PropagateCommand final : public StepCommand {
  void declare(Options& options) override {
    const auto to_count = [](const std::string& text) {
      return static_cast<int>(to_integer(text, 1, INT32_MAX));
    };
    options
        .add("--dt", "T", "The time between samples, which run along the last axis",
             store(settings_.dt, to_finite))
        .required();
    options.add("--dz", "Z", "The length of a step", store(settings_.dz, to_finite)).required();
    options.add("--steps", "N", "How many steps to take", store(steps_, to_count)).required();
    options.add("--beta", "B0[,B1...]",
                "Dispersion, as a Taylor series from beta_0 on; beta_2 < 0 is anomalous",
                store_list(settings_.beta, to_finite));
    options.add("--beta-samples", "FILE",
                "In its place, beta for each bin in FFT order: an array file, or @FILE",
                sampled_beta_.setter());
    options.add("--gamma", "G", "The nonlinear coefficient", store(settings_.gamma, to_finite))
        .defaults_to("0");
    options.add("--alpha", "A|FILE",
                "The loss of power a length, negative for gain; or one for each bin, as above",
                alpha_.setter());
    options
        .add("--tol", "E", "A step ends when the squared change over the input's energy is below this",
             store(settings_.tolerance, to_finite))
        .defaults_to("1e-5");
    options
        .add("--max-iter", "N", "Fail if a step needs more iterations",
             store(settings_.max_iterations, to_count))
        .defaults_to("4");
    options.add("--history-out", "FILE", "The power after every step, with a new axis before the last",
                store_output(history_path_));
  }

  void check_usage() const override try {
    if (!settings_.beta.empty() && sampled_beta_.is_given())
      throw Error("give --beta or --beta-samples, not both");
    settings_.validate(1);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  [[nodiscard]] SideOutput history_of(const ArrayInfo& input) const {
    SideOutput history{history_path_, provenance(input.header), false, input.shape};
    history.shape.insert(history.shape.end() - 1, steps_);
    io::set_axis(history.header, 1, {"T", "", 0, settings_.dt});
    if (settings_.dz != 0) io::set_axis(history.header, 2, {"Z", "", settings_.dz, settings_.dz});
    return history;
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    if (input.shape.back() == 1 && element_count(input.shape) > 1)
      input.refuse(fmt::format("time must run along the last axis, but shape {} has 1 sample there",
                               to_string(input.shape)));
    PropagationOptions settings = settings_;
    settings.sampled_beta = sampled_beta_.values(job);
    settings.alpha = alpha_.values(job);
    input.naming_errors([&] { settings.validate(input.shape.back()); });
    job.check_representable("--tol", settings.tolerance);
    job.check_representable("--gamma times --dz", settings.gamma * settings.dz);
    return {
        .output = {input.name, input.shape, input.header, true},
        .more_outputs = {history_of(input)},
        .whole = [=, &job, steps = steps_](const Data& from, const Data& to) {
          job.in_precision([&]<class T>(T) { PulseBlocks<T>{job, input, settings, steps, from, to}.run(); });
          job.report().add({"steps", steps});
          job.report().add({"distance", static_cast<double>(steps) * settings.dz});
        }};
  }

  PropagationOptions settings_;
  NumberList sampled_beta_;
  NumberList alpha_;
  Index steps_ = 1;
  std::string history_path_;
};

void declare_command(Options program) {
  add_step_command(
      program.command(
          "propagate", "Solve the nonlinear Schroedinger equation by split steps",
          "propagate pulse.npy --dt 0.08 --dz 0.01 --steps 157 --beta 0,0,-1 --gamma 1 -o out.npy"),
      std::make_shared<PropagateCommand>());
}

const CommandEntry entry{390, declare_command};

}  // namespace
}  // namespace clkit::cli

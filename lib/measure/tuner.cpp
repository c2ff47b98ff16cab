#include "clkit/measure/tuner.hpp"

#include <cmath>
#include <numeric>

#include "clkit/runtime/tuning.hpp"
#include "measure/rig.hpp"
#include "measure/runs.hpp"
#include "measure/timing.hpp"
#include "runtime/fail.hpp"
#include "runtime/parameters.hpp"

namespace clkit::measure {
namespace {

constexpr int rounds = 9;

/// What a winner may cost any one kernel.
constexpr double largest_loss = 1.05;

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.) / static_cast<double>(values.size());
}

/// For each round, the logarithm of the candidate's speed-up. They take turns, so that drift hits both.
std::vector<double> race(Queue& queue, const Call& candidate, const Call& incumbent) {
  std::array timers{BatchTimer{queue, candidate}, BatchTimer{queue, incumbent}};
  std::vector<double> gains(rounds);
  for (int round = 0; round < rounds; ++round) {
    for (const int turn : {round % 2, 1 - round % 2})
      gains[round] += (turn == 0 ? -1 : 1) * std::log(timers[turn].seconds_a_call());
  }
  return gains;
}

class Search {
 public:
  Search(const Device& device, const TuneOptions& options, const std::vector<Workload>& all)
      : device_(device),
        options_(options),
        workloads_(all),
        results_{device.tuning ? *device.tuning : stored_tuning(device), fitting_side(device, options.side)} {
  }

  TuneResults run() {
    const std::vector<std::string> names = select_names(parameter_names(), options_.only);
    std::vector<const Parameter*> chosen;
    for (const Parameter& parameter : parameters()) {
      const Index candidates = std::ssize(parameter.candidates(device_));
      if (candidates == 0 || std::ranges::count(names, parameter.name) == 0) continue;
      chosen.push_back(&parameter);
      trial_count_ += candidates;
    }
    for (const Parameter* parameter : chosen) {
      if (!settle(*parameter)) results_.unfinished.emplace_back(parameter->name);
    }
    return results_;
  }

 private:
  [[nodiscard]] bool is_late() const { return watch_.seconds() > options_.seconds; }

  /// False if the time ran out.
  bool settle(const Parameter& parameter) {
    const std::string name{parameter.name};
    Tuning best = results_.tuning;
    best.erase(name);
    std::vector<Trial> trials;
    for (const int value : parameter.candidates(device_)) {
      if (is_late()) return false;
      if (options_.on_step)
        options_.on_step(trials_started_++, trial_count_, fmt::format("{} {}", name, value));
      Tuning candidate = best;
      candidate[name] = value;
      Trial& trial = trials.emplace_back(Trial{name, value});
      if (!rig_) rig_.emplace(device_, results_.side);
      try {
        if (!judge(trial, candidate, best)) return false;
      } catch (const Error& error) {
        trial.verdict = "failed";
        trial.detail += fmt::format(": {}", error.what());
      }
      // A wrong kernel may have written anywhere.
      if (trial.verdict == "failed" || trial.verdict == "wrong") rig_.reset();
      if (trial.verdict == "faster") best = std::move(candidate);
    }
    results_.trials.insert(results_.trials.end(), trials.begin(), trials.end());
    results_.tuning = std::move(best);
    if (options_.on_settled) options_.on_settled(results_.tuning);
    return true;
  }

  /// Fills in the trial; false if the time ran out.
  bool judge(Trial& trial, const Tuning& candidate, const Tuning& incumbent) {
    std::vector<double> totals(rounds);
    int races = 0;
    // The second side is no power of two, as most images' are not: 3000 for 8192.
    for (const Index side : {results_.side, results_.side * 375 / 1024}) {
      for (const Workload& workload : workloads_) {
        if (!depends_on(workload, trial.parameter)) continue;
        if (is_late()) return false;
        trial.detail = fmt::format("{} of {}", workload.name, to_string(workload.shape(side)));
        const Call call = rig_->plan(workload, side, candidate);
        if (!rig_->agree(call, rig_->plan(workload, side, Tuning{}))) {
          trial.verdict = "wrong";
          return true;
        }
        const std::vector<double> gains = race(rig_->queue(), call, rig_->plan(workload, side, incumbent));
        if (const double speedup = std::exp(quantile(gains, 0.5));
            speedup < 1 / largest_loss && quantile(gains, 0.75) < 0) {
          trial.verdict = "slower";
          trial.speedup = speedup;
          return true;
        }
        std::ranges::transform(totals, gains, totals.begin(), std::plus{});
        ++races;
      }
    }
    for (double& total : totals) total /= std::max(races, 1);
    trial = {trial.parameter, trial.value, beats_noise(totals) ? "faster" : "same", std::exp(mean(totals))};
    return true;
  }

  const Device& device_;
  const TuneOptions& options_;
  const std::vector<Workload>& workloads_;
  TuneResults results_;
  Stopwatch watch_;
  std::optional<Rig> rig_;
  Index trial_count_ = 0;
  Index trials_started_ = 0;
};

}  // namespace

bool beats_noise(const std::vector<double>& gains) {
  const double gain = mean(gains);
  double squares = 0;
  for (const double each : gains) squares += (each - gain) * (each - gain);
  const auto count = static_cast<double>(gains.size());
  return gain - 3 * std::sqrt(squares / (count - 1) / count) > std::log(1.02);
}

std::vector<std::string> parameter_names() {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters()) names.emplace_back(parameter.name);
  return names;
}

TuneResults tune(const Device& device, const TuneOptions& options) {
  return tune(device, options, workloads());
}

TuneResults tune(const Device& device, const TuneOptions& options, const std::vector<Workload>& all) {
  return Search{device, options, all}.run();
}

}  // namespace clkit::measure

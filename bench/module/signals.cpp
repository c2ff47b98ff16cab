#include "clkit/signal/propagation.hpp"
#include "clkit/signal/spectrogram.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

void plan_spectrogram(Job& job, const Settings& settings) {
  auto plan = std::make_shared<Spectrogram<Real>>(job.queue, job.shape(),
                                                  SpectrogramOptions{.nfft = settings.values.at("nfft")});
  if (!settings.values.at("is_dense")) job.output = plan->allocate_output(job.queue.context());
  job.enqueue = [&job, plan](const View<Real>& input) { (*plan)(job.queue, input, job.output); };
}

void plan_propagation(Job& job, const Settings& settings) {
  const auto& values = settings.values;
  const auto field = as_complex(job.output);
  auto plan = std::make_shared<Propagation<Real>>(job.queue, field.shape(),
                                                  PropagationOptions{.dt = values.at("dt"),
                                                                     .dz = values.at("dz"),
                                                                     .beta = {0, 0, values.at("beta2")},
                                                                     .gamma = values.at("gamma")});
  job.enqueue = [&job, plan, field, steps = values.at("steps").get<Index>()](const View<Real>& input) {
    job.copy_to_output(input);
    (*plan)(job.queue, field, steps);
  };
}

const Operations operations{{"spectrogram", plan_spectrogram}, {"propagate", plan_propagation}};

}  // namespace
}  // namespace clkit::bench

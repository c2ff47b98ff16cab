// The operand holds the samples' (u, v, w).
#include "clkit/radio/direct_prediction.hpp"
#include "clkit/radio/gridder.hpp"
#include "clkit/radio/weights.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

Baselines upload_baselines(Job& job, const Settings& settings) {
  return job.queue.upload(std::vector<double>{settings.operand.begin(), settings.operand.end()},
                          settings.operand_shape);
}

SkyGrid sky_of(const Settings& settings) {
  const nlohmann::json& values = settings.values;
  return {values.at("height"), values.at("width"), values.at("pixel"), values.at("pixel")};
}

auto make_gridder(Job& job, const Settings& settings) {
  const GridderOptions options{.max_samples = settings.operand_shape[0],
                               .max_w = settings.values.at("max_w"),
                               .epsilon = settings.values.at("epsilon")};
  return std::make_shared<Gridder<Real>>(job.queue, sky_of(settings), options);
}

void plan_dirty_image(Job& job, const Settings& settings) {
  job.enqueue = [&job, gridder = make_gridder(job, settings),
                 uvw = upload_baselines(job, settings)](const View<Real>& values) {
    gridder->add(job.queue, {uvw, as_complex(values)});
    gridder->take(job.queue, job.output);
  };
}

void plan_prediction(Job& job, const Settings& settings) {
  job.enqueue = [&job, gridder = make_gridder(job, settings),
                 uvw = upload_baselines(job, settings)](const View<Real>& image) {
    gridder->predict(job.queue, image, uvw, as_complex(job.output));
  };
}

/// The input, rows of (l, m, flux), goes into the plan.
void plan_direct_prediction(Job& job, const Settings& settings) {
  const std::vector<Real> rows = job.queue.download(job.inputs[0]);
  std::vector<PointSource> sources;
  for (std::size_t i = 0; i < rows.size(); i += 3) sources.push_back({rows[i], rows[i + 1], {rows[i + 2]}});
  auto prediction = std::make_shared<DirectPrediction<Real>>(job.queue, sources);
  job.enqueue = [&job, prediction, uvw = upload_baselines(job, settings)](const View<Real>&) {
    prediction->predict(job.queue, uvw, as_complex(job.output));
  };
}

void plan_briggs_weights(Job& job, const Settings& settings) {
  auto imaging = std::make_shared<ImagingWeights<Real>>(job.queue, sky_of(settings));
  // Later calls add the same samples again, which scales the sums and leaves Briggs' densities as they are.
  job.enqueue = [&job, imaging, uvw = upload_baselines(job, settings)](const View<Real>& weights) {
    imaging->grid_weights(job.queue, uvw, weights);
    imaging->density_weights(job.queue, Weighting::briggs);
    imaging->apply(job.queue, uvw, weights, job.output);
  };
}

const Operations operations{{"dirty-image", plan_dirty_image},
                            {"predict-image", plan_prediction},
                            {"predict-sources", plan_direct_prediction},
                            {"briggs-weights", plan_briggs_weights}};

}  // namespace
}  // namespace clkit::bench

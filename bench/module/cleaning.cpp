#include "clkit/radio/clean.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

/// The output is the residual, which each call first sets to the dirty image.
void plan_clean(Job& job, const Settings& settings) {
  const Array<Real> psf{job.queue.context(), settings.operand_shape};
  job.queue.upload(settings.operand, psf);
  auto clean = std::make_shared<Clean<Real>>(job.queue, job.shape(), psf, CleanOptions{.border = 0});
  const View<Real> model = job.queue.upload(std::vector<Real>(job.output.size()), job.shape());
  const CleanLimits limits{.components = settings.values.at("components"), .sigmas = 0, .major_gain = 1};
  job.enqueue = [&job, clean, model, limits](const View<Real>& dirty) {
    job.copy_to_output(dirty);
    (*clean)(job.queue, job.output, model, limits);
  };
}

const Operations operations{{"clean", plan_clean}};

}  // namespace
}  // namespace clkit::bench

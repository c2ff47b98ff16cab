#include "clkit/radio/clean.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

/// The output is the residual, which each call first sets to the dirty image.
void plan_clean(Job& job, const Settings& settings) {
  const Array<float> psf{job.queue.context(), settings.operand_shape};
  job.queue.upload(settings.operand, psf);
  auto clean = std::make_shared<Clean<float>>(job.queue, job.shape(), psf, CleanOptions{.border = 0});
  const View<float> model = job.queue.upload(std::vector<float>(job.output.size()), job.shape());
  const CleanLimits limits{.components = settings.values.at("components"), .sigmas = 0, .major_gain = 1};
  job.enqueue = [&job, clean, model, limits](const View<float>& dirty) {
    const Index bytes = dirty.raw().bytes();
    job.queue.record("copy", 2 * bytes, [&](cl_event* event) {
      return clEnqueueCopyBuffer(job.queue.native(), dirty.native(), job.output.native(), 0, 0, bytes, 0,
                                 nullptr, event);
    });
    (*clean)(job.queue, job.output, model, limits);
  };
}

const Operations operations{{"clean", plan_clean}};

}  // namespace
}  // namespace clkit::bench

// VkFFT as a peer, on the same OpenCL queue as clkit.

#include <string>

#include "clkit/error.hpp"
#include "job.hpp"

#define VKFFT_BACKEND 3  // OpenCL
#include <vkFFT.h>

namespace clkit::bench {
namespace {

void check(VkFFTResult result) {
  if (result != VKFFT_SUCCESS) throw Error{"VkFFT error " + std::to_string(result)};
}

/// A transform from a row-major input to `output`. VkFFT keeps the addresses of the handles held here.
class Transform {
 public:
  Transform(const Queue& queue, const Shape& shape, const View<Real>& output,
            const std::function<void(VkFFTConfiguration&)>& configure)
      : device_(queue.device().id),
        context_(queue.context().native()),
        queue_(queue.native()),
        output_(output.native()),
        output_bytes_(output.raw().bytes()) {
    VkFFTConfiguration configuration{};
    configuration.device = &device_;
    configuration.context = &context_;
    configuration.buffer = &output_;
    configuration.bufferSize = &output_bytes_;
    configuration.doublePrecision = std::is_same_v<Real, double>;
    configuration.isInputFormatted = 1;
    configuration.inputBuffer = &input_;
    configuration.FFTdim = shape.size();
    Index stride = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Index extent = shape[shape.size() - 1 - axis];
      stride *= extent;
      configuration.size[axis] = extent;
      configuration.inputBufferStride[axis] = stride;
    }
    configure(configuration);
    check(initializeVkFFT(&application_, configuration));
  }
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  ~Transform() { deleteVkFFT(&application_); }

  void operator()(const View<Real>& input, cl_mem spectrum = nullptr) {
    input_ = input.native();
    spectrum_ = spectrum;
    VkFFTLaunchParams launch{};
    launch.commandQueue = &queue_;
    launch.inputBuffer = &input_;
    if (spectrum_) launch.kernel = &spectrum_;
    check(VkFFTAppend(&application_, -1, &launch));
  }

 private:
  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
  cl_mem input_ = nullptr;
  cl_mem spectrum_ = nullptr;
  cl_mem output_;
  std::uint64_t output_bytes_;
  VkFFTApplication application_{};
};

/// Circular convolution with the operand, which has the input's shape. Output rows are 2 values longer.
void plan_vkfft_convolution(Job& job, const Settings& settings) {
  const View<Real> kernel = Array<Real>{job.queue.context(), job.shape()};
  const View<Real> spectrum = Array<Real>{job.queue.context(), job.output.shape()};
  job.queue.upload(settings.operand, kernel);
  Transform transform_kernel{job.queue, job.shape(), spectrum, [](VkFFTConfiguration& configuration) {
                               configuration.performR2C = 1;
                               configuration.kernelConvolution = 1;
                             }};
  transform_kernel(kernel);
  job.queue.finish();

  auto convolve =
      std::make_shared<Transform>(job.queue, job.shape(), job.output, [](VkFFTConfiguration& configuration) {
        configuration.performR2C = 1;
        configuration.performConvolution = 1;
        configuration.normalize = 1;
      });
  job.enqueue = [convolve, spectrum](const View<Real>& input) { (*convolve)(input, spectrum.native()); };
}

/// The forward complex transform over all axes.
void plan_vkfft_transform(Job& job, const Settings&) {
  auto transform = std::make_shared<Transform>(
      job.queue, as_complex(job.output).shape(), job.output,
      [](VkFFTConfiguration& configuration) { configuration.makeForwardPlanOnly = 1; });
  job.enqueue = [transform](const View<Real>& input) { (*transform)(input); };
}

const Operations operations{{"vkfft-convolution", plan_vkfft_convolution}, {"vkfft", plan_vkfft_transform}};

}  // namespace
}  // namespace clkit::bench

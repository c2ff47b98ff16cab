#include <algorithm>
#include <cmath>

#include "clkit/io/wcs.hpp"
#include "clkit/stream/convolution.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

bool is_centred(ConvolutionMode mode) {
  return mode == ConvolutionMode::same || mode == ConvolutionMode::circular;
}

// The pixel on which the kernel's middle sample puts an input pixel takes that pixel's coordinates.
io::Header shifted_header(const ArrayInfo& input, const Shape& kernel, const ConvolutionOptions& options) {
  io::Header header = input.header;
  if (is_centred(options.mode)) return header;
  for (int axis = std::max(0, input.rank() - static_cast<int>(kernel.size())); axis < input.rank(); ++axis) {
    const Index length = kernel.end()[axis - input.rank()];
    const Index middle = options.correlate ? (length - 1) / 2 : length / 2;
    const Index cropped =
        options.mode == ConvolutionMode::valid ? std::min(input.shape[axis], length) - 1 : 0;
    io::shift_axis(header, input.shape, axis, middle - cropped);
  }
  return header;
}

class ConvolveCommand final : public StepCommand {
  void declare(Options& options) override {
    using enum ConvolutionMode;
    using enum NanTreatment;
    options
        .add("KERNEL", "FILE", "Its rank sets how many of the last axes are convolved", store(kernel_path_))
        .required();
    options
        .choice("--mode", "The result's extent", settings_.mode,
                {{"same", same}, {"full", full}, {"valid", valid}, {"circular", circular}})
        .defaults_to("same");
    options
        .choice("--nan", "What becomes of NaN and infinity", settings_.nan,
                {{"propagate", propagate}, {"interpolate", interpolate}, {"zero", zero}})
        .defaults_to("propagate");
    options.add(
        "--origin", "Y,X", "The kernel sample that lands on the output pixel (default: length / 2)",
        store_list(settings_.origin, [](const std::string& text) { return to_integer(text, 0, 1 << 30); }));
    options.flag("--correlate", "Do not flip the kernel", settings_.correlate);
    options.flag("--normalize", "Divide the kernel by its sum", settings_.normalize);
    declare_engine(options, settings_.engine);
  }

  void check_usage() const override {
    if (!settings_.origin.empty() && !is_centred(settings_.mode))
      throw UsageError("--origin needs --mode same or circular");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    io::Reader& reader = job.open_auxiliary(kernel_path_);
    const ArrayInfo kernel = array_info(reader);
    const Shape shape =
        kernel.naming_errors([&] { return convolution_shape(input.shape, kernel.shape, settings_); });
    kernel_ = read_whole<double>(reader);
    check_values(kernel);
    note_stale_beam(job, input);
    Step step{{input.name, shape,
               input.naming_errors([&] { return shifted_header(input, kernel.shape, settings_); })}};
    step.whole = [this, kernel, shape, &job](const Data& from, const Data& to) {
      run_stream_job(job, from, to, shape, [&](Queue& queue, const auto&... rest) {
        return job.in_precision([&]<class T>(T) {
          return stream::convolve<T>(queue, taps<T>(), kernel.shape, settings_, rest...);
        });
      });
    };
    // Blocks can be shared with other commands as long as the budget need not count the host's kernel.
    if (kernel_.size() <= 1 << 14) {
      step.axes = stream::convolution_axes(input.shape, kernel.shape, settings_);
      step.plan = planner(job, [this, kernel]<class T>(T, Queue& queue, const Shape& block_shape) {
        return [plan = Convolution<T>{queue, block_shape, taps<T>(), kernel.shape, settings_}](
                   Queue& on, const stream::Block& block) mutable {
          plan(on, block.input<T>(), block.output<T>());
        };
      });
    }
    return step;
  }

  template <class T>
  [[nodiscard]] std::vector<T> taps() const {
    return {kernel_.begin(), kernel_.end()};
  }

  // The plan would refuse these too, but only once the device is open.
  void check_values(const ArrayInfo& kernel) const {
    double sum = 0;
    for (const double tap : kernel_) {
      if (std::isfinite(tap)) {
        sum += tap;
      } else if (settings_.nan == NanTreatment::propagate) {
        kernel.refuse("the kernel has values that are not finite");
      }
    }
    if (sum == 0 && (settings_.normalize || settings_.nan == NanTreatment::interpolate)) {
      kernel.refuse("the kernel's sum is 0, so it can neither be normalised nor interpolate");
    }
  }

  std::string kernel_path_;
  std::vector<double> kernel_;
  ConvolutionOptions settings_;
};

}  // namespace

void add_convolve(Options program) {
  add_step_command(program.command("convolve", "Convolve or correlate each plane with a kernel",
                                   "convolve image.fits psf.fits --normalize -o blurred.fits"),
                   std::make_shared<ConvolveCommand>());
}

}  // namespace clkit::cli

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
        "--origin", "[[Z,]Y,]X", "The kernel sample that lands on the output pixel (default: length / 2)",
        store_list(settings_.origin, [](const std::string& text) { return to_integer(text, 0, 1 << 30); }));
    options.flag("--correlate", "Do not flip the kernel, but conjugate it", settings_.correlate);
    options.flag("--normalize", "Divide the kernel by its sum", settings_.normalize);
    declare_engine(options, settings_.engine);
  }

  void check_usage() const override {
    if (!settings_.origin.empty() && !is_centred(settings_.mode))
      throw UsageError("--origin needs --mode same or circular");
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  Step plan(Job& job, const ArrayInfo& input) override {
    if (numbers_.empty()) read_kernel(*io::open_reader(kernel_path_), input);
    if (!kernel_.is_complex) job.open_auxiliary(kernel_path_);  // for its notices
    const Shape shape = result_shape(input);
    note_stale_beam(job, input);
    const bool is_complex = input.is_complex || kernel_.is_complex;
    Step step{{input.name, shape,
               input.naming_errors([&] { return shifted_header(input, kernel_.shape, settings_); }),
               is_complex}};
    step.whole = [this, shape, is_complex, &job](const Data& from, const Data& to) {
      run_stream_job(job, from, to, shape, [&](Queue& queue, const auto&... rest) {
        const auto convolve = [&]<class T>(T) {
          return stream::convolve<T>(queue, taps<T>(), kernel_.shape, settings_, rest...);
        };
        return job.in_precision(
            [&]<class T>(T) { return is_complex ? convolve(std::complex<T>{}) : convolve(T{}); });
      });
    };
    // Blocks can be shared with other commands as long as the budget need not count the host's kernel.
    if (!is_complex && numbers_.size() <= 1 << 14) {
      step.axes = stream::convolution_axes(input.shape, kernel_.shape, settings_);
      step.plan = planner(job, [this]<class T>(T, Queue& queue, const Shape& block_shape) {
        return [plan = Convolution<T>{queue, block_shape, taps<T>(), kernel_.shape, settings_}](
                   Queue& on, const stream::Block& block) mutable {
          plan(on, block.input<T>(), block.output<T>());
        };
      });
    }
    return step;
  }

  [[nodiscard]] Shape result_shape(const ArrayInfo& input) const {
    return kernel_.naming_errors([&] { return convolution_shape(input.shape, kernel_.shape, settings_); });
  }

  void read_kernel(io::Reader& reader, const ArrayInfo& input) {
    kernel_ = array_info(reader);
    std::ignore = result_shape(input);  // so that swapped operands are refused before a whole cube is read
    const Index count = element_count(kernel_.shape);
    numbers_.resize(kernel_.is_complex ? 2 * count : count);
    reader.read_numbers(0, count, numbers_.data());
    kernel_.naming_errors([&] {
      const std::span pairs{reinterpret_cast<const std::complex<double>*>(numbers_.data()),
                            numbers_.size() / 2};
      return kernel_.is_complex ? checked_kernel_sum(pairs, settings_)
                                : checked_kernel_sum<double>(numbers_, settings_);
    });
  }

  [[nodiscard]] std::complex<double> tap(std::size_t number) const {
    return kernel_.is_complex ? std::complex{numbers_[2 * number], numbers_[2 * number + 1]}
                              : numbers_[number];
  }

  template <class T>
  [[nodiscard]] std::vector<T> taps() const {
    if constexpr (std::is_floating_point_v<T>) {
      return {numbers_.begin(), numbers_.end()};
    } else {
      std::vector<T> values(element_count(kernel_.shape));
      for (std::size_t number = 0; number < values.size(); ++number)
        values[number] = static_cast<T>(tap(number));
      return values;
    }
  }

  std::string kernel_path_;
  ArrayInfo kernel_;
  std::vector<double> numbers_;  // of the kernel: two for each complex tap
  ConvolutionOptions settings_;
};

void declare_command(Options program) {
  add_step_command(program.command("convolve", "Convolve or correlate each plane with a kernel",
                                   "convolve image.fits psf.fits --normalize -o blurred.fits"),
                   std::make_shared<ConvolveCommand>());
}

const CommandEntry entry{130, declare_command};

}  // namespace
}  // namespace clkit::cli

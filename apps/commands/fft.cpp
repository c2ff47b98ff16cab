#include "clkit/stream/fft.hpp"

#include <numeric>

#include "axis_cards.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

using stream::ComplexPart;

io::Header transformed_header(const ArrayInfo& input, const stream::FftJob& job) {
  io::Header header = provenance(input.header);
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    const int n = input.rank() - axis;
    const bool is_halved = job.is_real && axis == job.options.axes.back();
    if (std::ranges::count(job.options.axes, axis) == 0 || job.shape[axis] == 1) {
      copy_axis(input.header, n, header, n);
    } else if (job.direction == FftDirection::forward && (is_halved || job.is_centred)) {
      header.set_text(fmt::format("CUNIT{}", n), "pixel-1");
      header.set_number(fmt::format("CRVAL{}", n), 0);
      header.set_integer(fmt::format("CRPIX{}", n), is_halved ? 1 : job.shape[axis] / 2 + 1);
      header.set_number(fmt::format("CDELT{}", n), 1 / static_cast<double>(job.shape[axis]));
    }
  }
  return header;
}

class FftCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--axes", "N[,N...]", "The axes to transform (default: all)",
                store_list(settings_.options.axes, to_axis));
    options.flag("--inverse", "From a spectrum back to its array", is_inverse_);
    options.flag("--real", "The array is real, and the spectrum has bins 0 to N/2 of the last of --axes",
                 settings_.is_real);
    options.add("--length", "N", "With --real --inverse: that axis's length in the result",
                store(length_, [](const std::string& text) { return to_integer(text, 1, Index{1} << 48); }));
    options
        .choice("--norm",
                "The direction that is divided by the number of points; ortho divides both by its root",
                settings_.options.norm,
                {{"backward", FftNorm::backward}, {"ortho", FftNorm::ortho}, {"forward", FftNorm::forward}})
        .defaults_to("backward");
    options.flag("--shift", "The spectrum has bin 0 in the middle", settings_.is_centred);
    options.choice("--part", "Keep this of a complex result, which FITS can then hold", settings_.part,
                   {{"real", ComplexPart::real},
                    {"imaginary", ComplexPart::imaginary},
                    {"amplitude", ComplexPart::amplitude},
                    {"power", ComplexPart::power},
                    {"phase", ComplexPart::phase}});
    declare_engine(options, settings_.options.engine);
  }

  void check_usage() const override {
    const bool ends_real = is_inverse_ && settings_.is_real;
    if (length_ && !ends_real) throw UsageError("--length needs --real and --inverse");
    if (ends_real && settings_.part != ComplexPart::both)
      throw UsageError("--part: with --real and --inverse the result is real");
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  Step plan(Job& job, const ArrayInfo& input) override {
    const stream::FftJob transform = transform_of(input);
    const bool ends_real = transform.is_real_inverse();
    const Shape shape =
        ends_real ? transform.shape : input.naming_errors([&] { return transform.spectrum_shape(); });
    return {.output = {input.name, shape,
                       input.naming_errors([&] { return transformed_header(input, transform); }),
                       !ends_real && transform.part == ComplexPart::both},
            .whole = [=, &job](const Data& from, const Data& to) {
              run_stream_job(job, from, to, shape, [&](Queue& queue, const auto&... rest) {
                return stream::fft(queue, transform, rest...);
              });
            }};
  }

  [[nodiscard]] stream::FftJob transform_of(const ArrayInfo& input) const {
    stream::FftJob transform = settings_;
    transform.shape = input.shape;
    transform.direction = is_inverse_ ? FftDirection::inverse : FftDirection::forward;
    std::vector<int>& axes = transform.options.axes;
    input.check_axes(axes);
    for (int& axis : axes) axis = input.checked_axis(axis);
    if (axes.empty()) {
      axes.resize(input.rank());
      std::iota(axes.begin(), axes.end(), 0);
    }
    if (transform.is_real_inverse()) transform.shape[axes.back()] = real_length(input, axes.back());
    if (transform.is_real && !is_inverse_ && input.is_complex)
      input.refuse("holds complex values, and --real needs real ones");
    return transform;
  }

  [[nodiscard]] Index real_length(const ArrayInfo& input, int axis) const {
    const Index bins = input.shape[axis];
    if (length_ && *length_ / 2 + 1 == bins) return *length_;
    const std::string choices = bins == 1 ? "1" : fmt::format("{} or {}", 2 * bins - 2, 2 * bins - 1);
    const std::string cause = fmt::format("the {} bins of axis {} need --length {}", bins, axis, choices);
    if (!length_) throw UsageError(input.name + ": " + cause);
    input.refuse(fmt::format("{}, not {}", cause, *length_));
  }

  stream::FftJob settings_;
  bool is_inverse_ = false;
  std::optional<Index> length_;
};

void declare_command(Options program) {
  add_step_command(program.command("fft", "The discrete Fourier transform, of any length and size",
                                   "fft image.fits --shift --part amplitude -o amplitude.fits"),
                   std::make_shared<FftCommand>());
}

const CommandEntry entry{140, declare_command};

}  // namespace
}  // namespace clkit::cli

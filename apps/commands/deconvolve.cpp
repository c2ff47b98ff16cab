#include <algorithm>
#include <numeric>

#include "clkit/io/frames.hpp"
#include "clkit/signal/deconvolution.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"
#include "psf_file.hpp"

namespace clkit::cli {
namespace {

enum class Method { richardson_lucy, least_squares };

constexpr const char* about_negatives =
    "; give --zero-negative to count them as 0, or --method least-squares";

double to_non_negative(const std::string& text) {
  const double number = to_finite(text);
  if (number < 0) throw Error("'" + text + "' is negative");
  return number;
}

class DeconvolveCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("PSF", "FILE", "Its rank sets how many of the last axes are deconvolved", store(psf_path_))
        .required();
    options
        .choice("--method", "For counts, or for any values", method_,
                {{"richardson-lucy", Method::richardson_lucy}, {"least-squares", Method::least_squares}})
        .defaults_to("richardson-lucy");
    options.add("--iters", "N", "The iterations (default: 50, or for least squares at most 1000)",
                store(iterations_, [](const std::string& text) {
                  return static_cast<int>(to_integer(text, 1, 1'000'000));
                }));
    options.flag("--zero-negative", "Richardson-Lucy: count negative data and PSF values as 0",
                 zeroes_negative_);
    options.add("--weight", "W", "Least squares: the weight of the squared gradient (default: 0.01)",
                store(weight_, to_non_negative));
    options.add("--tol", "T", "Least squares: the relative residual to reach (default: 1e-6)",
                store(tolerance_, to_non_negative));
  }

  void check_usage() const override {
    if (method_ == Method::richardson_lucy && (weight_ || tolerance_))
      throw UsageError("--weight and --tol need --method least-squares");
    if (method_ == Method::least_squares && zeroes_negative_)
      throw UsageError("--zero-negative needs --method richardson-lucy");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    read_psf(job.open_auxiliary(psf_path_), input);
    note_stale_beam(job, input);
    note_distant_peak(job);
    if (psf_.shape.back() > 1) note_mixed_channels(job, input);
    return {
        {input.name, input.shape, input.header},
        stream::same_axes(input.rank(), psf_rank(psf_.shape)),
        method_ == Method::richardson_lucy ? lucy_planner(job, input) : least_squares_planner(job, input)};
  }

  void read_psf(io::Reader& reader, const ArrayInfo& input) {
    psf_ = array_info(reader);
    // Before it is read, in case the operands are swapped.
    check_axes(input);
    if (psf_rank(psf_.shape) > 1) require_same_pixels(input, psf_);
    taps_ = read_whole<double>(reader);
    for (double& tap : taps_) {
      if (tap >= 0 || method_ != Method::richardson_lucy) continue;
      if (tap < 0 && !zeroes_negative_)
        psf_.refuse(std::string("Richardson-Lucy needs a PSF without negative values") + about_negatives);
      tap = std::max(tap, 0.);
    }
    psf_.naming_errors([&] { check_psf<double>(input.shape, taps_, psf_.shape); });
    // Here, since float32 may not hold the file's values.
    const double sum = std::accumulate(taps_.begin(), taps_.end(), 0.);
    for (double& tap : taps_) tap /= sum;
  }

  void check_axes(const ArrayInfo& input) const {
    const int rank = psf_rank(psf_.shape);
    if (rank > std::min(input.rank(), 3)) {
      psf_.refuse(
          fmt::format("a PSF of shape {} has more axes than {}", to_string(psf_.shape),
                      rank > 3 ? "the 3 that can be deconvolved" : "the input's " + to_string(input.shape)));
    }
    if (rank < 3 || psf_.shape.end()[-3] != input.shape.end()[-3]) return;
    for (const ArrayInfo* array : {&psf_, &input}) {
      const std::string type = array->header.text("CTYPE3").value_or("");
      if (!io::parts_unlike_planes(type)) continue;
      psf_.refuse(
          fmt::format("has a plane for each {} plane of {}, and as a PSF of three axes it would mix them; "
                      "deconvolve each plane with its own",
                      type, input.name));
    }
  }

  /// As when the PSF is in the order of an FFT, or the operands are swapped.
  void note_distant_peak(Job& job) const {
    const Index peak = std::ranges::max_element(taps_) - taps_.begin();
    Index centre = 0;
    bool is_distant = false;
    Index stride = std::ssize(taps_);
    for (const Index extent : psf_.shape) {
      stride /= extent;
      centre += extent / 2 * stride;
      is_distant =
          is_distant || std::abs(peak / stride % extent - extent / 2) > std::max<Index>(extent / 4, 1);
    }
    if (is_distant && taps_[centre] < taps_[peak] / 100)
      job.report().add_notice(
          psf_.name,
          "the PSF peaks far from its middle, which is taken as its centre, so the result is shifted");
  }

  template <class T>
  [[nodiscard]] std::vector<T> taps() const {
    return {taps_.begin(), taps_.end()};
  }

  [[nodiscard]] stream::Planner lucy_planner(const Job& job, const ArrayInfo& input) const {
    RichardsonLucyOptions options{.zeroes_negative = zeroes_negative_};
    options.iterations = iterations_.value_or(options.iterations);
    return planner(job, [this, options, name = input.name]<class T>(T, Queue& queue, const Shape& shape) {
      return [name, solve = RichardsonLucy<T>{queue, shape, taps<T>(), psf_.shape, options}](
                 Queue& on, const stream::Block& block) mutable {
        try {
          solve(on, block.input<T>(), block.output<T>());
        } catch (const NegativeData& error) {
          throw Error(fmt::format("{}: {}{}", name, error.what(), about_negatives));
        }
      };
    });
  }

  [[nodiscard]] stream::Planner least_squares_planner(Job& job, const ArrayInfo& input) const {
    LeastSquaresOptions options;
    options = {weight_.value_or(options.weight), iterations_.value_or(options.iterations),
               tolerance_.value_or(options.tolerance)};
    const std::string notice =
        fmt::format("the fit did not reach --tol {} in {} iterations; raise --iters or --weight",
                    options.tolerance, options.iterations);
    const auto note_failure = [&job, name = input.name, notice] { job.report().add_notice(name, notice); };
    return planner(job, [this, options, note_failure]<class T>(T, Queue& queue, const Shape& shape) {
      return [options, note_failure,
              solve = LeastSquaresDeconvolution<T>{queue, shape, taps<T>(), psf_.shape, options}](
                 Queue& on, const stream::Block& block) mutable {
        if (solve(on, block.input<T>(), block.output<T>()).residual > options.tolerance) note_failure();
      };
    });
  }

  std::string psf_path_;
  Method method_ = Method::richardson_lucy;
  std::optional<int> iterations_;
  std::optional<double> weight_;
  std::optional<double> tolerance_;
  bool zeroes_negative_ = false;
  ArrayInfo psf_;
  std::vector<double> taps_;
};

void declare_command(Options program) {
  add_step_command(program.command("deconvolve", "Undo a blur, by Richardson-Lucy or by least squares",
                                   "deconvolve image.fits psf.fits --iters 30 -o sharp.fits"),
                   std::make_shared<DeconvolveCommand>());
}

const CommandEntry entry{340, declare_command};

}  // namespace
}  // namespace clkit::cli

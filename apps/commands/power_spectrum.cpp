#include "clkit/stream/box.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

class PowerSpectrumCommand final : public StepCommand {
  void declare(Options& options) override {
    lengths_.declare(options);
    options.add("--bins", "N", "How many (default: one for each shell of modes, or with --log ten a decade)",
                store(binning_.count, [](const std::string& text) { return to_integer(text, 1, 1 << 20); }));
    options.add("--k-min", "K", "The first edge (default: half the lowest wavenumber)",
                store(binning_.k_min, to_finite));
    options.add("--k-max", "K", "The last edge (default: just above the Nyquist wavenumber)",
                store(binning_.k_max, to_finite));
    options.flag("--log", "Space the edges evenly in log k", binning_.logarithmic);
    options.add("--edges", "K,K[,K...]|@FILE", "All edges, in place of those four options",
                store_edges(edges_));
    declare_engine(options, engine_);
  }

  void check_usage() const override {
    if (!edges_.empty() && (binning_.count || binning_.k_min || binning_.k_max || binning_.logarithmic))
      throw UsageError("--edges takes the place of --bins, --k-min, --k-max and --log");
  }

  [[nodiscard]] Product product() const override { return Product::table; }

  Step plan(Job& job, const ArrayInfo& input) override {
    const stream::BoxJob box_job{lengths_.box_of(job, input), engine_};
    const std::vector<double> edges =
        !edges_.empty() ? edges_ : input.naming_errors([&] { return bin_edges(box_job.box, binning_); });
    return {.output = input, .whole = [=, &job](const Data& from, const Data& to) {
              std::vector<PowerBin> bins;
              run_stream_job(
                  job, from, {}, {},
                  [&](Queue& queue, const stream::Port& field, const stream::Port&, const auto& options) {
                    try {
                      return stream::power_spectrum(queue, box_job, edges, field.part(0, box_job.box.shape),
                                                    bins, options);
                    } catch (const stream::NotFinite& error) {
                      input.refuse(error.what());
                    }
                  });
              report_bins(job, bins, to.table);
            }};
  }

  BoxLengths lengths_;
  BinOptions binning_;
  std::vector<double> edges_;
  FftEngine engine_ = FftEngine::fused;
};

void declare_command(Options program) {
  add_step_command(
      program.command("power-spectrum", "The power spectrum of a periodic box in bins of |k|, as CSV",
                      "power-spectrum density.npy --box 300 --log -o spectrum.csv"),
      std::make_shared<PowerSpectrumCommand>());
}

const CommandEntry entry{160, declare_command};

}  // namespace
}  // namespace clkit::cli

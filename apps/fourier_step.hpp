#pragma once

#include "clkit/ops/box_filter.hpp"
#include "clkit/ops/power_spectrum.hpp"
#include "step.hpp"

// What the Fourier commands share.
namespace clkit::cli {

/// Calls one of the jobs in clkit/stream that choose their own passes.
using StreamJob = std::function<stream::Usage(Queue&, const stream::Port& input, const stream::Port& output,
                                              const stream::PipelineOptions&)>;

/// Runs it as the work of Step::whole.
void run_stream_job(Job& job, const Data& input, const Data& output, const Shape& output_shape,
                    const StreamJob& work);

/// For a command that changes an image's resolution and not its beam cards.
void note_stale_beam(Job& job, const ArrayInfo& input);
/// For a command that works along the last axis, where a recording has its channels.
void note_mixed_channels(Job& job, const ArrayInfo& input);

Option declare_window(Options& options, Window& window);
/// Stores the edges of a power spectrum's bins.
Setter store_edges(std::vector<double>& edges);
/// As CSV, to the table or else to the report. `with_errors` adds the scatter that a Gaussian field would
/// give.
void report_bins(Job& job, const std::vector<PowerBin>& bins, io::OutputFile* table,
                 bool with_errors = false);

/// The option --box.
class BoxLengths {
 public:
  void declare(Options& options);
  /// Axes of length 1 are left out, unless they are given a length.
  [[nodiscard]] PeriodicBox box_of(Job& job, const ArrayInfo& input) const;

 private:
  std::vector<double> lengths_;
};

}  // namespace clkit::cli

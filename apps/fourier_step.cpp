#include "fourier_step.hpp"

#include <cmath>

#include "clkit/stream/files.hpp"

namespace clkit::cli {

void run_stream_job(Job& job, const Data& input, const Data& output, const Shape& output_shape,
                    const StreamJob& work) {
  const bool reads_complex = input.reader && input.reader->info().type.kind == io::NumberKind::complex;
  const stream::Port from = job.in_precision([&]<class T>(T) {
    return reads_complex ? stream::input_from<std::complex<T>>(*input.reader, job.queue().device())
                         : input.input_port(job);
  });
  const stream::Port to = output.writer ? stream::output_to(*output.writer, output_shape) : output.store;
  job.budget();  // frees the blocks of earlier steps
  job.record(
      work(job.queue(), from, to,
           {job.uses_double(), job.whole_budget(), std::bind_front(&Progress::update, &job.progress())}));
}

void note_stale_beam(Job& job, const ArrayInfo& input) {
  if (!input.header.contains("BMAJ") && !input.header.beam_table()) return;
  job.report().add_notice(input.name,
                          "the beam cards and unit are copied as they are; 'clkit beam' updates them");
}

void note_mixed_channels(Job& job, const ArrayInfo& input) {
  if (input.rank() != 2 || input.header.text("CTYPE1") != "CHANNEL" || input.header.text("CTYPE2") != "TIME")
    return;
  job.report().add_notice(
      input.name,
      fmt::format("its channels are the last axis of shape {}, so this mixes them", to_string(input.shape)));
}

Option declare_window(Options& options, Window& window) {
  return options.choice(
      "--window", "A ball, a sharp cut in k, or a Gaussian, each of the ball's volume", window,
      {{"tophat", Window::tophat}, {"sharp-k", Window::sharp_k}, {"gaussian", Window::gaussian}});
}

Setter store_edges(std::vector<double>& edges) {
  return [&edges](const std::string& text) {
    store_numbers(edges)(text);
    require_bin_edges(edges);
  };
}

void report_bins(Job& job, const std::vector<PowerBin>& bins, io::OutputFile* table, bool with_errors) {
  std::string text = fmt::format("k_low,k_high,count,k,power,delta_squared{}", with_errors ? ",error" : "");
  std::vector<Record> records;
  for (const auto& [k_low, k_high, count, k, power, delta_squared] : bins) {
    const double error = delta_squared * std::sqrt(2 / static_cast<double>(count));
    text += fmt::format("\n{},{},{},{},{},{}", k_low, k_high, count, k, power, delta_squared);
    if (with_errors) text += fmt::format(",{}", error);
    if (!job.report().json) continue;
    records.push_back({{"k_low", k_low},
                       {"k_high", k_high},
                       {"count", count},
                       {"k", k},
                       {"power", power},
                       {"delta_squared", delta_squared}});
    if (with_errors) records.back().push_back({"error", error});
  }
  job.report().add({"bins", records});
  table ? table->write(text + '\n') : job.report().add_line(text);
}

void BoxLengths::declare(Options& options) {
  const auto to_length = [](const std::string& text) {
    const double length = to_finite(text);
    PeriodicBox{{1}, {length}}.validate();
    return length;
  };
  options.add("--box", "L[,L...]",
              "The length of every side of the box, or of each, in any one unit (default: the card BOXSIZE)",
              store_list(lengths_, to_length));
}

PeriodicBox BoxLengths::box_of(Job& job, const ArrayInfo& input) const {
  std::vector<double> lengths = lengths_;
  if (lengths.empty()) {
    const std::optional<double> side = input.naming_errors([&] { return input.header.number("BOXSIZE"); });
    if (!side) throw UsageError(fmt::format("--box is required, since {} has no card BOXSIZE", input.name));
    lengths = {*side};
  }
  PeriodicBox box{input.shape, lengths};
  if (lengths.size() != input.shape.size()) std::erase(box.shape, 1);
  if (box.shape.empty()) box.shape = {1};
  if (lengths.size() == 1) box.lengths.resize(box.shape.size(), lengths[0]);
  input.naming_errors([&] { box.validate(); });
  if (lengths.size() == 1 && box.shape != Shape(box.shape.size(), box.shape[0])) {
    job.report().add_notice(
        input.name,
        fmt::format("every side of shape {} is taken to be {} long; --box also takes a length for each axis",
                    to_string(box.shape), lengths[0]));
  }
  return box;
}

}  // namespace clkit::cli

#include <algorithm>
#include <filesystem>

#include "chain.hpp"
#include "clkit/radio/gridder.hpp"
#include "clkit/radio/sample_source.hpp"
#include "clkit/text.hpp"
#include "commands.hpp"
#include "sky_model.hpp"

namespace clkit::cli {
namespace {

/// Of flagged samples and autocorrelations too, since those are predicted as well.
double largest_w(const Job& job, const io::Uvfits& file) {
  const auto read = [&](Index row, std::span<double> uvw, std::span<std::complex<float>> values,
                        std::span<float> weights) {
    file.read_baselines(row, uvw);
    std::ranges::fill(values, 0);
    std::ranges::fill(weights, 1);
  };
  return survey_samples<float>({read, file.info().rows, file.info().samples_per_row, 1, reading_threads(job)})
      .longest[2];
}

/// Turns a block's baselines into the model's visibilities.
template <class T>
class Predictor {
 public:
  Predictor(Queue& queue, const SkyModel& model, const GridderOptions& options)
      : uvw_(queue.context(), {options.max_samples, 3}),
        values_(queue.context(), {options.max_samples, std::ssize(model.planes)}) {
    if (model.image == nullptr) {
      direct_.emplace(queue, model.sources, static_cast<int>(model.planes.size()));
      return;
    }
    image_ =
        queue.context().is_dry_run() ? Array<T>{queue.context(), model.sky.shape()} : model.upload<T>(queue);
    gridder_.emplace(queue, model.sky, options);
  }

  void operator()(Queue& queue, std::span<const double> uvw, std::span<std::complex<T>> values) {
    const View<double> baselines = uvw_.sliced(0, 0, std::ssize(uvw) / 3);
    const View<std::complex<T>> predicted = values_.sliced(0, 0, baselines.extent(0));
    queue.upload(uvw, baselines);
    direct_ ? direct_->predict(queue, baselines, predicted)
            : gridder_->predict(queue, image_, baselines, predicted);
    queue.download(predicted, values);
  }

 private:
  Array<double> uvw_;
  Array<std::complex<T>> values_;
  Array<T> image_;
  std::optional<DirectPrediction<T>> direct_;
  std::optional<Gridder<T>> gridder_;
};

struct PredictCommand {
  std::string input;
  std::string model_path;
  std::string output;
  ObservationSettings observing;
  std::optional<double> pixel;
  bool subtracts = false;

  void run(Job& job, const std::string& settings) const {
    if (resolved(output) == resolved(input))
      throw Error(input + ": replacing this input would lose its visibilities; give the output another name");
    const Observation observation{job, input, observing.source};
    const SkyModel model{job, model_path, observation, pixel};
    if (model.image != nullptr) observing.check_epsilon(job);
    const std::string name = std::filesystem::path(input).filename();
    io::UvfitsCopy copy{observation.file, job.reserve_file(output),
                        job.history("predict " + name + settings)};
    job.report().add({"input", input});
    job.report().add({"output", output});
    if (model.image == nullptr) job.report().add({"sources", std::ssize(model.sources)});
    job.note_unshared("predict", "it does not work in separate blocks");
    if (!job.report().quiet) job.progress().enable();
    job.in_precision([&]<class T>(T) { write<T>(job, observation.file, model, copy); });
    job.finish();
  }

  template <class T>
  void write(Job& job, const io::Uvfits& file, const SkyModel& model, io::UvfitsCopy& copy) const {
    const Index rows = file.info().rows;
    const Index per_row = file.info().samples_per_row;
    const Index planes = std::ssize(model.planes);
    GridderOptions options{.max_w = model.image ? largest_w(job, file) : 0, .epsilon = observing.epsilon};
    Queue& queue = job.queue();
    const stream::Limits limits{job.budget(), queue.device()};
    // Every block of an image pays for all its FFTs, so those are as long as they can be.
    Index block_rows = std::min(rows, ceil_div(Index{1} << (model.image ? 26 : 18), per_row));
    for (;; block_rows = ceil_div(block_rows, 2)) {
      options.max_samples = block_rows * per_row;
      stream::Need need = stream::measure(queue.context(), [&](Queue& on) {
        const Predictor<T> plan{on, model, options};
      });
      need.host_bytes =
          std::max(options.max_samples * (Index{3 * sizeof(double)} + Index{2 * sizeof(T)} * planes),
                   element_count(model.sky.shape()) * Index{sizeof(T)});
      if (limits.allow(need)) {
        job.record({.passes = 1, .blocks = ceil_div(rows, block_rows), .peak_bytes = need.bytes()});
        break;
      }
      if (block_rows == 1) throw Error(fmt::format("{}: predict: {}", model_path, limits.shortfall(need)));
    }

    Predictor<T> predict{queue, model, options};
    std::vector<double> uvw;
    std::vector<std::complex<T>> values;
    job.progress().start("predict");
    for (Index first = 0; first < rows; first += block_rows) {
      const Index count = std::min(block_rows, rows - first);
      uvw.resize(count * per_row * 3);
      values.resize(count * per_row * planes);
      file.read_baselines(first, uvw);
      predict(queue, uvw, values);
      copy.write<T>(first, model.planes, values, subtracts);
      job.progress().update(static_cast<double>(first + count) / static_cast<double>(rows), 0);
    }
  }
};

void declare_command(Options program) {
  Options options =
      program.command("predict", "The visibilities of a model of the sky, or what subtracting them leaves",
                      "predict m87.uvfits model.fits --subtract -o residual.uvfits");
  const auto command = std::make_shared<PredictCommand>();
  options.add("VIS", "FILE", "The UVFITS file whose baselines to predict for", store(command->input))
      .required();
  options
      .add("MODEL", "FILE", "An image in Jy/pixel, or a CSV list of point sources",
           store(command->model_path))
      .required();
  options.flag("--subtract", "Write the data less the model, and not the model", command->subtracts);
  options.add("--pixel", "P", "A pixel's side, for an image without coordinates",
              store(command->pixel, to_pixel));
  command->observing.declare(options);
  options.common()
      .add("-o,--output", "FILE", "A copy of VIS with the new visibilities",
           [command](const std::string& path) {
             for (const char* ending : {".npy", ".tif", ".tiff", ".csv", ".gz", ".fz", ".ms", "/"}) {
               if (lower_case(path).ends_with(ending))
                 throw Error("the result is plain UVFITS, so name it such as model.uvfits");
             }
             store(command->output)(path);
           })
      .required();
  Job& job = options.place().chain->job();
  job.declare_file_options(options);
  job.declare_device_options(options);
  options.on_run([command, options, &job] { command->run(job, options.settings()); });
}

const CommandEntry entry{420, declare_command};

}  // namespace
}  // namespace clkit::cli

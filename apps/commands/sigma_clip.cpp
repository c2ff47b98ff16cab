#include <algorithm>

#include "clkit/io/beam.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/ops/sigma_clip.hpp"
#include "commands.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

double to_sigma(const std::string& text) {
  const double sigma = to_number(text);
  if (sigma < 0) throw Error("'" + text + "' is negative");
  return sigma;
}

class SigmaClipCommand final : public StepCommand {
  void declare(Options& options) override {
    const auto to_rounds = [](const std::string& text) {
      return static_cast<int>(to_integer(text, 0, 10000));
    };
    options.add("--axis", "N", "Reduce this axis and write the mean to -o (default: report on all values)",
                store(settings_.axis, to_axis));
    options.add("--sigma", "S", "Standard deviations a value may lie from the mean", store(sigma_, to_sigma))
        .defaults_to("3");
    options.add("--sigma-lo", "S", "The same below the mean only; inf keeps that side",
                store(sigma_low_, to_sigma));
    options.add("--sigma-hi", "S", "The same above the mean only", store(sigma_high_, to_sigma));
    options
        .add("--iters", "N", "The most rounds of clipping; 0 clips nothing",
             store(settings_.iterations, to_rounds))
        .defaults_to("5");
    options.fixed("--center", "What values are measured from", "mean");
    options.fixed("--spread", "What they are measured in", "std");
    options
        .add("--dummy", "V", "A value to leave out; may be repeated",
             store_list(settings_.dummies, to_number))
        .repeatable();
    options.add("--mask", "FILE", "Leave out values where this is not 0; has the input's last axes",
                store(mask_path_));
    options.add("--std-out", "FILE", "With --axis: the standard deviations", store_output(std_path_));
    options.add("--count-out", "FILE", "With --axis: how many values remain", store_output(count_path_));
  }

  void check_usage() const override {
    if (!settings_.axis && !(std_path_.empty() && count_path_.empty())) {
      throw UsageError("--std-out and --count-out need --axis");
    }
  }

  [[nodiscard]] bool writes_array() const override { return settings_.axis.has_value(); }

  Step plan(Job& job, const ArrayInfo& input) override {
    prepare(job, input);
    const int axis = input.checked_axis(*settings_.axis);
    ArrayInfo output = input;
    if (input.rank() == 1) output.shape.push_back(1);  // a file has at least one axis
    output.shape.erase(output.shape.begin() + axis);
    if (input.rank() > 1) io::remove_axis(output.header, input.shape, axis);

    io::Header count_header = output.header;
    for (const char* keyword : {"BUNIT", "BTYPE"}) count_header.erase(keyword);
    io::erase_beams(count_header);
    const auto reserve = [&](const std::string& path, const io::StoredType& type, const io::Header& header) {
      return path.empty() ? nullptr : &job.reserve_output(path, output.shape, type, header);
    };
    io::Writer* const std_writer = reserve(std_path_, job.real_type(), output.header);
    io::Writer* const count_writer = reserve(count_path_, io::stored_type_of<std::int64_t>(), count_header);

    return {output, [=, this, &job]<class T>(Queue& queue, View<T> values) {
              SigmaClip<T> clip{queue, values.shape(), settings_};
              SigmaClipOutput<T> result{Array<T>{queue.context(), clip.output_shape()}};
              if (std_writer) result.std = Array<T>{queue.context(), clip.output_shape()};
              if (count_writer) result.count = Array<std::int64_t>{queue.context(), clip.output_shape()};
              SigmaClipInput<T> lanes{values};
              if (settings_.masked) lanes.mask = queue.upload(mask_, mask_shape_).broadcast(values.shape());
              clip(queue, lanes, result);
              if (std_writer) job.download(result.std, *std_writer);
              if (count_writer) job.download(result.count, *count_writer);
              return result.combined.reshaped(output.shape);
            }};
  }

  void summarize(Job& job, io::Reader& input) override {
    prepare(job, array_info(input));
    job.in_precision([&]<class T>(T) {
      Queue& queue = job.queue();
      SigmaClip<T> clip{queue, input.info().shape, settings_};
      const SigmaClipOutput<T> result{Array<T>{queue.context(), {}}, Array<T>{queue.context(), {}},
                                      Array<std::int64_t>{queue.context(), {}}};
      clip.over_blocks(queue, upload_in_blocks<T>(job, input), result);
      const T mean = queue.download(result.combined)[0];
      const T spread = queue.download(result.std)[0];
      const Index count = queue.download(result.count)[0];
      job.report().add({"mean", double{mean}});
      job.report().add({"std", double{spread}});
      job.report().add({"count", count});
      job.report().add_line(fmt::format("mean   {}\nstd    {}\ncount  {}", mean, spread, count));
    });
  }

  // Each block fits one buffer. The array is taken as rows of the mask's size, so one mask serves all rows.
  template <class T>
  std::vector<SigmaClipInput<T>> upload_in_blocks(Job& job, io::Reader& input) const {
    const Index size = element_count(input.info().shape);
    const Index most = job.queue().device().max_buffer_bytes / Index{sizeof(T)};
    const Index row_length = settings_.masked ? std::ssize(mask_) : size;
    const Index rows_a_block = std::max<Index>(1, most / row_length);
    std::vector<SigmaClipInput<T>> blocks;
    for (Index column = 0; column < row_length; column += most) {
      const Index columns = std::min(most, row_length - column);
      Array<std::uint8_t> mask;
      if (settings_.masked) {
        mask = {job.queue().context(), {columns}};
        job.queue().upload(std::span(mask_).subspan(column, columns), mask);
      }
      for (Index row = 0; row < size / row_length; row += rows_a_block) {
        const Shape shape{std::min(rows_a_block, size / row_length - row), columns};
        blocks.push_back({job.upload<T>(input, shape, row * row_length + column)});
        if (mask) blocks.back().mask = mask.broadcast(shape);
      }
    }
    return blocks;
  }

  void prepare(Job& job, const ArrayInfo& input) {
    settings_.sigma_low = sigma_low_.value_or(sigma_);
    settings_.sigma_high = sigma_high_.value_or(sigma_);
    settings_.masked = !mask_path_.empty();
    if (!settings_.masked) return;
    io::Reader& reader = job.open_auxiliary(mask_path_);
    mask_shape_ = reader.info().shape;
    while (mask_shape_.size() > 1 && mask_shape_.front() == 1) mask_shape_.erase(mask_shape_.begin());
    if (std::ssize(mask_shape_) > input.rank() ||
        !std::equal(mask_shape_.rbegin(), mask_shape_.rend(), input.shape.rbegin())) {
      throw Error(fmt::format("{}: its shape {} is not that of the last axes of {}", mask_path_,
                              to_string(reader.info().shape), to_string(input.shape)));
    }
    const std::vector<float> values = read_whole<float>(reader);
    mask_.resize(values.size());
    std::ranges::transform(values, mask_.begin(), [](float value) { return value != 0; });
  }

  SigmaClipOptions settings_;
  double sigma_ = 0;
  std::optional<double> sigma_low_;
  std::optional<double> sigma_high_;
  std::string mask_path_;
  std::string std_path_;
  std::string count_path_;
  Shape mask_shape_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace

void add_sigma_clip(Options program) {
  add_step_command(program.command("sigma-clip", "Mean and standard deviation without the outliers"),
                   std::make_shared<SigmaClipCommand>());
}

}  // namespace clkit::cli

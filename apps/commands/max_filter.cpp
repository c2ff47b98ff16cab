#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

#include "clkit/io/linear_axes.hpp"
#include "clkit/stream/stencils.hpp"
#include "clkit/text.hpp"
#include "commands.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

/// Peaks as CSV: their indices, value and world coordinates.
class PeakTable {
 public:
  explicit PeakTable(const ArrayInfo& input)
      : shape_(input.shape),
        world_(input.naming_errors([&] { return io::linear_axes(input.header, input.rank()); })) {}

  [[nodiscard]] std::string heading() const {
    std::vector<std::string> names;
    for (std::size_t axis = 0, rank = shape_.size(); axis < rank; ++axis)
      names.push_back(axis + 3 < rank ? fmt::format("axis{}", axis) : std::string{"xyz"[rank - 1 - axis]});
    names.emplace_back("value");
    for (const io::LinearAxis& axis : world_) {
      const std::string name = column_name(axis);
      names.push_back(std::ranges::count(names, name) > 0 ? fmt::format("world{}_{}", axis.number, name)
                                                          : name);
    }
    std::string line;
    for (const std::string& name : names) line += (line.empty() ? "" : ",") + name;
    return line + '\n';
  }

  [[nodiscard]] std::string rows(std::span<const Peak> peaks, bool is_double) const {
    fmt::memory_buffer text;
    const auto end = fmt::appender(text);
    Shape index(shape_.size());
    for (const Peak& peak : peaks) {
      Index rest = peak.index;
      for (std::size_t axis = shape_.size(); axis-- > 0; rest /= shape_[axis])
        index[axis] = rest % shape_[axis];
      for (const Index each : index) fmt::format_to(end, FMT_COMPILE("{},"), each);
      is_double ? fmt::format_to(end, FMT_COMPILE("{}"), peak.value)
                : fmt::format_to(end, FMT_COMPILE("{}"), static_cast<float>(peak.value));
      for (const io::LinearAxis& axis : world_) fmt::format_to(end, FMT_COMPILE(",{}"), axis.at(index));
      text.push_back('\n');
    }
    return fmt::to_string(text);
  }

 private:
  /// Such as freq_Hz. A header's text can hold commas, quotes or formulas, so only letters and digits stay.
  static std::string column_name(const io::LinearAxis& axis) {
    std::string name = axis.type.empty() ? fmt::format("world{}", axis.number) : lower_case(axis.type);
    if (!axis.unit.empty()) name += '_' + axis.unit;
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return name;
  }

  Shape shape_;
  std::vector<io::LinearAxis> world_;
};

class MaxFilterCommand final : public StepCommand {
  void declare(Options& options) override {
    using enum Extension;
    const auto integer = [](Index lowest, Index highest) {
      return [=](const std::string& text) { return to_integer(text, lowest, highest); };
    };
    const auto radius = integer(0, Footprint::most_rows / 2 - 1);
    options.add("--size", "[[Z,]Y,]X", "The footprint is a box; one number gives a square",
                store_list(size_, integer(1, Footprint::longest_row)));
    options.add("--diamond", "R", "The footprint is |dy| + |dx| <= R", store(diamond_, radius));
    options.add("--disc", "R", "The footprint is a disc of radius R", store(disc_, radius));
    options.add("--footprint", "FILE", "The footprint is where this array is not 0", store(footprint_path_));
    options.add("--origin", "[[Z,]Y,]X", "Moves the footprint towards low indices (default: 0)",
                store_list(settings_.origin, integer(-Footprint::longest_row, Footprint::longest_row)));
    options
        .choice("--edges", "How the array goes on beyond its edges, as in SciPy", settings_.edges,
                {{"reflect", reflect},
                 {"mirror", mirror},
                 {"nearest", nearest},
                 {"wrap", wrap},
                 {"constant", constant}})
        .defaults_to("reflect");
    options.add("--cval", "V", "The value outside for --edges constant; -inf ignores it (default: 0)",
                store(outside_, to_number));
    options.add("--peaks", "FILE.csv",
                "Lists the samples that equal their maximum; for many inputs, a folder", store(peaks_path_));
    options.add("--threshold", "V", "Lists only the peaks above this value", store(threshold_, to_number));
  }

  void check_usage() const override {
    const std::array given{!size_.empty(), diamond_.has_value(), disc_.has_value(), !footprint_path_.empty()};
    if (std::ranges::count(given, true) != 1)
      throw UsageError("max-filter needs exactly one of --size, --diamond, --disc and --footprint");
    if (size_.size() > 3) throw UsageError("--size: at most 3 extents can be given");
    if (outside_ && settings_.edges != Extension::constant) throw UsageError("--cval needs --edges constant");
    if (threshold_ && peaks_path_.empty()) throw UsageError("--threshold needs --peaks");
  }

  [[nodiscard]] std::string result_table() const override { return peaks_path_; }

  Step plan(Job& job, const ArrayInfo& input) override {
    settings_.outside = outside_.value_or(0);
    if (std::isfinite(settings_.outside)) job.check_representable("--cval", settings_.outside);
    const auto footprint = std::make_shared<const Footprint>(footprint_for(job, input));
    const auto operation = [=, this, &job] {
      return stream::max_filtering(input.shape, *footprint, settings_, job.uses_double());
    };
    Step step{{input.name, input.shape, input.header}};
    step.axes = input.naming_errors(operation).axes;
    std::optional<PeakTable> table;
    if (peaks_path_.empty()) {
      step.plan = [=](Queue& queue, const Shape& shape) { return operation().plan(queue, shape); };
    } else {
      table.emplace(input);
    }
    step.whole = [=, this, &job](const Data& from, const Data& to) {
      stream::PeakSearch search;
      Index count = 0;
      if (table) {
        to.side_table->write(table->heading());
        search.threshold = threshold_.value_or(search.threshold);
        search.take = [&](std::span<const Peak> peaks) {
          constexpr Index batch = 4096;
          for (Index first = 0; first < std::ssize(peaks); first += batch)
            to.side_table->write(table->rows(peaks.subspan(first, std::min(batch, std::ssize(peaks) - first)),
                                             job.uses_double()));
          count += std::ssize(peaks);
        };
      }
      run_stream_job(job, from, to, input.shape, [&](Queue& queue, const auto&... rest) {
        return stream::max_filter(queue, *footprint, settings_, search, rest...);
      });
      if (table) job.report().add({"peaks", count});
    };
    return step;
  }

  Footprint footprint_for(Job& job, const ArrayInfo& input) const {
    if (!footprint_path_.empty()) return read_footprint(job.open_auxiliary(footprint_path_), input.rank());
    if (size_.size() > 1) return Footprint::box(size_);
    if (size_.size() == 1) return Footprint::box(Shape(std::min(input.rank(), 2), size_[0]));
    const Index radius = diamond_.value_or(disc_.value_or(0));
    if (input.rank() == 1) return Footprint::box({2 * radius + 1});
    return diamond_ ? Footprint::diamond(radius) : Footprint::disc(radius);
  }

  static Footprint read_footprint(io::Reader& reader, int input_rank) {
    const ArrayInfo info = array_info(reader);
    Shape shape = info.shape;
    while (std::ssize(shape) > std::min(input_rank, 3) && shape[0] == 1) shape.erase(shape.begin());
    info.naming_errors([&] { Footprint::box(shape); });  // So that too large a file is not read.
    std::vector<std::uint8_t> members(element_count(shape));
    std::vector<double> values(8192);
    for (Index first = 0; first < std::ssize(members); first += std::ssize(values)) {
      values.resize(std::min(std::ssize(values), std::ssize(members) - first));
      reader.read(first, values);
      if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
        info.refuse("the footprint has NaN, which could mean a member or none");
      std::ranges::transform(values, &members[first], [](double value) { return value != 0; });
    }
    return info.naming_errors([&] { return Footprint{members, shape}; });
  }

  Shape size_;
  std::optional<Index> diamond_;
  std::optional<Index> disc_;
  std::string footprint_path_;
  std::optional<double> outside_;
  MaxFilterOptions settings_;
  std::string peaks_path_;
  std::optional<double> threshold_;
};

void declare_command(Options program) {
  add_step_command(program.command("max-filter", "The maximum within a footprint, and the local peaks",
                                   "max-filter image.fits --diamond 20 -o maxima.fits --peaks peaks.csv"),
                   std::make_shared<MaxFilterCommand>());
}

const CommandEntry entry{320, declare_command};

}  // namespace
}  // namespace clkit::cli

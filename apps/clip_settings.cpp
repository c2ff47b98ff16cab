#include "clip_settings.hpp"

#include <cmath>
#include <set>

#include "clkit/io/beam.hpp"

namespace clkit::cli {
namespace {

double to_sigma(const std::string& text) {
  const double sigma = to_number(text);
  if (sigma < 0) throw Error("'" + text + "' is negative");
  return sigma;
}

int to_rounds(const std::string& text) { return static_cast<int>(to_integer(text, 0, 10000)); }

/// What a file of this type may read as where `dummy` was stored: -999.9 in float32 is not -999.9 in double.
std::vector<double> as_stored(double dummy, const io::StoredType& type) {
  if (!std::isfinite(dummy)) return {};
  if (type.scale == 1 && type.zero == 0) {
    if (type.is_integer() || type.bytes >= 8) return {};
    const int digits = type.bytes == 2 ? 11 : 24;
    int exponent = 0;
    const double fraction = std::frexp(dummy, &exponent);
    return {std::ldexp(std::nearbyint(std::ldexp(fraction, digits)), exponent - digits)};
  }
  const double exact = (dummy - type.zero) / type.scale;
  const double number = type.is_integer() ? std::round(exact)
                        : type.bytes == 4 ? static_cast<float>(exact)
                                          : exact;
  const double value = type.zero + type.scale * number;
  if (!(std::abs(value - dummy) <= 1e-7 * (std::abs(dummy) + std::abs(type.scale)))) return {};
  return {value, std::fma(type.scale, number, type.zero)};  // a device may fuse the two steps
}

template <class T>
View<T> reshaped_if_given(const View<T>& view, const Shape& shape) {
  return view ? view.reshaped(shape) : view;
}

}  // namespace

void ClipSettings::declare(Options& options, const Defaults& defaults) {
  const std::vector<std::pair<std::string, Average>> averages{{"mean", Average::mean},
                                                              {"median", Average::median}};
  options.add("--sigma", "S", "How many spreads a value may lie from the centre", store(sigma_, to_sigma))
      .defaults_to(defaults.sigma);
  options.add("--sigma-lo", "S", "The same below the centre only; inf keeps that side",
              store(sigma_low_, to_sigma));
  options.add("--sigma-hi", "S", "The same above the centre only", store(sigma_high_, to_sigma));
  options
      .add("--iters", "N", "The most rounds of clipping; 0 clips nothing",
           store(options_.iterations, to_rounds))
      .defaults_to("5");
  options.choice("--center", "What values are measured from", options_.center, averages)
      .defaults_to(defaults.center);
  options
      .choice("--spread", "What they are measured in", options_.spread,
              {{"std", Spread::std}, {"mad", Spread::mad}})
      .defaults_to(defaults.spread);
  options.choice("--combine", "What becomes of the values that remain", options_.combine, averages)
      .defaults_to("mean");
  options
      .add("--dummy", "V", "A value to leave out; may be repeated", store_list(options_.dummies, to_number))
      .repeatable();
  options.add("--mask", "FILE", "Leave out values where this is not 0; has the input's last axes",
              store(mask_path_));
  options.add("--std-out", "FILE", "A map of the standard deviation of what remains",
              store_output(std_path_));
  options.add("--count-out", "FILE", "A map of how many values remain", store_output(count_path_));
}

SigmaClipOptions ClipSettings::options(const ArrayInfo& input) const {
  SigmaClipOptions options = options_;
  std::set<double> dummies(options_.dummies.begin(), options_.dummies.end());
  for (const double dummy : options_.dummies) {
    for (const io::StoredType& type : input.stored_types) {
      for (const double value : as_stored(dummy, type)) dummies.insert(value);
    }
  }
  options.dummies.assign(dummies.begin(), dummies.end());
  options.sigma_low = sigma_low_.value_or(sigma_);
  options.sigma_high = sigma_high_.value_or(sigma_);
  options.masked = !mask_path_.empty();
  return options;
}

io::Reader* ClipSettings::open_mask(Job& job, const ArrayInfo& input) const {
  if (mask_path_.empty()) return nullptr;
  io::Reader& reader = job.open_auxiliary(mask_path_);
  const Shape shape = without_leading_ones(reader.info().shape);
  if (!ends_with(input.shape, shape)) {
    throw Error(fmt::format("{}: its shape {} is not that of the last axes of {}", mask_path_,
                            to_string(reader.info().shape), to_string(input.shape)));
  }
  return &reader;
}

std::vector<SideOutput> ClipSettings::maps(const io::Header& header) const {
  io::Header count_header = header;
  for (const char* keyword : {"BUNIT", "BTYPE"}) count_header.erase(keyword);
  io::erase_beams(count_header);
  return {{std_path_, header}, {count_path_, count_header, true}};
}

stream::Planner clip_planner(const Job& job, std::shared_ptr<const SigmaClipOptions> options,
                             std::function<Shape(const Shape&)> as_lanes) {
  return planner(job, [options = std::move(options), as_lanes = std::move(as_lanes)]<class T>(
                          T, Queue& queue, const Shape& shape) {
    const Shape lanes = as_lanes(shape);
    return [lanes, clip = SigmaClip<T>{queue, lanes, *options}](Queue& on,
                                                                const stream::Block& block) mutable {
      SigmaClipInput<T> input{block.input<T>().reshaped(lanes)};
      if (const View<std::uint8_t> mask = block.input<std::uint8_t>(1)) {
        input.mask = (ends_with(lanes, mask.shape()) ? mask : mask.reshaped({mask.size()})).broadcast(lanes);
      }
      const Shape& result = clip.output_shape();
      clip(on, input,
           {block.output<T>().reshaped(result), reshaped_if_given(block.output<T>(1), result),
            reshaped_if_given(block.output<std::int64_t>(2), result)});
    };
  });
}

}  // namespace clkit::cli

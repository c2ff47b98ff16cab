#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace clkit::cli {

void declare_report_options(Options options, Report& report) {
  options.common().flag("--json", "Print the report as JSON", report.json);
  options.common().flag("-q,--quiet", "Print no notices", report.quiet);
}

void declare_device_option(Options options, std::string& selector) {
  options.common().add("--device", "D",
                       "An index, gpu, cpu or part of a name (default: CLKIT_DEVICE, else the strongest)",
                       store(selector));
}

void Job::declare_device_options(Options options) {
  Options common = options.common();
  declare_device_option(options, device_);
  common.choice("--precision", "Default: double if float32 cannot hold the input's type", precision_,
                {{"single", Precision::single}, {"double", Precision::double_}});
  common.flag("--profile", "Print the time of each kernel and copy", profile_);
  declare_report_options(options, report_);
}

void Job::declare_file_options(Options options) {
  Options common = options.common();
  common.flag("--force", "Replace outputs that exist", force_);
  common.add("--hdu", "N|NAME", "The FITS HDU to read (default: the first with pixels)", store(hdu_));
  common.add("--trace", "FILE", "Write a Chrome trace, for Perfetto", store(trace_path_));
}

io::Reader& Job::open(const std::string& path, const io::ReadOptions& options) {
  io::Reader& reader = *readers_.emplace_back(io::open_reader(path, options));
  const io::FileInfo& info = reader.info();
  if (info.type.kind == io::NumberKind::complex) {
    throw Error(fmt::format("{}: holds {} values, and this command needs real ones", path, info.type.name()));
  }
  for (const std::string& notice : info.notices) report_.add_notice(fmt::format("{}: {}", path, notice));
  return reader;
}

io::Reader& Job::open_input(const std::string& path) {
  io::Reader& reader = open(path, {.hdu = hdu_});
  if (!wide_input_ && reader.info().type.needs_double()) wide_input_ = &reader.info();
  return reader;
}

io::Reader& Job::open_auxiliary(const std::string& path) { return open(path, {}); }

bool Job::uses_double() const {
  return precision_ == Precision::double_ || (precision_ == Precision::from_input && wide_input_);
}

io::StoredType Job::real_type() const {
  return uses_double() ? io::stored_type_of<double>() : io::stored_type_of<float>();
}

void Job::check_representable(const std::string& option, double value) const {
  if (uses_double() || value == 0 || std::isnormal(static_cast<float>(value))) return;
  throw Error(fmt::format("{}: {} is beyond the range of float32; use --precision double", option, value));
}

void Job::record_settings(const std::string& settings) {
  history_ = fmt::format("clkit {} {}{}", CLKIT_VERSION, settings, hdu_.empty() ? "" : " --hdu " + hdu_);
}

void Job::claim_name(const std::string& path) {
  std::error_code ignored;  // opening the file reports a bad path better
  const std::string resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  if (std::ranges::count(output_paths_, resolved) > 0) throw UsageError(path + ": named for two outputs");
  output_paths_.push_back(resolved);
}

io::Writer& Job::reserve_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                                io::Header header) {
  claim_name(path);
  header.add_history(history_);
  return writers_.emplace_back(path, shape, type, header, existing());
}

Device Job::choose_device() const {
  const std::vector<Device> devices = list_devices();
  Device preferred = select_device({.selector = device_}, devices);
  if (!uses_double() || preferred.has_fp64) return preferred;
  try {
    return select_device({.selector = device_, .needs_fp64 = true}, devices);
  } catch (const Error&) {
    if (precision_ == Precision::double_) throw Error(preferred.name + " has no double precision");
    throw Error(
        fmt::format("{}: holds {} values, and {} has no double precision; --precision single rounds them",
                    wide_input_->path, wide_input_->type.name(), preferred.name));
  }
}

Queue& Job::queue() {
  if (queue_) return *queue_;
  if (!trace_path_.empty()) {
    claim_name(trace_path_);
    trace_.emplace(trace_path_, existing());
  }
  return queue_.emplace(Context(choose_device()),
                        QueueOptions{.profile = profile_, .trace = trace_.has_value()});
}

std::string Job::take_profile() {
  const std::vector<ProfileRow> rows = queue().take_profile();
  std::vector<Record> records;
  records.reserve(rows.size());
  for (const ProfileRow& row : rows) {
    records.push_back({{"name", row.label},
                       {"calls", row.calls},
                       {"device_ms", row.device_ms},
                       {"bytes", row.bytes},
                       {"gigabytes_per_second", row.gigabytes_per_second()}});
  }
  report_.add({"profile", records});
  const BuildCounts builds = queue().context().build_counts();
  return fmt::format(
      "device: {}\n{}programs: {} compiled from source, {} loaded from the cache, in {:.3f} s\n",
      queue().device().name, format_profile(rows), builds.compiled, builds.loaded, builds.seconds);
}

void Job::finish() {
  queue().finish();
  if (trace_) trace_->write(format_trace(queue().take_trace(), queue().device().name));
  const BuildCounts builds = queue().context().build_counts();
  report_.add({"device", queue().device().name});
  report_.add({"precision", std::string(uses_double() ? "double" : "single")});
  report_.add({"programs", Record{{"compiled", Index{builds.compiled}},
                                  {"loaded", Index{builds.loaded}},
                                  {"seconds", builds.seconds}}});
  const std::string profile = profile_ ? take_profile() : "";

  for (io::Writer& writer : writers_) writer.commit();
  if (trace_) trace_->commit();
  report_.print();
  std::fflush(stdout);
  fmt::print(stderr, "{}", profile);
}

}  // namespace clkit::cli

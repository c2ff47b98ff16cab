#include "job.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "account.hpp"
#include "clkit/io/frames.hpp"
#include "clkit/io/preview.hpp"
#include "device_choice.hpp"
#include "team/team.hpp"

namespace clkit::cli {

void declare_report_options(Options options, Report& report) {
  options.common().flag("--json", "Print the report as JSON", report.json);
  options.common().flag("-q,--quiet", "Print no progress or notices", report.quiet);
}

void declare_device_option(Options options, std::string& selector) {
  options.common().add("--device", "D",
                       "An index, gpu, cpu or part of a name; a list of those, or all (default: "
                       "CLKIT_DEVICE, else the strongest)",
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
  common.add(
      "--memory", "SIZE",
      "The most memory for data, host and device together, such as 512M (default: most of what is free)",
      store(budget_.bytes, to_bytes));
  common.add("--scratch", "FOLDER", "Where data waits that exceeds it (default: TMPDIR, else /var/tmp)",
             store(budget_.scratch_folder));
  common.add("--trace", "FILE", "Write a Chrome trace, for Perfetto, as .json",
             [this](const std::string& path) {
               // Or "--trace frames/*.fits --force" would replace the first frame.
               if (!path.ends_with(".json") && !path.ends_with(".JSON"))
                 throw Error("the name must end in .json");
               trace_path_ = path;
             });
}

void Job::note_input(const io::FileInfo& info) {
  for (const std::string& notice : info.notices) report_.add_notice(info.path, notice);
  if (info.has_other_data) partly_read_paths_.insert(resolved(info.path));
}

void Job::note_own_input(const io::FileInfo& info) {
  note_input(info);
  if (!info.type.needs_double()) return;
  has_wide_input_ = true;
  if (first_wide_input_.empty())
    first_wide_input_ = fmt::format("{}: holds {} values", info.path, info.type.name());
}

io::Reader& Job::keep(std::unique_ptr<io::Reader> reader, bool sets_precision) {
  sets_precision ? note_own_input(reader->info()) : note_input(reader->info());
  return *readers_.emplace_back(std::move(reader));
}

io::Reader& Job::open_input(const std::string& path) {
  return keep(io::open_reader(path, {hdu_, budget_.scratch_folder}), true);
}

io::Reader& Job::open_frames(const std::vector<std::string>& paths,
                             const std::function<void(const io::FileInfo&)>& inspect) {
  const auto inspect_each = [&](const io::FileInfo& info) {
    note_input(info);
    inspect(info);
  };
  return keep(io::open_frames(paths, {hdu_, budget_.scratch_folder}, inspect_each), true);
}

io::Reader& Job::open_auxiliary(const std::string& path) {
  io::Reader& reader = keep(io::open_reader(path, {.scratch_folder = budget_.scratch_folder}), false);
  const io::StoredType& type = reader.info().type;
  if (type.kind == io::NumberKind::complex)
    throw Error(fmt::format("{}: holds {} values, and real ones are needed", path, type.name()));
  return reader;
}

std::vector<std::string> Job::input_paths() const {
  std::vector<std::string> paths(readers_.size());
  std::ranges::transform(readers_, paths.begin(), [](const auto& reader) { return reader->info().path; });
  return paths;
}

bool Job::uses_double() const {
  return precision_ == Precision::double_ || (precision_ == Precision::from_input && has_wide_input_);
}

io::StoredType Job::real_type() const {
  return uses_double() ? io::stored_type_of<double>() : io::stored_type_of<float>();
}

io::StoredType Job::complex_type() const {
  return {.kind = io::NumberKind::complex, .bytes = 2 * real_type().bytes};
}

void Job::check_representable(const std::string& option, double value) const {
  if (uses_double() || value == 0 || std::isnormal(static_cast<float>(value))) return;
  throw Error(fmt::format("{}: {} is beyond the range of float32; use --precision double", option, value));
}

std::string Job::history(const std::string& settings) const {
  return fmt::format("clkit {} {}{}", CLKIT_VERSION, settings, hdu_.empty() ? "" : " --hdu " + hdu_);
}

std::string resolved(const std::string& path) {
  std::error_code error;  // opening the file reports a bad path better
  const std::string result = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : result;
}

void refuse_to_lose_data(const std::string& input) {
  throw Error(input +
              ": replacing this input would lose its other HDUs or pages; give the output another name");
}

void Job::claim_name(const std::string& path) {
  const std::string name = resolved(path);
  if (std::ranges::count(output_paths_, name) > 0 || (trace_ && name == resolved(trace_path_)))
    throw UsageError(path + ": named for two outputs");
  if (partly_read_paths_.contains(name)) refuse_to_lose_data(path);
  output_paths_.push_back(name);
}

void Job::check_names(const std::vector<std::string>& paths) {
  const std::size_t reserved = output_paths_.size();
  for (const std::string& path : paths) {
    claim_name(path);
    const io::OutputFile dropped(path, existing());
  }
  output_paths_.resize(reserved);
}

io::Writer& Job::reserve_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                                const io::Header& header) {
  claim_name(path);
  if (works_together_) return reserve_shared_output(path, shape, type, header);
  return writers_.emplace_back(path, shape, type, header, existing());
}

io::OutputFile& Job::reserve_file(const std::string& path) {
  claim_name(path);
  return files_.emplace_back(path, existing());
}

void Job::reserve_preview(const std::string& path, const std::string& array_path, const io::Header& header) {
  previews_.emplace_back([array_path, header, &file = reserve_file(path)] {
    io::write_preview(*io::open_reader(array_path), header, file);
  });
  report_.add({"preview", path});
}

void Job::only_preview(const std::string& path, io::Writer& array, const io::Header& header,
                       const std::string& title) {
  unkept_writers_.insert(&array);
  if (!makes_files()) return;
  previews_.emplace_back([&array, header, title, &file = reserve_file(path)] {
    array.file().synchronize();
    io::write_preview(*io::open_reader(array.file().working_name()), header, file, title);
  });
  report_.add({"preview", path});
}

std::vector<Device> Job::choose_devices() const {
  const std::vector<Device> devices = list_devices();
  const bool spreads = team_ != nullptr && team_->has_ranks();
  std::vector<Device> preferred = cli::choose_devices({.selector = device_}, devices, spreads);
  const bool needs_fp64 =
      precision_ == Precision::double_ || (precision_ == Precision::from_input && !first_wide_input_.empty());
  const auto lacking = std::ranges::find(preferred, false, &Device::has_fp64);
  if (!needs_fp64 || lacking == preferred.end()) return preferred;
  try {
    return cli::choose_devices({.selector = device_, .needs_fp64 = true}, devices, spreads);
  } catch (const Error&) {
    if (first_wide_input_.empty()) throw Error(lacking->name + " has no double precision");
    throw Error(fmt::format("{}, and {} has no double precision; --precision single rounds them",
                            first_wide_input_, lacking->name));
  }
}

Queue& Job::queue() {
  if (queue_) return *queue_;
#ifdef M_MMAP_THRESHOLD
  // A CPU's buffers come from the heap, where glibc otherwise keeps freed ones that it cannot use again.
  if (budget_.bytes) ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
  if (!trace_path_.empty() && leads()) {
    claim_name(trace_path_);
    trace_.emplace(trace_path_, existing());
  }
  const std::vector<Device> devices = choose_devices();
  return queue_.emplace(Context(devices[has_team() ? team_->place_on_machine() % devices.size() : 0]),
                        QueueOptions{.profile = profile_, .trace = !trace_path_.empty()});
}

const stream::Budget& Job::whole_budget() const {
  return part_of_budget_ && !has_all_memory_ ? *part_of_budget_ : budget_;
}

stream::Budget Job::budget() {
  if (pipeline_) pipeline_->release();
  stream::Budget left = whole_budget();
  if (left.bytes) left.bytes = std::max<Index>(1, *left.bytes - queue().context().memory_use().bytes);
  return left;
}

stream::Pipeline& Job::pipeline() { return pipeline_ ? *pipeline_ : pipeline_.emplace(queue()); }

stream::PipelineOptions Job::pipeline_options() {
  return {uses_double(), whole_budget(), std::bind_front(&Progress::update, &progress_)};
}

void Job::stream(const stream::Port& input, std::span<const stream::Operation> operations,
                 const stream::Port& output) {
  record(pipeline().run(input, operations, output, pipeline_options()));
}

void Job::record(const stream::Usage& usage) {
  usage_.passes += usage.passes;
  usage_.blocks += usage.blocks;
  Index& peak_bytes = has_all_memory_ ? peak_bytes_alone_ : usage_.peak_bytes;
  peak_bytes = std::max(peak_bytes, usage.peak_bytes);
  usage_.scratch_file_bytes = std::max(usage_.scratch_file_bytes, usage.scratch_file_bytes);
}

void Job::commit() {
  queue().finish();
  report_.add({"precision", std::string(uses_double() ? "double" : "single")});
  if (works_together_) hand_in_outputs();
  for (io::Writer& writer : writers_) {
    if (!unkept_writers_.contains(&writer)) writer.commit();
  }
  if (!previews_.empty() && pipeline_) pipeline_->release();
  for (const auto& draw : previews_) draw();
  for (io::OutputFile& file : files_) file.commit();
  close_files();
}

void Job::close_files() {
  readers_.clear();
  has_wide_input_ = false;
  writers_.clear();
  unkept_writers_.clear();
  previews_.clear();
  files_.clear();
  output_paths_.clear();
}

/// The leader's comes first, and its report takes in the others'.
std::vector<Account> Job::take_accounts() {
  const Device& device = queue().device();
  std::vector<Account> accounts{{device.name, device.index,
                                 has_team() && team_->has_ranks() ? team_->machines()[team_->member()] : "",
                                 usage_, peak_bytes_alone_, queue().context().build_counts(),
                                 profile_ ? queue().take_profile() : std::vector<ProfileRow>{},
                                 trace_path_.empty() ? "" : format_trace(queue().take_trace(), device.name)}};
  if (!has_team()) return accounts;
  const std::vector<std::string> packed = team_->gather(leads() ? "" : accounts[0].packed());
  const std::vector<std::string> reports = team_->gather(leads() ? "" : report_.packed(!works_together_));
  for (int member = 1; leads() && member < team_->size(); ++member) {
    accounts.push_back(Account::unpack(packed[member]));
    report_.merge(reports[member]);
  }
  return accounts;
}

void Job::finish() {
  queue().finish();
  const bool has_open_files = !report_.has_files() && (leads() || works_together_);
  const std::vector<Account> accounts = take_accounts();
  if (!leads()) return has_open_files ? commit() : void();
  if (trace_) trace_->write(merged_trace(accounts));
  report_accounts(report_, accounts);
  const std::string profile = profile_ ? report_profile(report_, accounts) : "";

  if (has_open_files) commit();
  if (trace_) trace_->commit();
  progress_.clear();
  report_.print();
  std::fflush(stdout);
  fmt::print(stderr, "{}", profile);
}

}  // namespace clkit::cli

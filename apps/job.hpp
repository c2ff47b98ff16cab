#pragma once

#include <list>
#include <optional>

#include "clkit/stream/pipeline.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "report.hpp"

namespace clkit::cli {

enum class Precision { from_input, single, double_ };

void declare_report_options(Options options, Report& report);
void declare_device_option(Options options, std::string& selector);

/// One run on one device: its files, precision, memory, profile and report. Opening a device is slow, so a
/// command opens its inputs, then reserves its outputs, and only then asks for the queue.
class Job {
 public:
  void declare_device_options(Options options);
  void declare_file_options(Options options);

  Report& report() { return report_; }
  Progress& progress() { return progress_; }

  /// Data to work on: --hdu applies, and the type has a say in the precision.
  io::Reader& open_input(const std::string& path);
  /// The same for many files, as one array of frames. `inspect` sees each.
  io::Reader& open_frames(const std::vector<std::string>& paths,
                          const std::function<void(const io::FileInfo&)>& inspect);
  /// A kernel or a mask, to which neither applies. It must be real.
  io::Reader& open_auxiliary(const std::string& path);
  /// Of all that is open.
  [[nodiscard]] std::vector<std::string> input_paths() const;

  [[nodiscard]] bool uses_double() const;
  [[nodiscard]] io::StoredType real_type() const;
  [[nodiscard]] io::StoredType complex_type() const;
  /// Whatever is opened from now on.
  void fix_precision(bool is_double) { precision_ = is_double ? Precision::double_ : Precision::single; }
  /// Throws if the working precision would turn an option's value into 0 or infinity.
  void check_representable(const std::string& option, double value) const;
  /// Calls `work` with a float or a double, to name the type to work in.
  template <class Work>
  auto in_precision(Work work) const {
    return uses_double() ? work(double{}) : work(float{});
  }

  /// The HISTORY line of an output that this command line made.
  [[nodiscard]] std::string history(const std::string& settings) const;
  /// These files appear in commit().
  io::Writer& reserve_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                             const io::Header& header);
  io::OutputFile& reserve_file(const std::string& path);
  /// A picture of the output `array_path`.
  void reserve_preview(const std::string& path, const std::string& array_path);

  /// Opens the device at the first call.
  Queue& queue();
  /// All of --memory.
  [[nodiscard]] const stream::Budget& whole_budget() const { return budget_; }
  /// What the arrays on the device leave of it, for the jobs of clkit/stream that are no pipelines.
  stream::Budget budget();
  /// Runs a pipeline in the working precision, within the budget, and shows its progress.
  void stream(const stream::Port& input, std::span<const stream::Operation> operations,
              const stream::Port& output);
  /// Adds to the report's account of how the work was divided.
  void record(const stream::Usage& usage);

  /// Puts the outputs in place, and closes all files.
  void commit();
  /// Closes all files, and drops the outputs.
  void close_files();
  /// Commits, then prints the report and the profile.
  void finish();

 private:
  io::Reader& keep(std::unique_ptr<io::Reader> reader, bool sets_precision);
  void add_notices(const io::FileInfo& info);
  void claim_name(const std::string& path);
  [[nodiscard]] Device choose_device() const;
  [[nodiscard]] std::string take_profile();
  [[nodiscard]] io::Existing existing() const {
    return force_ ? io::Existing::replace : io::Existing::refuse;
  }

  std::string device_;
  Precision precision_ = Precision::from_input;
  std::string hdu_;
  bool force_ = false;
  bool profile_ = false;
  std::string trace_path_;
  stream::Budget budget_;

  std::vector<std::unique_ptr<io::Reader>> readers_;
  bool has_wide_input_ = false;   // among those open, one that float cannot hold
  std::string first_wide_input_;  // of the whole run, as "name: holds float64 values"
  std::vector<std::string> output_paths_;
  std::list<io::Writer> writers_;
  std::list<io::OutputFile> files_;
  std::vector<std::pair<std::string, io::OutputFile*>> previews_;  // with the names of their arrays
  std::optional<io::OutputFile> trace_;
  std::optional<Queue> queue_;
  std::optional<stream::Pipeline> pipeline_;
  stream::Usage usage_;
  Report report_;
  Progress progress_;
};

/// The absolute path with links followed, to tell whether two names mean one file.
std::string resolved(const std::string& path);

}  // namespace clkit::cli

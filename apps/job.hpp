#pragma once

#include <list>
#include <optional>
#include <set>

#include "clkit/stream/pipeline.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "report.hpp"

namespace clkit::cli {

class Team;
struct Account;

enum class Precision { from_input, single, double_ };

void declare_report_options(Options options, Report& report);
void declare_device_option(Options options, std::string& selector);

/// One run on one device: its files, precision, memory, profile and report. Opening a device is slow, so a
/// command opens its inputs, then reserves its outputs, and only then asks for the queue.
class Job {
 public:
  /// With a team, this is one member's part of the run.
  explicit Job(Team* team = nullptr) : team_(team) {}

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
  /// A file that the command has opened itself, whose type has a say in the precision.
  void note_own_input(const io::FileInfo& info);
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
  /// Throws what reserving these outputs would.
  void check_names(const std::vector<std::string>& paths);
  /// These files appear in commit().
  io::Writer& reserve_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                             const io::Header& header);
  io::OutputFile& reserve_file(const std::string& path);
  /// A picture of the output `array_path`.
  void reserve_preview(const std::string& path, const std::string& array_path, const io::Header& header = {});
  /// A picture in place of the output `array`, which never appears under its name.
  void only_preview(const std::string& path, io::Writer& array, const io::Header& header,
                    const std::string& title);

  /// Opens the device at the first call.
  Queue& queue();
  /// All of --memory, or this member's part of it.
  [[nodiscard]] const stream::Budget& whole_budget() const;
  /// What the arrays on the device leave of it, for the jobs of clkit/stream that are no pipelines.
  stream::Budget budget();
  /// Runs a pipeline in the working precision, within the budget, and shows its progress.
  void stream(const stream::Port& input, std::span<const stream::Operation> operations,
              const stream::Port& output);
  /// Adds to the report's account of how the work was divided.
  void record(const stream::Usage& usage);

  /// Room for an array between two steps.
  stream::Port make_store(const Shape& shape, const io::StoredType& type);

  [[nodiscard]] bool leads() const;
  /// Brings in the other devices or ranks, once the inputs are checked. Returns how many there are in all.
  int call_team();
  /// Calls `work` with the numbers below `count` that fall to this member, which does each on its own.
  void share_files(std::size_t count, const std::function<void(std::size_t)>& work);
  /// From now on all members write the same outputs and stores, and must all make the calls below.
  void work_together();
  [[nodiscard]] bool works_together() const { return works_together_; }
  /// Whether this member makes the files that only one can write.
  [[nodiscard]] bool makes_files() const { return !works_together_ || leads(); }
  /// As stream(), with the blocks shared among the members if they can be.
  void stream_shared(const std::string& name, const stream::Port& input,
                     std::span<const stream::Operation> operations, const stream::Port& output);
  /// The leader works, with all of the memory, and the others wait. All get its OverBudget.
  void on_first_device(const std::function<void()>& work);
  /// Completes an array of which each member has some elements, and zero bytes for the rest.
  void pool(std::span<std::byte> bytes);
  /// A notice, if there are devices or ranks that stayed idle.
  void note_unshared(const std::string& name, const std::string& cause);

  /// Puts the outputs in place, and closes all files.
  void commit();
  /// Closes all files, and drops the outputs.
  void close_files();
  /// Commits, then prints the report and the profile.
  void finish();

 private:
  io::Reader& keep(std::unique_ptr<io::Reader> reader, bool sets_precision);
  void note_input(const io::FileInfo& info);
  void claim_name(const std::string& path);
  [[nodiscard]] std::vector<Device> choose_devices() const;
  stream::Pipeline& pipeline();
  stream::PipelineOptions pipeline_options();
  std::vector<Account> take_accounts();
  [[nodiscard]] bool has_team() const;
  /// Waits for all members, and for what they have stored.
  void meet();
  io::Writer& reserve_shared_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                                    const io::Header& header);
  void hand_in_outputs();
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

  Team* team_;
  std::optional<stream::Budget> part_of_budget_;
  bool works_together_ = false;
  bool has_all_memory_ = false;
  Index peak_bytes_alone_ = 0;
  std::vector<std::weak_ptr<io::OutputFile>> shared_stores_;

  std::vector<std::unique_ptr<io::Reader>> readers_;
  bool has_wide_input_ = false;   // among those open, one that float cannot hold
  std::string first_wide_input_;  // of the whole run, as "name: holds float64 values"
  std::vector<std::string> output_paths_;
  std::set<std::string> partly_read_paths_;
  std::list<io::Writer> writers_;
  std::set<const io::Writer*> unkept_writers_;
  std::list<io::OutputFile> files_;
  std::vector<std::function<void()>> previews_;  // each draws one
  std::optional<io::OutputFile> trace_;
  std::optional<Queue> queue_;
  std::optional<stream::Pipeline> pipeline_;
  stream::Usage usage_;
  Report report_;
  Progress progress_;
};

/// The absolute path with links followed, to tell whether two names mean one file.
std::string resolved(const std::string& path);
/// For an output that names an input of which only a part is read.
[[noreturn]] void refuse_to_lose_data(const std::string& input);

}  // namespace clkit::cli

#pragma once

#include <list>
#include <optional>

#include "clkit/io/writer.hpp"
#include "clkit/runtime/queue.hpp"
#include "options.hpp"
#include "report.hpp"

namespace clkit::cli {

enum class Precision { from_input, single, double_ };

void declare_report_options(Options options, Report& report);
void declare_device_option(Options options, std::string& selector);

/// One run on one device: its files, precision, profile and report. Opening a device is slow, so a command
/// opens its inputs, then reserves its outputs, and only then asks for the queue.
class Job {
 public:
  void declare_device_options(Options options);
  void declare_file_options(Options options);

  Report& report() { return report_; }

  /// Data to work on: --hdu applies, and the type has a say in the precision.
  io::Reader& open_input(const std::string& path);
  /// A kernel or a mask, to which neither applies.
  io::Reader& open_auxiliary(const std::string& path);

  [[nodiscard]] bool uses_double() const;
  [[nodiscard]] io::StoredType real_type() const;
  /// Throws if the working precision would turn an option's value into 0 or infinity.
  void check_representable(const std::string& option, double value) const;
  /// Calls `work` with a float or a double, to name the type to work in.
  template <class Work>
  void in_precision(Work work) const {
    uses_double() ? work(double{}) : work(float{});
  }

  /// Sets the HISTORY line of every output reserved from now on.
  void record_settings(const std::string& settings);
  /// The file appears in finish().
  io::Writer& reserve_output(const std::string& path, const Shape& shape, const io::StoredType& type,
                             io::Header header);

  /// Opens the device at the first call.
  Queue& queue();

  /// The elements from `first` on, as many as `shape` holds.
  template <class T>
  Array<T> upload(io::Reader& reader, const Shape& shape, Index first = 0) {
    Array<T> array{queue().context(), shape};
    queue().upload_blocks(array,
                          [&](Index offset, std::span<T> block) { reader.read(first + offset, block); });
    return array;
  }
  template <class T>
  void download(const View<T>& view, io::Writer& writer) {
    queue().download_blocks(view, [&](Index, auto block) { writer.write(block); });
  }

  /// Puts the outputs in place, then prints the report and the profile.
  void finish();

 private:
  io::Reader& open(const std::string& path, const io::ReadOptions& options);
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

  std::vector<std::unique_ptr<io::Reader>> readers_;
  const io::FileInfo* wide_input_ = nullptr;  // the first that float cannot hold
  std::string history_;
  std::vector<std::string> output_paths_;
  std::list<io::Writer> writers_;
  std::optional<io::OutputFile> trace_;
  std::optional<Queue> queue_;
  Report report_;
};

}  // namespace clkit::cli

#pragma once

#include <optional>

#include "clkit/io/preview.hpp"
#include "job.hpp"

namespace clkit::cli {

/// What the commands that need no device have in place of a Job.
struct FileCommand {
  io::ReadOptions reading;
  bool force = false;
  std::string preview_path;
  std::optional<io::OutputFile> preview;
  Report report;

  void declare(const Options& options) {
    Options common = options.common();
    common.flag("--force", "Replace outputs that exist", force);
    common.add("--hdu", "N|NAME", "The FITS HDU or TIFF page to read", store(reading.hdu));
    common.add("--preview", "FILE.png", "Draw a picture of the array", [this](const std::string& path) {
      io::check_preview_name(path);
      preview_path = path;
    });
    common.add("--scratch", "FOLDER", "Where a gzipped file is inflated (default: TMPDIR, else /var/tmp)",
               store(reading.scratch_folder));
    // So that a script can give every command the same options.
    common.add("--device", "D", "Has no effect: no device is used", [](const std::string&) {});
    common.add("--memory", "SIZE", "Has no effect: the file is read in small blocks", to_bytes);
    declare_report_options(options, report);
  }

  [[nodiscard]] io::Existing existing() const { return force ? io::Existing::replace : io::Existing::refuse; }

  std::unique_ptr<io::Reader> open(const std::string& path) {
    auto reader = io::open_reader(path, reading);
    for (const std::string& notice : reader->info().notices) report.add_notice(path, notice);
    return reader;
  }

  void reserve_preview() {
    if (!preview_path.empty()) preview.emplace(preview_path, existing());
  }

  void write_preview(io::Reader& reader) {
    io::write_preview(reader, *preview);
    preview->commit();
    report.add({"preview", preview_path});
  }
};

}  // namespace clkit::cli

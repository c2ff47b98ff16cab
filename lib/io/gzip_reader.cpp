#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "clkit/error.hpp"
#include "clkit/scratch_folder.hpp"
#include "decode.hpp"
#include "formats.hpp"

namespace clkit::io {
namespace {

/// A file that vanishes however the process ends.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& folder) : folder_(scratch_folder(folder)) {
    std::string name = folder_ + "/.clkit-inflated-XXXXXX";
    descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail();
    ::unlink(name.c_str());
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { ::close(descriptor_); }

  /// A name by which this process can open it.
  std::string path() const { return fmt::format("/dev/fd/{}", descriptor_); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail();
      bytes.remove_prefix(std::max<Index>(written, 0));
    }
  }

 private:
  [[noreturn]] void fail() const {
    const std::string cause = std::generic_category().message(errno);
    throw Error(fmt::format("cannot be inflated in {}: {}; --scratch or TMPDIR names another folder", folder_,
                            cause));
  }

  std::string folder_;
  int descriptor_;
};

void inflate_into(const ScratchFile& scratch, const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> source(::gzopen(path.c_str(), "rbe"), ::gzclose);
  if (!source) throw Error(std::generic_category().message(errno));
  ::gzbuffer(source.get(), staging_bytes / 2);
  std::string block(staging_bytes, '\0');
  for (bool is_first = true;; is_first = false) {
    const int count = ::gzread(source.get(), block.data(), staging_bytes);
    int status = Z_OK;
    ::gzerror(source.get(), &status);
    if (status != Z_OK) throw Error("truncated or damaged: it cannot be inflated to its end");
    const std::string_view bytes(block.data(), count);
    if (is_first) input_format(bytes);  // so that an archive is refused before it fills the disk
    if (bytes.empty()) return;
    scratch.append(bytes);
  }
}

/// Is read in order, because to open it again would mean inflating it again.
class GzipReader final : public Reader {
 public:
  explicit GzipReader(std::unique_ptr<Reader> contents)
      : Reader(contents->info()), contents_(std::move(contents)) {
    mutable_info().access = Access::in_order;
    mutable_info().layout += info().layout.empty() ? "gzipped" : ", gzipped";
  }

 private:
  void read_elements(Index first, Index count, Destination out) override {
    contents_->read_numbers(first, count, out);
  }
  bool names_its_errors() const override { return true; }

  std::unique_ptr<Reader> contents_;
};

}  // namespace

// CFITSIO could inflate a FITS file itself, but only whole and in memory.
void with_inflated(const std::string& path, const std::string& folder,
                   const std::function<void(InputFile)>& use) {
  const ScratchFile scratch(folder);
  inflate_into(scratch, path);
  use(InputFile(scratch.path()));
}

std::unique_ptr<Reader> open_gzip(const std::string& path, const ReadOptions& options) {
  std::unique_ptr<Reader> contents;
  with_inflated(path, options.scratch_folder,
                [&](InputFile file) { contents = open_by_content(path, std::move(file), options); });
  return std::make_unique<GzipReader>(std::move(contents));
}

}  // namespace clkit::io

#include "clkit/io/frames.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <deque>
#include <mutex>
#include <utility>

#include "clkit/error.hpp"
#include "decode.hpp"
#include "plain_reader.hpp"
#include "text.hpp"
#include "wcs_cards.hpp"

namespace clkit::io {
namespace {

/// Half of what the process may have open; drivers and outputs need some too.
Index files_to_keep_open() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0
             ? static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, 8192) / 2) - 16
             : 0;
}

struct File {
  File(const FileInfo& info, Index elements_before)
      : path(info.path), shape(info.shape), first(elements_before) {}

  std::string path;
  Shape shape;
  Index first;  // of its elements in the whole array
  std::unique_ptr<Reader> reader;
  bool is_plain = false;
  bool stays_open = false;  // opening it means a walk through all its pages
  std::mutex mutex;         // for a reader that is not plain
};

class FramesReader final : public Reader {
 public:
  explicit FramesReader(ReadOptions options) : Reader({}), options_(std::move(options)) {}

  void add(std::unique_ptr<Reader> reader) {
    const FileInfo& next = reader->info();
    FileInfo& all = mutable_info();
    if (files_.empty()) all = {next.path, {}, next.type, next.header, {}, Access::stored};
    if (next.type.kind == NumberKind::complex) throw Error(next.path + ": complex frames cannot be stacked");
    // The locks let threads share readers that could not be shared otherwise.
    const bool stays_stored = next.access == Access::stored && next.type == all.type;
    all.access = std::min(all.access, next.access == Access::in_order ? Access::in_order
                                      : stays_stored                  ? Access::stored
                                                                      : Access::concurrent);
    if (next.type.needs_double() && !all.type.needs_double()) all.type = next.type;

    const Index earlier_frames = all.shape.empty() ? 0 : all.shape[0];
    File& file = files_.emplace_back(next, all.shape.empty() ? 0 : element_count(all.shape));
    all.shape = with_frames(all.shape, all.path, next.shape, next.path);
    file.stays_open = all.shape[0] - earlier_frames > 8 && std::ssize(files_) <= most_open_;
    if (auto* plain = dynamic_cast<PlainReader*>(reader.get())) {
      plain->forget_header();
      if (std::ssize(files_) > most_open_) plain->close_between_reads();
      file.is_plain = true;
      file.reader = std::move(reader);
    }
  }

 private:
  /// Calls `use(file, its first element, count, elements before)` for each file that holds part of the range.
  template <class Use>
  void for_each_file(Index first, Index count, Use use) {
    auto file = std::ranges::upper_bound(files_, first, {}, &File::first) - 1;
    for (Index done = 0; done < count; ++file) {
      const Index start = first + done - file->first;
      const Index length = std::min(count - done, element_count(file->shape) - start);
      use(*file, start, length, done);
      done += length;
    }
  }

  void read_elements(Index first, Index count, Destination out) override {
    for_each_file(first, count, [&](File& file, Index start, Index length, Index done) {
      const auto read = [&] { file.reader->read_numbers(start, length, advanced(out, info().type, done)); };
      if (file.is_plain) return read();
      const std::scoped_lock lock{file.mutex};
      if (!file.reader) reopen(file);
      read();
      // An open reader of compressed data holds buffers, or the whole file.
      const bool is_at_end = start + length == element_count(file.shape);
      if (is_at_end || (info().access != Access::in_order && !file.stays_open)) file.reader.reset();
    });
  }

  void read_bytes(Index offset, std::span<std::byte> out) override {
    const Index size = info().type.bytes;
    for_each_file(offset / size, std::ssize(out) / size,
                  [&](File& file, Index start, Index length, Index done) {
                    file.reader->read_stored(start, out.subspan(done * size, length * size));
                  });
  }

  void reopen(File& file) const {
    file.reader = open_reader(file.path, options_);
    if (file.reader->info().shape != file.shape) throw Error(file.path + ": changed while it was being read");
  }

  [[nodiscard]] bool names_its_errors() const override { return true; }

  ReadOptions options_;
  Index most_open_ = files_to_keep_open();
  std::deque<File> files_;
};

}  // namespace

Shape with_frames(const Shape& stack, const std::string& first_name, const Shape& added,
                  const std::string& name) {
  Shape shape(added.end() - std::min<Index>(std::ssize(added), 2), added.end());
  if (!stack.empty() && !std::equal(shape.begin(), shape.end(), stack.begin() + 1, stack.end())) {
    throw Error(fmt::format("{}: has frames of shape {}, but those of {} are {}", name, to_string(shape),
                            first_name, to_string({stack.begin() + 1, stack.end()})));
  }
  shape.insert(shape.begin(), (stack.empty() ? 0 : stack[0]) + element_count(added) / element_count(shape));
  return shape;
}

bool parts_unlike_planes(const std::string& type) {
  const std::string name = lower_case(type);
  return is_spectral(type) || name == "stokes" || name == "colour" || name == "rgb";
}

void check_planes_are_frames(const Shape& shape, const Header& header, bool is_one_of_many) {
  bool has_frames = false;
  for (Index number = 3; number <= std::ssize(shape); ++number) {
    const Index planes = shape.end()[-number];
    if (planes == 1) continue;
    if (std::exchange(has_frames, true)) {
      throw Error(
          fmt::format("shape {} has planes along several axes; sigma-clip --axis combines one of them",
                      to_string(shape)));
    }
    const std::string type = header.text(fmt::format("CTYPE{}", number)).value_or("");
    if (is_one_of_many && parts_unlike_planes(type)) {
      throw Error(fmt::format("its {} {} planes are not frames of one image, and a stack would mix them",
                              planes, type));
    }
  }
}

std::unique_ptr<Reader> open_frames(const std::vector<std::string>& paths, const ReadOptions& options,
                                    const std::function<void(const FileInfo&)>& inspect) {
  if (paths.empty()) throw Error("there are no frames to read");
  auto frames = std::make_unique<FramesReader>(options);
  for (const std::string& path : paths) {
    std::unique_ptr<Reader> reader = open_reader(path, options);
    if (inspect) inspect(reader->info());
    frames->add(std::move(reader));
  }
  return frames;
}

std::vector<std::string> parse_file_list(std::string_view text) {
  if (text.find('\0') != text.npos) throw Error("not a list in UTF-8 text");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> names;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view name : split(line, '\r')) {
      if (name.empty() || name.starts_with('#')) continue;
      const bool is_quoted = name.size() > 2 && name.front() == '"' && name.back() == '"';
      names.emplace_back(is_quoted ? name.substr(1, name.size() - 2) : name);
    }
  }
  if (names.empty()) throw Error("the list is empty");
  return names;
}

std::vector<std::string> read_file_list(const std::string& path) try {
  constexpr Index longest_list = 64 << 20;
  const InputFile file(path);
  if (file.size() > longest_list) throw Error("too large for a list");
  return parse_file_list(file.text(0, file.size()));
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", path, error.what()));
}

}  // namespace clkit::io

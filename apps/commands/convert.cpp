#include "clkit/io/convert.hpp"

#include <filesystem>

#include "commands.hpp"
#include "file_command.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

template <class... Types>
std::vector<std::pair<std::string, std::optional<io::StoredType>>> type_choices() {
  return {{io::stored_type_of<Types>().name(), io::stored_type_of<Types>()}...};
}

struct ConvertCommand : FileCommand {
  std::string input_path;
  std::string output_path;
  std::optional<io::StoredType> type;
  int real_bytes = 0;
  io::Compression compression = io::Compression::none;

  [[nodiscard]] io::StoredType output_type(const io::StoredType& source, io::Format format) const {
    if (real_bytes == 0) return type.value_or(io::matching_type(source, format));
    if (source.kind == io::NumberKind::complex) return {source.kind, 2 * real_bytes};
    return {io::NumberKind::real, real_bytes};
  }

  void run(const std::string& settings) {
    const io::Format format = io::output_format(output_path);
    if (compression != io::Compression::none && format != io::Format::tiff)
      throw UsageError("--compress: only TIFF files can be compressed");
    if (type && real_bytes > 0) throw UsageError("--type and --precision cannot both be given");
    const auto reader = open(input_path);
    const io::FileInfo& info = reader->info();
    if (info.has_other_data && resolved(input_path) == resolved(output_path)) refuse_to_lose_data(input_path);
    if (format != io::Format::fits && !info.header.cards().empty())
      report.add_notice(output_path, "only FITS keeps the header");

    io::Header header = info.header;
    header.add_history(fmt::format("clkit {} convert {}{}{}", CLKIT_VERSION,
                                   std::filesystem::path(input_path).filename().string(), settings,
                                   reading.hdu.empty() ? "" : " --hdu " + reading.hdu));
    io::Writer writer(output_path, info.shape, output_type(info.type, format), header, existing(),
                      compression);
    reserve_preview();
    copy(*reader, writer);
    writer.commit();
    if (preview) write_preview(*io::open_reader(output_path));
    report.add({"input", input_path});
    report.add({"output", output_path});
    report.add({"shape", info.shape});
    report.add({"type", writer.type().name()});
    report.print();
  }

  void copy(io::Reader& reader, io::Writer& writer) const {
    Progress progress;
    if (!report.quiet) progress.enable();
    progress.start("convert");
    const auto size = static_cast<double>(element_count(reader.info().shape));
    Index done = 0;
    io::copy_values(reader, writer, [&](Index count) {
      done += count;
      progress.update(static_cast<double>(done) / size, done * reader.info().type.bytes);
    });
  }
};

void declare_command(Options program) {
  Options options = program.command("convert", "Copy an array to another format, keeping its values exactly",
                                    "convert scan.tif -o scan.fits");
  const auto command = std::make_shared<ConvertCommand>();
  options.add("IN", "FILE", "A FITS, TIFF, .npy, WAV or FLAC file", store(command->input_path)).required();
  options.choice("--type", "Round to this type; a value beyond its range is an error", command->type,
                 type_choices<std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t,
                              std::int32_t, std::uint64_t, std::int64_t, float, double>());
  using enum io::Compression;
  options.choice("--compress", "For TIFF; all are lossless", command->compression,
                 {{"none", none}, {"deflate", deflate}, {"lzw", lzw}, {"zstd", zstd}});
  options.common()
      .add("-o,--output", "FILE", "The copy, as .fits, .tif or .npy",
           [=](const std::string& text) {
             io::output_format(text);
             command->output_path = text;
           })
      .required();
  options.choice("--precision", "Short for --type float32 or float64; complex values stay complex",
                 command->real_bytes, {{"single", 4}, {"double", 8}});
  command->declare(options);
  options.on_run([=] { command->run(options.settings()); });
}

const CommandEntry entry{910, declare_command};

}  // namespace
}  // namespace clkit::cli

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "beam_change.hpp"
#include "clkit/io/beam.hpp"
#include "clkit/io/uvfits.hpp"
#include "clkit/io/wcs.hpp"
#include "clkit/ops/beam.hpp"
#include "commands.hpp"
#include "file_command.hpp"
#include "file_names.hpp"
#include "step.hpp"

namespace clkit::cli {
namespace {

constexpr double arcsec_a_degree = 3600;
constexpr int beam_digits = 8;  // enough for the text to serve as a --target

/// One file's facts, as lines for people and fields for programs.
struct Description {
  Report& report;
  Record fields = {};

  void add(const std::string& name, const std::string& text, decltype(Field::value) value) {
    report.add_line(fmt::format("{:<12}{}", name, text));
    fields.push_back({name, std::move(value)});
  }
  void add(const std::string& name, const std::string& text) {
    if (!text.empty()) add(name, text, text);
  }
};

Record beam_record(const io::BeamSize& beam) {
  return {{"major", beam.major * arcsec_a_degree},
          {"minor", beam.minor * arcsec_a_degree},
          {"angle", beam.angle},
          {"unit", std::string("arcsec")}};
}

void describe_pixels(Description& description, const io::FileInfo& info) {
  const auto matrix = info.shape.size() < 2 ? std::nullopt : io::pixel_matrix(info.header);
  if (!matrix) return;
  const auto side = [&](int axis) {
    return std::hypot((*matrix)[0][axis], (*matrix)[1][axis]) * arcsec_a_degree;
  };
  description.add("pixel", fmt::format("{:.6g} arcsec wide, {:.6g} high", side(0), side(1)),
                  Record{{"width", side(0)}, {"height", side(1)}, {"unit", std::string("arcsec")}});
}

void describe_beams(Description& description, const io::FileInfo& info) {
  const auto found = io::image_beams(info.header, info.shape);
  if (!found) return;
  const std::vector<Beam> beams = without_blanks(*found);
  const bool from_table = found->source == io::BeamSource::table;
  if (from_table) {
    const Index blank = std::ssize(found->beams) - std::ssize(beams);
    description.add("beams",
                    fmt::format("one for each of {} planes, {} of them blank", found->beams.size(), blank),
                    Record{{"planes", std::ssize(found->beams)}, {"blank", blank}});
  }
  if (beams.empty()) return;
  const Beam common = common_beam(beams);
  const io::BeamSize size{common.major, common.minor, common.angle_deg};
  description.add(
      from_table ? "common_beam" : "beam",
      io::to_string(size, beam_digits) + (found->source == io::BeamSource::history ? " (from HISTORY)" : ""),
      beam_record(size));
}

void describe_header(Description& description, const io::Header& header) {
  std::string cards;
  for (const io::Card& card : header.cards()) cards += card.record() + '\n';
  description.report.add_line('\n' + cards);
  description.fields.push_back({"header", cards});
}

Record describe(Report& report, const io::FileInfo& info, bool with_header) {
  constexpr const char* format_names[] = {"FITS", "npy", "TIFF", "WAV", "FLAC"};
  Description description{report};
  description.add("input", info.path);
  description.add("format", format_names[static_cast<int>(info.format)]);
  description.add("layout", info.layout);
  description.add("shape", to_string(info.shape), info.shape);
  description.add("type", info.type.name());
  description.add("object", info.header.text("OBJECT").value_or(""));
  description.add("unit", info.header.text("BUNIT").value_or(""));
  std::vector<std::string> axes;
  for (auto n = info.shape.size(); n > 0; --n)
    axes.push_back(info.header.text(fmt::format("CTYPE{}", n)).value_or("-"));
  if (std::ranges::count(axes, "-") < std::ssize(axes))
    description.add("axes", fmt::format("{}", fmt::join(axes, ", ")));

  // A bad card is worth a word, but the rest can still be told.
  for (const auto part : {describe_pixels, describe_beams}) {
    try {
      part(description, info);
    } catch (const Error& error) {
      report.add_notice(info.path, error.what());
    }
  }

  if (with_header) describe_header(description, info.header);
  return description.fields;
}

Record describe(Report& report, const io::UvfitsInfo& info, bool with_header) {
  const io::FileInfo& file = info.file;
  Description description{report};
  description.add("input", file.path);
  description.add("format", "UVFITS");
  description.add("shape", to_string(file.shape), file.shape);
  description.add("type", file.type.name());
  description.add("telescope", file.header.text("TELESCOP").value_or(""));
  description.add("unit", file.header.text("BUNIT").value_or(""));
  description.add("axes", "row, IF, channel, correlation");
  std::vector<std::string> names(info.correlations.size());
  std::ranges::transform(info.correlations, names.begin(), [](auto code) { return io::to_string(code); });
  description.add("stokes", fmt::format("{}", fmt::join(names, ", ")));
  description.add(
      "band", fmt::format("{:.7g} to {:.7g} MHz", info.lowest_frequency / 1e6, info.highest_frequency / 1e6),
      Record{{"low", info.lowest_frequency}, {"high", info.highest_frequency}, {"unit", std::string("Hz")}});
  std::vector<Record> sources;
  for (const io::UvSource& source : info.sources) {
    report.add_line(
        fmt::format("{:<12}{} at RA {:.7f}, Dec {:.7f} deg", "source", source.name, source.ra, source.dec));
    sources.push_back({{"name", source.name}, {"ra", source.ra}, {"dec", source.dec}});
  }
  description.fields.push_back({"sources", sources});
  if (with_header) describe_header(description, file.header);
  return description.fields;
}

struct InfoCommand : FileCommand {
  std::vector<std::string> words;
  bool with_header = false;

  void run() {
    const std::vector<std::string> paths = input_names(words);
    if (paths.size() > 1 && !preview_path.empty()) throw UsageError("--preview: a picture shows one input");
    reserve_preview();
    std::vector<Record> files;
    for (const std::string& path : paths) {
      if (!files.empty()) report.add_line("");
      if (reading.hdu.empty() && !preview && io::Uvfits::recognises(path)) {
        files.push_back(describe(report, io::Uvfits(path, reading.scratch_folder).info(), with_header));
        continue;
      }
      const auto reader = open(path);
      files.push_back(describe(report, reader->info(), with_header));
      if (preview) write_preview(*reader);
    }
    for (const Field& field : files.size() == 1 ? files[0] : Record{{"files", files}}) report.add(field);
    report.print();
  }
};

void declare_command(Options program) {
  Options options =
      program.command("info", "Show a file's shape, type, axes and beam", "info cube.fits --header");
  const auto command = std::make_shared<InfoCommand>();
  options
      .add("IN", "FILE", "FITS, UVFITS, TIFF, .npy, WAV or FLAC files; @FILE stands for those it lists",
           [command](const std::string& word) { command->words.push_back(word); })
      .required()
      .repeatable();
  options.flag("--header", "Print the header's cards too", command->with_header);
  command->declare(options);
  options.on_run([command] { command->run(); });
}

const CommandEntry entry{900, declare_command};

}  // namespace
}  // namespace clkit::cli

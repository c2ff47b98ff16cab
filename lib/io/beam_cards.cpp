#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "beam_table.hpp"
#include "clkit/error.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

/// How one package records a restoring beam: its words, with '#' for the major axis, minor axis and angle.
struct Wording {
  std::string_view pattern;
  double degrees;
};

// Other AIPS tasks write BMAJ too, in arcsec and as a setting; only the CLEAN line describes the image.
constexpr Wording aips{"aips clean bmaj # bmin # bpa #", 1};
constexpr std::array wordings{aips, Wording{"restoration # by # arcsec at pa #", 1 / 3600.0},
                              Wording{"restor beam # x # arcsec pa #", 1 / 3600.0}};

std::vector<std::string> words_of(std::string_view text) {
  std::string lower = lower_case(text);
  std::ranges::replace_if(
      lower, [](char c) { return std::string_view("=:,()/").find(c) != std::string_view::npos; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(lower, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

std::optional<BeamSize> recorded_beam(const std::vector<std::string>& words, const Wording& wording) {
  const auto pattern = split(wording.pattern, ' ');
  const auto found = std::search(words.begin(), words.end(), pattern.begin(), pattern.end(),
                                 [](const std::string& word, std::string_view wanted) {
                                   return wanted == "#" ? parse_number(word).has_value() : word == wanted;
                                 });
  if (found == words.end()) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string& word : std::span(found, pattern.size())) {
    if (const auto number = parse_number(word)) numbers.push_back(*number);
  }
  return BeamSize{numbers[0] * wording.degrees, numbers[1] * wording.degrees, numbers[2]};
}

// CASA wraps a long line anywhere, and starts the next card with '>'.
std::vector<std::string> history_lines(const Header& header) {
  std::vector<std::string> lines;
  for (const Card& card : header.cards()) {
    if (card.keyword() != "HISTORY") continue;
    const std::string text = card.value();
    text.starts_with('>') && !lines.empty() ? void(lines.back() += text.substr(1)) : lines.push_back(text);
  }
  return lines;
}

bool tells_of_smoothing(const std::vector<std::string>& words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return has("convl") || has("convol") || has("imsmooth") || has("convolve2d") ||
         (has("clkit") && has("beam"));
}

std::optional<BeamSize> history_beam(const Header& header) {
  std::optional<BeamSize> last;
  for (const std::string& line : history_lines(header)) {
    const std::vector<std::string> words = words_of(line);
    if (tells_of_smoothing(words)) last.reset();
    for (const Wording& wording : wordings) {
      if (const auto beam = recorded_beam(words, wording)) last = beam;
    }
  }
  return last && is_blank(*last) ? std::nullopt : last;
}

std::optional<BeamSize> card_beam(const Header& header) {
  const double major = header.number("BMAJ").value_or(0);
  if (major == 0) return std::nullopt;
  const double minor = header.number("BMIN").value_or(major);
  if (major < 0 || minor <= 0) throw Error(fmt::format("BMAJ = {} and BMIN = {} are no beam", major, minor));
  return BeamSize{major, minor, header.number("BPA").value_or(0)};
}

void check_on_sky(const BeamSize& beam) {
  if (beam.in_pixels) throw Error("a header's beam must be in degrees, not pixels");
}

}  // namespace

std::optional<ImageBeams> image_beams(const Header& header, const Shape& shape) {
  if (const BeamTable* table = header.beam_table()) {
    ImageBeams found{BeamSource::table, {}};
    for (const Index row : table->rows_of_planes(shape)) {
      const BeamSize& beam = table->beams[row];
      found.beams.push_back(is_blank(beam) ? std::nullopt : std::optional(beam));
    }
    return found;
  }
  if (const auto beam = card_beam(header)) return ImageBeams{BeamSource::cards, {beam}};
  if (header.number("BMAJ")) return std::nullopt;
  if (const auto beam = history_beam(header)) return ImageBeams{BeamSource::history, {beam}};
  return std::nullopt;
}

void set_header_beam(Header& header, const BeamSize& beam) {
  check_on_sky(beam);
  header.set_beam_table(nullptr);
  header.set_number("BMAJ", beam.major);
  header.set_number("BMIN", beam.minor);
  header.set_number("BPA", beam.angle);
  // Programs that take the beam from the last such line must not find the old one.
  const auto is_aips_beam = [](const std::string& line) {
    return recorded_beam(words_of(line), aips).has_value();
  };
  if (std::ranges::any_of(history_lines(header), is_aips_beam)) {
    header.add_history(fmt::format("AIPS   CLEAN BMAJ={:12.4E} BMIN={:12.4E} BPA={:7.2f}", beam.major,
                                   beam.minor, beam.angle));
  }
}

void set_plane_beams(Header& header, const Shape& shape, std::span<const std::optional<BeamSize>> beams) {
  if (!header.beam_table()) throw Error("the header has no BEAMS table to hold a beam for each plane");
  BeamTable table = *header.beam_table();
  const std::vector<Index> rows = table.rows_of_planes(shape);
  if (beams.size() != rows.size())
    throw Error(fmt::format("given {} beams for {} planes", beams.size(), rows.size()));
  for (std::size_t plane = 0; plane < rows.size(); ++plane) {
    BeamSize& entry = table.beams[rows[plane]];
    entry = beams[plane].value_or(is_blank(entry) ? entry : BeamSize{});
    check_on_sky(entry);
  }
  erase_beams(header);
  header.set_beam_table(std::make_shared<BeamTable>(std::move(table)));
}

void erase_beams(Header& header) {
  header.set_beam_table(nullptr);
  for (const char* keyword : {"BMAJ", "BMIN", "BPA"}) header.erase(keyword);
  // Without this line, which tells_of_smoothing(), an old beam in HISTORY would take their place.
  if (history_beam(header)) header.add_history("clkit: the beam recorded above no longer holds");
}

}  // namespace clkit::io

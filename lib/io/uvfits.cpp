#include "clkit/io/uvfits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <cmath>
#include <filesystem>
#include <limits>
#include <set>

#include "clkit/error.hpp"
#include "formats.hpp"
#include "text.hpp"
#include "uvfits_rows.hpp"

namespace clkit::io {
namespace {

using P = Polarisation;

/// A polarisation is (first + sign * second) / 2, perhaps divided by i. The two may be one correlation.
struct Recipe {
  Index first;
  Index second;
  int sign = 1;
  bool divides_by_i = false;
};

Recipe recipe_for(const UvLayout& layout, P wanted) {
  const std::vector<P>& held = layout.info.correlations;
  const auto has = [&](P code) { return std::ranges::count(held, code) > 0; };
  const auto at = [&](P code) {
    return (std::ranges::find(held, code) - held.begin()) * layout.correlation_stride;
  };
  if (has(wanted)) return {at(wanted), at(wanted)};
  for (const CorrelationPair& pair : correlation_pairs) {
    if (!has(pair.plus) || !has(pair.minus)) continue;
    if (wanted == pair.a) return {at(pair.plus), at(pair.minus)};
    if (wanted == pair.b) return {at(pair.plus), at(pair.minus), -1, pair.factor.imag() != 0};
  }
  for (const P hand : {P::rr, P::ll, P::xx, P::yy}) {
    if (wanted == P::i && has(hand)) return {at(hand), at(hand)};
  }
  std::string names;
  for (const P code : held) names += fmt::format(" {}", to_string(code));
  throw Error(fmt::format("its correlations,{}, do not give {}", names, to_string(wanted)));
}

template <class Real>
bool is_autocorrelation(const UvLayout& layout, const Real* row) {
  if (layout.antennas[0] && layout.antennas[1])
    return layout.antennas[0].of(row) == layout.antennas[1].of(row);
  // 256 * first + second, or for Miriad's many antennas 65536 + 2048 * first + second; the fraction is a
  // subarray.
  const double code = layout.baseline.of(row);
  if (!(code >= 1 && code < 1e9)) return layout.uvw[0].of(row) == 0 && layout.uvw[1].of(row) == 0;
  const auto number = static_cast<Index>(code);
  return number > 65536 ? (number - 65536) / 2048 == number % 2048 : number / 256 == number % 256;
}

template <class Real>
void set_baselines(const UvLayout& layout, const Real* row, double* uvw) {
  if (!is_chosen(layout, row)) {
    std::fill_n(uvw, 3 * layout.info.samples_per_row, std::numeric_limits<double>::quiet_NaN());
    return;
  }
  auto setup = layout.frequencies.begin();
  if (layout.setup && layout.frequencies.size() > 1) {
    const double number = std::round(layout.setup.of(row));
    setup = layout.frequencies.find(number);
    if (std::isnan(number) || setup == layout.frequencies.end())
      throw Error(fmt::format("a row has the frequency setup {}, which the AIPS FQ table lacks", number));
  }
  const double seconds[] = {-layout.uvw[0].of(row), -layout.uvw[1].of(row), -layout.uvw[2].of(row)};
  const Index bands = layout.info.file.shape[1];
  const Index channels = layout.info.file.shape[2];
  const double* frequency = setup->second.data();
  for (Index band = 0; band < bands; ++band) {
    const double offset =
        layout.source_offsets.empty() ? 0 : layout.source_offsets[*layout.chosen * bands + band];
    for (Index channel = 0; channel < channels; ++channel, ++frequency) {
      for (const double delay : seconds) *uvw++ = delay * (*frequency + offset);
    }
  }
}

template <class T, class Real>
void set_polarisation(const UvLayout& layout, const Recipe recipe, double gain, const Real* row, Index stride,
                      std::complex<T>* values, T* weights) {
  const Index part = layout.part_stride;
  const bool has_weights = layout.has_weights;
  for (const Index position : layout.sample_positions) {
    const Real* first = row + position + recipe.first;
    const Real* second = row + position + recipe.second;
    const auto real = static_cast<T>((double{first[0]} + recipe.sign * double{second[0]}) * (gain / 2));
    const auto imaginary =
        static_cast<T>((double{first[part]} + recipe.sign * double{second[part]}) * (gain / 2));
    const double one = has_weights ? first[2 * part] : 1;
    const double other = has_weights ? second[2 * part] : 1;
    const auto weight =
        static_cast<T>((first == second ? one : 4 * one * other / (one + other)) * (1 / (gain * gain)));
    const bool is_good =
        one > 0 && other > 0 && std::isfinite(weight) && std::isfinite(real) && std::isfinite(imaginary);
    *values = !is_good              ? 0
              : recipe.divides_by_i ? std::complex(imaginary, -real)
                                    : std::complex(real, imaginary);
    *weights = is_good ? weight : 0;
    values += stride;
    weights += stride;
  }
}

std::string source_names(const UvLayout& layout, const std::vector<std::size_t>& sources) {
  constexpr std::size_t most_names = 20;
  std::vector<std::string> names;
  for (const std::size_t n : std::span(sources).first(std::min(sources.size(), most_names))) {
    const double number = layout.source_numbers.empty() ? 1 : layout.source_numbers[n];
    names.push_back(fmt::format("{} ({})", layout.info.sources[n].name, number));
  }
  return fmt::format("{}{}", fmt::join(names, ", "), sources.size() > most_names ? ", ..." : "");
}

std::size_t find_source(const UvLayout& layout, const std::string& name) {
  const std::vector<double>& numbers = layout.source_numbers;
  std::set<double> with_rows;
  if (layout.source && numbers.size() != 1) {
    for_each_row(layout, 0, layout.info.rows, [&](Index, const auto* row) {
      const double number = std::round(layout.source.of(row));
      if (!std::isnan(number) && with_rows.size() <= numbers.size() + 1) with_rows.insert(number);
    });
  }
  if (numbers.empty() && with_rows.size() > 1)
    throw Error(
        "has rows of several sources, but no AIPS SU table to give their positions; is it truncated?");
  std::vector<std::size_t> all, by_name, by_number;
  for (std::size_t n = 0; n < layout.info.sources.size(); ++n) {
    if (numbers.size() > 1 && !with_rows.contains(numbers[n])) continue;
    all.push_back(n);
    if (lower_case(layout.info.sources[n].name) == lower_case(trimmed(name))) by_name.push_back(n);
    if (parse_number(name) == (numbers.empty() ? 1 : numbers[n])) by_number.push_back(n);
  }
  if (all.empty()) throw Error("no source in its AIPS SU table has rows");
  const auto& matches = name.empty() ? all : by_name.empty() ? by_number : by_name;
  if (matches.size() == 1) return matches[0];
  if (matches.empty())
    throw Error(fmt::format("has no source '{}', only {}", escaped(name), source_names(layout, all)));
  throw Error(fmt::format("has several sources, of which --source chooses one by name or number: {}",
                          source_names(layout, matches)));
}

}  // namespace

Polarisation polarisation_of(double coordinate) {
  const double code = std::round(coordinate);
  if (!(code >= -8 && code <= 4) || code == 0)
    throw Error(fmt::format("its STOKES axis has the unknown code {}", code));
  return static_cast<Polarisation>(static_cast<int>(code));
}

std::string to_string(Polarisation polarisation) {
  constexpr std::array names{"YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "?", "I", "Q", "U", "V"};
  return names.at(static_cast<int>(polarisation) + 8);
}

Uvfits::Uvfits(const std::string& path, const std::string& scratch_folder) {
  naming_errors(path, [&] {
    std::error_code ignored;
    if (std::filesystem::exists(std::filesystem::path(path) / "table.dat", ignored))
      throw Error("is a Measurement Set; CASA's exportuvfits turns it into UVFITS");
    const auto open = [&](InputFile file) { layout_ = read_uv_layout(path, std::move(file)); };
    InputFile file(path);
    file.text(0, std::ssize(gzip_magic)) == gzip_magic ? with_inflated(path, scratch_folder, open)
                                                       : open(std::move(file));
  });
}

Uvfits::Uvfits(Uvfits&&) noexcept = default;
Uvfits& Uvfits::operator=(Uvfits&&) noexcept = default;
Uvfits::~Uvfits() = default;

bool Uvfits::recognises(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  // zlib passes other files through.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzopen(path.c_str(), "rbe"), ::gzclose);
  std::string start(fits_block_bytes, ' ');
  if (!file || ::gzread(file.get(), start.data(), fits_block_bytes) <= 0 || !start.starts_with(fits_magic))
    return false;
  constexpr std::size_t card_bytes = 80;
  const Card axes(start.substr(2 * card_bytes, card_bytes));
  const Card first_axis(start.substr(3 * card_bytes, card_bytes));
  return parse_integer(axes.value()) >= 6 && first_axis.keyword() == "NAXIS1" && first_axis.value() == "0";
}

const UvfitsInfo& Uvfits::info() const { return layout_->info; }

UvSource Uvfits::choose_source(const std::string& name) {
  return naming_errors(info().file.path, [&] {
    layout_->chosen = find_source(*layout_, name);
    const UvSource& source = info().sources[*layout_->chosen];
    if (!(std::isfinite(source.ra) && std::abs(source.dec) <= 90))
      throw Error(
          fmt::format("its phase centre, RA {} and Dec {}, is not on the sky", source.ra, source.dec));
    return source;
  });
}

void Uvfits::check_gives(std::span<const Polarisation> wanted) const {
  for (const P each : wanted) naming_errors(info().file.path, [&] { return recipe_for(*layout_, each); });
}

void Uvfits::read_baselines(Index first_row, std::span<double> uvw) const {
  naming_errors(info().file.path, [&] {
    for_each_row(*layout_, first_row, rows_in(*layout_, uvw.size(), 3), [&](Index number, const auto* row) {
      set_baselines(*layout_, row, &uvw[3 * number * info().samples_per_row]);
    });
  });
}

template <class T>
void Uvfits::read(Index first_row, std::span<const Polarisation> wanted, std::span<double> uvw,
                  std::span<std::complex<T>> values, std::span<T> weights) const {
  const UvLayout& layout = *layout_;
  naming_errors(info().file.path, [&] {
    const Index rows = rows_in(layout, uvw.size(), 3);
    if (rows_in(layout, values.size(), wanted.size()) != rows || weights.size() != values.size())
      throw Error("the baselines, values and weights differ in length");
    std::vector<Recipe> recipes(wanted.size());
    std::ranges::transform(wanted, recipes.begin(), [&](P each) { return recipe_for(layout, each); });
    const Index stride = std::ssize(wanted);
    const double gain = gain_to_mean(layout);
    for_each_row(layout, first_row, rows, [&](Index number, const auto* row) {
      const Index first = number * layout.info.samples_per_row;
      set_baselines(layout, row, &uvw[3 * first]);
      for (Index n = 0; n < stride; ++n)
        set_polarisation(layout, recipes[n], gain, row, stride, &values[first * stride + n],
                         &weights[first * stride + n]);
      if (!is_chosen(layout, row) || is_autocorrelation(layout, row))
        std::fill_n(&weights[first * stride], layout.info.samples_per_row * stride, 0);
    });
  });
}

template void Uvfits::read(Index, std::span<const P>, std::span<double>, std::span<std::complex<float>>,
                           std::span<float>) const;
template void Uvfits::read(Index, std::span<const P>, std::span<double>, std::span<std::complex<double>>,
                           std::span<double>) const;
}  // namespace clkit::io

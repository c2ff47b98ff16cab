#include "cosmo_files.hpp"

#include <algorithm>
#include <cstring>

#include "clkit/io/extension.hpp"
#include "clkit/io/table.hpp"
#include "clkit/text.hpp"

namespace clkit::cli {
namespace {

constexpr const char* density_extension = "DENSITY";
constexpr const char* rows_keyword = "PKROWS";
constexpr std::size_t most_rows = 99999;

std::string row_keyword(std::size_t row) { return fmt::format("PK{}", row + 1); }

bool is_row_card(const io::Card& card) {
  const std::string_view keyword = card.keyword();
  return keyword.size() > 2 && keyword.starts_with("PK") &&
         keyword.find_first_not_of("0123456789", 2) == keyword.npos;
}

/// `plain` has the one card.
void put_card(io::Header& header, const io::Header& plain, const std::string& comment) {
  const io::Card commented{fmt::format("{:<30} / {}", plain.cards()[0].record(), comment)};
  std::vector<io::Card> cards = header.cards();
  const auto old = std::ranges::find(cards, commented.keyword(), &io::Card::keyword);
  old == cards.end() ? cards.push_back(commented) : void(*old = commented);
  header.set_cards(std::move(cards));
}

std::optional<cosmo::LinearSpectrum> spectrum_from_cards(const io::Header& header) {
  const std::optional<double> rows = header.number(rows_keyword);
  if (!rows) return {};
  std::vector<double> k;
  std::vector<double> power;
  for (const io::Card& card : header.cards()) {
    if (card.keyword() != row_keyword(k.size())) continue;
    const std::string pair = card.value();
    const std::size_t space = pair.find(' ');
    if (space == pair.npos) throw Error(fmt::format("header card {} must hold k and P", card.keyword()));
    k.push_back(to_finite(pair.substr(0, space)));
    power.push_back(to_finite(pair.substr(pair.find_first_not_of(' ', space))));
  }
  if (static_cast<double>(k.size()) != *rows)
    throw Error(fmt::format("the header has {} of the {} rows of its P(k) table", k.size(), *rows));
  return cosmo::LinearSpectrum{k, power};
}

/// In lower case, and without the marks that differ between the ways to write a power.
std::string bare_unit(std::string unit) {
  for (const auto& [raised, plain] : {std::pair{"³", "3"}, {"¹", "1"}, {"⁻", "-"}, {"−", "-"}}) {
    for (std::size_t at = 0; (at = unit.find(raised)) != unit.npos;)
      unit.replace(at, std::strlen(raised), plain);
  }
  std::erase_if(unit, [](char c) { return std::strchr(" ^*.()[]{}$", c) != nullptr; });
  return lower_case(unit);
}

using Names = std::initializer_list<std::string_view>;

/// Whether a heading's unit has factors of h. Nothing if it gives none.
std::optional<bool> unit_has_h(const io::Table& table, const io::Heading& heading, Names with_h,
                               Names without) {
  const std::string unit = bare_unit(heading.unit);
  if (unit.empty()) return {};
  if (std::ranges::count(with_h, unit) > 0) return true;
  if (std::ranges::count(without, unit) > 0) return false;
  table.fail(fmt::format("'{}' is in no known unit: k is in h/Mpc or 1/Mpc, and P in (Mpc/h)^3 or Mpc^3",
                         heading.text));
}

/// CLASS writes a file for each redshift, and names it in the first line.
void require_redshift_zero(const io::Table& table) {
  constexpr std::string_view words = "at redshift z=";
  for (const std::string& line : table.preamble()) {
    const std::size_t at = line.find(words);
    if (at == line.npos) continue;
    const std::string rest = line.substr(at + words.size());
    const std::string z = rest.substr(0, rest.find_first_not_of("0123456789."));
    if (z.find_first_not_of("0.") != z.npos)
      table.fail(fmt::format("holds the spectrum at z = {}, and the linear one at z = 0 is needed", z));
  }
}

cosmo::LinearSpectrum read_spectrum(Job& job, const std::string& path, std::optional<bool> stated_h,
                                    double h) {
  const io::Table table = io::read_table(path);
  if (table.rows() > most_rows) table.fail(fmt::format("has more than {} rows", most_rows));
  require_redshift_zero(table);
  const auto k_column = table.find({"k", "k/h", "kh", "k_h", "wavenumber"});
  const auto p_column =
      table.find({"p", "p(k)", "pk", "p_k", "power", "p_lin", "plin", "pk_lin", "p_lin(k)"});
  if (table.columns() < 2 || (table.columns() > 2 && !(k_column && p_column))) {
    table.fail(
        fmt::format("has {} column(s), and needs k and P alone, or a heading that names them 'k' and 'P'",
                    table.columns()));
  }
  const std::size_t k_at = k_column.value_or(p_column == 0U ? 1 : 0);
  const std::size_t p_at = p_column.value_or(1 - k_at);

  std::optional<bool> k_has_h;
  std::optional<bool> p_has_h;
  if (k_column) {
    const io::Heading& heading = table.headings()[k_at];
    k_has_h = unit_has_h(table, heading, {"h/mpc", "hmpc-1", "mpc-1h"}, {"1/mpc", "/mpc", "mpc-1"});
    if (heading.name.ends_with('h')) k_has_h = true;  // as CAMB's "k/h"
    if (!p_column && !stated_h && table.headings()[p_at].unit.empty())
      table.fail(fmt::format("its column '{}' may not be P(k); if it is, give --units",
                             table.headings()[p_at].text));
  }
  if (k_column || p_column)
    p_has_h = unit_has_h(table, table.headings()[p_at],
                         {"mpc/h3", "mpc3/h3", "h-3mpc3", "mpc3h-3", "h-1mpc3"}, {"mpc3"});
  if (!k_has_h && !p_has_h && !stated_h)
    table.fail(
        "no heading gives its units; say --units h for h/Mpc and (Mpc/h)^3, or --units mpc for 1/Mpc and "
        "Mpc^3");
  if (stated_h && (k_has_h == !*stated_h || p_has_h == !*stated_h))
    table.fail("its heading contradicts --units");
  const bool usual = k_has_h ? *k_has_h : p_has_h ? *p_has_h : *stated_h;
  const bool converts_k = k_has_h.value_or(usual);
  const bool converts_p = p_has_h.value_or(usual);

  std::vector<double> k = table.numbers(k_at);
  std::vector<double> power = table.numbers(p_at);
  for (double& value : k) value *= converts_k ? h : 1;
  for (double& value : power) value /= converts_p ? h * h * h : 1;
  const std::string units =
      fmt::format("k in {} and P in {}", converts_k ? "h/Mpc" : "1/Mpc", converts_p ? "(Mpc/h)^3" : "Mpc^3");
  job.report().add({"table_units", units});
  if (converts_k || converts_p)
    job.report().add_notice(path, fmt::format("has {}; converted with h = {}", units, h));
  return ArrayInfo{path, {}, {}}.naming_errors([&] { return cosmo::LinearSpectrum{k, power}; });
}

}  // namespace

void require_quantity(const ArrayInfo& input, const std::string& wanted, const std::string& advice) {
  const std::string held = input.header.text("QUANTITY").value_or(wanted);
  if (held != wanted) input.refuse(fmt::format("holds the {}, and {}", held, advice));
}

void set_quantity(io::Header& header, const std::string& name, const std::string& unit) {
  set_card(header, "QUANTITY", name, "What the array holds");
  unit.empty() ? header.erase("BUNIT") : header.set_text("BUNIT", unit);
}

void set_card(io::Header& header, const std::string& keyword, double value, const std::string& comment) {
  io::Header plain;
  plain.set_number(keyword, value);
  put_card(header, plain, comment);
}

void set_card(io::Header& header, const std::string& keyword, const std::string& value,
              const std::string& comment) {
  io::Header plain;
  plain.set_text(keyword, value);
  put_card(header, plain, comment);
}

void Carried::declare(Options& options, const std::string& placeholder) {
  const std::string usual = usual_ ? fmt::format(", else {}", *usual_) : "";
  options.add(option_, placeholder,
              fmt::format("{} (default: an input's card {}{})", meaning_, keyword_, usual),
              store(given_, to_finite));
}

std::optional<double> Carried::find(const ArrayInfo& input) const {
  const std::optional<double> card = input.naming_errors([&] { return input.header.number(keyword_); });
  if (card && given_ && *card != *given_)
    input.refuse(fmt::format("has {} = {}, which contradicts {} {}", keyword_, *card, option_, *given_));
  return card ? card : given_;
}

double Carried::carry(const ArrayInfo& input, io::Header& output) const {
  const std::optional<double> found = find(input);
  if (!found && !usual_)
    throw UsageError(fmt::format("{} is required, since {} has no card {}", option_, input.name, keyword_));
  const double value = found ? *found : *usual_;
  set_card(output, keyword_, value, meaning_);
  return value;
}

void CosmologyOptions::declare(Options& options) {
  omega_m.declare(options, "OMEGA");
  omega_b.declare(options, "OMEGA");
  h.declare(options, "H");
}

cosmo::Cosmology CosmologyOptions::carry(const ArrayInfo& input, io::Header& output) const {
  const cosmo::Cosmology cosmology{omega_m.carry(input, output), omega_b.carry(input, output),
                                   h.carry(input, output)};
  cosmology.validate();
  return cosmology;
}

void SpectrumOptions::declare(Options& options) {
  options.choice("--units", "Of a table whose heading gives none: h/Mpc and (Mpc/h)^3, or 1/Mpc and Mpc^3",
                 has_h_, {{"h", true}, {"mpc", false}});
  sigma_8_.declare(options, "SIGMA");
  options.add("--ns", "INDEX", "The primordial slope of the built-in spectrum (default: 0.96)",
              store(n_s_, to_finite));
}

cosmo::LinearSpectrum SpectrumOptions::find(Job& job, const std::string& path, const ArrayInfo& input,
                                            const cosmo::Cosmology& cosmology, io::Header& output) const {
  if (has_h_ && path.empty()) throw UsageError("--units describes a table, and none is given");
  std::optional<cosmo::LinearSpectrum> spectrum =
      path.empty() ? input.naming_errors([&] { return spectrum_from_cards(input.header); })
                   : read_spectrum(job, path, has_h_, cosmology.h);
  if (spectrum && n_s_) throw UsageError("--ns shapes the built-in spectrum, and a table takes its place");
  std::optional<double> sigma_8 = sigma_8_.find(input);
  if (!spectrum) {
    sigma_8 = sigma_8.value_or(cosmo::usual_sigma_8);
    spectrum = cosmo::LinearSpectrum::eisenstein_hu(cosmology, n_s_.value_or(cosmo::usual_n_s), *sigma_8);
    job.report().add_notice(
        fmt::format("with no P(k) table, the fit of Eisenstein and Hu is used, with sigma_8 = {}", *sigma_8));
  } else if (sigma_8) {
    spectrum = spectrum->normalized(*sigma_8, cosmology.h);
  }
  erase_spectrum_cards(output);
  if (sigma_8) set_card(output, "SIGMA8", *sigma_8, "sigma(8/h Mpc), to which P(k) is scaled");
  return *spectrum;
}

void erase_spectrum_cards(io::Header& header) {
  header.erase_if([](const io::Card& card) { return card.keyword() == rows_keyword || is_row_card(card); });
}

void set_spectrum_cards(io::Header& header, const cosmo::LinearSpectrum& spectrum) {
  io::Header count;
  count.set_integer(rows_keyword, std::ssize(spectrum.k()));
  put_card(header, count, "PKn hold k [1/Mpc] and linear P [Mpc^3] at z=0");
  for (std::size_t row = 0; row < spectrum.k().size(); ++row)
    header.append(
        io::Card{fmt::format("{:<8}= '{} {}'", row_keyword(row), spectrum.k()[row], spectrum.power()[row])});
}

void append_density(Job& job, const ArrayInfo& info, const Data& density, io::Writer& writer,
                    const io::Header& primary) {
  io::Header cards = info.header;
  cards.erase("HISTORY");
  cards.set_text("EXTNAME", density_extension);
  set_quantity(cards, quantity::density);
  const Index start = io::append_image(writer, info.shape, primary, cards);
  const auto write = [&](Index position, std::span<const std::byte> bytes) {
    writer.file().write_at(start + position, bytes);
  };
  job.stream(density.input_port(job), {},
             {.shape = info.shape, .type = writer.stored_type(), .write = write});
}

std::unique_ptr<io::Reader> open_appended_density(Job& job, const ArrayInfo& input) {
  try {
    auto reader = io::open_reader(input.name, {density_extension, job.whole_budget().scratch_folder});
    return reader->info().format == io::Format::fits ? std::move(reader) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace clkit::cli

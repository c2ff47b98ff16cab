#include "uvfits_layout.hpp"

#include <cmath>
#include <limits>

#include "clkit/error.hpp"
#include "fits_file.hpp"
#include "formats.hpp"
#include "text.hpp"

namespace clkit::io {
namespace {

Index whole_number(const Header& header, const std::string& keyword) {
  const auto value = parse_integer(header.text(keyword).value_or(""));
  if (!value || *value < 0) throw Error(fmt::format("damaged: {} is not a count", keyword));
  return *value;
}

struct Axis {
  Index length = 1;
  Index stride = 0;
  double reference = 0;
  double pixel = 1;
  double step = 1;

  [[nodiscard]] double at(Index index) const {
    return reference + (static_cast<double>(index) + 1 - pixel) * step;
  }
};

/// By type, in lower case and without a projection.
class Axes {
 public:
  Axes(const Header& header, Index most_numbers) {
    for (Index n = 2; n <= whole_number(header, "NAXIS"); ++n) {
      const auto number = [&](const char* key, double otherwise) {
        return header.number(fmt::format("{}{}", key, n)).value_or(otherwise);
      };
      const std::string type = header.text(fmt::format("CTYPE{}", n)).value_or("");
      const std::string name = lower_case(type.substr(0, type.find('-')));
      const Axis axis{whole_number(header, fmt::format("NAXIS{}", n)), size_, number("CRVAL", 0),
                      number("CRPIX", 1), number("CDELT", 1)};
      if (axis.length == 0) throw Error("holds no visibilities");
      if (axis.length > most_numbers / size_) throw Error("truncated: it is shorter than one row");
      size_ *= axis.length;
      const bool may_be_long = name == "complex" || name == "stokes" || name == "freq" || name == "if";
      const bool is_new = axes_.emplace(name, axis).second;
      if (axis.length > 1 && !(may_be_long && is_new)) {
        throw Error(
            fmt::format("its axis '{}' has {} pixels; only COMPLEX, STOKES, FREQ and IF may have several",
                        type, axis.length));
      }
    }
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool has(const std::string& name) const { return axes_.contains(lower_case(name)); }
  [[nodiscard]] const Axis& operator[](const std::string& name) const {
    if (!has(name)) throw Error(fmt::format("not UVFITS: its random groups have no {} axis", name));
    return axes_.at(lower_case(name));
  }
  [[nodiscard]] Axis bands() const { return has("IF") ? (*this)["IF"] : Axis{}; }

 private:
  std::map<std::string, Axis> axes_;
  Index size_ = 1;
};

void read_parameters(const Header& header, UvLayout& layout) {
  std::map<std::string, UvParameter> by_name;
  for (Index n = 1; n <= std::min<Index>(layout.parameter_count, 999); ++n) {
    const std::string type = header.text(fmt::format("PTYPE{}", n)).value_or("");
    std::string name = lower_case(type);
    if (name.starts_with("uu") || name.starts_with("vv") || name.starts_with("ww")) {
      const std::string projection = name.substr(std::min(name.find_first_not_of('-', 2), name.size()));
      if (!projection.empty() && projection != "sin")
        throw Error(
            fmt::format("its baselines are '{}', and only those of the SIN projection can be read", type));
      name.resize(2);
    }
    by_name[name].parts.push_back({n - 1, header.number(fmt::format("PSCAL{}", n)).value_or(1),
                                   header.number(fmt::format("PZERO{}", n)).value_or(0)});
  }
  layout.uvw = {by_name["uu"], by_name["vv"], by_name["ww"]};
  if (!layout.uvw[0] || !layout.uvw[1] || !layout.uvw[2])
    throw Error("not UVFITS: its random groups lack UU, VV or WW");
  if (by_name["scale"]) throw Error("holds AIPS's compressed visibilities; write it with FITTP");
  layout.baseline = by_name["baseline"];
  layout.antennas = {by_name["antenna1"], by_name["antenna2"]};
  layout.source = by_name["source"];
  layout.setup = by_name["freqsel"];
}

void read_axes(const Axes& axes, UvLayout& layout) {
  const Axis& parts = axes["COMPLEX"];
  if (parts.length != 2 && parts.length != 3)
    throw Error(fmt::format("its COMPLEX axis has {} pixels, not 2 or 3", parts.length));
  layout.part_stride = parts.stride;
  layout.has_weights = parts.length == 3;

  const Axis& stokes = axes["STOKES"];
  layout.correlation_stride = stokes.stride;
  for (Index n = 0; n < stokes.length; ++n) {
    const Polarisation correlation = polarisation_of(stokes.at(n));
    if (n > 0 && correlation == layout.info.correlations.back())
      throw Error(fmt::format("its STOKES axis has {} twice", to_string(correlation)));
    layout.info.correlations.push_back(correlation);
  }

  const Axis bands = axes.bands();
  const Axis& channels = axes["FREQ"];
  for (Index band = 0; band < bands.length; ++band) {
    for (Index channel = 0; channel < channels.length; ++channel)
      layout.sample_positions.push_back(layout.parameter_count + band * bands.stride +
                                        channel * channels.stride);
  }
  layout.info.samples_per_row = std::ssize(layout.sample_positions);
  layout.info.file.shape = {layout.info.rows, bands.length, channels.length, stokes.length};
}

class Tables {
 public:
  Tables(fitsfile* fits, const std::vector<Hdu>& hdus) : fits_(fits), hdus_(hdus) {}

  /// The last version, if it has rows.
  [[nodiscard]] const Hdu* find(std::string_view name) const {
    const auto found =
        std::find_if(hdus_.rbegin(), hdus_.rend(), [&](const Hdu& hdu) { return hdu.name() == name; });
    return found != hdus_.rend() && found->header.number("NAXIS2") > 0 ? &*found : nullptr;
  }

  [[nodiscard]] std::vector<double> numbers(const Hdu& table, const std::string& name, Index per_row = 1,
                                            bool is_needed = true) const try {
    std::vector<double> values = column_numbers(fits_, table, name, per_row);
    if (is_needed && values.empty()) throw Error("it has no column " + name);
    return values;
  } catch (const Error& error) {
    throw Error(fmt::format("the {} table cannot be used: {}", table.name(), error.what()));
  }

  [[nodiscard]] std::string text(const Hdu& table, const std::string& name, Index row) const {
    const int column = find_column(fits_, table, name);
    int status = 0;
    LONGLONG length = 0;
    fits_get_coltypell(fits_, column, nullptr, &length, nullptr, &status);
    std::string bytes(std::clamp<Index>(length, 0, FLEN_VALUE), '\0');
    fits_read_col(fits_, TBYTE, column, row + 1, 1, std::ssize(bytes), nullptr, bytes.data(), nullptr,
                  &status);
    check(status, fmt::format("the {} table has no readable column {}", table.name(), name));
    return escaped(trimmed(bytes.substr(0, bytes.find('\0'))));
  }

 private:
  fitsfile* fits_;
  const std::vector<Hdu>& hdus_;
};

void read_frequencies(const Tables& tables, const Axes& axes, UvLayout& layout) {
  const Index bands = axes.bands().length;
  const Axis& channels = axes["FREQ"];
  std::vector<double> setups{1}, offsets{0}, widths{channels.step}, sidebands;
  if (const Hdu* table = tables.find("AIPS FQ")) {
    setups = tables.numbers(*table, "FRQSEL");
    offsets = tables.numbers(*table, "IF FREQ", bands);
    widths = tables.numbers(*table, "CH WIDTH", bands);
    sidebands = tables.numbers(*table, "SIDEBAND", bands, false);
  } else if (bands > 1) {
    throw Error(
        fmt::format("has {} IFs, but no AIPS FQ table to give their frequencies; is it truncated?", bands));
  } else {
    layout.setup = {};
  }
  if (!layout.setup) setups.resize(1);
  if (std::ssize(setups) > (Index{1} << 26) / layout.info.samples_per_row)
    throw Error("has more than 2^26 channels in all its frequency setups");

  UvfitsInfo& info = layout.info;
  info.lowest_frequency = std::numeric_limits<double>::infinity();
  for (std::size_t n = 0; n < setups.size() * bands; ++n) {
    Axis band = channels;
    band.reference += offsets[n];
    // The width has the sign of the step, though some writers leave that to the header and the sideband.
    const bool falls = channels.step < 0 && !sidebands.empty() && sidebands[n] < 0;
    band.step = falls ? -std::abs(widths[n]) : widths[n];
    // The table has it in single precision only.
    if (static_cast<float>(band.step) == static_cast<float>(channels.step)) band.step = channels.step;
    const double setup = setups[n / bands];
    if (!std::isfinite(setup) || (n % bands == 0 && layout.frequencies.contains(setup)))
      throw Error("the AIPS FQ table cannot be used: its rows have no numbers of their own");
    for (Index channel = 0; channel < channels.length; ++channel) {
      const double frequency = band.at(channel);
      if (!(frequency > 0 && std::isfinite(frequency)))
        throw Error(fmt::format("a channel has the frequency {} Hz", frequency));
      layout.frequencies[setup].push_back(frequency);
      info.lowest_frequency = std::min(info.lowest_frequency, frequency - std::abs(band.step) / 2);
      info.highest_frequency = std::max(info.highest_frequency, frequency + std::abs(band.step) / 2);
    }
  }
}

void read_sources(const Tables& tables, const Axes& axes, UvLayout& layout) {
  const Header& header = layout.info.file.header;
  // Miriad and CASA may write a name, such as 'J2000'.
  const std::string written = header.text("EQUINOX").value_or(header.text("EPOCH").value_or(""));
  const auto equinox =
      parse_number(written.substr(written.starts_with('J') || written.starts_with('B') ? 1 : 0));
  const Hdu* table = tables.find("AIPS SU");
  if (table == nullptr || !layout.source) {
    layout.info.sources = {
        {header.text("OBJECT").value_or(""), axes["RA"].reference, axes["DEC"].reference, equinox}};
    return;
  }
  layout.source_numbers = tables.numbers(*table, "ID. NO.");
  const std::vector<double> ra = tables.numbers(*table, "RAEPO");
  const std::vector<double> dec = tables.numbers(*table, "DECEPO");
  const std::vector<double> epochs = tables.numbers(*table, "EPOCH", 1, false);
  // Writers disagree on how many offsets a row has when all are 0.
  const auto offsets = static_cast<Index>(std::clamp(table->header.number("NO_IF").value_or(1), 1.0, 1e6));
  if (offsets == axes.bands().length)
    layout.source_offsets = tables.numbers(*table, "FREQOFF", offsets, false);
  for (Index row = 0; row < std::ssize(ra); ++row) {
    layout.info.sources.push_back({tables.text(*table, "SOURCE", row), ra[row], dec[row],
                                   !epochs.empty() && epochs[row] > 0 ? epochs[row] : equinox});
  }
}

}  // namespace

std::unique_ptr<UvLayout> read_uv_layout(const std::string& path, InputFile file) {
  if (file.text(0, std::ssize(fits_magic)) != fits_magic)
    throw Error("not UVFITS: it is no FITS file. CASA's exportuvfits and pyuvdata convert other formats");
  const FitsHandle fits = open_handle(file.path());
  const std::vector<Hdu> hdus = list_hdus(fits.get(), file);
  for (const Hdu& hdu : hdus) {
    if (hdu.name() == "UV_DATA" || hdu.name() == "AIPS UV")
      throw Error(
          "holds its visibilities in a table, not in random groups; write it with AIPS's FITTP or CASA's "
          "exportuvfits");
  }
  if (hdus.empty() || !holds_groups(hdus[0]))
    throw Error("not UVFITS: it holds no random groups of visibilities");
  const Hdu& groups = hdus[0];

  auto layout = std::make_unique<UvLayout>(UvLayout{std::move(file)});
  const Index size = layout->file.size();
  UvfitsInfo& info = layout->info;
  info.file = {.path = path,
               .shape = {},
               .type = stored_type(groups),
               .header = groups.header,
               .format = Format::fits};
  info.file.has_other_data = true;
  info.rows = whole_number(groups.header, "GCOUNT");
  if (info.rows == 0) throw Error("holds no visibilities");
  const Axes axes(groups.header, size);
  layout->parameter_count = std::min(whole_number(groups.header, "PCOUNT"), size);
  layout->row_length = layout->parameter_count + axes.size();
  layout->data_start = groups.data_start;
  layout->tables_start = groups.data_end;
  const Index whole_rows = (size - groups.data_start) / (layout->row_length * info.file.type.bytes);
  if (whole_rows < info.rows)
    throw Error(fmt::format("truncated: it holds {} of its {} rows", whole_rows, info.rows));
  // Some writers leave out the last padding.
  const Hdu& last = hdus.back();
  const auto number = [&](const char* keyword) { return last.header.number(keyword).value_or(0); };
  const double table_bytes = hdus.size() > 1 ? number("NAXIS1") * number("NAXIS2") + number("PCOUNT") : 0;
  if (table_bytes > static_cast<double>(size - last.data_start) ||
      layout->file.text(last.data_end, 8) == "XTENSION")
    throw Error("truncated or damaged: the tables after its visibilities cannot all be read");

  const Tables tables(fits.get(), hdus);
  read_parameters(groups.header, *layout);
  read_axes(axes, *layout);
  read_frequencies(tables, axes, *layout);
  read_sources(tables, axes, *layout);
  info.has_flag_table = tables.find("AIPS FG") != nullptr;
  return layout;
}

}  // namespace clkit::io

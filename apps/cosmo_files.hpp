#pragma once

#include "clkit/cosmo/background.hpp"
#include "step.hpp"

// What the stages of `cosmo` hand on in FITS files, and the options that stand in for it. docs/cosmo.md
// describes the cards; stored files rely on them.
namespace clkit::cli {

/// Values of the card QUANTITY.
namespace quantity {
inline constexpr const char* initial = "initial density";
inline constexpr const char* density = "density";
inline constexpr const char* neutral = "neutral fraction";
inline constexpr const char* brightness = "brightness temperature";
}  // namespace quantity

/// Throws if the input says that it holds something else.
void require_quantity(const ArrayInfo& input, const std::string& wanted, const std::string& advice);
/// Sets QUANTITY, and BUNIT or its absence.
void set_quantity(io::Header& header, const std::string& name, const std::string& unit = {});

/// Sets a card, with a comment.
void set_card(io::Header& header, const std::string& keyword, double value, const std::string& comment);
void set_card(io::Header& header, const std::string& keyword, const std::string& value,
              const std::string& comment);

/// A number that comes from the input's card or from an option. If both give it, they must agree.
class Carried {
 public:
  Carried(const char* option, const char* keyword, const char* meaning, std::optional<double> usual = {})
      : option_(option), keyword_(keyword), meaning_(meaning), usual_(usual) {}

  void declare(Options& options, const std::string& placeholder);
  [[nodiscard]] std::optional<double> find(const ArrayInfo& input) const;
  /// That, else the usual value, else an error. It is also written to `output`.
  double carry(const ArrayInfo& input, io::Header& output) const;

 private:
  const char* option_;
  const char* keyword_;
  const char* meaning_;
  std::optional<double> usual_;
  std::optional<double> given_;
};

struct CosmologyOptions {
  Carried omega_m{"--omega-m", "OMEGA_M", "The matter density; the universe is flat",
                  cosmo::Cosmology{}.omega_m};
  Carried omega_b{"--omega-b", "OMEGA_B", "The baryon density", cosmo::Cosmology{}.omega_b};
  Carried h{"--hubble", "HUBBLE", "h, which is H0 / (100 km/s/Mpc)", cosmo::Cosmology{}.h};

  void declare(Options& options);
  cosmo::Cosmology carry(const ArrayInfo& input, io::Header& output) const;
};

/// Where P(k) comes from: a table's file, else the input's cards, else the built-in fit.
class SpectrumOptions {
 public:
  void declare(Options& options);
  /// `path` is empty if there is no file. `output` loses the input's table.
  cosmo::LinearSpectrum find(Job& job, const std::string& path, const ArrayInfo& input,
                             const cosmo::Cosmology& cosmology, io::Header& output) const;

 private:
  std::optional<bool> has_h_;
  std::optional<double> n_s_;
  Carried sigma_8_{"--sigma8", "SIGMA8", "sigma(8/h Mpc), to which P(k) is scaled"};
};

void erase_spectrum_cards(io::Header& header);
void set_spectrum_cards(io::Header& header, const cosmo::LinearSpectrum& spectrum);

/// Adds the density that `info` describes to a FITS file of the neutral fraction, which has the header
/// `primary`.
void append_density(Job& job, const ArrayInfo& info, const Data& density, io::Writer& writer,
                    const io::Header& primary);
/// What that stored with the input, if it did.
std::unique_ptr<io::Reader> open_appended_density(Job& job, const ArrayInfo& input);

}  // namespace clkit::cli

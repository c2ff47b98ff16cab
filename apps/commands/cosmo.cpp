#include "clkit/stream/cosmo.hpp"

#include "clkit/stream/files.hpp"
#include "commands.hpp"
#include "cosmo_files.hpp"
#include "fourier_step.hpp"

namespace clkit::cli {
namespace {

using stream::PipelineOptions;
using stream::Port;

constexpr const char* box_meaning = "The box's side in comoving Mpc, without h";

Index to_cells(const std::string& text) { return to_integer(text, 2, 16384); }

Index side_of(const ArrayInfo& input) {
  return input.naming_errors([&] { return cosmo::side_of(input.shape); });
}

/// Whether a coordinate card would be wrong on another grid.
bool places_cells(const io::Card& card) {
  constexpr std::string_view stems[] = {"CRPIX", "CRVAL", "CDELT", "CTYPE", "CUNIT", "CD1_", "CD2_", "CD3_"};
  return std::ranges::any_of(stems, [&](std::string_view stem) { return card.keyword().starts_with(stem); });
}

/// Step::whole for a job of clkit/stream/cosmo.hpp, whose input is `name`.
void run_stage(Job& job, const std::string& name, const Data& from, const Data& to, const Shape& shape,
               const StreamJob& work) try {
  run_stream_job(job, from, to, shape, work);
} catch (const stream::NotFinite& error) {
  throw Error(name + ": " + error.what());
}

/// Calls `make` and then `use` on a result that can be read back, and sees that any `output` gets it.
stream::Usage make_and_use(Job& job, const Shape& shape, const Port& output,
                           const std::function<stream::Usage(const Port&)>& make,
                           const std::function<stream::Usage(const Port&)>& use) {
  const Port result =
      output.read ? output : stream::make_store(job.queue(), shape, job.real_type(), job.budget());
  job.record(make(result));
  const stream::Usage usage = use(result);
  if (output.write && !output.read) job.stream(result, {}, output);
  return usage;
}

/// The options for what a FITS input brings along.
struct BoxOptions {
  Carried length{"--box", "BOXSIZE", box_meaning};
  Carried redshift{"--redshift", "REDSHIFT", "The redshift"};
  CosmologyOptions universe;

  void declare(Options& options) {
    redshift.declare(options, "Z");
    length.declare(options, "L");
    universe.declare(options);
  }

  cosmo::Cosmology cosmology(Job& job, const ArrayInfo& input, io::Header& output) const {
    const cosmo::Cosmology found = universe.carry(input, output);
    if (!universe.omega_m.find(input) || !universe.omega_b.find(input) || !universe.h.find(input)) {
      job.report().add_notice(input.name,
                              fmt::format("has no cosmology; taking Omega_m = {}, Omega_b = {}, h = {}",
                                          found.omega_m, found.omega_b, found.h));
    }
    return found;
  }
};

class InitialCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--box", "L", box_meaning, store(length_, to_finite)).defaults_to("128");
    options.add("--cells", "N", "Along each side (default: 512, or as many as the noise has)",
                store(cells_, to_cells));
    options.add("--seed", "N", "The key of the random numbers (default: 0)",
                store(seed_, [](const std::string& text) { return to_integer(text, 0, INT64_MAX); }));
    options.add("--noise", "FILE", "A cube of unit normal deviates to use in their place",
                store(noise_path_));
    universe_.declare(options);
    spectrum_.declare(options);
  }

  void check_usage() const override {
    if (seed_ && !noise_path_.empty()) throw UsageError("--noise takes the place of --seed");
  }

  [[nodiscard]] const char* own_input() const override {
    return "The linear P(k) at z = 0, from CAMB or CLASS or as CSV (default: the fit of Eisenstein and Hu)";
  }
  [[nodiscard]] bool can_start_alone() const override { return true; }

  ArrayInfo open(Job& job, const std::string& path) override {
    table_path_ = path;
    const Index cells = cells_.value_or(512);
    ArrayInfo info{path.empty() ? "the box" : path, {cells, cells, cells}, {}};
    if (noise_path_.empty()) return info;
    noise_ = &job.open_input(noise_path_);
    const ArrayInfo noise = array_info(*noise_);
    if (noise.is_complex) noise.refuse("holds complex values, and real ones are needed");
    if (const Index side = side_of(noise); cells_ && side != cells)
      noise.refuse(fmt::format("has {} cells a side, which contradicts --cells {}", side, cells));
    info.shape = noise.shape;
    return info;
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    ArrayInfo output = input;
    set_quantity(output.header, quantity::initial);
    set_card(output.header, "BOXSIZE", length_, box_meaning);
    const cosmo::Cosmology cosmology = universe_.carry(input, output.header);
    if (!noise_) output.header.set_integer("SEED", seed_.value_or(0));
    const cosmo::LinearSpectrum spectrum = spectrum_.find(job, table_path_, input, cosmology, output.header);
    input.naming_errors([&] { spectrum.require_box(length_, input.shape[0]); });
    set_spectrum_cards(output.header, spectrum);
    return {.output = output, .whole = [=, this, &job](const Data&, const Data& to) {
              run_stage(job, noise_ ? noise_path_ : input.name, {noise_}, to, input.shape,
                        [&](Queue& queue, const Port& noise, const auto&... rest) {
                          return noise_ ? stream::initial_conditions(queue, length_, spectrum, noise, rest...)
                                        : stream::initial_conditions(queue, length_, spectrum,
                                                                     seed_.value_or(0), rest...);
                        });
            }};
  }

  double length_ = 0;
  std::optional<Index> cells_;
  std::optional<Index> seed_;
  std::string table_path_;
  std::string noise_path_;
  io::Reader* noise_ = nullptr;
  CosmologyOptions universe_;
  SpectrumOptions spectrum_;
};

class EvolveCommand final : public StepCommand {
  void declare(Options& options) override {
    box_.declare(options);
    options
        .add("--cells", "N", "Along each side of the result; it must divide the input's",
             store(cells_, to_cells))
        .defaults_to("128");
    options
        .choice("--method", "Move particles, or scale the smoothed field", is_linear_,
                {{"zeldovich", false}, {"linear", true}})
        .defaults_to("zeldovich");
    options.choice("--deposit", "Particles go to the nearest cell (the default), or by cloud-in-cell",
                   deposit_, {{"nearest", cosmo::Deposit::nearest}, {"cic", cosmo::Deposit::cloud}});
    options.add("--velocity-out", "FILE", "The result's comoving velocity, in km/s",
                store_output(velocity_path_));
    options.add("--displacement-out", "FILE", "The displacement per unit of growth, in Mpc",
                store_output(displacement_path_));
  }

  void check_usage() const override {
    if (is_linear_ && deposit_) throw UsageError("--deposit is for particles, and --method linear has none");
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    require_quantity(input, quantity::initial, "evolve takes the initial density that 'cosmo initial' makes");
    const Index side = side_of(input);
    if (side % cells_ != 0)
      input.refuse(fmt::format("has {} cells a side, which --cells {} does not divide", side, cells_));
    ArrayInfo output{input.name, Shape(3, cells_), input.header};
    const double length = box_.length.carry(input, output.header);
    const double z = box_.redshift.carry(input, output.header);
    const cosmo::Cosmology cosmology = box_.cosmology(job, input, output.header);
    input.naming_errors([&] { cosmo::require_cube(length, side); });
    const cosmo::Zeldovich motion{cosmology.growth(z), cosmology.growth(cosmo::initial_redshift),
                                  deposit_.value_or(cosmo::Deposit::nearest)};
    if (!is_linear_ && z > cosmo::initial_redshift)
      throw Error(fmt::format("particles start at z = {}, so they cannot be moved to z = {}",
                              cosmo::initial_redshift, z));
    if (!is_linear_ && motion.deposit == cosmo::Deposit::nearest && length > static_cast<double>(side)) {
      job.report().add_notice(
          input.name,
          "its cells are wider than 1 Mpc, so few particles leave theirs and the result is noisy; "
          "--deposit cic or more cells would help");
    }
    if (cells_ != side) output.header.erase_if(places_cells);
    set_quantity(output.header, quantity::density);
    set_card(output.header, "EVOLVED", is_linear_ ? "linear" : "zeldovich", "How the density was evolved");
    job.report().add({"growth", motion.growth});

    const Shape vectors{3, cells_, cells_, cells_};
    std::vector<SideOutput> sides{{velocity_path_, output.header, false, vectors},
                                  {displacement_path_, output.header, false, vectors}};
    set_quantity(sides[0].header, "comoving velocity", "km/s");
    set_quantity(sides[1].header, "displacement", "Mpc");
    for (SideOutput& vector : sides) erase_spectrum_cards(vector.header);
    const double rate = cosmology.growth_rate(z) * cosmology.hubble(z);

    const auto whole = [=, this, &job](const Data& from, const Data& to) {
      run_stage(
          job, input.name, from, to, Shape(3, cells_),
          [&](Queue& queue, const Port& initial, const Port& density, const PipelineOptions& options) {
            const auto flow = [&](int number, double factor, const Port& field) {
              return stream::displacement(queue, length, factor, field,
                                          stream::output_to(*to.side_writers[number], vectors), options);
            };
            const auto evolve = [&](const Port& result) {
              return is_linear_ ? stream::subsample(queue, motion.growth, initial, result, options)
                                : stream::evolve(queue, length, motion, initial, result, options);
            };
            if (to.side_writers[1]) job.record(flow(1, 1, initial));
            return to.side_writers[0]
                       ? make_and_use(job, density.shape, density, evolve, std::bind_front(flow, 0, rate))
                       : evolve(density);
          });
    };
    return {.output = output, .more_outputs = sides, .whole = whole};
  }

  BoxOptions box_;
  Index cells_ = 0;
  bool is_linear_ = false;
  std::optional<cosmo::Deposit> deposit_;
  std::string velocity_path_;
  std::string displacement_path_;
};

class IonizeCommand final : public StepCommand {
  void declare(Options& options) override {
    const auto number = [&](const char* name, const char* placeholder, const char* help, double& target) {
      options.add(name, placeholder, help, store(target, to_finite)).defaults_to(fmt::format("{}", target));
    };
    number("--zeta", "ZETA", "The ionising efficiency", settings_.efficiency);
    options
        .choice("--marking", "A ball with enough sources ionises its central cell, or all its cells",
                settings_.marking, {{"center", cosmo::Marking::centre}, {"sphere", cosmo::Marking::sphere}})
        .defaults_to("center");
    declare_window(options, settings_.window).defaults_to("sharp-k");
    number("--r-max", "R", "The largest radius, in Mpc", settings_.largest_radius);
    number("--r-min", "R", "The smallest, unless a cell's is larger", settings_.smallest_radius);
    number("--r-ratio", "RATIO", "From one radius to the next", settings_.radius_ratio);
    number("--t-vir", "T", "The virial temperature of the lightest source, in K", temperature_);
    number("--mu", "MU", "The mean molecular weight of its gas", molecular_weight_);
    options.add("--m-min", "M", "Its mass in solar masses, in place of those two",
                store(minimum_mass_, to_finite));
    number("--delta-c", "DELTA", "The collapse threshold", threshold_);
    options.add("--mean-collapsed", "F", "The mean collapsed fraction (default: Press and Schechter's)",
                store(mean_fraction_, to_finite));
    options.flag("--linear", "The density is linear (default: as the card EVOLVED says, else not)",
                 settings_.is_linear);
    options.add("--table", "FILE",
                "The linear P(k) at z = 0 (default: the input's, else the fit of Eisenstein and Hu)",
                store(table_path_));
    spectrum_.declare(options);
    box_.declare(options);
  }

  cosmo::ExcursionSet model(Job& job, const ArrayInfo& input, io::Header& output) const {
    const Index side = side_of(input);
    const double length = box_.length.carry(input, output);
    const double z = box_.redshift.carry(input, output);
    const cosmo::Cosmology cosmology = box_.cosmology(job, input, output);
    const cosmo::LinearSpectrum spectrum = spectrum_.find(job, table_path_, input, cosmology, output);
    set_spectrum_cards(output, spectrum);
    const double mass =
        minimum_mass_ ? *minimum_mass_ : cosmology.virial_mass(z, temperature_, molecular_weight_);
    const std::optional<std::string> evolved = input.header.text("EVOLVED");
    if (settings_.is_linear && evolved == "zeldovich")
      input.refuse("has EVOLVED = 'zeldovich', which contradicts --linear");
    cosmo::IonizationOptions settings = settings_;
    settings.is_linear = settings.is_linear || evolved == "linear";
    set_card(output, "ZETA", settings.efficiency, "The ionising efficiency");
    job.report().add({"minimum_mass", mass});
    return input.naming_errors([&] {
      cosmo::Collapse collapse = cosmo::Collapse::of(cosmology, spectrum, z, mass, threshold_);
      collapse.mean_fraction = mean_fraction_.value_or(collapse.mean_fraction);
      return cosmo::ExcursionSet{length, side, collapse, settings};
    });
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    require_quantity(input, quantity::density, "ionize takes the density that 'cosmo evolve' makes");
    ArrayInfo output{input.name, input.shape, input.header};
    output.companion = std::make_shared<Data>();
    const cosmo::ExcursionSet excursions = model(job, input, output.header);
    const ArrayInfo used{input.name, input.shape, output.header};
    erase_spectrum_cards(output.header);
    set_quantity(output.header, quantity::neutral);
    output.header.set_logical("EXTEND", true);
    job.report().add({"sigma_min", excursions.collapse.sigma_min});
    job.report().add({"mean_collapsed", excursions.collapse.mean_fraction});
    job.report().add({"radii", std::ssize(excursions.radii)});
    return {.output = output, .whole = [=, &job](const Data& from, const Data& to) {
              stream::NeutralMeans means;
              run_stage(job, output.name, from, to, output.shape,
                        [&](Queue& queue, const Port& density, const Port& neutral, const auto& options) {
                          return stream::ionize(queue, excursions, density, neutral, means, options);
                        });
              *output.companion = {.reader = from.reader, .store = from.store};
              if (to.file && io::output_format(to.file->file().path()) == io::Format::fits)
                append_density(job, used, from, *to.file, output.header);
              job.report().add({"neutral_fraction", means.by_volume});
              job.report().add({"neutral_fraction_by_mass", means.by_mass});
              job.report().add_line(fmt::format("neutral fraction {:.6g} by volume, {:.6g} by mass",
                                                means.by_volume, means.by_mass));
            }};
  }

  cosmo::IonizationOptions settings_;
  double temperature_ = 1e4;
  double molecular_weight_ = 0.6;
  double threshold_ = cosmo::usual_threshold;
  std::optional<double> minimum_mass_;
  std::optional<double> mean_fraction_;
  std::string table_path_;
  SpectrumOptions spectrum_;
  BoxOptions box_;
};

class BrightnessCommand final : public StepCommand {
  void declare(Options& options) override {
    options.add("--spectrum-out", "FILE.csv", "The temperature's power spectrum, in mK^2",
                store(spectrum_path_));
    options.flag("--dimensionless", "That of the temperature over its mean instead", is_dimensionless_);
    options.add("--edges", "K,K[,K...]|@FILE",
                "Of its bins, in 1/Mpc (default: from 2 pi / L, by factors of 1.5)", store_edges(edges_));
    options.add("--density", "FILE", "The density contrast (default: the one that 'cosmo ionize' passed on)",
                store(density_path_));
    box_.declare(options);
  }

  void check_usage() const override {
    if (spectrum_path_.empty() && (is_dimensionless_ || !edges_.empty()))
      throw UsageError("--dimensionless and --edges need --spectrum-out");
  }

  [[nodiscard]] std::string result_table() const override { return spectrum_path_; }

  /// It must share the grid, and any cards, of `output`.
  std::shared_ptr<Data> find_density(Job& job, const ArrayInfo& input, const io::Header& output) {
    if (density_path_.empty() && input.companion) return input.companion;
    if (density_path_.empty() && !(appended_ = open_appended_density(job, input)))
      input.refuse(
          "comes without its density, which only a FITS file from 'cosmo ionize' holds; give --density");
    io::Reader& reader = density_path_.empty() ? *appended_ : job.open_auxiliary(density_path_);
    const ArrayInfo density = array_info(reader);
    require_quantity(density, quantity::density, "--density takes the one that 'cosmo evolve' makes");
    if (density.shape != input.shape)
      density.refuse(fmt::format("the density has shape {}, and the neutral fraction {}",
                                 to_string(density.shape), to_string(input.shape)));
    for (const char* keyword : {"REDSHIFT", "BOXSIZE", "SEED"}) {
      const auto own = density.naming_errors([&] { return density.header.number(keyword); });
      if (const auto other = output.number(keyword); own && other && own != other)
        density.refuse(
            fmt::format("the density has {} = {}, and the neutral fraction {}", keyword, *own, *other));
    }
    return std::make_shared<Data>(Data{&reader});
  }

  Step plan(Job& job, const ArrayInfo& input) override {
    require_quantity(input, quantity::neutral,
                     "brightness takes the neutral fraction that 'cosmo ionize' makes");
    const Index side = side_of(input);
    ArrayInfo output{input.name, input.shape, input.header};
    const double z = box_.redshift.carry(input, output.header);
    const double scale = box_.cosmology(job, input, output.header).brightness(z);
    const double length =
        !spectrum_path_.empty() || box_.length.find(input) ? box_.length.carry(input, output.header) : 1;
    const std::vector<double> usual_edges =
        input.naming_errors([&] { return cosmo::brightness_edges(length, side); });
    const std::shared_ptr<Data> density = find_density(job, input, output.header);
    set_quantity(output.header, quantity::brightness, "mK");
    output.header.erase("EXTEND");

    const auto whole = [=, this, &job](const Data& from, const Data& to) {
      double mean = 0;
      std::vector<PowerBin> bins;
      run_stage(
          job, output.name, from, to, output.shape,
          [&](Queue& queue, const Port& neutral, const Port& temperature, const PipelineOptions& options) {
            const auto make = [&](const Port& result) {
              return stream::brightness_temperature(queue, scale, neutral, density->input_port(job), result,
                                                    mean, options);
            };
            const auto measure = [&](const Port& result) {
              return stream::power_spectrum(queue, {{output.shape, {length, length, length}}},
                                            edges_.empty() ? usual_edges : edges_, result, bins, options);
            };
            return to.side_table ? make_and_use(job, neutral.shape, temperature, make, measure)
                                 : make(temperature);
          });
      job.report().add({"mean_temperature", mean});
      job.report().add_line(fmt::format("mean brightness temperature {:.6g} mK", mean));
      if (is_dimensionless_) output.naming_errors([&] { cosmo::make_dimensionless(bins, mean); });
      if (to.side_table) report_bins(job, bins, to.side_table, true);
    };
    return {.output = output, .whole = whole};
  }

  std::string spectrum_path_;
  bool is_dimensionless_ = false;
  std::vector<double> edges_;
  std::string density_path_;
  std::unique_ptr<io::Reader> appended_;
  BoxOptions box_;
};

void declare_command(Options program) {
  Options stages = program.command(
      "cosmo", "Simulate the 21-cm signal of reionisation, stage by stage",
      "cosmo initial then cosmo evolve --redshift 10 then cosmo ionize then cosmo brightness -o signal.fits");
  add_step_command(stages.command("initial", "A Gaussian density field with a given power spectrum",
                                  "cosmo initial matterpower.dat --box 300 --seed 7 -o initial.fits"),
                   std::make_shared<InitialCommand>());
  add_step_command(stages.command("evolve", "The density at a redshift, on a coarser grid",
                                  "cosmo evolve initial.fits --redshift 10 -o density.fits"),
                   std::make_shared<EvolveCommand>());
  add_step_command(stages.command("ionize", "The neutral fraction, by the excursion set",
                                  "cosmo ionize density.fits --zeta 20 -o neutral.fits"),
                   std::make_shared<IonizeCommand>());
  add_step_command(stages.command("brightness", "The 21-cm brightness temperature and its power spectrum",
                                  "cosmo brightness neutral.fits -o signal.fits --spectrum-out spectrum.csv"),
                   std::make_shared<BrightnessCommand>());
}

const CommandEntry entry{500, declare_command};

}  // namespace
}  // namespace clkit::cli

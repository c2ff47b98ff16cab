#pragma once

namespace clkit::cosmo {

enum class Deposit {
  nearest,  ///< Particles move with their coarse cell, and fall into the nearest.
  cloud,    ///< Cloud-in-cell. Each has its own displacement, and linear growth is reproduced.
};

/// Where the Zel'dovich approximation starts, as a rule.
inline constexpr double initial_redshift = 300;

struct Zeldovich {
  double growth;          ///< D(z).
  double initial_growth;  ///< No more than that.
  Deposit deposit = Deposit::nearest;
};

}  // namespace clkit::cosmo

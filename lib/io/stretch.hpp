#pragma once

#include <string>
#include <vector>

namespace clkit::io {

/// Maps values to shades from 0 to 1: linear across the bulk of them, logarithmic in long tails.
class Stretch {
 public:
  /// From the 0.1th to the 99.9th percentile of the finite values, or on to the 99.99th within 10 sigma.
  static Stretch robust(std::vector<double> values);
  /// From the least finite value to the greatest.
  static Stretch linear(std::vector<double> values);

  double shade(double value) const;

  struct Tick {
    double shade;
    std::string label;
  };
  /// Round values whose shades are at least `spacing` apart. None if no value was finite.
  std::vector<Tick> ticks(double spacing) const;

 private:
  double bent(double value) const;
  double value_at(double shade) const;

  bool empty_ = true;
  double low_ = 0;
  double high_ = 0;
  double middle_ = 0;
  double softening_ = 1;
};

}  // namespace clkit::io

#pragma once

#include "fft/pass.hpp"

namespace clkit {

inline constexpr Index longest_line = Index{1} << 28;

/// The transform along one axis of an array.
struct AxisSpec {
  std::string label;
  bool is_double = false;
  Shape shape;  ///< With the full length on `axis`.
  int axis = 0;
  bool is_real = false;  ///< Real to half spectrum, or with `inverse` back.
  bool inverse = false;
  double scale = 1;
  Hooks hooks = {};
  // For a real forward transform along the last axis.
  bool gives_reals = false;      ///< Only the bins' real parts are stored.
  bool gives_columns = false;    ///< The output is contiguous along the axis before the last.
  bool has_whole_lines = false;  ///< A promise that the input needs no padding, which saves checks.
};

/// Sets a pass's length and formats for real lines of `length` samples: forward to bins
/// 0 ... length / 2, or back. Even lengths go as half as many pairs.
void make_real(PassSpec& pass, Index length);

/// Any length. A line that fits in local memory takes one pass. A longer one is read as a number with
/// several digits and takes a pass for each. A large prime factor makes it a convolution with a chirp,
/// after Bluestein, which takes the digits forward and back.
class AxisTransform {
 public:
  AxisTransform(Queue& queue, AxisSpec spec);

  /// The shape of the complex array that calls need for intermediate results; empty if none.
  [[nodiscard]] const Shape& scratch_shape() const { return scratch_shape_; }

  /// The positions that hooks are called for.
  [[nodiscard]] Index padded_length() const { return element_count(digits_); }

  /// Call once, before any transform.
  void prepare(Queue& queue, const RawView& scratch);

  /// `input` may be `output`, and is padded with zeros if its lines are short. Each pass goes the other way
  /// from the launch before it.
  void plan(const RawView& input, const RawView& output, const RawView& scratch, const Gate& gate,
            PassLaunches& launches);
  /// The same on windows of lines, of which there may be fewer than in the shape.
  void plan(const Lines& from, const Lines& to, const RawView& scratch, const Gate& gate,
            PassLaunches& launches);

 private:
  struct Step {
    Pass pass;
    int digit;
    RawView source_factors;
    RawView dest_factors;
  };

  [[nodiscard]] PassSpec digit_pass(int digit, bool is_first, bool is_last) const;
  void plan_steps(Queue& queue);
  [[nodiscard]] Lines lines_for(const Lines& whole, int digit, bool in_output_order) const;
  /// `used` is the shape of the lines being transformed. Default: all.
  [[nodiscard]] Lines scratch_lines(const RawView& scratch, int digit, const Shape& used = {}) const;

  AxisSpec spec_;
  Index length_;
  Index inner_;  // Elements from one sample to the next.
  bool is_paired_ = false;
  bool is_chirped_ = false;
  Shape digits_;
  Shape scratch_shape_;
  std::vector<Step> steps_;
};

}  // namespace clkit

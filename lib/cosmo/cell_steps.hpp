#pragma once

#include "clkit/cosmo/ionization.hpp"
#include "cosmo/real_kernel.hpp"

// The host's side of cl/cosmo/cells.cl and paint.cl. Views are contiguous, and may be blocks of the box.
namespace clkit::cosmo {

/// What the excursion set does with a filtered field. `radius` is a place in the model's list.
class ExcursionSteps {
 public:
  /// If every view is the whole box, and radii come in order, marking can skip most cells.
  ExcursionSteps(Queue& queue, ExcursionSet model, bool is_double, bool takes_whole_box);

  [[nodiscard]] const ExcursionSet& model() const { return model_; }
  [[nodiscard]] int last_radius() const { return static_cast<int>(model_.radii.size()) - 1; }
  /// At a cell's own radius the density is used as it is.
  [[nodiscard]] bool is_filtered(int radius) const;
  [[nodiscard]] bool paints() const { return model_.options.marking == Marking::sphere; }
  /// See cl/cosmo/trigger.cl.
  [[nodiscard]] double reach(int radius) const;
  /// The lowest value at which a linear density triggers.
  [[nodiscard]] double linear_threshold(int radius) const;

  /// Must see all cells of a radius's field before the steps below see any. For a linear density it does
  /// nothing.
  void add(Queue& queue, const RawView& field, int radius);
  void mark(Queue& queue, const RawView& field, const RawView& reach, int radius);
  /// Along each axis in turn, it gives all painted cells a reach. The views must span the axis.
  void paint(Queue& queue, const RawView& from, const RawView& to, int axis);
  /// From the last radius's field. If the number at `probe` is not finite, the result is NaN.
  void finish(Queue& queue, const RawView& field, const RawView& reach, const RawView& neutral,
              cl_mem probe = nullptr);

 private:
  [[nodiscard]] double inverse_width(int radius) const;
  [[nodiscard]] double lowest_density() const;
  [[nodiscard]] double wanted_sum() const;
  [[nodiscard]] cl_int share_count() const;

  ExcursionSet model_;
  int lanes_;
  RealKernel sum_;
  RealKernel mark_;
  RealKernel finish_;
  RealKernel paint_;
  RawView shares_;
  RawView marked_steps_;
  RawView highest_unmarked_;
  bool is_adding_ = false;
};

/// The means of the neutral fraction, over one block or many.
class NeutralWeights {
 public:
  NeutralWeights(Queue& queue, bool is_double);

  /// Unless `temperature` is left out, it gets scale * neutral * (1 + density).
  void add(Queue& queue, const RawView& neutral, const RawView& density, const RawView& temperature = {},
           double scale = 0);

  struct Means {
    double neutral;
    double neutral_mass;
    double mass;
  };
  /// Waits.
  [[nodiscard]] Means means(Queue& queue) const;

 private:
  RealKernel weigh_;
  RawView shares_;
  Index cells_ = 0;
};

}  // namespace clkit::cosmo

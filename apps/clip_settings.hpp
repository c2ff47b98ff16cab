#pragma once

#include "clkit/ops/sigma_clip.hpp"
#include "step.hpp"

namespace clkit::cli {

/// The options that sigma-clip and stack share.
class ClipSettings {
 public:
  struct Defaults {
    const char* sigma;
    const char* center;
    const char* spread;
  };

  void declare(Options& options, const Defaults& defaults);
  [[nodiscard]] bool has_maps() const { return !std_path_.empty() || !count_path_.empty(); }

  [[nodiscard]] Average combine() const { return options_.combine; }
  /// Without an axis, and with the dummies also as the input's files would hold them.
  [[nodiscard]] SigmaClipOptions options(const ArrayInfo& input) const;
  /// Null if there is no mask. Throws unless it has the shape of the input's last axes.
  io::Reader* open_mask(Job& job, const ArrayInfo& input) const;
  /// The maps of the standard deviation and the count, in that order.
  [[nodiscard]] std::vector<SideOutput> maps(const io::Header& header) const;

 private:
  SigmaClipOptions options_;
  double sigma_ = 0;
  std::optional<double> sigma_low_;
  std::optional<double> sigma_high_;
  std::string mask_path_;
  std::string std_path_;
  std::string count_path_;
};

/// Clips each block, taken to have the shape that `as_lanes` gives for it. The options are read when
/// planning. The block's second input is a mask, and its further outputs are the maps.
stream::Planner clip_planner(const Job& job, std::shared_ptr<const SigmaClipOptions> options,
                             std::function<Shape(const Shape&)> as_lanes);

}  // namespace clkit::cli

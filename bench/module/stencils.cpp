// Maximum filters and total-variation denoising.

#include "clkit/signal/max_filter.hpp"
#include "clkit/signal/total_variation.hpp"
#include "job.hpp"

namespace clkit::bench {
namespace {

void plan_max_filter(Job& job, const Settings& settings) {
  const std::vector<std::uint8_t> members(settings.operand.begin(), settings.operand.end());
  plan_out_of_place<MaxFilter<Real>>(job, Footprint{members, settings.operand_shape});
}

void plan_denoising(Job& job, const Settings& settings) {
  plan_out_of_place<TotalVariation<Real>>(
      job, TotalVariationOptions{.weight = settings.values.at("weight"),
                                 .tolerance = settings.values.at("tolerance"),
                                 .iterations = settings.values.at("iterations"),
                                 .rank = settings.values.at("rank")});
}

const Operations operations{{"max-filter", plan_max_filter}, {"denoise", plan_denoising}};

}  // namespace
}  // namespace clkit::bench

#include "clkit/signal/deconvolution.hpp"

#include "job.hpp"

namespace clkit::bench {
namespace {

void plan_richardson_lucy(Job& job, const Settings& settings) {
  plan_out_of_place<RichardsonLucy<Real>>(job, settings.operand, settings.operand_shape,
                                          RichardsonLucyOptions{settings.values.at("iterations")});
}

void plan_least_squares(Job& job, const Settings& settings) {
  plan_out_of_place<LeastSquaresDeconvolution<Real>>(
      job, settings.operand, settings.operand_shape,
      LeastSquaresOptions{settings.values.at("weight"), settings.values.at("iterations"), 0});
}

const Operations operations{{"richardson-lucy", plan_richardson_lucy}, {"least-squares", plan_least_squares}};

}  // namespace
}  // namespace clkit::bench

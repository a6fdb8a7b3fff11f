#include "pair/check.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {

Check polish(const Table& table, const Patches& grey, Refined& fit, double tolerance) {
  Buffer values(table.start(table.channels));
  grey.sample(table.samples, fit.pose, values.data());
  Job job(kOneThread);
  // Half the difference is noise alone, and half the sum has as much of it.
  Table half(table.samples, table.family, table.channels, table.loss);
  const auto differentiate = [&](float sign) {
    const float scale = sign / float(fit.descent.gain());
    for (std::ptrdiff_t i = 0; i < table.start(table.channels); ++i) {
      half.mean[i] = (table.mean[i] + scale * values[i]) / 2, half.weight[i] = table.weight[i];
    }
    half.differentiate(job);
  };
  differentiate(-1);
  const Hessian noise = half.hessian;
  differentiate(1);
  const Constraint constraint(half, noise);

  std::copy_n(table.mean.data(), table.start(table.channels), half.mean.data());
  half.prior = table.prior;
  fit.descent.restart();
  fit = refine(grey, std::move(fit), half, nullptr, {table.family.dims()}, tolerance);
  if (!(constraint.signal > 0)) return {constraint};
  const Hessian scatter = fit.descent.scatter(half, values.data(), constraint.covariance);
  return {constraint, half.displacement(scatter), half.corner_displacement(scatter, fit.pose)};
}

}  // namespace congeal

#include "bias/fit.hpp"

#include "bias/histograms.hpp"
#include "bias/minimise.hpp"

namespace congeal {
namespace {

struct Schedule {
  /// Of the last bins, in log intensity. Each earlier level has bins twice as wide, which draws in
  /// tissues that the bias has moved far apart.
  double bin_width;
  int levels;
  /// Nats for a unit of bending. Less lets a field flatten anatomy; more leaves bias behind.
  double bending;
  /// About the entropy's second derivative along a field of RMS 1. It only affects speed.
  double curvature;
};

// A stack within an image has thousands of pixels, and one across images has one from each.
constexpr Schedule kWithin{0.03, 3, 0.8, 30}, kAcross{0.08, 2, 1.5, 10};
// With so few probes bending costs double, since a field could otherwise follow their noise.
constexpr double kFewProbes = 1000;
// The least gain that is worth another step, in nats for each item: at the last level, and before.
constexpr double kFineGain = 3e-5, kCoarseGain = 3e-4;

}  // namespace

BiasFit fit_fields(const std::vector<Probes>& items, int stacks, const Basis& basis,
                   double stiffness, Job& job) {
  const auto count = Eigen::Index(items.size());
  const Schedule& schedule = count > 1 ? kAcross : kWithin;
  const auto pixels = 10.0 * items[0].all.size();
  const double scarcity = 1 + kFewProbes / items[0].all.size();
  const Eigen::MatrixXd penalty = stiffness * scarcity * schedule.bending * basis.bending();
  // The search runs in coordinates that make the expected Hessian the identity.
  const Eigen::LLT<Eigen::MatrixXd> hessian(schedule.curvature * basis.energy() + penalty);
  const auto terms_of = [&](const Eigen::VectorXd& x, Eigen::Index i) -> Eigen::VectorXd {
    return hessian.matrixU().solve(x.segment(i * basis.size(), basis.size()));
  };

  BiasFit fit{Eigen::MatrixXd(basis.size(), count)};
  Eigen::VectorXd x = Eigen::VectorXd::Zero(fit.coefficients.size()), costs(count);
  std::vector<Eigen::ArrayXf> fields(count);
  for (int level = schedule.levels - 1; level >= 0; --level) {
    Histograms histograms(stacks, schedule.bin_width * (1 << level));
    const auto objective = [&](const Eigen::VectorXd& at, Eigen::VectorXd& gradient) {
      job.parallel_for(count, pixels, [&](std::ptrdiff_t i) {
        fit.coefficients.col(i) = terms_of(at, i);
        fields[i] = basis.at(items[i].all, fit.coefficients.col(i));
      });
      histograms.clear();
      for (Eigen::Index i = 0; i < count; ++i) histograms.add(items[i].all, fields[i]);
      histograms.close();
      gradient.resize(at.size());
      Eigen::Map<Eigen::MatrixXd> slopes(gradient.data(), basis.size(), count);
      job.parallel_for(count, pixels, [&](std::ptrdiff_t i) {
        const Eigen::VectorXd pull = penalty * fit.coefficients.col(i);
        costs[i] =
            histograms.score(items[i].all, fields[i]) + pull.dot(fit.coefficients.col(i)) / 2;
        slopes.col(i) = hessian.matrixL().solve(basis.project(items[i].all, fields[i]) + pull);
      });
      // The gauge: stacks across items cannot see a field that they all have.
      if (count > 1) slopes.colwise() -= slopes.rowwise().mean().eval();
      return costs.sum();
    };
    fit.converged = minimise(objective, x, (level ? kCoarseGain : kFineGain) * count);
  }
  for (Eigen::Index i = 0; i < count; ++i) fit.coefficients.col(i) = terms_of(x, i);
  return fit;
}

}  // namespace congeal

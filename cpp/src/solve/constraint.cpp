#include "solve/constraint.hpp"

namespace congeal {

Constraint::Constraint(const Table& table, const Hessian& noise)
    : covariance(Hessian::Zero(noise.rows(), noise.cols())) {
  // Noise is measured only roughly, so a direction never counts for less than this.
  constexpr double kLeastSignal = 0.02;
  using Solver = Eigen::GeneralizedSelfAdjointEigenSolver<Hessian>;
  if (!(table.hessian.trace() > 0)) return;
  const Hessian seen =
      table.hessian + table.metric * (1e-6 * table.hessian.trace() / table.metric.trace());
  const Hessian real = table.hessian - noise;
  const Solver shares(real, seen),
      strengths(real, table.metric, Eigen::EigenvaluesOnly | Eigen::Ax_lBx);
  covariance = shares.eigenvectors() *
               shares.eigenvalues().cwiseMax(kLeastSignal).cwiseInverse().asDiagonal() *
               shares.eigenvectors().transpose();
  signal = shares.eigenvalues().mean();
  weakest_signal = shares.eigenvalues()[0];
  const double strongest = strengths.eigenvalues().maxCoeff();
  conditioning = strongest > 0 ? strengths.eigenvalues()[0] / strongest : 0;
}

}  // namespace congeal

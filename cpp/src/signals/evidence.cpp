#include "signals/evidence.hpp"

#include "signals/whiten.hpp"

namespace congeal::signals {
namespace {

/// The mean is tested in this many groups of trials.
constexpr int kGroups = 16;

double group_evidence(const std::vector<Sheet>& groups) {
  const int count = int(groups.size());
  Eigen::MatrixXf all(groups[0].size(), count);
  for (int g = 0; g < count; ++g) all.col(g) = zeroed(groups[g]).reshaped();
  const Eigen::VectorXf mean = all.rowwise().mean();
  all.colwise() -= mean;
  const double free = count - 1;
  const Eigen::MatrixXf products = all.transpose() * all;
  const double trace = products.trace() / free, squares = products.squaredNorm() / (free * free);
  if (!(trace > 0)) return mean.squaredNorm() > 0 ? INFINITY : 0;

  // An F ratio, with the degrees of freedom of coloured noise (Bai and Saranadasa 1996). A few
  // groups can seem to have too many, so theirs are bounded by what one difference shows over time.
  const double unbiased =
      free * free / ((free - 1) * (free + 2)) * (squares - trace * trace / free);
  const Sheet difference = zeroed(groups[0] - groups[1]);
  const double most = count < kGroups / 2
                          ? std::fmax(1.0, 1 / chance_variance(difference, difference))
                          : std::max(1.0, double(all.rows()) / 2);
  const double freedom = unbiased > 0 ? std::clamp(trace * trace / unbiased, 1.0, most) : most;
  // Paulson's normal approximation.
  const double root = std::cbrt(count * mean.squaredNorm() / trace);
  const double a = 2 / (9 * freedom), b = a / free;
  return ((1 - b) * root - (1 - a)) / std::sqrt(a + b * root * root);
}

}  // namespace

double chance_variance(const Sheet& a, const Sheet& b) {
  constexpr int kTurns = 31;
  double sum = 0;
  for (int turn = 0; turn < kTurns; ++turn)
    sum += std::pow(turned_product(a, b, turn * int(a.rows()) / kTurns), 2);
  return std::max(sum / kTurns / a.squaredNorm() / b.squaredNorm(), 1.0 / double(a.size()));
}

double mean_evidence(const Set& set, int quarter, double enough, Job& job) {
  const std::vector<Sheet> groups = group_means(set, kGroups, set.window);
  double evidence = group_evidence(groups);
  for (const int order : {0, 2}) {
    if (evidence > enough) break;
    // The trials stand for their own noise: a filter fitted to residuals would favour the mean.
    const Filter white = whitening(set, order, quarter, job);
    std::vector<Sheet> filtered;
    for (const Sheet& group : groups)
      centre(filtered.emplace_back(white(group)), {0, set.window.size()});
    evidence = std::fmax(evidence, group_evidence(filtered));
  }
  return evidence;
}

}  // namespace congeal::signals

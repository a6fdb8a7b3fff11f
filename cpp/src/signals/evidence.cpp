#include "signals/evidence.hpp"

#include "core/median.hpp"
#include "signals/band.hpp"
#include "signals/whiten.hpp"

namespace congeal::signals {
namespace {

/// The mean is tested in this many groups of trials.
constexpr int kGroups = 16;
/// So many trials are tried as the example, each against so many others.
constexpr int kExamples = 3, kWitnesses = 9;
/// The standard deviations by which a match must beat the best of a search among noise.
constexpr double kMargin = 1.2;
constexpr int kFewestRows = 12;

struct Match {
  double lag = 0, evidence = 0;
};

/// The slopes, in which drift counts for little; 0 where missing.
Set slopes(Set set) {
  for (Sheet& sheet : set.sheets) {
    const auto rest = sheet.rows() - 1;
    Sheet slope = Sheet::Constant(sheet.rows(), sheet.cols(), NAN);
    slope.bottomRows(rest) = sheet.bottomRows(rest) - sheet.topRows(rest);
    centre(slope, set.window);
    sheet = zeroed(std::move(slope));
  }
  return set;
}

/// Bartlett's variance of the correlation of unrelated signals like these, measured with one of
/// them turned round.
double chance_variance(const Sheet& a, const Sheet& b) {
  constexpr int kTurns = 31;
  double sum = 0;
  for (int turn = 0; turn < kTurns; ++turn)
    sum += std::pow(turned_product(a, b, turn * int(a.rows()) / kTurns), 2);
  return std::max(sum / kTurns / a.squaredNorm() / b.squaredNorm(), 1.0 / double(a.size()));
}

/// The lag at which a trial's window is most like the example, and Fisher's z of that correlation.
Match match(const Sheet& trial, const Sheet& example, Span window, int reach) {
  std::vector<double> products(2 * reach + 1), energies(2 * reach + 1);
  const Sheet mine = trial.middleRows(window.first, window.size());
  const double energy = mine.squaredNorm();
  for (int lag = -reach; lag <= reach; ++lag) {
    const int first = std::max(window.first, lag);
    const int rows = std::min(window.last, int(trial.rows()) + lag) - first;
    for (int c = 0; c < trial.cols() && rows > 0; ++c) {
      const auto theirs = example.col(c).segment(first - lag, rows);
      products[reach + lag] += trial.col(c).segment(first, rows).dot(theirs);
      energies[reach + lag] += theirs.squaredNorm();
    }
  }
  const int top = int(std::max_element(products.begin(), products.end()) - products.begin());
  if (!(products[top] > 0)) return {};
  double peak = products[top], lag = top - reach;
  if (top > 0 && top < 2 * reach) {
    const double tilt = (products[top + 1] - products[top - 1]) / 2;
    const double part = tilt / (2 * peak - products[top + 1] - products[top - 1]);
    lag += part, peak += tilt * part / 2;
  }
  const double variance = chance_variance(mine, example.middleRows(window.first, window.size()));
  const double correlation = std::min(peak / std::sqrt(energy * energies[top]), 0.99999);
  return {lag, std::atanh(correlation) / std::sqrt(variance)};
}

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
  // groups
  // can seem to have too many, so theirs are bounded by what one difference shows over time.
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

std::optional<std::vector<double>> lags_by_example(const Set& set, double reach, int least_step,
                                                   Job& job) {
  std::vector<int> usable;
  for (int i = 0; i < set.size(); ++i) {
    if (set.weights[i] > 0) usable.push_back(i);
  }
  const int count = std::min(int(usable.size()), kWitnesses + 1);
  Set few{{}, {}, set.window, set.origin, set.step};
  for (int k = 0; k < count; ++k)
    few.sheets.push_back(set.sheets[usable[k * usable.size() / count]]);
  // Two trials may each be at the bound.
  const auto rows_of = [&](int step) { return int(std::ceil(2 * reach / step)); };
  // The median of a few matches is more often high by chance.
  const double margin = kMargin * (1 + 3.0 / std::max(count - 1, 2));

  double best = 0;
  int best_step = 0, example = 0;
  for (int step = least_step; step == least_step || step * kFewestRows <= set.window.size();
       step *= 2) {
    const Set coarse = slopes(reduce(few, band_of_step(step), job));
    const double chance = std::sqrt(2 * std::log(2 * rows_of(step) + 1));
    for (int e = 0; e < std::min(kExamples, count); ++e) {
      std::vector<double> evidence(count, NAN);
      job.parallel_for(
          count, double(coarse.sheets[e].size()) * rows_of(step), [&](std::ptrdiff_t k) {
            if (k == e) return;
            evidence[k] =
                match(coarse.sheets[k], coarse.sheets[e], coarse.window, rows_of(step)).evidence;
          });
      const double excess = median(evidence) - chance - margin;
      if (excess > best)
        best = excess, best_step = step, example = usable[e * usable.size() / count];
    }
  }
  if (best_step == 0) return std::nullopt;

  const Set coarse = slopes(reduce(set, band_of_step(best_step), job));
  std::vector<double> lags(set.size());
  job.parallel_for(
      set.size(), double(coarse.sheets[0].size()) * rows_of(best_step), [&](std::ptrdiff_t i) {
        lags[i] =
            best_step *
            match(coarse.sheets[i], coarse.sheets[example], coarse.window, rows_of(best_step)).lag;
      });
  double mean = 0;
  for (const int i : usable) mean += lags[i] / double(usable.size());
  for (const int i : usable) lags[i] = std::clamp(lags[i] - mean, -reach, reach);
  return lags;
}

}  // namespace congeal::signals

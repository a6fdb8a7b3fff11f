#include "signals/example.hpp"

#include "core/median.hpp"
#include "signals/band.hpp"
#include "signals/evidence.hpp"

namespace congeal::signals {
namespace {

/// So many trials are tried as the example, each against so many others.
constexpr int kExamples = 3, kWitnesses = 9;
/// The standard deviations by which a match must beat the best of a search among noise.
constexpr double kMargin = 1.2;
/// The work grows as the square of the rows, so more than the second are tried only if fewer fail.
constexpr int kFewestRows = 12, kManyRows = 1024;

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

/// The lag at which a trial's window is most like the example, and Fisher's z of that correlation.
Match match(const Sheet& trial, const Sheet& example, Span window, int reach) {
  std::vector<double> products(2 * reach + 1);
  const Sheet mine = trial.middleRows(window.first, window.size());
  // The rows of the window that the example covers at a lag.
  const auto overlap = [&](int lag) {
    return Span{std::max(window.first, lag), std::min(window.last, int(trial.rows()) + lag)};
  };
  for (int lag = -reach; lag <= reach; ++lag) {
    if (const Span rows = overlap(lag); rows.size() > 0)
      products[reach + lag] = dot(trial, example, rows, -lag);
  }
  const int top = int(std::max_element(products.begin(), products.end()) - products.begin());
  if (!(products[top] > 0)) return {};
  const Span rows = overlap(top - reach);
  const double energies = double(mine.squaredNorm()) *
                          example.middleRows(rows.first - (top - reach), rows.size()).squaredNorm();
  double peak = products[top], lag = top - reach;
  if (top > 0 && top < 2 * reach) {
    const double tilt = (products[top + 1] - products[top - 1]) / 2;
    const double part = tilt / (2 * peak - products[top + 1] - products[top - 1]);
    lag += part, peak += tilt * part / 2;
  }
  const double variance = chance_variance(mine, example.middleRows(window.first, window.size()));
  const double correlation = std::min(peak / std::sqrt(energies), 0.99999);
  return {lag, std::atanh(correlation) / std::sqrt(variance)};
}

}  // namespace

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
  int step = least_step;
  while (2 * step * kFewestRows <= set.window.size()) step *= 2;
  for (; step >= least_step && (best_step == 0 || set.window.size() <= step * kManyRows);
       step /= 2) {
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

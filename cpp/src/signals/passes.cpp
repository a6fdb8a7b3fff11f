#include "signals/passes.hpp"

#include "signals/band.hpp"
#include "signals/evidence.hpp"
#include "signals/example.hpp"
#include "signals/whiten.hpp"

namespace congeal::signals {
namespace {

/// The search's work grows as the square of a window's rows for a shift, and as the cube for
/// segments. Longer windows are smoothed down to this many.
constexpr int kMostRows = 8192, kMostElasticRows = 384;
/// However smooth the trials are, this many rows are kept for each knot, of three or more.
constexpr int kRowsPerKnot = 5;
/// The mean must exceed chance by this many standard deviations. Above the second it is so plain
/// that no other test or start is tried.
constexpr double kEvident = 3.5, kPlain = 7;
/// If the template accounts for the first share of a trial, the filters are worth making again. At
/// the second, interpolation is the larger error, and the step is made finer.
constexpr double kStrong = 0.9, kClean = 0.995;

/// How the trials are whitened and fitted in one pass.
struct Pass {
  /// The earlier samples that predict the noise. Two can follow a rhythm as well as a drift.
  int order;
  int channels, rounds;
};
/// Until the trials are roughly aligned, their residuals hold much of the signal, which a filter in
/// time would remove. Nor does such a filter commute with a stretch.
constexpr Pass kRough{0, 6, 2}, kSharpening{0, 6, 3}, kShifts{2, 12, 6}, kStretches{0, 12, 6};
/// A finer band is preferred if its template is clearer by this factor and this sum, which noise
/// alone seldom brings about. None with a smaller sigma than this many steps is tried.
constexpr double kClearer = 1.25, kClearerStill = 3, kFinestSigma = 1;

std::vector<TimeMap> maps_of(const std::vector<Estimate>& estimates) {
  std::vector<TimeMap> maps;
  for (const Estimate& estimate : estimates) maps.push_back(estimate.map);
  return maps;
}

/// The trials in the template's time: their windows, and up to `before` earlier rows.
Set aligned(const Set& set, const std::vector<TimeMap>& maps, int before, Job& job) {
  const Span rows{std::max(0, set.window.first - before), set.window.last};
  Set out{std::vector<Sheet>(set.size()),
          set.weights,
          {set.window.first - rows.first, rows.size()},
          set.origin + rows.first * set.step,
          set.step};
  job.parallel_for(set.size(), double(rows.size()) * set.channels(), [&](std::ptrdiff_t i) {
    out.sheets[i] = sample(set.sheets[i], set.in_rows(maps[i]).inverse(), rows);
    centre(out.sheets[i], out.window);
  });
  return out;
}

/// The same, with no weight on those that do not belong.
Set place(const Set& set, const std::vector<Estimate>& estimates, int before, Job& job) {
  Set placed = aligned(set, maps_of(estimates), before, job);
  for (int i = 0; i < set.size(); ++i) placed.weights[i] *= estimates[i].member;
  return placed;
}

Outcome fit(const Set& samples, const Band& band, const Pass& pass, const Settings& settings,
            std::vector<Estimate>& estimates, Job& job) {
  Set reduced = reduce(samples, band, job);
  Set placed = place(reduced, estimates, pass.order * band.quarter, job);
  return settle(
      whitened(std::move(reduced), std::move(placed), pass.order, band.quarter, pass.channels, job),
      settings, pass.rounds, estimates, job);
}

/// Brief events at scattered lags make a broad, faint mean. Its band smooths them away, and what is
/// aligned there is noise. So ever finer bands are tried, each from where the last left off.
void sharpen(const Set& samples, Band band, int least_step, const Settings& settings,
             std::vector<Estimate>& estimates, Job& job) {
  if (band.smoothing < 2 * kFinestSigma * least_step) return;
  std::vector<Estimate> finer = estimates;
  double best =
      kClearer * fit(samples, band, kSharpening, settings, finer, job).clarity + kClearerStill;
  while ((band.smoothing /= 2) >= kFinestSigma * least_step) {
    band.step = std::max(least_step, band.step / 2);
    const double clarity = fit(samples, band, kSharpening, settings, finer, job).clarity;
    if (clarity > best) best = clarity, estimates = finer;
  }
}

/// Maps that take each trial's knots to their mean; none if the knots are all alike.
std::vector<TimeMap> end_to_end(std::vector<TimeMap> maps) {
  Times mean = Times::Zero(maps[0].knots());
  bool alike = true;
  for (const TimeMap& map : maps) {
    alike &= (map.from == maps[0].from).all();
    mean += map.from / double(maps.size());
  }
  for (TimeMap& map : maps) map.to = mean;
  return alike ? std::vector<TimeMap>() : maps;
}

/// The trials as they lie under some maps, with the evidence that they share something.
struct Start {
  std::vector<TimeMap> maps;
  Band band;
  Set placed;
  double evidence;
};

}  // namespace

std::optional<double> align(const Set& samples, const Settings& settings,
                            std::vector<Estimate>& estimates, Job& job) {
  const int knots = estimates[0].map.knots(), rows = samples.window.size();
  const int least_step = 1 + (rows - 1) / (knots > 1 ? kMostElasticRows : kMostRows);
  const int most_step = rows / (kRowsPerKnot * std::max(3, knots));
  const auto assess = [&](std::vector<TimeMap> maps, const Set& moved) {
    const Band band = choose_band(moved, least_step, most_step);
    Start start{std::move(maps), band, reduce(moved, band, job), 0};
    start.evidence = mean_evidence(start.placed, band.quarter, kPlain, job);
    return start;
  };

  // Trials of unequal length may have been cut short, or may be one course at several speeds.
  const std::vector<TimeMap> still = maps_of(estimates), matched = end_to_end(still);
  Start start = assess(still, samples);
  Set set = start.placed;
  if (!matched.empty()) {
    Start other = assess(matched, aligned(samples, matched, samples.rows(), job));
    if (other.evidence > start.evidence)
      start = std::move(other), set = reduce(samples, start.band, job);
  }
  job.reach(0.2);

  std::optional<std::vector<double>> lags;
  if (!(start.evidence > kPlain)) lags = lags_by_example(samples, settings.reach, least_step, job);
  if (lags) {
    for (int i = 0; i < samples.size(); ++i) estimates[i].map.to -= (*lags)[i];
  } else if (start.evidence > kEvident) {
    for (int i = 0; i < samples.size(); ++i) estimates[i].map = start.maps[i];
    settle(whitened(std::move(set), std::move(start.placed), kRough.order, start.band.quarter,
                    kRough.channels, job),
           settings, kRough.rounds, estimates, job);
    if (start.evidence <= kPlain)
      sharpen(samples, start.band, least_step, settings, estimates, job);
  } else {
    return std::nullopt;
  }

  const Pass& pass = knots > 1 ? kStretches : kShifts;
  job.reach(0.4);
  const Band band = choose_band(place(samples, estimates, 0, job), least_step, most_step);
  const double strength = fit(samples, band, pass, settings, estimates, job).strength;
  if (strength < kStrong) return band.smoothing;
  job.reach(0.7);
  const Band finer = choose_band(place(samples, estimates, 0, job), least_step,
                                 strength > kClean ? band.step / 3 : most_step);
  if (finer.step >= band.step && finer.smoothing > band.smoothing / 2) return band.smoothing;
  fit(samples, finer, pass, settings, estimates, job);
  return finer.smoothing;
}

}  // namespace congeal::signals

#include "signals/passes.hpp"

#include "signals/band.hpp"
#include "signals/evidence.hpp"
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
constexpr Pass kRough{0, 6, 2}, kShifts{2, 12, 6}, kStretches{0, 12, 6};

/// The trials under the filter that whitens what they do not share once `placed` in the template's
/// time, in the channels where their mean is largest.
Set whitened(Set set, Set placed, const Pass& pass, int gap, Job& job) {
  const Sheet mean = group_means(placed, 1, {0, set.rows()})[0];
  for (Sheet& sheet : placed.sheets) centre(sheet -= mean, set.window);
  const Filter white = whitening(placed, pass.order, gap, job);
  Sheet response = white(mean).middleRows(set.window.first, set.window.size());
  centre(response, {0, set.window.size()});
  const Filter filter = strongest(white, response, pass.channels);
  job.parallel_for(set.size(), double(set.rows()) * set.channels(), [&](std::ptrdiff_t i) {
    set.sheets[i] = filter(set.sheets[i]);
    centre(set.sheets[i], set.window);
  });
  return set;
}

std::vector<TimeMap> maps_of(const std::vector<Estimate>& estimates) {
  std::vector<TimeMap> maps;
  for (const Estimate& estimate : estimates) maps.push_back(estimate.map);
  return maps;
}

/// The trials in the template's time, with no weight on those that do not belong.
Set place(const Set& set, const std::vector<Estimate>& estimates) {
  Set placed = aligned(set, maps_of(estimates));
  for (int i = 0; i < set.size(); ++i) placed.weights[i] *= estimates[i].member;
  return placed;
}

/// Maps that take each trial's knots to their mean; none if the knots are all alike.
std::vector<TimeMap> end_to_end(std::vector<TimeMap> maps) {
  std::vector<double> mean(maps[0].knots());
  bool alike = true;
  for (const TimeMap& map : maps) {
    alike &= map.from == maps[0].from;
    for (int k = 0; k < map.knots(); ++k) mean[k] += map.from[k] / double(maps.size());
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
    Start other = assess(matched, aligned(samples, matched));
    if (other.evidence > start.evidence)
      start = std::move(other), set = reduce(samples, start.band, job);
  }
  job.reach(0.2);

  std::optional<std::vector<double>> lags;
  if (!(start.evidence > kPlain)) lags = lags_by_example(samples, settings.reach, least_step, job);
  if (lags) {
    for (int i = 0; i < samples.size(); ++i) {
      for (double& time : estimates[i].map.to) time -= (*lags)[i];
    }
  } else if (start.evidence > kEvident) {
    for (int i = 0; i < samples.size(); ++i) estimates[i].map = start.maps[i];
    settle(whitened(std::move(set), std::move(start.placed), kRough, 1, job), settings,
           kRough.rounds, estimates, job);
  } else {
    return std::nullopt;
  }

  const Pass& pass = knots > 1 ? kStretches : kShifts;
  const auto refine = [&](const Band& band) {
    Set reduced = reduce(samples, band, job), placed = place(reduced, estimates);
    return settle(whitened(std::move(reduced), std::move(placed), pass, band.quarter, job),
                  settings, pass.rounds, estimates, job);
  };
  job.reach(0.4);
  const Band band = choose_band(place(samples, estimates), least_step, most_step);
  const double strength = refine(band);
  if (strength < kStrong) return band.smoothing;
  job.reach(0.7);
  const Band finer = choose_band(place(samples, estimates), least_step,
                                 strength > kClean ? band.step / 3 : most_step);
  if (finer.step >= band.step && finer.smoothing > band.smoothing / 2) return band.smoothing;
  refine(finer);
  return finer.smoothing;
}

}  // namespace congeal::signals

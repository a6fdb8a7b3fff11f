#include "signals/settle.hpp"

#include "core/median.hpp"
#include "signals/field.hpp"
#include "signals/fit.hpp"

namespace congeal::signals {
namespace {

/// The rounds end when the maps move by less than this share of their uncertainty.
constexpr double kSettled = 0.3;
constexpr int kSteps = 3;
/// However the search is tempered, a whole template is worth this many nats.
constexpr double kWorth = 50;
/// The standard deviation that is expected of a gain, and the least gain.
constexpr double kUsualGain = 0.5, kLeastGain = 0.05;
/// A trial does not belong if its score is under the median by this share of it, and by this many
/// median deviations.
constexpr double kStrayShare = 0.3, kStrayDeviations = 7;
/// A lag is undetermined if its standard deviation is this share of the bound.
constexpr double kVague = 0.4;
/// So it is if offsets can stand in for all but this share of a shift, as along a straight ramp.
constexpr double kStraight = 0.01;

struct Trial {
  /// In rows.
  TimeMap map;
  /// The trial less its offsets, over its gain.
  Sheet sheet;
  double gain, move = 0, deviation = 0, score = 0;
  /// Whether the likeliest map is at the bound, and whether others far from it fit about as well.
  bool held = false, ambiguous = false;
};

/// The move of one trial, and what it shows. `pace` is the share of the way that it goes.
void advance(Trial& trial, Problem problem, const Field& field, bool scale, double pace) {
  const int knots = trial.map.knots();
  const double step = search_step(knots), noise = problem.noise;
  // The grid cannot show a peak much narrower than its step, so such a peak is widened to be found,
  // and then climbed. A wide one is averaged over, which does not chase the noise as its top would.
  const double widened = std::min(field.steepness * step * step / 4, field.energy / kWorth) / knots;
  const bool sharp = noise < widened;
  problem.noise = std::max(noise, widened);
  const Found found = search(problem, trial.map);
  problem.noise = noise;

  TimeMap map = sharp ? found.mode : found.mean;
  map.confine(problem.reach);
  for (int k = 0; sharp && k < kSteps; ++k) map = compare(problem, map, scale).next;
  const Agreement fit = compare(problem, map, scale);

  trial.ambiguous = sharp && found.deviation > 4 * std::max(step, fit.deviation);
  trial.deviation = sharp && !trial.ambiguous ? fit.deviation : found.deviation;
  if (knots > 1) trial.deviation = std::max(trial.deviation, fit.deviation);
  trial.score = (field.trust * fit.product).sum() /
                std::sqrt((field.trust * fit.trial).sum() * (field.trust * fit.model).sum());
  trial.move = fit.move;
  trial.ambiguous |= fit.information * noise < kStraight * field.steepness;
  trial.held = false;
  for (int k = 0; k < knots; ++k) {
    const double likeliest = (sharp ? map : found.mode).to[k];
    trial.held |= knots <= 2 && std::abs(likeliest - map.from[k]) > problem.reach * (1 - 1e-9);
    trial.map.to[k] += pace * (map.to[k] - trial.map.to[k]);
  }
  trial.sheet.rowwise() -= float(pace) * fit.offsets;
  if (!scale) return;
  const double doubt = noise / (kUsualGain * kUsualGain);
  const double ratio = (fit.product.sum() + doubt / trial.gain) / (fit.model.sum() + doubt);
  const double gain = std::max(kLeastGain, trial.gain * (1 + pace * (ratio - 1)));
  trial.sheet *= float(trial.gain / gain);
  trial.gain = gain;
}

double count_members(const std::vector<float>& weights) {
  return double(weights.size()) - double(std::count(weights.begin(), weights.end(), 0.f));
}

/// Gives the template the members' mean timing and gain.
void regauge(std::vector<Trial>& trials, const std::vector<float>& weights, double reach) {
  const int knots = trials[0].map.knots();
  const double count = count_members(weights);
  TimeMap back{Times::Zero(knots), Times::Zero(knots)};
  double gain = 0;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (weights[i] == 0) continue;
    gain += trials[i].gain;
    back.from += trials[i].map.to / count, back.to += trials[i].map.from / count;
  }
  for (Trial& trial : trials) {
    for (double& time : trial.map.to) time = back(time);
    trial.map.confine(reach);
    trial.gain /= gain / count, trial.sheet *= float(gain / count);
  }
}

/// The set's weights, with 0 for the trials that do not belong.
std::vector<float> members(const std::vector<Trial>& trials, std::vector<float> weights) {
  std::vector<double> scores, deviations;
  for (const Trial& trial : trials) scores.push_back(trial.score);
  const double usual = median(scores);
  for (const double score : scores) deviations.push_back(std::abs(score - usual));
  const double gap = std::max(kStrayShare * usual, kStrayDeviations * median(deviations));
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (scores[i] < usual - gap && trials.size() > 2) weights[i] = 0;
  }
  return weights;
}

}  // namespace

Outcome settle(const Set& set, const Settings& settings, int rounds,
               std::vector<Estimate>& estimates, Job& job) {
  const double reach = settings.reach / set.step;
  std::vector<Trial> trials;
  trials.reserve(set.size());
  for (int i = 0; i < set.size(); ++i) {
    trials.push_back({set.in_rows(estimates[i].map), set.sheets[i] / float(estimates[i].gain),
                      estimates[i].gain});
  }
  Set moved{std::vector<Sheet>(set.size()), set.weights, set.window};
  std::vector<float> weights = set.weights;
  for (int i = 0; i < set.size(); ++i) weights[i] *= estimates[i].member;
  const double work = double(set.rows()) * set.channels();
  const int knots = trials[0].map.knots();
  double spread = reach / 2;
  Outcome outcome;
  for (int round = 0; round < rounds; ++round) {
    job.parallel_for(set.size(), work, [&](std::ptrdiff_t i) {
      moved.sheets[i] = sample(trials[i].sheet, trials[i].map.inverse(), {0, set.rows()});
      moved.weights[i] = weights[i] * float(std::min(1.0, trials[i].gain * trials[i].gain));
    });
    const Field field(moved);
    if (!(field.steepness > 0)) break;
    outcome = {field.strength, field.energy / field.noise};

    // Each trial aims at the mean of the others, which come to meet it.
    const double count = count_members(weights);
    const Eigen::ArrayXf prior = prior_costs(knots, reach, spread);
    std::vector<TimeMap> before;
    before.reserve(trials.size());
    for (const Trial& trial : trials) before.push_back(trial.map);
    job.parallel_for(set.size(), work * (8 + reach), [&](std::ptrdiff_t i) {
      if (set.weights[i] == 0) return void(trials[i].score = NAN);
      const Template model = field.without(int(i));
      const double noise =
          field.noise / set.weights[i] / std::min(1.0, trials[i].gain * trials[i].gain);
      const Problem problem{trials[i].sheet, model, set.window, reach, spread, noise, prior};
      advance(trials[i], problem, field, settings.scale,
              weights[i] > 0 ? 1 - 1 / std::max(count, 2.0) : 1);
    });
    weights = members(trials, set.weights);
    regauge(trials, weights, reach);

    double squares = 0, change = 0, doubt = 0;
    for (int i = 0; i < set.size(); ++i) {
      if (weights[i] == 0) continue;
      const TimeMap& map = trials[i].map;
      squares += (map.to - map.from).square().mean();
      change += (map.to - before[i].to).square().mean();
      doubt += std::pow(trials[i].deviation, 2);
    }
    spread = std::max(1.0, std::sqrt((squares + doubt) / count));
    // The first round's doubt is too large: the offsets had not been fitted.
    if (round > 0 && change < kSettled * kSettled * doubt * knots) break;
  }

  for (int i = 0; i < set.size(); ++i) {
    const Trial& trial = trials[i];
    Status status = trial.held ? Status::not_converged : Status::ok;
    if (trial.ambiguous || trial.deviation > kVague * reach) status = Status::underconstrained;
    if (weights[i] == 0 || !(trial.score > 0)) status = Status::no_match;
    const double move = knots == 1 ? trial.map(0) : trial.move;
    estimates[i] = {set.in_time(trial.map),
                    trial.gain,
                    -move * set.step,
                    trial.deviation * set.step * std::sqrt(set.optimism),
                    trial.score,
                    status,
                    weights[i] > 0};
  }
  return outcome;
}

}  // namespace congeal::signals

#include "pair/fine.hpp"

#include <algorithm>

namespace congeal {
namespace {

// In a level's pixels.
constexpr double kCoarseTolerance = 0.1, kFineTolerance = 0.01;
// Sampled tiles that leave more error than this are followed by all the pixels.
constexpr double kDenseError = 0.035;

// An RMS error of this many pixels is about three times as much at the corners.
constexpr double kMostError = 0.3;
// The same at the checked level, where only the corners may show that the detail lies to one side.
constexpr double kMostCoarseError = 0.21, kMostCoarseCornerError = 0.42;
constexpr double kMostPull = 0.3;
// Along every direction, this share of the detail must be common to both images, and it must hold
// more information than pixelation alone leaves.
constexpr double kLeastSignal = 0.3, kLeastConditioning = 5e-4;
// Stripes agree this well, though along them they offer no evidence.
constexpr double kStripeScore = 0.7;

bool constrains(const Check& check) {
  return check.constraint.weakest_signal > kLeastSignal &&
         check.constraint.conditioning > kLeastConditioning;
}

}  // namespace

AlignResult finish_pose(const Reference& reference, const Picture& moving, const Coarse& coarse) {
  const Levels& levels = reference.intensity();
  std::vector<Tone> tones = moving.tones;
  Refined fit = coarse.fit;
  Patches grey;
  double evidence = fit.agreement.evidence();
  const auto descend = [&](const Level& level) {
    fit.descent.adopt_into(tones);
    grey = moving.intensity(level.samples, fit.pose, tones);
    fit =
        refine(grey, {fit.pose}, level.table, nullptr, {reference.family.dims()}, kCoarseTolerance);
    evidence = std::max(evidence, fit.agreement.evidence());
  };
  for (std::size_t k = levels.size() > 1; k < levels.size(); ++k) descend(*levels[k]);
  Check last = polish(levels.back()->table, grey, fit, kFineTolerance);
  if (last.error > kDenseError && levels.back()->samples.boxes().size() > 1 &&
      evidence > kBeyondChance) {
    descend(reference.dense());
    last = polish(reference.dense().table, grey, fit, kFineTolerance);
  }

  // Noise and blur can hide at full resolution what the checked level shows plainly. There, an
  // error counts in that level's pixels.
  const Check& first = *coarse.check;
  const bool pinned = (constrains(last) && last.error < kMostError) ||
                      (constrains(first) && first.error < kMostCoarseError &&
                       first.corner_error < kMostCoarseCornerError);
  const double score = coarse.fit.agreement.score;
  const bool matched = evidence > kBeyondChance;
  const Status status = !pinned && score > kStripeScore  ? Status::underconstrained
                        : !pinned || !matched            ? Status::no_match
                        : fit.descent.pull() > kMostPull ? Status::not_converged
                                                         : Status::ok;
  return {status, reference.frame.transform(moving.placement, fit.pose), score, coarse.method};
}

}  // namespace congeal

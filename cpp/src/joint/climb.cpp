#include "joint/climb.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"

namespace congeal {
namespace {

// In pixels: the shortest step, the longest of a set that has settled, and of an item that is ok.
constexpr double kShortest = 1.0 / 64, kSettled = 1.0 / 16, kMostUnrest = 0.5;
// Steps shrink slowly, because the model sharpens as the others move, and may yet ask for more.
constexpr double kGrowth = 1.5, kShrinkage = 0.7;
// An item within this share of a bound is taken to be held by it.
constexpr double kNearBound = 0.98;

// Unlike `median`, it favours neither sign.
double middle(std::vector<double> values) {
  const double upper = median(values);
  for (double& value : values) value = -value;
  return (upper - median(values)) / 2;
}

}  // namespace

Climb::Climb(Shard& shard, const Family& family, const Parameters& pixels, double longest)
    : shard_(shard),
      family_(family),
      pixels_(pixels),
      longest_(longest),
      climbers_(shard.items.size(), {Parameters::Constant(family.size(), longest)}) {}

std::vector<Matrix> Climb::poses() const {
  std::vector<Matrix> poses;
  for (const Item& item : shard_.items) poses.push_back(item.pose);
  return poses;
}

void Climb::round(Jury& jury, std::vector<double> scores) {
  for (int k = 0; k < family_.size(); ++k) try_parameter(k, jury, scores);
  shard_.regauge(shard_.poses().centring(family_));
}

void Climb::try_parameter(int k, Jury& jury, std::vector<double>& scores) {
  const std::size_t count = climbers_.size();
  std::vector<Matrix> onward = poses(), backward = onward;
  for (std::size_t i = 0; i < count; ++i) {
    const Parameters move =
        Parameters::Unit(family_.size(), k) * climbers_[i].steps[k] / pixels_[k];
    onward[i] = shard_.limits.apply(onward[i] * family_.exp(move));
    backward[i] = shard_.limits.apply(backward[i] * family_.exp(-move));
  }
  const std::vector<double> ahead = jury.score(onward), behind = jury.score(backward);

  // What every item would gain, as by shrinking, the gauge would take back. The typical slope is
  // that constraint's Lagrange multiplier, and only a gain beyond it counts.
  std::vector<double> slopes;
  for (std::size_t i = 0; i < count; ++i) {
    if (shard_.items[i].usable)
      slopes.push_back((ahead[i] - behind[i]) / 2 / climbers_[i].steps[k]);
  }
  const double common = middle(slopes);

  for (std::size_t i = 0; i < count; ++i) {
    double& step = climbers_[i].steps[k];
    const double on = ahead[i] - common * step, back = behind[i] + common * step;
    climbers_[i].felt |= ahead[i] != scores[i] || behind[i] != scores[i];
    double factor = kShrinkage;
    if (shard_.items[i].usable && std::max(on, back) > scores[i]) {
      shard_.items[i].pose = on > back ? onward[i] : backward[i];
      scores[i] = on > back ? ahead[i] : behind[i];
      factor = on > back ? kGrowth : -kShrinkage;
    }
    step = std::copysign(std::clamp(std::abs(factor * step), kShortest, longest_), factor * step);
  }
}

bool Climb::settled() const {
  return std::all_of(climbers_.begin(), climbers_.end(), [](const Climber& climber) {
    return climber.steps.cwiseAbs().maxCoeff() <= kSettled;
  });
}

Status Climb::status(std::size_t item) const {
  if (!climbers_[item].felt) return Status::underconstrained;
  const Matrix& pose = shard_.items[item].pose;
  Limits tighter = shard_.limits;
  tighter.shift *= kNearBound, tighter.radians *= kNearBound;
  tighter.scale = std::pow(tighter.scale, kNearBound);
  const bool held = !tighter.apply(pose).isApprox(shard_.limits.apply(pose), 1e-6);
  const bool moving = climbers_[item].steps.cwiseAbs().maxCoeff() > kMostUnrest;
  return held || moving ? Status::not_converged : Status::ok;
}

}  // namespace congeal

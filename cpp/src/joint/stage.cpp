#include "joint/stage.hpp"

namespace congeal {
namespace {

constexpr int kMostSweeps = 15;
// Sweeps end when no more than this share of the members is moving. Those then finish against the
// last table, which costs nothing for the others.
constexpr double kMostMoving = 0.25;

// The prior is never narrower than this, in pixels, or a set that starts alike could not move.
constexpr double kLeastPrior = 0.5;

}  // namespace

Stage::Stage(Shard& items, const Samples& samples, const Family& family, const Recipe& how,
             double settled, Job& running)
    : shard(items),
      recipe(how),
      tolerance(settled),
      job(running),
      field(samples, shard.channels()),
      table(samples, family, shard.channels(), recipe.loss) {
  Parameters spread = Parameters::Zero(family.size());
  for (Item& item : shard.items) {
    item.descent.restart();  // Its last step may have had fewer parameters.
    if (item.member) spread += family.deviation(item.pose).cwiseAbs2();
  }
  expect(spread / double(shard.members().size()));
}

void Stage::score() {
  shard.share(table.samples, field);
  field.fit(recipe.density, table, job);
  shard.finish(table, HUGE_VAL);
}

void Stage::settle() {
  for (int sweep = 1;; ++sweep) {
    shard.share(table.samples, field);
    entropy.push_back(field.fit(recipe.density, table, job));
    const Motion motion = shard.aim(table);
    table.drift = motion.steps / motion.members;
    expect(motion.spread / motion.members);
    const int moving = shard.move(table, tolerance);
    if (moving <= kMostMoving * motion.members || sweep >= kMostSweeps) break;
    fix_gauge();
  }
  shard.finish(table, 2 * tolerance);
}

void Stage::resettle() {
  fix_gauge();
  if (!table.samples.whole()) shard.enter(table.samples, recipe);  // The patches may be off now.
  settle();
}

void Stage::fix_gauge() { shard.regauge(shard.poses().centring(table.family)); }

void Stage::expect(const Parameters& spread) {
  table.prior = spread + kLeastPrior * kLeastPrior * table.metric.diagonal().cwiseInverse();
}

}  // namespace congeal

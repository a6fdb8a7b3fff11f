#include "joint/stage.hpp"

#include "core/tune.hpp"

namespace congeal {
namespace {

TUNE(kMostSweeps, 15);
// The rest finish against the last table, which costs nothing for those that have settled.
TUNE(kMostMoving, 0.25);

}  // namespace

Stage::Stage(Shard& items, const Samples& samples, const Family& family, const Recipe& how,
             double settled, Job& running)
    : shard(items),
      recipe(how),
      tolerance(settled),
      job(running),
      field(samples, shard.channels()),
      table(samples, family, shard.channels(), recipe.loss) {}

void Stage::settle() {
  for (int sweep = 1;; ++sweep) {
    shard.share(table.samples, field);
    entropy.push_back(field.fit(recipe.density, table, job));
    const Motion motion = shard.step(table, tolerance);
    TRACE("  level %d n %d sweep %d entropy %.4f moving %d of %d\n", table.samples.level(), table.samples.size(), sweep, entropy.back(), motion.moving, motion.members);
    if (motion.moving <= kMostMoving * motion.members || sweep >= kMostSweeps) break;
    shard.regauge(motion.poses.centring(table.family));
  }
  TUNE(kFinish, 2);
  shard.finish(table, kFinish * tolerance);
}

void Stage::leave() { shard.regauge(shard.motion(tolerance).poses.centring(table.family)); }

}  // namespace congeal

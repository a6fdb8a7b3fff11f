#pragma once

#include "joint/shard.hpp"

namespace congeal {

/// The congealing of a shard at one level, with one family and one recipe.
class Stage {
 public:
  /// The shard must have entered these samples. A pose counts as settled once a step moves it by
  /// less than `tolerance` of the level's pixels.
  Stage(Shard& shard, const Samples& samples, const Family& family, const Recipe& recipe,
        double tolerance, Job& job);

  /// Scores the items where they stand.
  void score();
  /// Sweeps until the members have settled. Afterwards the table, the items' values and their
  /// agreements belong together, and the gauge of the last sweep is still to be fixed.
  void settle();
  /// The same again, after poses or members have been changed.
  void resettle();
  /// Fixes the gauge, after which the table no longer fits the poses.
  void fix_gauge();

  Shard& shard;
  const Recipe recipe;
  const double tolerance;
  Job& job;
  Field field;
  Table table;
  /// Of each sweep so far.
  std::vector<double> entropy;

 private:
  /// Sets the prior from the members' mean squared deviations.
  void expect(const Parameters& spread);
};

}  // namespace congeal

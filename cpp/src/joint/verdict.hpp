#pragma once

#include "joint/precision.hpp"

namespace congeal {

/// Decides which items belong. Noise hides a match at fine levels, and chance mimics one at coarse
/// levels, so the verdict rests on the level at which the set agrees most significantly.
class Verdict {
 public:
  explicit Verdict(std::size_t items) : agreements_(items), matched_(items) {}

  /// Takes in a settled stage, and makes the items that match the shard's members. Returns whether
  /// that changed the members.
  bool update(Stage& stage);

  /// Fills in the statuses and scores, after the last level.
  void report(const Shard& shard, const Precision& precision, std::optional<int> reference,
              CongealResult& result) const;

 private:
  std::vector<Agreement> agreements_;
  std::vector<bool> matched_;
  double significance_ = -HUGE_VAL;
  int level_ = -1;
};

}  // namespace congeal
